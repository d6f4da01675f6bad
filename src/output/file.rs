//! A file that appears under its name whole, or not at all.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use crate::runtime::cleanup::{self, Guard};
use crate::sys::file::{create_unnamed, duplicate_number, give_name};

pub struct PendingFile {
    file: File,
    /// Absolute, with links resolved.
    target: PathBuf,
    place: Place,
}

enum Place {
    /// A device, a FIFO or an open descriptor, which is written directly.
    Target,
    Unnamed,
    /// Where the file system has no unnamed files.
    Hidden(PathBuf, Guard),
}

/// Where `path` leads, even if nothing is there yet. Links under /proc stand for open files,
/// and are left as they are.
pub fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?.components().collect::<PathBuf>();
    for _ in 0..40 {
        if let (Some(folder), Some(name)) = (path.parent(), path.file_name()) {
            path = folder.canonicalize().unwrap_or_else(|_| folder.into()).join(name);
        }
        match fs::read_link(&path) {
            Ok(link) if !path.starts_with("/proc") => path.set_file_name(link),
            _ => return Ok(path),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

/// The descriptor of this process that a result of `follow_links` stands for, as `/dev/stdout` does.
pub fn own_descriptor(target: &Path) -> Option<RawFd> {
    let folder = Path::new("/proc/self/fd").canonicalize().ok()?;
    target.strip_prefix(folder).ok()?.to_str()?.parse().ok()
}

/// Makes something under a fresh hidden name in `folder`, and guards it.
pub(super) fn make_hidden<T>(
    folder: &Path,
    mut make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<((T, PathBuf), Guard)> {
    let made = tempfile::Builder::new()
        .prefix(".mr-")
        .rand_bytes(12)
        .disable_cleanup(true)
        .make_in(folder, |path| Guard::create_at(path, &mut make))?;
    let ((made, guard), path) = made.into_parts();
    Ok(((made, path.to_path_buf()), guard))
}

/// Gives `new` the owner, where that is allowed, and the permissions of what it replaces.
pub(super) fn inherit(new: &File, old: &Metadata) -> io::Result<()> {
    let _ = fchown(new, Some(old.uid()), Some(old.gid()))
        .or_else(|_| fchown(new, None, Some(old.gid())));
    new.set_permissions(old.permissions())
}

impl PendingFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        if let [.., b'/'] | [.., b'/', b'.'] = path.as_os_str().as_bytes() {
            return Err(io::Error::other("it names a folder, but this output is one file"));
        }
        let target = follow_links(path)?;
        let old = target.metadata().ok();
        if old.is_some() {
            let file = match own_descriptor(&target) {
                // Opened afresh, it would not share its offset with the shell's other writers.
                Some(descriptor) => duplicate_number(descriptor)?,
                // This also proves that we may write a file that we are about to replace.
                None => OpenOptions::new().append(true).open(&target)?,
            };
            if target.starts_with("/proc") || !file.metadata()?.is_file() {
                return Ok(PendingFile { file, target, place: Place::Target });
            }
        }
        let folder = target.parent().unwrap_or(&target);
        let (file, place) = match create_unnamed(folder) {
            Ok(file) => (file, Place::Unnamed),
            Err(error) if error.kind() == io::ErrorKind::NotFound && !folder.exists() => {
                return Err(error);
            }
            Err(_) => {
                let ((file, hidden), guard) = make_hidden(folder, |path| File::create_new(path))?;
                (file, Place::Hidden(hidden, guard))
            }
        };
        if let Some(old) = old {
            inherit(&file, &old)?;
        }
        Ok(PendingFile { file, target, place })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn publish(self) -> io::Result<()> {
        cleanup::yield_to_signal();
        if matches!(self.place, Place::Target)
            || (matches!(self.place, Place::Unnamed) && give_name(&self.file, &self.target).is_ok())
        {
            return Ok(());
        }
        // Older data is about to go, so the new must survive a crash.
        self.file.sync_data()?;
        let (hidden, guard) = match self.place {
            Place::Hidden(hidden, guard) => (hidden, guard),
            _ => {
                let folder = self.target.parent().unwrap_or(&self.target);
                let (((), hidden), guard) =
                    make_hidden(folder, |path| give_name(&self.file, path))?;
                (hidden, guard)
            }
        };
        fs::rename(hidden, &self.target)?;
        guard.release();
        Ok(())
    }
}
