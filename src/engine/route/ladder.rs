//! Finds a number's place among rising bounds, exactly, and mostly by comparing machine words.

use itertools::Itertools;

use crate::expr::BATCH;
use crate::record::{Faults, Number, NumberReader, Problem, Rows};

/// Up to this many bounds, comparing with all is quicker than searching.
const FEW_BOUNDS: usize = 4;
const UNKNOWN: u32 = u32::MAX;
const NO_VALUE: &str =
    "a missing value is in no range (--skip-bad passes over it, and --rule can place it)";

#[derive(Clone)]
pub(super) struct Ladder {
    reader: NumberReader,
    bounds: Vec<Number>,
    /// For each scale, the bounds in its units, rounded down.
    floors: Vec<Vec<i128>>,
    /// The bounds rounded down to whole numbers, padded to `FEW_BOUNDS`.
    rungs: Vec<i64>,
}

impl Ladder {
    pub fn new(bounds: &[Number], reader: &NumberReader) -> Self {
        let floors = (0..Number::COMMON_SCALES as u8).map(|scale| {
            let floors = bounds.iter().map(|bound| bound.floor_at(scale));
            floors.map(|(floor, tie)| i128::from(floor) - i128::from(tie.is_gt())).collect_vec()
        });
        let floors = floors.collect_vec();
        let rungs = floors[0].iter().map(|&floor| floor.max(i64::MIN.into()) as i64);
        Ladder {
            reader: reader.clone(),
            bounds: bounds.to_vec(),
            rungs: rungs.pad_using(FEW_BOUNDS, |_| i64::MAX).collect(),
            floors,
        }
    }

    /// Sets one of `ranks` for each row: the number of bounds that its field exceeds.
    pub fn rank(&self, rows: &Rows, field: usize, faults: &mut Faults, ranks: &mut [u32]) {
        match <[i64; FEW_BOUNDS]>::try_from(&self.rungs[..]) {
            Ok([a, b, c, d]) => self.reader.rank_integers(rows, field, ranks, move |number| {
                u32::from(a < number)
                    + u32::from(b < number)
                    + u32::from(c < number)
                    + u32::from(d < number)
            }),
            Err(_) => self.reader.rank_integers(rows, field, ranks, |number| {
                self.rungs.partition_point(|&rung| rung < number) as u32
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
                    Some(number) => *rank = self.rank_number(number) as u32,
                    // For a bad number, the fault that was noted first is the one that counts.
                    None => faults.add(row, Some(field), Problem::Other(NO_VALUE.into())),
                }
            }
        }
    }

    #[inline(always)]
    fn rank_number(&self, number: &Number) -> usize {
        if let &Number::Small { units, scale } = number
            && let Some(floors) = self.floors.get(usize::from(scale))
        {
            return floors.partition_point(|&floor| floor < i128::from(units));
        }
        self.bounds.partition_point(|bound| bound < number)
    }
}
