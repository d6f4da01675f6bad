//! Binds calls of the built-in functions.

use itertools::Itertools;

use super::arithmetic::{self, Binary, Unary};
use super::bind::{Binder, Typed};
use super::choice::{Choice, Fork};
use super::numbers::{NumberNode, NumberOp};
use super::strings::{Cutter, Replacer};
use super::syntax::{Form, Function, Infix, Mistake, Operator, Syntax, mistake};
use super::texts::TextOp;
use super::truths::TruthOp;
use super::{calendar, fractions, slips};
use crate::record::{Number, is_number};

fn number(op: NumberOp) -> Result<Typed, Mistake> {
    Ok(Typed::Number(op.into()))
}

fn text(op: TextOp) -> Result<Typed, Mistake> {
    Ok(Typed::Text(op.into()))
}

fn starts_with_length(sum: &Syntax) -> bool {
    match sum.form {
        Form::Infix(Infix::Arithmetic(Operator::Add | Operator::Subtract)) => {
            starts_with_length(&sum.parts[0])
        }
        _ => matches!(sum.form, Form::Call(Function::Len)),
    }
}

impl Binder<'_> {
    pub fn call(&mut self, function: Function, syntax: &Syntax) -> Result<Typed, Mistake> {
        let parts = &syntax.parts[..];
        match function {
            Function::Num => self.conversion(&parts[0]).map(Typed::Number),
            Function::Text => self.text(&parts[0]).map(Typed::Text),
            Function::If => self.choice(parts),
            Function::Lower | Function::Upper => text(TextOp::Case {
                text: self.text(&parts[0])?,
                is_upper: function == Function::Upper,
            }),
            Function::Trim => text(TextOp::Trim(self.text(&parts[0])?)),
            Function::Len => number(NumberOp::Length(self.text(&parts[0])?)),
            Function::Substr => text(TextOp::Substring {
                text: self.text(&parts[0])?,
                start: self.start(&parts[1])?,
                length: self.optional(parts.get(2), i64::MAX)?,
            }),
            Function::Replace => self.replacement(parts),
            Function::Part => {
                let (subject, separator) = (self.text(&parts[0])?, self.text(&parts[1])?);
                let (cutter, index) =
                    (Cutter::new(separator.constant()), self.position(&parts[2])?);
                text(TextOp::Part { text: subject, separator, index, cutter })
            }
            Function::Concat => {
                let parts = parts.iter().map(|part| self.text(part));
                text(TextOp::Concat(parts.collect::<Result<_, _>>()?))
            }
            Function::Md5 => text(TextOp::Md5(self.text(&parts[0])?)),
            Function::Abs => self.unary(Unary::Abs, parts),
            Function::Floor => self.unary(Unary::Floor, parts),
            Function::Ceil => self.unary(Unary::Ceil, parts),
            Function::Log => self.unary(Unary::Log, parts),
            Function::Log2 => self.unary(Unary::Log2, parts),
            Function::Log10 => self.unary(Unary::Log10, parts),
            Function::Exp => self.unary(Unary::Exp, parts),
            Function::Sqrt => self.unary(Unary::Sqrt, parts),
            Function::Round => self.rounding(Binary::Round, parts),
            Function::Fixed => self.rounding(Binary::Fixed, parts),
            Function::Pow => Ok(Typed::Number(
                self.number(&parts[0])?.binary(Binary::Power, self.number(&parts[1])?),
            )),
            Function::Min => self.extreme(Binary::Min, parts).map(Typed::Number),
            Function::Max => self.extreme(Binary::Max, parts).map(Typed::Number),
            Function::Time => number(NumberOp::Time {
                text: self.text(&parts[0])?,
                format: calendar::Reader::new(self.format(&parts[1], calendar::check_for_reading)?),
                reader: self.scope.reader.clone(),
            }),
            Function::Date => text(TextOp::Date {
                seconds: fractions::without_double(self.number(&parts[0])?),
                format: calendar::Writer::new(self.format(&parts[1], calendar::check_for_writing)?),
            }),
            Function::File => {
                self.needs.file = true;
                text(TextOp::File)
            }
            Function::Line => {
                self.needs.line = true;
                number(NumberOp::Line)
            }
            Function::Offset => {
                self.needs.offset = true;
                number(NumberOp::Offset)
            }
            Function::Position | Function::Tokens if self.scope.token_fields.is_none() => {
                Err(mistake(&syntax.place, "this is for the tokens of mr-map --words or --explode"))
            }
            Function::Position | Function::Tokens => {
                self.needs.tokens = true;
                let is_count = function == Function::Tokens;
                number(NumberOp::Token { is_count })
            }
        }
    }

    /// Unlike a use as a number, `num` accepts a number in quotes.
    fn conversion(&mut self, syntax: &Syntax) -> Result<NumberNode, Mistake> {
        let typed = match self.bind(syntax)? {
            Typed::Text(text) if text.constant().is_none_or(is_number) => Typed::Either(text),
            typed => typed,
        };
        self.as_number(typed, syntax)
    }

    fn position(&mut self, syntax: &Syntax) -> Result<NumberNode, Mistake> {
        let position = self.number(syntax)?;
        if position.constant().is_some_and(Number::is_zero) {
            return Err(mistake(&syntax.place, "positions count from 1"));
        }
        Ok(position)
    }

    /// In a short text, `len(s) - 3` must not come to count from the end.
    fn start(&mut self, syntax: &Syntax) -> Result<NumberNode, Mistake> {
        let position = self.position(syntax)?;
        Ok(match starts_with_length(syntax) {
            true => position.binary(Binary::Max, NumberOp::Constant(1.into()).into()),
            false => position,
        })
    }

    fn optional(&mut self, syntax: Option<&Syntax>, default: i64) -> Result<NumberNode, Mistake> {
        let default = || Ok(NumberOp::Constant(default.into()).into());
        syntax.map_or_else(default, |syntax| self.number(syntax))
    }

    fn unary(&mut self, function: Unary, parts: &[Syntax]) -> Result<Typed, Mistake> {
        Ok(Typed::Number(self.number(&parts[0])?.unary(function)))
    }

    fn rounding(&mut self, function: Binary, parts: &[Syntax]) -> Result<Typed, Mistake> {
        let (left, right) = (self.number(&parts[0])?, self.optional(parts.get(1), 0)?);
        if let Some(places) = right.constant() {
            arithmetic::places(places).map_err(|why| mistake(&parts[1].place, why))?;
        }
        Ok(Typed::Number(fractions::without_double(left).binary(function, right)))
    }

    /// A balanced tree, which stays low however many arguments there are.
    fn extreme(&mut self, function: Binary, parts: &[Syntax]) -> Result<NumberNode, Mistake> {
        if let [only] = parts {
            return self.number(only);
        }
        let (left, right) = parts.split_at(parts.len() / 2);
        let left = self.extreme(function, left)?;
        Ok(left.binary(function, self.extreme(function, right)?))
    }

    /// An `if` in the last place of another is the next link of one chain.
    fn choice(&mut self, mut parts: &[Syntax]) -> Result<Typed, Mistake> {
        let (mut choice, mut branches) = (Choice::default(), Vec::new());
        loop {
            choice.push(self.truth(&parts[0])?);
            branches.push(self.bind(&parts[1])?);
            let Form::Call(Function::If) = parts[2].form else { break };
            parts = &parts[2].parts;
        }
        branches.push(self.bind(&parts[2])?);
        let is_text = branches.iter().any(|branch| matches!(branch, Typed::Text(_)));
        let (mut truths, mut numbers, mut texts) = (Vec::new(), Vec::new(), Vec::new());
        let is_mixed = !branches.iter().map(std::mem::discriminant).all_equal();
        for branch in branches {
            match branch {
                Typed::Truth(truth) if !is_mixed => truths.push(truth),
                Typed::Number(number) if !is_mixed => numbers.push(number),
                other => texts.push(other.into_text()),
            }
        }
        Ok(if !truths.is_empty() {
            Typed::Truth(TruthOp::If(Fork::new(choice, truths)).into())
        } else if !numbers.is_empty() {
            Typed::Number(NumberOp::If(Fork::new(choice, numbers)).into())
        } else {
            let text = TextOp::If(Fork::new(choice, texts)).into();
            if is_text { Typed::Text(text) } else { Typed::Either(text) }
        })
    }

    fn replacement(&mut self, parts: &[Syntax]) -> Result<Typed, Mistake> {
        let subject = self.text(&parts[0])?;
        let Form::Pattern(pattern) = &parts[1].form else {
            let (old, new) = (self.text(&parts[1])?, self.text(&parts[2])?);
            let cutter = Cutter::new(old.constant());
            return text(TextOp::Replace(subject, old, new, cutter));
        };
        let template = self.constant(&parts[2], "text in quotes, where $1 is the first group")?;
        if let Some(why) = slips::in_replacement(&template, pattern.group_names().len() - 1) {
            return Err(mistake(&parts[2].place, why));
        }
        let replacer = Replacer::new((**pattern).clone(), &template)
            .map_err(|why| mistake(&parts[2].place, why))?;
        text(TextOp::ReplaceMatches(subject, replacer.into()))
    }

    fn format(
        &mut self,
        syntax: &Syntax,
        check: fn(&[u8]) -> Result<(), String>,
    ) -> Result<Vec<u8>, Mistake> {
        let format = self.constant(syntax, r#"a format in quotes, such as "%Y-%m-%d""#)?;
        if !format.contains(&b'%') {
            let message = r#"a format is made of % codes, as in "%Y-%m-%d %H:%M:%S""#;
            return Err(mistake(&syntax.place, message));
        }
        check(&format).map_err(|why| mistake(&syntax.place, format!("bad format: {why}")))?;
        Ok(format)
    }
}
