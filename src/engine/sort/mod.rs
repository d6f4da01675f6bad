//! The sorter: a distribution sort over keys that compare as bytes, the same in memory and on disk.
//!
//! The first few megabytes give a sample, and the sample gives [`Splitters`]. From then on, workers
//! scatter each block into buckets while it is still in cache. At the end each bucket is sorted by
//! itself, in cache again, and the results are written in order; nothing is merged. A bucket that
//! turns out too large is sampled and distributed once more.
//!
//! Buckets keep the order of arrival, so the sort is stable at no cost.

mod finish;
mod frame;
mod leaf;
mod splitters;
mod stem;
mod storage;

use std::sync::{Arc, Mutex, OnceLock, RwLock};

use anyhow::Result;

pub use finish::sort_bucket;
pub use frame::{Frames, Order, Record};
pub use splitters::Splitters;
pub use storage::Storage;

use crate::record::Buffer;
use crate::runtime::Resources;
use crate::runtime::buckets::{Bucket, Buckets, Scatter, Scattered};
use crate::runtime::driver::{POISON, Parcel};
use leaf::Leaf;

/// Blocks to hold back for the sample.
const SAMPLED_BLOCKS: usize = 12;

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

/// Makes [`Packer`]s on any thread.
#[derive(Clone)]
pub struct Packers {
    plan: Arc<Plan>,
    resources: Resources,
}

impl Packers {
    pub fn make(&self) -> Packer {
        Packer {
            plan: self.plan.clone(),
            storage: self.plan.storage.clone(),
            frames: Frames::new(self.plan.storage.order),
            buckets: Vec::new(),
            scatter: Scatter::new(&self.resources),
            leaf: Leaf::default(),
            blocks_to_pass: 0,
        }
    }
}

/// A worker's side of a [`Sorter`]: push a block's records to `frames`, then `pack` them.
pub struct Packer {
    plan: Arc<Plan>,
    storage: Storage,
    frames: Frames,
    buckets: Vec<u32>,
    scatter: Scatter,
    leaf: Leaf,
    /// Before repeats are looked for again.
    blocks_to_pass: usize,
}

/// One block's records, on their way to [`Sorter::add`].
#[derive(Default)]
pub struct Packed {
    scattered: Scattered,
    is_distributed: bool,
}

impl Parcel for Packed {
    fn weight(&self) -> usize {
        self.scattered.weight()
    }
}

impl Packer {
    /// The records to be packed next.
    #[inline(always)]
    pub fn frames(&mut self) -> &mut Frames {
        &mut self.frames
    }

    pub fn pack(&mut self, out: &mut Packed) {
        if let Some(limit) = self.plan.limit {
            self.prune(limit);
        } else if self.storage.order.is_unique {
            self.drop_repeats();
        }
        let splitters = self.plan.splitters.get().or_else(|| {
            let _chosen = self.plan.choosing.lock().expect(POISON);
            self.plan.splitters.get()
        });
        out.is_distributed = splitters.is_some();
        self.buckets.clear();
        match splitters {
            Some(splitters) => splitters.prepare(&mut self.frames, &mut self.buckets),
            None => self.buckets.resize(self.frames.len(), 0),
        }
        self.storage.store(&mut self.frames, &self.buckets, &mut self.scatter, &mut out.scattered);
    }

    /// Sorting a block for this pays only where most of it goes, so otherwise it is seldom tried.
    fn drop_repeats(&mut self) {
        if self.blocks_to_pass > 0 {
            self.blocks_to_pass -= 1;
            return;
        }
        let count = self.frames.len();
        self.frames.select(self.leaf.sort(&self.frames));
        self.blocks_to_pass = if self.frames.len() > count / 2 { 32 } else { 0 };
    }

    /// Drops the records that cannot be among the first `limit`.
    fn prune(&mut self, limit: usize) {
        let order = self.storage.order;
        if let Some(bound) = self.plan.bound.read().expect(POISON).clone() {
            self.frames.retain(|compared| order.compare(compared, &bound).is_le());
        }
        if self.frames.len() > limit {
            self.frames.select(self.leaf.sort(&self.frames).take(limit));
        }
    }
}

/// Takes packed blocks in order, and gives their records back sorted.
pub struct Sorter {
    packers: Packers,
    /// Until there are splitters, everything is in bucket 0.
    buckets: Buckets,
    packer: Packer,
    /// Records taken in since the last pruning.
    unpruned: usize,
}

/// The rest is for blocks on their way in, and for buckets while they are sorted.
fn bucket_memory(resources: &Resources) -> usize {
    resources.memory / 4 * 3 - (resources.memory / 4).min(16 << 20)
}

impl Sorter {
    pub fn new(order: Order, resources: &Resources) -> Self {
        Sorter::for_first(None, order.into(), resources)
    }

    /// Like `new`, where only the first `limit` records matter. Some later ones may still come out.
    pub fn for_first(limit: Option<usize>, storage: Storage, resources: &Resources) -> Self {
        let packers = Packers {
            plan: Arc::new(Plan { storage, limit, ..Plan::default() }),
            resources: resources.clone(),
        };
        let buckets = Buckets::striped(bucket_memory(resources), resources);
        Sorter { packer: packers.make(), packers, buckets, unpruned: 0 }
    }

    pub fn packers(&self) -> Packers {
        self.packers.clone()
    }

    pub fn add(&mut self, packed: &mut Packed) -> Result<()> {
        let Packers { plan, resources } = &self.packers;
        if plan.splitters.get().is_some() {
            if !packed.is_distributed {
                let Packer { storage, frames, .. } = &mut self.packer;
                frames.load_with(|bytes| {
                    packed.scattered.stripes.drain(..).for_each(|stripe| bytes.append(&stripe));
                    Ok(())
                })?;
                storage.restore_keys(frames);
                self.packer.pack(packed);
            }
            return self.buckets.add(&mut packed.scattered);
        }
        self.unpruned +=
            packed.scattered.runs.iter().map(|run| run.records as usize).sum::<usize>();
        self.buckets.add(&mut packed.scattered)?;
        let patience = match plan.limit {
            Some(limit) if self.unpruned > limit => return self.tighten_bound(limit),
            Some(_) => resources.memory / 32,
            None => (SAMPLED_BLOCKS * resources.block_size).min(resources.memory / 4),
        };
        if self.buckets.held() > patience || self.buckets.has_spilled() {
            self.start_distributing()
        } else {
            Ok(())
        }
    }

    fn take_undistributed(&mut self) -> Bucket {
        let resources = &self.packers.resources;
        let fresh = Buckets::striped(bucket_memory(resources), resources);
        std::mem::replace(&mut self.buckets, fresh).finish(1).swap_remove(0)
    }

    fn start_distributing(&mut self) -> Result<()> {
        let bucket = self.take_undistributed();
        let Packers { plan, resources } = &self.packers;
        let choosing = plan.choosing.lock().expect(POISON);
        // These stay to the end, so they must not hold very long keys.
        let (count, longest) = (splitters::fan_out(resources), resources.block_size);
        let splitters = Splitters::sample(
            &bucket,
            &plan.storage,
            count,
            longest,
            plan.storage.has_bare_lines,
            resources,
        )?;
        let splitters = plan.splitters.get_or_init(|| splitters);
        drop(choosing);
        finish::distribute(bucket, splitters, &plan.storage, &mut self.buckets, resources)
    }

    fn tighten_bound(&mut self, limit: usize) -> Result<()> {
        let bucket = self.take_undistributed();
        let Packer { storage, frames, leaf, plan, .. } = &mut self.packer;
        storage.load(&bucket.extents, frames)?;
        frames.select(leaf.sort(frames).take(limit));
        if let Some(last) = limit.checked_sub(1).filter(|_| frames.len() == limit) {
            *plan.bound.write().expect(POISON) = Some(frames.compared(last).bytes().into());
        }
        self.unpruned = 0;
        let mut packed = Packed::default();
        self.packer.pack(&mut packed);
        self.buckets.add(&mut packed.scattered)
    }

    /// Workers call `render` on each record, and `write` gets what they made, in sorted order.
    pub fn finish(
        self,
        render: impl Fn(Record, &mut Buffer) + Sync,
        mut write: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<()> {
        let Sorter { packers: Packers { plan, resources }, buckets, packer, .. } = self;
        drop(packer);
        let mut finisher = finish::Finisher::new(plan.storage.clone(), &render, &mut write);
        match plan.splitters.get() {
            Some(splitters) => {
                finisher.sort_buckets(buckets, &splitters.likenesses, &splitters.stems, &resources)
            }
            None => finisher.sort_bucket(buckets.finish(1).swap_remove(0), &resources),
        }
    }
}
