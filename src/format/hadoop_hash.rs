//! Hadoop's hashes, bit for bit.

use crate::record::Span;

const POWERS_OF_31: [i32; 9] = {
    let mut powers = [1; 9];
    let mut exponent = 0;
    while exponent < 9 {
        powers[exponent] = 31i32.wrapping_pow(exponent as u32);
        exponent += 1;
    }
    powers
};

/// Folds eight bytes from a seed of 0, in three multiplications. The first is the lowest.
#[inline(always)]
const fn fold_word(word: u64) -> i32 {
    #[inline(always)]
    const fn unsigned(bytes: u64) -> i32 {
        const BYTES: u64 = 0x00ff_00ff_00ff_00ff;
        const PAIRS: u64 = 0x0000_ffff_0000_ffff;
        let pairs = (bytes & BYTES) * 31 + (bytes >> 8 & BYTES);
        let quads = (pairs & PAIRS) * (31 * 31) + (pairs >> 16 & PAIRS);
        let first = (quads as i32).wrapping_mul(POWERS_OF_31[4]);
        first.wrapping_add((quads >> 32) as i32)
    }
    // Flipping its top bit adds 128 to a signed byte.
    const TOP_BITS: u64 = u64::from_le_bytes([0x80; 8]);
    unsigned(word ^ TOP_BITS).wrapping_sub(unsigned(TOP_BITS))
}

#[inline(always)]
fn fold_words(seed: i32, words: &[[u8; 8]]) -> i32 {
    words.iter().fold(seed, |hash, &word| {
        let hash = hash.wrapping_mul(POWERS_OF_31[8]);
        hash.wrapping_add(fold_word(u64::from_le_bytes(word)))
    })
}

/// Java's `h = 31 * h + b` over signed bytes, starting from `seed`.
#[inline]
pub fn fold(seed: i32, bytes: &[u8]) -> i32 {
    let (words, tail) = bytes.as_chunks();
    tail.iter().fold(fold_words(seed, words), |hash, &byte| {
        hash.wrapping_mul(31).wrapping_add((byte as i8).into())
    })
}

/// Like [`fold`], with no loop over the last bytes, whose count is hard to predict.
#[inline(always)]
pub fn fold_span(mut seed: i32, mut span: Span) -> i32 {
    if span.len() > 8 {
        let words = span.bytes()[..span.len() - 1].as_chunks().0;
        (seed, span) = (fold_words(seed, words), span.skip(8 * words.len()));
    }
    // Zeros in front add nothing.
    let last = u64::from_le_bytes(span.head()).unbounded_shl(64 - 8 * span.len() as u32);
    let hash = seed.wrapping_mul(POWERS_OF_31[span.len()]);
    hash.wrapping_add(fold_word(last))
}

/// `Text.hashCode`.
#[inline]
pub fn text(bytes: &[u8]) -> i32 {
    fold(1, bytes)
}

/// What KeyFieldBasedPartitioner hashes: the bytes once Java has decoded and encoded them.
pub fn key_field(bytes: &[u8]) -> i32 {
    decoded(bytes).fold(0, |hash, piece| fold(hash, piece.as_bytes()))
}

/// `String.hashCode` of the decoded text.
pub fn string(bytes: &[u8]) -> i32 {
    let units = decoded(bytes).flat_map(str::encode_utf16);
    units.fold(0, |hash: i32, unit| hash.wrapping_mul(31).wrapping_add(unit.into()))
}

/// UTF-8 as Java reads it. Unlike Rust, it takes an encoded surrogate for one fault, not three.
fn decoded(mut bytes: &[u8]) -> impl Iterator<Item = &str> {
    let mut whole = simdutf8::basic::from_utf8(bytes).ok();
    std::iter::from_fn(move || {
        if let Some(whole) = whole.take() {
            bytes = &[];
            return Some(whole);
        }
        let chunk = bytes.utf8_chunks().next()?;
        let (piece, len) = match (chunk.valid(), bytes) {
            ("", [0xed, 0xa0..0xc0, 0x80..0xc0, ..]) => ("\u{fffd}", 3),
            ("", [0xed, 0xa0..0xc0, ..]) => ("\u{fffd}", 2),
            ("", _) => ("\u{fffd}", chunk.invalid().len()),
            (valid, _) => (valid, valid.len()),
        };
        bytes = &bytes[len..];
        Some(piece)
    })
}

/// `HashPartitioner`.
#[inline]
pub fn partition(hash: i32, count: u32) -> u32 {
    (hash & i32::MAX) as u32 % count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folding_by_words_agrees_with_a_plain_loop() {
        let mut random = fastrand::Rng::with_seed(4);
        for len in (0..40).cycle().take(2000) {
            let memory: Vec<u8> = (0..len + random.usize(..9)).map(|_| random.u8(..)).collect();
            let seed = random.i32(..);
            let expected = memory[..len]
                .iter()
                .fold(seed, |hash, &byte| hash.wrapping_mul(31).wrapping_add((byte as i8).into()));
            assert_eq!(fold(seed, &memory[..len]), expected);
            assert_eq!(fold_span(seed, Span::within(&memory, 0..len)), expected);
        }
    }
}
