//! Reads the input, routes each block, and hands on its lines grouped by part.

use std::sync::Mutex;

use anyhow::Result;

use super::census::Census;
use crate::engine::route::{Route, Router};
use crate::input::{Block, Input, Reading};
use crate::record::{Buffer, Rows, Span};
use crate::runtime::Resources;
use crate::runtime::buckets::{Bucket, Buckets, Run, Scatter, Scattered, read_extents};
use crate::runtime::driver::{POISON, Parcel};

pub struct Dealer<'a> {
    pub input: &'a Input,
    pub route: &'a dyn Route,
    pub resources: &'a Resources,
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
}

impl Parcel for Hand {
    fn weight(&self) -> usize {
        self.lines.weight() + size_of_val(&self.runs[..])
    }
}

impl Hand {
    /// Each part that has lines here, with their count and the lines.
    pub fn shares(&self) -> impl Iterator<Item = (usize, u32, &[u8])> {
        let mut rest = &self.lines[..];
        let groups = self.runs.chunk_by(|a, b| a.bucket == b.bucket);
        groups.map(move |runs| {
            let lines;
            (lines, rest) = rest.split_at(runs.iter().map(|run| run.len).sum());
            let records = runs.iter().map(|run| run.records).sum();
            (runs[0].bucket as usize, records, lines)
        })
    }
}

#[inline(always)]
fn lines<'a>(rows: &'a Rows) -> impl Fn(usize) -> Span<'a> {
    #[inline(always)]
    |index| rows.ended_line(rows.list()[index])
}

impl Dealer<'_> {
    /// Workers call `pack` with each block's rows and their parts; `commit` goes in input order.
    pub fn run<P: Parcel>(
        &self,
        is_streaming: bool,
        pack: impl Fn(&mut Scatter, &Rows, &[u32], &mut P) -> Result<()> + Sync,
        commit: impl FnMut(&mut P) -> Result<()> + Send,
    ) -> Result<()> {
        let reading = Reading {
            is_streaming,
            ..Router::reading(self.route)
        };
        let census = self
            .census
            .as_ref()
            .map(|census| census.lock().expect(POISON));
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
            pack(&mut worker.scatter, &block.rows, parts, parcel)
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
        let pack = |scatter: &mut Scatter, rows: &Rows, parts: &[u32], hand: &mut Hand| {
            scatter.group_spans(parts, lines(rows), &mut hand.lines, &mut hand.runs);
            assist()
        };
        self.run(true, pack, |hand| take(hand))
    }

    /// Keeps all the lines, in half the memory and then on disk.
    pub fn collect(&self) -> Result<Collected> {
        let mut buckets = Buckets::new(self.resources.memory / 2, self.resources);
        let pack = |scatter: &mut Scatter, rows: &Rows, parts: &[u32], out: &mut Scattered| {
            scatter.scatter_spans(parts, lines(rows), out);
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
        self.0
            .get_mut(part as usize)
            .map(std::mem::take)
            .unwrap_or_default()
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
