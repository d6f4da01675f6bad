//! A scratch folder in which shell commands find our programs, and `$DATA` is `tests/data`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use assert_cmd::Command;
use assert_cmd::assert::Assert;
use bstr::{BString, ByteSlice};
use predicates::str::contains;

/// Options that put block boundaries everywhere, and make a few kilobytes spill.
pub const TINY: &str = "--block-size 64 -S 4K -j 3";

pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Sandbox(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> BString {
        std::fs::read(self.path(name)).unwrap().into()
    }

    /// `script`, under `bash -o pipefail` in the C locale.
    pub fn command(&self, script: &str) -> std::process::Command {
        let programs = Path::new(env!("CARGO_BIN_EXE_mr-map")).parent().unwrap();
        let mut bash = std::process::Command::new("bash");
        bash.args(["-o", "pipefail", "-c", script]).current_dir(self.0.path());
        bash.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
        bash.env("DATA", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data")).env("LC_ALL", "C");
        bash
    }

    pub fn run(&self, script: &str) -> Assert {
        Command::from_std(self.command(script))
            .timeout(Duration::from_secs(120))
            .assert()
            .append_context("script", script.to_owned())
    }

    /// The output of a script that must succeed.
    pub fn output(&self, script: &str) -> BString {
        self.run(script).success().get_output().stdout.as_bstr().into()
    }

    /// Asserts that `script` ends with `status`, and with `message` on standard error.
    #[track_caller]
    pub fn fails(&self, script: &str, status: i32, message: &str) {
        self.run(script).code(status).stderr(contains(message));
    }
}

/// What `script` prints, given `input` on standard input.
pub fn filter(script: &str, input: impl AsRef<[u8]>) -> BString {
    Sandbox::new().write("in", input).output(&format!("cat in | {script}"))
}

/// Asserts that `script`, given `input`, ends with `status` and `message`.
#[track_caller]
pub fn refuses(script: &str, input: impl AsRef<[u8]>, status: i32, message: &str) {
    Sandbox::new().write("in", input).fails(&format!("exec <in; {script}"), status, message);
}
