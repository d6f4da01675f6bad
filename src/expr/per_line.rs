//! The parts of an expression that are the same for all the tokens of a line. They are evaluated
//! once, on the line, so a long field costs neither a copy nor a search for each token.

use std::ops::Range;

use itertools::Itertools;

use super::bind::{Binder, Typed};
use super::numbers::NumberOp;
use super::syntax::{Form, Function, Infix, Mistake, Syntax};
use super::texts::TextOp;
use super::truths::TruthOp;
use super::{Batch, Origin};
use crate::record::{Row, Rows};

/// The rows that tokens were cut from.
#[derive(Clone, Copy)]
pub struct Exploded<'a> {
    pub rows: &'a Rows,
    /// By [`Row::line`].
    pub by_line: &'a [Row],
    /// Differs whenever the rows may.
    pub round: u64,
}

/// A node that is bound to those rows, and its latest values.
#[derive(Clone)]
pub struct PerLine<Node, Value> {
    pub node: Node,
    values: Vec<Value>,
    /// The lines that have those values, and their round.
    known: (Vec<u32>, u64),
}

impl<Node, Value: Clone> PerLine<Node, Value> {
    fn boxed(node: Node) -> Box<Self> {
        Box::new(PerLine { node, values: Vec::new(), known: (Vec::new(), 0) })
    }

    /// The value of each token. `compute` adds one for each line, unless they are known.
    pub fn evaluate(
        &mut self,
        batch: Batch,
        compute: impl FnOnce(&mut Node, Batch, &mut Vec<Value>),
    ) -> impl Iterator<Item = Value> {
        let Exploded { rows, by_line, round } = batch.origin.exploded.expect("they are tokens");
        let lines = batch.list.iter().map(|row| row.line).dedup().collect_vec();
        if (&self.known.0, self.known.1) != (&lines, round) {
            let list = lines.iter().map(|&line| by_line[line as usize]).collect_vec();
            let origin = Origin { exploded: None, ..*batch.origin };
            self.values.clear();
            compute(&mut self.node, Batch::new(rows, &origin).with(&list), &mut self.values);
            self.known = (lines, round);
        }
        let mut index = 0;
        batch.list.iter().map(move |row| {
            index += usize::from(row.line != self.known.0[index]);
            self.values[index].clone()
        })
    }
}

impl Binder<'_> {
    /// `None` if it depends on the token, or is not worth it.
    pub fn bind_per_line(&mut self, syntax: &Syntax) -> Option<Result<Typed, Mistake>> {
        use Function::{Concat, Date, Len, Lower, Md5, Part, Replace, Substr, Time, Trim, Upper};
        let tokens = self.scope.token_fields.filter(|_| !self.is_per_line)?;
        // Arithmetic is left out, as how it rounds depends on what surrounds it.
        let is_opaque = match syntax.form {
            Form::Infix(infix) => !matches!(infix, Infix::Arithmetic(_)),
            Form::Call(Concat | Date | Len | Lower | Md5 | Part | Replace) => true,
            Form::Call(Substr | Time | Trim | Upper) | Form::Not => true,
            _ => false,
        };
        if !is_opaque
            || syntax.any(&|part| self.reads_token(part, tokens))
            || !syntax.any(&|part| matches!(part.form, Form::Field(_)))
        {
            return None;
        }
        let bound = Binder { is_per_line: true, needs: self.needs, ..*self }.bind(syntax);
        Some(bound.map(|typed| match typed {
            Typed::Truth(node) => Typed::Truth(TruthOp::PerLine(PerLine::boxed(node)).into()),
            Typed::Number(node) => Typed::Number(NumberOp::PerLine(PerLine::boxed(node)).into()),
            text => Typed::Text(TextOp::PerLine(PerLine::boxed(text.into_text())).into()),
        }))
    }

    fn reads_token(&self, syntax: &Syntax, tokens: &Range<usize>) -> bool {
        match &syntax.form {
            Form::Field(name) if name == "0" => true,
            Form::Field(name) => self.scope.schema.find(name).is_ok_and(|it| tokens.contains(&it)),
            form => matches!(form, Form::Call(Function::Position | Function::Tokens)),
        }
    }
}
