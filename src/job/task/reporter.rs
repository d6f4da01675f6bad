//! What commands print to standard error: counters, status, and all else.

use std::io::{BufRead, BufReader, Read};

use bstr::ByteSlice;
use itertools::Itertools;

use super::Attempt;
use crate::runtime::progress;

/// A longer line is taken in pieces.
const LONGEST_LINE: u64 = 64 << 10;
/// How much of the end is shown when a command fails.
const TAIL_BYTES: usize = 4 << 10;
const TAIL_LINES: usize = 10;

impl Attempt<'_> {
    /// Passes on the lines that are not for the reporter, and gives the last few of them.
    pub(super) fn read_errors(&self, errors: impl Read) -> String {
        let prefix = self.job.reporter_prefix.as_bytes();
        let mut errors = BufReader::with_capacity(LONGEST_LINE as usize, errors);
        let (mut line, mut echo, mut tail) = (Vec::new(), Vec::new(), Vec::new());
        while let Ok(1..) = errors.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line) {
            let report = line.strip_prefix(prefix).filter(|_| !self.is_in_hadoop);
            if !report.is_some_and(|report| self.obey(&report.to_str_lossy())) {
                echo.append(&mut line);
            }
            line.clear();
            // The next read may block.
            if !errors.buffer().contains(&b'\n') && !echo.is_empty() {
                progress::write_above(&echo);
                tail.append(&mut echo);
                tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
            }
        }
        ByteSlice::lines(&tail[..])
            .tail(TAIL_LINES)
            .map(|line| format!("\n  {}", line.as_bstr()))
            .collect()
    }

    /// False for a line that Hadoop would not understand either.
    fn obey(&self, report: &str) -> bool {
        if let Some(status) = report.strip_prefix("status:") {
            status.trim().clone_into(&mut self.state().status);
            return true;
        }
        let counter = report.strip_prefix("counter:").and_then(|counter| {
            let (name, amount) = counter.trim().trim_end_matches(',').rsplit_once(',')?;
            (name.matches(',').count() == 1).then_some((name, amount.parse().ok()?))
        });
        counter.map(|(name, amount)| self.state().counters.add_reported(name, amount)).is_some()
    }
}
