//! What is said when a job has succeeded.

use std::fmt;
use std::time::Duration;

use itertools::Itertools;

use crate::job::task::Counters;

pub struct Report {
    pub(super) counters: Counters,
    /// The records that each reducer got.
    pub(super) loads: Vec<u64>,
    /// Mapping, reducing and publishing.
    pub(super) phases: [Duration; 3],
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.counters)?;
        let [map, reduce, commit] = self.phases.map(|phase| phase.as_secs_f64());
        write!(f, "Seconds: map {map:.3}, sort and reduce {reduce:.3}, commit {commit:.3}")?;
        let total: u64 = self.loads.iter().sum();
        if let Some((least, most)) = self.loads.iter().minmax().into_option()
            && self.loads.len() > 1
            && total > 0
        {
            let largest = self.loads.iter().take_while(|&load| load < most).count();
            write!(
                f,
                "\nReducers: {least} to {most} records each; the largest, part-{largest:05}, has {:.2} times the mean",
                *most as f64 * self.loads.len() as f64 / total as f64
            )?;
        }
        Ok(())
    }
}
