//! Groups one block's records by bucket: one pass to measure them, and one to copy them.

use bytes::{Bytes, BytesMut};
use itertools::Itertools;

use super::Resources;
use super::driver::Parcel;
use crate::record::{Buffer, OVERRUN, Span};

/// Some of the records of one block that go to one bucket.
#[derive(Clone, Copy, Default)]
pub struct Run {
    pub bucket: u32,
    pub records: u32,
    pub len: usize,
}

/// One block's records, grouped by bucket.
#[derive(Default)]
pub struct Scattered {
    pub bytes: Bytes,
    /// In bucket order, and back to back in `bytes`. A bucket may have several.
    pub runs: Vec<Run>,
}

impl Parcel for Scattered {
    fn weight(&self) -> usize {
        self.bytes.len() + size_of_val(&self.runs[..])
    }
}

/// A worker's means of grouping records.
pub struct Scatter {
    grouper: Grouper,
    /// For records that do not exist as bytes yet, and where each ends.
    staged: (Buffer, Vec<usize>),
    /// Kept records are cut from large allocations, which get huge pages.
    slab: BytesMut,
    slab_size: usize,
    kept: usize,
}

struct Grouper {
    /// By bucket. Between blocks, all are zero.
    tallies: Vec<Run>,
    /// The buckets' records, each bucket followed by a gap into which copies may overrun.
    gapped: Buffer,
    /// Longer runs are cut, so that a bucket can be sampled and shared out evenly.
    longest_run: usize,
}

impl Scatter {
    pub fn new(resources: &Resources) -> Self {
        Scatter {
            grouper: Grouper {
                tallies: Vec::new(),
                gapped: Buffer::default(),
                longest_run: resources.block_size / 4,
            },
            staged: Default::default(),
            slab: BytesMut::new(),
            slab_size: (resources.memory / resources.threads / 8).min(16 << 20),
            kept: 0,
        }
    }

    /// Groups records and keeps them for `Buckets::add`. `buckets[i]` is the bucket of `record(i)`.
    #[inline]
    pub fn scatter_spans<'a>(
        &mut self,
        buckets: &[u32],
        record: impl Fn(usize) -> Span<'a>,
        out: &mut Scattered,
    ) {
        let pieces = self.grouper.group(buckets, record, &mut out.runs);
        let len = out.runs.iter().map(|run| run.len).sum();
        if self.slab.capacity() < len {
            // Slabs grow with the data, so that a small job never pays for clearing a huge page.
            self.slab = BytesMut::with_capacity((4 * self.kept).min(self.slab_size).max(len));
        }
        self.kept += len;
        pieces.for_each(&out.runs, |piece| self.slab.extend_from_slice(piece));
        out.bytes = self.slab.split().freeze();
    }

    /// Like `scatter_spans`, for records that are written at once rather than kept.
    #[inline]
    pub fn group_spans<'a>(
        &mut self,
        buckets: &[u32],
        record: impl Fn(usize) -> Span<'a>,
        out: &mut Buffer,
        runs: &mut Vec<Run>,
    ) {
        out.clear();
        self.grouper.group(buckets, record, runs).for_each(runs, |piece| out.append(piece));
    }

    /// Like `scatter_spans`, where `write` adds record `i` to the buffer that it is given.
    #[inline]
    pub fn scatter(
        &mut self,
        buckets: &[u32],
        mut write: impl FnMut(usize, &mut Buffer),
        out: &mut Scattered,
    ) {
        let (mut bytes, mut ends) = std::mem::take(&mut self.staged);
        bytes.clear();
        ends.clear();
        ends.push(0);
        ends.extend((0..buckets.len()).map(|index| {
            write(index, &mut bytes);
            bytes.len()
        }));
        self.scatter_spans(buckets, |index| bytes.span(ends[index]..ends[index + 1]), out);
        self.staged = (bytes, ends);
    }
}

/// Grouped records, with the gaps still between them.
struct Gapped<'a>(&'a [u8]);

impl Gapped<'_> {
    fn for_each(self, runs: &[Run], mut take: impl FnMut(&[u8])) {
        let mut start = 0;
        for runs in runs.chunk_by(|a, b| a.bucket == b.bucket) {
            let len: usize = runs.iter().map(|run| run.len).sum();
            take(&self.0[start..start + len]);
            start += len + OVERRUN;
        }
    }
}

impl Grouper {
    #[inline]
    fn group<'a>(
        &mut self,
        buckets: &[u32],
        record: impl Fn(usize) -> Span<'a>,
        runs: &mut Vec<Run>,
    ) -> Gapped<'_> {
        let count = buckets.iter().fold(0, |count, &bucket| count.max(bucket + 1)) as usize;
        if self.tallies.len() < count {
            self.tallies.resize(count, Run::default());
        }
        let (tallies, longest_run) = (&mut self.tallies[..count], self.longest_run);
        runs.clear();
        for (index, &bucket) in buckets.iter().enumerate() {
            let tally = &mut tallies[bucket as usize];
            tally.len += record(index).len();
            tally.records += 1;
            if tally.len >= longest_run {
                std::hint::cold_path();
                runs.push(Run { bucket, ..std::mem::take(tally) });
            }
        }

        let size = lay_out(tallies, buckets, runs);
        let gapped = self.gapped.room(size);
        for (index, &bucket) in buckets.iter().enumerate() {
            let (record, next) = (record(index), &mut tallies[bucket as usize].len);
            let start = std::mem::replace(next, *next + record.len());
            record.copy_with_overrun(&mut gapped[start..]);
        }
        runs.iter().for_each(|run| tallies[run.bucket as usize].len = 0);
        Gapped(gapped)
    }
}

/// Completes `runs`, turns each tally's length into its bucket's start, and gives the total size.
fn lay_out(tallies: &mut [Run], buckets: &[u32], runs: &mut Vec<Run>) -> usize {
    let is_sparse = tallies.len() > 16 * buckets.len();
    let candidates = if is_sparse {
        buckets.iter().copied().sorted().collect()
    } else {
        Vec::from_iter(0..tallies.len() as u32)
    };
    for bucket in candidates {
        if tallies[bucket as usize].records > 0 {
            runs.push(Run { bucket, ..std::mem::take(&mut tallies[bucket as usize]) });
        }
    }
    runs.sort_by_key(|run| run.bucket);
    runs.chunk_by(|a, b| a.bucket == b.bucket).fold(0, |start, runs| {
        tallies[runs[0].bucket as usize].len = start;
        start + runs.iter().map(|run| run.len).sum::<usize>() + OVERRUN
    })
}
