//! The files to pack, and the paths that they are stored under.

use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use walkdir::WalkDir;

use crate::format::has_extension;
use crate::format::seq::packed::MAX_MEMBER;
use crate::record::notices;

pub struct Entry {
    pub path: PathBuf,
    pub name: PathBuf,
    pub size: u64,
    pub modified: i64,
}

/// A path as it was given; just its last part, if it is absolute or leads upwards.
pub fn stored_name(path: &Path) -> PathBuf {
    let parts = path.components().filter(|&part| part != Component::CurDir);
    if parts.clone().all(|it| matches!(it, Component::Normal(_))) {
        parts.collect()
    } else {
        path.file_name().unwrap_or_default().into()
    }
}

pub fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    (one.dev(), one.ino()) == (other.dev(), other.ino())
}

/// In the order in which the filters read the same paths. `output` is what is about to be replaced.
pub fn entries(paths: &[PathBuf], output: Option<&Metadata>) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for root in paths {
        root.metadata().with_context(|| root.display().to_string())?;
        let root_name = stored_name(root);
        for found in WalkDir::new(root).follow_links(true).sort_by_file_name() {
            let found = found?;
            let (path, shown) = (found.path(), found.path().display());
            let metadata = path.metadata().with_context(|| shown.to_string())?;
            if metadata.is_dir() {
                continue;
            } else if output.is_some_and(|output| is_same_file(output, &metadata)) {
                ensure!(
                    found.depth() > 0 && has_extension(path, "seq"),
                    "{shown}: this input is also the output"
                );
                notices::add(format!("left out {shown}, which is the output"));
                continue;
            }
            ensure!(metadata.is_file(), "{shown}: only regular files can be packed");
            ensure!(
                metadata.len() <= MAX_MEMBER,
                "{shown}: it has {} bytes, and a SequenceFile holds less than 2 GiB in a record",
                metadata.len()
            );
            entries.push(Entry {
                name: root_name.iter().chain(path.strip_prefix(root)?).collect(),
                path: path.into(),
                size: metadata.len(),
                modified: metadata.mtime(),
            });
        }
    }
    if paths.len() > 1 {
        require_distinct(&entries)?;
    }
    Ok(entries)
}

/// What could not be unpacked is not packed.
fn require_distinct(entries: &[Entry]) -> Result<()> {
    let clash = |one: &Entry, other: &Entry| {
        bail!(
            "{} and {} would both be stored as {}: name each once, from a folder above them all",
            one.path.display(),
            other.path.display(),
            one.name.display()
        )
    };
    let mut by_name = HashMap::new();
    for entry in entries {
        if let Some(earlier) = by_name.insert(entry.name.as_path(), entry) {
            return clash(earlier, entry);
        }
    }
    for entry in entries {
        let mut folders = entry.name.ancestors().skip(1);
        if let Some(file) = folders.find_map(|folder| by_name.get(folder)) {
            return clash(file, entry);
        }
    }
    Ok(())
}
