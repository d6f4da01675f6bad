//! Sorts records that fit in cache: a stable MSD radix sort on 16-byte entries, which loads more
//! of a key only where the words so far tie.

use std::ops::Range;

use super::frame::{Frames, Place, WORD_BYTES, is_final, word};

/// Up to this many entries are sorted by insertion.
const FEW: usize = 20;
const MAX_DIGIT_BITS: u32 = 12;
/// Stands for the place of a record that repeats the one before it.
const DUPLICATE: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
struct Entry {
    word: u64,
    place: Place,
}

/// The memory that sorting takes for each record, beside the record.
pub const COST_PER_RECORD: usize = 2 * size_of::<Entry>() + size_of::<Place>();

#[derive(Default)]
pub struct Leaf {
    entries: Vec<Entry>,
    spare: Vec<Entry>,
    /// The counters of every radix pass in progress, one after the other.
    counts: Vec<u32>,
    /// Entries that tie on their first so many bytes.
    ties: Vec<(Range<usize>, usize)>,
}

impl Leaf {
    /// The places of the records in order, less the duplicates if the order is unique.
    pub(super) fn sort<'a>(&'a mut self, frames: &Frames) -> impl Iterator<Item = Place> + use<'a> {
        self.sort_past(0, frames)
    }

    /// Like `sort`, for records whose first `shared` bytes are the same.
    pub(super) fn sort_past<'a>(
        &'a mut self,
        shared: usize,
        frames: &Frames,
    ) -> impl Iterator<Item = Place> + use<'a> {
        self.entries.clear();
        self.entries.extend(frames.places.iter().map(|&place| Entry { word: 0, place }));
        if self.spare.len() < frames.len() {
            self.spare.resize(frames.len(), Entry::default());
        }
        if frames.len() > 1 {
            self.ties.push((0..frames.len(), shared));
        }
        while let Some((range, depth)) = self.ties.pop() {
            self.sort_ties(frames, range, depth);
        }
        self.entries.iter().map(|entry| entry.place).filter(|place| place.start != DUPLICATE)
    }

    fn sort_ties(&mut self, frames: &Frames, range: Range<usize>, mut depth: usize) {
        let entries = &mut self.entries[range.clone()];
        let rest = |entry: &Entry, depth: usize| frames.compared_at(entry.place).skip(depth);
        // Skip what all share. The two ends give a cheap guess, which is usually that there is nothing.
        let first = rest(&entries[0], depth);
        let mut shared = first.common_prefix(rest(&entries[entries.len() - 1], depth));
        for entry in &entries[1..entries.len() - 1] {
            if shared < 4 {
                shared = 0;
                break;
            }
            shared = first.slice(0..shared).common_prefix(rest(entry, depth));
        }
        depth += shared;

        let flip = frames.order.flip();
        entries.iter_mut().for_each(|entry| entry.word = word(rest(entry, depth)) ^ flip);
        if entries.len() > FEW {
            sort_roughly(entries, &mut self.spare[..range.len()], &mut self.counts);
        }
        sort_by_insertion(entries);

        let mut start = range.start;
        for run in entries.chunk_by_mut(|a, b| a.word == b.word) {
            if run.len() > 1 && !is_final(run[0].word ^ flip) {
                self.ties.push((start..start + run.len(), depth + WORD_BYTES));
            } else if frames.order.is_unique {
                run[1..].iter_mut().for_each(|entry| entry.place.start = DUPLICATE);
            }
            start += run.len();
        }
    }
}

/// Leaves each entry within `FEW` places of where it belongs.
fn sort_roughly(entries: &mut [Entry], spare: &mut [Entry], counts: &mut Vec<u32>) {
    let (mut lowest, mut highest, mut is_sorted) = (u64::MAX, 0, true);
    for entry in &*entries {
        is_sorted &= entry.word >= highest;
        (lowest, highest) = (lowest.min(entry.word), highest.max(entry.word));
    }
    if is_sorted {
        return;
    }
    // The digit is taken from the range that the words really span.
    let bits = (entries.len().ilog2() + 2).min(MAX_DIGIT_BITS);
    let shift = ((highest - lowest).ilog2() + 1).saturating_sub(bits);
    let digit = |word: u64| ((word - lowest) >> shift) as usize;

    let base = counts.len();
    counts.resize(base + digit(highest) + 1, 0);
    let next = &mut counts[base..];
    entries.iter().for_each(|entry| next[digit(entry.word)] += 1);
    let (mut start, mut largest) = (0, 0);
    for slot in &mut *next {
        largest = largest.max(*slot);
        start += std::mem::replace(slot, start);
    }
    for entry in &*entries {
        let slot = &mut next[digit(entry.word)];
        spare[*slot as usize] = *entry;
        *slot += 1;
    }
    entries.copy_from_slice(spare);

    if largest as usize > FEW && shift > 0 {
        let mut start = 0;
        for index in base..counts.len() {
            let end = counts[index] as usize;
            if end - start > FEW {
                sort_roughly(&mut entries[start..end], &mut spare[start..end], counts);
            }
            start = end;
        }
    }
    counts.truncate(base);
}

fn sort_by_insertion(entries: &mut [Entry]) {
    for next in 1..entries.len() {
        let entry = entries[next];
        let mut slot = next;
        while slot > 0 && entries[slot - 1].word > entry.word {
            entries[slot] = entries[slot - 1];
            slot -= 1;
        }
        entries[slot] = entry;
    }
}
