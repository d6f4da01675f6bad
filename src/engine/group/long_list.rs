//! A list that lies in a bucket, and the ways in which threads go through it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use anyhow::Result;

use super::shuffle::{Reorder, Writer};
use super::summary::{Entries, Entry, rising_runs};
use crate::record::{Buffer, Span};
use crate::runtime::Resources;
use crate::runtime::buckets::{Bucket, Buckets, Extent, Scatter, Scattered, read_extents};
use crate::runtime::driver::{self, Parcel};

#[derive(Clone, Copy)]
pub struct LongList<'a> {
    /// Its records are runs of entries.
    pub bucket: &'a Bucket,
    pub resources: &'a Resources,
}

/// What [`rising_runs`] found in a piece.
#[derive(Default)]
struct Runs(Vec<(u64, Range<usize>)>);

impl Parcel for Runs {
    fn weight(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

impl LongList<'_> {
    /// The whole list, if it fits along with `workspace` bytes for each of its own.
    pub fn load(self, workspace: usize) -> Result<Option<Buffer>> {
        if self.bucket.bytes > (self.resources.memory / (1 + workspace)) as u64 {
            return Ok(None);
        }
        let mut list = Buffer::default();
        read_extents(&self.bucket.extents, &mut list)?;
        Ok(Some(list))
    }

    fn pieces(&self) -> impl Iterator<Item = &[Extent]> + Send {
        self.bucket.batches(self.resources.block_size / 2)
    }

    /// Gives each piece of the list to one of some workers, and those back.
    pub fn scan<W: Send, P: Parcel>(
        self,
        new_worker: impl Fn() -> W + Sync,
        work: impl Fn(&mut W, Span, &mut P) -> Result<()> + Sync,
        commit: impl FnMut(&mut P) -> Result<()> + Send,
    ) -> Result<impl Iterator<Item = W>> {
        let work = |(worker, piece): &mut (W, Buffer), batch: &[Extent], out: &mut P| {
            read_extents(batch, piece)?;
            work(worker, piece.whole(), out)
        };
        let limits = self.resources.for_tasks_of([self.bucket.largest_extent()]).streaming();
        let new_worker = || (new_worker(), Buffer::default());
        let workers = driver::each(self.pieces(), limits, new_worker, work, commit)?;
        Ok(workers.into_iter().map(|(worker, _)| worker))
    }

    /// New lists, at least one, from what `deal` scatters. They keep up to `limit` bytes in memory.
    pub fn deal<W: Default + Send>(
        self,
        limit: usize,
        deal: impl Fn(&mut W, Span, &mut Scatter, &mut Scattered) + Sync,
    ) -> Result<Vec<Bucket>> {
        let mut buckets = Buckets::new(limit, self.resources);
        let work = |(worker, scatter): &mut (W, Scatter), piece: Span, out: &mut Scattered| {
            deal(worker, piece, scatter, out);
            Ok(())
        };
        let new_worker = || (W::default(), Scatter::new(self.resources));
        self.scan(new_worker, work, |out| buckets.add(out))?.for_each(drop);
        Ok(buckets.finish(1))
    }

    /// Visits the entries by position. Only those pieces are in memory whose runs are under way.
    pub fn visit_in_order(self, mut visit: impl FnMut(Entry) -> Result<()>) -> Result<()> {
        let (mut runs, mut unfinished) = (BinaryHeap::new(), Vec::new());
        let find_runs = |(): &mut (), piece: Span, Runs(found): &mut Runs| {
            found.extend(rising_runs(piece));
            Ok(())
        };
        let note = |Runs(found): &mut Runs| {
            let (piece, count) = (unfinished.len(), found.len());
            runs.extend(
                found.drain(..).map(|(first, it)| Reverse((first, piece, it.start, it.end))),
            );
            unfinished.push((count, Buffer::default()));
            Ok(())
        };
        self.scan(|| (), find_runs, note)?.for_each(drop);

        let pieces = Vec::from_iter(self.pieces());
        while let Some(Reverse((_, piece, mut start, end))) = runs.pop() {
            let (count, bytes) = &mut unfinished[piece];
            if bytes.is_empty() {
                read_extents(pieces[piece], bytes)?;
            }
            let next = runs.peek().map_or(u64::MAX, |Reverse((position, ..))| *position);
            for entry in Entries(bytes.span(start..end)) {
                if entry.position > next {
                    runs.push(Reverse((entry.position, piece, start, end)));
                    break;
                }
                visit(entry)?;
                start += entry.stored.len();
            }
            *count -= usize::from(start == end);
            if *count == 0 {
                *bytes = Buffer::default();
            }
        }
        Ok(())
    }

    /// Visits the entries in the order of the keys that `write_key` makes. Entries with equal keys
    /// come in any order.
    pub fn visit_sorted(
        self,
        write_key: impl Fn(Entry, &mut Buffer) + Sync,
        visit: impl FnMut(Entry) -> Result<()> + Send,
    ) -> Result<()> {
        let reorder = Reorder::new(self.resources);
        let work = |writer: &mut Writer, piece: Span, (): &mut ()| {
            Entries(piece)
                .try_for_each(|entry| writer.push(|key| write_key(entry, key), entry.stored))
        };
        self.scan(|| reorder.writer(), work, |()| Ok(()))?.try_for_each(|mut it| it.flush())?;
        visit_sorted(reorder, visit)
    }
}

/// Visits, in order, the entries that were written to `reorder`.
pub fn visit_sorted(
    reorder: Reorder,
    mut visit: impl FnMut(Entry) -> Result<()> + Send,
) -> Result<()> {
    reorder.finish(|entries| Entries(entries.into()).try_for_each(&mut visit))
}
