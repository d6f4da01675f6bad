//! Exact quantiles, interpolated between the two nearest values.

use anyhow::Result;
use bigdecimal::{RoundingMode, ToPrimitive};

use super::Batch;
use super::entry::{Entries, Entry, put_entry};
use super::list::{Digest, Sorting, Values};
use super::narrow::Histogram;
use super::number_entry::{double_of, number_of, put_number, wide_of};
use crate::engine::group::line::Line;
use crate::engine::group::long_list::LongList;
use crate::engine::group::plan::{Form, Plan, Summary};
use crate::record::key::encode_number;
use crate::record::{Buffer, Number, Span, Wide};

/// A quantile that is asked for, and where it lies in the group at hand.
struct Point {
    share: Number,
    /// Of the value at or below it, counted from 0.
    rank: usize,
    /// How far it is from there to the next value.
    fraction: Number,
    neighbours: [Number; 2],
}

impl Point {
    fn place(&mut self, count: usize) {
        let exact = &self.share * &Number::from(count as i64 - 1);
        self.rank = match exact {
            Number::Small { units, scale: scale @ ..19 } => {
                (units / 10i64.pow(scale.into())) as usize
            }
            _ => exact
                .to_big()
                .with_scale_round(0, RoundingMode::Floor)
                .to_usize()
                .expect("at most the count"),
        };
        self.fraction = &exact - &Number::from(self.rank as i64);
    }

    fn value(&self) -> Number {
        let [below, above] = &self.neighbours;
        if self.fraction.is_zero() {
            return below.clone().trimmed();
        }
        (below + &(&self.fraction * &(above - below))).trimmed()
    }
}

pub struct Quantiles {
    /// In ascending order.
    points: Vec<Point>,
    /// The group that the points are for, and how many values it has.
    at_hand: Option<(usize, usize)>,
    units: Vec<i64>,
    /// States hold numbers as they were written.
    keeps_spellings: bool,
}

/// Sets the points' ranks, given the number of values.
type Place = fn(&mut Point, usize);

/// Finds the neighbours of each point. `number` must keep the order of the values.
fn select<T: Ord>(
    points: &mut [Point],
    place: Place,
    values: &mut [T],
    number: impl Fn(&T) -> Number,
) {
    if values.is_empty() {
        return;
    }
    points.iter_mut().for_each(|point| place(point, values.len()));
    put_in_order(points, values, 0);
    let mut end = values.len();
    for equals in points.chunk_by_mut(|a, b| a.rank == b.rank).rev() {
        let (below, higher) = values[equals[0].rank..end].split_first().expect("it is a rank");
        let neighbours = [number(below), number(higher.iter().min().unwrap_or(below))];
        end = equals[0].rank + 1;
        equals.iter_mut().for_each(|point| point.neighbours = neighbours.clone());
    }
}

/// Moves to each point's rank the value that sorting would. `values` start at the rank `first`.
fn put_in_order<T: Ord>(points: &[Point], values: &mut [T], first: usize) {
    let Some(&Point { rank, .. }) = points.get(points.len() / 2) else { return };
    let (lower, _, higher) = values.select_nth_unstable(rank - first);
    put_in_order(&points[..points.partition_point(|it| it.rank < rank)], lower, first);
    put_in_order(&points[points.partition_point(|it| it.rank <= rank)..], higher, rank + 1);
}

/// Like `select`, in the `units` of the finest scale. Gives the number of values, if all of them fit.
fn select_aligned<T>(
    points: &mut [Point],
    place: Place,
    list: Span,
    units: &mut Vec<T>,
) -> Option<usize>
where
    T: Copy + Ord + Into<i128> + TryFrom<i128>,
{
    let mut finest = 0;
    units.clear();
    for entry in Entries(list) {
        let Wide { units: own, scale } = match wide_of(entry) {
            Some(wide) => wide,
            None => number_of(entry).wide()?,
        };
        if scale > finest {
            for earlier in units.iter_mut() {
                let finer = Wide { units: (*earlier).into(), scale: finest }.units_at(scale);
                *earlier = finer?.try_into().ok()?;
            }
            finest = scale;
        }
        let aligned =
            if scale == finest { own } else { Wide { units: own, scale }.units_at(finest)? };
        units.push(aligned.try_into().ok()?);
    }
    select(points, place, units, |&units| Wide { units: units.into(), scale: finest }.into());
    Some(units.len())
}

/// Like `select`, in the narrowest type that holds the values. Gives their number.
fn select_held(points: &mut [Point], place: Place, list: Span, units: &mut Vec<i64>) -> usize {
    select_aligned(points, place, list, units)
        .or_else(|| select_aligned::<i128>(points, place, list, &mut Vec::new()))
        .unwrap_or_else(|| {
            // Rounding keeps the order, so only numbers whose doubles tie are compared in full.
            let with_double = |entry| (in_order(double_of(entry)), number_of(entry));
            let mut numbers: Vec<_> = Entries(list).map(with_double).collect();
            select(points, place, &mut numbers, |(_, number)| number.clone());
            numbers.len()
        })
}

/// An integer that compares as the double does.
fn in_order(double: f64) -> i64 {
    let size = double.abs().to_bits() as i64;
    if double < 0.0 { -size } else { size }
}

/// Like `select_held`.
fn select_long(points: &mut [Point], list: LongList) -> Result<usize> {
    let shares = [0, points.len() - 1].map(|at| points[at].share.to_f64());
    let histogram = Histogram::of(list, shares)?;
    points.iter_mut().for_each(|point| point.place(histogram.count().max(1)));
    let mut ranks = Vec::from_iter(points.iter_mut().map(|point| &mut point.rank));
    let near = LongList { bucket: &histogram.narrow(&mut ranks)?, ..list };
    if let Some(near) = near.load(Quantiles::WORKSPACE)? {
        select_held(points, |_, _| (), near.whole(), &mut Vec::new());
        return Ok(histogram.count());
    }
    let mut rank = 0usize;
    near.visit_sorted(by_value, |entry| {
        let passed = points.partition_point(|point| point.rank + 1 < rank);
        for point in points[passed..].iter_mut().take_while(|point| point.rank <= rank) {
            point.neighbours[rank - point.rank] = number_of(entry);
        }
        rank += 1;
        Ok(())
    })?;
    Ok(histogram.count())
}

fn by_value(entry: Entry, key: &mut Buffer) {
    encode_number(&number_of(entry), key);
}

impl Quantiles {
    /// For all the summaries that share this state of the plan.
    pub fn new(plan: &Plan, state: usize) -> Self {
        let summaries = plan.summaries_of[state].iter().map(|&at| &plan.request.summaries[at]);
        let mut points: Vec<Point> = summaries
            .filter_map(|(summary, _)| match summary {
                Summary::Quantile(share) => Some(Point {
                    share: share.clone(),
                    rank: 0,
                    fraction: Number::ZERO,
                    neighbours: [Number::ZERO, Number::ZERO],
                }),
                _ => None,
            })
            .collect();
        points.sort_by(|a, b| a.share.cmp(&b.share));
        let keeps_spellings = plan.request.writes == Form::States;
        Quantiles { points, at_hand: None, units: Vec::new(), keeps_spellings }
    }

    /// Places the points among the values, and gives the number of values.
    fn locate(&mut self, values: Values) -> Result<usize> {
        let points = &mut self.points[..];
        match values {
            Values::Held(list) => Ok(select_held(points, Point::place, list, &mut self.units)),
            Values::Long(list) => select_long(points, list),
        }
    }
}

impl Digest for Quantiles {
    const WORKSPACE: usize = 6;
    const KEEPS_ALL: bool = true;

    fn keeps_positions(&self) -> bool {
        false
    }

    #[inline(always)]
    fn put_row(&mut self, batch: &Batch, index: usize, out: &mut Buffer) {
        batch.numbers.with(
            index,
            #[inline(always)]
            |number| match self.keeps_spellings {
                true => put_entry(0, 1, batch.text(index), out),
                false => put_number(number, || batch.text(index), out),
            },
        );
    }

    fn clear(&mut self) {
        self.at_hand = None;
    }

    fn accepts(&self, value: Span) -> bool {
        Number::parse(value).is_ok()
    }

    fn arrange(
        &mut self,
        values: Values,
        sorting: &mut Sorting,
        visit: impl FnMut(Entry) -> Result<()> + Send,
    ) -> Result<()> {
        let by_value_and_spelling = |entry: Entry, key: &mut Buffer| {
            by_value(entry, key);
            key.put(entry.value);
        };
        sorting.visit(values, by_value_and_spelling, visit)
    }

    fn print(
        &mut self,
        group: usize,
        values: Values,
        _: &mut Sorting,
        summary: &Summary,
        line: &mut Line,
    ) -> Result<()> {
        let count = match self.at_hand {
            Some((at_hand, count)) if at_hand == group => count,
            _ => self.locate(values)?,
        };
        self.at_hand = Some((group, count));
        if let (Summary::Quantile(share), 1..) = (summary, count) {
            let point = &self.points[self.points.partition_point(|point| point.share < *share)];
            point.value().write(line.out);
        }
        Ok(())
    }
}
