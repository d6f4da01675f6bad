//! Rows that are dealt out one by one, as their keys seldom repeat. Each lies in its bucket as a line
//! of TSV: its position, and the fields that are needed. That takes less room and time than a state
//! for each summary would.

use anyhow::Result;
use itertools::Itertools;

use super::keys::RowKeys;
use super::plan::{Form, Plan, Request, Summary};
use super::shuffle::{Deal, Dealer};
use super::table::Table;
use crate::record::{NumberReader, Rows, Selection, Span};
use crate::runtime::buckets::{Extent, Record, Scattered, read_extents};

/// What the lines hold.
pub struct Layout {
    /// `None` for whole records.
    fields: Option<Selection>,
    /// For those fields, and with the same columns as the plan for the input.
    plan: Plan,
    reader: NumberReader,
}

impl Layout {
    /// `None` for states, whose values each need a position, and for a key that has no end.
    pub fn of(plan: &Plan, reader: &NumberReader) -> Option<Self> {
        let mut request = Request { assumed_width: None, ..plan.request.clone() };
        (request.reads == Form::Plain && !request.key.is_open()).then_some(())?;
        let fields = (!plan.keeps_records()).then(|| {
            let key = request.key.positions(0).collect_vec();
            let summaries = request.summaries.iter_mut().filter(|it| it.0 != Summary::Count);
            let summarised = Vec::from_iter(summaries.map(|(_, field)| field));
            let others = summarised.iter().map(|field| **field).sorted().dedup().collect_vec();
            for field in summarised {
                *field = key.len() + others.partition_point(|other| other < field);
            }
            request.key = Selection::of(0..key.len());
            Selection::of(key.into_iter().chain(others))
        });
        Some(Layout { fields, plan: Plan::new(request), reader: reader.clone() })
    }
}

/// A position is written seven bits to a byte, with the eighth set, so that none is a separator.
const MARKS: u128 = u128::from_le_bytes([0x80; 16]);

fn spread(position: u64) -> u128 {
    let part = |byte: u32| u128::from(position >> (7 * byte) & 0x7f) << (8 * byte);
    (0..u64::BITS.div_ceil(7)).map(part).sum::<u128>() | MARKS
}

#[inline(always)]
fn gathered(text: Span) -> u64 {
    /// The bits that stay as neighbours are joined, those that move, and how far.
    const STEPS: [(u64, u64, u32); 3] = [
        (0x007f_007f_007f_007f, 0x7f00_7f00_7f00_7f00, 1),
        (0x0000_3fff_0000_3fff, 0x3fff_0000_3fff_0000, 2),
        (0x0000_0000_0fff_ffff, 0x0fff_ffff_0000_0000, 4),
    ];
    let join = |word: u64, (staying, moving, shift)| word & staying | (word & moving) >> shift;
    let high = if text.len() > 8 { text.skip(8).word() } else { 0 };
    STEPS.into_iter().fold(text.word(), join) | (high & 0x7f) << 56 | high >> 8 << 63
}

/// A line behind the first `len` bytes of `start`: its position, and a TAB.
#[derive(Clone, Copy)]
struct Placed<'a> {
    start: &'a [u8; 16],
    len: usize,
    line: Span<'a>,
}

impl Record for Placed<'_> {
    #[inline(always)]
    fn size(self) -> usize {
        self.len + self.line.len()
    }

    #[inline(always)]
    fn copy_to(self, target: &mut [u8]) {
        target[..16].copy_from_slice(self.start);
        self.line.copy_with_overrun(&mut target[self.len % 16..]);
    }

    #[inline(always)]
    fn give(self, put: &mut impl FnMut(&[u8])) {
        put(&self.start[..self.len]);
        put(self.line.bytes());
    }
}

/// Fills `starts` for so many rows from `position` on. Gives their length.
fn write_starts(position: u64, count: usize, starts: &mut Vec<[u8; 16]>) -> usize {
    let len = ((position + count as u64).bit_width() as usize).div_ceil(7);
    let (kept, mut next) = ((1 << (8 * len)) - 1, spread(position));
    starts.clear();
    starts.extend((0..count).map(|_| {
        let start = next & kept | u128::from(b'\t') << (8 * len);
        // A carry passes through the marks.
        next = next.wrapping_add(1) | MARKS;
        start.to_le_bytes()
    }));
    len + 1
}

/// A worker's room for such lines.
pub struct Loose<'a> {
    layout: &'a Layout,
    lines: Rows,
    keys: RowKeys,
    positions: Vec<u64>,
    starts: Vec<[u8; 16]>,
}

impl<'a> Loose<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        let (lines, keys, positions, starts) = Default::default();
        Loose { layout, lines, keys, positions, starts }
    }

    /// Deals good `rows`, the first of which has that `position`, to the second set of buckets.
    pub fn deal(
        &mut self,
        rows: &Rows,
        position: u64,
        deal: &Deal,
        dealer: &mut Dealer,
        out: &mut Scattered,
    ) {
        let Layout { fields, plan, .. } = self.layout;
        let lines = match fields {
            Some(fields) if *fields != Selection::of(0..rows.max_width()) => {
                self.lines.text.clear();
                fields.write_lines(rows, rows.list(), &mut self.lines.text);
                self.lines.index(b'\t');
                &self.lines
            }
            _ => rows,
        };
        deal.choose(lines.len(), self.keys.keys_of(&plan.request.key, lines), &mut dealer.buckets);
        dealer.buckets.iter_mut().for_each(|bucket| *bucket += deal.bucket_count() as u32);
        let len = write_starts(position, lines.len(), &mut self.starts);
        let (starts, line) = (&self.starts[..], lines.ended_line_at());
        dealer.scatter.scatter_spans(
            &dealer.buckets,
            #[inline(always)]
            |index| Placed { start: &starts[index], len, line: line(index) },
            out,
        );
    }

    /// Deals out the rows that lie in `extents`, to the first set of buckets.
    pub fn deal_again(
        &mut self,
        extents: &[Extent],
        deal: &Deal,
        dealer: &mut Dealer,
        out: &mut Scattered,
    ) -> Result<()> {
        let Loose { layout, lines, keys, .. } = self;
        read_extents(extents, &mut lines.text)?;
        lines.index(b'\t');
        lines.drop_first_fields();
        deal.choose(
            lines.len(),
            keys.keys_of(&layout.plan.request.key, lines),
            &mut dealer.buckets,
        );
        lines.restore_first_fields();
        dealer.scatter.scatter_spans(&dealer.buckets, lines.ended_line_at(), out);
        Ok(())
    }

    /// Adds the rows that lie in `extents` to `table`.
    pub fn load(&mut self, extents: &[Extent], table: &mut Table) -> Result<()> {
        let Loose { layout, lines, positions, .. } = self;
        read_extents(extents, &mut lines.text)?;
        lines.index(b'\t');
        positions.clear();
        positions.extend(lines.strip(lines.list(), 0, 1).iter().map(gathered));
        lines.drop_first_fields();
        table.add_placed(&layout.plan, lines, positions, &layout.reader);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_of_every_size_are_read_back() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut starts = Vec::new();
        for bits in (0..=64).cycle().take(500) {
            let first = random.u64(..u64::MAX - 300).unbounded_shr(64 - bits);
            let len = write_starts(first, 300, &mut starts) - 1;
            for (position, start) in (first..).zip(&starts) {
                assert_eq!(start.iter().position(u8::is_ascii), Some(len));
                assert_eq!(gathered(Span::within(start, 0..len)), position);
            }
        }
    }
}
