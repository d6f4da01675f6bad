//! Telling the texts that are read by characters from those that are read by bytes.

use std::cell::OnceCell;
use std::ops::Range;

use simdutf8::basic::from_utf8;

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
