//! Shapes of text other than TSV, and their conversion to and from it.

mod blanks;
pub mod csv;
mod csv_bounds;
pub mod csv_out;
pub mod utf16;

use bstr::ByteSlice;

use crate::record::Buffer;

pub const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Those between which fields are commonly quoted.
pub const CSV_SEPARATORS: &[u8] = b",;|";

/// What stands for TAB, LF and CR inside a converted field.
pub const STAND_INS: [(u8, &str); 3] =
    [(b'\t', "\u{2409}"), (b'\n', "\u{240a}"), (b'\r', "\u{240d}")];

#[inline(always)]
fn stand_in(byte: u8) -> &'static [u8; 3] {
    let (_, text) = STAND_INS.iter().find(|(its, _)| *its == byte).expect("one of the three");
    text.as_bytes().as_array().expect("all are as long")
}

/// Adds a converted field, with its stand-ins.
pub fn put_field(mut field: &[u8], out: &mut Buffer) {
    while let Some(at) = memchr::memchr3(b'\t', b'\n', b'\r', field) {
        out.append(&field[..at]);
        out.append(stand_in(field[at]));
        field = &field[at + 1..];
    }
    out.append(field);
}

/// How a text separates its fields.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Shape {
    #[default]
    Tsv,
    Blanks,
    Separated(csv::Dialect),
}

impl Shape {
    /// The dialect, if quotes can hide a line ending.
    pub fn quoted(self) -> Option<csv::Dialect> {
        match self {
            Shape::Separated(dialect) if dialect.has_quoting => Some(dialect),
            _ => None,
        }
    }

    /// The length of the first record of `text`, ending included, if it is complete.
    pub fn first_record_end(self, text: &[u8]) -> Option<usize> {
        match self.quoted() {
            Some(dialect) => dialect.first_record_end(text),
            None => text.find_byte(b'\n').map(|at| at + 1),
        }
    }

    /// The length of all the complete records that start `text`, if there is one.
    pub fn last_record_end(self, text: &[u8]) -> Option<usize> {
        match self.quoted() {
            Some(dialect) => dialect.last_record_end(text),
            None => text.rfind_byte(b'\n').map(|at| at + 1),
        }
    }

    /// Whole records without the byte-order marks that `cat` leaves before some, if there are any.
    pub fn without_marks(self, text: &[u8]) -> Option<Buffer> {
        // `start` is that of a record.
        let (mut unmarked, mut copied, mut start) = (Buffer::default(), 0, 0);
        for at in text.find_iter(BYTE_ORDER_MARK).filter(|&at| at == 0 || text[at - 1] == b'\n') {
            let Some(before) = text.get(start..at) else { continue };
            start += self.last_record_end(before).unwrap_or(0);
            if start == at {
                unmarked.append(&text[copied..at]);
                copied = at + BYTE_ORDER_MARK.len();
            } else {
                start += self.first_record_end(&text[start..]).unwrap_or(text.len() - start);
            }
        }
        (copied > 0).then(|| {
            unmarked.append(&text[copied..]);
            unmarked
        })
    }

    /// Adds whole records to `out` as TSV with LF endings, a line for each.
    pub fn convert(self, text: &Buffer, out: &mut Buffer, notes: &mut Vec<csv::Note>) {
        match self {
            Shape::Tsv => drop_carriage_returns(text, out),
            Shape::Blanks => blanks::convert(text, out),
            Shape::Separated(dialect) => dialect.convert(text, out, notes),
        }
    }
}

fn drop_carriage_returns(text: &Buffer, out: &mut Buffer) {
    let mut start = 0;
    for at in memchr::memchr_iter(b'\r', text) {
        if text.get(at + 1) == Some(&b'\n') {
            out.put(text.span(start..at));
            start = at + 1;
        }
    }
    out.append(&text[start..]);
}

/// Counts the characters of UTF-8 beyond ASCII, and the sequences that are none.
pub fn whole_and_stray(text: &[u8]) -> (usize, usize) {
    text.utf8_chunks().fold((0, 0), |(whole, stray), chunk| {
        let leads = chunk.valid().bytes().filter(|&byte| byte >= 0xc0).count();
        (whole + leads, stray + usize::from(!chunk.invalid().is_empty()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_are_dropped_before_records_and_kept_within_quotes() {
        let shape = Shape::Separated(csv::Dialect { separator: b',', has_quoting: true });
        let records = ["a,b\n", "\"c\"\n", "\"d\n\u{feff}e\n\u{feff}\"\n", "f\u{feff}\n", "\n"];
        let mut random = fastrand::Rng::with_seed(9);
        for count in (0..12).cycle().take(500) {
            let chosen = Vec::from_iter((0..count).map(|_| random.choice(records).unwrap()));
            let marked = chosen.iter().flat_map(|it| [["", "\u{feff}"][random.usize(..2)], it]);
            let text = String::from_iter(marked);
            let found = shape.without_marks(text.as_bytes());
            assert_eq!(found.as_deref().unwrap_or(text.as_bytes()), chosen.concat().as_bytes());
        }
    }
}
