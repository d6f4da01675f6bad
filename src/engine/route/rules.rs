//! Partitions by expressions.

use anyhow::Result;

use super::{Hashed, Route, Routing};
use crate::expr::{BATCH, Batch, Choice, Expression, Needs, Parsed, Quantity, Scope};
use crate::record::{Number, Problem, Row};

/// The first rule that holds gives the partition. Other records are hashed over the rest.
#[derive(Clone)]
pub struct Rules {
    choice: Choice,
    /// Of rules.
    count: u32,
    rest: Hashed,
    needs: Needs,
    /// The rows that no rule takes.
    open: Vec<Row>,
    hashed: Vec<u32>,
}

impl Rules {
    /// `rest` counts the partitions that follow those of the rules: possibly none.
    pub fn new(rules: &[Expression], scope: Scope, rest: Hashed) -> Result<Self> {
        let mut needs = if rest.count > 1 { rest.needs() } else { Needs::default() };
        Ok(Rules {
            choice: Expression::choice(rules, scope, &mut needs)?,
            count: rules.len() as u32,
            rest,
            needs,
            open: Vec::new(),
            hashed: Vec::new(),
        })
    }
}

impl Route for Rules {
    fn needs(&self) -> Needs {
        self.needs
    }

    fn route(&mut self, block: Routing, parts: &mut [u32]) -> Result<()> {
        let batch = Batch::new(block.rows, block.origin);
        for (piece, parts) in batch.pieces(&Parsed::default()).zip(parts.chunks_mut(BATCH)) {
            parts.copy_from_slice(self.choice.evaluate(piece, block.faults));
        }
        if self.rest.count == 1 {
            return Ok(());
        }
        let is_open = parts.iter().map(|&part| part == self.count);
        let open = select(batch.list, is_open, &mut self.open);
        if self.rest.count == 0 {
            for &row in open {
                let problem = "no rule holds, and -n leaves no partition for other records";
                block.faults.add(row, None, Problem::Other(problem.into()));
            }
        } else {
            // One more, which the rows after the last open one read and do not use.
            self.hashed.resize(open.len() + 1, 0);
            self.rest.assign(block.rows, open, block.faults, &mut self.hashed);
            let mut next = 0;
            for part in parts {
                let is_open = *part == self.count;
                *part += self.hashed[next] * u32::from(is_open);
                next += usize::from(is_open);
            }
        }
        Ok(())
    }

    fn fork(&self) -> Box<dyn Route> {
        Box::new(self.clone())
    }
}

/// The rows of `list` whose flags are set.
fn select<'a>(
    list: &[Row],
    flags: impl Iterator<Item = bool>,
    chosen: &'a mut Vec<Row>,
) -> &'a [Row] {
    chosen.resize(list.len(), Row::default());
    let mut count = 0;
    for (&row, flag) in list.iter().zip(flags) {
        chosen[count] = row;
        count += usize::from(flag);
    }
    &chosen[..count]
}

/// An expression's value, modulo the number of partitions.
#[derive(Clone)]
pub struct Indexed {
    index: Quantity,
    count: u32,
    needs: Needs,
}

impl Indexed {
    pub fn new(index: &Expression, scope: Scope, count: u32) -> Result<Self> {
        let mut needs = Needs::default();
        Ok(Indexed { index: index.quantity(scope, &mut needs)?, count, needs })
    }
}

/// Never negative; `None` unless `number` is whole.
#[inline]
fn modulo(number: &Number, count: u32) -> Option<u32> {
    let rest = number.to_integer().or_else(|| {
        Number::from(number.to_big() % bigdecimal::BigDecimal::from(count)).to_integer()
    });
    Some(rest?.rem_euclid(count.into()) as u32)
}

impl Route for Indexed {
    fn needs(&self) -> Needs {
        self.needs
    }

    fn route(&mut self, block: Routing, parts: &mut [u32]) -> Result<()> {
        let parsed = Parsed::default();
        let pieces = Batch::new(block.rows, block.origin).pieces(&parsed);
        for (piece, parts) in pieces.zip(parts.chunks_mut(BATCH)) {
            let values = self.index.evaluate(piece, block.faults);
            for ((&row, value), part) in piece.list.iter().zip(values).zip(parts) {
                match value.as_ref().and_then(|value| modulo(value, self.count)) {
                    Some(index) => *part = index,
                    None => {
                        let value = value.as_ref().map_or("missing".into(), Number::to_string);
                        let problem = format!("the index is {value}, not an integer");
                        block.faults.add(row, None, Problem::Other(problem));
                    }
                }
            }
        }
        Ok(())
    }

    fn fork(&self) -> Box<dyn Route> {
        Box::new(self.clone())
    }
}
