//! The output folder and its part files.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Layout;
use crate::output::{AlignedFile, FEW_FILES, Format, PendingFolder, Sink, Writeback};
use crate::runtime::driver::{self, Parcel};
use crate::runtime::{Resources, counters};
use crate::sys::file::start_writeback;

const SMALL_FILE: u64 = 64 << 10;

#[derive(Clone, Copy)]
pub struct Folder<'a> {
    pub pending: &'a PendingFolder,
    /// As the user wrote it.
    pub path: &'a Path,
    pub layout: &'a Layout,
    pub format: Format,
}

impl Folder<'_> {
    /// About what an open part file may come to hold in memory.
    pub fn memory_per_file(&self) -> usize {
        4 * self.format.codec.map_or(256 << 10, |codec| codec.chunk_size())
    }
}

/// What a finished part holds.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub records: u64,
    pub bytes: u64,
}

impl Parcel for Tally {
    fn weight(&self) -> usize {
        0
    }
}

/// A part file, which is made when it is first written to.
pub struct PartFile<'a> {
    folder: &'a Folder<'a>,
    part: u32,
    /// Known once the file exists.
    path: Option<PathBuf>,
    sink: Option<Box<dyn Sink>>,
    threads: usize,
    /// Its writes are of whole pages already, so none need be held back.
    is_chunked: bool,
    writeback: Writeback,
}

impl<'a> PartFile<'a> {
    /// `threads` may compress for it.
    pub fn new(folder: &'a Folder<'a>, part: u32, threads: usize) -> Self {
        PartFile {
            folder,
            part,
            path: None,
            sink: None,
            threads,
            is_chunked: false,
            writeback: Writeback::default(),
        }
    }

    pub fn chunked(mut self) -> Self {
        self.is_chunked = true;
        self
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        counters::OUTPUT_BYTES.add(bytes.len());
        self.attempt(|file| {
            file.sink()?.write_all(bytes)?;
            file.writeback.note(bytes.len(), file.path.as_ref().expect("it has a sink"))
        })
    }

    /// Gives back its descriptor. Only plain TSV can be continued afterwards.
    pub fn close(&mut self) -> Result<()> {
        self.attempt(|file| file.sink.take().map_or(Ok(()), Sink::finish))
    }

    /// Gives its size.
    pub fn finish(&mut self) -> Result<u64> {
        if self.path.is_none() {
            self.write(b"")?;
        }
        self.close()?;
        self.attempt(|file| {
            let path = file.path.as_ref().expect("it was written to");
            let size = path.metadata()?.len();
            // Many small files are written faster by the one sync at the end.
            if size >= SMALL_FILE || (file.part as usize) < FEW_FILES {
                start_writeback(&File::open(path)?);
            }
            Ok(size)
        })
    }

    fn attempt<T>(&mut self, step: impl FnOnce(&mut Self) -> io::Result<T>) -> Result<T> {
        step(self).with_context(|| {
            let path = self.folder.path.join(self.folder.layout.path(self.part));
            format!("cannot write {}", path.display())
        })
    }

    fn sink(&mut self) -> io::Result<&mut Box<dyn Sink>> {
        let (format, threads) = (self.folder.format, self.threads);
        let sink = match self.sink.take() {
            Some(sink) => sink,
            None if self.is_chunked => format.sink(self.open()?, threads)?,
            None => format.sink(AlignedFile::new(self.open()?), threads)?,
        };
        Ok(self.sink.insert(sink))
    }

    fn open(&mut self) -> io::Result<File> {
        if let Some(path) = &self.path {
            return File::options().append(true).open(path);
        }
        let name = self.folder.layout.path(self.part);
        let mut path = self.folder.pending.staging().to_owned();
        // One level at a time, so that a staging folder that was cleaned away does not come back.
        for folder in name.parent().into_iter().flatten() {
            path.push(folder);
            match fs::create_dir(&path) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                _ => {}
            }
        }
        File::create_new(self.path.insert(self.folder.pending.staging().join(name)))
    }
}

/// Runs `finish` on all threads, and gives the results in order.
pub fn finish_each<T: Send, P: Parcel>(
    tasks: impl Iterator<Item = T> + Send,
    resources: &Resources,
    finish: impl Fn(T) -> Result<P> + Sync,
) -> Result<Vec<P>> {
    let mut results = Vec::new();
    driver::each(
        tasks,
        resources.collecting(),
        || (),
        |(), task, result| finish(task).map(|finished| *result = finished),
        |result| {
            results.push(std::mem::take(result));
            Ok(())
        },
    )?;
    Ok(results)
}
