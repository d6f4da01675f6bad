//! Records of the other side, in memory, chained by key in their order.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

use super::Kind;
use super::sides::Sides;
use crate::engine::group::keys::{ABSENT, Keys};
use crate::engine::group::shuffle::new_frames;
use crate::engine::group::wire::take_word;
use crate::engine::sort::Frames;
use crate::record::{Buffer, OVERRUN, Span};
use crate::runtime::buckets::{Bucket, Extent, read_extents};
use crate::sys::prefetch;

/// Ends a chain.
const END: usize = usize::MAX;
/// A record starts with where the next of its key is, the key's number and the value's length.
const PREFIX: usize = 16;
/// With so many records for each key, regrouping them pays.
const LONG_CHAIN: usize = 3;
/// How far ahead of the record at hand its matches are loaded.
const LEAD: usize = 8;

pub struct Lookup<'a> {
    sides: &'a Sides,
    keys: Keys,
    /// For each key, where its first and last records start.
    firsts: Vec<usize>,
    lasts: Vec<usize>,
    is_matched: Vec<AtomicBool>,
    records: Buffer,
    /// Some key's records lie apart.
    is_scattered: bool,
    /// For a full join whose records were regrouped: where each starts, in the order they came.
    arrivals: Vec<usize>,
    /// The records for which room was made.
    expected: u64,
    frames: Frames,
    numbers: Vec<u32>,
}

struct Record<'a> {
    next: usize,
    key: usize,
    value: Span<'a>,
}

impl Record<'_> {
    fn size(&self) -> usize {
        PREFIX + self.value.len()
    }
}

fn link(records: &mut [u8], start: usize, next: usize) {
    records[start..][..8].copy_from_slice(&(next as u64).to_le_bytes());
}

#[inline(always)]
pub fn mark(flag: &AtomicBool) {
    // Looking first keeps threads from fighting over the cache line.
    if !flag.load(Ordering::Relaxed) {
        flag.store(true, Ordering::Relaxed);
    }
}

/// Starts loading the matches of the `keys` that follow the one at `index`. Each step needs what
/// the one before it loaded: where a key's first record is, that record, and the next.
#[inline(always)]
pub fn look_ahead<'a, Key: Copy>(
    keys: &[Key],
    index: usize,
    locate: impl Fn(Key) -> (&'a Lookup<'a>, u32),
) {
    let Some(keys) = keys.get(index..=index + 3 * LEAD) else { return };
    let first = |lead: usize| {
        let (lookup, key) = locate(keys[lead * LEAD]);
        lookup.firsts.get(key as usize).map(|start| (lookup, start))
    };
    first(3).inspect(|(_, start)| prefetch(*start));
    first(2).inspect(|(lookup, start)| lookup.expect_record(**start));
    if locate(keys[LEAD]).0.is_scattered
        && let Some((lookup, &start)) = first(1)
    {
        let next = lookup.record(start).next;
        lookup.expect_record(std::hint::select_unpredictable(next == END, start, next));
    }
}

impl<'a> Lookup<'a> {
    pub fn new(sides: &'a Sides) -> Self {
        Lookup {
            sides,
            keys: Keys::default(),
            firsts: Vec::new(),
            lasts: Vec::new(),
            is_matched: Vec::new(),
            records: Buffer::default(),
            is_scattered: false,
            arrivals: Vec::new(),
            expected: 0,
            frames: new_frames(),
            numbers: Vec::new(),
        }
    }

    pub fn keys(&self) -> &Keys {
        &self.keys
    }

    /// Replaces the records with those of `batches`, up to about `limit` bytes. True if all fitted.
    pub fn load<'b>(
        &mut self,
        batches: &mut impl Iterator<Item = &'b [Extent]>,
        limit: usize,
    ) -> Result<bool> {
        self.keys.clear();
        self.firsts.clear();
        self.lasts.clear();
        self.is_matched.clear();
        self.records.clear();
        self.arrivals.clear();
        self.is_scattered = false;
        let mut seen = 0;
        for batch in batches {
            self.frames.load_with(|bytes| read_extents(batch, bytes))?;
            self.add_frames();
            seen += self.frames.len() as u64;
            self.keys.foresee(seen, self.expected, limit);
            let memory = self.keys.memory() + 17 * self.keys.len() + 2 * self.records.len();
            if memory > limit || self.keys.len() > Keys::LIMIT {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Makes room for the records of `bucket`, up to `limit` bytes. Growing would copy them.
    pub fn reserve(&mut self, bucket: &Bucket, limit: usize) {
        self.expected = bucket.records;
        if self.sides.kind.adds_fields() {
            let size = bucket.bytes + bucket.records * PREFIX as u64;
            self.records.room(limit.min(size as usize));
        }
    }

    /// Where chains are long, puts each one's records side by side: otherwise every step along it
    /// would wait for memory. No more can then be added.
    pub fn regroup(&mut self, loaded: &Bucket) {
        let has_long_chains = loaded.records as usize >= LONG_CHAIN * self.keys.len();
        if !has_long_chains || !self.sides.kind.adds_fields() {
            return;
        }
        let mut next = vec![0; self.keys.len()];
        self.in_order().for_each(|(_, record)| next[record.key] += record.size());
        next.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start));
        self.firsts.clone_from(&next);
        let (mut grouped, mut arrivals) = (Buffer::default(), Vec::new());
        let room = grouped.room(self.records.len());
        for (start, record) in self.in_order() {
            let (size, at) = (record.size(), &mut next[record.key]);
            room[*at..][..size].copy_from_slice(&self.records[start..][..size]);
            if record.next != END {
                link(room, *at, *at + size);
            }
            arrivals.extend((self.sides.kind == Kind::Full).then_some(*at));
            *at += size;
        }
        grouped.advance(self.records.len());
        (self.records, self.arrivals, self.is_scattered) = (grouped, arrivals, false);
    }

    fn add_frames(&mut self) {
        let Lookup { frames, records, .. } = self;
        self.keys.add_all(frames.len(), |index| frames.compared(index), &mut self.numbers, |_| ());
        if !self.sides.kind.adds_fields() {
            return;
        }
        self.is_matched.resize_with(self.keys.len(), AtomicBool::default);
        self.is_scattered |= self.keys.len() < self.lasts.len() + frames.len();
        if self.is_scattered {
            let lasts = || self.numbers.iter().filter_map(|&key| self.lasts.get(key as usize));
            lasts().for_each(prefetch);
            lasts().for_each(|&last| prefetch(&records[last]));
        }
        for (index, &key) in self.numbers.iter().enumerate() {
            let (start, value) = (records.len(), frames.record(index).value);
            let prefix = END as u128 | u128::from(key) << 64 | (value.len() as u128) << 96;
            records.append(&prefix.to_le_bytes());
            records.put(value);
            match self.lasts.get_mut(key as usize) {
                Some(last) => link(records, std::mem::replace(last, start), start),
                None => {
                    self.firsts.push(start);
                    self.lasts.push(start);
                }
            }
        }
    }

    #[inline(always)]
    fn record(&self, start: usize) -> Record<'_> {
        let prefix = u128::from_le_bytes(self.records.span(start..start + PREFIX).head());
        Record {
            next: prefix as usize,
            key: (prefix >> 64) as u32 as usize,
            value: self.records.span(start + PREFIX..start + PREFIX + (prefix >> 96) as usize),
        }
    }

    /// Starts loading the matches of the records that follow the one at `index`.
    #[inline(always)]
    pub fn look_ahead(&self, keys: &[u32], index: usize) {
        look_ahead(keys, index, |key| (self, key));
    }

    #[inline(always)]
    fn expect_record(&self, start: usize) {
        prefetch(&self.records.with_slack()[start]);
        // The last byte that copying a short value reads.
        prefetch(&self.records.with_slack()[start + PREFIX + OVERRUN / 2 - 1]);
    }

    /// Writes the lines for a record whose key has this number, or is `ABSENT`. Between lines,
    /// `goes_on` may take them, or stop the work; the result is then false.
    #[inline(always)]
    pub fn write(
        &self,
        line: Span,
        key: u32,
        out: &mut Buffer,
        mut goes_on: impl FnMut(&mut Buffer) -> Result<bool>,
    ) -> Result<bool> {
        match (self.sides.kind, key) {
            (Kind::Inner | Kind::Semi, ABSENT) => {}
            (Kind::Left | Kind::Full, ABSENT) => {
                self.sides.put_without_other(line, out);
                out.push(b'\n');
            }
            (Kind::Anti, ABSENT) | (Kind::Semi, _) => out.put_then(line, b'\n'),
            (Kind::Anti, _) => {}
            (kind, key) => {
                if kind == Kind::Full {
                    mark(&self.is_matched[key as usize]);
                }
                let mut start = self.firsts[key as usize];
                loop {
                    let mut record = self.record(start);
                    take_word(&mut record.value);
                    out.put(line);
                    out.put_then(record.value, b'\n');
                    start = record.next;
                    if start == END {
                        break;
                    } else if !goes_on(out)? {
                        return Ok(false);
                    }
                }
            }
        }
        Ok(true)
    }

    /// For a full join: the position, key and other fields of each record whose key was never
    /// asked for, in order.
    pub fn unmatched(&self) -> impl Iterator<Item = (u64, Span<'_>, Span<'_>)> {
        let is_unmatched = |record: &Record| !self.is_matched[record.key].load(Ordering::Relaxed);
        let is_as_loaded = self.sides.kind == Kind::Full && self.arrivals.is_empty();
        let unmoved = self.in_order().take_while(move |_| is_as_loaded).map(|(_, record)| record);
        let records = unmoved.chain(self.arrivals.iter().map(|&start| self.record(start)));
        records
            .filter(is_unmatched)
            .map(|Record { key, mut value, .. }| (take_word(&mut value), self.keys.get(key), value))
    }

    /// Each record as they lie, with where it starts.
    fn in_order(&self) -> impl Iterator<Item = (usize, Record<'_>)> {
        let mut start = 0;
        std::iter::from_fn(move || {
            let record = (start < self.records.len()).then(|| self.record(start))?;
            start += record.size();
            Some((start - record.size(), record))
        })
    }
}
