//! Ranges of sort keys, cut so that they hold about as many records each.

use anyhow::Result;
use bstr::ByteSlice;
use itertools::Itertools;

use super::arithmetic::{least, running_sums};
use super::bounds::{Keys, Thresholds};
use super::sample::{LONGEST_KEY, Sample, pieces_per_part};
use super::{Route, Routing, needing_width};
use crate::expr::Needs;
use crate::input::Input;
use crate::record::key::{Key, KeyEncoder};
use crate::record::{Buffer, NumberReader, Row, Rows, STRIDE};
use crate::runtime::Resources;

/// The text of each sort key of one record.
pub type Texts = Vec<Vec<u8>>;

pub struct TotalOrder {
    pub keys: Vec<Key>,
    /// Where each part but the first begins. There are fewer if the input had few keys.
    pub starts: Vec<Texts>,
}

fn needed_width(keys: &[Key]) -> usize {
    keys.iter().map(|key| key.first_field() + 1).max().unwrap_or(0)
}

impl TotalOrder {
    pub fn sample(
        keys: Vec<Key>,
        parts: u32,
        input: &Input,
        resources: &Resources,
    ) -> Result<Self> {
        let mut encoder = KeyEncoder::new(keys.clone(), &input.options().numbers, b'\t');
        let describe = move |rows: &Rows, row: Row, key: &mut Buffer, note: &mut Buffer| {
            encoder.encode(rows, row, key);
            for text in encoder.keys().iter().map(|key| key.text(rows, row)) {
                note.put_then(text.slice(0..text.len().min(LONGEST_KEY)), b'\n');
            }
        };
        let sample = Sample::draw(input, needed_width(&keys), parts, resources, describe)?;

        // Light neighbours are weighed together, and a heavy key by itself.
        let grain = sample.records / u64::from(parts * pieces_per_part(parts));
        let (mut firsts, mut weights) = (Vec::new(), Vec::new());
        sample.weigh(|_, note, count| match weights.last_mut() {
            Some(weight) if *weight + count <= grain => *weight += count,
            _ => {
                firsts.push(note[..note.len() - 1].to_vec());
                weights.push(count);
            }
        })?;
        let texts = |piece: usize| firsts[piece].split_str("\n").map(Vec::from).collect();
        let starts = cuts(&weights, parts as usize).into_iter().map(texts).collect();
        Ok(TotalOrder { keys, starts })
    }

    /// Makes the ranges of field 1 hold for whole lines too. The two orders differ only where a
    /// byte below TAB follows a shorter key, so no part may begin at such a byte.
    pub fn suit_whole_lines(&mut self) {
        for text in self.starts.iter_mut().flatten() {
            text.truncate(text.iter().take_while(|&&byte| byte > b'\t').count());
        }
    }

    pub fn route(&self, reader: &NumberReader) -> impl Route + use<> {
        let mut encoder = KeyEncoder::new(self.keys.clone(), reader, b'\t');
        let thresholds = Thresholds::new(self.starts.iter().map(|texts| {
            let mut key = Buffer::default();
            encoder.encode_texts(|index, _| texts[index][..].into(), &mut key);
            key.to_vec()
        }));
        Ordered { thresholds, encoder }
    }
}

/// The pieces at which parts begin, after the first. The largest part is as small as it can be,
/// and within that limit the others are even.
fn cuts(weights: &[u64], parts: usize) -> Vec<usize> {
    let running = |weights: &mut dyn Iterator<Item = u64>| {
        std::iter::once(0).chain(running_sums(weights)).collect_vec()
    };
    let (sums, end) = (running(&mut weights.iter().copied()), weights.len());
    // For each number of parts, the earliest piece from which they can hold all the rest.
    let reaches = |capacity: u64| {
        let back = |&from: &usize| Some(sums.partition_point(|sum| sum + capacity < sums[from]));
        std::iter::successors(Some(end), back).take(parts + 1).collect_vec()
    };
    let capacity = least(sums[end], |capacity| reaches(capacity)[parts] == 0);
    let reaches = reaches(capacity);

    // A piece that fills a part by itself must not raise the share of the other parts.
    let level = least(sums[end], |level| {
        weights.iter().map(|&weight| weight.min(level + 1)).sum::<u64>()
            < (level + 1) * parts as u64
    });
    let shares = running(&mut weights.iter().map(|&weight| weight.min(level.max(1))));
    let (mut cuts, mut start) = (Vec::new(), 0);
    for later in (1..parts).rev() {
        let aim = shares[start] + (shares[end] - shares[start]) / (later as u64 + 1);
        let above = shares.partition_point(|&share| share < aim);
        let is_past = above > 0 && shares[above] - aim > aim - shares[above - 1];
        let farthest = sums.partition_point(|&sum| sum <= sums[start] + capacity) - 1;
        start = (above - usize::from(is_past)).max(start + 1).max(reaches[later]).min(farthest);
        if start == end {
            break;
        }
        cuts.push(start);
    }
    cuts
}

#[derive(Clone)]
struct Ordered {
    thresholds: Thresholds,
    encoder: KeyEncoder,
}

impl Route for Ordered {
    fn needs(&self) -> Needs {
        needing_width(needed_width(self.encoder.keys()))
    }

    fn route(&mut self, Routing { rows, faults, .. }: Routing, parts: &mut [u32]) -> Result<()> {
        let push_keys = |keys: &mut Keys| {
            for list in rows.list().chunks(STRIDE) {
                let mut stride = self.encoder.stride(rows, list);
                keys.extend(0..list.len(), |step, out| stride.encode(step, out));
            }
        };
        self.thresholds.rank(push_keys, parts);
        if self.encoder.find_misread(rows, faults) {
            self.encoder.require_like_units()?;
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
    fn no_other_cuts_give_a_smaller_largest_part() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..2000 {
            let weights = (0..random.usize(..9)).map(|_| random.u64(1..9).pow(random.u32(1..4)));
            let (weights, parts) = (weights.collect_vec(), random.usize(1..6));
            let largest = |cuts: Vec<usize>| {
                let edges = [0].into_iter().chain(cuts).chain([weights.len()]);
                edges.tuple_windows().map(|(a, b)| weights[a..b].iter().sum::<u64>()).max()
            };
            let all = (0..=weights.len()).combinations_with_replacement(parts - 1);
            let found = cuts(&weights, parts);
            assert!(found.len() < parts);
            assert_eq!(largest(found), all.map(largest).min().flatten(), "{weights:?}");
        }
    }

    #[test]
    fn a_heavy_piece_leaves_the_other_parts_even() {
        assert_eq!(cuts(&[1, 1, 1, 1, 1, 1, 90], 4), [2, 4, 6]);
    }
}
