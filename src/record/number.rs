//! Exact decimal numbers: a machine word and a scale where that suffices, a big decimal otherwise.

use std::cmp::Ordering;
use std::io::Write;
use std::ops::{Add, Mul, Neg, Sub};

use bigdecimal::num_bigint::{BigInt, Sign};
use bigdecimal::{BigDecimal, ToPrimitive, Zero};

use super::Buffer;
use super::digits::{put_digits, quotient, shortest_decimal};

pub const POWERS_OF_TEN: [i128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < 39 {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// A number and its scale: `1.50` equals `1.5`, but prints with two decimals.
#[derive(Clone, Debug)]
pub enum Number {
    /// `units` / 10^`scale`.
    Small { units: i64, scale: u8 },
    /// Its scale is never negative.
    Big(Box<BigDecimal>),
}

/// `units` times 10^`places`, if that fits.
#[inline(always)]
pub(super) fn shifted(units: i128, places: u8) -> Option<i128> {
    if places == 0 {
        return Some(units);
    }
    units.checked_mul(*POWERS_OF_TEN.get(usize::from(places))?)
}

impl Number {
    pub const ZERO: Number = Number::Small { units: 0, scale: 0 };

    #[inline]
    pub fn scaled(units: i128, scale: u8) -> Self {
        match i64::try_from(units) {
            Ok(units) => Number::Small { units, scale },
            Err(_) => Number::Big(Box::new(BigDecimal::new(units.into(), scale.into()))),
        }
    }

    /// The shortest decimal that reads back as `value`; `None` unless it is finite.
    pub fn from_f64(value: f64) -> Option<Self> {
        if let Some((units, scale)) = shortest_decimal(value) {
            return Some(Number::Small { units, scale });
        }
        let mut buffer = zmij::Buffer::new();
        let text = buffer.format(value);
        Number::parse(text.strip_suffix(".0").unwrap_or(text).as_bytes().into()).ok()
    }

    /// The nearest double.
    #[inline]
    pub fn to_f64(&self) -> f64 {
        let read = |text: &[u8]| fast_float2::parse(text).expect("our own digits are a number");
        match *self {
            // Both operands are exact as doubles, so the one division rounds correctly.
            Number::Small { units, scale } if units.unsigned_abs() <= 1 << 53 && scale <= 18 => {
                units as f64 / POWERS_OF_TEN[usize::from(scale)] as i64 as f64
            }
            Number::Small { units, scale } => {
                let mut text = std::io::Cursor::new([0; 32]);
                for part in
                    [itoa::Buffer::new().format(units), "e-", itoa::Buffer::new().format(scale)]
                {
                    text.write_all(part.as_bytes()).expect("25 bytes at most");
                }
                read(&text.get_ref()[..text.position() as usize])
            }
            Number::Big(_) => read(self.to_string().as_bytes()),
        }
    }

    pub fn to_big(&self) -> BigDecimal {
        match self {
            Number::Small { units, scale } => BigDecimal::new((*units).into(), (*scale).into()),
            Number::Big(big) => (**big).clone(),
        }
    }

    /// The value, if it is whole and fits.
    #[inline]
    pub fn to_integer(&self) -> Option<i64> {
        match *self {
            Number::Small { units, scale: 0 } => Some(units),
            _ => Some(self.to_big()).filter(BigDecimal::is_integer)?.to_i64(),
        }
    }

    pub fn is_zero(&self) -> bool {
        match self {
            Number::Small { units, .. } => *units == 0,
            Number::Big(big) => big.is_zero(),
        }
    }

    /// Both numbers in the units of the finer scale, and that scale, where they fit.
    #[inline(always)]
    pub fn aligned(&self, other: &Number) -> Option<(i128, i128, u8)> {
        let (
            &Number::Small { units: a, scale: a_scale },
            &Number::Small { units: b, scale: b_scale },
        ) = (self, other)
        else {
            return None;
        };
        let scale = a_scale.max(b_scale);
        Some((shifted(a.into(), scale - a_scale)?, shifted(b.into(), scale - b_scale)?, scale))
    }

    /// The double nearest to the exact quotient, unless that is zero or beyond the normal ones.
    #[inline]
    pub fn ratio_to(&self, divisor: &Number) -> Option<f64> {
        let nearest = self.aligned(divisor).and_then(|(a, b, _)| quotient(a, b));
        let by_big =
            || (!divisor.is_zero()).then(|| nearest_quotient(&self.to_big(), &divisor.to_big()));
        nearest.or_else(by_big).filter(|nearest| nearest.is_normal())
    }

    /// Like `ratio_to`, for any quotient; `None` for a zero divisor.
    pub fn divided_by(&self, divisor: &Number) -> Option<Number> {
        if divisor.is_zero() {
            return None;
        } else if self.is_zero() {
            return Some(Number::ZERO);
        } else if let Some(nearest) = self.ratio_to(divisor) {
            return Number::from_f64(nearest);
        }
        // Outside the range of doubles, keep as many digits as a double has.
        Some((self.to_big() / divisor.to_big()).with_prec(17).normalized().into())
    }

    /// Writes plain digits, never an exponent.
    #[inline]
    pub fn write(&self, out: &mut Buffer) {
        match *self {
            Number::Small { units, scale: scale @ ..19 } => {
                out.push(b'-');
                out.truncate(out.len() - usize::from(units >= 0));
                let (size, one) = (units.unsigned_abs(), POWERS_OF_TEN[usize::from(scale)] as u64);
                let whole = if scale == 0 { size } else { size / one };
                put_digits(whole, (whole | 1).ilog10() + 1, out);
                if scale > 0 {
                    out.push(b'.');
                    put_digits(size - whole * one, scale.into(), out);
                }
            }
            Number::Small { units, scale } => {
                // The units have at most 19 digits, so they are all within the fraction.
                out.append(if units < 0 { b"-0." } else { b"0." });
                (19..scale).for_each(|_| out.push(b'0'));
                put_digits(units.unsigned_abs(), 19, out);
            }
            Number::Big(ref big) => out.append(big.to_plain_string().as_bytes()),
        }
    }

    /// Writes what `from_f64` makes of a finite `value`.
    pub fn write_f64(value: f64, out: &mut Buffer) {
        // In this range the library writes no exponent.
        if !(1e-4..1e15).contains(&value.abs()) {
            return Number::from_f64(value).expect("it is finite").write(out);
        }
        let mut text = zmij::Buffer::new();
        let text = text.format_finite(value);
        out.append(text.strip_suffix(".0").unwrap_or(text).as_bytes());
    }

    #[cold]
    fn by_big(&self, other: &Number, operation: fn(BigInt, BigInt) -> BigInt) -> Number {
        let (a, b, scale) = aligned_big(&self.to_big(), &other.to_big());
        BigDecimal::new(operation(a, b), scale).into()
    }
}

fn aligned_big(a: &BigDecimal, b: &BigDecimal) -> (BigInt, BigInt, i64) {
    let scale = a.fractional_digit_count().max(b.fractional_digit_count());
    let units = |number: &BigDecimal| number.with_scale(scale).into_bigint_and_scale().0;
    (units(a), units(b), scale)
}

fn nearest_quotient(dividend: &BigDecimal, divisor: &BigDecimal) -> f64 {
    let (a, b, _) = aligned_big(dividend, divisor);
    let sign = if a.sign() * b.sign() == Sign::Minus { -1.0 } else { 1.0 };
    // Take about 64 bits of the quotient; the lowest also says whether anything was left over.
    let shift = 64 + b.bits() as i64 - a.bits() as i64;
    let (a, b) = (a.magnitude() << shift.max(0), b.magnitude() << (-shift).max(0));
    let bits = (&a / &b).to_u128().expect("at most 65 bits") | u128::from(!(a % b).is_zero());
    let half = (shift / 2).clamp(-2000, 2000) as i32;
    let rest = (shift - shift / 2).clamp(-2000, 2000) as i32;
    sign * bits as f64 * 2f64.powi(-half) * 2f64.powi(-rest)
}

impl From<i64> for Number {
    #[inline(always)]
    fn from(units: i64) -> Self {
        Number::Small { units, scale: 0 }
    }
}

impl From<(i64, u8)> for Number {
    #[inline(always)]
    fn from((units, scale): (i64, u8)) -> Self {
        Number::Small { units, scale }
    }
}

impl From<BigDecimal> for Number {
    fn from(big: BigDecimal) -> Self {
        let big = if big.fractional_digit_count() < 0 { big.with_scale(0) } else { big };
        let (units, scale) = big.as_bigint_and_scale();
        match (units.to_i64(), u8::try_from(scale)) {
            (Some(units), Ok(scale)) => Number::Small { units, scale },
            _ => Number::Big(Box::new(big)),
        }
    }
}

impl Add for &Number {
    type Output = Number;

    #[inline]
    fn add(self, other: &Number) -> Number {
        let sum = self
            .aligned(other)
            .and_then(|(a, b, scale)| Some(Number::scaled(a.checked_add(b)?, scale)));
        sum.unwrap_or_else(|| self.by_big(other, |a, b| a + b))
    }
}

impl Sub for &Number {
    type Output = Number;

    #[inline]
    fn sub(self, other: &Number) -> Number {
        self + &-other
    }
}

impl Mul for &Number {
    type Output = Number;

    #[inline]
    fn mul(self, other: &Number) -> Number {
        if let (
            &Number::Small { units: a, scale: a_scale },
            &Number::Small { units: b, scale: b_scale },
        ) = (self, other)
            && let Some(scale) = a_scale.checked_add(b_scale)
        {
            return Number::scaled(i128::from(a) * i128::from(b), scale);
        }
        // By hand, because the library's product drops the scale of a factor that equals one.
        let [(a, a_scale), (b, b_scale)] =
            [self, other].map(|factor| factor.to_big().into_bigint_and_scale());
        BigDecimal::new(a * b, a_scale + b_scale).into()
    }
}

impl Neg for &Number {
    type Output = Number;

    #[inline]
    fn neg(self) -> Number {
        match self {
            Number::Small { units, scale } => Number::scaled(-i128::from(*units), *scale),
            Number::Big(big) => (-&**big).into(),
        }
    }
}

impl Ord for Number {
    #[inline(always)]
    fn cmp(&self, other: &Number) -> Ordering {
        #[inline(never)]
        fn unlike(a: &Number, b: &Number) -> Ordering {
            a.aligned(b).map_or_else(|| a.to_big().cmp(&b.to_big()), |(a, b, _)| a.cmp(&b))
        }
        match (self, other) {
            (Number::Small { units: a, scale }, Number::Small { units: b, scale: same })
                if scale == same =>
            {
                a.cmp(b)
            }
            _ => unlike(self, other),
        }
    }
}

impl PartialOrd for Number {
    #[inline(always)]
    fn partial_cmp(&self, other: &Number) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    #[inline(always)]
    fn eq(&self, other: &Number) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

impl std::fmt::Display for Number {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let mut text = Buffer::default();
        self.write(&mut text);
        bstr::BStr::new(&text[..]).fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(text: &str) -> Number {
        Number::parse(text.as_bytes().into()).unwrap()
    }

    #[test]
    fn arithmetic_is_exact_and_keeps_the_scale() {
        assert_eq!((&number("1.50") + &number("1.5")).to_string(), "3.00");
        assert_eq!((&number("0.1") - &number("0.35")).to_string(), "-0.25");
        assert_eq!(
            (&number("1.0") * &number("1e30")).to_string(),
            format!("1{}.0", "0".repeat(30))
        );
        let big = number("9000000000000000000");
        assert_eq!((&big + &big).to_string(), "18000000000000000000");
        assert!(number("1e-300") > number("0") && number("1e40") > big);
    }

    #[test]
    fn quotients_are_the_nearest_double() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..2000 {
            let (a, b) = (random.i64(-1 << 50..1 << 50), random.i64(1..1 << 40));
            // The common factor sends the same quotient down the big path.
            let factor = number("123456789012345678901.5");
            let quotient = (&Number::from(a) * &factor).divided_by(&(&Number::from(b) * &factor));
            assert_eq!(quotient.unwrap().to_string(), (a as f64 / b as f64).to_string());
        }
        assert_eq!(number("1e400").divided_by(&number("4")), Some(number("2.5e399")));
        assert_eq!(number("1").divided_by(&number("0.0")), None);
    }
}
