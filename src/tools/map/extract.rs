//! `--regex`: a line's groups become its fields.

use crate::expr::{Pattern, Subjects};
use crate::format::text::put_field;
use crate::record::{Buffer, Faults, Problem, Rows, Schema, Span};

#[derive(Clone)]
pub struct Extractor {
    pattern: Pattern,
    only_matching: bool,
    /// The groups that are fields: without any, the whole match is the one field.
    groups: std::ops::Range<usize>,
}

/// Adds a piece of a line as one field, and `ending`. Few inputs have TABs to hide.
#[inline(always)]
pub fn put_piece(piece: Span, may_hold_tab: bool, ending: u8, out: &mut Buffer) {
    if may_hold_tab && memchr::memchr(b'\t', piece.bytes()).is_some() {
        put_field(piece.bytes(), out);
        out.push(ending);
    } else {
        out.put_then(piece, ending);
    }
}

impl Extractor {
    pub fn new(pattern: &Pattern, only_matching: bool) -> Self {
        let count = pattern.group_names().len();
        Extractor { pattern: pattern.clone(), only_matching, groups: usize::from(count > 1)..count }
    }

    pub fn schema(&self) -> Schema {
        let groups = self.pattern.group_names().skip(self.groups.start);
        let name = |(field, name): (usize, Option<&str>)| {
            name.map_or_else(|| Schema::default().name(field), Vec::from)
        };
        Schema::named(groups.enumerate().map(name).collect())
    }

    /// Writes a record for each row that matches, and notes which line it came from.
    pub fn extract(
        &mut self,
        rows: &Rows,
        faults: &mut Faults,
        out: &mut Buffer,
        lines: &mut Vec<u32>,
    ) {
        let has_tabs = memchr::memchr(b'\t', &rows.text).is_some();
        let subjects =
            Subjects::new(rows.text.with_slack(), 0..rows.text.len(), rows.highest_byte.is_ascii());
        lines.clear();
        for row in rows.iter() {
            let (line, start) = (rows.line(row), rows.offset(row, 0));
            if self.pattern.find(subjects.get(start..start + line.len())) {
                for group in self.groups.clone() {
                    put_piece(line.slice(self.pattern.group(group)), has_tabs, b'\t', out);
                }
                out.end_line();
                lines.push(row.line);
            } else if !self.only_matching && !line.bytes().trim_ascii().is_empty() {
                let problem = "no match for --regex (--only-matching drops such lines)";
                faults.add(row, None, Problem::Other(problem.into()));
            }
        }
    }
}

/// Indexes rows that were made from other lines, so that their faults name those lines.
pub fn index_derived(rows: &mut Rows, lines: &[u32]) {
    rows.index(b'\t');
    for (row, &line) in rows.list_mut().iter_mut().zip(lines) {
        row.line = line;
    }
}
