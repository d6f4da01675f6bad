//! `--exec`: a command as the mapper.

use std::io::Write;
use std::sync::Mutex;

use anyhow::Result;

use super::pieces::{Lines, Pieces, Task};
use super::relay::{Relay, Spool};
use crate::exec::{Crew, Feed, Shell};
use crate::input::{BadRecords, Input, InputOptions};
use crate::output::{Output, OutputOptions, header_line};
use crate::runtime::driver::{self, POISON};
use crate::runtime::{Resources, threads};

pub struct Exec {
    pub shell: Shell,
    pub split: Option<usize>,
}

impl Exec {
    pub fn run(
        self,
        mut options: InputOptions,
        output: &OutputOptions,
        resources: &Resources,
    ) -> Result<()> {
        if options.from.is_none() && options.separator.is_none() {
            options.verbatim_separator = Some(b'\t');
        }
        let mut output = Output::create(output, resources)?;
        let input = Input::open(options, resources)?;
        let sources = input.sources().len();
        // Skipped records are reported in input order, which takes one reader for all the sources.
        let size =
            (self.split).or((input.options().skips_bad && sources > 1).then_some(usize::MAX));
        let at_once = resources.threads.min(self.split.map_or(sources, |_| usize::MAX));
        let job = Job {
            shell: &self.shell,
            input: &input,
            share: resources.share(at_once),
            crew: Crew::default(),
            relay: Relay::new(&mut output, input.kept_header()),
        };
        let result = match size {
            Some(size) => job.run_pieces(size, resources),
            None => job.run_sources(resources),
        };
        job.crew.outcome(result)?;
        output.finish()
    }
}

struct Job<'a> {
    shell: &'a Shell,
    input: &'a Input,
    share: Resources,
    crew: Crew,
    relay: Relay<'a>,
}

impl Job<'_> {
    fn run_sources(&self, resources: &Resources) -> Result<()> {
        let tasks = (0..self.input.sources().len()).map(|source| Task {
            number: source,
            source,
            piece: None,
        });
        let work =
            |(): &mut (), task, spool: &mut Spool| self.run(task, &mut Spool::default(), spool);
        driver::each(tasks, resources.streaming(), || (), work, |spool| self.end_turn(spool))
            .map(drop)
    }

    fn run_pieces(&self, size: usize, resources: &Resources) -> Result<()> {
        let pieces = Pieces {
            input: self.input,
            share: &self.share,
            size,
            bad_records: Mutex::new(BadRecords::new(self.input)?),
        };
        let work = |(): &mut (), (task, piece): &mut (Option<Task>, Spool), spool: &mut Spool| {
            task.take().map_or(Ok(()), |task| self.run(task, piece, spool))
        };
        driver::run(&pieces, resources.streaming(), || (), work, |spool| self.end_turn(spool))?;
        pieces.bad_records.into_inner().expect(POISON).finish()
    }

    fn end_turn(&self, spool: &mut Spool) -> Result<()> {
        self.crew.watch(self.relay.end_turn(spool))
    }

    fn run(&self, task: Task, piece: &mut Spool, spool: &mut Spool) -> Result<()> {
        let (source, number) = (&self.input.sources()[task.source], task.number);
        let name = match &task.piece {
            Some(piece) => format!("{}, piece {}", source.name(), piece + 1),
            None => source.name(),
        };
        let mut command = (self.shell).command(&self.share, self.input.passes_header_on());
        // Hadoop sets the variable under its old name too.
        for variable in ["mapreduce_map_input_file", "map_input_file"] {
            command.env(variable, &source.path);
        }
        let (child, mut feed, output) = self.crew.watch(self.crew.spawn(&mut command))?;
        std::thread::scope(|scope| {
            let fed = threads::spawn(scope, || {
                (self.crew.watch(self.feed(task, piece, &mut feed))).map(|()| feed.finish())
            });
            let drain = || self.relay.drain(number, output, spool, &self.share);
            let ended = self.shell.supervise(&self.crew, &name, child, drain);
            if ended.is_err() {
                self.input.abandon();
            }
            ended.and(fed.join().expect("a panic ends the process"))
        })
    }

    fn feed(&self, task: Task, piece: &mut Spool, feed: &mut Feed) -> Result<()> {
        if let Some(names) = self.input.kept_header() {
            feed.write_all(&header_line(names))?;
        }
        if task.piece.is_some() {
            return piece.pour(|bytes| Ok(feed.write_all(bytes)?));
        }
        let mut lines = Lines::new(self.input, task.source);
        let mut bad_records = BadRecords::new(self.input)?;
        while feed.is_wanted() && lines.advance(&mut bad_records)? {
            feed.write_all(lines.current())?;
        }
        bad_records.finish()
    }
}
