//! An exact running total.

use super::Number;
use super::number::shifted;

/// Adds in 128 bits, and sets aside in a big decimal whatever does not fit.
#[derive(Clone, Debug, Default)]
pub struct Sum {
    units: i128,
    scale: u8,
    overflow: Option<Box<Number>>,
}

impl Sum {
    pub const ZERO: Sum = Sum { units: 0, scale: 0, overflow: None };

    #[inline(always)]
    pub fn add(&mut self, number: &Number) {
        match *number {
            Number::Small { units, scale } => self.add_scaled(units.into(), scale),
            Number::Big(_) => self.set_aside(number),
        }
    }

    /// Adds `units` / 10^`scale`.
    #[inline(always)]
    pub fn add_scaled(&mut self, units: i128, scale: u8) {
        match self.units.checked_add(units) {
            Some(total) if scale == self.scale => self.units = total,
            _ => self.add_unlike(units, scale),
        }
    }

    #[inline(never)]
    fn add_unlike(&mut self, units: i128, scale: u8) {
        let finer = scale.max(self.scale);
        let terms = shifted(self.units, finer - self.scale).zip(shifted(units, finer - scale));
        if let Some(total) = terms.and_then(|(a, b)| a.checked_add(b)) {
            (self.units, self.scale) = (total, finer);
        } else {
            self.set_aside(&Number::scaled(self.units, self.scale));
            (self.units, self.scale) = (units, scale);
        }
    }

    #[cold]
    fn set_aside(&mut self, number: &Number) {
        let overflow = self.overflow.get_or_insert_with(|| Box::new(Number::ZERO));
        **overflow = &**overflow + number;
    }

    /// About what it holds outside itself.
    pub fn heap_size(&self) -> usize {
        match self.overflow.as_deref() {
            Some(Number::Big(big)) => 128 + big.as_bigint_and_scale().0.bits() as usize / 8,
            _ => 0,
        }
    }

    /// The total's units and scale, where a word holds them.
    #[inline(always)]
    pub fn as_small(&self) -> Option<(i64, u8)> {
        let units = i64::try_from(self.units).ok()?;
        self.overflow.is_none().then_some((units, self.scale))
    }

    #[inline(always)]
    pub fn total(&self) -> Number {
        match self.as_small() {
            Some((units, scale)) => Number::Small { units, scale },
            None => self.big_total(),
        }
    }

    #[cold]
    fn big_total(&self) -> Number {
        let total = Number::scaled(self.units, self.scale);
        match &self.overflow {
            Some(overflow) => &total + overflow,
            None => total,
        }
    }
}
