//! TSV to CSV. Most text needs only its TABs replaced, so a field is taken for plain until a byte
//! of it proves otherwise, and is then written again in quotes.

use std::cell::LazyCell;

use fearless_simd::{Level, Simd, dispatch, prelude::*, u8x64};

use super::STAND_INS;
use crate::record::{Buffer, Span};

const LANES: usize = 64;

/// Adds whole lines of TSV to `out` as CSV, quoting only the fields that need it.
pub fn encode(lines: &[u8], out: &mut Buffer) {
    dispatch!(Level::new(), simd => encode_lines(simd, lines.into(), out));
}

/// The bytes that start `text`, and bits for where a stand-in may start, or the text ends.
#[inline(always)]
fn load<S: Simd>(simd: S, text: Span) -> (u8x64<S>, u64) {
    let (padded, lead) = (LazyCell::new(|| text.head()), STAND_INS[0].1.as_bytes());
    let head: &[u8; LANES + 1] = text.borrow_head().unwrap_or_else(|| &padded);
    let [bytes, next] = [0, 1].map(|at| u8x64::from_slice(simd, &head[at..at + LANES]));
    let leads = (bytes.simd_eq(lead[0]) & next.simd_eq(lead[1])).to_bitmask();
    (bytes, leads | u64::MAX.unbounded_shl(text.len().min(LANES) as u32))
}

/// The byte that starts `text`, or that a stand-in there stands for; and how many it takes.
#[inline(always)]
fn restore(text: &[u8]) -> (u8, usize) {
    let found = STAND_INS.iter().find(|(_, stand_in)| text.starts_with(stand_in.as_bytes()));
    found.map_or((text[0], 1), |(byte, stand_in)| (*byte, stand_in.len()))
}

#[inline(always)]
fn encode_lines<S: Simd>(simd: S, lines: Span, out: &mut Buffer) {
    // Where the field at hand starts, in `lines` and in `out`.
    let (mut at, mut field) = (0, (0, out.len()));
    while at < lines.len() {
        let (bytes, leads) = load(simd, lines.skip(at));
        let (tabs, endings) = (bytes.simd_eq(b'\t'), bytes.simd_eq(b'\n').to_bitmask());
        let needs_quotes = bytes.simd_eq(b',') | bytes.simd_eq(b'"') | bytes.simd_eq(b'\r');
        // Other programs pass over an empty line, so a lone empty field is quoted.
        let starts_line = at == 0 || lines.bytes()[at - 1] == b'\n';
        let empty_lines = endings & (endings << 1 | u64::from(starts_line));
        let special = leads | needs_quotes.to_bitmask() | empty_lines;

        tabs.select(u8x64::splat(simd, b','), bytes).store_slice(&mut out.room(LANES)[..LANES]);
        let stops = (tabs.to_bitmask() | endings) & special.wrapping_sub(1) & !special;
        if stops != 0 {
            field = (at + stops.bit_width() as usize, out.len() + stops.bit_width() as usize);
        }
        if special == 0 {
            at += LANES;
            out.advance(LANES);
            continue;
        }
        at += special.trailing_zeros() as usize;
        out.advance(special.trailing_zeros() as usize);
        match lines.bytes().get(at).map(|_| restore(&lines.bytes()[at..])) {
            None => return,
            Some((b',' | b'"' | b'\r' | b'\n', _)) => {
                out.truncate(field.1);
                at = field.0 + put_quoted(simd, lines.skip(field.0), out);
                field = (at, out.len());
            }
            Some((byte, len)) => {
                at += len;
                out.push(byte);
            }
        }
    }
}

/// Adds the field that starts `text`, and what follows it. Gives the length of both in `text`.
#[inline(always)]
fn put_quoted<S: Simd>(simd: S, text: Span, out: &mut Buffer) -> usize {
    let mut at = 0;
    out.push(b'"');
    loop {
        let (bytes, leads) = load(simd, text.skip(at));
        let others = bytes.simd_eq(b'\t') | bytes.simd_eq(b'\n') | bytes.simd_eq(b'"');
        let plain = (leads | others.to_bitmask()).trailing_zeros() as usize;
        bytes.store_slice(&mut out.room(LANES)[..LANES]);
        out.advance(plain);
        at += plain;
        match text.bytes()[at] {
            stop @ (b'\t' | b'\n') => {
                out.append(&[b'"', if stop == b'\t' { b',' } else { stop }]);
                return at + 1;
            }
            b'"' => {
                at += 1;
                out.append(b"\"\"");
            }
            _ => {
                let (byte, len) = restore(&text.bytes()[at..]);
                at += len;
                out.push(byte);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn model(line: &str) -> String {
        let field = |field: &str| {
            let field = field.replace('␉', "\t").replace('␊', "\n").replace('␍', "\r");
            match line.is_empty() || field.contains([',', '"', '\n', '\r']) {
                true => format!("\"{}\"", field.replace('"', "\"\"")),
                false => field,
            }
        };
        line.split('\t').map(field).join(",") + "\n"
    }

    #[test]
    fn fields_are_quoted_as_in_a_plain_model() {
        let mut random = fastrand::Rng::with_seed(8);
        let pieces = ["abcdefghijk", "l", "\t", "\n", ",", "\"", "␉", "␊", "␍", "␀", "’", "\r"];
        for round in 0..5000 {
            let piece =
                |_| pieces[random.usize(..pieces.len()).min(random.usize(..2 + round % 30))];
            let text = (0..round % 70).map(piece).collect::<String>() + "\n";
            let mut out = Buffer::default();
            encode(text.as_bytes(), &mut out);
            let expected: String = text.split_terminator('\n').map(model).collect();
            assert_eq!(str::from_utf8(&out), Ok(&expected[..]), "{text:?}");
        }
    }
}
