//! Numbers of up to two words, such as times in seconds, as two numbers of one word each.

use fearless_simd::{Level, dispatch};
use itertools::izip;

use super::digits::{GROUP, ZEROS};
use super::number_reader::parse_gathered;
use super::{Heads, STRIDE};

const MINUS: u32 = 1;
/// The high half ends in the point, which its scale does not show.
const POINT: u32 = 2;
/// Both halves may be numbers, but not the whole.
const FLAWED: u32 = 4;

/// Whether enough texts of these lengths need two words, and few need more.
pub fn are_worthwhile(lens: &[u32]) -> bool {
    let over = |most: u32| lens.iter().map(|&len| u32::from(len > most)).sum::<u32>() as usize;
    over(8) > lens.len() / 8 && over(16) <= lens.len() / 8
}

/// Leaves `parsed` as [`parse_gathered`] would, if it could read so far.
#[inline(never)]
pub fn parse(count: usize, texts: &Heads<2>, parsed: &mut Heads<1>) {
    let (level, mut highs, mut marks) = (Level::new(), Heads::default(), [0; STRIDE]);
    dispatch!(level, _simd => split(texts, &mut highs, parsed, &mut marks));
    parse_gathered(count, &mut highs);
    parse_gathered(count, parsed);
    dispatch!(level, _simd => join(&highs, &marks, parsed));
}

/// The low half is the last eight bytes. The high half of a short text is 0.
#[inline(always)]
fn split(texts: &Heads<2>, highs: &mut Heads<1>, lows: &mut Heads<1>, marks: &mut [u32; STRIDE]) {
    for step in 0..STRIDE {
        let (first, second, len) = (texts.words[0][step], texts.words[1][step], texts.lens[step]);
        let (is_long, bits) = (len > 8, u64::from(len.wrapping_sub(9) % 8) * 8);
        let last = first >> bits;
        let low = last >> 8 | second << (56 - bits);
        let is = |word: u64, byte: u8| word & 0xff == byte.into();
        let is_flawed = (len > 16) | is(low, b'-') | is(low >> 56, b'.');
        let mark = |is_set: bool, mark: u32| if is_set & is_long { mark } else { 0 };
        marks[step] =
            mark(is(first, b'-'), MINUS) | mark(is(last, b'.'), POINT) | mark(is_flawed, FLAWED);
        let unsigned = if is(first, b'-') { first ^ u64::from(b'-' ^ b'0') } else { first };
        highs.words[0][step] = if is_long { unsigned } else { ZEROS };
        highs.lens[step] = len.wrapping_sub(8).clamp(1, 8);
        lows.words[0][step] = if is_long { low } else { first };
        lows.lens[step] = len.min(8);
    }
}

#[inline(always)]
fn join(highs: &Heads<1>, marks: &[u32; STRIDE], lows: &mut Heads<1>) {
    let Heads { words: [lows], lens: scales } = lows;
    for (&high, &high_scale, &mark, low, scale) in
        izip!(&highs.words[0], &highs.lens, marks, lows, scales)
    {
        let has_point = (high_scale != 0) | (mark & POINT != 0);
        let is_bad = (mark & FLAWED != 0) | (high_scale == u32::MAX) | has_point & (*scale != 0);
        let weight = if *scale == 0 { GROUP } else { GROUP / 10 } as u32;
        let units = (u64::from(high as u32) * u64::from(weight)).wrapping_add(*low);
        *low = if mark & MINUS == 0 { units } else { units.wrapping_neg() };
        let whole_scale = if has_point { high_scale.wrapping_add(8) } else { *scale };
        *scale = whole_scale | u32::from(is_bad).wrapping_neg();
    }
}
