//! Where only a key's first record matters: drops those whose keys a worker has lately seen, so
//! that they are not held. Some repeats get through.

use super::keys::{Keys, count_returning};
use crate::engine::sort::Frames;
use crate::runtime::Resources;

/// More keys than fit in this are worth looking up only while they often come back.
const USUAL_MEMORY: usize = 16 << 20;
const MOST_MEMORY: usize = 256 << 20;
/// Often is for one record in so many.
const OFTEN: usize = 4;
/// Where repeats proved few, so many times as many records pass before the next try.
const PAUSE: usize = 32;

#[derive(Default)]
pub struct Repeats {
    seen: Keys,
    /// For `seen`: as a rule, and at most.
    memory: usize,
    utmost_memory: usize,
    /// Of the last block.
    position: u64,
    /// The records that gave `seen`.
    tried: usize,
    to_pass: usize,
    numbers: Vec<u32>,
    firsts: Vec<usize>,
}

impl Repeats {
    pub fn new(resources: &Resources) -> Self {
        let utmost_memory = (resources.memory / 16 / resources.threads).min(MOST_MEMORY);
        let memory = USUAL_MEMORY.min(4 * USUAL_MEMORY / resources.threads).min(utmost_memory);
        Repeats { memory, utmost_memory, ..Repeats::default() }
    }

    /// `position` is that of the block which gave `frames`.
    pub fn drop_from(&mut self, frames: &mut Frames, position: u64) {
        if self.to_pass > 0 {
            self.to_pass = self.to_pass.saturating_sub(frames.len());
            return;
        }
        // The first of equal records is the one to keep, and files are read side by side.
        if position < std::mem::replace(&mut self.position, position) {
            self.forget();
        }
        self.tried += frames.len();
        self.firsts.clear();
        let known = self.seen.len();
        let note = |index| self.firsts.push(index);
        self.seen.add_all(frames.len(), |index| frames.compared(index), &mut self.numbers, note);
        frames.pick(&self.firsts);
        let pays = OFTEN * count_returning(&self.numbers, known) >= self.numbers.len();
        if self.seen.memory() > if pays { self.utmost_memory } else { self.memory } {
            self.to_pass = if self.seen.len() > self.tried / 2 { PAUSE * self.tried } else { 0 };
            self.forget();
        }
    }

    fn forget(&mut self) {
        (self.seen, self.tried) = (Keys::default(), 0);
    }
}
