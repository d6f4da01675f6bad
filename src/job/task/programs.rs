//! Finding the program that a command names.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result};

use super::Attempt;
use crate::exec::OUR_TOOLS;

/// One of [`OUR_TOOLS`], from the same build as this program.
fn our_program(name: &str) -> Option<PathBuf> {
    let path = env::current_exe().ok()?.with_file_name(name);
    (OUR_TOOLS.contains(&name) && path.is_file()).then_some(path)
}

pub fn make_executable(path: &Path) -> io::Result<()> {
    let mode = fs::metadata(path)?.permissions().mode();
    fs::set_permissions(path, fs::Permissions::from_mode(mode | 0o111))
}

impl Attempt<'_> {
    /// Looks in the task's folder, among our own programs, and along `PATH`.
    pub(super) fn find_program(&self, name: &str) -> Result<PathBuf> {
        let on_path = || {
            let path =
                self.variables.get("PATH").map(OsString::from).or_else(|| env::var_os("PATH"))?;
            let mut found =
                env::split_paths(&path).map(|folder| self.folder.join(folder).join(name));
            found.find(|path| !name.contains('/') && crate::sys::file::is_program(path))
        };
        Some(self.folder.join(name))
            .filter(|path| path.is_file())
            .or_else(|| our_program(name))
            .or_else(on_path)
            .with_context(|| {
                format!(
                    "cannot run {name}: there is no such program in the task's folder or on PATH"
                )
            })
    }
}
