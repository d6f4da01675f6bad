//! Finds keys' places among thresholds that compare as bytes.

use std::sync::Arc;

use itertools::Itertools;

use crate::engine::sort::{Frames, Order, Splitters};
use crate::record::{Buffer, Span};
use crate::runtime::heap_sorted;

/// The keys at which ranges begin.
pub(super) struct Thresholds {
    splitters: Arc<Splitters>,
    /// For each bucket of the splitters, how many thresholds its keys have reached.
    ranks: Arc<[u32]>,
    keys: Keys,
    buckets: Vec<u32>,
}

impl Clone for Thresholds {
    fn clone(&self) -> Self {
        Thresholds::of(self.splitters.clone(), self.ranks.clone())
    }
}

impl Thresholds {
    pub fn new(keys: impl Iterator<Item = Vec<u8>>) -> Self {
        let keys = heap_sorted(keys);
        // The empty key is the least of all, and makes sure that there is a splitter.
        let distinct = [&[][..]].into_iter().chain(keys.iter().map(Vec::as_slice)).dedup();
        let mut thresholds = Thresholds::of(Splitters::exactly(distinct).into(), Arc::default());
        thresholds.classify(|all| all.extend(keys.iter(), |key, out| out.append(key)));
        let own = &thresholds.buckets;
        let buckets = 0..thresholds.splitters.bucket_count() as u32;
        let ranks = buckets.map(|bucket| own.partition_point(|&other| other <= bucket) as u32);
        Thresholds::of(thresholds.splitters.clone(), ranks.collect())
    }

    fn of(splitters: Arc<Splitters>, ranks: Arc<[u32]>) -> Self {
        Thresholds {
            splitters,
            ranks,
            keys: Keys(Frames::new(Order::default())),
            buckets: Vec::new(),
        }
    }

    /// Finds the bucket of each key that `push_keys` adds.
    #[inline(always)]
    fn classify(&mut self, push_keys: impl FnOnce(&mut Keys)) {
        self.keys.0.clear();
        push_keys(&mut self.keys);
        self.buckets.clear();
        self.splitters.classify(&self.keys.0, &mut self.buckets);
    }

    /// Sets one of `ranks` for each key that `push_keys` adds: how many thresholds it has reached.
    #[inline(always)]
    pub fn rank(&mut self, push_keys: impl FnOnce(&mut Keys), ranks: &mut [u32]) {
        self.classify(push_keys);
        for (rank, &bucket) in ranks.iter_mut().zip(&self.buckets) {
            *rank = self.ranks[bucket as usize];
        }
    }
}

pub(super) struct Keys(Frames);

impl Keys {
    /// Adds the key that `write` makes of each item.
    #[inline(always)]
    pub fn extend<T>(
        &mut self,
        items: impl Iterator<Item = T>,
        mut write: impl FnMut(T, &mut Buffer),
    ) {
        for item in items {
            self.0.push(|out| write(item, out), Span::default());
        }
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
                    (0..random.usize(..20)).map(|_| [0, 0, 0, b'a', 255][random.usize(..5)]),
                );
                key.split_off(usize::from(random.u8(..8) == 0).min(key.len()))
            };
            let keys = (0..round % 7).map(|_| key()).collect_vec();
            let probes = (0..30).map(|_| key()).chain(keys.clone()).collect_vec();
            let mut ranks = vec![0; probes.len()];
            Thresholds::new(keys.iter().cloned())
                .rank(|all| all.extend(probes.iter(), |key, out| out.append(key)), &mut ranks);
            let reached = |probe| keys.iter().filter(|&key| key <= probe).count() as u32;
            assert_eq!(ranks, probes.iter().map(reached).collect_vec());
        }
    }
}
