//! A summary is a column of states, one for each group.

mod cells;
mod contest;
mod count;
mod distinct;
mod entry;
mod list;
mod lists;
mod moments;
mod narrow;
mod number_entry;
mod pick;
mod quantile;
mod ranked;
mod score;
mod tally;

use std::ops::Range;

use anyhow::Result;

pub use entry::{Entries, Entry, rising_runs};

use super::keys::Texts;
use super::line::{EMPTY_STATE, Line};
use super::plan::{Form, Plan, Summary};
use super::sheet::Sheet;
use crate::record::{Buffer, Number, PackedNumbers, Rows, Span};
use crate::sys::prefetch_address;
use list::ListColumn;
use pick::Rule;
use tally::Tallied;

/// In rows: about as long as memory takes to answer.
const AHEAD: usize = 24;

/// What is kept for a summary. Summaries of one field that need the same state share it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum State {
    Count,
    Sum,
    Squares,
    Pick(Rule),
    // The whole record with the number that such a pick would keep.
    Winner(Rule),
    Numbers,
    Values,
    Distinct(Tallied),
    Ranked { limit: usize, is_descending: bool },
}

impl State {
    pub fn of(summary: &Summary) -> Self {
        match *summary {
            Summary::Count => State::Count,
            Summary::Sum | Summary::Mean => State::Sum,
            Summary::Variance | Summary::Deviation => State::Squares,
            Summary::Min => State::Pick(Rule::Min),
            Summary::Max => State::Pick(Rule::Max),
            Summary::First => State::Pick(Rule::First),
            Summary::Last => State::Pick(Rule::Last),
            Summary::MinText => State::Pick(Rule::MinText),
            Summary::MaxText => State::Pick(Rule::MaxText),
            Summary::Quantile(_) => State::Numbers,
            Summary::Collect => State::Values,
            Summary::CountDistinct => State::Distinct(Tallied::Presence),
            Summary::Unique => State::Distinct(Tallied::Arrival),
            Summary::Mode => State::Distinct(Tallied::Frequency),
            Summary::Top(limit) => State::Ranked { limit, is_descending: true },
            Summary::Bottom(limit) => State::Ranked { limit, is_descending: false },
        }
    }

    /// A quicker state for the same result, which has no text of its own.
    pub fn simplified(self) -> Self {
        match self {
            State::Ranked { limit: 1, is_descending: true } => State::Winner(Rule::Max),
            State::Ranked { limit: 1, is_descending: false } => State::Winner(Rule::Min),
            state => state,
        }
    }

    /// Whether it grows with its group.
    pub fn is_list(self) -> bool {
        !matches!(
            self,
            State::Count | State::Sum | State::Squares | State::Pick(_) | State::Winner(_)
        )
    }

    /// Whether a text that means "missing" could pass unseen into its result, or be it.
    pub fn weighs_texts(self) -> bool {
        use {Rule::*, Tallied::*};
        matches!(self, State::Pick(MinText | MaxText) | State::Distinct(Presence | Frequency))
    }

    pub fn is_numeric(self) -> bool {
        match self {
            State::Pick(rule) | State::Winner(rule) => rule.is_numeric(),
            State::Sum | State::Squares | State::Numbers | State::Ranked { .. } => true,
            State::Count | State::Values | State::Distinct(_) => false,
        }
    }
}

/// An empty column for one of the states of `plan`.
pub fn column(plan: &Plan, index: usize) -> Box<dyn Column> {
    match plan.states[index].0 {
        State::Count => Box::new(count::Counts::default()),
        State::Sum => Box::new(moments::Moments::<1>::default()),
        State::Squares => Box::new(moments::Moments::<2>::default()),
        State::Pick(rule) => Box::new(pick::Picks::new(rule, None)),
        State::Winner(rule) => Box::new(pick::Picks::new(rule, Some(plan.states[index].1))),
        State::Numbers => ListColumn::boxed(index, quantile::Quantiles::new(plan, index)),
        State::Values => ListColumn::boxed(index, list::Collected),
        State::Distinct(tallied) => ListColumn::boxed(index, distinct::Distinct::new(tallied)),
        State::Ranked { limit, is_descending } => {
            ListColumn::boxed(index, ranked::Ranked::new(limit, is_descending))
        }
    }
}

/// Where some rows stand in the input.
#[derive(Clone, Copy)]
pub enum Positions<'a> {
    From(u64),
    Listed(&'a [u64]),
}

/// One field of a block's rows.
pub struct Batch<'a> {
    pub rows: &'a Rows,
    pub field: usize,
    /// For a numeric state, the value in each row.
    pub numbers: &'a PackedNumbers,
    pub groups: &'a [u32],
    positions: Positions<'a>,
    pub form: Form,
    /// How many columns share the cache.
    columns: usize,
}

impl<'a> Batch<'a> {
    /// `numbers` has a column for each of the plan's numeric fields.
    pub fn of(
        (rows, positions): (&'a Rows, Positions<'a>),
        field: usize,
        plan: &Plan,
        numbers: &'a [PackedNumbers],
        groups: &'a [u32],
    ) -> Self {
        let numbers = plan
            .numeric_fields
            .binary_search(&field)
            .map_or(PackedNumbers::EMPTY, |at| &numbers[at]);
        let (form, columns) = (plan.request.reads, plan.states.len());
        Batch { rows, field, numbers, groups, positions, form, columns }
    }

    #[inline(always)]
    fn position(&self, index: usize) -> u64 {
        match self.positions {
            Positions::From(first) => first + index as u64,
            Positions::Listed(all) => all[index],
        }
    }

    #[inline(always)]
    fn text(&self, index: usize) -> Span<'a> {
        self.rows.field(self.rows.list()[index], self.field)
    }

    #[inline(always)]
    fn record(&self, index: usize) -> Span<'a> {
        self.rows.line(self.rows.list()[index])
    }

    /// Each row's group. Where the `states` are too many for the cache, it starts loading each a few
    /// rows early. Asked for all at once, the processor would drop most of them.
    #[inline(always)]
    fn groups_among<T>(&self, states: &[T]) -> impl Iterator<Item = usize> + use<'a, T> {
        let loaded = if self.outgrows_cache(size_of_val(states)) { self.groups } else { &[] };
        let ((first, later), states) = (loaded.split_at(loaded.len().min(AHEAD)), states.as_ptr());
        let load = move |&group: &u32| prefetch_address(states.wrapping_add(group as usize));
        first.iter().for_each(load);
        self.groups.iter().enumerate().map(
            #[inline(always)]
            move |(index, &group)| {
                later.get(index).into_iter().for_each(load);
                group as usize
            },
        )
    }

    #[inline(always)]
    fn outgrows_cache(&self, column_size: usize) -> bool {
        column_size * self.columns > 1 << 20
    }

    /// Each row's group, position and field.
    #[inline(always)]
    fn texts(&self) -> impl Iterator<Item = (usize, u64, Span<'a>)> {
        let groups = self.groups.iter().enumerate();
        groups.map(|(index, &group)| (group as usize, self.position(index), self.text(index)))
    }

    /// Like `texts`, for the rows whose state is not empty.
    fn states(&self) -> impl Iterator<Item = (usize, u64, Span<'a>)> {
        self.texts().filter(|(.., state)| state.bytes() != EMPTY_STATE)
    }
}

pub trait Column: Send {
    /// Adds empty states, up to this many.
    fn resize(&mut self, groups: usize);

    fn clear(&mut self);

    fn memory(&self) -> usize;

    /// Whether the states are best saved now, while they are in the cache that so many lists share.
    fn is_ripe(&self, _lists: usize) -> bool {
        false
    }

    /// Gives each row to the state of its group, which is one of `count`.
    fn take_in(&mut self, count: usize, batch: &Batch) {
        self.resize(count);
        match batch.form {
            Form::Plain => self.update(batch),
            Form::States => self.absorb(batch),
        }
    }

    /// Takes in records.
    fn update(&mut self, batch: &Batch);

    /// Writes a state for `merge`.
    fn save(&mut self, group: usize, out: &mut Buffer);

    fn save_all(&mut self, groups: Range<usize>, saved: &mut Texts) {
        saved.extend_with(
            groups,
            #[inline(always)]
            |group, out| self.save(group, out),
        );
    }

    /// Takes a saved state off the front of `saved`.
    fn merge(&mut self, group: usize, saved: &mut Span);

    fn merge_all(&mut self, groups: &[u32], saved: &mut [Span]) {
        for (&group, saved) in groups.iter().zip(saved) {
            let mut rest = *saved;
            self.merge(group as usize, &mut rest);
            *saved = rest;
        }
    }

    /// Writes nothing for a group that has no value.
    fn print(&mut self, group: usize, summary: &Summary, line: &mut Line) -> Result<()>;

    /// Adds to `sheet` what `print` would write for each of `groups`, or else gives false.
    fn tabulate(&self, _groups: Range<usize>, _summary: &Summary, _sheet: &mut Sheet) -> bool {
        false
    }

    /// Writes a state as text, which depends on the records alone.
    fn print_state(&mut self, group: usize, line: &mut Line) -> Result<()>;

    /// Whether this is the text of a state that is not empty.
    fn accepts(&mut self, state: Span) -> bool;

    /// Takes in states as text, each empty or accepted.
    fn absorb(&mut self, batch: &Batch);
}

/// For text that was found to be a number on its way in.
#[inline(always)]
fn known_number(text: Span) -> Number {
    Number::parse(text).expect("it was parsed before")
}

const ACCEPTED: &str = "the state was accepted";
