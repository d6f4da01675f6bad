//! Values as they lie in buckets. Only this process reads them, so nothing is checked.

use crate::record::{Buffer, Span};

/// A length, then that many bytes. Unlike a varint, it costs no branch.
#[inline(always)]
pub fn put_word(value: u64, out: &mut Buffer) {
    let len = (71 - value.leading_zeros() as usize) / 8;
    let room = &mut out.room(9)[..9];
    room[0] = len as u8;
    room[1..].copy_from_slice(&value.to_le_bytes());
    out.advance(1 + len);
}

#[inline(always)]
pub fn take_word(bytes: &mut Span) -> u64 {
    let end = 1 + usize::from(bytes.head::<1>()[0]);
    let value = bytes.slice(1..end).word();
    *bytes = bytes.skip(end);
    value
}

#[inline(always)]
pub fn put_text(text: Span, out: &mut Buffer) {
    put_word(text.len() as u64, out);
    out.put(text);
}

#[inline(always)]
pub fn take_text<'a>(bytes: &mut Span<'a>) -> Span<'a> {
    let len = take_word(bytes) as usize;
    let text = bytes.slice(0..len);
    *bytes = bytes.skip(len);
    text
}
