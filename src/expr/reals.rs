//! The nodes that make doubles or outgrow a word, and the arithmetic above them. A double stands
//! for its shortest decimal, but stays a double while it can; other values take 128 bits.
//! Each `quickly` gives what [`arithmetic`] would, or `None`.

use std::cmp::Ordering;

use bigdecimal::RoundingMode;

use super::Batch;
use super::arithmetic::{self, Binary, Unary};
use super::numbers::{NumberNode, fill, noted};
use super::syntax::Operator::{Add, Divide, Multiply, Subtract};
use crate::record::{Buffer, Faults, Number, POWERS_OF_TEN, STRIDE, Wide, shortest_decimals};

/// Up to here, doubles hold every whole number.
pub const EXACT: u128 = 1 << 53;

#[derive(Clone)]
pub enum Real {
    /// A normal one.
    Double(f64),
    Wide(i128, i32),
    Big(Number),
}

/// A [`Real`] that stays in registers. Any other would be copied through the stack, which stalls.
#[derive(Clone, Copy)]
enum Quick {
    Double(f64),
    Wide(i128, i32),
}

impl Quick {
    #[inline(always)]
    fn of_double(double: f64) -> Option<Self> {
        double.is_normal().then_some(Quick::Double(double))
    }
}

impl From<Wide> for Quick {
    #[inline(always)]
    fn from(Wide { units, scale }: Wide) -> Self {
        Quick::Wide(units, scale)
    }
}

impl From<Quick> for Real {
    #[inline(always)]
    fn from(quick: Quick) -> Self {
        match quick {
            Quick::Double(double) => Real::Double(double),
            Quick::Wide(units, scale) => Real::Wide(units, scale),
        }
    }
}

impl From<&Number> for Real {
    #[inline(always)]
    fn from(number: &Number) -> Self {
        match number.wide() {
            Some(Wide { units, scale }) => Real::Wide(units, scale),
            None => Real::Big(number.clone()),
        }
    }
}

impl From<Number> for Real {
    fn from(number: Number) -> Self {
        if let Number::Big(_) = number { Real::Big(number) } else { Real::from(&number) }
    }
}

impl Real {
    #[inline(always)]
    fn quick(&self) -> Option<Quick> {
        match *self {
            Real::Double(double) => Some(Quick::Double(double)),
            Real::Wide(units, scale) => Some(Quick::Wide(units, scale)),
            Real::Big(_) => None,
        }
    }

    pub fn to_number(&self) -> Number {
        match *self {
            Real::Double(double) => Number::from_f64(double).expect("it is normal"),
            Real::Wide(units, scale) => Wide { units, scale }.into(),
            Real::Big(ref number) => number.clone(),
        }
    }

    pub fn write(&self, out: &mut Buffer) {
        match self {
            Real::Big(number) => number.write(out),
            _ => self.to_number().write(out),
        }
    }

    /// The nearest double, as [`Wide::to_f64`] finds it.
    #[inline(always)]
    fn double(&self) -> Option<f64> {
        match *self {
            Real::Double(double) => Some(double),
            Real::Wide(units, scale) => Wide { units, scale }.to_f64(),
            Real::Big(_) => None,
        }
    }

    /// `None` for a double too: see [`RealNode::evaluate_as_decimals`].
    #[inline(always)]
    pub fn wide(&self) -> Option<Wide> {
        let &Real::Wide(units, scale) = self else { return None };
        Some(Wide { units, scale })
    }

    /// Like `wide`, and for a double too.
    #[inline(always)]
    fn decimal(&self) -> Option<Wide> {
        self.wide().or_else(|| self.to_number().wide())
    }

    pub fn compare(&self, other: &Real) -> Ordering {
        match self.double().zip(other.double()) {
            Some((a, b)) if a != b => a.total_cmp(&b),
            _ => self.to_number().cmp(&other.to_number()),
        }
    }

    #[inline(always)]
    fn rescaled(&self, places: i64, mode: RoundingMode) -> Option<Wide> {
        if let (&Real::Double(double), RoundingMode::HalfUp) = (self, mode)
            && let Ok(scale @ 0..=15) = i32::try_from(places)
            && let Some(units) = rounded(double * POWERS_OF_TEN[scale as usize] as i64 as f64)
        {
            return Some(Wide { units: units.into(), scale });
        }
        arithmetic::rescaled_wide(self.decimal()?, places, mode)
    }

    #[inline(always)]
    fn integer(&self) -> Option<i64> {
        let Real::Wide(units, 0) = *self else {
            return None;
        };
        units.try_into().ok()
    }
}

/// `None` near a boundary, where the errors of a double or two could decide.
#[inline(always)]
fn rounded(double: f64) -> Option<i64> {
    const MARGIN: f64 = 1.0 / 256.0;
    let shifted = double + 0.5;
    let floor = (shifted as i64).wrapping_sub(i64::from(shifted < 0.0));
    let is_clear = (MARGIN..1.0 - MARGIN).contains(&(shifted - floor as f64));
    (is_clear && double.abs() < 1e12).then_some(floor)
}

/// Rounds up or down what is below `EXACT`. The library's way is a call on older processors.
#[inline(always)]
pub fn whole_part(x: f64, is_up: bool) -> i64 {
    let whole = x as i64;
    whole + i64::from(is_up & (x > whole as f64)) - i64::from(!is_up & (x < whole as f64))
}

impl Unary {
    #[inline(always)]
    fn quickly(self, x: &Real) -> Option<Quick> {
        match (self, x) {
            (Unary::Negate, Real::Double(x)) => Some(Quick::Double(-x)),
            (Unary::Abs, Real::Double(x)) => Some(Quick::Double(x.abs())),
            (Unary::Negate, &Real::Wide(x, scale)) => Some(Quick::Wide(x.checked_neg()?, scale)),
            (Unary::Abs, &Real::Wide(x, scale)) => Some(Quick::Wide(x.checked_abs()?, scale)),
            (Unary::Negate | Unary::Abs, Real::Big(_)) => None,
            (Unary::Floor | Unary::Ceil, &Real::Double(x)) if x.abs() < EXACT as f64 => {
                Some(Quick::Wide(whole_part(x, matches!(self, Unary::Ceil)).into(), 0))
            }
            (Unary::Floor, _) => x.rescaled(0, RoundingMode::Floor).map(Quick::from),
            (Unary::Ceil, _) => x.rescaled(0, RoundingMode::Ceiling).map(Quick::from),
            (Unary::Log, _) => Quick::of_double(x.double()?.ln()),
            (Unary::Log2, _) => Quick::of_double(x.double()?.log2()),
            (Unary::Log10, _) => Quick::of_double(x.double()?.log10()),
            (Unary::Exp, _) => Quick::of_double(x.double()?.exp()),
            (Unary::Sqrt, _) => Quick::of_double(x.double()?.sqrt()),
        }
    }
}

impl Binary {
    #[inline(always)]
    fn quickly(self, a: &Real, b: &Real) -> Option<Quick> {
        let Binary::Operator(operator) = self else {
            return match self {
                Binary::Band => arithmetic::wide_band(a.wide()?, b.wide()?).map(Quick::from),
                Binary::Steps => Some(Quick::Wide(
                    a.decimal()?.aligned(b.decimal()?, i128::checked_div)?.units,
                    0,
                )),
                Binary::Round | Binary::Fixed => {
                    let fixed = a.rescaled(b.integer()?, RoundingMode::HalfUp)?;
                    let is_trimmed = matches!(self, Binary::Round);
                    Some(if is_trimmed { fixed.trimmed() } else { fixed }.into())
                }
                Binary::Min => if a.compare(b).is_le() { a } else { b }.quick(),
                Binary::Max => if a.compare(b).is_ge() { a } else { b }.quick(),
                _ => power(a, b),
            };
        };
        let (a, b) = (a.wide()?, b.wide()?);
        let wide = match operator {
            Add => a.plus(b),
            Subtract => a.minus(b),
            Multiply => a.times(b),
            Divide if a.units == 0 && b.units != 0 => Some(Wide::whole(0)),
            Divide => return a.ratio_to(b).map(Quick::Double),
            _ => arithmetic::wide_remainder(a, b),
        };
        wide.map(Quick::from)
    }
}

#[inline(always)]
fn power(base: &Real, exponent: &Real) -> Option<Quick> {
    if let (Some(base), Some(exponent @ 0..)) = (base.integer(), exponent.integer()) {
        return Some(Quick::Wide(base.checked_pow(exponent.try_into().ok()?)?.into(), 0));
    }
    let (double, exponent) = (base.double()?, exponent.double()?);
    let has_fraction = |x: f64| x.abs() < EXACT as f64 && x as i64 as f64 != x;
    (has_fraction(double) || has_fraction(exponent) || exponent < 0.0).then_some(())?;
    Quick::of_double(arithmetic::inexact_power(double, || base.decimal(), exponent))
}

#[derive(Clone)]
pub enum RealOp {
    Exact(NumberNode),
    Unary(Unary, RealNode),
    Binary(Binary, RealNode, RealNode),
}

#[derive(Clone)]
pub struct RealNode {
    op: Box<RealOp>,
    values: Vec<Option<Real>>,
}

impl From<RealOp> for RealNode {
    fn from(op: RealOp) -> Self {
        RealNode { op: Box::new(op), values: Vec::new() }
    }
}

impl RealNode {
    /// Its operands, if it divides one exact number by another.
    pub fn exact_quotient(&mut self) -> Option<[&mut NumberNode; 2]> {
        let RealOp::Binary(Binary::Operator(Divide), a, b) = &mut *self.op else { return None };
        match (&mut *a.op, &mut *b.op) {
            (RealOp::Exact(a), RealOp::Exact(b)) => Some([a, b]),
            _ => None,
        }
    }

    pub fn evaluate(&mut self, batch: Batch, faults: &mut Faults) -> &[Option<Real>] {
        if let RealOp::Exact(node) = &mut *self.op
            && node.is_real()
        {
            *self = node.take().into_real();
        }
        let (values, count) = (&mut self.values, batch.list.len());
        let is_constant = matches!(&*self.op, RealOp::Exact(node) if node.constant().is_some());
        if is_constant && values.len() >= count {
            return &self.values[..count];
        }
        values.clear();
        match &mut *self.op {
            RealOp::Exact(node) => {
                let numbers = node.evaluate(batch, faults).iter();
                values.extend(numbers.map(|number| number.as_ref().map(Real::from)));
            }
            RealOp::Unary(function, x) => {
                let (function, xs) = (*function, x.evaluate(batch, faults));
                let quick = xs.iter().map(
                    #[inline(always)]
                    |x| function.quickly(x.as_ref()?),
                );
                fill(values, quick, |at| {
                    let outcome = function.apply(&xs[at].as_ref()?.to_number());
                    noted(outcome, batch.list[at], faults).map(Real::from)
                });
            }
            RealOp::Binary(function, a, b) => {
                let is_operator = matches!(function, Binary::Operator(_));
                let [a, b] = [a, b].map(|node| match is_operator {
                    true => node.evaluate_as_decimals(batch, faults),
                    false => node.evaluate(batch, faults),
                });
                let slow = |at: usize| {
                    let (a, b) = (a[at].as_ref()?.to_number(), b[at].as_ref()?.to_number());
                    noted(function.apply(&a, &b), batch.list[at], faults).map(Real::from)
                };
                // Each of these gets a loop that is compiled for it.
                match *function {
                    Binary::Operator(Add) => {
                        fill(values, each(a, b, || Binary::Operator(Add)), slow)
                    }
                    Binary::Operator(Multiply) => {
                        fill(values, each(a, b, || Binary::Operator(Multiply)), slow)
                    }
                    Binary::Operator(Divide) => {
                        fill(values, each(a, b, || Binary::Operator(Divide)), slow)
                    }
                    other => fill(values, each(a, b, move || other), slow),
                }
            }
        }
        &self.values
    }

    /// Like `evaluate`. Doubles become decimals, which is quicker for many at once.
    pub fn evaluate_as_decimals(&mut self, batch: Batch, faults: &mut Faults) -> &[Option<Real>] {
        let count = self.evaluate(batch, faults).len();
        let double = |value: &Option<Real>| match *value {
            Some(Real::Double(double)) => Some(double),
            _ => None,
        };
        let strides = self.values[..count].chunks_mut(STRIDE);
        for values in strides.filter(|values| values.iter().any(|it| double(it).is_some())) {
            let decimals = shortest_decimals(values, double);
            for (value, decimal) in values.iter_mut().zip(decimals) {
                if let Some(real @ Real::Double(_)) = value {
                    match decimal {
                        Some((units, scale)) => *real = Real::Wide(units.into(), scale.into()),
                        None => *real = real.to_number().into(),
                    }
                }
            }
        }
        &self.values[..count]
    }
}

#[inline(always)]
fn each<'a>(
    a: &'a [Option<Real>],
    b: &'a [Option<Real>],
    function: impl Fn() -> Binary,
) -> impl Iterator<Item = Option<Quick>> {
    a.iter().zip(b).map(
        #[inline(always)]
        move |(a, b)| function().quickly(a.as_ref()?, b.as_ref()?),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_real(random: &mut fastrand::Rng) -> Real {
        let units = random.i128(..) >> random.choice([1, 40, 64, 80, 100, 115, 124, 126]).unwrap();
        let wide =
            Real::Wide(units, random.choice([-60, -3, 0, 0, 0, 1, 2, 3, 15, 30, 90, 300]).unwrap());
        let divisor = random.choice([1.0, 1.0, 8.0, 7.0]).unwrap();
        let double = Quick::of_double(wide.to_number().to_f64() / divisor).map(Real::from);
        double.filter(|_| random.bool()).unwrap_or(wide)
    }

    #[test]
    fn quick_results_are_those_of_exact_arithmetic() {
        use self::{Binary::*, Unary::*};
        use crate::expr::syntax::Operator::Remainder;
        let operators = [Add, Subtract, Multiply, Divide, Remainder].map(Binary::Operator);
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..8000 {
            let (a, b) = (random_real(&mut random), random_real(&mut random));
            let (x, y) = (a.to_number(), b.to_number());
            assert_eq!(a.compare(&b), x.cmp(&y), "{x} {y}");
            let unary = [Negate, Abs, Floor, Ceil, Log, Log2, Log10, Exp, Sqrt];
            let unary = unary.map(|f| f.quickly(&a).map(|quick| (quick, f.apply(&x))));
            let binary = operators.iter().chain(&[Band, Steps, Round, Fixed, Power, Min, Max]);
            let binary = binary.map(|f| f.quickly(&a, &b).map(|quick| (quick, f.apply(&x, &y))));
            for (index, pair) in unary.into_iter().chain(binary).enumerate() {
                if let Some((quick, exact)) = pair {
                    assert_eq!(
                        Ok(Real::from(quick).to_number().to_string()),
                        exact.map(|x| x.to_string()),
                        "{index}: {x} {y}"
                    );
                }
            }
        }
    }
}
