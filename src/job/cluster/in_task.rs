//! `mr-run` as the command of a task on a cluster, between Hadoop and the user's commands.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, BufReader, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::symlink;
use std::{env, mem};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode, utf8_percent_encode};

use crate::format::hadoop_hash;
use crate::job::records::{Batch, Batcher, Decoder, Encoder, Take};
use crate::job::task::{Attempt, Counter, Role, Shuffling, make_executable};
use crate::job::{Args, Chain, Job, OutputFormat, Protocol, Step, Wire};
use crate::record::Buffer;
use crate::runtime::buckets::{Buckets, Scatter};
use crate::runtime::{Resources, progress};
use crate::sys::file::{duplicate, is_program};

pub const TAG_LENGTH: usize = 4;
const DUTY_OPTION: &str = "--duty=";
/// What Hadoop would split a word at, and all that the JVM's locale could change.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'\'').add(b'%');

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Duty {
    /// Pass the bytes through the mapper's commands.
    Pipe,
    /// Map, partition and combine, and print tagged keys as raw bytes.
    Map,
    /// Take the tags off, and reduce.
    Reduce,
}

impl Duty {
    pub(super) fn option(self) -> String {
        format!("{DUTY_OPTION}{self:?}").to_lowercase()
    }
}

pub(super) fn encode_word(word: &str) -> String {
    utf8_percent_encode(word, ESCAPED).to_string()
}

/// The command line of a task, unescaped and made whole; any other as it is.
pub fn task_arguments(words: Vec<OsString>) -> Vec<OsString> {
    if !words.get(1).is_some_and(|word| word.to_string_lossy().starts_with(DUTY_OPTION)) {
        return words;
    }
    let decode =
        |word: &OsString| OsString::from_vec(percent_decode(word.as_encoded_bytes()).collect());
    words.iter().map(decode).chain(["-input=-", "-output=-"].map(OsString::from)).collect()
}

/// Letters whose hash, as BinaryPartitioner takes it, leads to `partition`.
fn tag(partition: u32, count: u32) -> [u8; TAG_LENGTH] {
    let mut tag = [b'A'; TAG_LENGTH];
    let first = hadoop_hash::partition(hadoop_hash::text(&tag), count);
    let mut ahead = (partition + count - first) % count;
    for letter in tag.iter_mut().rev() {
        *letter += (ahead % 31) as u8;
        ahead /= 31;
    }
    tag
}

pub fn run_in_task(duty: Duty, args: &Args, resources: &Resources) -> Result<()> {
    let job = &Job::new(args)?;
    let folder = env::current_dir()?;
    for (plain, name) in args.rename.iter().filter_map(|rename| rename.split_once('=')) {
        // A combiner finds what its mapper made.
        if folder.join(name).symlink_metadata().is_err() {
            symlink(plain, name).with_context(|| format!("cannot name a shipped file {name}"))?;
        }
    }
    for program in
        job.commands().map(|words| folder.join(&words[0])).filter(|path| !is_program(path))
    {
        // As Hadoop does; it may well be on PATH instead.
        let _ = make_executable(&program);
    }
    let mut variables = BTreeMap::from_iter(job.command_variables());
    variables.insert(
        "PATH".into(),
        format!("{}:{}", folder.display(), env::var("PATH").unwrap_or_default()),
    );
    let attempt = &Attempt {
        job,
        resources: resources.clone(),
        folder,
        variables,
        command_memory: resources.memory,
        pipe_size: None,
        is_in_hadoop: true,
        crew: Default::default(),
        state: Default::default(),
    };
    let mut out = duplicate(io::stdout())?;
    match (duty, &job.map.step) {
        (Duty::Pipe, Step::Commands(chain)) => {
            attempt.run_commands(chain, feed_input, |output| copy(output, &mut out))
        }
        (Duty::Map, Step::Commands(chain)) => map(attempt, chain, out),
        (Duty::Reduce, _) => reduce(attempt, out),
        _ => bail!("the task has no command to run"),
    }
}

fn copy(from: impl io::Read, to: &mut (impl Write + ?Sized)) -> Result<()> {
    io::copy(&mut BufReader::with_capacity(64 << 10, from), to)?;
    Ok(())
}

fn feed_input(input: &mut (dyn Write + Send)) -> Result<()> {
    copy(io::stdin(), input)
}

fn map(attempt: &Attempt, chain: &Chain, mut out: impl Write + Send) -> Result<()> {
    let (job, resources) = (attempt.job, &attempt.resources);
    let shuffling = Shuffling::new(job)?;
    let mapper = |take: Take| {
        attempt.run_commands(chain, feed_input, |output| {
            job.decoder(Role::Mapper).read(output, resources.block_size, take)
        })
    };
    let (mut bytes, mut encoded) = (Buffer::default(), Buffer::default());
    let mut print = |batch: Batch, partition: Option<u32>| {
        bytes.clear();
        for (index, (key, value)) in batch.records().enumerate() {
            encoded.clear();
            encoded
                .append(&tag(partition.unwrap_or_else(|| batch.partitions[index]), job.reducers));
            shuffling.keys.encode(key, 0, &mut encoded);
            for side in [encoded.whole(), value] {
                bytes.append(&(side.len() as u32).to_be_bytes());
                bytes.put(side);
            }
        }
        Ok(out.write_all(&bytes)?)
    };
    if job.combiner.is_none() {
        return mapper(&mut |batch| print(batch, None));
    }

    // Hadoop would show its combiner the tags.
    let mut combined = Buckets::new(shuffling.result_memory(resources), resources);
    shuffling.collect(attempt, 0, &mut Scatter::new(resources), mapper, &mut combined)?;
    for (partition, bucket) in (0..).zip(combined.finish(0)) {
        shuffling.sorted(bucket, resources, &mut |batch| print(batch, Some(partition)))?;
    }
    let counters = mem::take(&mut attempt.state().counters);
    for counter in [Counter::CombineInput, Counter::CombineOutput] {
        let (_, name) = counter.group_and_name();
        progress::write_above(
            format!("{}counter:mr-run,{name},{}\n", job.reporter_prefix, counters.get(counter))
                .as_bytes(),
        );
    }
    Ok(())
}

fn reduce(attempt: &Attempt, mut out: impl Write + Send) -> Result<()> {
    let (job, size) = (attempt.job, attempt.resources.block_size);
    let keys = Shuffling::new(job)?.keys;
    let source = |take: Take| {
        let mut untagged = Batcher::new(job.map_output, size, take);
        let wire = Wire { protocol: Protocol::RawBytes, ..job.reduce.input.clone() };
        Decoder::new(&wire).read(io::stdin(), size, &mut |batch| {
            batch.records().try_for_each(|(key, value)| {
                ensure!(key.len() >= TAG_LENGTH, "a key has no tag");
                untagged.push(keys.decode(key.skip(TAG_LENGTH)).bytes(), value.bytes())
            })
        })?;
        untagged.flush()
    };
    let mut encoder = Encoder::default();
    match (&job.reduce.step, &job.output_format) {
        (Step::Commands(chain), _) => attempt.run_commands(
            chain,
            |input| attempt.feed(Role::Reducer, source, input),
            |output| copy(output, &mut out),
        ),
        // Hadoop is told to write these lines as they are.
        (step, OutputFormat::Text { separator, .. }) => {
            attempt.apply(step, Role::Reducer, source, &mut |batch| {
                Ok(out.write_all(encoder.for_file(batch, separator)?)?)
            })
        }
        _ => bail!("the task has no command to run"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tag_leads_to_its_partition() {
        for count in [1, 2, 3, 16, 31, 32, 961, 29_791, 500_000] {
            for partition in 0..count {
                assert_eq!(
                    hadoop_hash::partition(hadoop_hash::text(&tag(partition, count)), count),
                    partition
                );
            }
        }
    }
}
