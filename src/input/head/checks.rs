//! Looks at the first rows of a source, to see whether they bear out its header and the options.

use anyhow::{Result, bail};
use bstr::ByteSlice;
use itertools::Itertools;

use super::{CONTEXT_LINES, HeadReader, converted, signs};
use crate::format::text::Shape;
use crate::input::{InputOptions, Stream};
use crate::output::{TOP_LINES, seems_csv};
use crate::record::{Buffer, Names, excerpt, is_decorated_number, is_number};

/// How many lines, blank rows aside, can show that a header is a title, or lacks a name.
const TELLING_LINES: usize = 4;
/// Longer ones are not read ahead to look for a missing name.
const LONGEST_TELLING: usize = 1 << 20;

impl HeadReader<'_> {
    /// Blocks are checked too, but may not get the first line.
    pub(super) fn refuse_binary(&mut self) -> Result<()> {
        let is_checked =
            self.peek(0)?.is_some() && !self.stream.has_records && !self.options.takes_binary;
        match signs::binary(self.stream.ahead()).filter(|_| is_checked) {
            Some(problem) => bail!("line 1: {problem}"),
            None => Ok(()),
        }
    }

    pub(super) fn refuse_bare_returns(&mut self) -> Result<()> {
        let len = self.peek(0)?.unwrap_or(0);
        let ahead = self.stream.ahead();
        let has_only_returns = ahead.find_byte(b'\n').is_none() && ahead.find_byte(b'\r').is_some();
        // An editor ends such a file with one LF.
        if has_only_returns
            || (signs::is_table_with_returns(&ahead[..len]) && self.peek(len)?.is_none())
        {
            bail!(
                "its lines end in CR alone, as on classic Mac OS: convert it with tr '\\r' '\\n'"
            );
        }
        Ok(())
    }

    /// Fails if the record that lies `at` bytes ahead speaks against commas as the separator.
    pub(super) fn require_commas(&self, at: usize, len: usize) -> Result<()> {
        let ahead = self.stream.ahead();
        if self.shape.quoted().is_some()
            && !self.is_separator_sure
            && let Some(doubt) = signs::other_separator(&ahead[at..at + len])
        {
            bail!("line {}: {doubt}", self.lines + 1 + ahead[..at].lines().count() as u64);
        }
        Ok(())
    }

    /// The next few lines. Fails if they show that the supposed header is a title.
    pub(super) fn lines_after_header(&mut self, names: &Names) -> Result<Vec<Vec<u8>>> {
        let has_one_name =
            names.iter().filter(|name| is_filled(name)).count() == 1 && !names[0].is_empty();
        // As VCF files and PowerShell's exports start.
        let prefix = ["##", "#TYPE "].into_iter().find(|it| names[0].starts_with_str(it));
        if let Some(prefix) = prefix.filter(|_| has_one_name) {
            let line = self.lines;
            bail!("line {line} looks like a comment, not a header: add --comment '{prefix}'");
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

    /// Whether a comment, such as `#ISO,Country`, may name so many fields.
    pub(super) fn seems_header(&self, comment: &[u8], width: usize) -> bool {
        let has_spaces = self.shape == Shape::Blanks
            || comment.contains_str(", ")
            || comment.get(1) == Some(&b' ');
        let is_prose = has_spaces && !comment.contains(&b'\t');
        let (line, _) = converted(comment.strip_prefix(b"# ").unwrap_or(comment), self.shape);
        width > 1 && !is_prose && self.fields(&line).filter(|it| is_filled(it)).count() == width
    }

    /// Notes where the first rows show that the names may not stand above their fields.
    pub(super) fn compare_with_rows(&mut self, names: &Names) -> Result<()> {
        let width = names.len();
        // In CSV, wider rows are bad records anyway.
        if width == 1 || self.shape.quoted().is_some() || self.options.verbatim_separator.is_some()
        {
            return Ok(());
        }
        // Such a mark stands before the names in logs, and above no field.
        let is_marked =
            matches!(&names[0].to_ascii_lowercase()[..], b"#" | b"#fields" | b"#fields:");
        let next = if is_marked { self.peek(0)?.unwrap_or(0) } else { 0 };
        // Zeek's next line has a mark too.
        let top = if self.stream.ahead().starts_with(b"#types") { next } else { 0 };
        let Some(first) = self.next_row(&mut { top })? else { return Ok(()) };
        let fields = self.fields(&first).count();
        if (is_marked && self.are_rows_as_wide(top, width - 1, 1)?) || self.lacks_name(width)? {
            self.context.row_width = Some(fields);
        }
        self.context.has_spare_names = fields < width && self.shape == Shape::Blanks;
        Ok(())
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

    /// That of a table below a title or two, and any lines with `#`; else 1, as for a list.
    pub(super) fn width_below_title(&mut self, mut at: usize) -> Result<usize> {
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
}

fn is_filled(field: &[u8]) -> bool {
    !field.chars().all(char::is_whitespace)
}

/// Whether a source that is read as TSV seems to be CSV: from its `first` line on, or below a title.
pub fn is_unread_csv(first: &[u8], stream: &mut Stream, options: &InputOptions) -> Result<bool> {
    stream.look_while(|ahead| {
        ahead.len() < LONGEST_TELLING && ahead.lines().nth(TOP_LINES).is_none()
    })?;
    let lines = stream.ahead()[..stream.ahead().len().min(LONGEST_TELLING)].lines().take(TOP_LINES);
    let below_title = lines
        .filter(|line| is_filled(line) && !options.comments.include(line))
        .skip_while(|line| !signs::is_csv_row(line) || is_decorated_number(line));
    let (count, are_all) = below_title
        .fold((0, true), |(count, all), line| (count + 1, all && signs::is_csv_row(line)));
    Ok(seems_csv(first) || (count > 1 && are_all))
}
