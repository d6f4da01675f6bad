//! Operations on single numbers. An error is the phrase that describes the bad record.

use bigdecimal::{BigDecimal, RoundingMode};

use super::syntax::Operator;
use crate::record::{Number, POWERS_OF_TEN, Units, Wide, aligned_big};

/// Keeps products and powers from taking unbounded time.
const MAX_DIGITS: u64 = 20_000;
const TOO_LONG: &str = "a result has more than 20000 digits";
const MAX_PLACES: i64 = 1000;
const BAD_PLACES: &str = "the places to round to must be a whole number within \u{b1}1000";
const ZERO_DIVISOR: &str = "division by zero";
const OUT_OF_RANGE: &str = "a number is outside the range of a double";

pub type Outcome = Result<Number, &'static str>;

#[derive(Clone, Copy)]
pub enum Unary {
    Negate,
    Abs,
    Floor,
    Ceil,
    Log,
    Log2,
    Log10,
    Exp,
    Sqrt,
}

impl Unary {
    pub fn makes_doubles(self) -> bool {
        matches!(self, Unary::Log | Unary::Log2 | Unary::Log10 | Unary::Exp | Unary::Sqrt)
    }

    #[inline]
    pub fn apply(self, x: &Number) -> Outcome {
        match self {
            Unary::Negate => Ok(-x),
            Unary::Abs => Ok(if *x < Number::ZERO { -x } else { x.clone() }),
            Unary::Floor => Ok(rescaled(x, 0, RoundingMode::Floor)),
            Unary::Ceil => Ok(rescaled(x, 0, RoundingMode::Ceiling)),
            Unary::Log => log(x, f64::ln),
            Unary::Log2 => log(x, f64::log2),
            Unary::Log10 => log(x, f64::log10),
            Unary::Exp => from_double(x.to_f64().exp()),
            Unary::Sqrt => sqrt(x),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Binary {
    Operator(Operator),
    /// `floor(a / b)`, with no double in between.
    Band,
    /// The same, rounded towards zero.
    Steps,
    Round,
    Fixed,
    Power,
    Min,
    Max,
}

impl Binary {
    pub fn makes_doubles(self) -> bool {
        matches!(self, Binary::Operator(Operator::Divide) | Binary::Power)
    }

    /// For a product or a power that is exact.
    pub fn exact_product(self, a: &Number, b: &Number) -> Option<Outcome> {
        match self {
            Binary::Power => exact_power(a, b),
            Binary::Operator(Operator::Multiply) => Some(multiply(a, b)),
            _ => None,
        }
    }

    #[inline(never)]
    pub fn apply(self, a: &Number, b: &Number) -> Outcome {
        match self {
            Binary::Operator(Operator::Add) => Ok(a + b),
            Binary::Operator(Operator::Subtract) => Ok(a - b),
            Binary::Operator(Operator::Multiply) => multiply(a, b),
            Binary::Operator(Operator::Divide) => divide(a, b),
            Binary::Operator(Operator::Remainder) => remainder(a, b),
            Binary::Band => band(a, b),
            Binary::Steps => band(&(a - &remainder(a, b)?), b),
            Binary::Round => round(a, b),
            Binary::Fixed => fixed(a, b),
            Binary::Power => power(a, b),
            Binary::Min => Ok(a.min(b).clone()),
            Binary::Max => Ok(b.max(a).clone()),
        }
    }
}

fn multiply(a: &Number, b: &Number) -> Outcome {
    within_digits(a * b)
}

fn within_digits(number: Number) -> Outcome {
    match number {
        Number::Big(big) if is_too_long(&big) => Err(TOO_LONG),
        number => Ok(number),
    }
}

fn is_too_long(big: &BigDecimal) -> bool {
    let (units, scale) = big.as_bigint_and_scale();
    let digits = units.bits() as f64 * std::f64::consts::LOG10_2;
    (digits as u64).max(scale.unsigned_abs()) > MAX_DIGITS
}

#[inline]
fn divide(a: &Number, b: &Number) -> Outcome {
    within_digits(a.divided_by(b).ok_or(ZERO_DIVISOR)?)
}

/// Has the sign of `a`, as in awk and C.
#[inline]
fn remainder(a: &Number, b: &Number) -> Outcome {
    if b.is_zero() {
        return Err(ZERO_DIVISOR);
    }
    Ok(a.with(b, wide_remainder).map_or_else(|| (a.to_big() % b.to_big()).into(), Number::from))
}

#[inline(always)]
pub fn wide_remainder(a: Wide, b: Wide) -> Option<Wide> {
    a.aligned(b, |a, b| match (u64::try_from(a), u64::try_from(b)) {
        (Ok(a), Ok(b)) => a.checked_rem(b).map(i128::from),
        _ => a.checked_rem(b),
    })
}

fn band(a: &Number, b: &Number) -> Outcome {
    if let Some(whole) = a.with(b, wide_band) {
        return Ok(whole.into());
    }
    let (dividend, divisor, _) = aligned_big(&a.to_big(), &b.to_big());
    let quotient = dividend.checked_div(&divisor).ok_or(ZERO_DIVISOR)?;
    let was_raised = dividend.sign() != divisor.sign() && &quotient * divisor != dividend;
    within_digits(BigDecimal::from(quotient - u8::from(was_raised)).into())
}

#[inline(always)]
pub fn wide_band(a: Wide, b: Wide) -> Option<Wide> {
    let floor = |a: i128, b: i128| match b {
        ..0 => a.checked_neg()?.checked_div_euclid(b.checked_neg()?),
        _ => a.checked_div_euclid(b),
    };
    Some(Wide::whole(a.aligned(b, floor)?.units))
}

#[inline]
pub fn places(places: &Number) -> Result<i64, &'static str> {
    let is_allowed = |places: &i64| (-MAX_PLACES..=MAX_PLACES).contains(places);
    places.to_integer().filter(is_allowed).ok_or(BAD_PLACES)
}

/// With exactly that many places; halves go away from zero.
#[inline]
fn fixed(x: &Number, count: &Number) -> Outcome {
    Ok(rescaled(x, places(count)?, RoundingMode::HalfUp))
}

/// Like `fixed`, without the last zeros, so that equal results are one key.
#[inline]
fn round(x: &Number, count: &Number) -> Outcome {
    fixed(x, count).map(Number::trimmed)
}

fn rescaled(x: &Number, places: i64, mode: RoundingMode) -> Number {
    match x.wide().and_then(|wide| rescaled_wide(wide, places, mode)) {
        Some(wide) => wide.into(),
        None => x.to_big().with_scale_round(places, mode).into(),
    }
}

/// `mode` is `Floor`, `Ceiling` or `HalfUp`.
#[inline(always)]
pub fn rescaled_wide(x: Wide, places: i64, mode: RoundingMode) -> Option<Wide> {
    let places = Some(places).filter(|places| places.unsigned_abs() <= MAX_PLACES as u64)? as i32;
    let (size, kept) = (x.units.unsigned_abs(), places.max(0));
    if places >= x.scale {
        return Some(Wide { units: x.units_at(kept)?, scale: kept });
    }
    // Any size is less than half of a step that is too large for the table.
    let step = POWERS_OF_TEN.get((x.scale - places) as usize).map_or(u128::MAX, |&it| it as u128);
    let steps = match (u64::try_from(size), u64::try_from(step)) {
        (Ok(size), Ok(step)) => (size / step).into(),
        _ => size / step,
    };
    let (rest, is_negative) = (size - steps * step, x.units < 0);
    let goes_outward = match mode {
        RoundingMode::Floor => (rest > 0) & is_negative,
        RoundingMode::Ceiling => (rest > 0) & !is_negative,
        _ => (rest >= step / 2) & (step != u128::MAX),
    };
    let steps = steps as i128 + i128::from(goes_outward);
    let steps = std::hint::select_unpredictable(is_negative, -steps, steps);
    let units = if places < 0 { steps.shifted(places.unsigned_abs())? } else { steps };
    Some(Wide { units, scale: kept })
}

fn to_double(x: &Number) -> Result<f64, &'static str> {
    let double = x.to_f64();
    let fits = double.is_normal() || x.is_zero();
    fits.then_some(double).ok_or(OUT_OF_RANGE)
}

fn from_double(double: f64) -> Outcome {
    Number::from_f64(double).ok_or(OUT_OF_RANGE)
}

fn log(x: &Number, of_double: fn(f64) -> f64) -> Outcome {
    match to_double(x) {
        Ok(x) if x > 0.0 => from_double(of_double(x)),
        // P-values go below the least double.
        Err(_) if *x > Number::ZERO => {
            let big = x.to_big();
            let power = big.order_of_magnitude();
            let mantissa = Number::from(big * BigDecimal::new(1.into(), power)).to_f64();
            from_double((power as f64).mul_add(of_double(10.0), of_double(mantissa)))
        }
        _ => Err("log of a number that is not positive"),
    }
}

fn sqrt(x: &Number) -> Outcome {
    match to_double(x)? {
        ..0.0 => Err("sqrt of a negative number"),
        x => from_double(x.sqrt()),
    }
}

/// Exact for whole numbers, and otherwise a double.
fn power(base: &Number, exponent: &Number) -> Outcome {
    if let Some(exact) = exact_power(base, exponent) {
        return exact;
    }
    match (to_double(base)?, to_double(exponent)?) {
        (0.0, ..0.0) => Err(ZERO_DIVISOR),
        (..0.0, exponent) if exponent.fract() != 0.0 => {
            Err("a fractional power of a negative number")
        }
        (double, exponent) => from_double(inexact_power(double, || base.wide(), exponent)),
    }
}

/// Of the `decimal` itself where that is easy, so that `pow(1.1, 2)` is 1.21.
#[inline(always)]
pub fn inexact_power(base: f64, decimal: impl FnOnce() -> Option<Wide>, exponent: f64) -> f64 {
    let nearest = || {
        let count = Some(exponent as u8).filter(|&it| f64::from(it) == exponent)?;
        let Wide { units, scale } = decimal()?.trimmed();
        Wide::new(units.checked_pow(count.into())?, scale * i32::from(count))?.to_f64()
    };
    nearest().unwrap_or_else(|| base.powf(exponent))
}

fn exact_power(base: &Number, exponent: &Number) -> Option<Outcome> {
    Some(whole_power(base.to_integer()?.into(), exponent.to_integer()?.try_into().ok()?))
}

fn whole_power(base: Number, exponent: u64) -> Outcome {
    let mut result = Number::from(1);
    for bit in (0..exponent.bit_width()).rev() {
        result = multiply(&result, &result)?;
        if exponent >> bit & 1 == 1 {
            result = multiply(&result, &base)?;
        }
    }
    Ok(result)
}
