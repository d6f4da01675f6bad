//! The whole other side, in memory. A large one is dealt into shards, which threads fill side by side.

use std::sync::OnceLock;

use anyhow::Result;
use itertools::Itertools;

use super::lookup::{Lookup, look_ahead};
use super::sides::Sides;
use crate::engine::group::shuffle::Deal;
use crate::record::{Buffer, Span, Spans};
use crate::runtime::buckets::Bucket;
use crate::runtime::{Resources, driver};

/// In blocks. A smaller shard would save less time than finding each key's shard costs.
const SMALLEST_SHARD: usize = 32;
/// More would leave each too few of a block's keys to look up together.
const MOST_SHARDS: usize = 32;

pub struct Table<'a> {
    /// Where there are several shards: one for each of its buckets.
    deal: Option<Deal>,
    shards: Vec<Lookup<'a>>,
}

/// A key's shard, and its number there or `ABSENT`.
#[derive(Clone, Copy, Default)]
pub struct Match {
    shard: u32,
    key: u32,
}

/// A worker's room for finding matches.
#[derive(Default)]
pub struct Finder {
    /// By shard, the indices of the keys that belong to it.
    indices: Vec<Vec<u32>>,
    numbers: Vec<u32>,
}

fn joined(parts: Vec<Bucket>) -> Bucket {
    let mut whole = Bucket::default();
    parts.into_iter().for_each(|part| whole.append(part));
    whole
}

impl<'a> Table<'a> {
    /// For the shards of a table of `size` bytes, unless one will do.
    pub fn deal_for(size: u64, resources: &Resources) -> Option<Deal> {
        let count = size as usize / (SMALLEST_SHARD * resources.block_size);
        let count = count.min(resources.threads).min(MOST_SHARDS);
        (count > 1).then(|| Deal::among(count))
    }

    /// `parts` are the buckets of `deal`, or else one. Where the records do not fit, gives them
    /// back, with those of each key still in order.
    pub fn build(
        sides: &'a Sides,
        mut deal: Option<Deal>,
        mut parts: Vec<Bucket>,
        resources: &Resources,
    ) -> Result<Result<Self, Bucket>> {
        let size: u64 = parts.iter().map(|part| part.bytes).sum();
        let held = parts.iter().map(Bucket::held).sum();
        let limit = (resources.memory - resources.memory / 8).saturating_sub(held);
        if size >= limit as u64 {
            return Ok(Err(joined(parts)));
        } else if deal.is_none()
            && let Some(late) = Table::deal_for(size, resources)
        {
            parts = late.split(joined(parts), resources.memory / 8, resources)?;
            deal = Some(late);
        }
        let shards = parts.iter().map(|_| OnceLock::new()).collect_vec();
        let load = |(): &mut (), (part, shard): (&Bucket, &OnceLock<_>), (): &mut ()| {
            let share = limit as f64 * (part.bytes + 1) as f64 / (size + 1) as f64;
            let mut lookup = Lookup::new(sides);
            lookup.reserve(part, share as usize);
            if lookup.load(&mut part.batches(resources.block_size / 4), share as usize)? {
                lookup.regroup(part);
                shard.get_or_init(|| lookup);
            }
            Ok(())
        };
        let limits = resources.for_tasks_of(parts.iter().map(Bucket::largest_extent)).collecting();
        driver::each(parts.iter().zip(&shards), limits, || (), load, |()| Ok(()))?;
        Ok(match shards.into_iter().map(OnceLock::into_inner).collect() {
            Some(shards) => Ok(Table { deal, shards }),
            None => Err(joined(parts)),
        })
    }

    /// Fills `matches` for `count` keys.
    #[inline(always)]
    pub fn find_all<'k>(
        &self,
        count: usize,
        keys: impl Spans<'k>,
        Finder { indices, numbers }: &mut Finder,
        matches: &mut Vec<Match>,
    ) {
        matches.clear();
        let Some(deal) = &self.deal else {
            self.shards[0].keys().find_all(count, keys, numbers);
            return matches.extend(numbers.iter().map(|&key| Match { shard: 0, key }));
        };
        matches.resize(count, Match::default());
        indices.resize_with(self.shards.len(), Vec::new);
        deal.choose(count, keys, numbers);
        (0..).zip(&*numbers).for_each(|(index, &shard)| indices[shard as usize].push(index));
        for ((shard, lookup), indices) in (0..).zip(&self.shards).zip(indices) {
            lookup.keys().find_all(
                indices.len(),
                |at: usize| keys.get(indices[at] as usize),
                numbers,
            );
            for (index, &key) in indices.drain(..).zip(&*numbers) {
                matches[index as usize] = Match { shard, key };
            }
        }
    }

    /// Starts loading the matches that follow the one at `index`.
    #[inline(always)]
    pub fn look_ahead(&self, matches: &[Match], index: usize) {
        look_ahead(matches, index, |Match { shard, key }| (&self.shards[shard as usize], key));
    }

    /// See [`Lookup::write`].
    #[inline(always)]
    pub fn write(
        &self,
        line: Span,
        Match { shard, key }: Match,
        out: &mut Buffer,
        goes_on: impl FnMut(&mut Buffer) -> Result<bool>,
    ) -> Result<bool> {
        self.shards[shard as usize].write(line, key, out, goes_on)
    }

    /// See [`Lookup::unmatched`].
    pub fn unmatched(&self) -> impl Iterator<Item = (u64, Span<'_>, Span<'_>)> {
        self.shards.iter().map(Lookup::unmatched).kmerge_by(|a, b| a.0 < b.0)
    }
}
