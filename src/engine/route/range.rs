//! Partitions by bounds that the user gives.

use std::str::FromStr;

use anyhow::Result;
use itertools::Itertools;

use super::bounds::Thresholds;
use super::numeric::NumericRanges;
use super::{Route, Routing, needing_width, write_key};
use crate::expr::Needs;
use crate::record::{
    Buffer, Number, NumberReader, Selection, Usage, is_decorated_number, is_number,
    notice_unlike_dates, notices,
};
use crate::usage;

/// The highest value of each range but the last, rising.
#[derive(Clone, Debug)]
pub enum Bounds {
    Numbers(Vec<Number>),
    Texts(Vec<String>),
}

impl FromStr for Bounds {
    type Err = Usage;

    fn from_str(list: &str) -> Result<Self, Usage> {
        fn first_disorder(bounds: &[impl Ord]) -> Option<usize> {
            bounds.iter().tuple_windows().position(|(a, b)| a >= b)
        }
        let texts = list.split(',').map(str::trim).collect_vec();
        if texts.contains(&"") {
            usage!("a bound is empty; bounds look like 20,30 or g,n,t");
        }
        if let [numbers @ .., last] = &texts[..]
            && numbers.last().is_some_and(|text| is_number(text.as_bytes()))
            && ["inf", "infinity"].contains(&&*last.trim_start_matches('+').to_ascii_lowercase())
        {
            usage!("leave out {last}: the last range has no upper bound");
        }
        let numbers = texts.iter().map(|text| Number::parse(text.as_bytes().into()));
        let (disorder, kind, bounds) = match numbers.collect::<Result<Vec<_>, _>>() {
            Ok(numbers) => (first_disorder(&numbers), "", Bounds::Numbers(numbers)),
            Err(_) => (
                first_disorder(&texts),
                " (not all are numbers, so they compare as bytes)",
                Bounds::Texts(texts.iter().map(|&text| text.into()).collect()),
            ),
        };
        if let Some(at) = disorder {
            let (earlier, later) = (texts[at], texts[at + 1]);
            usage!("the bounds must rise, but {later} follows {earlier}{kind}");
        }
        let are_hexadecimal = list.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b',');
        if matches!(bounds, Bounds::Texts(_))
            && !are_hexadecimal
            && texts.iter().any(|text| seems_quantity(text))
        {
            let why = "not all bounds are plain numbers, so keys compare as bytes: 100 is below 20";
            notices::add(why.into());
        }
        Ok(bounds)
    }
}

/// Years, dates and times of day do compare as bytes.
fn seems_quantity(text: &str) -> bool {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    is_decorated_number(text.as_bytes()) || (!matches!(digits, 0 | 4) && !text.contains(':'))
}

impl Bounds {
    pub fn range_count(&self) -> u32 {
        1 + match self {
            Bounds::Numbers(bounds) => bounds.len() as u32,
            Bounds::Texts(bounds) => bounds.len() as u32,
        }
    }
}

#[derive(Clone)]
enum Search {
    Numbers(NumericRanges),
    /// With the first bound.
    Texts(Thresholds, String),
}

#[derive(Clone)]
pub struct Ranges {
    key: Selection,
    search: Search,
    /// The number of partitions, where there are more ranges than that.
    modulus: Option<u32>,
}

impl Ranges {
    pub fn new(key: Selection, bounds: &Bounds, count: u32, reader: &NumberReader) -> Result<Self> {
        let search = match bounds {
            Bounds::Numbers(_) if key.single().is_none() => {
                usage!("--range with numbers takes one field")
            }
            Bounds::Numbers(bounds) => Search::Numbers(NumericRanges::new(bounds, reader)),
            // The first text that exceeds a bound is that bound and a NUL.
            Bounds::Texts(bounds) => Search::Texts(
                Thresholds::new(bounds.iter().map(|bound| [bound.as_bytes(), b"\0"].concat())),
                bounds[0].clone(),
            ),
        };
        Ok(Ranges { key, search, modulus: (count < bounds.range_count()).then_some(count) })
    }
}

impl Route for Ranges {
    fn needs(&self) -> Needs {
        needing_width(self.key.needed_width())
    }

    fn route(&mut self, Routing { rows, faults, .. }: Routing, parts: &mut [u32]) -> Result<()> {
        match &mut self.search {
            Search::Texts(thresholds, bound) => {
                if let Some((row, field)) = rows.iter().next().zip(self.key.single()) {
                    notice_unlike_dates(bound.as_bytes(), rows.field(row, field).bytes());
                }
                let key = |row, out: &mut Buffer| write_key(&self.key, rows, row, out);
                thresholds.rank(|keys| keys.extend(rows.iter(), key), parts);
            }
            Search::Numbers(ranges) => {
                ranges.rank(rows, self.key.needed_width() - 1, faults, parts)
            }
        }
        if let Some(count) = self.modulus {
            parts.iter_mut().for_each(|part| *part %= count);
        }
        Ok(())
    }

    fn fork(&self) -> Box<dyn Route> {
        Box::new(self.clone())
    }
}
