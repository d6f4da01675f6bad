//! A task's part file.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::schedule::Turn;
use crate::format::codec::Codec;
use crate::format::seq::{self, Header};
use crate::job::records::{Batch, Encoder, Take};
use crate::job::task::{Attempt, Counter};
use crate::job::{Classes, OutputFormat};
use crate::output::{AlignedFile, Format, Sink, Writeback};
use crate::sys::file::start_writeback;

/// So many parts go to disk as soon as they end. Very many small ones are quicker synced together.
const EARLY_PARTS: usize = 64;

pub enum Part<'a> {
    Text { sink: Box<dyn Sink>, separator: &'a str, encoder: Encoder },
    Sequence(Box<seq::Writer<File>>, Classes),
}

impl<'a> Part<'a> {
    /// Writes what `source` emits to the attempt's own output folder.
    pub fn write(
        attempt: &Attempt<'a>,
        turn: &Turn,
        source: impl FnOnce(Take) -> Result<()>,
    ) -> Result<()> {
        let job = attempt.job;
        let suffix = match job.output_format {
            OutputFormat::Null => return source(&mut |_| Ok(())),
            OutputFormat::Text { codec: Some(codec), .. } => codec.suffix(),
            _ => "",
        };
        let name = format!("part-{:05}{suffix}", turn.task.number);
        let path: PathBuf = turn.output.join(&name);
        let failure = || format!("cannot write {}/{name}", job.output);
        let mut part = Self::create(attempt, &path).with_context(failure)?;
        let (mut is_empty, mut writeback) = (true, Writeback::default());
        source(&mut |batch| {
            is_empty &= batch.pairs.is_empty();
            part.add(batch).with_context(failure)?;
            writeback.note(batch.bytes.len(), &path).with_context(failure)
        })?;
        part.finish().with_context(failure)?;
        if is_empty && job.lazy_output {
            return fs::remove_file(path).with_context(failure);
        }
        let file = File::open(path).with_context(failure)?;
        let length = file.metadata().with_context(failure)?.len();
        if turn.task.number < EARLY_PARTS {
            start_writeback(&file);
        }
        attempt.state().counters.add(Counter::BytesWritten, length);
        Ok(())
    }

    fn create(attempt: &Attempt<'a>, path: &Path) -> Result<Self> {
        let (job, threads) = (attempt.job, attempt.resources.threads);
        let file = File::create(path)?;
        Ok(match &job.output_format {
            &OutputFormat::Sequence { mode, codec } => {
                let Classes { key, value } = job.output_classes;
                let header = Header {
                    key_class: key.name().into(),
                    value_class: value.name().into(),
                    ..Header::new(
                        key.writable(),
                        value.writable(),
                        mode,
                        codec.unwrap_or(Codec::Deflate),
                    )
                };
                Self::Sequence(
                    Box::new(seq::Writer::new(file, &header, threads)?),
                    job.output_classes,
                )
            }
            OutputFormat::Text { separator, codec } => Self::Text {
                sink: Format { codec: *codec, ..Format::default() }
                    .sink(AlignedFile::new(file), threads)?,
                separator,
                encoder: Encoder::default(),
            },
            OutputFormat::Null => unreachable!("it has no part files"),
        })
    }

    fn add(&mut self, batch: Batch) -> Result<()> {
        match self {
            Self::Text { sink, separator, encoder } => {
                sink.write_all(encoder.for_file(batch, separator)?)?
            }
            Self::Sequence(writer, classes) => {
                ensure!(
                    batch.classes == *classes || batch.pairs.is_empty(),
                    "the last step emits {}, where the job declares {classes}: set \
                     mapreduce.job.output.key.class and .value.class",
                    batch.classes
                );
                for (key, value) in batch.records() {
                    writer.append_with(
                        |out| {
                            classes.key.serialize(key.bytes(), out);
                            Ok(())
                        },
                        |out| {
                            classes.value.serialize(value.bytes(), out);
                            Ok(())
                        },
                    )?;
                }
            }
        }
        Ok(())
    }

    fn finish(self) -> std::io::Result<()> {
        match self {
            Self::Text { sink, .. } => sink.finish(),
            Self::Sequence(writer, _) => writer.finish().map(drop),
        }
    }
}
