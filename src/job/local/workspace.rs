//! The folders in which commands work.
//!
//! As on a cluster, each attempt has one to itself, so that scratch files cannot clash. It holds
//! links to the shipped files and, as in Hadoop's local mode, to those of the current folder.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{self, Component, Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use anyhow::{Context, Result};
use itertools::Itertools;
use walkdir::WalkDir;

use crate::format::codec::Codec;
use crate::job::task::make_executable;
use crate::job::{Job, Shipped};
use crate::runtime::Resources;
use crate::runtime::cleanup::{Guard, Litter};
use crate::runtime::driver::{self, Limits, POISON};
use crate::sys::file::is_program;

/// A larger shipped file is linked, unless it is a program.
const LARGEST_COPIED: u64 = 8 << 20;

/// Where each name of a folder leads.
type Links = BTreeMap<OsString, PathBuf>;

#[derive(Default)]
pub struct Workspace {
    /// `None` for a job that runs no command.
    root: Option<(PathBuf, Guard)>,
    /// As many of the current folder's parents as the commands name with `..`, then itself: the
    /// name of each, and what it holds.
    levels: Vec<(OsString, Links)>,
    /// Folders that their last attempt left as it found them.
    spare: Mutex<Vec<PathBuf>>,
}

impl Workspace {
    pub fn new(job: &Job, resources: &Resources) -> Result<Self> {
        let commands = job.commands().collect_vec();
        if commands.is_empty() {
            return Ok(Self::default());
        }
        let root = Guard::create(|| {
            let mut builder = tempfile::Builder::new();
            let private = builder.prefix("mr-run-").permissions(Permissions::from_mode(0o700));
            let root = private.tempdir_in(path::absolute(&resources.temp_dir)?)?.keep();
            Ok((root.clone(), Litter::Path(root)))
        });
        let root = root.with_context(|| {
            format!("cannot work in {} (-T names another folder)", resources.temp_dir.display())
        })?;

        let steps_up =
            |word: &String| word.matches("../").count() + usize::from(word.ends_with(".."));
        let depth = commands.iter().copied().flatten().map(steps_up).max().unwrap_or(0);
        let current = std::env::current_dir()?;
        let level = |folder: &Path| {
            (folder.file_name().unwrap_or("root".as_ref()).into(), links_to(folder))
        };
        let mut levels: Vec<(OsString, Links)> =
            current.ancestors().take(depth + 1).map(level).collect();
        levels.reverse();
        for index in 1..levels.len() {
            let name = levels[index].0.clone();
            levels[index - 1].1.remove(&name);
        }
        let programs = commands.iter().filter_map(|words| plain_name(&words[0])).collect_vec();
        let (_, links) = levels.last_mut().expect("the current folder is one");
        ship(job, &programs, &root.0.join("shipped"), links)?;
        Ok(Self { root: Some(root), levels, spare: Mutex::default() })
    }

    pub fn lend(&self) -> io::Result<PathBuf> {
        let Some((root, _)) = &self.root else {
            return Ok(PathBuf::new());
        };
        if let Some(folder) = self.spare.lock().expect(POISON).pop() {
            return Ok(folder);
        }
        let mut folder = tempfile::Builder::new().prefix("task-").tempdir_in(root)?.keep();
        for (depth, (name, links)) in self.levels.iter().enumerate() {
            // No command can name the outermost level.
            if depth > 0 {
                folder.push(name);
                fs::create_dir(&folder)?;
            }
            links.iter().try_for_each(|(name, target)| symlink(target, folder.join(name)))?;
        }
        // Any change will show, however coarse the clock.
        File::open(&folder)?.set_modified(SystemTime::UNIX_EPOCH)?;
        Ok(folder)
    }

    pub fn give_back(&self, folder: &Path) {
        if folder
            .metadata()
            .and_then(|found| found.modified())
            .is_ok_and(|time| time == SystemTime::UNIX_EPOCH)
        {
            self.spare.lock().expect(POISON).push(folder.into());
        } else if let Some(own) = folder.ancestors().take(self.levels.len()).last() {
            // What is left goes at the end of the job.
            let _ = fs::remove_dir_all(own);
        }
    }
}

impl Drop for Workspace {
    /// Each thread has left a folder of links. The guard would remove them one after another.
    fn drop(&mut self) {
        let folders = self.spare.get_mut().expect(POISON);
        let limits = Limits { threads: folders.len(), window: usize::MAX };
        let remove = |(): &mut (), folder, (): &mut ()| Ok(fs::remove_dir_all(folder)?);
        let _ = driver::each(folders.iter(), limits, || (), remove, |()| Ok(()));
    }
}

/// A folder that cannot be listed has nothing to offer.
fn links_to(folder: &Path) -> Links {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| (entry.file_name(), entry.path())).collect()
}

/// The name of a program that would be in the task's folder itself.
fn plain_name(program: &str) -> Option<&str> {
    let parts = Path::new(program).components().filter(|part| *part != Component::CurDir);
    parts.exactly_one().ok()?.as_os_str().to_str()
}

/// Gathers the shipped files in `folder`, where scripts find each other, and adds them to `links`.
fn ship(job: &Job, programs: &[&str], folder: &Path, links: &mut Links) -> Result<()> {
    let mut files = job.shipped.clone();
    // Hadoop would change the mode of the user's own file.
    for &name in programs.iter().unique() {
        let path = Path::new(name);
        if path.is_file() && !is_program(path) && files.iter().all(|file| file.name != name) {
            files.push(Shipped { source: name.into(), name: name.into(), unpack: false });
        }
    }
    if files.is_empty() {
        return Ok(());
    }
    fs::create_dir(folder)?;
    for file in &files {
        let (source, target) = (Path::new(job.local_path(&file.source)?), folder.join(&file.name));
        let placed = place(source, &target, file.unpack, programs.contains(&&*file.name));
        placed.with_context(|| format!("cannot ship {}", file.source))?;
        links.insert(file.name.clone().into(), target);
    }
    for (name, target) in links.iter().filter(|(_, target)| !target.starts_with(folder)) {
        symlink(target, folder.join(name))?;
    }
    Ok(())
}

/// As on a cluster, what is copied or unpacked can be run.
fn place(source: &Path, target: &Path, unpacks: bool, is_program: bool) -> Result<()> {
    let (name, found) = (source.to_string_lossy().to_lowercase(), source.metadata()?);
    let is_archive =
        |suffixes: &[&str]| unpacks && suffixes.iter().any(|suffix| name.ends_with(suffix));
    if is_archive(&[".zip", ".jar"]) {
        zip::ZipArchive::new(File::open(source)?)?.extract(target)?;
    } else if is_archive(&[".tar", ".tar.gz", ".tgz"]) {
        let mut bytes: Box<dyn Read + Send> = Box::new(File::open(source)?);
        if !name.ends_with(".tar") {
            bytes = Codec::Gzip.decoder(bytes, 1)?;
        }
        tar::Archive::new(&mut bytes).unpack(target)?;
        // The checksum comes last.
        io::copy(&mut bytes, &mut io::sink())?;
    } else if found.is_file() && (is_program || found.len() <= LARGEST_COPIED) {
        fs::copy(source, target)?;
    } else {
        return Ok(symlink(path::absolute(source)?, target)?);
    }
    for entry in WalkDir::new(target) {
        let entry = entry?;
        if entry.file_type().is_file() {
            make_executable(entry.path())?;
        } else if entry.file_type().is_dir() {
            // A read-only folder could not be removed.
            fs::set_permissions(entry.path(), Permissions::from_mode(0o700))?;
        }
    }
    Ok(())
}
