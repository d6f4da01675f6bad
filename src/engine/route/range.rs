//! Partitions by bounds that the user gives.

use std::str::FromStr;

use anyhow::Result;
use itertools::Itertools;

use super::bounds::Thresholds;
use super::{Route, Routing, needing_width};
use crate::expr::Needs;
use crate::record::{Buffer, Number, NumberReader, Problem, Selection, Usage};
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
        let numbers = texts
            .iter()
            .map(|text| Number::parse(text.as_bytes().into()));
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
        Ok(bounds)
    }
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
    Numbers {
        bounds: Vec<Number>,
        /// The same, where all are whole.
        integers: Option<Vec<i64>>,
        reader: NumberReader,
    },
    Texts(Thresholds),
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
            Bounds::Numbers(bounds) => Search::Numbers {
                integers: bounds.iter().map(Number::to_integer).collect(),
                bounds: bounds.clone(),
                reader: reader.clone(),
            },
            // The first text that exceeds a bound is that bound and a NUL.
            Bounds::Texts(bounds) => Search::Texts(Thresholds::new(
                bounds
                    .iter()
                    .map(|bound| [bound.as_bytes(), b"\0"].concat()),
            )),
        };
        Ok(Ranges {
            key,
            search,
            modulus: (count < bounds.range_count()).then_some(count),
        })
    }
}

impl Route for Ranges {
    fn needs(&self) -> Needs {
        needing_width(self.key.needed_width())
    }

    fn route(&mut self, Routing { rows, faults, .. }: Routing, parts: &mut [u32]) -> Result<()> {
        match &self.search {
            Search::Texts(thresholds) => {
                let mut scratch = Buffer::default();
                for (row, part) in rows.iter().zip(&mut *parts) {
                    *part = thresholds.rank(self.key.joined(rows, row, &mut scratch));
                }
            }
            Search::Numbers {
                bounds,
                integers,
                reader,
            } => {
                let field = self.key.needed_width() - 1;
                let mut numbers = Vec::new();
                for (list, parts) in rows.list().chunks(1024).zip(parts.chunks_mut(1024)) {
                    reader.read_rows(rows, list, field, &mut numbers, faults);
                    for ((&row, number), part) in list.iter().zip(&numbers).zip(parts) {
                        *part = match (number, integers) {
                            (Some(Number::Small { units, scale: 0 }), Some(integers)) => {
                                integers.partition_point(|bound| bound < units)
                            }
                            (Some(number), _) => bounds.partition_point(|bound| bound < number),
                            (None, _) => {
                                faults.add(row, Some(field), Problem::Other(NO_VALUE.into()));
                                0
                            }
                        } as u32;
                    }
                }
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

const NO_VALUE: &str =
    "a missing value is in no range (--skip-bad passes over it, and --rule can place it)";
