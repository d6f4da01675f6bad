//! Finds groups several times faster than the library's automata, which pay for them at every
//! byte: this takes a whole run such as `[^ ]+` in one vector step. Backtracking can take
//! exponential time, so it gives up after a linear amount of work and the library takes over.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch, prelude::*, u8x32};
use memchr::memmem::Finder;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::Look;

use super::program::{self, Follower, Landmark, Run, Step};
use super::{Class, Subject};
use crate::record::Span;

/// Bounds the memory spent on a long line.
const MAX_CHOICES: usize = 4096;
/// Where a match has more false starts, the library finds its place sooner.
const MOST_STARTS: usize = 3;
/// Steps for each byte. The library takes about as long to find groups, but rules a text out sooner.
const PATIENCE: usize = 8;
const PATIENCE_FOR_GUESS: usize = 2;
/// A lazy run looks this far at a time, or each of a long line's matches would scan all the rest.
const LAZY_REACH: usize = 256;
/// After so many more guesses left unsettled than settled, guesses pause for `PAUSE` searches.
const MOST_DOUBT: u32 = 16;
const PAUSE: u32 = 512;

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    /// Whether there is a match.
    Settled(bool),
    /// No match starts before this place, and that is all that is known.
    Open(usize),
}

/// What to do when a step fails.
#[derive(Clone, Copy, Debug)]
enum Choice {
    Resume {
        step: usize,
        at: usize,
    },
    /// The run that is `step` can still end anywhere in `low..=high`.
    Resize {
        step: usize,
        low: usize,
        high: usize,
    },
    Restore {
        slot: usize,
        value: usize,
    },
    GiveUp,
}

/// The ends that a run was given in one attempt. With no loop, it is reached again only once they
/// have all failed; leaving them out then keeps `(.*) (.*) (.*)` from trying every combination.
#[derive(Clone, Copy, Debug, Default)]
struct Tried {
    attempt: u64,
    low: usize,
    high: usize,
}

impl Tried {
    /// Notes the ends from `low` to `high`, and gives the highest that may be new.
    #[inline(always)]
    fn narrow(&mut self, attempt: u64, low: usize, high: usize) -> usize {
        if (self.attempt, self.high) != (attempt, high) || self.low == 0 {
            *self = Tried { attempt, low, high };
            return high;
        }
        let known = self.low;
        self.low = low.min(known);
        known - 1
    }
}

#[derive(Clone, Debug)]
pub struct Backtracker {
    steps: Vec<Step>,
    is_anchored: bool,
    has_optional_groups: bool,
    /// The bytes with which a match must start, where that is known.
    opening: Option<Class>,
    /// The text with which a match must start, where that is more than a byte.
    prefix: Option<Box<Finder<'static>>>,
    /// Where there is no prefix.
    landmarks: Option<[Landmark; 2]>,
    choices: Vec<Choice>,
    /// For each step, unless the pattern has a loop.
    tried: Vec<Tried>,
    attempt: u64,
    level: Level,
    doubt: u32,
    paused: u32,
}

impl Backtracker {
    /// One that goes `by_characters` is for wide subjects, and the other for the rest.
    pub fn new(source: &str, by_characters: bool) -> Option<Self> {
        let mut parser = ParserBuilder::new().unicode(by_characters).utf8(by_characters).build();
        let hir = parser.parse(source).ok()?;
        (by_characters || !hir.properties().look_set().contains_word_unicode()).then_some(())?;
        let steps = program::compile(&hir)?;
        let (first, prefix) = (program::first_test(&steps), program::prefix(&steps));
        Some(Backtracker {
            is_anchored: matches!(first, Some(Step::Look(Look::Start))),
            has_optional_groups: steps.iter().any(|x| matches!(x, Step::SaveForNow(_))),
            opening: program::opening(&steps),
            prefix: (prefix.len() > 1).then(|| Box::new(Finder::new(&prefix).into_owned())),
            landmarks: program::landmarks(&steps).filter(|_| prefix.len() <= 1 && !by_characters),
            tried: vec![Tried::default(); if program::has_loop(&steps) { 0 } else { steps.len() }],
            attempt: 0,
            steps,
            choices: Vec::new(),
            level: Level::new(),
            doubt: 0,
            paused: 0,
        })
    }

    /// The whole pattern, if that is a greedy run such as `\d`, `\w+` or `[a-z]{2,}`.
    pub fn sole_run(&self) -> Option<&Run> {
        match &self.steps[..] {
            [Step::Run(run), Step::Match] if run.is_greedy => Some(run),
            _ => None,
        }
    }

    /// Whether it rules most places out sooner than the library can.
    pub fn has_few_starts(&self) -> bool {
        self.is_anchored || self.landmarks.is_some_and(|[(first, _), _]| first > 0)
    }

    /// Like `search`, where no match is known to start at `from`. While that mostly proves a waste
    /// of time, it is seldom tried.
    #[inline(always)]
    pub fn guess(&mut self, subject: Subject, from: usize, slots: &mut [usize]) -> Verdict {
        if self.paused > 0 {
            self.paused -= 1;
            return Verdict::Open(from);
        }
        let verdict = self.search_within(PATIENCE_FOR_GUESS, subject, from, slots);
        self.doubt =
            self.doubt.saturating_add_signed(if let Verdict::Open(_) = verdict { 1 } else { -1 });
        if self.doubt > MOST_DOUBT {
            (self.doubt, self.paused) = (0, PAUSE);
        }
        verdict
    }

    /// Tries only the first few places from `from` on where a match could start.
    #[inline]
    pub fn search(&mut self, subject: Subject, from: usize, slots: &mut [usize]) -> Verdict {
        self.search_within(PATIENCE, subject, from, slots)
    }

    #[inline]
    fn search_within(
        &mut self,
        patience: usize,
        subject: Subject,
        from: usize,
        slots: &mut [usize],
    ) -> Verdict {
        dispatch!(self.level, simd => self.search_with(simd, patience, subject, from, slots))
    }

    #[inline(always)]
    fn search_with<S: Simd>(
        &mut self,
        simd: S,
        patience: usize,
        subject: Subject,
        from: usize,
        slots: &mut [usize],
    ) -> Verdict {
        let (text, mut start) = (subject.text, from);
        if subject.wide.is_some_and(|wide| !wide.is_char_boundary(from)) {
            return Verdict::Open(from);
        }
        for _ in 0..MOST_STARTS {
            if let Some(prefix) = &self.prefix {
                let Some(skipped) = prefix.find(&text.bytes()[start..]) else {
                    return Verdict::Settled(false);
                };
                start += skipped;
            } else if let Some(landmarks) = self.landmarks {
                let Some(skipped) = find_landmarks(simd, text.skip(start), landmarks) else {
                    return Verdict::Settled(false);
                };
                start += skipped;
            } else if let Some(opening) = &self.opening {
                start += count_while(simd, text.skip(start), opening, false);
                if start == text.len() {
                    return Verdict::Settled(false);
                }
            }
            if self.has_optional_groups {
                slots.fill(0);
            }
            slots[0] = start;
            match self.match_at(simd, patience, subject, start, slots) {
                Some(true) => return Verdict::Settled(true),
                Some(false) if self.is_anchored => return Verdict::Settled(false),
                Some(false) if self.landmarks.is_some() => start += 1,
                Some(false) if self.opening.is_some() => {
                    start = subject.wide.map_or(start + 1, |it| it.ceil_char_boundary(start + 1))
                }
                _ => break,
            }
        }
        Verdict::Open(start)
    }

    /// `None` if it ran out of patience.
    #[inline(always)]
    fn match_at<S: Simd>(
        &mut self,
        simd: S,
        patience: usize,
        Subject { text, wide, .. }: Subject,
        start: usize,
        slots: &mut [usize],
    ) -> Option<bool> {
        let (steps, choices, bytes) = (&self.steps[..], &mut self.choices, text.bytes());
        choices.clear();
        self.attempt += 1;
        let (mut step, mut at) = (0, start);
        // Patience grows with the text covered, so that many matches in one line stay linear.
        let (mut spent, mut furthest) = (0, start);
        loop {
            let has_passed = match steps[step] {
                Step::Byte(byte) => {
                    at += 1;
                    bytes.get(at - 1) == Some(&byte)
                }
                Step::Run(ref run) => {
                    let reach =
                        if run.is_greedy { run.max } else { run.max.min(run.min + LAZY_REACH) };
                    let (count, low, high) = match run.characters.as_ref().zip(wide) {
                        Some((characters, wide)) => {
                            let (count, len) = characters.count_leading(&wide[at..], reach);
                            let least = wide[at..].char_indices().nth(run.min).map(|x| x.0);
                            let low = if count < run.min { len + 1 } else { least.unwrap_or(len) };
                            (count, at + low, at + len)
                        }
                        None => {
                            let rest = text.skip(at).slice(0..(text.len() - at).min(reach));
                            let count = count_while(simd, rest, &run.class, true);
                            (count, at + run.min, at + count)
                        }
                    };
                    if count == reach && reach < run.max {
                        // Starting such a run again is the same as letting it go on.
                        choices.push(match (run.min, run.max) {
                            (..=1, usize::MAX) => Choice::Resume { step, at: high },
                            _ => Choice::GiveUp,
                        });
                    }
                    spent += (high - at) / 16;
                    (at, furthest) = (high, furthest.max(high));
                    if low < high && !run.is_possessive {
                        let tried = self.tried.get_mut(step);
                        let high =
                            tried.map_or(high, |tried| tried.narrow(self.attempt, low, high));
                        choices.extend((low <= high).then_some(Choice::Resize { step, low, high }));
                        false
                    } else {
                        low <= high
                    }
                }
                Step::Look(Look::Start) => at == 0,
                Step::Look(Look::End) => at == bytes.len(),
                Step::Look(Look::StartLF) => bytes[..at].last().is_none_or(|&it| it == b'\n'),
                Step::Look(Look::EndLF) => bytes.get(at).is_none_or(|&it| it == b'\n'),
                Step::Look(Look::WordUnicode) if let Some(wide) = wide => parts_words(wide, at),
                Step::Look(_) => is_word(bytes[..at].last()) != is_word(bytes.get(at)),
                Step::Save(slot) => {
                    slots[slot] = at;
                    true
                }
                Step::SaveForNow(slot) => {
                    let value = std::mem::replace(&mut slots[slot], at);
                    choices.push(Choice::Restore { slot, value });
                    true
                }
                Step::Fork(first, second) => {
                    spent += 1;
                    if choices.len() > MAX_CHOICES {
                        return None;
                    }
                    choices.push(Choice::Resume { step: second, at });
                    step = first;
                    continue;
                }
                Step::Jump(target) => {
                    step = target;
                    continue;
                }
                Step::Match => {
                    slots[1] = at;
                    return Some(true);
                }
            };
            step += 1;
            if !has_passed {
                let Some(next) = back_up(simd, steps, choices, text, slots, &mut spent) else {
                    return Some(false);
                };
                (step, at) = next;
                if spent > 64 + patience * (furthest - start) {
                    return None;
                }
            }
        }
    }
}

/// The step and position of the next choice, if any is left.
#[inline(always)]
fn back_up<S: Simd>(
    simd: S,
    steps: &[Step],
    choices: &mut Vec<Choice>,
    text: Span,
    slots: &mut [usize],
    spent: &mut usize,
) -> Option<(usize, usize)> {
    loop {
        *spent += 1;
        match choices.pop()? {
            Choice::Resume { step, at } => return Some((step, at)),
            Choice::GiveUp => {
                *spent = usize::MAX;
                return Some((0, 0));
            }
            Choice::Restore { slot, value } => slots[slot] = value,
            Choice::Resize { step, low, high } => {
                let Step::Run(run) = &steps[step] else {
                    unreachable!("only a run is resized");
                };
                let Some(end) = next_end(simd, run, text, low, high) else {
                    continue;
                };
                if run.is_greedy && low < end {
                    let high = end - 1;
                    choices.push(Choice::Resize { step, low, high });
                } else if !run.is_greedy && end < high {
                    let low = end + 1;
                    choices.push(Choice::Resize { step, low, high });
                }
                return Some((step + 1, end));
            }
        }
    }
}

#[inline(always)]
fn next_end<S: Simd>(simd: S, run: &Run, text: Span, low: usize, high: usize) -> Option<usize> {
    let bytes = text.bytes();
    let window = &bytes[low..bytes.len().min(high + 1)];
    let may_end = |&at: &usize| match (bytes.get(at), &run.follower) {
        (None, _) => true,
        (Some(&byte), Follower::Among(next)) if !next[usize::from(byte)] => false,
        (Some(byte), _) => run.characters.is_none() || !(0x80..=0xbf).contains(byte),
    };
    match (&run.follower, run.is_greedy) {
        (&Follower::Byte(byte), true) => Some(low + memchr::memrchr(byte, window)?),
        (&Follower::Byte(byte), false) => Some(low + memchr::memchr(byte, window)?),
        (Follower::Text(next), is_greedy) => {
            let end = (high + 1).min((text.len() + 1).saturating_sub(next.len()));
            find_text(simd, text, low..end, next, is_greedy)
        }
        (_, true) => (low..high + 1).rfind(may_end),
        (_, false) => (low..high + 1).find(may_end),
    }
}

/// The first of the `places`, or the last, at which the first bytes of `wanted` stand.
#[inline(always)]
fn find_text<S: Simd>(
    simd: S,
    text: Span,
    mut places: Range<usize>,
    wanted: &[u8],
    is_last: bool,
) -> Option<usize> {
    while !places.is_empty() {
        let count = places.len().min(32);
        let start = if is_last { places.end - count } else { places.start };
        let mut found = u32::MAX >> (32 - count);
        for (offset, &byte) in wanted.iter().enumerate().take(8) {
            let bytes = u8x32::from_slice(simd, &text.skip(start + offset).head::<32>());
            found &= bytes.simd_eq(byte).to_bitmask() as u32;
        }
        match (found, is_last) {
            (0, true) => places.end = start,
            (0, false) => places.start += count,
            (_, true) => return Some(start + found.ilog2() as usize),
            (_, false) => return Some(start + found.trailing_zeros() as usize),
        }
    }
    None
}

fn is_word(byte: Option<&u8>) -> bool {
    byte.is_some_and(|&byte| regex_syntax::is_word_byte(byte))
}

#[inline(never)]
fn parts_words(text: &str, at: usize) -> bool {
    let is_word = |c: Option<char>| c.is_some_and(regex_syntax::is_word_character);
    is_word(text[..at].chars().next_back()) != is_word(text[at..].chars().next())
}

/// The number of leading bytes whose membership of `class` is `wanted`.
#[inline(always)]
fn count_while<S: Simd>(simd: S, text: Span, class: &Class, wanted: bool) -> usize {
    let mut count = 0;
    while count < text.len() {
        let bytes = u8x32::from_slice(simd, &text.skip(count).head::<32>());
        let members = class.members_of_32(bytes);
        let stops = if wanted { !members } else { members };
        count += stops.trailing_zeros() as usize;
        if stops != 0 {
            break;
        }
    }
    count.min(text.len())
}

/// The first place from which both bytes stand at their distances. The second is the farther.
#[inline(always)]
fn find_landmarks<S: Simd>(simd: S, text: Span, landmarks: [Landmark; 2]) -> Option<usize> {
    let places = text.len().checked_sub(landmarks[1].0)?;
    for start in (0..places).step_by(32) {
        let mut found = u64::MAX;
        for (offset, byte) in landmarks {
            let bytes = u8x32::from_slice(simd, &text.skip(start + offset).head::<32>());
            found &= bytes.simd_eq(byte).to_bitmask();
        }
        if found != 0 {
            return Some(start + found.trailing_zeros() as usize).filter(|&place| place < places);
        }
    }
    None
}
