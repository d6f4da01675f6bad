//! Where lines go: standard output, a file or a folder, in any format, whole or not at all.

mod aligned;
mod csv;
mod file;
mod folder;
mod format;
mod tree;
mod writeback;

use std::fs::File;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};

pub use aligned::AlignedFile;
pub use csv::{SEEMS_CSV, TOP_LINES, seems_csv};
pub use file::{PendingFile, follow_links, own_descriptor};
pub use folder::{FEW_FILES, PendingFolder};
pub use format::{Format, SeqLayout, Sink, To};
pub use tree::PendingTree;
pub use writeback::Writeback;

use crate::record::{Names, Schema, Selection};
use crate::runtime::{Resources, counters, progress};
use crate::sys::{
    file::{duplicate, is_appended_to},
    lend::PipeWriter,
    pipe,
};

#[derive(Clone, Default)]
pub struct OutputOptions {
    /// `None` is standard output.
    pub path: Option<PathBuf>,
    pub format: Format,
}

/// One stream of TSV. Unless it is finished, nothing appears under its name.
pub struct Output {
    sink: Box<dyn Sink>,
    pending: Option<PendingFile>,
    /// A pipe that was marked as unfinished here.
    marked: Option<File>,
    name: String,
    is_terminal: bool,
    /// Someone may be waiting for each line.
    is_watched: bool,
    is_delayed: bool,
    deferred: Option<Names>,
    /// A pipe, until its first line.
    fresh_pipe: Option<File>,
    /// The input's header is dropped, and the output has none of its own.
    pub is_headless: bool,
}

impl Output {
    pub fn create(options: &OutputOptions, resources: &Resources) -> Result<Self> {
        let path = options.path.as_ref().filter(|path| path.as_os_str() != "-");
        let name = path.map_or("standard output".into(), |path| path.display().to_string());
        let open = || match path {
            Some(path) => PendingFile::create(path)
                .and_then(|pending| Ok((pending.file().try_clone()?, Some(pending)))),
            None => duplicate(std::io::stdout()).map(|file| (file, None)),
        };
        let (file, pending) = open().with_context(|| format!("cannot write {name}"))?;
        let marked = (path.is_some() && pipe::mark(&file)).then(|| file.try_clone());
        let fresh_pipe = pipe::is_anonymous(&file).then(|| file.try_clone()).transpose()?;
        pipe::enlarge(&file, pipe::ROOMY);
        let is_terminal = file.is_terminal();
        let is_regular = file.metadata()?.is_file();
        // Others may be appending too, so no write may end within a line.
        let sink = match is_regular && !is_appended_to(&file) {
            true => options.format.sink(AlignedFile::alone(file), resources.threads),
            false => options.format.sink(PipeWriter::new(file, true), resources.threads),
        };
        let is_watched = !(is_regular && pending.is_some());
        Ok(Output {
            sink: sink.with_context(|| format!("cannot write {name}"))?,
            pending,
            marked: marked.transpose()?,
            name,
            is_terminal,
            is_watched,
            is_delayed: false,
            deferred: None,
            fresh_pipe,
            is_headless: false,
        })
    }

    /// Whether lines may wait for later ones, which is quicker, because those are sure to come soon.
    pub fn expect_more(&mut self, is_coming: bool) {
        self.is_delayed = is_coming;
    }

    pub fn write_header(&mut self, names: &Names) -> Result<()> {
        self.is_headless = false;
        self.write_uncounted(&header_line(names))
    }

    /// Like `write_header`, but it waits for the first lines, so that bad input leaves nothing.
    pub fn defer_header(&mut self, names: Names) {
        self.deferred = Some(names);
    }

    /// The bytes need not end at the end of a line.
    pub fn write(&mut self, lines: &[u8]) -> Result<()> {
        counters::count_output(lines);
        self.write_uncounted(lines)
    }

    /// For lines that are not among the tool's records.
    pub fn write_uncounted(&mut self, lines: &[u8]) -> Result<()> {
        if let Some(names) = self.deferred.take() {
            self.write_header(&names)?;
        }
        if let Some(pipe) = self.fresh_pipe.take_if(|_| self.is_headless && !lines.is_empty()) {
            pipe::note_dropped_header(pipe);
        }
        if self.is_terminal && !lines.is_empty() {
            progress::stop();
        }
        let is_prompt = self.is_watched && !self.is_delayed;
        self.sink
            .write_all(lines)
            .and_then(|()| if is_prompt { self.sink.flush() } else { Ok(()) })
            .with_context(|| format!("cannot write {}", self.name))
    }

    pub fn finish(mut self) -> Result<()> {
        if let Some(names) = self.deferred.take() {
            self.write_header(&names)?;
        }
        let finished =
            self.sink.finish().and_then(|()| self.pending.map_or(Ok(()), PendingFile::publish));
        finished.with_context(|| format!("cannot write {}", self.name))?;
        self.marked.iter().for_each(pipe::clear_mark);
        Ok(())
    }
}

pub fn header_line(names: &Names) -> Vec<u8> {
    // A reader passes over a blank row, and would take the first record for the header.
    let mut line = match names.iter().all(Vec::is_empty) {
        true => Selection::of(0..names.len()).names(&Schema::default()).join(&b'\t'),
        false => names.join(&b'\t'),
    };
    line.push(b'\n');
    line
}
