//! Pipes each part through a command.

use std::io::{Read, Write};
use std::process::{ChildStdout, Command};
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};

use super::deal::{Collected, Dealer, pour};
use super::folder::{Folder, PartFile, Tally, finish_each};
use crate::exec::{Crew, Ending, Feed, Shell, require_repeated_header};
use crate::input::Header;
use crate::output::Output;
use crate::record::{Names, notices};
use crate::runtime::Resources;
use crate::runtime::buckets::{Bucket, Buckets, Scattered};
use crate::runtime::driver::{POISON, Parcel};
use crate::sys::{file::spare_descriptors, lend::invite_loans};

/// Up to this many commands run at once, if there are no more parts. Else they take turns.
const MOST_AT_ONCE: usize = 32;
/// What is worth giving to one of them.
const LEAST_MEMORY: usize = 8 << 20;
/// Its two pipes, its file, and one for a moment.
const DESCRIPTORS_EACH: usize = 4;
const READ_SIZE: usize = 256 << 10;

pub struct Commands<'a> {
    pub shell: &'a Shell,
    pub dealer: &'a Dealer<'a>,
    /// Empty if there is none.
    pub header: &'a [u8],
}

/// What one command printed.
#[derive(Default)]
struct Printed {
    tally: Tally,
    /// Kept only where it may be a header.
    first_line: Vec<u8>,
    ending: Ending,
}

impl Parcel for Printed {
    fn weight(&self) -> usize {
        0
    }
}

/// Takes a part's number, the threads that it may use, and its command's output.
type Drain<'a> = &'a (dyn Fn(u32, usize, ChildStdout) -> Result<Printed> + Sync);

impl Commands<'_> {
    /// Each command's output becomes a part file.
    pub fn write(&self, folder: &Folder) -> Result<Vec<Tally>> {
        let printed = self.run(folder.memory_per_file(), &|part, threads, output| {
            let mut file = PartFile::new(folder, part, threads);
            let mut printed = self.read(output, |bytes| file.write(bytes))?;
            printed.tally.bytes = file.finish()?;
            Ok(printed)
        })?;
        let header = shared_header(&printed, self.dealer.input.schema().names.as_ref());
        let is_meant = self.shell.script.contains("--drop-header")
            || printed.iter().any(|printed| printed.ending.is_binary());
        if let (Err(doubt), false) = (&header, is_meant) {
            notices::add(doubt.to_string());
        }
        let headers = u64::from(header.is_ok_and(|line| !line.is_empty()));
        let tallies = printed.iter().map(|printed| Tally {
            records: printed.tally.records.saturating_sub(headers),
            ..printed.tally
        });
        Ok(tallies.collect())
    }

    /// The outputs go to `out` in order, once every command has succeeded.
    pub fn print(&self, out: &mut Output) -> Result<()> {
        let resources = self.dealer.resources;
        let limit = (resources.memory / 8).min(8 << 20);
        let held = Mutex::new(Buckets::new(limit, resources));
        let printed = self.run(0, &|part, _, output| {
            self.read(output, |bytes| {
                held.lock().expect(POISON).add(&mut Scattered::one_run(part, 0, bytes))
            })
        })?;
        let mut held = Collected(held.into_inner().expect(POISON).finish(0));
        let header = shared_header(&printed, self.dealer.input.schema().names.as_ref())?;
        if !header.is_empty() {
            out.write_uncounted(&[header.strip_suffix(b"\n").unwrap_or(header), b"\n"].concat())?;
        }
        for (part, printed) in self.dealer.layout.in_order().into_iter().zip(&printed) {
            let mut unwanted = header.len();
            pour(held.take(part), resources, |bytes| {
                let skipped = unwanted.min(bytes.len());
                unwanted -= skipped;
                out.write(&bytes[skipped..])
            })?;
            if printed.ending.is_missing() && (header.is_empty() || printed.tally.records > 1) {
                out.write(b"\n")?;
            }
        }
        Ok(())
    }

    fn read(
        &self,
        mut output: ChildStdout,
        mut write: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<Printed> {
        invite_loans(&output);
        let mut printed = Printed::default();
        let mut buffer = vec![0; 4096];
        loop {
            let count = output.read(&mut buffer)?;
            let bytes = &buffer[..count];
            if bytes.is_empty() {
                printed.tally.records += u64::from(printed.ending.is_missing());
                return Ok(printed);
            } else if printed.tally.records == 0 && self.has_header() && !printed.ending.is_binary()
            {
                let end = memchr::memchr(b'\n', bytes).map_or(count, |ending| ending + 1);
                printed.first_line.extend(&bytes[..end]);
            }
            printed.ending.see(bytes);
            printed.tally.records += memchr::memchr_iter(b'\n', bytes).count() as u64;
            write(bytes)?;
            // Most commands print little, and there may be thousands of them.
            if count == buffer.len() {
                buffer.resize((4 * count).min(READ_SIZE), 0);
            }
        }
    }

    /// `drain` needs `drain_memory` for each command.
    fn run(&self, drain_memory: usize, drain: Drain) -> Result<Vec<Printed>> {
        let resources = self.dealer.resources;
        let possible = (spare_descriptors(resources.threads) / DESCRIPTORS_EACH).max(1);
        let sensible = MOST_AT_ONCE
            .min(resources.memory / (LEAST_MEMORY + drain_memory))
            .max(resources.threads);
        if self.dealer.layout.count() != Some(1) {
            self.shell.refuse_shared_file(Some("MR_PARTITION"))?;
            if !self.has_header() {
                self.shell.refuse_taking_top()?;
            }
        }
        let crew = Crew::reading(self.dealer.input);
        crew.outcome(match self.dealer.layout.count() {
            Some(count) if count <= possible.min(sensible) => self.run_at_once(&crew, count, drain),
            _ => self.run_in_turns(&crew, possible, drain),
        })
    }

    /// True even with no input at all, where field names must not be taken for mistakes.
    fn has_header(&self) -> bool {
        self.dealer.input.options().header == Header::Kept
    }

    fn command(&self, number: usize, share: &Resources) -> Command {
        let reader = &self.dealer.input.options().numbers;
        let mut command = self.shell.command(share, self.has_header(), reader);
        command.env("MR_PARTITION", number.to_string());
        command
    }

    fn task(&self, part: u32) -> String {
        format!(
            "partition {}",
            match self.dealer.layout.count() {
                Some(_) => part.to_string(),
                None => self.dealer.layout.name(part),
            }
        )
    }

    /// The records go straight to the commands.
    fn run_at_once(&self, crew: &Crew, count: usize, drain: Drain) -> Result<Vec<Printed>> {
        let share = &self.dealer.resources.share(count);
        std::thread::scope(|scope| {
            let (mut feeds, mut supervisors) = (Vec::new(), Vec::new());
            let mut start_and_feed = || {
                for part in 0..count as u32 {
                    let (child, feed, output) =
                        crew.spawn(&mut self.command(part as usize, share))?;
                    feeds.push(feed);
                    let supervise = move || {
                        let mut printed = Printed::default();
                        let drain = || drain(part, share.threads, output).map(|all| printed = all);
                        self.shell.supervise(crew, &self.task(part), child, drain)?;
                        Ok(printed)
                    };
                    let started = std::thread::Builder::new().spawn_scoped(scope, supervise);
                    supervisors.push(started.context("cannot start a thread")?);
                }
                self.feed_all(crew, &mut feeds)
            };
            let fed = crew.watch(start_and_feed());
            feeds.into_iter().filter(|_| fed.is_ok()).for_each(Feed::finish);
            let results = supervisors.into_iter().map(|thread| thread.join().expect(POISON));
            fed.and(results.collect())
        })
    }

    fn feed_all(&self, crew: &Crew, feeds: &mut [Feed]) -> Result<()> {
        for feed in &mut *feeds {
            feed.write_all(self.header)?;
        }
        let flush = |feeds: &mut [Feed]| feeds.iter_mut().try_for_each(Feed::flush);
        // All is read even if no command wants more, so that the stage before this one succeeds.
        self.dealer.stream(
            || Ok(()),
            |hand| {
                ensure!(!crew.has_failed(), "a command failed");
                for (part, _, lines) in hand.shares() {
                    feeds[part].write_until_flush(lines)?;
                }
                if hand.precedes_wait {
                    flush(feeds)?;
                }
                Ok(())
            },
        )?;
        Ok(flush(feeds)?)
    }

    /// The records are collected first, and a command runs on each thread.
    fn run_in_turns(&self, crew: &Crew, possible: usize, drain: Drain) -> Result<Vec<Printed>> {
        let mut collected = self.dealer.collect()?;
        let (resources, parts) = (self.dealer.resources, self.dealer.layout.in_order());
        let held: usize = collected.0.iter().map(Bucket::held).sum();
        let turns = Resources {
            threads: resources.threads.min(possible).min(parts.len().max(1)),
            ..resources.clone()
        };
        let free = resources.with_memory(resources.memory.saturating_sub(held));
        let share = free.share(turns.threads);
        let tasks = parts.into_iter().map(|part| (part, collected.take(part)));
        finish_each(tasks.enumerate(), &turns, |(number, (part, bucket))| {
            let mut printed = Printed::default();
            let size = Some(self.header.len() as u64 + bucket.bytes);
            let feed = |feed: &mut Feed| {
                feed.write_all(self.header)?;
                pour(bucket, resources, |lines| Ok(feed.write_all(lines)?))
            };
            let drain = |output| drain(part, share.threads, output).map(|all| printed = all);
            let mut command = self.command(number, &share);
            self.shell.run(crew, &self.task(part), &mut command, size, feed, drain)?;
            Ok(printed)
        })
    }
}

/// The line with which every command that printed anything began. Empty if they got no header.
fn shared_header<'a>(printed: &'a [Printed], given: Option<&Names>) -> Result<&'a [u8]> {
    let lines = printed.iter().map(|printed| &printed.first_line[..]);
    let mut lines = lines.filter(|line| !line.is_empty());
    let first = lines.next().unwrap_or_default();
    lines.try_for_each(|line| require_repeated_header(first, line, given))?;
    Ok(first)
}
