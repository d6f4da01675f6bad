//! Any source, as blocks of TSV: files, folders and pipes; compressed or not; in any shape of text.

mod asides;
mod bad_records;
mod block;
mod encodings;
mod handover;
mod head;
mod hints;
mod list;
mod packed;
mod points;
mod reader;
mod stream;
mod stretch;
mod wide_rows;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Once};

use anyhow::{Context, Result, bail};

pub use asides::Comments;
pub use bad_records::BadRecords;
pub use block::Block;
pub use encodings::note_encoding;
pub use list::{Source, is_hidden, is_left_out, sources};
pub use packed::{expand_packed, members};
pub use stream::{Stream, shrank};
pub use stretch::Stretch;

use crate::format::codec::Codec;
use crate::output::{Format, SEEMS_CSV, To};
use crate::record::{Names, NumberReader, Schema, notices};
use crate::runtime::driver::{self, POISON, Parcel};
use crate::runtime::{Resources, counters, progress};
use crate::sys::pipe;
use bad_records::Findings;
use points::Points;
use reader::Reader;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum From {
    Tsv,
    Csv,
    Blanks,
    // No shape of text: it sets `InputOptions::is_packed`.
    Packed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Header {
    #[default]
    Absent,
    /// The output gets one too.
    Kept,
    Dropped,
}

#[derive(Clone, Default)]
pub struct InputOptions {
    /// None at all means standard input.
    pub paths: Vec<PathBuf>,
    /// By default, what each file's name says.
    pub from: Option<From>,
    /// Every input is a SequenceFile of files, whether or not it is marked as one.
    pub is_packed: bool,
    pub separator: Option<u8>,
    /// Set where lines are taken as they are, with this between their fields in place of TAB.
    pub verbatim_separator: Option<u8>,
    /// A command gets the lines as they are, and may know what to do with compressed data.
    pub takes_binary: bool,
    pub skip: u64,
    pub comments: Comments,
    pub header: Header,
    /// No option asked for that header, so a pipe may say that it has none.
    pub is_header_inherited: bool,
    /// Without a header, a first line of one field may be a title: the width is sought below it.
    pub looks_below_title: bool,
    pub max_line: usize,
    pub skips_bad: bool,
    pub rejects: Option<PathBuf>,
    pub numbers: NumberReader,
}

impl InputOptions {
    /// What stands between fields once they have been read.
    pub fn field_separator(&self) -> u8 {
        self.verbatim_separator.unwrap_or(b'\t')
    }
}

/// What a tool needs of its blocks.
#[derive(Clone, Copy, Default)]
pub struct Reading {
    /// Results go out as they come, so a slow pipe's lines must not wait for a block to fill.
    pub is_streaming: bool,
    /// Each line is one field, which is quicker to index.
    pub whole_lines: bool,
    pub keeps_empty_lines: bool,
    /// For [`Block::first_line`].
    pub counts_lines: bool,
    /// Larger blocks than usual, as a power of two.
    pub block_doublings: u32,
}

/// The inputs of a tool, listed, and with the first header read.
pub struct Input {
    options: InputOptions,
    resources: Resources,
    sources: Vec<Source>,
    is_at_hand: bool,
    /// See [`pipe::note_picking`].
    pub has_picked_fields: bool,
    /// Its header is dropped, here or by an earlier tool of the pipeline.
    pub is_headless: bool,
    schema: Schema,
    /// The source that gave the schema.
    schema_source: usize,
    /// Readers that were opened to find the schema, by source.
    opened: Mutex<Vec<Option<Reader>>>,
    skip_notice: Once,
    /// See [`Input::limit_blocks`].
    block_limit: AtomicUsize,
    /// Once set, reads that are waiting on a pipe fail.
    pub is_abandoned: Arc<AtomicBool>,
}

impl Input {
    pub fn open(options: InputOptions, resources: &Resources) -> Result<Self> {
        let sources = list::sources(&options.paths)?;
        Input::of_sources(sources, options, resources)
    }

    /// Like `open`, for sources that are listed already.
    pub fn of_sources(
        sources: Vec<Source>,
        options: InputOptions,
        resources: &Resources,
    ) -> Result<Self> {
        let sources = expand_packed(sources, &options, resources)?;
        let mut input = Input {
            schema: Schema { is_void: options.header != Header::Absent, ..Schema::default() },
            schema_source: 0,
            has_picked_fields: false,
            is_headless: options.header == Header::Dropped,
            options,
            resources: resources.clone(),
            is_at_hand: sources.iter().all(|source| source.size.is_some()),
            sources,
            opened: Mutex::default(),
            skip_notice: Once::new(),
            block_limit: usize::MAX.into(),
            is_abandoned: Arc::default(),
        };
        input.size().into_iter().for_each(progress::start);
        let mut opened = Vec::new();
        for (index, source) in input.sources.iter().enumerate() {
            let mut reader = Reader::open(&input, index).with_context(|| source.name())?;
            if reader.stream.is_headless && input.sources.len() == 1 {
                if input.options.is_header_inherited {
                    (input.options.header, input.schema.is_void) = (Header::Absent, false);
                }
                input.is_headless = input.options.header != Header::Kept;
            }
            let schema = reader.read_head(&input).with_context(|| source.name())?;
            opened.push(Some(reader));
            if let Some(mut schema) = schema {
                let named = |doubt: String| format!("{}: {doubt}", source.name());
                schema.context.doubt = head::signs::header_doubt(&schema).map(named);
                let doubt = head::signs::doubt(&schema, &input.options).map(named);
                doubt.or(schema.context.doubt.clone()).into_iter().for_each(notices::add);
                (input.schema, input.schema_source) = (schema, index);
                break;
            }
        }
        if let ([_], [Some(reader)]) = (&input.sources[..], &opened[..])
            && reader.stream.has_picked_fields
        {
            input.has_picked_fields = true;
            pipe::note_picking(std::io::stdout());
        }
        input.opened = Mutex::new(opened);
        Ok(input)
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    pub fn options(&self) -> &InputOptions {
        &self.options
    }

    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// Keeps the blocks that are cut from now on to about that `size`, if they would be larger.
    pub fn limit_blocks(&self, size: usize) {
        self.block_limit.store(size, Ordering::Relaxed);
    }

    /// Whether reading never waits for another program.
    pub fn is_at_hand(&self) -> bool {
        self.is_at_hand
    }

    /// The bytes of its files, as they are stored. `None` if there is a pipe among them.
    pub fn size(&self) -> Option<u64> {
        self.sources.iter().map(|source| source.size).sum()
    }

    /// Whether it is known to be at most so large. A lone pipe is given a moment to show that.
    pub fn ends_within(&self, size: u64) -> Result<bool> {
        match (&self.sources[..], &mut self.opened.lock().expect(POISON)[..]) {
            ([source @ Source { size: None, .. }], [Some(reader)]) => {
                let most = size.min(self.resources.block_size as u64) as usize;
                reader.stream.ends_soon(most).with_context(|| source.name())
            }
            (sources, opened) => {
                // A compressed file may hold any amount.
                let is_plain = |stream: &Stream| stream.plain.is_some() || stream.has_ended;
                let looks_plain =
                    |it: &Source| it.member.is_none() && Codec::from_suffix(&it.path).is_none();
                Ok(self.size().is_some_and(|total| total <= size)
                    && opened.iter().flatten().all(|reader| is_plain(&reader.stream))
                    && sources[opened.len()..].iter().all(looks_plain))
            }
        }
    }

    /// The input's header, unless there is none or it is to be dropped.
    pub fn kept_header(&self) -> Option<&Names> {
        (self.schema.names.as_ref()).filter(|_| self.options.header == Header::Kept)
    }

    /// Whether the output should start with a header.
    pub fn passes_header_on(&self) -> bool {
        self.kept_header().is_some()
    }

    /// For a tool that passes lines on whole. Fails if they are CSV that was read as one column.
    pub fn refuse_requoting(&self, output: Format) -> Result<()> {
        let context = &self.schema.context;
        let converts = output.to == To::Csv && output.is_implied && !output.is_for_command;
        if converts
            && !context.is_converted
            && let Some(Some(reader)) =
                self.opened.lock().expect(POISON).get_mut(self.schema_source)
        {
            let name = self.sources[self.schema_source].name();
            let is_csv = head::is_unread_csv(&context.first, &mut reader.stream, &self.options);
            if is_csv.context(name.clone())? {
                bail!("{name} {SEEMS_CSV}; --csv reads its fields");
            }
        }
        Ok(())
    }

    /// Runs `work` on every block, on all threads, and `commit` on the results in input order.
    /// A block with a bad record ends the run before its commit, unless such records are skipped;
    /// `work` must then leave them out. Regular files can be processed more than once.
    pub fn process<W: Send, P: Parcel>(
        &self,
        reading: Reading,
        new_worker: impl Fn() -> W + Sync,
        work: impl Fn(&mut W, &mut Block, &mut P) -> Result<()> + Sync,
        mut commit: impl FnMut(&mut P) -> Result<()> + Send,
    ) -> Result<Vec<W>> {
        let limits = if reading.is_streaming {
            self.resources.streaming()
        } else {
            self.resources.collecting()
        };
        let mut bad_records = BadRecords::new(self)?;
        let workers = driver::run(
            &Lanes { input: self, reading },
            limits,
            new_worker,
            |worker, block, Checked(parcel, findings)| {
                block.load(self, reading)?;
                findings.points = Points::of(block);
                work(worker, block, parcel)?;
                findings.gather(self, block);
                Ok(())
            },
            |Checked(parcel, findings): &mut Checked<P>| {
                bad_records.commit(findings)?;
                commit(parcel)
            },
        )?;
        bad_records.finish()?;
        Ok(workers)
    }

    /// One source's blocks, for a caller that must pull them at its own pace.
    pub fn cursor(&self, source: usize, reading: Reading) -> Cursor<'_> {
        let lanes = Lanes { input: self, reading: Reading { counts_lines: true, ..reading } };
        Cursor { lanes, source, reader: None, has_more: true, block: Block::default() }
    }

    /// Makes reads that are waiting on a pipe fail.
    pub fn abandon(&self) {
        self.is_abandoned.store(true, Ordering::Relaxed);
    }

    fn reader(&self, index: usize) -> Result<Reader> {
        let opened = self.opened.lock().expect(POISON).get_mut(index).and_then(Option::take);
        opened.map_or_else(|| Reader::open(self, index), Ok)
    }
}

#[derive(Default)]
struct Checked<P>(P, Findings);

impl<P: Parcel> Parcel for Checked<P> {
    fn weight(&self) -> usize {
        self.0.weight() + self.1.weight()
    }
}

struct Lanes<'a> {
    input: &'a Input,
    reading: Reading,
}

impl driver::Source for Lanes<'_> {
    type Lane = Reader;
    type Piece = Block;

    fn lanes(&self) -> usize {
        self.input.sources.len()
    }

    fn cut(&self, index: usize, lane: &mut Option<Reader>, block: &mut Block) -> Result<bool> {
        let mut cut = || {
            let reader = match lane {
                Some(reader) => reader,
                None => lane.insert(self.input.reader(index)?),
            };
            reader.cut(self.input, self.reading, block)
        };
        cut().with_context(|| self.input.sources[index].name())
    }

    fn is_bulky(reader: &Reader) -> bool {
        reader.is_at_bulky_line
    }

    fn abandon(&self) {
        self.input.abandon();
    }
}

/// See [`Input::cursor`].
pub struct Cursor<'a> {
    lanes: Lanes<'a>,
    source: usize,
    reader: Option<Reader>,
    pub has_more: bool,
    pub block: Block,
}

impl Cursor<'_> {
    /// In place of the blocks: all the lines of a large plain file, where they are to be passed on
    /// as they are, and none needs to be looked at.
    pub fn take_unread(&mut self) -> Result<Option<Stretch>> {
        let (input, source) = (self.lanes.input, &self.lanes.input.sources[self.source]);
        let is_large = source.size.is_some_and(|size| size > input.resources.block_size as u64);
        let are_counted = counters::ARE_WANTED.load(Ordering::Relaxed);
        let InputOptions { verbatim_separator, comments, .. } = &input.options;
        if !is_large || are_counted || verbatim_separator.is_none() || !comments.0.is_empty() {
            return Ok(None);
        }
        let mut take = || self.reader.insert(input.reader(self.source)?).take_unread(input);
        let rest = take().with_context(|| source.name())?;
        self.has_more = rest.is_none();
        Ok(rest)
    }

    /// Loads the next block, possibly an empty one; false at the end of the source.
    pub fn advance(&mut self, bad_records: &mut BadRecords) -> Result<bool> {
        self.advance_with(bad_records, |_| ())
    }

    /// Like `advance`, with `work` that may find more bad records.
    pub fn advance_with(
        &mut self,
        bad_records: &mut BadRecords,
        work: impl FnOnce(&mut Block),
    ) -> Result<bool> {
        if !self.has_more {
            self.reader = None;
            return Ok(false);
        }
        let input = self.lanes.input;
        self.has_more =
            driver::Source::cut(&self.lanes, self.source, &mut self.reader, &mut self.block)?;
        self.block.load(input, self.lanes.reading)?;
        work(&mut self.block);
        let mut findings = Findings::default();
        findings.gather(input, &mut self.block);
        bad_records.commit(&mut findings)?;
        Ok(true)
    }
}
