//! The command of `--exec`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{ChildStdout, Command, ExitStatus};
use std::time::Duration;

use anyhow::{Result, bail};
use itertools::Itertools;
use signal_hook::consts::SIGPIPE;

use super::our_tools::{OurCommand, commands};
use super::plain::Plain;
use super::{Child, Crew, Feed};
use crate::record::NumberReader;
use crate::runtime::{Resources, threads};
use crate::sys::pipe;
use crate::usage;

/// Beside a command that takes longer, the cost of threads does not count.
const BRIEF: Duration = Duration::from_millis(3);

#[derive(Clone)]
pub struct Shell {
    pub script: String,
    ok_statuses: Vec<u8>,
    plain: Option<Plain>,
}

impl Shell {
    pub fn new(script: String, ok_statuses: Vec<u8>) -> Self {
        Shell { plain: Plain::of(&script), script, ok_statuses }
    }

    /// For a script that is to run several times, where `variable` may tell the runs apart.
    pub fn refuse_shared_file(&self, variable: Option<&str>) -> Result<()> {
        let ways = ["$$", "$(", "`", "BASHPID", "RANDOM", "read "];
        let commands = commands(&self.script);
        let ours = commands.iter().filter_map(|words| OurCommand::of(words));
        if let Some(path) = ours.flat_map(OurCommand::written_files).next()
            && !ways.into_iter().chain(variable).any(|way| self.script.contains(way))
        {
            usage!("each run of the command would replace {path}: put $$ in its name");
        }
        Ok(())
    }

    /// For a script whose runs get records from anywhere in the input, and no header.
    pub fn refuse_taking_top(&self) -> Result<()> {
        let commands = commands(&self.script);
        let first = commands.first().and_then(|words| OurCommand::of(words));
        if first
            .filter(|it| !it.names_input())
            .is_some_and(|it| it.skips_lines() || it.reads_header(false))
        {
            usage!(
                "each run of the command would take a record for a header or a title: give -H, \
                 --drop-header or --skip before --exec, and not inside it"
            );
        }
        Ok(())
    }

    /// One run of the script, within `share`. Its standard error is ours.
    pub fn command(&self, share: &Resources, gets_header: bool, reader: &NumberReader) -> Command {
        let mut command = self.plain.as_ref().map_or_else(|| self.bash(), Plain::command);
        command.env("MR_MEMORY", format!("{}K", share.memory.div_ceil(1024)));
        command.env("MR_THREADS", share.threads.to_string());
        command.env("MR_HEADER", if gets_header { "1" } else { "0" });
        command.env("MR_MISSING", OsString::from_vec(reader.spellings().join(&b'\n')));
        command.env("TMPDIR", &share.temp_dir);
        command
    }

    fn bash(&self) -> Command {
        let mut command = Command::new("bash");
        command.args(["-o", "pipefail", "-c", "--"]);
        // A trap keeps bash from becoming a lone command, so it is set only where it can matter.
        if self.script.contains('|') {
            // On the script's first line, so that bash's messages number the lines as the user does.
            command.arg(format!("trap \"$MR_EXIT_TRAP\" EXIT; {}", self.script));
            command.env("MR_EXIT_TRAP", self.exit_trap());
        } else {
            command.arg(&self.script);
        }
        command
    }

    /// `pipefail` gives the last status that is not 0, so a harmless one can hide an earlier stage's
    /// crash. Where the script ends with such a pipeline, this exits with the crash's status.
    fn exit_trap(&self) -> String {
        let harmless = format!("0|{}|{}", 128 + SIGPIPE, self.ok_statuses.iter().format("|"));
        format!(
            r#"set -- $? "${{PIPESTATUS[@]}}"
            case $1 in 0) ;; {harmless})
                [[ " ${{@:2}} " != *" $1 "* ]] ||
                    for stage; do case $stage in {harmless}) ;; *) exit "$stage"; esac; done
            esac"#
        )
    }

    /// Runs `command` to its end, with `feed` writing its input, which is of `size` bytes if that is
    /// known, and `drain` reading all its output. A failure stops the crew; `task` says in the
    /// message what the command was working on.
    pub fn run(
        &self,
        crew: &Crew,
        task: &str,
        command: &mut Command,
        size: Option<u64>,
        feed: impl FnOnce(&mut Feed) -> Result<()> + Send,
        drain: impl FnOnce(ChildStdout) -> Result<()> + Send,
    ) -> Result<()> {
        let (mut child, mut input, output) = crew.watch(crew.spawn(command))?;
        let fits = size.is_some_and(|size| input.holds(size));
        let feed = || crew.watch(feed(&mut input)).map(|()| input.finish());
        if !fits {
            return std::thread::scope(|scope| {
                let fed = threads::spawn(scope, feed);
                self.supervise(crew, task, child, || drain(output))
                    .and(fed.join().expect("a panic ends the process"))
            });
        }
        // Where neither pipe can block, two threads would take as long as a small command does.
        feed()?;
        if !pipe::loses_writers(&output, BRIEF) {
            return self.supervise(crew, task, child, || drain(output));
        }
        crew.watch(drain(output))?;
        self.wait(crew, task, &mut child).map(|()| child.release())
    }

    /// Like `run`, for a child that the caller has spawned, and feeds.
    pub fn supervise(
        &self,
        crew: &Crew,
        task: &str,
        mut child: Child,
        drain: impl FnOnce() -> Result<()> + Send,
    ) -> Result<()> {
        std::thread::scope(|scope| {
            // Draining on another thread lets a failure be seen while a straggler holds the pipe.
            let drained = threads::spawn(scope, || crew.watch(drain()));
            self.wait(crew, task, &mut child).and(drained.join().expect("a panic ends the process"))
        })?;
        child.release();
        Ok(())
    }

    fn wait(&self, crew: &Crew, task: &str, child: &mut Child) -> Result<()> {
        crew.watch(child.wait().map_err(Into::into).and_then(|status| self.judge(task, status)))
    }

    fn judge(&self, task: &str, status: ExitStatus) -> Result<()> {
        // We read all the output, so a broken pipe was inside the script, as in `sort | head`.
        let ending = match (status.code(), status.signal()) {
            (Some(code), _)
                if code == 128 + SIGPIPE || self.ok_statuses.contains(&(code as u8)) =>
            {
                return Ok(());
            }
            (Some(code), _) => format!("failed with status {code}"),
            (None, signal) => format!("was killed by signal {}", signal.unwrap_or_default()),
        };
        bail!("{task}: the command {ending}: {}", self.script)
    }
}
