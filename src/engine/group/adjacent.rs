//! Groups runs of equal keys, and streams. Workers print the runs that lie within a block; the
//! first and the last may go on next door, so they are saved for the commit to join up.

use anyhow::Result;

use super::giant::print_lone_group;
use super::plan::Plan;
use super::shuffle::new_frames;
use super::table::{Grouping, Table, pieces};
use crate::engine::sort::Frames;
use crate::input::{Block, Input, Reading};
use crate::record::{Buffer, STRIDE};
use crate::runtime::Resources;
use crate::runtime::buckets::{Bucket, Buckets, Extent, Scattered, read_extents};
use crate::runtime::driver::{self, Parcel};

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
        Edge { key: table.key(group).bytes().to_vec(), saved }
    }
}

#[derive(Default)]
struct Runs {
    first: Option<Edge>,
    inner: Buffer,
    /// Absent where the first run fills the block.
    last: Option<Edge>,
}

impl Runs {
    fn fill(&mut self, table: &mut Table) -> Result<()> {
        let count = table.len();
        self.inner.clear();
        for mut groups in pieces(1..count.saturating_sub(1), STRIDE) {
            if let Some(put_line) = table.tabulate(groups.clone()) {
                // A local buffer keeps its length in a register.
                let mut lines = std::mem::take(&mut self.inner);
                (0..groups.len()).for_each(|step| put_line(step, &mut lines));
                self.inner = lines;
                continue;
            }
            groups
                .try_for_each(|group| table.print(group, None, &mut self.inner, &mut |_| Ok(())))?;
        }
        self.first = (count > 0).then(|| Edge::of(table, 0));
        self.last = (count > 1).then(|| Edge::of(table, count - 1));
        Ok(())
    }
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

impl<'a, W: FnMut(&[u8]) -> Result<()> + Send> OpenRun<'a, W> {
    fn new(plan: &'a Plan, resources: &Resources, write: W) -> Self {
        let resources = resources.with_memory(resources.memory / 3);
        OpenRun { pieces: None, table: Table::new(plan), resources, write }
    }

    fn commit(&mut self, runs: &mut Runs) -> Result<()> {
        if let Some(first) = runs.first.take() {
            self.extend(first)?;
        }
        let Some(last) = runs.last.take() else {
            return Ok(());
        };
        self.close()?;
        (self.write)(&runs.inner)?;
        self.extend(last)
    }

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
    let mut open = OpenRun::new(plan, resources, write);
    let work = |table: &mut Table, block: &mut Block, runs: &mut Runs| {
        table.clear();
        table.add(block, Grouping::ByRun, &input.options().numbers);
        runs.fill(table)
    };
    let reading = Reading { is_streaming: true, ..Reading::default() };
    input.process(reading, || Table::new(plan), work, |runs| open.commit(runs))?;
    open.close()
}

/// The same, for runs that were saved. `resources` do not count those.
pub fn print_saved_runs(
    plan: &Plan,
    saved: Bucket,
    resources: &Resources,
    write: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<()> {
    let mut open = OpenRun::new(plan, resources, write);
    let work = |(table, frames): &mut (Table, Frames), batch: Vec<Extent>, runs: &mut Runs| {
        frames.load_with(|bytes| read_extents(&batch, bytes))?;
        table.clear();
        table.merge(frames, Grouping::ByRun, usize::MAX);
        runs.fill(table)
    };
    let limits = resources.for_tasks_of([saved.largest_extent()]).streaming();
    let batches = saved.into_batches(resources.block_size / 4);
    let new_worker = || (Table::new(plan), new_frames());
    driver::each(batches, limits, new_worker, work, |runs| open.commit(runs))?;
    open.close()
}
