//! From buckets to sorted output.

use anyhow::Result;

use super::bucket_memory;
use super::frame::{Frames, Order, Record};
use super::leaf::{COST_PER_RECORD, Leaf};
use super::splitters::{Likeness, Splitters, fan_out};
use super::stem::Stem;
use super::storage::Storage;
use crate::record::{Buffer, Span};
use crate::runtime::buckets::{
    Bucket, Buckets, Extent, Scatter, Scattered, in_batches, read_extents,
};
use crate::runtime::{Resources, driver};
use crate::sys::prefetch;

/// Past this, distributing again is quicker than sorting outside the cache.
const LARGEST_LEAF: usize = 48 << 20;
/// In blocks. Up to this, distributing costs more than threads could gain.
const SMALL_LEAF: usize = 8;

/// Sorts a bucket of [`Frames::frame`]s that was filled elsewhere. The bucket's own memory is not
/// counted in `resources`. Otherwise like [`super::Sorter::finish`].
pub fn sort_bucket(
    bucket: Bucket,
    order: Order,
    resources: &Resources,
    render: impl Fn(Record, &mut Buffer) + Sync,
    mut write: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<()> {
    Finisher::new(order.into(), &rendering(render), &mut write).sort_bucket(bucket, resources)
}

pub(super) fn distribute(
    bucket: Bucket,
    splitters: &Splitters,
    storage: &Storage,
    into: &mut Buckets,
    resources: &Resources,
) -> Result<()> {
    let new_worker =
        || (storage.clone(), Frames::new(storage.order), Vec::new(), Scatter::new(resources));
    let work = |(storage, frames, buckets, scatter): &mut (Storage, Frames, Vec<u32>, Scatter),
                batch: Vec<Extent>,
                out: &mut Scattered| {
        storage.load(&batch, frames)?;
        drop(batch);
        buckets.clear();
        splitters.prepare(frames, buckets);
        storage.store(frames, buckets, scatter, out);
        Ok(())
    };
    let resources = resources.for_tasks_of([storage.expansion() * bucket.largest_extent()]);
    let batches = bucket.into_batches(2 * resources.block_size);
    driver::each(batches, resources.streaming(), new_worker, work, |scattered| into.add(scattered))
        .map(drop)
}

struct Task {
    extents: Vec<Extent>,
    /// How many bytes the keys share; `None` if the records are in order already.
    shared: Option<usize>,
    stem: Stem,
    /// As it is rendered.
    size: usize,
}

impl Task {
    /// For keys that have `shared` bytes in common, as they are stored.
    fn sorting(bucket: Bucket, shared: usize, stem: Stem, storage: &Storage) -> Self {
        let size = (bucket.bytes + storage.missing_from(&bucket, &stem)) as usize;
        Task { shared: (bucket.records > 1).then_some(shared), extents: bucket.extents, stem, size }
    }

    /// For records that all tie, of which a unique order takes the first alone.
    fn copying(
        bucket: Bucket,
        stem: Stem,
        storage: &Storage,
        block: usize,
    ) -> impl Iterator<Item = Self> + use<> {
        let order = storage.order;
        let growth = 1 + storage.missing_from(&bucket, &stem).div_ceil(bucket.bytes) as usize;
        let (most, batch) = if order.is_unique { (1, 0) } else { (usize::MAX, block / growth) };
        bucket.into_batches(batch).take(most).map(move |extents| {
            let size = growth * extents.iter().map(Extent::size).sum::<usize>();
            Task { extents, shared: order.is_unique.then_some(0), stem, size }
        })
    }

    fn size(&self) -> usize {
        self.size
    }
}

/// The memory that sorting a bucket at once takes: its records, their output and their entries.
fn leaf_cost(bucket: &Bucket, stem: &Stem, storage: &Storage) -> u64 {
    (storage.expansion() as u64 + 1) * bucket.bytes
        + storage.missing_from(bucket, stem)
        + COST_PER_RECORD as u64 * bucket.records
}

pub(super) struct Finisher<'a> {
    storage: Storage,
    render: Render<'a>,
    write: Write<'a>,
    /// Of the large bucket at hand, and so of all its parts.
    stem: Stem,
}

type Write<'a> = &'a mut (dyn FnMut(&[u8]) -> Result<()> + Send);

/// Writes sorted records, each behind a stem.
type Render<'a> = &'a (dyn Fn(&Frames, Span, &mut Buffer) + Sync);

/// Only this loop is compiled for each `render`.
pub(super) fn rendering(
    render: impl Fn(Record, &mut Buffer) + Sync,
) -> impl Fn(&Frames, Span, &mut Buffer) + Sync {
    move |frames, stem, out| {
        for index in 0..frames.len() {
            if let Some(ahead) = frames.places.get(index + 8) {
                prefetch(&frames.bytes.with_slack()[ahead.start as usize]);
                prefetch(&frames.bytes.with_slack()[ahead.start as usize + ahead.len as usize]);
            }
            if !stem.is_empty() {
                out.put(stem);
            }
            render(frames.record(index), out);
        }
    }
}

impl<'a> Finisher<'a> {
    pub fn new(storage: Storage, render: Render<'a>, write: Write<'a>) -> Self {
        Finisher { storage, render, write, stem: Stem::NONE }
    }

    pub fn sort_bucket(&mut self, bucket: Bucket, resources: &Resources) -> Result<()> {
        self.sort_part(bucket, true, resources)
    }

    /// Only whole keys are sure to divide a bucket.
    fn sort_part(
        &mut self,
        bucket: Bucket,
        may_cut_keys: bool,
        resources: &Resources,
    ) -> Result<()> {
        let block = resources.block_size as u64;
        let cost = leaf_cost(&bucket, &self.stem, &self.storage);
        if bucket.records <= 1 || cost <= SMALL_LEAF as u64 * block {
            return self.run(vec![Task::sorting(bucket, 0, self.stem, &self.storage)], resources);
        }
        let count = ((cost / (2 * block)) as usize).min(fan_out(resources));
        let may_cut = self.storage.may_cut_stems && self.stem.span().is_empty();
        // The starts of very long keys mostly tell them apart, and many more fit in the sample.
        let is_long = bucket.bytes / bucket.records > block / 16;
        let longest = if is_long && may_cut_keys { resources.block_size / 64 } else { usize::MAX };
        let splitters =
            Splitters::sample(&bucket, &self.storage, count, longest, may_cut, resources)?;
        let mut buckets = Buckets::new(bucket_memory(resources), resources);
        distribute(bucket, &splitters, &self.storage, &mut buckets, resources)?;
        // Splitters may hold long keys, which must not pile up level by level.
        let (likenesses, stems) = (splitters.likenesses.clone(), splitters.stems.clone());
        drop(splitters);
        self.sort_buckets(buckets, &likenesses, &stems, resources)
    }

    /// Where `stems` is empty, the buckets lack no more than the one at hand does.
    pub fn sort_buckets(
        &mut self,
        mut buckets: Buckets,
        likenesses: &[Likeness],
        stems: &[Stem],
        resources: &Resources,
    ) -> Result<()> {
        if buckets.has_spilled() {
            buckets.spill()?;
        }
        let storage = &self.storage.clone();
        let outer = self.stem;
        let stem_of = |index: usize| stems.get(index).copied().unwrap_or(outer);
        let mut held = buckets.held();
        let mut list = buckets.finish(likenesses.len());
        let records: u64 = list.iter().map(|bucket| bucket.records).sum();
        let cost = |(index, bucket): (usize, &Bucket)| leaf_cost(bucket, &stem_of(index), storage);
        // A bucket that is much of the whole would leave the other threads idle.
        let fair = list.iter().enumerate().map(cost).sum::<u64>() / resources.threads.min(4) as u64;
        let largest = LARGEST_LEAF.min((fair as usize).max(SMALL_LEAF * resources.block_size));
        let leaf_limit = |held: usize| {
            (resources.memory.saturating_sub(held) / resources.threads).min(largest) as u64
        };
        let is_large = |(index, bucket): (usize, &Bucket), held: usize| {
            likenesses[index] != Likeness::Uniform
                && bucket.records > 1
                && cost((index, bucket)) > leaf_limit(held)
        };
        // Distributing a large bucket again takes memory of its own.
        if held > resources.memory / 2
            && list.iter().enumerate().any(|bucket| is_large(bucket, held))
        {
            let mut buckets = Buckets::holding(list, 0, resources);
            buckets.spill()?;
            (list, held) = (buckets.finish(0), 0);
        }

        let (order, mut list) = (self.storage.order, Vec::from_iter(list.into_iter().enumerate()));
        if order.is_descending {
            list.reverse();
        }
        let mut tasks = Vec::new();
        for (index, bucket) in list.into_iter().filter(|(_, bucket)| bucket.records > 0) {
            let stem = stem_of(index);
            if is_large((index, &bucket), held) {
                self.run(std::mem::take(&mut tasks), resources)?;
                self.stem = stem;
                let has_shrunk = bucket.records < records - records / 8;
                self.sort_part(
                    bucket,
                    has_shrunk,
                    &resources.with_memory(resources.memory - held),
                )?;
            } else if let Likeness::Prefix(shared) = likenesses[index] {
                let cut = stems.get(index).map_or(0, |stem| stem.span().len());
                tasks.push(Task::sorting(bucket, shared - cut, stem, storage));
            } else {
                tasks.extend(Task::copying(bucket, stem, storage, resources.block_size));
            }
        }
        self.run(tasks, resources)
    }

    fn run(&mut self, tasks: Vec<Task>, resources: &Resources) -> Result<()> {
        let (storage, render) = (&self.storage, self.render);
        let work = |(storage, frames, leaf): &mut (Storage, Frames, Leaf),
                    batch: Vec<Task>,
                    out: &mut Buffer| {
            out.clear();
            out.room(batch.iter().map(Task::size).sum());
            for Task { extents, shared, stem, .. } in batch {
                frames.load_with(move |bytes| read_extents(&extents, bytes))?;
                if let Some(shared) = shared {
                    storage.restore_keys(frames);
                    frames.select(leaf.sort_past(shared, frames));
                }
                render(frames, stem.span(), out);
            }
            Ok(())
        };
        let new_worker = || (storage.clone(), Frames::new(storage.order), Leaf::default());
        let limits = resources.for_tasks_of(tasks.iter().map(Task::size)).streaming();
        // Small buckets go together, as each write may wake a reader.
        let batches = in_batches(tasks, resources.block_size, Task::size);
        driver::each(batches, limits, new_worker, work, |out| (self.write)(out)).map(drop)
    }
}
