//! The sorter: a distribution sort over keys that compare as bytes, the same in memory and on disk.
//!
//! The first few megabytes give a sample, and the sample gives [`Splitters`]. From then on, workers
//! scatter each block into buckets while it is still in cache. At the end each bucket is sorted by
//! itself, in cache again, and the results are written in order; nothing is merged. A bucket that
//! turns out too large is sampled and distributed once more.
//!
//! Buckets keep the order of arrival, so the sort is stable at no cost.

mod climb;
mod finish;
mod frame;
mod leaf;
mod packer;
mod splitters;
mod stem;
mod storage;

use std::sync::{Arc, Mutex, OnceLock, RwLock};

use anyhow::Result;

pub use finish::sort_bucket;
pub use frame::{Frames, Order, Record, WORD_BYTES, is_final, word};
pub use packer::{Packed, Packer, Packers};
pub use splitters::Splitters;
pub use storage::Storage;

use crate::record::Buffer;
use crate::runtime::Resources;
use crate::runtime::buckets::Buckets;
use crate::runtime::driver::POISON;
use climb::Climb;
use finish::Finisher;

/// Blocks to hold back for the sample.
const SAMPLED_BLOCKS: usize = 12;
/// Where only the first records are wanted, the rest are dropped once there are so many times as many.
const SURPLUS: usize = 3;

/// Ends a sort early, once all the records that are wanted have come out.
#[derive(Debug, thiserror::Error)]
#[error("enough records")]
pub struct Enough;

impl Enough {
    pub fn allow(result: Result<()>) -> Result<()> {
        result.or_else(|error| error.downcast().map(|Enough| ()))
    }
}

/// What the workers and the commit share.
#[derive(Default)]
struct Plan {
    storage: Storage,
    splitters: OnceLock<Splitters>,
    /// Held while the splitters are chosen. Blocks packed meanwhile would be left to the commit.
    choosing: Mutex<()>,
    /// Only this many records, from the first, are wanted.
    limit: Option<usize>,
    /// Once `limit` records are known, no later one counts unless it comes before this.
    bound: RwLock<Option<Arc<[u8]>>>,
}

/// Takes packed blocks in order, and gives their records back sorted.
pub struct Sorter {
    packers: Packers,
    /// Until there are splitters, everything is in bucket 0.
    buckets: Buckets,
    packer: Packer,
    /// In `buckets`.
    records: usize,
    /// What came after all that is in `buckets`.
    climb: Climb,
}

/// The rest is for blocks on their way in, and for buckets while they are sorted.
fn bucket_memory(resources: &Resources) -> usize {
    resources.memory / 4 * 3 - (resources.memory / 4).min(16 << 20)
}

fn new_buckets(resources: &Resources) -> Buckets {
    Buckets::striped(bucket_memory(resources), resources)
}

impl Sorter {
    pub fn new(order: Order, resources: &Resources) -> Self {
        Sorter::for_first(None, order.into(), resources)
    }

    /// Like `new`, where only the first `limit` records matter. Some later ones may still come out.
    pub fn for_first(limit: Option<usize>, mut storage: Storage, resources: &Resources) -> Self {
        // Records that come out to be stored again must be whole.
        storage.may_cut_stems &= limit.is_none();
        let packers = Packers {
            plan: Arc::new(Plan { storage, limit, ..Plan::default() }),
            resources: resources.clone(),
        };
        let (packer, buckets) = (packers.make(), new_buckets(resources));
        Sorter { packer, packers, buckets, records: 0, climb: Climb::default() }
    }

    pub fn packers(&self) -> Packers {
        self.packers.clone()
    }

    pub fn add(&mut self, packed: &mut Packed) -> Result<()> {
        let Packers { plan, resources } = &self.packers;
        if let Some((limit, extremes)) = plan.limit.zip(packed.extremes.take())
            && self.climb.goes_on(extremes, plan.storage.order)
            && self.climb.weight + self.buckets.held() <= resources.memory / 2
        {
            self.climb.push(std::mem::take(packed), limit);
            return Ok(());
        }
        self.end_climb()?;
        self.store(packed)
    }

    fn end_climb(&mut self) -> Result<()> {
        while let Some(mut packed) = self.climb.pop() {
            self.store(&mut packed)?;
        }
        Ok(())
    }

    fn store(&mut self, packed: &mut Packed) -> Result<()> {
        let Packers { plan, resources } = &self.packers;
        let is_distributing = plan.splitters.get().is_some();
        if is_distributing && !packed.is_distributed {
            self.packer.load(packed.scattered.stripes.drain(..))?;
            self.packer.pack(packed);
        }
        self.records += packed.scattered.records();
        self.buckets.add(&mut packed.scattered)?;

        let (held, has_spilled) = (self.buckets.held(), self.buckets.has_spilled());
        let sample = (SAMPLED_BLOCKS * resources.block_size).min(resources.memory / 4);
        if let Some(limit) = plan.limit
            && self.records / SURPLUS >= limit.max(1)
            && held <= resources.memory / 3
            && !has_spilled
        {
            self.keep_first(limit)
        } else if !is_distributing && (held > sample || has_spilled) {
            self.start_distributing()
        } else {
            Ok(())
        }
    }

    fn take_buckets(&mut self) -> Buckets {
        std::mem::replace(&mut self.buckets, new_buckets(&self.packers.resources))
    }

    fn start_distributing(&mut self) -> Result<()> {
        let bucket = self.take_buckets().finish(1).swap_remove(0);
        let Packers { plan, resources } = &self.packers;
        let choosing = plan.choosing.lock().expect(POISON);
        // These stay to the end, so they must not hold very long keys.
        let (count, longest) = (splitters::fan_out(resources), resources.block_size);
        let splitters = Splitters::sample(
            &bucket,
            &plan.storage,
            count,
            longest,
            plan.storage.may_cut_stems,
            resources,
        )?;
        let splitters = plan.splitters.get_or_init(|| splitters);
        drop(choosing);
        finish::distribute(bucket, splitters, &plan.storage, &mut self.buckets, resources)
    }

    /// Drops all but the first `limit` records, and makes the last of those the bound.
    fn keep_first(&mut self, limit: usize) -> Result<()> {
        let all = self.take_buckets();
        let Sorter { packers: Packers { plan, resources }, buckets, packer, records, .. } = self;
        *records = 0;
        let keep = |sorted: &[u8]| {
            packer.load([sorted])?;
            let frames = packer.frames();
            frames.places.truncate(limit - *records);
            *records += frames.len();
            if *records == limit {
                let last = frames.compared(frames.len() - 1);
                *plan.bound.write().expect(POISON) = Some(last.bytes().into());
            }
            let mut packed = Packed::default();
            packer.store(plan.splitters.get(), &mut packed);
            buckets.add(&mut packed.scattered)?;
            if *records == limit { Err(Enough.into()) } else { Ok(()) }
        };
        let render = |record: Record, out: &mut Buffer| plan.storage.order.put(record, out);
        let resources = resources.with_memory(resources.memory / 3 * 2);
        Enough::allow(plan.sort(all, &resources, render, keep))
    }

    /// Workers call `render` on each record, and `write` gets what they made, in sorted order.
    pub fn finish(
        mut self,
        render: impl Fn(Record, &mut Buffer) + Sync,
        write: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<()> {
        self.end_climb()?;
        let Sorter { packers: Packers { plan, resources }, buckets, packer, .. } = self;
        drop(packer);
        plan.sort(buckets, &resources, render, write)
    }
}

impl Plan {
    fn sort(
        &self,
        buckets: Buckets,
        resources: &Resources,
        render: impl Fn(Record, &mut Buffer) + Sync,
        mut write: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<()> {
        let render = finish::rendering(render);
        let mut finisher = Finisher::new(self.storage.clone(), &render, &mut write);
        match self.splitters.get() {
            Some(splitters) => {
                finisher.sort_buckets(buckets, &splitters.likenesses, &splitters.stems, resources)
            }
            None => finisher.sort_bucket(buckets.finish(1).swap_remove(0), resources),
        }
    }
}
