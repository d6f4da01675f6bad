//! One text for each group, and the position that it came from. A short text lies beside its
//! position, so that replacing it misses the cache only once.

use std::cmp::Ordering;
use std::hint::select_unpredictable;

use crate::record::{Buffer, Span};
use crate::sys::prefetch;

/// The position of a cell that has no text yet.
pub const NOWHERE: u64 = u64::MAX;
/// As long as `2024-06-30T12:00:00.000Z`.
const SIZE: usize = 24;
/// In place of a short text's length.
const APART: u8 = u8::MAX;

/// A short text, padded with zeros, with its length in the last byte unless it fills that too: so
/// contents compare as their texts do. Or else, as words, the start and the length of a text that
/// lies apart, and its room.
type Content = [u8; SIZE];

/// Each lies within one cache line.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Cell {
    position: u64,
    content: Content,
}

impl Cell {
    #[inline(always)]
    fn apart(&self) -> Option<[usize; 3]> {
        let [start, len, room] = words(&self.content);
        let place = [start as usize, len as usize, (room << 8 >> 8) as usize];
        (self.content[SIZE - 1] == APART).then_some(place)
    }

    #[inline(always)]
    fn fill(&mut self, words: [u64; 3]) {
        self.content.copy_from_slice(words.map(u64::to_le_bytes).as_flattened());
    }

    /// What it would hold for `text`, unless that must lie apart.
    #[inline(always)]
    fn fit(&self, text: Span) -> Option<[u64; 3]> {
        /// For each length, the bytes to keep.
        static MASKS: [Content; SIZE + 1] = {
            let (mut masks, mut len) = ([[0; SIZE]; SIZE + 1], 1);
            while len <= SIZE {
                masks[len] = masks[len - 1];
                masks[len][len - 1] = u8::MAX;
                len += 1;
            }
            masks
        };
        let (head, mask) = (text.head(), MASKS.get(text.len())?);
        let is_ambiguous = text.len() == SIZE && !(SIZE as u8..APART).contains(&head[SIZE - 1]);
        (!is_ambiguous && self.apart().is_none()).then_some(())?;
        let ([a, b, c], [x, y, z]) = (words(&head), words(mask));
        Some([a & x, b & y, c & z | (text.len() as u64) << 56 & !z])
    }
}

#[inline(always)]
fn words(content: &Content) -> [u64; 3] {
    std::array::from_fn(|index| u64::from_le_bytes(content.as_chunks().0[index]))
}

#[derive(Default)]
pub struct Cells {
    cells: Vec<Cell>,
    long_texts: Buffer,
}

impl Cells {
    pub fn resize(&mut self, groups: usize) {
        self.cells.resize(groups, Cell { position: NOWHERE, content: [0; SIZE] });
    }

    pub fn clear(&mut self) {
        self.cells.clear();
        self.long_texts.clear();
    }

    pub fn memory(&self) -> usize {
        size_of_val(&self.cells[..]) + 2 * self.long_texts.len()
    }

    #[inline(always)]
    pub fn prefetch(&self, group: usize) {
        prefetch(&self.cells[group]);
    }

    /// For a group whose cell has been loaded.
    #[inline(always)]
    pub fn prefetch_long_text(&self, group: usize) {
        if !self.long_texts.is_empty()
            && let Some([start, ..]) = self.cells[group].apart()
        {
            prefetch(&self.long_texts[start]);
        }
    }

    #[inline(always)]
    pub fn position(&self, group: usize) -> u64 {
        self.cells[group].position
    }

    #[inline(always)]
    pub fn text(&self, group: usize) -> Span<'_> {
        let cell = &self.cells[group];
        match cell.apart() {
            Some([start, len, _]) => self.long_texts.span(start..start + len),
            None => Span::within(&cell.content, 0..SIZE.min(cell.content[SIZE - 1].into())),
        }
    }

    /// How `text` compares with the group's.
    #[inline(always)]
    pub fn compare(&self, text: Span, group: usize) -> Ordering {
        let cell = &self.cells[group];
        let Some(fitted) = cell.fit(text) else { return text.compare(self.text(group)) };
        let parts = |[a, b, c]: [u64; 3]| {
            (u128::from(a.swap_bytes()) << 64 | u128::from(b.swap_bytes()), c.swap_bytes())
        };
        parts(fitted).cmp(&parts(words(&cell.content)))
    }

    /// For a short text, it does not branch on `is_wanted`.
    #[inline(always)]
    pub fn set_if(&mut self, is_wanted: bool, group: usize, position: u64, text: Span) {
        let cell = &mut self.cells[group];
        cell.position = select_unpredictable(is_wanted, position, cell.position);
        match (cell.fit(text), words(&cell.content)) {
            (Some(new), old) => cell
                .fill(std::array::from_fn(|at| select_unpredictable(is_wanted, new[at], old[at]))),
            (None, _) if is_wanted => self.set_apart(group, text),
            (None, _) => {}
        }
    }

    /// A cell keeps its room, and doubles it: that bounds what is left behind.
    #[inline(never)]
    fn set_apart(&mut self, group: usize, text: Span) {
        let cell = &mut self.cells[group];
        let [mut start, _, mut room] = cell.apart().unwrap_or_default();
        if text.len() > room {
            (start, room) = (self.long_texts.len(), text.len().max(2 * room));
            self.long_texts.room(room);
            self.long_texts.advance(room);
        }
        self.long_texts[start..][..text.len()].copy_from_slice(text.bytes());
        cell.fill([start as u64, text.len() as u64, room as u64 | u64::from(APART) << 56]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_of_every_length_are_kept_and_compare_as_bytes() {
        let (mut random, mut cells) = (fastrand::Rng::with_seed(3), Cells::default());
        cells.resize(20_000);
        for group in 0..20_000 {
            let mut held = Vec::new();
            for _ in 0..3 {
                let mut text: Vec<u8> = held[..random.usize(..=held.len())].to_vec();
                let len = random.usize(text.len()..30.max(text.len() + 1));
                text.resize_with(len, || [0, 0, 5, 23, 24, b'a', 254, 255][random.usize(..8)]);
                assert_eq!(cells.compare(text[..].into(), group), text.cmp(&held));
                cells.set_if(true, group, 0, text[..].into());
                assert_eq!(cells.text(group).bytes(), text);
                held = text;
            }
        }
    }
}
