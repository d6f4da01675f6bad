//! Records by bucket: in memory up to a limit, then in one unnamed file.
//!
//! A worker groups one block's records with a [`Scatter`]; the commit adds the result to the
//! [`Buckets`]. So each bucket holds its records in input order. What a record is, is up to the
//! caller: an [`Extent`] always holds whole ones.

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use bytes::Bytes;

use super::Resources;
use super::driver::{self, Parcel};
pub use super::scatter::{Run, Scatter, Scattered};
use super::spill::SpillFile;
use crate::record::Buffer;
use crate::sys::prefetch;

/// Some consecutive records of one bucket.
#[derive(Clone)]
pub enum Extent {
    Memory(Bytes),
    /// Compressed where `stored` is less than `len`.
    Disk {
        file: Arc<SpillFile>,
        offset: u64,
        stored: u32,
        len: u32,
    },
}

impl Extent {
    pub fn size(&self) -> usize {
        match self {
            Extent::Memory(bytes) => bytes.len(),
            Extent::Disk { len, .. } => *len as usize,
        }
    }

    /// Adds the records to `out`.
    #[inline]
    pub fn read(&self, out: &mut Buffer) -> Result<()> {
        match self {
            Extent::Memory(bytes) => out.append(bytes),
            Extent::Disk { file, offset, stored, len } if stored == len => {
                file.read(*offset, *len as usize, out)?
            }
            Extent::Disk { file, offset, stored, .. } => {
                let mut packed = Buffer::default();
                file.read(*offset, *stored as usize, &mut packed)?;
                let len = lz4_flex::block::decompress_into(&packed, out.room(self.size()))?;
                out.advance(len);
            }
        }
        Ok(())
    }
}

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
        let in_memory = self.extents.iter().filter(|extent| matches!(extent, Extent::Memory(_)));
        in_memory.map(|extent| extent.size() + size_of::<Extent>()).sum()
    }

    /// Like `into_batches`, and leaves the bucket as it is.
    pub fn batches(&self, size: usize) -> impl Iterator<Item = &[Extent]> + Send {
        let mut extents = &self.extents[..];
        std::iter::from_fn(move || {
            let batch = extents.split_off(..batch_length(extents, size))?;
            (!batch.is_empty()).then_some(batch)
        })
    }

    /// The extents in order, in batches of about `size` bytes.
    pub fn into_batches(self, size: usize) -> impl Iterator<Item = Vec<Extent>> + Send {
        let mut extents = self.extents.into_iter();
        std::iter::from_fn(move || {
            let count = batch_length(extents.as_slice(), size);
            (count > 0).then(|| extents.by_ref().take(count).collect())
        })
    }
}

fn batch_length(extents: &[Extent], size: usize) -> usize {
    let mut total = 0;
    let last = extents.iter().position(|extent| {
        total += extent.size();
        total >= size
    });
    last.map_or(extents.len(), |last| last + 1)
}

/// Replaces the contents of `out` with the records of `extents`.
pub fn read_extents(extents: &[Extent], out: &mut Buffer) -> Result<()> {
    out.clear();
    out.room(extents.iter().map(Extent::size).sum());
    for (index, extent) in extents.iter().enumerate() {
        // Extents are short and far apart, so the processor cannot guess the next.
        if let Some(Extent::Memory(ahead)) = extents.get(index + 3) {
            ahead.iter().step_by(64).take(16).for_each(prefetch);
        }
        extent.read(out)?;
    }
    Ok(())
}

pub struct Buckets {
    buckets: Vec<Bucket>,
    held: usize,
    limit: usize,
    spill: Arc<OnceLock<Arc<SpillFile>>>,
    has_spilled: bool,
    resources: Resources,
}

/// Extents on their way to disk: the bucket, the stored length and the real length of each.
#[derive(Default)]
struct Outgoing(Buffer, Vec<(usize, u32, u32)>);

impl Parcel for Outgoing {
    fn weight(&self) -> usize {
        self.0.weight()
    }
}

impl Buckets {
    /// Spills past `limit` bytes. There are as many buckets as the records call for.
    pub fn new(limit: usize, resources: &Resources) -> Self {
        Buckets {
            buckets: Vec::new(),
            held: 0,
            limit,
            spill: Arc::default(),
            has_spilled: false,
            resources: resources.clone(),
        }
    }

    /// Takes over buckets that were filled elsewhere, so that they can be spilled.
    pub fn holding(buckets: Vec<Bucket>, limit: usize, resources: &Resources) -> Self {
        let held = buckets.iter().map(Bucket::held).sum();
        Buckets { buckets, held, ..Buckets::new(limit, resources) }
    }

    /// Empty buckets that spill to the same file as these.
    pub fn sibling(&self, limit: usize) -> Self {
        Buckets { spill: self.spill.clone(), ..Buckets::new(limit, &self.resources) }
    }

    /// Adds the records of `later` after these, whatever the limit.
    pub fn append(&mut self, later: Buckets) -> Result<()> {
        // In each bucket, what is on disk comes first.
        if later.has_spilled {
            self.spill()?;
            self.has_spilled = true;
        }
        self.held += later.held;
        let count = self.buckets.len().max(later.buckets.len());
        self.buckets.resize_with(count, Bucket::default);
        for (bucket, more) in self.buckets.iter_mut().zip(later.buckets) {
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
        let mut bytes = std::mem::take(&mut scattered.bytes);
        self.held += bytes.len() + scattered.runs.len() * 2 * size_of::<Extent>();
        for run in scattered.runs.drain(..) {
            if self.buckets.len() <= run.bucket as usize {
                self.buckets.resize_with(run.bucket as usize + 1, Bucket::default);
            }
            let bucket = &mut self.buckets[run.bucket as usize];
            bucket.extents.push(Extent::Memory(bytes.split_to(run.len)));
            bucket.bytes += run.len as u64;
            bucket.records += u64::from(run.records);
        }
        if self.held > self.limit { self.spill() } else { Ok(()) }
    }

    /// Moves everything to disk, joining each bucket's short extents into long ones.
    pub fn spill(&mut self) -> Result<()> {
        if self.held == 0 {
            return Ok(());
        }
        let file = match self.spill.get() {
            Some(file) => file,
            None => {
                let file = Arc::new(SpillFile::create(&self.resources)?);
                self.spill.get_or_init(|| file)
            }
        }
        .clone();
        self.has_spilled = true;
        let size = 2 * self.resources.block_size;
        let (mut tasks, mut filled) = (Vec::<Vec<(usize, Vec<Extent>)>>::new(), size);
        for (index, bucket) in self.buckets.iter_mut().enumerate() {
            let first =
                bucket.extents.iter().position(|extent| matches!(extent, Extent::Memory(_)));
            let extents = bucket.extents.split_off(first.unwrap_or(bucket.extents.len()));
            for batch in (Bucket { extents, ..Bucket::default() }).into_batches(size) {
                if filled >= size {
                    tasks.push(Vec::new());
                    filled = 0;
                }
                filled += batch.iter().map(Extent::size).sum::<usize>();
                tasks.last_mut().expect("one was just added").push((index, batch));
            }
        }
        let compresses = self.resources.compress_temp;
        let gather = |raw: &mut Buffer,
                      task: Vec<(usize, Vec<Extent>)>,
                      Outgoing(bytes, extents): &mut Outgoing| {
            bytes.clear();
            for (bucket, batch) in task {
                let raw: &[u8] = match &batch[..] {
                    [Extent::Memory(whole)] => whole,
                    _ => read_extents(&batch, raw).map(|()| &raw[..])?,
                };
                let room = bytes.room(lz4_flex::block::get_maximum_output_size(raw.len()));
                let packed =
                    compresses.then(|| lz4_flex::block::compress_into(raw, room)).transpose()?;
                let stored = packed.filter(|&stored| stored < raw.len());
                match stored {
                    Some(stored) => bytes.advance(stored),
                    None => bytes.append(raw),
                }
                extents.push((
                    bucket,
                    stored.unwrap_or(raw.len()).try_into()?,
                    raw.len().try_into()?,
                ));
            }
            Ok(())
        };
        let extents = tasks.iter().flatten().flat_map(|(_, batch)| batch);
        let resources = self.resources.for_tasks_of(extents.map(Extent::size));
        driver::each(
            tasks,
            // Memory is at its fullest now, so nothing waits beyond one task for each thread.
            driver::Limits { threads: resources.threads, window: 0 },
            Buffer::default,
            gather,
            |Outgoing(bytes, extents)| {
                let mut offset = file.append(bytes)?;
                for (bucket, stored, len) in extents.drain(..) {
                    self.buckets[bucket].extents.push(Extent::Disk {
                        file: file.clone(),
                        offset,
                        stored,
                        len,
                    });
                    offset += u64::from(stored);
                }
                Ok(())
            },
        )?;
        self.held = 0;
        Ok(())
    }

    /// The buckets by number: at least `count` of them.
    pub fn finish(mut self, count: usize) -> Vec<Bucket> {
        self.buckets.resize_with(count.max(self.buckets.len()), Bucket::default);
        self.buckets
    }
}
