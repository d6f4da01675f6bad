//! Records by bucket: in memory up to a limit, then in unnamed files.
//!
//! A worker groups one block's records with a [`Scatter`]; the commit adds the result to the
//! [`Buckets`]. So each bucket holds its records in input order. What a record is, is up to the
//! caller: an [`Extent`] always holds whole ones.
//!
//! Neighbouring buckets form a *stripe*. In a large job each stripe has memory, or a file, of its
//! own, which goes back to the system as soon as its buckets have been read.

use std::sync::{Arc, OnceLock};

use anyhow::Result;

use super::Resources;
use super::driver::{self, Parcel};
use super::extent::OpenShelf;
pub use super::extent::{Extent, read_extents};
use super::scatter::{MOST_STRIPES, STRIPE, by_stripe};
pub use super::scatter::{Record, Run, Scatter, Scattered};
use super::spill::SpillFile;
use crate::record::Buffer;
use crate::sys::file::spare_descriptors;

/// With room for its list to grow.
const EXTENT_COST: usize = 2 * size_of::<Extent>();

#[derive(Clone, Default)]
pub struct Bucket {
    pub extents: Vec<Extent>,
    pub bytes: u64,
    pub records: u64,
}

impl Bucket {
    /// Adds the records of `later` after these.
    pub fn append(&mut self, mut later: Bucket) {
        self.extents.append(&mut later.extents);
        self.bytes += later.bytes;
        self.records += later.records;
    }

    /// The most that must be read at once.
    pub fn largest_extent(&self) -> usize {
        self.extents.iter().map(Extent::size).max().unwrap_or(0)
    }

    /// The bytes that are in memory.
    pub fn held(&self) -> usize {
        self.extents.iter().filter_map(Extent::held).sum()
    }

    /// Like `into_batches`, and leaves the bucket as it is.
    pub fn batches(&self, size: usize) -> impl Iterator<Item = &[Extent]> + Send {
        let mut extents = &self.extents[..];
        std::iter::from_fn(move || {
            let batch = extents.split_off(..batch_length(extents, size, Extent::size))?;
            (!batch.is_empty()).then_some(batch)
        })
    }

    /// The extents in order, in batches of about `size` bytes.
    pub fn into_batches(self, size: usize) -> impl Iterator<Item = Vec<Extent>> + Send {
        in_batches(self.extents, size, Extent::size)
    }
}

/// The items in order, in batches that each end once their sizes reach `size`.
pub fn in_batches<T: Send>(
    items: Vec<T>,
    size: usize,
    size_of: fn(&T) -> usize,
) -> impl Iterator<Item = Vec<T>> + Send {
    let mut items = items.into_iter();
    std::iter::from_fn(move || {
        let count = batch_length(items.as_slice(), size, size_of);
        (count > 0).then(|| items.by_ref().take(count).collect())
    })
}

fn batch_length<T>(items: &[T], size: usize, size_of: fn(&T) -> usize) -> usize {
    let mut total = 0;
    let last = items.iter().position(|item| {
        total += size_of(item);
        total >= size
    });
    last.map_or(items.len(), |last| last + 1)
}

pub struct Buckets {
    buckets: Vec<Bucket>,
    /// For each stripe, the latest records, which are not among the extents yet.
    shelves: Vec<OpenShelf>,
    held: usize,
    limit: usize,
    /// One for each stripe, and the last for all the rest.
    files: Arc<[OnceLock<Arc<SpillFile>>]>,
    has_spilled: bool,
    resources: Resources,
}

/// What goes to disk in one write: batches of extents, each with its bucket.
type Load = Vec<(usize, Vec<Extent>)>;

/// Extents that are on disk now, each with its bucket.
#[derive(Default)]
struct Spilled(Vec<(usize, Extent)>);

impl Parcel for Spilled {
    fn weight(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

impl Buckets {
    /// Spills past `limit` bytes. There are as many buckets as the records call for.
    pub fn new(limit: usize, resources: &Resources) -> Self {
        Buckets {
            buckets: Vec::new(),
            shelves: Vec::new(),
            held: 0,
            limit,
            files: [OnceLock::new()].into(),
            has_spilled: false,
            resources: resources.clone(),
        }
    }

    /// Like `new`, with a file for each stripe where descriptors are plentiful. A file takes one
    /// writer at a time, so these also spill faster.
    pub fn striped(limit: usize, resources: &Resources) -> Self {
        let count = (spare_descriptors(resources.threads) / 32).clamp(1, MOST_STRIPES);
        Buckets { files: vec![OnceLock::new(); count].into(), ..Buckets::new(limit, resources) }
    }

    /// Takes over buckets that were filled elsewhere, so that they can be spilled.
    pub fn holding(buckets: Vec<Bucket>, limit: usize, resources: &Resources) -> Self {
        let held = buckets.iter().map(Bucket::held).sum();
        Buckets { buckets, held, ..Buckets::new(limit, resources) }
    }

    /// Empty buckets that spill to the same files as these.
    pub fn sibling(&self, limit: usize) -> Self {
        Buckets { files: self.files.clone(), ..Buckets::new(limit, &self.resources) }
    }

    /// Adds the records of `later` after these, whatever the limit.
    pub fn append(&mut self, later: Buckets) -> Result<()> {
        // In each bucket, what is on disk comes first.
        if later.has_spilled {
            self.spill()?;
            self.has_spilled = true;
        }
        self.close_shelves();
        self.held += later.held;
        let later = later.finish(0);
        self.buckets.resize_with(self.buckets.len().max(later.len()), Bucket::default);
        for (bucket, more) in self.buckets.iter_mut().zip(later) {
            bucket.append(more);
        }
        Ok(())
    }

    /// The bytes that are in memory.
    pub fn held(&self) -> usize {
        self.held
    }

    pub fn has_spilled(&self) -> bool {
        self.has_spilled
    }

    pub fn add(&mut self, scattered: &mut Scattered) -> Result<()> {
        let count = scattered.runs.last().map_or(0, |run| run.bucket as usize + 1);
        if self.buckets.len() < count {
            self.buckets.resize_with(count, Bucket::default);
        }
        self.shelves.resize_with(self.buckets.len().div_ceil(STRIPE as usize), OpenShelf::default);
        for ((stripe, runs), bytes) in by_stripe(&scattered.runs).zip(scattered.stripes.drain(..)) {
            for run in runs {
                let bucket = &mut self.buckets[run.bucket as usize];
                bucket.bytes += run.len as u64;
                bucket.records += u64::from(run.records);
            }
            self.held += bytes.len() + OpenShelf::overhead(runs.len());
            // Until the shelf is closed, each run may yet need an extent.
            self.held += runs.len() * EXTENT_COST;
            self.shelves[stripe].add(bytes, runs)?;
            if self.shelves[stripe].is_full((self.resources.memory / 16).min(4 << 20)) {
                self.close_shelf(stripe);
            }
        }
        scattered.runs.clear();
        if self.held > self.limit { self.spill() } else { Ok(()) }
    }

    fn close_shelf(&mut self, stripe: usize) {
        let buckets = &mut self.buckets[stripe * STRIPE as usize..];
        let mut spare = self.shelves[stripe].pieces() * EXTENT_COST;
        self.shelves[stripe].close(self.resources.block_size / 4, |bucket, extent| {
            buckets[bucket].extents.push(extent);
            spare -= EXTENT_COST;
        });
        self.held -= spare;
    }

    fn close_shelves(&mut self) {
        (0..self.shelves.len()).for_each(|stripe| self.close_shelf(stripe));
    }

    /// Moves everything to disk, joining each bucket's short extents into long ones.
    pub fn spill(&mut self) -> Result<()> {
        if self.held == 0 {
            return Ok(());
        }
        let loads = self.take_loads()?;
        let extents = loads.iter().flat_map(|(_, load)| load).flat_map(|(_, batch)| batch);
        let resources = self.resources.for_tasks_of(extents.map(Extent::size));
        driver::each(
            loads,
            resources.streaming(),
            Default::default,
            |buffers, (file, load), out| write(&load, &file, resources.compress_temp, buffers, out),
            |Spilled(extents)| {
                extents.drain(..).for_each(|(at, extent)| self.buckets[at].extents.push(extent));
                Ok(())
            },
        )?;
        (self.held, self.has_spilled) = (0, true);
        Ok(())
    }

    /// Takes out all that is in memory. The files take turns, so that threads write different ones.
    fn take_loads(&mut self) -> Result<Vec<(Arc<SpillFile>, Load)>> {
        self.close_shelves();
        let size = 2 * self.resources.block_size;
        let mut queues = vec![Load::new(); self.files.len()];
        for (index, bucket) in self.buckets.iter_mut().enumerate() {
            let on_disk = bucket.extents.partition_point(|extent| extent.held().is_none());
            let batches = in_batches(bucket.extents.split_off(on_disk), size, Extent::size);
            queues[(index / STRIPE as usize).min(self.files.len() - 1)]
                .extend(batches.map(|batch| (index, batch)));
        }
        let mut turns = Vec::new();
        for (file, queue) in self.files.iter().zip(queues) {
            let loads = in_batches(queue, size, |(_, batch)| batch.iter().map(Extent::size).sum());
            for (turn, load) in loads.enumerate() {
                let file = match file.get() {
                    Some(file) => file,
                    None => SpillFile::create(&self.resources)
                        .map(|created| file.get_or_init(|| Arc::new(created)))?,
                };
                turns.push((turn, (file.clone(), load)));
            }
        }
        turns = super::heap_sorted_by(turns, |(turn, _)| *turn);
        Ok(turns.into_iter().map(|(_, load)| load).collect())
    }

    /// The buckets by number: at least `count` of them.
    pub fn finish(mut self, count: usize) -> Vec<Bucket> {
        self.close_shelves();
        self.buckets.resize_with(count.max(self.buckets.len()), Bucket::default);
        self.buckets
    }
}

/// Makes each batch of `load` one extent of `file`.
fn write(
    load: &Load,
    file: &Arc<SpillFile>,
    compresses: bool,
    (bytes, packed): &mut (Buffer, Buffer),
    Spilled(out): &mut Spilled,
) -> Result<()> {
    bytes.clear();
    let mut sizes = Vec::with_capacity(load.len());
    for (bucket, batch) in load {
        let start = bytes.len();
        batch.iter().try_for_each(|extent| extent.read(bytes))?;
        let len = bytes.len() - start;
        if compresses {
            let room = packed.room(lz4_flex::block::get_maximum_output_size(len));
            let stored = lz4_flex::block::compress_into(&bytes[start..], room)?;
            if stored < len {
                bytes.truncate(start);
                bytes.append(&room[..stored]);
            }
        }
        sizes.push((*bucket, u32::try_from(bytes.len() - start)?, u32::try_from(len)?));
    }
    let mut offset = file.append(bytes)?;
    for (bucket, stored, len) in sizes {
        out.push((bucket, Extent::Disk { file: file.clone(), offset, stored, len }));
        offset += u64::from(stored);
    }
    Ok(())
}
