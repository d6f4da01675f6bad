//! Encodes the keys of a stride of rows. Short numbers are done first, a column at a time, on
//! vectors: row by row, each would wait for the length of the last.

use fearless_simd::{Level, dispatch};

use super::numeric::{put_code, short_code};
use super::{Bound, Key, KeyEncoder, Kind};
use crate::record::number_reader::parse_batch;
use crate::record::{Buffer, Heads, Row, Rows, STRIDE};

/// In place of a code's length: the key is left to be encoded from its text.
const UNCODED: u32 = u32::MAX;

pub struct Stride<'a> {
    encoder: &'a mut KeyEncoder,
    rows: &'a Rows,
    list: &'a [Row],
}

impl KeyEncoder {
    /// For up to `STRIDE` rows.
    pub fn stride<'a>(&'a mut self, rows: &'a Rows, list: &'a [Row]) -> Stride<'a> {
        self.codes.resize_with(self.keys.len(), Heads::default);
        for (key, codes) in self.keys.iter().zip(&mut self.codes) {
            let Some(field) = key.number_field(rows) else {
                codes.lens.fill(UNCODED);
                continue;
            };
            parse_batch(rows.strip(list, field, field + 1), list.len(), codes);
            dispatch!(Level::new(), _simd => make_codes(codes, key.is_reversed));
        }
        Stride { encoder: self, rows, list }
    }
}

impl Key {
    /// The field that, where it is a number, is all that the key reads.
    fn number_field(&self, rows: &Rows) -> Option<usize> {
        let Bound { field, bytes: 0, .. } = self.start else { return None };
        let has_whole_field = self.end.is_none_or(|end| end.bytes == 0 && end.field >= field);
        let ends_numbers = !rows.separator.is_ascii_alphanumeric() && rows.separator != b'.';
        let is_number = matches!(self.kind, Kind::Numeric | Kind::General);
        (is_number && has_whole_field && ends_numbers && field < rows.min_width).then_some(field)
    }
}

/// Turns the numbers that `parse_batch` left into codes.
#[inline(always)]
fn make_codes(Heads { words: [words], lens }: &mut Heads<1>, is_reversed: bool) {
    let flip = if is_reversed { u64::MAX } else { 0 };
    for (word, scale) in words.iter_mut().zip(lens) {
        let (code, len) = short_code(*word as i64, *scale as u8);
        (*word, *scale) = (code ^ flip, if *scale == u32::MAX { UNCODED } else { len });
    }
}

impl Stride<'_> {
    /// Appends the keys of the row at `step`.
    #[inline(always)]
    pub fn encode(&mut self, step: usize, out: &mut Buffer) {
        let KeyEncoder { keys, folded, codes } = self.encoder;
        for (key, Heads { words: [words], lens }) in keys.iter().zip(&*codes) {
            match lens[step % STRIDE] {
                UNCODED => key.encode(key.text(self.rows, self.list[step]), folded, out),
                len => put_code((words[step % STRIDE], len), out),
            }
        }
    }
}
