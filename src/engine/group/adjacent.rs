//! Groups runs of equal keys, and streams. Workers print the runs that lie within a block; the
//! first and the last may go on next door, so they are saved for the commit to join up.

use anyhow::Result;

use super::giant::print_lone_group;
use super::plan::Plan;
use super::shuffle::new_frames;
use super::table::{Grouping, Table};
use crate::input::{Block, Input, Reading};
use crate::record::Buffer;
use crate::runtime::Resources;
use crate::runtime::buckets::{Buckets, Scattered};
use crate::runtime::driver::Parcel;

/// A saved run at the edge of a block.
struct Edge {
    key: Vec<u8>,
    saved: Scattered,
}

impl Edge {
    fn of(table: &mut Table, group: usize) -> Self {
        let mut frames = new_frames();
        table.save(group..group + 1, &mut frames);
        let saved = Scattered::one_run(0, 1, frames.frame(0).bytes());
        Edge { key: table.key(group).to_vec(), saved }
    }
}

#[derive(Default)]
struct Runs {
    first: Option<Edge>,
    inner: Buffer,
    /// Absent where the first run fills the block.
    last: Option<Edge>,
}

impl Parcel for Runs {
    fn weight(&self) -> usize {
        let edges = self.first.iter().chain(&self.last);
        self.inner.weight() + edges.map(|edge| edge.saved.weight()).sum::<usize>()
    }
}

/// The run that the latest block ended with.
struct OpenRun<'a, W> {
    pieces: Option<(Vec<u8>, Buckets)>,
    table: Table<'a>,
    resources: Resources,
    write: W,
}

impl<W: FnMut(&[u8]) -> Result<()> + Send> OpenRun<'_, W> {
    fn extend(&mut self, mut edge: Edge) -> Result<()> {
        if self.pieces.as_ref().is_some_and(|(key, _)| *key != edge.key) {
            self.close()?;
        }
        let new = || (edge.key, Buckets::new(self.resources.memory, &self.resources));
        self.pieces.get_or_insert_with(new).1.add(&mut edge.saved)
    }

    fn close(&mut self) -> Result<()> {
        let Some((_, pieces)) = self.pieces.take() else {
            return Ok(());
        };
        let write = &mut self.write;
        print_lone_group(
            &mut self.table,
            pieces.finish(1).swap_remove(0),
            &self.resources,
            |_, out| {
                write(out)?;
                out.clear();
                Ok(())
            },
        )
    }
}

/// Writes a line for each run of equal keys.
pub fn group_runs(
    plan: &Plan,
    input: &Input,
    resources: &Resources,
    write: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<()> {
    let resources = resources.with_memory(resources.memory / 3);
    let mut open = OpenRun { pieces: None, table: Table::new(plan), resources, write };
    let work = |table: &mut Table, block: &mut Block, runs: &mut Runs| {
        table.clear();
        table.add(block, Grouping::ByRun, &input.options().numbers);
        let count = table.len();
        runs.inner.clear();
        for group in 1..count.saturating_sub(1) {
            table.print(group, None, &mut runs.inner, &mut |_| Ok(()))?;
        }
        runs.first = (count > 0).then(|| Edge::of(table, 0));
        runs.last = (count > 1).then(|| Edge::of(table, count - 1));
        Ok(())
    };
    let commit = |runs: &mut Runs| {
        if let Some(first) = runs.first.take() {
            open.extend(first)?;
        }
        let Some(last) = runs.last.take() else {
            return Ok(());
        };
        open.close()?;
        (open.write)(&runs.inner)?;
        open.extend(last)
    };
    let reading = Reading { is_streaming: true, ..Reading::default() };
    input.process(reading, || Table::new(plan), work, commit)?;
    open.close()
}
