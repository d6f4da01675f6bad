//! One of a group's values, as it was written: the first, the last, the least or the greatest.

use std::cmp::Ordering;
use std::hint::select_unpredictable;

use anyhow::Result;

use super::{ACCEPTED, Batch, Column, known_number, save_rows_as_groups};
use crate::engine::group::keys::Texts;
use crate::engine::group::line::{EMPTY_STATE, Line, VALUES_MARK, unescape};
use crate::engine::group::plan::{Form, Summary};
use crate::engine::group::wire::{
    put_signed, put_text, put_word, take_signed, take_small, take_text, take_word,
};
use crate::record::{Buffer, Number, Span};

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
/// The room that every pick starts with.
const WORD: usize = 8;
/// Saved in place of the scale of a number that a word cannot hold.
const BIG: u64 = 256;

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
        let rank = match self.rule {
            _ if pick.position == NOWHERE => Ordering::Less,
            Rule::First => Ordering::Equal,
            Rule::Last => pick.position.cmp(&position),
            Rule::Min => number.cmp(&pick.number),
            Rule::Max => pick.number.cmp(number),
            Rule::MinText => text.compare(self.text(pick)),
            Rule::MaxText => self.text(pick).compare(text),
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
        if text.len() <= WORD {
            return self.texts[pick.start..][..WORD].copy_from_slice(&text.head::<WORD>());
        } else if pick.len <= pick.room {
            return self.texts[pick.start..][..text.len()].copy_from_slice(text.bytes());
        }
        // Doubling bounds what is left behind by values that grow.
        (pick.start, pick.room) = (self.texts.len(), pick.len.max(pick.room.saturating_mul(2)));
        self.texts.room(pick.room as usize);
        self.texts.put(text);
        self.texts.advance((pick.room - pick.len) as usize);
    }

    /// Keeps a rare `offer` out of its caller's loop.
    #[inline(never)]
    fn offer_apart(&mut self, group: usize, position: u64, text: Span, number: &Number) {
        self.offer(group, position, text, number);
    }

    fn offer_text(&mut self, group: usize, position: u64, text: Span) {
        let number = if self.rule.is_numeric() { known_number(text) } else { Number::ZERO };
        self.offer_apart(group, position, text, &number);
    }

    /// Like `offer`, for a short text and a small number of its pick's scale; else `None`.
    /// In a small group each value may well win, so this does not branch on that.
    #[inline(always)]
    fn offer_short(
        &mut self,
        group: usize,
        position: u64,
        text: Span,
        (new, its): (i64, u8),
    ) -> Option<()> {
        let pick = &mut self.picks[group];
        let Number::Small { units, scale } = &mut pick.number else { return None };
        let is_empty = pick.position == NOWHERE;
        let misfit = u64::from(*scale ^ its).min(NOWHERE - pick.position);
        (misfit == 0 && text.len() <= WORD).then_some(())?;
        let flip = -i64::from(self.rule == Rule::Max);
        let ties = (new == *units) & (position < pick.position);
        let wins = is_empty | (new ^ flip < *units ^ flip) | ties;
        let word = self.texts[pick.start..].first_chunk_mut::<WORD>()?;
        let [new_word, old_word] = [text.head(), *word].map(u64::from_ne_bytes);
        *word = select_unpredictable(wins, new_word, old_word).to_ne_bytes();
        (*units, *scale) = (select_unpredictable(wins, new, *units), its);
        pick.position = select_unpredictable(wins, position, pick.position);
        pick.len = select_unpredictable(wins, text.len() as u32, pick.len);
        Some(())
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

/// With no `position`, it is that of the group's first record, which is saved anyway.
#[inline(always)]
fn save_pick(position: Option<u64>, text: Span, number: Option<&Number>, out: &mut Buffer) {
    // Moved up by two, `NOWHERE` is short too.
    put_word(position.map_or(0, |position| position.wrapping_add(2)), out);
    put_text(text, out);
    // A long text would be slow to parse again.
    match number.filter(|_| text.len() > WORD) {
        Some(&Number::Small { units, scale }) => {
            out.put_varint(scale.into());
            put_signed(units, out);
        }
        Some(_) => out.put_varint(BIG),
        None => {}
    }
}

#[inline(always)]
fn take_position(saved: &mut Span) -> Option<u64> {
    Some(take_word(saved)).filter(|&word| word != 0).map(|word| word.wrapping_sub(2))
}

/// Leaves the value of a state in `value`.
fn parse_state(state: &[u8], value: &mut Buffer) -> Option<()> {
    unescape(state.strip_prefix(&[VALUES_MARK])?, value).filter(|()| !value.contains(&b'\t'))
}

impl Column for Picks {
    fn resize(&mut self, groups: usize) {
        let (start, added) = (self.texts.len(), groups - self.picks.len());
        self.texts.room(added * WORD);
        self.texts.advance(added * WORD);
        self.picks.extend((0..added).map(|index| Pick {
            number: Number::ZERO,
            position: NOWHERE,
            start: start + index * WORD,
            len: 0,
            room: WORD as u32,
        }));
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

    #[inline(always)]
    fn save(&mut self, group: usize, out: &mut Buffer) {
        let pick = &self.picks[group];
        let number = self.rule.is_numeric().then_some(&pick.number);
        save_pick(Some(pick.position), self.text(pick), number, out);
    }

    fn save_rows(&mut self, batch: &Batch, saved: &mut Texts) {
        if batch.form == Form::States {
            return save_rows_as_groups(self, batch, saved);
        }
        let is_numeric = self.rule.is_numeric();
        saved.extend_with(
            0..batch.groups.len(),
            #[inline(always)]
            |index, out| match is_numeric.then(|| batch.numbers[index].as_ref()) {
                Some(None) => save_pick(Some(NOWHERE), Span::default(), None, out),
                number => save_pick(None, batch.text(index), number.flatten(), out),
            },
        );
    }

    #[inline(always)]
    fn merge(&mut self, group: usize, first: u64, saved: &mut Span) {
        let position = take_position(saved).unwrap_or(first);
        let text = take_text(saved);
        if position == NOWHERE {
            return;
        } else if !self.rule.is_numeric() {
            return self.offer(group, position, text, &Number::ZERO);
        }
        let small = match text.len() {
            ..=WORD => match known_number(text) {
                Number::Small { units, scale } => Some((units, scale)),
                _ => None,
            },
            _ => u8::try_from(take_small(saved)).ok().map(|scale| (take_signed(saved), scale)),
        };
        match small {
            Some(small) if self.offer_short(group, position, text, small).is_some() => {}
            Some((units, scale)) => {
                self.offer_apart(group, position, text, &Number::Small { units, scale })
            }
            None => self.offer_text(group, position, text),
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
