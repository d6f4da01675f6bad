//! Cutting a SequenceFile into pieces that can be decoded apart, by its length fields alone.

use std::io::{self, BufReader, Read, Take};
use std::ops::Range;

use super::block::Block;
use super::{Header, MAX_PIECE_RECORDS, Mode, SYNC_ESCAPE, locate, read_count};
use crate::format::read::{append_exact, at_end, corrupt, read_array};

/// A record's two length fields, and so its least size.
pub(super) const RECORD_HEAD: usize = 8;
const SYNC_SIZE: usize = 20;

/// Whole records, or one block. Reusing a piece reuses its buffers.
#[derive(Default)]
pub struct Piece {
    /// Where it starts in the file.
    pub(super) offset: u64,
    pub(super) records: usize,
    /// Records and sync marks as they are in the file, or a block's packed columns.
    pub(super) bytes: Vec<u8>,
    pub(super) columns: [Range<usize>; 4],
    /// Room for the decoder.
    pub(super) unpacked: Block,
}

impl Piece {
    /// At most [`MAX_PIECE_RECORDS`], and possibly none.
    pub fn records(&self) -> usize {
        self.records
    }
}

/// What stands next in a file without blocks.
pub(super) enum Entry {
    Sync,
    /// The lengths leave out the head.
    Record {
        length: usize,
        key_length: usize,
    },
}

impl Entry {
    #[inline(always)]
    pub fn parse(head: &[u8; RECORD_HEAD]) -> io::Result<Self> {
        if head.starts_with(&SYNC_ESCAPE) {
            return Ok(Self::Sync);
        }
        let fields = u64::from_be_bytes(*head);
        let (length, key_length) = ((fields >> 32) as usize, fields as u32 as usize);
        if length > i32::MAX as usize || key_length > length {
            return Err(corrupt("its lengths are impossible"));
        }
        Ok(Self::Record { length, key_length })
    }

    #[inline(always)]
    pub fn size(&self) -> usize {
        match self {
            Self::Sync => SYNC_SIZE,
            Self::Record { length, .. } => RECORD_HEAD + length,
        }
    }
}

/// Needs to know neither the classes nor the codec, so it can count any file's records.
pub struct Cutter<R> {
    /// The limit is never reached; it counts the bytes.
    pub(super) source: Take<BufReader<R>>,
    header: Header,
    sync_mark: [u8; SYNC_SIZE],
}

impl<R: Read> Cutter<R> {
    /// Reads the header, from the file's first byte on.
    pub fn new(source: R) -> io::Result<Self> {
        let mut source = BufReader::new(source).take(u64::MAX);
        let header = Header::read(&mut source).map_err(|error| locate(error, "header", 0))?;
        Ok(Self { source, sync_mark: header.sync_mark(), header })
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// How much of the file has been cut.
    pub fn position(&self) -> u64 {
        u64::MAX - self.source.limit()
    }

    /// Fills `piece` with the records that start in the next `size` bytes, or with the next
    /// block, whatever its size. False at the end of the file.
    pub fn next_piece(&mut self, size: usize, piece: &mut Piece) -> io::Result<bool> {
        piece.offset = self.position();
        piece.records = 0;
        piece.bytes.clear();
        if self.header.mode == Mode::Block {
            return self.cut_block(piece).map_err(|error| locate(error, "block", piece.offset));
        }
        let size = size.clamp(1, MAX_PIECE_RECORDS * RECORD_HEAD);
        piece.bytes.reserve(size.min(1 << 20) + 1024);
        self.source.by_ref().take(size as u64).read_to_end(&mut piece.bytes)?;
        let mut at = 0;
        while at < piece.bytes.len() {
            at = self
                .pass_entry(piece, at)
                .map_err(|error| locate(error, "record", piece.offset + at as u64))?;
        }
        Ok(at > 0)
    }

    /// Returns the end of the entry that starts at `at`, having read what was missing of it.
    #[inline(always)]
    fn pass_entry(&mut self, piece: &mut Piece, at: usize) -> io::Result<usize> {
        self.read_up_to(at + RECORD_HEAD, &mut piece.bytes)?;
        let entry = Entry::parse(piece.bytes[at..].first_chunk().expect("it was just read"))?;
        let end = at + entry.size();
        self.read_up_to(end, &mut piece.bytes)?;
        match entry {
            Entry::Sync => self.check_sync(&piece.bytes[at..end])?,
            Entry::Record { .. } => piece.records += 1,
        }
        Ok(end)
    }

    #[inline(always)]
    fn read_up_to(&mut self, end: usize, bytes: &mut Vec<u8>) -> io::Result<()> {
        if end > bytes.len() {
            append_exact(&mut self.source, end - bytes.len(), bytes)?;
        }
        Ok(())
    }

    pub(super) fn check_sync(&self, mark: &[u8]) -> io::Result<()> {
        if mark != self.sync_mark {
            return Err(corrupt("its sync marker is not the header's"));
        }
        Ok(())
    }

    /// Gives the block's number of records.
    pub(super) fn read_block_head(&mut self) -> io::Result<usize> {
        let mark: [u8; SYNC_SIZE] = read_array(&mut self.source)?;
        self.check_sync(&mark)?;
        let records = read_count(&mut self.source)?;
        if records > MAX_PIECE_RECORDS {
            let why = format!("it claims {records} records, and the limit is {MAX_PIECE_RECORDS}");
            return Err(corrupt(why));
        }
        Ok(records)
    }

    fn cut_block(&mut self, piece: &mut Piece) -> io::Result<bool> {
        if at_end(&mut self.source)? {
            return Ok(false);
        }
        piece.records = self.read_block_head()?;
        for column in &mut piece.columns {
            let (start, length) = (piece.bytes.len(), read_count(&mut self.source)?);
            append_exact(&mut self.source, length, &mut piece.bytes)?;
            *column = start..start + length;
        }
        Ok(true)
    }
}
