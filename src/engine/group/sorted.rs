//! Notices input whose keys are sorted, as a reducer's are. Each group is then one run, so that
//! nothing need be hashed, dealt out or put back in order.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::table::Table;
use crate::record::Span;

/// With longer runs, a table that is kept from block to block is as quick, and smaller.
const LONGEST_MEAN_RUN: usize = 64;
/// So many rows may go by before that is judged.
const GRACE: usize = 1 << 16;
/// A longer key is not copied to be compared with the next block's.
const LONGEST_KEY: usize = 64 << 10;

/// A bit for each order that keys may be in: up or down, by bytes or as whole numbers are.
#[derive(Clone, Copy)]
struct Orders(u8);

impl Orders {
    const ALL: Orders = Orders(0b1111);

    /// Leaves those in which `next` may follow `key`.
    #[inline(always)]
    fn see(&mut self, key: Span, next: Span) {
        let directions = |ordering: Ordering| match ordering {
            Less => 0b01,
            Greater => 0b10,
            Equal => 0b11,
        };
        let by_bytes = key.compare(next);
        self.0 &= directions(by_bytes) | directions(key.len().cmp(&next.len()).then(by_bytes)) << 2;
    }
}

/// Neighbouring runs whose keys are in order.
pub struct Streak {
    first: Vec<u8>,
    last: Vec<u8>,
    orders: Orders,
    runs: usize,
    rows: usize,
}

impl Streak {
    /// For a table of the runs in so many `rows`. `None` if they are not in order, or none.
    pub fn of(table: &Table, rows: usize) -> Option<Self> {
        let (mut orders, runs) = (Orders::ALL, table.len());
        (1..runs).for_each(|run| orders.see(table.key(run - 1), table.key(run)));
        let [first, last] = [0, runs.checked_sub(1)?].map(|run| table.key(run).bytes());
        (orders.0 != 0 && first.len().max(last.len()) <= LONGEST_KEY).then(|| Streak {
            first: first.into(),
            last: last.into(),
            orders,
            runs,
            rows,
        })
    }

    fn followed_by(self, mut next: Streak) -> Streak {
        next.orders.see(self.last[..].into(), next.first[..].into());
        Streak {
            first: self.first,
            last: next.last,
            orders: Orders(self.orders.0 & next.orders.0),
            runs: self.runs + next.runs,
            rows: self.rows + next.rows,
        }
    }
}

/// That the whole input is one [`Streak`] of short runs. Once given up, it never returns.
#[derive(Default)]
pub struct Hope {
    is_lost: AtomicBool,
}

impl Hope {
    pub fn holds(&self) -> bool {
        !self.is_lost.load(Relaxed)
    }

    pub fn give_up(&self) {
        self.is_lost.store(true, Relaxed);
    }

    /// Adds the `next` block's streak to that of all the blocks before it.
    pub fn follow(&self, all: &mut Option<Streak>, next: Streak) {
        let all = match all.take() {
            Some(earlier) => all.insert(earlier.followed_by(next)),
            None => all.insert(next),
        };
        if all.orders.0 == 0 || all.rows > GRACE + LONGEST_MEAN_RUN * all.runs {
            self.give_up();
        }
    }
}
