//! A worker's side of grouping by key. It gathers rows in a table for as long as that pays, and
//! otherwise deals them out one by one.

use super::loose::{Layout, Loose};
use super::plan::Plan;
use super::shuffle::{Deal, Dealer};
use super::sorted::Streak;
use super::table::{Grouping, Table};
use crate::input::{Block, Input};
use crate::runtime::Resources;
use crate::runtime::buckets::Scattered;

/// Past this, a worker's table misses the cache.
const MOST_GROUPS: usize = 256 << 10;
/// Such a table still beats dealing the rows out, if the worker has so many for each group, or
/// for each of several records that a group keeps.
const ROWS_FOR_LARGE_TABLE: usize = 10;
const ROWS_FOR_WINNER: usize = 6;
/// So small a share of what it can afford costs a worker little, even if the keys never repeat.
const TRIFLING_SHARE: usize = 10;
/// The best few records of each group soon fill this. Only many more rows repay holding them.
const UNPROVEN_WINNERS: usize = 8 << 20;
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

pub struct Gatherer<'a> {
    input: &'a Input,
    deal: &'a Deal,
    table: Table<'a>,
    dealer: Dealer,
    loose: Option<Loose<'a>>,
    most_groups: usize,
    /// The table's memory, as a rule and at most.
    limit: usize,
    utmost_limit: usize,
    /// The worker's share of the input, where its size is known.
    share: usize,
    /// All that the worker has had.
    all_rows: usize,
    /// Of all the keys, from when the table was last allowed to outgrow the cache.
    estimate: usize,
    /// With fewer rows for each group, looking keys up does not pay.
    paying_rows: usize,
    /// Since the table was last saved.
    rows: usize,
    /// Omens can mislead, so only the first table heeds them.
    omens: Option<usize>,
    /// How many more rows are to be saved without looking their keys up.
    unlisted_rows: usize,
}

impl<'a> Gatherer<'a> {
    pub fn new(
        plan: &'a Plan,
        input: &'a Input,
        deal: &'a Deal,
        layout: Option<&'a Layout>,
        resources: &Resources,
    ) -> Self {
        let (most_groups, paying_rows) = match plan.growing_lists() {
            0 => (MOST_GROUPS, 2 * weight(plan)),
            lists => (MOST_LISTS.div_ceil(lists), 4),
        };
        let is_unproven = plan.values_kept() > 1 && input.size().is_some();
        let limit = Table::limit(plan, resources);
        Gatherer {
            input,
            deal,
            table: Table::new(plan),
            dealer: Dealer::new(resources),
            loose: layout.map(Loose::new),
            most_groups,
            limit: if is_unproven { limit.min(UNPROVEN_WINNERS) } else { limit },
            utmost_limit: Table::utmost_limit(resources),
            share: input.size().unwrap_or(0) as usize / resources.threads,
            all_rows: 0,
            estimate: 0,
            paying_rows,
            rows: 0,
            omens: Some(0),
            unlisted_rows: 0,
        }
    }

    /// In place of `add`, and only before it: saves the block's runs to bucket 0, if they are sorted.
    pub fn save_sorted(&mut self, block: &mut Block, out: &mut Scattered) -> Option<Streak> {
        self.table.add(block, Grouping::ByRun, &self.input.options().numbers);
        let streak = Streak::of(&self.table, block.rows.len());
        if streak.is_some() {
            self.table.save(0..self.table.len(), &mut self.dealer.frames);
            self.dealer.deal(None, out);
        }
        self.table.clear();
        streak
    }

    pub fn add(&mut self, block: &mut Block, out: &mut Scattered) {
        let reader = &self.input.options().numbers;
        self.all_rows += block.rows.len();
        if self.unlisted_rows > 0 {
            self.unlisted_rows = self.unlisted_rows.saturating_sub(block.rows.len());
            let Some(loose) = &mut self.loose else {
                self.table.add(block, Grouping::ByRun, reader);
                return self.save(out);
            };
            self.table.read(block, reader);
            return loose.deal(&block.rows, block.position(), self.deal, &mut self.dealer, out);
        }
        let known = self.table.len();
        self.table.add(block, Grouping::ByKey, reader);
        self.rows += block.rows.len();
        let is_omen = foretells_too_many(known, self.table.len() - known, block.rows.len());
        let is_full = self.table.len() > self.most_groups || self.table.memory() > self.limit;
        if (is_omen || is_full) && self.is_worth_growing(known, block) {
            self.omens = self.omens.map(|_| 0);
            return;
        }
        self.omens = self.omens.map(|omens| if is_omen { omens + 1 } else { 0 });
        if self.omens == Some(OMENS) {
            self.unlisted_rows = RESPITE_AFTER_OMENS;
        } else if !is_full {
            if !self.table.is_ripe() {
                return;
            }
        } else if self.rows < self.paying_rows * self.table.len() {
            self.unlisted_rows = RESPITE * self.rows;
        }
        self.save(out);
    }

    /// Whether all the keys will fit, and come often enough. The table had `known` before `block`.
    fn is_worth_growing(&mut self, known: usize, block: &Block) -> bool {
        let (plan, groups, memory) = (self.table.plan, self.table.len(), self.table.memory());
        if plan.growing_lists() > 0 || memory > self.utmost_limit {
            return false;
        }
        // A pipe is expected to bring as much again as it has.
        let rows = block.rows.len();
        let expected = self.all_rows.max(self.share / block.rows.text.len().max(1) * rows);
        let paying = ROWS_FOR_LARGE_TABLE.max(ROWS_FOR_WINNER.saturating_mul(plan.values_kept()));
        let affordable = expected / paying / weight(plan);
        if known > self.most_groups {
            // Heavy keys hide a long tail, which shows as a table that outgrows its estimate.
            return groups <= (self.estimate + self.estimate / 4).max(affordable / TRIFLING_SHARE);
        }
        self.estimate = (known * rows).checked_div(self.table.rows_in_first(known)).unwrap_or(0);
        let fitting = self.utmost_limit / memory.div_ceil(groups.max(1)).max(1);
        (1..=fitting.min(affordable)).contains(&self.estimate)
    }

    pub fn save(&mut self, out: &mut Scattered) {
        self.table.save(0..self.table.len(), &mut self.dealer.frames);
        self.dealer.deal(Some(self.deal), out);
        self.table.clear();
        (self.rows, self.omens) = (0, None);
    }
}

/// A large table misses the cache once for each state, while dealing a row costs much the same.
fn weight(plan: &Plan) -> usize {
    plan.states.len().clamp(2, 9) - 1
}

/// Keys that come at random repeat as often as the `known` ones are a share of them all.
/// Keys that hardly ever repeat may be going round a list, and tell nothing.
fn foretells_too_many(known: usize, added: usize, rows: usize) -> bool {
    let keys = ((known + added / 2) * rows).checked_div(rows - added);
    keys.is_some_and(|keys| (MOST_GROUPS..MOST_FORETOLD).contains(&keys))
}
