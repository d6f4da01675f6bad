//! TSV to CSV.

use bstr::ByteSlice;

use super::STAND_INS;
use crate::record::Buffer;

/// The first byte of every stand-in.
const STAND_IN_LEAD: u8 = 0xe2;

/// Adds whole lines of TSV to `out` as CSV, quoting only the fields that need it.
pub fn encode(mut lines: &[u8], out: &mut Buffer) {
    let mut starts_line = true;
    while !lines.is_empty() {
        // Most text needs only its TABs replaced: take all of that up to the next special field.
        let special = first_special(lines, starts_line);
        let plain = special.map_or(lines.len(), |at| {
            memchr::memrchr2(b'\t', b'\n', &lines[..at]).map_or(0, |stop| stop + 1)
        });
        for (slot, &byte) in out.room(plain).iter_mut().zip(&lines[..plain]) {
            *slot = if byte == b'\t' { b',' } else { byte };
        }
        out.advance(plain);
        lines = &lines[plain..];
        let Some(end) = memchr::memchr2(b'\t', b'\n', lines) else {
            return;
        };
        encode_field(&lines[..end], out);
        starts_line = lines[end] == b'\n';
        out.push(if starts_line { b'\n' } else { b',' });
        lines = &lines[end + 1..];
    }
}

/// The first byte that may need quoting or restoring, or that is an empty line.
fn first_special(text: &[u8], starts_line: bool) -> Option<usize> {
    if starts_line && text[0] == b'\n' {
        return Some(0);
    }
    let is_special = |(&before, &byte): (&u8, &u8)| {
        (byte == b',')
            | (byte == b'"')
            | (byte == b'\r')
            | (byte == STAND_IN_LEAD)
            | (byte == b'\n') & (before == b'\n')
    };
    if is_special((&0, &text[0])) {
        return Some(0);
    }
    // Whole chunks are tested without a branch, which the compiler turns into vector code.
    text.chunks(32).zip(text[1..].chunks(32)).enumerate().find_map(|(index, (before, bytes))| {
        let mut pairs = before.iter().zip(bytes);
        let has_any = pairs.clone().fold(false, |any, pair| any | is_special(pair));
        has_any.then(|| pairs.position(is_special)).flatten().map(|at| index * 32 + at + 1)
    })
}

fn encode_field(field: &[u8], out: &mut Buffer) {
    let mut restored;
    let mut field = field;
    if field.contains(&STAND_IN_LEAD) {
        restored = field.to_vec();
        for (byte, stand_in) in STAND_INS {
            restored = restored.replace(stand_in, [byte]);
        }
        field = &restored;
    }
    // Other programs pass over an empty line, so a lone empty field is quoted.
    if !field.is_empty() && !field.iter().any(|byte| b",\"\n\r".contains(byte)) {
        return out.append(field);
    }
    out.push(b'"');
    for part in field.split_inclusive(|&byte| byte == b'"') {
        out.append(part);
        if part.ends_with(b"\"") {
            out.push(b'"');
        }
    }
    out.push(b'"');
}
