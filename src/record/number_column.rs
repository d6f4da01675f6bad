//! The numbers that one field has in many rows.

use super::Number;

/// What numbers are read into. Each starts as a small one, and few are then replaced.
pub trait NumberColumn {
    fn clear(&mut self);

    fn len(&self) -> usize;

    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Only the lowest byte of each scale counts.
    fn extend_small(&mut self, units: &[u64], scales: &[u32]);

    /// Replaces a number that is still small. `None` is a missing one.
    fn replace(&mut self, index: usize, number: Option<Number>);

    /// Makes the numbers that equal this one missing.
    fn blank_out(&mut self, sentinel: &Number);
}

impl NumberColumn for Vec<Option<Number>> {
    #[inline(always)]
    fn clear(&mut self) {
        self.clear();
    }

    #[inline(always)]
    fn len(&self) -> usize {
        self.len()
    }

    #[inline(always)]
    fn extend_small(&mut self, units: &[u64], scales: &[u32]) {
        self.extend(units.iter().zip(scales).map(|(&units, &scale)| {
            Some(Number::Small { units: units as i64, scale: scale as u8 })
        }));
    }

    #[inline(always)]
    fn replace(&mut self, index: usize, number: Option<Number>) {
        // With nothing to drop, the parts are stored in place. A copy through the stack would stall.
        std::mem::forget(std::mem::replace(&mut self[index], number));
    }

    #[inline(never)]
    fn blank_out(&mut self, sentinel: &Number) {
        self.iter_mut().for_each(|place| drop(place.take_if(|number| number == sentinel)));
    }
}

/// In place of a scale.
const MISSING: u16 = 256;
/// Likewise. The units are then an index to the large numbers.
const LARGE: u16 = 257;

/// A column that is only read. It is filled on vectors, and takes 10 bytes for a number, not 24.
#[derive(Clone, Default)]
pub struct PackedNumbers {
    units: Vec<u64>,
    scales: Vec<u16>,
    large: Vec<Number>,
}

impl PackedNumbers {
    pub const EMPTY: &Self =
        &PackedNumbers { units: Vec::new(), scales: Vec::new(), large: Vec::new() };

    /// What `visit` makes of a number, unless that is missing.
    #[inline(always)]
    pub fn with<T>(&self, index: usize, visit: impl FnOnce(&Number) -> T) -> Option<T> {
        self.unpack(self.units[index], self.scales[index], visit)
    }

    /// Visits each number that is not missing, with the item in its place.
    #[inline(always)]
    pub fn zip_each<T>(&self, items: impl Iterator<Item = T>, mut visit: impl FnMut(T, &Number)) {
        for ((&units, &scale), item) in self.units.iter().zip(&self.scales).zip(items) {
            self.unpack(
                units,
                scale,
                #[inline(always)]
                |number| visit(item, number),
            );
        }
    }

    /// `visit` is compiled twice, so that it need not ask again whether a number is small.
    #[inline(always)]
    fn unpack<T>(&self, units: u64, scale: u16, visit: impl FnOnce(&Number) -> T) -> Option<T> {
        match u8::try_from(scale) {
            Ok(scale) => {
                let small =
                    std::mem::ManuallyDrop::new(Number::Small { units: units as i64, scale });
                Some(visit(&small))
            }
            Err(_) => {
                std::hint::cold_path();
                (scale == LARGE).then(
                    #[inline(always)]
                    || visit(&self.large[units as usize]),
                )
            }
        }
    }
}

impl NumberColumn for PackedNumbers {
    fn clear(&mut self) {
        self.units.clear();
        self.scales.clear();
        self.large.clear();
    }

    #[inline(always)]
    fn len(&self) -> usize {
        self.units.len()
    }

    #[inline(always)]
    fn extend_small(&mut self, units: &[u64], scales: &[u32]) {
        self.units.extend_from_slice(units);
        self.scales.extend(scales.iter().map(|&scale| u16::from(scale as u8)));
    }

    #[inline(always)]
    fn replace(&mut self, index: usize, number: Option<Number>) {
        (self.units[index], self.scales[index]) = match number {
            None => (0, MISSING),
            Some(Number::Small { units, scale }) => (units as u64, scale.into()),
            Some(large) => {
                self.large.extend(std::iter::once_with(|| large));
                (self.large.len() as u64 - 1, LARGE)
            }
        };
    }

    #[inline(never)]
    fn blank_out(&mut self, sentinel: &Number) {
        for index in 0..self.len() {
            if self.with(index, |number| number == sentinel) == Some(true) {
                self.scales[index] = MISSING;
            }
        }
    }
}
