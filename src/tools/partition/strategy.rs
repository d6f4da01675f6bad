//! From the options to a router.

use anyhow::Result;

use super::layout::Parts;
use crate::engine::route::{Bounds, Hash, Hashed, Indexed, Ranges, Route, Rules, Values};
use crate::expr::{Expression, Scope, Variable};
use crate::input::Input;
use crate::record::FieldList;
use crate::usage;

pub enum Strategy {
    Hash,
    Range(Bounds),
    Rules(Vec<Expression>),
    Index(Expression),
    ByValue,
}

/// All that decides where a record goes.
pub struct Scheme {
    pub strategy: Strategy,
    /// Unused by `ByValue`.
    pub count: u32,
    pub fields: Option<FieldList>,
    pub hash: Hash,
    pub variables: Vec<Variable>,
}

impl Scheme {
    pub fn bind(&self, input: &Input) -> Result<(Box<dyn Route>, Parts)> {
        let (schema, reader) = (input.schema(), &input.options().numbers);
        let key = self
            .fields
            .clone()
            .unwrap_or_else(FieldList::first)
            .resolve(schema)?;
        if self.hash == Hash::Int && key.single().is_none() {
            usage!("--hash int takes one field");
        }
        let scope = Scope {
            schema,
            variables: &self.variables,
            reader,
            has_tokens: false,
        };
        let hashed = |count| Hashed {
            key: key.clone(),
            hash: self.hash,
            count,
        };
        let route: Box<dyn Route> = match &self.strategy {
            Strategy::Hash => Box::new(hashed(self.count)),
            Strategy::Range(bounds) => Box::new(Ranges::new(key, bounds, self.count, reader)?),
            Strategy::Rules(rules) => Box::new(Rules::new(
                rules,
                scope,
                hashed(self.count - rules.len() as u32),
            )?),
            Strategy::Index(index) => Box::new(Indexed::new(index, scope, self.count)?),
            Strategy::ByValue => {
                // An open range stops at the first record's width, so all folders nest alike.
                let fields: Vec<usize> = key.positions(schema.width).collect();
                let names = fields.iter().map(|&field| match schema.name(field) {
                    name if name.is_empty() => format!("f{}", field + 1).into_bytes(),
                    name => name,
                });
                let names = names.collect();
                let values = Values::new(crate::record::Selection::of(fields));
                return Ok((values.fork(), Parts::ByValue(values, names)));
            }
        };
        Ok((route, Parts::Numbered(self.count)))
    }
}
