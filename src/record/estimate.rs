//! Finds the double nearest to a decimal, or to a quotient, without big numbers. Some 110 bits of
//! the value settle that, unless it lies almost halfway between two doubles.

/// The powers of ten that are known, on either side of 1.
const REACH: usize = 400;

/// The `bits` of each power. A step loses less than 2^-122 of the value.
static TENS: [u128; 2 * REACH + 1] = {
    let (mut tens, mut step) = ([1 << 127; 2 * REACH + 1], 0);
    while step < REACH {
        let (up, down): (u128, u128) = ((tens[REACH + step] >> 4) * 10, tens[REACH - step] / 10);
        step += 1;
        tens[REACH + step] = up << up.leading_zeros();
        tens[REACH - step] = down << down.leading_zeros();
    }
    tens
};

/// About `bits` * 2^`exponent`. The top bit is set.
#[derive(Clone, Copy)]
pub struct Estimate {
    bits: u128,
    exponent: i32,
}

impl Estimate {
    /// `None` for zero.
    #[inline(always)]
    pub(super) fn new(bits: u128, exponent: i32) -> Option<Self> {
        let zeros = bits.leading_zeros();
        Some(Estimate { bits: bits.checked_shl(zeros)?, exponent: exponent - zeros as i32 })
    }

    #[inline(always)]
    pub(super) fn times_ten_to(self, power: i32) -> Option<Self> {
        let ten = *TENS.get(REACH.wrapping_add_signed(power as isize))?;
        // The factor is the binary logarithm of ten.
        let exponent = self.exponent + ((power * 217_706) >> 16) + 1;
        Estimate::new(self.bits.carrying_mul(ten, 0).1, exponent)
    }

    /// The size of the sum of up to 64 terms, and whether it is negative, as each says of itself.
    /// `None` where so much cancels out that the errors would grow.
    pub(super) fn total(terms: &[(Estimate, bool)]) -> Option<(Self, bool)> {
        const HEADROOM: i32 = 8;
        let exponent = terms.iter().map(|(term, _)| term.exponent).max()? + HEADROOM;
        let signed = |&(term, is_negative): &(Estimate, bool)| {
            let size = term.bits.unbounded_shr((exponent - term.exponent) as u32) as i128;
            if is_negative { -size } else { size }
        };
        let sum: i128 = terms.iter().map(signed).sum();
        let size =
            Some(sum.unsigned_abs()).filter(|size| size.leading_zeros() as i32 <= HEADROOM + 1);
        Some((Estimate::new(size?, exponent)?, sum < 0))
    }

    /// Like `nearest`, for a quotient. Long division takes two steps, each by the upper word alone.
    #[inline(always)]
    pub(super) fn nearest_over(self, divisor: Estimate, is_negative: bool) -> Option<f64> {
        let (dividend, upper) = (self.bits >> 2, divisor.bits >> 64);
        let mut high = u128::from((dividend / upper) as u64);
        let mut low = 0;
        // Eight of its 62 or 63 bits lie below the halves of a double. They mostly settle it.
        if (high as u8).wrapping_add(2) <= 4 {
            // One too few, so that the rest is never negative.
            high -= 1;
            let rest = dividend - high * upper - ((high * u128::from(divisor.bits as u64)) >> 64);
            low = ((rest << 62) / upper) << 2;
        }
        let exponent = self.exponent - divisor.exponent - 126;
        Estimate::new((high << 64) + low, exponent)?.nearest(is_negative)
    }

    /// `None` if the errors could decide, or at the ends of the normal doubles and beyond.
    #[inline(always)]
    pub(super) fn nearest(self, is_negative: bool) -> Option<f64> {
        const DROPPED: u32 = 128 - f64::MANTISSA_DIGITS;
        const MARGIN: u128 = 1 << 24;
        let halves = self.bits >> (DROPPED - 1);
        let from_halfway = self.bits.wrapping_add((1 << (DROPPED - 1)) + MARGIN) % (1 << DROPPED);
        // The mantissa's top bit adds one more to this.
        let biased = u64::try_from(self.exponent + 127 + 1022).ok().filter(|&it| it < 2045)?;
        let size = (biased << 52) + (halves as u64).div_ceil(2);
        (from_halfway > 2 * MARGIN).then(|| f64::from_bits(u64::from(is_negative) << 63 | size))
    }
}
