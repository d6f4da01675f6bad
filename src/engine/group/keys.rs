//! Numbers keys 0, 1, 2... as they first appear.

use std::hash::BuildHasher;
use std::ops::Range;

use crate::record::{Buffer, Rows, Selection, Span};
use crate::sys::prefetch;

/// What [`Keys::find_all`] gives for an unknown key.
pub const ABSENT: u32 = u32::MAX;
/// The longest key that its head holds whole.
const SHORT: usize = 15;
const LONG_MARK: u128 = 0xff << 120;
/// Past this many slots, look-ups would wait for memory.
const CACHED_SLOTS: usize = 1 << 16;
/// Up to this many slots are in the nearest caches anyway.
const NEAR_SLOTS: usize = 1 << 14;
/// How many look-ups wait for memory together.
const STRIDE: usize = 128;

/// A hash function with a random seed, so that no input can be made to collide.
#[derive(Clone, Default)]
pub struct KeyHasher(foldhash::quality::RandomState);

impl KeyHasher {
    /// A short key and its length, or a long key's hash.
    #[inline(always)]
    fn head(&self, key: Span) -> u128 {
        match key.len() {
            ..=SHORT => Self::short_head(key),
            _ => self.long_head(key.bytes()),
        }
    }

    /// Arbitrary for a long key.
    #[inline(always)]
    fn short_head(key: Span) -> u128 {
        const MASKS: [u128; SHORT + 1] = {
            let mut masks = [0; SHORT + 1];
            let mut len = 0;
            while len <= SHORT {
                masks[len] = (1 << (8 * len)) - 1;
                len += 1;
            }
            masks
        };
        u128::from_le_bytes(key.head()) & MASKS[key.len() % MASKS.len()]
            | (key.len() as u128) << 120
    }

    #[inline(never)]
    fn long_head(&self, key: &[u8]) -> u128 {
        u128::from(self.0.hash_one(key)) | LONG_MARK
    }

    #[inline(always)]
    fn mix(&self, head: u128) -> u32 {
        self.0.hash_one(head) as u32
    }

    #[inline(always)]
    pub fn hash(&self, key: Span) -> u32 {
        self.mix(self.head(key))
    }
}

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
}

/// Room for finding the keys of a block's rows.
#[derive(Default)]
pub struct RowKeys {
    joined: Buffer,
    ranges: Vec<Range<usize>>,
}

impl RowKeys {
    /// The key of each row: in place where its fields are neighbours, else joined here.
    pub fn keys_of<'a>(
        &'a mut self,
        fields: &Selection,
        rows: &'a Rows,
    ) -> impl Fn(usize) -> Span<'a> + Copy + use<'a> {
        let RowKeys { joined, ranges } = self;
        let text = if let Some(run) = fields.single_run() {
            run.locate(rows, ranges);
            &rows.text
        } else {
            joined.clear();
            ranges.clear();
            ranges.extend(rows.iter().map(|row| {
                let start = joined.len();
                fields.write(rows, row, joined);
                start..joined.len().max(start + 1) - 1
            }));
            joined.room(0);
            &*joined
        };
        let (text, ranges) = (text.with_slack(), &ranges[..]);
        #[inline(always)]
        move |index| Span::within(text, ranges[index].clone())
    }
}

/// A hash table with linear probing.
#[derive(Default)]
pub struct Keys {
    hasher: KeyHasher,
    /// Zero, or a key's number plus one, with bits of its hash above.
    slots: Vec<u32>,
    heads: Vec<u128>,
    texts: Texts,
}

/// Keys on their way to being looked up.
struct Stride {
    heads: [u128; STRIDE],
    hashes: [u32; STRIDE],
    /// The steps whose keys were not found at the first try.
    misses: [u8; STRIDE],
}

impl Stride {
    fn new() -> Self {
        Stride { heads: [0; STRIDE], hashes: [0; STRIDE], misses: [0; STRIDE] }
    }
}

/// Small tables are kept sparse: a collision costs a mispredicted branch.
#[inline(always)]
fn capacity(slots: usize) -> usize {
    match slots {
        ..=0x8000 => slots / 8,
        0x8001..=0x10_0000 => slots / 4,
        _ => slots / 2,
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
        self.slots.clear();
        self.slots.resize(count, 0);
    }

    #[cold]
    fn grow(&mut self) {
        self.empty_slots(self.heads.len());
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
    fn probe<'a>(&self, head: u128, hash: u32, key: impl Fn() -> Span<'a>) -> Result<u32, usize> {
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
                && (head < LONG_MARK || self.get(number as usize).bytes() == key().bytes())
            {
                return Ok(number);
            }
            at = (at + 1) & mask;
        }
    }

    /// Hashes some keys, and starts loading what their look-ups will need.
    #[inline(never)]
    fn prepare<'a>(
        &self,
        indices: Range<usize>,
        key: impl Fn(usize) -> Span<'a>,
        stride: &mut Stride,
    ) {
        let (hasher, slots, mask) =
            (self.hasher.clone(), &self.slots[..], self.slots.len() as u32 - 1);
        let (heads, hashes) =
            (&mut stride.heads[..indices.len()], &mut stride.hashes[..indices.len()]);
        // Without the call that long keys need, this loop keeps everything in registers.
        let mut lens = 0;
        for ((head, hash), index) in heads.iter_mut().zip(&mut *hashes).zip(indices.clone()) {
            let key = key(index);
            (*head, lens) = (KeyHasher::short_head(key), lens | key.len());
            *hash = hasher.mix(*head);
        }
        if lens > SHORT {
            for ((head, hash), index) in heads.iter_mut().zip(&mut *hashes).zip(indices) {
                *head = hasher.head(key(index));
                *hash = hasher.mix(*head);
            }
        }
        if slots.len() > NEAR_SLOTS {
            hashes.iter().for_each(|hash| prefetch(&slots[(hash & mask) as usize]));
        }
        if slots.len() <= CACHED_SLOTS || self.heads.is_empty() {
            return;
        }
        for &hash in &*hashes {
            let [slot, next] = [0, 1].map(|step| slots[(hash.wrapping_add(step) & mask) as usize]);
            let likely = std::hint::select_unpredictable(slot ^ hash <= mask, slot, next);
            prefetch(&self.heads[(likely & mask).saturating_sub(1) as usize]);
        }
    }

    /// Numbers the short keys that sit in their first slot, without a branch. Gives how many
    /// `misses` are left.
    #[inline(never)]
    fn try_first_slots(&self, stride: &mut Stride, numbers: &mut [u32]) -> usize {
        let (slots, heads, mut missed) = (&self.slots[..], &self.heads[..], 0);
        let mask = slots.len().checked_sub(1).expect("a table has slots");
        let (count, Stride { heads: wanted, hashes, misses }) = (numbers.len().min(STRIDE), stride);
        for step in 0..count {
            // An empty slot gives the last key, which is then found only if it is the one.
            let candidate = (slots[hashes[step] as usize & mask] as usize).wrapping_sub(1) & mask;
            let candidate = candidate.min(heads.len().wrapping_sub(1));
            let Some(&found) = heads.get(candidate) else {
                misses[step] = step as u8;
                missed += 1;
                continue;
            };
            numbers[step] = candidate as u32;
            misses[missed % STRIDE] = step as u8;
            // A long key's head is only its hash, and the top bit of its mark keeps it from matching.
            let differences = (found ^ wanted[step]) | (found & 1 << 127);
            missed += usize::from(differences as u64 | (differences >> 64) as u64 != 0);
        }
        missed
    }

    /// Fills `numbers` for `count` keys. `on_new` is told the index of each key that is added.
    #[inline(always)]
    pub fn add_all<'a>(
        &mut self,
        count: usize,
        key: impl Fn(usize) -> Span<'a> + Copy,
        numbers: &mut Vec<u32>,
        mut on_new: impl FnMut(usize),
    ) {
        if self.slots.is_empty() {
            self.grow();
        }
        numbers.resize(count, 0);
        let mut stride = Stride::new();
        for (start, numbers) in (0..).step_by(STRIDE).zip(numbers.chunks_mut(STRIDE)) {
            self.prepare(start..start + numbers.len(), key, &mut stride);
            let missed = self.try_first_slots(&mut stride, numbers);
            for step in stride.misses[..missed].iter().map(|&step| usize::from(step)) {
                let (head, hash, index) = (stride.heads[step], stride.hashes[step], start + step);
                numbers[step] = match self.probe(head, hash, || key(index)) {
                    Ok(number) => number,
                    Err(at) => {
                        on_new(index);
                        self.insert(key(index), head, hash, at)
                    }
                };
            }
        }
    }

    #[inline(never)]
    fn insert(&mut self, key: Span, head: u128, hash: u32, at: usize) -> u32 {
        self.heads.push(head);
        self.texts.push(key);
        self.slots[at] = hash & !(self.slots.len() as u32 - 1) | self.heads.len() as u32;
        if self.heads.len() >= capacity(self.slots.len()) {
            self.grow();
        }
        self.heads.len() as u32 - 1
    }

    /// Like `add_all`, but adds nothing.
    #[inline(always)]
    pub fn find_all<'a>(
        &self,
        count: usize,
        key: impl Fn(usize) -> Span<'a> + Copy,
        numbers: &mut Vec<u32>,
    ) {
        numbers.resize(count, 0);
        if self.heads.is_empty() {
            return numbers.fill(ABSENT);
        }
        let mut stride = Stride::new();
        for (start, numbers) in (0..).step_by(STRIDE).zip(numbers.chunks_mut(STRIDE)) {
            self.prepare(start..start + numbers.len(), key, &mut stride);
            let missed = self.try_first_slots(&mut stride, numbers);
            for step in stride.misses[..missed].iter().map(|&step| usize::from(step)) {
                let found =
                    self.probe(stride.heads[step], stride.hashes[step], || key(start + step));
                numbers[step] = found.unwrap_or(ABSENT);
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
