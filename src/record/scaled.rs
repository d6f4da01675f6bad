//! Decimal arithmetic in integers of a fixed size. A result that does not fit is `None`.

use std::cmp::Ordering;

use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::{BigInt, Sign};
use ethnum::I256;

use super::estimate::Estimate;

pub const POWERS_OF_TEN: [i128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < 39 {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// Well within the limit on a result's digits, which only big decimals are held to.
const MAX_SCALE: u32 = 10_000;

/// `units` / 10^`scale`. With a negative scale it is a whole number, and prints as one.
#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(4))]
pub struct Scaled<T> {
    pub units: T,
    pub scale: i32,
}

/// Holds 38 digits: a double as it is written, or the product of two.
pub type Wide = Scaled<i128>;
/// Holds 76 digits: a sum of squares.
pub type Long = Scaled<I256>;

pub trait Units: Copy + Ord + From<i128> {
    /// Of its greatest value.
    const DIGITS: u32;

    fn plus(self, other: Self) -> Option<Self>;
    fn minus(self, other: Self) -> Option<Self>;
    fn times(self, other: Self) -> Option<Self>;
    /// Of the size. `None` for zero.
    fn estimate(self) -> Option<Estimate>;
    /// The same, where a double holds it exactly.
    fn as_double(self) -> Option<f64>;
    fn to_big(self) -> BigInt;

    /// Times 10^`places`.
    #[inline(always)]
    fn shifted(self, places: u32) -> Option<Self> {
        #[cold]
        fn far<T: Units>(units: T, places: u32) -> Option<T> {
            units.shifted(38)?.shifted(places - 38)
        }
        match POWERS_OF_TEN.get(places as usize) {
            Some(&power) => self.times(power.into()),
            None if self == Self::from(0) => Some(self),
            None if places >= Self::DIGITS => None,
            None => far(self, places),
        }
    }
}

impl Units for i128 {
    const DIGITS: u32 = 39;

    #[inline(always)]
    fn plus(self, other: Self) -> Option<Self> {
        self.checked_add(other)
    }

    #[inline(always)]
    fn minus(self, other: Self) -> Option<Self> {
        self.checked_sub(other)
    }

    #[inline(always)]
    fn times(self, other: Self) -> Option<Self> {
        match (i64::try_from(self), i64::try_from(other)) {
            (Ok(a), Ok(b)) => Some(i128::from(a) * i128::from(b)),
            _ => self.checked_mul(other),
        }
    }

    #[inline(always)]
    fn estimate(self) -> Option<Estimate> {
        Estimate::new(self.unsigned_abs(), 0)
    }

    /// Stops short of 2^53, so that the 16 and 17 digits of doubles all take one branch.
    #[inline(always)]
    fn as_double(self) -> Option<f64> {
        (-1 << 49..1 << 49).contains(&self).then_some(self as i64 as f64)
    }

    fn to_big(self) -> BigInt {
        self.into()
    }
}

impl Units for I256 {
    const DIGITS: u32 = 77;

    fn plus(self, other: Self) -> Option<Self> {
        self.checked_add(other)
    }

    fn minus(self, other: Self) -> Option<Self> {
        self.checked_sub(other)
    }

    /// The library's own check divides. This one may refuse a product that would just fit.
    #[inline]
    fn times(self, other: Self) -> Option<Self> {
        if other == 1 {
            return Some(self);
        }
        let spare = |factor: I256| factor.unsigned_abs().leading_zeros();
        (spare(self) + spare(other) > 256).then(|| self.wrapping_mul(other))
    }

    fn estimate(self) -> Option<Estimate> {
        let size = self.unsigned_abs();
        let dropped = size.high().bit_width();
        Estimate::new((size >> dropped).as_u128(), dropped as i32)
    }

    fn as_double(self) -> Option<f64> {
        i128::try_from(self).ok()?.as_double()
    }

    fn to_big(self) -> BigInt {
        let sign = if self.is_negative() { Sign::Minus } else { Sign::Plus };
        let bytes = self.unsigned_abs().to_le_bytes();
        let digits: [u32; 8] =
            std::array::from_fn(|at| u32::from_le_bytes(bytes.as_chunks().0[at]));
        BigInt::from_slice(sign, &digits)
    }
}

impl<T: Units> Scaled<T> {
    #[inline(always)]
    pub fn new(units: T, scale: impl TryInto<i32>) -> Option<Self> {
        let scale = scale.try_into().ok().filter(|scale| scale.unsigned_abs() <= MAX_SCALE)?;
        Some(Scaled { units, scale })
    }

    #[inline(always)]
    pub fn whole(units: impl Into<i128>) -> Self {
        Scaled { units: units.into().into(), scale: 0 }
    }

    /// The units at a scale that is at least as fine.
    #[inline(always)]
    pub fn units_at(self, scale: i32) -> Option<T> {
        self.units.shifted((scale - self.scale) as u32)
    }

    /// Applies `operation` to both in the units of the finer scale.
    #[inline(always)]
    pub fn aligned(self, other: Self, operation: impl Fn(T, T) -> Option<T>) -> Option<Self> {
        let scale = self.scale.max(other.scale);
        Some(Scaled { units: operation(self.units_at(scale)?, other.units_at(scale)?)?, scale })
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> Option<Self> {
        self.aligned(other, T::plus)
    }

    #[inline(always)]
    pub fn minus(self, other: Self) -> Option<Self> {
        self.aligned(other, T::minus)
    }

    #[inline(always)]
    pub fn times(self, other: Self) -> Option<Self> {
        let (a, b) = (self.scale, other.scale);
        // A negative scale must not use up the other factor's decimals.
        if a.min(b) < 0 && a.max(b) > 0 {
            return None;
        }
        Scaled::new(self.units.times(other.units)?, a + b)
    }

    #[inline(always)]
    fn is_negative(self) -> bool {
        T::from(0) > { self.units }
    }

    /// The double nearest to the exact quotient, if that is a normal one. Rarely `None` even so.
    #[inline(always)]
    pub fn ratio_to(self, divisor: Self) -> Option<f64> {
        let scale = self.scale.max(divisor.scale);
        let double = |number: Self| number.units_at(scale)?.as_double();
        // Both are exact, so the one division rounds correctly.
        if let (Some(a), Some(b)) = (double(self), double(divisor)) {
            return Some(a / b).filter(|ratio| ratio.is_normal());
        }
        self.estimate_ratio_to(divisor)
    }

    #[inline(never)]
    fn estimate_ratio_to(self, divisor: Self) -> Option<f64> {
        let dividend = self.units.estimate()?.times_ten_to(divisor.scale - self.scale)?;
        let is_negative = self.is_negative() != divisor.is_negative();
        dividend.nearest_over(divisor.units.estimate()?, is_negative)
    }

    /// Its scale is never negative.
    pub fn to_big(self) -> BigDecimal {
        let big = BigDecimal::new(self.units.to_big(), self.scale.into());
        if self.scale < 0 { big.with_scale(0) } else { big }
    }
}

impl Wide {
    /// The parts of [`super::Number::Small`], where they fit.
    #[inline(always)]
    pub fn as_small(self) -> Option<(i64, u8)> {
        Some((self.units.try_into().ok()?, self.scale.try_into().ok()?))
    }

    /// Without the zeros that end its fraction.
    #[inline(always)]
    pub fn trimmed(self) -> Self {
        let Wide { mut units, mut scale } = self;
        let tenth = |it: i128| i64::try_from(it).map_or_else(|_| it / 10, |it| (it / 10).into());
        while scale > 0 && tenth(units) * 10 == units {
            (units, scale) = (tenth(units), scale - 1);
        }
        Wide { units, scale }
    }

    /// The nearest double, if that is a normal one or the value is zero. Rarely `None` even so.
    #[inline(always)]
    pub fn to_f64(self) -> Option<f64> {
        match (self.units.as_double(), self.scale) {
            (Some(units), 0) => Some(units),
            (Some(units), scale @ 1..19) => {
                Some(units / POWERS_OF_TEN[scale as usize] as i64 as f64)
            }
            _ => self.estimate_f64(),
        }
    }

    #[inline(never)]
    fn estimate_f64(self) -> Option<f64> {
        let Some(size) = self.units.estimate() else { return Some(0.0) };
        size.times_ten_to(-self.scale)?.nearest(self.is_negative())
    }

    #[inline(always)]
    pub fn compare(self, other: Wide) -> Ordering {
        let scale = self.scale.max(other.scale);
        // What overflows is larger than the other, which was not shifted.
        match (self.units_at(scale), other.units_at(scale)) {
            (Some(a), Some(b)) => a.cmp(&b),
            (None, _) => { self.units }.cmp(&0),
            (_, None) => 0.cmp(&{ other.units }),
        }
    }
}

impl From<(i64, u8)> for Wide {
    #[inline(always)]
    fn from((units, scale): (i64, u8)) -> Self {
        Scaled { units: units.into(), scale: scale.into() }
    }
}

impl From<Wide> for Long {
    #[inline(always)]
    fn from(Scaled { units, scale }: Wide) -> Self {
        Scaled { units: units.into(), scale }
    }
}

impl Long {
    #[inline(always)]
    pub fn narrowed(self) -> Option<Wide> {
        Some(Scaled { units: self.units.try_into().ok()?, scale: self.scale })
    }
}
