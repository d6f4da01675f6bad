//! One group that all threads work on. Its lists are shed into a bucket each, and so may be longer
//! than memory.

use anyhow::Result;

use super::long_list::LongList;
use super::plan::{Form, Plan};
use super::shuffle::new_frames;
use super::table::{Grouping, Table};
use crate::engine::sort::Frames;
use crate::input::{Block, Input};
use crate::record::Buffer;
use crate::runtime::buckets::{Bucket, Buckets, Extent, Scatter, Scattered, read_extents};
use crate::runtime::{Resources, driver};

/// In blocks. A smaller group is done before other threads could be of use.
pub const SMALLEST_GIANT: usize = 16;

pub struct Giant {
    lists: Vec<Bucket>,
    resources: Resources,
}

impl Giant {
    pub fn list(&self, index: usize) -> LongList<'_> {
        LongList { bucket: &self.lists[index], resources: &self.resources }
    }
}

/// A worker's part of the group.
struct Part<'a> {
    table: Table<'a>,
    scatter: Scatter,
    frames: Frames,
    limit: usize,
}

impl<'a> Part<'a> {
    fn new(plan: &'a Plan, resources: &Resources) -> Self {
        Part {
            table: Table::new(plan),
            scatter: Scatter::new(resources),
            frames: new_frames(),
            limit: Table::limit(plan, resources),
        }
    }

    fn shed_if_due(&mut self, out: &mut Scattered) {
        if self.table.is_ripe() || self.table.memory() > self.limit {
            self.table.shed_lists(&mut self.scatter, out);
        }
    }
}

/// Writes the line for all records as one group.
pub fn group_all(
    plan: &Plan,
    input: &Input,
    resources: &Resources,
    mut write: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<()> {
    let mut lists = Buckets::new(resources.memory / 8 * 3, resources);
    let reading = plan.reading(resources);
    let work = |part: &mut Part, block: &mut Block, out: &mut Scattered| {
        part.table.add(block, Grouping::ByKey, &input.options().numbers);
        part.shed_if_due(out);
        Ok(())
    };
    let parts =
        input.process(reading, || Part::new(plan, resources), work, |out| lists.add(out))?;
    let (mut table, giant) = join_parts(plan, parts, lists, resources)?;
    if table.len() == 0 {
        if plan.request.writes == Form::States {
            return Ok(());
        }
        // The one group exists even so, and its count is 0.
        table.add_empty_group();
    }
    print(&mut table, Some(&giant), |_, out| write(out).map(|()| out.clear()))
}

/// Prints the one group of `bucket`, however large, and leaves it in `table`. `write` is given its
/// position, and is to empty the buffer.
pub fn print_lone_group(
    table: &mut Table,
    bucket: Bucket,
    resources: &Resources,
    write: impl FnMut(u64, &mut Buffer) -> Result<()> + Send,
) -> Result<()> {
    if bucket.bytes <= (SMALLEST_GIANT * resources.block_size) as u64 {
        if table.load(&bucket, resources.memory, &mut new_frames(), resources)? {
            return print(table, None, write);
        }
        table.release();
    }
    let (plan, mut lists) = (table.plan, Buckets::new(resources.memory / 8 * 3, resources));
    let work = |part: &mut Part, batch: Vec<Extent>, out: &mut Scattered| {
        part.frames.load_with(|bytes| read_extents(&batch, bytes))?;
        part.table.merge(&part.frames, Grouping::ByKey, usize::MAX);
        part.shed_if_due(out);
        Ok(())
    };
    let limits = resources.for_tasks_of([bucket.largest_extent()]).streaming();
    let (batches, new_part) =
        (bucket.into_batches(resources.block_size), || Part::new(plan, resources));
    let parts = driver::each(batches, limits, new_part, work, |out| lists.add(out))?;
    let giant;
    (*table, giant) = join_parts(plan, parts, lists, resources)?;
    print(table, Some(&giant), write)
}

/// Gives the states that are not lists, and the lists.
fn join_parts<'a>(
    plan: &'a Plan,
    mut parts: Vec<Part>,
    mut lists: Buckets,
    resources: &Resources,
) -> Result<(Table<'a>, Giant)> {
    parts.retain(|part| part.table.len() > 0);
    let shed = |(): &mut (), part: &mut Part, out: &mut Scattered| {
        part.table.shed_lists(&mut part.scatter, out);
        Ok(())
    };
    driver::each(&mut parts, resources.collecting(), || (), shed, |out| lists.add(out))?;
    let mut whole = Table::new(plan);
    for Part { mut table, mut frames, .. } in parts {
        frames.clear();
        table.save(0..1, &mut frames);
        whole.merge(&frames, Grouping::ByKey, usize::MAX);
    }
    // Distinct values are dealt, tallied and sorted at once, each in as much.
    let resources = resources.with_memory(resources.memory / 5);
    Ok((whole, Giant { lists: lists.finish(plan.list_count()), resources }))
}

fn print(
    table: &mut Table,
    giant: Option<&Giant>,
    mut write: impl FnMut(u64, &mut Buffer) -> Result<()> + Send,
) -> Result<()> {
    let (position, mut out) = (table.first_position(0), Buffer::default());
    table.print(0, giant, &mut out, &mut |out| write(position, out))?;
    write(position, &mut out)
}
