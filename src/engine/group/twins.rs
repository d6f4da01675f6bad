//! Notices keys that only a stray space or a `.0` keeps apart, which a small result shows no sign of.

use std::sync::Mutex;

use bstr::ByteSlice;
use itertools::Itertools;

use super::table::Table;
use crate::record::{excerpt, is_number, notices};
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
        if keys.iter().all(|key| fields(key).all(|field| bare(field) == field)) {
            return;
        }
        let joined =
            |key: &[u8], change: fn(&[u8]) -> &[u8]| bstr::join("\t", fields(key).map(change));
        keys.sort_by_cached_key(|key| (joined(key, bare), key.clone()));
        let are_twins = |(a, b): &(&Vec<u8>, &Vec<u8>)| joined(a, bare) == joined(b, bare);
        if let Some((one, other)) = keys.iter().tuple_windows().find(are_twins) {
            let (what, cure) = match joined(one, ByteSlice::trim) == joined(other, ByteSlice::trim)
            {
                true => ("spaces", "trim"),
                false => ("decimals", "round"),
            };
            let (one, other) = (excerpt(one), excerpt(other));
            notices::add(format!(
                "{one} and {other} are two keys, as their {what} differ; mr-map's {cure}() makes them one"
            ));
        }
    }
}

fn fields(key: &[u8]) -> impl Iterator<Item = &[u8]> {
    key.split(|&byte| byte == b'\t')
}

/// Without outer spaces, or a whole number's decimals. Versions such as 1.1 and 1.10 stay apart.
fn bare(field: &[u8]) -> &[u8] {
    let field = field.trim();
    let whole = field.trim_end_with(|last| last == '0').strip_suffix(b".");
    whole.filter(|whole| field.ends_with(b"0") && is_number(whole)).unwrap_or(field)
}
