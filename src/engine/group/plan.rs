//! What is to be worked out for each group, and the states that it takes.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::summary::State;
use crate::input::Reading;
use crate::record::{Number, Selection};
use crate::runtime::Resources;

/// So many are worth a block of the usual size.
const COLUMNS_PER_BLOCK: usize = 256;
/// A worker's share of the memory, for blocks to be larger than usual.
const MEMORY_IN_BLOCKS: usize = 128;
const LARGEST_FACTOR: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub enum Summary {
    Count,
    Sum,
    Mean,
    Min,
    Max,
    Variance,
    Deviation,
    /// From 0 to 1.
    Quantile(Number),
    First,
    Last,
    MinText,
    MaxText,
    Mode,
    CountDistinct,
    Collect,
    Unique,
    /// Whole records. It can only stand alone, as can `Bottom`.
    Top(usize),
    Bottom(usize),
}

impl Summary {
    /// Whether its state grows with the group.
    pub fn keeps_values(&self) -> bool {
        State::of(self).is_list()
    }
}

/// What the lines that are read, or written, hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// Records on the way in, results on the way out.
    Plain,
    /// A key, the signature, and a state for each summary.
    States,
}

#[derive(Clone)]
pub struct Request {
    /// Empty where all records are one group.
    pub key: Selection,
    /// Each with its field. Where states are read, the fields only tell which summaries share one.
    pub summaries: Vec<(Summary, usize)>,
    /// Set where a range such as `2-` was taken to end with so many fields.
    pub assumed_width: Option<usize>,
    pub reads: Form,
    pub writes: Form,
    /// Tells states from those of other summaries, and other releases.
    pub signature: Vec<u8>,
    pub values_delimiter: Vec<u8>,
}

pub struct Plan {
    pub(super) request: Request,
    /// Each with its field. Lists come first.
    pub(super) states: Vec<(State, usize)>,
    /// For each summary, the index of its state.
    pub(super) state_of: Vec<usize>,
    /// For each state, the indices of its summaries.
    pub(super) summaries_of: Vec<Vec<usize>>,
    /// The fields that are parsed as numbers, in rising order.
    pub(super) numeric_fields: Vec<usize>,
}

impl Plan {
    pub fn new(request: Request) -> Self {
        let asked = request.summaries.iter().map(|(summary, field)| (State::of(summary), *field));
        let all: HashSet<_> = asked.clone().collect();
        let has_lines_of_states = request.reads == Form::States || request.writes == Form::States;
        let quickest = |(state, field): (State, usize)| match state {
            _ if has_lines_of_states => (state, field),
            State::Sum if all.contains(&(State::Squares, field)) => (State::Squares, field),
            _ => (state.simplified(), field),
        };
        let wanted = || asked.clone().map(quickest);
        let states = wanted().unique().sorted_by_key(|(state, _)| !state.is_list()).collect_vec();
        let indices: HashMap<_, usize> = states.iter().cloned().zip(0..).collect();
        let index_of = |wanted| indices[&wanted];
        let numeric = states.iter().filter(|(state, _)| state.is_numeric());
        let state_of = wanted().map(index_of).collect_vec();
        let mut summaries_of = vec![Vec::new(); states.len()];
        state_of.iter().enumerate().for_each(|(at, &state)| summaries_of[state].push(at));
        Plan {
            state_of,
            summaries_of,
            numeric_fields: numeric.map(|(_, field)| *field).sorted().dedup().collect(),
            states,
            request,
        }
    }

    /// Whether an earlier summary has the same state.
    pub(super) fn is_repeat(&self, summary: usize) -> bool {
        self.summaries_of[self.state_of[summary]][0] != summary
    }

    /// Each column has a fixed cost for each block, so a wide table is read in larger ones.
    pub(super) fn reading(&self, resources: &Resources) -> Reading {
        let affordable =
            resources.memory / resources.threads / (MEMORY_IN_BLOCKS * resources.block_size);
        let factor =
            (self.states.len() / COLUMNS_PER_BLOCK).min(affordable).clamp(1, LARGEST_FACTOR);
        let whole_lines = self.only_counts();
        Reading { whole_lines, block_doublings: factor.ilog2(), ..Reading::default() }
    }

    /// Where states are read: the field that holds the signature.
    pub(super) fn signature_field(&self) -> usize {
        self.request.key.needed_width()
    }

    /// Each column, with the field that it reads. Summaries that share a state leave it to the
    /// first of them.
    pub(super) fn column_fields(&self) -> impl Iterator<Item = (usize, usize)> {
        let owners = self.state_of.iter().enumerate().filter(|&(at, _)| !self.is_repeat(at));
        owners.map(|(at, &column)| match self.request.reads {
            Form::Plain => (column, self.states[column].1),
            Form::States => (column, self.signature_field() + 1 + at),
        })
    }

    /// The fields that a record must have.
    pub(super) fn needed_width(&self) -> usize {
        let fields = self.states.iter().map(|(_, field)| field + 1);
        fields.fold(self.request.key.needed_width(), usize::max)
    }

    /// Whether no field is looked at.
    fn only_counts(&self) -> bool {
        let request = &self.request;
        request.reads == Form::Plain && request.key.is_empty() && self.states == [(State::Count, 0)]
    }

    /// Whether whole records are printed, in place of keys and summaries.
    pub(super) fn prints_records(&self) -> bool {
        self.request.writes == Form::Plain && self.keeps_records()
    }

    pub(super) fn keeps_records(&self) -> bool {
        matches!(self.states[0].0, State::Ranked { .. } | State::Winner(_))
    }

    /// The lists to which every record adds a value.
    pub(super) fn growing_lists(&self) -> usize {
        let grows = |state: State| state.is_list() && !matches!(state, State::Ranked { .. });
        self.states.iter().filter(|(state, _)| grows(*state)).count()
    }

    /// By a group whose lists do not grow.
    pub(super) fn values_kept(&self) -> usize {
        if let [(State::Ranked { limit, .. }, _)] = self.states[..] { limit } else { 1 }
    }

    pub(super) fn list_count(&self) -> usize {
        self.states.iter().take_while(|(state, _)| state.is_list()).count()
    }
}
