//! An exact running total.

use std::num::NonZeroU32;

use super::Number;
use super::estimate::Estimate;
use super::scaled::{Long, POWERS_OF_TEN, Scaled, Units, Wide};

/// Adds in 128 bits what fits there, then in sums of 256, and the rest in a big decimal.
#[derive(Clone, Copy)]
pub struct Sum {
    wide: Wide,
    /// Its place among the [`Overflows`], from 1.
    overflow: Option<NonZeroU32>,
}

/// What some sums keep beyond 128 bits. It lies apart, so that a cache line holds two of them.
#[derive(Default)]
pub struct Overflows {
    all: Vec<Overflow>,
    /// About what those have allocated.
    heap: usize,
}

impl Overflows {
    pub fn memory(&self) -> usize {
        self.all.capacity() * size_of::<Overflow>() + self.heap
    }

    #[inline(always)]
    fn of(&self, sum: &Sum) -> Option<&Overflow> {
        sum.overflow.map(|place| &self.all[place.get() as usize - 1])
    }

    #[inline(never)]
    fn open(&mut self, sum: &mut Sum) -> (&mut Overflow, &mut usize) {
        let place = sum.overflow.get_or_insert_with(|| {
            self.all.push(Overflow { long: Long::whole(0), bands: Vec::new(), rest: None });
            NonZeroU32::new(self.all.len() as u32).expect("a table has fewer sums than that")
        });
        (&mut self.all[place.get() as usize - 1], &mut self.heap)
    }
}

struct Overflow {
    long: Long,
    /// Once `long` has been outgrown: a sum for each `BAND` of scales that has come, in order.
    bands: Vec<Long>,
    rest: Option<Number>,
}

/// So many scales leave room in 256 bits for sums of 38 digits.
const BAND: i32 = 16;

/// Each method must be given the same `overflows`.
impl Sum {
    pub const ZERO: Sum = Sum { wide: Scaled { units: 0, scale: 0 }, overflow: None };

    #[inline(always)]
    pub fn add(&mut self, number: &Number, overflows: &mut Overflows) {
        match *number {
            Number::Small { units, scale } => {
                // Where scales are mixed, multiplying by 1 costs less than a branch.
                let factor = POWERS_OF_TEN[..19].get((self.wide.scale - i32::from(scale)) as usize);
                let shifted = factor.map(|&factor| i128::from(units) * i128::from(factor as i64));
                self.add_shifted(shifted, (units, scale).into(), overflows)
            }
            Number::Wide(term) => self.add_wide(term, overflows),
            Number::Big(_) => {
                let (overflow, heap) = overflows.open(self);
                overflow.set_aside(number, heap)
            }
        }
    }

    #[inline(always)]
    pub fn add_wide(&mut self, Scaled { units, scale }: Wide, overflows: &mut Overflows) {
        let term = Scaled { units, scale };
        // The scale soon is the finest in the data, and then only the term needs shifting.
        let units = match self.wide.scale - scale {
            0 => Some(units),
            1..19 => term.units_at(self.wide.scale),
            _ => None,
        };
        self.add_shifted(units, term, overflows)
    }

    /// `units` are those of `term` at the sum's scale, where that was easy.
    #[inline(always)]
    fn add_shifted(&mut self, units: Option<i128>, term: Wide, overflows: &mut Overflows) {
        match units.and_then(|units| self.wide.units.plus(units)) {
            Some(total) => self.wide.units = total,
            None => self.add_unlike(term.units, term.scale, overflows),
        }
    }

    #[inline(never)]
    fn add_unlike(&mut self, units: i128, scale: i32, overflows: &mut Overflows) {
        let mut term = Scaled { units, scale };
        if let Some(total) = self.wide.plus(term) {
            return self.wide = total;
        }
        // A few fine terms must not crowd out the many coarse ones.
        if (0..=self.wide.scale).contains(&scale) {
            std::mem::swap(&mut self.wide, &mut term);
        }
        self.overflow(term.into(), overflows)
    }

    pub fn add_long(&mut self, term: Long, overflows: &mut Overflows) {
        match term.narrowed() {
            Some(term) => self.add_wide(term, overflows),
            None => self.overflow(term, overflows),
        }
    }

    fn overflow(&mut self, term: Long, overflows: &mut Overflows) {
        let (overflow, heap) = overflows.open(self);
        overflow.add(term, heap)
    }

    /// The total's units and scale, where a word holds them.
    #[inline(always)]
    pub fn as_small(&self) -> Option<(i64, u8)> {
        self.as_wide()?.as_small()
    }

    #[inline(always)]
    pub fn as_wide(&self) -> Option<Wide> {
        self.overflow.is_none().then_some(self.wide)
    }

    pub fn as_long(&self, overflows: &Overflows) -> Option<Long> {
        match overflows.of(self) {
            None => Some(self.wide.into()),
            Some(Overflow { long, bands, rest: None }) => {
                bands.iter().try_fold(long.plus(self.wide.into())?, |sum, &band| sum.plus(band))
            }
            Some(_) => None,
        }
    }

    /// The double nearest to the total over `count`, for a sum whose terms lie so far apart that
    /// adding them up would be slow. Rarely `None` even so.
    #[inline(always)]
    pub fn spread_mean(&self, count: i64, overflows: &Overflows) -> Option<f64> {
        overflows.of(self)?.mean_with(self.wide, count)
    }

    #[inline(always)]
    pub fn total(&self, overflows: &Overflows) -> Number {
        match overflows.of(self) {
            None => self.wide.into(),
            Some(overflow) => overflow.total_with(self.wide),
        }
    }
}

/// About what the allocator adds to a request.
const ALLOCATION: usize = 16;

impl Overflow {
    fn add(&mut self, term: Long, heap: &mut usize) {
        if self.bands.is_empty()
            && let Some(total) = self.long.plus(term)
        {
            return self.long = total;
        }
        let band = |sum: &Long| sum.scale.div_euclid(BAND);
        match self.bands.binary_search_by_key(&band(&term), band) {
            Ok(at) => {
                self.bands[at] = self.bands[at].plus(term).unwrap_or_else(|| {
                    self.set_aside(&self.bands[at].into(), heap);
                    term
                })
            }
            Err(at) => {
                let before = self.bands.capacity();
                self.bands.insert(at, term);
                *heap += (self.bands.capacity() - before) * size_of::<Long>();
            }
        }
    }

    #[cold]
    fn set_aside(&mut self, number: &Number, heap: &mut usize) {
        let size = |rest: &Option<Number>| match rest {
            Some(Number::Big(big)) => {
                size_of_val(&**big)
                    + 2 * ALLOCATION
                    + big.as_bigint_and_scale().0.bits() as usize / 8
            }
            _ => 0,
        };
        let rest = Some(self.rest.as_ref().unwrap_or(&Number::ZERO) + number);
        *heap += size(&rest).saturating_sub(size(&self.rest));
        self.rest = rest;
    }

    fn mean_with(&self, wide: Wide, count: i64) -> Option<f64> {
        self.rest.is_none().then_some(())?;
        let mut terms = Vec::with_capacity(self.bands.len() + 2);
        // Ten's powers are known for fewer than 64 bands.
        for Long { units, scale } in self.bands.iter().copied().chain([self.long, wide.into()]) {
            if let Some(size) = units.estimate() {
                terms.push((size.times_ten_to(-scale)?, units.is_negative()));
            }
        }
        let (size, is_negative) = Estimate::total(&terms)?;
        size.nearest_over(i128::from(count).estimate()?, is_negative)
    }

    #[cold]
    fn total_with(&self, wide: Wide) -> Number {
        let longs = self.bands.iter().chain([&self.long]).map(|&long| Number::from(long));
        longs.chain(self.rest.clone()).fold(wide.into(), |total, part| &total + &part)
    }
}
