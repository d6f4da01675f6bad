//! Hashes keys, many at a time on vectors.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use fearless_simd::{Level, dispatch};
use foldhash::fast::RandomState;

use crate::record::{Heads, STRIDE, Spans, for_set_bits, zero_bits};

/// The longest key that its head holds whole.
const SHORT: usize = 15;
/// The second word of a long key's head.
const LONG: u64 = u64::MAX;

/// A short key with its length in the last byte, or a long key's hash.
#[derive(Clone, Copy, PartialEq)]
#[repr(align(16))]
pub struct Head(pub u64, pub u64);

impl Head {
    /// Arbitrary for a long key. With no branch or table, it can run on vectors.
    #[inline(always)]
    fn short(low: u64, high: u64, len: u64) -> Head {
        let first = |word: u64, count: u64| match count {
            ..8 => word & !(u64::MAX << (8 * count)),
            _ => word,
        };
        Head(first(low, len), first(high, len.saturating_sub(8)) | len << 56)
    }

    /// Whether equal heads mean equal keys.
    #[inline(always)]
    pub fn is_whole(self) -> bool {
        self.1 != LONG
    }
}

/// Keys on their way to being looked up.
pub struct Hashed {
    heads: Heads<2>,
    pub hashes: [u32; STRIDE],
    /// The steps of the long keys, as bits.
    pub long: u128,
}

impl Hashed {
    pub fn new() -> Self {
        Hashed { heads: Heads::default(), hashes: [0; STRIDE], long: 0 }
    }

    #[inline(always)]
    pub fn head(&self, step: usize) -> Head {
        Head(self.heads.words[0][step], self.heads.words[1][step])
    }

    /// Their steps, as bits. Among keys of mixed lengths, a branch for each would often be missed.
    #[inline(never)]
    fn long_keys(&self) -> u128 {
        dispatch!(Level::new(), simd => {
            zero_bits(simd, &self.heads.lens.map(|len| u8::from(len as usize <= SHORT)))
        })
    }

    /// As bits, the steps at which the heads differ from those that were `found`.
    #[inline(never)]
    pub fn unlike(&self, found: &[Head; STRIDE]) -> u128 {
        let mut flags = [0; STRIDE];
        dispatch!(Level::new(), simd => {
            for (step, (flag, &found)) in flags.iter_mut().zip(found).enumerate() {
                let head = self.head(step);
                *flag = u8::from((found.0 == head.0) & (found.1 == head.1));
            }
            zero_bits(simd, &flags)
        })
    }
}

/// A hash function with random seeds, so that no input can be made to collide.
#[derive(Clone)]
pub struct KeyHasher {
    long_keys: RandomState,
    seeds: [u64; 2],
}

impl Default for KeyHasher {
    fn default() -> Self {
        let long_keys = RandomState::default();
        KeyHasher { seeds: [0, 1].map(|index| long_keys.hash_one(index)), long_keys }
    }
}

impl KeyHasher {
    /// Libraries' mixers need 128-bit products, and AVX2 only multiplies 32-bit halves. So this sums
    /// the products of seeded halves, as UMAC does, and then stirs the bits.
    #[inline(always)]
    pub fn mix(&self, head: Head) -> u32 {
        let halves = |word: u64| u64::from(word as u32) * (word >> 32);
        let sum = halves(head.0 ^ self.seeds[0]).wrapping_add(halves(head.1 ^ self.seeds[1]));
        let stirred = ((sum ^ sum >> 32) as u32).wrapping_mul(0x9e37_79b9);
        stirred ^ stirred >> 16
    }

    /// Hashes up to `STRIDE` keys.
    #[inline(always)]
    pub fn hash_all<'a>(&self, keys: impl Spans<'a>, indices: Range<usize>, out: &mut Hashed) {
        keys.gather(indices.clone(), &mut out.heads);
        out.long = 0;
        if !self.hash_short(out) {
            out.long = out.long_keys() & u128::MAX >> (STRIDE - indices.len());
            self.hash_long(keys, indices.start, out);
        }
    }

    #[inline(never)]
    fn hash_long<'a>(&self, keys: impl Spans<'a>, start: usize, out: &mut Hashed) {
        for_set_bits(
            out.long,
            #[inline(always)]
            |step| {
                let mut hasher = self.long_keys.build_hasher();
                hasher.write(keys.get(start + step).bytes());
                let head = Head(hasher.finish(), LONG);
                (out.heads.words[0][step], out.heads.words[1][step]) = (head.0, head.1);
                out.hashes[step] = self.mix(head);
            },
        );
    }

    /// False if some keys are long.
    #[inline(never)]
    fn hash_short(&self, Hashed { heads, hashes, .. }: &mut Hashed) -> bool {
        dispatch!(Level::new(), _simd => self.hash_words(heads, hashes))
    }

    #[inline(always)]
    fn hash_words(&self, heads: &mut Heads<2>, hashes: &mut [u32; STRIDE]) -> bool {
        let (hasher, Heads { words: [lows, highs], lens }, mut all) = (self.clone(), heads, 0);
        for step in 0..STRIDE {
            let head = Head::short(lows[step], highs[step], lens[step].into());
            (lows[step], highs[step], hashes[step]) = (head.0, head.1, hasher.mix(head));
            all |= lens[step];
        }
        all as usize <= SHORT
    }
}
