//! Partitions by expressions.

use anyhow::Result;

use super::{Hashed, Route, Routing};
use crate::expr::{BATCH, Batch, Condition, Expression, Needs, Quantity, Scope};
use crate::record::{Number, Problem, Row};

/// The first rule that holds gives the partition. Other records are hashed over the rest.
#[derive(Clone)]
pub struct Rules {
    conditions: Vec<Condition>,
    rest: Hashed,
    needs: Needs,
    /// The rows that no rule has taken so far, and the place of each in the block.
    open: Vec<Row>,
    places: Vec<u32>,
    hashed: Vec<u32>,
}

impl Rules {
    /// `rest` counts the partitions that follow those of the rules: possibly none.
    pub fn new(rules: &[Expression], scope: Scope, rest: Hashed) -> Result<Self> {
        let mut needs = if rest.count > 1 { rest.needs() } else { Needs::default() };
        let conditions = rules.iter().map(|rule| rule.condition(scope, &mut needs));
        Ok(Rules {
            conditions: conditions.collect::<Result<_>>()?,
            rest,
            needs,
            open: Vec::new(),
            places: Vec::new(),
            hashed: Vec::new(),
        })
    }
}

impl Route for Rules {
    fn needs(&self) -> Needs {
        self.needs
    }

    fn route(&mut self, block: Routing, parts: &mut [u32]) -> Result<()> {
        let Rules { open, places, .. } = self;
        let batch = Batch::new(block.rows, block.origin);
        batch.list.clone_into(open);
        places.clear();
        places.extend(0..open.len() as u32);
        // A rule sees only the rows that are left, so an earlier one can guard it from bad values.
        for (part, condition) in (0..).zip(&mut self.conditions) {
            let mut left = 0;
            for (index, &holds) in condition.test(batch.with(open), block.faults).iter().enumerate()
            {
                parts[places[index] as usize] = part + u32::from(!holds);
                (open[left], places[left]) = (open[index], places[index]);
                left += usize::from(!holds);
            }
            open.truncate(left);
            places.truncate(left);
        }
        if self.rest.count == 0 {
            for &row in &*open {
                let problem = "no rule holds, and -n leaves no partition for other records";
                block.faults.add(row, None, Problem::Other(problem.into()));
            }
        } else if self.rest.count > 1 {
            self.hashed.resize(open.len(), 0);
            self.rest.assign(block.rows, open, block.faults, &mut self.hashed);
            for (&place, hashed) in places.iter().zip(&self.hashed) {
                parts[place as usize] += hashed;
            }
        }
        Ok(())
    }

    fn fork(&self) -> Box<dyn Route> {
        Box::new(self.clone())
    }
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
        let pieces = Batch::new(block.rows, block.origin).pieces();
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
