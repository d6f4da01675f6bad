//! Shares the input out among the runs of a command.

use std::sync::Mutex;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use crate::format::has_extension;
use crate::format::text::{Shape, csv::Dialect};
use crate::input::{BadRecords, Cursor, Input, InputOptions, Reading, Stretch};
use crate::record::Buffer;
use crate::runtime::Resources;
use crate::runtime::driver::{self, POISON};
use crate::runtime::spool::Spool;

/// What may separate the fields of unconverted CSV. A cut must be safe whichever it is.
const SEPARATORS: [u8; 4] = *b",;\t|";

/// The lines of one source, as a command is to get them.
pub struct Lines<'a> {
    cursor: Cursor<'a>,
    options: &'a InputOptions,
    /// The current lines, unless they are just as they were read.
    changed: Buffer,
}

impl<'a> Lines<'a> {
    pub fn new(input: &'a Input, source: usize) -> Self {
        let reading = Reading { is_streaming: true, whole_lines: true, ..Reading::default() };
        Lines {
            cursor: input.cursor(source, reading),
            options: input.options(),
            changed: Buffer::default(),
        }
    }

    /// See [`Cursor::take_unread`].
    pub fn take_unread(&mut self) -> Result<Option<Stretch>> {
        self.cursor.take_unread()
    }

    /// False at the end.
    pub fn advance(&mut self, bad_records: &mut BadRecords) -> Result<bool> {
        if !self.cursor.advance(bad_records)? {
            return Ok(false);
        }
        self.changed.clear();
        if self.is_converted() {
            self.cursor.block.rows.write_lines(&mut self.changed);
        } else if self.cursor.block.has_asides {
            let lines = self.cursor.block.original().lines_with_terminator();
            let kept = lines.filter(|line| !self.options.comments.include(line));
            kept.for_each(|line| self.changed.append(line));
        }
        Ok(true)
    }

    fn is_converted(&self) -> bool {
        self.options.verbatim_separator.is_none()
    }

    /// Whether the current lines are known to be the last.
    pub fn is_at_end(&self) -> bool {
        !self.cursor.has_more
    }

    pub fn current(&self) -> &[u8] {
        let block = &self.cursor.block;
        if self.is_converted() || block.has_asides { &self.changed } else { block.original() }
    }
}

/// One run of the command.
#[derive(Clone, Copy)]
pub struct Task {
    pub number: usize,
    pub source: usize,
    /// Its place within the source, from 0. Without one, it reads the whole source.
    pub piece: Option<usize>,
}

/// A task and its records, which are spooled unless they can stay in their file.
#[derive(Default)]
pub struct Piece {
    pub task: Option<Task>,
    pub unread: Option<Stretch>,
    /// It is poured out by the task, and used again.
    pub spool: Spool,
}

/// Cuts sources into pieces that end with the record in which they reach `size` bytes.
pub struct Pieces<'a> {
    pub input: &'a Input,
    pub spooling: Resources,
    pub size: usize,
    pub bad_records: Mutex<BadRecords<'a>>,
}

/// How far the cutting has come.
#[derive(Default)]
pub struct Progress<'a> {
    tasks: usize,
    source: usize,
    pieces: usize,
    lines: Option<Lines<'a>>,
    unread: Option<Stretch>,
    /// The bytes at the end of `lines.current()` that no piece has yet.
    left: usize,
}

impl<'a> driver::Source for Pieces<'a> {
    type Lane = Progress<'a>;
    type Piece = Piece;

    fn lanes(&self) -> usize {
        self.input.sources().len().min(1)
    }

    fn cut(&self, _: usize, lane: &mut Option<Progress<'a>>, piece: &mut Piece) -> Result<bool> {
        let progress = lane.get_or_insert_default();
        piece.task = None;
        while piece.task.is_none() && progress.source < self.input.sources().len() {
            let is_last = self.fill(progress, piece)?;
            if piece.unread.is_some() || !piece.spool.is_empty() || progress.pieces == 0 {
                piece.task = Some(Task {
                    number: progress.tasks,
                    source: progress.source,
                    piece: Some(progress.pieces),
                });
                progress.tasks += 1;
                progress.pieces += 1;
            }
            if is_last {
                let (tasks, source) = (progress.tasks, progress.source + 1);
                *progress = Progress { tasks, source, ..Progress::default() };
            }
        }
        Ok(progress.source < self.input.sources().len())
    }

    fn abandon(&self) {
        self.input.abandon();
    }
}

impl<'a> Pieces<'a> {
    /// Adds the next piece, and says whether its source has ended.
    fn fill(&self, progress: &mut Progress<'a>, piece: &mut Piece) -> Result<bool> {
        let (source, is_new) = (&self.input.sources()[progress.source], progress.lines.is_none());
        let lines = progress.lines.get_or_insert_with(|| Lines::new(self.input, progress.source));
        // Unconverted CSV can have line breaks within quotes, which are no place to cut.
        let has_quotes = !lines.is_converted() && has_extension(&source.path, "csv");
        if is_new && !has_quotes {
            progress.unread = lines.take_unread()?;
        }
        if let Some(rest) = &mut progress.unread {
            piece.unread = Some(rest.cut(self.size).with_context(|| source.name())?);
            return Ok(rest.size() == 0);
        }
        let (mut wanted, mut are_quoted) = (self.size, SEPARATORS.map(|_| false));
        while wanted > 0 || are_quoted.contains(&true) {
            if progress.left == 0 {
                if !lines.advance(&mut self.bad_records.lock().expect(POISON))? {
                    return Ok(true);
                }
                progress.left = lines.current().len();
            }
            let rest = &lines.current()[lines.current().len() - progress.left..];
            let last = wanted.saturating_sub(1).min(rest.len());
            let end = memchr::memchr(b'\n', &rest[last..]).map_or(rest.len(), |at| last + at + 1);
            if has_quotes {
                for (is_quoted, separator) in are_quoted.iter_mut().zip(SEPARATORS) {
                    *is_quoted = ends_in_quotes(&rest[..end], *is_quoted, separator);
                }
            }
            piece.spool.push(&rest[..end], &self.spooling)?;
            (wanted, progress.left) = (wanted.saturating_sub(end), progress.left - end);
        }
        Ok(false)
    }
}

/// Whether these whole lines of CSV leave a quoted field open.
fn ends_in_quotes(lines: &[u8], starts_in_quotes: bool, separator: u8) -> bool {
    if starts_in_quotes {
        return ends_in_quotes(&[b"\"", lines].concat(), false, separator);
    }
    let shape = Shape::Separated(Dialect { separator, has_quoting: true });
    shape.last_record_end(lines).unwrap_or(0) < lines.len()
}
