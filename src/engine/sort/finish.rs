//! From buckets to sorted output.

use anyhow::Result;

use super::bucket_memory;
use super::frame::{Frames, Order, Record};
use super::leaf::{COST_PER_RECORD, Leaf};
use super::splitters::{Splitters, fan_out};
use super::storage::Storage;
use crate::record::Buffer;
use crate::runtime::buckets::{Bucket, Buckets, Extent, Scatter, Scattered, read_extents};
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

enum Task {
    Sort(Vec<Extent>),
    /// Records that all tie, and so are in order already.
    Copy(Vec<Extent>),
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
        if bucket.records <= 1 {
            return self.run(vec![Task::Copy(bucket.extents)], resources);
        } else if cost <= 8 * block {
            return self.run(vec![Task::Sort(bucket.extents)], resources);
        }
        let count = ((cost / (2 * block)) as usize).min(fan_out(resources));
        let splitters = Splitters::sample(&bucket, &self.storage, count, usize::MAX, resources)?;
        let mut buckets = Buckets::new(bucket_memory(resources), resources);
        distribute(bucket, &splitters, &self.storage, &mut buckets, resources)?;
        // Splitters may hold long keys, which must not pile up level by level.
        let is_uniform = splitters.is_uniform.clone();
        drop(splitters);
        self.sort_buckets(buckets, &is_uniform, resources)
    }

    pub fn sort_buckets(
        &mut self,
        mut buckets: Buckets,
        is_uniform: &[bool],
        resources: &Resources,
    ) -> Result<()> {
        if buckets.has_spilled() {
            buckets.spill()?;
        }
        let leaf_limit = |held: usize| {
            (resources.memory.saturating_sub(held) / resources.threads).min(LARGEST_LEAF) as u64
        };
        let expansion = self.storage.expansion();
        let is_large = |bucket: &Bucket, is_uniform: bool, held: usize| {
            !is_uniform && bucket.records > 1 && leaf_cost(bucket, expansion) > leaf_limit(held)
        };
        let mut held = buckets.held();
        let mut list = buckets.finish(is_uniform.len());
        // Distributing a large bucket again takes memory of its own.
        if held > resources.memory / 2
            && list
                .iter()
                .zip(is_uniform)
                .any(|(bucket, &is_uniform)| is_large(bucket, is_uniform, held))
        {
            let mut buckets = Buckets::holding(list, 0, resources);
            buckets.spill()?;
            (list, held) = (buckets.finish(0), 0);
        }

        let mut list: Vec<(Bucket, bool)> =
            list.into_iter().zip(is_uniform.iter().copied()).collect();
        if self.storage.order.is_descending {
            list.reverse();
        }
        let mut tasks = Vec::new();
        for (mut bucket, is_uniform) in list.into_iter().filter(|(bucket, _)| bucket.records > 0) {
            if is_large(&bucket, is_uniform, held) {
                self.run(std::mem::take(&mut tasks), resources)?;
                self.sort_bucket(bucket, &resources.with_memory(resources.memory - held))?;
            } else if bucket.records == 1 {
                tasks.push(Task::Copy(bucket.extents));
            } else if !is_uniform {
                tasks.push(Task::Sort(bucket.extents));
            } else if self.storage.order.is_unique {
                bucket.extents.truncate(1);
                tasks.push(Task::Sort(bucket.extents));
            } else {
                tasks.extend(bucket.into_batches(resources.block_size).map(Task::Copy));
            }
        }
        self.run(tasks, resources)
    }

    fn run(&mut self, tasks: Vec<Task>, resources: &Resources) -> Result<()> {
        let (storage, render) = (&self.storage, self.render);
        let work = |(storage, frames, leaf): &mut (Storage, Frames, Leaf),
                    task: Task,
                    out: &mut Buffer| {
            let (Task::Sort(extents) | Task::Copy(extents)) = &task;
            frames.load_with(|bytes| read_extents(extents, bytes))?;
            out.clear();
            out.room(frames.size());
            if let Task::Sort(extents) = task {
                drop(extents);
                storage.restore_keys(frames);
                frames.select(leaf.sort(frames));
            }
            for index in 0..frames.len() {
                if let Some(ahead) = frames.places.get(index + 8) {
                    prefetch(&frames.bytes.with_slack()[ahead.start as usize]);
                    prefetch(&frames.bytes.with_slack()[ahead.start as usize + ahead.len as usize]);
                }
                render(frames.record(index), out);
            }
            Ok(())
        };
        let new_worker = || (storage.clone(), Frames::new(storage.order), Leaf::default());
        let size = |(Task::Sort(extents) | Task::Copy(extents)): &Task| {
            extents.iter().map(Extent::size).sum()
        };
        let resources = resources.for_tasks_of(tasks.iter().map(size));
        driver::each(tasks, resources.streaming(), new_worker, work, |out| (self.write)(out))
            .map(drop)
    }
}
