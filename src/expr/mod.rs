//! The expression language of `docs/expressions.md`.
//!
//! An [`Expression`] is parsed from the command line, then typed and bound to the input's fields.
//! The result is a tree whose nodes own their buffers, so each thread works on a clone.

mod arithmetic;
mod bind;
mod calendar;
mod calls;
mod cases;
mod choice;
mod digit_runs;
mod fractions;
mod lexer;
mod memo;
mod numbers;
mod parsed;
mod parser;
mod pattern;
mod per_line;
mod reals;
mod slips;
mod stencil;
mod strings;
mod subject;
mod syntax;
#[cfg(test)]
mod tests;
mod texts;
mod truths;

use std::ops::Range;
use std::str::FromStr;

use anyhow::Result;

use crate::input::note_encoding;
use crate::record::{Faults, Number, NumberReader, Row, Rows, Schema, Usage};
use crate::usage;
use bind::Binder;
pub use choice::Choice;
use numbers::NumberNode;
pub use parsed::Parsed;
pub use pattern::{Characters, Class, Pattern};
pub use per_line::Exploded;
pub use subject::{Subject, Subjects};
use syntax::{Form, Mistake, Syntax};
use texts::TextNode;
pub use texts::Texts;
use truths::TruthNode;

/// The rows to evaluate at once: enough to hide the dispatch, few enough to stay in cache.
pub const BATCH: usize = 512;

/// An expression whose syntax is right.
#[derive(Clone, Debug)]
pub struct Expression {
    source: String,
    syntax: Syntax,
}

impl FromStr for Expression {
    type Err = Usage;

    fn from_str(source: &str) -> Result<Self, Usage> {
        Ok(Expression {
            syntax: parser::parse(source).map_err(|mistake| mistake.shown_in(source))?,
            source: source.to_owned(),
        })
    }
}

/// A name given a value on the command line, as `NAME=VALUE`.
#[derive(Clone, Debug)]
pub struct Variable {
    name: String,
    value: String,
}

impl FromStr for Variable {
    type Err = Usage;

    fn from_str(text: &str) -> Result<Self, Usage> {
        match text.split_once('=') {
            Some((name, value)) if lexer::is_name(name) => {
                Ok(Variable { name: name.into(), value: value.into() })
            }
            _ => usage!("write NAME=VALUE, where NAME is a letter, then letters, digits or _"),
        }
    }
}

/// What the names in an expression refer to.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// A void schema accepts any field name, which lets types be checked before input is opened.
    pub schema: &'a Schema,
    pub variables: &'a [Variable],
    pub reader: &'a NumberReader,
    /// Where the records are tokens, the fields that took the place of the exploded one.
    pub token_fields: Option<&'a Range<usize>>,
}

/// What bound expressions require of the records and of their [`Origin`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Needs {
    /// The fields that a record must have: see [`Rows::require_width`].
    pub width: usize,
    pub fields: FieldSet,
    pub file: bool,
    pub line: bool,
    pub offset: bool,
    pub tokens: bool,
}

/// The fields that are read. From the last bit on, they count as one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FieldSet(u128);

impl FieldSet {
    pub const ALL: FieldSet = FieldSet(u128::MAX);
    pub const WIDTH: usize = u128::BITS as usize;

    pub fn insert(&mut self, field: usize) {
        self.0 |= 1 << field.min(Self::WIDTH - 1);
    }

    #[inline(always)]
    pub fn contains(self, field: usize) -> bool {
        self.0 >> field.min(Self::WIDTH - 1) & 1 == 1
    }

    /// No field from this one on is read.
    pub fn end(self) -> usize {
        if self.contains(usize::MAX) { usize::MAX } else { self.0.bit_width() as usize }
    }
}

/// Where a block's records are from. Only what [`Needs`] asks for has to be filled in.
#[derive(Clone, Copy, Default)]
pub struct Origin<'a> {
    pub file: &'a [u8],
    /// The number of the line whose [`Row::line`] is 0.
    pub first_line: u64,
    /// The byte offset of each line, by [`Row::line`].
    pub offsets: &'a [u64],
    /// One for each row of the block, in order.
    pub tokens: &'a [TokenPlace],
    /// Where tokens come with the other fields of their rows.
    pub exploded: Option<Exploded<'a>>,
}

#[derive(Clone, Copy)]
pub struct TokenPlace {
    /// Where the token's row starts in the block's text.
    pub start: u32,
    /// Counted from 1.
    pub position: u32,
    /// The number of tokens in the record that it came from.
    pub count: u32,
}

/// Some rows of a block, in their order, to evaluate an expression on.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub rows: &'a Rows,
    pub list: &'a [Row],
    pub origin: &'a Origin<'a>,
    /// For just this list.
    parsed: Option<&'a Parsed>,
}

impl<'a> Batch<'a> {
    /// All of `rows`.
    pub fn new(rows: &'a Rows, origin: &'a Origin<'a>) -> Self {
        let list = rows.list();
        Batch { rows, list, origin, parsed: None }
    }

    pub fn with(self, list: &'a [Row]) -> Self {
        Batch { list, parsed: None, ..self }
    }

    /// That of its line, or of the line that a token came with.
    #[inline(always)]
    fn record_length(self, row: Row) -> usize {
        let source = self.origin.exploded.map(|it| it.rows.line(it.by_line[row.line as usize]));
        source.unwrap_or_else(|| self.rows.line(row)).len()
    }

    /// In pieces of at most [`BATCH`] rows. Each must be done with before the next is taken.
    pub fn pieces(self, parsed: &'a Parsed) -> impl Iterator<Item = Batch<'a>> {
        self.list.chunks(BATCH).map(move |list| {
            parsed.start_batch();
            Batch { list, parsed: Some(parsed), ..self }
        })
    }
}

/// Each method adds to `needs` what its result requires.
impl Expression {
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Whether it mentions `$0`, and has a text or a pattern whose spelling `is_sought`.
    pub fn tests_record_with(&self, is_sought: fn(&str) -> bool) -> bool {
        self.syntax.any(&|it| matches!(&it.form, Form::Field(name) if name == "0"))
            && self.syntax.any(&|it| {
                matches!(it.form, Form::Text(_) | Form::Pattern(_))
                    && is_sought(&self.source[it.place.clone()])
            })
    }

    pub fn condition(&self, scope: Scope, needs: &mut Needs) -> Result<Condition> {
        Ok(Condition { root: self.bind(scope, needs, Binder::truth)?, results: Vec::new() })
    }

    pub fn choice(tests: &[Expression], scope: Scope, needs: &mut Needs) -> Result<Choice> {
        let mut choice = Choice::default();
        for test in tests {
            choice.push(test.bind(scope, needs, Binder::truth)?);
        }
        Ok(choice)
    }

    pub fn quantity(&self, scope: Scope, needs: &mut Needs) -> Result<Quantity> {
        self.bind(scope, needs, Binder::number).map(Quantity)
    }

    pub fn formula(&self, scope: Scope, needs: &mut Needs) -> Result<Formula> {
        self.bind(scope, needs, Binder::text).map(Formula)
    }

    fn bind<'a, T>(
        &'a self,
        scope: Scope<'a>,
        needs: &'a mut Needs,
        convert: fn(&mut Binder<'a>, &Syntax) -> Result<T, Mistake>,
    ) -> Result<T> {
        let is_beyond_ascii = |part: &Syntax| {
            matches!(part.form, Form::Text(_) | Form::Pattern(_))
                && !self.source[part.place.clone()].is_ascii()
        };
        if self.syntax.any(&is_beyond_ascii) {
            note_encoding(|| "the expression".into(), true);
        }
        convert(
            &mut Binder {
                source: &self.source,
                whole: &self.syntax,
                scope,
                needs,
                is_per_line: false,
            },
            &self.syntax,
        )
        .map_err(|mistake| mistake.shown_in(&self.source).into())
    }
}

/// An expression that is true or false.
#[derive(Clone)]
pub struct Condition {
    root: TruthNode,
    results: Vec<bool>,
}

impl Condition {
    /// Keeps the rows for which it holds. Bad records are left to [`Rows::drop_faulty`].
    pub fn retain(&mut self, rows: &mut Rows, origin: &Origin, faults: &mut Faults) {
        self.root.test_all(Batch::new(rows, origin), faults, &mut self.results);
        keep_where(&self.results, rows);
    }

    /// Where it starts with a test that all the tokens of a row share, drops the rows that fail
    /// that, before they are cut up. True if the tokens that are left need no test.
    pub fn sift_lines(&mut self, rows: &mut Rows, origin: &Origin) -> bool {
        let Some((test, is_all)) = self.root.leading_line_test() else { return false };
        // A row is bad only if it has tokens, which will show.
        let mut faults = Faults::default();
        test.test_all(Batch::new(rows, origin), &mut faults, &mut self.results);
        if faults.is_empty() {
            keep_where(&self.results, rows);
        }
        is_all && faults.is_empty()
    }
}

fn keep_where(results: &[bool], rows: &mut Rows) {
    let mut results = results.iter();
    rows.retain(|_, _| results.next() == Some(&true));
}

/// An expression read as a number.
#[derive(Clone)]
pub struct Quantity(NumberNode);

impl Quantity {
    /// One value for each row of one of [`Batch::pieces`]; `None` where it is missing or bad.
    pub fn evaluate(&mut self, batch: Batch, faults: &mut Faults) -> &[Option<Number>] {
        self.0.evaluate(batch, faults)
    }
}

/// An expression to be printed.
#[derive(Clone)]
pub struct Formula(TextNode);

impl Formula {
    /// The field that it merely copies, if that is all it does.
    pub fn field(&self) -> Option<usize> {
        self.0.field()
    }

    /// Its value is `$0`, perhaps changed within the fields, so its TABs are separators.
    pub fn is_whole_record(&self) -> bool {
        self.0.is_whole_record()
    }

    /// Makes sure that the value is one field, by writing TAB, LF and CR as their pictures.
    pub fn into_one_field(self) -> Self {
        Formula(self.0.into_one_field())
    }

    /// One value for each row of one of [`Batch::pieces`].
    pub fn evaluate<'a>(&'a mut self, batch: Batch<'a>, faults: &mut Faults) -> Texts<'a> {
        self.0.evaluate(batch, faults)
    }
}
