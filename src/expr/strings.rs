//! Operations on single texts: by characters where the text is UTF-8, and otherwise by bytes.

use std::ops::Range;
use std::sync::{LazyLock, Once};

use bstr::ByteSlice;
use fearless_simd::{Level, Simd, dispatch, prelude::*, u8x64};
use itertools::Itertools;
use memchr::memmem::Finder;

use super::subject::is_nearly_utf8;
use super::{Pattern, Subject};
use crate::format::text::STAND_INS;
use crate::record::{Buffer, Span, notices};

#[inline]
pub fn length(Subject { text, wide, .. }: Subject) -> usize {
    wide.map_or(text.len(), |text| text.chars().count())
}

/// Writes `text` to the room of `out` with each byte changed, on vectors. True if it is surely ASCII.
#[inline(always)]
fn draft_changed(text: Span, out: &mut Buffer, change: impl Fn(u8) -> u8) -> bool {
    const WIDTH: usize = 16;
    let (room, mut seen) = (out.room(text.len() + WIDTH), 0);
    for at in (0..text.len()).step_by(WIDTH) {
        let bytes = text.skip(at).head::<WIDTH>();
        seen |= u128::from_le_bytes(bytes);
        room[at..at + WIDTH].copy_from_slice(&bytes.map(&change));
    }
    seen & u128::from_le_bytes([0x80; WIDTH]) == 0
}

#[inline(always)]
pub fn change_case(text: Span, is_upper: bool, out: &mut Buffer) {
    let first = if is_upper { b'a' } else { b'A' };
    let change_ascii = |byte: u8| byte ^ u8::from(byte.wrapping_sub(first) < 26) << 5;
    if draft_changed(text, out, change_ascii)
        || change_common_letters(&mut out.room(text.len())[..text.len()], is_upper)
    {
        return out.advance(text.len());
    }
    if let Some(text) = Subject::new(text).wide {
        out.append(recased(text, is_upper).as_bytes());
    } else if is_nearly_utf8(text.bytes()) {
        for chunk in <[u8]>::utf8_chunks(text.bytes()) {
            out.append(recased(chunk.valid(), is_upper).as_bytes());
            out.append(chunk.invalid());
        }
    } else {
        static NOTICE: Once = Once::new();
        const WHY: &str = "in text that is not UTF-8, lower() and upper() miss accented letters, and \
                           spoil Shift-JIS, GBK and Big5: convert it with iconv";
        NOTICE.call_once(|| notices::add(WHY.into()));
        draft_changed(text, out, change_ascii);
        out.advance(text.len());
    }
}

fn recased(text: &str, is_upper: bool) -> String {
    if is_upper { text.to_uppercase() } else { text.to_lowercase() }
}

/// The lower and the upper case of each character of two bytes, where that has two bytes too.
static CASES: LazyLock<Vec<[Option<[u8; 2]>; 2]>> = LazyLock::new(|| {
    let cases = |c: char| match c {
        // Its lower case depends on whether it ends a word.
        '\u{3a3}' => [String::new(), c.into()],
        _ => [c.to_lowercase().to_string(), c.to_uppercase().to_string()],
    };
    ('\0'..'\u{800}').map(|c| cases(c).map(|text| text.as_bytes().try_into().ok())).collect()
});

/// Changes the characters beyond ASCII in place. False, with the text spoiled, at one that takes more care.
fn change_common_letters(mut text: &mut [u8], is_upper: bool) -> bool {
    let cases = &CASES[..];
    loop {
        text = match text {
            [] => return true,
            [..0x80, rest @ ..] => rest,
            [lead @ 0xc2..=0xdf, last @ 0x80..=0xbf, rest @ ..] => {
                let code = usize::from(*lead & 0x1f) << 6 | usize::from(*last & 0x3f);
                let Some(changed) = cases[code][usize::from(is_upper)] else {
                    return false;
                };
                [*lead, *last] = changed;
                rest
            }
            // Indic scripts, Chinese, Japanese and Korean have no case, nor have punctuation and emoji.
            [0xe0, 0xa0..=0xbf, 0x80..=0xbf, rest @ ..]
            | [0xe3..=0xe9 | 0xeb | 0xec, 0x80..=0xbf, 0x80..=0xbf, rest @ ..]
            | [0xe2, 0x80, 0x80..=0xbf, rest @ ..]
            | [0xf0, 0x9f, 0x80..=0xbf, 0x80..=0xbf, rest @ ..] => rest,
            other => match change_rare_letter(other, is_upper) {
                Some(len) => &mut other[len..],
                None => return false,
            },
        };
    }
}

/// Changes the character that starts `text`, if that keeps its length, and gives the length.
fn change_rare_letter(text: &mut [u8], is_upper: bool) -> Option<usize> {
    let (letter, len) = bstr::decode_utf8(&*text);
    let changed = match is_upper {
        true => letter?.to_uppercase().exactly_one().ok()?,
        false => letter?.to_lowercase().exactly_one().ok()?,
    };
    (changed.len_utf8() == len).then(|| changed.encode_utf8(text).len())
}

#[inline]
pub fn trimmed(Subject { text, is_ascii, wide }: Subject) -> Range<usize> {
    let text = text.bytes();
    let is_space = |c: char| {
        c.is_ascii_whitespace()
            || (wide.is_some() && c.is_whitespace())
            || STAND_INS.iter().any(|(_, picture)| picture.starts_with(c))
    };
    let (from_start, both) = match is_ascii {
        true => (text.trim_ascii_start().len(), text.trim_ascii().len()),
        false => {
            let rest = text.trim_start_with(is_space);
            (rest.len(), rest.trim_end_with(is_space).len())
        }
    };
    let start = text.len() - from_start;
    start..start + both
}

/// `start` counts from 1, or back from the end if it is negative.
#[inline]
pub fn substring(subject: Subject, start: i64, length: i64) -> Range<usize> {
    let first = if start < 0 { self::length(subject) as i64 + start } else { start - 1 };
    let [first, end] = [first, first.saturating_add(length.max(0))]
        .map(|position| position.clamp(0, subject.text.len() as i64) as usize);
    subject.wide.map_or(first..end, |text| {
        let start = size_of_first(first, text.as_bytes());
        start..start + size_of_first(end - first, &text.as_bytes()[start..])
    })
}

/// The bytes that the first `count` characters of some UTF-8 take.
fn size_of_first(mut count: usize, text: &[u8]) -> usize {
    const WIDTH: usize = 16;
    let (is_lead, mut passed) = (|byte: &u8| !(0x80..0xc0).contains(byte), 0);
    if count >= text.len() {
        return text.len();
    }
    // A chunk is counted on a vector.
    for chunk in text.as_chunks::<WIDTH>().0 {
        let leads: u8 = chunk.iter().map(|byte| u8::from(is_lead(byte))).sum();
        let Some(left) = count.checked_sub(leads.into()) else { break };
        (count, passed) = (left, passed + WIDTH);
    }
    let found = text[passed..].iter().positions(is_lead).nth(count);
    found.map_or(text.len(), |at| passed + at)
}

/// Finds a separator, which may differ from row to row. An empty one cuts nothing.
#[derive(Clone)]
pub struct Cutter {
    /// Made ahead, where the separator of every call will be the same.
    finder: Option<Box<Finder<'static>>>,
    level: Level,
}

impl Cutter {
    pub fn new(constant: Option<&[u8]>) -> Self {
        let finder = constant.map(|separator| Finder::new(separator).into_owned().into());
        Cutter { finder, level: Level::new() }
    }

    #[inline(always)]
    fn find(&self, text: &[u8], separator: &[u8]) -> Option<usize> {
        match (separator, &self.finder) {
            ([], _) => None,
            ([byte], _) if text.len() < 32 => text.iter().position(|other| other == byte),
            ([byte], _) => memchr::memchr(*byte, text),
            (_, Some(finder)) => finder.find(text),
            (_, None) => memchr::memmem::find(text, separator),
        }
    }

    #[inline(always)]
    fn pieces(&self, text: &[u8], separator: &[u8]) -> impl Iterator<Item = Range<usize>> {
        let mut next = Some(0);
        std::iter::from_fn(move || {
            let start = next?;
            let end = self.find(&text[start..], separator).map(|at| start + at);
            next = end.map(|end| end + separator.len());
            Some(start..end.unwrap_or(text.len()))
        })
    }

    /// `index` counts from 1, or back from the end if it is negative.
    #[inline]
    pub fn part(&self, span: Span, separator: &[u8], index: i64) -> Option<Range<usize>> {
        let text = span.bytes();
        let skipped = match (index, separator) {
            (1.., &[byte]) => {
                return dispatch!(self.level, simd => piece_after(simd, span, byte, index as u64 - 1));
            }
            (0.., _) => index - 1,
            // A longer one may overlap itself, and so cut elsewhere when sought from the end.
            (_, &[byte]) => {
                let starts = memchr::memrchr_iter(byte, text).map(|at| at + 1).chain([0]);
                let bounds = [text.len() + 1].into_iter().chain(starts).tuple_windows();
                return { bounds }.nth(!index as usize).map(|(next, start)| start..next - 1);
            }
            _ => self.pieces(text, separator).count() as i64 + index,
        };
        self.pieces(text, separator).nth(skipped.try_into().ok()?)
    }

    #[inline]
    pub fn replace(&self, text: Span, old: &[u8], new: Span, out: &mut Buffer, limit: usize) {
        if let (&[old], &[new]) = (old, new.bytes()) {
            draft_changed(text, out, |byte| if byte == old { new } else { byte });
            return out.advance(text.len());
        }
        for (index, piece) in self.pieces(text.bytes(), old).enumerate() {
            if out.len() > limit {
                return;
            } else if index > 0 {
                out.put(new);
            }
            out.put(text.slice(piece));
        }
    }
}

/// The piece that follows so many `separators`. They are counted a vector at a time.
#[inline(always)]
fn piece_after<S: Simd>(
    simd: S,
    text: Span,
    byte: u8,
    mut separators: u64,
) -> Option<Range<usize>> {
    let mut start = (separators == 0).then_some(0);
    for at in (0..text.len()).step_by(64) {
        let rest = text.skip(at);
        let within = !u64::MAX.unbounded_shl(rest.len().min(64) as u32);
        let mut found =
            u8x64::from_slice(simd, &rest.head::<64>()).simd_eq(byte).to_bitmask() & within;
        if start.is_none() {
            if u64::from(found.count_ones()) < separators {
                separators -= u64::from(found.count_ones());
                continue;
            }
            (1..separators).for_each(|_| found &= found - 1);
            start = Some(at + found.trailing_zeros() as usize + 1);
            found &= found - 1;
        }
        if found != 0 {
            return Some(start?..at + found.trailing_zeros() as usize);
        }
    }
    Some(start?..text.len())
}

#[derive(Clone)]
enum Piece {
    Text(Buffer),
    Group(usize),
}

/// Replaces the matches of a pattern by a template, in which `$1` and `${name}` are groups.
#[derive(Clone)]
pub struct Replacer {
    pattern: Pattern,
    template: Vec<Piece>,
    /// What each byte of ASCII becomes, where one byte replaces another.
    translation: Option<Box<[u8; 256]>>,
}

impl Replacer {
    pub fn new(mut pattern: Pattern, mut source: &[u8]) -> Result<Self, String> {
        pattern.may_join_matches = source.is_empty();
        let mut template = Vec::new();
        while let Some((before, after)) = source.split_once_str("$") {
            template.push(Piece::Text(before.into()));
            let (name, rest) = match after {
                [b'0'..=b'9', ..] => after.split_at(1),
                [b'{', inner @ ..] if let Some(split) = inner.split_once_str("}") => split,
                _ => {
                    template.push(Piece::Text(b"$"[..].into()));
                    source = after.strip_prefix(b"$").unwrap_or(after);
                    continue;
                }
            };
            let name = name.to_str_lossy();
            let mut groups = pattern.group_names().enumerate();
            let group = groups.position(|(n, group)| group == Some(&name) || n.to_string() == name);
            template.push(Piece::Group(group.ok_or_else(|| {
                format!("the pattern has no group {name}; for a dollar sign, write $$")
            })?));
            source = rest;
        }
        template.push(Piece::Text(source.into()));
        let translation = match (pattern.single_bytes(), &template[..]) {
            (Some(class), [Piece::Text(new)]) if let [new] = new[..] => {
                let translated = |byte: u8| if class.contains(byte) { new } else { byte };
                Some(Box::new(std::array::from_fn(|byte| translated(byte as u8))))
            }
            _ => None,
        };
        Ok(Replacer { pattern, template, translation })
    }

    /// Whether it takes a TAB from between two fields.
    pub fn matches_tab(&self) -> bool {
        let mut takes_tab = false;
        self.pattern.clone().each_match(b"a\ta"[..].into(), |found| {
            takes_tab = found.group(0).contains(&1);
            !takes_tab
        });
        takes_tab
    }

    pub fn writes_separators(&self) -> bool {
        let has_one = |text: &[u8]| text.find_byteset("\t\n\r").is_some();
        (self.template.iter()).any(|piece| matches!(piece, Piece::Text(text) if has_one(text)))
    }

    pub fn replace(&mut self, text: Span, out: &mut Buffer, limit: usize) {
        if let Some(table) = &self.translation
            && draft_changed(text, out, |byte| table[usize::from(byte)])
        {
            return out.advance(text.len());
        }
        let mut copied = 0;
        self.pattern.each_match(text, |found| {
            out.put(text.slice(copied..found.group(0).start));
            copied = found.group(0).end;
            self.template.iter().all(|piece| {
                match piece {
                    Piece::Text(literal) => out.put(literal.whole()),
                    Piece::Group(group) => out.put(text.slice(found.group(*group))),
                }
                out.len() <= limit
            })
        });
        out.put(text.skip(copied));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_those_that_splitting_gives() {
        let (mut random, cutter) = (fastrand::Rng::with_seed(4), Cutter::new(None));
        for len in 0..300 {
            let rarity = random.u8(1..40);
            let text = Vec::from_iter((0..len + 70).map(|_| b';' + random.u8(..rarity)));
            let pieces = text[..len].split_str(";").collect_vec();
            for index in 1..pieces.len() + 3 {
                let found = cutter.part(Span::within(&text, 0..len), b";", index as i64);
                assert_eq!(found.map(|range| &text[range]), pieces.get(index - 1).copied());
            }
        }
    }

    #[test]
    fn every_character_changes_case_as_unicode_says() {
        for c in '\0'..='\u{1ffff}' {
            let (text, mut out) = (format!("\u{c9}{c}\u{e9}"), Buffer::default());
            change_case(text.as_bytes().into(), true, &mut out);
            change_case(text.as_bytes().into(), false, &mut out);
            let expected =
                format!("\u{c9}{}\u{c9}\u{e9}{}\u{e9}", c.to_uppercase(), c.to_lowercase());
            assert_eq!(&out[..], expected.as_bytes());
        }
    }
}
