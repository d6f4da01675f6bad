//! Turns the paths on a command line into the list of sources to read.

use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, bail};
use walkdir::{DirEntry, WalkDir};

use crate::format::codec::Codec;
use crate::format::foreign_suffix;
use crate::format::seq::packed::Member;
use crate::record::notices;
use crate::sys::file::duplicate;

/// One file or pipe, or a member of a packed file.
#[derive(Clone, Default)]
pub struct Source {
    /// `-` for standard input.
    pub path: PathBuf,
    /// `None` unless it is a regular file.
    pub size: Option<u64>,
    /// Read in place of `path`, from its current offset.
    pub file: Option<Arc<File>>,
    /// Read in place of `path`, which is then only a name; `size` is then a rough one.
    pub member: Option<Arc<Member>>,
    /// It is a copy of a pipe whose writer dropped the header.
    pub is_headless: bool,
}

impl Source {
    /// Its path. In a map task, standard input stands for the task's file.
    pub fn origin(&self) -> &Path {
        static TASK_FILE: LazyLock<Option<PathBuf>> =
            LazyLock::new(|| std::env::var_os("mapreduce_map_input_file").map(PathBuf::from));
        TASK_FILE.as_deref().filter(|_| self.path == Path::new("-")).unwrap_or(&self.path)
    }

    /// For messages.
    pub fn name(&self) -> String {
        if let Some(member) = &self.member {
            member.name()
        } else if self.path == Path::new("-") {
            "standard input".into()
        } else {
            self.path.display().to_string()
        }
    }

    pub(super) fn require_readable(&self) -> Result<()> {
        if let Some(kind) = foreign_suffix(&self.path) {
            bail!(
                "{}: .{kind} files cannot be read; export or unpack the data as CSV or TSV",
                self.name()
            );
        }
        Ok(())
    }
}

pub fn sources(paths: &[PathBuf]) -> Result<Vec<Source>> {
    let output = duplicate(std::io::stdout()).and_then(|file| file.metadata()).ok();
    let mut sources: Vec<Source> = Vec::new();
    let mut add = |path: PathBuf, metadata: Metadata, file: Option<File>| {
        let source = Source {
            is_headless: false,
            path,
            size: metadata.is_file().then_some(metadata.len()),
            file: file.map(Arc::new),
            member: None,
        };
        let is_output =
            |output: &Metadata| (output.dev(), output.ino()) == (metadata.dev(), metadata.ino());
        if metadata.is_file() && output.as_ref().is_some_and(is_output) {
            bail!(
                "{}: this input is also standard output; use -o to replace an input",
                source.name()
            );
        }
        source.require_readable()?;
        sources.push(source);
        Ok(())
    };

    let mut has_standard_input = false;
    for path in paths.iter().cloned().chain(paths.is_empty().then(|| "-".into())) {
        if path == Path::new("-") {
            // A second mention would find it at its end.
            if !std::mem::replace(&mut has_standard_input, true) {
                let file = duplicate(std::io::stdin()).context("standard input")?;
                add(path, file.metadata()?, Some(file))?;
            }
            continue;
        }
        let metadata = path.metadata().with_context(|| path.display().to_string())?;
        if !metadata.is_dir() {
            add(path, metadata, None)?;
            continue;
        }
        // Links are followed, as they are where they are named; hidden ones may well dangle.
        let walk = WalkDir::new(&path).follow_links(true).min_depth(1).sort_by_file_name();
        for entry in walk.into_iter().filter_entry(is_data) {
            let entry = match entry {
                Err(error)
                    if error.depth() > 0
                        && error.path().is_some_and(is_hidden)
                        && !error.path().is_some_and(Path::is_dir) =>
                {
                    continue;
                }
                entry => entry?,
            };
            if !entry.file_type().is_dir() {
                let metadata =
                    entry.path().metadata().with_context(|| entry.path().display().to_string())?;
                add(entry.into_path(), metadata, None)?;
            }
        }
    }
    notice_compressed_twin(&sources);
    Ok(sources)
}

/// `gzip -k` leaves the same data twice, under names that are listed one after the other.
fn notice_compressed_twin(sources: &[Source]) {
    let is_twin = |[plain, packed]: &&[Source; 2]| {
        Codec::from_suffix(&packed.path).is_some() && packed.path.with_extension("") == plain.path
    };
    if let Some([plain, packed]) = sources.array_windows().find(is_twin) {
        notices::add(format!("both {} and {} were read", plain.name(), packed.name()));
    }
}

/// Hadoop's rule for names that are no data.
pub fn is_hidden(path: &Path) -> bool {
    matches!(path.file_name().map(OsStrExt::as_bytes), Some([b'_' | b'.', ..]))
}

fn is_data(entry: &DirEntry) -> bool {
    !is_passed_over(entry.path(), entry.file_type().is_dir())
}

fn is_passed_over(path: &Path, is_folder: bool) -> bool {
    let is_hive_partition = |name: &OsStr| is_folder && name.as_bytes().contains(&b'=');
    is_hidden(path) && !path.file_name().is_some_and(is_hive_partition)
}

/// Whether listing a folder would leave this file out, short of a path that `is_named`.
pub fn is_left_out(file: &Path, is_named: impl Fn(&Path) -> bool) -> bool {
    file.ancestors()
        .take_while(|path| !is_named(path))
        .any(|path| is_passed_over(path, path != file))
}
