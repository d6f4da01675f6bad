//! Child processes that stand or fall together.

use std::collections::HashSet;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{self, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Context, Error, Result, anyhow, ensure};

use super::Paced;
use crate::input::{Input, Stretch};
use crate::runtime::cleanup::{Guard, Litter};
use crate::runtime::driver::POISON;
use crate::sys::{lend::PipeWriter, pipe, signal};

#[derive(Default)]
pub struct Crew {
    state: Mutex<State>,
    is_input_abandoned: Arc<AtomicBool>,
    has_picked_fields: bool,
}

#[derive(Default)]
struct State {
    groups: HashSet<u32>,
    has_failed: bool,
    first_failure: Option<Error>,
}

impl Crew {
    /// A crew whose failure also ends any wait for `input`.
    pub fn reading(input: &Input) -> Self {
        let (is_input_abandoned, has_picked_fields) =
            (input.is_abandoned.clone(), input.has_picked_fields);
        Crew { is_input_abandoned, has_picked_fields, ..Crew::default() }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect(POISON)
    }

    /// Starts `command` with pipes for its input and output.
    pub fn spawn(&self, command: &mut Command) -> Result<(Child<'_>, Feed, ChildStdout)> {
        // The pipe is marked before the child can see it: if we die, our own tools must not take
        // the end of their input for the end of the data.
        let (reader, writer) = io::pipe()?;
        pipe::mark(&writer);
        if self.has_picked_fields {
            pipe::note_picking(&writer);
        }
        let spawned = self.start(command.stdin(reader).stdout(Stdio::piped()));
        // Our copy of the reading end would hide a child that has stopped reading.
        command.stdin(Stdio::null());
        let mut child = spawned?;
        let output = child.process.stdout.take().expect("it was piped");
        // The user's quota of large pipes is small, and past it new pipes get tiny.
        let running = self.lock().groups.len();
        if running <= 8 {
            pipe::enlarge(&writer, pipe::ROOMY);
            pipe::enlarge(&output, pipe::ROOMY / 4);
        }
        let writer = OwnedFd::from(writer).into();
        // Each write may wake the command, so they are gathered: in the ring of a lender, or here.
        let (may_lend, gathered) = if running <= 4 { (true, 0) } else { (false, 256 << 10) };
        let pipe = Paced::new(PipeWriter::new(writer, may_lend));
        let feed = Feed(Some(BufWriter::with_capacity(gathered, pipe)));
        Ok((child, feed, output))
    }

    /// Starts `command` with the streams that it was given.
    pub fn start(&self, command: &mut Command) -> Result<Child<'_>> {
        ensure!(!self.has_failed(), STOPPED);
        let spawned = Guard::create(|| {
            let child = command.process_group(0).spawn()?;
            let group = Litter::ProcessGroup(child.id());
            Ok((child, group))
        });
        let (process, guard) =
            spawned.with_context(|| format!("cannot run {}", command.get_program().display()))?;
        let child = Child { crew: self, process, guard: Some(guard) };
        self.lock().groups.insert(child.id());
        // A failure while it was starting has stopped all but this one.
        ensure!(!self.has_failed(), STOPPED);
        Ok(child)
    }

    /// On an error, stops every child and keeps the first error for `outcome`; the later ones are
    /// only its echoes.
    pub fn watch<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| {
            let mut state = self.lock();
            if !std::mem::replace(&mut state.has_failed, true) {
                state.first_failure = Some(error);
                self.is_input_abandoned.store(true, Ordering::Relaxed);
                signal::stop_groups(&Vec::from_iter(state.groups.iter().copied()));
            }
            anyhow!(STOPPED)
        })
    }

    pub fn has_failed(&self) -> bool {
        self.lock().has_failed
    }

    /// The first failure if there was one, and otherwise `result`.
    pub fn outcome<T>(&self, result: Result<T>) -> Result<T> {
        let result = self.watch(result);
        self.lock().first_failure.take().map_or(result, Err)
    }
}

const STOPPED: &str = "stopped, because another task failed";

/// A running command. Unless it is released, dropping it stops its whole process group.
pub struct Child<'a> {
    crew: &'a Crew,
    process: process::Child,
    guard: Option<Guard>,
}

impl Child<'_> {
    /// Its process group.
    pub fn id(&self) -> u32 {
        self.process.id()
    }

    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        self.process.wait()
    }

    /// It has succeeded, so what it left running is its own affair.
    pub fn release(mut self) {
        if let Some(guard) = self.guard.take() {
            guard.release();
        }
    }
}

impl Drop for Child<'_> {
    fn drop(&mut self) {
        self.guard = None;
        self.crew.lock().groups.remove(&self.process.id());
        let _ = self.process.wait();
    }
}

const COPIED_AT_ONCE: usize = 64 << 10;
/// Truncating a file can clear pages of it that wait in a pipe. So the end of a file is copied: by
/// the last read, which would notice, those pages have been taken out.
const COPIED_TAIL: u64 = (pipe::ROOMY + 2 * COPIED_AT_ONCE) as u64;

/// A child's standard input. A child that stops reading is no error; the rest is dropped.
pub struct Feed(Option<FeedPipe>);

type FeedPipe = BufWriter<Paced<PipeWriter>>;

impl Feed {
    pub fn is_wanted(&self) -> bool {
        self.0.as_ref().is_some_and(|feed| pipe::has_reader(feed.get_ref()))
    }

    /// Whether so many bytes can be written before the child reads any.
    pub fn holds(&self, size: u64) -> bool {
        // Each page of a pipe may be only half full.
        self.0.as_ref().is_some_and(|feed| size <= feed.get_ref().capacity as u64 / 4)
    }

    /// Like `write_all`, but the bytes may wait for more until `flush`, which is quicker.
    pub fn write_until_flush(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.attempt(|pipe| pipe.write_all(bytes))
    }

    /// Passes on the lines of a file, with an ending on the last.
    pub fn pass_on(&mut self, mut lines: Stretch) -> io::Result<()> {
        let ending: &[u8] = if lines.ends_with_line()? { b"" } else { b"\n" };
        self.attempt(|feed| {
            feed.flush()?;
            while let Some(left @ 1..) = lines.size().checked_sub(COPIED_TAIL) {
                let splice =
                    |pipe: &mut _, most: usize| lines.splice(pipe, most.min(left as usize));
                // The plain copy either works or gives the error to report.
                if feed.get_mut().fill(splice).is_err() {
                    break;
                }
            }
            io::copy(&mut BufReader::with_capacity(COPIED_AT_ONCE, lines.chain(ending)), feed)?;
            feed.flush()
        })
    }

    fn attempt(&mut self, step: impl FnOnce(&mut FeedPipe) -> io::Result<()>) -> io::Result<()> {
        match self.0.as_mut().map(step) {
            Some(Err(error)) if error.kind() == io::ErrorKind::BrokenPipe => self.0 = None,
            Some(done) => return done,
            None => {}
        }
        Ok(())
    }

    /// Says that the input is complete. Merely dropping the feed says that it is not.
    pub fn finish(self) {
        self.0.iter().for_each(|feed| pipe::clear_mark(feed.get_ref()));
    }
}

impl Write for Feed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_until_flush(bytes).and_then(|()| self.flush()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(FeedPipe::flush)
    }
}
