//! The Hadoop that is installed here.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};

use crate::sys::file::is_program;

/// Where Apache, Bigtop, Cloudera and Hortonworks put the Streaming jar, from Hadoop's home.
const JAR_FOLDERS: [&str; 6] = [
    "share/hadoop/tools/lib",
    ".",
    "../hadoop-mapreduce",
    "../lib/hadoop-mapreduce",
    "lib/hadoop-mapreduce",
    "../hadoop-mapreduce-client",
];

pub struct Hadoop {
    pub program: PathBuf,
    pub streaming_jar: PathBuf,
}

fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn streaming_jar_in(folder: &Path) -> Option<PathBuf> {
    let paths = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
    let is_jar = |name: &str| name.starts_with("hadoop-streaming") && name.ends_with(".jar");
    // Its tests and sources have longer names.
    paths
        .filter(|path| path.file_name().is_some_and(|name| is_jar(&name.to_string_lossy())))
        .min_by_key(|path| path.as_os_str().len())
}

impl Hadoop {
    pub fn find() -> Result<Self> {
        let (home, path) = (path_in("HADOOP_HOME"), env::var_os("PATH").unwrap_or_default());
        let folders = home.iter().map(|home| home.join("bin")).chain(env::split_paths(&path));
        let program =
            folders.map(|folder| folder.join("hadoop")).find(|path| is_program(path)).context(
                "no Hadoop was found: set HADOOP_HOME, or put `hadoop` on PATH; \
             or leave out --engine hadoop to run the job on this machine",
            )?;
        let real = program.canonicalize()?;
        let homes =
            [home, path_in("HADOOP_MAPRED_HOME"), real.ancestors().nth(2).map(PathBuf::from)];
        let mut folders =
            homes.iter().flatten().flat_map(|home| JAR_FOLDERS.map(|folder| home.join(folder)));
        let streaming_jar = path_in("HADOOP_STREAMING_JAR")
            .or_else(|| folders.find_map(|folder| streaming_jar_in(&folder)))
            .with_context(|| {
                format!(
                    "no hadoop-streaming jar was found for {}: name it in HADOOP_STREAMING_JAR",
                    program.display()
                )
            })?;
        Ok(Self { program, streaming_jar })
    }

    /// For a command that is to be run elsewhere.
    pub fn placeholder() -> Self {
        Self { program: "hadoop".into(), streaming_jar: "hadoop-streaming.jar".into() }
    }

    /// `settings` are the options that say which cluster it is on.
    pub fn kill(&self, job: &str, settings: &[String]) -> Result<()> {
        let mapred = self.program.with_file_name("mapred");
        let mut command = Command::new(if is_program(&mapred) { &mapred } else { &self.program });
        command.arg("job").args(settings).args(["-kill", job]);
        let status = command.stdin(Stdio::null()).stdout(io::stderr()).status();
        ensure!(
            status.is_ok_and(|status| status.success()),
            "{job} may still be running: try `mapred job -kill {job}`"
        );
        Ok(())
    }
}
