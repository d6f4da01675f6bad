//! `-reducer aggregate`, and the combiner that it brings. Keys are `KIND:ID`.

use std::str::FromStr;

use anyhow::{Context, Result, bail};
use bstr::{BString, ByteSlice};
use itertools::Itertools;

use super::Role;
use super::items::Items;
use crate::format::writable::print_java_float;
use crate::job::records::{Batch, Batcher};

enum State {
    /// Wider than Hadoop's, which wraps.
    LongSum(i128),
    LongMax(i64),
    LongMin(i64),
    DoubleSum(f64),
    StringMax(Option<BString>),
    StringMin(Option<BString>),
    Unique(Items),
    Histogram(Items),
}

pub struct Aggregator<'a> {
    role: Role,
    key: Vec<u8>,
    state: Option<State>,
    out: Batcher<'a>,
}

impl<'a> Aggregator<'a> {
    pub fn new(role: Role, out: Batcher<'a>) -> Self {
        Self { role, key: Vec::new(), state: None, out }
    }

    /// Equal keys must be neighbours.
    pub fn take(&mut self, batch: Batch) -> Result<()> {
        for (key, value) in batch.records() {
            let (key, value) = (key.bytes(), value.bytes());
            let state = match &mut self.state {
                Some(state) if self.key == key => state,
                _ => {
                    self.end_group()?;
                    key.clone_into(&mut self.key);
                    self.state.insert(State::new(key)?)
                }
            };
            state.add(value).with_context(|| {
                format!(
                    "cannot aggregate {:?} under {:?}: not a number of that kind",
                    value.as_bstr(),
                    key.as_bstr()
                )
            })?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.end_group()?;
        self.out.flush()
    }

    fn end_group(&mut self) -> Result<()> {
        let (key, out) = (&self.key[..], &mut self.out);
        match (self.state.take(), self.role) {
            (None, _) => Ok(()),
            (Some(state), Role::Reducer) => {
                out.push(key.split_once_str(":").unwrap_or_default().1, &state.report())
            }
            (Some(State::Unique(items)), _) => {
                items.iter().try_for_each(|(item, _)| out.push(key, item))
            }
            (Some(State::Histogram(items)), _) => items.iter().try_for_each(|(item, count)| {
                out.push(key, &[item, format!("\t{count}").as_bytes()].concat())
            }),
            (Some(state), _) => out.push(key, &state.report()),
        }
    }
}

fn number<T: FromStr>(text: &[u8]) -> Option<T> {
    text.to_str().ok()?.parse().ok()
}

/// As Java compares strings.
fn is_before(a: &[u8], b: &[u8]) -> bool {
    a.to_str_lossy().encode_utf16().lt(b.to_str_lossy().encode_utf16())
}

impl State {
    fn new(key: &[u8]) -> Result<Self> {
        let kinds = [
            ("LongValueSum", Self::LongSum(0)),
            ("LongValueMax", Self::LongMax(i64::MIN)),
            ("LongValueMin", Self::LongMin(i64::MAX)),
            ("DoubleValueSum", Self::DoubleSum(0.0)),
            ("StringValueMax", Self::StringMax(None)),
            ("StringValueMin", Self::StringMin(None)),
            ("UniqValueCount", Self::Unique(Items::default())),
            ("ValueHistogram", Self::Histogram(Items::default())),
        ];
        let names = kinds.each_ref().map(|(name, _)| *name);
        let (kind, _) = key.split_once_str(":").unwrap_or_default();
        match kinds.into_iter().find(|(name, _)| kind.eq_ignore_ascii_case(name.as_bytes())) {
            Some((_, state)) => Ok(state),
            None => bail!(
                "cannot aggregate the key {:?}: it must start with one of {}:",
                key.as_bstr(),
                names.join(": ")
            ),
        }
    }

    fn add(&mut self, value: &[u8]) -> Option<()> {
        match self {
            Self::LongSum(sum) => *sum = sum.checked_add(number(value)?)?,
            Self::LongMax(max) => *max = number::<i64>(value)?.max(*max),
            Self::LongMin(min) => *min = number::<i64>(value)?.min(*min),
            Self::DoubleSum(sum) => {
                *sum += number::<f64>(value.trim_ascii().trim_end_with(|c| "dDfF".contains(c)))?
            }
            Self::StringMax(Some(max)) if !is_before(max, value) => {}
            Self::StringMin(Some(min)) if !is_before(value, min) => {}
            Self::StringMax(best) | Self::StringMin(best) => *best = Some(value.into()),
            Self::Unique(items) => items.add(value, 1)?,
            Self::Histogram(items) => {
                let (item, count) = value.rsplit_once_str("\t").unwrap_or((value, b"1"));
                items.add(item, number(count)?)?;
            }
        }
        Some(())
    }

    fn report(self) -> Vec<u8> {
        let mut text = Vec::new();
        match self {
            Self::LongSum(sum) => text = sum.to_string().into(),
            Self::LongMax(best) | Self::LongMin(best) => text = best.to_string().into(),
            Self::DoubleSum(sum) => print_java_float(sum, &mut text),
            Self::StringMax(best) | Self::StringMin(best) => text = best.unwrap_or_default().into(),
            Self::Unique(items) => text = items.iter().len().to_string().into(),
            Self::Histogram(items) => {
                let counts = items.iter().map(|(_, count)| count).sorted().collect_vec();
                let n = counts.len();
                text = format!("{n}\t{}\t{}\t{}", counts[0], counts[n / 2], counts[n - 1]).into();
                let mean = counts.iter().copied().map(i128::from).sum::<i128>() as f64 / n as f64;
                let squares: f64 = counts.iter().map(|&count| (count as f64 - mean).powi(2)).sum();
                for figure in [mean, (squares / n as f64).sqrt()] {
                    text.push(b'\t');
                    print_java_float(figure, &mut text);
                }
            }
        }
        text
    }
}
