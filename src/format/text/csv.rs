//! CSV to TSV. The grammar is RFC 4180's, with two leniencies for real files: spaces around a quoted
//! field are padding, and a quote inside an unquoted field is data.
//!
//! Vectors convert 64 bytes at a time, and hand a record with a defect or a lone CR to a plain parser.

use std::hint::select_unpredictable;
use std::ops::Range;

use bstr::ByteSlice;
use fearless_simd::{Level, Simd, dispatch, mask8x64, prelude::*, u8x64};

use super::{put_field, stand_in};
use crate::record::{Buffer, OVERRUN, Span, set_bits, write_kept};

/// After so many vectors with nothing but separators to change, more of them are expected.
const PLAIN_RUN: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dialect {
    pub separator: u8,
    pub has_quoting: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Defect {
    UnclosedQuote,
    TextAfterQuote,
}

enum Leniency {
    BareQuote,
    /// Of CR CR LF.
    SecondReturn,
    /// So many spaces before an opening quote, or after a closing one.
    PaddingBefore(usize),
    PaddingAfter(usize),
}

/// A record that spans several lines, or is malformed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Note {
    /// Where its line starts in the output.
    pub offset: usize,
    pub extra_lines: u32,
    /// With the field, from 0.
    pub defect: Option<(Defect, usize)>,
}

/// Given the text after an opening quote, the place of the closing one.
pub(super) fn closing_quote(text: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += text[at..].find_byte(b'"')?;
        if text.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

/// Finds where the last line of a growing text starts, and searches no byte twice.
struct LastLine {
    start: usize,
    searched: usize,
}

impl LastLine {
    fn after(lines: &[u8]) -> Self {
        LastLine { start: lines.len(), searched: lines.len() }
    }

    fn start_in(&mut self, text: &[u8]) -> usize {
        if let Some(ending) = text[self.searched..].rfind_byte(b'\n') {
            self.start = self.searched + ending + 1;
        }
        self.searched = text.len();
        self.start
    }
}

/// Adds the bytes that were `kept` of a vector, with stand-ins for those that are `replaced`.
#[inline(always)]
fn put_with_stand_ins(
    bytes: Span,
    kept: u64,
    replaced: u64,
    line: &mut LastLine,
    out: &mut Buffer,
    notes: &mut Vec<Note>,
) {
    let mut done = 0;
    for bit in set_bits(replaced.into()) {
        let at = (kept & !(u64::MAX << bit)).count_ones() as usize;
        out.put(bytes.slice(std::mem::replace(&mut done, at + 1)..at));
        let byte = bytes.bytes()[at];
        if byte == b'\n' {
            let offset = line.start_in(out);
            match notes.last_mut().filter(|note| note.offset == offset) {
                Some(note) => note.extra_lines += 1,
                None => notes.push(Note { offset, extra_lines: 1, defect: None }),
            }
        }
        out.append(stand_in(byte));
    }
    out.put(bytes.skip(done));
}

impl Dialect {
    pub(super) fn is_padding(self, byte: u8) -> bool {
        byte == b' ' && self.separator != b' '
    }

    /// `text` must end in LF.
    pub(super) fn convert(self, text: &Buffer, out: &mut Buffer, notes: &mut Vec<Note>) {
        let level = Level::new();
        let mut at = 0;
        while at < text.len() {
            let mut line = LastLine::after(out);
            let Some(Range { start, end: stop }) =
                dispatch!(level, simd => self.convert_ordinary(simd, text, at, out, notes))
            else {
                return;
            };
            // Go back to the start of the record in which the vectors stopped.
            at = start;
            out.truncate(line.start_in(out));
            notes.pop_if(|note| note.offset == out.len());
            while at < text.len().min(stop + 64) {
                at += self.convert_record(&text[at..], out, notes);
            }
        }
    }

    /// Converts from the record at `start`, up to the first 64 bytes that are out of the ordinary.
    /// If there are such, gives what it has taken of the record that it is in.
    #[inline(always)]
    fn convert_ordinary<S: Simd>(
        self,
        simd: S,
        text: &Buffer,
        start: usize,
        out: &mut Buffer,
        notes: &mut Vec<Note>,
    ) -> Option<Range<usize>> {
        // Masks of the previous 64 bytes, for their last bit.
        let (mut was_inside, mut was_boundary, mut was_closing, mut was_return) =
            (0u64, u64::MAX, 0u64, 0u64);
        let after = |mask: u64, previous: u64| mask << 1 | previous >> 63;
        // The last 64 bytes in which a record ended: where they start, and those endings.
        let (mut ended_at, mut ended) = (start, 0u64);
        let (mut line, mut next_padding) = (LastLine::after(out), 0);
        let taken = |ended_at: usize, ended: u64, at| ended_at + ended.bit_width() as usize..at;
        let (mut at, mut plain_vectors) = (start, 0);
        while at < text.len() {
            if plain_vectors >= PLAIN_RUN
                && let len @ 1.. = self.convert_plain(simd, &text[at..], out)
            {
                if let Some(ending) = text[at..at + len].rfind_byte(b'\n') {
                    (ended_at, ended) = (at + ending, 1);
                }
                at += len;
                was_boundary = u64::from([self.separator, b'\n'].contains(&text[at - 1])) << 63;
                plain_vectors = 0;
                continue;
            }
            let bytes = u8x64::from_slice(simd, &text.with_slack()[at..at + 64]);
            let valid = u64::MAX >> (at + 64).saturating_sub(text.len());
            let mut quotes = if self.has_quoting { bytes.simd_eq(b'"').to_bitmask() } else { 0 };
            let separators = bytes.simd_eq(self.separator).to_bitmask();
            let endings = bytes.simd_eq(b'\n').to_bitmask();
            let all_returns = bytes.simd_eq(b'\r').to_bitmask();
            let tabs = bytes.simd_eq(b'\t').to_bitmask();
            let boundaries = separators | endings;

            let parity =
                [1, 2, 4, 8, 16, 32].iter().fold(quotes, |bits, shift| bits ^ bits << shift);
            let mut inside = parity ^ (was_inside as i64 >> 63) as u64;
            let (mut padding, mut unsettled) = (std::mem::take(&mut next_padding), valid);
            let (opening, closing, after_closing, returns) = loop {
                let (opening, closing, returns) =
                    (quotes & inside, quotes & !inside, all_returns & !inside);
                let after_closing = after(closing, was_closing);
                let unusual = opening & !(after(boundaries, was_boundary) | after_closing)
                    | after_closing & !(quotes | boundaries | returns)
                    | after(returns, was_return) & !endings;
                if unusual & unsettled == 0 {
                    break (opening, closing, after_closing, returns);
                }
                let bit = (unusual & unsettled).trailing_zeros() as usize;
                match self.leniency(text, at + bit) {
                    None => return Some(taken(ended_at, ended, at)),
                    Some(Leniency::SecondReturn) => {}
                    Some(Leniency::BareQuote) => {
                        quotes ^= 1 << bit;
                        inside ^= u64::MAX << bit;
                    }
                    Some(Leniency::PaddingBefore(len)) => {
                        out.truncate(out.len() - len.saturating_sub(bit));
                        padding |= (1 << bit) - (1 << bit.saturating_sub(len));
                    }
                    Some(Leniency::PaddingAfter(len)) => {
                        let spaces = ((1u128 << len) - 1) << bit;
                        (padding, next_padding) = (padding | spaces as u64, (spaces >> 64) as u64);
                    }
                }
                unsettled &= u64::MAX << bit << 1;
            };
            let replaced = (inside & (endings | all_returns | tabs) | tabs & !separators) & valid;
            let ends = endings & !inside & valid;
            (ended_at, ended) = select_unpredictable(ends != 0, (at, ends), (ended_at, ended));
            (was_inside, was_boundary, was_closing, was_return) =
                (inside, boundaries, closing, returns);

            let between_fields = mask8x64::from_bitmask(simd, separators & !inside);
            let converted = between_fields.select(u8x64::splat(simd, b'\t'), bytes);
            // Of a doubled quote, the second stays.
            let kept = (!(quotes | returns | padding) | opening & after_closing) & valid;
            let is_plain = quotes | all_returns | replaced | inside | padding | next_padding == 0;
            (at, plain_vectors) = (at + 64, if is_plain { plain_vectors + 1 } else { 0 });
            if replaced != 0 {
                let mut packed = [0; 2 * OVERRUN];
                let len = write_kept(simd, converted, kept, &mut packed);
                put_with_stand_ins(
                    Span::within(&packed, 0..len),
                    kept,
                    replaced,
                    &mut line,
                    out,
                    notes,
                );
                continue;
            } else if kept == u64::MAX {
                converted.store_slice(&mut out.room(64)[..64]);
            } else {
                write_kept(simd, converted, kept, out.room(64));
            }
            out.advance(kept.count_ones() as usize);
        }
        Some(taken(ended_at, ended, text.len())).filter(|unclosed| !unclosed.is_empty())
    }

    /// Converts whole vectors for as long as only their separators change. Gives the length of those.
    #[inline(always)]
    fn convert_plain<S: Simd>(self, simd: S, text: &[u8], out: &mut Buffer) -> usize {
        let quote = if self.has_quoting { b'"' } else { b'\r' };
        let tab = if self.separator == b'\t' { b'\r' } else { b'\t' };
        let (rooms, mut len) = (out.room(text.len()).as_chunks_mut::<64>().0, 0);
        for (chunk, room) in text.as_chunks::<64>().0.iter().zip(rooms) {
            let bytes = u8x64::from_slice(simd, chunk);
            if (bytes.simd_eq(quote) | bytes.simd_eq(tab) | bytes.simd_eq(b'\r')).any_true() {
                break;
            }
            bytes
                .simd_eq(self.separator)
                .select(u8x64::splat(simd, b'\t'), bytes)
                .store_slice(room);
            len += 64;
        }
        out.advance(len);
        len
    }

    /// What makes the byte at `at` acceptable, where RFC 4180 does not allow it.
    #[inline(always)]
    fn leniency(self, text: &[u8], at: usize) -> Option<Leniency> {
        let is_padding = |byte: &&u8| self.is_padding(**byte);
        match text[at - 1..=at] {
            [b'\r', _] => text[at..].starts_with(b"\r\n").then_some(Leniency::SecondReturn),
            [_, b'"'] if self.starts_field(&text[..at]) => Some(Leniency::PaddingBefore(
                text[..at].iter().rev().take_while(is_padding).count(),
            )),
            [_, b'"'] => Some(Leniency::BareQuote),
            _ => {
                let len = text[at..].iter().take(64).take_while(is_padding).count();
                let ends_field = [self.separator, b'\n', b'\r'].contains(&text[at + len]);
                ends_field.then_some(Leniency::PaddingAfter(len))
            }
        }
    }

    /// Converts the record that starts `text`, and gives its length.
    fn convert_record(self, text: &[u8], out: &mut Buffer, notes: &mut Vec<Note>) -> usize {
        let mut note = Note { offset: out.len(), extra_lines: 0, defect: None };
        let mut rest = text;
        for field in 0.. {
            let padding = rest.iter().take_while(|&&byte| self.is_padding(byte)).count();
            let is_quoted = self.has_quoting && rest[padding] == b'"';
            if is_quoted {
                rest = &rest[padding + 1..];
                let closing = closing_quote(rest);
                let content = &rest[..closing.unwrap_or(rest.len() - 1)];
                note.extra_lines += memchr::memchr_iter(b'\n', content).count() as u32;
                let mut start = 0;
                for quote in memchr::memchr_iter(b'"', content).step_by(2) {
                    put_field(&content[start..=quote], out);
                    start = quote + 2;
                }
                put_field(&content[start..], out);
                if closing.is_none() {
                    note.defect = Some((Defect::UnclosedQuote, field));
                }
                rest = &rest[content.len() + usize::from(closing.is_some())..];
            }
            let end = memchr::memchr2(self.separator, b'\n', rest).expect("the text ends in LF");
            let is_last = rest[end] == b'\n';
            // On Windows, a program that writes CRLF to a text file ends its lines in CR CR LF.
            let plain = rest[..end].trim_end_with(|last| is_last && last == '\r');
            if !is_quoted {
                put_field(plain, out);
            } else if !plain.iter().all(|&byte| self.is_padding(byte)) {
                note.defect.get_or_insert((Defect::TextAfterQuote, field));
            }
            out.push(if is_last { b'\n' } else { b'\t' });
            rest = &rest[end + 1..];
            if is_last {
                break;
            }
        }
        if note.extra_lines > 0 || note.defect.is_some() {
            notes.push(note);
        }
        text.len() - rest.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::text::Shape;

    #[test]
    fn vectors_and_cutting_agree_with_the_plain_parser() {
        let mut random = fastrand::Rng::with_seed(4);
        let ordinary = ["ab", "", "\"c,d\"", "\"e\"\"f\"", "\"\"", "12345678"];
        let unusual = [
            "\"g\nh\"",
            "7\" nail",
            " \"i\" ",
            "   \"k\n\"",
            "\"l\"   ",
            "\"m\" \"n\"",
            "o\"\"p",
            "  q \"r\"",
            &format!("{0}\"s\"{0}", " ".repeat(64)),
            &format!("\"t\"{}", " ".repeat(65)),
            "\"",
            "\"j\"k",
            "\"\r\n\t\n\r\"",
            "\t",
            "\r",
            "\"\"\"",
        ];
        for round in 0..3000 {
            let dialect = Dialect { separator: b",,\t "[round % 4], has_quoting: round % 7 > 0 };
            let mut text = Buffer::default();
            for _ in 0..random.usize(..90) {
                let fields =
                    if random.usize(..=round % 25) == 0 { &unusual[..] } else { &ordinary[..] };
                if round % 5 == 0 && random.usize(..20) == 0 {
                    let plain = [b'u', b' ', dialect.separator, b'\n'];
                    (0..random.usize(500..900)).for_each(|_| text.push(plain[random.usize(..4)]));
                }
                if round % 11 == 0 && random.usize(..20) == 0 {
                    let pairs = [&b"\"\""[..], b"v", &[dialect.separator], b"\n"];
                    (0..random.usize(100..600)).for_each(|_| text.append(pairs[random.usize(..4)]));
                }
                text.append(random.choice(fields).unwrap().as_bytes());
                text.append(
                    [&[dialect.separator][..], b"\n", b"\r\n"][random.usize(..9).saturating_sub(6)],
                );
            }
            text.push(b'\n');

            let (mut expected, mut expected_notes, mut ends) = (Buffer::default(), vec![], vec![0]);
            while let Some(&at) = ends.last().filter(|&&at| at < text.len()) {
                ends.push(
                    at + dialect.convert_record(&text[at..], &mut expected, &mut expected_notes),
                );
            }
            let (mut out, mut notes) = (Buffer::default(), vec![]);
            dialect.convert(&text, &mut out, &mut notes);
            assert_eq!((out.as_bstr(), &notes), (expected.as_bstr(), &expected_notes));

            let shape = Shape::Separated(dialect);
            let head = &text[..random.usize(..text.len())];
            let mut whole = ends[1..].iter().copied().filter(|&end| end <= head.len());
            assert_eq!(shape.first_record_end(head), whole.clone().next());
            assert_eq!(shape.last_record_end(head), whole.next_back());
        }
    }
}
