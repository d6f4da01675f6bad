//! The one grammar of numbers: blanks, sign, digits, fraction, exponent.

use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::{BigInt, Sign};
use fearless_simd::{Level, dispatch};
use itertools::Itertools;

use super::digits::ZEROS;
use super::number_vector::find_digits;
use super::{Number, POWERS_OF_TEN, Span, Wide};

const MAX_EXPONENT: i64 = 1000;
/// Converting digits takes quadratic time, so there has to be a limit.
const MAX_DIGITS: usize = 10_000;

#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub enum NotANumber {
    #[error("is not a number")]
    Malformed,
    #[error("has an exponent beyond \u{b1}{MAX_EXPONENT}")]
    Exponent,
    #[error("has more than {MAX_DIGITS} digits")]
    Length,
}

/// The parts of the number that starts a text. Any of them may be empty.
pub(super) struct Numeral<'a> {
    pub sign: Option<u8>,
    pub whole: &'a [u8],
    pub fraction: &'a [u8],
    /// The text after the digits, exponent included.
    pub rest: &'a [u8],
}

#[inline(always)]
pub fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    let mut count = 0;
    while let Some(chunk) = text[count..].first_chunk() {
        let others = non_digits(u64::from_le_bytes(*chunk) ^ ZEROS);
        count += others.trailing_zeros() as usize / 8;
        if others != 0 {
            return text.split_at(count);
        }
    }
    text.split_at(count + text[count..].iter().take_while(|byte| byte.is_ascii_digit()).count())
}

#[inline(always)]
pub(super) fn split_sign(text: &[u8]) -> (Option<u8>, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (Some(*sign), rest),
        _ => (None, text),
    }
}

/// The exponent that starts `text` after its letter (`e` or `p`), and what follows it.
#[inline(always)]
pub(super) fn split_exponent(text: &[u8], letter: u8) -> Option<(i64, &[u8])> {
    let (_, text) = text.split_first().filter(|(first, _)| first.to_ascii_lowercase() == letter)?;
    let (sign, text) = split_sign(text);
    let (digits, rest) = split_digits(text);
    let size = digits
        .iter()
        .fold(0, |size: i64, digit| (size * 10 + i64::from(digit - b'0')).min(1 << 40));
    (!digits.is_empty()).then_some((if sign == Some(b'-') { -size } else { size }, rest))
}

impl<'a> Numeral<'a> {
    #[inline(always)]
    pub fn starting(text: &'a [u8]) -> Self {
        let (sign, text) = split_sign(text);
        let (whole, rest) = split_digits(text);
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
        Numeral { sign, whole, fraction, rest }
    }

    pub fn digit_count(&self) -> usize {
        self.whole.len() + self.fraction.len()
    }
}

/// The top bit of each byte that is above 9.
#[inline(always)]
pub(super) fn non_digits(values: u64) -> u64 {
    const LOW_BITS: u64 = u64::from_le_bytes([0x7f; 8]);
    (((values & LOW_BITS) + u64::from_le_bytes([0x76; 8])) | values) & !LOW_BITS
}

/// The value of eight digits, one to a byte, with the most significant in the lowest byte.
#[inline(always)]
pub(super) fn value_of(digits: u64) -> u64 {
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let quads = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    quads.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// Continues `units` with more digits. Wraps past 19 of them.
#[inline(always)]
pub(super) fn accumulate(units: u64, digits: &[u8]) -> u64 {
    let (chunks, tail) = digits.as_chunks();
    let units = chunks.iter().fold(units, |units, chunk| {
        units.wrapping_mul(100_000_000).wrapping_add(value_of(u64::from_le_bytes(*chunk) ^ ZEROS))
    });
    tail.iter()
        .fold(units, |units, digit| units.wrapping_mul(10).wrapping_add((digit - b'0').into()))
}

/// Moves the first `len` bytes to the end of the word.
#[inline(always)]
pub(super) fn aligned(word: u64, len: u64) -> u64 {
    word << (len.wrapping_mul(8).wrapping_neg() % 64)
}

/// The units and scale of the commonest numbers, and whether the text is one: an optional minus,
/// digits and one point, within a word. With no branch, many can be parsed side by side.
#[inline(always)]
pub(super) fn parse_word(word: u64, len: u64) -> (i64, u64, bool) {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let minus = u64::from(word & 0xff == b'-'.into());
    // The minus becomes a leading zero, as do the bytes that shifting brings in.
    let digits = aligned((word ^ ZEROS) & !(minus * 0xff), len);
    let point = non_digits(digits) >> 7;
    let has_point = u64::from(point != 0);
    let (before, through) = (point - has_point, (point << 8).wrapping_sub(has_point));
    let flaws =
        (point & before) | ((digits & (through ^ before)) ^ (point * u64::from(b'.' ^ b'0')));
    let units = value_of((digits & before) << 8 | digits & !through);
    let scale = ((!through & ONES).wrapping_mul(ONES) >> 56) % 8;
    let is_valid = (flaws == 0) & (len > minus + has_point) & (len <= 8);
    (if minus == 1 { units.wrapping_neg() } else { units } as i64, scale, is_valid)
}

#[inline(always)]
pub(super) fn parse_short(text: Span) -> Option<(i64, u8)> {
    let (units, scale, is_valid) = parse_word(u64::from_le_bytes(text.head()), text.len() as u64);
    is_valid.then_some((units, scale as u8))
}

impl Number {
    #[inline(always)]
    pub fn parse(text: Span) -> Result<Number, NotANumber> {
        match parse_short(text) {
            Some((units, scale)) => Ok(Number::Small { units, scale }),
            None => parse_long(text),
        }
    }
}

pub fn is_number(text: &[u8]) -> bool {
    Number::parse(text.into()).is_ok()
}

#[inline(never)]
fn parse_long(text: Span) -> Result<Number, NotANumber> {
    let wide = dispatch!(Level::new(), simd => find_digits(simd, text).map(|it| it.value(simd)));
    wide.map_or_else(|| parse_any(text.bytes()), |wide| Ok(wide.into()))
}

#[inline(never)]
pub(super) fn parse_any(text: &[u8]) -> Result<Number, NotANumber> {
    let numeral = Numeral::starting(text.trim_ascii());
    let (exponent, rest) = split_exponent(numeral.rest, b'e').unwrap_or((0, numeral.rest));
    if numeral.digit_count() == 0 || !rest.is_empty() {
        return Err(NotANumber::Malformed);
    } else if exponent.abs() > MAX_EXPONENT {
        return Err(NotANumber::Exponent);
    } else if numeral.digit_count() > MAX_DIGITS {
        return Err(NotANumber::Length);
    }
    let sign: i8 = if numeral.sign == Some(b'-') { -1 } else { 1 };
    let scale = numeral.fraction.len() as i64 - exponent;
    let digits = numeral.whole.iter().chain(numeral.fraction).map(|digit| digit - b'0');
    if numeral.digit_count() < POWERS_OF_TEN.len()
        && let size = digits.clone().fold(0, |size, digit| size * 10 + i128::from(digit))
        && let Some(wide) = Wide::new(size * i128::from(sign), scale)
    {
        return Ok(wide.into());
    }
    let units = BigInt::from_radix_be(Sign::Plus, &digits.collect_vec(), 10).expect("only digits");
    Ok(BigDecimal::new(units * sign, scale).into())
}

#[cfg(test)]
mod tests {
    use std::str::FromStr;

    use super::*;

    #[test]
    fn parsing_agrees_with_a_regex_and_a_decimal_library() {
        let grammar = regex::Regex::new(r"^ *[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)? *$").unwrap();
        let mut random = fastrand::Rng::with_seed(3);
        for round in 0..30_000 {
            let alphabet = [&b"00123456789.-+e ,"[..], b"0000001234567890123456789."][round % 2];
            let len = random.usize(..[8, 44][round % 2]);
            let text: String =
                (0..len).map(|_| *random.choice(alphabet).unwrap() as char).collect();
            match Number::parse(Span::within(
                format!("{text}{:e<60}", ["-1.5", ".5", "+1", " "][round / 2 % 4]).as_bytes(),
                0..len,
            )) {
                Ok(number) => {
                    assert!(grammar.is_match(&text), "{text}");
                    let expected = Number::from(BigDecimal::from_str(text.trim()).unwrap());
                    assert_eq!(number.to_string(), expected.to_string(), "{text}");
                }
                Err(reason) => {
                    assert_eq!(grammar.is_match(&text), reason == NotANumber::Exponent, "{text}")
                }
            }
        }
    }
}
