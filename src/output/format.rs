//! The layers between lines of TSV and a file: another shape, and compression.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use super::csv::CsvSink;
use crate::format::codec::{Codec, Encoder};
use crate::format::has_extension;
use crate::format::seq::{self, LineWriter};
use crate::format::writable::Writable;
use crate::sys::lend::PipeWriter;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum To {
    #[default]
    Tsv,
    Csv,
    Seq,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SeqLayout {
    pub key: Writable,
    pub value: Writable,
    /// By default, blocks if there is a codec.
    pub mode: Option<seq::Mode>,
}

impl Default for SeqLayout {
    fn default() -> Self {
        SeqLayout { key: Writable::Text, value: Writable::Text, mode: None }
    }
}

impl SeqLayout {
    pub fn header(self, codec: Option<Codec>) -> seq::Header {
        let usual = codec.map_or(seq::Mode::None, |_| seq::Mode::Block);
        let (mode, codec) = (self.mode.unwrap_or(usual), codec.unwrap_or(Codec::Deflate));
        seq::Header::new(self.key, self.value, mode, codec)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Format {
    pub to: To,
    /// For a SequenceFile, the codec inside it.
    pub codec: Option<Codec>,
    pub seq: SeqLayout,
    /// Only a suffix asks for this shape.
    pub is_implied: bool,
    pub is_for_command: bool,
}

/// A writer whose output is complete only after `finish`.
pub trait Sink: Write + Send {
    fn finish(self: Box<Self>) -> io::Result<()>;
}

impl Format {
    /// Takes what is not given from the suffixes of `path`.
    pub fn of(path: Option<&Path>, to: Option<To>, codec: Option<Codec>) -> Self {
        let named = [("csv", To::Csv), ("seq", To::Seq)]
            .into_iter()
            .find(|(suffix, _)| path.is_some_and(|path| has_extension(path, suffix)));
        Format {
            to: to.or(named.map(|(_, to)| to)).unwrap_or_default(),
            codec: codec.or_else(|| Codec::from_suffix(path?)),
            is_implied: to.is_none(),
            ..Format::default()
        }
    }

    /// What a part file's name ends in, so that it reads back as it was written.
    pub fn suffix(self) -> String {
        let shape = match self.to {
            To::Tsv => "",
            To::Csv => ".csv",
            To::Seq => return ".seq".into(),
        };
        format!("{shape}{}", self.codec.map_or("", Codec::suffix))
    }

    /// Takes TSV, cut anywhere, and writes it to `file` in this format.
    pub fn sink(self, file: impl Sink + 'static, threads: usize) -> io::Result<Box<dyn Sink>> {
        let compressed = |file| -> Box<dyn Sink> {
            match self.codec {
                Some(codec) => Box::new(codec.encoder(file, threads)),
                None => Box::new(file),
            }
        };
        Ok(match self.to {
            To::Tsv => compressed(file),
            To::Seq => Box::new(LineWriter::new(file, &self.seq.header(self.codec), threads)?),
            To::Csv => Box::new(CsvSink::new(
                compressed(file),
                self.is_implied && self.is_for_command,
                threads,
            )),
        })
    }
}

impl Sink for File {
    fn finish(self: Box<Self>) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for PipeWriter {
    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.flush()
    }
}

impl<S: Sink> Sink for Encoder<S> {
    fn finish(self: Box<Self>) -> io::Result<()> {
        Box::new(Encoder::finish(*self)?).finish()
    }
}

impl<S: Sink> Sink for LineWriter<S> {
    fn finish(self: Box<Self>) -> io::Result<()> {
        Box::new(LineWriter::finish(*self)?).finish()
    }
}
