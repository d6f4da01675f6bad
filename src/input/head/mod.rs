//! The start of a source: title lines and the header.

mod checks;
pub mod signs;

use anyhow::{Result, bail};
use bstr::ByteSlice;
use itertools::Itertools;

pub use checks::is_unread_csv;

use super::{From, Header, InputOptions, Source, Stream};
use crate::format::has_extension;
use crate::format::text::Shape;
use crate::format::text::csv::Dialect;
use crate::record::{Buffer, Context, MAX_FIELD, Schema, excerpt, loosely};

/// How many lines after a header are kept for hints.
const CONTEXT_LINES: usize = 8;
/// And how much of each earlier line.
const CONTEXT_LEN: usize = 4096;

pub struct Head {
    pub shape: Shape,
    /// The lines that were taken off the stream.
    pub lines: u64,
    /// `None` if the source holds nothing but empty lines.
    pub schema: Option<Schema>,
}

struct HeadReader<'a> {
    stream: &'a mut Stream,
    options: &'a InputOptions,
    shape: Shape,
    lines: u64,
    is_separator_sure: bool,
    context: Context,
}

pub fn read(stream: &mut Stream, source: &Source, options: &InputOptions) -> Result<Head> {
    let (is_separator_sure, context) = (options.separator.is_some(), Context::default());
    let mut reader =
        HeadReader { stream, options, shape: Shape::Tsv, lines: 0, is_separator_sure, context };
    reader.refuse_binary()?;
    reader.refuse_bare_returns()?;
    let mut shape = shape_of(source, options);
    if let Shape::Separated(dialect @ Dialect { has_quoting: true, .. }) = &mut shape
        && let Some(len) = reader.peek(0)?
        && let Some(&[separator]) = reader.stream.ahead()[..len]
            .trim_end_with(|c| c == '\n' || c == '\r')
            .strip_prefix(b"sep=")
    {
        // Excel's way of naming the separator.
        dialect.separator = options.separator.unwrap_or(separator);
        (reader.is_separator_sure, reader.context.uncounted) = (true, 1);
        reader.take(len);
    }
    reader.skip(shape)?;
    (reader.shape, reader.context.is_converted) = (shape, shape != Shape::Tsv);
    reader.context.quoting_options = match shape {
        Shape::Tsv => Some("--csv -d '\\t'"),
        Shape::Blanks => Some("--csv -d ' ' in place of -w"),
        Shape::Separated(dialect) => (!dialect.has_quoting).then_some("--csv"),
    };
    let schema = reader.schema()?;
    Ok(Head { shape, lines: reader.lines, schema })
}

fn shape_of(source: &Source, options: &InputOptions) -> Shape {
    let by_name = if has_extension(&source.path, "csv") { From::Csv } else { From::Tsv };
    match (options.from.unwrap_or(by_name), options.separator) {
        _ if options.verbatim_separator.is_some() => Shape::Tsv,
        (From::Csv, separator) => {
            Shape::Separated(Dialect { separator: separator.unwrap_or(b','), has_quoting: true })
        }
        (From::Tsv | From::Packed, None | Some(b'\t')) => Shape::Tsv,
        (From::Tsv | From::Packed, Some(separator)) => {
            Shape::Separated(Dialect { separator, has_quoting: false })
        }
        (From::Blanks, _) => Shape::Blanks,
    }
}

/// A record as TSV without its ending, and whether it is well formed.
fn converted(record: &[u8], shape: Shape) -> (Buffer, bool) {
    let (mut record, mut line, mut notes) = (Buffer::from(record), Buffer::default(), Vec::new());
    if !record.ends_with(b"\n") {
        record.push(b'\n');
    }
    shape.convert(&record, &mut line, &mut notes);
    line.truncate(line.len() - 1);
    (line, notes.iter().all(|note| note.defect.is_none()))
}

impl HeadReader<'_> {
    /// The length of the record that starts `at` bytes ahead. `None` at the end of the data, or
    /// where the record is too long; the block that holds it will say so.
    fn peek(&mut self, at: usize) -> Result<Option<usize>> {
        self.peek_within(at, self.options.max_line)
    }

    fn peek_within(&mut self, at: usize, max_line: usize) -> Result<Option<usize>> {
        let (shape, longest) = (self.shape, max_line + 1);
        self.stream.look_while(|ahead| {
            ahead.len() - at <= longest && shape.first_record_end(&ahead[at..]).is_none()
        })?;
        let rest = &self.stream.ahead()[at..];
        Ok(shape
            .first_record_end(rest)
            .or(Some(rest.len()).filter(|len| (1..=longest).contains(len))))
    }

    fn take(&mut self, len: usize) {
        self.lines += self.stream.ahead()[..len].lines().count() as u64;
        self.stream.consume(len);
    }

    /// Takes the lines of `--skip`, and keeps the first few and the last for hints.
    fn skip(&mut self, shape: Shape) -> Result<()> {
        let (end, mut is_near_end) = (self.lines.saturating_add(self.options.skip), false);
        while self.lines < end
            && let Some(len) = self.peek(0)?
        {
            let ahead = self.stream.ahead();
            if self.context.skipped.len() < CONTEXT_LINES || self.lines + 1 == end {
                let (line, _) = converted(&ahead[..len], shape);
                self.context.skipped.push(line[..line.len().min(CONTEXT_LEN)].to_vec());
            } else if !is_near_end && let Some(whole) = self.shape.last_record_end(ahead) {
                let lines = self.lines + memchr::memchr_iter(b'\n', ahead).count() as u64;
                is_near_end = lines >= end;
                if !is_near_end {
                    self.stream.consume(whole);
                    self.lines = lines;
                    continue;
                }
            }
            self.take(len);
        }
        Ok(())
    }

    fn fields<'a>(&self, line: &'a [u8]) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let separator = self.options.field_separator();
        line.split(move |&byte| byte == separator)
    }

    /// Like `converted`, for the record that lies `at` bytes ahead. A comment gives an empty line.
    fn line(&self, at: usize, len: usize) -> (Buffer, bool) {
        let record = &self.stream.ahead()[at..at + len];
        let is_comment = self.options.comments.include(record) && record.lines().count() == 1;
        converted(if is_comment { b"" } else { record }, self.shape)
    }

    fn schema(&mut self) -> Result<Option<Schema>> {
        let has_header = self.options.header != Header::Absent;
        let (mut at, mut above) = (0, Vec::new());
        let (len, line, is_well_formed) = loop {
            if !has_header {
                at += self.stream.ahead()[at..].iter().take_while(|&&byte| byte == b'\n').count();
            }
            let Some(len) = self.peek(at)?.filter(|_| at <= self.options.max_line) else {
                return Ok(None);
            };
            let (line, is_well_formed) = self.line(at, len);
            // A header may stand below a spreadsheet's blank rows, as well as below empty lines.
            if self.fields(&line).any(|field| !field.is_empty()) || !(line.is_empty() || has_header)
            {
                break (len, line, is_well_formed);
            } else if has_header {
                above = self.stream.ahead()[..len].to_vec();
                self.take(len);
            } else {
                at += len;
            }
        };
        self.require_commas(at, len)?;
        self.context.first = line[..line.len().min(CONTEXT_LEN)].to_vec();
        let width = self.fields(&line).count();
        if !has_header {
            let seeks_table = width == 1 && self.options.looks_below_title;
            let width = if seeks_table { self.width_below_title(at)? } else { width };
            let context = std::mem::take(&mut self.context);
            return Ok(Some(Schema { width, context, ..Schema::default() }));
        } else if !is_well_formed {
            bail!(
                "line {}: the header has a misplaced quote: {}",
                self.lines + 1,
                excerpt(&self.stream.ahead()[..len])
            );
        } else if width > MAX_FIELD {
            bail!("line {}: the header has more than {MAX_FIELD} fields", self.lines + 1);
        }
        let fields = self.fields(&line).map(<[u8]>::to_vec).collect();
        self.context.wide_comment = self.seems_header(&above, width).then_some(self.lines);
        self.take(len);
        let (header_line, later) = (self.lines, self.lines_after_header(&fields)?);
        self.compare_with_rows(&fields)?;
        let context = Context { header_line, later, ..std::mem::take(&mut self.context) };
        Ok(Some(Schema { context, ..Schema::named(fields) }))
    }
}

/// Letter case and outer spaces may differ, as they may where a field is named.
pub fn require_same_header(found: &Schema, expected: &Schema, first: &Source) -> Result<()> {
    let (Some(names), Some(expected)) = (&found.names, &expected.names) else {
        return Ok(());
    };
    let differs = |pair: &itertools::EitherOrBoth<&Vec<u8>, &Vec<u8>>| {
        (*pair).both().is_none_or(|(a, b)| a != b && loosely(a) != loosely(b))
    };
    if let Some((field, pair)) = names.iter().zip_longest(expected).find_position(differs) {
        let (here, there) = pair
            .map_any(|name| excerpt(name), |name| excerpt(name))
            .or("absent".into(), "absent".into());
        bail!(
            "its header differs from that of {}: field {} is {here} here, and {there} there",
            first.name(),
            field + 1
        );
    }
    Ok(())
}
