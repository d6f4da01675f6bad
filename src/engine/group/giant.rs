//! One group whose lists are too long for memory. They stay in buckets, and go through the
//! sorter to be printed.

use anyhow::Result;

use super::shuffle::{Dealer, Reorder, Writer, new_frames};
use super::summary::{Entries, Entry};
use super::table::Table;
use super::wire::{take_text, take_word};
use crate::engine::sort::Frames;
use crate::record::{Buffer, Span};
use crate::runtime::buckets::{Bucket, Buckets, Extent, Scattered, read_extents};
use crate::runtime::{Resources, driver};

pub struct Giant<'a> {
    /// The key's saved states, if it has one list. Otherwise the pieces of each list.
    lists: &'a [Bucket],
    pub resources: Resources,
}

/// Replaces the groups of `table` with those of `bucket`. False if they take more than `limit`.
pub fn load(
    table: &mut Table,
    bucket: &Bucket,
    takes_lists: bool,
    limit: usize,
    frames: &mut Frames,
    resources: &Resources,
) -> Result<bool> {
    table.clear();
    for batch in bucket.batches(resources.block_size / 4) {
        frames.load_with(|bytes| read_extents(batch, bytes))?;
        if !table.merge(frames, takes_lists, limit) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Prints the one group of `bucket`, however large. `write` is given its position, and is to
/// empty the buffer.
pub fn print_lone_group(
    table: &mut Table,
    bucket: &Bucket,
    resources: &Resources,
    mut write: impl FnMut(u64, &mut Buffer) -> Result<()> + Send,
) -> Result<()> {
    let (mut frames, mut out) = (new_frames(), Buffer::default());
    let fits = load(table, bucket, true, resources.memory, &mut frames, resources)?;
    if !fits {
        table.release();
        load(table, bucket, false, usize::MAX, &mut frames, resources)?;
    }
    drop(frames);
    let mut memory = resources.memory;
    let lists = match table.list_count() {
        count @ 2.. if !fits => {
            memory /= 2;
            &split_lists(bucket, count, memory, resources)?
        }
        _ => std::slice::from_ref(bucket),
    };
    // Counting distinct values takes two sorters at once.
    let giant = (!fits).then(|| Giant { lists, resources: resources.with_memory(memory / 2) });
    let position = table.first_position(0);
    table.print(0, giant.as_ref(), &mut out, &mut |out| write(position, out))?;
    write(position, &mut out)
}

/// The first `count` lists of a saved state.
fn saved_lists(mut state: Span<'_>, count: usize) -> impl Iterator<Item = Span<'_>> {
    take_word(&mut state);
    (0..count).map(move |_| take_text(&mut state))
}

/// A bucket for each of `count` lists, so that printing one does not read them all.
fn split_lists(
    bucket: &Bucket,
    count: usize,
    limit: usize,
    resources: &Resources,
) -> Result<Vec<Bucket>> {
    let mut lists = Buckets::new(limit, resources);
    let work = |(frames, dealer): &mut (Frames, Dealer), batch: &[Extent], out: &mut Scattered| {
        frames.load_with(|bytes| read_extents(batch, bytes))?;
        let pieces = (0..frames.len()).flat_map(|at| saved_lists(frames.record(at).value, count));
        pieces.for_each(|piece| dealer.frames.push(|_| (), piece));
        dealer.deal_in_turn(count, out);
        Ok(())
    };
    let limits = resources.for_tasks_of([bucket.largest_extent()]).streaming();
    let new_worker = || (new_frames(), Dealer::new(resources));
    driver::each(bucket.batches(resources.block_size), limits, new_worker, work, |out| {
        lists.add(out)
    })?;
    Ok(lists.finish(count))
}

impl Giant<'_> {
    /// Sorts the entries of a list by the keys that `write_key` makes, and counts them. Entries
    /// with equal keys come in any order.
    pub fn sort(
        &self,
        list: usize,
        write_key: impl Fn(Entry, &mut Buffer) + Sync,
    ) -> Result<(Reorder, usize)> {
        let reorder = Reorder::new(&self.resources);
        let work = |(frames, writer, count): &mut (Frames, Writer, usize),
                    batch: &[Extent],
                    (): &mut ()| {
            frames.load_with(|bytes| read_extents(batch, bytes))?;
            for index in 0..frames.len() {
                let mut piece = frames.record(index).value;
                if self.lists.len() == 1 {
                    piece = saved_lists(piece, 1).next().expect("one was asked for");
                }
                for entry in Entries(piece) {
                    writer.push(|key| write_key(entry, key), entry.stored)?;
                    *count += 1;
                }
            }
            Ok(())
        };
        let batches = self.lists[list].batches(self.resources.block_size / 4);
        let new_worker = || (new_frames(), reorder.writer(), 0);
        let mut total = 0;
        for (_, mut writer, count) in
            driver::each(batches, self.resources.streaming(), new_worker, work, |()| Ok(()))?
        {
            writer.flush()?;
            total += count;
        }
        Ok((reorder, total))
    }
}

/// Visits, in order, the entries that were written to `reorder`.
pub fn visit_sorted(
    reorder: Reorder,
    mut visit: impl FnMut(Entry) -> Result<()> + Send,
) -> Result<()> {
    reorder.finish(|entries| Entries(entries.into()).try_for_each(&mut visit))
}
