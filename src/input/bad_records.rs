//! What becomes of bad records: one message about the earliest, or a count and a file of rejects.

use anyhow::{Result, bail};
use bstr::ByteSlice;

use super::points::Points;
use super::wide_rows::Misfit;
use super::{Block, Input, encodings, hints};
use crate::output::{Format, Output, OutputOptions, To};
use crate::record::{Buffer, notices};
use crate::runtime::counters;
use crate::runtime::driver::Parcel;

/// What a worker found wrong in one block.
#[derive(Default)]
pub struct Findings {
    source: usize,
    lines_before: Option<u64>,
    lines: u64,
    bad: usize,
    bad_lines: usize,
    /// The line within the block, and the message that follows its number.
    earliest: Option<(u32, String)>,
    is_fatal: bool,
    passed_over: Option<&'static str>,
    misfit: Option<Misfit>,
    is_utf8: Option<bool>,
    rejects: Buffer,
    /// From before the work, which may drop rows.
    pub(super) points: Points<u32>,
}

impl Parcel for Findings {
    fn weight(&self) -> usize {
        self.rejects.weight()
    }
}

impl Findings {
    pub(super) fn gather(&mut self, input: &Input, block: &mut Block) {
        (self.source, self.lines_before, self.lines) =
            (block.origin.source, block.origin.lines_before, block.line_count);
        (self.bad, self.earliest, self.passed_over) = (0, None, block.passed_over);
        self.misfit = block.misfit.or_else(|| encodings::false_stand_in(block));
        self.is_utf8 = encodings::is_utf8(block).filter(|_| !input.options.takes_binary);
        self.rejects.clear();
        if block.faults.is_empty() {
            return;
        }
        let mut faults = std::mem::take(&mut block.faults);
        let faults = faults.in_order();
        let starts: Vec<usize> = block.line_starts().collect();
        let record = |line: u32| {
            let rest = &block.original()[starts[line as usize]..];
            &rest[..block.origin.shape.first_record_end(rest).unwrap_or(rest.len())]
        };
        let fatal = faults
            .iter()
            .find(|fault| input.options.skips_bad && Some(fault.line) == block.fatal_line);
        let shown = fatal.unwrap_or(&faults[0]);
        let text = record(shown.line).trim_end_with(|c| c == '\n' || c == '\r');
        self.earliest = Some((shown.line, hints::explain(input, block, shown, text)));
        self.is_fatal = fatal.is_some() || !input.options.skips_bad;
        self.bad = faults.len();
        self.bad_lines = match block.origin.shape.quoted() {
            Some(_) => faults.iter().map(|fault| record(fault.line).lines().count()).sum(),
            None => faults.len(),
        };
        if input.options.rejects.is_some() {
            faults.iter().for_each(|fault| self.rejects.append(record(fault.line)));
        }
    }
}

/// Takes the findings of each block, in order.
pub struct BadRecords<'a> {
    input: &'a Input,
    lines_before: u64,
    skipped: usize,
    skipped_lines: usize,
    first_skipped: Option<String>,
    points: Points<String>,
    /// The notice about the first lines that were no records.
    passed_over: Option<String>,
    misfit: Option<String>,
    /// The latest whose encoding is known.
    judged_source: Option<usize>,
    rejects: Option<Output>,
}

impl<'a> BadRecords<'a> {
    pub fn new(input: &'a Input) -> Result<Self> {
        let rejects = input.options.rejects.as_ref().map(|path| {
            // The lines are kept as they were, whatever shape the file's name suggests.
            let format = Format::of(Some(path), Some(To::Tsv), None);
            Output::create(&OutputOptions { path: Some(path.clone()), format }, &input.resources)
        });
        Ok(BadRecords {
            input,
            lines_before: 0,
            skipped: 0,
            skipped_lines: 0,
            first_skipped: None,
            points: Points::default(),
            passed_over: None,
            misfit: None,
            judged_source: None,
            rejects: rejects.transpose()?,
        })
    }

    pub(super) fn commit(&mut self, findings: &mut Findings) -> Result<()> {
        let lines_before = findings.lines_before.unwrap_or(self.lines_before);
        self.lines_before = lines_before + findings.lines;
        let source = &self.input.sources[findings.source];
        let place =
            |line| format!("{}: line {}", source.name(), lines_before + u64::from(line) + 1);
        self.points.add(std::mem::take(&mut findings.points), place);
        if let Some(what) = findings.passed_over {
            self.passed_over
                .get_or_insert_with(|| format!("{}: passed over {what}", source.name()));
        }
        if let Some((line, remark)) = findings.misfit {
            self.misfit.get_or_insert_with(|| format!("{} {remark}", place(line)));
        }
        if let Some(is_utf8) = findings.is_utf8
            && self.judged_source.replace(findings.source) != Some(findings.source)
        {
            encodings::note_encoding(|| source.name(), is_utf8);
        }
        let Some((line, explanation)) = findings.earliest.take() else {
            return Ok(());
        };
        let message = place(line) + &explanation;
        if findings.is_fatal {
            bail!(message);
        }
        self.skipped += findings.bad;
        self.skipped_lines += findings.bad_lines;
        self.first_skipped.get_or_insert(message);
        counters::BAD_RECORDS.add(findings.bad);
        self.rejects.as_mut().map_or(Ok(()), |rejects| rejects.write_uncounted(&findings.rejects))
    }

    pub fn finish(self) -> Result<()> {
        let remarks = [self.points.notice(), self.passed_over, self.misfit];
        remarks.into_iter().flatten().for_each(notices::add);
        if let Some(first) = self.first_skipped {
            let mut amount = hints::count(self.skipped, "bad record");
            if self.skipped_lines > self.skipped {
                amount += &format!(", of {} lines", self.skipped_lines);
            }
            notices::add(format!("skipped {amount}; the first: {first}"));
        }
        self.rejects.map_or(Ok(()), Output::finish)
    }
}
