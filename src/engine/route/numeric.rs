//! Ranks a numeric field among rising bounds: on vectors, where it holds plain integers.

use itertools::Itertools;

use crate::expr::BATCH;
use crate::record::{Faults, Ladder, Number, NumberReader, Problem, Rows, Rung};

/// Up to this many bounds, comparing with all is quicker than searching.
const FEW_BOUNDS: usize = 4;
const UNKNOWN: u32 = u32::MAX;
const NO_VALUE: &str =
    "a missing value is in no range (--skip-bad passes over it, and --rule can place it)";

#[derive(Clone)]
pub(super) struct NumericRanges {
    reader: NumberReader,
    ladder: Ladder,
    /// The bounds rounded down to whole numbers, padded to `FEW_BOUNDS`.
    floors: Vec<i64>,
}

impl NumericRanges {
    pub fn new(bounds: &[Number], reader: &NumberReader) -> Self {
        let rungs = bounds.iter().map(|bound| Rung { bound: bound.clone(), is_strict: true });
        let mut ladder = Ladder::new(rungs.collect());
        let floors = ladder.floors(0).iter().copied().pad_using(FEW_BOUNDS, |_| i64::MAX);
        NumericRanges { reader: reader.clone(), floors: floors.collect(), ladder }
    }

    /// Sets one of `ranks` for each row: the number of bounds that its field exceeds.
    pub fn rank(&mut self, rows: &Rows, field: usize, faults: &mut Faults, ranks: &mut [u32]) {
        match <[i64; FEW_BOUNDS]>::try_from(&self.floors[..]) {
            Ok([a, b, c, d]) => self.reader.rank_integers(rows, field, ranks, move |number| {
                u32::from(a < number)
                    + u32::from(b < number)
                    + u32::from(c < number)
                    + u32::from(d < number)
            }),
            Err(_) => self.reader.rank_integers(rows, field, ranks, |number| {
                self.floors.partition_point(|&floor| floor < number) as u32
            }),
        }
        if !ranks.contains(&UNKNOWN) {
            return;
        }
        let (mut others, mut numbers) = (Vec::new(), Vec::new());
        for (list, ranks) in rows.list().chunks(BATCH).zip(ranks.chunks_mut(BATCH)) {
            let unranked = list.iter().zip(&*ranks).filter(|&(_, &rank)| rank == UNKNOWN);
            others.clear();
            others.extend(unranked.map(|(&row, _)| row));
            self.reader.read_rows(rows, &others, field, &mut numbers, faults);
            let unknown = ranks.iter_mut().filter(|rank| **rank == UNKNOWN);
            for ((rank, number), &row) in unknown.zip(&numbers).zip(&others) {
                match number {
                    Some(number) => *rank = self.ladder.rank(number) as u32,
                    // For a bad number, the fault that was noted first is the one that counts.
                    None => faults.add(row, Some(field), Problem::Other(NO_VALUE.into())),
                }
            }
        }
    }
}
