//! Hadoop's block framing: a block is its raw length, then one or more chunks, each behind its
//! packed length.

use std::cell::RefCell;
use std::io::{self, BufRead};

use super::decode::{Append, ChunkDecoder, MAX_BLOCK, checked_block_size};
use super::{Codec, lz4, lzo};
use crate::format::read::{append_exact, at_end, corrupt, read_be32};

/// Fits the 256 KiB buffers of Hadoop's readers, even where packing makes it grow.
pub const BLOCK_SIZE: usize = 192 << 10;

/// None of the three codecs unpacks a byte to more than this many.
pub const MAX_RATIO: usize = 256;

#[derive(Clone, Copy)]
pub enum BlockCodec {
    Snappy,
    Lz4,
    Lzo,
}

impl BlockCodec {
    pub fn of(codec: Codec) -> Option<Self> {
        match codec {
            Codec::Snappy => Some(Self::Snappy),
            Codec::Lz4 => Some(Self::Lz4),
            Codec::LzoDeflate => Some(Self::Lzo),
            _ => None,
        }
    }

    fn compress(self, block: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        thread_local! {
            static SNAPPY: RefCell<snap::raw::Encoder> = RefCell::new(snap::raw::Encoder::new());
        }
        match self {
            Self::Snappy => {
                let start = out.len();
                out.resize(start + snap::raw::max_compress_len(block.len()), 0);
                let length = SNAPPY.with_borrow_mut(|it| it.compress(block, &mut out[start..]))?;
                out.truncate(start + length);
            }
            Self::Lz4 => lz4::compress_block(block, out),
            Self::Lzo => lzo::compress(block, out),
        }
        Ok(())
    }

    fn decompress(self, packed: &[u8], out: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Snappy => snap::raw::Decoder::new().decompress(packed, out).map_err(corrupt),
            Self::Lz4 => lz4_flex::block::decompress_into(packed, out).map_err(corrupt),
            Self::Lzo => ::lzo::decompress_into(packed, out).map_err(corrupt),
        }
    }
}

pub fn pack(codec: BlockCodec, data: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    if data.is_empty() {
        out.extend([0; 4]);
    }
    for block in data.chunks(BLOCK_SIZE) {
        out.extend((block.len() as u32).to_be_bytes());
        out.extend([0; 4]);
        let start = out.len();
        codec.compress(block, out)?;
        let length = (out.len() - start) as u32;
        out[start - 4..start].copy_from_slice(&length.to_be_bytes());
    }
    Ok(())
}

/// Serial, since only unpacking a chunk tells whether a chunk or a block comes next.
pub struct Decoder {
    codec: BlockCodec,
    /// Raw bytes of the current block that are still to come.
    due: usize,
    packed: Vec<u8>,
    /// Never shrinks, so that it is zeroed once.
    buffer: Vec<u8>,
    length: usize,
}

impl Decoder {
    pub const fn new(codec: BlockCodec) -> Self {
        Self { codec, due: 0, packed: Vec::new(), buffer: Vec::new(), length: 0 }
    }
}

impl ChunkDecoder for Decoder {
    fn advance(&mut self, source: &mut impl BufRead) -> io::Result<bool> {
        // A length of 0 ends a stream, and another may follow it.
        while self.due == 0 {
            if at_end(source)? {
                return Ok(false);
            }
            self.due = read_be32(source)? as usize;
            if self.due > i32::MAX as usize {
                return Err(corrupt("it is not in Hadoop's block framing"));
            }
        }
        let packed_length = checked_block_size(read_be32(source)?)?;
        self.packed.clear();
        append_exact(source, packed_length, &mut self.packed)?;

        let room = self.due.min(packed_length * MAX_RATIO).min(MAX_BLOCK);
        self.buffer.resize(room.max(self.buffer.len()), 0);
        self.length = self.codec.decompress(&self.packed, &mut self.buffer[..room])?;
        self.due -= self.length;
        Ok(true)
    }

    fn chunk(&self) -> &[u8] {
        &self.buffer[..self.length]
    }
}

pub fn decompress(codec: BlockCodec, packed: &[u8], append: Append) -> io::Result<()> {
    thread_local! {
        static DECODER: RefCell<Decoder> = const { RefCell::new(Decoder::new(BlockCodec::Lz4)) };
    }
    DECODER.with_borrow_mut(|decoder| {
        (decoder.codec, decoder.due) = (codec, 0);
        decoder.decode_all(packed, append)
    })
}
