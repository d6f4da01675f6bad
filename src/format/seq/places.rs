//! Walking a file without reading its values: to find where they lie, or to count them.

use std::io::{self, Read, Seek};
use std::ops::Range;

use super::cutter::Entry;
use super::decoder::unpack;
use super::{Cutter, MAX_RECORD, Mode, Piece, locate, read_count};
use crate::format::codec::Codec;
use crate::format::read::{append_exact, at_end, corrupt, cut_short, read_array};

/// From this size on, seeking past a record is quicker than reading it.
const LARGE_RECORD: u64 = 16 << 10;

#[derive(Clone)]
pub struct Place {
    /// In the file: the value, or the values of its block, as the codec packed them.
    pub stored: Range<u64>,
    /// Where a block has several values, this one's range among them once they are unpacked.
    pub within: Option<Range<usize>>,
}

impl<R: Read + Seek> Cutter<R> {
    /// Visits each serialized key, with the place of its value, in a file of `size` bytes.
    pub fn for_each_place(
        mut self,
        size: u64,
        mut visit: impl FnMut(&[u8], Place) -> io::Result<()>,
    ) -> io::Result<()> {
        let block_codec = self.header().codec()?;
        let block_codec = block_codec.filter(|_| self.header().mode == Mode::Block);
        while !at_end(&mut self.source)? {
            let offset = self.position();
            match block_codec {
                Some(codec) => self
                    .visit_block(codec, size, &mut visit)
                    .map_err(|error| locate(error, "block", offset))?,
                None => self
                    .visit_entry(size, &mut visit)
                    .map_err(|error| locate(error, "record", offset))?,
            }
        }
        Ok(())
    }

    /// Counts the records in a file of `size` bytes, whatever its codec.
    pub fn count_by_seeking(&mut self, size: u64) -> io::Result<usize> {
        let (mut piece, mut total, mut are_large) = (Piece::default(), 0, true);
        while !at_end(&mut self.source)? {
            let offset = self.position();
            if self.header().mode == Mode::Block {
                total += self.pass_block(size).map_err(|error| locate(error, "block", offset))?;
                continue;
            }
            let mut records = 0;
            if are_large {
                let mut count = |_: &[u8], _| {
                    records += 1;
                    Ok(())
                };
                self.visit_entry(size, &mut count)
                    .map_err(|error| locate(error, "record", offset))?;
            } else {
                self.next_piece(16 * LARGE_RECORD as usize, &mut piece)?;
                records = piece.records();
            }
            total += records;
            are_large = self.position() - offset >= records as u64 * LARGE_RECORD;
        }
        Ok(total)
    }

    /// Gives its number of records.
    fn pass_block(&mut self, size: u64) -> io::Result<usize> {
        let records = self.read_block_head()?;
        for _column in 0..4 {
            let length = read_count(&mut self.source)?;
            self.pass_over(length, size)?;
        }
        Ok(records)
    }

    fn visit_entry(
        &mut self,
        size: u64,
        visit: &mut impl FnMut(&[u8], Place) -> io::Result<()>,
    ) -> io::Result<()> {
        let head = read_array(&mut self.source)?;
        let Entry::Record { length, key_length } = Entry::parse(&head)? else {
            let rest: [u8; 12] = read_array(&mut self.source)?;
            return self.check_sync(&[&head[..], &rest].concat());
        };
        let key = self.read_bytes(key_length)?;
        let stored = self.pass_over(length - key_length, size)?;
        let within = None;
        visit(&key, Place { stored, within })
    }

    fn visit_block(
        &mut self,
        codec: Codec,
        size: u64,
        visit: &mut impl FnMut(&[u8], Place) -> io::Result<()>,
    ) -> io::Result<()> {
        let records = self.read_block_head()?;
        let mut columns: [Vec<u8>; 3] = Default::default();
        for column in &mut columns {
            let length = read_count(&mut self.source)?;
            unpack(codec, &self.read_bytes(length)?, column, MAX_RECORD)?;
        }
        let length = read_count(&mut self.source)?;
        let stored = self.pass_over(length, size)?;

        let mismatch = || corrupt("its lengths do not fit its records");
        let next_length = |lengths: &mut &[u8]| read_count(lengths).map_err(|_| mismatch());
        let [mut key_lengths, mut keys, mut value_lengths] = columns.each_ref().map(Vec::as_slice);
        let mut end = 0;
        for _ in 0..records {
            let key = keys.split_off(..next_length(&mut key_lengths)?);
            let start = end;
            end += next_length(&mut value_lengths)?;
            let (stored, within) = (stored.clone(), (records > 1).then_some(start..end));
            visit(key.ok_or_else(mismatch)?, Place { stored, within })?;
        }
        if key_lengths.len() + keys.len() + value_lengths.len() > 0 {
            return Err(mismatch());
        }
        Ok(())
    }

    fn read_bytes(&mut self, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        append_exact(&mut self.source, length, &mut bytes)?;
        Ok(bytes)
    }

    fn pass_over(&mut self, length: usize, size: u64) -> io::Result<Range<u64>> {
        let range = self.position()..self.position() + length as u64;
        if range.end > size {
            return Err(cut_short());
        }
        self.source.get_mut().seek_relative(length as i64)?;
        self.source.set_limit(u64::MAX - range.end);
        Ok(range)
    }
}
