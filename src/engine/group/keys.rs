//! Numbers keys 0, 1, 2... as they first appear.

use std::hint::select_unpredictable;
use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch, prelude::*, u8x64};

use super::hasher::{Hashed, Head, KeyHasher};
use crate::record::{
    Buffer, Rows, STRIDE, Selection, Span, Spans, Strip, for_set_bits, set_bits, zero_bits,
};
use crate::sys::prefetch;

/// What [`Keys::find_all`] gives for an unknown key.
pub const ABSENT: u32 = u32::MAX;
/// Past this many slots, look-ups would wait for memory.
const CACHED_SLOTS: usize = 1 << 16;
/// Up to this many slots are in the nearest caches anyway.
const NEAR_SLOTS: usize = 1 << 14;
/// A table is made at most so many times as large at once.
const LONGEST_LEAP: usize = 16;

/// Byte strings, back to back.
pub struct Texts {
    bytes: Buffer,
    bounds: Vec<usize>,
}

impl Default for Texts {
    fn default() -> Self {
        Texts { bytes: Buffer::default(), bounds: vec![0] }
    }
}

impl Texts {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.bounds.truncate(1);
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Span<'_> {
        self.bytes.span(self.bounds[index]..self.bounds[index + 1])
    }

    /// Starts loading the texts of those `indices` whose bits are set.
    fn prefetch(&self, indices: &[u32], chosen: u128) {
        let bounds = |step: usize| &self.bounds[indices[step] as usize..][..2];
        for_set_bits(chosen, |step| prefetch(&bounds(step)[0]));
        let bytes = self.bytes.with_slack();
        for_set_bits(chosen, |step| bounds(step).iter().for_each(|&at| prefetch(&bytes[at])));
    }

    #[inline(always)]
    pub fn push(&mut self, text: Span) {
        self.bytes.put(text);
        self.bounds.push(self.bytes.len());
    }

    #[inline(always)]
    pub fn push_with(&mut self, write: impl FnOnce(&mut Buffer)) {
        write(&mut self.bytes);
        self.bounds.push(self.bytes.len());
    }

    /// Like `push_with`, for each of `indices`.
    #[inline(always)]
    pub fn extend_with(
        &mut self,
        indices: Range<usize>,
        mut write: impl FnMut(usize, &mut Buffer),
    ) {
        // A local buffer keeps its length in a register.
        let mut bytes = std::mem::take(&mut self.bytes);
        let start = self.bounds.len();
        self.bounds.resize(start + indices.len(), 0);
        for (end, index) in self.bounds[start..].iter_mut().zip(indices) {
            write(index, &mut bytes);
            *end = bytes.len();
        }
        self.bytes = bytes;
    }
}

/// Room for finding the keys of a block's rows.
#[derive(Default)]
pub struct RowKeys(Rows);

impl RowKeys {
    /// The key of each row: in place where its fields are neighbours, else joined here.
    pub fn keys_of<'a>(&'a mut self, fields: &Selection, rows: &'a Rows) -> Strip<'a> {
        fields.strip(rows).unwrap_or_else(|| {
            let joined = self.join(fields, rows);
            joined.strip(joined.list(), 0, 1)
        })
    }

    fn join(&mut self, fields: &Selection, rows: &Rows) -> &Rows {
        self.0.text.clear();
        if fields.is_empty() {
            self.0.text.put_copies(b'\n', rows.len());
        } else {
            fields.write_lines(rows, rows.list(), &mut self.0.text);
        }
        self.0.index(b'\n');
        &self.0
    }
}

/// A hash table with linear probing.
#[derive(Default)]
pub struct Keys {
    hasher: KeyHasher,
    /// Zero, or a key's number plus one, with bits of its hash above.
    slots: Vec<u32>,
    heads: Vec<Head>,
    texts: Texts,
}

/// Small tables are kept sparse: a collision costs a mispredicted branch.
#[inline(always)]
fn capacity(slots: usize) -> usize {
    match slots {
        ..=0x8000 => slots / 8,
        0x8001..=0x2_0000 => slots / 4,
        _ => slots / 2,
    }
}

/// How many of `numbers` are of the first `known` keys, which earlier blocks brought. Other repeats
/// say nothing of what is to come: sorted keys repeat too, and never come back.
pub fn count_returning(numbers: &[u32], known: usize) -> usize {
    numbers.iter().map(|&number| u32::from(number < known as u32)).sum::<u32>() as usize
}

/// Clears the bits of those `steps` at which `numbers` has `ABSENT`.
#[inline(never)]
fn without_absent(steps: u128, numbers: &[u32]) -> u128 {
    if steps.count_ones() as usize <= STRIDE / 16 {
        return steps;
    }
    dispatch!(Level::new(), simd => {
        let mut flags = [0; STRIDE];
        flags.iter_mut().zip(numbers).for_each(|(flag, &number)| *flag = u8::from(number == ABSENT));
        steps & zero_bits(simd, &flags)
    })
}

/// The first 16 bytes, which tell most keys apart, and the length.
#[inline(always)]
fn outline(key: Span) -> (u128, usize) {
    let kept = u128::MAX.unbounded_shr(8 * 16usize.saturating_sub(key.len()) as u32);
    (u128::from_le_bytes(key.head()) & kept, key.len())
}

/// Up to a vector's length, it takes no call and no branch on the length.
#[inline(always)]
fn are_equal<S: Simd>(simd: S, a: Span, b: Span) -> bool {
    match (a.borrow_head::<64>(), b.borrow_head::<64>()) {
        (Some(x), Some(y)) if a.len() <= 64 => {
            let equal = u8x64::from_slice(simd, x).simd_eq(u8x64::from_slice(simd, y));
            (a.len() == b.len()) & (equal.to_bitmask().trailing_ones() as usize >= a.len())
        }
        _ => a.bytes() == b.bytes(),
    }
}

impl Keys {
    /// More keys than this must not be added.
    pub const LIMIT: usize = 1 << 30;

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.texts.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn get(&self, number: usize) -> Span<'_> {
        self.texts.get(number)
    }

    /// About what the keys take, with room to grow.
    pub fn memory(&self) -> usize {
        2 * self.texts.bytes.len() + 48 * self.len()
    }

    /// Keeps as many slots as the last keys needed.
    pub fn clear(&mut self) {
        self.empty_slots(self.heads.len());
        self.heads.clear();
        self.texts.clear();
    }

    fn empty_slots(&mut self, keys: usize) {
        let mut count = 16;
        while capacity(count) <= keys {
            count *= 2;
        }
        if count > self.slots.capacity() {
            // Fresh memory is zero already.
            drop(std::mem::take(&mut self.slots));
            return self.slots = vec![0; count];
        }
        self.slots.clear();
        self.slots.resize(count, 0);
    }

    /// For a table that is filled once, and has had `seen` of `all` its records. Where their keys
    /// hardly repeat, makes room for many more in one step, within a part of `limit` bytes.
    pub fn foresee(&mut self, seen: u64, all: u64, limit: usize) {
        let is_due =
            self.slots.len() > CACHED_SLOTS && 4 * self.len() > 3 * capacity(self.slots.len());
        let expected = (all as usize).min(LONGEST_LEAP * self.len()).min(limit / 128);
        if is_due && 10 * self.len() as u64 >= 9 * seen && expected > capacity(self.slots.len()) {
            self.grow(expected);
        }
    }

    #[cold]
    fn grow(&mut self, keys: usize) {
        self.empty_slots(keys);
        let mask = self.slots.len() - 1;
        for (number, &head) in self.heads.iter().enumerate() {
            if let Some(&ahead) = self.heads.get(number + 16) {
                prefetch(&self.slots[self.hasher.mix(ahead) as usize & mask]);
            }
            let hash = self.hasher.mix(head) as usize;
            let mut at = hash & mask;
            while self.slots[at] != 0 {
                at = (at + 1) & mask;
            }
            self.slots[at] = (hash & !mask | (number + 1)) as u32;
        }
    }

    /// Numbers a key without looking for it. The table then finds nothing until it is cleared.
    #[inline(always)]
    pub fn push_unlisted(&mut self, key: Span) {
        self.texts.push(key);
    }

    /// The key's number, or else the slot where it belongs.
    #[inline(always)]
    fn probe<'a>(&self, head: Head, hash: u32, key: impl Fn() -> Span<'a>) -> Result<u32, usize> {
        let mask = self.slots.len() as u32 - 1;
        let mut at = hash & mask;
        loop {
            let slot = self.slots[at as usize];
            if slot == 0 {
                return Err(at as usize);
            }
            let number = (slot & mask) - 1;
            if slot ^ hash <= mask
                && self.heads[number as usize] == head
                && (head.is_whole() || self.get(number as usize).bytes() == key().bytes())
            {
                return Ok(number);
            }
            at = (at + 1) & mask;
        }
    }

    /// The likely number of a key in a large table, or `ABSENT` where it is surely not there. Such
    /// a table is crowded, so this looks at two slots, and at no key but one with that hash.
    #[inline(always)]
    fn guess(slots: &[u32], hash: u32) -> u32 {
        let mask = slots.len() as u32 - 1;
        let [first, next] = [0, 1].map(|step| slots[(hash.wrapping_add(step) & mask) as usize]);
        let slot = select_unpredictable((first ^ hash <= mask) | (first == 0), first, next);
        // An empty slot gives `ABSENT`, and another key's the first number.
        select_unpredictable(slot ^ hash <= mask, slot & mask, slot.min(1)).wrapping_sub(1)
    }

    /// Hashes the keys from `start` on, and numbers those that sit in or near their first slot. Gives
    /// the other keys' steps, as bits; the number of one that is surely unknown may be left as `ABSENT`.
    #[inline(always)]
    fn try_stride<'a>(
        &self,
        keys: impl Spans<'a>,
        start: usize,
        hashed: &mut Hashed,
        numbers: &mut [u32],
    ) -> u128 {
        self.hasher.hash_all(keys, start..start + numbers.len(), hashed);
        let unlike = self.try_first_slots(hashed, numbers);
        match hashed.long & !unlike {
            0 => unlike,
            likely => unlike | self.mistaken(likely, keys, start, numbers),
        }
    }

    /// Those of the `likely` steps at which the key is not the one that has that number.
    #[inline(never)]
    fn mistaken<'a>(
        &self,
        likely: u128,
        keys: impl Spans<'a>,
        start: usize,
        numbers: &[u32],
    ) -> u128 {
        if self.slots.len() > NEAR_SLOTS {
            self.texts.prefetch(numbers, likely);
        }
        let mut mistaken = 0;
        dispatch!(Level::new(), simd => for_set_bits(
            likely,
            #[inline(always)]
            |step| {
                if !are_equal(simd, keys.get(start + step), self.get(numbers[step] as usize)) {
                    std::hint::cold_path();
                    mistaken |= 1 << step;
                }
            },
        ));
        mistaken
    }

    /// Guesses each number without a branch. Gives the steps, as bits, whose heads are not that key's.
    #[inline(never)]
    fn try_first_slots(&self, hashed: &Hashed, numbers: &mut [u32]) -> u128 {
        let (slots, heads, count) = (&self.slots[..], &self.heads[..], numbers.len().min(STRIDE));
        let all = u128::MAX >> (STRIDE - count);
        let (Some(mask), Some(last)) = (slots.len().checked_sub(1), heads.len().checked_sub(1))
        else {
            return all;
        };
        let (mut found, hashes) = ([Head(0, 0); STRIDE], &hashed.hashes[..count]);
        let head = |number: u32| &heads[last.min(number as usize)];
        if slots.len() > NEAR_SLOTS {
            hashes.iter().for_each(|&hash| prefetch(&slots[hash as usize & mask]));
        }
        if slots.len() <= CACHED_SLOTS {
            for ((number, found), &hash) in numbers.iter_mut().zip(&mut found).zip(hashes) {
                *number = (slots[hash as usize & mask] & mask as u32).wrapping_sub(1);
                *found = *head(*number);
            }
        } else {
            for (number, &hash) in numbers.iter_mut().zip(hashes) {
                *number = Keys::guess(slots, hash);
                prefetch(head(*number));
            }
            found.iter_mut().zip(&*numbers).for_each(|(found, &number)| *found = *head(number));
        }
        hashed.unlike(&found) & all
    }

    /// Fills `numbers` for `count` keys. `on_new` is told the index of each key that is added.
    #[inline(always)]
    pub fn add_all<'a>(
        &mut self,
        count: usize,
        keys: impl Spans<'a>,
        numbers: &mut Vec<u32>,
        mut on_new: impl FnMut(usize),
    ) {
        if self.slots.is_empty() {
            self.grow(0);
        }
        numbers.resize(count, 0);
        let mut hashed = Hashed::new();
        for (start, numbers) in (0..).step_by(STRIDE).zip(numbers.chunks_mut(STRIDE)) {
            for step in set_bits(self.try_stride(keys, start, &mut hashed, numbers)) {
                let (head, hash, index) = (hashed.head(step), hashed.hashes[step], start + step);
                numbers[step] = match self.probe(head, hash, || keys.get(index)) {
                    Ok(number) => number,
                    Err(at) => {
                        on_new(index);
                        self.insert(keys.get(index), &hashed, step, at)
                    }
                };
            }
        }
    }

    #[inline(never)]
    fn insert(&mut self, key: Span, hashed: &Hashed, step: usize, at: usize) -> u32 {
        // A head that came as an argument would be copied through the stack, which stalls.
        self.heads.push(hashed.head(step));
        self.texts.push(key);
        self.slots[at] =
            hashed.hashes[step] & !(self.slots.len() as u32 - 1) | self.heads.len() as u32;
        if self.heads.len() >= capacity(self.slots.len()) {
            self.grow(self.heads.len());
        }
        self.heads.len() as u32 - 1
    }

    /// Like `add_all`, where a key is new unless it equals the one before. See `push_unlisted`.
    #[inline(always)]
    pub fn add_runs<'a>(
        &mut self,
        count: usize,
        keys: impl Spans<'a>,
        numbers: &mut Vec<u32>,
        mut on_new: impl FnMut(usize),
    ) {
        numbers.resize(count, 0);
        for (start, numbers) in (0..).step_by(STRIDE).zip(numbers.chunks_mut(STRIDE)) {
            let earlier = self.len();
            let mut previous = earlier.checked_sub(1).map(|last| self.get(last));
            let mut before = previous.map_or((0, usize::MAX), outline);
            // Short runs end too irregularly to branch on.
            let (mut new, mut known) = ([0; STRIDE + 1], 0);
            for (step, number) in numbers.iter_mut().enumerate() {
                let key = keys.get(start + step);
                let (head, len) = outline(key);
                let mut is_new = (head != before.0) | (len != before.1);
                if len > 16 && !is_new {
                    is_new = previous.map(Span::bytes) != Some(key.bytes());
                }
                new[known] = step as u8;
                known += usize::from(is_new);
                (*number, previous, before) =
                    ((earlier + known - 1) as u32, Some(key), (head, len));
            }
            for index in new[..known].iter().map(|&step| start + usize::from(step)) {
                on_new(index);
                self.push_unlisted(keys.get(index));
            }
        }
    }

    /// Like `add_all`, but adds nothing.
    #[inline(always)]
    pub fn find_all<'a>(&self, count: usize, keys: impl Spans<'a>, numbers: &mut Vec<u32>) {
        numbers.resize(count, 0);
        if self.heads.is_empty() {
            return numbers.fill(ABSENT);
        }
        let mut hashed = Hashed::new();
        for (start, numbers) in (0..).step_by(STRIDE).zip(numbers.chunks_mut(STRIDE)) {
            let unproven = self.try_stride(keys, start, &mut hashed, numbers);
            for step in set_bits(without_absent(unproven, numbers)) {
                let key = || keys.get(start + step);
                numbers[step] =
                    self.probe(hashed.head(step), hashed.hashes[step], key).unwrap_or(ABSENT);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_of_every_length_are_numbered_in_order_and_found_again() {
        let texts: Vec<Vec<u8>> = (0..300_000usize)
            .map(|n| [n.to_string().into_bytes(), vec![0; n % 3 * 6]].concat())
            .chain((0..40).map(|len| vec![0; len]))
            .collect();
        let (mut keys, mut numbers, count) = (Keys::default(), Vec::new(), texts.len());
        let key = |index: usize| Span::from(&texts[index][..]);
        keys.add_all(count - 1, key, &mut numbers, |_| ());
        keys.find_all(count, key, &mut numbers);
        assert!(numbers.iter().copied().eq((0..count as u32 - 1).chain([ABSENT])));
    }
}
