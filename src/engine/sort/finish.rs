//! From buckets to sorted output.

use anyhow::Result;

use super::bucket_memory;
use super::frame::{Frames, Order, Record};
use super::leaf::{COST_PER_RECORD, Leaf};
use super::splitters::{Likeness, Splitters, fan_out};
use super::storage::Storage;
use crate::record::Buffer;
use crate::runtime::buckets::{
    Bucket, Buckets, Extent, Scatter, Scattered, in_batches, read_extents,
};
use crate::runtime::{Resources, driver};
use crate::sys::prefetch;

/// Past this, distributing again is quicker than sorting outside the cache.
const LARGEST_LEAF: usize = 48 << 20;

/// Sorts a bucket of [`Frames::frame`]s that was filled elsewhere. The bucket's own memory is not
/// counted in `resources`. Otherwise like [`super::Sorter::finish`].
pub fn sort_bucket(
    bucket: Bucket,
    order: Order,
    resources: &Resources,
    render: impl Fn(Record, &mut Buffer) + Sync,
    mut write: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<()> {
    Finisher { storage: order.into(), render: &render, write: &mut write }
        .sort_bucket(bucket, resources)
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
        splitters.classify(frames, buckets);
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
}

impl Task {
    fn size(&self) -> usize {
        self.extents.iter().map(Extent::size).sum()
    }
}

/// The memory that sorting a bucket at once takes: its records, their output and their entries.
fn leaf_cost(bucket: &Bucket, expansion: usize) -> u64 {
    (expansion as u64 + 1) * bucket.bytes + COST_PER_RECORD as u64 * bucket.records
}

pub(super) struct Finisher<'a, R> {
    pub storage: Storage,
    pub render: &'a R,
    pub write: &'a mut (dyn FnMut(&[u8]) -> Result<()> + Send),
}

impl<R: Fn(Record, &mut Buffer) + Sync> Finisher<'_, R> {
    pub fn sort_bucket(&mut self, bucket: Bucket, resources: &Resources) -> Result<()> {
        let block = resources.block_size as u64;
        let cost = leaf_cost(&bucket, self.storage.expansion());
        if bucket.records <= 1 || cost <= 8 * block {
            let shared = (bucket.records > 1).then_some(0);
            return self.run(vec![Task { extents: bucket.extents, shared }], resources);
        }
        let count = ((cost / (2 * block)) as usize).min(fan_out(resources));
        let splitters = Splitters::sample(&bucket, &self.storage, count, usize::MAX, resources)?;
        let mut buckets = Buckets::new(bucket_memory(resources), resources);
        distribute(bucket, &splitters, &self.storage, &mut buckets, resources)?;
        // Splitters may hold long keys, which must not pile up level by level.
        let likenesses = splitters.likenesses.clone();
        drop(splitters);
        self.sort_buckets(buckets, &likenesses, resources)
    }

    pub fn sort_buckets(
        &mut self,
        mut buckets: Buckets,
        likenesses: &[Likeness],
        resources: &Resources,
    ) -> Result<()> {
        if buckets.has_spilled() {
            buckets.spill()?;
        }
        let leaf_limit = |held: usize| {
            (resources.memory.saturating_sub(held) / resources.threads).min(LARGEST_LEAF) as u64
        };
        let expansion = self.storage.expansion();
        let is_large = |bucket: &Bucket, likeness: Likeness, held: usize| {
            likeness != Likeness::Uniform
                && bucket.records > 1
                && leaf_cost(bucket, expansion) > leaf_limit(held)
        };
        let mut held = buckets.held();
        let mut list = buckets.finish(likenesses.len());
        // Distributing a large bucket again takes memory of its own.
        if held > resources.memory / 2
            && list
                .iter()
                .zip(likenesses)
                .any(|(bucket, &likeness)| is_large(bucket, likeness, held))
        {
            let mut buckets = Buckets::holding(list, 0, resources);
            buckets.spill()?;
            (list, held) = (buckets.finish(0), 0);
        }

        let mut list: Vec<(Bucket, Likeness)> =
            list.into_iter().zip(likenesses.iter().copied()).collect();
        if self.storage.order.is_descending {
            list.reverse();
        }
        let mut tasks = Vec::new();
        for (mut bucket, likeness) in list.into_iter().filter(|(bucket, _)| bucket.records > 0) {
            if is_large(&bucket, likeness, held) {
                self.run(std::mem::take(&mut tasks), resources)?;
                self.sort_bucket(bucket, &resources.with_memory(resources.memory - held))?;
            } else if let Likeness::Prefix(shared) = likeness {
                let shared = (bucket.records > 1).then_some(shared);
                tasks.push(Task { extents: bucket.extents, shared });
            } else if self.storage.order.is_unique {
                bucket.extents.truncate(1);
                tasks.push(Task { extents: bucket.extents, shared: Some(0) });
            } else {
                let batches = bucket.into_batches(resources.block_size);
                tasks.extend(batches.map(|extents| Task { extents, shared: None }));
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
            for Task { extents, shared } in batch {
                frames.load_with(move |bytes| read_extents(&extents, bytes))?;
                if let Some(shared) = shared {
                    storage.restore_keys(frames);
                    frames.select(leaf.sort_past(shared, frames));
                }
                for index in 0..frames.len() {
                    if let Some(ahead) = frames.places.get(index + 8) {
                        prefetch(&frames.bytes.with_slack()[ahead.start as usize]);
                        prefetch(
                            &frames.bytes.with_slack()[ahead.start as usize + ahead.len as usize],
                        );
                    }
                    render(frames.record(index), out);
                }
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
