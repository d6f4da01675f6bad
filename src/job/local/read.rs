//! The records of a split.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use crate::format::seq::{Cutter, Decoder, Piece};
use crate::format::text::BYTE_ORDER_MARK;
use crate::input::Stretch;
use crate::job::records::{Batch, Batcher, Lines, Pair, Take, read_blocks};
use crate::job::task::{Attempt, Counter};
use crate::job::{Class, Classes, InputFormat, Job, Protocol, Split, Step};
use crate::record::Buffer;

/// How much is read at a time in search of where a split's records start.
const SEARCH_STEP: usize = 4 << 10;

pub fn read_split(attempt: &Attempt, split: &Split, take: Take) -> Result<()> {
    let file = Arc::new(File::open(&split.path)?);
    let (job, resources) = (attempt.job, &attempt.resources);
    attempt.state().counters.add(Counter::BytesRead, split.length);
    if matches!(job.input_format, InputFormat::Sequence | InputFormat::SequenceAsText) {
        return read_sequence(attempt, file, split, take);
    }
    let Some(codec) = split.codec else {
        let range = own_lines(&file, split, job.record_delimiter.as_deref())?;
        return read_text(attempt, range.start, Stretch(file, range), take);
    };
    let packed = Box::new(Stretch(file, 0..split.file_length));
    read_text(attempt, 0, codec.decoder(packed, resources.threads)?, take)
}

/// What `find` first finds in the file from `start` on, or else the file's end. It is shown
/// stretches that overlap by `overlap` bytes, and whether one is the last.
fn search(
    file: &File,
    Range { mut start, end }: Range<u64>,
    overlap: usize,
    find: impl Fn(&[u8], bool) -> Option<usize>,
) -> io::Result<u64> {
    let mut stretch = vec![0; SEARCH_STEP + overlap];
    while start < end {
        stretch.truncate((end - start) as usize);
        file.read_exact_at(&mut stretch, start).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => crate::input::shrank(),
            _ => error,
        })?;
        if let Some(found) = find(&stretch, start + stretch.len() as u64 == end) {
            return Ok(start + found as u64);
        }
        start += SEARCH_STEP as u64;
    }
    Ok(end)
}

/// One search finds the end of a split and the start of the next, so no line is lost or repeated.
fn own_lines(file: &File, split: &Split, delimiter: Option<&str>) -> io::Result<Range<u64>> {
    let line_end = |bytes: &[u8], is_last: bool| match delimiter {
        Some(delimiter) => Some(bytes.find(delimiter)? + delimiter.len()),
        None => match bytes.find_byteset(b"\r\n")? {
            at if bytes[at..].starts_with(b"\r\n") => Some(at + 2),
            at if &bytes[at..] == b"\r" && !is_last => None,
            at => Some(at + 1),
        },
    };
    let next_line =
        |from| search(file, from..split.file_length, delimiter.map_or(1, str::len), line_end);
    let start = if split.is_first { 0 } else { next_line(split.start)? };
    Ok(start..next_line(split.start + split.length)?)
}

/// Whether the mapper would see the offsets of the lines.
fn needs_offsets(job: &Job) -> bool {
    match job.map.step {
        Step::Commands(_) => !job.omit_input_key || job.map.input.protocol != Protocol::Text,
        _ => true,
    }
}

fn read_text(attempt: &Attempt, mut offset: u64, source: impl Read, take: Take) -> Result<()> {
    let job = attempt.job;
    let (mut lines, mut mark) = (Lines::default(), 0);
    let size = attempt.resources.block_size.max(BYTE_ORDER_MARK.len());
    let mut is_at_start = offset == 0;
    read_blocks(source, size, |block: &mut Buffer, is_last| {
        if std::mem::take(&mut is_at_start) && block.starts_with(BYTE_ORDER_MARK) {
            mark = BYTE_ORDER_MARK.len();
            block.remove_front(mark);
        }
        let used = match &job.record_delimiter {
            Some(delimiter) => lines.find_delimited(block, delimiter.as_bytes(), is_last),
            None => lines.find(block, is_last),
        };
        if let InputFormat::KeyValue { separator } = job.input_format {
            for Pair { key, value } in &mut lines.pairs {
                let line = &block[value.start as usize..value.end as usize];
                key.end += line.find_byte(separator).unwrap_or(line.len()) as u32;
                value.start = value.end.min(key.end + 1);
            }
            take(Batch::new(block, &lines.pairs, Classes::TEXT))?;
        } else if needs_offsets(job) {
            let filled = block.len();
            for Pair { key, value } in &mut lines.pairs {
                let start = offset + u64::from(value.start);
                *key = block.len() as u32..block.len() as u32 + 8;
                block.append(&(if start == 0 { 0 } else { start + mark as u64 }).to_be_bytes());
            }
            take(Batch::new(block, &lines.pairs, Classes::OFFSET_AND_LINE))?;
            block.truncate(filled);
        } else {
            let classes = Classes { key: Class::NULL, value: Class::TEXT };
            take(Batch {
                joined_by: lines.are_plain.then_some(b""),
                ..Batch::new(&block[..used], &lines.pairs, classes)
            })?;
        }
        offset += used as u64;
        Ok(used)
    })
}

/// A split has the records from its first sync mark to the next split's.
fn read_sequence(attempt: &Attempt, file: Arc<File>, split: &Split, take: Take) -> Result<()> {
    let opened = Cutter::new(&*file)?;
    let (header, header_end) = (opened.header(), opened.position());
    let mark = header.sync_mark();
    let next_mark = |from: u64| match from < header_end {
        true => Ok(header_end),
        false => search(&file, from..split.file_length, mark.len(), |bytes, _| bytes.find(mark)),
    };
    let records = next_mark(split.start)?..next_mark(split.start + split.length)?;
    ensure!(records.end <= split.file_length, "the file grew while it was read");
    let mut cutter =
        Cutter::new(Stretch(file.clone(), 0..header_end).chain(Stretch(file.clone(), records)))?;

    let (key, value) =
        (Class::from_name(&header.key_class)?, Class::from_name(&header.value_class)?);
    let as_text = attempt.job.input_format == InputFormat::SequenceAsText;
    let size = attempt.resources.block_size;
    let mut out =
        Batcher::new(if as_text { Classes::TEXT } else { Classes { key, value } }, size, take);
    let (decoder, mut piece) = (Decoder::new(header)?, Piece::default());
    let (mut key_text, mut value_text) = (Vec::new(), Vec::new());
    while cutter.next_piece(size, &mut piece)? {
        decoder.for_each(&mut piece, |record| {
            let content = |class: Class, bytes| {
                class.writable().content(bytes).map_err(|error| record.locate(error))
            };
            let data = (content(key, record.key)?, content(value, record.value)?);
            match as_text {
                true => {
                    out.push(key.show(data.0, &mut key_text)?, value.show(data.1, &mut value_text)?)
                }
                false => out.push(data.0, data.1),
            }
        })?;
    }
    out.flush()
}
