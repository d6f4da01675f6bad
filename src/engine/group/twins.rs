//! Notices keys that only a stray space keeps apart, which a small result shows no sign of.

use std::sync::Mutex;

use bstr::ByteSlice;
use itertools::Itertools;

use super::table::Table;
use crate::record::{excerpt, notices};
use crate::runtime::driver::POISON;

/// Larger results are not tables for people to read, and are not looked at.
const MOST_SAVED_GROUPS: u64 = 20_000;
const LONGEST_KEY: usize = 100;

pub struct Twins(Option<Mutex<Vec<Vec<u8>>>>);

impl Twins {
    pub fn among(saved_groups: u64) -> Self {
        Twins((saved_groups <= MOST_SAVED_GROUPS).then(Mutex::default))
    }

    pub fn are_sought(&self) -> bool {
        self.0.is_some()
    }

    pub fn see(&self, table: &Table) {
        let Some(keys) = &self.0 else { return };
        let short = (0..table.len())
            .map(|group| table.key(group).bytes())
            .filter(|key| key.len() <= LONGEST_KEY);
        keys.lock().expect(POISON).extend(short.map(<[u8]>::to_vec));
    }

    pub fn report(self) {
        let mut keys = self.0.map_or(Vec::new(), |keys| keys.into_inner().expect(POISON));
        let trimmed = |key: &[u8]| bstr::join("\t", key.split_str("\t").map(ByteSlice::trim));
        if !keys.iter().any(|key| key.contains(&b' ')) {
            return;
        }
        keys.sort_by_cached_key(|key| (trimmed(key), key.clone()));
        if let Some((one, other)) =
            keys.iter().tuple_windows().find(|(a, b)| trimmed(a) == trimmed(b))
        {
            let (one, other) = (excerpt(one), excerpt(other));
            notices::add(format!(
                "{one} and {other} are two keys, as their spaces differ; mr-map's trim() makes them one"
            ));
        }
    }
}
