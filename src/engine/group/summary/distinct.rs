//! A group's different values: how many there are, which they are, or the commonest.

use std::cmp::Reverse;
use std::sync::Mutex;

use anyhow::Result;

use super::Batch;
use super::entry::{Entry, put_entry};
use super::list::{Digest, Sorting, Values, by_position, print_joined, put_rows};
use super::lists::Lists;
use super::tally::{Tallied, Tallies, Tally, tally_in_parts};
use crate::engine::group::line::{Line, checked_count};
use crate::engine::group::long_list::{LongList, visit_sorted};
use crate::engine::group::plan::Summary;
use crate::engine::group::shuffle::{Reorder, Writer};
use crate::record::{Buffer, Span};
use crate::runtime::driver::POISON;

/// Shorter lists are saved as they are.
const WORTH_CONDENSING: usize = 256;
/// Where condensing a list did not halve it, this many times its size is saved without trying.
const RESPITE: usize = 32;
/// More values than these miss the cache, and are held only while they often come back.
const FEW_VALUES: usize = 32 << 10;
/// Often is for one row in so many.
const OFTEN: usize = 32;

pub struct Distinct {
    tallies: Tallies,
    /// The rows of a lone group that are in `tallies`, rather than in its list.
    held_rows: usize,
    /// So many more go to the list, as holding them did not pay.
    passed_rows: usize,
    condensed: Buffer,
    respite: usize,
}

/// The commonest value ranks highest, and of those the earliest.
fn rank(tally: Tally) -> (u64, Reverse<u64>) {
    (tally.count, Reverse(tally.position))
}

fn commonest(tallies: &Tallies) -> (Span<'_>, Tally) {
    tallies.iter().max_by_key(|&(_, tally)| rank(tally)).unwrap_or((Span::default(), Tally::NONE))
}

impl Distinct {
    pub fn new(tallied: Tallied) -> Self {
        let (held_rows, passed_rows, condensed, respite) = Default::default();
        Distinct { tallies: Tallies::new(tallied), held_rows, passed_rows, condensed, respite }
    }

    /// Moves what is held to the first list.
    #[cold]
    fn release(&mut self, lists: &mut Lists) {
        for (value, Tally { position, count }) in self.tallies.iter() {
            lists.push(0, position, count, value);
        }
        let rows = std::mem::take(&mut self.held_rows);
        if self.tallies.len() > rows / 2 {
            self.passed_rows = RESPITE * rows;
        }
        // The list is as short as it gets.
        self.respite += lists.get(0).len();
    }

    /// Fills `condensed` with one entry for each value.
    fn condense(&mut self, list: Span) {
        self.condensed.clear();
        for (value, Tally { position, count }) in self.tallies.of(list).iter() {
            put_entry(position, count, value, &mut self.condensed);
        }
    }

    /// Gives `merge` what `take` makes of each part of the tallies.
    fn for_parts<T: Send>(
        &self,
        list: LongList,
        take: impl Fn(&Tallies) -> T + Sync,
        merge: impl FnMut(T) + Send,
    ) -> Result<()> {
        let merge = Mutex::new(merge);
        let visit = |(): &mut (), tallies: &Tallies| {
            let taken = take(tallies);
            merge.lock().expect(POISON)(taken);
            Ok(())
        };
        tally_in_parts(list, self.tallies.tallied, || (), visit, |()| Ok(()))
    }

    fn count(&mut self, values: Values) -> Result<usize> {
        let mut count = 0;
        match values {
            Values::Held(list) => count = self.tallies.of(list).len(),
            Values::Long(list) => self.for_parts(list, Tallies::len, |len| count += len)?,
        }
        Ok(count)
    }

    fn print_mode(&mut self, values: Values, out: &mut Buffer) -> Result<()> {
        let (start, mut best) = (out.len(), Tally::NONE);
        let mut offer = |(value, tally): (Span, Tally)| {
            if rank(tally) > rank(best) {
                best = tally;
                out.truncate(start);
                out.put(value);
            }
        };
        match values {
            Values::Held(list) => offer(commonest(self.tallies.of(list))),
            Values::Long(list) => {
                let take = |tallies: &Tallies| {
                    let (value, tally) = commonest(tallies);
                    (value.bytes().to_vec(), tally)
                };
                self.for_parts(list, take, |(value, tally)| offer((value[..].into(), tally)))?
            }
        }
        checked_count(best.count).map(drop)
    }
}

impl Digest for Distinct {
    const WORKSPACE: usize = 16;

    fn keeps_positions(&self) -> bool {
        self.tallies.tallied != Tallied::Presence
    }

    fn keeps_counts(&self) -> bool {
        self.tallies.tallied == Tallied::Frequency
    }

    fn update(&mut self, lists: &mut Lists, batch: &Batch) {
        let rows = batch.groups.len();
        if lists.len() != 1 || self.passed_rows > 0 {
            self.passed_rows = self.passed_rows.saturating_sub(rows);
            return put_rows(self, lists, batch);
        } else if self.held_rows == 0 {
            self.tallies.clear();
        }
        self.held_rows += rows;
        if OFTEN * self.tallies.add_rows(batch) < rows && self.tallies.len() > FEW_VALUES {
            self.settle(lists);
        }
    }

    #[inline(always)]
    fn settle(&mut self, lists: &mut Lists) {
        if self.held_rows > 0 {
            self.release(lists);
        }
    }

    fn memory(&self) -> usize {
        if self.held_rows > 0 { self.tallies.memory() } else { 0 }
    }

    fn clear(&mut self) {
        self.held_rows = 0;
    }

    fn condensed<'a>(&'a mut self, list: Span<'a>) -> Span<'a> {
        if self.respite > 0 || list.len() < WORTH_CONDENSING {
            self.respite = self.respite.saturating_sub(list.len());
            return list;
        }
        self.condense(list);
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
                self.condense(list);
                sorting.visit(Values::Held(self.condensed.whole()), write_key, visit)
            }
            Values::Long(list) => {
                let sorted = Reorder::new(list.resources);
                let write = |(writer, stored): &mut (Writer, Buffer), tallies: &Tallies| {
                    tallies.iter().try_for_each(|(value, Tally { position, count })| {
                        stored.clear();
                        put_entry(position, count, value, stored);
                        let entry = Entry { position, count, value, stored: stored.whole() };
                        writer.push(|key| write_key(entry, key), entry.stored)
                    })
                };
                let new_worker = || (sorted.writer(), Buffer::default());
                let flush = |(mut writer, _): (Writer, Buffer)| writer.flush();
                tally_in_parts(list, self.tallies.tallied, new_worker, write, flush)?;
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
        match self.tallies.tallied {
            Tallied::Arrival => print_joined(self, values, sorting, line),
            Tallied::Frequency => self.print_mode(values, line.out),
            Tallied::Presence => line.put_count(self.count(values)? as u64),
        }
    }
}
