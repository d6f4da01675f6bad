//! Identical lines come out side by side, so the sorter needs only one of them. While lines repeat,
//! each worker counts the copies in place of passing them on; they are made again at the end.

use std::ops::Range;

use anyhow::Result;

use crate::engine::group::keys::Keys;
use crate::record::{Buffer, Rows, Span};
use crate::runtime::Resources;

/// Counting pays where this share of the lines are copies.
const PAYING_SHARE: f64 = 0.8;
/// A table that is still filling is given time if it foretells no more different lines than this.
const MOST_FORETOLD: f64 = 150_000.0;
/// A larger table would miss the cache too often.
const MOST_MEMORY: usize = 32 << 20;
/// The lines between one look at that share and the next.
const BATCH: usize = 4096;
/// Where it did not pay, so many times the lines passed on so far go by before the next try.
const PAUSE: usize = 32;
/// Sorting a copy takes about as long as so many look-ups of sorted lines.
const SORTING_COST: usize = 2;

/// Lines, each with the number of its copies that the sorter lacks.
#[derive(Default)]
struct Counts {
    lines: Keys,
    copies: Vec<usize>,
    numbers: Vec<u32>,
}

impl Counts {
    fn iter(&self) -> impl Iterator<Item = (Span<'_>, usize)> + Send {
        let counted = self.copies.iter().enumerate().filter(|(_, copies)| **copies > 0);
        counted.map(|(number, &copies)| (self.lines.get(number), copies))
    }

    /// Adds the indices of the rows that are no copies to `kept`, and learns their lines if it
    /// `has_room`.
    #[inline(never)]
    fn take_in(
        &mut self,
        rows: &Rows,
        indices: Range<usize>,
        has_room: bool,
        kept: &mut Vec<usize>,
    ) {
        let Counts { lines, copies, numbers } = self;
        let (mut known, given) = (lines.len() as u32, rows.lines(indices.clone()));
        match has_room {
            true => lines.add_all(indices.len(), given, numbers, |_| ()),
            false => lines.find_all(indices.len(), given, numbers),
        }
        copies.resize(lines.len(), 0);
        let copies = &mut copies[..];
        for (index, &number) in indices.zip(&*numbers) {
            if number < known {
                copies[number as usize] += 1;
            } else {
                known += u32::from(has_room);
                kept.push(index);
            }
        }
    }

    fn merge(mut self, other: Counts) -> Counts {
        let counted = Vec::from_iter(other.iter());
        self.lines.add_all(counted.len(), |at: usize| counted[at].0, &mut self.numbers, |_| ());
        self.copies.resize(self.lines.len(), 0);
        for (&number, (_, copies)) in self.numbers.iter().zip(counted) {
            self.copies[number as usize] += copies;
        }
        self
    }
}

/// A worker's side.
#[derive(Default)]
pub struct Counter {
    counts: Counts,
    memory: usize,
    passed: usize,
    dropped: usize,
    /// The value of `passed` from which lines are looked up.
    next_try: usize,
    kept: Vec<usize>,
}

impl Counter {
    pub fn new(resources: &Resources) -> Self {
        let memory = (resources.memory / 16 / resources.threads).min(MOST_MEMORY);
        // An input of one block has little to gain.
        Counter { memory, next_try: 1, ..Counter::default() }
    }

    pub fn stop(&mut self) {
        self.next_try = usize::MAX;
    }

    pub fn drop_copies(&mut self, rows: &mut Rows) {
        let has_room = self.counts.lines.memory() + rows.text.len() <= self.memory;
        let (count, mut start) = (rows.len(), 0);
        self.kept.clear();
        while start < count && self.passed >= self.next_try {
            // No batch is so short that its share says little.
            let end = if count - start < 2 * BATCH { count } else { start + BATCH };
            let (known, earlier) = (self.counts.lines.len(), self.kept.len());
            self.counts.take_in(rows, start..end, has_room, &mut self.kept);
            let new = self.kept.len() - earlier;
            // Lines that come at random are copies as often as the known ones are a share of them all.
            let promising = (known + new / 2) as f64 / MOST_FORETOLD;
            let least = if has_room { promising.min(PAYING_SHARE) } else { PAYING_SHARE };
            if 1.0 - new as f64 / (end - start) as f64 <= least {
                self.next_try = PAUSE * (self.passed + count);
            }
            start = end;
        }
        if self.kept.len() < start {
            self.kept.extend(start..count);
            rows.pick(&self.kept);
        }
        (self.passed, self.dropped) = (self.passed + rows.len(), self.dropped + count - rows.len());
    }
}

/// What all the workers dropped.
pub struct Copies {
    counts: Vec<Counts>,
    block_size: usize,
    /// Whether they are best sorted after all. Putting them back later takes one thread a look-up
    /// for every line that was sorted.
    pub are_few: bool,
}

impl Copies {
    pub fn of(counters: Vec<Counter>, resources: &Resources) -> Self {
        let passed: usize = counters.iter().map(|counter| counter.passed).sum();
        let dropped: usize = counters.iter().map(|counter| counter.dropped).sum();
        Copies {
            counts: counters.into_iter().map(|counter| counter.counts).collect(),
            block_size: resources.block_size,
            are_few: SORTING_COST * dropped <= passed * resources.threads,
        }
    }

    /// The copies themselves, in no order.
    pub fn blocks(&self) -> impl Iterator<Item = Buffer> + Send {
        repeated(self.counts.iter().flat_map(Counts::iter), self.block_size)
    }

    /// Gives `write` the sorted lines that the result is given, each with its copies.
    pub fn restoring(
        self,
        mut write: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> impl FnMut(&[u8]) -> Result<()> + Send {
        let mut counts = self.counts.into_iter().reduce(Counts::merge).unwrap_or_default();
        let mut rows = Rows::default();
        move |sorted| {
            rows.text.clear();
            rows.text.append(sorted);
            rows.index(b'\n');
            let Counts { lines, copies, numbers } = &mut counts;
            lines.find_all(rows.len(), rows.lines(0..rows.len()), numbers);
            let times =
                |&number: &u32| 1 + copies.get_mut(number as usize).map_or(0, std::mem::take);
            let mut blocks = repeated(
                rows.iter().map(|row| rows.line(row)).zip(numbers.iter().map(times)),
                self.block_size,
            );
            blocks.try_for_each(|block| write(&block))
        }
    }
}

/// Each line so many times, in blocks of about `size` bytes.
fn repeated<'a>(
    mut lines: impl Iterator<Item = (Span<'a>, usize)>,
    size: usize,
) -> impl Iterator<Item = Buffer> {
    let mut rest = None;
    std::iter::from_fn(move || {
        let mut block = Buffer::default();
        while block.len() < size
            && let Some((line, times)) = rest.take().or_else(|| lines.next())
        {
            block.room(size - block.len());
            let (start, len) = (block.len(), line.len() + 1);
            let taken = times.min((size - start).div_ceil(len));
            rest = (taken < times).then_some((line, times - taken));
            block.put_then(line, b'\n');
            block.repeat_from(start, taken * len);
        }
        (!block.is_empty()).then_some(block)
    })
}
