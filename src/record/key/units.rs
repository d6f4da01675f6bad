//! Notices a numeric key in several units, such as `900ms` and `1.2s`, which its numbers misorder.

use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};
use itertools::Itertools;

use crate::record::number_text::Numeral;

/// The units of each measure, each with its spellings.
const MEASURES: [&[&[&str]]; 7] = [
    &[
        &["ns"],
        &["us", "\u{b5}s", "\u{3bc}s"],
        &["ms"],
        &["s", "sec", "secs", "second", "seconds"],
        &["m", "min", "mins", "minute", "minutes"],
        &["h", "hr", "hrs", "hour", "hours"],
        &["d", "day", "days"],
        &["week", "weeks"],
        &["month", "months"],
        &["y", "year", "years"],
    ],
    &[
        &["ng"],
        &["ug", "\u{b5}g", "\u{3bc}g", "mcg"],
        &["mg"],
        &["g"],
        &["kg"],
        &["oz"],
        &["lb", "lbs"],
    ],
    &[&["nm"], &["um", "\u{b5}m", "\u{3bc}m"], &["mm"], &["cm"], &["m"], &["km"], &["ft"], &["mi"]],
    &[&["ml"], &["cl"], &["dl"], &["l", "L"]],
    &[&["b", "byte", "bytes", "bp"], &["kb", "Ki"], &["Mb", "Mi"], &["Gb", "Gi"], &["Tb", "Ti"]],
    &[&["bps", "bit"], &["kbps", "kbit"], &["Mbps", "Mbit"], &["Gbps", "Gbit"]],
    &[&["Hz"], &["kHz"], &["MHz"], &["GHz"]],
];

/// The length of the longest spelling.
const LONGEST: usize = 7;
/// Of the suffixes that were looked up. A longer list would be slower than looking again.
const MOST_KNOWN: usize = 64;

/// What follows the number that starts `text`, as in `5 days`, `5 days ago` or `5 mg/l`.
fn suffix(text: &[u8]) -> Option<&[u8]> {
    let numeral = Numeral::starting(text.trim_ascii());
    let rest = numeral.rest.strip_suffix(b" ago").unwrap_or(numeral.rest);
    rest.trim_ascii_start().split(|&byte| byte == b'/').next().filter(|_| numeral.digit_count() > 0)
}

/// A lone capital is rather a label, as in `12D`.
fn is_spelled(word: &[u8], spelling: &str) -> bool {
    word == spelling.as_bytes() || word.len() > 1 && word.eq_ignore_ascii_case(spelling.as_bytes())
}

/// A unit that was met in the key at `field`.
#[derive(PartialEq)]
struct Met {
    field: usize,
    measure: usize,
    unit: usize,
    spelling: &'static str,
}

/// Its clones share what they have met.
#[derive(Clone, Default)]
pub(super) struct UnitWatch(Arc<Mutex<Vec<Met>>>);

impl UnitWatch {
    pub(super) fn see<'a>(&self, field: usize, texts: impl Iterator<Item = &'a [u8]>) {
        let mut known = Vec::new();
        for suffix in
            texts.filter_map(suffix).filter(|it| (1..=LONGEST).contains(&it.len())).dedup()
        {
            if known.contains(&suffix) {
                continue;
            }
            for (measure, units) in MEASURES.iter().enumerate() {
                for (unit, spellings) in units.iter().enumerate() {
                    if let Some(spelling) = spellings.iter().find(|it| is_spelled(suffix, it)) {
                        self.note(Met { field, measure, unit, spelling });
                    }
                }
            }
            known.extend((known.len() < MOST_KNOWN).then_some(suffix));
        }
    }

    fn note(&self, met: Met) {
        let mut all = self.0.lock().expect("a panic aborts");
        if !all.contains(&met) {
            all.push(met);
        }
    }

    pub(super) fn verdict(&self) -> Result<()> {
        let all = self.0.lock().expect("a panic aborts");
        let mut pairs = all.iter().flat_map(|a| all.iter().map(move |b| (a, b)));
        match pairs.find(|(a, b)| (a.field, a.measure) == (b.field, b.measure) && a.unit < b.unit) {
            Some((a, b)) => bail!(
                "field {0} has numbers in {1} and in {2}: convert them to one unit, or write \
                 {0},{0} for {0}: in -k to compare the numbers alone",
                a.field + 1,
                a.spelling,
                b.spelling
            ),
            None => Ok(()),
        }
    }
}
