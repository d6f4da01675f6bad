//! How the sorter stores a record: the length of its compared bytes, those bytes, and then either
//! the length of the key among them, or the length of the value and the value.

use std::cmp::Ordering;

use anyhow::Result;

use crate::record::key::KeyEncoder;
use crate::record::{Buffer, Rows, STRIDE, Span, keep_at, take_varint, varint_len};
use crate::runtime::buckets::{Scatter, Scattered};

#[derive(Clone, Copy, Default)]
pub struct Order {
    /// Values break ties between keys, which must then be prefix-free. Otherwise the earlier
    /// record comes first.
    pub compares_values: bool,
    pub is_descending: bool,
    /// Keeps only the first of the records that tie.
    pub is_unique: bool,
}

impl Order {
    #[inline(always)]
    pub fn compare(self, a: &[u8], b: &[u8]) -> Ordering {
        if self.is_descending { b.cmp(a) } else { a.cmp(b) }
    }

    /// Whether `compare` gives `Less`. The first words mostly tell.
    #[inline(always)]
    pub(super) fn precedes(self, a: Span, b: Span) -> bool {
        match [a, b].map(|it| word(it) ^ self.flip()) {
            [first, second] if first == second => self.compare(a.bytes(), b.bytes()).is_lt(),
            [first, second] => first < second,
        }
    }

    /// Words rise in this order once they are XORed with it.
    pub fn flip(self) -> u64 {
        if self.is_descending { u64::MAX } else { 0 }
    }

    /// Appends a record as it is stored.
    #[inline(always)]
    pub(super) fn put(self, record: Record, out: &mut Buffer) {
        put_frame(self.compares_values, |out| out.put(record.key), record.value, out);
    }
}

#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub key: Span<'a>,
    pub value: Span<'a>,
}

/// The bytes of a key that one word holds.
pub const WORD_BYTES: usize = 7;

/// The first bytes of `key`, and in the lowest byte how many there are, or 8 if more follow.
/// Words compare as their keys do, even where keys hold NULs.
#[inline(always)]
pub fn word(key: Span) -> u64 {
    key.word().swap_bytes() & !0xff | key.len().min(8) as u64
}

/// Whether keys that share this word are equal.
#[inline(always)]
pub fn is_final(word: u64) -> bool {
    word as u8 != 8
}

/// Where a record's compared bytes lie.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub start: u32,
    pub len: u32,
}

/// Records in memory.
pub struct Frames {
    pub(super) order: Order,
    pub(super) bytes: Buffer,
    pub(super) places: Vec<Place>,
}

#[inline(always)]
fn put_frame(
    compares_values: bool,
    write_key: impl FnOnce(&mut Buffer),
    value: Span,
    bytes: &mut Buffer,
) -> Place {
    // The length is not known yet, and mostly needs one byte.
    bytes.push(0);
    let mut start = bytes.len();
    write_key(bytes);
    let key_len = bytes.len() - start;
    let len = if compares_values { key_len + value.len() } else { key_len };
    if len < 0x80 {
        bytes[start - 1] = len as u8;
    } else {
        *bytes = std::mem::take(bytes).widened(start, len);
        start += varint_len(len) - 1;
    }
    if !compares_values {
        bytes.put_varint(value.len() as u64);
        bytes.put(value);
    } else if key_len < 0x80 {
        bytes.put_then(value, key_len as u8);
    } else {
        bytes.put(value);
        bytes.put_varint(key_len as u64);
    }
    Place { start: start as u32, len: len as u32 }
}

impl Frames {
    pub fn new(order: Order) -> Self {
        Frames { order, bytes: Buffer::default(), places: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.places.clear();
    }

    /// See [`Buffer::release`].
    pub(super) fn release(&mut self) {
        self.bytes.release();
        self.places.clear();
    }

    /// Growing step by step would touch three times the memory.
    pub(super) fn reserve(&mut self, size: usize) {
        self.bytes.room(size);
    }

    /// Replaces the records with the lines of `rows`.
    pub fn load_lines(&mut self, rows: &Rows, encoder: &mut KeyEncoder) {
        self.clear();
        self.reserve(rows.text.len() + 2 * rows.len());
        self.places.resize(rows.len(), Place::default());
        let compares_values = self.order.compares_values;
        if encoder.keys().is_empty() && compares_values {
            // A local buffer keeps its length in a register.
            let mut bytes = std::mem::take(&mut self.bytes);
            for (place, line) in self.places.iter_mut().zip(rows.ended_lines()) {
                *place = put_frame(true, |_| {}, line.slice(0..line.len() - 1), &mut bytes);
            }
            self.bytes = bytes;
            return;
        }
        for (places, stride) in self.places.chunks_mut(STRIDE).zip(rows.list().chunks(STRIDE)) {
            let mut keys = encoder.stride(rows, stride);
            for (step, (place, &row)) in places.iter_mut().zip(stride).enumerate() {
                let write_key = |key: &mut Buffer| keys.encode(step, key);
                *place = put_frame(compares_values, write_key, rows.line(row), &mut self.bytes);
            }
        }
    }

    /// Adds a record whose key `write_key` appends to the buffer that it is given.
    #[inline(always)]
    pub fn push(&mut self, write_key: impl FnOnce(&mut Buffer), value: Span) {
        self.places.push(put_frame(self.order.compares_values, write_key, value, &mut self.bytes));
    }

    /// Adds `count` records whose values are not compared, and which `write_value` appends.
    #[inline(always)]
    pub fn extend_in_parts<'a>(
        &mut self,
        count: usize,
        key: impl Fn(usize) -> Span<'a>,
        write_value: impl Fn(usize, &mut Buffer),
    ) {
        debug_assert!(!self.order.compares_values);
        // A local buffer keeps its length in a register.
        let (mut bytes, known) = (std::mem::take(&mut self.bytes), self.places.len());
        self.places.resize(known + count, Place::default());
        for (index, place) in self.places[known..].iter_mut().enumerate() {
            let key = key(index);
            bytes.put_varint(key.len() as u64);
            *place = Place { start: bytes.len() as u32, len: key.len() as u32 };
            bytes.put(key);
            bytes.put_sized(
                #[inline(always)]
                |bytes| write_value(index, bytes),
            );
        }
        self.bytes = bytes;
    }

    /// Makes every key empty, leaving the values where they are.
    pub(super) fn drop_keys(&mut self) {
        for index in 0..self.len() {
            let Place { start, len } = self.places[index];
            let end = start + len;
            let len = if self.order.compares_values { self.record(index).value.len() } else { 0 };
            if self.order.compares_values {
                self.bytes[end as usize] = 0;
            }
            self.bytes.write_length(end as usize - len, len);
            self.places[index] = Place { start: end - len as u32, len: len as u32 };
        }
    }

    /// Replaces the records with the frames that `read` puts in the empty buffer.
    pub fn load_with(&mut self, read: impl FnOnce(&mut Buffer) -> Result<()>) -> Result<()> {
        self.clear();
        read(&mut self.bytes)?;
        self.index();
        Ok(())
    }

    fn index(&mut self) {
        // Each record's place depends on the last one's, so the loop must not also wait on a choice.
        if self.order.compares_values {
            self.find_places::<false>()
        } else {
            self.find_places::<true>()
        }
    }

    fn find_places<const HAS_VALUES_APART: bool>(&mut self) {
        let (bytes, mut at) = (&self.bytes[..], 0);
        self.places.extend(std::iter::from_fn(|| {
            (at < bytes.len()).then(|| {
                let len = take_varint(bytes, &mut at) as usize;
                let place = Place { start: at as u32, len: len as u32 };
                at += len;
                let trailer = take_varint(bytes, &mut at) as usize;
                at += if HAS_VALUES_APART { trailer } else { 0 };
                place
            })
        }));
    }

    /// The bytes by which a record is ordered.
    #[inline(always)]
    pub fn compared(&self, index: usize) -> Span<'_> {
        self.compared_at(self.places[index])
    }

    #[inline(always)]
    pub(super) fn compared_at(&self, Place { start, len }: Place) -> Span<'_> {
        self.bytes.span(start as usize..start as usize + len as usize)
    }

    #[inline(always)]
    pub fn record(&self, index: usize) -> Record<'_> {
        self.record_at(self.places[index])
    }

    pub(super) fn records(&self) -> impl Iterator<Item = Record<'_>> {
        self.places.iter().map(|&place| self.record_at(place))
    }

    #[inline(always)]
    fn record_at(&self, place: Place) -> Record<'_> {
        let (compared, mut at) =
            (self.compared_at(place), place.start as usize + place.len as usize);
        let trailer = take_varint(self.bytes.with_slack(), &mut at) as usize;
        match self.order.compares_values {
            true => Record { key: compared.slice(0..trailer), value: compared.skip(trailer) },
            false => Record { key: compared, value: self.bytes.span(at..at + trailer) },
        }
    }

    /// Groups the records, for `Buckets::add`. `buckets` has the bucket of each.
    pub fn scatter(&self, buckets: &[u32], scatter: &mut Scatter, out: &mut Scattered) {
        scatter.scatter_spans(
            buckets,
            #[inline(always)]
            |index| self.frame(index),
            out,
        );
    }

    /// A record as it is stored: what a bucket that is to be sorted must hold.
    #[inline(always)]
    pub fn frame(&self, index: usize) -> Span<'_> {
        let Place { start, len } = self.places[index];
        let mut end = start as usize + len as usize;
        let trailer = take_varint(self.bytes.with_slack(), &mut end) as usize;
        let end = if self.order.compares_values { end } else { end + trailer };
        self.bytes.span(start as usize - if len < 0x80 { 1 } else { varint_len(len as usize) }..end)
    }

    /// `keep` gets the compared bytes.
    #[inline(always)]
    pub(super) fn retain(&mut self, mut keep: impl FnMut(Span) -> bool) {
        let mut kept = 0;
        for index in 0..self.len() {
            let is_kept = keep(self.compared(index));
            self.places[kept] = self.places[index];
            kept += usize::from(is_kept);
        }
        self.places.truncate(kept);
    }

    /// See [`keep_at`].
    pub fn pick(&mut self, indices: &[usize]) {
        keep_at(indices, &mut self.places);
    }

    /// Keeps just these records, in this order.
    pub(super) fn select(&mut self, places: impl Iterator<Item = Place>) {
        self.places.clear();
        self.places.extend(places);
    }
}
