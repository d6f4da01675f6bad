//! Finds a number's place among rising bounds, exactly, and mostly by comparing machine words.

use std::cmp::Ordering;

use super::Number;

/// Numbers above its bound have passed it. Rungs are ordered as numbers pass them.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rung {
    pub bound: Number,
    /// The bound itself has not passed it.
    pub is_strict: bool,
}

impl Rung {
    fn is_passed_by(&self, number: &Number) -> bool {
        self.is_passed_at(number.cmp(&self.bound))
    }

    fn is_passed_at(&self, ordering: Ordering) -> bool {
        if self.is_strict { ordering.is_gt() } else { ordering.is_ge() }
    }

    fn floor_at(&self, scale: u8) -> i64 {
        let (floor, tie) = self.bound.floor_at(scale);
        floor.saturating_sub(self.is_passed_at(tie).into())
    }
}

#[derive(Clone)]
pub struct Ladder {
    rungs: Vec<Rung>,
    /// For each scale that has been met.
    floors: Box<[Vec<i64>; Number::COMMON_SCALES]>,
}

impl Ladder {
    /// The rungs must rise.
    pub fn new(rungs: Vec<Rung>) -> Self {
        Ladder { rungs, floors: Box::default() }
    }

    pub fn rungs(&self) -> &[Rung] {
        &self.rungs
    }

    /// For each rung, the units of that scale that a number must exceed. They do not hold for
    /// units of `i64::MIN`.
    #[inline(always)]
    pub fn floors(&mut self, scale: u8) -> &[i64] {
        #[cold]
        fn floors_of(rungs: &[Rung], scale: u8) -> Vec<i64> {
            rungs.iter().map(|rung| rung.floor_at(scale)).collect()
        }
        let floors = &mut self.floors[usize::from(scale)];
        if floors.len() != self.rungs.len() {
            *floors = floors_of(&self.rungs, scale);
        }
        floors
    }

    /// How many rungs it has passed.
    #[inline(always)]
    pub fn rank(&mut self, number: &Number) -> usize {
        match *number {
            Number::Small { units, scale }
                if usize::from(scale) < Number::COMMON_SCALES && units > i64::MIN =>
            {
                self.floors(scale).partition_point(|&floor| floor < units)
            }
            _ => self.rank_slowly(number),
        }
    }

    #[inline(never)]
    fn rank_slowly(&self, number: &Number) -> usize {
        self.rungs.partition_point(|rung| rung.is_passed_by(number))
    }
}
