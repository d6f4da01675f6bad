//! The start of a source: title lines, the header, and signs that it is not what the options say.

use std::sync::Once;

use anyhow::{Result, bail};
use bstr::ByteSlice;
use itertools::Itertools;

use super::{From, Header, InputOptions, Source, Stream, hints};
use crate::format::has_extension;
use crate::format::text::Shape;
use crate::format::text::csv::Dialect;
use crate::output::{TOP_LINES, seems_csv};
use crate::record::{
    Buffer, Context, MAX_FIELD, Names, Schema, excerpt, is_decorated_number, is_number, notices,
    seems_record,
};

/// How many lines after a header are kept for hints.
const CONTEXT_LINES: usize = 8;
/// And how much of each earlier line.
const CONTEXT_LEN: usize = 4096;
/// How many lines, blank rows aside, can show that a header is a title, or lacks a name.
const TELLING_LINES: usize = 4;
/// Longer ones are not read ahead to look for a missing name.
const LONGEST_TELLING: usize = 1 << 20;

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
    for left in (0..options.skip).rev() {
        let Some(len) = reader.peek(0)? else { break };
        if reader.context.skipped.len() < CONTEXT_LINES || left == 0 {
            let (line, _) = converted(&reader.stream.ahead()[..len], shape);
            reader.context.skipped.push(line[..line.len().min(CONTEXT_LEN)].to_vec());
        }
        reader.take(len);
    }
    (reader.shape, reader.context.is_converted) = (shape, shape != Shape::Tsv);
    let schema = reader.schema()?;
    if schema.as_ref().is_some_and(has_skipped_record) {
        static NOTICE: Once = Once::new();
        let cure = "where only some inputs have a title, --comment drops it by its start";
        let why = format!("{}: --skip dropped what looks like a record; {cure}", source.name());
        NOTICE.call_once(|| notices::add(why));
    }
    Ok(Head { shape, lines: reader.lines, schema })
}

/// Whether the last line that `--skip` took has numbers just where the first record has.
fn has_skipped_record(schema: &Schema) -> bool {
    let fields = |line: &[u8]| line.split_str("\t").map(<[u8]>::to_vec).collect_vec();
    let kinds = |line: &[u8]| line.split_str("\t").map(is_number).collect_vec();
    let Context { skipped, first, .. } = &schema.context;
    skipped.last().is_some_and(|last| {
        schema.width > 1 && kinds(last) == kinds(first) && seems_record(&fields(last))
    })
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

    /// Blocks are checked too, but may not get the first line.
    fn refuse_binary(&mut self) -> Result<()> {
        let is_checked =
            self.peek(0)?.is_some() && !self.stream.has_records && !self.options.takes_binary;
        match hints::binary(self.stream.ahead()).filter(|_| is_checked) {
            Some(problem) => bail!("line 1: {problem}"),
            None => Ok(()),
        }
    }

    fn refuse_bare_returns(&mut self) -> Result<()> {
        let len = self.peek(0)?.unwrap_or(0);
        let ahead = self.stream.ahead();
        let has_only_returns = ahead.find_byte(b'\n').is_none() && ahead.find_byte(b'\r').is_some();
        // An editor ends such a file with one LF.
        if has_only_returns
            || (hints::is_table_with_returns(&ahead[..len]) && self.peek(len)?.is_none())
        {
            bail!(
                "its lines end in CR alone, as on classic Mac OS: convert it with tr '\\r' '\\n'"
            );
        }
        Ok(())
    }

    /// Fails if the record that lies `at` bytes ahead speaks against commas as the separator.
    fn require_commas(&self, at: usize, len: usize) -> Result<()> {
        let ahead = self.stream.ahead();
        if self.shape.quoted().is_some()
            && !self.is_separator_sure
            && let Some(doubt) = hints::other_separator(&ahead[at..at + len])
        {
            bail!("line {}: {doubt}", self.lines + 1 + ahead[..at].lines().count() as u64);
        }
        Ok(())
    }

    fn fields<'a>(&self, line: &'a [u8]) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let separator = self.options.verbatim_separator.unwrap_or(b'\t');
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
        let mut at = 0;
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
        self.take(len);
        let (header_line, later) = (self.lines, self.lines_after_header(&fields)?);
        self.compare_with_rows(&fields)?;
        let context = Context { header_line, later, ..std::mem::take(&mut self.context) };
        Ok(Some(Schema { context, ..Schema::named(fields) }))
    }

    /// The next line from `at` on that is not blank, unless it is too far ahead.
    fn next_row(&mut self, at: &mut usize) -> Result<Option<Buffer>> {
        while *at < LONGEST_TELLING
            && let Some(len) = self.peek_within(*at, LONGEST_TELLING)?
        {
            let (line, _) = self.line(*at, len);
            *at += len;
            if is_filled(&line) {
                return Ok(Some(line));
            }
        }
        Ok(None)
    }

    /// Whether the first rows from `at` on all have `width` fields, and are at least `least`.
    fn are_rows_as_wide(&mut self, mut at: usize, width: usize, least: usize) -> Result<bool> {
        for rows in 0..TELLING_LINES {
            match self.next_row(&mut at)? {
                Some(line) if self.fields(&line).count() == width => {}
                other => return Ok(other.is_none() && rows >= least),
            }
        }
        Ok(true)
    }

    /// That of a table below a title or two, and any lines with `#`; else 1, as for a list.
    fn width_below_title(&mut self, mut at: usize) -> Result<usize> {
        let mut titles = 0;
        while titles <= 2
            && let start = at
            && let Some(line) = self.next_row(&mut at)?
        {
            match self.fields(&line).count() {
                1 => titles += usize::from(!line.starts_with(b"#")),
                width if self.are_rows_as_wide(start, width, titles)? => return Ok(width),
                _ => break,
            }
        }
        Ok(1)
    }

    /// Notes where the first rows show that the names may not stand above their fields.
    fn compare_with_rows(&mut self, names: &Names) -> Result<()> {
        let width = names.len();
        // In CSV, wider rows are bad records anyway.
        if width == 1 || self.shape.quoted().is_some() || self.options.verbatim_separator.is_some()
        {
            return Ok(());
        }
        let Some(first) = self.next_row(&mut 0)? else { return Ok(()) };
        let fields = self.fields(&first).count();
        // Such a mark stands before the names in logs, and above no field.
        let is_marked =
            matches!(&names[0].to_ascii_lowercase()[..], b"#" | b"#fields" | b"#fields:");
        if (is_marked && self.are_rows_as_wide(0, width - 1, 1)?) || self.lacks_name(width)? {
            self.context.row_width = Some(fields);
        }
        self.context.has_spare_names = fields < width && self.shape == Shape::Blanks;
        Ok(())
    }

    /// The next few lines. Fails if they show that the supposed header is a title.
    fn lines_after_header(&mut self, names: &Names) -> Result<Vec<Vec<u8>>> {
        let has_one_name =
            names.iter().filter(|name| is_filled(name)).count() == 1 && !names[0].is_empty();
        if has_one_name && names[0].starts_with(b"##") {
            bail!("line {} looks like a comment, not a header: add --comment '##'", self.lines);
        }
        // One column from `tail -f` must not be held up.
        let telling = if names.len() == 1 && !self.stream.is_regular { 1 } else { TELLING_LINES };
        let (mut bounds, mut lines) = (vec![0], Vec::<Vec<u8>>::new());
        while lines.len() < CONTEXT_LINES {
            // A slow pipe is waited for only to settle a doubt. Lines that merely happen to have
            // come must not settle it.
            let may_be_title =
                has_one_name && lines.iter().filter(|line| is_filled(line)).count() < telling;
            let at = bounds[lines.len()];
            let len = match may_be_title {
                true => self.peek(at)?,
                false => self.shape.first_record_end(&self.stream.ahead()[at..]),
            };
            let Some(len) = len else { break };
            bounds.push(at + len);
            let (line, _) = self.line(at, len);
            if may_be_title && self.fields(&line).filter(|field| is_filled(field)).count() > 1 {
                // With the wrong separator, the header may have passed for a part of the title.
                for (&start, &end) in bounds.iter().tuple_windows() {
                    self.require_commas(start, end - start)?;
                }
                let above = self.lines + lines.len() as u64;
                bail!(
                    "line {} has one name, {}, but line {} has {} fields: if that is the header, below a title, add --skip {}",
                    self.lines,
                    excerpt(&names[0]),
                    above + 1,
                    self.fields(&line).count(),
                    above - self.context.uncounted
                );
            }
            lines.push(bstr::join("\t", self.fields(&line)));
        }
        Ok(lines)
    }

    /// Whether the first rows each have one field more than a header of `width` names.
    fn lacks_name(&mut self, width: usize) -> Result<bool> {
        let (mut at, mut rows, mut filled) = (0, 0, 0);
        while rows < TELLING_LINES
            && let Some(line) = self.next_row(&mut at)?
        {
            let last = self.fields(&line).last().unwrap_or_default();
            // Tables such as that of `free` leave out the last fields of some rows.
            if rows > 0 && self.shape == Shape::Blanks && self.fields(&line).count() < width {
                break;
            }
            (rows, filled) = (rows + 1, filled + usize::from(is_filled(last)));
            // Between blanks, the last field is often a phrase.
            let is_phrase = self.shape == Shape::Blanks && !is_number(last);
            let is_worth_waiting = filled > 0 || self.stream.is_regular;
            if self.fields(&line).count() != width + 1 || is_phrase || !is_worth_waiting {
                return Ok(false);
            }
        }
        // A last field that is mostly empty holds remarks.
        Ok(2 * filled >= rows.max(1))
    }
}

fn is_filled(field: &[u8]) -> bool {
    !field.trim().is_empty()
}

/// Whether a source that is read as TSV seems to be CSV: from its `first` line on, or below a title.
pub fn is_unread_csv(first: &[u8], stream: &mut Stream, options: &InputOptions) -> Result<bool> {
    stream.look_while(|ahead| {
        ahead.len() < LONGEST_TELLING && ahead.lines().nth(TOP_LINES).is_none()
    })?;
    let lines = stream.ahead()[..stream.ahead().len().min(LONGEST_TELLING)].lines().take(TOP_LINES);
    // Under the name of one column, `Smith, John` and `1,200` are values.
    let is_row = |line: &[u8]| seems_csv(&line.replace(", ", ""));
    let below_title = lines
        .filter(|line| is_filled(line) && !options.comments.include(line))
        .skip_while(|line| !is_row(line) || is_decorated_number(line));
    let (count, are_all) =
        below_title.fold((0, true), |(count, all), line| (count + 1, all && is_row(line)));
    Ok(seems_csv(first) || (count > 1 && are_all))
}

/// Letter case and outer spaces may differ, as they may where a field is named.
pub fn require_same_header(found: &Schema, expected: &Schema, first: &Source) -> Result<()> {
    let (Some(names), Some(expected)) = (&found.names, &expected.names) else {
        return Ok(());
    };
    let differs = |pair: &itertools::EitherOrBoth<&Vec<u8>, &Vec<u8>>| {
        (*pair).both().is_none_or(|(a, b)| a.trim().to_lowercase() != b.trim().to_lowercase())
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
