//! Cuts one source into blocks. Only one worker at a time can do so, so it does as little as it can.

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::block::Origin;
use super::stream::shrank;
use super::{Block, Input, Reading, Stream, head};
use crate::record::Schema;

/// The low bits of a position, which count a block's rows.
const ROW_BITS: u32 = 24;

pub struct Reader {
    stream: Stream,
    /// Where the next block will come from.
    next: Origin,
    blocks: u64,
    /// What is left of a plain file, whose blocks the workers read for themselves.
    unread: Option<(Arc<File>, Range<u64>)>,
}

impl Reader {
    pub fn open(input: &Input, index: usize) -> Result<(Reader, Option<Schema>)> {
        let source = &input.sources[index];
        let mut stream = Stream::open(source, &input.resources, input.is_abandoned.clone())?;
        stream.decode_text()?;
        let head = head::read(&mut stream, source, &input.options)?;
        let next = Origin {
            source: index,
            shape: head.shape,
            is_table: head.schema.as_ref().is_some_and(|schema| schema.width > 1),
            is_first: true,
            lines_before: Some(head.lines),
            offset: stream.offset,
            position: 0,
        };
        Ok((
            Reader {
                stream,
                next,
                blocks: 0,
                unread: None,
            },
            head.schema,
        ))
    }

    /// False if this block is the last.
    pub fn cut(&mut self, input: &Input, reading: Reading, block: &mut Block) -> Result<bool> {
        let (size, longest) = (
            input.resources.block_size << reading.block_doublings,
            input.options.max_line,
        );
        let block_bits = 63 - ROW_BITS - input.sources.len().ilog2();
        ensure!(
            self.blocks >> block_bits == 0,
            "too large to be read among {} inputs",
            input.sources.len()
        );
        block.origin = self.next;
        block.origin.position = ((self.next.source as u64) << block_bits | self.blocks) << ROW_BITS;
        self.blocks += 1;
        (self.next.is_first, self.next.lines_before) = (false, None);

        if let Some((file, unread)) = &mut self.unread {
            let end = line_end(file, unread.start + size as u64 - 1, unread.end, longest)?;
            let range = unread.start
                ..end
                    .unwrap_or(unread.start + (size + longest + 1) as u64)
                    .min(unread.end);
            self.next.offset += range.end - range.start;
            unread.start = range.end;
            block.unread = Some((file.clone(), range));
            return Ok(end.is_some() && !unread.is_empty());
        }

        block.unread = None;
        let has_more = self.stream.cut(
            self.next.shape,
            size,
            longest,
            reading.is_streaming,
            &mut block.raw,
        )?;
        self.next.offset = self.stream.offset;
        if reading.counts_lines {
            let lines = memchr::memchr_iter(b'\n', &block.raw).count() as u64;
            self.next.lines_before = block.origin.lines_before.map(|before| before + lines);
        } else if has_more && block.origin.is_first && self.next.shape.quoted().is_none() {
            self.share_out(input.sources[self.next.source].size)?;
        }
        Ok(has_more)
    }

    /// Leaves the rest of a plain regular file for the workers to read.
    fn share_out(&mut self, size: Option<u64>) -> Result<()> {
        let (Some(file), Some(size)) = (&self.stream.plain, size) else {
            return Ok(());
        };
        let start = (&**file).stream_position()? - self.stream.ahead().len() as u64;
        // Files under /proc and /sys take no blocks, and their sizes mean nothing.
        if start < size && std::os::unix::fs::MetadataExt::blocks(&file.metadata()?) > 0 {
            // Whoever shares our standard input expects to find it read.
            (&**file).seek(SeekFrom::Start(size))?;
            self.unread = Some((file.clone(), start..size));
        }
        Ok(())
    }
}

/// The end of the line that holds offset `at`; `None` if that is more than `longest` bytes away.
fn line_end(file: &File, at: u64, file_end: u64, longest: usize) -> Result<Option<u64>> {
    let (mut probe, mut start) = (vec![0; 512], at);
    while start < file_end {
        if start - at > longest as u64 + 1 {
            return Ok(None);
        }
        let count = file.read_at(&mut probe, start)?;
        ensure!(count > 0, shrank());
        if let Some(ending) = memchr::memchr(b'\n', &probe[..count]) {
            return Ok(Some(file_end.min(start + ending as u64 + 1)));
        }
        start += count as u64;
        probe.resize((2 * probe.len()).min(1 << 20), 0);
    }
    Ok(Some(file_end))
}
