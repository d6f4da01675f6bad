//! Where a spreadsheet separates fields with `;`, it mostly writes fifty thousand as `50.000`.
//! Nothing marks that, so the start of such a file is searched for a sign either way.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use itertools::Itertools;

use super::Block;
use crate::format::text::Shape;
use crate::record::is_number;

/// So many bytes are searched, of so many files.
const SEARCHED: u64 = 64 << 10;
const FILES: usize = 100;

/// For each field that has numbers with a point: the first of them and its place, unless one of
/// them shows that the point is decimal.
#[derive(Default)]
pub struct Points<Place>(BTreeMap<usize, Option<(Place, Vec<u8>)>>);

fn may_be_thousands(text: &[u8]) -> bool {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    matches!(unsigned, [b'1'..=b'9', high @ .., b'.', a, b, c]
        if high.len() <= 2 && high.iter().chain([a, b, c]).all(u8::is_ascii_digit))
}

impl Points<u32> {
    /// The places are lines of the block.
    pub fn of(block: &Block) -> Self {
        let mut points = Points::default();
        if !matches!(block.origin.shape, Shape::Separated(dialect) if dialect.separator == b';')
            || block.origin.source >= FILES
        {
            return points;
        }
        let lines = block.line_offsets().take_while(|&offset| offset < SEARCHED).count();
        for row in block.rows.iter().take_while(|row| (row.line as usize) < lines) {
            let texts = block.rows.line(row).bytes().split_str("\t").map(<[u8]>::trim_ascii);
            for (field, text) in texts.enumerate().filter(|(_, text)| text.contains(&b'.')) {
                if may_be_thousands(text) {
                    points.0.entry(field).or_insert_with(|| Some((row.line, text.to_vec())));
                } else if is_number(text) {
                    points.0.insert(field, None);
                }
            }
        }
        points
    }
}

impl Points<String> {
    /// Takes in those of the next block. `place` names one of its lines.
    pub fn add(&mut self, later: Points<u32>, place: impl Fn(u32) -> String) {
        for (field, doubt) in later.0 {
            if doubt.is_none() || !self.0.contains_key(&field) {
                self.0.insert(field, doubt.map(|(line, text)| (place(line), text)));
            }
        }
    }

    pub fn notice(self) -> Option<String> {
        let mut doubts = self.0.into_iter().filter_map(|(field, doubt)| Some((field + 1, doubt?)));
        let (field, (place, text)) = doubts.next()?;
        let others = doubts.take(10).map(|(field, _)| format!("; likewise field {field}")).join("");
        Some(format!(
            "{place}, field {field}: as a number, {} is not {}; if it should be, save the file \
             without thousands separators{others}",
            text.as_bstr(),
            text.replace(".", "").as_bstr()
        ))
    }
}
