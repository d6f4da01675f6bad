//! Telling the texts that are read by characters from those that are read by bytes.

use std::cell::OnceCell;
use std::ops::Range;

use bstr::ByteSlice;
use simdutf8::basic::from_utf8;

use crate::format::text::{STAND_INS, whole_and_stray};
use crate::record::Span;

/// A text, classified once however much is then done with it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub(super) text: Span<'a>,
    pub(super) is_ascii: bool,
    /// The text, if it is UTF-8 and has a character of more than one byte.
    pub(super) wide: Option<&'a str>,
}

/// Without a branch on the length of a short text.
#[inline(always)]
fn is_ascii(text: Span) -> bool {
    if text.len() > 16 {
        return text.bytes().is_ascii();
    }
    (text.word() | text.skip(text.len().min(8)).word()) & u64::from_le_bytes([0x80; 8]) == 0
}

impl<'a> Subject<'a> {
    #[inline(always)]
    pub fn new(text: Span<'a>) -> Self {
        Subject::decoded_by(text, false, || from_utf8(text.bytes()).ok())
    }

    #[inline(always)]
    fn decoded_by(
        text: Span<'a>,
        is_surely_ascii: bool,
        decode: impl FnOnce() -> Option<&'a str>,
    ) -> Self {
        let is_ascii = is_surely_ascii || is_ascii(text);
        Subject { text, is_ascii, wide: if is_ascii { None } else { decode() } }
    }
}

/// For text that is not UTF-8: whether it is but for a few stray bytes, as where it was cut within a
/// character, or has the pictures of line breaks.
pub fn is_nearly_utf8(text: &[u8]) -> bool {
    // Latin-1 hardly ever has such a pair, and this runs on vectors.
    let starts_character = |[lead, next]: &[u8; 2]| (*lead >= 0xc2) & (next & 0xc0 == 0x80);
    if !text.array_windows().fold(false, |any, pair| any | starts_character(pair)) {
        return false;
    }
    let (whole, stray) = whole_and_stray(text);
    whole >= stray || STAND_INS.iter().any(|(_, picture)| text.contains_str(picture))
}

/// For such text: a copy that is UTF-8, with SUB for each stray byte.
#[inline(never)]
pub fn repaired(text: &[u8]) -> Option<Vec<u8>> {
    is_nearly_utf8(text).then_some(())?;
    let mut copy = Vec::new();
    for chunk in <[u8]>::utf8_chunks(text) {
        copy.extend(chunk.valid().bytes());
        copy.resize(copy.len() + chunk.invalid().len(), 0x1a);
    }
    Some(copy)
}

/// Memory that holds many texts. One vector pass usually shows that they are all UTF-8.
pub struct Subjects<'a> {
    memory: &'a [u8],
    range: Range<usize>,
    are_surely_ascii: bool,
    checked: OnceCell<&'a str>,
}

impl<'a> Subjects<'a> {
    /// The texts should lie within `range`.
    pub fn new(memory: &'a [u8], range: Range<usize>, are_surely_ascii: bool) -> Self {
        Subjects { memory, range, are_surely_ascii, checked: OnceCell::new() }
    }

    #[inline(always)]
    pub fn get(&self, range: Range<usize>) -> Subject<'a> {
        let text = Span::within(self.memory, range.clone());
        Subject::decoded_by(text, self.are_surely_ascii, || self.decoded(range))
    }

    fn decoded(&self, range: Range<usize>) -> Option<&'a str> {
        let all = self
            .checked
            .get_or_init(|| from_utf8(&self.memory[self.range.clone()]).unwrap_or_default());
        let start = range.start.checked_sub(self.range.start);
        let known = start.and_then(|start| all.get(start..start + range.len()));
        known.or_else(|| from_utf8(&self.memory[range]).ok())
    }
}
