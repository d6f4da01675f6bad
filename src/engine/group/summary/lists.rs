//! A list of bytes for each group. Short lists share one buffer, so a group costs no allocation.

use crate::record::{Buffer, Span};

/// A list grows at the end of the shared buffer. If it is longer than this, it is not moved there
/// again, but gets a buffer of its own.
const LONGEST_MOVED: usize = 64;
/// What a buffer takes before it holds anything.
const BUFFER_COST: usize = 200;

#[derive(Clone, Copy)]
enum Place {
    Shared { start: usize, end: usize },
    Own(usize),
}

const EMPTY: Place = Place::Shared { start: 0, end: 0 };

#[derive(Default)]
pub struct Lists {
    places: Vec<Place>,
    shared: Buffer,
    /// Those past `owners` are empty, and wait to be used again.
    own: Vec<Buffer>,
    owners: usize,
    own_bytes: usize,
    longest: usize,
}

impl Lists {
    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn resize(&mut self, groups: usize) {
        self.places.resize(groups, EMPTY);
    }

    pub fn clear(&mut self) {
        // The next groups are likely to need as much as these did, and no more is kept.
        self.own.truncate(self.owners);
        self.own.retain(|buffer| buffer.len() > LONGEST_MOVED);
        for buffer in self.own.iter_mut().chain([&mut self.shared]) {
            if buffer.capacity() > BUFFER_COST + 2 * buffer.len() {
                *buffer = Buffer::default();
            }
            buffer.clear();
        }
        self.places.clear();
        (self.owners, self.own_bytes, self.longest) = (0, 0, 0);
    }

    /// With room to grow, and `workspace` bytes for each of the longest list's.
    pub fn memory(&self, workspace: usize) -> usize {
        let bytes = size_of_val(&self.places[..]) + self.shared.len() + self.own_bytes;
        3 * bytes + BUFFER_COST * self.owners + workspace * self.longest
    }

    /// Whether they fill their share of the cache, and are so long that their keys would add little.
    pub fn are_long(&self, sharers: usize) -> bool {
        self.shared.len() + self.own_bytes > (512 * self.len()).max((256 << 10) / sharers)
    }

    #[inline(always)]
    pub fn get(&self, group: usize) -> Span<'_> {
        match self.places[group] {
            Place::Shared { start, end } => self.shared.span(start..end),
            Place::Own(index) => self.own[index].whole(),
        }
    }

    /// Adds what `write` appends to the buffer that it is given.
    #[inline(always)]
    pub fn extend(&mut self, group: usize, write: impl FnOnce(&mut Buffer)) {
        if matches!(self.places[group], Place::Shared { end, .. } if end != self.shared.len()) {
            self.make_room(group);
        }
        let len = match &mut self.places[group] {
            Place::Shared { start, end } => {
                write(&mut self.shared);
                *end = self.shared.len();
                *end - *start
            }
            Place::Own(index) => {
                let list = &mut self.own[*index];
                let before = list.len();
                write(list);
                self.own_bytes += list.len() - before;
                list.len()
            }
        };
        self.longest = self.longest.max(len);
    }

    #[inline]
    fn make_room(&mut self, group: usize) {
        let (len, start) = (self.get(group).len(), self.shared.len());
        // A spare buffer says that the last lists grew long, and each move would miss the cache.
        if len <= LONGEST_MOVED && (len == 0 || self.owners == self.own.len()) {
            let moved = self.get(group).head::<LONGEST_MOVED>();
            self.shared.room(LONGEST_MOVED)[..LONGEST_MOVED].copy_from_slice(&moved);
            self.shared.advance(len);
            self.places[group] = Place::Shared { start, end: start + len };
        } else {
            self.move_out(group);
        }
    }

    /// Gives the index of its new buffer.
    fn move_out(&mut self, group: usize) -> usize {
        self.own.resize_with(self.own.len().max(self.owners + 1), Buffer::default);
        let mut buffer = std::mem::take(&mut self.own[self.owners]);
        buffer.put(self.get(group));
        self.own_bytes += buffer.len();
        (self.own[self.owners], self.places[group]) = (buffer, Place::Own(self.owners));
        self.owners += 1;
        self.owners - 1
    }
}
