//! Finds the runs of non-blanks, 64 bytes at a time.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch, mask8x64, prelude::*, u8x64};

use crate::record::{Buffer, Span};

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

/// The 64 bytes from `at`, and a bit for each that is within `text` and no blank.
#[inline(always)]
fn load<S: Simd>(simd: S, text: Span, at: usize) -> (u8x64<S>, u64) {
    let bytes = u8x64::from_slice(simd, &text.skip(at).head::<64>());
    let blanks = bytes.simd_eq(b' ') | bytes.simd_eq(b'\t') | bytes.simd_eq(b'\n');
    let past_end = u64::MAX.unbounded_shl((text.len() - at).min(64) as u32);
    (bytes, !(blanks.to_bitmask() | past_end))
}

/// Writes each word of `lines` as a line.
pub fn write_words(level: Level, lines: Span, out: &mut Buffer) {
    dispatch!(level, simd => squeeze(simd, lines, out));
}

/// Keeps the first blank after each word, as LF, and drops the others.
#[inline(always)]
fn squeeze<S: Simd>(simd: S, lines: Span, out: &mut Buffer) {
    let room = out.room(lines.len() + 64);
    let (mut written, mut carry) = (0, 0);
    for at in (0..lines.len()).step_by(64) {
        let (bytes, letters) = load(simd, lines, at);
        let kept = letters | letters << 1 | carry;
        carry = letters >> 63;
        let bytes = mask8x64::from_bitmask(simd, letters).select(bytes, u8x64::splat(simd, b'\n'));
        simd.compress_u8x64(bytes, mask8x64::from_bitmask(simd, kept))
            .store_slice(&mut room[written..written + 64]);
        written += kept.count_ones() as usize;
    }
    out.advance(written);
}

/// Adds where each word of `text` is.
#[inline]
pub fn find_words(level: Level, text: Span, words: &mut Vec<Range<u32>>) {
    dispatch!(level, simd => find_edges(simd, text, words));
}

#[inline(always)]
fn find_edges<S: Simd>(simd: S, text: Span, words: &mut Vec<Range<u32>>) {
    let (mut start, mut carry) = (0, 0);
    // One step further where the length is a multiple of 64, to end the last word.
    for at in (0..=text.len()).step_by(64) {
        let (_, letters) = load(simd, text, at);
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
            let alphabet = &b"a \t\n\xffbcdefghijklmnopqrstu"[..1 + len % 23];
            let letters = (0..len).map(|_| *random.choice(alphabet).unwrap());
            let text: Vec<u8> = letters.chain(*b"\nmore").collect();
            let words = text[..len].split(|byte| b" \t\n".contains(byte));
            let words: Vec<&[u8]> = words.filter(|word| !word.is_empty()).collect();
            for level in [Level::new(), Level::baseline()] {
                let (mut out, mut places) = (Buffer::default(), Vec::new());
                write_words(level, Span::within(&text, 0..len + 1), &mut out);
                assert_eq!(out.lines().collect::<Vec<_>>(), words);
                find_words(level, Span::within(&text, 0..len), &mut places);
                let found = places
                    .iter()
                    .map(|x| &text[x.start as usize..x.end as usize]);
                assert!(found.eq(words.iter().copied()));
            }
        }
    }
}
