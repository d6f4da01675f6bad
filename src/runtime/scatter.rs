//! Groups one block's records by bucket: one pass to measure them, and one to copy them.

use bytes::{Bytes, BytesMut};

use super::Resources;
use super::driver::Parcel;
use crate::record::{Buffer, OVERRUN, Span};
use crate::sys::HUGE_PAGE;

/// The buckets in a stripe.
pub(super) const STRIPE: u32 = 128;
/// Later stripes share the memory and the file of the last.
pub(super) const MOST_STRIPES: usize = 16;
/// Once a worker has kept this much, a half-used huge page for each stripe hardly counts.
const LARGE_JOB: usize = 256 << 20;
/// From this average length on, records are copied straight to where they are wanted.
const LONG_RECORD: usize = OVERRUN;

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
    /// For each stripe that has any, its runs back to back.
    pub stripes: Vec<Bytes>,
    /// In bucket order. A bucket may have several.
    pub runs: Vec<Run>,
}

impl Scattered {
    /// A copy of so many `records`, all for one bucket.
    pub fn one_run(bucket: u32, records: u32, bytes: &[u8]) -> Self {
        let run = Run { bucket, records, len: bytes.len() };
        Scattered { stripes: vec![Bytes::copy_from_slice(bytes)], runs: vec![run] }
    }

    pub fn records(&self) -> usize {
        total_records(&self.runs)
    }
}

impl Parcel for Scattered {
    fn weight(&self) -> usize {
        let stripes = self.stripes.iter().map(|bytes| bytes.len() + size_of::<Bytes>());
        stripes.sum::<usize>() + size_of_val(&self.runs[..])
    }
}

pub(super) fn by_stripe(runs: &[Run]) -> impl Iterator<Item = (usize, &[Run])> {
    let stripe = |run: &Run| (run.bucket / STRIPE) as usize;
    runs.chunk_by(move |a, b| stripe(a) == stripe(b)).map(move |runs| (stripe(&runs[0]), runs))
}

fn total_len(runs: &[Run]) -> usize {
    runs.iter().map(|run| run.len).sum()
}

fn total_records(runs: &[Run]) -> usize {
    runs.iter().map(|run| run.records as usize).sum()
}

/// The bytes of one record.
pub trait Record: Copy {
    fn size(self) -> usize;
    /// See [`Span::copy_with_overrun`].
    fn copy_to(self, target: &mut [u8]);
    fn give(self, put: &mut impl FnMut(&[u8]));
}

impl Record for Span<'_> {
    #[inline(always)]
    fn size(self) -> usize {
        self.len()
    }

    #[inline(always)]
    fn copy_to(self, target: &mut [u8]) {
        self.copy_with_overrun(target);
    }

    #[inline(always)]
    fn give(self, put: &mut impl FnMut(&[u8])) {
        put(self.bytes());
    }
}

/// A worker's means of grouping records.
pub struct Scatter {
    grouper: Grouper,
    slabs: Slabs,
}

/// Kept records are cut from large allocations, which get huge pages.
struct Slabs {
    /// By stripe. A small job uses only the first.
    current: [BytesMut; MOST_STRIPES],
    /// The worker's share of the memory.
    memory: usize,
    kept: usize,
}

impl Slabs {
    fn with_room(&mut self, stripe: usize, len: usize) -> &mut BytesMut {
        let is_large = self.kept.min(self.memory / 2) >= LARGE_JOB;
        let slab = &mut self.current[if is_large { stripe.min(MOST_STRIPES - 1) } else { 0 }];
        if slab.capacity() < len {
            // Slabs grow with the data, so that a small job never pays for clearing a huge page.
            let size = (4 * self.kept).min(self.memory / 8).min(8 << 20);
            let size = if size > HUGE_PAGE { size - size % HUGE_PAGE } else { size };
            *slab = BytesMut::with_capacity(size.max(len));
        }
        self.kept += len;
        slab
    }
}

struct Grouper {
    /// By bucket. Between blocks, all are zero.
    tallies: Vec<Run>,
    /// The buckets' records, each bucket followed by a gap into which copies may overrun.
    gapped: Buffer,
    /// The indices of the records, by bucket.
    order: Vec<u32>,
    /// Longer runs are cut, so that a bucket can be sampled and shared out evenly.
    longest_run: usize,
}

impl Scatter {
    pub fn new(resources: &Resources) -> Self {
        Scatter {
            grouper: Grouper {
                tallies: Vec::new(),
                gapped: Buffer::default(),
                order: Vec::new(),
                longest_run: resources.block_size / 4,
            },
            slabs: Slabs {
                current: Default::default(),
                memory: resources.memory / resources.threads,
                kept: 0,
            },
        }
    }

    /// Groups records and keeps them for `Buckets::add`. `buckets[i]` is the bucket of `record(i)`.
    #[inline]
    pub fn scatter_spans<R: Record>(
        &mut self,
        buckets: &[u32],
        record: impl Fn(usize) -> R,
        out: &mut Scattered,
    ) {
        let mut grouped = self.grouper.group(buckets, &record, &mut out.runs);
        out.stripes.clear();
        for (stripe, runs) in by_stripe(&out.runs) {
            let slab = self.slabs.with_room(stripe, total_len(runs));
            grouped.take(runs, &record, |piece| slab.extend_from_slice(piece));
            out.stripes.push(slab.split().freeze());
        }
    }

    /// Like `scatter_spans`, for records that are written at once rather than kept.
    #[inline]
    pub fn group_spans<R: Record>(
        &mut self,
        buckets: &[u32],
        record: impl Fn(usize) -> R,
        out: &mut Buffer,
        runs: &mut Vec<Run>,
    ) {
        out.clear();
        self.grouper.group(buckets, &record, runs).take(runs, &record, |piece| out.append(piece));
    }
}

/// Records in bucket order, on their way to where they are wanted.
enum Grouped<'a> {
    /// Short ones, copied, with the gaps still between the buckets.
    Gapped(&'a [u8]),
    /// The indices of long ones, for which a second copy would cost more than a call each.
    Listed(&'a [u32]),
}

impl Grouped<'_> {
    /// Gives `put` the records of the next `runs`, which end with a bucket's last.
    #[inline(always)]
    fn take<R: Record>(
        &mut self,
        runs: &[Run],
        record: &impl Fn(usize) -> R,
        mut put: impl FnMut(&[u8]),
    ) {
        match self {
            Grouped::Gapped(rest) => {
                for len in runs.chunk_by(|a, b| a.bucket == b.bucket).map(total_len) {
                    put(&rest[..len]);
                    *rest = &rest[len + OVERRUN..];
                }
            }
            Grouped::Listed(rest) => {
                let (indices, later) = rest.split_at(total_records(runs));
                indices.iter().for_each(|&index| record(index as usize).give(&mut put));
                *rest = later;
            }
        }
    }
}

impl Grouper {
    #[inline]
    fn group<R: Record>(
        &mut self,
        buckets: &[u32],
        record: &impl Fn(usize) -> R,
        runs: &mut Vec<Run>,
    ) -> Grouped<'_> {
        let count = buckets.iter().fold(0, |count, &bucket| count.max(bucket + 1)) as usize;
        if self.tallies.len() < count {
            self.tallies.resize(count, Run::default());
        }
        let (tallies, longest_run) = (&mut self.tallies[..count], self.longest_run);
        runs.clear();
        for (index, &bucket) in buckets.iter().enumerate() {
            let tally = &mut tallies[bucket as usize];
            tally.len += record(index).size();
            tally.records += 1;
            if tally.len >= longest_run {
                std::hint::cold_path();
                runs.push(Run { bucket, ..std::mem::take(tally) });
            }
        }

        complete(tallies, buckets, runs);
        let grouped = if total_len(runs) >= LONG_RECORD * buckets.len() {
            self.order.resize(lay_out(tallies, runs, total_records), 0);
            for (index, &bucket) in (0..).zip(buckets) {
                let next = &mut tallies[bucket as usize].len;
                self.order[std::mem::replace(next, *next + 1)] = index;
            }
            Grouped::Listed(&self.order)
        } else {
            let gapped = self.gapped.room(lay_out(tallies, runs, |runs| total_len(runs) + OVERRUN));
            for (index, &bucket) in buckets.iter().enumerate() {
                let (record, next) = (record(index), &mut tallies[bucket as usize].len);
                let start = std::mem::replace(next, *next + record.size());
                record.copy_to(&mut gapped[start..]);
            }
            Grouped::Gapped(gapped)
        };
        runs.iter().for_each(|run| tallies[run.bucket as usize].len = 0);
        grouped
    }
}

/// Moves what is left in the tallies to `runs`, and orders those by bucket.
fn complete(tallies: &mut [Run], buckets: &[u32], runs: &mut Vec<Run>) {
    let is_sparse = tallies.len() > 16 * buckets.len();
    let candidates =
        if is_sparse { buckets.to_vec() } else { Vec::from_iter(0..tallies.len() as u32) };
    for bucket in candidates {
        if tallies[bucket as usize].records > 0 {
            runs.push(Run { bucket, ..std::mem::take(&mut tallies[bucket as usize]) });
        }
    }
    runs.sort_by_key(|run| run.bucket);
}

/// Makes each tally's length the start of its bucket, and gives the total size.
fn lay_out(tallies: &mut [Run], runs: &[Run], size: impl Fn(&[Run]) -> usize) -> usize {
    runs.chunk_by(|a, b| a.bucket == b.bucket).fold(0, |start, runs| {
        tallies[runs[0].bucket as usize].len = start;
        start + size(runs)
    })
}
