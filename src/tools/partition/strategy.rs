//! From the options to a router.

use anyhow::Result;

use super::layout::Parts;
use crate::engine::route::{
    Bounds, Hash, Hashed, Indexed, Method, Placement, Plan, Ranges, Route, Rules, Values,
};
use crate::expr::{Expression, Scope, Variable};
use crate::input::Input;
use crate::record::key::KeyDef;
use crate::record::{FieldList, Schema, Selection};
use crate::usage;

pub enum Strategy {
    Hash,
    Range(Bounds),
    Rules(Vec<Expression>),
    Index(Expression),
    ByValue,
    Sampled(Method),
    Planned(Plan),
}

/// All that decides where a record goes.
pub struct Scheme {
    pub strategy: Strategy,
    /// Unused by `ByValue`.
    pub count: u32,
    pub fields: Option<FieldList>,
    pub keys: Vec<KeyDef>,
    pub hash: Hash,
    pub variables: Vec<Variable>,
}

/// A scheme that knows the input's fields.
pub(super) struct Bound {
    pub route: Box<dyn Route>,
    pub parts: Parts,
    /// The fields whose commonest values a report names.
    pub key: Selection,
}

impl Scheme {
    pub(super) fn key(&self, schema: &Schema) -> Result<Selection> {
        self.fields.clone().unwrap_or_else(FieldList::first).resolve(schema)
    }

    /// `sampled` is the plan that a sampled strategy has made.
    pub(super) fn bind(&self, input: &Input, sampled: Option<&Plan>) -> Result<Bound> {
        let (schema, reader) = (input.schema(), &input.options().numbers);
        let key = self.key(schema)?;
        if self.hash == Hash::Int && key.single().is_none() {
            usage!("--hash int takes one field");
        }
        let scope = Scope { schema, variables: &self.variables, reader, token_fields: None };
        let hashed = |count| Hashed { key: key.clone(), hash: self.hash, count };
        let route: Box<dyn Route> = match &self.strategy {
            Strategy::Hash => Box::new(hashed(self.count)),
            Strategy::Range(bounds) => {
                Box::new(Ranges::new(key.clone(), bounds, self.count, reader)?)
            }
            Strategy::Rules(rules) => {
                Box::new(Rules::new(rules, scope, hashed(self.count - rules.len() as u32))?)
            }
            Strategy::Index(index) => Box::new(Indexed::new(index, scope, self.count)?),
            Strategy::ByValue => return Ok(by_value(key, schema)),
            Strategy::Sampled(_) => {
                return Ok(by_plan(sampled.expect("the sample comes first"), input));
            }
            Strategy::Planned(plan) => {
                return self.require_key_of(plan, schema).map(|()| by_plan(plan, input));
            }
        };
        let parts = Parts::Numbered(self.count);
        Ok(Bound { route, parts, key })
    }
}

fn by_value(key: Selection, schema: &Schema) -> Bound {
    // An open range stops at the first record's width, so that all folders nest alike.
    let values = Values::new(Selection::of(key.positions(schema.width)));
    let names = key.positions(schema.width).map(|field| match schema.name(field) {
        name if name.is_empty() => Schema::default().name(field),
        name => name,
    });
    Bound { route: values.fork(), parts: Parts::ByValue(values, names.collect()), key }
}

fn by_plan(plan: &Plan, input: &Input) -> Bound {
    Bound {
        route: plan.route(&input.options().numbers),
        parts: Parts::Numbered(plan.parts),
        key: match &plan.placement {
            Placement::Ordered(order) => {
                Selection::of(order.keys.iter().map(|key| key.first_field()))
            }
            Placement::Balanced(balance) => balance.key.clone(),
        },
    }
}
