//! Where whole lines are sorted, what those of a bucket start with is kept once, and put back when
//! they are written. URLs, paths and times then take a fraction of the memory.

use super::frame::{Frames, Place};
use crate::record::{OVERRUN, Span};

/// On average. Shorter stems save less than cutting them off costs.
const WORTH_CUTTING: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Stem {
    bytes: [u8; OVERRUN],
    len: u8,
}

impl Stem {
    pub const NONE: Stem = Stem { bytes: [0; OVERRUN], len: 0 };

    /// As much of `shared` as one move copies.
    pub fn of(shared: &[u8]) -> Self {
        let len = shared.len().min(OVERRUN - 1) as u8;
        Stem { bytes: Span::from(shared).head(), len }
    }

    #[inline(always)]
    pub fn span(&self) -> Span<'_> {
        Span::within(&self.bytes, 0..self.len.into())
    }
}

pub(super) fn are_worth_cutting(stems: &[Stem]) -> bool {
    stems.iter().map(|stem| usize::from(stem.len)).sum::<usize>() >= WORTH_CUTTING * stems.len()
}

/// Shortens each line in place. `buckets` has the bucket of each, and `stems` that of each bucket.
pub(super) fn cut(stems: &[Stem], buckets: &[u32], frames: &mut Frames) {
    for (place, &bucket) in frames.places.iter_mut().zip(buckets) {
        let cut = u32::from(stems[bucket as usize].len);
        *place = Place { start: place.start + cut, len: place.len - cut };
        match place.len {
            len @ ..0x80 => frames.bytes[place.start as usize - 1] = len as u8,
            len => frames.bytes.write_length(place.start as usize, len as usize),
        }
    }
}
