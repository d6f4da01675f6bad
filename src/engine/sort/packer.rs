//! A worker's side of a [`super::Sorter`], which groups a block's records by bucket.

use std::sync::Arc;

use anyhow::Result;

use super::Plan;
use super::climb::Extremes;
use super::frame::Frames;
use super::leaf::Leaf;
use super::splitters::Splitters;
use super::storage::Storage;
use crate::record::{BULKY, Buffer};
use crate::runtime::Resources;
use crate::runtime::buckets::{Scatter, Scattered};
use crate::runtime::driver::{POISON, Parcel};

/// Makes [`Packer`]s on any thread.
#[derive(Clone)]
pub struct Packers {
    pub(super) plan: Arc<Plan>,
    pub(super) resources: Resources,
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
        }
    }
}

/// Push a block's records to `frames`, then `pack` them.
pub struct Packer {
    plan: Arc<Plan>,
    storage: Storage,
    frames: Frames,
    buckets: Vec<u32>,
    scatter: Scatter,
    leaf: Leaf,
}

/// One block's records, on their way to [`super::Sorter::add`].
#[derive(Default)]
pub struct Packed {
    pub(super) scattered: Scattered,
    pub(super) is_distributed: bool,
    /// Where only the first records are wanted, and each one counts.
    pub(super) extremes: Option<Extremes>,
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
        let plan = self.plan.clone();
        if let Some(limit) = plan.limit {
            self.prune(limit);
            let may_climb = !self.storage.order.is_unique && self.frames.size() < BULKY;
            out.extremes = may_climb.then(|| Extremes::of(&self.frames)).flatten();
        }
        let splitters = plan.splitters.get().or_else(|| {
            let _chosen = plan.choosing.lock().expect(POISON);
            plan.splitters.get()
        });
        self.store(splitters, out);
    }

    /// Replaces the records with ones that were stored before.
    pub(super) fn load(&mut self, stored: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<()> {
        self.frames.load_with(|bytes| {
            stored.into_iter().for_each(|piece| bytes.append(piece.as_ref()));
            Ok(())
        })?;
        self.storage.restore_keys(&mut self.frames);
        Ok(())
    }

    /// Like `pack`, and drops nothing.
    pub(super) fn store(&mut self, splitters: Option<&Splitters>, out: &mut Packed) {
        out.is_distributed = splitters.is_some();
        self.buckets.clear();
        match splitters {
            Some(splitters) => splitters.prepare(&mut self.frames, &mut self.buckets),
            None => self.buckets.resize(self.frames.len(), 0),
        }
        self.storage.store(&mut self.frames, &self.buckets, &mut self.scatter, &mut out.scattered);
    }

    /// Drops the records that cannot be among the first `limit`.
    fn prune(&mut self, limit: usize) {
        let order = self.storage.order;
        if let Some(bound) = self.plan.bound.read().expect(POISON).clone() {
            let bound = Buffer::from(&bound[..]);
            self.frames.retain(|compared| order.precedes(compared, bound.whole()));
        }
        if self.frames.len() > limit {
            self.frames.select(self.leaf.sort(&self.frames).take(limit));
        }
    }
}
