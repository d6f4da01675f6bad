//! The different values of a list, with where each was first seen, and how often.

use std::ops::Range;
use std::sync::Mutex;

use anyhow::Result;

use super::Batch;
use super::entry::{Entries, Entry};
use crate::engine::group::keys::{Keys, count_returning};
use crate::engine::group::long_list::LongList;
use crate::engine::group::shuffle::{Deal, limit_within};
use crate::record::{Buffer, Span};
use crate::runtime::buckets::{Bucket, read_extents};
use crate::runtime::driver::{self, POISON};

/// Up to so many bytes, comparing all pairs is quicker than a hash table.
const SHORT_LIST: usize = 128;
/// The values that are looked up together.
const CHUNK: usize = 256;

/// What matters about each value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Tallied {
    Presence,
    /// Where it was first seen.
    Arrival,
    /// That, and how often.
    Frequency,
}

#[derive(Clone, Copy)]
pub struct Tally {
    pub position: u64,
    pub count: u64,
}

impl Tally {
    pub const NONE: Tally = Tally { position: u64::MAX, count: 0 };

    #[inline(always)]
    fn of(entry: Entry) -> Self {
        Tally { position: entry.position, count: entry.count }
    }

    #[inline(always)]
    fn add(&mut self, other: Tally) {
        self.position = self.position.min(other.position);
        self.count = self.count.saturating_add(other.count);
    }
}

pub struct Tallies {
    pub tallied: Tallied,
    values: Keys,
    tallies: Vec<Tally>,
    /// For a chunk of entries: where each value lies and its own tally, and its number in `values`.
    chunk: Vec<(Range<usize>, Tally)>,
    numbers: Vec<u32>,
}

impl Tallies {
    pub fn new(tallied: Tallied) -> Self {
        Tallies {
            tallied,
            values: Keys::default(),
            tallies: Vec::new(),
            chunk: Vec::new(),
            numbers: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.tallies.len()
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (Span<'_>, Tally)> {
        self.tallies.iter().enumerate().map(|(number, &tally)| (self.values.get(number), tally))
    }

    pub fn clear(&mut self) {
        self.values.clear();
        self.tallies.clear();
    }

    /// Replaces the tallies with those of `list`.
    pub fn of(&mut self, list: Span) -> &Self {
        self.clear();
        match list.len() {
            ..=SHORT_LIST => Entries(list).for_each(|entry| self.add_among_few(entry)),
            _ => self.add(list),
        }
        self
    }

    fn add(&mut self, list: Span) {
        let mut entries = Entries(list);
        while !entries.0.is_empty() {
            let chunk = &mut self.chunk;
            chunk.clear();
            while chunk.len() < CHUNK
                && let Some(entry) = entries.next()
            {
                let end = list.len() - entries.0.len();
                chunk.push((end - entry.value.len()..end, Tally::of(entry)));
            }
            let value = |index: usize| list.slice(chunk[index].0.clone());
            self.values.add_all(chunk.len(), value, &mut self.numbers, |_| ());
            self.note(|tallies, index| tallies.chunk[index].1);
        }
    }

    /// Adds a field of some rows. Gives how many of those had a value that was known before.
    pub fn add_rows(&mut self, batch: &Batch) -> usize {
        let (values, known) =
            (batch.rows.strip(batch.rows.list(), batch.field, batch.field + 1), self.len());
        self.values.add_all(batch.rows.len(), values, &mut self.numbers, |_| ());
        self.note(|_, index| Tally { position: batch.position(index), count: 1 });
        count_returning(&self.numbers, known)
    }

    /// Adds the `tally` of each value that was just numbered.
    #[inline(always)]
    fn note(&mut self, tally: impl Fn(&Self, usize) -> Tally) {
        if self.tallied == Tallied::Presence {
            return self.tallies.resize(self.values.len(), Tally { position: 0, count: 1 });
        }
        self.tallies.resize(self.values.len(), Tally::NONE);
        for index in 0..self.numbers.len() {
            let tally = tally(self, index);
            self.tallies[self.numbers[index] as usize].add(tally);
        }
    }

    pub fn memory(&self) -> usize {
        self.values.memory() + 2 * size_of_val(&self.tallies[..])
    }

    #[inline(always)]
    fn add_among_few(&mut self, entry: Entry) {
        let is_same = |&number: &usize| {
            let known = self.values.get(number);
            known.word() == entry.value.word() && known.bytes() == entry.value.bytes()
        };
        match (0..self.len()).find(is_same) {
            Some(number) => self.tallies[number].add(Tally::of(entry)),
            None => {
                self.values.push_unlisted(entry.value);
                self.tallies.push(Tally::of(entry));
            }
        }
    }

    /// Like `of`. False if that takes more than `limit` bytes, and dealing could help.
    fn load(&mut self, list: LongList, limit: usize, piece: &mut Buffer) -> Result<bool> {
        self.clear();
        for batch in list.bucket.batches(list.resources.block_size / 4) {
            read_extents(batch, piece)?;
            self.add(piece.whole());
            if (self.memory() > limit && self.len() > 1) || self.len() > Keys::LIMIT {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Tallies a long list in parts that have no value in common, and shows each to one of some
/// workers, which it gives back.
pub fn tally_in_parts<W: Send>(
    list: LongList,
    tallied: Tallied,
    new_worker: impl Fn() -> W + Sync,
    visit: impl Fn(&mut W, &Tallies) -> Result<()> + Sync,
    mut retire: impl FnMut(W) -> Result<()>,
) -> Result<()> {
    let resources = list.resources;
    let mut limit = resources.memory;
    let mut parts = match list.bucket.bytes <= resources.block_size as u64 {
        true => vec![list.bucket.clone()],
        false => deal_by_value(list, limit)?,
    };
    let mut large = Mutex::new(Vec::new());
    loop {
        let share = resources.for_tasks_of(parts.iter().map(Bucket::largest_extent));
        let work = |(worker, tallies, piece): &mut (W, Tallies, Buffer), part, (): &mut ()| {
            let list = LongList { bucket: &part, resources };
            if tallies.load(list, share.memory / share.threads, piece)? {
                return visit(worker, tallies);
            }
            large.lock().expect(POISON).push(part);
            Ok(())
        };
        let new_worker = || (new_worker(), Tallies::new(tallied), Buffer::default());
        let workers = driver::each(parts, share.collecting(), new_worker, work, |()| Ok(()))?;
        workers.into_iter().try_for_each(|(worker, ..)| retire(worker))?;
        let large = large.get_mut().expect(POISON);
        limit = limit_within(&*large, resources.memory);
        let Some(bucket) = &large.pop() else { return Ok(()) };
        parts = deal_by_value(LongList { bucket, resources }, limit)?;
    }
}

/// Into parts that the cache holds, where the memory allows as many.
fn deal_by_value(list: LongList, limit: usize) -> Result<Vec<Bucket>> {
    /// For each entry of a piece: where it ends and where its value starts; and its part.
    type Places = (Vec<[u32; 2]>, Vec<u32>);
    let wanted = list.bucket.bytes / (list.resources.block_size as u64).div_ceil(4);
    let deal = Deal::up_to(wanted as usize, list.resources);
    list.deal(limit, |(places, parts): &mut Places, piece, scatter, out| {
        let mut end = 0;
        places.clear();
        places.push([0, 0]);
        for entry in Entries(piece) {
            end += entry.stored.len() as u32;
            places.push([end, end - entry.value.len() as u32]);
        }
        let span = |start: u32, at: usize| piece.slice(start as usize..places[at + 1][0] as usize);
        deal.choose(places.len() - 1, |at: usize| span(places[at + 1][1], at), parts);
        scatter.scatter_spans(parts, |at| span(places[at][0], at), out);
    })
}
