//! Exact sums of numbers, and of their squares: totals, means and variances.

use anyhow::Result;
use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::BigInt;

use super::{ACCEPTED, Batch, Column};
use crate::engine::group::line::{Line, checked_count, parse_count};
use crate::engine::group::plan::Summary;
use crate::engine::group::wire::{put_signed, put_text, take_signed, take_small, take_text};
use crate::record::{Buffer, Number, Span, Sum};

/// Added to the scale of a saved sum that a word cannot hold.
const BIG: u64 = 256;

#[derive(Clone)]
struct Totals<const POWERS: usize> {
    count: u64,
    sums: [Sum; POWERS],
}

/// Sums of the first `POWERS` powers, which is 1 or 2.
#[derive(Default)]
pub struct Moments<const POWERS: usize> {
    totals: Vec<Totals<POWERS>>,
    /// What the sums hold in big decimals.
    heap: usize,
}

#[inline(always)]
fn add(sum: &mut Sum, number: &Number, heap: &mut usize) {
    #[cold]
    fn add_big(sum: &mut Sum, number: &Number, heap: &mut usize) {
        let before = sum.heap_size();
        sum.add(number);
        *heap += sum.heap_size().saturating_sub(before);
    }
    match *number {
        Number::Small { units, scale } => sum.add_scaled(units.into(), scale),
        Number::Big(_) => add_big(sum, number, heap),
    }
}

#[inline(always)]
fn save_sum(sum: &Sum, out: &mut Buffer) {
    #[cold]
    fn save_big(sum: &Sum, out: &mut Buffer) {
        let (units, scale) = sum.total().to_big().into_bigint_and_scale();
        out.put_varint(BIG + scale as u64);
        put_text(units.to_signed_bytes_le()[..].into(), out);
    }
    let Some((units, scale)) = sum.as_small() else {
        return save_big(sum, out);
    };
    out.put_varint(scale.into());
    put_signed(units, out);
}

#[inline(always)]
fn merge_sum(sum: &mut Sum, saved: &mut Span, heap: &mut usize) {
    #[cold]
    fn merge_big(sum: &mut Sum, units: &[u8], scale: u64, heap: &mut usize) {
        let number = BigDecimal::new(BigInt::from_signed_bytes_le(units), scale as i64);
        add(sum, &number.into(), heap);
    }
    let scale = take_small(saved);
    if scale >= BIG {
        return merge_big(sum, take_text(saved).bytes(), scale - BIG, heap);
    }
    sum.add_scaled(take_signed(saved).into(), scale as u8);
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
        self.heap = 0;
    }

    fn memory(&self) -> usize {
        size_of_val(&self.totals[..]) + self.heap
    }

    fn update(&mut self, batch: &Batch) {
        batch.prefetch(&self.totals);
        let (all, heap) = (&mut self.totals[..], &mut self.heap);
        for (group, _, number) in batch.numbers() {
            let totals = &mut all[group];
            totals.count += 1;
            add(&mut totals.sums[0], number, heap);
            match (totals.sums.get_mut(1), number) {
                (None, _) => {}
                (Some(squares), &Number::Small { units, scale: scale @ ..128 }) => {
                    squares.add_scaled(i128::from(units) * i128::from(units), 2 * scale);
                }
                (Some(squares), _) => add(squares, &(number * number), heap),
            }
        }
    }

    #[inline(always)]
    fn save(&mut self, group: usize, out: &mut Buffer) {
        let totals = &self.totals[group];
        out.put_varint(totals.count);
        for sum in &totals.sums {
            save_sum(sum, out);
        }
    }

    #[inline(always)]
    fn merge(&mut self, group: usize, saved: &mut Span) {
        let totals = &mut self.totals[group];
        totals.count = totals.count.saturating_add(take_small(saved));
        for sum in &mut totals.sums {
            merge_sum(sum, saved, &mut self.heap);
        }
    }

    fn print(&mut self, group: usize, summary: &Summary, line: &mut Line) -> Result<()> {
        let totals = &self.totals[group];
        let (count, sum) = (Number::from(checked_count(totals.count)?), totals.sums[0].total());
        let (dividend, divisor) = match summary {
            _ if totals.count == 0 => return Ok(()),
            Summary::Mean => (sum, count),
            Summary::Variance | Summary::Deviation => {
                let pairs = &count * &(&count - &1.into());
                (spread(&count, &sum, &totals.sums[POWERS - 1].total()), pairs)
            }
            _ => {
                sum.write(line.out);
                return Ok(());
            }
        };
        let is_root = *summary == Summary::Deviation;
        if let Some(ratio) = dividend.ratio_to(&divisor) {
            Number::write_f64(if is_root { ratio.sqrt() } else { ratio }, line.out);
        } else if let Some(extreme) = dividend.divided_by(&divisor) {
            let result = if is_root { square_root(&extreme) } else { Some(extreme) };
            result.iter().for_each(|result| result.write(line.out));
        }
        Ok(())
    }

    fn print_state(&mut self, group: usize, line: &mut Line) -> Result<()> {
        let totals = &self.totals[group];
        line.put_count_state(totals.count)?;
        for sum in totals.sums.iter().filter(|_| totals.count > 0) {
            line.out.push(b',');
            sum.total().write(line.out);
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
                add(sum, number, &mut self.heap);
            }
        }
    }
}
