//! Notices where one input is UTF-8 and another is not: `Z\xfcrich` and `Zürich` are two keys.

use std::sync::Mutex;

use bstr::ByteSlice;

use super::{Block, Source};
use crate::record::notices;
use crate::runtime::driver::POISON;

/// The first input that is not UTF-8 and the first that is, on either side of a join.
static FIRSTS: Mutex<[Option<String>; 2]> = Mutex::new([None, None]);

/// So many bytes are looked at, as the first may be a stray one.
const SEARCHED: usize = 512;

/// `None` if the block is all ASCII.
pub(super) fn is_utf8(block: &Block) -> Option<bool> {
    (block.origin.is_text && !block.rows.highest_byte.is_ascii()).then_some(())?;
    let text = &block.original()[block.original().find_non_ascii_byte()?..];
    Some(text[..text.len().min(SEARCHED)].utf8_chunks().any(|chunk| !chunk.valid().is_ascii()))
}

pub(super) fn note(source: &Source, is_utf8: bool) {
    let mut firsts = FIRSTS.lock().expect(POISON);
    firsts[usize::from(is_utf8)].get_or_insert_with(|| source.name());
    if let [Some(other), Some(utf8)] = &*firsts {
        notices::add(format!(
            "{utf8} is UTF-8 and {other} is not, so no accented letter is the same in both: iconv \
             converts"
        ));
    }
}
