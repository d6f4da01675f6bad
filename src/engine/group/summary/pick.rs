//! One of a group's values, as it was written: the first, the last, the least or the greatest; or the
//! whole record that has it.

use std::cmp::Ordering;
use std::ops::Range;

use anyhow::Result;

use super::cells::{Cells, NOWHERE};
use super::score::{Bar, Score};
use super::{ACCEPTED, AHEAD, Batch, Column, known_number};
use crate::engine::group::line::{EMPTY_STATE, Line, VALUES_MARK, unescape};
use crate::engine::group::plan::Summary;
use crate::engine::group::sheet::Sheet;
use crate::engine::group::wire::{put_text, put_word, take_text, take_word};
use crate::record::{Buffer, Number, Span, split_digits};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Rule {
    First,
    Last,
    Min,
    Max,
    MinText,
    MaxText,
}

impl Rule {
    pub fn is_numeric(self) -> bool {
        matches!(self, Rule::Min | Rule::Max)
    }
}

/// A longer number would be slow to parse again, so its score is saved too.
const SHORT_NUMBER: usize = 8;

pub struct Picks {
    rule: Rule,
    /// See [`Score::of`].
    sign: f64,
    /// Where whole records are kept: the field that ranks them.
    ranking: Option<usize>,
    cells: Cells,
    /// For a numeric rule. They settle most offers, and take far less of the cache than cells do.
    bars: Vec<Bar>,
    /// The rows to be offered.
    indices: Vec<u32>,
    scratch: Buffer,
}

impl Picks {
    pub fn new(rule: Rule, ranking: Option<usize>) -> Self {
        let (cells, bars, indices, scratch) = Default::default();
        let sign = if rule == Rule::Min { -1.0 } else { 1.0 };
        Picks { rule, sign, ranking, cells, bars, indices, scratch }
    }

    /// The number's part of what a cell holds.
    #[inline(always)]
    fn numeral<'a>(&self, text: Span<'a>) -> Span<'a> {
        let Some(field) = self.ranking else { return text };
        let ends = memchr::memchr_iter(b'\t', text.bytes()).chain([text.len()]);
        let bounds = ends.scan(0, |start, end| Some(std::mem::replace(start, end + 1)..end));
        text.slice({ bounds }.nth(field).expect("the record had that field"))
    }

    #[inline(always)]
    fn score(&self, number: &Number) -> Score {
        Score::of(number, self.sign)
    }

    /// For a rule that is not numeric.
    #[inline(always)]
    fn offer_text(&mut self, group: usize, position: u64, text: Span) {
        let held = self.cells.position(group);
        let rank = match self.rule {
            _ if held == NOWHERE => Ordering::Less,
            Rule::Last => held.cmp(&position),
            Rule::MinText => self.cells.compare(text, group),
            Rule::MaxText => self.cells.compare(text, group).reverse(),
            _ => Ordering::Equal,
        };
        if rank.then(position.cmp(&held)).is_lt() {
            self.cells.set_if(true, group, position, text);
        }
    }

    /// In a small group each number may well win, so this does not branch on that.
    #[inline(always)]
    fn offer_number(&mut self, group: usize, position: u64, text: Span, score: Score) {
        let bar = self.bars[group];
        let mut wins = bar.is_cleared_by(score);
        if wins == bar.stops(score) {
            wins = self.wins_closely(group, position, text);
        }
        self.bars[group] = bar.raised_by(score);
        self.cells.set_if(wins, group, position, text);
    }

    /// The earlier number wins a tie.
    #[inline(never)]
    fn wins_closely(&self, group: usize, position: u64, text: Span) -> bool {
        let held = self.cells.position(group);
        if held == NOWHERE {
            return true;
        }
        let (text, best) = (self.numeral(text), self.numeral(self.cells.text(group)));
        // Long serial numbers all come close, and compare as their digits do.
        let (mut order, is_digits) =
            (text.compare(best), |it: Span| split_digits(it.bytes()).1.is_empty());
        if order.is_ne() && !(text.len() == best.len() && is_digits(text) && is_digits(best)) {
            order = known_number(text).cmp(&known_number(best));
        }
        let rank = if self.rule == Rule::Min { order } else { order.reverse() };
        rank.then(position.cmp(&held)).is_lt()
    }

    #[inline(always)]
    fn offer(&mut self, group: usize, position: u64, text: Span) {
        match self.rule.is_numeric() {
            true => self.offer_number(
                group,
                position,
                text,
                self.score(&known_number(self.numeral(text))),
            ),
            false => self.offer_text(group, position, text),
        }
    }

    /// Fills `indices` with the rows whose numbers may beat what their groups had before the block.
    fn sift(&self, batch: &Batch, indices: &mut Vec<u32>) {
        indices.resize(batch.groups.len(), 0);
        let (bars, slots, mut count) = (&self.bars[..], &mut indices[..], 0);
        batch.numbers.zip_each(
            batch.groups_among(bars).enumerate(),
            #[inline(always)]
            |(index, group), number| {
                if !bars[group].stops(self.score(number)) {
                    slots[count] = index as u32;
                    count += 1;
                }
            },
        );
        indices.truncate(count);
    }

    /// Calls `offer` with the group, position and index of each of these rows.
    #[inline(always)]
    fn offer_rows(
        &mut self,
        batch: &Batch,
        indices: &[u32],
        offer: impl Fn(&mut Self, usize, u64, usize),
    ) {
        let group = |&index: &u32| batch.groups[index as usize] as usize;
        let loaded = if batch.outgrows_cache(self.cells.memory()) { indices } else { &[] };
        loaded.iter().take(AHEAD).for_each(|index| self.cells.prefetch(group(index)));
        for (step, index) in indices.iter().enumerate() {
            if let Some(later) = loaded.get(step + AHEAD) {
                self.cells.prefetch(group(later));
                self.cells.prefetch_long_text(group(&loaded[step + AHEAD / 2]));
            }
            offer(self, group(index), batch.position(*index as usize), *index as usize);
        }
    }
}

/// Leaves the value of a state in `value`.
fn parse_state(state: &[u8], value: &mut Buffer) -> Option<()> {
    unescape(state.strip_prefix(&[VALUES_MARK])?, value).filter(|()| !value.contains(&b'\t'))
}

impl Column for Picks {
    fn resize(&mut self, groups: usize) {
        self.cells.resize(groups);
        self.bars.resize(if self.rule.is_numeric() { groups } else { 0 }, Bar::NONE);
    }

    fn clear(&mut self) {
        self.cells.clear();
        self.bars.clear();
    }

    fn memory(&self) -> usize {
        self.cells.memory() + size_of_val(&self.bars[..])
    }

    fn update(&mut self, batch: &Batch) {
        let mut indices = std::mem::take(&mut self.indices);
        indices.clear();
        match self.rule.is_numeric() {
            true => self.sift(batch, &mut indices),
            false => indices.extend(0..batch.groups.len() as u32),
        }
        // Backwards, values that get ever better, as times do, are copied once for the block.
        if self.rule != Rule::First {
            indices.reverse();
        }
        if self.rule.is_numeric() {
            self.offer_rows(
                batch,
                &indices,
                #[inline(always)]
                |picks, group, position, index| {
                    let score = batch
                        .numbers
                        .with(
                            index,
                            #[inline(always)]
                            |it| picks.score(it),
                        )
                        .expect("it was sifted");
                    if !picks.bars[group].stops(score) {
                        let text = if picks.ranking.is_some() {
                            batch.record(index)
                        } else {
                            batch.text(index)
                        };
                        picks.offer_number(group, position, text, score)
                    }
                },
            );
        } else {
            self.offer_rows(
                batch,
                &indices,
                #[inline(always)]
                |picks, group, position, index| {
                    picks.offer_text(group, position, batch.text(index))
                },
            );
        }
        self.indices = indices;
    }

    #[inline(always)]
    fn save(&mut self, group: usize, out: &mut Buffer) {
        // Moved up by one, `NOWHERE` is short too.
        put_word(self.cells.position(group).wrapping_add(1), out);
        let text = self.cells.text(group);
        put_text(text, out);
        if self.rule.is_numeric() && text.len() > SHORT_NUMBER {
            put_word(self.bars[group].score().0.to_bits(), out);
        }
    }

    #[inline(always)]
    fn merge(&mut self, group: usize, saved: &mut Span) {
        let position = take_word(saved).wrapping_sub(1);
        let text = take_text(saved);
        if self.rule.is_numeric() && text.len() > SHORT_NUMBER {
            self.offer_number(group, position, text, Score(f64::from_bits(take_word(saved))));
        } else if position != NOWHERE {
            self.offer(group, position, text);
        }
    }

    fn print(&mut self, group: usize, _: &Summary, line: &mut Line) -> Result<()> {
        line.out.put(self.cells.text(group));
        if self.ranking.is_some() && self.cells.position(group) != NOWHERE {
            line.out.push(b'\n');
        }
        Ok(())
    }

    fn tabulate(&self, groups: Range<usize>, _: &Summary, sheet: &mut Sheet) -> bool {
        self.ranking.is_none() && sheet.add_texts(|step| self.cells.text(groups.start + step))
    }

    fn print_state(&mut self, group: usize, line: &mut Line) -> Result<()> {
        if self.cells.position(group) != NOWHERE {
            return line.put_state_value(None, self.cells.text(group).bytes(), &mut 0);
        }
        line.out.append(EMPTY_STATE);
        Ok(())
    }

    fn accepts(&mut self, state: Span) -> bool {
        parse_state(state.bytes(), &mut self.scratch).is_some()
            && (!self.rule.is_numeric() || Number::parse(self.scratch.whole()).is_ok())
    }

    fn absorb(&mut self, batch: &Batch) {
        let mut value = Buffer::default();
        for (group, position, state) in batch.states() {
            parse_state(state.bytes(), &mut value).expect(ACCEPTED);
            self.offer(group, position, value.whole());
        }
    }
}
