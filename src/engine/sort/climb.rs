//! Where only the first records are wanted, and each block beats the earlier ones, as the latest
//! lines of a log do. No record can be dropped on sight then, but whole blocks can be a little later.

use std::collections::VecDeque;

use super::frame::{Frames, Order};
use super::packer::Packed;
use crate::runtime::driver::Parcel;

/// The compared bytes of a block's first and last record, in sorted order.
pub(super) struct Extremes {
    best: Vec<u8>,
    worst: Vec<u8>,
}

impl Extremes {
    pub fn of(frames: &Frames) -> Option<Self> {
        let (order, mut all) = (frames.order, (0..frames.len()).map(|at| frames.compared(at)));
        let mut best = all.next()?;
        let mut worst = best;
        for compared in all {
            if order.precedes(compared, best) {
                best = compared;
            } else if order.precedes(worst, compared) {
                worst = compared;
            }
        }
        Some(Extremes { best: best.bytes().into(), worst: worst.bytes().into() })
    }
}

/// Blocks that wait to be sorted. Each beats all the earlier ones but its neighbour, with which it
/// may overlap.
#[derive(Default)]
pub(super) struct Climb {
    blocks: VecDeque<Packed>,
    records: usize,
    pub weight: usize,
    /// The best of the latest block, and of all those before it.
    latest: Option<Vec<u8>>,
    earlier: Option<Vec<u8>>,
}

impl Climb {
    /// Whether a block with these extremes may follow. Every block must be shown, in order.
    pub fn goes_on(&mut self, Extremes { best, worst }: Extremes, order: Order) -> bool {
        let goes_on = self.earlier.as_ref().is_some_and(|it| order.compare(&worst, it).is_lt());
        let both = self.earlier.take().into_iter().chain(self.latest.replace(best));
        self.earlier = both.min_by(|a, b| order.compare(a, b));
        goes_on
    }

    /// Adds a block, and drops those that `limit` records are known to beat.
    pub fn push(&mut self, packed: Packed, limit: usize) {
        self.records += packed.scattered.records();
        self.weight += packed.weight();
        self.blocks.push_back(packed);
        while self.blocks.len() > 2 && self.records - self.records_in_first(2) >= limit {
            self.pop();
        }
    }

    fn records_in_first(&self, count: usize) -> usize {
        self.blocks.range(..count).map(|block| block.scattered.records()).sum()
    }

    /// The earliest block.
    pub fn pop(&mut self) -> Option<Packed> {
        let packed = self.blocks.pop_front()?;
        self.records -= packed.scattered.records();
        self.weight -= packed.weight();
        Some(packed)
    }
}
