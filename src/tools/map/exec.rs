//! `--exec`: a command as the mapper.

use std::io::Write;
use std::sync::Mutex;

use anyhow::{Context, Result};

use super::pieces::{Lines, Piece, Pieces, Task};
use super::relay::Relay;
use crate::exec::{Crew, Feed, Shell};
use crate::input::{BadRecords, Header, Input, InputOptions, Stretch};
use crate::output::{Output, OutputOptions, header_line};
use crate::runtime::Resources;
use crate::runtime::driver::{self, POISON};
use crate::runtime::spool::Spool;

/// For the spool of each piece, and for those of all the waiting outputs. A spool holds a quarter.
const PIECE_MEMORY: usize = 33 << 20;
const OUTPUT_MEMORY: usize = 24 << 20;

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
            (options.verbatim_separator, options.takes_binary) = (Some(b'\t'), true);
        }
        let mut output = Output::create(output, resources)?;
        let input = Input::open(options, resources)?;
        let sources = input.sources().len();
        if sources > 1 || self.split.is_some() {
            self.shell.refuse_shared_file(self.split.is_none().then_some("input_file"))?;
        }
        if self.split.is_some() && input.options().header != Header::Kept {
            self.shell.refuse_taking_top()?;
        }
        // Skipped records are reported in input order, which takes one reader for all the sources.
        let size =
            (self.split).or((input.options().skips_bad && sources > 1).then_some(usize::MAX));
        let at_once = resources.threads.min(self.split.map_or(sources, |_| usize::MAX));
        let job = Job {
            shell: &self.shell,
            input: &input,
            share: resources.share(at_once),
            spooling: resources.with_memory(resources.memory.min(OUTPUT_MEMORY)).share(at_once),
            crew: Crew::reading(&input),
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
    spooling: Resources,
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
            |(): &mut (), task, spool: &mut Spool| self.crew.watch(self.run_source(task, spool));
        driver::each(tasks, resources.streaming(), || (), work, |spool| self.end_turn(spool))
            .map(drop)
    }

    fn run_pieces(&self, size: usize, resources: &Resources) -> Result<()> {
        let pieces = Pieces {
            input: self.input,
            spooling: self.share.with_memory(self.share.memory.min(PIECE_MEMORY)),
            size,
            bad_records: Mutex::new(BadRecords::new(self.input)?),
        };
        let work = |(): &mut (), piece: &mut Piece, spool: &mut Spool| self.run_piece(piece, spool);
        driver::run(&pieces, resources.streaming(), || (), work, |spool| self.end_turn(spool))?;
        pieces.bad_records.into_inner().expect(POISON).finish()
    }

    fn end_turn(&self, spool: &mut Spool) -> Result<()> {
        self.crew.watch(self.relay.end_turn(spool))
    }

    fn run_source(&self, task: Task, spool: &mut Spool) -> Result<()> {
        let mut lines = Lines::new(self.input, task.source);
        let mut bad_records = BadRecords::new(self.input)?;
        if let Some(unread) = lines.take_unread()? {
            return self.run_unread(task, unread, spool).and_then(|()| bad_records.finish());
        }
        // A file's first block may well be all of it. A pipe's may be long in coming.
        if self.input.sources()[task.source].size.is_some() {
            lines.advance(&mut bad_records)?;
        }
        let size = lines.is_at_end().then(|| lines.current().len() as u64);
        self.run(task, size, spool, move |feed| {
            feed.write_all(lines.current())?;
            while feed.is_wanted() && lines.advance(&mut bad_records)? {
                feed.write_all(lines.current())?;
            }
            bad_records.finish()
        })
    }

    fn run_unread(&self, task: Task, lines: Stretch, spool: &mut Spool) -> Result<()> {
        let source = &self.input.sources()[task.source];
        // The last line may need an ending.
        let size = Some(lines.size() + 1);
        self.run(task, size, spool, |feed| feed.pass_on(lines).with_context(|| source.name()))
    }

    fn run_piece(&self, piece: &mut Piece, spool: &mut Spool) -> Result<()> {
        match (piece.task.take(), piece.unread.take()) {
            (Some(task), Some(unread)) => self.run_unread(task, unread, spool),
            (Some(task), None) => self.run(task, Some(piece.spool.size()), spool, |feed| {
                piece.spool.pour(|bytes| Ok(feed.write_all(bytes)?))
            }),
            (None, _) => Ok(()),
        }
    }

    /// `pour` writes the task's records, which are of `size` bytes if that is known.
    fn run(
        &self,
        task: Task,
        size: Option<u64>,
        spool: &mut Spool,
        pour: impl FnOnce(&mut Feed) -> Result<()> + Send,
    ) -> Result<()> {
        let (source, number) = (&self.input.sources()[task.source], task.number);
        let name = match &task.piece {
            Some(piece) => format!("{}, piece {}", source.name(), piece + 1),
            None => source.name(),
        };
        let reader = &self.input.options().numbers;
        let mut command = self.shell.command(&self.share, self.input.passes_header_on(), reader);
        // Hadoop sets the variable under its old name too.
        for variable in ["mapreduce_map_input_file", "map_input_file"] {
            command.env(variable, &source.path);
        }
        let header = self.input.kept_header().map(header_line).unwrap_or_default();
        let size = size.map(|size| header.len() as u64 + size);
        let feed = |feed: &mut Feed| {
            feed.write_all(&header)?;
            pour(feed)
        };
        let drain = |output| self.relay.drain(number, output, spool, &self.spooling);
        self.shell.run(&self.crew, &name, &mut command, size, feed, drain)
    }
}
