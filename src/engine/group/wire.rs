//! Values as they lie in buckets. Only this process reads them, so nothing is checked.

use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::BigInt;

use crate::record::{Buffer, Number, Span};

/// In place of a scale.
const BIG: u64 = 256;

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

#[inline(always)]
pub fn put_number(number: &Number, out: &mut Buffer) {
    match number {
        Number::Small { units, scale } => {
            put_word((*scale).into(), out);
            put_word((units << 1 ^ units >> 63) as u64, out);
        }
        Number::Big(big) => {
            let (units, scale) = big.as_bigint_and_scale();
            put_word(BIG + scale as u64, out);
            put_text(units.to_signed_bytes_le()[..].into(), out);
        }
    }
}

#[inline(always)]
pub fn take_number(bytes: &mut Span) -> Number {
    let scale = take_word(bytes);
    if scale >= BIG {
        let units = BigInt::from_signed_bytes_le(take_text(bytes).bytes());
        return Number::Big(Box::new(BigDecimal::new(units, (scale - BIG) as i64)));
    }
    let folded = take_word(bytes);
    Number::Small {
        units: (folded >> 1) as i64 ^ -((folded & 1) as i64),
        scale: scale as u8,
    }
}
