//! Finds the least of many runs' first records, with one comparison for each level of a tree.

use std::cmp::Ordering;
use std::hint::select_unpredictable;

use crate::engine::sort::Order;
use crate::record::Span;

/// A run, and a number that orders its first record unless the numbers are equal.
#[derive(Clone, Copy)]
pub struct Entrant {
    rank: u128,
    pub run: usize,
}

impl Entrant {
    /// `compared` is `None` for a run that has ended.
    #[inline(always)]
    pub fn new(run: usize, compared: Option<Span>, order: Order) -> Self {
        let rank = compared.map_or(u128::MAX, |bytes| {
            let words = [bytes, bytes.skip(bytes.len().min(8))].map(|x| x.word().swap_bytes());
            let rank = u128::from(words[0]) << 64 | u128::from(words[1]);
            (if order.is_descending { !rank } else { rank }) >> 1
        });
        Entrant { rank, run }
    }

    /// The earlier run wins a tie.
    #[inline(always)]
    fn beats(self, other: Entrant, compare: impl Fn(usize, usize) -> Ordering) -> bool {
        if self.rank == other.rank && self.rank != u128::MAX {
            return compare(self.run, other.run).then(self.run.cmp(&other.run)).is_lt();
        }
        self.rank < other.rank
    }
}

/// The winner, and then the loser of each match. Match `n` is between the winners of `2n` and
/// `2n + 1`, and the runs come after the last match. `compare` orders two runs' first records.
pub struct Tournament(Vec<Entrant>);

impl Tournament {
    pub fn new(entrants: &[Entrant], compare: impl Fn(usize, usize) -> Ordering) -> Self {
        let (mut winners, mut losers) = (entrants.repeat(2), entrants.to_vec());
        for node in (1..entrants.len()).rev() {
            let (a, b) = (winners[2 * node], winners[2 * node + 1]);
            (winners[node], losers[node]) = if a.beats(b, &compare) { (a, b) } else { (b, a) };
        }
        if let Some(first) = losers.first_mut() {
            *first = winners[1];
        }
        Tournament(losers)
    }

    /// `None` once every run has ended.
    #[inline(always)]
    pub fn winner(&self) -> Option<usize> {
        self.0.first().filter(|first| first.rank != u128::MAX).map(|first| first.run)
    }

    /// Enters the winning run's next record.
    #[inline(always)]
    pub fn replay(&mut self, mut winner: Entrant, compare: impl Fn(usize, usize) -> Ordering) {
        let mut node = (self.0.len() + winner.run) / 2;
        while node > 0 {
            let rival = self.0[node];
            let is_upset = rival.beats(winner, &compare);
            let pick = |a: Entrant, b: Entrant| Entrant {
                rank: select_unpredictable(is_upset, a.rank, b.rank),
                run: select_unpredictable(is_upset, a.run, b.run),
            };
            (self.0[node], winner) = (pick(winner, rival), pick(rival, winner));
            node /= 2;
        }
        self.0[0] = winner;
    }
}
