//! Writes the lines of a table's groups.

use std::ops::Range;

use anyhow::Result;

use super::Table;
use crate::engine::group::giant::Giant;
use crate::engine::group::line::{EMPTY_STATE, Line};
use crate::engine::group::plan::Form;
use crate::engine::group::sheet::LONGEST_CELL;
use crate::record::Buffer;

/// Fewer groups do not repay starting the vectors for each column.
const FEWEST_TABULATED: usize = 8;

impl Table<'_> {
    /// A quicker way to print up to `STRIDE` groups, where their results are short: it gives what
    /// writes the line of each, by its step.
    #[inline(always)]
    pub fn tabulate(&mut self, groups: Range<usize>) -> Option<impl Fn(usize, &mut Buffer)> {
        self.fill_sheet(groups.clone()).then_some(())?;
        let (sheet, keys, has_key) = (&self.sheet, &self.keys, !self.plan.request.key.is_empty());
        Some(
            #[inline(always)]
            move |step: usize, out: &mut Buffer| {
                sheet.put_line(step, has_key.then(|| keys.get(groups.start + step)), out)
            },
        )
    }

    fn fill_sheet(&mut self, groups: Range<usize>) -> bool {
        let Table { plan, keys, columns, sheet, .. } = self;
        sheet.start(groups.len());
        groups.len() >= FEWEST_TABULATED
            && plan.request.writes == Form::Plain
            && plan.list_count() == 0
            && groups.clone().all(|group| keys.get(group).len() <= LONGEST_CELL)
            && (plan.request.summaries.iter().zip(&plan.state_of))
                .all(|((summary, _), &at)| columns[at].tabulate(groups.clone(), summary, sheet))
    }

    /// Adds a group's output to `out`. Where that is long, `drain` is offered it along the way.
    #[inline]
    pub fn print(
        &mut self,
        group: usize,
        giant: Option<&Giant>,
        out: &mut Buffer,
        drain: &mut (dyn FnMut(&mut Buffer) -> Result<()> + Send),
    ) -> Result<()> {
        let (plan, key) = (self.plan, self.keys.get(group));
        let mut line = Line { out, plan, key, giant, drain, summary: 0 };
        let summaries = &plan.request.summaries;
        if plan.prints_records() {
            return self.columns[0].print(group, &summaries[0].0, &mut line);
        }
        line.start();
        for (index, ((summary, _), &column)) in summaries.iter().zip(&plan.state_of).enumerate() {
            line.summary = index;
            match plan.request.writes {
                Form::Plain => self.columns[column].print(group, summary, &mut line)?,
                Form::States if plan.is_repeat(index) => line.out.append(EMPTY_STATE),
                Form::States => self.columns[column].print_state(group, &mut line)?,
            }
            line.out.push(b'\t');
        }
        line.out.end_line();
        Ok(())
    }
}
