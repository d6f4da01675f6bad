//! A value as it lies in a list. A short entry starts with its size, so that finding the next takes
//! one load; then come a byte for its count and the length of its position, the position, and the value.

use std::ops::Range;

use crate::engine::group::wire::{put_text, put_word, take_small, take_text, take_word};
use crate::record::{Buffer, OVERRUN, Span};

/// In place of a size: the parts follow, each with its own length.
const LONG: u8 = 0;
/// A position takes from 0 to 8 bytes.
const POSITION_LENGTHS: usize = 9;
const MOST_SHORT_COUNT: u64 = 256 / POSITION_LENGTHS as u64 - 1;
/// The most bytes before a short entry's value.
const PREFIX: usize = 10;

#[derive(Clone, Copy, Default)]
pub struct Entry<'a> {
    /// Zero where order does not matter.
    pub position: u64,
    pub count: u64,
    pub value: Span<'a>,
    /// The whole entry, as it lies in a list.
    pub stored: Span<'a>,
}

#[inline(always)]
pub fn put_entry(position: u64, count: u64, value: Span, out: &mut Buffer) {
    #[inline(never)]
    fn put_long(position: u64, count: u64, value: Span, mut out: Buffer) -> Buffer {
        out.push(LONG);
        put_word(position, &mut out);
        out.put_varint(count);
        put_text(value, &mut out);
        out
    }
    if count > MOST_SHORT_COUNT || value.len() > usize::from(u8::MAX) - PREFIX {
        // By value, so that the caller's buffer can stay in registers.
        return *out = put_long(position, count, value, std::mem::take(out));
    }
    let len = (position.bit_width() as usize).div_ceil(8);
    let (size, room) = (2 + len + value.len(), out.room(PREFIX + OVERRUN + value.len()));
    let shape = count as usize * POSITION_LENGTHS + len;
    room[..2].copy_from_slice(&[size as u8, shape as u8]);
    room[2..PREFIX].copy_from_slice(&position.to_le_bytes());
    if !value.is_empty() {
        value.copy_with_overrun(&mut room[2 + len..]);
    }
    out.advance(size);
}

pub struct Entries<'a>(pub Span<'a>);

impl<'a> Iterator for Entries<'a> {
    type Item = Entry<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Entry<'a>> {
        let whole = self.0;
        if whole.is_empty() {
            return None;
        }
        let [size, shape, word @ ..] = whole.head::<PREFIX>();
        if size == LONG {
            std::hint::cold_path();
            let rest = &mut whole.skip(1);
            let (position, count, value) = (take_word(rest), take_small(rest), take_text(rest));
            self.0 = *rest;
            return Some(Entry {
                position,
                count,
                value,
                stored: whole.slice(0..whole.len() - rest.len()),
            });
        }
        let (size, (count, len, mask)) = (usize::from(size), SHAPES[usize::from(shape)]);
        self.0 = whole.skip(size);
        Some(Entry {
            position: u64::from_le_bytes(word) & mask,
            count: count.into(),
            value: whole.slice(2 + usize::from(len)..size),
            stored: whole.slice(0..size),
        })
    }
}

/// The stretches of a list in which positions rise, each with its first. There are few: a block's
/// entries stay in order.
pub fn rising_runs(list: Span<'_>) -> impl Iterator<Item = (u64, Range<usize>)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let (start, first) = (end, Entries(list.skip(end)).next()?.position);
        let mut last = first;
        let rises = |entry: &Entry| std::mem::replace(&mut last, entry.position) <= entry.position;
        end += Entries(list.skip(start)).take_while(rises).map(|it| it.stored.len()).sum::<usize>();
        Some((first, start..end))
    })
}

/// For each second byte: the count, and the position's length and its bits.
static SHAPES: [(u8, u8, u64); 256] = {
    let (mut shapes, mut shape) = ([(0, 0, 0); 256], 0);
    while shape < 256 {
        let (count, len) = (shape / POSITION_LENGTHS, shape % POSITION_LENGTHS);
        shapes[shape] = (count as u8, len as u8, ((1u128 << (8 * len)) - 1) as u64);
        shape += 1;
    }
    shapes
};

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;

    #[test]
    fn entries_of_every_size_are_read_back() {
        let text: Vec<u8> = (0..=255).cycle().take(400).collect();
        let positions = (0..=8).map(|len| u64::MAX.unbounded_shr(8 * len));
        let all = iproduct!(positions, (0..32).chain([u64::MAX]), (0..400).map(|len| &text[..len]));
        let mut list = Buffer::default();
        all.clone().for_each(|(at, count, value)| put_entry(at, count, value.into(), &mut list));
        let read = Entries(list.whole()).map(|it| (it.position, it.count, it.value.bytes()));
        itertools::assert_equal(read, all);
    }
}
