//! Places keys so that the parts come out even.
//!
//! Light keys are hashed into many slots. Each slot and each heavy key is weighed from a sample,
//! and they are packed into the parts. Keys that are spread fill whatever room is left.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use super::arithmetic::{least, line_identity, mix, running_sums};
use super::sample::{LONGEST_KEY, Sample, pieces_per_part};
use super::{Route, Routing, write_key};
use crate::expr::Needs;
use crate::format::hadoop_hash::fold_span;
use crate::input::Input;
use crate::record::{Buffer, Row, Rows, Selection, Span};
use crate::runtime::{Resources, heap_sorted_by};

/// Stands for the part of a key that goes to many.
pub(super) const SPREAD: u32 = u32::MAX;
/// Multiples of the golden ratio are as evenly scattered as any sequence can be.
const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
/// How many exchanges of pieces are considered in all.
const PATIENCE: usize = 50_000_000;

pub struct Balance {
    pub key: Selection,
    pub(super) heavy: foldhash::HashMap<Vec<u8>, u32>,
    /// The part of each slot.
    pub(super) slots: Vec<u32>,
    /// For each part, its share of the spread keys plus those of the parts before it.
    pub(super) shares: Vec<u64>,
}

/// `fraction`, in units of 2^-64, of `whole`.
#[inline(always)]
fn scaled(fraction: u64, whole: u64) -> u64 {
    ((u128::from(fraction) * u128::from(whole)) >> 64) as u64
}

#[inline(always)]
fn slot(key: Span, slots: usize) -> usize {
    scaled(mix(u64::from(fold_span(1, key) as u32)), slots as u64) as usize
}

impl Balance {
    pub fn sample(
        key: Selection,
        parts: u32,
        may_spread: bool,
        input: &Input,
        resources: &Resources,
    ) -> Result<Self> {
        let describe = |rows: &Rows, row: Row, out: &mut Buffer, _: &mut Buffer| {
            write_key(&key, rows, row, out)
        };
        let sample = Sample::draw(input, key.needed_width(), parts, resources, describe)?;
        let (total, slot_count) = (sample.records, (parts * pieces_per_part(parts)) as usize);
        let (mut heavy, mut light) = (Vec::new(), vec![0; slot_count]);
        sample.weigh(|key, _, count| match count * slot_count as u64 > total {
            true => heavy.push((key.to_vec(), count)),
            false => light[slot(key.into(), slot_count)] += count,
        })?;
        heavy = heap_sorted_by(heavy, |&(_, count)| Reverse(count));

        // Spreading a key costs its reducers a merge, so as few are spread as will do.
        let mean = total.div_ceil(parts.into());
        let enough = mean + mean / 50;
        let mut spread = heavy.partition_point(|&(_, count)| may_spread && count > enough);
        let packing = loop {
            let weights = heavy[spread..].iter().map(|&(_, count)| count);
            let weights = light.iter().copied().chain(weights).collect_vec();
            let packing = Packing::new(weights, parts as usize, enough);
            if !may_spread
                || spread == heavy.len()
                || packing.loads.iter().all(|&load| load <= enough)
            {
                break packing;
            }
            spread = heavy.len().min(spread + 1 + spread / 2);
        };

        let rooms = |level: u64| packing.loads.iter().map(move |&load| level.saturating_sub(load));
        let spread_weight: u64 = heavy[..spread].iter().map(|&(_, count)| count).sum();
        let level = least(total, |level| rooms(level).sum::<u64>() >= spread_weight);
        let shares = rooms(level).take(if spread > 0 { usize::MAX } else { 0 });
        let (slots, homes) = packing.homes.split_at(slot_count);
        let homes = std::iter::repeat_n(SPREAD, spread).chain(homes.iter().copied());
        Ok(Balance {
            key,
            heavy: heavy.into_iter().map(|(key, _)| key).zip(homes).collect(),
            slots: slots.to_vec(),
            shares: running_sums(shares).collect(),
        })
    }
}

/// Pieces, given to parts.
struct Packing {
    weights: Vec<u64>,
    homes: Vec<u32>,
    loads: Vec<u64>,
}

impl Packing {
    /// Gives each piece, heaviest first, to the lightest part, and then exchanges pieces while
    /// that helps a part that has more than `enough`.
    fn new(weights: Vec<u64>, parts: usize, enough: u64) -> Self {
        // Slots that the sample missed go round, in case other data fills them.
        let mut homes = (0..parts as u32).cycle().take(weights.len()).collect_vec();
        let mut loads = vec![0; parts];
        let mut lightest: BinaryHeap<_> = (0..parts).map(|part| Reverse((0, part))).collect();
        let pieces = (0..weights.len()).filter(|&piece| weights[piece] > 0);
        for piece in heap_sorted_by(pieces, |&piece| Reverse(weights[piece])) {
            let Reverse((load, part)) = &mut *lightest.peek_mut().expect("there is a part");
            *load += weights[piece];
            (homes[piece], loads[*part]) = (*part as u32, *load);
        }
        let mut packing = Packing { weights, homes, loads };
        let mut patience = PATIENCE;
        while packing.relieve_fullest(enough, &mut patience).is_some() {}
        packing
    }

    /// Exchanging with a piece that weighs nothing is a plain move.
    fn relieve_fullest(&mut self, enough: u64, patience: &mut usize) -> Option<()> {
        let Packing { weights, homes, loads } = self;
        let fullest = loads.iter().position_max().filter(|&part| loads[part] > enough)?;
        let own = homes.iter().positions(|&home| home as usize == fullest);
        let own = own.filter(|&piece| weights[piece] > 0).collect_vec();
        *patience = patience.checked_sub(own.len() * weights.len())?;
        let exchanges = own.into_iter().cartesian_product(0..weights.len());
        let outcomes = exchanges.filter_map(|(given, taken)| {
            let moved = weights[given].checked_sub(weights[taken])?;
            let larger = (loads[fullest] - moved).max(loads[homes[taken] as usize] + moved);
            (larger < loads[fullest]).then_some((larger, given, taken, moved))
        });
        let (_, given, taken, moved) = outcomes.min()?;
        loads[fullest] -= moved;
        loads[homes[taken] as usize] += moved;
        homes.swap(given, taken);
        Some(())
    }
}

impl Route for Arc<Balance> {
    fn needs(&self) -> Needs {
        Needs { width: self.key.needed_width(), line: !self.shares.is_empty(), ..Needs::default() }
    }

    fn route(&mut self, block: Routing, parts: &mut [u32]) -> Result<()> {
        let mut scratch = Buffer::default();
        let first = line_identity(block.source, block.origin.first_line);
        let all_shares = self.shares.last().copied().unwrap_or(0);
        for (row, part) in block.rows.iter().zip(parts) {
            let key = self.key.joined(block.rows, row, &mut scratch);
            let key = key.slice(0..key.len().min(LONGEST_KEY));
            *part = match self.heavy.get(key.bytes()) {
                None => self.slots[slot(key, self.slots.len())],
                Some(&SPREAD) => {
                    let point = (first + u64::from(row.line)).wrapping_mul(GOLDEN);
                    let point = scaled(point, all_shares);
                    self.shares.partition_point(|&share| share <= point) as u32
                }
                Some(&home) => home,
            };
        }
        Ok(())
    }

    fn fork(&self) -> Box<dyn Route> {
        Box::new(self.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exchanges_mend_what_heaviest_first_gets_wrong() {
        assert_eq!(Packing::new(vec![3, 3, 2, 2, 2], 2, 6).loads, [6, 6]);
    }
}
