//! Cutting a bzip2 file wherever a magic number stands, be it by chance.

use std::collections::VecDeque;
use std::io::{self, BufRead};
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::bits::bits_at;
use super::{BLOCK_MAGIC, END_MAGIC, MAGIC_BITS};
use crate::format::read::corrupt;
use crate::runtime::heap_sorted;

/// More than 900,000 symbols of 20 bits and their tables take.
const MAX_BLOCK_BYTES: usize = 3 << 20;
/// A magic number touches at most this many bytes.
const WINDOW: usize = 7;

/// Finds a magic number that starts `shift` bits into a byte by the five whole bytes after.
struct Needle {
    magic: u64,
    shift: usize,
    finder: Finder<'static>,
}

static NEEDLES: LazyLock<Vec<Needle>> = LazyLock::new(|| {
    itertools::iproduct!([BLOCK_MAGIC, END_MAGIC], 0..8)
        .map(|(magic, shift)| {
            let window = (magic << (16 - shift)).to_be_bytes();
            let finder = Finder::new(&window[1..6]).into_owned();
            Needle { magic, shift, finder }
        })
        .collect()
});

/// The bits `start..end` of `bytes`: from one magic number to the next, or to an end of the file.
pub struct Segment {
    pub bytes: Vec<u8>,
    pub start: usize,
    pub end: usize,
    pub is_last: bool,
}

impl Segment {
    pub fn starts_with(&self, magic: u64) -> bool {
        bits_at(&self.bytes, self.start, MAGIC_BITS) == magic
    }

    /// Undoes the cut between this segment and the next.
    pub fn join(&mut self, next: Self) {
        self.bytes.truncate(self.end / 8);
        self.end = self.bytes.len() * 8 + next.end;
        self.bytes.extend(next.bytes);
        self.is_last = next.is_last;
    }
}

#[derive(Default)]
pub struct Scanner {
    buffer: Vec<u8>,
    /// The bit at which the next segment starts.
    start: usize,
    /// The bits at which later ones do.
    cuts: VecDeque<usize>,
    /// Magic numbers that start before this byte have been found.
    scanned: usize,
    ended: bool,
}

impl Scanner {
    pub fn next(&mut self, source: &mut impl BufRead) -> io::Result<Option<Segment>> {
        while !self.ended {
            if let Some(end) = self.cuts.pop_front() {
                return Ok(Some(self.cut(end)));
            }
            self.buffer.drain(..self.start / 8);
            self.scanned -= self.start / 8;
            self.start %= 8;
            if self.buffer.len() > MAX_BLOCK_BYTES {
                return Err(corrupt("a block has no end"));
            }
            let input = source.fill_buf()?;
            let length = input.len().min(256 << 10);
            if length == 0 {
                self.ended = true;
                return Ok(Some(self.cut(self.buffer.len() * 8)));
            }
            self.buffer.extend_from_slice(&input[..length]);
            source.consume(length);
            self.scan();
        }
        Ok(None)
    }

    fn scan(&mut self) {
        let fresh = &self.buffer[self.scanned..];
        if fresh.len() < WINDOW {
            return;
        }
        for needle in NEEDLES.iter() {
            let hits = needle.finder.find_iter(&fresh[1..fresh.len() - 1]);
            self.cuts.extend(
                hits.map(|byte| (self.scanned + byte) * 8 + needle.shift)
                    .filter(|&at| bits_at(&self.buffer, at, MAGIC_BITS) == needle.magic),
            );
        }
        self.cuts = heap_sorted(self.cuts.drain(..)).into();
        self.scanned += fresh.len() - (WINDOW - 1);
    }

    fn cut(&mut self, end: usize) -> Segment {
        let start = std::mem::replace(&mut self.start, end);
        Segment {
            bytes: self.buffer[start / 8..end.div_ceil(8)].to_vec(),
            start: start % 8,
            end: end - start / 8 * 8,
            is_last: self.ended,
        }
    }
}
