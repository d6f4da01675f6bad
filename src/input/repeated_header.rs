//! Files that `cat` has joined bring their headers along, in the midst of the records.

use crate::record::{Rows, Span};

/// Drops the rows that repeat the header. True if there were any.
pub fn drop_from(rows: &mut Rows, names: &[Vec<u8>]) -> bool {
    let mut header = names.join(&b'\t');
    header.push(b'\n');
    let start = Span::from(&header[..]).word();
    let mask = u64::MAX >> (64 - 8 * header.len().min(8));
    let may_be_header = |line: Span| u64::from_le_bytes(line.head()) & mask == start;
    if !rows.ended_lines().fold(false, |any, line| any | may_be_header(line)) {
        return false;
    }
    let count = rows.len();
    rows.retain(|rows, row| rows.ended_line(row).bytes() != header);
    rows.len() < count
}
