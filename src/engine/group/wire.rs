//! Values as they lie in buckets. Only this process reads them, so nothing is checked.

use crate::record::{Buffer, Span, take_varint};

/// A length, then that many bytes. Unlike a varint, it costs no branch.
#[inline(always)]
pub fn put_word(value: u64, out: &mut Buffer) {
    let len = (value.bit_width() as usize).div_ceil(8);
    let room = &mut out.room(9)[..9];
    room[0] = len as u8;
    room[1..].copy_from_slice(&value.to_le_bytes());
    out.advance(1 + len);
}

#[inline(always)]
pub fn take_word(bytes: &mut Span) -> u64 {
    let [len, word @ ..] = bytes.head::<9>();
    *bytes = bytes.skip(1 + usize::from(len));
    u64::from_le_bytes(word) & ((1u128 << (8 * (len & 15))) - 1) as u64
}

/// Like `put_word`, and as short for a negative value.
#[inline(always)]
pub fn put_signed(value: i64, out: &mut Buffer) {
    put_word((value << 1 ^ value >> 63) as u64, out);
}

#[inline(always)]
pub fn take_signed(bytes: &mut Span) -> i64 {
    let folded = take_word(bytes);
    (folded >> 1) as i64 ^ -((folded & 1) as i64)
}

/// Reads what [`Buffer::put_varint`] wrote, which suits values that are mostly small.
#[inline(always)]
pub fn take_small(bytes: &mut Span) -> u64 {
    let mut len = 0;
    let value = take_varint(bytes.bytes(), &mut len);
    *bytes = bytes.skip(len);
    value
}

#[inline(always)]
pub fn put_text(text: Span, out: &mut Buffer) {
    out.put_varint(text.len() as u64);
    out.put(text);
}

#[inline(always)]
pub fn take_text<'a>(bytes: &mut Span<'a>) -> Span<'a> {
    let len = take_small(bytes) as usize;
    let text = bytes.slice(0..len);
    *bytes = bytes.skip(len);
    text
}
