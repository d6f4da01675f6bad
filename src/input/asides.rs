//! Lines among the records that are none: comments, the headers that `cat` brings along, and what
//! database shells print around a table.

use std::cell::LazyCell;

use bstr::ByteSlice;
use foldhash::HashSet;
use itertools::Itertools;

use super::block::Origin;
use crate::format::text::{BYTE_ORDER_MARK, Shape};
use crate::record::{Row, Rows, Span, is_number, split_digits};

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

/// Drops what stands in a table but is no record. Says what there was, and gives the first line that
/// is a different header.
pub(super) fn drop_from(
    rows: &mut Rows,
    names: &[Vec<u8>],
    origin: Origin,
) -> (Option<&'static str>, Option<u32>) {
    let rule = (origin.is_first && drop_rule(rows, names)).then_some("the rule below the header");
    let first = [&names[0][..], b"\t"].concat();
    let mask = u128::MAX >> (128 - 8 * first.len().min(16));
    let start = u128::from_le_bytes(Span::from(&first[..]).head()) & mask;
    // Where lines are indexed whole, every row has one field.
    let may_have_counts = rows.may_have_one_field() || origin.shape == Shape::Blanks;
    let is_suspect = |line: Span| {
        (u128::from_le_bytes(line.head()) & mask == start)
            || (may_have_counts && matches!(line.bytes(), [.., b's' | b'w' | b'd', b')' | b'.', _]))
    };
    if !rows.ended_lines().any(is_suspect) {
        return (rule, None);
    }
    let header = names.join(&b'\t');
    // In one column, the name may well be a value too.
    let has_headers =
        names.len() > 1 && rows.drop_where(|rows, row| rows.line(row).bytes() == header);
    let other = other_header(rows, &first, names).map(|row| row.line);
    let has_counts = rows.drop_where(|rows, row| {
        let line = rows.line(row).bytes();
        // A column of messages, or one that may be quoted, may have such a value.
        let is_sure =
            names.len() > 1 || (line.starts_with(b"(") && origin.shape.quoted().is_none());
        is_sure && is_count(line, origin.shape)
    });
    let counts = has_counts.then_some("a count of rows");
    (has_headers.then_some("lines that repeat the header").or(counts).or(rule), other)
}

/// The first row that starts as the header does and has most of its names.
fn other_header(rows: &Rows, start: &[u8], names: &[Vec<u8>]) -> Option<Row> {
    // Names such as `0` and `A` are common values too.
    let is_word = |name: &&Vec<u8>| name.len() > 1 && !is_number(name);
    let (_, names) = names.split_first().filter(|(first, _)| is_word(first))?;
    let words =
        LazyCell::new(|| HashSet::from_iter(names.iter().filter(is_word).map(Vec::as_slice)));
    rows.iter().find(|&row| {
        let Some(rest) = rows.line(row).bytes().strip_prefix(start) else { return false };
        let named = rest.split(|&byte| byte == b'\t').filter(|field| words.contains(field));
        // Telling repeats apart allocates, and the first name may be a common value.
        named.clone().next().is_some() && named.unique().nth(names.len() / 2).is_some()
    })
}

/// Up to three dashes may stand for a missing value, but a rule underlines each name.
fn drop_rule(rows: &mut Rows, names: &[Vec<u8>]) -> bool {
    let underlines = |(field, name): (&[u8], &Vec<u8>)| {
        field.len() >= name.trim().len() && field.find_not_byteset("-").is_none()
    };
    // psql's has a plus under each bar.
    let is_rule = |line: &[u8]| {
        line.contains_str("----")
            && line.find_not_byteset("-+\t").is_none()
            && line.split(|byte| b"\t+".contains(byte)).zip(names).all(underlines)
    };
    let first = rows.iter().next().filter(|&row| row.line == 0 && is_rule(rows.line(row).bytes()));
    first.is_some() && rows.drop_lines(std::iter::once(0))
}

/// Of rows, as psql, sqlcmd and SQL*Plus write it.
fn is_count(line: &[u8], shape: Shape) -> bool {
    let inner = line.strip_prefix(b"(").and_then(|line| line.strip_suffix(b")"));
    let gap = if shape == Shape::Blanks { "\t" } else { " " };
    let mut words = inner.unwrap_or(line).split_str(gap);
    words.next().is_some_and(|count| matches!(split_digits(count), ([_, ..], [])))
        && matches!(words.next(), Some(b"row" | b"rows"))
        && matches!(
            (inner, words.next(), words.next()),
            (Some(_), None | Some(b"affected"), None) | (None, Some(b"selected."), None)
        )
}
