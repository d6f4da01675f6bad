//! Tests of one value against constants. However many are joined, the value is computed once and
//! looked up once.

use std::cmp::Ordering;
use std::hint::select_unpredictable;

use foldhash::HashMap;
use itertools::{EitherOrBoth, Itertools};

use super::Batch;
use super::numbers::NumberNode;
use super::syntax::Relation;
use super::texts::TextNode;
use crate::record::{Faults, Ladder, Number, Rung, Span};
use crate::runtime::heap_sorted;

/// Up to so many texts are quicker to compare with than to hash.
const FEW_TEXTS: usize = 4;

#[derive(Clone)]
enum Table {
    /// An outcome for each rank on the ladder.
    Numbers(NumberNode, Ladder, Vec<u32>),
    Texts(TextNode, HashMap<Vec<u8>, u32>),
}

/// Gives each row an outcome. That of a single test is 1 where it holds, and else 0.
#[derive(Clone)]
pub struct Cases {
    /// The value as it was written, by which two tests are known to be of the same one.
    spelling: String,
    table: Table,
    /// For a missing number, or a text that is not listed.
    otherwise: u32,
}

fn rungs_at(bound: &Number) -> [Rung; 2] {
    [false, true].map(|is_strict| Rung { bound: bound.clone(), is_strict })
}

/// Takes the outcome below all rungs and that above each, and leaves out rungs that change nothing.
fn steps(lowest: u32, higher: impl IntoIterator<Item = (Rung, u32)>) -> (Ladder, Vec<u32>) {
    let (mut rungs, mut outcomes) = (Vec::new(), vec![lowest]);
    for (rung, outcome) in higher {
        if outcomes.last() != Some(&outcome) {
            rungs.push(rung);
            outcomes.push(outcome);
        }
    }
    (Ladder::new(rungs), outcomes)
}

impl Cases {
    /// `spelling` is that of `number`, which is on the left of `relation`.
    pub fn comparing(spelling: &str, number: NumberNode, relation: Relation, to: &Number) -> Self {
        let outcome = |ordering| u32::from(relation.accepts(ordering));
        let higher =
            rungs_at(to).into_iter().zip([Ordering::Equal, Ordering::Greater].map(outcome));
        let (ladder, outcomes) = steps(outcome(Ordering::Less), higher);
        Cases::new(spelling, Table::Numbers(number, ladder, outcomes))
    }

    pub fn among_numbers(spelling: &str, number: NumberNode, members: Vec<Number>) -> Self {
        let mut members = heap_sorted(members);
        members.dedup();
        let higher = members.iter().flat_map(|member| rungs_at(member).into_iter().zip([1, 0]));
        let (ladder, outcomes) = steps(0, higher);
        Cases::new(spelling, Table::Numbers(number, ladder, outcomes))
    }

    pub fn among_texts(spelling: &str, text: TextNode, members: Vec<Vec<u8>>) -> Self {
        Cases::new(spelling, Table::Texts(text, members.into_iter().map(|it| (it, 1)).collect()))
    }

    fn new(spelling: &str, table: Table) -> Self {
        Cases { spelling: spelling.into(), table, otherwise: 0 }
    }

    pub fn negate(&mut self) {
        self.otherwise ^= 1;
        match &mut self.table {
            Table::Numbers(.., outcomes) => outcomes.iter_mut().for_each(|it| *it ^= 1),
            Table::Texts(_, outcomes) => outcomes.values_mut().for_each(|it| *it ^= 1),
        }
    }

    /// Makes each outcome what `join` makes of it and that of `other`. False, with nothing changed,
    /// if `other` is about another value.
    pub fn absorb(&mut self, other: &Cases, join: &dyn Fn(u32, u32) -> u32) -> bool {
        match (&mut self.table, &other.table) {
            _ if self.spelling != other.spelling => return false,
            (Table::Numbers(_, ladder, ours), Table::Numbers(_, its_ladder, its)) => {
                let (mut a, mut b) = (0, 0);
                let rungs = ladder.rungs().iter().merge_join_by(its_ladder.rungs(), Ord::cmp);
                let higher = rungs.map(|rung: EitherOrBoth<&Rung>| {
                    (a, b) = (a + usize::from(rung.has_left()), b + usize::from(rung.has_right()));
                    (rung.into_left().clone(), join(ours[a], its[b]))
                });
                (*ladder, *ours) = steps(join(ours[0], its[0]), higher);
            }
            (Table::Texts(_, ours), Table::Texts(_, its)) => {
                for text in its.keys() {
                    ours.entry(text.clone()).or_insert(self.otherwise);
                }
                for (text, outcome) in ours {
                    *outcome = join(*outcome, *its.get(text).unwrap_or(&other.otherwise));
                }
            }
            _ => return false,
        }
        self.otherwise = join(self.otherwise, other.otherwise);
        true
    }

    /// Sets one of `found` for each row.
    pub fn evaluate(&mut self, batch: Batch, faults: &mut Faults, found: &mut [u32]) {
        let otherwise = self.otherwise;
        match &mut self.table {
            Table::Numbers(number, ladder, outcomes) => {
                for (found, number) in found.iter_mut().zip(number.evaluate(batch, faults)) {
                    *found = number.as_ref().map_or(otherwise, |it| outcomes[ladder.rank(it)]);
                }
            }
            Table::Texts(text, outcomes) if outcomes.len() > FEW_TEXTS => {
                for (found, text) in found.iter_mut().zip(text.evaluate(batch, faults).iter()) {
                    *found = *outcomes.get(text.bytes()).unwrap_or(&otherwise);
                }
            }
            Table::Texts(text, outcomes) => {
                found.fill(otherwise);
                let Some(field) = text.field() else {
                    let texts = text.evaluate(batch, faults);
                    return outcomes.iter().for_each(|case| mark_equal(texts.iter(), case, found));
                };
                let texts = batch.rows.strip(batch.list, field, field + 1);
                outcomes.iter().for_each(|case| mark_equal(texts.iter(), case, found));
            }
        }
    }
}

/// The length and first word settle nearly every case, and without a branch.
#[inline(always)]
fn mark_equal<'a>(
    texts: impl Iterator<Item = Span<'a>>,
    (constant, &outcome): (&Vec<u8>, &u32),
    found: &mut [u32],
) {
    let word = Span::from(&constant[..]).word();
    let starts_alike = |text: Span| (text.len() == constant.len()) & (text.word() == word);
    let mark = |found: &mut u32, is_equal| *found = select_unpredictable(is_equal, outcome, *found);
    let pairs = found.iter_mut().zip(texts);
    if constant.len() <= 8 {
        pairs.for_each(|(found, text)| mark(found, starts_alike(text)));
    } else {
        pairs.for_each(|(found, text)| mark(found, starts_alike(text) && text.bytes() == constant));
    }
}
