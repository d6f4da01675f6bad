//! Jobs run on several threads, with results in the order of submission.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

use crossbeam_channel::{Receiver, Sender, unbounded};

use super::driver::POISON;

type Job = Box<dyn FnOnce() + Send>;
/// Where a job leaves its result. A channel would add 15 KB of code for each type.
type Slot<T> = Arc<OnceLock<Mutex<Option<T>>>>;

/// Starts no thread until two jobs wait at once, so small work costs none.
pub struct OrderedPool<T> {
    threads: usize,
    started: usize,
    submitted: Sender<Job>,
    waiting: Receiver<Job>,
    results: VecDeque<Slot<T>>,
}

impl<T: Send + 'static> OrderedPool<T> {
    /// With one thread, every job runs in the caller of [`Self::pop`].
    pub fn new(threads: usize) -> Self {
        let (submitted, waiting) = unbounded();
        Self { threads, started: 0, submitted, waiting, results: VecDeque::new() }
    }

    /// Whether every thread has work. Popping while this holds bounds the memory.
    pub fn is_full(&self) -> bool {
        let spare = if self.threads > 1 { self.threads / 2 + 1 } else { 0 };
        self.results.len() >= self.threads.max(1) + spare
    }

    pub fn push(&mut self, job: impl FnOnce() -> T + Send + 'static) {
        let slot = Slot::default();
        self.results.push_back(slot.clone());
        let job = Box::new(move || drop(slot.set(Mutex::new(Some(job())))));
        self.submitted.send(job).expect("the pool holds a receiver");

        let wanted = self.threads.min(self.results.len());
        while wanted > 1 && self.started < wanted {
            let waiting = self.waiting.clone();
            let work = move || waiting.iter().for_each(|job| job());
            if thread::Builder::new().spawn(work).is_err() {
                self.threads = self.started;
                break;
            }
            self.started += 1;
        }
    }

    /// In place of a job that is not worth a thread.
    pub fn push_result(&mut self, result: T) {
        self.results.push_back(Arc::new(Mutex::new(Some(result)).into()));
    }

    /// Waits for the result of the oldest job; `None` when no job is left.
    pub fn pop(&mut self) -> Option<T> {
        let result = self.results.pop_front()?;
        if self.started == 0
            && let Ok(job) = self.waiting.try_recv()
        {
            job();
        }
        result.wait().lock().expect(POISON).take()
    }
}

impl<T> Drop for OrderedPool<T> {
    /// Cancels the jobs that have not begun.
    fn drop(&mut self) {
        self.waiting.try_iter().for_each(drop);
    }
}
