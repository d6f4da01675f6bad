//! The one grammar of numbers: blanks, sign, digits, fraction, exponent.

use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::BigInt;
use fearless_simd::{Level, dispatch};

use super::number::{POWERS_OF_TEN, shifted};
use super::{Faults, Heads, Number, Problem, Row, Rows, STRIDE, Span, Spans};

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
pub(super) fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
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

const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// The top bit of each byte that is above 9.
#[inline(always)]
fn non_digits(values: u64) -> u64 {
    const LOW_BITS: u64 = u64::from_le_bytes([0x7f; 8]);
    (((values & LOW_BITS) + u64::from_le_bytes([0x76; 8])) | values) & !LOW_BITS
}

/// The value of eight digits, one to a byte, with the most significant in the lowest byte.
#[inline(always)]
fn value_of(digits: u64) -> u64 {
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
fn aligned(word: u64, len: u64) -> u64 {
    word << (len.wrapping_mul(8).wrapping_neg() % 64)
}

/// The units and scale of the commonest numbers, and whether the text is one: up to eight bytes of
/// an optional minus, digits and one point. With no loop or branch, it can run on vectors.
#[inline(always)]
fn parse_word(head: u64, len: u64) -> (i64, u8, bool) {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let minus = u64::from(head & 0xff == b'-'.into());
    // The minus becomes a leading zero, as do the bytes that shifting brings in.
    let digits = aligned((head ^ ZEROS) & !(minus * 0xff), len);
    let point = non_digits(digits) >> 7;
    let points = u64::from(point != 0);
    let (before, through) = (point - points, (point << 8).wrapping_sub(points));
    let is_valid = (point & before == 0)
        & (digits & (through ^ before) == point * u64::from(b'.' ^ b'0'))
        & (len > minus + points)
        & (len <= 8);
    let units = value_of((digits & before) << 8 | digits & !through) as i64;
    let scale = ((!through & ONES).wrapping_mul(ONES) >> 56) as u8 % 8;
    (if minus == 1 { -units } else { units }, scale, is_valid)
}

#[inline(always)]
pub(super) fn parse_short(text: Span) -> Option<(i64, u8)> {
    let (units, scale, is_valid) = parse_word(u64::from_le_bytes(text.head()), text.len() as u64);
    is_valid.then_some((units, scale))
}

/// Parses each word in place. Its length becomes its scale, or `u32::MAX` if it is no short number.
#[inline(always)]
fn parse_words(Heads { words: [words], lens }: &mut Heads<1>) -> bool {
    // Plain digits are the commonest of all, and take a third of the steps.
    let mut others = 0;
    for (&word, &len) in words.iter().zip(&*lens) {
        others |=
            non_digits(aligned(word ^ ZEROS, len.into())) | u64::from(len.wrapping_sub(1) / 8);
    }
    if others == 0 {
        for (word, len) in words.iter_mut().zip(lens) {
            (*word, *len) = (value_of(aligned(*word ^ ZEROS, (*len).into())), 0);
        }
        return true;
    }
    let mut are_valid = true;
    for (word, len) in words.iter_mut().zip(lens) {
        let (units, scale, is_valid) = parse_word(*word, (*len).into());
        (*word, *len) = (units as u64, if is_valid { scale.into() } else { u32::MAX });
        are_valid &= is_valid;
    }
    are_valid
}

/// Compiled once, apart from its callers, whose loops would otherwise keep it off the vectors.
#[inline(never)]
fn parse_batch(heads: &mut Heads<1>) -> bool {
    dispatch!(Level::new(), _simd => parse_words(heads))
}

/// Turns each scale that `parse_words` left into a rank, where it is 0.
#[inline(always)]
fn rank_words(Heads { words: [words], lens: scales }: &mut Heads<1>, rank_of: impl Fn(i64) -> u32) {
    for (&units, scale) in words.iter().zip(scales) {
        *scale = rank_of(units as i64) | u32::from(*scale != 0).wrapping_neg();
    }
}

impl Number {
    #[inline(always)]
    pub fn parse(text: Span) -> Result<Number, NotANumber> {
        match parse_short(text) {
            Some((units, scale)) => Ok(Number::Small { units, scale }),
            None => parse_any(text.bytes()),
        }
    }
}

pub fn is_number(text: &[u8]) -> bool {
    Number::parse(text.into()).is_ok()
}

/// The units and scale of up to eight whole digits, a point and up to 16 more, as doubles are written.
#[inline(always)]
fn parse_long_fraction(text: Span) -> Option<(i64, u8)> {
    let is_negative = text.bytes().first() == Some(&b'-');
    let text = text.skip(is_negative.into());
    let word = |at: usize| u64::from_le_bytes(text.skip(at).head()) ^ ZEROS;
    let point = non_digits(word(0)).trailing_zeros() as usize / 8;
    let scale = text.len().checked_sub(point + 1).filter(|scale| (9..=16).contains(scale))?;
    let (middle, last) = (aligned(word(point + 1), scale as u64 - 8), word(text.len() - 8));
    if point == 0 || text.bytes()[point] != b'.' || non_digits(middle) | non_digits(last) != 0 {
        return None;
    }
    let whole = value_of(aligned(word(0), point as u64)) as i64;
    let fraction = (value_of(middle) * 100_000_000 + value_of(last)) as i64;
    let units = whole.checked_mul(POWERS_OF_TEN[scale] as i64)?.checked_add(fraction)?;
    Some((if is_negative { -units } else { units }, scale as u8))
}

#[inline(never)]
fn parse_any(text: &[u8]) -> Result<Number, NotANumber> {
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
    let digits = || numeral.whole.iter().chain(numeral.fraction);
    let count = numeral.digit_count();
    if (count <= 19 || digits().take(count - 19).all(|&digit| digit == b'0'))
        && let Ok(places) = u8::try_from(scale.abs())
    {
        let units = i128::from(accumulate(accumulate(0, numeral.whole), numeral.fraction))
            * i128::from(sign);
        if scale >= 0 {
            return Ok(Number::scaled(units, places));
        } else if let Some(units) = shifted(units, places) {
            return Ok(Number::scaled(units, 0));
        }
    }
    let units =
        BigInt::parse_bytes(&digits().copied().collect::<Vec<u8>>(), 10).expect("only digits");
    Ok(BigDecimal::new(units * sign, scale).into())
}

/// Reads fields as numbers, knowing the spellings of "missing".
#[derive(Clone, Default)]
pub struct NumberReader {
    missing: Vec<Vec<u8>>,
    /// A spelling such as `-999` must be looked for before parsing, not only after a failure.
    some_are_numbers: bool,
}

impl NumberReader {
    pub fn new(missing: &[String]) -> Self {
        let missing: Vec<Vec<u8>> = missing.iter().map(|text| text.trim().into()).collect();
        let some_are_numbers = missing.iter().any(|text| parse_any(text).is_ok());
        NumberReader { missing, some_are_numbers }
    }

    pub fn is_missing(&self, text: &[u8]) -> bool {
        let text = text.trim_ascii();
        text.is_empty() || self.missing.iter().any(|spelling| spelling == text)
    }

    /// Sets each of `ranks` by `rank_of`, where that row's field is a short whole number, and else
    /// to `u32::MAX`. `rank_of` runs on vectors if it has no branches.
    #[inline(always)]
    pub fn rank_integers(
        &self,
        rows: &Rows,
        field: usize,
        ranks: &mut [u32],
        rank_of: impl Fn(i64) -> u32 + Copy,
    ) {
        if self.some_are_numbers {
            return ranks.fill(u32::MAX);
        }
        let (level, mut heads) = (Level::new(), Heads::default());
        for (batch, ranks) in rows.list().chunks(STRIDE).zip(ranks.chunks_mut(STRIDE)) {
            rows.strip(batch, field, field + 1).gather(0..batch.len(), &mut heads);
            parse_batch(&mut heads);
            dispatch!(level, _simd => rank_words(&mut heads, rank_of));
            ranks.copy_from_slice(&heads.lens[..ranks.len()]);
        }
    }

    /// `None` for a missing value.
    #[inline(always)]
    pub fn read(&self, text: Span) -> Result<Option<Number>, NotANumber> {
        if self.some_are_numbers && self.is_missing(text.bytes()) {
            return Ok(None);
        }
        match Number::parse(text) {
            Ok(number) => Ok(Some(number)),
            Err(_) if self.is_missing(text.bytes()) => Ok(None),
            Err(reason) => Err(reason),
        }
    }

    /// Fills `column` with a value for each row in `list`. A bad one is noted, and counts as missing.
    pub fn read_rows(
        &self,
        rows: &Rows,
        list: &[Row],
        field: usize,
        column: &mut Vec<Option<Number>>,
        faults: &mut Faults,
    ) {
        column.clear();
        let mut heads = Heads::default();
        for batch in list.chunks(STRIDE) {
            rows.strip(batch, field, field + 1).gather(0..batch.len(), &mut heads);
            let are_short = parse_batch(&mut heads);
            let (start, Heads { words: [words], lens }) = (column.len(), &heads);
            column.extend(words.iter().zip(&lens[..batch.len()]).map(|(&units, &scale)| {
                Some(Number::Small { units: units as i64, scale: scale as u8 })
            }));
            if are_short && !self.some_are_numbers {
                continue;
            }
            for ((number, &scale), &row) in column[start..].iter_mut().zip(lens).zip(batch) {
                if scale != u32::MAX && !self.some_are_numbers {
                    continue;
                }
                let text = rows.field(row, field);
                match parse_long_fraction(text).filter(|_| !self.some_are_numbers) {
                    Some((units, scale)) => *number = Some(Number::Small { units, scale }),
                    None => self.read_any(text.bytes(), number).unwrap_or_else(|_| {
                        faults.add(row, Some(field), Problem::NotANumber(text.bytes().to_vec()));
                    }),
                }
            }
        }
    }

    fn read_any(&self, text: &[u8], number: &mut Option<Number>) -> Result<(), NotANumber> {
        *number = None;
        if !self.is_missing(text) {
            *number = Some(parse_any(text)?);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::str::FromStr;

    use super::*;

    #[test]
    fn long_fractions_are_read_as_any_number_is() {
        let (mut random, mut quick) = (fastrand::Rng::with_seed(4), 0);
        for _ in 0..50_000 {
            let mut text: Vec<u8> =
                (0..random.usize(8..28)).map(|_| random.u8(b'0'..=b'9')).collect();
            for (byte, reach) in [(b'.', 10), (b'-', 3), (b'e', 200), (b'.', 200)] {
                text.get_mut(random.usize(..reach)).into_iter().for_each(|place| *place = byte);
            }
            if let Some((units, scale)) = parse_long_fraction(text[..].into()) {
                let expected = parse_any(&text).map(|number| number.to_string());
                assert_eq!(Ok(Number::Small { units, scale }.to_string()), expected);
                quick += 1;
            }
        }
        assert!(quick > 1000);
    }

    #[test]
    fn parsing_agrees_with_a_regex_and_a_decimal_library() {
        let grammar = regex::Regex::new(r"^ *[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)? *$").unwrap();
        let mut random = fastrand::Rng::with_seed(3);
        for round in 0..30_000 {
            let alphabet = [&b"00123456789.-+e ,"[..], b"0000001234567890123456789."][round % 2];
            let len = random.usize(..[8, 26][round % 2]);
            let text: String =
                (0..len).map(|_| *random.choice(alphabet).unwrap() as char).collect();
            match Number::parse(Span::within(format!("{text}-1.5").as_bytes(), 0..len)) {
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
