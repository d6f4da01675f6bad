//! Numbers as comparable bytes, exactly, at any length.
//!
//! A positive number is its decimal exponent, then its significant digits nine at a time, each
//! group with a bit that says whether more follow. A negative number is that, inverted.

use std::hint::select_unpredictable;

use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::BigInt;
use fearless_simd::Simd;

use super::{blank_count, invert_from};
use crate::record::number_text::{Numeral, accumulate, parse_short, split_exponent, split_sign};
use crate::record::number_vector::{Digits, Significant};
use crate::record::{Buffer, Number, POWERS_OF_TEN, Scaled, Span};

const NO_NUMBER: u8 = 0x00;
const NAN: u8 = 0x01;
const NEGATIVE_NAN: u8 = 0x02;
const ZERO: u8 = 0x80;
const TINY: u8 = 0x81;
/// Exponents within `NEAR` of zero are added to this; others follow `TINY` or `HUGE`.
const UNIT: u8 = 0xc0;
const NEAR: i64 = 50;
const HUGE: u8 = 0xf8;
const INFINITY: u8 = 0xf9;

/// Encodes a parsed number. Equal values give equal bytes, whatever their scale.
#[inline]
pub fn encode_number(number: &Number, out: &mut Buffer) {
    match *number {
        Number::Small { units, scale } if units.unsigned_abs() < 1_000_000_000 && scale <= 30 => {
            encode_short(units, scale, out)
        }
        _ if let Some(Scaled { units, scale }) = number.wide() => {
            let mut digits = itoa::Buffer::new();
            encode_numeral(
                &Numeral::starting(digits.format(units).as_bytes()),
                -i64::from(scale),
                out,
            )
        }
        _ => encode_numeral(&Numeral::starting(number.to_string().as_bytes()), 0, out),
    }
}

/// For up to nine digits: the bytes, from the highest of a word down, and their count. With no
/// branch, many can be made side by side.
#[inline(always)]
pub(super) fn short_code(units: i64, scale: u8) -> (u64, u32) {
    let (mut group, mut exponent) = ((units as i32).unsigned_abs(), 9);
    for (places, factor) in [(4, 10_000), (2, 100), (1, 10), (1, 10)] {
        let has_room = group < 1_000_000_000 / factor;
        group = select_unpredictable(has_room, group.wrapping_mul(factor), group);
        exponent -= u32::from(has_room) * places;
    }
    let exponent = (u32::from(UNIT) + exponent).wrapping_sub(scale.into());
    let code = u64::from(exponent) << 56 | u64::from(group) << 25;
    let code = code ^ (units >> 63) as u64;
    if group == 0 { (u64::from(ZERO) << 56, 1) } else { (code, 5) }
}

#[inline(always)]
fn encode_short(units: i64, scale: u8, out: &mut Buffer) {
    let (code, len) = short_code(units, scale);
    out.room(8)[..8].copy_from_slice(&code.to_be_bytes());
    out.advance(len as usize);
}

/// Like `short_code`, for most longer numbers, such as times and doubles.
#[inline(always)]
pub(super) fn long_code<S: Simd>(simd: S, digits: &Digits) -> Option<(u128, u32)> {
    let Significant { groups, used, magnitude, is_negative } = digits.significant(simd)?;
    let mut code = u128::from(UNIT.wrapping_add_signed(magnitude as i8));
    for (group, count) in groups.into_iter().zip(1..) {
        code = code << 32 | u128::from(group << 1 | u32::from(count < used));
    }
    let code = code << 24 ^ u128::from(is_negative).wrapping_neg();
    (i64::from(magnitude).abs() <= NEAR).then_some((code, 1 + 4 * used))
}

fn strip_zeros(digits: &[u8]) -> &[u8] {
    &digits[digits.iter().take_while(|&&digit| digit == b'0').count()..]
}

fn strip_final_zeros(digits: &[u8]) -> &[u8] {
    &digits[..digits.len() - digits.iter().rev().take_while(|&&digit| digit == b'0').count()]
}

/// How many digits stand before the point; zero or less for a number below one.
fn magnitude(numeral: &Numeral) -> i64 {
    match strip_zeros(numeral.whole).len() {
        0 => strip_zeros(numeral.fraction).len() as i64 - numeral.fraction.len() as i64,
        count => count as i64,
    }
}

fn encode_numeral(numeral: &Numeral, exponent: i64, out: &mut Buffer) {
    let (mut whole, mut fraction) =
        (strip_zeros(numeral.whole), strip_final_zeros(numeral.fraction));
    if whole.is_empty() {
        fraction = strip_zeros(fraction);
    } else if fraction.is_empty() {
        whole = strip_final_zeros(whole);
    }
    if whole.is_empty() && fraction.is_empty() {
        return out.push(ZERO);
    }

    let start = out.len();
    let exponent = exponent + magnitude(numeral);
    if exponent.abs() <= NEAR {
        out.push(UNIT.wrapping_add_signed(exponent as i8));
    } else {
        out.push(if exponent < 0 { TINY } else { HUGE });
        out.append(&exponent.to_be_bytes());
    }
    while !(whole.is_empty() && fraction.is_empty()) {
        let (high, low);
        (high, whole) = whole.split_at(whole.len().min(9));
        (low, fraction) = fraction.split_at(fraction.len().min(9 - high.len()));
        let group = accumulate(accumulate(0, high), low) as u32
            * POWERS_OF_TEN[9 - high.len() - low.len()] as u32;
        let has_more = !(whole.is_empty() && fraction.is_empty());
        out.append(&(group << 1 | u32::from(has_more)).to_be_bytes());
    }
    if numeral.sign == Some(b'-') {
        invert_from(start, out);
    }
}

/// `-n`: the number that starts the text, or zero.
#[inline(always)]
pub fn encode_numeric(text: Span, out: &mut Buffer) {
    #[inline(never)]
    fn encode_any(text: &[u8], out: &mut Buffer) {
        let numeral = Numeral::starting(&text[blank_count(text)..]);
        // In `3e2f`, as in a hash or a name, the `e` starts no exponent.
        let exponent = split_exponent(numeral.rest, b'e')
            .filter(|(_, rest)| !rest.first().is_some_and(u8::is_ascii_alphabetic));
        encode_numeral(&numeral, exponent.map_or(0, |(exponent, _)| exponent), out);
    }
    match parse_short(text) {
        Some((units, scale)) => encode_short(units, scale, out),
        None => encode_any(text.bytes(), out),
    }
}

/// Whether there are digits that are no part of the number which starts the text.
pub(super) fn leaves_digits(text: &[u8], reads_hexadecimal: bool) -> bool {
    let numeral = Numeral::starting(&text[blank_count(text)..]);
    let rest = match numeral.rest {
        [b'x' | b'X', ..] if reads_hexadecimal && numeral.whole == b"0" => return false,
        rest if numeral.digit_count() == 0 => rest,
        rest => split_exponent(rest, b'e').map_or(rest, |(_, rest)| rest),
    };
    rest.iter().any(u8::is_ascii_digit)
}

/// Whether a size has a unit that `-h` does not read, as in `2 GB`, `2g` or `1,5G`.
pub(super) fn leaves_unit(text: &[u8]) -> bool {
    let numeral = Numeral::starting(&text[blank_count(text)..]);
    let unit = numeral.rest.trim_ascii_start().first().filter(|_| numeral.digit_count() > 0);
    let is_read = numeral.rest.first().is_some_and(|byte| *byte == b'k' || UNITS.contains(byte));
    let has_unit = unit.is_some_and(|unit| UNITS[..5].contains(&unit.to_ascii_uppercase()));
    // Of `0B / 2GiB`, the first size is read.
    let first_word = numeral.rest.split(|&byte| byte == b' ').next().unwrap_or_default();
    !is_read && (has_unit || first_word.iter().any(u8::is_ascii_digit))
}

const UNITS: &[u8] = b"KMGTPEZYRQ";

/// `-h`: by sign, then by suffix, then by number.
pub fn encode_human(text: &[u8], out: &mut Buffer) {
    let text = &text[blank_count(text)..];
    let numeral = Numeral::starting(if text.starts_with(b"+") { b"" } else { text });
    let is_zero = strip_zeros(numeral.whole).is_empty() && strip_zeros(numeral.fraction).is_empty();
    let rank = match numeral.rest.first() {
        Some(b'k') if !is_zero => 1,
        Some(suffix) if !is_zero => memchr::memchr(*suffix, UNITS).map_or(0, |rank| rank as u8 + 1),
        _ => 0,
    };
    out.push(if numeral.sign.is_some() { ZERO - rank } else { ZERO + rank });
    encode_numeral(&numeral, 0, out);
}

/// `-g`: what C's `strtold` reads. Other text comes first, then NaN, then the numbers.
pub fn encode_general(text: Span, out: &mut Buffer) {
    if let Some((units, scale)) = parse_short(text) {
        return encode_short(units, scale, out);
    }
    let spaces =
        text.bytes().iter().take_while(|byte| matches!(byte, b' ' | b'\t'..=b'\r')).count();
    let text = &text.bytes()[spaces..];
    let (sign, unsigned) = split_sign(text);
    let is_negative = sign == Some(b'-');
    let starts_with = |word: &[u8]| {
        unsigned.get(..word.len()).is_some_and(|head| head.eq_ignore_ascii_case(word))
    };
    let decimal = starts_with(b"0x").then(|| hexadecimal(&unsigned[2..]).to_plain_string());
    let numeral =
        Numeral { sign, ..Numeral::starting(decimal.as_ref().map_or(text, String::as_bytes)) };
    let exponent = split_exponent(numeral.rest, b'e').map_or(0, |(exponent, _)| exponent);
    let is_zero = strip_zeros(numeral.whole).is_empty() && strip_zeros(numeral.fraction).is_empty();
    // Past the range of a long double, numbers become infinite or zero.
    match if is_zero { 0 } else { exponent + magnitude(&numeral) } {
        _ if starts_with(b"nan") => out.push(if is_negative { NEGATIVE_NAN } else { NAN }),
        size if size > 4933 || starts_with(b"inf") => {
            out.push(if is_negative { !INFINITY } else { INFINITY })
        }
        _ if numeral.digit_count() == 0 => out.push(NO_NUMBER),
        ..-4950 => out.push(ZERO),
        _ => encode_numeral(&numeral, exponent, out),
    }
}

/// The value of the hexadecimal float that starts `text`, after its `0x`.
#[cold]
fn hexadecimal(text: &[u8]) -> BigDecimal {
    let (mut units, mut exponent, mut is_past_point, mut rest) = (0u128, 0i64, false, text);
    while let Some((&byte, after)) = rest.split_first() {
        match char::from(byte).to_digit(16) {
            Some(digit) if units >> 120 == 0 => {
                units = units << 4 | u128::from(digit);
                exponent -= 4 * i64::from(is_past_point);
            }
            Some(_) => exponent += 4 * i64::from(!is_past_point),
            None if byte == b'.' && !is_past_point => is_past_point = true,
            None => break,
        }
        rest = after;
    }
    exponent += split_exponent(rest, b'p').map_or(0, |(exponent, _)| exponent);
    let places = exponent.unsigned_abs().min(17_000) as u32;
    if exponent >= 0 {
        BigDecimal::from(BigInt::from(units) << places)
    } else {
        BigDecimal::new(BigInt::from(5).pow(places) * units, places.into())
    }
}
