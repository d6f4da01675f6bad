//! A block of input, from the bytes that were cut to indexed rows of TSV.

use std::fs::File;
use std::io::ErrorKind;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::handover::Handover;
use super::head::signs;
use super::stream::shrank;
use super::wide_rows::Misfit;
use super::{Input, Reading, asides, wide_rows};
use crate::format::text::csv::{Defect, Note};
use crate::format::text::{BYTE_ORDER_MARK, Shape};
use crate::record::{Buffer, Faults, Problem, Rows};
use crate::runtime::counters;

#[derive(Clone, Copy, Default)]
pub(super) struct Origin {
    pub source: usize,
    pub shape: Shape,
    pub is_table: bool,
    pub is_first: bool,
    /// The lines are not made from the records of a SequenceFile.
    pub is_text: bool,
    /// Known for a source's first block, and wherever lines are counted.
    pub lines_before: Option<u64>,
    /// In the decoded bytes of the source.
    pub offset: u64,
    pub position: u64,
    pub precedes_wait: bool,
}

#[derive(Default)]
pub struct Block {
    pub rows: Rows,
    /// Tools note their bad records here.
    pub faults: Faults,
    /// Lines with words, such as comments, are in the text of `rows` but not in its list.
    pub has_asides: bool,
    /// What those are, where no option asked for it.
    pub(super) passed_over: Option<&'static str>,
    /// The first line that does not fit the header, where that is allowed.
    pub(super) misfit: Option<Misfit>,
    pub(super) origin: Origin,
    /// A range that is still to be read into `raw`.
    pub(super) unread: Option<(Arc<File>, Range<u64>, Option<Handover>)>,
    /// The lines as they were cut. Unless they were converted, they move on to `rows.text`.
    pub(super) raw: Buffer,
    is_converted: bool,
    pub(super) line_count: u64,
    /// A line that cannot be skipped, because where it ends is unknown.
    pub(super) fatal_line: Option<u32>,
    notes: Vec<Note>,
}

impl Block {
    /// The index of its source in [`Input::sources`].
    pub fn source(&self) -> usize {
        self.origin.source
    }

    /// Add a row's index to get a number that rises through the whole input. The numbers depend
    /// on how reads were cut, so only their order may reach a result.
    pub fn position(&self) -> u64 {
        self.origin.position
    }

    /// Whether the next block may be long in coming, so that results should be passed on now.
    /// Needs `Reading::is_streaming`.
    pub fn precedes_wait(&self) -> bool {
        self.origin.precedes_wait
    }

    /// The number, from 1, of the line that `Row::line` counts from. Needs `Reading::counts_lines`.
    pub fn first_line(&self) -> u64 {
        self.origin.lines_before.expect("lines are counted") + 1
    }

    /// Where each line starts in the decoded source, indexed by `Row::line`.
    pub fn line_offsets(&self) -> impl Iterator<Item = u64> {
        self.line_starts().map(|start| self.origin.offset + start as u64)
    }

    /// The lines as they are in the decoded source, with an ending on the last.
    pub fn original(&self) -> &[u8] {
        if self.is_converted { &self.raw } else { &self.rows.text }
    }

    pub(super) fn line_starts(&self) -> impl Iterator<Item = usize> {
        std::iter::once(0)
            .chain(memchr::memchr_iter(b'\n', self.original()).map(|ending| ending + 1))
    }

    pub(super) fn load(&mut self, input: &Input, reading: Reading) -> Result<()> {
        self.read().with_context(|| input.sources[self.origin.source].name())?;
        self.faults.clear();
        self.notes.clear();
        (self.fatal_line, self.passed_over, self.has_asides) = (None, None, false);
        self.misfit = None;
        self.rows.text.clear();
        let (shape, options) = (self.origin.shape, &input.options);
        // The Ctrl-Z with which Windows' `copy` ends a file is no line.
        if matches!(self.raw[..], [0x1a] | [.., b'\n', 0x1a]) && !options.takes_binary {
            self.raw.truncate(self.raw.len() - 1);
        }
        if !self.raw.is_empty() && !self.raw.ends_with(b"\n") {
            self.raw.push(b'\n');
        }
        if let Some(start) = self.overlong_record(options.max_line) {
            self.refuse_overlong(start, options.max_line);
            return Ok(());
        }

        let is_csv = shape.quoted().is_some();
        let header_width = input.schema.names.as_ref().map(Vec::len).filter(|_| is_csv);
        let separator = match options.verbatim_separator {
            _ if reading.whole_lines && header_width.is_none() => b'\n',
            separator => separator.unwrap_or(b'\t'),
        };
        self.convert_and_index(separator);
        if self.origin.is_text && self.rows.highest_byte >= BYTE_ORDER_MARK[0] {
            self.drop_marks(separator);
        }
        self.line_count = self.rows.len() as u64;
        let comments = options.comments.among(self.original());
        self.apply_notes(&comments);
        if self.origin.is_text && !options.takes_binary {
            self.refuse_binary();
        }
        let has_comments = self.rows.drop_lines(comments.into_iter());

        if self.origin.is_table && is_csv && !input.has_picked_fields {
            self.rows.drop_blank_rows();
        } else if self.origin.is_table && !reading.keeps_empty_lines {
            self.rows.drop_empty_lines();
        }
        if let Some(names) = input.schema.names.as_deref()
            && options.verbatim_separator.is_none()
        {
            let (passed_over, other) = asides::drop_from(&mut self.rows, names, self.origin);
            self.passed_over = passed_over;
            if let Some(line) = other {
                const PROBLEM: &str = "a different header starts here (pick the same fields \
                                       from each file with mr-map -f)";
                self.refuse_from(line, PROBLEM.into());
            }
        }
        self.has_asides = has_comments || self.passed_over.is_some();
        counters::INPUT_RECORDS.add(self.rows.len());
        // Where lines are wanted whole, only some blocks have their fields found.
        self.misfit = wide_rows::check(self, input).filter(|_| !reading.whole_lines);
        if let Some(width) = header_width {
            let cause = " (a field that holds the separator needs quotes)";
            self.rows.refuse_surplus(width, "the header", cause, &mut self.faults);
        }
        self.rows.drop_faulty(&mut self.faults);
        Ok(())
    }

    fn convert_and_index(&mut self, separator: u8) {
        let shape = self.origin.shape;
        self.is_converted = shape != Shape::Tsv || self.raw.ends_with(b"\r\n");
        if !self.is_converted {
            std::mem::swap(&mut self.raw, &mut self.rows.text);
            self.rows.index(separator);
            if !self.rows.has_carriage_return {
                return;
            }
            std::mem::swap(&mut self.raw, &mut self.rows.text);
            self.is_converted = true;
        }
        shape.convert(&self.raw, &mut self.rows.text, &mut self.notes);
        self.index_converted(separator);
    }

    fn index_converted(&mut self, separator: u8) {
        let needs_fields =
            separator == b'\n' && wide_rows::may_have_cut_field(self.origin.shape, &self.rows.text);
        self.rows.index(if needs_fields { b'\t' } else { separator });
    }

    fn drop_marks(&mut self, separator: u8) {
        let Some(unmarked) = self.origin.shape.without_marks(self.original()) else { return };
        if !std::mem::replace(&mut self.is_converted, true) {
            std::mem::swap(&mut self.raw, &mut self.rows.text);
        }
        self.notes.clear();
        self.rows.text.clear();
        self.origin.shape.convert(&unmarked, &mut self.rows.text, &mut self.notes);
        self.index_converted(separator);
    }

    fn read(&mut self) -> std::io::Result<()> {
        let Some((file, range, handover)) = self.unread.take() else {
            return Ok(());
        };
        let read = |start: u64, raw: &mut Buffer| {
            let len = (range.end - start) as usize;
            raw.clear();
            file.read_exact_at(&mut raw.room(len)[..len], start).map(|()| raw.advance(len)).map_err(
                |error| {
                    if error.kind() == ErrorKind::UnexpectedEof { shrank() } else { error }
                },
            )
        };
        match handover {
            None => read(range.start, &mut self.raw)?,
            Some(handover) => {
                let start = handover.settle(self.origin.shape, range.start, &mut self.raw, read)?;
                self.origin.offset -= range.start - start;
            }
        }
        counters::INPUT_BYTES.add(self.raw.len());
        Ok(())
    }

    /// Where the first record longer than `longest` starts.
    fn overlong_record(&self, longest: usize) -> Option<usize> {
        let mut start = 0;
        while self.raw.len() - start > longest + 1 {
            let window = &self.raw[start..(start + longest + 2).min(self.raw.len())];
            // The window has room for a CR before the LF, but not for one more byte of data.
            let window = if window.ends_with(b"\r\n") { window } else { &window[..=longest] };
            match self.origin.shape.last_record_end(window) {
                Some(end) => start += end,
                None => return Some(start),
            }
        }
        None
    }

    fn refuse_overlong(&mut self, start: usize, longest: usize) {
        let line = memchr::memchr_iter(b'\n', &self.raw[..start]).count() as u32;
        let spans_lines = self.raw[start..start + longest].contains(&b'\n');
        let cause =
            if spans_lines { "a quote is not closed within" } else { "the line is longer than" };
        self.faults.add_line(
            line,
            None,
            Problem::Other(format!("{cause} {longest} bytes (--max-line sets the limit)")),
        );
        (self.fatal_line, self.is_converted) = (Some(line), true);
        self.rows.index(b'\n');
    }

    /// Notes the first line at which a compressed file, an archive or UTF-16 starts.
    fn refuse_binary(&mut self) {
        let text = self.original();
        // All of them have both, and text hardly ever has.
        if self.rows.highest_byte.is_ascii() || memchr::memchr(0, text).is_none() {
            return;
        }
        let binary_at = |(line, start): (u32, usize)| Some((line, signs::binary(&text[start..])?));
        let found = (0..).zip(self.line_starts()).find_map(binary_at);
        if let Some((line, problem)) = found {
            self.refuse_from(line, problem);
        }
    }

    /// For a line after which nothing can be trusted.
    fn refuse_from(&mut self, line: u32, problem: String) {
        if self.fatal_line.is_none_or(|earlier| line <= earlier) {
            self.faults.replace_from(line, Problem::Other(problem));
            self.fatal_line = Some(line);
        }
    }

    /// Numbers the rows after records that spanned lines, and notes the malformed ones.
    fn apply_notes(&mut self, comments: &[u32]) {
        if self.notes.is_empty() {
            return;
        }
        let (mut notes, mut extra_lines) = (self.notes.iter().peekable(), 0);
        for index in 0..self.rows.len() {
            self.rows.list_mut()[index].line += extra_lines;
            let row = self.rows.list()[index];
            let Some(note) = notes.next_if(|note| note.offset == self.rows.offset(row, 0)) else {
                continue;
            };
            extra_lines += note.extra_lines;
            if comments.binary_search(&row.line).is_ok() {
                if note.extra_lines > 0 {
                    let problem = "this comment opens a quote, which takes in the lines below";
                    self.faults.add(row, None, Problem::Other(problem.into()));
                    self.fatal_line.get_or_insert(row.line);
                }
                continue;
            }
            let Some((defect, field)) = note.defect else {
                continue;
            };
            let problem = match defect {
                Defect::TextAfterQuote if self.rows.line(row).bytes().contains(&b'\\') => {
                    &format!("text follows the closing quote ({})", wide_rows::BACKSLASH_CURE)
                }
                Defect::TextAfterQuote => {
                    "text follows the closing quote (a quote inside quotes is written twice)"
                }
                Defect::UnclosedQuote => {
                    self.fatal_line.get_or_insert(row.line);
                    "the quote is never closed"
                }
            };
            self.faults.add(row, Some(field), Problem::Other(problem.into()));
        }
        self.line_count += u64::from(extra_lines);
    }
}
