//! One try at a task.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::{Counter, Counters};
use crate::exec::Crew;
use crate::job::Job;
use crate::job::records::Batch;
use crate::runtime::Resources;
use crate::runtime::driver::POISON;

pub struct Attempt<'a> {
    pub job: &'a Job,
    /// Its share of the job's.
    pub resources: Resources,
    /// Where its commands work.
    pub folder: PathBuf,
    /// What its commands get on top of our environment.
    pub variables: BTreeMap<String, String>,
    /// The memory that the commands of one step have between them.
    pub command_memory: usize,
    /// The size of the pipes to and from commands, if not the system's.
    pub pipe_size: Option<usize>,
    /// Hadoop reads our standard error, so `reporter:` lines pass through.
    pub is_in_hadoop: bool,
    /// A failure shown to it stops the attempt.
    pub crew: Crew,
    pub state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    pub counters: Counters,
    /// The latest that a command reported.
    pub status: String,
    /// `None` while it is we who keep the commands waiting.
    pub(super) silent_since: Option<Instant>,
}

impl Attempt<'_> {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect(POISON)
    }

    /// Counts a batch's records. Fails once the attempt has been stopped.
    pub fn count(&self, counter: Counter, batch: Batch) -> Result<()> {
        self.state().counters.add(counter, batch.pairs.len() as u64);
        ensure!(!self.crew.has_failed(), "stopped");
        Ok(())
    }

    /// How long its commands have neither read nor written anything.
    pub fn silence(&self) -> Duration {
        self.state().silent_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    pub(super) fn set_waiting(&self, is_waiting: bool) {
        self.state().silent_since = is_waiting.then(Instant::now);
    }

    pub(super) fn note_life(&self) {
        if let Some(since) = &mut self.state().silent_since {
            *since = Instant::now();
        }
    }
}
