//! The join for when the other side exceeds memory. Both sides are dealt by one hash, each pair of
//! buckets is joined by itself, and the sorter restores the order.

use std::sync::Mutex;

use anyhow::Result;

use super::Kind;
use super::lookup::Lookup;
use super::main_side::Main;
use super::sides::Sides;
use crate::engine::group::shuffle::{Deal, Reorder, Writer, limit_within, new_frames};
use crate::engine::group::wire::take_word;
use crate::engine::sort::Frames;
use crate::record::Buffer;
use crate::runtime::Resources;
use crate::runtime::buckets::{Bucket, read_extents};
use crate::runtime::driver::{self, POISON};

pub fn join(
    sides: &Sides,
    main: Main,
    other: Bucket,
    resources: &Resources,
    mut write: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<()> {
    let (deal, limit) = (Deal::new(resources), resources.memory / 5);
    let others = deal.split(other, limit, resources)?;
    let mains = main.deal(sides, &deal, limit, resources)?;
    let share = resources.with_memory(resources.memory / 4);
    let order_share =
        share.with_memory(share.memory / if sides.kind == Kind::Full { 2 } else { 1 });
    let pairs = Pairs {
        sides,
        joined: Reorder::new(&order_share),
        unmatched: Reorder::new(&order_share),
        resources: share,
    };
    pairs.join(mains, others, limit)?;
    pairs.joined.finish(&mut write)?;
    pairs.unmatched.finish(write)
}

struct Pairs<'a> {
    sides: &'a Sides,
    joined: Reorder,
    /// The records of the other side that a full join adds at the end.
    unmatched: Reorder,
    resources: Resources,
}

impl Pairs<'_> {
    /// Joins the buckets of one deal, of which each side's were held to `limit` bytes of memory.
    fn join(&self, mains: Vec<Bucket>, others: Vec<Bucket>, limit: usize) -> Result<()> {
        let resources = &self.resources;
        let limit = limit_within(&mains, limit).min(limit_within(&others, limit));
        let sizes = mains.iter().chain(&others).map(Bucket::largest_extent);
        let limits = resources.for_tasks_of(sizes).collecting();
        let pairs = mains.into_iter().zip(others).enumerate();
        let pairs = pairs.filter(|(_, (main, other))| main.records + other.records > 0);
        let large = Mutex::new(Vec::new());
        let work = |worker: &mut Worker, (index, (main, other)), (): &mut ()| {
            if index == 0 {
                return worker.join_one_key(&main, &other);
            } else if !worker.join(&main, &other)? {
                large.lock().expect(POISON).push((main, other));
            }
            Ok(())
        };
        for mut worker in driver::each(pairs, limits, || Worker::new(self), work, |()| Ok(()))? {
            worker.joined.flush()?;
            worker.unmatched.flush()?;
        }
        for (main, other) in large.into_inner().expect(POISON) {
            let deal = Deal::isolating(&other, resources)?;
            self.join(
                deal.split(main, limit, resources)?,
                deal.split(other, limit, resources)?,
                limit,
            )?;
        }
        Ok(())
    }
}

struct Worker<'a> {
    lookup: Lookup<'a>,
    sides: &'a Sides,
    limit: usize,
    batch_size: usize,
    joined: Writer<'a>,
    unmatched: Writer<'a>,
    frames: Frames,
    keys: Vec<u32>,
    out: Buffer,
}

impl<'a> Worker<'a> {
    fn new(pairs: &'a Pairs) -> Self {
        Worker {
            lookup: Lookup::new(pairs.sides),
            sides: pairs.sides,
            limit: pairs.resources.memory / pairs.resources.threads,
            batch_size: pairs.resources.block_size / 4,
            joined: pairs.joined.writer(),
            unmatched: pairs.unmatched.writer(),
            frames: new_frames(),
            keys: Vec::new(),
            out: Buffer::default(),
        }
    }

    /// False, with nothing done, if `other` is too large.
    fn join(&mut self, main: &Bucket, other: &Bucket) -> Result<bool> {
        let fits = self.lookup.load(&mut other.batches(self.batch_size), self.limit)?;
        if fits {
            self.probe(main)?;
        }
        Ok(fits)
    }

    /// Every record matches every other, so `other`, which is not empty, can be taken in parts.
    fn join_one_key(&mut self, main: &Bucket, other: &Bucket) -> Result<()> {
        let mut batches = other.batches(self.batch_size).peekable();
        loop {
            self.lookup.load(&mut batches, self.limit)?;
            self.probe(main)?;
            if batches.peek().is_none() || !self.sides.kind.adds_fields() {
                return Ok(());
            }
        }
    }

    fn probe(&mut self, main: &Bucket) -> Result<()> {
        let Worker { sides, lookup, joined, unmatched, frames, keys, out, batch_size, .. } = self;
        for batch in main.batches(*batch_size) {
            frames.load_with(|bytes| read_extents(batch, bytes))?;
            lookup.keys().find_all(frames.len(), |index| frames.compared(index), keys);
            for (index, &key) in keys.iter().enumerate() {
                lookup.look_ahead(keys, index);
                let mut line = frames.record(index).value;
                let position = take_word(&mut line);
                lookup.write(line, key, out, |out| {
                    if out.len() >= *batch_size {
                        joined.take(position, out)?;
                    }
                    Ok(true)
                })?;
                joined.take(position, out)?;
            }
        }
        lookup.unmatched().try_for_each(|(position, key, fields)| {
            sides.write_without_main(key, fields, out);
            unmatched.take(position, out)
        })
    }
}
