//! The nodes whose values are numbers.

use bigdecimal::RoundingMode;

use super::arithmetic::{self, Binary, Outcome, Unary};
use super::choice::Fork;
use super::per_line::PerLine;
use super::reals::{EXACT, Real, RealNode, RealOp, whole_part};
use super::syntax::Operator;
use super::texts::TextNode;
use super::truths::TruthNode;
use super::{Batch, calendar, strings};
use crate::record::{Faults, Number, NumberReader, POWERS_OF_TEN, Problem, Row, Wide};

#[derive(Clone)]
pub enum NumberOp {
    Constant(Number),
    Field(usize, NumberReader),
    Parse(TextNode, NumberReader),
    /// 1 or 0.
    Truth(TruthNode),
    Unary(Unary, NumberNode),
    Binary(Binary, NumberNode, NumberNode),
    Real(RealNode),
    If(Box<Fork<NumberNode>>),
    Length(TextNode),
    Time {
        text: TextNode,
        format: calendar::Reader,
        reader: NumberReader,
    },
    Line,
    Offset,
    Token {
        is_count: bool,
    },
    PerLine(Box<PerLine<NumberNode, Option<Number>>>),
}

pub type Column = Vec<Option<Number>>;

#[derive(Clone)]
pub struct NumberNode {
    pub op: Box<NumberOp>,
    values: Column,
    /// A result did not fit in a word.
    has_outgrown: bool,
}

impl From<NumberOp> for NumberNode {
    fn from(op: NumberOp) -> Self {
        NumberNode { op: Box::new(op), values: Vec::new(), has_outgrown: false }
    }
}

#[inline(always)]
pub fn noted(outcome: Outcome, row: Row, faults: &mut Faults) -> Option<Number> {
    outcome.map_err(|why| faults.add(row, None, Problem::Other(why.into()))).ok()
}

/// Storing a small number part by part spares it a copy through the stack, which stalls.
#[inline(always)]
fn push(number: Option<Number>, values: &mut Column) {
    match number {
        Some(Number::Small { units, scale }) => {
            values.extend(std::iter::once_with(|| Some(Number::Small { units, scale })));
        }
        other => values.push(other),
    }
}

fn whole(count: u64) -> Option<Number> {
    Some(Number::from(count as i64))
}

impl NumberNode {
    pub fn constant(&self) -> Option<&Number> {
        match &*self.op {
            NumberOp::Constant(number) => Some(number),
            _ => None,
        }
    }

    pub fn negated(self) -> Self {
        match self.constant() {
            Some(number) => NumberOp::Constant(-number).into(),
            None => self.unary(Unary::Negate),
        }
    }

    pub fn is_real(&self) -> bool {
        matches!(*self.op, NumberOp::Real(_))
    }

    pub fn into_real(self) -> RealNode {
        match *self.op {
            NumberOp::Real(real) => real,
            op => RealOp::Exact(op.into()).into(),
        }
    }

    /// See [`RealNode::exact_quotient`].
    pub fn exact_quotient(&mut self) -> Option<[&mut Self; 2]> {
        let NumberOp::Real(real) = &mut *self.op else { return None };
        real.exact_quotient()
    }

    pub fn unary(mut self, function: Unary) -> Self {
        if let Unary::Floor | Unary::Ceil = function
            && let Some(operands) = self.exact_quotient()
        {
            let [a, b] = operands.map(Self::take);
            let band = |a, b| Self::from(NumberOp::Binary(Binary::Band, a, b));
            return match function {
                Unary::Floor => band(a, b),
                _ => band(a, b.negated()).negated(),
            };
        } else if function.makes_doubles() || self.is_real() {
            return NumberOp::Real(RealOp::Unary(function, self.into_real()).into()).into();
        }
        NumberOp::Unary(function, self).into()
    }

    pub fn binary(self, function: Binary, right: Self) -> Self {
        // As a constant, `pow(2, 22)` is known to be exact, and `60 * 60` to be no zero.
        if let (Some(a), Some(b)) = (self.constant(), right.constant())
            && let Some(Ok(result)) = function.exact_product(a, b)
        {
            return NumberOp::Constant(result).into();
        } else if function.makes_doubles() || self.is_real() || right.is_real() {
            let op = RealOp::Binary(function, self.into_real(), right.into_real());
            return NumberOp::Real(op.into()).into();
        }
        NumberOp::Binary(function, self, right).into()
    }

    /// Leaves a node that is only fit to be dropped.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, NumberOp::Line.into())
    }

    /// Goes over to 128 bits for good, where the data has proved to need them.
    fn widen(&mut self) {
        let real = |node: &mut NumberNode| node.take().into_real();
        let op = match &mut *self.op {
            NumberOp::Unary(function, x) if x.is_real() => RealOp::Unary(*function, real(x)),
            NumberOp::Binary(function, a, b) if self.has_outgrown || a.is_real() || b.is_real() => {
                RealOp::Binary(*function, real(a), real(b))
            }
            _ => return,
        };
        *self.op = NumberOp::Real(op.into());
    }

    pub fn evaluate(&mut self, batch: Batch, faults: &mut Faults) -> &[Option<Number>] {
        self.widen();
        let (values, rows) = (&mut self.values, batch.list.iter().copied());
        if !matches!(*self.op, NumberOp::Constant(_)) {
            values.clear();
        }
        match &mut *self.op {
            NumberOp::Constant(number) => {
                values.resize(values.len().max(rows.len()), Some(number.clone()));
            }
            NumberOp::Field(field, reader) => {
                let mut read = |values: &mut Column| {
                    reader.read_rows(batch.rows, batch.list, *field, values, faults)
                };
                match batch.parsed {
                    Some(parsed) => parsed.fill(*field, values, read),
                    None => read(values),
                }
            }
            NumberOp::Parse(text, reader) => {
                let texts = text.evaluate(batch, faults);
                reader.read_texts(|index| texts.get(index), batch.list, values, faults);
            }
            NumberOp::Truth(truth) => {
                let flags = truth.evaluate(batch, faults);
                values.extend(flags.iter().map(|&flag| whole(flag.into())));
            }
            NumberOp::Unary(function, x) => {
                let xs = x.evaluate(batch, faults);
                let quick = |(units, scale): Small| match function {
                    Unary::Negate => Some((units.checked_neg()?, scale)),
                    Unary::Abs => Some((units.unsigned_abs().try_into().ok()?, scale)),
                    Unary::Floor => rescaled((units, scale), 0, RoundingMode::Floor),
                    Unary::Ceil => rescaled((units, scale), 0, RoundingMode::Ceiling),
                    _ => None,
                };
                fill(values, xs.iter().map(|x| quick(small(x)?)), |at| {
                    noted(function.apply(xs[at].as_ref()?), batch.list[at], faults)
                });
            }
            NumberOp::Binary(function, left, right) => {
                let pairs = Pairs {
                    left: left.evaluate(batch, faults),
                    right: right.evaluate(batch, faults),
                    list: batch.list,
                    function: *function,
                    has_outgrown: &mut self.has_outgrown,
                    values,
                    faults,
                };
                pairs.apply();
            }
            NumberOp::Real(real) => {
                let reals = real.evaluate_as_decimals(batch, faults).iter();
                values.extend(reals.map(|real| real.as_ref().map(Real::to_number)));
            }
            NumberOp::If(fork) => {
                let is_constant = |branch: &Self| branch.constant().is_some();
                let (columns, places) = fork.evaluate(batch, faults, is_constant, Self::evaluate);
                values.extend(places.map(|(branch, at)| columns[branch][at].clone()));
            }
            NumberOp::Length(text) => {
                let texts = text.evaluate(batch, faults).subjects();
                values.extend(texts.map(|text| whole(strings::length(text) as u64)));
            }
            NumberOp::Time { text, format, reader } => {
                let field = text.field();
                for (text, row) in text.evaluate(batch, faults).iter().zip(rows) {
                    if reader.is_missing(text.bytes()) {
                        values.push(None);
                    } else if let Some((units, scale)) = format.read_quickly(text) {
                        push(Some(Number::Small { units, scale }), values);
                    } else {
                        let note = |why| faults.add(row, field, Problem::Other(why));
                        values.push(format.read(text).map_err(note).ok());
                    }
                }
            }
            NumberOp::Line => {
                values.extend(rows.map(|row| whole(batch.origin.first_line + u64::from(row.line))));
            }
            NumberOp::Offset => {
                values.extend(rows.map(|row| whole(batch.origin.offsets[row.line as usize])));
            }
            NumberOp::Token { is_count } => token_places(batch, *is_count, values),
            NumberOp::PerLine(number) => {
                values.extend(number.evaluate(batch, |node, lines, all| {
                    all.extend_from_slice(node.evaluate(lines, faults));
                }))
            }
        }
        &self.values[..batch.list.len()]
    }
}

fn token_places(batch: Batch, is_count: bool, values: &mut Column) {
    let start = |row: &Row| batch.rows.offset(*row, 0) as u32;
    let (places, first) = (batch.origin.tokens, batch.list.first().map_or(0, start));
    let mut places = places[places.partition_point(|place| place.start < first)..].iter();
    values.extend(batch.list.iter().map(|row| {
        let place = places.find(|place| place.start == start(row))?;
        whole(if is_count { place.count } else { place.position }.into())
    }));
}

/// The units and scale of a small number.
type Small = (i64, u8);

#[inline(always)]
fn small(number: &Option<Number>) -> Option<Small> {
    match *number {
        Some(Number::Small { units, scale }) => Some((units, scale)),
        _ => None,
    }
}

/// The units of both at the finer scale. Trimmed decimals vary from row to row, so this does not
/// branch on which is finer.
#[inline(always)]
fn aligned(a: Small, b: Small) -> Option<(i64, i64, u8)> {
    let scale = a.1.max(b.1);
    let shifted = |(units, its): Small| {
        units.checked_mul(*POWERS_OF_TEN[..19].get(usize::from(scale - its))? as i64)
    };
    Some((shifted(a)?, shifted(b)?, scale))
}

#[inline(always)]
fn combined(a: Small, b: Small, operation: fn(i64, i64) -> Option<i64>) -> Option<Small> {
    let (a, b, scale) = aligned(a, b)?;
    Some((operation(a, b)?, scale))
}

#[inline(always)]
fn band(a: Small, b: Small) -> Option<Small> {
    let (a, b, _) = aligned(a, b)?;
    // Doubles divide far faster, and never round up to a whole quotient while they hold both.
    if b != 0 && u128::from(a.unsigned_abs() | b.unsigned_abs()) < EXACT {
        return Some((whole_part(a as f64 / b as f64, false), 0));
    }
    (b > 0).then(|| (a.div_euclid(b), 0))
}

/// `a` as it was written, unless `b` is better.
#[inline(always)]
fn better(a: Small, b: Small, is_better: fn(&i64, &i64) -> bool) -> Option<Small> {
    let (first, second, _) = aligned(a, b)?;
    Some(std::hint::select_unpredictable(is_better(&second, &first), b, a))
}

#[inline(always)]
fn rescaled(x: Small, places: i64, mode: RoundingMode) -> Option<Small> {
    arithmetic::rescaled_wide(x.into(), places, mode)?.as_small()
}

/// The operands of a binary operation, and where its results go.
struct Pairs<'a> {
    left: &'a [Option<Number>],
    right: &'a [Option<Number>],
    list: &'a [Row],
    function: Binary,
    has_outgrown: &'a mut bool,
    values: &'a mut Column,
    faults: &'a mut Faults,
}

impl Pairs<'_> {
    /// Picks a loop that was compiled for the operation.
    fn apply(self) {
        match self.function {
            Binary::Operator(Operator::Add) => self.each(|a, b| combined(a, b, i64::checked_add)),
            Binary::Operator(Operator::Subtract) => {
                self.each(|a, b| combined(a, b, i64::checked_sub))
            }
            Binary::Operator(Operator::Multiply) => {
                self.each(|a, b| Some((a.0.checked_mul(b.0)?, a.1.checked_add(b.1)?)))
            }
            Binary::Operator(Operator::Remainder) => {
                self.each(|a, b| combined(a, b, i64::checked_rem))
            }
            Binary::Min => self.each(|a, b| better(a, b, i64::lt)),
            Binary::Max => self.each(|a, b| better(a, b, i64::gt)),
            Binary::Band => self.each(band),
            Binary::Steps => self.each(|a, b| Some((combined(a, b, i64::checked_div)?.0, 0))),
            function @ (Binary::Round | Binary::Fixed) => self.each(|x, (places, scale)| {
                let fixed = rescaled(x, (scale == 0).then_some(places)?, RoundingMode::HalfUp)?;
                match function {
                    Binary::Round => Wide::from(fixed).trimmed().as_small(),
                    _ => Some(fixed),
                }
            }),
            _ => self.each(|_, _| None),
        }
    }

    /// `quick` does in machine words what it can.
    fn each(self, quick: impl Fn(Small, Small) -> Option<Small>) {
        let pairs = self.left.iter().zip(self.right);
        fill(self.values, pairs.map(|(a, b)| quick(small(a)?, small(b)?)), |at| {
            let outcome = self.function.apply(self.left[at].as_ref()?, self.right[at].as_ref()?);
            *self.has_outgrown |= matches!(outcome, Ok(Number::Wide(_)));
            noted(outcome, self.list[at], self.faults)
        });
    }
}

/// Fills an empty column with `quick` results, and then asks `slow` for those that are lacking.
#[inline(always)]
pub fn fill<Q, T: From<Q>>(
    values: &mut Vec<Option<T>>,
    quick: impl Iterator<Item = Option<Q>>,
    slow: impl FnMut(usize) -> Option<T>,
) {
    #[inline(never)]
    fn complete<T>(values: &mut [Option<T>], slow: &mut dyn FnMut(usize) -> Option<T>) {
        let lacking = values.iter_mut().enumerate().filter(|(_, value)| value.is_none());
        lacking.for_each(|(at, value)| *value = slow(at));
    }
    let mut is_whole = true;
    values.extend(quick.map(
        #[inline(always)]
        |result| {
            is_whole &= result.is_some();
            result.map(T::from)
        },
    ));
    if !is_whole {
        complete(values, &mut { slow });
    }
}
