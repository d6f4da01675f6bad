//! Narrows a long list of numbers down to those near some ranks: one pass counts them into bins,
//! and another keeps the bins that matter. Rounding keeps the order, so no result depends on it.

use anyhow::Result;

use super::entry::{Entries, Entry};
use super::number_entry::double_of;
use crate::engine::group::long_list::LongList;
use crate::record::{Buffer, Span};
use crate::runtime::buckets::{Bucket, read_extents};

const BINS: usize = 2048;
/// The sample has this many values from each of as many places.
const SAMPLED: usize = 32;
/// The share of the sample that the bins cover beyond the wanted ones, on either side.
const MARGIN: f64 = 0.1;

/// Equal steps. The first and the last also take all that lies beyond.
#[derive(Clone, Copy)]
struct Steps {
    low: f64,
    per_unit: f64,
}

impl Steps {
    /// For the values from the `first` share of the list to the `last`.
    fn sampled(list: LongList, [first, last]: [f64; 2]) -> Result<Self> {
        let (extents, mut piece, mut sample) =
            (&list.bucket.extents, Buffer::default(), Vec::new());
        for extent in extents.chunks(extents.len().div_ceil(SAMPLED).max(1)) {
            read_extents(&extent[..1], &mut piece)?;
            sample.extend(Entries(piece.whole()).take(SAMPLED).map(double_of));
        }
        sample.sort_by(f64::total_cmp);
        // With finite steps, no value gives NaN.
        let [low, high] = [first - MARGIN, last + MARGIN].map(|share| {
            let at = (share * sample.len() as f64) as usize;
            sample.get(at).or(sample.last()).map_or(0.0, |value| value.clamp(-1e300, 1e300))
        });
        Ok(Steps { low, per_unit: ((BINS - 4) as f64 / (high - low)).min(f64::MAX) })
    }

    #[inline(always)]
    fn bin(self, entry: Entry) -> usize {
        let steps = (double_of(entry) - self.low) * self.per_unit + 2.0;
        steps.clamp(0.0, (BINS - 1) as f64) as u32 as usize % BINS
    }
}

pub struct Histogram<'a> {
    list: LongList<'a>,
    steps: Steps,
    /// For each bin, how many values it and the lower ones have.
    ends: Vec<usize>,
}

impl<'a> Histogram<'a> {
    /// It is finest between the two `shares` of the list.
    pub fn of(list: LongList<'a>, shares: [f64; 2]) -> Result<Self> {
        let steps = Steps::sampled(list, shares)?;
        let count = |counts: &mut [usize; BINS], piece: Span, (): &mut ()| {
            Entries(piece).for_each(|entry| counts[steps.bin(entry)] += 1);
            Ok(())
        };
        let mut ends = vec![0; BINS];
        for counts in list.scan(|| [0; BINS], count, |()| Ok(()))? {
            let mut total = 0;
            for (end, count) in ends.iter_mut().zip(counts) {
                total += count;
                *end += total;
            }
        }
        Ok(Histogram { list, steps, ends })
    }

    pub fn count(&self) -> usize {
        self.ends[BINS - 1]
    }

    /// A shorter list with the value at each of `ranks` and the next. The ranks become theirs in it.
    pub fn narrow(&self, ranks: &mut [&mut usize]) -> Result<Bucket> {
        let bin_at = |rank: usize| self.ends.partition_point(|&end| end <= rank).min(BINS - 1);
        let mut is_kept = [false; BINS];
        for rank in ranks.iter().flat_map(|rank| [**rank, **rank + 1]) {
            is_kept[bin_at(rank)] = true;
        }
        let size = |bin: usize| self.ends[bin] - bin.checked_sub(1).map_or(0, |it| self.ends[it]);
        for rank in ranks {
            **rank -= (0..bin_at(**rank)).filter(|&bin| !is_kept[bin]).map(size).sum::<usize>();
        }
        let (steps, limit) = (self.steps, self.list.resources.memory);
        let mut lists = self.list.deal(limit, |kept: &mut Buffer, piece, scatter, out| {
            kept.clear();
            for entry in Entries(piece).filter(|&entry| is_kept[steps.bin(entry)]) {
                kept.put(entry.stored);
            }
            scatter.scatter_spans(&[0], |_| kept.whole(), out);
        })?;
        Ok(lists.swap_remove(0))
    }
}
