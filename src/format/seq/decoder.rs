//! Opening a piece into keys and values.

use std::io;

use super::cutter::{Entry, RECORD_HEAD};
use super::{Header, MAX_RECORD, Mode, Piece, locate};
use crate::format::codec::Codec;
use crate::format::read::corrupt;

/// The longest vint that a length needs.
const MAX_LENGTH_BYTES: usize = 5;

/// A serialized key and value.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub key: &'a [u8],
    pub value: &'a [u8],
    /// Where the record, or its block, starts in the file.
    pub offset: u64,
}

impl Record<'_> {
    /// Adds the offset to an error about the record's bytes.
    pub fn locate(&self, error: io::Error) -> io::Error {
        locate(error, "data", self.offset)
    }
}

/// Holds no state, so any number of threads may share one.
#[derive(Clone, Copy, Debug)]
pub struct Decoder {
    codec: Option<Codec>,
    has_blocks: bool,
}

impl Decoder {
    /// Fails for an unknown codec. The classes of keys and values may be any.
    pub fn new(header: &Header) -> io::Result<Self> {
        Ok(Self { codec: header.codec()?, has_blocks: header.mode == Mode::Block })
    }

    /// Visits the records of a piece, which must be from the file with this decoder's header.
    #[inline]
    pub fn for_each<E: From<io::Error>>(
        &self,
        piece: &mut Piece,
        mut visit: impl FnMut(Record) -> Result<(), E>,
    ) -> Result<(), E> {
        if let (Some(codec), true) = (self.codec, self.has_blocks) {
            let offset = piece.offset;
            let located = |error| E::from(locate(error, "block", offset));
            unpack_block(codec, piece).map_err(located)?;
            return piece
                .unpacked
                .for_each(|key, value| visit(Record { key, value, offset }), located);
        }
        let mut at = 0;
        while let Some(head) = piece.bytes[at..].first_chunk() {
            let entry = Entry::parse(head)?;
            if let Entry::Record { length, key_length } = entry {
                let offset = piece.offset + at as u64;
                let (key, mut value) =
                    piece.bytes[at + RECORD_HEAD..][..length].split_at(key_length);
                if let Some(codec) = self.codec {
                    let unpacked = &mut piece.unpacked.values.bytes;
                    unpack(codec, value, unpacked, MAX_RECORD)
                        .map_err(|error| locate(error, "record", offset))?;
                    value = unpacked;
                }
                visit(Record { key, value, offset })?;
            }
            at += entry.size();
        }
        Ok(())
    }
}

fn unpack_block(codec: Codec, piece: &mut Piece) -> io::Result<()> {
    piece.unpacked.records = piece.records;
    let limits = [piece.records * MAX_LENGTH_BYTES, MAX_RECORD].into_iter().cycle();
    for (range, out, limit) in itertools::izip!(&piece.columns, piece.unpacked.columns(), limits) {
        unpack(codec, &piece.bytes[range.clone()], out, limit)?;
    }
    Ok(())
}

pub(super) fn unpack(
    codec: Codec,
    packed: &[u8],
    out: &mut Vec<u8>,
    limit: usize,
) -> io::Result<()> {
    out.clear();
    // Some of Hadoop's codecs write no stream for no data.
    if packed.is_empty() {
        return Ok(());
    }
    // The file holds all that its lengths promise, so even a stream that is cut short is corrupt.
    codec.decompress(packed, out, limit).map_err(corrupt)
}
