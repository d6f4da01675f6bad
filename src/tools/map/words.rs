//! Finds the words of a text, 64 bytes at a time.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch, mask8x64, prelude::*, u8x64};

use crate::expr::Class;
use crate::record::{Buffer, Span, write_kept};

/// `text`, or a copy in which the pictures of TAB, LF and CR are spaces: a line break inside a
/// CSV field parts words too.
pub fn without_pictures<'a>(text: &'a Buffer, copy: &'a mut Buffer) -> &'a Buffer {
    let mut found = memchr::memmem::find_iter(text, b"\xe2\x90").peekable();
    if found.peek().is_none() {
        return text;
    }
    copy.clear();
    copy.append(text);
    for at in found.filter(|at| matches!(text.get(at + 2), Some(0x89 | 0x8a | 0x8d))) {
        copy[at..at + 3].fill(b' ');
    }
    copy
}

/// Finds words: runs of a class of bytes, within lines.
#[derive(Clone)]
pub struct Words {
    letters: Class,
    level: Level,
}

impl Words {
    pub fn new(letters: Class) -> Self {
        let level = Level::new();
        Words { letters, level }
    }

    pub fn may_hold(&self, byte: u8) -> bool {
        self.letters.contains(byte)
    }

    /// Writes each word of `lines` as a line.
    pub fn write(&self, lines: Span, out: &mut Buffer) {
        dispatch!(self.level, simd => squeeze(simd, &self.letters, lines, out));
    }

    /// Adds where each word of `text` is.
    #[inline]
    pub fn find(&self, text: Span, words: &mut Vec<Range<u32>>) {
        dispatch!(self.level, simd => find_edges(simd, &self.letters, text, words));
    }
}

/// The 64 bytes from `at`, and a bit for each that is within `text` and a word.
#[inline(always)]
fn load<S: Simd>(simd: S, class: &Class, text: Span, at: usize) -> (u8x64<S>, u64) {
    let bytes = u8x64::from_slice(simd, &text.skip(at).head::<64>());
    let past_end = u64::MAX.unbounded_shl((text.len() - at).min(64) as u32);
    let endings = bytes.simd_eq(b'\n').to_bitmask();
    (bytes, class.members_of_64(bytes) & !(endings | past_end))
}

/// Keeps the first byte after each word, as LF, and drops the others between words.
#[inline(always)]
fn squeeze<S: Simd>(simd: S, class: &Class, lines: Span, out: &mut Buffer) {
    let room = out.room(lines.len() + 64);
    let (mut written, mut carry) = (0, 0);
    for at in (0..lines.len()).step_by(64) {
        let (bytes, letters) = load(simd, class, lines, at);
        let kept = letters | letters << 1 | carry;
        carry = letters >> 63;
        let bytes = mask8x64::from_bitmask(simd, letters).select(bytes, u8x64::splat(simd, b'\n'));
        written += write_kept(simd, bytes, kept, &mut room[written..]);
    }
    out.advance(written);
}

#[inline(always)]
fn find_edges<S: Simd>(simd: S, class: &Class, text: Span, words: &mut Vec<Range<u32>>) {
    let (mut start, mut carry) = (0, 0);
    // One step further where the length is a multiple of 64, to end the last word.
    for at in (0..=text.len()).step_by(64) {
        let (_, letters) = load(simd, class, text, at);
        let mut edges = letters ^ (letters << 1 | carry);
        let mut is_inside = carry != 0;
        carry = letters >> 63;
        while edges != 0 {
            let edge = at as u32 + edges.trailing_zeros();
            if is_inside {
                words.push(start..edge);
            }
            (start, is_inside, edges) = (edge, !is_inside, edges & (edges - 1));
        }
    }
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::*;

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
                let finder = Words { letters: Class::non_blanks(), level };
                finder.write(Span::within(&text, 0..len + 1), &mut out);
                assert_eq!(out.lines().collect::<Vec<_>>(), words);
                finder.find(Span::within(&text, 0..len), &mut places);
                let found = places.iter().map(|x| &text[x.start as usize..x.end as usize]);
                assert!(found.eq(words.iter().copied()));
            }
        }
    }
}
