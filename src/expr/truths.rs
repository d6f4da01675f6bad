//! The nodes whose values are true or false.

use std::cmp::Ordering;

use super::cases::Cases;
use super::choice::Fork;
use super::numbers::NumberNode;
use super::reals::{Real, RealNode};
use super::slips::OrderWatch;
use super::syntax::Relation;
use super::texts::TextNode;
use super::{Batch, Pattern, select};
use crate::record::{Faults, Number, Row};

#[derive(Clone)]
pub enum TruthOp {
    Not(TruthNode),
    /// `right` sees only the rows for which `left` is `undecided`: true for `&&`.
    Logic {
        undecided: bool,
        left: TruthNode,
        right: TruthNode,
        list: Vec<Row>,
    },
    If(Box<Fork<TruthNode>>),
    Numbers(Relation, NumberNode, NumberNode),
    Reals(Relation, RealNode, RealNode),
    Texts(Relation, TextNode, TextNode, OrderWatch),
    Cases(Box<Cases>),
    Matches {
        text: TextNode,
        pattern: Box<Pattern>,
        wanted: bool,
    },
}

#[derive(Clone)]
pub struct TruthNode {
    op: Box<TruthOp>,
    flags: Vec<bool>,
    outcomes: Vec<u32>,
}

impl From<TruthOp> for TruthNode {
    fn from(op: TruthOp) -> Self {
        TruthNode { op: Box::new(op), flags: Vec::new(), outcomes: Vec::new() }
    }
}

impl From<Cases> for TruthNode {
    fn from(cases: Cases) -> Self {
        TruthOp::Cases(cases.into()).into()
    }
}

#[inline(always)]
fn fill(flags: &mut [bool], answers: impl Iterator<Item = bool>) {
    for (flag, answer) in flags.iter_mut().zip(answers) {
        *flag = answer;
    }
}

/// No relation holds of a missing value.
#[inline(always)]
fn relate<T>(
    relation: Relation,
    left: &[Option<T>],
    right: &[Option<T>],
    compare: impl Fn(&T, &T) -> Ordering,
    flags: &mut [bool],
) {
    let pairs = left.iter().zip(right).map(|(a, b)| a.as_ref().zip(b.as_ref()));
    fill(flags, pairs.map(|pair| pair.is_some_and(|(a, b)| relation.accepts(compare(a, b)))));
}

impl TruthNode {
    pub fn negated(mut self) -> Self {
        let TruthOp::Cases(cases) = &mut *self.op else { return TruthOp::Not(self).into() };
        cases.negate();
        self
    }

    /// With `&&` if `undecided`, and else with `||`.
    pub fn joined(mut self, undecided: bool, right: Self) -> Self {
        let last = match &mut *self.op {
            TruthOp::Logic { undecided: its, right, .. } if *its == undecided => right,
            _ => &mut self,
        };
        if last.absorb(&right, &|a, b| if undecided { a & b } else { a | b }) {
            return self;
        }
        TruthOp::Logic { undecided, left: self, right, list: Vec::new() }.into()
    }

    /// See [`Cases::absorb`].
    pub fn absorb(&mut self, other: &Self, join: &dyn Fn(u32, u32) -> u32) -> bool {
        let (TruthOp::Cases(ours), TruthOp::Cases(its)) = (&mut *self.op, &*other.op) else {
            return false;
        };
        ours.absorb(its, join)
    }

    /// Like `evaluate`, as the outcomes of [`Cases`].
    pub fn outcomes(&mut self, batch: Batch, faults: &mut Faults) -> &[u32] {
        if let TruthOp::Cases(cases) = &mut *self.op {
            self.outcomes.resize(batch.list.len(), 0);
            cases.evaluate(batch, faults, &mut self.outcomes);
        } else {
            self.evaluate(batch, faults);
            self.outcomes.clear();
            self.outcomes.extend(self.flags.iter().map(|&flag| u32::from(flag)));
        }
        &self.outcomes
    }

    pub fn evaluate(&mut self, batch: Batch, faults: &mut Faults) -> &[bool] {
        self.flags.resize(batch.list.len(), false);
        let flags = &mut self.flags[..];
        match &mut *self.op {
            TruthOp::Not(inner) => fill(flags, inner.evaluate(batch, faults).iter().map(|x| !x)),
            TruthOp::Logic { undecided, left, right, list } => {
                let (first, undecided) = (left.evaluate(batch, faults), *undecided);
                let open =
                    batch.with(select(batch.list, first.iter().map(|&it| it == undecided), list));
                let (second, mut next) = (right.evaluate(open, faults), 0);
                let answers = first.iter().map(|&first| {
                    let second = second.get(next) == Some(&undecided);
                    next += usize::from(first == undecided);
                    ((first == undecided) & second) == undecided
                });
                fill(flags, answers);
            }
            TruthOp::If(fork) => {
                let (columns, places) = fork.evaluate(batch, faults, |_| false, Self::evaluate);
                fill(flags, places.map(|(branch, at)| columns[branch][at]));
            }
            TruthOp::Numbers(relation, left, right) => {
                let left = left.evaluate(batch, faults);
                relate(*relation, left, right.evaluate(batch, faults), Number::cmp, flags);
            }
            TruthOp::Reals(relation, left, right) => {
                let left = left.evaluate(batch, faults);
                relate(*relation, left, right.evaluate(batch, faults), Real::compare, flags);
            }
            TruthOp::Texts(relation, left, right, watch) => {
                let (left, right) = (left.evaluate(batch, faults), right.evaluate(batch, faults));
                watch.see(left, right);
                let pairs = left.iter().zip(right.iter());
                let orderings = pairs.map(|(a, b)| a.bytes().cmp(b.bytes()));
                fill(flags, orderings.map(|order| relation.accepts(order)));
            }
            TruthOp::Cases(_) => {
                self.outcomes(batch, faults);
                fill(&mut self.flags, self.outcomes.iter().map(|&outcome| outcome != 0));
            }
            TruthOp::Matches { text, pattern, wanted } => {
                pattern.flag_matches(text.evaluate(batch, faults), *wanted, flags);
            }
        }
        &self.flags
    }
}
