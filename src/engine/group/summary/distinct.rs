//! A group's different values: how many there are, which they are, or the commonest.

use std::ops::Range;

use anyhow::Result;

use super::list::{Digest, Entries, Entry, Sorting, Values, by_position, print_joined, put_entry};
use crate::engine::group::giant::{Giant, visit_sorted};
use crate::engine::group::keys::Keys;
use crate::engine::group::line::{Line, checked_count};
use crate::engine::group::plan::Summary;
use crate::engine::group::shuffle::Reorder;
use crate::record::{Buffer, Span};

/// Up to so many bytes, comparing all pairs is quicker than a hash table.
const SHORT_LIST: usize = 128;
/// The values that are looked up together.
const CHUNK: usize = 256;
/// Shorter lists are saved as they are.
const WORTH_CONDENSING: usize = 256;
/// Where condensing a list did not halve it, this many times its size is saved without trying.
const RESPITE: usize = 32;

/// What matters about each value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Tallied {
    Presence,
    /// Where it was first seen.
    Arrival,
    /// That, and how often.
    Frequency,
}

pub struct Distinct {
    tallied: Tallied,
    values: Keys,
    /// The first position and the count of each value.
    tallies: Vec<(u64, u64)>,
    /// For a chunk of entries: where each value lies and its own tally, and its number in `values`.
    chunk: Vec<(Range<usize>, (u64, u64))>,
    numbers: Vec<u32>,
    condensed: Buffer,
    respite: usize,
}

#[inline(always)]
fn add_to(tally: &mut (u64, u64), (position, count): (u64, u64)) {
    *tally = (tally.0.min(position), tally.1.saturating_add(count));
}

const NO_TALLY: (u64, u64) = (u64::MAX, 0);

/// Visits each value of a giant's list once, in the order of its bytes, with its tally.
fn tally_spilled(
    giant: &Giant,
    list: usize,
    mut visit: impl FnMut(Span, (u64, u64)) -> Result<()> + Send,
) -> Result<()> {
    let (mut value, mut tally) = (Buffer::default(), NO_TALLY);
    let (sorted, _) = giant.sort(list, |entry, key| key.put(entry.value))?;
    visit_sorted(sorted, |entry| {
        if entry.value.bytes() != &value[..] {
            if tally != NO_TALLY {
                visit(value.whole(), std::mem::replace(&mut tally, NO_TALLY))?;
            }
            value.clear();
            value.put(entry.value);
        }
        add_to(&mut tally, (entry.position, entry.count));
        Ok(())
    })?;
    if tally == NO_TALLY { Ok(()) } else { visit(value.whole(), tally) }
}

impl Distinct {
    pub fn new(tallied: Tallied) -> Self {
        Distinct {
            tallied,
            values: Keys::default(),
            tallies: Vec::new(),
            chunk: Vec::new(),
            numbers: Vec::new(),
            condensed: Buffer::default(),
            respite: 0,
        }
    }

    fn tally_held(&mut self, list: Span) {
        self.values.clear();
        self.tallies.clear();
        let mut entries = Entries(list);
        if list.len() <= SHORT_LIST {
            return entries.for_each(|entry| self.tally_among_few(entry));
        }
        while !entries.0.is_empty() {
            let chunk = &mut self.chunk;
            chunk.clear();
            while chunk.len() < CHUNK
                && let Some(entry) = entries.next()
            {
                let end = list.len() - entries.0.len();
                chunk.push((end - entry.value.len()..end, (entry.position, entry.count)));
            }
            let value = |index: usize| list.slice(chunk[index].0.clone());
            self.values.add_all(chunk.len(), value, &mut self.numbers, |_| ());
            if self.tallied == Tallied::Presence {
                self.tallies.resize(self.values.len(), (0, 1));
                continue;
            }
            self.tallies.resize(self.values.len(), NO_TALLY);
            for (&number, &(_, tally)) in self.numbers.iter().zip(&*chunk) {
                add_to(&mut self.tallies[number as usize], tally);
            }
        }
    }

    #[inline(always)]
    fn tally_among_few(&mut self, entry: Entry) {
        let is_same = |&number: &usize| {
            let known = self.values.get(number);
            known.word() == entry.value.word() && known.bytes() == entry.value.bytes()
        };
        match (0..self.tallies.len()).find(is_same) {
            Some(number) => add_to(&mut self.tallies[number], (entry.position, entry.count)),
            None => {
                self.values.push_unlisted(entry.value);
                self.tallies.push((entry.position, entry.count));
            }
        }
    }

    /// Visits each value once, in any order, with its tally.
    fn tally(
        &mut self,
        values: Values,
        mut visit: impl FnMut(Span, (u64, u64)) -> Result<()> + Send,
    ) -> Result<()> {
        match values {
            Values::Held(list) => {
                self.tally_held(list);
                let mut tallies = self.tallies.iter().enumerate();
                tallies.try_for_each(|(number, &tally)| visit(self.values.get(number), tally))
            }
            Values::Spilled(giant, list) => tally_spilled(giant, list, visit),
        }
    }

    /// Fills `condensed` with one entry for each value.
    fn condense_held(&mut self, list: Span) {
        self.tally_held(list);
        self.condensed.clear();
        for (number, &(position, count)) in self.tallies.iter().enumerate() {
            put_entry(position, count, self.values.get(number), &mut self.condensed);
        }
    }

    /// The earlier value wins a tie.
    fn print_mode(&mut self, values: Values, line: &mut Line) -> Result<()> {
        let (start, (mut earliest, mut most)) = (line.out.len(), NO_TALLY);
        self.tally(values, |value, (position, count)| {
            if count > most || (count == most && position < earliest) {
                (earliest, most) = (position, count);
                line.out.truncate(start);
                line.out.put(value);
            }
            Ok(())
        })?;
        checked_count(most).map(drop)
    }
}

impl Digest for Distinct {
    const WORKSPACE: usize = 16;

    fn keeps_positions(&self) -> bool {
        self.tallied != Tallied::Presence
    }

    fn keeps_counts(&self) -> bool {
        self.tallied == Tallied::Frequency
    }

    fn condensed<'a>(&'a mut self, list: Span<'a>) -> Span<'a> {
        if self.respite > 0 || list.len() < WORTH_CONDENSING {
            self.respite = self.respite.saturating_sub(list.len());
            return list;
        }
        self.condense_held(list);
        if self.condensed.len() > list.len() / 2 {
            self.respite = RESPITE * list.len();
        }
        self.condensed.whole()
    }

    fn arrange(
        &mut self,
        values: Values,
        sorting: &mut Sorting,
        visit: impl FnMut(Entry) -> Result<()> + Send,
    ) -> Result<()> {
        let keeps_positions = self.keeps_positions();
        let write_key = |entry: Entry, key: &mut Buffer| match keeps_positions {
            true => by_position(entry, key),
            false => key.put(entry.value),
        };
        match values {
            Values::Held(list) => {
                self.condense_held(list);
                sorting.visit(Values::Held(self.condensed.whole()), write_key, visit)
            }
            Values::Spilled(giant, list) => {
                let (sorted, stored) = (Reorder::new(&giant.resources), &mut self.condensed);
                let mut writer = sorted.writer();
                tally_spilled(giant, list, |value, (position, count)| {
                    stored.clear();
                    put_entry(position, count, value, stored);
                    let entry = Entry { position, count, value, stored: stored.whole() };
                    writer.push(|key| write_key(entry, key), entry.stored)
                })?;
                writer.flush()?;
                drop(writer);
                visit_sorted(sorted, visit)
            }
        }
    }

    fn print(
        &mut self,
        _: usize,
        values: Values,
        sorting: &mut Sorting,
        _: &Summary,
        line: &mut Line,
    ) -> Result<()> {
        match self.tallied {
            Tallied::Arrival => print_joined(self, values, sorting, line),
            Tallied::Frequency => self.print_mode(values, line),
            Tallied::Presence => {
                let mut count = 0;
                self.tally(values, |_, _| {
                    count += 1;
                    Ok(())
                })?;
                line.put_count(count)
            }
        }
    }
}
