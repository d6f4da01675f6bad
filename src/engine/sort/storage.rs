//! What the buckets keep of a record. A key that was made from a line can be made again, so long
//! ones are left out: a line is then held once, and its key only while its bucket is sorted.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;

use super::frame::{Frames, Order};
use super::stem::Stem;
use crate::record::key::KeyEncoder;
use crate::record::{BULKY, Rows};
use crate::runtime::buckets::{Bucket, Extent, Scatter, Scattered, read_extents};

/// Keys of up to this many bytes, on average, are cheaper to keep than to make again.
const SHORT_KEY: usize = 32;

/// Each worker has a clone.
#[derive(Clone, Default)]
pub struct Storage {
    pub(super) order: Order,
    lines: Option<Lines>,
    /// Only where records are lines with no keys, and are rendered by appending them.
    pub(super) may_cut_stems: bool,
    /// The most bytes that rendering adds to a record.
    growth: usize,
    /// The most times that a block shrank by losing its keys; 0 while none has lost them.
    shrinkage: Arc<AtomicUsize>,
}

#[derive(Clone)]
struct Lines {
    encoder: KeyEncoder,
    separator: u8,
    rows: Rows,
}

impl From<Order> for Storage {
    fn from(order: Order) -> Self {
        Storage { order, ..Storage::default() }
    }
}

impl Storage {
    /// For records from [`Frames::load_lines`]. When they are rendered, they may lack their keys.
    pub fn of_lines(order: Order, encoder: &KeyEncoder, separator: u8) -> Self {
        let lines = Lines { encoder: encoder.clone(), separator, rows: Rows::default() };
        let has_bare_lines = encoder.keys().is_empty();
        let lines = (!has_bare_lines).then_some(lines);
        Storage { lines, may_cut_stems: has_bare_lines, ..order.into() }
    }

    /// For records to which rendering adds up to `growth` bytes.
    pub fn growing_by(order: Order, growth: usize) -> Self {
        Storage { growth, ..order.into() }
    }

    /// How much more than their stored size the records of `bucket` may take once they are rendered.
    pub(super) fn missing_from(&self, bucket: &Bucket, stem: &Stem) -> u64 {
        bucket.records * (self.growth + stem.span().len()) as u64
    }

    /// How many times its stored size a bucket may take once it is loaded.
    pub(super) fn expansion(&self) -> usize {
        // One more for the lines from which the keys are made.
        self.shrinkage.load(Ordering::Relaxed) + 1
    }

    /// Empties `frames` into `out`. `buckets` has the bucket of each record.
    pub(super) fn store(
        &self,
        frames: &mut Frames,
        buckets: &[u32],
        scatter: &mut Scatter,
        out: &mut Scattered,
    ) {
        let allowance = SHORT_KEY * frames.len();
        if self.lines.is_some() && frames.size() > 2 * allowance {
            let keys: usize = frames.records().map(|record| record.key.len()).sum();
            if keys > allowance {
                let lines: usize = frames.records().map(|record| record.value.len() + 2).sum();
                let shrinkage = 1 + keys.div_ceil(lines);
                self.shrinkage.fetch_max(shrinkage, Ordering::Relaxed);
                frames.drop_keys();
            }
        }
        frames.scatter(buckets, scatter, out);
        frames.release();
    }

    /// Replaces `frames` with stored records, keys and all.
    pub(super) fn load(&mut self, extents: &[Extent], frames: &mut Frames) -> Result<()> {
        frames.load_with(|bytes| read_extents(extents, bytes))?;
        self.restore_keys(frames);
        Ok(())
    }

    pub(super) fn restore_keys(&mut self, frames: &mut Frames) {
        if self.expansion() > 1
            && let Some(Lines { encoder, separator, rows }) = &mut self.lines
            && frames.records().any(|record| record.key.is_empty())
        {
            rows.text.clear();
            rows.text.room(frames.size());
            frames.records().for_each(|record| rows.text.put_then(record.value, b'\n'));
            rows.index(*separator);
            frames.load_lines(rows, encoder);
            if rows.text.len() > BULKY {
                *rows = Rows::default();
            }
        }
    }
}
