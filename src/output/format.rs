//! The layers between lines of TSV and a file: another shape, and compression.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use crate::format::codec::{Codec, Encoder};
use crate::format::text::csv_out;
use crate::record::Buffer;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum To {
    #[default]
    Tsv,
    Csv,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Format {
    pub to: To,
    pub codec: Option<Codec>,
}

/// A writer whose output is complete only after `finish`.
pub trait Sink: Write + Send {
    fn finish(self: Box<Self>) -> io::Result<()>;
}

impl Format {
    /// Takes what is not given from the suffixes of `path`.
    pub fn of(path: Option<&Path>, to: Option<To>, codec: Option<Codec>) -> Self {
        let is_csv = path.is_some_and(|path| crate::format::has_extension(path, "csv"));
        Format {
            to: to.unwrap_or(if is_csv { To::Csv } else { To::Tsv }),
            codec: codec.or_else(|| Codec::from_suffix(path?)),
        }
    }

    /// What a part file's name ends in, so that it reads back as it was written.
    pub fn suffix(self) -> String {
        let shape = if self.to == To::Csv { ".csv" } else { "" };
        format!("{shape}{}", self.codec.map_or("", Codec::suffix))
    }

    /// Takes TSV, cut anywhere, and writes it to `file` in this format.
    pub fn sink(self, file: File, threads: usize) -> io::Result<Box<dyn Sink>> {
        let bytes: Box<dyn Sink> = match self.codec {
            Some(codec) => Box::new(codec.encoder(file, threads)),
            None => Box::new(file),
        };
        Ok(match self.to {
            To::Tsv => bytes,
            To::Csv => Box::new(CsvSink {
                inner: bytes,
                partial_line: Buffer::default(),
                csv: Buffer::default(),
            }),
        })
    }
}

impl Sink for File {
    fn finish(self: Box<Self>) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for Encoder<File> {
    fn finish(self: Box<Self>) -> io::Result<()> {
        Encoder::finish(*self).map(drop)
    }
}

struct CsvSink {
    inner: Box<dyn Sink>,
    partial_line: Buffer,
    csv: Buffer,
}

impl Write for CsvSink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (mut lines, rest) =
            bytes.split_at(memchr::memrchr(b'\n', bytes).map_or(0, |ending| ending + 1));
        self.csv.clear();
        if let Some(ending) = memchr::memchr(b'\n', lines) {
            self.partial_line.append(&lines[..=ending]);
            csv_out::encode(&self.partial_line, &mut self.csv);
            self.partial_line.clear();
            lines = &lines[ending + 1..];
        }
        csv_out::encode(lines, &mut self.csv);
        self.partial_line.append(rest);
        self.inner.write_all(&self.csv).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

impl Sink for CsvSink {
    fn finish(mut self: Box<Self>) -> io::Result<()> {
        if !self.partial_line.is_empty() {
            self.write_all(b"\n")?;
        }
        self.inner.finish()
    }
}
