//! A number as an entry: its text, or else its units and scale, which need no parsing.
//!
//! The position holds the low word of the units. A small number has its scale as the count, and no
//! value. A wide one's value is `WIDE`, which starts no number, its scale and its high word.

use super::entry::{Entry, put_entry};
use super::known_number;
use crate::record::{Buffer, Number, OVERRUN, Span, Wide};

const WIDE: u8 = 0;
const WIDE_SIZE: usize = 13;

#[inline(always)]
pub fn put_number<'a>(number: &Number, text: impl FnOnce() -> Span<'a>, out: &mut Buffer) {
    match *number {
        Number::Small { units, scale } => {
            put_entry(units as u64, scale.into(), Span::default(), out)
        }
        Number::Wide(Wide { units, scale }) => {
            let value =
                u128::from(WIDE) | u128::from(scale as u32) << 8 | (units as u128 >> 64) << 40;
            let mut padded = [0; OVERRUN];
            padded[..16].copy_from_slice(&value.to_le_bytes());
            put_entry(units as u64, 0, Span::within(&padded, 0..WIDE_SIZE), out)
        }
        Number::Big(_) => put_entry(0, 0, text(), out),
    }
}

/// Unless the entry is text.
#[inline(always)]
pub fn wide_of(entry: Entry) -> Option<Wide> {
    if entry.value.is_empty() {
        return Some(Wide { units: (entry.position as i64).into(), scale: entry.count as i32 });
    }
    let value = u128::from_le_bytes(entry.value.head());
    let units = ((value >> 40) << 64 | u128::from(entry.position)) as i128;
    (value as u8 == WIDE).then_some(Wide { units, scale: (value >> 8) as i32 })
}

#[inline(always)]
pub fn number_of(entry: Entry) -> Number {
    wide_of(entry).map_or_else(|| known_number(entry.value), Number::from)
}

#[inline(always)]
pub fn double_of(entry: Entry) -> f64 {
    #[cold]
    fn by_number(entry: Entry) -> f64 {
        number_of(entry).to_f64()
    }
    wide_of(entry).and_then(Wide::to_f64).unwrap_or_else(|| by_number(entry))
}
