//! Lines among the records that are none: comments, the headers that `cat` brings along, and what
//! database shells print around a table.

use std::cell::LazyCell;

use bstr::ByteSlice;
use foldhash::HashSet;
use itertools::Itertools;

use super::block::Origin;
use crate::format::text::{BYTE_ORDER_MARK, Shape};
use crate::record::{Row, Rows, Span, is_number, notices, split_digits};
use crate::runtime::heap_sorted;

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
    let (first, header) = ([&names[0][..], b"\t"].concat(), names.join(&b'\t'));
    let echoes = Echoes::of(names, header.len());
    let mask = u128::MAX >> (128 - 8 * first.len().min(16));
    let start = u128::from_le_bytes(Span::from(&first[..]).head()) & mask;
    // Where lines are indexed whole, every row has one field.
    let may_have_counts = rows.may_have_one_field() || origin.shape == Shape::Blanks;
    let is_suspect = |line: Span| {
        (u128::from_le_bytes(line.head()) & mask == start)
            || echoes.include(line.slice(0..line.len() - 1))
            || (may_have_counts && matches!(line.bytes(), [.., b's' | b'w' | b'd', b')' | b'.', _]))
    };
    if !rows.ended_lines().any(is_suspect) {
        return (rule, None);
    }
    // Two words in other letters, or the other way round, may well be a record.
    let is_sure = names.iter().filter(is_word).count() > 2;
    let repeats = |line: &[u8]| line == header || is_sure && line.eq_ignore_ascii_case(&header);
    // In one column, the name may well be a value too.
    let has_headers =
        names.len() > 1 && rows.drop_where(|rows, row| repeats(rows.line(row).bytes()));
    let echo = rows.iter().find(|&row| echoes.include(rows.line(row)));
    if echo.is_some() && !is_sure {
        const WHY: &str = "a line with the header's names, in other letters or another order, was \
                           taken for a record";
        notices::add(WHY.into());
    }
    let others = other_header(rows, &first, names).into_iter().chain(echo.filter(|_| is_sure));
    let other = others.map(|row| row.line).min();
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

/// Names such as `0` and `A` are common values too.
fn is_word(name: &&Vec<u8>) -> bool {
    name.len() > 1 && !is_number(name)
}

/// The lines that have just the header's names, in any order and any letters.
struct Echoes<'a> {
    names: &'a [Vec<u8>],
    len: usize,
    /// A bit for the first byte of each name that is a word, if several are.
    initials: u128,
}

impl<'a> Echoes<'a> {
    fn of(names: &'a [Vec<u8>], len: usize) -> Self {
        // This is made for each block, so a wide header's first names must do.
        let words = names.iter().take(256).filter(is_word);
        let initials = words.clone().fold(0, |all, name| all | Self::bit(name[0]));
        Echoes { names, len, initials: if words.count() > 1 { initials } else { 0 } }
    }

    /// Small letters have that of their capitals.
    #[inline(always)]
    fn bit(initial: u8) -> u128 {
        1 << (initial & 0x5f)
    }

    #[inline(always)]
    fn include(&self, line: Span) -> bool {
        let has_initial = self.initials & Self::bit(line.head::<1>()[0]) != 0;
        (line.len() == self.len) & has_initial && self.has_all_names(line.bytes())
    }

    #[cold]
    fn has_all_names(&self, line: &[u8]) -> bool {
        let (names, fields) = (self.names, || line.split_str("\t"));
        let is_named = |field: &[u8]| names.iter().any(|name| name.eq_ignore_ascii_case(field));
        fields().take(2).all(is_named)
            && heap_sorted(fields().map(<[u8]>::to_ascii_lowercase))
                == heap_sorted(names.iter().map(|name| name.to_ascii_lowercase()))
    }
}

/// The first row that starts as the header does and has most of its names.
fn other_header(rows: &Rows, start: &[u8], names: &[Vec<u8>]) -> Option<Row> {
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
