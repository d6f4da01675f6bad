//! A group's records with the highest numbers, or the lowest. An entry's value is the number as it
//! was written, a TAB, and the record.

use std::cmp::Ordering;

use anyhow::Result;

use super::contest::{Contest, parts, split};
use super::entry::{Entries, Entry, put_entry};
use super::list::{Digest, Sorting, Values, by_position};
use super::lists::Lists;
use super::{AHEAD, Batch, known_number};
use crate::engine::group::line::Line;
use crate::engine::group::plan::Summary;
use crate::record::key::encode_number;
use crate::record::{Buffer, Number, Span};
use crate::sys::prefetch;

pub struct Ranked {
    contest: Contest,
    value: Buffer,
}

/// The best first; of equals, the earliest.
fn by_rank(is_descending: bool) -> impl Fn(Entry, &mut Buffer) + Sync {
    move |entry, key| {
        let number = known_number(parts(entry).0);
        encode_number(&if is_descending { -&number } else { number }, key);
        by_position(entry, key);
    }
}

#[inline(always)]
fn put_row(batch: &Batch, index: usize, value: &mut Buffer, out: &mut Buffer) {
    value.clear();
    value.put_then(batch.text(index), b'\t');
    value.put(batch.record(index));
    put_entry(batch.position(index), 1, value.whole(), out);
}

impl Ranked {
    pub fn new(limit: usize, is_descending: bool) -> Self {
        Ranked { contest: Contest::new(limit, is_descending), value: Buffer::default() }
    }
}

impl Digest for Ranked {
    const WORKSPACE: usize = 6;

    fn keeps_positions(&self) -> bool {
        true
    }

    fn update(&mut self, lists: &mut Lists, batch: &Batch) {
        self.contest.resize(lists.len());
        // Where the numbers get ever better, as times do, going backwards admits fewer.
        let count = batch.groups.len();
        let numbers = || (0..count).filter_map(|index| batch.numbers.with(index, Number::clone));
        let ends = numbers().next().zip(numbers().next_back());
        let better = if self.contest.is_descending { Ordering::Greater } else { Ordering::Less };
        let is_improving = ends.is_some_and(|(first, last)| last.cmp(&first) == better);
        let index_at = |step: usize| if is_improving { count - 1 - step } else { step };
        let loaded =
            if batch.outgrows_cache(size_of_val(&self.contest.standings[..])) { count } else { 0 };
        for step in 0..count {
            if step + AHEAD < loaded {
                prefetch(&self.contest.standings[batch.groups[index_at(step + AHEAD)] as usize]);
            }
            let index = index_at(step);
            let (group, position) = (batch.groups[index] as usize, batch.position(index));
            let write = |out: &mut Buffer| put_row(batch, index, &mut self.value, out);
            batch.numbers.with(
                index,
                #[inline(always)]
                |number| self.contest.offer(group, number, position, write),
            );
        }
    }

    #[inline(always)]
    fn merge(&mut self, lists: &mut Lists, group: usize, saved: Span) {
        self.contest.resize(lists.len());
        for entry in Entries(saved) {
            let number = known_number(parts(entry).0);
            self.contest.offer(group, &number, entry.position, |out| out.put(entry.stored));
        }
    }

    #[inline(always)]
    fn settle(&mut self, lists: &mut Lists) {
        self.contest.finish(|group, winners| lists.extend(group, |list| list.put(winners)));
    }

    fn memory(&self) -> usize {
        self.contest.memory()
    }

    fn clear(&mut self) {
        self.contest.clear();
    }

    fn accepts(&self, value: Span) -> bool {
        split(value).is_some_and(|(number, _)| Number::parse(number).is_ok())
    }

    fn arrange(
        &mut self,
        values: Values,
        sorting: &mut Sorting,
        mut visit: impl FnMut(Entry) -> Result<()> + Send,
    ) -> Result<()> {
        let mut places = 0..self.contest.limit;
        sorting.visit(values, by_rank(self.contest.is_descending), |entry| {
            places.next().map_or(Ok(()), |_| visit(entry))
        })
    }

    fn print(
        &mut self,
        _: usize,
        values: Values,
        sorting: &mut Sorting,
        _: &Summary,
        line: &mut Line,
    ) -> Result<()> {
        self.arrange(values, sorting, |entry| {
            line.out.put_then(parts(entry).1, b'\n');
            line.relieve()
        })
    }
}
