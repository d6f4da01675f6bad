//! Groups records wherever in the input they stand.

use std::sync::Mutex;

use anyhow::Result;

use super::adjacent::print_saved_runs;
use super::gatherer::Gatherer;
use super::giant::{SMALLEST_GIANT, print_lone_group};
use super::plan::Plan;
use super::shuffle::{Deal, Reorder, Writer, limit_within, new_frames};
use super::sorted::{Hope, Streak};
use super::table::Table;
use super::twins::Twins;
use crate::engine::sort::Frames;
use crate::input::{Input, Reading};
use crate::record::Buffer;
use crate::runtime::Resources;
use crate::runtime::buckets::{Bucket, Buckets, Scattered};
use crate::runtime::driver::{self, POISON, Parcel};

#[derive(Default)]
struct Gathered {
    saved: Scattered,
    streak: Option<Streak>,
}

impl Parcel for Gathered {
    fn weight(&self) -> usize {
        self.saved.weight()
    }
}

/// Writes a line for each key, in the order of first records.
pub fn group_keys(
    plan: &Plan,
    input: &Input,
    resources: &Resources,
    write: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<()> {
    let deal = Deal::new(resources);
    let bucket_limit = resources.memory / 8 * 3;
    let mut buckets = Buckets::new(bucket_limit, resources);
    let (hope, mut so_far) = (Hope::default(), None);
    let gatherers = input.process(
        Reading::default(),
        || Gatherer::new(plan, input, &deal, resources),
        |gatherer, block, Gathered { saved, streak }| {
            *streak = hope.holds().then(|| gatherer.save_sorted(block, saved)).flatten();
            if streak.is_none() && !block.rows.is_empty() {
                hope.give_up();
                gatherer.add(block, saved);
            }
            Ok(())
        },
        |Gathered { saved, streak }: &mut Gathered| {
            streak.take().into_iter().for_each(|next| hope.follow(&mut so_far, next));
            buckets.add(saved)
        },
    )?;
    let save = |(): &mut (), mut gatherer: Gatherer, out: &mut Scattered| {
        gatherer.save(out);
        Ok(())
    };
    driver::each(gatherers, resources.collecting(), || (), save, |out| buckets.add(out))?;
    let mut buckets = deal.finish(buckets)?;

    let twins = Twins::among(buckets.iter().map(|bucket| bucket.records).sum());
    let share = resources.with_memory(resources.memory / 4);
    let runs = std::mem::take(&mut buckets[0]);
    if hope.holds() && !twins.are_sought() {
        return print_saved_runs(plan, runs, &share, write);
    } else if runs.records > 0 {
        let parts = deal.split(runs, limit_within(&buckets, bucket_limit), &share)?;
        buckets.iter_mut().zip(parts).for_each(|(bucket, part)| bucket.append(part));
    }
    let finisher = Finisher { plan, reorder: Reorder::new(&share), twins, resources: share };
    finisher.finish(buckets, bucket_limit)?;
    finisher.twins.report();
    finisher.reorder.finish(write)
}

struct Finisher<'a> {
    plan: &'a Plan,
    reorder: Reorder,
    twins: Twins,
    resources: Resources,
}

impl Finisher<'_> {
    /// Prints the groups of the buckets of a deal, which were held to `limit` bytes of memory.
    fn finish(&self, mut buckets: Vec<Bucket>, limit: usize) -> Result<()> {
        let (resources, limit) = (&self.resources, limit_within(&buckets, limit));
        let isolated = buckets.remove(0);
        if isolated.records > 0 {
            let (mut table, mut writer) = (Table::new(self.plan), self.reorder.writer());
            print_lone_group(&mut table, isolated, resources, |position, out| {
                writer.take(position, out)
            })?;
            writer.flush()?;
            self.twins.see(&table);
        }
        for bucket in self.finish_small(buckets)? {
            let parts = Deal::isolating(&bucket, resources)?.split(bucket, limit, resources)?;
            self.finish(parts, limit)?;
        }
        Ok(())
    }

    /// Gives back the buckets that are too large for a worker.
    fn finish_small(&self, buckets: Vec<Bucket>) -> Result<Vec<Bucket>> {
        let resources = &self.resources;
        let mut tasks: Vec<Bucket> = Vec::new();
        for bucket in buckets.into_iter().filter(|bucket| bucket.records > 0) {
            match tasks.last_mut() {
                Some(last) if last.bytes + bucket.bytes <= resources.block_size as u64 / 4 => {
                    last.append(bucket)
                }
                _ => tasks.push(bucket),
            }
        }
        let limits = resources.for_tasks_of(tasks.iter().map(Bucket::largest_extent)).collecting();
        let (limit, large) = (resources.memory / resources.threads, Mutex::new(Vec::new()));
        // A long list that would keep one thread busy after the others is better shared out.
        let fair = tasks.iter().map(|task| task.bytes).sum::<u64>() / resources.threads as u64;
        let straggler = match self.plan.growing_lists() {
            0 => u64::MAX,
            _ => (fair + fair / 2).max((SMALLEST_GIANT * resources.block_size) as u64),
        };
        let work = |(table, frames, writer): &mut (Table, Frames, Writer),
                    bucket: Bucket,
                    out: &mut Buffer| {
            if bucket.bytes > straggler || !table.load(&bucket, limit, frames, resources)? {
                large.lock().expect(POISON).push(bucket);
                return Ok(());
            }
            self.twins.see(table);
            for group in 0..table.len() {
                let position = table.first_position(group);
                table.print(group, None, out, &mut |out| writer.take(position, out))?;
                writer.take(position, out)?;
            }
            Ok(())
        };
        let new_worker = || (Table::new(self.plan), new_frames(), self.reorder.writer());
        for (_, _, mut writer) in driver::each(tasks, limits, new_worker, work, |_| Ok(()))? {
            writer.flush()?;
        }
        Ok(large.into_inner().expect(POISON))
    }
}
