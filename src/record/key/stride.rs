//! Encodes the keys of a stride of rows. Numbers are done first, a column at a time, on vectors:
//! row by row, each would wait for the length of the last.

use fearless_simd::{Level, dispatch};
use itertools::{Itertools, izip};

use super::numeric::{long_code, short_code};
use super::{Bound, Key, KeyEncoder, Kind};
use crate::record::number_reader::parse_batch;
use crate::record::number_vector::find_digits;
use crate::record::{Buffer, Faults, Heads, Row, Rows, STRIDE, Strip};

/// In place of a code's length: the key is left to be encoded from its text. `parse_batch` marks
/// what it could not read in the same way.
const UNCODED: u32 = u32::MAX;

pub struct Stride<'a> {
    encoder: &'a mut KeyEncoder,
    rows: &'a Rows,
    list: &'a [Row],
}

impl KeyEncoder {
    /// For up to `STRIDE` rows.
    pub fn stride<'a>(&'a mut self, rows: &'a Rows, list: &'a [Row]) -> Stride<'a> {
        self.codes
            .resize_with(self.keys.len(), || Codes { heads: Heads::default(), tails: [0; STRIDE] });
        for (key, codes) in self.keys.iter().zip(&mut self.codes) {
            match key.number_field(rows) {
                Some(field) => {
                    codes.fill(rows.strip(list, field, field + 1), list.len(), key.is_reversed);
                    if self.coding.reader.has_sentinels() {
                        let (numbers, faults) = (&mut self.numbers, &mut Faults::default());
                        self.coding.reader.read_rows(rows, list, field, numbers, faults);
                        let missing = numbers.iter().positions(Option::is_none);
                        missing.for_each(|step| codes.heads.lens[step] = UNCODED);
                    }
                }
                None => codes.heads.lens.fill(UNCODED),
            }
            self.may_have_misread |=
                key.is_strict_number() && codes.heads.lens[..list.len()].contains(&UNCODED);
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

/// One key's bytes for each row: the first eight in `heads`, and the next eight in `tails`.
#[derive(Clone)]
pub(super) struct Codes {
    heads: Heads<1>,
    tails: [u64; STRIDE],
}

impl Codes {
    fn fill(&mut self, texts: Strip, count: usize, is_reversed: bool) {
        let are_short = parse_batch(texts, count, &mut self.heads);
        let Codes { heads: Heads { words: [words], lens }, tails } = self;
        let flip = u128::from(is_reversed).wrapping_neg();
        dispatch!(Level::new(), _simd => {
            for (word, scale) in words.iter_mut().zip(&mut *lens) {
                let (code, len) = short_code(*word as i64, *scale as u8);
                let len = if *scale == UNCODED { UNCODED } else { len };
                (*word, *scale) = (code ^ flip as u64, len);
            }
        });
        if are_short {
            return;
        }
        let mut found = [None; STRIDE];
        dispatch!(Level::new(), simd => {
            for (text, &len, digits) in izip!(texts.iter(), &*lens, &mut found) {
                if len == UNCODED {
                    *digits = find_digits(simd, text);
                }
            }
            for (digits, head, tail, len) in izip!(&found, words, tails, lens) {
                if let Some(digits) = digits
                    && let Some((code, code_len)) = long_code(simd, digits)
                {
                    (*head, *tail, *len) = (((code ^ flip) >> 64) as u64, (code ^ flip) as u64, code_len);
                }
            }
        });
    }
}

impl Stride<'_> {
    /// Appends the keys of the row at `step`.
    #[inline(always)]
    pub fn encode(&mut self, step: usize, out: &mut Buffer) {
        let KeyEncoder { keys, coding, codes, .. } = self.encoder;
        for (key, Codes { heads: Heads { words: [words], lens }, tails }) in
            keys.iter().zip(&*codes)
        {
            match lens[step % STRIDE] {
                UNCODED => key.encode(key.text(self.rows, self.list[step]), coding, out),
                len => {
                    let room = &mut out.room(16)[..16];
                    room[..8].copy_from_slice(&words[step % STRIDE].to_be_bytes());
                    if len > 8 {
                        room[8..].copy_from_slice(&tails[step % STRIDE].to_be_bytes());
                    }
                    out.advance(len as usize);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::NumberReader;

    #[test]
    fn a_stride_gives_the_bytes_that_single_rows_do() {
        let mut random = fastrand::Rng::with_seed(7);
        for round in 0..600 {
            let mut rows = Rows::default();
            for _ in 0..random.usize(1..=STRIDE) {
                let highest = random.choice(['0', '1', '9', '9']).unwrap();
                let len = random.usize(..2 + round % 34);
                let mut text: Vec<u8> =
                    (0..len).map(|_| random.char('0'..=highest) as u8).collect();
                for (byte, reach) in [(b'.', 30), (b'-', 3), (b'e', 60), (b'-', 90), (b' ', 90)] {
                    text.get_mut(random.usize(..reach)).into_iter().for_each(|place| *place = byte);
                }
                rows.text.put_then(text[..].into(), b'\n');
            }
            rows.index(b'\t');
            let kind = [Kind::Numeric, Kind::General][round % 2];
            let key = Key { kind, is_reversed: round % 3 == 0, ..Key::default() };
            let reader = NumberReader::new(&["0".into(), "1".into()][..round % 5 / 2]);
            let (mut single, mut encoder) =
                [(); 2].map(|()| KeyEncoder::new(vec![key.clone()], &reader, b'\t')).into();
            let mut stride = encoder.stride(&rows, rows.list());
            for (step, row) in rows.iter().enumerate() {
                let (mut found, mut expected) = (Buffer::default(), Buffer::default());
                stride.encode(step, &mut found);
                single.encode(&rows, row, &mut expected);
                assert_eq!(*found, *expected, "{:?}", str::from_utf8(rows.line(row).bytes()));
            }
        }
    }
}
