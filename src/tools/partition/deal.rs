//! Reads the input, routes each block, and hands on its lines grouped by part.

use std::sync::Mutex;

use anyhow::Result;

use super::Layout;
use super::census::Census;
use crate::engine::route::{Route, Router};
use crate::input::{Block, Input, Reading};
use crate::record::{Buffer, OVERRUN, Rows, Span};
use crate::runtime::Resources;
use crate::runtime::buckets::{Bucket, Buckets, Run, Scatter, Scattered, read_extents};
use crate::runtime::driver::{POISON, Parcel};
use crate::sys::claim_ahead;

const FEW_PARTS: usize = 4;

pub struct Dealer<'a> {
    pub input: &'a Input,
    pub route: &'a dyn Route,
    pub resources: &'a Resources,
    pub layout: &'a Layout,
    /// Filled in for a report.
    pub census: Option<Mutex<Census>>,
}

struct Worker {
    router: Router,
    scatter: Scatter,
    census: Option<Census>,
}

/// One block's lines, grouped by part.
#[derive(Default)]
pub struct Hand {
    lines: Buffer,
    runs: Vec<Run>,
    /// From one part's lines to the next one's, unless they lie back to back.
    stride: Option<usize>,
    pub precedes_wait: bool,
}

impl Parcel for Hand {
    fn weight(&self) -> usize {
        self.lines.weight() + size_of_val(&self.runs[..])
    }
}

impl Hand {
    /// Each part that has lines here, with their count and the lines.
    pub fn shares(&self) -> impl Iterator<Item = (usize, u32, &[u8])> {
        let mut end = 0;
        let groups = self.runs.chunk_by(|a, b| a.bucket == b.bucket);
        groups.map(move |runs| {
            let part = runs[0].bucket as usize;
            let start = self.stride.map_or(end, |stride| part * stride);
            end = start + runs.iter().map(|run| run.len).sum::<usize>();
            let records = runs.iter().map(|run| run.records).sum();
            (part, records, &self.lines[start..end])
        })
    }

    /// Gives each part room for the whole block. That spares a pass to measure, and a copy.
    #[inline(never)]
    fn deal_to_few(&mut self, rows: &Rows, parts: &[u32]) {
        const RECORD: u64 = 1 << 32;
        let stride = rows.text.len() + OVERRUN;
        self.lines.clear();
        let room = self.lines.room(FEW_PARTS * stride);
        // A part's records and its end share a word, so that one addition moves both.
        let mut ends: [u64; FEW_PARTS] = std::array::from_fn(|part| (part * stride) as u64);
        let last_start = room.len().checked_sub(OVERRUN).expect("it has room");
        for (line, &part) in rows.ended_lines().zip(parts) {
            let end = &mut ends[part as usize % FEW_PARTS];
            let start = std::mem::replace(end, *end + RECORD + line.len() as u64) % RECORD;
            // Said aloud, it spares the copy its checks.
            assert!(start as usize <= last_start);
            let room = &mut room[start as usize..];
            claim_ahead(room);
            line.copy_with_overrun(room);
        }
        self.lines.advance(FEW_PARTS * stride);
        let runs = ends.iter().enumerate().map(|(part, end)| Run {
            bucket: part as u32,
            records: (end / RECORD) as u32,
            len: (end % RECORD) as usize - part * stride,
        });
        self.runs.clear();
        self.runs.extend(runs.filter(|run| run.records > 0));
        self.stride = Some(stride);
    }
}

#[inline(always)]
fn lines<'a>(rows: &'a Rows) -> impl Fn(usize) -> Span<'a> {
    #[inline(always)]
    |index| rows.ended_line(rows.list()[index])
}

impl Dealer<'_> {
    /// Workers call `pack` with each block and its rows' parts; `commit` goes in input order.
    pub fn run<P: Parcel>(
        &self,
        is_streaming: bool,
        pack: impl Fn(&mut Scatter, &Block, &[u32], &mut P) -> Result<()> + Sync,
        commit: impl FnMut(&mut P) -> Result<()> + Send,
    ) -> Result<()> {
        let reading = Reading { is_streaming, ..Router::reading(self.route) };
        let census = self.census.as_ref().map(|census| census.lock().expect(POISON));
        let blank = census.as_deref();
        let new_worker = || Worker {
            router: Router::new(self.route, self.input),
            scatter: Scatter::new(self.resources),
            census: blank.cloned(),
        };
        let work = |worker: &mut Worker, block: &mut Block, parcel: &mut P| {
            let parts = worker.router.route(block)?;
            if let Some(census) = &mut worker.census {
                census.count(&block.rows, parts);
            }
            pack(&mut worker.scatter, block, parts, parcel)
        };
        let workers = self.input.process(reading, new_worker, work, commit)?;
        if let Some(mut census) = census {
            let counted = workers.into_iter().filter_map(|worker| worker.census);
            counted.for_each(|counted| census.merge(counted));
        }
        Ok(())
    }

    /// Gives `take` each block in order. Every worker calls `assist` once for each of its blocks.
    pub fn stream(
        &self,
        assist: impl Fn() -> Result<()> + Sync,
        mut take: impl FnMut(&Hand) -> Result<()> + Send,
    ) -> Result<()> {
        let are_few = self.layout.count().is_some_and(|count| count <= FEW_PARTS);
        let pack = |scatter: &mut Scatter, block: &Block, parts: &[u32], hand: &mut Hand| {
            let rows = &block.rows;
            hand.precedes_wait = block.precedes_wait();
            if are_few && rows.text.len() <= 2 * self.resources.block_size {
                hand.deal_to_few(rows, parts);
            } else {
                scatter.group_spans(parts, lines(rows), &mut hand.lines, &mut hand.runs);
                hand.stride = None;
            }
            assist()
        };
        self.run(true, pack, |hand| take(hand))
    }

    /// Keeps all the lines, in half the memory and then on disk.
    pub fn collect(&self) -> Result<Collected> {
        let mut buckets = Buckets::new(self.resources.memory / 2, self.resources);
        let pack = |scatter: &mut Scatter, block: &Block, parts: &[u32], out: &mut Scattered| {
            scatter.scatter_spans(parts, lines(&block.rows), out);
            Ok(())
        };
        self.run(false, pack, |scattered| buckets.add(scattered))?;
        Ok(Collected(buckets.finish(0)))
    }
}

/// Lines by part.
pub struct Collected(pub Vec<Bucket>);

impl Collected {
    pub fn take(&mut self, part: u32) -> Bucket {
        self.0.get_mut(part as usize).map(std::mem::take).unwrap_or_default()
    }
}

/// Gives `write` the bucket's lines, about a block at a time.
pub fn pour(
    bucket: Bucket,
    resources: &Resources,
    mut write: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut lines = Buffer::default();
    for extents in bucket.into_batches(resources.block_size) {
        read_extents(&extents, &mut lines)?;
        write(&lines)?;
    }
    Ok(())
}
