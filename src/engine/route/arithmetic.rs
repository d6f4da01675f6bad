//! Sums, searches and hashes for the sampled strategies. Saved plans rely on the hashes.

/// SplitMix64's output function.
#[inline(always)]
pub(super) fn mix(value: u64) -> u64 {
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}

/// A number for a line of a source, which rises by one from line to line.
pub(super) fn line_identity(source: usize, line: u64) -> u64 {
    (mix(source as u64) >> 1) + line
}

pub(super) fn running_sums(values: impl IntoIterator<Item = u64>) -> impl Iterator<Item = u64> {
    values.into_iter().scan(0, |sum, value| {
        *sum += value;
        Some(*sum)
    })
}

/// The least number up to `most` for which `suffices` holds, as it does for all greater ones.
pub(super) fn least(mut most: u64, suffices: impl Fn(u64) -> bool) -> u64 {
    let mut low = 0;
    while low < most {
        let middle = low.midpoint(most);
        if suffices(middle) {
            most = middle;
        } else {
            low = middle + 1;
        }
    }
    low
}
