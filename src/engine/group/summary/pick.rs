//! One of a group's values, as it was written: the first, the last, the least or the greatest.

use std::cmp::Ordering;

use anyhow::Result;

use super::{ACCEPTED, Batch, Column, known_number};
use crate::engine::group::line::{EMPTY_STATE, Line, VALUES_MARK, unescape};
use crate::engine::group::plan::Summary;
use crate::engine::group::wire::{put_text, put_word, take_text, take_word};
use crate::record::{Buffer, Number, Span, parse_short};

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

/// The position of a pick that has no value yet.
const NOWHERE: u64 = u64::MAX;

struct Pick {
    /// For a numeric rule.
    number: Number,
    position: u64,
    start: usize,
    len: u32,
    /// The bytes at `start` that are this pick's own.
    room: u32,
}

pub struct Picks {
    rule: Rule,
    picks: Vec<Pick>,
    texts: Buffer,
    scratch: Buffer,
}

impl Picks {
    pub fn new(rule: Rule) -> Self {
        Picks { rule, picks: Vec::new(), texts: Buffer::default(), scratch: Buffer::default() }
    }

    #[inline(always)]
    fn text(&self, pick: &Pick) -> Span<'_> {
        self.texts.span(pick.start..pick.start + pick.len as usize)
    }

    /// The earlier value wins a tie.
    #[inline(always)]
    fn offer(&mut self, group: usize, position: u64, text: Span, number: &Number) {
        let pick = &self.picks[group];
        let by_text = || {
            let held = self.text(pick);
            let by_start = text.word().swap_bytes().cmp(&held.word().swap_bytes());
            by_start.then_with(|| text.bytes().cmp(held.bytes()))
        };
        let rank = match self.rule {
            _ if pick.position == NOWHERE => Ordering::Less,
            Rule::First => Ordering::Equal,
            Rule::Last => pick.position.cmp(&position),
            Rule::Min => number.cmp(&pick.number),
            Rule::Max => pick.number.cmp(number),
            Rule::MinText => by_text(),
            Rule::MaxText => by_text().reverse(),
        };
        if rank.then(position.cmp(&pick.position)).is_lt() {
            self.replace(group, position, text, number);
        }
    }

    #[inline(always)]
    fn replace(&mut self, group: usize, position: u64, text: Span, number: &Number) {
        let pick = &mut self.picks[group];
        (pick.position, pick.len) = (position, text.len() as u32);
        // Storing a small number part by part spares it a copy through the stack, which stalls.
        match (&mut pick.number, number) {
            (Number::Small { units, scale }, Number::Small { units: new, scale: its }) => {
                (*units, *scale) = (*new, *its);
            }
            (held, _) => *held = number.clone(),
        }
        if pick.len <= pick.room {
            return self.texts[pick.start..][..text.len()].copy_from_slice(text.bytes());
        }
        // Doubling bounds what is left behind by values that grow.
        (pick.start, pick.room) = (self.texts.len(), pick.len.max(pick.room.saturating_mul(2)));
        self.texts.room(pick.room as usize);
        self.texts.put(text);
        self.texts.advance((pick.room - pick.len) as usize);
    }

    #[inline(always)]
    fn offer_text(&mut self, group: usize, position: u64, text: Span) {
        if !self.rule.is_numeric() {
            self.offer(group, position, text, &Number::ZERO);
        } else if let Some((units, scale)) = parse_short(text) {
            // Apart from the general case, a small number stays in registers.
            self.offer(group, position, text, &Number::Small { units, scale });
        } else {
            self.offer(group, position, text, &known_number(text));
        }
    }

    /// Most numbers are plainly no better, and their text is never looked at.
    #[inline(always)]
    fn update_numbers(&mut self, batch: &Batch, is_worse: impl Fn(&i64, &i64) -> bool + Copy) {
        let mut index = 0;
        loop {
            index += self.count_worse(&batch.groups[index..], &batch.numbers[index..], is_worse);
            match batch.numbers.get(index) {
                Some(Some(number)) => self.offer_row(batch, index, number),
                Some(None) => {}
                None => return,
            }
            index += 1;
        }
    }

    /// How many of `numbers`, from the first, have their pick's scale and worse units.
    #[inline(always)]
    fn count_worse(
        &self,
        groups: &[u32],
        numbers: &[Option<Number>],
        is_worse: impl Fn(&i64, &i64) -> bool,
    ) -> usize {
        let picks = &self.picks[..];
        let may_win = |(&group, number): (&u32, &Option<Number>)| {
            let pick = &picks[group as usize];
            !matches!(
                (number, &pick.number),
                (Some(Number::Small { units, scale }), Number::Small { units: best, scale: held })
                    if scale == held && is_worse(units, best) && pick.position != NOWHERE
            )
        };
        groups.iter().zip(numbers).position(may_win).unwrap_or(numbers.len())
    }

    #[inline(never)]
    fn offer_row(&mut self, batch: &Batch, index: usize, number: &Number) {
        let group = batch.groups[index] as usize;
        self.offer(group, batch.position + index as u64, batch.text(index), number);
    }
}

/// Leaves the value of a state in `value`.
fn parse_state(state: &[u8], value: &mut Buffer) -> Option<()> {
    unescape(state.strip_prefix(&[VALUES_MARK])?, value).filter(|()| !value.contains(&b'\t'))
}

impl Column for Picks {
    fn resize(&mut self, groups: usize) {
        let empty = || Pick { number: Number::ZERO, position: NOWHERE, start: 0, len: 0, room: 0 };
        self.picks.resize_with(groups, empty);
    }

    fn clear(&mut self) {
        self.picks.clear();
        self.texts.clear();
    }

    fn memory(&self) -> usize {
        size_of_val(&self.picks[..]) + 2 * self.texts.len()
    }

    fn update(&mut self, batch: &Batch) {
        batch.prefetch(&self.picks);
        match self.rule {
            Rule::Min => self.update_numbers(batch, i64::gt),
            Rule::Max => self.update_numbers(batch, i64::lt),
            // Backwards, each group's value is copied once for the block.
            Rule::Last => (0..batch.groups.len()).rev().for_each(|index| {
                let position = batch.position + index as u64;
                self.offer(
                    batch.groups[index] as usize,
                    position,
                    batch.text(index),
                    &Number::ZERO,
                );
            }),
            _ => batch.texts().for_each(|(group, position, text)| {
                self.offer(group, position, text, &Number::ZERO)
            }),
        }
    }

    fn save(&mut self, group: usize, out: &mut Buffer) {
        let pick = &self.picks[group];
        put_word(pick.position, out);
        put_text(self.text(pick), out);
    }

    #[inline(always)]
    fn merge(&mut self, group: usize, saved: &mut Span) {
        let (position, text) = (take_word(saved), take_text(saved));
        if position != NOWHERE {
            self.offer_text(group, position, text);
        }
    }

    fn print(&mut self, group: usize, _: &Summary, line: &mut Line) -> Result<()> {
        line.out.put(self.text(&self.picks[group]));
        Ok(())
    }

    fn print_state(&mut self, group: usize, line: &mut Line) -> Result<()> {
        let pick = &self.picks[group];
        if pick.position != NOWHERE {
            return line.put_state_value(None, self.text(pick).bytes(), &mut 0);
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
            self.offer_text(group, position, value.whole());
        }
    }
}
