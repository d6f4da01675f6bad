//! The local engine: a job's tasks on the cores of this machine, in one memory budget.
//!
//! While tasks map, half the memory is theirs and half holds their results. The reducers' sorts
//! share most of what those results leave. Commands are told to stay within a further quarter.

mod part;
mod read;
mod report;
mod schedule;
mod shuffle;
mod workspace;

use std::cmp::Reverse;
use std::mem;
use std::sync::Mutex;
use std::sync::atomic::Ordering;
use std::time::Instant;

use anyhow::Result;
use itertools::Itertools;

pub use report::Report;

use super::records::{Batch, Take};
use super::task::{Attempt, Counter, Role, Shuffling};
use super::{Job, LaunchError, Split, splits};
use crate::output::PendingFolder;
use crate::runtime::buckets::{Bucket, Scatter};
use crate::runtime::driver::POISON;
use crate::runtime::{Resources, counters};
use part::Part;
use schedule::{Kind, Scheduler, Task, Turn};
use shuffle::Shuffle;

struct Run<'a> {
    job: &'a Job,
    resources: &'a Resources,
    shuffling: Shuffling<'a>,
    scheduler: Scheduler<'a>,
}

pub fn run(job: &Job, resources: &Resources) -> Result<Report> {
    let started = Instant::now();
    let resources = &Resources {
        // Each task has several buffers, and short records need indexes larger than their block.
        block_size: resources
            .block_size
            .min((resources.memory / resources.threads / 128).max(16 << 10)),
        compress_temp: resources.compress_temp || job.compress_map_output,
        ..resources.clone()
    };
    let target = job.new_output_folder()?;
    let splits = splits(job)?;
    let output = PendingFolder::create(&target, false).map_err(LaunchError)?;
    let run = Run {
        job,
        resources,
        shuffling: Shuffling::new(job)?,
        scheduler: Scheduler::new(job, &splits, output.staging(), resources)?,
    };

    let (buckets, held) = run.map(&splits)?;
    let mapped = Instant::now();
    let loads = buckets.iter().map(|bucket| bucket.records).collect();
    run.reduce(buckets, held)?;
    let reduced = Instant::now();

    let mut counters = run.scheduler.finish();
    counters.add(Counter::SpilledBytes, counters::SPILLED_BYTES.get());
    output.publish_marked(job.mark_success)?;
    Ok(Report { counters, loads, phases: [mapped - started, reduced - mapped, reduced.elapsed()] })
}

impl Run<'_> {
    /// Gives each reducer's records, and how many bytes of them are in memory.
    fn map(&self, splits: &[Split]) -> Result<(Vec<Bucket>, usize)> {
        let job = self.job;
        let at_once = self.resources.threads.min(splits.len());
        let share = self.resources.share(at_once);
        let share = share.with_memory(share.memory / 2);
        let shuffle = Shuffle::new(self.resources);
        let tasks =
            splits.iter().enumerate().map(|(number, split)| Task { number, split: Some(split) });
        let work = |scatter: &mut Scatter, attempt: &Attempt, turn: &Turn| {
            let number = turn.task.number;
            let mapper = |take: Take| map_split(attempt, &splits[number], take);
            if job.reducers == 0 {
                return Part::write(attempt, turn, mapper).map(|()| None);
            }
            let mut result = shuffle.new_result(self.shuffling.result_memory(&share));
            self.shuffling.collect(attempt, number, scatter, mapper, &mut result)?;
            Ok(Some(result))
        };
        self.scheduler.run(
            Kind::Map,
            &tasks.collect_vec(),
            &share,
            || Scatter::new(&share),
            work,
            |task, result| result.map_or(Ok(()), |result| shuffle.accept(task.number, result)),
        )?;
        shuffle.finish(job.reducers as usize)
    }

    fn reduce(&self, buckets: Vec<Bucket>, held: usize) -> Result<()> {
        let records = buckets.iter().map(|bucket| bucket.records).sum();
        self.scheduler.records_to_reduce.store(records, Ordering::Relaxed);
        let busy = buckets.iter().filter(|bucket| bucket.records > 0).count();
        let at_once = self.resources.threads.min(busy);
        let left = self.resources.with_memory(self.resources.memory.saturating_sub(held) / 4 * 3);
        let share = left.share(at_once);
        let largest_first =
            (0..buckets.len()).sorted_by_key(|&number| Reverse(buckets[number].bytes));
        let tasks = largest_first.map(|number| Task { number, split: None }).collect_vec();
        let buckets = Mutex::new(buckets);
        let bucket = |number: usize, stays: bool| {
            let bucket = &mut buckets.lock().expect(POISON)[number];
            if stays { bucket.clone() } else { mem::take(bucket) }
        };
        let work = |(): &mut (), attempt: &Attempt, turn: &Turn| {
            let bucket = bucket(turn.task.number, !turn.is_last);
            Part::write(attempt, turn, |take| self.reduce_bucket(attempt, bucket, take))
        };
        self.scheduler.run(
            Kind::Reduce,
            &tasks,
            &share,
            || (),
            work,
            |task, ()| {
                bucket(task.number, false);
                Ok(())
            },
        )
    }

    fn reduce_bucket(&self, attempt: &Attempt, bucket: Bucket, take: Take) -> Result<()> {
        let is_empty = bucket.records == 0;
        attempt.state().counters.add(Counter::ShuffledBytes, bucket.bytes);
        let source = |take: Take| {
            let mut last_key = None;
            self.shuffling.sorted(bucket, &attempt.resources, &mut |batch| {
                let groups = count_new_keys(batch, &mut last_key);
                attempt.state().counters.add(Counter::ReduceGroups, groups);
                attempt.count(Counter::ReduceInput, batch)?;
                take(batch)
            })
        };
        // Hadoop runs the reducer of an empty partition, but heeds only its status.
        attempt.apply(&self.job.reduce.step, Role::Reducer, source, &mut |batch| {
            if is_empty {
                return Ok(());
            }
            attempt.count(Counter::ReduceOutput, batch)?;
            take(batch)
        })?;
        if is_empty {
            attempt.state().counters.forget_reported();
        }
        Ok(())
    }
}

fn map_split(attempt: &Attempt, split: &Split, take: Take) -> Result<()> {
    let source = |take: Take| {
        read::read_split(attempt, split, &mut |batch| {
            attempt.count(Counter::MapInput, batch)?;
            take(batch)
        })
    };
    attempt.apply(&attempt.job.map.step, Role::Mapper, source, &mut |batch| {
        attempt.count(Counter::MapOutput, batch)?;
        take(batch)
    })
}

fn count_new_keys(batch: Batch, last: &mut Option<Vec<u8>>) -> u64 {
    let (mut count, mut previous) = (0, last.as_deref());
    for (key, _) in batch.records() {
        count += u64::from(previous.replace(key.bytes()) != Some(key.bytes()));
    }
    *last = previous.map(Vec::from);
    count
}
