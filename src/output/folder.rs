//! A job's output folder. It is filled under a hidden name, synced, given its `_SUCCESS`, and only
//! then moved into place.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use walkdir::{DirEntry, WalkDir};

use super::file::{follow_links, inherit, make_hidden};
use crate::format::codec::Codec;
use crate::record::notices;
use crate::runtime::cleanup::{self, Guard};
use crate::sys::file::{exchange, is_writable, sync_file_system};

const SUCCESS: &str = "_SUCCESS";
/// Past this many files, one sync of the file system is quicker than one for each.
pub const FEW_FILES: usize = 64;

pub struct PendingFolder {
    name: PathBuf,
    target: PathBuf,
    staging: PathBuf,
    overwrites: bool,
    guard: Guard,
}

impl PendingFolder {
    /// Fails at once unless `path` is absent or empty, or holds a job's output and may be replaced.
    pub fn create(path: &Path, overwrites: bool) -> Result<Self> {
        let create = || {
            let target = follow_links(path)?;
            let target = target.canonicalize().unwrap_or(target);
            check_replaceable(&target, overwrites, None)?;
            let home = if must_stay(&target) {
                Some(&*target)
            } else {
                target.ancestors().skip(1).find(|folder| folder.exists())
            };
            let (((), staging), guard) =
                make_hidden(home.unwrap_or(&target), |path| fs::create_dir(path))?;
            if let Ok(old) = target.metadata() {
                inherit(&File::open(&staging)?, &old)?;
            }
            anyhow::Ok(PendingFolder { name: path.into(), target, staging, overwrites, guard })
        };
        create().with_context(|| path.display().to_string())
    }

    /// Where to put the files.
    pub fn staging(&self) -> &Path {
        &self.staging
    }

    pub fn publish(self) -> Result<()> {
        self.publish_marked(true)
    }

    /// Like `publish`, with `_SUCCESS` only if `is_marked`.
    pub fn publish_marked(self, is_marked: bool) -> Result<()> {
        let published = self
            .seal(is_marked)
            .map_err(Into::into)
            .and_then(|()| cleanup::uninterrupted(|| self.move_into_place()));
        // The staging folder is gone, empty, or now holds the old output.
        drop(self.guard);
        published.with_context(|| self.name.display().to_string())
    }

    fn seal(&self, is_marked: bool) -> io::Result<()> {
        let entries: Vec<DirEntry> = WalkDir::new(&self.staging)
            .into_iter()
            .take(FEW_FILES + 1)
            .collect::<Result<_, _>>()?;
        if entries.len() > FEW_FILES {
            sync_file_system(&File::open(&self.staging)?)?;
        } else {
            entries.iter().try_for_each(|entry| File::open(entry.path())?.sync_all())?;
        }
        if is_marked {
            File::create(self.staging.join(SUCCESS))?;
        }
        Ok(())
    }

    fn move_into_place(&self) -> Result<()> {
        let (staging, target) = (&self.staging, &self.target);
        // Another job may have finished first.
        let is_occupied = check_replaceable(target, self.overwrites, Some(staging))?;
        if is_occupied {
            self.notice_lost_values();
        }
        let parent = target.parent().unwrap_or(target);
        if staging.starts_with(target) {
            self.move_files()?;
        } else if !is_occupied {
            fs::create_dir_all(parent)?;
            fs::rename(staging, target).context("cannot move the output into place")?;
        } else if exchange(staging, target).is_err() {
            let old = staging.with_extension("old");
            fs::rename(target, &old)?;
            fs::rename(staging, target).inspect_err(|_| drop(fs::rename(&old, target)))?;
            fs::rename(old, staging)?;
        }
        // The output is complete and in place; a parent that we may not read cannot be synced.
        let _ = File::open(parent).and_then(|parent| parent.sync_all());
        Ok(())
    }

    /// Hive would replace only the folders for which there are new records.
    fn notice_lost_values(&self) {
        let old = WalkDir::new(&self.target).min_depth(1).sort_by_file_name().into_iter();
        let folders = old.filter_entry(|it| it.file_type().is_dir() && it.path() != self.staging);
        let mut lost = folders.flatten().filter_map(|folder| {
            let value = folder.path().strip_prefix(&self.target).ok()?;
            (!self.staging.join(value).exists()).then(|| self.name.join(value))
        });
        if let Some(first) = lost.next() {
            let (first, others) = (first.display(), lost.count());
            let others = if others > 0 { &format!(", and {others} more") } else { "" };
            notices::add(format!("--overwrite removed {first}{others}: no record went there"));
        }
    }

    /// For a folder that must stay: `_SUCCESS` is the first to go and the last to come.
    fn move_files(&self) -> io::Result<()> {
        let listing = |folder: &Path| -> io::Result<Vec<PathBuf>> {
            let mut paths: Vec<PathBuf> =
                fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
            paths.retain(|path| *path != self.staging);
            if let Some(at) = paths.iter().position(|path| path.ends_with(SUCCESS)) {
                paths.swap(0, at);
            }
            Ok(paths)
        };
        for old in listing(&self.target)? {
            if old.is_dir() { fs::remove_dir_all(old)? } else { fs::remove_file(old)? }
        }
        for new in listing(&self.staging)?.iter().rev() {
            fs::rename(new, self.target.join(new.file_name().unwrap_or_default()))?;
        }
        Ok(())
    }
}

/// Whether the folder cannot be swapped for another: it is a mount point or the working folder,
/// or its parent is read-only.
fn must_stay(folder: &Path) -> bool {
    let (Ok(own), Some(parent)) = (folder.metadata(), folder.parent()) else {
        return folder.exists();
    };
    parent.metadata().is_ok_and(|above| above.dev() != own.dev())
        || std::env::current_dir().is_ok_and(|current| current == folder)
        || !is_writable(parent)
}

/// Whether `target` holds output that is to be replaced. Anything else in it is an error.
fn check_replaceable(target: &Path, overwrites: bool, staging: Option<&Path>) -> Result<bool> {
    match target.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
        Ok(found) if !found.is_dir() => bail!("the output exists, and is not a folder"),
        Err(error) => return Err(error.into()),
        Ok(_) => {}
    }
    let walk = WalkDir::new(target)
        .min_depth(1)
        .into_iter()
        .filter_entry(|entry| Some(entry.path()) != staging);
    let mut is_occupied = false;
    for entry in walk {
        let entry = entry?;
        if !overwrites {
            bail!("the output folder exists, and is not empty");
        } else if !is_job_output(&entry) {
            bail!("not overwritten, because {} is not a job's output", entry.path().display());
        }
        is_occupied = true;
    }
    if is_occupied && !target.join(SUCCESS).exists() {
        bail!("not overwritten, because it has no {SUCCESS}, as a job's output does");
    }
    Ok(is_occupied)
}

fn is_job_output(entry: &DirEntry) -> bool {
    let name = entry.file_name().as_bytes();
    if entry.file_type().is_dir() {
        return name.contains(&b'=');
    }
    // Hadoop keeps a checksum file beside each local file.
    let name = name.strip_prefix(b".").and_then(|name| name.strip_suffix(b".crc")).unwrap_or(name);
    let name = Path::new(OsStr::from_bytes(name));
    let name =
        if Codec::from_suffix(name).is_some() { name.with_extension("") } else { name.into() };
    let name = name.as_os_str().as_bytes();
    let name = name.strip_suffix(b".csv").or(name.strip_suffix(b".seq")).unwrap_or(name);
    let stem = name.trim_end_with(|c| c.is_ascii_digit());
    let is_part = name.len() - stem.len() >= 5
        && (stem == b"part-" || stem.ends_with(b"-r-") || stem.ends_with(b"-m-"));
    entry.file_type().is_file() && (is_part || name == SUCCESS.as_bytes())
}
