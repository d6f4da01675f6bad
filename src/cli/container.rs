//! A tool as a step of a Hadoop task, which it knows by the job's properties in its environment.

use std::env;
use std::num::NonZeroUsize;
use std::str::FromStr;
use std::time::Duration;

use crate::runtime::counters;

/// Hadoop's, where the job sets no size.
const DEFAULT_MEGABYTES: usize = 1024;
/// The task's JVM may take four fifths of the container for its heap alone.
const MEMORY_SHARE: usize = 8;
const HEARTBEAT: Duration = Duration::from_secs(10);

/// What a tool may use by default.
#[derive(Clone, Copy)]
pub struct Container {
    pub memory: usize,
    pub threads: Option<NonZeroUsize>,
}

fn property<T: FromStr>(name: &str) -> Option<T> {
    env::var(name).ok()?.trim().parse().ok()
}

pub fn is_reducing() -> bool {
    property("mapreduce_task_ismap") == Some(false)
}

impl Container {
    /// Inside a task, also starts telling Hadoop that the tool is at work.
    pub fn enter(tool: &'static str) -> Option<Self> {
        super::is_in_task().then(|| {
            let _ = std::thread::Builder::new().spawn(move || beat(tool));
            let phase = if is_reducing() { "reduce" } else { "map" };
            let megabytes = property::<NonZeroUsize>(&format!("mapreduce_{phase}_memory_mb"));
            Self {
                memory: megabytes
                    .map_or(DEFAULT_MEGABYTES, usize::from)
                    .saturating_mul((1 << 20) / MEMORY_SHARE),
                threads: property(&format!("mapreduce_{phase}_cpu_vcores")),
            }
        })
    }
}

/// A tool that makes no headway stays silent, so that the task can still time out.
fn beat(tool: &str) {
    let mut last = counters::ALL.map(|_| 0);
    loop {
        std::thread::sleep(HEARTBEAT);
        let now = counters::ALL.map(|counter| counter.get());
        if std::mem::replace(&mut last, now) != now {
            let (read, written) = (counters::INPUT_BYTES.get(), counters::OUTPUT_BYTES.get());
            super::say(format_args!(
                "reporter:status:{tool} has read {read} bytes and written {written}"
            ));
        }
    }
}
