//! Deals keyed records into buckets by hash, and puts results back in input order.

use std::sync::Mutex;

use anyhow::Result;

use super::hasher::{Hashed, KeyHasher};
use crate::engine::sort::{Frames, Order, Packed, Packer, Sorter};
use crate::record::{Buffer, OVERRUN, STRIDE, Span, Spans};
use crate::runtime::Resources;
use crate::runtime::buckets::{Bucket, Buckets, Extent, Scatter, Scattered, read_extents};
use crate::runtime::driver::{self, POISON};

/// Records with a key and a value.
pub fn new_frames() -> Frames {
    Frames::new(Order::default())
}

/// Chooses a bucket for each key.
pub struct Deal {
    hasher: KeyHasher,
    count: usize,
    /// Has bucket 0 to itself. No other key goes there.
    isolated: Option<Vec<u8>>,
}

impl Deal {
    pub fn new(resources: &Resources) -> Self {
        Deal::up_to(usize::MAX, resources)
    }

    /// Like `new`, with fewer buckets where about `count` are enough.
    pub fn up_to(count: usize, resources: &Resources) -> Self {
        // More buckets would cut blocks, or spills, into tiny extents.
        Deal::among((resources.memory / resources.block_size).min(count).clamp(4, 512))
    }

    /// For the buckets from 1 to `count`.
    pub fn among(count: usize) -> Self {
        Deal { hasher: KeyHasher::default(), count, isolated: None }
    }

    /// For dealing out a bucket that is too large. No hash can split a heavy key, so the likeliest
    /// is set apart; every other bucket is then sure to be smaller.
    pub fn isolating(bucket: &Bucket, resources: &Resources) -> Result<Self> {
        let mut frames = new_frames();
        frames.load_with(|bytes| bucket.extents[bucket.extents.len() / 2].read(bytes))?;
        // A majority vote, by size.
        let (mut leader, mut lead) = (&[][..], 0);
        for index in 0..frames.len() {
            let (key, size) = (frames.compared(index).bytes(), frames.frame(index).len());
            match key == leader {
                true => lead += size,
                false if size > lead => (leader, lead) = (key, size - lead),
                false => lead -= size,
            }
        }
        Ok(Deal { isolated: Some(leader.to_vec()), ..Deal::new(resources) })
    }

    pub fn bucket_count(&self) -> usize {
        self.count + 1
    }

    /// Fills `buckets` for `count` keys.
    pub fn choose<'a>(&self, count: usize, keys: impl Spans<'a>, buckets: &mut Vec<u32>) {
        let mut hashed = Hashed::new();
        buckets.resize(count, 0);
        for (start, buckets) in (0..).step_by(STRIDE).zip(buckets.chunks_mut(STRIDE)) {
            self.hasher.hash_all(keys, start..start + buckets.len(), &mut hashed);
            for (bucket, &hash) in buckets.iter_mut().zip(&hashed.hashes) {
                *bucket = 1 + ((u64::from(hash) * self.count as u64) >> 32) as u32;
            }
        }
        if let Some(isolated) = &self.isolated {
            let matching = (0..count).filter(|&index| keys.get(index).bytes() == isolated);
            matching.for_each(|index| buckets[index] = 0);
        }
    }

    /// Deals out `bucket`, keeping up to `limit` bytes in memory.
    pub fn split(
        &self,
        bucket: Bucket,
        limit: usize,
        resources: &Resources,
    ) -> Result<Vec<Bucket>> {
        let work = |(): &mut (), batch: &[Extent], dealer: &mut Dealer, out: &mut Scattered| {
            dealer.frames.load_with(|bytes| read_extents(batch, bytes))?;
            dealer.deal(Some(self), out);
            Ok(())
        };
        self.split_by(bucket, limit, resources, || (), work)
    }

    /// Like `split`, and adds to `parts`, which count towards the `limit`.
    pub fn split_into(
        &self,
        parts: &mut [Bucket],
        bucket: Bucket,
        limit: usize,
        resources: &Resources,
    ) -> Result<()> {
        let more = self.split(bucket, limit_within(&*parts, limit), resources)?;
        parts.iter_mut().zip(more).for_each(|(part, more)| part.append(more));
        Ok(())
    }

    /// Like `split`, where `work` deals out each batch of extents.
    pub fn split_by<W: Send>(
        &self,
        bucket: Bucket,
        limit: usize,
        resources: &Resources,
        new_worker: impl Fn() -> W + Sync,
        work: impl Fn(&mut W, &[Extent], &mut Dealer, &mut Scattered) -> Result<()> + Sync,
    ) -> Result<Vec<Bucket>> {
        let mut buckets = Buckets::new(limit, resources);
        let work = |(worker, dealer): &mut (W, Dealer), batch: Vec<Extent>, out: &mut Scattered| {
            work(worker, &batch, dealer, out)
        };
        let limits = resources.for_tasks_of([bucket.largest_extent()]).streaming();
        let batches = bucket.into_batches(resources.block_size);
        let new_worker = || (new_worker(), Dealer::new(resources));
        driver::each(batches, limits, new_worker, work, |out| buckets.add(out))?;
        self.finish(buckets)
    }

    /// Where some of the buckets are on disk the rest follow, to leave the memory for other work.
    pub fn finish(&self, mut buckets: Buckets) -> Result<Vec<Bucket>> {
        if buckets.has_spilled() {
            buckets.spill()?;
        }
        Ok(buckets.finish(self.bucket_count()))
    }
}

/// The limit for splitting one of `buckets`, which were themselves held to `limit`.
pub fn limit_within<'a>(buckets: impl IntoIterator<Item = &'a Bucket>, limit: usize) -> usize {
    limit.saturating_sub(buckets.into_iter().map(Bucket::held).sum()).max(limit / 4)
}

/// A worker's side of a [`Deal`]: push records to `frames`, then `deal` them.
pub struct Dealer {
    pub frames: Frames,
    pub(super) buckets: Vec<u32>,
    pub(super) scatter: Scatter,
}

impl Dealer {
    pub fn new(resources: &Resources) -> Self {
        Dealer { frames: new_frames(), buckets: Vec::new(), scatter: Scatter::new(resources) }
    }

    /// With no `deal`, everything goes to bucket 0.
    pub fn deal(&mut self, deal: Option<&Deal>, out: &mut Scattered) {
        let frames = &self.frames;
        self.buckets.clear();
        match deal {
            Some(deal) => deal.choose(frames.len(), |at| frames.compared(at), &mut self.buckets),
            None => self.buckets.resize(frames.len(), 0),
        }
        self.frames.scatter(&self.buckets, &mut self.scatter, out);
        self.frames.clear();
    }
}

/// Orders the pieces that threads write by their keys. One writer's pieces for one key keep their
/// order.
pub struct Reorder {
    sorter: Mutex<Sorter>,
    batch_size: usize,
}

impl Reorder {
    pub fn new(resources: &Resources) -> Self {
        Reorder {
            sorter: Mutex::new(Sorter::new(Order::default(), resources)),
            batch_size: resources.block_size,
        }
    }

    pub fn writer(&self) -> Writer<'_> {
        let packer = self.sorter.lock().expect(POISON).packers().make();
        Writer { reorder: self, packer, packed: Packed::default() }
    }

    /// Every writer must have been flushed.
    pub fn finish(self, write: impl FnMut(&[u8]) -> Result<()> + Send) -> Result<()> {
        let sorter = self.sorter.into_inner().expect(POISON);
        sorter.finish(|record, out| out.put(record.value), write)
    }
}

pub struct Writer<'a> {
    reorder: &'a Reorder,
    packer: Packer,
    packed: Packed,
}

impl Writer<'_> {
    #[inline(always)]
    pub fn push(&mut self, write_key: impl FnOnce(&mut Buffer), piece: Span) -> Result<()> {
        self.packer.frames().push(write_key, piece);
        self.flush_if_due()
    }

    #[inline(always)]
    fn flush_if_due(&mut self) -> Result<()> {
        if self.packer.frames().size() >= self.reorder.batch_size { self.flush() } else { Ok(()) }
    }

    /// Like `take`, for up to `STRIDE` short pieces that `write` makes, given their index.
    #[inline(always)]
    pub fn take_all(
        &mut self,
        positions: &[u64],
        write: impl Fn(usize, &mut Buffer),
    ) -> Result<()> {
        let (count, mut keys) = (positions.len(), [[0; 8]; STRIDE + OVERRUN / 8]);
        keys.iter_mut().zip(positions).for_each(|(key, it)| *key = it.to_be_bytes());
        let key = |index: usize| Span::within(keys.as_flattened(), 8 * index..8 * index + 8);
        self.packer.frames().extend_in_parts(count, key, write);
        self.flush_if_due()
    }

    /// Takes the contents of `piece`, with a position as the key.
    #[inline]
    pub fn take(&mut self, position: u64, piece: &mut Buffer) -> Result<()> {
        if !piece.is_empty() {
            self.push(|key| key.append(&position.to_be_bytes()), piece.whole())?;
            piece.clear();
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        self.packer.pack(&mut self.packed);
        self.reorder.sorter.lock().expect(POISON).add(&mut self.packed)
    }
}
