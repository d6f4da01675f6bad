//! Exact sums of numbers, and of their squares: totals, means and variances.

use std::ops::Range;

use anyhow::Result;
use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::BigInt;
use ethnum::I256;

use super::{ACCEPTED, Batch, Column};
use crate::engine::group::line::{Line, are_printable, checked_count, parse_count};
use crate::engine::group::plan::Summary;
use crate::engine::group::sheet::Sheet;
use crate::engine::group::wire::{put_signed, put_text, take_signed, take_small, take_text};
use crate::record::{Buffer, Long, Number, Overflows, STRIDE, Span, Sum, Wide, shortest_decimals};

/// Saved in place of the scale of a sum that a word cannot hold.
const LONG: u64 = 256;
const BIG: u64 = 257;

/// Each lies within one cache line.
#[repr(align(32))]
struct Totals<const POWERS: usize> {
    count: u64,
    sums: [Sum; POWERS],
}

/// Sums of the first `POWERS` powers, which is 1 or 2.
#[derive(Default)]
pub struct Moments<const POWERS: usize> {
    totals: Vec<Totals<POWERS>>,
    overflows: Overflows,
}

#[inline(always)]
fn add_square(squares: &mut Sum, number: &Number, overflows: &mut Overflows) {
    #[inline(never)]
    fn add_large(squares: &mut Sum, number: &Number, overflows: &mut Overflows) {
        match number.wide().map(Long::from).and_then(|long| long.times(long)) {
            Some(square) => squares.add_long(square, overflows),
            None => squares.add(&(number * number), overflows),
        }
    }
    let &Number::Small { units, scale } = number else {
        return add_large(squares, number, overflows);
    };
    let square = Wide { units: i128::from(units) * i128::from(units), scale: 2 * i32::from(scale) };
    squares.add_wide(square, overflows);
}

#[inline(always)]
fn save_sum(sum: &Sum, overflows: &Overflows, out: &mut Buffer) {
    #[inline(never)]
    fn save_large(sum: &Sum, overflows: &Overflows, out: &mut Buffer) {
        if let Some(Long { units, scale }) = sum.as_long(overflows) {
            out.put_varint(LONG);
            put_signed(scale.into(), out);
            let bytes = units.to_le_bytes();
            let words = bytes.as_chunks().0.iter();
            return words.for_each(|word| put_signed(i64::from_le_bytes(*word), out));
        }
        let (units, scale) = sum.total(overflows).to_big().into_bigint_and_scale();
        out.put_varint(BIG);
        put_signed(scale, out);
        put_text(units.to_signed_bytes_le()[..].into(), out);
    }
    match sum.as_small() {
        Some((units, scale)) => {
            out.put_varint(scale.into());
            put_signed(units, out);
        }
        None => save_large(sum, overflows, out),
    }
}

#[inline(always)]
fn merge_sum(sum: &mut Sum, saved: &mut Span, overflows: &mut Overflows) {
    #[inline(never)]
    fn merge_large(
        sum: &mut Sum,
        size: u64,
        scale: i64,
        saved: &mut Span,
        overflows: &mut Overflows,
    ) {
        if size == BIG {
            let units = BigInt::from_signed_bytes_le(take_text(saved).bytes());
            return sum.add(&BigDecimal::new(units, scale).into(), overflows);
        }
        let mut bytes = [0; 32];
        bytes.as_chunks_mut().0.fill_with(|| take_signed(saved).to_le_bytes());
        sum.add_long(Long { units: I256::from_le_bytes(bytes), scale: scale as i32 }, overflows);
    }
    match (take_small(saved), take_signed(saved)) {
        (size @ LONG.., scale) => {
            // A copy, so that the caller's can stay in registers.
            let mut rest = *saved;
            merge_large(sum, size, scale, &mut rest, overflows);
            *saved = rest;
        }
        (scale, units) => {
            sum.add_wide(Wide { units: units.into(), scale: scale as i32 }, overflows)
        }
    }
}

/// The variance of numbers whose squares are too long for 128 bits, where 256 suffice.
fn long_variance(count: i64, sum: Long, squares: Long) -> Option<f64> {
    let spread = squares.times(Long::whole(count))?.minus(sum.times(sum)?)?;
    spread.ratio_to(Long::whole(i128::from(count) * i128::from(count - 1)))
}

/// The count times the sum of squared distances from the mean.
#[inline(always)]
fn spread(count: &Number, sum: &Number, squares: &Number) -> Number {
    &(count * squares) - &(sum * sum)
}

fn square_root(number: &Number) -> Option<Number> {
    match number.to_f64() {
        double if double.is_normal() || number.is_zero() => Number::from_f64(double.sqrt()),
        _ => Some(number.to_big().sqrt()?.with_prec(17).normalized().into()),
    }
}

fn variance(count: i64, [sum, squares]: [&Sum; 2], overflows: &Overflows) -> Outcome {
    if squares.as_small().is_none()
        && let (Some(sum), Some(squares)) = (sum.as_long(overflows), squares.as_long(overflows))
        && let Some(variance) = long_variance(count, sum, squares)
    {
        return Outcome::Double(variance);
    }
    let pairs = &Number::from(count) * &(count - 1).into();
    let (sum, squares) = (sum.total(overflows), squares.total(overflows));
    Outcome::ratio(&spread(&count.into(), &sum, &squares), &pairs)
}

/// What a summary comes to.
enum Outcome {
    Double(f64),
    Other(Option<Number>),
}

impl Outcome {
    #[inline(always)]
    fn ratio(dividend: &Number, divisor: &Number) -> Self {
        let extreme = || Outcome::Other(dividend.divided_by(divisor));
        dividend.ratio_to(divisor).map_or_else(extreme, Outcome::Double)
    }

    fn root(self) -> Self {
        match self {
            Outcome::Double(double) => Outcome::Double(double.sqrt()),
            Outcome::Other(number) => Outcome::Other(number.as_ref().and_then(square_root)),
        }
    }

    fn write(&self, out: &mut Buffer) {
        match self {
            Outcome::Double(double) => Number::write_f64(*double, out),
            Outcome::Other(number) => number.iter().for_each(|number| number.write(out)),
        }
    }
}

impl<const POWERS: usize> Totals<POWERS> {
    /// The count must have been checked.
    #[inline(always)]
    fn outcome(&self, summary: &Summary, overflows: &Overflows) -> Outcome {
        let (count, sum, squares) = (self.count as i64, &self.sums[0], &self.sums[POWERS - 1]);
        match (summary, count) {
            (_, 0) | (Summary::Variance | Summary::Deviation, 1) => Outcome::Other(None),
            (Summary::Mean, _) if let Some(mean) = sum.spread_mean(count, overflows) => {
                Outcome::Double(mean)
            }
            (Summary::Mean, _) => Outcome::ratio(&sum.total(overflows), &count.into()),
            (Summary::Variance, _) => variance(count, [sum, squares], overflows),
            (Summary::Deviation, _) => variance(count, [sum, squares], overflows).root(),
            _ => Outcome::Other(Some(sum.total(overflows))),
        }
    }
}

/// Doubles become decimals, which is quicker for many at once.
fn add_outcomes(outcomes: &[Outcome], sheet: &mut Sheet) {
    let double = |it: &Outcome| if let Outcome::Double(double) = *it { Some(double) } else { None };
    let mut found = shortest_decimals(outcomes, double);
    let decimals: [_; STRIDE] = std::array::from_fn(|_| found.next().flatten());
    sheet.add_numbers(|step| decimals[step].map(Wide::from), |step, out| outcomes[step].write(out));
}

/// A count, and the sums.
#[inline(always)]
fn parse_state<const POWERS: usize>(state: Span) -> Option<(u64, [Number; POWERS])> {
    let comma = |text: Span| text.bytes().iter().position(|&byte| byte == b',');
    let end = comma(state)?;
    let (count, rest) = (parse_count(&state.bytes()[..end])?, state.skip(end + 1));
    let end = if POWERS == 1 { rest.len() } else { comma(rest)? };
    let mut sums = [const { Number::ZERO }; POWERS];
    sums[0] = Number::parse(rest.slice(0..end)).ok()?;
    if let Some(squares) = sums.get_mut(1) {
        *squares = Number::parse(rest.skip(end + 1)).ok()?;
    }
    Some((count, sums))
}

impl<const POWERS: usize> Column for Moments<POWERS> {
    fn resize(&mut self, groups: usize) {
        let empty = || Totals { count: 0, sums: [const { Sum::ZERO }; POWERS] };
        self.totals.resize_with(groups, empty);
    }

    fn clear(&mut self) {
        self.totals.clear();
        self.overflows = Overflows::default();
    }

    fn memory(&self) -> usize {
        size_of_val(&self.totals[..]) + self.overflows.memory()
    }

    fn update(&mut self, batch: &Batch) {
        let (all, overflows) = (&mut self.totals[..], &mut self.overflows);
        batch.numbers.zip_each(
            batch.groups_among(all),
            #[inline(always)]
            |group, number| {
                let totals = &mut all[group];
                totals.count += 1;
                totals.sums[0].add(number, overflows);
                if let Some(squares) = totals.sums.get_mut(1) {
                    add_square(squares, number, overflows);
                }
            },
        );
    }

    #[inline(always)]
    fn save(&mut self, group: usize, out: &mut Buffer) {
        let totals = &self.totals[group];
        out.put_varint(totals.count);
        for sum in &totals.sums {
            save_sum(sum, &self.overflows, out);
        }
    }

    #[inline(always)]
    fn merge(&mut self, group: usize, saved: &mut Span) {
        let totals = &mut self.totals[group];
        totals.count = totals.count.saturating_add(take_small(saved));
        for sum in &mut totals.sums {
            merge_sum(sum, saved, &mut self.overflows);
        }
    }

    fn print(&mut self, group: usize, summary: &Summary, line: &mut Line) -> Result<()> {
        let totals = &self.totals[group];
        checked_count(totals.count)?;
        totals.outcome(summary, &self.overflows).write(line.out);
        Ok(())
    }

    fn tabulate(&self, groups: Range<usize>, summary: &Summary, sheet: &mut Sheet) -> bool {
        let all = &self.totals[groups];
        if !are_printable(all.iter().map(|totals| totals.count)) {
            return false;
        }
        let outcome = |totals: &Totals<POWERS>| totals.outcome(summary, &self.overflows);
        if *summary == Summary::Sum {
            let wide = |step: usize| all[step].sums[0].as_wide().filter(|_| all[step].count > 0);
            sheet.add_numbers(wide, |step, out| outcome(&all[step]).write(out));
        } else {
            add_outcomes(&Vec::from_iter(all.iter().map(outcome)), sheet);
        }
        true
    }

    fn print_state(&mut self, group: usize, line: &mut Line) -> Result<()> {
        let totals = &self.totals[group];
        line.put_count_state(totals.count)?;
        for sum in totals.sums.iter().filter(|_| totals.count > 0) {
            line.out.push(b',');
            sum.total(&self.overflows).write(line.out);
        }
        Ok(())
    }

    fn accepts(&mut self, state: Span) -> bool {
        parse_state::<POWERS>(state).is_some_and(|(count, sums)| match &sums[..] {
            [sum, squares] => spread(&(count as i64).into(), sum, squares) >= Number::ZERO,
            _ => true,
        })
    }

    fn absorb(&mut self, batch: &Batch) {
        for (group, _, state) in batch.states() {
            let (count, sums) = parse_state::<POWERS>(state).expect(ACCEPTED);
            let totals = &mut self.totals[group];
            totals.count = totals.count.saturating_add(count);
            for (sum, number) in totals.sums.iter_mut().zip(&sums) {
                sum.add(number, &mut self.overflows);
            }
        }
    }
}
