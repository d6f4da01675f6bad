//! A job's counters, by Hadoop's names.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Counter {
    LaunchedMaps,
    LaunchedReduces,
    FailedMaps,
    FailedReduces,
    MapInput,
    MapOutput,
    CombineInput,
    CombineOutput,
    ReduceGroups,
    ReduceInput,
    ReduceOutput,
    ShuffledBytes,
    SpilledBytes,
    BytesRead,
    BytesWritten,
}

impl Counter {
    pub fn group_and_name(self) -> (&'static str, &'static str) {
        const JOB: &str = "Job Counters";
        const FRAMEWORK: &str = "Map-Reduce Framework";
        match self {
            Self::LaunchedMaps => (JOB, "Launched map tasks"),
            Self::LaunchedReduces => (JOB, "Launched reduce tasks"),
            Self::FailedMaps => (JOB, "Failed map tasks"),
            Self::FailedReduces => (JOB, "Failed reduce tasks"),
            Self::MapInput => (FRAMEWORK, "Map input records"),
            Self::MapOutput => (FRAMEWORK, "Map output records"),
            Self::CombineInput => (FRAMEWORK, "Combine input records"),
            Self::CombineOutput => (FRAMEWORK, "Combine output records"),
            Self::ReduceGroups => (FRAMEWORK, "Reduce input groups"),
            Self::ReduceInput => (FRAMEWORK, "Reduce input records"),
            Self::ReduceOutput => (FRAMEWORK, "Reduce output records"),
            Self::ShuffledBytes => (FRAMEWORK, "Reduce shuffle bytes"),
            Self::SpilledBytes => (FRAMEWORK, "Spilled bytes"),
            Self::BytesRead => ("File Input Format Counters", "Bytes Read"),
            Self::BytesWritten => ("File Output Format Counters", "Bytes Written"),
        }
    }
}

#[derive(Default)]
pub struct Counters {
    framework: BTreeMap<Counter, u64>,
    /// What commands reported, by `GROUP,NAME`.
    reported: BTreeMap<String, i64>,
}

impl Counters {
    pub fn add(&mut self, counter: Counter, amount: u64) {
        *self.framework.entry(counter).or_default() += amount;
    }

    pub fn get(&self, counter: Counter) -> u64 {
        self.framework.get(&counter).copied().unwrap_or(0)
    }

    pub fn add_reported(&mut self, group_and_name: &str, amount: i64) {
        match self.reported.get_mut(group_and_name) {
            Some(total) => *total = total.wrapping_add(amount),
            None => drop(self.reported.insert(group_and_name.to_owned(), amount)),
        }
    }

    pub fn forget_reported(&mut self) {
        self.reported.clear();
    }

    pub fn merge(&mut self, other: Self) {
        for (counter, amount) in other.framework {
            self.add(counter, amount);
        }
        for (name, amount) in other.reported {
            self.add_reported(&name, amount);
        }
    }
}

/// As Hadoop logs them.
impl fmt::Display for Counters {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "Counters: {}", self.framework.len() + self.reported.len())?;
        let framework =
            self.framework.iter().map(|(counter, &n)| (counter.group_and_name(), i128::from(n)));
        let reported =
            self.reported.iter().filter_map(|(name, &n)| Some((name.split_once(',')?, n.into())));
        for (group, counters) in &framework.chain(reported).chunk_by(|((group, _), _)| *group) {
            writeln!(f, "\t{group}")?;
            for ((_, name), amount) in counters {
                writeln!(f, "\t\t{name}={amount}")?;
            }
        }
        Ok(())
    }
}
