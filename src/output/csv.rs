//! Turns a stream of TSV into CSV, on several threads.

use std::io::{self, Write};

use super::Sink;
use crate::format::text::csv_out;
use crate::record::Buffer;
use crate::runtime::pool::OrderedPool;

/// So much at once is converted before more is taken.
const BULKY: usize = 16 << 20;

pub struct CsvSink {
    inner: Box<dyn Sink>,
    partial_line: Vec<u8>,
    pool: OrderedPool<Buffer>,
}

impl CsvSink {
    pub fn new(inner: Box<dyn Sink>, threads: usize) -> Self {
        CsvSink { inner, partial_line: Vec::new(), pool: OrderedPool::new(threads) }
    }
}

impl Write for CsvSink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (lines, rest) =
            bytes.split_at(memchr::memrchr(b'\n', bytes).map_or(0, |ending| ending + 1));
        if !lines.is_empty() {
            let lines = [&std::mem::take(&mut self.partial_line), lines].concat();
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
