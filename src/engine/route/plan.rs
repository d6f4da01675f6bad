//! What a sample decided, and the file that keeps it: see `docs/partitioners.md`.

use std::fmt::Write;
use std::io::BufRead;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use bstr::{ByteSlice, ByteVec};
use itertools::Itertools;

use super::arithmetic::running_sums;
use super::balance::SPREAD;
use super::{Balance, MAX_PARTS, Route, TotalOrder};
use crate::record::key::{KeyDef, KeyFlags};
use crate::record::{FieldList, NumberReader, Schema, excerpt};
use crate::runtime::heap_sorted;

const TITLE: &str = "mr-partition plan";
const VERSION: &str = "1";
const SLOTS_PER_LINE: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    TotalOrder,
    Balance,
    Spread,
}

impl Method {
    /// As its option is spelled.
    pub fn name(self) -> &'static str {
        match self {
            Method::TotalOrder => "total-order",
            Method::Balance => "balance",
            Method::Spread => "spread",
        }
    }
}

pub enum Placement {
    Ordered(TotalOrder),
    Balanced(Arc<Balance>),
}

pub struct Plan {
    pub method: Method,
    pub parts: u32,
    pub placement: Placement,
}

impl Plan {
    pub fn route(&self, reader: &NumberReader) -> Box<dyn Route> {
        match &self.placement {
            Placement::Ordered(order) => Box::new(order.route(reader)),
            Placement::Balanced(balance) => balance.fork(),
        }
    }

    /// The values of the options that give the key.
    pub fn key(&self) -> Vec<String> {
        match &self.placement {
            Placement::Ordered(order) => order.keys.iter().map(ToString::to_string).collect(),
            Placement::Balanced(balance) => vec![balance.key.to_string()],
        }
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        let mut line = |name: &str, values: String| {
            writeln!(text, "{name}\t{values}").expect("a string takes any text");
        };
        line(TITLE, VERSION.into());
        line("strategy", self.method.name().into());
        line("parts", self.parts.to_string());
        line("key", self.key().join("\t"));
        match &self.placement {
            Placement::Ordered(order) => {
                for texts in &order.starts {
                    line("from", texts.iter().map(|text| text.escape_bytes()).join("\t"));
                }
            }
            Placement::Balanced(balance) => {
                for (key, &home) in heap_sorted(&balance.heavy) {
                    match home {
                        SPREAD => line("spread", key.escape_bytes().to_string()),
                        _ => line("place", format!("{}\t{home}", key.escape_bytes())),
                    }
                }
                if !balance.shares.is_empty() {
                    let sums = [&0].into_iter().chain(&balance.shares);
                    line("shares", sums.tuple_windows().map(|(a, b)| b - a).join("\t"));
                }
                for slots in balance.slots.chunks(SLOTS_PER_LINE) {
                    line("slots", slots.iter().join("\t"));
                }
            }
        }
        text + "end\n"
    }

    pub fn read(mut file: impl BufRead) -> Result<Self> {
        let mut title = [0; TITLE.len()];
        let has_title = file.read_exact(&mut title).is_ok() && title == TITLE.as_bytes();
        ensure!(has_title, "it is not a plan, as --save-plan writes one");
        let text = TITLE.to_owned() + &std::io::read_to_string(file)?;
        let mut lines = text.trim_end().lines().map(|line| line.split('\t').collect_vec());
        let mut heading = |name: &str| match lines.next() {
            Some(line) if line[0] == name && line.len() > 1 => Ok(line[1..].to_vec()),
            _ => bail!("the plan lacks its line {name:?}"),
        };
        let version = heading(TITLE)?[0];
        ensure!(
            version == VERSION,
            "the plan has version {}, and this release reads only {VERSION}",
            excerpt(version.as_bytes())
        );
        let strategy = heading("strategy")?[0];
        let methods = [Method::TotalOrder, Method::Balance, Method::Spread];
        let method = methods.into_iter().find(|method| method.name() == strategy);
        let method = method.context("the plan has an unknown strategy")?;
        let parts = number_below(heading("parts")?[0], MAX_PARTS + 1).filter(|&parts| parts > 0);
        let parts = parts.context("the plan's number of parts is wrong")?;
        let key = heading("key")?;
        let is_whole = lines.next_back().is_some_and(|line| line == ["end"]);
        ensure!(is_whole, "the plan is cut short");
        let body = (5..).zip(lines);
        let placement = match method {
            Method::TotalOrder => Placement::Ordered(read_order(&key, parts, body)?),
            _ => Placement::Balanced(read_balance(key[0], parts, method, body)?.into()),
        };
        Ok(Plan { method, parts, placement })
    }
}

fn number_below<T: FromStr + PartialOrd>(text: &str, end: T) -> Option<T> {
    text.parse().ok().filter(|number| *number < end)
}

fn wrong_line(number: usize) -> String {
    format!("line {number} of the plan is wrong")
}

fn read_order<'a>(
    key: &[&str],
    parts: u32,
    body: impl Iterator<Item = (usize, Vec<&'a str>)>,
) -> Result<TotalOrder> {
    let resolve = |key: &str| {
        let key: KeyDef = key.parse().ok()?;
        key.resolve(&Schema::default(), KeyFlags::default()).ok()
    };
    let keys: Option<Vec<_>> = key.iter().copied().map(resolve).collect();
    let (keys, mut starts) = (keys.with_context(|| wrong_line(4))?, Vec::new());
    for (number, line) in body {
        let fits = line.len() == keys.len() + 1 && starts.len() + 1 < parts as usize;
        ensure!(line[0] == "from" && fits, wrong_line(number));
        starts.push(line[1..].iter().map(Vec::unescape_bytes).collect());
    }
    Ok(TotalOrder { keys, starts })
}

fn read_balance<'a>(
    key: &str,
    parts: u32,
    method: Method,
    body: impl Iterator<Item = (usize, Vec<&'a str>)>,
) -> Result<Balance> {
    let key = FieldList::from_str(key).ok();
    let key = key.and_then(|key| key.resolve(&Schema::default()).ok());
    let mut balance = Balance {
        key: key.with_context(|| wrong_line(4))?,
        heavy: Default::default(),
        slots: Vec::new(),
        shares: Vec::new(),
    };
    let mut add = |line: &[&str]| {
        match *line {
            ["place", key, part] => {
                balance.heavy.insert(Vec::unescape_bytes(key), number_below(part, parts)?);
            }
            ["spread", key] if method == Method::Spread => {
                balance.heavy.insert(Vec::unescape_bytes(key), SPREAD);
            }
            ["shares", ref shares @ ..] if shares.len() == parts as usize => {
                let shares = shares.iter().map(|share| number_below(share, 1 << 40));
                balance.shares = running_sums(shares.collect::<Option<Vec<_>>>()?).collect();
            }
            ["slots", ref slots @ ..] => {
                for slot in slots {
                    balance.slots.push(number_below(slot, parts)?);
                }
            }
            _ => return None,
        }
        Some(())
    };
    for (number, line) in body {
        add(&line).with_context(|| wrong_line(number))?;
    }
    let has_shares = balance.shares.last().is_some_and(|&all| all > 0);
    ensure!(!balance.slots.is_empty(), "the plan has no slots");
    ensure!(
        has_shares || !balance.heavy.values().contains(&SPREAD),
        "the plan spreads a key, but has no shares"
    );
    Ok(balance)
}
