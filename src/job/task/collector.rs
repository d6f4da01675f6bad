//! A task's two ends of the shuffle: map output into buckets, and a bucket out in key order.

use anyhow::{Result, ensure};

use super::keys::Keys;
use super::routing::Router;
use super::{Attempt, Counter, Role};
use crate::engine::sort::{Frames, Order, Record, sort_bucket};
use crate::job::records::{Batch, Pair, Take};
use crate::job::{Job, Partitioner};
use crate::record::{Buffer, take_varint};
use crate::runtime::Resources;
use crate::runtime::buckets::{Bucket, Buckets, Scatter, Scattered};

/// How a job orders and routes its records.
pub struct Shuffling<'a> {
    job: &'a Job,
    pub keys: Keys<'a>,
    router: Router<'a>,
}

/// Files batches by partition.
struct Collector<'a> {
    shuffling: &'a Shuffling<'a>,
    scatter: &'a mut Scatter,
    frames: Frames,
    partitions: Vec<u32>,
    scattered: Scattered,
    serial: u64,
}

impl Collector<'_> {
    /// `partition` overrules the partitioner.
    fn collect(
        &mut self,
        batch: Batch,
        partition: Option<u32>,
        buckets: &mut Buckets,
    ) -> Result<()> {
        let Shuffling { job, keys, router } = self.shuffling;
        ensure!(
            batch.classes == job.map_output || batch.pairs.is_empty(),
            "the mapper emits {}, where the job declares {}: set mapreduce.map.output.key.class \
             and .value.class",
            batch.classes,
            job.map_output
        );
        match partition {
            Some(partition) => self.partitions = vec![partition; batch.pairs.len()],
            None => router.route(batch, &mut self.partitions)?,
        }
        let frames = &mut self.frames;
        frames.clear();
        for (key, value) in batch.records() {
            self.serial += 1;
            frames.push(|out| keys.encode(key, self.serial, out), value);
        }
        self.scatter.scatter_spans(
            &self.partitions,
            |index| frames.frame(index),
            &mut self.scattered,
        );
        buckets.add(&mut self.scattered)
    }
}

impl<'a> Shuffling<'a> {
    pub fn new(job: &'a Job) -> Result<Self> {
        Ok(Self { job, keys: Keys::new(job), router: Router::new(job)? })
    }

    /// The memory in which a map task may keep its result.
    pub fn result_memory(&self, share: &Resources) -> usize {
        share.memory / if self.job.combiner.is_some() { 8 } else { 2 }
    }

    /// Adds what `mapper` emits, combined if the job says so, to `result`.
    pub fn collect(
        &self,
        attempt: &Attempt,
        task: usize,
        scatter: &mut Scatter,
        mapper: impl FnOnce(Take) -> Result<()>,
        result: &mut Buckets,
    ) -> Result<()> {
        let mut collector = Collector {
            shuffling: self,
            scatter,
            frames: Frames::new(Order::default()),
            partitions: Vec::new(),
            scattered: Scattered::default(),
            serial: (task as u64) << 40,
        };
        let Some(combiner) = &self.job.combiner else {
            return mapper(&mut |batch| collector.collect(batch, None, result));
        };
        // One run over all of a partition gives the same result under any memory limit.
        let part = attempt.resources.with_memory(attempt.resources.memory / 8 * 3);
        let mut mapped = Buckets::new(part.memory, &part);
        mapper(&mut |batch| collector.collect(batch, None, &mut mapped))?;
        for (partition, bucket) in
            (0..).zip(mapped.finish(0)).filter(|(_, bucket)| bucket.records > 0)
        {
            // A changed key is routed anew, unless a command chose the partition.
            let partition =
                matches!(self.job.partitioner, Partitioner::Commands(_)).then_some(partition);
            let source = |take: Take| {
                self.sorted(bucket, &part, &mut |batch| {
                    attempt.count(Counter::CombineInput, batch).and_then(|()| take(batch))
                })
            };
            attempt.apply(combiner, Role::Combiner, source, &mut |batch| {
                attempt.count(Counter::CombineOutput, batch)?;
                collector.collect(batch, partition, result)
            })?;
        }
        Ok(())
    }

    /// Shows `take` the records of a bucket in key order, and in order of arrival within a key.
    pub fn sorted(&self, bucket: Bucket, resources: &Resources, take: Take) -> Result<()> {
        let render = |record: Record, out: &mut Buffer| {
            let key = self.keys.decode(record.key);
            out.put_varint(key.len() as u64);
            out.put_varint(record.value.len() as u64);
            out.put(key);
            out.put(record.value);
        };
        let mut pairs = Vec::new();
        sort_bucket(bucket, Order::default(), resources, render, |mut rendered| {
            while !rendered.is_empty() {
                let mut at = 0;
                pairs.clear();
                while at < rendered.len().min(resources.block_size) {
                    let [key, value] = [(); 2].map(|()| take_varint(rendered, &mut at) as u32);
                    let (start, middle) = (at as u32, at as u32 + key);
                    pairs.push(Pair { key: start..middle, value: middle..middle + value });
                    at = (middle + value) as usize;
                }
                take(Batch::new(rendered, &pairs, self.job.map_output))?;
                rendered = &rendered[at..];
            }
            Ok(())
        })
    }
}
