//! Compiles the plainer patterns into steps for the backtracker.

use std::ops::Range;

use itertools::Itertools;
use regex_syntax::hir::{self, Hir, HirKind, Look, Repetition};

use super::class::{ByteSet, Characters, Class};

const MAX_STEPS: usize = 256;

/// Between `min` and `max` members of a class.
#[derive(Clone, Debug)]
pub struct Run {
    pub class: Class,
    /// Where there are any, they are the members, and `class` only holds their bytes.
    pub characters: Option<Box<Characters>>,
    pub min: usize,
    pub max: usize,
    pub is_greedy: bool,
    pub follower: Follower,
    /// Only the longest run can lead to a match.
    pub is_possessive: bool,
}

/// What must come after a run.
#[derive(Clone, Debug)]
pub enum Follower {
    Anything,
    Byte(u8),
    /// Several bytes.
    Text(Vec<u8>),
    /// One of these, or the end of the text.
    Among(Box<ByteSet>),
}

impl Run {
    /// Its matches within a run of its class's `bytes`, in a text that may be `wide`. With
    /// `may_join`, those that touch may come as one.
    #[inline(always)]
    pub fn matches_in(
        &self,
        bytes: &Range<u32>,
        wide: Option<&str>,
        may_join: bool,
    ) -> impl Iterator<Item = Range<usize>> {
        let (mut at, end) = (bytes.start as usize, bytes.end as usize);
        let max = if may_join && self.min == 1 { usize::MAX } else { self.max };
        std::iter::from_fn(move || {
            while at < end {
                let (start, most) = (at, max.min(end - at));
                let (mut count, mut len) = (most, most);
                at += most;
                if let Some((characters, wide)) = self.characters.as_ref().zip(wide) {
                    (count, len) = characters.count_leading(&wide[start..end], most);
                    at = wide.ceil_char_boundary(start + len.max(1));
                }
                if count >= self.min {
                    return Some(start..start + len);
                }
            }
            None
        })
    }
}

#[derive(Clone, Debug)]
pub enum Step {
    Byte(u8),
    Run(Run),
    Look(Look),
    Save(usize),
    /// A save that a match may bypass, so backtracking has to undo it.
    SaveForNow(usize),
    /// Go on at the first, and failing that at the second.
    Fork(usize, usize),
    Jump(usize),
    Match,
}

/// `None` for a pattern that is better left to the library.
pub fn compile(hir: &Hir) -> Option<Vec<Step>> {
    let mut compiler = Compiler(Vec::new());
    compiler.add(hir, false)?;
    let mut steps = compiler.0;
    steps.push(Step::Match);
    for at in 0..steps.len() {
        let Step::Run(_) = steps[at] else { continue };
        let next = next_bytes(&steps, at + 1, true);
        let follower = match (&prefix(&steps[at + 1..])[..], next) {
            (&[byte], _) => Follower::Byte(byte),
            (text @ [_, ..], _) => Follower::Text(text.into()),
            (_, next) => next.map_or(Follower::Anything, |next| Follower::Among(next.into())),
        };
        if let Step::Run(run) = &mut steps[at] {
            let is_apart = |next: ByteSet| {
                (0..=u8::MAX).zip(next).all(|(x, is_next)| !is_next || !run.class.contains(x))
            };
            run.is_possessive = run.min == run.max || next.is_some_and(is_apart);
            run.follower = follower;
        }
    }
    Some(steps)
}

fn tests(steps: &[Step]) -> impl Iterator<Item = &Step> {
    (steps.iter()).filter(|step| !matches!(step, Step::Save(_) | Step::SaveForNow(_)))
}

pub fn first_test(steps: &[Step]) -> Option<&Step> {
    tests(steps).next()
}

pub fn has_loop(steps: &[Step]) -> bool {
    steps.iter().enumerate().any(|(at, step)| matches!(*step, Step::Jump(target) if target < at))
}

/// The text with which every match starts.
pub fn prefix(steps: &[Step]) -> Vec<u8> {
    let byte = |step: &Step| if let Step::Byte(byte) = step { Some(*byte) } else { None };
    tests(steps).map_while(byte).collect()
}

/// A byte that every match has, and how far from its start.
pub type Landmark = (usize, u8);

/// The first and the last, as the dashes of `\d{4}-\d{2}-\d{2}`. The steps must go by bytes.
pub fn landmarks(steps: &[Step]) -> Option<[Landmark; 2]> {
    let (mut found, mut offset) = (Vec::new(), 0);
    for step in tests(steps) {
        match step {
            Step::Byte(byte) => found.push((offset, *byte)),
            Step::Run(run) if run.min == run.max => {}
            Step::Look(look) if *look != Look::Start => continue,
            _ => break,
        }
        offset += if let Step::Run(run) = step { run.min } else { 1 };
    }
    Some([*found.first()?, *found.last()?])
}

/// The bytes with which a match must start, unless it may be empty or is anchored.
pub fn opening(steps: &[Step]) -> Option<Class> {
    next_bytes(steps, 0, false).map(|members| Class::of(|byte| members[usize::from(byte)]))
}

/// Those of which one must come at the step `start`, unless the text ends there and `may_end`.
fn next_bytes(steps: &[Step], start: usize, may_end: bool) -> Option<ByteSet> {
    let (mut members, mut is_seen, mut next) =
        ([false; 256], vec![false; steps.len()], vec![start]);
    while let Some(at) = next.pop() {
        match steps[at] {
            _ if std::mem::replace(&mut is_seen[at], true) => {}
            Step::Byte(byte) => members[usize::from(byte)] = true,
            Step::Run(ref run) => {
                (0..=u8::MAX).for_each(|x| members[usize::from(x)] |= run.class.contains(x));
                next.extend((run.min == 0).then_some(at + 1));
            }
            Step::Save(_)
            | Step::SaveForNow(_)
            | Step::Look(Look::WordAscii | Look::WordUnicode) => next.push(at + 1),
            Step::Fork(first, second) => next.extend([first, second]),
            Step::Jump(target) => next.push(target),
            Step::Look(Look::End) if may_end => {}
            Step::Look(_) | Step::Match => return None,
        }
    }
    Some(members)
}

/// The usual pattern for a quoted text, `(?:[^"\\]|\\.)*`, as `[^"\\]*(?:\\.[^"\\]*)*`. That tries
/// the same ends in the same order, and takes whole runs.
fn unrolled(repetition: &Repetition) -> Option<Hir> {
    let Repetition { min: 0, max: None, greedy: true, sub } = repetition else { return None };
    let HirKind::Alternation(choices) = sub.kind() else { return None };
    let is_apart = |escape: &Hir, class| match escape.kind().subs().first().map(Hir::kind) {
        Some(HirKind::Literal(bytes)) if let HirKind::Concat(_) = escape.kind() => {
            !Class::new(class).contains(bytes.0[0])
        }
        _ => false,
    };
    let (plain, escape) = match &choices[..] {
        [plain, escape] if let HirKind::Class(_) = plain.kind() => (plain, escape),
        [escape, plain]
            if let HirKind::Class(class) = plain.kind()
                && is_apart(escape, class) =>
        {
            (plain, escape)
        }
        _ => return None,
    };
    let any_number = |sub: Hir| Hir::repetition(repetition.with(sub));
    let rest = any_number(Hir::concat(vec![escape.clone(), any_number(plain.clone())]));
    Some(Hir::concat(vec![any_number(plain.clone()), rest]))
}

struct Compiler(Vec<Step>);

impl Compiler {
    fn add(&mut self, hir: &Hir, is_optional: bool) -> Option<()> {
        use Look::{End, EndLF, Start, StartLF, WordAscii, WordUnicode};
        if self.0.len() > MAX_STEPS {
            return None;
        }
        match hir.kind() {
            HirKind::Empty => {}
            HirKind::Literal(bytes) => self.0.extend(bytes.0.iter().copied().map(Step::Byte)),
            HirKind::Class(class) => self.run(class, 1, Some(1), true),
            HirKind::Look(look @ (Start | End | StartLF | EndLF | WordAscii | WordUnicode)) => {
                self.0.push(Step::Look(*look));
            }
            HirKind::Look(_) => return None,
            HirKind::Repetition(repetition) => self.repetition(repetition)?,
            HirKind::Capture(group) => {
                let save = [Step::Save, Step::SaveForNow][usize::from(is_optional)];
                self.0.push(save(2 * group.index as usize));
                self.add(&group.sub, is_optional)?;
                self.0.push(save(2 * group.index as usize + 1));
            }
            HirKind::Concat(parts) => {
                // `...` is one run, as `.{3}` is.
                for (count, part) in parts.iter().dedup_with_count() {
                    match part.kind() {
                        HirKind::Class(class) => {
                            self.run(class, count as u32, Some(count as u32), true)
                        }
                        _ => (0..count).try_for_each(|_| self.add(part, is_optional))?,
                    }
                }
            }
            HirKind::Alternation(choices) => self.alternation(choices)?,
        }
        Some(())
    }

    fn run(&mut self, class: &hir::Class, min: u32, max: Option<u32>, is_greedy: bool) {
        self.0.push(Step::Run(Run {
            class: Class::new(class),
            characters: Characters::new(class).map(Box::new),
            min: min as usize,
            max: max.map_or(usize::MAX, |max| max as usize),
            is_greedy,
            follower: Follower::Anything,
            is_possessive: false,
        }));
    }

    /// Adds a step to be filled in once its target is known.
    fn reserve(&mut self) -> usize {
        self.0.push(Step::Match);
        self.0.len() - 1
    }

    fn alternation(&mut self, choices: &[Hir]) -> Option<()> {
        let (last, others) = choices.split_last()?;
        let mut exits = Vec::new();
        for choice in others {
            let fork = self.reserve();
            self.add(choice, true)?;
            exits.push(self.reserve());
            self.0[fork] = Step::Fork(fork + 1, self.0.len());
        }
        self.add(last, true)?;
        for exit in exits {
            self.0[exit] = Step::Jump(self.0.len());
        }
        Some(())
    }

    fn repetition(&mut self, repetition: &Repetition) -> Option<()> {
        let &Repetition { min, max, greedy, ref sub } = repetition;
        let class = match sub.kind() {
            HirKind::Class(class) => Some(class.clone()),
            HirKind::Literal(bytes) if let [byte] = *bytes.0 => Some(hir::Class::Bytes(
                hir::ClassBytes::new([hir::ClassBytesRange::new(byte, byte)]),
            )),
            _ => None,
        };
        if let Some(class) = class {
            self.run(&class, min, max, greedy);
            return Some(());
        } else if let Some(unrolled) = unrolled(repetition) {
            return self.add(&unrolled, true);
        }
        // Engines differ on repeating what can be empty.
        if sub.properties().minimum_len()? == 0 && max != Some(1) {
            return None;
        }
        (0..min).try_for_each(|_| self.add(sub, true))?;
        let mut forks = Vec::new();
        for _ in 0..max.map_or(1, |max| max - min) {
            forks.push(self.reserve());
            self.add(sub, true)?;
        }
        if max.is_none() {
            self.0.push(Step::Jump(forks[0]));
        }
        let end = self.0.len();
        for fork in forks {
            self.0[fork] =
                if greedy { Step::Fork(fork + 1, end) } else { Step::Fork(end, fork + 1) };
        }
        Some(())
    }
}
