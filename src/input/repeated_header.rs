//! Files that `cat` has joined bring their headers along, in the midst of the records.

use bstr::ByteSlice;

use super::stream::UTF8_MARK;
use crate::record::{Rows, Span};

/// Drops the rows that repeat the header. True if there were any.
pub fn drop_from(rows: &mut Rows, names: &[Vec<u8>]) -> bool {
    let mut header = names.join(&b'\t');
    header.push(b'\n');
    let [start, mark] = [&header[..], UTF8_MARK].map(|text| Span::from(text).word());
    let mask = u64::MAX >> (64 - 8 * header.len().min(8));
    let may_be_header = |line: Span| {
        let word = u64::from_le_bytes(line.head());
        (word & mask == start) | (word & 0xff_ffff == mark)
    };
    if !rows.ended_lines().fold(false, |any, line| any | may_be_header(line)) {
        return false;
    }
    let count = rows.len();
    rows.retain(|rows, row| {
        let line = rows.ended_line(row).bytes();
        match line.strip_prefix(UTF8_MARK) {
            // Behind the mark, the quotes of the first name were taken for data.
            Some(rest) => rest.replacen("\"", "", 2) != header && rest != header,
            None => line != header,
        }
    });
    rows.len() < count
}
