//! `-V`: GNU's version order as comparable bytes.

use crate::record::Buffer;
use crate::record::number_text::split_digits;

/// Ends a run of non-digits. Only `~` sorts before it.
const END: u8 = 2;

/// The rank of each non-digit: `~`, the end of the run, letters, then everything else.
const RANKS: [u8; 256] = {
    let mut ranks = [1; 256];
    let (mut byte, mut next_letter, mut next_other) = (0, END as usize + 1, END as usize + 53);
    while byte < 256 {
        if (byte as u8).is_ascii_alphabetic() {
            ranks[byte] = next_letter as u8;
            next_letter += 1;
        } else if !(byte as u8).is_ascii_digit() && byte as u8 != b'~' {
            ranks[byte] = next_other as u8;
            next_other += 1;
        }
        byte += 1;
    }
    ranks
};

pub fn encode(text: &[u8], out: &mut Buffer) {
    out.push(match text {
        b"" => 0,
        b"." => 1,
        b".." => 2,
        [b'.', ..] => 3,
        _ => 4,
    });
    let (stem, suffixes) = text.split_at(without_suffixes(text).len());
    encode_runs(stem, out);
    // File suffixes count only when the rest ties. `a` ties with `a0`, but `a0.x` is before `a.x`.
    if suffixes.is_empty() {
        return out.push(0);
    }
    out.push(if stem.last().is_some_and(u8::is_ascii_digit) { 1 } else { 2 });
    encode_runs(suffixes, out);
}

/// Drops every final `.` that is followed by a letter or `~`, and then by those or digits.
fn without_suffixes(mut text: &[u8]) -> &[u8] {
    while let Some(dot) = memchr::memrchr(b'.', text)
        && let suffix @ [first, ..] = &text[dot + 1..]
        && !first.is_ascii_digit()
        && suffix.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'~')
    {
        text = &text[..dot];
    }
    text
}

/// Alternate runs of non-digits, by rank, and of digits, by value.
fn encode_runs(mut text: &[u8], out: &mut Buffer) {
    loop {
        let ranked =
            text.iter().take_while(|byte| !byte.is_ascii_digit()).zip(out.room(text.len()));
        let others = ranked.map(|(&byte, place)| *place = RANKS[usize::from(byte)]).count();
        out.advance(others);
        out.push(END);
        let zeros = text[others..].iter().take_while(|&&byte| byte == b'0').count();
        let (digits, rest) = split_digits(&text[others + zeros..]);
        out.push(digits.len().min(255) as u8);
        if digits.len() >= 255 {
            out.append(&digits.len().to_be_bytes());
        }
        digits.iter().for_each(|&digit| out.push(digit));
        if rest.is_empty() {
            return out.push(END);
        }
        text = rest;
    }
}
