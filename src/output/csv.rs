//! Turns a stream of TSV into CSV, on several threads.

use std::io::{self, Write};

use bstr::ByteSlice;

use super::Sink;
use crate::format::text::csv_out;
use crate::record::Buffer;
use crate::runtime::pool::OrderedPool;

/// So much at once is converted before more is taken.
const BULKY: usize = 16 << 20;

pub struct CsvSink {
    inner: Box<dyn Sink>,
    partial_line: Vec<u8>,
    /// Until the first line has shown otherwise.
    may_be_csv_already: bool,
    pool: OrderedPool<Buffer>,
}

impl CsvSink {
    pub fn new(inner: Box<dyn Sink>, may_be_csv_already: bool, threads: usize) -> Self {
        let pool = OrderedPool::new(threads);
        CsvSink { inner, partial_line: Vec::new(), may_be_csv_already, pool }
    }
}

/// CSV would become one quoted column.
fn refuse_csv(line: &[u8]) -> io::Result<()> {
    if line.contains(&b'\t') || line.find_byteset(",;").is_none() {
        return Ok(());
    }
    Err(io::Error::other(
        "the command seems to print CSV already: add --to tsv to write its lines as they are, or \
         --to csv if they are one column",
    ))
}

impl Write for CsvSink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (lines, rest) =
            bytes.split_at(memchr::memrchr(b'\n', bytes).map_or(0, |ending| ending + 1));
        if !lines.is_empty() {
            let lines = [&std::mem::take(&mut self.partial_line), lines].concat();
            if std::mem::take(&mut self.may_be_csv_already) {
                lines.lines().take(1).try_for_each(refuse_csv)?;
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
