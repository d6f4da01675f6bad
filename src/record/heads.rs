//! The first bytes of many spans, laid out for vector code.

use std::ops::Range;

use fearless_simd::{Simd, prelude::*, u8x64};

use super::Span;

/// How many spans are worked on together.
pub const STRIDE: usize = 128;

/// Whole vectors for up to `STRIDE` values. A block of a wide table has far fewer rows than that.
#[inline(always)]
pub(super) fn lanes_for(count: usize) -> usize {
    count.next_multiple_of(16).min(STRIDE)
}

#[derive(Clone)]
#[repr(align(64))]
pub struct Heads<const WORDS: usize> {
    /// Little-endian. The bytes past a span's end are arbitrary.
    pub words: [[u64; STRIDE]; WORDS],
    pub lens: [u32; STRIDE],
}

impl<const WORDS: usize> Default for Heads<WORDS> {
    fn default() -> Self {
        Heads { words: [[0; STRIDE]; WORDS], lens: [0; STRIDE] }
    }
}

impl<const WORDS: usize> Heads<WORDS> {
    #[inline(always)]
    pub(super) fn set(&mut self, step: usize, span: Span) {
        let head = span.head::<24>();
        for (words, word) in self.words.iter_mut().zip(head.as_chunks().0) {
            words[step] = u64::from_le_bytes(*word);
        }
        self.lens[step] = span.len() as u32;
    }
}

/// The steps of a stride whose bits are set.
#[inline(always)]
pub fn set_bits(mut bits: u128) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize % STRIDE);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// Like `set_bits`, and quicker where many are set.
#[inline(always)]
pub fn for_set_bits(bits: u128, mut visit: impl FnMut(usize)) {
    for start in [0, 64] {
        let mut half = (bits >> start) as u64;
        while half != 0 {
            visit((start + half.trailing_zeros() as usize) % STRIDE);
            half &= half - 1;
        }
    }
}

/// Spans by their index.
pub trait Spans<'a>: Copy {
    fn get(&self, index: usize) -> Span<'a>;

    /// Fills the start of `heads` from up to `STRIDE` spans.
    #[inline(never)]
    fn gather<const WORDS: usize>(&self, indices: Range<usize>, heads: &mut Heads<WORDS>) {
        (0..STRIDE).zip(indices).for_each(|(step, index)| heads.set(step, self.get(index)));
    }
}

impl<'a, F: Fn(usize) -> Span<'a> + Copy> Spans<'a> for F {
    #[inline(always)]
    fn get(&self, index: usize) -> Span<'a> {
        self(index)
    }
}

/// A bit for each flag that is zero.
#[inline(always)]
pub fn zero_bits<S: Simd>(simd: S, flags: &[u8; STRIDE]) -> u128 {
    let low = u8x64::from_slice(simd, &flags[..64]).simd_eq(0).to_bitmask();
    let high = u8x64::from_slice(simd, &flags[64..]).simd_eq(0).to_bitmask();
    u128::from(low) | u128::from(high) << 64
}
