//! Finds the words of a text, 64 bytes at a time.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch, mask8x64, prelude::*, u8x64};
use simdutf8::basic::from_utf8;

use crate::expr::{Characters, Class, Pattern};
use crate::record::{Buffer, Span, write_kept};

/// Which characters beyond ASCII part words, although their bytes are among the letters.
#[derive(Clone)]
enum Breaks {
    /// A line break inside a CSV field does.
    Pictures,
    AllBut(Characters),
    None,
}

/// Finds words: runs of a class, within lines.
#[derive(Clone)]
pub struct Words {
    letters: Class,
    breaks: Breaks,
    level: Level,
}

impl Words {
    pub fn between_blanks() -> Self {
        Words { letters: Class::non_blanks(), breaks: Breaks::Pictures, level: Level::new() }
    }

    /// Its matches, if it is as plain as `\w+`.
    pub fn matching(pattern: &Pattern) -> Option<Self> {
        let (class, characters) = pattern.sole_class()?;
        Some(Words {
            letters: Class::of(|byte| byte != b'\n' && class.contains(byte)),
            breaks: characters.map_or(Breaks::None, Breaks::AllBut),
            level: Level::new(),
        })
    }

    pub fn may_hold(&self, byte: u8) -> bool {
        self.letters.contains(byte)
    }

    /// What to search in place of `text`: perhaps a copy, with LFs for the breaks. `None` where the
    /// breaks are unknown, as it is not UTF-8.
    pub fn searchable<'a>(&self, text: &'a Buffer, copy: &'a mut Buffer) -> Option<&'a Buffer> {
        copy.clear();
        let mut blank = |place: Range<usize>| {
            if copy.is_empty() {
                copy.append(text);
            }
            copy[place].fill(b'\n');
        };
        match &self.breaks {
            Breaks::Pictures => (memchr::memmem::find_iter(text, b"\xe2\x90"))
                .filter(|at| matches!(text.get(at + 2), Some(0x89 | 0x8a | 0x8d)))
                .for_each(|at| blank(at..at + 3)),
            Breaks::AllBut(letters) => letters.find_others(from_utf8(text).ok()?, blank),
            Breaks::None => {}
        }
        Some(if copy.is_empty() { text } else { copy })
    }

    /// Writes each word of `lines` as a line.
    pub fn write(&self, lines: Span, out: &mut Buffer) {
        dispatch!(self.level, simd => squeeze(simd, &self.letters, lines, out));
    }

    /// Adds where each word of `text` is.
    #[inline]
    pub fn find(&self, text: Span, words: &mut Vec<Range<u32>>) {
        self.letters.find_runs(self.level, text, words);
    }
}

/// Keeps the first byte after each word, as LF, and drops the others between words.
#[inline(always)]
fn squeeze<S: Simd>(simd: S, class: &Class, lines: Span, out: &mut Buffer) {
    let room = out.room(lines.len() + 64);
    let (mut written, mut carry) = (0, 0);
    for at in (0..lines.len()).step_by(64) {
        let (bytes, letters) = class.load(simd, lines.skip(at));
        let kept = letters | letters << 1 | carry;
        carry = letters >> 63;
        let bytes = mask8x64::from_bitmask(simd, letters).select(bytes, u8x64::splat(simd, b'\n'));
        written += write_kept(simd, bytes, kept, &mut room[written..]);
    }
    out.advance(written);
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::*;

    #[test]
    fn words_beyond_ascii_are_those_of_the_regex_library() {
        let mut random = fastrand::Rng::with_seed(7);
        let letters =
            Vec::from_iter("ab1 ,\n\u{e9}\u{436}\u{2014}\u{663}\u{212a}\u{1d400}\u{1f600}".chars());
        for source in [r"\w+", r"\p{L}+", "[^,\n]+", "[a-z]*", "(?i)[a-z]+", r"\d+"] {
            let finder = Words::matching(&source.parse().unwrap()).unwrap();
            let theirs = regex::Regex::new(source).unwrap();
            for len in 0..150 {
                let text =
                    String::from_iter((0..len).map(|_| random.choice(&letters).unwrap())) + "\n";
                let (lines, mut copy, mut out) =
                    (text.as_bytes().into(), Buffer::default(), Buffer::default());
                finder.write(finder.searchable(&lines, &mut copy).unwrap().whole(), &mut out);
                let words = theirs.find_iter(&text).filter(|it| !it.is_empty());
                itertools::assert_equal(out.lines(), words.map(|it| it.as_str().as_bytes()));
            }
        }
    }

    #[test]
    fn every_instruction_set_agrees_with_a_plain_split() {
        let mut random = fastrand::Rng::with_seed(6);
        for len in 0..300 {
            let alphabet = &b"a \t\n\xff\x08\x0b\x1f!\0ghijklmnopqrstu"[..1 + len % 23];
            let letters = (0..len).map(|_| *random.choice(alphabet).unwrap());
            let text: Vec<u8> = letters.chain(*b"\nmore").collect();
            let words = text[..len].split(|byte| b" \t\n".contains(byte));
            let words: Vec<&[u8]> = words.filter(|word| !word.is_empty()).collect();
            for level in [Level::new(), Level::baseline()] {
                let (mut out, mut places) = (Buffer::default(), Vec::new());
                let finder = Words { level, ..Words::between_blanks() };
                finder.write(Span::within(&text, 0..len + 1), &mut out);
                assert_eq!(out.lines().collect::<Vec<_>>(), words);
                finder.find(Span::within(&text, 0..len), &mut places);
                let found = places.iter().map(|x| &text[x.start as usize..x.end as usize]);
                assert!(found.eq(words.iter().copied()));
            }
        }
    }
}
