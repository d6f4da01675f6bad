//! Lines among the records that are none: comments, the headers that `cat` brings along, and psql's
//! count of rows.

use bstr::ByteSlice;
use itertools::Itertools;

use crate::format::text::BYTE_ORDER_MARK;
use crate::record::{Row, Rows, Span};

/// What comments start with.
#[derive(Clone, Default)]
pub struct Comments(pub Vec<String>);

impl Comments {
    pub fn include(&self, line: &[u8]) -> bool {
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        self.0.iter().any(|prefix| line.starts_with_str(prefix))
    }

    /// Which lines of `text` they are, from 0.
    pub(super) fn among(&self, text: &[u8]) -> Vec<u32> {
        if !self.0.iter().any(|prefix| text.contains_str(prefix)) {
            return Vec::new();
        }
        let lines = text.lines_with_terminator().positions(|line| self.include(line));
        lines.map(|line| line as u32).collect()
    }
}

/// Drops what stands in a table only as a header's copy or as a footer, and says which there was.
pub fn drop_from(rows: &mut Rows, names: &[Vec<u8>]) -> Option<&'static str> {
    let footers = drop_row_counts(rows).then_some("a count of rows, as psql writes it");
    drop_headers(rows, names).then_some("lines that repeat the header").or(footers)
}

fn drop_headers(rows: &mut Rows, names: &[Vec<u8>]) -> bool {
    let mut header = names.join(&b'\t');
    header.push(b'\n');
    let start = Span::from(&header[..]).word();
    let mask = u64::MAX >> (64 - 8 * header.len().min(8));
    let may_be_header = |line: Span| u64::from_le_bytes(line.head()) & mask == start;
    rows.ended_lines().fold(false, |any, line| any | may_be_header(line))
        && rows.drop_where(|rows, row| rows.ended_line(row).bytes() == header)
}

fn drop_row_counts(rows: &mut Rows) -> bool {
    let is_count = |rows: &Rows, row: Row| {
        let line = rows.line(row).bytes().strip_prefix(b"(").unwrap_or_default();
        let count = line.strip_suffix(b" rows)").or(line.strip_suffix(b" row)"));
        count.is_some_and(|count| !count.is_empty() && count.iter().all(u8::is_ascii_digit))
    };
    // Where lines are indexed whole, every row has one field.
    rows.may_have_one_field() && rows.text.find_byte(b'(').is_some() && rows.drop_where(is_count)
}
