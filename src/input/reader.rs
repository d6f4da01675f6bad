//! Cuts one source into blocks. Only one worker at a time can do so, so it does as little as it can.

use std::io::{Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::Ordering;

use anyhow::{Result, ensure};

use super::block::Origin;
use super::handover::Chain;
use super::head::signs::has_skipped_record;
use super::stretch::{Stretch, line_end};
use super::{Block, Input, Reading, Stream, head};
use crate::record::{Schema, notices};

/// The low bits of a position, which count a block's rows.
const ROW_BITS: u32 = 24;

pub struct Reader {
    pub stream: Stream,
    /// Where the next block will come from.
    next: Origin,
    has_read_head: bool,
    pub is_at_bulky_line: bool,
    blocks: u64,
    /// What is left of a plain file, whose blocks the workers read for themselves.
    unread: Option<Stretch>,
    /// For that file, if it may have quotes.
    chain: Option<Chain>,
}

impl Reader {
    pub fn open(input: &Input, index: usize) -> Result<Reader> {
        let source = &input.sources[index];
        let mut stream = Stream::open(source, &input.resources, input.is_abandoned.clone())?;
        stream.decode_text()?;
        Ok(Reader {
            next: Origin {
                source: index,
                is_text: !stream.has_records,
                is_first: true,
                lines_before: Some(0),
                ..Origin::default()
            },
            stream,
            has_read_head: false,
            is_at_bulky_line: false,
            blocks: 0,
            unread: None,
            chain: None,
        })
    }

    pub fn read_head(&mut self, input: &Input) -> Result<Option<Schema>> {
        let source = &input.sources[self.next.source];
        let head = head::read(&mut self.stream, source, &input.options)?;
        // In a lone input, the user may well mean to drop records.
        if input.sources.len() > 1 && head.schema.as_ref().is_some_and(has_skipped_record) {
            let cure = "where only some inputs have a title, --comment drops it by its start";
            let why = format!("{}: --skip dropped what looks like a record; {cure}", source.name());
            input.skip_notice.call_once(|| notices::add(why));
        }
        self.has_read_head = true;
        self.next = Origin {
            shape: head.shape,
            is_table: head.schema.as_ref().is_some_and(|schema| schema.width > 1),
            lines_before: Some(head.lines),
            offset: self.stream.offset,
            ..self.next
        };
        Ok(head.schema)
    }

    /// False if this block is the last. On meeting a bulky line it gives an empty block, so that
    /// the caller can choose when to go on.
    pub fn cut(&mut self, input: &Input, reading: Reading, block: &mut Block) -> Result<bool> {
        let bulky = input.resources.bulky_line() << reading.block_doublings;
        let bulky =
            Some(bulky).filter(|&len| !self.is_at_bulky_line && len < input.options.max_line);
        block.unread = None;
        let has_more = self.cut_short_of(bulky, input, reading, block)?;
        self.is_at_bulky_line = has_more.is_none();
        if self.is_at_bulky_line {
            block.raw.clear();
            block.origin = self.next;
        }

        block.origin.precedes_wait = match has_more {
            Some(false) => !input.is_at_hand,
            _ => !self.stream.is_regular && !self.stream.is_flowing,
        };

        let block_bits = 63 - ROW_BITS - input.sources.len().ilog2();
        ensure!(
            self.blocks >> block_bits == 0,
            "too large to be read among {} inputs",
            input.sources.len()
        );
        block.origin.position = ((self.next.source as u64) << block_bits | self.blocks) << ROW_BITS;
        self.blocks += 1;
        Ok(has_more.unwrap_or(true))
    }

    /// Whether more follows. Cuts nothing, and gives `None`, at a line longer than `bulky`.
    fn cut_short_of(
        &mut self,
        bulky: Option<usize>,
        input: &Input,
        reading: Reading,
        block: &mut Block,
    ) -> Result<Option<bool>> {
        let size = match reading.is_streaming {
            true => input.resources.streamed_block(),
            false => input.resources.block_size,
        } << reading.block_doublings;
        let size = size.min(input.block_limit.load(Ordering::Relaxed));
        let longest = bulky.unwrap_or(input.options.max_line);
        if !self.has_read_head && bulky.is_some() && self.stream.is_next_line_over(longest)? {
            return Ok(None);
        }
        self.pass_head(input)?;
        block.origin = self.next;

        if let (Some(Stretch(file, unread)), Some(chain)) = (&mut self.unread, &mut self.chain) {
            let end = line_end(file, unread.start + size as u64 - 1, unread.end, longest)?;
            if let Some(end) = end.filter(|&end| end > unread.start && !chain.is_broken()) {
                block.unread = Some((file.clone(), unread.start..end, Some(chain.extend())));
                self.next.offset += end - std::mem::replace(&mut unread.start, end);
                return Ok(Some(true));
            }
            // What is left, if anything, is cut here.
            let start = chain.wait_for_end()?;
            self.next.offset -= unread.start - start;
            self.stream.resume(file.clone(), start..unread.end, self.next.offset)?;
            (self.unread, self.chain, block.origin) = (None, None, self.next);
        } else if let Some(Stretch(file, unread)) = &mut self.unread {
            let end = line_end(file, unread.start + size as u64 - 1, unread.end, longest)?;
            if end.is_none() && bulky.is_some() {
                return Ok(None);
            }
            let range = unread.start
                ..end.unwrap_or(unread.start + (size + longest + 1) as u64).min(unread.end);
            self.next.offset += range.end - range.start;
            unread.start = range.end;
            block.unread = Some((file.clone(), range, None));
            return Ok(Some(end.is_some() && !unread.is_empty()));
        }

        if bulky.is_some() && self.stream.ahead().len() > longest {
            return Ok(None);
        }
        let (shape, is_prompt) = (self.next.shape, reading.is_streaming);
        let has_more = (self.stream).cut(shape, size, longest, is_prompt, &mut block.raw)?;
        if !has_more && !self.stream.has_ended && bulky.is_some() {
            self.stream.put_back(&block.raw);
            return Ok(None);
        }
        (self.next.is_first, self.next.lines_before) = (false, None);
        self.next.offset = self.stream.offset;
        if reading.counts_lines {
            let lines = memchr::memchr_iter(b'\n', &block.raw).count() as u64;
            self.next.lines_before = block.origin.lines_before.map(|before| before + lines);
        } else if has_more
            && block.origin.is_first
            && let Some(rest) = self.rest(input)?
        {
            self.share_out(rest)?;
        }
        Ok(Some(has_more))
    }

    fn pass_head(&mut self, input: &Input) -> Result<()> {
        if !self.has_read_head
            && let Some(schema) = self.read_head(input)?
        {
            head::require_same_header(&schema, &input.schema, &input.sources[input.schema_source])?;
        }
        Ok(())
    }

    /// What is yet to be cut, if it lies in a plain regular file.
    fn rest(&self, input: &Input) -> Result<Option<Stretch>> {
        let (Some(file), Some(size)) = (&self.stream.plain, input.sources[self.next.source].size)
        else {
            return Ok(None);
        };
        let start = (&**file).stream_position()? - self.stream.ahead().len() as u64;
        // Files under /proc and /sys take no blocks, and their sizes mean nothing.
        let is_real = start < size && file.metadata()?.blocks() > 0;
        Ok(is_real.then(|| Stretch(file.clone(), start..size)))
    }

    /// Leaves the `rest` for others to read.
    fn share_out(&mut self, rest: Stretch) -> Result<()> {
        let Stretch(file, range) = &rest;
        // Whoever shares our standard input expects to find it read.
        (&**file).seek(SeekFrom::Start(range.end))?;
        self.chain = self.next.shape.quoted().map(|_| Chain::new(range.start));
        self.unread = Some(rest);
        self.stream.forget_ahead();
        Ok(())
    }

    /// See [`super::Cursor::take_unread`].
    pub fn take_unread(&mut self, input: &Input) -> Result<Option<Stretch>> {
        self.pass_head(input)?;
        match self.rest(input)? {
            Some(rest) if rest.has_no_line_over(input.options.max_line)? => {
                self.share_out(rest.clone())?;
                Ok(Some(rest))
            }
            _ => Ok(None),
        }
    }
}
