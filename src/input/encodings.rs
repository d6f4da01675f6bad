//! Notices where text that is not UTF-8 is misread: `Z\xfcrich` and `Zürich` are two keys.

use std::sync::Mutex;

use bstr::ByteSlice;

use super::Block;
use super::wide_rows::Misfit;
use crate::format::text::{STAND_INS, whole_and_stray};
use crate::record::notices;
use crate::runtime::driver::POISON;

/// The first input that is not UTF-8 and the first that is, on either side of a join.
static FIRSTS: Mutex<[Option<String>; 2]> = Mutex::new([None, None]);

/// So many bytes are looked at, as the first may be a stray one.
const SEARCHED: usize = 512;

/// `None` if the block is all ASCII, or leaves it open.
pub(super) fn is_utf8(block: &Block) -> Option<bool> {
    (block.origin.is_text && !block.rows.highest_byte.is_ascii()).then_some(())?;
    let text = &block.original()[block.original().find_non_ascii_byte()?..];
    // Encodings of two bytes have a share of pairs that pass for UTF-8.
    let (whole, stray) = whole_and_stray(&text[..text.len().min(SEARCHED)]);
    (stray > whole || whole >= 8 * stray).then_some(whole > stray)
}

/// The first line of CSV in which, as in Shift-JIS, parts of two characters pass for a stand-in.
pub(super) fn false_stand_in(block: &Block) -> Option<Misfit> {
    const REMARK: &str = "is not UTF-8, and has bytes that --to csv takes for a TAB or a line break: \
                          convert the file with iconv";
    let (text, lead) = (block.original(), &STAND_INS[0].1.as_bytes()[..2]);
    block.origin.shape.quoted().filter(|_| block.rows.highest_byte >= lead[0])?;
    text.find(lead)?;
    let has_stand_in = |line: &[u8]| STAND_INS.iter().any(|(_, it)| line.contains_str(it));
    let line = text.lines().position(|line| has_stand_in(line) && !line.is_utf8())?;
    Some((line as u32, REMARK))
}

/// For an input, or other text that it is compared with.
pub fn note_encoding(name: impl FnOnce() -> String, is_utf8: bool) {
    let mut firsts = FIRSTS.lock().expect(POISON);
    firsts[usize::from(is_utf8)].get_or_insert_with(name);
    if let [Some(other), Some(utf8)] = &*firsts {
        notices::add(format!(
            "{utf8} is UTF-8 and {other} is not, so no character beyond ASCII is the same in \
             both: convert one with iconv"
        ));
    }
}
