//! Counts each part's records, and finds the heaviest keys in bounded memory (Misra and Gries).

use std::cmp::Reverse;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use itertools::Itertools;

use crate::record::{Buffer, Rows, Selection};

/// A key with more than two in this many of the records is sure to be found.
const TRACKED_KEYS: usize = 7000;
const KEPT_BYTES: usize = 48;

#[derive(Clone)]
pub struct KeyCount {
    head: [u8; KEPT_BYTES],
    len: usize,
    /// Since it was last taken in, so never too many.
    pub records: u64,
    /// The same, less what each pruning took off.
    credit: u64,
    /// `None` if its records are in several.
    pub part: Option<u32>,
}

impl KeyCount {
    /// The start of the key, and whether more follows.
    pub fn text(&self) -> (&[u8], bool) {
        (&self.head[..self.len.min(KEPT_BYTES)], self.len > KEPT_BYTES)
    }

    fn add(&mut self, records: u64, part: Option<u32>) {
        self.records += records;
        self.credit += records;
        self.part = self.part.filter(|_| self.part == part);
    }
}

#[derive(Clone)]
pub struct Census {
    key: Selection,
    /// By part.
    records: Vec<u64>,
    /// By the key's hash.
    keys: foldhash::HashMap<u64, KeyCount>,
    /// The most records that any key's count may lack.
    doubt: u64,
}

impl Census {
    pub fn new(key: Selection) -> Self {
        Census { key, records: Vec::new(), keys: Default::default(), doubt: 0 }
    }

    pub fn count(&mut self, rows: &Rows, parts: &[u32]) {
        let (mut scratch, width) = (Buffer::default(), self.key.needed_width());
        for (row, &part) in rows.iter().zip(parts) {
            self.add_records(part as usize, 1);
            if row.width() < width {
                continue;
            }
            let key = self.key.joined(rows, row, &mut scratch);
            let entry = self.keys.entry(FixedState::default().hash_one(key.bytes()));
            let count = entry.or_insert_with(|| KeyCount {
                head: key.head(),
                len: key.len(),
                records: 0,
                credit: 0,
                part: Some(part),
            });
            count.add(1, Some(part));
            if self.keys.len() >= TRACKED_KEYS {
                self.prune();
            }
        }
    }

    fn add_records(&mut self, part: usize, records: u64) {
        if self.records.len() <= part {
            self.records.resize(part + 1, 0);
        }
        self.records[part] += records;
    }

    /// Forgets the lighter half of the keys.
    fn prune(&mut self) {
        let mut credits = self.keys.values().map(|key| key.credit).collect_vec();
        let median = *credits.select_nth_unstable(TRACKED_KEYS / 2).1;
        self.doubt += median;
        self.keys.retain(|_, key| {
            key.credit = key.credit.saturating_sub(median);
            key.credit > 0
        });
    }

    pub fn merge(&mut self, other: Census) {
        for (part, records) in other.records.into_iter().enumerate() {
            self.add_records(part, records);
        }
        for (hash, theirs) in other.keys {
            let entry = self.keys.entry(hash);
            entry.and_modify(|ours| ours.add(theirs.records, theirs.part)).or_insert(theirs);
        }
        self.doubt += other.doubt;
    }

    pub fn records(&self, part: u32) -> u64 {
        self.records.get(part as usize).copied().unwrap_or(0)
    }

    /// `None` if there were too many to count, and so the counts of keys may be a little low.
    pub fn distinct_keys(&self) -> Option<usize> {
        (self.doubt == 0).then_some(self.keys.len())
    }

    /// Up to `count` keys that are surely heavier than any that was forgotten, heaviest first.
    pub fn heaviest(&self, count: usize) -> Vec<&KeyCount> {
        let heavy = self.keys.values().filter(|key| key.records > self.doubt.max(1));
        heavy.k_smallest_by_key(count, |key| (Reverse(key.records), key.text())).collect()
    }
}
