//! Running a phase's tasks side by side: their attempts, timeouts and progress.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Error, Result, anyhow, ensure};
use itertools::Itertools;

use super::workspace::Workspace;
use crate::job::task::{Attempt, Counter, Counters};
use crate::job::{Job, Split};
use crate::runtime::counters::INPUT_BYTES;
use crate::runtime::driver::POISON;
use crate::runtime::{Resources, progress};
use crate::sys::{file::spare_descriptors, pipe};

const TICK: Duration = Duration::from_millis(100);
/// Half of what Linux lets a user have in pipes; past that quota, new pipes are tiny.
const PIPE_MEMORY: usize = 32 << 20;
/// Pipes, an input, a part file and spills, at their most.
const DESCRIPTORS_PER_TASK: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Map,
    Reduce,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Map => "map",
            Self::Reduce => "reduce",
        }
    }

    fn launched_and_failed(self) -> [Counter; 2] {
        match self {
            Self::Map => [Counter::LaunchedMaps, Counter::FailedMaps],
            Self::Reduce => [Counter::LaunchedReduces, Counter::FailedReduces],
        }
    }
}

pub struct Task<'a> {
    pub number: usize,
    /// A map task's input.
    pub split: Option<&'a Split>,
}

/// Which attempt at which task.
pub struct Turn<'a> {
    kind: Kind,
    pub task: &'a Task<'a>,
    number: u32,
    /// No attempt follows if this one fails.
    pub is_last: bool,
    /// Its files here join the job's output if it succeeds.
    pub output: PathBuf,
}

impl Turn<'_> {
    fn describe(&self) -> String {
        let mut text = format!("{} task {}", self.kind.name(), self.task.number);
        if self.number > 0 || !self.is_last {
            text += &format!(", attempt {}", self.number + 1);
        }
        match self.task.split {
            Some(split) if split.length == split.file_length => {
                text + &format!(", on {}", split.path.display())
            }
            Some(split) => {
                text + &format!(", on {}:{}+{}", split.path.display(), split.start, split.length)
            }
            None => text + &format!(", on the records for part-{:05}", self.task.number),
        }
    }
}

pub struct Scheduler<'a> {
    job: &'a Job,
    resources: &'a Resources,
    workspace: Workspace,
    staging: &'a Path,
    /// What follows `job_` in its name.
    id: String,
    maps: usize,
    input_bytes: u64,
    pub records_to_reduce: AtomicU64,
    state: Mutex<State<'a>>,
}

#[derive(Default)]
struct State<'a> {
    started: usize,
    running: BTreeMap<usize, Arc<Attempt<'a>>>,
    counters: Counters,
    failure: Option<Error>,
}

impl<'a> Scheduler<'a> {
    /// Successful attempts leave their files in `staging`.
    pub fn new(
        job: &'a Job,
        splits: &[Split],
        staging: &'a Path,
        resources: &'a Resources,
    ) -> Result<Self> {
        let mut state = State::default();
        let mut shown = vec![Counter::MapInput, Counter::MapOutput];
        if job.reducers > 0 {
            shown.extend([Counter::CombineInput, Counter::CombineOutput]);
            shown.extend([Counter::ReduceGroups, Counter::ReduceInput, Counter::ReduceOutput]);
        }
        shown.into_iter().for_each(|counter| state.counters.add(counter, 0));
        let input_bytes = splits.iter().map(|split| split.length).sum();
        progress::start(input_bytes);
        Ok(Self {
            job,
            resources,
            workspace: Workspace::new(job, resources)?,
            staging,
            id: format!("local{}_0001", std::process::id()),
            maps: splits.len(),
            input_bytes,
            records_to_reduce: AtomicU64::new(0),
            state: Mutex::new(state),
        })
    }

    fn state(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().expect(POISON)
    }

    /// The counters of the attempts that succeeded.
    pub fn finish(self) -> Counters {
        self.state.into_inner().expect(POISON).counters
    }

    /// Tries `work` on each task, within `share`, until it succeeds; `commit` gets that result.
    pub fn run<W, T>(
        &self,
        kind: Kind,
        tasks: &[Task],
        share: &Resources,
        new_worker: impl Fn() -> W + Sync,
        work: impl Fn(&mut W, &Attempt, &Turn) -> Result<T> + Sync,
        commit: impl Fn(&Task, T) -> Result<()> + Sync,
    ) -> Result<()> {
        let most = (spare_descriptors(0) / DESCRIPTORS_PER_TASK).max(1);
        let at_once = self.resources.threads.min(tasks.len()).min(most);
        let next = || {
            let mut state = self.state();
            state.started += 1;
            tasks.get(state.started - 1).filter(|_| state.failure.is_none())
        };
        let serve = || {
            let mut worker = new_worker();
            while let Some(task) = next() {
                let work = |attempt: &Attempt, turn: &Turn| work(&mut worker, attempt, turn);
                let done = self.run_task(kind, task, share, at_once, work);
                if let Err(error) = done.and_then(|result| commit(task, result)) {
                    self.fail(error);
                }
            }
        };
        self.state().started = 0;
        thread::scope(|scope| {
            let (serve, (alive, ended)) = (&serve, mpsc::channel::<()>());
            for alive in std::iter::repeat_n(alive, at_once) {
                let spawned =
                    thread::Builder::new().spawn_scoped(scope, move || (serve(), drop(alive)));
                if let Err(error) = spawned {
                    self.fail(Error::new(error).context("cannot start a thread"));
                }
            }
            while ended.recv_timeout(TICK) == Err(mpsc::RecvTimeoutError::Timeout) {
                self.watch(kind);
            }
        });
        self.state().failure.take().map_or(Ok(()), Err)
    }

    fn fail(&self, error: Error) {
        let mut state = self.state();
        state.failure.get_or_insert(error);
        let running = std::mem::take(&mut state.running);
        drop(state);
        // Stopping takes a moment, so all are stopped at once.
        thread::scope(|scope| {
            for attempt in running.values() {
                let stop = || drop(attempt.crew.watch::<()>(Err(anyhow!("stopped"))));
                if thread::Builder::new().spawn_scoped(scope, stop).is_err() {
                    stop();
                }
            }
        });
    }

    fn run_task<T>(
        &self,
        kind: Kind,
        task: &Task,
        share: &Resources,
        at_once: usize,
        mut work: impl FnMut(&Attempt, &Turn) -> Result<T>,
    ) -> Result<T> {
        let phase = if kind == Kind::Map { &self.job.map } else { &self.job.reduce };
        let [launched, failed] = kind.launched_and_failed();
        let mut number = 0;
        loop {
            let turn = Turn {
                kind,
                task,
                number,
                is_last: number + 1 == phase.attempts.get(),
                output: self.staging.join(format!("_{}-{}-{number}", kind.name(), task.number)),
            };
            fs::create_dir(&turn.output)
                .with_context(|| format!("cannot write {}", self.job.output))?;
            let attempt = Arc::new(self.new_attempt(&turn, share, at_once)?);
            {
                let mut state = self.state();
                ensure!(state.failure.is_none(), "stopped");
                state.running.insert(task.number, attempt.clone());
                state.counters.add(launched, 1);
            }
            let result = work(&attempt, &turn);
            self.workspace.give_back(&attempt.folder);
            let mut state = self.state();
            state.running.remove(&task.number);
            match result.with_context(|| turn.describe()) {
                Ok(result) => {
                    state.counters.merge(std::mem::take(&mut attempt.state().counters));
                    drop(state);
                    let moved = move_files(&turn.output, self.staging);
                    return moved.map(|()| result).with_context(|| turn.describe());
                }
                Err(error) if turn.is_last || state.failure.is_some() => return Err(error),
                Err(error) => {
                    state.counters.add(failed, 1);
                    drop(state);
                    progress::write_above(
                        format!("mr-run: {error:#}\nmr-run: trying that task again\n").as_bytes(),
                    );
                    fs::remove_dir_all(&turn.output)?;
                }
            }
            number += 1;
        }
    }

    fn new_attempt(&self, turn: &Turn, share: &Resources, at_once: usize) -> Result<Attempt<'a>> {
        let (kind, id) = (turn.kind.name(), &self.id);
        let task = format!("{id}_{}_{:06}", &kind[..1], turn.task.number);
        let output = std::path::absolute(self.job.local_path(&self.job.output)?)?;
        let mut properties = vec![
            ("mapreduce.job.id", format!("job_{id}")),
            ("mapreduce.output.fileoutputformat.outputdir", format!("file:{}", output.display())),
            ("mapreduce.job.maps", self.maps.to_string()),
            ("mapreduce.task.id", format!("task_{task}")),
            ("mapreduce.task.attempt.id", format!("attempt_{task}_{}", turn.number)),
            ("mapreduce.task.ismap", (turn.kind == Kind::Map).to_string()),
            ("mapreduce.task.partition", turn.task.number.to_string()),
            ("mapreduce.task.output.dir", format!("file:{}", turn.output.display())),
        ];
        if let Some(split) = turn.task.split {
            properties.extend([
                ("mapreduce.map.input.file", format!("file:{}", split.path.display())),
                ("mapreduce.map.input.start", split.start.to_string()),
                ("mapreduce.map.input.length", split.length.to_string()),
            ]);
        }
        // What waits in a large pipe would look like silence.
        let pipe_size = (1 << (PIPE_MEMORY / 4 / at_once).ilog2()).clamp(64 << 10, pipe::ROOMY);
        Ok(Attempt {
            job: self.job,
            resources: share.clone(),
            folder: self.workspace.lend().context("cannot make a folder for a task")?,
            variables: self.job.environment(kind, &properties)?,
            command_memory: self.resources.memory / 4 / at_once,
            pipe_size: self.job.timeout.is_none().then_some(pipe_size),
            is_in_hadoop: false,
            crew: Default::default(),
            state: Default::default(),
        })
    }

    /// Stops the attempts that have been silent for too long, and shows how far the job is.
    fn watch(&self, kind: Kind) {
        let state = self.state();
        let mut reduced = state.counters.get(Counter::ReduceInput);
        let running = state.running.values().cloned().collect_vec();
        drop(state);
        let mut status = String::new();
        for attempt in running {
            if let Some(limit) = self.job.timeout.filter(|&limit| attempt.silence() > limit) {
                let error = anyhow!(
                    "timed out after {limit:?} with no input, output or status (mapreduce.task.timeout)"
                );
                let _ = attempt.crew.watch::<()>(Err(error));
            }
            let state = attempt.state();
            reduced += state.counters.get(Counter::ReduceInput);
            if !state.status.is_empty() {
                status = format!(": {:.40}", state.status.replace(char::is_control, " "));
            }
        }
        let share = |done: u64, all: u64| (done as f64 / all.max(1) as f64).min(1.0);
        let mapped =
            if kind == Kind::Map { share(INPUT_BYTES.get(), self.input_bytes) } else { 1.0 };
        let reduced = share(reduced, self.records_to_reduce.load(Ordering::Relaxed));
        let done = if self.job.reducers == 0 { mapped } else { (mapped + reduced) / 2.0 };
        progress::describe(
            done,
            format!("map {:.0}% reduce {:.0}%{status}", 100.0 * mapped, 100.0 * reduced),
        );
    }
}

/// Moves all that `from` holds into `to`, merging folders, and removes it.
fn move_files(from: &Path, to: &Path) -> Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            fs::create_dir_all(&target)?;
            move_files(&entry.path(), &target)?;
        } else {
            ensure!(
                target.symlink_metadata().is_err(),
                "another task wrote {} too",
                entry.file_name().display()
            );
            fs::rename(entry.path(), target)?;
        }
    }
    Ok(fs::remove_dir(from)?)
}
