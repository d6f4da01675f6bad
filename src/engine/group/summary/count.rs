//! The number of records.

use std::ops::Range;

use anyhow::Result;

use super::{ACCEPTED, Batch, Column};
use crate::engine::group::line::{Line, are_printable, parse_count};
use crate::engine::group::plan::Summary;
use crate::engine::group::sheet::Sheet;
use crate::engine::group::wire::take_small;
use crate::record::{Buffer, Span, Wide};

#[derive(Default)]
pub struct Counts(Vec<u64>);

impl Column for Counts {
    fn resize(&mut self, groups: usize) {
        self.0.resize(groups, 0);
    }

    fn clear(&mut self) {
        self.0.clear();
    }

    fn memory(&self) -> usize {
        size_of_val(&self.0[..])
    }

    fn update(&mut self, batch: &Batch) {
        match &mut self.0[..] {
            [lone] => *lone += batch.groups.len() as u64,
            counts => batch.groups_among(counts).for_each(|group| counts[group] += 1),
        }
    }

    #[inline(always)]
    fn save(&mut self, group: usize, out: &mut Buffer) {
        out.put_varint(self.0[group]);
    }

    #[inline(always)]
    fn merge(&mut self, group: usize, saved: &mut Span) {
        self.0[group] = self.0[group].saturating_add(take_small(saved));
    }

    fn print(&mut self, group: usize, _: &Summary, line: &mut Line) -> Result<()> {
        line.put_count(self.0[group])
    }

    fn tabulate(&self, groups: Range<usize>, _: &Summary, sheet: &mut Sheet) -> bool {
        let counts = &self.0[groups];
        sheet.add_numbers(|step| Some(Wide::whole(counts[step])), |_, _| ());
        are_printable(counts.iter().copied())
    }

    fn print_state(&mut self, group: usize, line: &mut Line) -> Result<()> {
        line.put_count_state(self.0[group])
    }

    fn accepts(&mut self, state: Span) -> bool {
        parse_count(state.bytes()).is_some()
    }

    fn absorb(&mut self, batch: &Batch) {
        for (group, _, state) in batch.states() {
            self.0[group] =
                self.0[group].saturating_add(parse_count(state.bytes()).expect(ACCEPTED));
        }
    }
}
