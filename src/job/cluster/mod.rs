//! The cluster engine: the job goes to a real Hadoop, as a Streaming job.
//!
//! What Streaming cannot do itself is done in its tasks, by a copy of `mr-run` that is shipped with
//! the job and stands in for the commands.

mod cargo;
mod command_line;
mod in_task;
mod install;

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Context, Result};
use bstr::ByteSlice;

pub use in_task::{Duty, run_in_task, task_arguments};

use super::{Args, Failed};
use crate::record::notices;
use crate::runtime::{cleanup, progress};
use crate::sys::signal;
use command_line::{CANNOT_RUN, CommandLine};
use install::Hadoop;

/// Hadoop's client names the job in this line, just before it submits it.
const SUBMITTING: &str = "Submitting tokens for job: ";

/// Prints the command that `submit` would run.
pub fn print_command(args: &Args) -> Result<()> {
    let line = CommandLine::new(args)?;
    let hadoop = Hadoop::find().unwrap_or_else(|error| {
        notices::add(format!("{error:#}"));
        Hadoop::placeholder()
    });
    let start =
        [hadoop.program.to_string_lossy(), "jar".into(), hadoop.streaming_jar.to_string_lossy()];
    let words = start.iter().map(AsRef::as_ref).chain(line.words());
    writeln!(io::stdout(), "{}", shell_words::join(words))?;
    if let Some(links) = line.links {
        notices::add(format!("the command needs the links in {}", links.keep().display()));
    }
    Ok(())
}

/// What the client's log has told.
#[derive(Default)]
struct Seen {
    job: Option<String>,
    cannot_run: bool,
    has_failed_task: bool,
}

/// Runs the job to its end, and passes on the client's log. A signal kills the job.
pub fn submit(args: &Args, is_quiet: bool) -> Result<()> {
    let hadoop = Hadoop::find()?;
    let mut signals = cleanup::ending_signals()?;
    let line = CommandLine::new(args)?;
    let (log, writer) = io::pipe()?;
    let mut client = Command::new(&hadoop.program)
        .arg("jar")
        .arg(&hadoop.streaming_jar)
        .args(line.words())
        .env("HADOOP_ROOT_LOGGER", if args.verbose { "DEBUG,console" } else { "INFO,console" })
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()
        .with_context(|| format!("cannot run {}", hadoop.program.display()))?;

    let (group, watching) = (client.id(), signals.handle());
    let (seen, status, received) = thread::scope(|scope| {
        let received =
            scope.spawn(|| signals.forever().next().inspect(|_| signal::stop_groups(&[group])));
        let (seen, status) = (follow(BufReader::new(log), is_quiet), client.wait());
        watching.close();
        (seen, status, received.join().expect("a panic ends the process"))
    });
    let job = seen.job.filter(|job| !job.starts_with("job_local"));
    if let Some(number) = received {
        if let Some(Err(error)) = job.map(|job| hadoop.kill(&job, &line.settings)) {
            progress::write_above(format!("mr-run: {error:#}\n").as_bytes());
        }
        drop(line);
        signal::die_by(number);
    }

    let status = status?;
    let message = match job {
        _ if status.success() => return Ok(()),
        _ if seen.cannot_run => "the mr-tools programs cannot run on the cluster's nodes, which may have an \
             older C library or another processor: make a static build for them, as docs/cluster.md \
             shows, and name its folder with --ship-from"
            .into(),
        Some(job) if seen.has_failed_task => format!(
            "{job} failed; for what its commands printed, run: yarn logs -log_files stderr -applicationId {}",
            job.replacen("job", "application", 1)
        ),
        _ => format!("Hadoop failed ({status})"),
    };
    let status = status.code().unwrap_or(1) as u8;
    Err(Failed { status, message }.into())
}

fn follow(log: impl BufRead, is_quiet: bool) -> Seen {
    let mut seen = Seen::default();
    for mut line in log.split(b'\n').map_while(Result::ok) {
        if let Some((_, job)) = line.split_once_str(SUBMITTING) {
            seen.job = Some(job.trim().to_str_lossy().into());
        } else if let Some((_, status)) = line.split_once_str("subprocess failed with code ") {
            seen.cannot_run |= status.trim() == CANNOT_RUN.as_bytes();
            seen.has_failed_task = true;
        } else if line.contains_str("Task failed task_") {
            seen.has_failed_task = true;
        }
        if !is_quiet
            || !(line.contains_str(" INFO ")
                || line.starts_with(b"\t")
                || line.starts_with(b"packageJobJar"))
        {
            line.push(b'\n');
            progress::write_above(&line);
        }
    }
    seen
}
