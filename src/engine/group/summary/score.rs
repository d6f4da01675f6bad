//! A number as a rough double, which is enough to tell nearly all numbers apart.

use crate::record::{Number, Wide};

/// More than the relative error of two scores.
const SLACK: f64 = 1.0 / (1u64 << 44) as f64;

/// Greater numbers all score this, which leaves room for the slack.
const LARGEST: f64 = f64::MAX / 2.0;

/// What one unit is worth at each scale.
static UNITS: [f64; 256] = {
    let (mut units, mut scale, mut power) = ([0.0; 256], 0, 1.0);
    while scale < 256 {
        units[scale] = 1.0 / power;
        (scale, power) = (scale + 1, power * 10.0);
    }
    units
};

#[derive(Clone, Copy)]
pub struct Score(pub f64);

impl Score {
    /// `sign` is 1, or -1 where less is better.
    #[inline(always)]
    pub fn of(number: &Number, sign: f64) -> Self {
        #[inline(never)]
        fn large(number: &Number) -> f64 {
            match *number {
                Number::Wide(Wide { units, scale: scale @ 0..256 }) => {
                    units as f64 * UNITS[scale as usize]
                }
                _ => number.to_f64(),
            }
        }
        let value = match *number {
            Number::Small { units, scale } => units as f64 * UNITS[usize::from(scale)],
            _ => large(number).clamp(-LARGEST, LARGEST),
        };
        Score(sign * value)
    }

    #[inline(always)]
    fn lowered(self, slacks: f64) -> f64 {
        self.0 - self.0.abs() * (slacks * SLACK)
    }
}

/// Just under the score of the best number so far.
#[derive(Clone, Copy)]
pub struct Bar(f64);

impl Bar {
    pub const NONE: Bar = Bar(f64::NEG_INFINITY);

    #[inline(always)]
    pub fn raised_by(self, score: Score) -> Self {
        let under = score.lowered(1.0);
        Bar(if under > self.0 { under } else { self.0 })
    }

    /// That of the best number, but for rounding.
    #[inline(always)]
    pub fn score(self) -> Score {
        Score(Score(self.0).lowered(-1.0))
    }

    /// Whether the number is surely worse than the best.
    #[inline(always)]
    pub fn stops(self, score: Score) -> bool {
        score.0 < self.0
    }

    /// Whether the number is surely better than the best.
    #[inline(always)]
    pub fn is_cleared_by(self, score: Score) -> bool {
        score.lowered(4.0) > self.0
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;

    #[test]
    fn a_bar_settles_only_what_the_numbers_would() {
        let digits = ["0", "1", "1.0", "1.00000000000001", "0.99999999999999999", "3", "17"];
        let powers = [-900, -323, -310, -255, -200, -30, -1, 0, 18, 37, 307, 308, 900];
        let numbers = iproduct!(["", "-"], digits, powers).map(|(sign, digits, power)| {
            Number::parse(format!("{sign}{digits}e{power}").as_bytes().into()).unwrap()
        });
        let (numbers, mut settled) = (Vec::from_iter(numbers), 0);
        for (best, new) in iproduct!(&numbers, &numbers) {
            let saved = Bar::NONE.raised_by(Score::of(best, 1.0)).score();
            let (bar, score) = (Bar::NONE.raised_by(saved), Score::of(new, 1.0));
            assert!(!bar.stops(score) || new < best, "{new} {best}");
            assert!(!bar.is_cleared_by(score) || new > best, "{new} {best}");
            settled += usize::from(bar.stops(score) || bar.is_cleared_by(score));
        }
        assert!(settled > numbers.len().pow(2) * 8 / 10);
    }
}
