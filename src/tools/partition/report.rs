//! `--report`: how even the parts are, which keys are heavy, and what would help.

use std::cmp::Reverse;

use bstr::ByteSlice;
use console::{Alignment, Term, measure_text_width, pad_str};
use indicatif::HumanCount;
use itertools::Itertools;

use super::census::{Census, KeyCount};
use super::{Layout, Strategy};
use crate::engine::route::Method;
use crate::runtime::heap_sorted_by;

/// Past this many parts, the chart shows the largest and a cross-section of the rest.
const MOST_BARS: usize = 32;
const LARGEST_SHOWN: usize = 5;
const KEYS_SHOWN: usize = 5;
/// The largest part over the mean, up to which the parts count as even.
const EVEN: f64 = 1.1;
const USUAL_WIDTH: usize = 80;
const WIDEST: usize = 110;
const SHORTEST_BAR: usize = 10;

pub struct Report<'a> {
    pub census: &'a Census,
    pub layout: &'a Layout,
    pub strategy: &'a Strategy,
}

struct Bar {
    label: String,
    records: u64,
    note: String,
}

/// The scale that all bars share.
struct Chart {
    width: usize,
    total: u64,
    longest: u64,
}

impl Report<'_> {
    pub fn text(&self) -> String {
        let columns = Term::stderr().size_checked().map(|(_, columns)| columns.into());
        let width = columns.unwrap_or(USUAL_WIDTH).min(WIDEST);
        let parts = self.layout.in_order().into_iter();
        let parts = parts.map(|part| (part, self.census.records(part))).collect_vec();
        let total: u64 = parts.iter().map(|&(_, records)| records).sum();
        let longest = parts.iter().map(|&(_, records)| records).max().unwrap_or(0);
        if total == 0 {
            return "No records.\n".into();
        }
        let (mean, keys) = (total as f64 / parts.len() as f64, self.census.heaviest(KEYS_SHOWN));
        let chart = Chart { width, total, longest };

        let mut title =
            format!("{} in {}", counted(total, "record"), counted(parts.len() as u64, "part"));
        if parts.len() > MOST_BARS {
            title += ", by rank";
        }
        let mut text = wrapped(&title, width) + &chart.draw(&self.part_bars(&parts));
        let mut summary = format!("Largest over mean: {:.2}", longest as f64 / mean);
        let empty = parts.iter().filter(|&&(_, records)| records == 0).count();
        if empty > 0 {
            summary += &format!(", with {}", counted(empty as u64, "empty part"));
        }
        text += &wrapped(&summary, width);

        text += "\n";
        if let Some(heaviest) = keys.first() {
            let title = match self.census.distinct_keys() {
                Some(count) => format!("Heaviest keys, of {}", HumanCount(count as u64)),
                None => "Heaviest keys (counts may be a little low)".into(),
            };
            let chart = Chart { longest: longest.max(heaviest.records), ..chart };
            text += &wrapped(&title, width);
            text += &chart.draw(&keys.iter().map(|key| self.key_bar(key)).collect_vec());
            text += "\n";
        }
        text + &wrapped(&self.advice(longest, mean, keys.first().copied()), width)
    }

    fn part_bars(&self, parts: &[(u32, u64)]) -> Vec<Bar> {
        let bar = |(part, records): (u32, u64), note| Bar {
            label: self.layout.name(part),
            records,
            note,
        };
        if parts.len() <= MOST_BARS {
            return parts.iter().map(|&part| bar(part, String::new())).collect();
        }
        let ranked = heap_sorted_by(parts.iter(), |&&(_, records)| Reverse(records));
        let deciles = (1..=10).map(|tenths| parts.len() * tenths / 10 - 1);
        let ranks = (0..LARGEST_SHOWN).chain(deciles.filter(|&rank| rank >= LARGEST_SHOWN));
        ranks.map(|rank| bar(*ranked[rank], format!("#{}", rank + 1))).collect()
    }

    fn key_bar(&self, key: &KeyCount) -> Bar {
        Bar {
            label: quoted(key),
            records: key.records,
            note: match key.part {
                Some(_) if self.layout.count().is_none() => String::new(),
                Some(part) => format!("in part {part}"),
                None => "in several".into(),
            },
        }
    }

    fn advice(&self, largest: u64, mean: f64, heaviest: Option<&KeyCount>) -> String {
        let bearable = (EVEN * mean).max(mean.ceil());
        let hot = heaviest.filter(|key| key.part.is_some() && key.records as f64 > bearable);
        let spread = "--spread divides heavy keys; reduce with --partial, then --merge.";
        match (self.strategy, hot) {
            _ if largest as f64 <= bearable => "The parts are even.",
            (Strategy::ByValue, _) => {
                "The folders are as uneven as the values. For even parts, use -n with --balance or --spread."
            }
            (Strategy::Sampled(Method::Spread), _) => "There are too few records for even parts.",
            (_, Some(key)) => {
                let times = key.records as f64 / mean;
                return format!("The key {} alone is {times:.1} times the mean part. {spread}", quoted(key));
            }
            (Strategy::Hash, _) => "--balance would even out the parts, and keep each key in one.",
            (Strategy::Range(_), _) => "--total-order would choose even ranges from a sample.",
            (Strategy::Rules(_) | Strategy::Index(_), _) => {
                "If any part will do for a key, --balance would even out the parts."
            }
            (Strategy::Planned(_), _) => "The plan does not suit this input: sample it anew.",
            (Strategy::Sampled(Method::TotalOrder), _) => {
                "Heavy keys limit where ranges can end. A further -k would divide them; --balance gives up the order."
            }
            (Strategy::Sampled(Method::Balance), _) => spread,
        }
        .into()
    }
}

impl Chart {
    fn draw(&self, bars: &[Bar]) -> String {
        let widest = |text: &dyn Fn(&Bar) -> String| {
            bars.iter().map(|bar| measure_text_width(&text(bar))).max().unwrap_or(0)
        };
        let digits = HumanCount(self.longest).to_string().len();
        let (label_width, note_width) =
            (widest(&|bar| bar.label.clone()), widest(&|bar| bar.note.clone()));
        // A narrow terminal first loses the percentages, and then the ends of the labels.
        let fixed = digits + 2 + if note_width > 0 { note_width + 1 } else { 0 };
        let has_percent = self.width >= fixed + label_width.min(20) + 7 + 2 * SHORTEST_BAR;
        let room = self.width.saturating_sub(fixed + 7 * usize::from(has_percent));
        let label_width = label_width.min(room.saturating_sub(SHORTEST_BAR).clamp(6, 40));
        let bar_width = room.saturating_sub(label_width).max(1);
        let lines = bars.iter().map(|bar| {
            let label = pad_str(&bar.label, label_width, Alignment::Left, Some("…"));
            let blocks = blocks(bar.records as f64 / self.longest as f64, bar_width);
            let mut line = format!(
                "{label} {blocks:bar_width$} {:>digits$}",
                HumanCount(bar.records).to_string()
            );
            if has_percent {
                line += &format!(" {:5.1}%", 100.0 * bar.records as f64 / self.total as f64);
            }
            format!("{line} {}", bar.note).trim_end().to_owned() + "\n"
        });
        lines.collect()
    }
}

/// A bar in eighths of a character, which is empty only for nothing at all.
fn blocks(fraction: f64, width: usize) -> String {
    let eighths = (fraction * 8.0 * width as f64).ceil() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

fn quoted(key: &KeyCount) -> String {
    let (text, is_cut) = key.text();
    format!("{:?}{}", text.as_bstr(), if is_cut { "…" } else { "" })
}

fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

fn wrapped(text: &str, width: usize) -> String {
    let lines = text.split(' ').map(str::to_owned).coalesce(|line, word| {
        match measure_text_width(&line) + measure_text_width(&word) < width {
            true => Ok(format!("{line} {word}")),
            false => Err((line, word)),
        }
    });
    lines.map(|line| line + "\n").collect()
}
