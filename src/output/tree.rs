//! Files that are added to a folder, which may hold others. They are written under a hidden name
//! and moved into place once all are complete. None lands outside it, or replaces anything.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempPath;

use super::file::{follow_links, make_hidden};
use crate::runtime::cleanup::{self, Guard};

pub struct PendingTree {
    name: PathBuf,
    target: PathBuf,
    /// Holds only files and folders of our making, so no path in it leads through a link.
    staging: PathBuf,
    _guard: Guard,
}

impl PendingTree {
    pub fn create(path: &Path) -> Result<Self> {
        let create = || {
            let target = follow_links(path)?;
            let home = target.ancestors().find(|folder| folder.exists());
            let (((), staging), _guard) =
                make_hidden(home.unwrap_or(&target), |path| fs::create_dir(path))?;
            io::Result::Ok(PendingTree { name: path.into(), target, staging, _guard })
        };
        create().with_context(|| format!("cannot write {}", path.display()))
    }

    /// Fails if a file of this relative path could not be published.
    pub fn admit(&self, path: &Path) -> Result<()> {
        require_inside(path)?;
        let mut place = self.name.clone();
        let mut parts = path.components().filter(|&part| part != Component::CurDir);
        while let Some(part) = parts.next() {
            place.push(part);
            let Ok(found) = place.symlink_metadata() else {
                break;
            };
            ensure!(
                !found.is_symlink(),
                "{} is a symbolic link, and nothing is written through one",
                place.display()
            );
            if !found.is_dir() || parts.clone().next().is_none() {
                bail!("{} exists, and is not overwritten", place.display());
            }
        }
        Ok(())
    }

    pub fn create_file(&self, path: &Path) -> io::Result<File> {
        require_inside(path)?;
        let path = self.staging.join(path);
        let created = match (File::create_new(&path), path.parent()) {
            (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
                fs::create_dir_all(folder).and_then(|()| File::create_new(&path))
            }
            (created, _) => created,
        };
        created.map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists | ErrorKind::NotADirectory => {
                io::Error::other("another of the files has taken its path")
            }
            _ => error,
        })
    }

    pub fn publish(self) -> Result<()> {
        let parent = self.target.parent().unwrap_or(&self.target);
        fs::create_dir_all(parent)
            .with_context(|| format!("cannot write {}", self.name.display()))?;
        cleanup::uninterrupted(|| merge(&self.staging, &self.target))
    }
}

fn require_inside(path: &Path) -> io::Result<()> {
    let is_downward = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    if !path.components().all(is_downward) {
        return Err(io::Error::other("its path leads outside the folder"));
    } else if path.file_name().is_none() {
        return Err(io::Error::other("its path names no file"));
    }
    Ok(())
}

/// Moves a file or folder to `target`; into it, if that is a folder and not a link to one.
fn merge(staged: &Path, target: &Path) -> Result<()> {
    let context = || format!("cannot write {}", target.display());
    if !staged.is_dir() {
        let moved = TempPath::try_from_path(staged)?.persist_noclobber(target);
        return moved.map_err(|failure| failure.error).with_context(context);
    } else if !target.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        return fs::rename(staged, target).with_context(context);
    }
    let entries: Vec<_> = fs::read_dir(staged)?.collect::<io::Result<_>>()?;
    entries.iter().try_for_each(|entry| merge(&entry.path(), &target.join(entry.file_name())))
}
