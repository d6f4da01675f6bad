//! Finds a key's place among sorted byte strings.

use itertools::Itertools;

use crate::record::Span;

/// The keys at which ranges begin.
#[derive(Clone)]
pub(super) struct Thresholds {
    keys: Vec<Vec<u8>>,
    /// What all the keys start with.
    prefix: Vec<u8>,
    /// The eight bytes of each key that follow the prefix. They settle most comparisons.
    words: Vec<u64>,
}

#[inline(always)]
fn word(key: Span) -> u64 {
    key.word().swap_bytes()
}

impl Thresholds {
    pub fn new(keys: impl Iterator<Item = Vec<u8>>) -> Self {
        let keys = keys.sorted().collect_vec();
        let ends = keys.first().into_iter().flatten();
        let shared = ends.zip(keys.last().into_iter().flatten());
        let prefix = shared
            .map_while(|(a, b)| (a == b).then_some(*a))
            .collect_vec();
        let words = keys.iter().map(|key| word(key[prefix.len()..].into()));
        Thresholds {
            words: words.collect(),
            prefix,
            keys,
        }
    }

    /// How many thresholds `key` has reached.
    #[inline(always)]
    pub fn rank(&self, key: Span) -> u32 {
        if !self.prefix.is_empty() && !key.bytes().starts_with(&self.prefix) {
            return self.keys.len() as u32 * u32::from(key.bytes() > &self.prefix[..]);
        }
        let word = word(key.skip(self.prefix.len()));
        let below = self.words.partition_point(|&other| other < word);
        if self.words.get(below) != Some(&word) {
            return below as u32;
        }
        (below + self.keys[below..].partition_point(|other| &other[..] <= key.bytes())) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_agree_with_counting() {
        let mut random = fastrand::Rng::with_seed(5);
        for round in 0..500 {
            let mut key = || {
                let mut key = vec![b'a'; round % 12];
                key.extend(
                    (0..random.usize(..12)).map(|_| [0, 0, 0, b'a', 255][random.usize(..5)]),
                );
                key.split_off(usize::from(random.u8(..8) == 0).min(key.len()))
            };
            let keys = (0..round % 7).map(|_| key()).collect_vec();
            let thresholds = Thresholds::new(keys.iter().cloned());
            for probe in (0..30).map(|_| key()).chain(keys.clone()) {
                let reached = keys.iter().filter(|&key| *key <= probe).count();
                assert_eq!(thresholds.rank(probe[..].into()) as usize, reached);
            }
        }
    }
}
