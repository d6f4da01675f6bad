//! Parses one number within one vector, which holds a double however it is usually written.

use std::hint::select_unpredictable;

use fearless_simd::{Simd, i16x16, prelude::*, u8x32, u8x64, u16x16, u64x4};

use super::digits::GROUP;
use super::number_text::value_of;
use super::{Span, Wide};

const LANES: usize = 32;
const NINES: usize = LANES / 9;

/// From index `n`, the lanes that move the first `n` bytes to the end, with zeros before them.
static TO_END: [u8; 2 * LANES] = {
    let (mut lanes, mut lane) = ([0x80; 2 * LANES], 0);
    while lane < LANES {
        lanes[LANES + lane] = lane as u8;
        lane += 1;
    }
    lanes
};

/// From index `n`, a one in each of the last `n` lanes.
static LAST_ONES: [[u8; LANES]; 2] = [[0; LANES], [1; LANES]];

#[inline(always)]
fn is_sign(byte: u8) -> bool {
    (byte == b'-') | (byte == b'+')
}

/// A number halfway to its value. Each half is a long chain of steps, and the processor overlaps
/// more of them where a loop has only one half to do.
#[derive(Clone, Copy, Default)]
pub(super) struct Digits {
    /// The most significant is in the first lane.
    lanes: [u8; LANES],
    scale: i32,
    is_negative: bool,
}

/// The digits from the first that is not zero, in groups of nine.
pub(super) struct Significant {
    pub groups: [u32; NINES],
    /// The groups after so many are zero.
    pub used: u32,
    /// How many digits stand before the point; zero or less for a number below one.
    pub magnitude: i32,
    pub is_negative: bool,
}

/// `None` unless it is a sign, digits, a point and an exponent of up to three digits, among blanks.
#[inline(always)]
pub(super) fn find_digits<S: Simd>(simd: S, mut text: Span) -> Option<Digits> {
    if let [b' ', ..] | [.., b' '] = text.bytes() {
        text = without_blanks(simd, text)?;
    }
    let len = Some(text.len()).filter(|&len| len < LANES)?;
    let head: &[u8; LANES + 8] = text.borrow_head()?;
    let values = u8x32::from_slice(simd, &head[..LANES]) ^ b'0';
    let are_digits = values.simd_lt(10);
    let has_sign = usize::from(is_sign(head[0]));
    let stops = (!(are_digits.to_bitmask() as u32) & !(has_sign as u32)) | u32::MAX << len;
    let point = stops.trailing_zeros() as usize;
    let has_point = usize::from((head[point] == b'.') & (point < len));
    let stops = stops & (stops - has_point as u32);
    let end = stops.trailing_zeros() as usize;
    if end <= has_sign + has_point || end > len {
        return None;
    }
    let exponent = if end == len { 0 } else { exponent(&head[end..], len - end, stops >> end)? };

    let (kept, places) = (end - has_point, end - has_point - point);
    let sources = u8x32::from_slice(simd, &TO_END[kept % LANES..][..LANES])
        + u8x32::from_slice(simd, &LAST_ONES.as_flattened()[places % LANES..][..LANES]);
    let digits = are_digits.select(values, u8x32::splat(simd, 0));
    let lanes = simd.swizzle_dyn_precise_u8x32(digits, sources).into();
    Some(Digits { lanes, scale: places as i32 - exponent, is_negative: head[0] == b'-' })
}

#[inline(always)]
fn without_blanks<S: Simd>(simd: S, text: Span) -> Option<Span> {
    let blanks = u8x64::from_slice(simd, &text.head::<64>()).simd_eq(b' ').to_bitmask();
    let others = !blanks & !u64::MAX.checked_shl(text.len().try_into().ok()?)?;
    (others != 0).then(|| text.slice(others.trailing_zeros() as usize..others.bit_width() as usize))
}

/// Of the first `len` bytes of `text`. `stops` has a bit for each that is no digit, and the rest.
#[inline(always)]
fn exponent(text: &[u8], len: usize, stops: u32) -> Option<i32> {
    let start = 1 + usize::from(is_sign(text[1]));
    let count = (stops >> start).trailing_zeros() as usize;
    if text[0] | 0x20 != b'e' || start + count != len || !(1..=3).contains(&count) {
        return None;
    }
    let digits =
        (u32::from_le_bytes(*text[start..].first_chunk()?) << (32 - 8 * count)) & 0x0f0f_0f0f;
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff;
    let size = (pairs.wrapping_mul(100 << 16 | 1) >> 16) as i32;
    Some(select_unpredictable(text[1] == b'-', -size, size))
}

impl Digits {
    /// `None` for zero, or for too many digits.
    #[inline(always)]
    pub fn significant<S: Simd>(&self, simd: S) -> Option<Significant> {
        let nonzero = !u8x32::from_slice(simd, &self.lanes).simd_eq(0).to_bitmask() as u32;
        let first = nonzero.trailing_zeros() as usize;
        let count =
            (nonzero.bit_width() as usize).checked_sub(first).filter(|&len| len <= 9 * NINES)?;
        let indices = u8x32::from_fn(simd, |lane| lane as u8) + first as u8;
        let digits: [u8; LANES] =
            simd.swizzle_dyn_precise_u8x32(u8x32::from_slice(simd, &self.lanes), indices).into();
        let mut groups = [0; NINES];
        for (group, [eight @ .., ninth]) in groups.iter_mut().zip(digits.as_chunks::<9>().0) {
            *group = value_of(u64::from_le_bytes(*eight)) as u32 * 10 + u32::from(*ninth);
        }
        let magnitude = (LANES - first) as i32 - self.scale;
        Some(Significant {
            groups,
            used: count.div_ceil(9) as u32,
            magnitude,
            is_negative: self.is_negative,
        })
    }

    #[inline(always)]
    pub fn value<S: Simd>(&self, simd: S) -> Wide {
        let pairs: u16x16<S> = u8x32::from_slice(simd, &self.lanes).bitcast();
        let pairs: i16x16<S> = ((pairs * (10 << 8 | 1)) >> 8).bitcast();
        let weights = i16x16::from_fn(simd, |lane| [100, 1][lane % 2]);
        let quads: u64x4<S> = simd.pairwise_dot_product_i16x16(pairs, weights).bitcast();
        let [a, b, c, d]: [u64; 4] = ((quads & 0xffff) * 10_000 + (quads >> 32)).into();
        let [high, low] = [a * GROUP + b, c * GROUP + d]
            .map(|half| select_unpredictable(self.is_negative, -(half as i64), half as i64));
        let units = i128::from(high) * i128::from(GROUP * GROUP) + i128::from(low);
        Wide { units, scale: self.scale }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn every_instruction_set_reads_only_the_span() {
        for (text, expected) in [
            ("  -12.50", Some((-1250, 2))),
            ("7  ", Some((7, 0))),
            ("  ", None),
            ("1 2 ", None),
            ("+.5E-123", Some((5, 124))),
            ("7.e5", Some((7, -5))),
            ("123456789012345678901234567890.1", None),
            ("12345678901234567890123456789.0", Some((123456789012345678901234567890, 1))),
            ("", None),
            ("-", None),
            ("1e", None),
            ("1.2.3", None),
        ] {
            for after in ["-1", ".5", "e1", "99", "  "] {
                let memory = format!("{text}{}", after.repeat(32));
                let span = Span::within(memory.as_bytes(), 0..text.len());
                for level in [Level::new(), Level::baseline()] {
                    let wide =
                        dispatch!(level, simd => find_digits(simd, span).map(|it| it.value(simd)));
                    assert_eq!(wide.map(|wide| (wide.units, wide.scale)), expected, "{memory}");
                }
            }
        }
    }
}
