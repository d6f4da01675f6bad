//! Where only a key's first record matters: drops those whose keys a worker has lately seen, so
//! that they are not held. Some repeats get through.

use super::keys::Keys;
use crate::engine::sort::Frames;
use crate::runtime::Resources;

/// More keys than fit in this would be as slow to look up as to hold.
const MOST_MEMORY: usize = 16 << 20;
/// Where repeats proved few, so many times as many records pass before the next try.
const PAUSE: usize = 32;

#[derive(Default)]
pub struct Repeats {
    seen: Keys,
    memory: usize,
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
        let for_all = (resources.memory / 16).min(4 * MOST_MEMORY);
        Repeats { memory: MOST_MEMORY.min(for_all / resources.threads), ..Repeats::default() }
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
        let note = |index| self.firsts.push(index);
        self.seen.add_all(frames.len(), |index| frames.compared(index), &mut self.numbers, note);
        frames.pick(&self.firsts);
        if self.seen.memory() > self.memory {
            self.to_pass = if self.seen.len() > self.tried / 2 { PAUSE * self.tried } else { 0 };
            self.forget();
        }
    }

    fn forget(&mut self) {
        (self.seen, self.tried) = (Keys::default(), 0);
    }
}
