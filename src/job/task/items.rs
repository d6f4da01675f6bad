//! The different values of one key, with their counts. They lie back to back, as allocating each
//! would take most of the time.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

#[derive(Default)]
pub struct Items {
    texts: Vec<u8>,
    /// In order of arrival.
    all: Vec<(Range<usize>, i64)>,
    /// Each index with its hash, so that growing reads no text.
    indices: HashTable<(usize, u64)>,
    hasher: RandomState,
}

impl Items {
    /// `None` if the item's count overflows.
    pub fn add(&mut self, item: &[u8], count: i64) -> Option<()> {
        let Items { texts, all, indices, hasher } = self;
        let hash = hasher.hash_one(item);
        let is_it = |&(index, _): &(usize, u64)| texts[all[index].0.clone()] == *item;
        let index = indices.entry(hash, is_it, |it| it.1).or_insert((all.len(), hash)).get().0;
        if index == all.len() {
            all.push((texts.len()..texts.len() + item.len(), 0));
            texts.extend_from_slice(item);
        }
        all[index].1 = all[index].1.checked_add(count)?;
        Some(())
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[u8], i64)> {
        self.all.iter().map(|(place, count)| (&self.texts[place.clone()], *count))
    }
}
