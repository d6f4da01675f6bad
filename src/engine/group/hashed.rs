//! Groups records wherever in the input they stand.

use std::sync::Mutex;

use anyhow::Result;

use super::giant::{SMALLEST_GIANT, print_lone_group};
use super::plan::Plan;
use super::shuffle::{Deal, Dealer, Reorder, Writer, limit_within, new_frames};
use super::table::{Grouping, Table};
use super::twins::Twins;
use crate::engine::sort::Frames;
use crate::input::{Block, Input, Reading};
use crate::record::Buffer;
use crate::runtime::Resources;
use crate::runtime::buckets::{Bucket, Buckets, Scattered};
use crate::runtime::driver::{self, POISON};

/// Past this, a worker's table is slower than saving it and starting again.
const MOST_GROUPS: usize = 256 << 10;
/// Each list is appended to in a place of its own, and more than these miss the cache.
const MOST_LISTS: usize = 16 << 10;
/// Where looking keys up did not pay, this many times as many rows go by before the next try.
const RESPITE: usize = 32;
/// After so many blocks in a row that foretell too many groups, a table is given up early.
const OMENS: usize = 3;
/// The rows that then go by before the next try.
const RESPITE_AFTER_OMENS: usize = 8 * MOST_GROUPS;
/// An estimate past this rests on too few repeats.
const MOST_FORETOLD: usize = 32 * MOST_GROUPS;

struct Gatherer<'a> {
    table: Table<'a>,
    dealer: Dealer,
    most_groups: usize,
    /// With fewer rows for each group, looking keys up does not pay.
    paying_rows: usize,
    /// Since the table was last saved.
    rows: usize,
    /// Omens can mislead, so only the first table heeds them.
    omens: Option<usize>,
    /// How many more rows are to be saved without looking their keys up.
    unlisted_rows: usize,
}

impl Gatherer<'_> {
    fn add(
        &mut self,
        block: &mut Block,
        input: &Input,
        deal: &Deal,
        limit: usize,
        out: &mut Scattered,
    ) {
        let reader = &input.options().numbers;
        if self.unlisted_rows > 0 {
            self.table.save_rows(block, reader, &mut self.dealer.frames);
            self.unlisted_rows = self.unlisted_rows.saturating_sub(block.rows.len());
            return self.dealer.deal(Some(deal), out);
        }
        let known = self.table.len();
        self.table.add(block, Grouping::ByKey, reader);
        self.rows += block.rows.len();
        let is_omen = foretells_too_many(known, self.table.len() - known, block.rows.len());
        self.omens = self.omens.map(|omens| if is_omen { omens + 1 } else { 0 });
        if self.omens == Some(OMENS) {
            self.unlisted_rows = RESPITE_AFTER_OMENS;
        } else if self.table.len() <= self.most_groups && self.table.memory() <= limit {
            if !self.table.is_ripe() {
                return;
            }
        } else if self.rows < self.paying_rows * self.table.len() {
            self.unlisted_rows = RESPITE * self.rows;
        }
        self.save(deal, out);
    }

    fn save(&mut self, deal: &Deal, out: &mut Scattered) {
        self.table.save(0..self.table.len(), &mut self.dealer.frames);
        self.dealer.deal(Some(deal), out);
        self.table.clear();
        (self.rows, self.omens) = (0, None);
    }
}

/// Keys that come at random repeat as often as the `known` ones are a share of them all.
/// Keys that hardly ever repeat may be going round a list, and tell nothing.
fn foretells_too_many(known: usize, added: usize, rows: usize) -> bool {
    let keys = ((known + added / 2) * rows).checked_div(rows - added);
    keys.is_some_and(|keys| (MOST_GROUPS..MOST_FORETOLD).contains(&keys))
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
    let table_limit = Table::limit(plan, resources);
    let (most_groups, paying_rows) = match plan.growing_lists() {
        0 => (MOST_GROUPS, 2),
        lists => (MOST_LISTS.div_ceil(lists), 4),
    };
    let gatherers = input.process(
        Reading::default(),
        || Gatherer {
            table: Table::new(plan),
            dealer: Dealer::new(resources),
            most_groups,
            paying_rows,
            rows: 0,
            omens: Some(0),
            unlisted_rows: 0,
        },
        |gatherer, block, out| {
            gatherer.add(block, input, &deal, table_limit, out);
            Ok(())
        },
        |out| buckets.add(out),
    )?;
    let save = |(): &mut (), mut gatherer: Gatherer, out: &mut Scattered| {
        gatherer.save(&deal, out);
        Ok(())
    };
    driver::each(gatherers, resources.collecting(), || (), save, |out| buckets.add(out))?;
    let buckets = deal.finish(buckets)?;

    let saved_groups = buckets.iter().map(|bucket| bucket.records).sum();
    let share = resources.with_memory(resources.memory / 4);
    let finisher = Finisher {
        plan,
        reorder: Reorder::new(&share),
        twins: Twins::among(saved_groups),
        resources: share,
    };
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
