//! Byte buffers with slack after the data. A short field is then copied or loaded with one
//! fixed-size move, where an exact copy would cost a call and a mispredicted branch.

use std::cmp::Ordering;
use std::io;
use std::ops::{Deref, DerefMut, Range};

use crate::sys::{Padded, claim_ahead};

/// Spare bytes kept after a buffer's data: a vector, and one more for looking ahead.
const SLACK: usize = 128;
/// The most that copying a short span writes.
pub const OVERRUN: usize = 64;
/// Only very long lines make a block this large.
pub const BULKY: usize = 16 << 20;

/// Some bytes, along with whatever follows them in memory.
#[derive(Clone, Copy, Default)]
pub struct Span<'a> {
    onward: &'a [u8],
    len: usize,
}

impl<'a> Span<'a> {
    /// The `range` of `memory`.
    #[inline(always)]
    pub fn within(memory: &'a [u8], range: Range<usize>) -> Self {
        Span { onward: &memory[range.start..], len: range.end - range.start }
    }

    /// From `start` to `end` of a buffer's memory, with the fewest checks.
    #[inline(always)]
    pub(super) fn between(memory: Padded<'a, OVERRUN>, start: u32, end: u32) -> Self {
        Span { onward: memory.onward(start as usize), len: end.wrapping_sub(start) as usize }
    }

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        &self.onward[..self.len]
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    pub fn slice(self, range: Range<usize>) -> Self {
        debug_assert!(range.end <= self.len);
        Span::within(self.onward, range)
    }

    #[inline(always)]
    pub fn skip(self, count: usize) -> Self {
        self.slice(count..self.len)
    }

    /// The first `N` bytes. Those past the end of the span are arbitrary.
    #[inline(always)]
    pub fn head<const N: usize>(self) -> [u8; N] {
        #[cold]
        fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
            let mut head = [0; N];
            head[..bytes.len()].copy_from_slice(bytes);
            head
        }
        self.onward.first_chunk().copied().unwrap_or_else(|| padded(self.onward))
    }

    /// Like `head`, if the memory goes on that far.
    #[inline(always)]
    pub fn borrow_head<const N: usize>(self) -> Option<&'a [u8; N]> {
        self.onward.first_chunk()
    }

    /// Copies to the start of `target`, and may spoil the rest of its first `OVERRUN` bytes.
    #[inline(always)]
    pub fn copy_with_overrun(self, target: &mut [u8]) {
        if !self.copy_if_short(target) {
            target[..self.len].copy_from_slice(self.bytes());
        }
    }

    #[inline(always)]
    fn copy_if_short(self, target: &mut [u8]) -> bool {
        let (Some(head), Some(target)) =
            (self.onward.first_chunk::<OVERRUN>(), target.first_chunk_mut::<OVERRUN>())
        else {
            return false;
        };
        if self.len < OVERRUN / 2 {
            target[..OVERRUN / 2].copy_from_slice(&head[..OVERRUN / 2]);
        } else if self.len < OVERRUN {
            *target = *head;
        }
        self.len < OVERRUN
    }

    /// The length of the longest prefix that both have.
    #[inline(always)]
    pub fn common_prefix(self, other: Span) -> usize {
        let (most, mut shared) = (self.len.min(other.len), 0);
        for (a, b) in self.onward.as_chunks().0.iter().zip(other.onward.as_chunks().0) {
            let difference = u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b);
            if difference != 0 || shared + 8 >= most {
                return most.min(shared + difference.trailing_zeros() as usize / 8);
            }
            shared += 8;
        }
        let tails = self.bytes()[shared..].iter().zip(&other.bytes()[shared..]);
        shared + tails.take_while(|(a, b)| a == b).count()
    }

    /// As their bytes compare. Short ones need no call.
    #[inline(always)]
    pub fn compare(self, other: Span) -> Ordering {
        if self.len.min(other.len) > 8 && self.word() == other.word() {
            return self.bytes().cmp(other.bytes());
        }
        let start = |text: Span| u128::from(text.word().swap_bytes()) << 64 | text.len as u128;
        start(self).cmp(&start(other))
    }

    /// The first 8 bytes as a little-endian number, with zeros past the end of the span.
    #[inline(always)]
    pub fn word(self) -> u64 {
        const MASKS: [u64; 9] = {
            let mut masks = [u64::MAX; 9];
            let mut len = 0;
            while len < 8 {
                masks[len] = (1 << (8 * len)) - 1;
                len += 1;
            }
            masks
        };
        u64::from_le_bytes(self.head()) & MASKS[self.len.min(8)]
    }
}

impl<'a> From<&'a [u8]> for Span<'a> {
    #[inline(always)]
    fn from(bytes: &'a [u8]) -> Self {
        Span { onward: bytes, len: bytes.len() }
    }
}

/// A growable run of bytes, made to be cleared and used again.
#[derive(Default, Clone)]
pub struct Buffer {
    /// Empty, or at least `SLACK` longer than `len`.
    memory: Vec<u8>,
    len: usize,
}

impl Buffer {
    pub fn capacity(&self) -> usize {
        self.memory.len()
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Like `clear`, and gives back what a very long line made it take.
    pub fn release(&mut self) {
        if self.len > BULKY {
            *self = Buffer::default();
        }
        self.clear();
    }

    #[inline(always)]
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    pub fn remove_front(&mut self, count: usize) {
        if count > 0 {
            self.copy_within(count.., 0);
            self.len -= count;
        }
    }

    /// Room for at least `count` more bytes, to be filled and then claimed by `advance`.
    #[inline(always)]
    pub fn room(&mut self, count: usize) -> &mut [u8] {
        if self.len + count + SLACK > self.memory.len() {
            // The buffer's own address must not escape, or loops could not keep `len` in a register.
            let grown = grown(self, self.len + count + SLACK, self.memory.len());
            self.memory = grown;
        }
        &mut self.memory[self.len..]
    }

    /// Like `room`, for at most so many bytes. It grows in steps, so that a small input never pays
    /// for clearing a whole block.
    pub fn room_up_to(&mut self, most: usize) -> &mut [u8] {
        let count = most.min(match self.memory.len().saturating_sub(self.len + SLACK) {
            spare @ 4096.. => spare,
            _ => 4096 + 8 * self.len,
        });
        &mut self.room(count)[..count]
    }

    #[inline(always)]
    pub fn advance(&mut self, count: usize) {
        self.len += count;
        debug_assert!(self.len + SLACK <= self.memory.len());
    }

    #[inline(always)]
    pub fn push(&mut self, byte: u8) {
        self.room(1)[0] = byte;
        self.len += 1;
    }

    #[inline(always)]
    pub fn append(&mut self, bytes: &[u8]) {
        self.room(bytes.len())[..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }

    /// Like `append`, and much faster for short spans.
    #[inline(always)]
    pub fn put(&mut self, span: Span) {
        self.put_then(span, 0);
        self.len -= 1;
    }

    /// Adds `span` and the separator or line ending after it.
    #[inline(always)]
    pub fn put_then(&mut self, span: Span, ending: u8) {
        let start = self.len;
        if let Some(room) = self.memory.get_mut(start..start + OVERRUN + SLACK)
            && span.copy_if_short(room)
        {
            room[span.len] = ending;
        } else {
            let room = self.room(span.len + 1);
            room[..span.len].copy_from_slice(span.bytes());
            room[span.len] = ending;
        }
        self.len = start + span.len + 1;
    }

    /// The inner loop of writing rows, unrolled and free of calls: each field is one move of `SIZE`
    /// bytes. Says how many lines it wrote, for it stops at a longer field, or when room runs out.
    #[inline(always)]
    pub fn put_short_lines<'a, const N: usize, const SIZE: usize>(
        &mut self,
        mut lines: impl ExactSizeIterator<Item = [Span<'a>; N]>,
    ) -> usize {
        let room = self.room(lines.len().min(512) * N * SIZE);
        let capacity = room.len() - SLACK;
        let (mut rest, mut count) = (&mut room[..capacity], 0);
        while rest.len() >= N * SIZE
            && let Some(fields) = lines.next()
            && fields.iter().all(|field| field.len() < SIZE && field.onward.len() >= SIZE)
        {
            claim_ahead(rest);
            let (line, mut len) = (&mut rest[..N * SIZE], 0);
            for (index, field) in fields.into_iter().enumerate() {
                line[len..len + SIZE].copy_from_slice(&field.onward[..SIZE]);
                len += field.len().min(SIZE - 1) + 1;
                line[len - 1] = if index + 1 == N { b'\n' } else { b'\t' };
            }
            rest = &mut rest[len..];
            count += 1;
        }
        let written = capacity - rest.len();
        self.advance(written);
        count
    }

    /// Repeats the bytes from `start` on, of which there must be some, until they are `len`.
    pub fn repeat_from(&mut self, start: usize, len: usize) {
        self.room(start + len - self.len);
        while self.len < start + len {
            let count = (self.len - start).min(start + len - self.len);
            self.memory.copy_within(start..start + count, self.len);
            self.len += count;
        }
    }

    /// Turns the separator written last into a line ending.
    #[inline(always)]
    pub fn end_line(&mut self) {
        self.memory[self.len - 1] = b'\n';
    }

    #[inline]
    pub fn put_copies(&mut self, byte: u8, count: usize) {
        self.room(count)[..count].fill(byte);
        self.advance(count);
    }

    #[inline]
    pub fn put_integer(&mut self, value: impl itoa::Integer) {
        self.append(itoa::Buffer::new().format(value).as_bytes());
    }

    /// Adds `value` seven bits to a byte, lowest first; [`take_varint`] reads it back.
    #[inline(always)]
    pub fn put_varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.push(value as u8);
    }

    /// Adds what `write` appends, behind its length as a varint.
    #[inline(always)]
    pub fn put_sized(&mut self, write: impl FnOnce(&mut Buffer)) {
        self.push(0);
        let start = self.len;
        write(self);
        match self.len - start {
            len @ ..0x80 => self.memory[start - 1] = len as u8,
            len => *self = std::mem::take(self).widened(start, len),
        }
    }

    /// Writes a long `len` before `start`, where there is room for one byte, and moves up the rest.
    pub fn widened(mut self, start: usize, len: usize) -> Buffer {
        let (end, shift) = (self.len, varint_len(len) - 1);
        self.room(shift);
        self.advance(shift);
        self.copy_within(start..end, start + shift);
        self.write_length(start + shift, len);
        self
    }

    /// Overwrites the bytes just before `start` with `len`.
    pub fn write_length(&mut self, start: usize, len: usize) {
        let size = std::mem::replace(&mut self.len, start - varint_len(len));
        self.put_varint(len as u64);
        self.len = size;
    }

    #[inline(always)]
    pub fn span(&self, range: Range<usize>) -> Span<'_> {
        Span::within(&self.memory, range)
    }

    #[inline(always)]
    pub fn whole(&self) -> Span<'_> {
        self.span(0..self.len)
    }

    /// The data and the slack after it, for code that loads whole vectors.
    #[inline(always)]
    pub fn with_slack(&self) -> &[u8] {
        &self.memory
    }
}

#[cold]
#[inline(never)]
fn grown(data: &[u8], needed: usize, present: usize) -> Vec<u8> {
    // Fresh zeroed pages cost nothing until they are touched; `resize` would touch them all.
    // A little extra lets a very long field be followed by its ending without another copy.
    let mut memory = vec![0; (needed + OVERRUN).max(present / 2 * 3)];
    memory[..data.len()].copy_from_slice(data);
    memory
}

pub fn varint_len(value: usize) -> usize {
    (value | 1).ilog2() as usize / 7 + 1
}

/// Reads what [`Buffer::put_varint`] wrote at `at`, and moves `at` past it. For our own data only.
#[inline(always)]
pub fn take_varint(bytes: &[u8], at: &mut usize) -> u64 {
    let first = bytes[*at];
    *at += 1;
    if first < 0x80 {
        return first.into();
    }
    std::hint::cold_path();
    let (mut value, mut shift) = (u64::from(first & 0x7f), 7);
    loop {
        let byte = bytes[*at];
        *at += 1;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return value;
        }
        shift += 7;
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        &self.memory[..self.len]
    }
}

impl DerefMut for Buffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.memory[..self.len]
    }
}

impl From<&[u8]> for Buffer {
    fn from(bytes: &[u8]) -> Self {
        let mut buffer = Buffer::default();
        buffer.append(bytes);
        buffer
    }
}

impl io::Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.append(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
