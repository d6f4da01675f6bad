//! Turns a stream of TSV into CSV, on several threads.

use std::io::{self, Write};

use bstr::ByteSlice;

use super::Sink;
use crate::format::text::csv_out;
use crate::record::Buffer;
use crate::runtime::pool::OrderedPool;

/// So much at once is converted before more is taken.
const BULKY: usize = 16 << 20;
/// More would hold more lines, and wait for the one thread that feeds them.
const MOST_THREADS: usize = 4;
/// A table may start below a title.
pub const TOP_LINES: usize = 10;

pub struct CsvSink {
    inner: Box<dyn Sink>,
    partial_line: Vec<u8>,
    /// Those that may still show the output to be CSV already.
    doubted_lines: usize,
    pool: OrderedPool<Buffer>,
}

impl CsvSink {
    pub fn new(inner: Box<dyn Sink>, may_be_csv_already: bool, threads: usize) -> Self {
        let doubted_lines = if may_be_csv_already { TOP_LINES } else { 0 };
        CsvSink {
            inner,
            partial_line: Vec::new(),
            doubted_lines,
            pool: OrderedPool::new(threads.min(MOST_THREADS)),
        }
    }
}

/// Whether a line of TSV is in fact CSV, which conversion would make one quoted column.
pub fn seems_csv(line: &[u8]) -> bool {
    !line.contains(&b'\t') && line.find_byteset(",;").is_some()
}

pub const SEEMS_CSV: &str = "seems to be CSV already: add --to tsv to write its lines as they are, \
                             or --to csv if they are one column";

impl Write for CsvSink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (lines, rest) =
            bytes.split_at(memchr::memrchr(b'\n', bytes).map_or(0, |ending| ending + 1));
        if !lines.is_empty() {
            let lines = [&std::mem::take(&mut self.partial_line), lines].concat();
            for line in lines.lines().take(self.doubted_lines) {
                if seems_csv(line) {
                    return Err(io::Error::other(format!("the command's output {SEEMS_CSV}")));
                } else if line.contains(&b'\t') {
                    self.doubted_lines = 0;
                    break;
                }
                self.doubted_lines -= 1;
            }
            self.pool.push(move || {
                let mut csv = Buffer::default();
                csv.room(lines.len() + lines.len() / 8);
                csv_out::encode(&lines, &mut csv);
                csv
            });
        }
        self.partial_line.extend_from_slice(rest);
        while (self.pool.is_full() || bytes.len() > BULKY)
            && let Some(csv) = self.pool.pop()
        {
            self.inner.write_all(&csv)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        while let Some(csv) = self.pool.pop() {
            self.inner.write_all(&csv)?;
        }
        self.inner.flush()
    }
}

impl Sink for CsvSink {
    fn finish(mut self: Box<Self>) -> io::Result<()> {
        if !self.partial_line.is_empty() {
            self.write_all(b"\n")?;
        }
        self.flush()?;
        self.inner.finish()
    }
}
