//! One group whose lists are too long for memory. They stay in their bucket, and go through the
//! sorter to be printed.

use anyhow::Result;

use super::shuffle::new_frames;
use super::summary::{Entries, Entry};
use super::table::Table;
use super::wire::{take_text, take_word};
use crate::engine::sort::{Frames, Order, Packed, Packer, Sorter};
use crate::record::Buffer;
use crate::runtime::buckets::{Bucket, Extent, read_extents};
use crate::runtime::{Resources, driver};

pub struct Giant<'a> {
    /// Saved states of the one key.
    bucket: &'a Bucket,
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
    let fits = load(
        table,
        bucket,
        true,
        resources.memory,
        &mut frames,
        resources,
    )?;
    if !fits {
        table.release();
        load(table, bucket, false, usize::MAX, &mut frames, resources)?;
    }
    drop(frames);
    // Counting distinct values takes two sorters at once.
    let giant = (!fits).then(|| Giant {
        bucket,
        resources: resources.with_memory(resources.memory / 2),
    });
    let position = table.first_position(0);
    table.print(0, giant.as_ref(), &mut out, &mut |out| write(position, out))?;
    write(position, &mut out)
}

impl Giant<'_> {
    /// Sorts the entries of a list by the keys that `write_key` makes, and counts them.
    pub fn sorter(
        &self,
        list: usize,
        write_key: impl Fn(Entry, &mut Buffer) + Sync,
    ) -> Result<(Sorter, usize)> {
        let mut sorter = Sorter::new(Order::default(), &self.resources);
        let packers = sorter.packers();
        let work = |(frames, packer, count): &mut (Frames, Packer, usize),
                    batch: &[Extent],
                    packed: &mut Packed| {
            frames.load_with(|bytes| read_extents(batch, bytes))?;
            for index in 0..frames.len() {
                let mut state = frames.record(index).value;
                take_word(&mut state);
                for _ in 0..list {
                    take_text(&mut state);
                }
                for entry in Entries(take_text(&mut state)) {
                    packer
                        .frames()
                        .push(|key| write_key(entry, key), entry.stored);
                }
            }
            *count += packer.frames().len();
            packer.pack(packed);
            Ok(())
        };
        let batches = self.bucket.batches(self.resources.block_size / 4);
        let new_worker = || (new_frames(), packers.make(), 0);
        let workers = driver::each(
            batches,
            self.resources.streaming(),
            new_worker,
            work,
            |packed| sorter.add(packed),
        )?;
        Ok((sorter, workers.iter().map(|(.., count)| count).sum()))
    }
}

/// Visits, in order, the entries that are the values of `sorter`.
pub fn visit_sorted(
    sorter: Sorter,
    mut visit: impl FnMut(Entry) -> Result<()> + Send,
) -> Result<()> {
    sorter.finish(
        |record, out| out.put(record.value),
        |entries| Entries(entries.into()).try_for_each(&mut visit),
    )
}
