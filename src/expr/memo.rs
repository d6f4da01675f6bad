//! Remembers what a slow function made of recent values. Dates repeat: a table has few days, and a
//! log has many lines to the second.

use std::hash::Hash;

use foldhash::HashMap;

use crate::record::{Buffer, Span};

/// Nearly twenty years of days, and as many as fill the map's memory.
const MOST_VALUES: usize = 7168;
/// Where remembering did not pay, so many values go by before the next try.
const RESPITE: usize = 64 * MOST_VALUES;

/// A text of up to 31 bytes, held in two words. The last byte is its length.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Short(u128, u128);

impl Short {
    #[inline(always)]
    pub fn new(text: Span) -> Option<Self> {
        let len = u8::try_from(text.len()).ok().filter(|&len| len < 32)?;
        let head = text.head::<32>();
        let word = |index: usize| {
            let bits = 8 * u32::from(len).saturating_sub(16 * index as u32);
            u128::from_le_bytes(head.as_chunks().0[index]) & !u128::MAX.unbounded_shl(bits)
        };
        Some(Short(word(0), word(1) | u128::from(len) << 120))
    }

    #[inline(always)]
    pub fn write(self, out: &mut Buffer) {
        let bytes = [self.0, self.1].map(u128::to_le_bytes);
        out.room(32)[..32].copy_from_slice(bytes.as_flattened());
        out.advance((self.1 >> 120) as usize);
    }
}

#[derive(Clone)]
pub struct Memo<Key, Value> {
    known: HashMap<Key, Value>,
    hits: usize,
    /// With fewer hits by the time that it is full, remembering does not pay.
    paying_hits: usize,
    resting: usize,
}

impl<Key: Eq + Hash, Value> Memo<Key, Value> {
    pub fn new(is_function_quick: bool) -> Self {
        let paying_hits = if is_function_quick { 8 * MOST_VALUES } else { MOST_VALUES / 2 };
        Memo { known: HashMap::default(), hits: 0, paying_hits, resting: 0 }
    }

    #[inline(always)]
    pub fn get(&mut self, key: &Key) -> Option<&Value> {
        if self.resting > 0 {
            return None;
        }
        self.known.get(key).inspect(|_| self.hits += 1)
    }

    /// For a key that `get` did not find.
    #[inline(always)]
    pub fn insert(&mut self, entry: impl FnOnce() -> Option<(Key, Value)>) {
        if self.resting > 0 {
            self.resting -= 1;
        } else if self.known.len() == MOST_VALUES {
            self.resting = if self.hits < self.paying_hits { RESPITE } else { 0 };
            self.hits = 0;
            self.known.clear();
        } else if let Some((key, value)) = entry() {
            self.known.insert(key, value);
        }
    }
}
