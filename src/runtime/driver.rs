//! The block driver: workers cut pieces off a source, work on them at once, and commit the results
//! in order.
//!
//! A source has *lanes*, such as its input files. One worker at a time cuts from a lane. Workers
//! prefer the earliest lane, and open the next only when all the open ones are taken; so a plain
//! file is shared by all, while files that are slow to cut (small or compressed ones) go side by
//! side. There is no writer thread: whoever finishes the piece that is due commits it.
//!
//! A *bulky* piece, such as a very long line, is cut only once it is due, and always goes to the
//! same worker. So one at a time is in memory, however many threads there are.

use std::collections::VecDeque;
use std::iter::Peekable;
use std::sync::{Condvar, Mutex, MutexGuard};
use std::thread::Scope;

use anyhow::{Error, Result};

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

/// A lane, and a piece's number within it.
type Ticket = (usize, u64);

struct OpenLane<L> {
    next: Ticket,
    is_taken: bool,
    lane: Option<L>,
}

struct Finished<P> {
    result: Result<P>,
    weight: usize,
    is_last: bool,
    is_bulky: bool,
}

struct State<L, P> {
    open: Vec<OpenLane<L>>,
    unopened: usize,
    due: Ticket,
    /// In order.
    finished: VecDeque<(Ticket, Finished<P>)>,
    weight: usize,
    spare: Vec<P>,
    started: usize,
    sleeping: usize,
    failure: Option<Error>,
}

type Work<'a, W, I, P> = &'a (dyn Fn(&mut W, &mut I, &mut P) -> Result<()> + Sync);
type Commit<'a, P> = &'a mut (dyn FnMut(&mut P) -> Result<()> + Send);

struct Driver<'a, S: Source, W, P> {
    source: &'a S,
    limits: Limits,
    new_worker: &'a (dyn Fn() -> W + Sync),
    work: Work<'a, W, S::Piece, P>,
    commit: Mutex<Commit<'a, P>>,
    state: Mutex<State<S::Lane, P>>,
    changed: Condvar,
    retired: Mutex<Vec<W>>,
    bulk_worker: Mutex<Option<W>>,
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
    let driver = Driver {
        source,
        limits,
        new_worker: &new_worker,
        work: &work,
        commit: Mutex::new(&mut commit),
        state: Mutex::new(State {
            open: Vec::new(),
            unopened: 0,
            due: (0, 0),
            finished: VecDeque::new(),
            weight: 0,
            spare: Vec::new(),
            started: 1,
            sleeping: 0,
            failure: None,
        }),
        changed: Condvar::new(),
        retired: Mutex::default(),
        bulk_worker: Mutex::default(),
    };
    std::thread::scope(|scope| driver.serve(scope));
    let failure = driver.lock().failure.take();
    let mut workers = driver.retired.into_inner().expect(POISON);
    workers.extend(driver.bulk_worker.into_inner().expect(POISON));
    failure.map_or(Ok(workers), Err)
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
        let mut tasks = self.0.lock().expect(POISON);
        *task = tasks.next();
        Ok(tasks.peek().is_some())
    }
}

/// A panic ends the process, so no lock is ever poisoned.
pub const POISON: &str = "no thread panics while it holds a lock";

impl<S: Source, W: Send, P: Parcel> Driver<'_, S, W, P> {
    fn lock(&self) -> MutexGuard<'_, State<S::Lane, P>> {
        self.state.lock().expect(POISON)
    }

    fn wake(&self, state: &State<S::Lane, P>) {
        if state.sleeping > 0 {
            self.changed.notify_all();
        }
    }

    fn serve<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let (mut worker, mut piece) = ((self.new_worker)(), S::Piece::default());
        while let Some((ticket, mut lane)) = self.take_lane() {
            let is_bulky = lane.as_ref().is_some_and(S::is_bulky);
            let more = self.source.cut(ticket.0, &mut lane, &mut piece);
            let is_last = !matches!(more, Ok(true));
            let (mut parcel, wants_help) = self.return_lane(ticket, lane, is_last);
            if wants_help {
                // Where the system allows no more threads, those that we have do the work.
                let _ = std::thread::Builder::new().spawn_scoped(scope, || self.serve(scope));
            }
            let result = more.and_then(|_| match is_bulky {
                false => super::counters::time_shared(|| {
                    (self.work)(&mut worker, &mut piece, &mut parcel)
                }),
                true => {
                    let mut worker = self.bulk_worker.lock().expect(POISON);
                    let worker = worker.get_or_insert_with(self.new_worker);
                    (self.work)(worker, &mut std::mem::take(&mut piece), &mut parcel)
                }
            });
            let weight = size_of::<Finished<P>>() + parcel.weight();
            self.deliver(
                ticket,
                Finished { result: result.map(|()| parcel), weight, is_last, is_bulky },
            );
        }
        self.retired.lock().expect(POISON).push(worker);
    }

    fn take_lane(&self) -> Option<(Ticket, Option<S::Lane>)> {
        let mut state = self.lock();
        loop {
            let has_unopened = state.unopened < self.source.lanes();
            if state.failure.is_some() || (state.open.is_empty() && !has_unopened) {
                return None;
            }
            // The lane that is due may always go a little ahead, or a full window would never empty.
            let (has_room, due) = (state.weight <= self.limits.window, state.due);
            let may_cut = |(lane, number): Ticket| {
                has_room || (lane == due.0 && number < due.1 + self.limits.threads as u64)
            };
            let is_ready = |open: &&mut OpenLane<S::Lane>| {
                let must_wait = open.next != due && open.lane.as_ref().is_some_and(S::is_bulky);
                !open.is_taken && !must_wait && may_cut(open.next)
            };
            if let Some(open) = state.open.iter_mut().find(is_ready) {
                open.is_taken = true;
                return Some((open.next, open.lane.take()));
            }
            let next = (state.unopened, 0);
            if has_unopened && may_cut(next) && state.open.len() < self.limits.threads.max(1) {
                state.unopened += 1;
                state.open.push(OpenLane { next, is_taken: true, lane: None });
                return Some((next, None));
            }
            state.sleeping += 1;
            state = self.changed.wait(state).expect(POISON);
            state.sleeping -= 1;
        }
    }

    /// Gives a parcel to fill, and whether to start another thread.
    fn return_lane(&self, ticket: Ticket, lane: Option<S::Lane>, is_last: bool) -> (P, bool) {
        // Closing a lane may take a while, so it happens outside the lock.
        let lane = lane.filter(|_| !is_last);
        let mut state = self.lock();
        let index = state.open.iter().position(|open| open.next == ticket).expect("it was taken");
        if is_last {
            state.open.remove(index);
        } else {
            state.open[index] = OpenLane { next: (ticket.0, ticket.1 + 1), is_taken: false, lane };
        }
        self.wake(&state);
        let has_more = !is_last || state.unopened < self.source.lanes();
        let wants_help = has_more && state.sleeping == 0 && state.started < self.limits.threads;
        state.started += usize::from(wants_help);
        (state.spare.pop().unwrap_or_default(), wants_help)
    }

    fn deliver(&self, ticket: Ticket, finished: Finished<P>) {
        let mut state = self.lock();
        state.weight += finished.weight;
        let place = state.finished.partition_point(|(other, _)| *other < ticket);
        state.finished.insert(place, (ticket, finished));
        // `due` moves on only after its commit, so one thread at a time gets into this loop.
        while let (lane, number) = state.due
            && let Some((_, finished)) =
                state.finished.pop_front_if(|(first, _)| *first == (lane, number))
        {
            drop(state);
            let mut commit = self.commit.lock().expect(POISON);
            let result =
                finished.result.and_then(|mut parcel| commit(&mut parcel).map(|()| parcel));
            drop(commit);
            state = self.lock();
            match result {
                Ok(parcel) => {
                    state.spare.extend((!finished.is_bulky).then_some(parcel));
                    state.weight -= finished.weight;
                    state.due = if finished.is_last { (lane + 1, 0) } else { (lane, number + 1) };
                }
                Err(error) => {
                    state.failure = Some(error);
                    self.source.abandon();
                }
            }
            self.wake(&state);
        }
    }
}
