//! Groups in memory: their keys, where each was first seen, and a column for each state.

mod print;
mod states;

use std::ops::Range;

use anyhow::Result;

use super::keys::{Keys, RowKeys, Texts, count_returning};
use super::plan::{Form, Plan};
use super::sheet::Sheet;
use super::summary::{Batch, Column, Positions};
use super::wire::{put_word, take_text, take_word};
use crate::engine::sort::Frames;
use crate::input::Block;
use crate::record::{Faults, NumberReader, PackedNumbers, Rows, Span};
use crate::runtime::Resources;
use crate::runtime::buckets::{Bucket, Scatter, Scattered, read_extents};

/// Past this, a worker's table is as a rule slower than saving it and starting again.
const LARGEST_TABLE: usize = 48 << 20;
/// A table is saved as one piece, whose offsets have 32 bits.
const LARGEST_SAVED: usize = 1 << 30;
const SAVED_AT_ONCE: usize = 32;
/// Between one look at the memory and the next.
const MERGED_AT_ONCE: usize = 1024;

/// How a block's rows are put into groups.
#[derive(Clone, Copy, PartialEq)]
pub enum Grouping {
    ByKey,
    /// Each run of equal keys is a new group.
    ByRun,
}

pub struct Table<'a> {
    pub plan: &'a Plan,
    keys: Keys,
    firsts: Vec<u64>,
    columns: Vec<Box<dyn Column>>,
    /// The position of the furthest block so far.
    furthest: u64,
    groups: Vec<u32>,
    numbers: Vec<PackedNumbers>,
    joined_keys: RowKeys,
    /// For each column, some of its states on their way into records.
    saved: Vec<Texts>,
    sheet: Sheet,
}

impl<'a> Table<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Table {
            plan,
            keys: Keys::default(),
            firsts: Vec::new(),
            columns: (0..plan.states.len())
                .map(|index| super::summary::column(plan, index))
                .collect(),
            furthest: 0,
            groups: Vec::new(),
            numbers: vec![PackedNumbers::default(); plan.numeric_fields.len()],
            joined_keys: RowKeys::default(),
            saved: plan.states.iter().map(|_| Texts::default()).collect(),
            sheet: Sheet::default(),
        }
    }

    /// The memory for a table that a worker gathers records in. Saving copies it several times over.
    pub fn limit(plan: &Plan, resources: &Resources) -> usize {
        let utmost = Table::utmost_limit(resources);
        // The best records of a group keep most others out, for as long as they are held.
        if plan.prints_records() { utmost } else { utmost.min(LARGEST_TABLE) }
    }

    /// The same, for a table that is known to be worth its size.
    pub fn utmost_limit(resources: &Resources) -> usize {
        (resources.memory / 6 / resources.threads).min(LARGEST_SAVED)
    }

    /// How many rows of the latest block fell in the first so many groups.
    pub fn rows_in_first(&self, groups: usize) -> usize {
        count_returning(&self.groups, groups)
    }

    pub fn len(&self) -> usize {
        self.keys.len()
    }

    pub fn key(&self, group: usize) -> Span<'_> {
        self.keys.get(group)
    }

    pub fn first_position(&self, group: usize) -> u64 {
        self.firsts[group]
    }

    /// About what the groups take, with room to grow and to be printed.
    pub fn memory(&self) -> usize {
        let columns = self.columns.iter().map(|column| column.memory());
        self.keys.memory() + size_of_val(&self.firsts[..]) + columns.sum::<usize>()
    }

    pub fn fits(&self, limit: usize) -> bool {
        self.memory() <= limit && self.len() <= Keys::LIMIT
    }

    /// Whether it is best saved now, though it may have room.
    pub fn is_ripe(&self) -> bool {
        let lists = self.plan.list_count();
        self.columns[..lists].iter().any(|column| column.is_ripe(lists))
    }

    pub fn clear(&mut self) {
        self.keys.clear();
        self.firsts.clear();
        self.columns.iter_mut().for_each(|column| column.clear());
    }

    /// Like `clear`, and gives the memory back.
    pub fn release(&mut self) {
        *self = Table::new(self.plan);
    }

    /// Adds a group that has seen nothing.
    pub fn add_empty_group(&mut self) {
        self.keys.push_unlisted(Span::default());
        self.firsts.push(0);
        self.columns.iter_mut().for_each(|column| column.resize(self.keys.len()));
    }

    /// Takes in a block's records, or states. Bad ones are noted and left out.
    pub fn add(&mut self, block: &mut Block, grouping: Grouping, reader: &NumberReader) {
        self.read(block, reader);
        self.assign(&block.rows, block.position(), grouping);
        self.update(self.plan, &block.rows, Positions::From(block.position()));
    }

    /// Takes in good records, whose fields are where `plan` says.
    pub fn add_placed(
        &mut self,
        plan: &Plan,
        rows: &mut Rows,
        positions: &[u64],
        reader: &NumberReader,
    ) {
        self.parse_numbers(plan, rows, &mut Faults::default(), reader);
        let keys = self.joined_keys.keys_of(&plan.request.key, rows);
        self.keys.add_all(rows.len(), keys, &mut self.groups, |_| ());
        self.note_firsts(positions.iter().copied());
        self.update(plan, rows, Positions::Listed(positions));
    }

    /// For the latest rows, which may come in any order.
    #[inline(always)]
    fn note_firsts(&mut self, positions: impl Iterator<Item = u64>) {
        self.firsts.resize(self.keys.len(), u64::MAX);
        let firsts = &mut self.firsts[..];
        for (&group, position) in self.groups.iter().zip(positions) {
            firsts[group as usize] = firsts[group as usize].min(position);
        }
    }

    fn update(&mut self, plan: &Plan, rows: &Rows, positions: Positions) {
        for (index, field) in plan.column_fields() {
            let batch = Batch::of((rows, positions), field, plan, &self.numbers, &self.groups);
            self.columns[index].take_in(self.keys.len(), &batch);
        }
    }

    /// Notes the block's bad records, and leaves them out.
    pub fn read(&mut self, Block { rows, faults, .. }: &mut Block, reader: &NumberReader) {
        match self.plan.request.reads {
            Form::Plain => {
                self.parse_numbers(self.plan, rows, faults, reader);
                for (_, field) in self.plan.states.iter().filter(|it| it.0.weighs_texts()) {
                    reader.notice_in_texts(rows, *field, "counted as a value");
                }
            }
            Form::States => self.check_states(rows, faults),
        }
    }

    fn parse_numbers(
        &mut self,
        plan: &Plan,
        rows: &mut Rows,
        faults: &mut Faults,
        reader: &NumberReader,
    ) {
        rows.require_width(plan.needed_width(), faults);
        if let Some(width) = plan.request.assumed_width {
            rows.refuse_surplus(width, "the first line", " (give the range an end)", faults);
        }
        loop {
            for (&field, column) in plan.numeric_fields.iter().zip(&mut self.numbers) {
                reader.read_rows(rows, rows.list(), field, column, faults);
            }
            if !rows.drop_faulty(faults) {
                return;
            }
        }
    }

    fn assign(&mut self, rows: &Rows, position: u64, grouping: Grouping) {
        let Table { keys, firsts, groups, .. } = self;
        if self.plan.request.key.is_empty() && !rows.is_empty() && grouping == Grouping::ByKey {
            match firsts.first_mut() {
                Some(first) => *first = position.min(*first),
                None => {
                    keys.push_unlisted(Span::default());
                    firsts.push(position);
                }
            }
            groups.clear();
            return groups.resize(rows.len(), 0);
        }
        let row_keys = self.joined_keys.keys_of(&self.plan.request.key, rows);
        let on_new = |index: usize| firsts.push(position + index as u64);
        if grouping == Grouping::ByRun {
            return keys.add_runs(rows.len(), row_keys, groups, on_new);
        }
        keys.add_all(rows.len(), row_keys, groups, on_new);
        if position < self.furthest {
            self.note_firsts(position..);
        }
        self.furthest = self.furthest.max(position);
    }

    /// Adds a record for each of these groups to `frames`: its key, its first position and its states.
    pub fn save(&mut self, groups: Range<usize>, frames: &mut Frames) {
        for groups @ Range { start, .. } in pieces(groups, SAVED_AT_ONCE) {
            for (column, saved) in self.columns.iter_mut().zip(&mut self.saved) {
                saved.clear();
                column.save_all(groups.clone(), saved);
            }
            frames.extend_in_parts(
                groups.len(),
                #[inline(always)]
                |index| self.keys.get(start + index),
                #[inline(always)]
                |index, out| {
                    put_word(self.firsts[start + index], out);
                    self.saved.iter().for_each(|states| out.put(states.get(index)));
                },
            );
        }
    }

    /// Moves each list of the table's one group to the bucket with the list's index.
    pub fn shed_lists(&mut self, scatter: &mut Scatter, out: &mut Scattered) {
        let count = self.plan.list_count();
        for (column, saved) in self.columns[..count].iter_mut().zip(&mut self.saved) {
            saved.clear();
            column.save_all(0..1, saved);
            column.clear();
            column.resize(1);
        }
        let buckets = Vec::from_iter(0..count as u32);
        scatter.scatter_spans(&buckets, |list| take_text(&mut self.saved[list].get(0)), out);
    }

    /// Replaces the groups with those of `bucket`. False if they take more than `limit` bytes.
    pub fn load(
        &mut self,
        bucket: &Bucket,
        limit: usize,
        frames: &mut Frames,
        resources: &Resources,
    ) -> Result<bool> {
        self.clear();
        for batch in bucket.batches(resources.block_size / 4) {
            frames.load_with(|bytes| read_extents(batch, bytes))?;
            if !self.merge(frames, Grouping::ByKey, limit) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Takes in saved groups. Gives up, with false, where that would take more than `limit` bytes.
    pub fn merge(&mut self, frames: &Frames, grouping: Grouping, limit: usize) -> bool {
        let mut states = Vec::new();
        for start in (0..frames.len()).step_by(MERGED_AT_ONCE) {
            let count = MERGED_AT_ONCE.min(frames.len() - start);
            let keys = |index: usize| frames.compared(start + index);
            match grouping {
                Grouping::ByKey => self.keys.add_all(count, keys, &mut self.groups, |_| ()),
                Grouping::ByRun => self.keys.add_runs(count, keys, &mut self.groups, |_| ()),
            }
            states.clear();
            states.extend((start..start + count).map(|index| frames.record(index).value));
            self.note_firsts(states.iter_mut().map(take_word));
            for column in &mut self.columns {
                column.resize(self.keys.len());
                column.merge_all(&self.groups, &mut states);
            }
            if !self.fits(limit) {
                return false;
            }
        }
        true
    }
}

/// `range`, in pieces of up to `size`.
pub fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(size).map(move |start| start..range.end.min(start + size))
}
