//! The block driver: workers cut pieces off a source, work on them at once, and commit the results
//! in order. A source has *lanes*, such as its input files, which the [`Schedule`] shares out.
//!
//! A *bulky* piece, such as a very long line, is cut only once it is due, and always goes to the
//! same worker. So one at a time is in memory, however many threads there are.

use std::iter::Peekable;
use std::sync::{Mutex, MutexGuard};

use anyhow::Result;

use super::counters::time_shared;
use super::schedule::{Finished, Schedule, staff};
use crate::record::Buffer;

#[derive(Clone, Copy)]
pub struct Limits {
    pub threads: usize,
    /// The bytes of results that may wait for their turn.
    pub window: usize,
}

/// The result of one piece. Parcels are used again, so `work` must clear what it is given.
pub trait Parcel: Default + Send {
    /// The memory that it holds.
    fn weight(&self) -> usize;
}

impl Parcel for Buffer {
    fn weight(&self) -> usize {
        self.capacity()
    }
}

impl Parcel for () {
    fn weight(&self) -> usize {
        0
    }
}

pub trait Source: Sync {
    type Lane: Send;
    /// Each worker has one, which `cut` fills again and again.
    type Piece: Default;

    fn lanes(&self) -> usize;

    /// Cuts the next piece, possibly an empty one, and says whether more may follow.
    /// `lane` is `None` the first time.
    fn cut(
        &self,
        index: usize,
        lane: &mut Option<Self::Lane>,
        piece: &mut Self::Piece,
    ) -> Result<bool>;

    /// Whether the lane's next piece is far larger than usual.
    fn is_bulky(_lane: &Self::Lane) -> bool {
        false
    }

    /// The run has failed: a `cut` that is waiting for input should give up.
    fn abandon(&self) {}
}

/// Runs `work` on every piece and `commit` on every result, in order. Gives back the workers, or
/// the earliest error. Threads start only as there is work for them.
pub fn run<S: Source, W: Send, P: Parcel>(
    source: &S,
    limits: Limits,
    new_worker: impl Fn() -> W + Sync,
    work: impl Fn(&mut W, &mut S::Piece, &mut P) -> Result<()> + Sync,
    mut commit: impl FnMut(&mut P) -> Result<()> + Send,
) -> Result<Vec<W>> {
    serve_all(source, limits, &new_worker, &work, &mut commit)
}

type Work<'a, W, I, P> = &'a (dyn Fn(&mut W, &mut I, &mut P) -> Result<()> + Sync);
type Commit<'a, P> = &'a mut (dyn FnMut(&mut P) -> Result<()> + Send);

fn serve_all<S: Source, W: Send, P: Parcel>(
    source: &S,
    limits: Limits,
    new_worker: &(dyn Fn() -> W + Sync),
    work: Work<W, S::Piece, P>,
    commit: Commit<P>,
) -> Result<Vec<W>> {
    let (commit, spare) = (&Mutex::new(commit), &Mutex::new(Vec::new()));
    let (retired, bulk_worker) = (Mutex::new(Vec::new()), Mutex::new(None));
    let schedule = Schedule::new(source.lanes(), limits, S::is_bulky);
    staff(&|call_for_help| {
        let (mut worker, mut piece) = (new_worker(), S::Piece::default());
        while let Some((ticket, mut lane)) = schedule.take_lane() {
            let is_bulky = lane.as_ref().is_some_and(S::is_bulky);
            let more = source.cut(ticket.0, &mut lane, &mut piece);
            let is_last = !matches!(more, Ok(true));
            if schedule.return_lane(ticket, lane, is_last) {
                call_for_help();
            }
            let mut parcel: P = lock(spare).pop().unwrap_or_default();
            let result = more.and_then(|_| match is_bulky {
                false => time_shared(|| work(&mut worker, &mut piece, &mut parcel)),
                true => {
                    let mut worker = lock(&bulk_worker);
                    work(
                        worker.get_or_insert_with(new_worker),
                        &mut std::mem::take(&mut piece),
                        &mut parcel,
                    )
                }
            });
            let weight = size_of::<(Finished, Result<P>)>() + parcel.weight();
            let commit = Box::new(move || {
                result.and_then(|()| lock(commit)(&mut parcel))?;
                if !is_bulky {
                    lock(spare).push(parcel);
                }
                Ok(())
            });
            schedule.deliver(ticket, Finished { commit, weight, is_last }, &|| source.abandon());
        }
        lock(&retired).push(worker);
    });
    schedule.finish()?;
    let mut workers = retired.into_inner().expect(POISON);
    workers.extend(bulk_worker.into_inner().expect(POISON));
    Ok(workers)
}

#[inline(never)]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect(POISON)
}

/// Like [`run`], over a list of tasks.
pub fn each<T: Send, W: Send, P: Parcel>(
    tasks: impl IntoIterator<Item = T, IntoIter: Send>,
    limits: Limits,
    new_worker: impl Fn() -> W + Sync,
    work: impl Fn(&mut W, T, &mut P) -> Result<()> + Sync,
    commit: impl FnMut(&mut P) -> Result<()> + Send,
) -> Result<Vec<W>> {
    let mut tasks = tasks.into_iter().peekable();
    if tasks.peek().is_none() {
        return Ok(Vec::new());
    }
    let work = |worker: &mut W, task: &mut Option<T>, parcel: &mut P| {
        work(worker, task.take().expect("a task was seen ahead"), parcel)
    };
    run(&Tasks(Mutex::new(tasks)), limits, new_worker, work, commit)
}

struct Tasks<I: Iterator>(Mutex<Peekable<I>>);

impl<I: Iterator<Item: Send> + Send> Source for Tasks<I> {
    type Lane = ();
    type Piece = Option<I::Item>;

    fn lanes(&self) -> usize {
        1
    }

    fn cut(&self, _: usize, _: &mut Option<()>, task: &mut Self::Piece) -> Result<bool> {
        let mut tasks = lock(&self.0);
        *task = tasks.next();
        Ok(tasks.peek().is_some())
    }
}

/// A panic ends the process, so no lock is ever poisoned.
pub const POISON: &str = "no thread panics while it holds a lock";
