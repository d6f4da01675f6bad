//! Between decimal digits, machine words and doubles.

use std::hint::select_unpredictable;

use super::{Buffer, POWERS_OF_TEN};

const POWERS_OF_FIVE: [i64; 21] = {
    let (mut powers, mut exponent) = ([0; 21], 0);
    while exponent < powers.len() {
        powers[exponent] = (POWERS_OF_TEN[exponent] >> exponent) as i64;
        exponent += 1;
    }
    powers
};

/// The units and scale of the shortest decimal that reads back as `double`, for most sizes from
/// 0.0001 to 10^15.
#[inline]
pub fn shortest_decimal(double: f64) -> Option<(i64, u8)> {
    let (bits, hidden_bit) = (double.abs().to_bits(), 1 << 52);
    let shift = 1075u64.checked_sub(bits >> 52).filter(|shift| (1..=66).contains(shift))?;
    // At this scale, neighbouring doubles are between 1 and 10 units apart.
    let mut scale = (shift * 1233 / 4096 + 1) as u8;
    // Twos cancel out of ten's power, so that a unit and a gap each fit a word.
    let (gap, shift) = (POWERS_OF_FIVE[usize::from(scale)], shift as u32 - u32::from(scale));
    let (exact, unit) = (u128::from(bits % hidden_bit + hidden_bit) * gap as u128, 1i64 << shift);
    let (floor, rest) = ((exact >> (shift % 64)) as u64, exact as i64 & (unit - 1));
    let tens = (floor + 5) / 10;
    let to_tens = ((tens * 10).wrapping_sub(floor) as i64 * unit - rest).abs();
    // The gap below a power of two is half as wide.
    let is_clear = (to_tens == 0) | ((bits % hidden_bit != 0) & (2 * rest != unit));
    let (is_short, nearest) = (2 * to_tens < gap, floor + u64::from(2 * rest > unit));
    let mut units = select_unpredictable(is_short, tens, nearest);
    scale -= u8::from(is_short);
    if units.is_multiple_of(10) {
        for (step, places) in [(100_000_000, 8), (10_000, 4), (100, 2), (10, 1)] {
            let goes = units.is_multiple_of(step) & (scale >= places);
            units = select_unpredictable(goes, units / step, units);
            scale -= u8::from(goes) * places;
        }
    }
    is_clear.then_some((units as i64 * if double < 0.0 { -1 } else { 1 }, scale))
}

/// The double nearest to `a / b`.
#[inline(always)]
pub fn quotient(a: i128, b: i128) -> Option<f64> {
    let (dividend, divisor) = (a.unsigned_abs(), b.unsigned_abs());
    if dividend.max(divisor) <= 1 << 53 {
        return Some(a as i64 as f64 / b as i64 as f64);
    } else if dividend == 0 || !(1..1 << 72).contains(&divisor) {
        return None;
    }
    // At least 56 bits of the quotient, of which the lowest also says whether anything is left.
    let shift = dividend.leading_zeros();
    let bits = (dividend << shift) / divisor;
    let size = (bits | u128::from(bits * divisor != dividend << shift)) as f64;
    Some(size / (1u128 << shift) as f64 * (a.signum() * b.signum()) as f64)
}

/// Writes `digits` with a point before the last `scale` of them.
#[inline]
pub fn put_decimal(is_negative: bool, digits: &str, scale: u8, out: &mut Buffer) {
    let (whole, fraction) = digits.as_bytes().split_at(digits.len().saturating_sub(scale.into()));
    if is_negative {
        out.push(b'-');
    }
    out.append(if whole.is_empty() { b"0" } else { whole });
    if scale > 0 {
        out.push(b'.');
        (fraction.len()..scale.into()).for_each(|_| out.push(b'0'));
        out.append(fraction);
    }
}

/// Writes the last `count` of eight digits, with one move.
#[inline(always)]
fn put_group(value: u64, count: u32, out: &mut Buffer) {
    let quads = (value / 10_000) | ((value % 10_000) << 32);
    let hundreds = ((quads * 10_486) >> 20) & 0x7f_0000_007f;
    let pairs = hundreds | ((quads - hundreds * 100) << 16);
    let tens = ((pairs * 103) >> 10) & 0x000f_000f_000f_000f;
    let digits = tens | ((pairs - tens * 10) << 8) | u64::from_le_bytes([b'0'; 8]);
    out.room(8)[..8].copy_from_slice(&(digits >> (64 - 8 * count)).to_le_bytes());
    out.advance(count as usize);
}

/// Writes `value` as `count` digits, which must be enough.
#[inline(always)]
pub fn put_digits(value: u64, count: u32, out: &mut Buffer) {
    const GROUP: u64 = 100_000_000;
    #[inline(never)]
    fn put_long(value: u64, count: u32, out: &mut Buffer) {
        put_digits(value / GROUP, count - 8, out);
        put_group(value % GROUP, 8, out);
    }
    if count > 8 { put_long(value, count, out) } else { put_group(value, count, out) }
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
            let expected = Number::parse(zmij::Buffer::new().format(double).as_bytes().into());
            let expected = expected.unwrap().to_big().normalized().to_plain_string();
            assert_eq!(Number::from_f64(double).unwrap().to_string(), expected);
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
