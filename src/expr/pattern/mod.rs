//! Regular expressions that read UTF-8 by characters and any other text by bytes.

mod backtrack;
mod breaks;
mod class;
mod program;
mod sieve;
#[cfg(test)]
mod tests;
mod trie;

use std::ops::Range;
use std::str::FromStr;

use bstr::ByteSlice;
use fearless_simd::Level;
use itertools::Itertools;
use regex::bytes::{CaptureLocations, Regex, RegexBuilder};

use super::subject::repaired;
use super::{Subject, Texts};
use crate::record::{Span, notices};
use backtrack::{Backtracker, Verdict};
pub use class::{Characters, Class};
use sieve::Sieve;

/// In a longer text, a list of all the matches might take much memory.
const LONGEST_LISTED: usize = 64 << 10;
/// Each may take a pass over the text.
const MOST_CANDIDATES: usize = 64;

/// A pattern and the groups of its latest match. Each thread needs its own clone.
///
/// In Unicode mode `.` and `[^,]` refuse a byte that is not UTF-8, so a Latin-1 line would
/// silently fail to match. Byte mode is for those lines, and is also the faster one for ASCII.
#[derive(Clone, Debug)]
pub struct Pattern {
    by_characters: Engine,
    /// Absent where the pattern needs Unicode, as `\p{Greek}` does.
    by_bytes: Option<Engine>,
    /// It could tell a stray byte from the control character that would stand for it.
    seeks_codes: bool,
    /// It has word bounds, and matches nothing beyond ASCII but letters, digits and spaces.
    ignores_marks: bool,
    /// The pattern without its `\b`s, for which the library has only its slowest engine beyond ASCII.
    /// Made for the first wide subject.
    unbounded: Option<Regex>,
    /// By bytes, and by characters. The second is made for the first wide subject.
    backtrackers: [Option<Backtracker>; 2],
    has_seen_wide: bool,
    /// `each_match` may give those that touch as one.
    pub(super) may_join_matches: bool,
    sieve: Sieve,
    sifted: Vec<usize>,
    runs: Vec<Range<u32>>,
    /// The start and end of each group, the whole match being group 0.
    slots: Vec<usize>,
}

#[derive(Clone, Debug)]
struct Engine {
    regex: Regex,
    groups: CaptureLocations,
}

impl From<Regex> for Engine {
    fn from(regex: Regex) -> Self {
        let groups = regex.capture_locations();
        Engine { regex, groups }
    }
}

fn compile(source: &str, is_unicode: bool) -> Result<Regex, regex::Error> {
    let factored = trie::factored(source, is_unicode);
    let mut builder = RegexBuilder::new(factored.as_deref().unwrap_or(source));
    // With less, a list of some hundred words keeps making the same states again.
    builder.dfa_size_limit(8 << 20).unicode(is_unicode || factored.is_some()).build()
}

/// The usual patterns for words, such as `\b\w+\b`, as the plain runs that they come to.
fn without_needless_bounds(source: &str) -> &str {
    match source {
        r"\b\w+\b" => r"\w+",
        r"\b\w\w+\b" | r"\w\w+" => r"\w{2,}",
        _ => source,
    }
}

fn ignores_marks(source: &str) -> bool {
    let sets_unicode = |group: &str| {
        group.chars().take_while(|&c| c.is_ascii_alphabetic() || c == '-').contains(&'u')
    };
    let mut parser = regex_syntax::ParserBuilder::new().unicode(false).build();
    // The parser refuses what could match a byte beyond ASCII.
    source.is_ascii()
        && !source.split("(?").skip(1).any(sets_unicode)
        && parser.parse(source).is_ok_and(|hir| {
            hir.properties().look_set().contains_word() && hir.properties().minimum_len() > Some(0)
        })
}

/// Whether all that it has beyond ASCII is marks, such as curly quotes, dashes and emoji.
fn has_only_marks(mut text: &str) -> bool {
    while let Some(at) = text.as_bytes().find_non_ascii_byte() {
        let c = text[at..].chars().next().expect("a character starts there");
        // Patterns take the pictures of TAB, LF and CR for spaces.
        if regex_syntax::is_word_character(c) || c.is_whitespace() || ('␉'..='␍').contains(&c) {
            return false;
        }
        text = &text[at + c.len_utf8()..];
    }
    true
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(source: &str) -> Result<Self, String> {
        super::slips::in_pattern(source).map_or(Ok(()), Err)?;
        super::slips::in_codes(source).into_iter().for_each(notices::add);
        // Python's habit of `(?u)` asks for the default.
        let source = without_needless_bounds(source.strip_prefix("(?u)").unwrap_or(source));
        // Where `(?-u)` is in force, the pictures cannot be added.
        let widened = breaks::with_pictures(source);
        let by_characters = compile(&widened, true).or_else(|_| compile(source, true));
        let by_characters = by_characters.map_err(|error| {
            // The last line has the reason; the others repeat the pattern.
            let error = error.to_string();
            let reason = error.lines().next_back().unwrap_or_default();
            format!("bad pattern: {}", reason.trim_start_matches("error: "))
        })?;
        let by_bytes = compile(source, false).ok();
        Ok(Pattern {
            seeks_codes: [r"\x", "ascii:]", "cntrl:]"].iter().any(|code| source.contains(code)),
            ignores_marks: by_bytes.is_some() && ignores_marks(source),
            unbounded: None,
            slots: vec![0; 2 * by_characters.captures_len()],
            by_characters: by_characters.into(),
            backtrackers: [by_bytes.as_ref().and_then(|_| Backtracker::new(source, false)), None],
            has_seen_wide: false,
            may_join_matches: false,
            by_bytes: by_bytes.map(Engine::from),
            sieve: Sieve::new(&widened),
            sifted: Vec::new(),
            runs: Vec::new(),
        })
    }
}

impl Pattern {
    /// As the library was given it.
    pub fn source(&self) -> &str {
        self.by_characters.regex.as_str()
    }

    /// One for each group, starting with the whole match.
    pub fn group_names(&self) -> impl ExactSizeIterator<Item = Option<&str>> {
        self.by_characters.regex.capture_names()
    }

    /// The set whose runs are the non-empty matches in UTF-8, if the pattern is that plain: its
    /// bytes, and its characters if some are beyond ASCII.
    pub fn sole_class(&self) -> Option<(Class, Option<Characters>)> {
        let run = self.wide_backtracker()?.sole_run()?.clone();
        (run.min <= 1 && run.max == usize::MAX).then(|| (run.class, run.characters.map(|it| *it)))
    }

    /// The set of which each match in ASCII is one byte, if the pattern is that plain.
    pub(super) fn single_bytes(&self) -> Option<&Class> {
        let run = self.backtrackers[0].as_ref()?.sole_run()?;
        (run.min == 1 && run.max == 1).then_some(&run.class)
    }

    /// Where a group of the latest match is; empty if it took no part.
    #[inline(always)]
    pub fn group(&self, group: usize) -> Range<usize> {
        self.slots[2 * group]..self.slots[2 * group + 1]
    }

    /// Sets each text's flag to `wanted` if it matches, and else to the opposite.
    pub fn flag_matches(&mut self, texts: Texts, wanted: bool, flags: &mut [bool]) {
        let mut sifted = std::mem::take(&mut self.sifted);
        self.sieve.sift(texts, &mut sifted);
        flags.fill(!wanted);
        for &index in &sifted {
            flags[index] = self.is_match(texts.get(index)) == wanted;
        }
        self.sifted = sifted;
    }

    /// What to search in place of `subject`, whose places are the same. `copy` may come to hold it.
    #[inline(always)]
    fn readable<'a>(&self, subject: Subject<'a>, copy: &'a mut Option<Vec<u8>>) -> Subject<'a> {
        if self.ignores_marks && subject.wide.is_some_and(has_only_marks) {
            // Bytes give the same matches, and far sooner.
            return Subject { wide: None, ..subject };
        } else if subject.is_ascii || subject.wide.is_some() || self.seeks_codes {
            return subject;
        }
        *copy = repaired(subject.text.bytes());
        copy.as_deref().map_or(subject, |copy| Subject::new(copy.into()))
    }

    #[inline]
    pub fn is_match(&mut self, text: Span) -> bool {
        let mut copy = None;
        let subject = self.readable(Subject::new(text), &mut copy);
        let is_wide = subject.wide.is_some();
        let index = self.prepare_for(subject);
        if is_wide && self.unbounded.is_some() {
            return self.find_from(subject, 0);
        } else if let Some(backtracker) = &mut self.backtrackers[index]
            && backtracker.has_few_starts()
            && !is_wide
            && let Verdict::Settled(is_match) = backtracker.guess(subject, 0, &mut self.slots)
        {
            return is_match;
        }
        let by_bytes = self.by_bytes.as_ref().filter(|_| !is_wide);
        let engine = by_bytes.unwrap_or(&self.by_characters);
        engine.regex.is_match(subject.text.bytes())
    }

    /// Looks for the first match.
    #[inline(always)]
    pub fn find(&mut self, subject: Subject) -> bool {
        let mut copy = None;
        self.find_from(self.readable(subject, &mut copy), 0)
    }

    /// Gives the index of the backtracker for it.
    #[inline(always)]
    fn prepare_for(&mut self, subject: Subject) -> usize {
        let by_characters = subject.wide.is_some() || (subject.is_ascii && self.by_bytes.is_none());
        if by_characters && !self.has_seen_wide {
            self.prepare_for_wide();
        }
        by_characters.into()
    }

    #[cold]
    fn prepare_for_wide(&mut self) {
        let source = self.by_characters.regex.as_str();
        let unbounded = source.split(r"\\").map(|part| part.replace(r"\b", "(?:)")).join(r"\\");
        // What is left of `\b{start}` does not compile, and needs the library anyway.
        self.unbounded = (unbounded != source).then(|| compile(&unbounded, true).ok()).flatten();
        (self.backtrackers[1], self.has_seen_wide) = (self.wide_backtracker(), true);
    }

    fn wide_backtracker(&self) -> Option<Backtracker> {
        Backtracker::new(self.by_characters.regex.as_str(), true)
    }

    #[inline]
    fn find_from(&mut self, subject: Subject, mut from: usize) -> bool {
        let index = self.prepare_for(subject);
        let (text, slots) = (subject.text, &mut self.slots[..]);
        let mut backtracker = self.backtrackers[index].as_mut();
        if let Some(backtracker) = &mut backtracker
            && let Verdict::Settled(is_match) = backtracker.guess(subject, from, slots)
        {
            return is_match;
        } else if !self.sieve.admits(&text.bytes()[from..]) {
            return false;
        }
        if let (Some(unbounded), Some(_)) = (&self.unbounded, subject.wide) {
            for _ in 0..MOST_CANDIDATES {
                let Some(candidate) = unbounded.find_at(text.bytes(), from) else { return false };
                from = candidate.start();
                match backtracker.as_mut().map(|it| it.search(subject, from, slots)) {
                    Some(Verdict::Settled(is_match)) => return is_match,
                    Some(Verdict::Open(later)) if later > from => from = later,
                    _ => break,
                }
            }
        }
        let by_bytes = self.by_bytes.as_mut().filter(|_| subject.wide.is_none());
        let Engine { regex, groups } = by_bytes.unwrap_or(&mut self.by_characters);
        if slots.len() == 2 || backtracker.is_some() {
            let Some(found) = regex.find_at(text.bytes(), from) else {
                return false;
            };
            (from, slots[0], slots[1]) = (found.start(), found.start(), found.end());
            if slots.len() == 2
                || backtracker
                    .is_some_and(|x| x.search(subject, from, slots) == Verdict::Settled(true))
            {
                return true;
            }
        }
        let found = regex.captures_read_at(groups, text.bytes(), from);
        for (group, slots) in slots.as_chunks_mut().0.iter_mut().enumerate() {
            *slots = groups.get(group).unwrap_or_default().into();
        }
        found.is_some()
    }

    /// Calls `visit` at each match in turn, until it returns false.
    #[inline]
    pub fn each_match(&mut self, text: Span, mut visit: impl FnMut(&Self) -> bool) {
        let mut copy = None;
        let subject = self.readable(Subject::new(text), &mut copy);
        let index = self.prepare_for(subject);
        let backtracker = self.backtrackers[index].as_ref();
        if let Some(run) = backtracker.and_then(Backtracker::sole_run)
            && run.min > 0
            && text.len() <= LONGEST_LISTED
        {
            self.runs.clear();
            run.class.find_runs(Level::new(), text, &mut self.runs);
            for bytes in &self.runs {
                for found in run.matches_in(bytes, subject.wide, self.may_join_matches) {
                    (self.slots[0], self.slots[1]) = (found.start, found.end);
                    if !visit(self) {
                        return;
                    }
                }
            }
            return;
        }
        let (mut from, mut previous_end) = (0, None);
        while from <= text.len() && self.find_from(subject, from) {
            let Range { start, end } = self.group(0);
            // An empty match counts neither right after another match nor inside a character.
            let is_inside = || subject.wide.is_some_and(|x| !x.is_char_boundary(end));
            if (start < end || !(previous_end == Some(end) || is_inside())) && !visit(self) {
                return;
            }
            (from, previous_end) = (end + usize::from(start == end), Some(end));
        }
    }
}
