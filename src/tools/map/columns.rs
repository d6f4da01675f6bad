//! `-f` and `-e`: the fields of the output.

use std::str::FromStr;

use anyhow::Result;

use crate::expr::{Batch, Expression, FieldSet, Formula, Needs, Scope, Texts};
use crate::format::text::put_field;
use crate::record::{Buffer, Faults, FieldList, Names, Row, Rows, Run, Selection, Span, Usage};
use crate::sys::claim_ahead;

pub enum Column {
    Picked(FieldList),
    Computed(Computed),
}

/// `[NAME=]EXPR`.
#[derive(Clone)]
pub struct Computed {
    name: Option<String>,
    pub(super) expression: Expression,
}

impl FromStr for Computed {
    type Err = Usage;

    fn from_str(text: &str) -> Result<Self, Usage> {
        let named = text.split_once('=').filter(|(name, source)| {
            !name.trim().is_empty()
                && !name.contains(['$', '"', '\'', '~'])
                && !name.ends_with(['<', '>', '!'])
                && !source.starts_with('=')
        });
        Ok(Computed {
            name: named.map(|(name, _)| name.trim().into()),
            expression: named.map_or(text, |(_, source)| source).parse()?,
        })
    }
}

#[derive(Clone)]
enum Part {
    Picked(Selection),
    Computed(Formula),
}

/// The columns, bound to their input. With none, records pass unchanged.
#[derive(Clone)]
pub struct Columns(Vec<Part>);

impl Columns {
    /// Gives their names too.
    pub fn new(columns: &[Column], scope: Scope, needs: &mut Needs) -> Result<(Self, Names)> {
        let schema = scope.schema;
        let all_names = || (0..schema.width).map(|field| schema.name(field)).collect();
        let (mut parts, mut names) = (Vec::new(), Vec::new());
        for column in columns {
            let (part, its_names) = match column {
                Column::Picked(list) => {
                    let selection = list.resolve(schema)?;
                    needs.width = needs.width.max(selection.needed_width());
                    selection.positions(FieldSet::WIDTH).for_each(|it| needs.fields.insert(it));
                    let names = selection.names(schema);
                    (Part::Picked(selection), names)
                }
                Column::Computed(Computed { name, expression }) => {
                    let formula = expression.formula(scope, needs)?;
                    let given = name.as_deref().map(one_field);
                    match formula.field() {
                        Some(field) => (
                            Part::Picked(Selection::of([field])),
                            vec![given.unwrap_or_else(|| schema.name(field))],
                        ),
                        None if formula.is_whole_record() && given.is_none() => {
                            (Part::Computed(formula), all_names())
                        }
                        None => (
                            Part::Computed(formula.into_one_field()),
                            vec![given.unwrap_or_else(|| one_field(expression.source()))],
                        ),
                    }
                }
            };
            names.extend(its_names);
            match (parts.last_mut(), part) {
                (Some(Part::Picked(last)), Part::Picked(next)) => last.extend(&next),
                (_, part) => parts.push(part),
            }
        }
        if parts.is_empty() {
            (names, needs.fields) = (all_names(), FieldSet::ALL);
        }
        Ok((Columns(parts), names))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a field would move with the width of the record.
    pub fn follow_open_end(&self) -> bool {
        let ends = self.0.iter().flat_map(|part| match part {
            Part::Picked(selection) => selection.runs().iter().map(|run| run.is_open).collect(),
            Part::Computed(formula) => vec![formula.is_whole_record()],
        });
        ends.rev().skip(1).any(|is_open| is_open)
    }

    /// Writes every row, bad ones too.
    pub fn write(&mut self, batch: Batch, faults: &mut Faults, out: &mut Buffer) {
        if let [Part::Picked(selection)] = &self.0[..] {
            return selection.write_lines(batch.rows, batch.list, out);
        }
        let mut values = Vec::new();
        for part in &mut self.0 {
            match part {
                Part::Picked(picked) => {
                    values.extend(picked.runs().iter().copied().map(Value::Picked))
                }
                Part::Computed(formula) => {
                    values.push(Value::Computed(formula.evaluate(batch, faults)))
                }
            }
        }
        let done = match values[..] {
            [a] => write_short_lines([a], batch, out),
            [a, b] => write_short_lines([a, b], batch, out),
            [a, b, c] => write_short_lines([a, b, c], batch, out),
            [a, b, c, d] => write_short_lines([a, b, c, d], batch, out),
            _ => 0,
        };
        // A local buffer keeps its length in a register.
        let mut lines = std::mem::take(out);
        for (index, &row) in batch.list.iter().enumerate().skip(done) {
            claim_ahead(lines.room(0));
            for value in &values {
                lines.put_then(value.get(batch.rows, index, row), b'\t');
            }
            lines.end_line();
        }
        *out = lines;
    }
}

/// Neighbouring fields or a computed one, for one batch.
#[derive(Clone, Copy)]
enum Value<'a> {
    Picked(Run),
    Computed(Texts<'a>),
}

impl<'a> Value<'a> {
    #[inline(always)]
    fn get(&self, rows: &'a Rows, index: usize, row: Row) -> Span<'a> {
        match self {
            Value::Picked(run) => run.of(rows, row),
            Value::Computed(texts) => texts.get(index),
        }
    }
}

#[inline(never)]
fn write_short_lines<'a, const N: usize>(
    values: [Value<'a>; N],
    batch: Batch<'a>,
    out: &mut Buffer,
) -> usize {
    out.put_short_lines::<N, 48>(batch.list.iter().enumerate().map(
        #[inline(always)]
        |(index, &row)| {
            let mut fields = [Span::default(); N];
            for (field, value) in fields.iter_mut().zip(&values) {
                *field = value.get(batch.rows, index, row);
            }
            fields
        },
    ))
}

fn one_field(name: &str) -> Vec<u8> {
    let mut field = Buffer::default();
    put_field(name.trim().as_bytes(), &mut field);
    field.to_vec()
}
