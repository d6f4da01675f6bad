//! Lines among the records that are none: comments, the headers that `cat` brings along, and what
//! database shells print around a table.

use bstr::ByteSlice;
use itertools::Itertools;

use crate::format::text::BYTE_ORDER_MARK;
use crate::record::{Row, Rows, Span, split_digits};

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

/// Drops what stands in a table but is no record, and says what there was.
pub fn drop_from(rows: &mut Rows, names: &[Vec<u8>], is_top: bool) -> Option<&'static str> {
    let rule = (is_top && drop_rule(rows, names)).then_some("the rule below the header");
    let footers = drop_row_counts(rows).then_some("a count of rows");
    drop_headers(rows, names).then_some("lines that repeat the header").or(footers).or(rule)
}

/// Up to three dashes may stand for a missing value, but a rule underlines each name.
fn drop_rule(rows: &mut Rows, names: &[Vec<u8>]) -> bool {
    let underlines = |(field, name): (&[u8], &Vec<u8>)| {
        field.len() >= name.trim().len() && field.find_not_byteset("-").is_none()
    };
    let is_rule =
        |line: &[u8]| line.contains_str("----") && line.split_str("\t").zip(names).all(underlines);
    let first = rows.iter().next().filter(|&row| row.line == 0 && is_rule(rows.line(row).bytes()));
    first.is_some() && rows.drop_lines(std::iter::once(0))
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

/// As psql, sqlcmd and SQL*Plus write them.
fn drop_row_counts(rows: &mut Rows) -> bool {
    let is_count = |rows: &Rows, row: Row| {
        let line = rows.line(row).bytes();
        let inner = line.strip_prefix(b"(").and_then(|line| line.strip_suffix(b")"));
        let (count, words) = split_digits(inner.unwrap_or(line));
        let end = words.strip_prefix(b" rows").or(words.strip_prefix(b" row"));
        !count.is_empty()
            && matches!(
                (inner, end),
                (Some(_), Some(b"" | b" affected")) | (None, Some(b" selected."))
            )
    };
    // Where lines are indexed whole, every row has one field.
    rows.may_have_one_field() && rows.text.contains_str(" row") && rows.drop_where(is_count)
}
