//! Running a chain of commands, and judging how it ended.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::thread;

use anyhow::{Context, Error, Result, anyhow, ensure};
use itertools::Itertools;
use signal_hook::consts::SIGPIPE;

use super::Attempt;
use crate::exec::{Child, Paced};
use crate::job::{Chain, Failed};
use crate::runtime::threads;
use crate::sys::{lend, pipe};

/// What Linux gives a pipe by default.
const SYSTEM_PIPE: usize = 64 << 10;
/// So much input fits in Hadoop's buffer and its pipe, where a command may leave it unnoticed.
const UNREAD_ALLOWED: u64 = (128 << 10) + SYSTEM_PIPE as u64;

/// One end of a pipe, on which each transfer is a sign of life.
struct Watched<'a, P>(P, &'a Attempt<'a>);

impl Read for Watched<'_, Paced<PipeReader>> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.0.read(out).inspect(|_| self.1.note_life())
    }
}

impl Write for Watched<'_, Paced<lend::PipeWriter>> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.set_waiting(true);
        let written =
            self.0.write(&bytes[..bytes.len().min(self.1.pipe_size.unwrap_or(SYSTEM_PIPE))]);
        self.1.set_waiting(false);
        written
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Attempt<'_> {
    /// `feed` writes the first command's input, and `drain` reads all the last one's output.
    pub fn run_commands(
        &self,
        chain: &Chain,
        feed: impl FnOnce(&mut (dyn Write + Send)) -> Result<()> + Send,
        drain: impl FnOnce(&mut dyn Read) -> Result<()> + Send,
    ) -> Result<()> {
        let (unread, input) = self.pipe()?;
        let (errors, error_writer) = io::pipe()?;
        let (mut output, mut children) = (unread.try_clone()?, Vec::new());
        for words in &chain.commands {
            let (next, writer) = self.pipe()?;
            let started = self.start(words, chain.commands.len(), &output, &writer, &error_writer);
            children.push(started.or_else(|error| self.crew.outcome(Err(error)))?);
            output = next;
        }
        drop(error_writer);
        lend::invite_loans(&output);
        // Many tasks at once have smaller pipes, and cannot spare the memory either.
        let may_lend = self.pipe_size == Some(pipe::ROOMY);
        let input = lend::PipeWriter::new(OwnedFd::from(input).into(), may_lend);

        let (ended, tail) = thread::scope(|scope| {
            let watch = |result| drop(self.crew.watch(result));
            // A pipe is closed only after a failure at our end is known, so that it comes first.
            threads::spawn(scope, move || {
                let mut input = Watched(Paced::new(input), self);
                watch(feed(&mut input).and_then(|()| Ok(input.flush()?)));
                self.set_waiting(true);
            });
            threads::spawn(scope, move || {
                let mut output = Watched(Paced::new(output), self);
                watch(drain(&mut output));
            });
            let tail =
                threads::spawn(scope, || self.read_errors(Watched(Paced::new(errors), self)));
            let mut unread = unread;
            let ended = self
                .judge(chain, &mut children)
                .and_then(|()| self.check_unread(chain, &mut unread));
            let ended = self.crew.watch(ended);
            drop(unread);
            (ended, tail.join().expect("a panic ends the process"))
        });
        self.set_waiting(false);

        self.crew.outcome(ended).map_err(|error| self.with_tail(error, &tail))?;
        ensure!(!self.crew.has_failed(), "stopped");
        children.into_iter().for_each(Child::release);
        Ok(())
    }

    fn pipe(&self) -> Result<(PipeReader, PipeWriter)> {
        let (reader, writer) = io::pipe().context("cannot make a pipe for a command")?;
        if let Some(size) = self.pipe_size {
            pipe::enlarge(&writer, size);
        }
        Ok((reader, writer))
    }

    fn start(
        &self,
        words: &[String],
        chain_length: usize,
        input: &PipeReader,
        output: &PipeWriter,
        errors: &PipeWriter,
    ) -> Result<Child<'_>> {
        let program = self.find_program(&words[0])?;
        let start = |command: &mut Command| {
            command
                .args(&words[1..])
                .current_dir(&self.folder)
                .env("PWD", &self.folder)
                .env("TMPDIR", &self.resources.temp_dir)
                .env(
                    "MR_MEMORY",
                    format!("{}K", (self.command_memory / chain_length).div_ceil(1024)),
                )
                .env("MR_THREADS", self.resources.threads.to_string())
                .env_remove("MR_HEADER")
                .env_remove("MR_MISSING")
                .envs(&self.variables)
                .stdin(input.try_clone()?)
                .stdout(output.try_clone()?)
                .stderr(errors.try_clone()?);
            self.crew.start(command)
        };
        let code = |error: &Error| error.downcast_ref::<io::Error>()?.raw_os_error();
        start(&mut Command::new(&program)).or_else(|error| match code(&error) {
            // Java, like a shell, takes it for a script without a `#!` line.
            Some(libc::ENOEXEC) => start(Command::new("/bin/sh").arg(&program)),
            Some(libc::ENOENT) => Err(anyhow!(
                "cannot run {}: its #! line names no program here, or ends in CRLF",
                words[0]
            )),
            Some(libc::EACCES) => Err(anyhow!(
                "cannot run {}: it needs chmod +x, or its folder allows no programs",
                words[0]
            )),
            _ => Err(error),
        })
    }

    fn judge(&self, chain: &Chain, children: &mut [Child]) -> Result<()> {
        let statuses: Vec<ExitStatus> = children.iter_mut().map(Child::wait).try_collect()?;
        let shell_status =
            |status: &ExitStatus| status.code().unwrap_or(128 + status.signal().unwrap_or(0));
        // The next command had read enough, as in `sort | head`.
        let was_cut_off = |index: usize, status| {
            index + 1 < statuses.len() && shell_status(status) == 128 + SIGPIPE
        };
        let failed = statuses.iter().enumerate();
        let failed = failed
            .filter(|&(index, status)| !status.success() && !was_cut_off(index, status))
            .collect_vec();
        let Some((_, first)) = failed.first().filter(|_| self.job.check_status) else {
            return Ok(());
        };
        let mut messages = failed.iter().map(|&(index, status)| {
            let command = shell_words::join(&chain.commands[index]);
            match status.signal() {
                Some(signal) => format!("`{command}` was killed by signal {signal}"),
                None => format!("`{command}` failed with status {}", shell_status(status)),
            }
        });
        Err(Failed { status: shell_status(first) as u8, message: messages.join(", and ") }.into())
    }

    /// Reading on behind the commands makes the outcome the same however large the pipe is.
    fn check_unread(&self, chain: &Chain, unread: &mut PipeReader) -> Result<()> {
        let allowed = if self.job.forgives_unread_input { u64::MAX } else { UNREAD_ALLOWED };
        ensure!(
            io::copy(&mut unread.take(allowed), &mut io::sink())? < allowed,
            "`{chain}` ended without reading all its input; if it is meant to, add \
             -D stream.minRecWrittenToEnableSkip_=0"
        );
        Ok(())
    }

    /// In a cluster's task, the status is passed on, and standard error is in its log already.
    fn with_tail(&self, error: Error, tail: &str) -> Error {
        match tail {
            _ if self.is_in_hadoop => error,
            "" => anyhow!("{error:#}"),
            _ => anyhow!("{error:#}; its standard error ended with:{tail}"),
        }
    }
}
