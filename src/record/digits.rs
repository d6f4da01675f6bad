//! Between decimal digits, machine words and doubles.

use std::ops::RangeInclusive;

use bigdecimal::num_bigint::{BigInt, Sign};
use fearless_simd::{Level, dispatch};

use super::{Buffer, STRIDE, lanes_for};

pub(super) const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
/// Above the values of a word's eight digits.
pub(super) const GROUP: u64 = 100_000_000;

/// The bits after the point, in the doubles whose shortest decimal is easy to find.
const EASY_SHIFTS: RangeInclusive<u64> = 1..=66;

#[inline(always)]
fn shift_of(double: f64) -> u64 {
    1075u64.wrapping_sub(double.abs().to_bits() >> 52)
}

/// The units and scale of the shortest decimal that reads back as `double`, and whether they were
/// found, as they are for most sizes from 0.0001 to 10^15. With no branch, it can run on vectors.
#[inline(always)]
fn shortest(double: f64) -> (i64, u64, bool) {
    const HIDDEN_BIT: u64 = 1 << 52;
    let (size, bits) = (double.abs(), double.abs().to_bits());
    let shift = shift_of(double);
    // At this scale, neighbouring doubles are between 0.1 and 1 unit apart.
    let scale = shift % 128 * 1233 / 4096;
    let factor = |bit: u64, power: f64| if scale & bit == 0 { 1.0 } else { power };
    let ten = factor(1, 1e1) * factor(2, 1e2) * factor(4, 1e4) * factor(8, 1e8) * factor(16, 1e16);
    let gap = f64::from_bits((bits >> 52).wrapping_sub(52) << 52) * ten;
    // The fused product gives what the rounded one lost, so `rest` is exact.
    let near = (size * ten).round_ties_even();
    let off = size.mul_add(ten, -near);
    let (mut whole, rest) = (near + off.round_ties_even(), off - off.round_ties_even());
    let (is_short, last_digit) = (2.0 * rest.abs() < gap, (10.0 * rest).round_ties_even());
    // The gap below a power of two is half as wide.
    let is_clear =
        (rest == 0.0) | ((bits % HIDDEN_BIT != 0) & ((10.0 * rest - last_digit).abs() != 0.5));
    let mut scale = scale + u64::from(!is_short);
    for (step, places) in [(1e8, 8), (1e4, 4), (1e2, 2), (1e1, 1)] {
        let fewer = (whole * (1.0 / step)).round_ties_even();
        let goes = is_short & (fewer * step == whole) & (scale >= places);
        (whole, scale) = (if goes { fewer } else { whole }, scale - u64::from(goes) * places);
    }
    let longer = to_integer(whole).wrapping_mul(10).wrapping_add(to_integer(last_digit + 8.0) - 8);
    let units = if is_short { to_integer(whole) } else { longer };
    let is_found = is_clear & EASY_SHIFTS.contains(&shift);
    (if double < 0.0 { units.wrapping_neg() } else { units }, scale, is_found)
}

/// For a whole number from 0 to 2^53. The checks of `as` would keep it off the vectors.
#[inline(always)]
fn to_integer(whole: f64) -> i64 {
    const UNIT_STEPS: f64 = (1u64 << 52) as f64;
    let (rest, top) = if whole < UNIT_STEPS { (whole + UNIT_STEPS, 0) } else { (whole, 1 << 52) };
    (rest.to_bits().wrapping_sub(UNIT_STEPS.to_bits()).wrapping_add(top)) as i64
}

/// The units and scale of the shortest decimal that reads back as `double`, where that is easy.
#[inline]
pub fn shortest_decimal(double: f64) -> Option<(i64, u8)> {
    if !EASY_SHIFTS.contains(&shift_of(double)) {
        return None;
    }
    let (units, scale, is_found) = dispatch!(Level::new(), _simd => shortest(double));
    is_found.then_some((units, scale as u8))
}

/// [`shortest_decimal`] for those of up to `STRIDE` values that have a `double`, at a tenth of the cost.
#[inline(always)]
pub fn shortest_decimals<T, F: Fn(&T) -> Option<f64>>(
    values: &[T],
    double: F,
) -> impl Iterator<Item = Option<(i64, u8)>> + use<T, F> {
    let (mut doubles, mut units, mut scales) = ([0.0; STRIDE], [0; STRIDE], [0; STRIDE]);
    doubles.iter_mut().zip(values).for_each(|(place, it)| *place = double(it).unwrap_or(0.0));
    fill_shortest(&doubles[..lanes_for(values.len())], &mut units, &mut scales);
    (0..values.len()).map(move |step| Some((units[step], u8::try_from(scales[step]).ok()?)))
}

#[inline(never)]
fn fill_shortest(doubles: &[f64], units: &mut [i64; STRIDE], scales: &mut [u64; STRIDE]) {
    dispatch!(Level::new(), _simd => for step in 0..doubles.len().min(STRIDE) {
        let (found, scale, is_found) = shortest(doubles[step]);
        (units[step], scales[step]) = (found, scale | u64::from(!is_found) << 8);
    })
}

/// The digits of a value below `GROUP`, one to a byte, with the most significant in the lowest.
#[inline(always)]
fn spread_digits(value: u64) -> u64 {
    let upper = (u64::from(value as u32) * 109_951_163) >> 40;
    let quads = upper | ((value - upper * 10_000) << 32);
    let hundreds = ((quads * 10_486) >> 20) & 0x7f_0000_007f;
    let pairs = hundreds | ((quads - hundreds * 100) << 16);
    let tens = ((pairs * 103) >> 10) & 0x000f_000f_000f_000f;
    tens | ((pairs - tens * 10) << 8)
}

/// Writes the last `count` of eight digits, with one move.
#[inline(always)]
fn put_group(value: u64, count: u32, out: &mut Buffer) {
    let digits = spread_digits(value) | ZEROS;
    out.room(8)[..8].copy_from_slice(&(digits >> (64 - 8 * count)).to_le_bytes());
    out.advance(count as usize);
}

/// Writes `value` as `count` digits, which must be enough.
#[inline(always)]
pub fn put_digits(value: u64, count: u32, out: &mut Buffer) {
    #[inline(never)]
    fn put_long(value: u64, count: u32, out: &mut Buffer) {
        put_digits(value / GROUP, count - 8, out);
        put_group(value % GROUP, 8, out);
    }
    if count > 8 { put_long(value, count, out) } else { put_group(value, count, out) }
}

/// Gives `take` the digits of `units`, behind any minus sign.
pub fn with_digits(units: &BigInt, take: impl FnOnce(&[u8])) {
    // The library is quicker only for longer numbers.
    const MOST_WORDS: usize = 8;
    const PAIR: u128 = (GROUP * GROUP) as u128;
    let (mut words, mut len) = ([0; MOST_WORDS], units.iter_u64_digits().len());
    if !(1..=MOST_WORDS).contains(&len) {
        return take(units.to_str_radix(10).as_bytes());
    }
    words.iter_mut().zip(units.iter_u64_digits()).for_each(|(word, digit)| *word = digit);
    let mut groups = [[b'0'; 8]; 3 * MOST_WORDS];
    let mut first = groups.len();
    while len > 0 {
        let mut rest = 0;
        for word in words[..len].iter_mut().rev() {
            let dividend = u128::from(rest) << 64 | u128::from(*word);
            *word = (dividend / PAIR) as u64;
            rest = (dividend - u128::from(*word) * PAIR) as u64;
        }
        len -= usize::from(words[len - 1] == 0);
        first -= 2;
        groups[first] = (spread_digits(rest / GROUP) | ZEROS).to_le_bytes();
        groups[first + 1] = (spread_digits(rest % GROUP) | ZEROS).to_le_bytes();
    }
    let text = groups.as_flattened_mut();
    let start = 8 * first + text[8 * first..].iter().take_while(|&&digit| digit == b'0').count();
    text[start - 1] = b'-';
    take(&text[start - usize::from(units.sign() == Sign::Minus)..]);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::Number;

    #[test]
    fn doubles_are_written_as_the_library_writes_them() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..100_000 {
            let digits = random.i64(..) >> random.u32(8..63);
            let base = random.choice([2.0f64, 10.0]).unwrap();
            let double = digits as f64 / base.powi(random.i32(0..22));
            let double = if random.bool() { double } else { (random.f64() * 80.0 - 20.0).exp2() };
            let together = shortest_decimals(&[double; STRIDE], |&it| Some(it)).last();
            assert_eq!(together, Some(shortest_decimal(double)));
            let expected = Number::parse(zmij::Buffer::new().format(double).as_bytes().into());
            let expected = expected.unwrap().to_big().normalized().to_plain_string();
            assert_eq!(Number::from_f64(double).unwrap().to_string(), expected);
        }
    }

    #[test]
    fn big_integers_are_written_as_the_library_writes_them() {
        for (base, power) in itertools::iproduct!([-10, -2, 2, 3, 10], 0..600) {
            for units in [-1, 0, 1].map(|step| BigInt::from(base).pow(power) + step) {
                with_digits(&units, |digits| assert_eq!(digits, units.to_string().as_bytes()));
            }
        }
    }

    #[test]
    fn digits_are_padded_to_their_count() {
        let mut random = fastrand::Rng::with_seed(9);
        for count in (1..20).cycle().take(50_000) {
            let (value, mut out) = (random.u64(..10u64.pow(count)), Buffer::default());
            put_digits(value, count, &mut out);
            assert_eq!(&out[..], format!("{value:00$}", count as usize).as_bytes());
        }
    }
}
