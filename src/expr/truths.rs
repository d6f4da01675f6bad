//! The nodes whose values are true or false.

use std::cmp::Ordering;

use foldhash::HashSet;

use super::numbers::{NumberNode, NumberOp};
use super::reals::{Real, RealNode};
use super::syntax::Relation;
use super::texts::TextNode;
use super::{Batch, Fork, Pattern, rejoin, select};
use crate::record::{Faults, Number, Row, Span};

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
    If(Box<Fork>, TruthNode, TruthNode),
    Numbers(Relation, NumberNode, NumberNode),
    Reals(Relation, RealNode, RealNode),
    Texts(Relation, TextNode, TextNode),
    Threshold(Box<Threshold>, NumberNode),
    Equals {
        text: TextNode,
        constant: Vec<u8>,
        wanted: bool,
    },
    Matches {
        text: TextNode,
        pattern: Box<Pattern>,
        wanted: bool,
    },
    AmongTexts(TextNode, HashSet<Vec<u8>>),
    /// The numbers are sorted.
    AmongNumbers(NumberNode, Vec<Number>),
}

impl TruthOp {
    pub fn compare_numbers(relation: Relation, left: NumberNode, right: NumberNode) -> Self {
        match (&*left.op, &*right.op) {
            (NumberOp::Field(..), NumberOp::Constant(bound)) => {
                TruthOp::Threshold(Box::new(Threshold::new(relation, bound)), left)
            }
            (NumberOp::Constant(_), NumberOp::Field(..)) => {
                Self::compare_numbers(relation.mirrored(), right, left)
            }
            _ if left.is_real() || right.is_real() => {
                TruthOp::Reals(relation, left.into_real(), right.into_real())
            }
            _ => TruthOp::Numbers(relation, left, right),
        }
    }

    pub fn compare_texts(relation: Relation, left: TextNode, right: TextNode) -> Self {
        match (left.constant(), right.constant()) {
            (_, Some(constant)) if relation.is_equality() => TruthOp::Equals {
                constant: constant.to_vec(),
                text: left,
                wanted: relation == Relation::EQUAL,
            },
            (Some(_), None) => Self::compare_texts(relation.mirrored(), right, left),
            _ => TruthOp::Texts(relation, left, right),
        }
    }
}

/// A field against a constant: the commonest test, so it mostly compares machine words.
#[derive(Clone)]
pub struct Threshold {
    relation: Relation,
    bound: Number,
    /// For each scale, the bound in its units, rounded down, and how that compares to the bound.
    floors: [(i64, Ordering); Number::COMMON_SCALES],
}

impl Threshold {
    fn new(relation: Relation, bound: &Number) -> Self {
        let floors = std::array::from_fn(|scale| bound.floor_at(scale as u8));
        Threshold { relation, bound: bound.clone(), floors }
    }

    fn test(&self, numbers: &[Option<Number>], flags: &mut [bool]) {
        let answers = numbers.iter().map(|number| match *number {
            Some(Number::Small { units, scale })
                if let Some((floor, tie)) = self.floors.get(usize::from(scale)) =>
            {
                self.relation.accepts(units.cmp(floor).then(*tie))
            }
            Some(ref number) => self.relation.accepts(number.cmp(&self.bound)),
            None => false,
        });
        fill(flags, answers);
    }
}

#[derive(Clone)]
pub struct TruthNode {
    op: Box<TruthOp>,
    flags: Vec<bool>,
}

impl From<TruthOp> for TruthNode {
    fn from(op: TruthOp) -> Self {
        TruthNode { op: Box::new(op), flags: Vec::new() }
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
    pub fn evaluate(&mut self, batch: Batch, faults: &mut Faults) -> &[bool] {
        self.flags.resize(batch.list.len(), false);
        let flags = &mut self.flags[..];
        match &mut *self.op {
            TruthOp::Not(inner) => fill(flags, inner.evaluate(batch, faults).iter().map(|x| !x)),
            TruthOp::Logic { undecided, left, right, list } => {
                let (first, undecided) = (left.evaluate(batch, faults), *undecided);
                let open = batch.with(select(batch.list, first, undecided, list));
                let (second, mut next) = (right.evaluate(open, faults), 0);
                let answers = first.iter().map(|&first| {
                    let second = second.get(next) == Some(&undecided);
                    next += usize::from(first == undecided);
                    ((first == undecided) & second) == undecided
                });
                fill(flags, answers);
            }
            TruthOp::If(fork, yes, no) => {
                let (tests, first, second) = fork.split(batch, faults);
                let branches = [yes.evaluate(first, faults), no.evaluate(second, faults)];
                fill(flags, rejoin(tests).map(|(side, at)| branches[side][at]));
            }
            TruthOp::Numbers(relation, left, right) => {
                let left = left.evaluate(batch, faults);
                relate(*relation, left, right.evaluate(batch, faults), Number::cmp, flags);
            }
            TruthOp::Reals(relation, left, right) => {
                let left = left.evaluate(batch, faults);
                relate(*relation, left, right.evaluate(batch, faults), Real::compare, flags);
            }
            TruthOp::Texts(relation, left, right) => {
                let left = left.evaluate(batch, faults).iter();
                let pairs = left.zip(right.evaluate(batch, faults).iter());
                let orderings = pairs.map(|(a, b)| a.bytes().cmp(b.bytes()));
                fill(flags, orderings.map(|order| relation.accepts(order)));
            }
            TruthOp::Threshold(threshold, x) => threshold.test(x.evaluate(batch, faults), flags),
            TruthOp::Equals { text, constant, wanted } => match text.field() {
                Some(field) => {
                    let texts = batch.list.iter().map(|&row| batch.rows.field(row, field));
                    find_equal(texts, constant, *wanted, flags);
                }
                None => find_equal(text.evaluate(batch, faults).iter(), constant, *wanted, flags),
            },
            TruthOp::Matches { text, pattern, wanted } => {
                pattern.flag_matches(text.evaluate(batch, faults), *wanted, flags);
            }
            TruthOp::AmongTexts(text, set) => {
                let texts = text.evaluate(batch, faults).iter();
                fill(flags, texts.map(|text| set.contains(text.bytes())));
            }
            TruthOp::AmongNumbers(number, set) => {
                let is_member = |x: &Number| set.binary_search(x).is_ok();
                let numbers = number.evaluate(batch, faults).iter();
                fill(flags, numbers.map(|x| x.as_ref().is_some_and(is_member)));
            }
        }
        &self.flags
    }
}

/// The length and first word settle nearly every case, and without a branch.
#[inline(always)]
fn find_equal<'a>(
    texts: impl Iterator<Item = Span<'a>>,
    constant: &[u8],
    wanted: bool,
    flags: &mut [bool],
) {
    let word = Span::from(constant).word();
    let starts_alike = |text: Span| (text.len() == constant.len()) & (text.word() == word);
    if constant.len() <= 8 {
        fill(flags, texts.map(|text| starts_alike(text) == wanted));
    } else {
        let is_equal = |text| starts_alike(text) && text.bytes() == constant;
        fill(flags, texts.map(|text| is_equal(text) == wanted));
    }
}
