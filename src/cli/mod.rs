//! Each tool's arguments and help, and the manners that all share: statuses, messages, statistics.

mod container;
pub mod join;
pub mod map;
pub mod options;
pub mod partition;
pub mod reduce;
pub mod run;
pub mod seq;
mod side_files;
pub mod sort;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::atomic::Ordering;
use std::time::Instant;

use anyhow::{Error, Result};
use clap::ArgAction::Append;
use clap::{Arg, ArgMatches, CommandFactory, Parser};
use signal_hook::consts::SIGPIPE;

use crate::record::{Usage, notices};
use crate::runtime::{cleanup, counters, progress};
use crate::sys::{self, pipe, signal};
use crate::usage;

/// A later option overrides an earlier one, but a second of these would be meant to add to the first.
const SINGLE: [&str; 7] = ["exec", "explode", "index", "range", "regex", "token", "with"];

/// A program's parsed command line.
pub trait Tool: Parser {
    const NAME: &'static str;

    /// `matches` is for what the parsed fields cannot tell, such as the order of options.
    fn run(self, matches: &ArgMatches) -> Result<()>;

    /// The command line that clap is to see.
    fn arguments() -> Vec<std::ffi::OsString> {
        std::env::args_os().collect()
    }

    /// Whether the error is only the answer "no", which leaves nothing unfinished.
    fn is_answer(_: &Error) -> bool {
        false
    }

    fn status(error: &Error) -> u8 {
        if error.is::<Usage>() || error.is::<clap::Error>() { 2 } else { 1 }
    }
}

/// Every program's definition, for man pages and completions.
pub fn commands() -> Vec<clap::Command> {
    vec![
        join::JoinArgs::command(),
        map::MapArgs::command(),
        partition::PartitionArgs::command(),
        reduce::ReduceArgs::command(),
        run::RunArgs::command(),
        seq::SeqArgs::command(),
        sort::SortArgs::command(),
    ]
}

/// A failure that the exit status alone reports.
#[derive(Debug, thiserror::Error)]
#[error("failed")]
pub struct Silent;

pub fn main<T: Tool>() -> ExitCode {
    if std::env::args_os().next().is_some_and(|name| name == cleanup::KEEPER) {
        cleanup::keep();
        return ExitCode::SUCCESS;
    }
    // First of all, so that the next tool in a pipeline learns of any way in which this one fails.
    let has_marked = pipe::mark(io::stdout());
    sys::TOOL.get_or_init(|| T::NAME);
    sys::keep_freed_blocks();
    signal::survive_file_size_limit();
    let started = Instant::now();
    let result = parse_and_run::<T>();
    cleanup::yield_to_signal();
    progress::stop();
    if result.as_ref().is_err_and(|error| !T::is_answer(error)) {
        pipe::mark_for_good(io::stdout());
    } else if has_marked {
        pipe::clear_mark(io::stdout());
    }
    match result {
        Ok(()) => {
            notices::take().iter().for_each(|notice| say(format_args!("{}: {notice}", T::NAME)));
            if counters::ARE_WANTED.load(Ordering::Relaxed) {
                print_counters(T::NAME, started);
            }
            ExitCode::SUCCESS
        }
        Err(error) => {
            report(T::NAME, &error);
            ExitCode::from(T::status(&error))
        }
    }
}

fn parse_and_run<T: Tool>() -> Result<()> {
    let is_single = |arg: &Arg| SINGLE.contains(&arg.get_id().as_str());
    let command =
        T::command().mut_args(|arg| if is_single(&arg) { arg.action(Append) } else { arg });
    match command.try_get_matches_from(T::arguments()) {
        Ok(matches) => {
            let count = |id| matches.try_get_raw(id).ok().flatten().map_or(0, |all| all.len());
            if let Some(option) = SINGLE.into_iter().find(|id| count(id) > 1) {
                usage!("--{option} can be given only once");
            }
            side_files::check(&matches)?;
            T::from_arg_matches(&matches)?.run(&matches)
        }
        Err(help) if !help.use_stderr() => Ok(help.print()?),
        Err(mistake) => Err(mistake.into()),
    }
}

/// A closed standard error is no reason to panic, and one write keeps tools' lines apart.
fn say(line: std::fmt::Arguments) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

fn report(tool: &str, error: &Error) {
    let is_broken_pipe = |cause: &(dyn std::error::Error + 'static)| {
        cause
            .downcast_ref::<io::Error>()
            .is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
    };
    if error.chain().any(is_broken_pipe) {
        signal::die_by(SIGPIPE);
    } else if let Some(mistake) = error.downcast_ref::<clap::Error>() {
        let message = mistake.render().to_string();
        say(format_args!("{tool}: {}", message.trim_start_matches("error: ").trim_end()));
    } else if !error.is::<Silent>() {
        say(format_args!("{tool}: {error:#}"));
    }
}

/// Whether this is a command of a Streaming job.
fn is_in_task() -> bool {
    ["mapreduce_task_id", "mapred_task_id"].iter().any(|name| std::env::var_os(name).is_some())
}

fn print_counters(tool: &str, started: Instant) {
    let is_in_task = is_in_task();
    for counter in counters::ALL {
        match is_in_task {
            // A job may have only so many.
            true if counter.get() == 0 => {}
            true => say(format_args!("reporter:counter:{tool},{},{}", counter.name, counter.get())),
            false => say(format_args!("{tool}: {}: {}", counter.name, counter.get())),
        }
    }
    if !is_in_task {
        for (name, time) in
            [("seconds", started.elapsed()), ("seconds of parallel work", counters::shared_work())]
        {
            say(format_args!("{tool}: {name}: {:.4}", time.as_secs_f64()));
        }
    }
}
