//! Finds the first of several tests that holds, for a chain of `if`s or a list of rules.

use std::hint::select_unpredictable;

use itertools::Itertools;

use super::Batch;
use super::truths::TruthNode;
use crate::record::{Faults, Row};

/// Where a test takes at most one row in so many, the rest are moved up in whole stretches.
const RARE: usize = 32;

#[derive(Clone, Default)]
pub struct Choice {
    /// Each with the number of neighbouring tests that it stands for. Its outcome is the first of
    /// those that holds, counted from 1, or else 0.
    steps: Vec<(TruthNode, u32)>,
    open: Open,
    chosen: Vec<u32>,
}

/// The rows that no test has taken so far, and the place of each in the batch.
#[derive(Clone, Default)]
struct Open {
    rows: Vec<Row>,
    places: Vec<u32>,
}

impl Open {
    /// Takes out the rows whose outcome is not 0, and chooses for each that test, after so many
    /// have `passed`.
    fn settle(&mut self, outcomes: &[u32], passed: u32, chosen: &mut [u32]) {
        let (Open { rows, places }, mut left) = (self, 0);
        let taken = outcomes.iter().map(|&it| u32::from(it != 0)).sum::<u32>() as usize;
        if taken * RARE > outcomes.len() {
            for (at, &outcome) in outcomes.iter().enumerate() {
                let place = &mut chosen[places[at] as usize];
                *place = select_unpredictable(outcome == 0, *place, passed + outcome.max(1) - 1);
                (rows[left], places[left]) = (rows[at], places[at]);
                left += usize::from(outcome == 0);
            }
        } else {
            let (ends, mut start) = (outcomes.iter().positions(|&it| it != 0).take(taken), 0);
            for end in ends.chain([outcomes.len()]) {
                if let Some(outcome) = outcomes.get(end) {
                    chosen[places[end] as usize] = passed + outcome - 1;
                }
                rows.copy_within(start..end, left);
                places.copy_within(start..end, left);
                (left, start) = (left + end - start, end + 1);
            }
        }
        rows.truncate(left);
        places.truncate(left);
    }
}

impl Choice {
    pub(super) fn push(&mut self, test: TruthNode) {
        if let Some((last, count)) = self.steps.last_mut()
            && last.absorb(&test, &|ours, its| if ours == 0 { its * (*count + 1) } else { ours })
        {
            *count += 1;
        } else {
            self.steps.push((test, 1));
        }
    }

    /// For each row of one of [`Batch::pieces`], the index of its test, or else their number.
    /// A test sees only the rows that are left, so an earlier one can guard it from bad values.
    pub fn evaluate(&mut self, batch: Batch, faults: &mut Faults) -> &[u32] {
        let Choice { steps, open, chosen } = self;
        chosen.clear();
        if let [(step, count)] = &mut steps[..] {
            let index = |outcome: &u32| outcome.wrapping_sub(1).min(*count);
            chosen.extend(step.outcomes(batch, faults).iter().map(index));
            return chosen;
        }
        chosen.resize(batch.list.len(), steps.iter().map(|(_, count)| count).sum());
        batch.list.clone_into(&mut open.rows);
        open.places.clear();
        open.places.extend(0..batch.list.len() as u32);
        let mut passed = 0;
        for (step, count) in steps {
            open.settle(step.outcomes(batch.with(&open.rows), faults), passed, chosen);
            passed += *count;
        }
        chosen
    }
}

/// A chain of `if`s, which shares out the rows so that each branch sees only its own.
#[derive(Clone)]
pub struct Fork<Node> {
    choice: Choice,
    /// One for each test, and one more.
    pub branches: Vec<Node>,
    lists: Vec<Vec<Row>>,
    /// Of each row, in its branch's list.
    places: Vec<u32>,
}

impl<Node> Fork<Node> {
    pub fn new(choice: Choice, branches: Vec<Node>) -> Box<Self> {
        let lists = vec![Vec::new(); branches.len()];
        Box::new(Fork { choice, branches, lists, places: Vec::new() })
    }

    pub fn map<Other>(self, convert: impl FnMut(Node) -> Other) -> Box<Fork<Other>> {
        Fork::new(self.choice, self.branches.into_iter().map(convert).collect())
    }

    /// Gives the column that `evaluate` makes of each branch, and for each row, which of those has
    /// its value and where. Branches that are all constant need only one value each.
    pub fn evaluate<'a, Column>(
        &'a mut self,
        batch: Batch<'a>,
        faults: &mut Faults,
        is_constant: impl Fn(&Node) -> bool,
        evaluate: impl Fn(&'a mut Node, Batch<'a>, &mut Faults) -> Column,
    ) -> (Vec<Column>, impl Iterator<Item = (usize, usize)>) {
        let Fork { choice, branches, lists, places } = self;
        let chosen = choice.evaluate(batch, faults);
        share_out(batch.list, chosen, branches.iter().all(is_constant), lists, places);
        let branches = branches.iter_mut().zip(&*lists);
        let columns = branches.map(|(branch, list)| evaluate(branch, batch.with(list), faults));
        (columns.collect(), chosen.iter().zip(&*places).map(|(&a, &b)| (a as usize, b as usize)))
    }
}

fn share_out(
    rows: &[Row],
    chosen: &[u32],
    are_constant: bool,
    lists: &mut [Vec<Row>],
    places: &mut Vec<u32>,
) {
    if are_constant {
        lists.iter_mut().for_each(|list| list.resize(1, Row::default()));
        return places.resize(rows.len(), 0);
    }
    lists.iter_mut().for_each(Vec::clear);
    places.clear();
    places.extend(rows.iter().zip(chosen).map(|(&row, &branch)| {
        let list = &mut lists[branch as usize];
        list.push(row);
        list.len() as u32 - 1
    }));
}
