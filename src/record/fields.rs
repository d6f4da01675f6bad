//! Field lists, and their resolution to positions.

use std::str::FromStr;

use anyhow::Result;
use itertools::Itertools;

use super::{Buffer, Names, Row, Rows, Schema, Span, Strip, Usage};
use crate::usage;

/// A list such as `4,3,5`, `2-4`, `3-` or `name,age`, as the user wrote it.
#[derive(Clone, Debug)]
pub struct FieldList(String);

impl FromStr for FieldList {
    type Err = Usage;

    fn from_str(text: &str) -> Result<Self, Usage> {
        let list = FieldList(text.to_owned());
        if text.split(',').any(|item| item.is_empty()) {
            usage!("a field list looks like 4,3,5 or 2-4 or name,age");
        }
        Ok(list)
    }
}

impl std::fmt::Display for FieldList {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

impl FieldList {
    /// The parts between its commas.
    pub fn items(&self) -> impl Iterator<Item = FieldList> {
        self.0.split(',').map(|item| FieldList(item.into()))
    }

    /// Whether it holds anything but numbers and their ranges.
    pub fn has_names(&self) -> bool {
        !self.0.bytes().all(|byte| byte.is_ascii_digit() || b",- ".contains(&byte))
    }

    /// The lists of an option that repeats, as one. `None` if it was not given.
    pub fn joined(lists: &[FieldList]) -> Option<Self> {
        (!lists.is_empty()).then(|| FieldList(lists.iter().join(",")))
    }

    /// Field 1, the key by convention.
    pub fn first() -> Self {
        FieldList("1".into())
    }

    pub fn resolve(&self, schema: &Schema) -> Result<Selection> {
        if self.0.contains(',') && schema.has_name(&self.0) {
            return Ok(Selection::of([schema.find_name(&self.0)?]));
        }
        let mut selection = Selection::default();
        for item in self.0.split(',') {
            selection.push(resolve_item(item, schema)?);
        }
        Ok(selection)
    }
}

fn resolve_item(item: &str, schema: &Schema) -> Result<Run> {
    let is_number = |text: &str| text.trim().bytes().all(|byte| byte.is_ascii_digit());
    let is_bound = |text: &str| is_number(text) || schema.has_name(text);
    let range =
        item.split_once('-').filter(|&(from, to)| item != "-" && is_bound(from) && is_bound(to));
    let Some((from, to)) = range.filter(|_| !schema.has_name(item)) else {
        let field = schema.find(item)?;
        return Ok(Run { first: field, end: field + 1, is_open: false });
    };
    let first = if from.is_empty() { 0 } else { schema.find(from)? };
    let last = if to.is_empty() { first } else { schema.find(to)? };
    if last < first {
        usage!("the field range {item} runs backwards");
    }
    Ok(Run { first, end: last + 1, is_open: to.is_empty() })
}

/// Neighbouring fields, which one copy can take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Run {
    first: usize,
    /// Past the last field that must be present.
    end: usize,
    /// Takes any later fields too.
    pub is_open: bool,
}

impl Run {
    #[inline(always)]
    pub fn of(self, rows: &Rows, row: Row) -> Span<'_> {
        rows.fields(row, self.first, if self.is_open { row.width() } else { self.end })
    }
}

/// A resolved field list.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection(Vec<Run>);

/// As a list of numbers.
impl std::fmt::Display for Selection {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let items = self.0.iter().flat_map(|run| {
            let ending = move |number| {
                if run.is_open && number == run.end { "-" } else { "" }
            };
            (run.first + 1..=run.end).map(move |number| format!("{number}{}", ending(number)))
        });
        items.format(",").fmt(formatter)
    }
}

impl Selection {
    pub fn of(fields: impl IntoIterator<Item = usize>) -> Self {
        let mut selection = Selection::default();
        for first in fields {
            selection.push(Run { first, end: first + 1, is_open: false });
        }
        selection
    }

    fn push(&mut self, run: Run) {
        match self.0.last_mut() {
            Some(last) if !last.is_open && last.end == run.first => {
                *last = Run { first: last.first, ..run }
            }
            _ => self.0.push(run),
        }
    }

    pub fn extend(&mut self, other: &Selection) {
        other.0.iter().for_each(|&run| self.push(run));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn runs(&self) -> &[Run] {
        &self.0
    }

    /// The field, if there is exactly one.
    pub fn single(&self) -> Option<usize> {
        match self.0[..] {
            [run] if !run.is_open && run.end == run.first + 1 => Some(run.first),
            _ => None,
        }
    }

    /// Whether it takes more fields from a wider record.
    pub fn is_open(&self) -> bool {
        self.0.iter().any(|run| run.is_open)
    }

    /// Where the selected fields are all neighbours, and as many in every row.
    #[inline(always)]
    pub fn strip<'a>(&self, rows: &'a Rows) -> Option<Strip<'a>> {
        match self.0[..] {
            [run] if !run.is_open => Some(rows.strip(rows.list(), run.first, run.end)),
            _ => None,
        }
    }

    /// The fields that a record must have.
    pub fn needed_width(&self) -> usize {
        self.0.iter().map(|run| run.end).max().unwrap_or(0)
    }

    /// The positions selected from a record with `width` fields.
    pub fn positions(&self, width: usize) -> impl Iterator<Item = usize> {
        self.0
            .iter()
            .flat_map(move |run| run.first..if run.is_open { width.max(run.end) } else { run.end })
    }

    pub fn names(&self, schema: &Schema) -> Names {
        self.positions(schema.width).map(|field| schema.name(field)).collect()
    }

    /// Writes the selected fields, each followed by a TAB.
    #[inline(always)]
    pub fn write(&self, rows: &Rows, row: Row, out: &mut Buffer) {
        for run in &self.0 {
            out.put_then(run.of(rows, row), b'\t');
        }
    }

    /// Writes the selected fields of each row in `list` as a line.
    pub fn write_lines(&self, rows: &Rows, mut list: &[Row], out: &mut Buffer) {
        while !list.is_empty() {
            list = &list[match self.0[..] {
                _ if self.0.iter().any(|run| run.is_open) => 0,
                [a] => write_short_lines([a], rows, list, out),
                [a, b] => write_short_lines([a, b], rows, list, out),
                [a, b, c] => write_short_lines([a, b, c], rows, list, out),
                [a, b, c, d] => write_short_lines([a, b, c, d], rows, list, out),
                _ => 0,
            }..];
            // Long fields come in company, so the next few rows go the general way too.
            self.write_any_lines(
                rows,
                list.split_off(..list.len().min(32)).unwrap_or_default(),
                out,
            );
        }
    }

    #[inline(never)]
    fn write_any_lines(&self, rows: &Rows, list: &[Row], out: &mut Buffer) {
        // A local buffer keeps its length in a register.
        let (text, mut lines) = (rows.padded(), std::mem::take(out));
        for &row in list {
            let starts = rows.starts_of(row);
            for run in &self.0 {
                let end = starts[if run.is_open { row.width() } else { run.end }];
                lines.put_then(Span::between(text, starts[run.first], end - 1), b'\t');
            }
            lines.end_line();
        }
        *out = lines;
    }

    /// The selected fields joined by TABs: in place where they are neighbours, else in `scratch`.
    #[inline(always)]
    pub fn joined<'a>(&self, rows: &'a Rows, row: Row, scratch: &'a mut Buffer) -> Span<'a> {
        if let [run] = self.0[..] {
            return run.of(rows, row);
        }
        scratch.clear();
        self.write(rows, row, scratch);
        scratch.span(0..scratch.len().saturating_sub(1))
    }
}

/// Stops at a row with a long run, and says how many rows it wrote.
fn write_short_lines<const N: usize>(
    runs: [Run; N],
    rows: &Rows,
    list: &[Row],
    out: &mut Buffer,
) -> usize {
    let count = write_lines_within::<N, 16>(runs, rows, list, out);
    count + write_lines_within::<N, 32>(runs, rows, &list[count..], out)
}

#[inline(never)]
fn write_lines_within<const N: usize, const SIZE: usize>(
    runs: [Run; N],
    rows: &Rows,
    list: &[Row],
    out: &mut Buffer,
) -> usize {
    let width = runs.iter().map(|run| run.end).max().unwrap_or(0);
    let (text, mut bounds) = (rows.padded(), [rows.bounds(0, 0, width); N]);
    for (bounds, run) in bounds.iter_mut().zip(runs) {
        *bounds = rows.bounds(run.first, run.end, width);
    }
    out.put_short_lines::<N, SIZE>(list.iter().map(
        #[inline(always)]
        |row| {
            std::array::from_fn(|index| {
                let ((starts, ends), first) = (bounds[index], row.first as usize);
                Span::between(text, starts[first], ends[first].wrapping_sub(1))
            })
        },
    ))
}
