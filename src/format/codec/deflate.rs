//! zlib and gzip. A file is written as one member, which every reader accepts: its chunks end
//! on byte boundaries, and their checksums are combined.

use std::cell::RefCell;
use std::io::{self, BufRead, Write};
use std::ops::Range;

use adler32furious::{Adler32, adler32};
use sirocco::Format;
use sirocco::deflate::{Encoder, Flush, Level, compress_bound};

use super::Codec;
use super::decode::{Append, ChunkDecoder};
use super::encode::Packed;
use crate::format::read::{at_end, corrupt};

const ZLIB_HEADER: &[u8] = b"\x78\x9c";
/// No name, no time, written on Unix.
const GZIP_HEADER: &[u8] = b"\x1f\x8b\x08\0\0\0\0\0\0\x03";
const BUFFER_SIZE: usize = 256 << 10;

/// Returns the chunk's checksum.
pub fn pack(codec: Codec, chunk: &[u8], is_last: bool, out: &mut Vec<u8>) -> u32 {
    thread_local! {
        static ENCODER: RefCell<Encoder> =
            RefCell::new(Encoder::new(Format::Deflate, Level::DEFAULT));
    }
    const FLUSH_ROOM: usize = 64;
    out.resize(compress_bound(Format::Deflate, chunk.len()) + FLUSH_ROOM, 0);
    let length = ENCODER.with_borrow_mut(|encoder| {
        encoder.reset();
        let flush = if is_last { Flush::Finish } else { Flush::Sync };
        let progress = encoder.compress(chunk, out, flush);
        assert!(!progress.full, "deflate outgrew its bound");
        progress.output.len()
    });
    out.truncate(length);
    match codec {
        Codec::Gzip => crc32fast::hash(chunk),
        _ => adler32(chunk),
    }
}

pub enum Joiner {
    Zlib(Adler32),
    Gzip { crc: crc32fast::Hasher, length: u32 },
}

impl Joiner {
    pub fn begin(codec: Codec, sink: &mut dyn Write) -> io::Result<Self> {
        if codec == Codec::Gzip {
            sink.write_all(GZIP_HEADER)?;
            Ok(Self::Gzip { crc: crc32fast::Hasher::new(), length: 0 })
        } else {
            sink.write_all(ZLIB_HEADER)?;
            Ok(Self::Zlib(Adler32::new()))
        }
    }

    pub fn append(&mut self, chunk: &Packed, sink: &mut dyn Write) -> io::Result<()> {
        let added = chunk.raw_length as u64;
        match self {
            Self::Zlib(sum) => sum.combine(Adler32::from_checksum(chunk.checksum), added),
            Self::Gzip { crc, length } => {
                crc.combine(&crc32fast::Hasher::new_with_initial_len(chunk.checksum, added));
                *length = length.wrapping_add(added as u32);
            }
        }
        sink.write_all(&chunk.bytes)
    }

    pub fn end(self, sink: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Zlib(sum) => sink.write_all(&sum.checksum().to_be_bytes()),
            Self::Gzip { crc, length } => {
                sink.write_all([crc.finalize(), length].map(u32::to_le_bytes).as_flattened())
            }
        }
    }
}

pub struct Decoder {
    inflater: Box<sirocco::inflate::Decoder>,
    /// Holds the window too, so the inflater decides where a chunk lies.
    buffer: Vec<u8>,
    chunk: Range<usize>,
    is_full: bool,
    member_ended: bool,
}

impl Decoder {
    pub fn new(codec: Codec) -> Self {
        let format = if codec == Codec::Gzip { Format::Gzip } else { Format::Zlib };
        Self {
            inflater: Box::new(sirocco::inflate::Decoder::new(format)),
            buffer: vec![0; BUFFER_SIZE],
            chunk: 0..0,
            is_full: false,
            member_ended: false,
        }
    }
}

impl ChunkDecoder for Decoder {
    fn advance(&mut self, source: &mut impl BufRead) -> io::Result<bool> {
        if self.member_ended && at_end(source)? {
            return Ok(false);
        }
        if self.is_full {
            self.inflater.make_room(&mut self.buffer);
        }
        let input = source.fill_buf()?;
        let base = self.buffer.as_ptr().addr();
        let progress = match self.inflater.decompress(input, &mut self.buffer, input.is_empty()) {
            Err(error) if self.member_ended => {
                return Err(corrupt(format!("after the end of a member: {error}")));
            }
            result => result?,
        };
        let start = progress.output.as_ptr().addr() - base;
        self.chunk = start..start + progress.output.len();
        self.member_ended = progress.done;
        self.is_full = progress.full && !progress.done;
        source.consume(progress.consumed);
        Ok(true)
    }

    fn chunk(&self) -> &[u8] {
        &self.buffer[self.chunk.clone()]
    }
}

pub fn decompress(codec: Codec, packed: &[u8], append: Append) -> io::Result<()> {
    thread_local! {
        static ZLIB: RefCell<Decoder> = RefCell::new(Decoder::new(Codec::Deflate));
        static GZIP: RefCell<Decoder> = RefCell::new(Decoder::new(Codec::Gzip));
    }
    let decoder = if codec == Codec::Gzip { &GZIP } else { &ZLIB };
    decoder.with_borrow_mut(|decoder| {
        decoder.inflater.reset();
        (decoder.is_full, decoder.member_ended) = (false, false);
        decoder.decode_all(packed, append)
    })
}
