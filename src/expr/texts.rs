//! The nodes whose values are text.

use std::ops::Range;

use itertools::izip;
use md5::{Digest, Md5};

use super::choice::Fork;
use super::numbers::{NumberNode, NumberOp};
use super::per_line::PerLine;
use super::reals::{Real, RealNode};
use super::strings::{self, Cutter, Replacer};
use super::{Batch, Subject, Subjects, calendar};
use crate::format::text::put_field;
use crate::record::{
    Buffer, Decimals, Faults, Number, NumberReader, Problem, Row, STRIDE, Span, Wide,
};

/// A column of texts, which point into the block where they can.
#[derive(Clone, Copy)]
pub struct Texts<'a> {
    memory: &'a [u8],
    ranges: &'a [Range<usize>],
    are_surely_ascii: bool,
}

impl<'a> Texts<'a> {
    pub(super) fn new(memory: &'a [u8], ranges: &'a [Range<usize>]) -> Self {
        Texts { memory, ranges, are_surely_ascii: false }
    }

    /// The memory that the texts lie in, up to the furthest end.
    pub(super) fn covered(self) -> &'a [u8] {
        &self.memory[..self.ranges.iter().map(|range| range.end).max().unwrap_or(0)]
    }

    #[inline(always)]
    pub(super) fn subjects(self) -> impl ExactSizeIterator<Item = Subject<'a>> {
        let ends = self.ranges.first().zip(self.ranges.last());
        let all = ends.map_or(0..0, |(first, last)| first.start..last.end.max(first.start));
        let subjects = Subjects::new(self.memory, all, self.are_surely_ascii);
        self.ranges.iter().map(
            #[inline(always)]
            move |range| subjects.get(range.clone()),
        )
    }

    #[inline(always)]
    pub(super) fn starts(self) -> impl Iterator<Item = usize> {
        self.ranges.iter().map(|range| range.start)
    }

    #[inline(always)]
    pub fn get(self, index: usize) -> Span<'a> {
        Span::within(self.memory, self.ranges[index].clone())
    }

    #[inline(always)]
    pub fn iter(self) -> impl ExactSizeIterator<Item = Span<'a>> {
        let ranges = self.ranges.iter().cloned();
        ranges.map(move |range| Span::within(self.memory, range))
    }
}

#[derive(Clone)]
pub enum TextOp {
    Constant(Buffer),
    Field(usize),
    Record,
    File,
    Number(NumberNode),
    Real(RealNode),
    If(Box<Fork<TextNode>>),
    Case { text: TextNode, is_upper: bool },
    Trim(TextNode),
    // Empty in place of a spelling of "missing".
    Present(TextNode, NumberReader),
    Substring { text: TextNode, start: NumberNode, length: NumberNode },
    Part { text: TextNode, separator: TextNode, index: NumberNode, cutter: Cutter },
    Replace(TextNode, TextNode, TextNode, Cutter),
    ReplaceMatches(TextNode, Box<Replacer>),
    Concat(Vec<TextNode>),
    Md5(TextNode),
    Date { seconds: NumberNode, format: calendar::Writer },
    OneField(TextNode),
    PerLine(Box<PerLine<TextNode, Range<usize>>>),
}

#[derive(Clone)]
pub struct TextNode {
    op: Box<TextOp>,
    store: Store,
}

impl From<TextOp> for TextNode {
    fn from(op: TextOp) -> Self {
        TextNode { op: Box::new(op), store: Store::default() }
    }
}

fn has_separators(text: &[u8]) -> bool {
    memchr::memchr3(b'\t', b'\n', b'\r', text).is_some()
}

impl TextNode {
    /// A field holds a line break only as its picture, so that is what one in the text means.
    pub fn literal(text: &str) -> Self {
        TextOp::Constant(text.replace('\n', "\u{240a}").as_bytes().into()).into()
    }

    pub fn from_number(number: NumberNode) -> Self {
        match *number.op {
            NumberOp::Constant(constant) => Self::literal(&constant.to_string()),
            NumberOp::Real(real) => TextOp::Real(real).into(),
            NumberOp::If(fork) => TextOp::If(fork.map(Self::from_number)).into(),
            op => TextOp::Number(op.into()).into(),
        }
    }

    pub fn into_number(self, reader: &NumberReader) -> NumberNode {
        match *self.op {
            TextOp::Field(field) => NumberOp::Field(field, reader.clone()).into(),
            TextOp::Number(number) => number,
            TextOp::Real(real) => NumberOp::Real(real).into(),
            TextOp::If(fork) => NumberOp::If(fork.map(|it| it.into_number(reader))).into(),
            TextOp::Constant(ref text) if let Ok(number) = Number::parse(text.whole()) => {
                NumberOp::Constant(number).into()
            }
            op => NumberOp::Parse(op.into(), reader.clone()).into(),
        }
    }

    pub fn constant(&self) -> Option<&[u8]> {
        match &*self.op {
            TextOp::Constant(text) => Some(text),
            _ => None,
        }
    }

    pub fn field(&self) -> Option<usize> {
        match *self.op {
            TextOp::Field(field) => Some(field),
            _ => None,
        }
    }

    pub fn is_whole_record(&self) -> bool {
        match &*self.op {
            TextOp::Record => true,
            TextOp::Case { text, .. } => text.is_whole_record(),
            TextOp::Replace(text, old, new, _) => {
                text.is_whole_record() && old.is_one_field() && new.is_one_field()
            }
            TextOp::ReplaceMatches(text, replacer) => {
                text.is_whole_record() && !replacer.writes_separators() && !replacer.matches_tab()
            }
            _ => false,
        }
    }

    /// True if no value can hold a separator that the input's fields did not.
    fn is_one_field(&self) -> bool {
        match &*self.op {
            TextOp::Record | TextOp::File => false,
            TextOp::Date { format, .. } => !format.writes_separators(),
            TextOp::Field(_) | TextOp::Md5(_) | TextOp::OneField(_) => true,
            TextOp::Number(_) | TextOp::Real(_) => true,
            TextOp::Constant(text) => !has_separators(text),
            TextOp::If(fork) => fork.branches.iter().all(Self::is_one_field),
            TextOp::Replace(a, _, b, _) => a.is_one_field() && b.is_one_field(),
            TextOp::ReplaceMatches(text, replacer) => {
                text.is_one_field() && !replacer.writes_separators()
            }
            TextOp::PerLine(text) => text.node.is_one_field(),
            TextOp::Concat(parts) => parts.iter().all(Self::is_one_field),
            TextOp::Case { text, .. }
            | TextOp::Trim(text)
            | TextOp::Present(text, _)
            | TextOp::Substring { text, .. }
            | TextOp::Part { text, .. } => text.is_one_field(),
        }
    }

    pub fn into_one_field(self) -> Self {
        if self.is_one_field() {
            return self;
        }
        TextOp::OneField(self).into()
    }

    pub fn evaluate<'a>(&'a mut self, batch: Batch<'a>, faults: &mut Faults) -> Texts<'a> {
        if let TextOp::Number(number) = &*self.op
            && number.is_real()
        {
            *self = Self::from_number(number.clone());
        }
        let (store, rows) = (&mut self.store, batch.list.iter().copied());
        match &mut *self.op {
            TextOp::Constant(text) => store.repeat(text.with_slack(), text.len(), batch),
            TextOp::File => store.repeat(batch.origin.file, batch.origin.file.len(), batch),
            TextOp::Field(field) => store.fields(batch, |_| *field..*field + 1),
            TextOp::Record => store.fields(batch, |row| 0..row.width()),
            TextOp::Number(number) => {
                store.numbers(number.evaluate(batch, faults), Number::wide, Number::write)
            }
            TextOp::Real(real) => {
                store.numbers(real.evaluate_as_decimals(batch, faults), Real::wide, Real::write)
            }
            TextOp::If(fork) => {
                let is_constant = |branch: &Self| branch.constant().is_some();
                let (columns, places) = fork.evaluate(batch, faults, is_constant, Self::evaluate);
                store.write(places, |(branch, at), out| out.put(columns[branch].get(at)))
            }
            TextOp::Case { text, is_upper } => {
                store.write(text.evaluate(batch, faults).iter(), |text, out| {
                    strings::change_case(text, *is_upper, out);
                })
            }
            TextOp::Trim(text) => {
                let texts = text.evaluate(batch, faults);
                store.narrow(texts, texts.subjects().map(strings::trimmed))
            }
            TextOp::Present(text, reader) => {
                let texts = text.evaluate(batch, faults);
                let len = |text: Span| if reader.is_missing(text.bytes()) { 0 } else { text.len() };
                store.narrow(texts, texts.iter().map(|text| 0..len(text)))
            }
            TextOp::Substring { text, start, length } => {
                let texts = text.evaluate(batch, faults);
                let (starts, lengths) =
                    (start.evaluate(batch, faults), length.evaluate(batch, faults));
                let parts = texts.subjects().enumerate().map(|(at, text)| {
                    let start = integer(&starts[at], batch.list[at], faults);
                    let bounds = start.zip(integer(&lengths[at], batch.list[at], faults));
                    bounds.map_or(0..0, |(start, length)| strings::substring(text, start, length))
                });
                store.narrow(texts, parts)
            }
            TextOp::Part { text, separator, index, cutter } => {
                let texts = text.evaluate(batch, faults);
                let separators = separator.evaluate(batch, faults);
                let indices = index.evaluate(batch, faults);
                let parts = texts.iter().enumerate().map(|(at, text)| {
                    integer(&indices[at], batch.list[at], faults)
                        .and_then(|index| cutter.part(text, separators.get(at).bytes(), index))
                        .unwrap_or(0..0)
                });
                store.narrow(texts, parts)
            }
            TextOp::Replace(text, old, new, cutter) => {
                let [text, old, new] = [text, old, new].map(|x| x.evaluate(batch, faults).iter());
                store.write(izip!(rows, text, old, new), |(row, text, old, new), out| {
                    within_limit(batch, row, out, faults, |out, limit| {
                        cutter.replace(text, old.bytes(), new, out, limit);
                    });
                })
            }
            TextOp::ReplaceMatches(text, replacer) => {
                let texts = text.evaluate(batch, faults).iter();
                store.write(rows.zip(texts), |(row, text), out| {
                    within_limit(batch, row, out, faults, |out, limit| {
                        replacer.replace(text, out, limit);
                    });
                })
            }
            TextOp::Concat(parts) => {
                let parts = parts.iter_mut().map(|part| part.evaluate(batch, faults));
                let parts: Vec<Texts> = parts.collect();
                store.write(0..rows.len(), |at, out| {
                    parts.iter().for_each(|part| out.put(part.get(at)));
                })
            }
            TextOp::Md5(text) => store.write(text.evaluate(batch, faults).iter(), |text, out| {
                let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
                let digest: [u8; 16] = Md5::digest(text.bytes()).into();
                out.append(digest.map(|x| [digit(x >> 4), digit(x & 15)]).as_flattened());
            }),
            TextOp::Date { seconds, format } => {
                let seconds = seconds.evaluate(batch, faults);
                store.write(rows.zip(seconds), |(row, seconds), out| {
                    if let Some(Err(why)) = seconds.as_ref().map(|x| format.write(x, out)) {
                        faults.add(row, None, Problem::Other(why));
                    }
                })
            }
            TextOp::OneField(text) => store
                .write(text.evaluate(batch, faults).iter(), |text, out| {
                    put_field(text.bytes(), out)
                }),
            TextOp::PerLine(text) => {
                let Store { text: copies, ranges, .. } = store;
                ranges.clear();
                ranges.extend(text.evaluate(batch, |node, lines, all| {
                    write_each(
                        node.evaluate(lines, faults).iter(),
                        |it, out| out.put(it),
                        copies,
                        all,
                    );
                }));
                Texts::new(copies.with_slack(), ranges)
            }
        }
    }
}

/// A position or length within a text, where anything huge is as good as the end.
#[inline(always)]
fn integer(number: &Option<Number>, row: Row, faults: &mut Faults) -> Option<i64> {
    #[cold]
    fn unusual(number: &Number, row: Row, faults: &mut Faults) -> Option<i64> {
        if number.to_big().is_integer() {
            return Some(number.to_f64() as i64);
        }
        let why = format!("a position or length must be a whole number, not {number}");
        faults.add(row, None, Problem::Other(why));
        None
    }
    let number = number.as_ref()?;
    number.to_integer().or_else(|| unusual(number, row, faults))
}

/// Nested replacements can grow a text exponentially. `write` stops once `out` passes the limit.
#[inline(always)]
fn within_limit(
    batch: Batch,
    row: Row,
    out: &mut Buffer,
    faults: &mut Faults,
    write: impl FnOnce(&mut Buffer, usize),
) {
    const TOO_LONG: &str = "replace makes a text of over 4 KiB and 100 times its record's length";
    let start = out.len();
    let limit = start + (100 * batch.record_length(row)).max(4096);
    write(out, limit);
    if out.len() > limit {
        out.truncate(start);
        faults.add(row, None, Problem::Other(TOO_LONG.into()));
    }
}

/// A node's buffers, and the ways to fill them.
#[derive(Clone, Default)]
struct Store {
    text: Buffer,
    ranges: Vec<Range<usize>>,
    decimals: Option<Box<Decimals>>,
}

impl Store {
    #[inline(always)]
    fn point<'a>(
        &'a mut self,
        memory: &'a [u8],
        ranges: impl Iterator<Item = Range<usize>>,
    ) -> Texts<'a> {
        self.ranges.clear();
        self.ranges.extend(ranges);
        Texts::new(memory, &self.ranges)
    }

    fn repeat<'a>(&'a mut self, memory: &'a [u8], len: usize, batch: Batch) -> Texts<'a> {
        self.point(memory, batch.list.iter().map(|_| 0..len))
    }

    fn fields<'a>(&'a mut self, batch: Batch<'a>, of: impl Fn(Row) -> Range<usize>) -> Texts<'a> {
        let ranges = batch.list.iter().map(|&row| {
            let Range { start, end } = of(row);
            let offset = batch.rows.offset(row, start);
            offset..offset + batch.rows.fields(row, start, end).len()
        });
        let are_surely_ascii = batch.rows.highest_byte.is_ascii();
        Texts { are_surely_ascii, ..self.point(batch.rows.text.with_slack(), ranges) }
    }

    /// A part of each text.
    fn narrow<'a>(
        &'a mut self,
        texts: Texts<'a>,
        parts: impl Iterator<Item = Range<usize>>,
    ) -> Texts<'a> {
        let ranges = texts.starts().zip(parts).map(|(at, part)| at + part.start..at + part.end);
        Texts { ranges: self.point(texts.memory, ranges).ranges, ..texts }
    }

    fn numbers<T>(
        &mut self,
        values: &[Option<T>],
        wide: impl Fn(&T) -> Option<Wide>,
        write: fn(&T, &mut Buffer),
    ) -> Texts<'_> {
        let (text, decimals) = (&mut self.text, self.decimals.get_or_insert_default());
        text.clear();
        self.ranges.resize(values.len(), 0..0);
        for (values, ranges) in values.chunks(STRIDE).zip(self.ranges.chunks_mut(STRIDE)) {
            let other = |step: usize, text: &mut Buffer| {
                values[step].iter().for_each(|value| write(value, text))
            };
            decimals.write_each(|step| values[step].as_ref().and_then(&wide), other, text, ranges);
        }
        Texts::new(self.text.with_slack(), &self.ranges)
    }

    fn write<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        write: impl FnMut(T, &mut Buffer),
    ) -> Texts<'_> {
        write_each(items, write, &mut self.text, &mut self.ranges);
        Texts::new(self.text.with_slack(), &self.ranges)
    }
}

/// Replaces `text` with what `write` makes of the items, and `ranges` with where each lies.
#[inline(always)]
fn write_each<T>(
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(T, &mut Buffer),
    text: &mut Buffer,
    ranges: &mut Vec<Range<usize>>,
) {
    text.clear();
    ranges.clear();
    ranges.extend(items.into_iter().map(|item| {
        let start = text.len();
        write(item, text);
        start..text.len()
    }));
}
