//! Finds the least of many runs' first records, with one comparison for each level of a tree.
//!
//! A record is ranked by the first word in which it differs from the record that beat it (an
//! offset-value code). So what neighbours share, such as a date, is not compared again and again.

use std::hint::select_unpredictable;

use crate::engine::sort::{Order, WORD_BYTES, is_final, word};
use crate::record::Span;

/// From the top: how early its word is, in 32 bits; the word; and its run. The least wins, so the
/// earlier run wins a tie.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Entrant(u128);

/// The earliness of a record's first word.
const FIRST: u32 = u32::MAX - 1;

impl Entrant {
    #[inline(always)]
    fn at_word(index: usize, run: usize, compared: Span, order: Order) -> Self {
        let word = word(compared.skip(index * WORD_BYTES)) ^ order.flip();
        Entrant(u128::from(FIRST - index as u32) << 96 | u128::from(word) << 32 | run as u128)
    }

    fn first(run: usize, compared: Span, order: Order) -> Self {
        Entrant::at_word(0, run, compared, order)
    }

    /// For the record that follows the `winner` in its run. `None` if it is out of order.
    #[inline(always)]
    pub fn after(winner: Span, run: usize, compared: Span, order: Order) -> Option<Self> {
        let index = differing_word(winner, compared, 0);
        let entrant = Entrant::at_word(index, run, compared, order);
        (entrant >= Entrant::at_word(index, run, winner, order)).then_some(entrant)
    }

    pub fn ended(run: usize) -> Self {
        Entrant(u128::MAX << 32 | run as u128)
    }

    #[inline(always)]
    fn run(self) -> usize {
        self.0 as u32 as usize
    }

    /// The winner and the loser. `head` gives a run's first record.
    #[inline(always)]
    fn meet<'a>(self, rival: Self, order: Order, head: impl Fn(usize) -> Span<'a>) -> [Self; 2] {
        if (self.0 ^ rival.0) >> 32 != 0 || is_final((self.0 >> 32) as u64 ^ order.flip()) {
            return select_unpredictable(self < rival, [self, rival], [rival, self]);
        }
        let (ours, its) = (head(self.run()), head(rival.run()));
        let index = differing_word(ours, its, (FIRST - (self.0 >> 96) as u32) as usize + 1);
        let ours = Entrant::at_word(index, self.run(), ours, order);
        let its = Entrant::at_word(index, rival.run(), its, order);
        select_unpredictable(ours < its, [self, its], [rival, ours])
    }
}

/// The first in which they differ, or else their last. They share so many `words`, and go on.
#[inline(always)]
fn differing_word(a: Span, b: Span, words: usize) -> usize {
    let known = words * WORD_BYTES;
    let shared = known + a.skip(known).common_prefix(b.skip(known));
    shared.min(a.len().min(b.len()).saturating_sub(1)) / WORD_BYTES
}

pub struct Tournament {
    /// The winner, and then the loser of each match. Match `n` is between the winners of `2n` and
    /// `2n + 1`, and the runs come after the last match.
    places: Vec<Entrant>,
    order: Order,
}

impl Tournament {
    pub fn new<'a>(runs: usize, order: Order, head: impl Fn(usize) -> Span<'a>) -> Self {
        let mut places = Vec::from_iter((0..runs).map(|run| Entrant::first(run, head(run), order)));
        let mut winners = places.repeat(2);
        for node in (1..runs).rev() {
            [winners[node], places[node]] =
                winners[2 * node].meet(winners[2 * node + 1], order, &head);
        }
        if let Some(first) = places.first_mut() {
            *first = winners[1];
        }
        Tournament { places, order }
    }

    /// `None` once every run has ended.
    #[inline(always)]
    pub fn winner(&self) -> Option<usize> {
        self.places.first().filter(|&&first| first < Entrant::ended(0)).map(|first| first.run())
    }

    /// Enters the winning run's next record.
    #[inline(always)]
    pub fn replay<'a>(&mut self, mut winner: Entrant, head: impl Fn(usize) -> Span<'a>) {
        let mut node = (self.places.len() + winner.run()) / 2;
        while node > 0 {
            [winner, self.places[node]] = winner.meet(self.places[node], self.order, &head);
            node /= 2;
        }
        self.places[0] = winner;
    }
}
