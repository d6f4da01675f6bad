//! Exact decimal numbers, each in the least of three sizes that holds it.

use std::cmp::Ordering;
use std::ops::{Add, Mul, Neg, Sub};

use bigdecimal::num_bigint::{BigInt, Sign};
use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive, Zero};

use super::digits::{put_digits, shortest_decimal, with_digits};
use super::estimate::Estimate;
use super::{Buffer, Long, OVERRUN, POWERS_OF_TEN, Scaled, Span, Units, Wide};

/// A number and its scale: `1.50` equals `1.5`, but prints with two decimals.
#[derive(Clone, Debug)]
pub enum Number {
    /// `units` / 10^`scale`.
    Small {
        units: i64,
        scale: u8,
    },
    Wide(Wide),
    /// Its scale is never negative.
    Big(Box<BigDecimal>),
}

impl Number {
    pub const ZERO: Number = Number::Small { units: 0, scale: 0 };
    /// Doubles that are written without an exponent have fewer decimals than this.
    pub const COMMON_SCALES: usize = 24;

    /// Unless it is big.
    #[inline(always)]
    pub fn wide(&self) -> Option<Wide> {
        match *self {
            Number::Small { units, scale } => Some((units, scale).into()),
            Number::Wide(wide) => Some(wide),
            Number::Big(_) => None,
        }
    }

    /// The shortest decimal that reads back as `value`; `None` unless it is finite.
    pub fn from_f64(value: f64) -> Option<Self> {
        if let Some((units, scale)) = shortest_decimal(value) {
            return Some(Number::Small { units, scale });
        }
        let mut buffer = zmij::Buffer::new();
        let text = buffer.format(value);
        let text = text.strip_suffix(".0").unwrap_or(text).as_bytes();
        let mut padded = [0; OVERRUN];
        padded[..text.len()].copy_from_slice(text);
        Number::parse(Span::within(&padded, 0..text.len())).ok()
    }

    /// The nearest double.
    #[inline]
    pub fn to_f64(&self) -> f64 {
        self.wide()
            .and_then(Wide::to_f64)
            .or_else(|| self.estimate_ratio_to(&1.into()))
            .unwrap_or_else(|| {
                let text = match *self {
                    Number::Wide(Wide { units, scale }) => format!("{units}e{}", -scale),
                    _ => self.to_string(),
                };
                fast_float2::parse(text).expect("our own digits are a number")
            })
    }

    pub fn to_big(&self) -> BigDecimal {
        match self {
            Number::Big(big) => (**big).clone(),
            _ => self.wide().expect("it is not big").to_big(),
        }
    }

    /// The value, if it is whole and fits.
    #[inline(always)]
    pub fn to_integer(&self) -> Option<i64> {
        #[inline(never)]
        fn other(number: &Number) -> Option<i64> {
            if let Some(Wide { units, scale }) =
                number.wide().filter(|it| it.scale >= 0).map(Wide::trimmed)
            {
                return units.try_into().ok().filter(|_| scale == 0);
            }
            Some(number.to_big()).filter(BigDecimal::is_integer)?.to_i64()
        }
        match *self {
            Number::Small { units, scale: 0 } => Some(units),
            _ => other(self),
        }
    }

    /// The units of a small number of that scale, and how it compares to this one. Any of that
    /// scale with more units is greater than this one, and any with fewer is less.
    pub fn floor_at(&self, scale: u8) -> (i64, Ordering) {
        let floor = self.to_big().with_scale_round(scale.into(), RoundingMode::Floor);
        let end = if floor.sign() == Sign::Minus { i64::MIN } else { i64::MAX };
        let units = floor.into_bigint_and_scale().0.to_i64().unwrap_or(end);
        (units, Number::Small { units, scale }.cmp(self))
    }

    /// Its size in units, unless that is zero; its scale; and whether it is negative.
    fn estimate(&self) -> Option<(Estimate, i32, bool)> {
        let Number::Big(big) = self else {
            let Wide { units, scale } = self.wide()?;
            return Some((units.estimate()?, scale, units < 0));
        };
        let (units, scale) = big.as_bigint_and_scale();
        let dropped = units.bits().saturating_sub(u128::BITS.into());
        let size =
            Estimate::new((units.magnitude() >> dropped).to_u128()?, dropped.try_into().ok()?)?;
        Some((size, scale.try_into().ok()?, units.sign() == Sign::Minus))
    }

    /// Like `ratio_to`, without long division. Rarely `None` where that is not.
    #[inline(never)]
    fn estimate_ratio_to(&self, divisor: &Number) -> Option<f64> {
        let ((a, a_scale, is_a_negative), (b, b_scale, is_b_negative)) =
            (self.estimate()?, divisor.estimate()?);
        a.times_ten_to(b_scale - a_scale)?.nearest_over(b, is_a_negative != is_b_negative)
    }

    /// Without the zeros that end its fraction.
    pub fn trimmed(self) -> Self {
        self.wide().map_or_else(|| self.to_big().normalized().into(), |wide| wide.trimmed().into())
    }

    pub fn is_zero(&self) -> bool {
        match self {
            Number::Big(big) => big.is_zero(),
            _ => self.wide().is_some_and(|wide| wide.units == 0),
        }
    }

    /// What `operation` makes of both, unless one is big.
    #[inline(always)]
    pub fn with<T>(&self, other: &Number, operation: fn(Wide, Wide) -> Option<T>) -> Option<T> {
        operation(self.wide()?, other.wide()?)
    }

    /// The double nearest to the exact quotient, unless that is zero or beyond the normal ones.
    #[inline]
    pub fn ratio_to(&self, divisor: &Number) -> Option<f64> {
        self.with(divisor, Wide::ratio_to).or_else(|| self.estimate_ratio_to(divisor)).or_else(
            || {
                let has_zero = self.is_zero() || divisor.is_zero();
                let nearest =
                    (!has_zero).then(|| nearest_quotient(&self.to_big(), &divisor.to_big()));
                nearest.filter(|nearest| nearest.is_normal())
            },
        )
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
            _ => self.write_long(out),
        }
    }

    fn write_long(&self, out: &mut Buffer) {
        match self {
            Number::Big(big) => {
                let (units, scale) = big.as_bigint_and_scale();
                with_digits(&units, |digits| put_with_point(digits, scale, out))
            }
            _ => {
                let Scaled { units, scale } = self.wide().expect("it is not big");
                put_with_point(itoa::Buffer::new().format(units).as_bytes(), scale.into(), out)
            }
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

    /// For a result that outgrows 128 bits.
    #[inline(always)]
    fn by_long(&self, other: &Number, operation: fn(Long, Long) -> Option<Long>) -> Option<Number> {
        operation(self.wide()?.into(), other.wide()?.into()).map(Number::from)
    }

    #[cold]
    fn by_big(&self, other: &Number, operation: fn(BigInt, BigInt) -> BigInt) -> Number {
        let (a, b, scale) = aligned_big(&self.to_big(), &other.to_big());
        BigDecimal::new(operation(a, b), scale).into()
    }
}

fn put_with_point(units: &[u8], scale: i64, out: &mut Buffer) {
    let places = scale.unsigned_abs() as usize;
    if scale <= 0 {
        out.append(units);
        return out.put_copies(b'0', places);
    }
    let (sign, digits) = units.split_at(units.starts_with(b"-").into());
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places));
    out.append(sign);
    out.append(if whole.is_empty() { b"0" } else { whole });
    out.push(b'.');
    out.put_copies(b'0', places - fraction.len());
    out.append(fraction);
}

/// The units of both at the finer scale, and that scale.
pub fn aligned_big(a: &BigDecimal, b: &BigDecimal) -> (BigInt, BigInt, i64) {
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

impl From<Wide> for Number {
    #[inline(always)]
    fn from(wide: Wide) -> Self {
        #[cold]
        fn from_whole(wide: Wide) -> Number {
            wide.units_at(0).map_or(Number::Wide(wide), |units| Wide::whole(units).into())
        }
        match wide.as_small() {
            Some((units, scale)) => Number::Small { units, scale },
            _ if wide.scale < 0 => from_whole(wide),
            _ => Number::Wide(wide),
        }
    }
}

impl From<Long> for Number {
    fn from(long: Long) -> Self {
        long.narrowed().map_or_else(|| long.to_big().into(), Number::from)
    }
}

impl From<BigDecimal> for Number {
    fn from(big: BigDecimal) -> Self {
        let (units, scale) = big.as_bigint_and_scale();
        match units.to_i128().and_then(|units| Wide::new(units, scale)) {
            Some(wide) => wide.into(),
            None => Number::Big(Box::new(if scale < 0 { big.with_scale(0) } else { big })),
        }
    }
}

impl Add for &Number {
    type Output = Number;

    fn add(self, other: &Number) -> Number {
        (self.with(other, Wide::plus).map(Number::from))
            .or_else(|| self.by_long(other, Long::plus))
            .unwrap_or_else(|| self.by_big(other, |a, b| a + b))
    }
}

impl Sub for &Number {
    type Output = Number;

    fn sub(self, other: &Number) -> Number {
        (self.with(other, Wide::minus).map(Number::from))
            .or_else(|| self.by_long(other, Long::minus))
            .unwrap_or_else(|| self.by_big(other, |a, b| a - b))
    }
}

impl Mul for &Number {
    type Output = Number;

    fn mul(self, other: &Number) -> Number {
        if let Some(product) = self.with(other, Wide::times) {
            return product.into();
        }
        if let Some(product) = self.by_long(other, Long::times) {
            return product;
        }
        // By hand, because the library's product drops the scale of a factor that equals one.
        let [(a, a_scale), (b, b_scale)] =
            [self, other].map(|factor| factor.to_big().into_bigint_and_scale());
        BigDecimal::new(a * b, a_scale + b_scale).into()
    }
}

impl Neg for &Number {
    type Output = Number;

    fn neg(self) -> Number {
        let negated = |x: Wide| Some(Scaled { units: x.units.checked_neg()?, ..x }.into());
        self.wide().and_then(negated).unwrap_or_else(|| (-self.to_big()).into())
    }
}

impl Ord for Number {
    #[inline(always)]
    fn cmp(&self, other: &Number) -> Ordering {
        #[inline(never)]
        fn unlike(a: &Number, b: &Number) -> Ordering {
            a.with(b, |a, b| Some(a.compare(b))).unwrap_or_else(|| a.to_big().cmp(&b.to_big()))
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

    fn random_number(random: &mut fastrand::Rng) -> Number {
        let units = random.i128(..) >> random.choice([0, 1, 30, 63, 70, 74, 110, 127]).unwrap();
        let reach = random.choice([2, 20, 45, 330]).unwrap();
        Wide::new(units, random.i32(-reach..reach)).unwrap().into()
    }

    #[test]
    fn fixed_sizes_give_what_big_decimals_give() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..10_000 {
            let (a, b) = (random_number(&mut random), random_number(&mut random));
            let [x, y] = [&a, &b].map(|number| Number::Big(Box::new(number.to_big())));
            assert_eq!(a.to_string(), a.to_big().to_plain_string());
            assert_eq!(a.to_f64(), a.to_string().parse::<f64>().unwrap(), "{a}");
            assert_eq!((a.cmp(&b), a.ratio_to(&b)), (x.cmp(&y), x.ratio_to(&y)), "{a} {b}");
            if let Some(ratio) = a.ratio_to(&b) {
                assert_eq!(ratio, nearest_quotient(&a.to_big(), &b.to_big()), "{a} {b}");
            }
            let (sum, product) = (&a + &b, &a * &b);
            assert_eq!(sum.to_f64(), sum.to_string().parse::<f64>().unwrap(), "{sum}");
            if let Some(ratio) = sum.ratio_to(&product) {
                assert_eq!(ratio, nearest_quotient(&sum.to_big(), &product.to_big()), "{a} {b}");
            }
            let all = |a: &Number, b: &Number| [a + b, a - b, a * b, -a].map(|it| it.to_string());
            assert_eq!(all(&a, &b), all(&x, &y));
        }
    }

    #[test]
    fn values_halfway_between_doubles_go_to_the_even_one() {
        for (odd, even) in [(1, 0), (3, 4), (5, 4)] {
            let [halfway, nearest] = [odd, even].map(|step| (1i64 << 53) + step);
            assert_eq!(number(&format!("{halfway}.000")).to_f64(), nearest as f64);
            let ratio = Number::from(7 * halfway).ratio_to(&number("7.0"));
            assert_eq!(ratio, Some(nearest as f64));
        }
    }

    #[test]
    fn sums_pass_through_every_size() {
        let (mut random, mut means) = (fastrand::Rng::with_seed(7), 0);
        for count in (1..12).cycle().take(1000) {
            let (mut sum, mut expected) = (crate::record::Sum::ZERO, Number::ZERO);
            let overflows = &mut crate::record::Overflows::default();
            for _ in 0..count {
                let term = random_number(&mut random);
                sum.add(&term, overflows);
                expected = expected.by_big(&term, |a, b| a + b);
            }
            let totals = [Some(sum.total(overflows)), sum.as_long(overflows).map(Number::from)];
            assert!(totals.iter().flatten().all(|it| it.to_string() == expected.to_string()));
            if let Some(mean) = sum.spread_mean(count, overflows) {
                assert_eq!(mean, nearest_quotient(&expected.to_big(), &count.into()), "{expected}");
                means += 1;
            }
        }
        assert!(means > 100, "{means}");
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
