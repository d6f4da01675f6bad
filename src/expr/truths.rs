//! The nodes whose values are true or false.

use std::cmp::Ordering;

use fearless_simd::{Level, dispatch};

use super::cases::Cases;
use super::choice::Fork;
use super::numbers::NumberNode;
use super::per_line::PerLine;
use super::reals::{Real, RealNode};
use super::slips::OrderWatch;
use super::syntax::Relation;
use super::texts::TextNode;
use super::{Batch, Parsed, Pattern};
use crate::record::{Faults, Number, Row, STRIDE, for_set_bits, zero_bits};

#[derive(Clone)]
pub enum TruthOp {
    Not(TruthNode),
    /// `right` sees only the rows for which `left` is `undecided`: true for `&&`.
    Logic {
        undecided: bool,
        left: TruthNode,
        right: TruthNode,
        places: Vec<u32>,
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
    PerLine(Box<PerLine<TruthNode, bool>>),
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

/// Fills `places` with those of the flags that are as `wanted`.
fn find_flags(flags: &[bool], wanted: bool, places: &mut Vec<u32>) {
    places.clear();
    for (start, flags) in (0..).step_by(STRIDE).zip(flags.chunks(STRIDE)) {
        let mut others = [1; STRIDE];
        others.iter_mut().zip(flags).for_each(|(other, &flag)| *other = u8::from(flag != wanted));
        let found = dispatch!(Level::new(), simd => zero_bits(simd, &others));
        for_set_bits(found, |step| places.push(start + step as u32));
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
        TruthOp::Logic { undecided, left: self, right, places: Vec::new(), list: Vec::new() }.into()
    }

    /// See [`Cases::absorb`].
    pub fn absorb(&mut self, other: &Self, join: &dyn Fn(u32, u32) -> u32) -> bool {
        let (TruthOp::Cases(ours), TruthOp::Cases(its)) = (&mut *self.op, &*other.op) else {
            return false;
        };
        ours.absorb(its, join)
    }

    /// The test of a token's line that must hold first of all, and whether there is no more to it.
    pub fn leading_line_test(&mut self) -> Option<(&mut Self, bool)> {
        match &mut *self.op {
            TruthOp::PerLine(test) => Some((&mut test.node, true)),
            TruthOp::Logic { undecided: true, left, .. } => {
                left.leading_line_test().map(|(test, _)| (test, false))
            }
            _ => None,
        }
    }

    /// One answer for each row, of any number. That of a bad record is arbitrary.
    pub fn test_all(&mut self, batch: Batch, faults: &mut Faults, answers: &mut Vec<bool>) {
        answers.clear();
        for piece in batch.pieces(&Parsed::default()) {
            answers.extend(self.evaluate(piece, faults));
        }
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
            TruthOp::Logic { undecided, left, right, places, list } => {
                flags.copy_from_slice(left.evaluate(batch, faults));
                find_flags(flags, *undecided, places);
                list.clear();
                list.extend(places.iter().map(|&at| batch.list[at as usize]));
                for (&at, &flag) in places.iter().zip(right.evaluate(batch.with(list), faults)) {
                    flags[at as usize] = flag;
                }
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
            TruthOp::PerLine(test) => {
                fill(
                    flags,
                    test.evaluate(batch, |node, lines, all| node.test_all(lines, faults, all)),
                );
            }
        }
        &self.flags
    }
}
