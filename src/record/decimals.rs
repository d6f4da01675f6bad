//! Writes many decimals at once, on vectors. Each gets a slot of whole words, and ends with it.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch, i8x64, prelude::*, u8x64, u16x32, u32x16, u64x8};

use super::digits::{GROUP, ZEROS};
use super::{Buffer, STRIDE, Scaled, Wide, set_bits};

/// Enough for the 39 digits of any units, a point and a sign.
const MOST_WORDS: usize = 6;
/// Leaves room for "-0.".
const FINEST_SCALE: u8 = 8 * MOST_WORDS as u8 - 3;
const PAIR: u64 = GROUP * GROUP;

/// Up to `STRIDE` decimals on their way to text.
#[derive(Clone)]
pub struct Decimals {
    sizes: [u128; STRIDE],
    scales: [u8; STRIDE],
    are_negative: [bool; STRIDE],
    /// Eight digits each, the lowest first; then their text.
    words: [[u64; STRIDE]; MOST_WORDS],
}

impl Default for Decimals {
    fn default() -> Self {
        Decimals {
            sizes: [0; STRIDE],
            scales: [0; STRIDE],
            are_negative: [false; STRIDE],
            words: [[0; STRIDE]; MOST_WORDS],
        }
    }
}

/// The quotient and the remainder by two groups of digits. Dividing would be a call.
#[inline(always)]
fn split_off_pair(size: u128) -> (u128, u64) {
    let (_, estimate) = size.carrying_mul(u128::MAX / u128::from(PAIR), 0);
    let rest = (size as u64).wrapping_sub((estimate as u64).wrapping_mul(PAIR));
    (estimate + u128::from(rest >= PAIR), rest.min(rest.wrapping_sub(PAIR)))
}

impl Decimals {
    /// Adds a number to `out` for each of `ranges`, which are set to where they lie. `write` takes
    /// the steps at which there is no `wide` one that fits a slot.
    #[inline(always)]
    pub fn write_each(
        &mut self,
        wide: impl Fn(usize) -> Option<Wide>,
        mut write: impl FnMut(usize, &mut Buffer),
        out: &mut Buffer,
        ranges: &mut [Range<usize>],
    ) {
        let mut others = 0u128;
        for step in 0..ranges.len().min(STRIDE) {
            let wide = wide(step);
            if !self.set(step, wide.unwrap_or(Wide::whole(0))) || wide.is_none() {
                std::hint::cold_path();
                others |= 1 << step;
            }
        }
        if others.count_ones() as usize != ranges.len() {
            self.write(out, ranges);
        }
        for step in set_bits(others) {
            let start = out.len();
            write(step, out);
            ranges[step] = start..out.len();
        }
    }

    /// False if the scale is too fine, or negative.
    #[inline(always)]
    fn set(&mut self, step: usize, Scaled { units, scale }: Wide) -> bool {
        (self.sizes[step], self.are_negative[step]) = (units.unsigned_abs(), units < 0);
        let fits = (0..=FINEST_SCALE.into()).contains(&scale);
        self.scales[step] = if fits { scale as u8 } else { 0 };
        fits
    }

    #[inline(never)]
    fn write(&mut self, out: &mut Buffer, ranges: &mut [Range<usize>]) {
        let count = ranges.len();
        let largest = self.sizes[..count].iter().fold(1, |all, size| all | size);
        let finest = usize::from(self.scales[..count].iter().fold(0, |all, &scale| scale.max(all)));
        let has_signs = self.are_negative[..count].iter().fold(false, |any, sign| any | sign);
        let digits = largest.ilog10() as usize + 1;
        let longest = digits.max(finest + 1) + usize::from(finest > 0) + usize::from(has_signs);
        let width = longest.div_ceil(8);
        self.split(count, digits, width);
        let lens = dispatch!(Level::new(), simd => self.spell(simd, count, width));

        let (start, slot) = (out.len(), 8 * width);
        let room = &mut out.room(count * slot)[..count * slot];
        for (index, words) in self.words[..width].iter().rev().enumerate() {
            for (place, word) in
                room.as_chunks_mut().0[index..].iter_mut().step_by(width).zip(words)
            {
                *place = word.to_be_bytes();
            }
        }
        for (step, (range, &len)) in ranges.iter_mut().zip(&lens).enumerate() {
            let (end, len) = ((step + 1) * slot, len as usize);
            if has_signs {
                room[end - len - 1] = b'-';
            }
            *range = start + end - len - usize::from(self.are_negative[step])..start + end;
        }
        out.advance(count * slot);
    }

    /// Fills `width` words from sizes of up to so many `digits`.
    fn split(&mut self, count: usize, digits: usize, width: usize) {
        self.words[..width].fill([0; STRIDE]);
        let pairs = self.words.as_chunks_mut().0;
        for (index, [low, high]) in pairs.iter_mut().take(digits.div_ceil(16)).enumerate() {
            let lanes = self.sizes[..count].iter_mut().zip(low).zip(high);
            match digits - 16 * index {
                ..=8 => lanes.for_each(|((size, low), _)| *low = *size as u64),
                9..=16 => lanes.for_each(|((size, low), high)| {
                    (*high, *low) = (*size as u64 / GROUP, *size as u64 % GROUP);
                }),
                17..=19 => lanes.for_each(|((size, low), high)| {
                    let (rest, pair) = (*size as u64 / PAIR, *size as u64 % PAIR);
                    (*size, *high, *low) = (rest.into(), pair / GROUP, pair % GROUP);
                }),
                _ => lanes.for_each(|((size, low), high)| {
                    let (rest, pair) = split_off_pair(*size);
                    (*size, *high, *low) = (rest, pair / GROUP, pair % GROUP);
                }),
            }
        }
    }

    /// Turns words into text with a point, the last character in the lowest byte. Gives the lengths.
    #[inline(always)]
    fn spell<S: Simd>(&mut self, simd: S, count: usize, width: usize) -> [u8; STRIDE] {
        // Each decimal's highest word that has a digit, and the bits below that word.
        let (mut tops, mut belows) = ([0; STRIDE], [0; STRIDE]);
        for start in (0..count.min(STRIDE)).step_by(8) {
            let lanes = start..start + 8;
            let scales = &self.scales[lanes.clone()];
            let scales = u64x8::from_fn(simd, |lane| scales[lane].into());
            let spread = u8x64::from_fn(simd, |lane| lane as u8 & 8);
            let scales: i8x64<S> =
                scales.bitcast::<u8x64<S>>().swizzle_dyn_within_blocks(spread).bitcast();
            let points = scales.simd_eq(0).select(i8x64::splat(simd, i8::MAX), scales);
            let mut places = i8x64::from_fn(simd, |lane| lane as i8 % 8);
            let [mut carry, mut top, mut below] = [u64x8::splat(simd, 0); 3];
            for (at, words) in (0..).step_by(64).zip(&mut self.words[..width]) {
                let words = &mut words[lanes.clone()];
                let digits = spread_digits(u64x8::from_slice(simd, words));
                let moved: i8x64<S> = (digits << 8 | carry).bitcast();
                let word = places.simd_lt(points).select(digits.bitcast(), moved);
                let word: u64x8<S> = (places.simd_eq(points))
                    .select(i8x64::splat(simd, (b'.' ^ b'0') as i8), word)
                    .bitcast();
                (word ^ ZEROS).store_slice(words);
                top = word.simd_eq(0).select(top, word);
                below = word.simd_eq(0).select(below, u64x8::splat(simd, at));
                (carry, places) = (digits >> 56, places + 8);
            }
            top.store_slice(&mut tops[lanes.clone()]);
            below.store_slice(&mut belows[lanes]);
        }
        let mut lens = [0; STRIDE];
        for step in 0..count.min(STRIDE) {
            let len = (belows[step] + u64::from(71 - tops[step].leading_zeros())) / 8;
            let scale = self.scales[step];
            lens[step] = (len as u8).max(scale + 1 + u8::from(scale > 0));
        }
        lens
    }
}

/// The digits of values below `GROUP`, one to a byte, with the least significant in the lowest.
/// Each step halves the lanes, as narrow ones multiply for much less.
#[inline(always)]
fn spread_digits<S: Simd>(values: u64x8<S>) -> u64x8<S> {
    let upper = ((values & 0xffff_ffff) * 109_951_163) >> 40;
    let quads: u32x16<S> = ((values - upper * 10_000) | upper << 32).bitcast();
    let hundreds = (quads * 10_486) >> 20;
    let pairs: u16x32<S> = ((quads - hundreds * 100) | hundreds << 16).bitcast();
    let tens = (pairs * 103) >> 10;
    ((pairs - tens * 10) | tens << 8).bitcast()
}

#[cfg(test)]
mod tests {
    use bigdecimal::BigDecimal;

    use super::*;

    #[test]
    fn decimals_of_every_size_are_written_as_the_library_writes_them() {
        let (mut random, mut decimals) = (fastrand::Rng::with_seed(5), Decimals::default());
        for round in 0..1500 {
            let (shift, finest) =
                (round % 128, random.choice([0, 2, 7, 15, FINEST_SCALE]).unwrap());
            let lowest = random.choice([0, i128::MIN]).unwrap();
            let values: Vec<(i128, u8)> = (0..random.usize(1..=STRIDE / 4))
                .map(|_| (random.i128(lowest..) >> random.u32(shift..128), random.u8(..=finest)))
                .chain([(10i128.pow(38 - round % 39) >> shift, 0)])
                .collect();
            for (step, &(units, scale)) in values.iter().enumerate() {
                assert!(decimals.set(step, Wide { units, scale: scale.into() }));
            }
            let (mut out, mut ranges) = (Buffer::from(&b"x"[..]), vec![0..0; values.len()]);
            decimals.write(&mut out, &mut ranges);
            for (&(units, scale), range) in values.iter().zip(ranges) {
                let expected = BigDecimal::new(units.into(), scale.into()).to_plain_string();
                assert_eq!(std::str::from_utf8(&out[range]), Ok(&expected[..]));
            }
        }
    }
}
