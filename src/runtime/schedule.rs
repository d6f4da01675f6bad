//! Which piece the block driver cuts next, and whose turn it is to commit. It knows nothing of
//! workers or results, so that it is compiled once for all their types.
//!
//! One worker at a time cuts from a lane. Workers prefer the earliest lane, and open the next only
//! when all the open ones are taken; so a plain file is shared by all, while files that are slow to
//! cut (small or compressed ones) go side by side. There is no writer thread: whoever finishes the
//! piece that is due commits it.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard};
use std::thread::Scope;

use anyhow::{Error, Result};

use super::driver::{Limits, POISON};

/// A lane, and a piece's number within it.
pub type Ticket = (usize, u64);

struct OpenLane<L> {
    next: Ticket,
    is_taken: bool,
    lane: Option<L>,
}

pub struct Finished<'a> {
    pub commit: Box<dyn FnOnce() -> Result<()> + Send + 'a>,
    pub weight: usize,
    pub is_last: bool,
}

struct State<'a, L> {
    open: Vec<OpenLane<L>>,
    unopened: usize,
    due: Ticket,
    /// In order.
    finished: VecDeque<(Ticket, Finished<'a>)>,
    weight: usize,
    started: usize,
    sleeping: usize,
    failure: Option<Error>,
}

pub struct Schedule<'a, L> {
    lanes: usize,
    limits: Limits,
    is_bulky: fn(&L) -> bool,
    state: Mutex<State<'a, L>>,
    changed: Condvar,
}

/// Runs `serve`, which is given a way to have one more thread do the same.
pub fn staff(serve: &(dyn Fn(&dyn Fn()) + Sync)) {
    fn join<'scope>(scope: &'scope Scope<'scope, '_>, serve: &'scope (dyn Fn(&dyn Fn()) + Sync)) {
        // Where the system allows no more threads, those that we have do the work.
        serve(&|| drop(std::thread::Builder::new().spawn_scoped(scope, || join(scope, serve))));
    }
    std::thread::scope(|scope| join(scope, serve));
}

impl<'a, L> Schedule<'a, L> {
    pub fn new(lanes: usize, limits: Limits, is_bulky: fn(&L) -> bool) -> Self {
        let state = State {
            open: Vec::new(),
            unopened: 0,
            due: (0, 0),
            finished: VecDeque::new(),
            weight: 0,
            started: 1,
            sleeping: 0,
            failure: None,
        };
        Schedule { lanes, limits, is_bulky, state: Mutex::new(state), changed: Condvar::new() }
    }

    /// The earliest error, if there was one.
    pub fn finish(self) -> Result<()> {
        self.lock().failure.take().map_or(Ok(()), Err)
    }

    fn lock(&self) -> MutexGuard<'_, State<'a, L>> {
        self.state.lock().expect(POISON)
    }

    fn wake(&self, state: &State<L>) {
        if state.sleeping > 0 {
            self.changed.notify_all();
        }
    }

    pub fn take_lane(&self) -> Option<(Ticket, Option<L>)> {
        let mut state = self.lock();
        loop {
            let has_unopened = state.unopened < self.lanes;
            if state.failure.is_some() || (state.open.is_empty() && !has_unopened) {
                return None;
            }
            // The lane that is due may always go a little ahead, or a full window would never empty.
            let (has_room, due) = (state.weight <= self.limits.window, state.due);
            let may_cut = |(lane, number): Ticket| {
                has_room || (lane == due.0 && number < due.1 + self.limits.threads as u64)
            };
            let is_ready = |open: &&mut OpenLane<L>| {
                let must_wait = open.next != due && open.lane.as_ref().is_some_and(self.is_bulky);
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

    /// Gives whether to start another thread.
    pub fn return_lane(&self, ticket: Ticket, lane: Option<L>, is_last: bool) -> bool {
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
        let has_more = !is_last || state.unopened < self.lanes;
        let wants_help = has_more && state.sleeping == 0 && state.started < self.limits.threads;
        state.started += usize::from(wants_help);
        wants_help
    }

    /// Commits all that is due, and calls `abandon` if that fails.
    pub fn deliver(&self, ticket: Ticket, finished: Finished<'a>, abandon: &dyn Fn()) {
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
            let result = (finished.commit)();
            state = self.lock();
            match result {
                Ok(()) => {
                    state.weight -= finished.weight;
                    state.due = if finished.is_last { (lane + 1, 0) } else { (lane, number + 1) };
                }
                Err(error) => {
                    state.failure = Some(error);
                    abandon();
                }
            }
            self.wake(&state);
        }
    }
}
