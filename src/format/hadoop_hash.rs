//! Hadoop's hashes, bit for bit.

/// Java's `h = 31 * h + b` over signed bytes, starting from `seed`.
#[inline]
pub fn fold(seed: i32, bytes: &[u8]) -> i32 {
    bytes.iter().fold(seed, |hash, &byte| {
        hash.wrapping_mul(31).wrapping_add((byte as i8).into())
    })
}

/// `Text.hashCode`.
#[inline]
pub fn text(bytes: &[u8]) -> i32 {
    fold(1, bytes)
}

/// `String.hashCode` of the decoded text.
pub fn string(bytes: &[u8]) -> i32 {
    let text = String::from_utf8_lossy(bytes);
    text.encode_utf16().fold(0, |hash: i32, unit| {
        hash.wrapping_mul(31).wrapping_add(unit.into())
    })
}

/// `HashPartitioner`.
#[inline]
pub fn partition(hash: i32, count: u32) -> u32 {
    (hash & i32::MAX) as u32 % count
}
