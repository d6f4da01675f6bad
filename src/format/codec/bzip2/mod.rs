//! bzip2 on all threads. Its blocks are independent but start at any bit, so they are shifted
//! into place when written, and into a stream of their own where the library must read one.

mod bits;
mod block;
mod decode;
mod encode;
mod huffman;
mod scan;

use std::io::{self, Write};

use bits::{BitWriter, bits_at};
pub use decode::Decoder;

use super::encode::Packed;

const HEADER: &[u8] = b"BZh9";
const BLOCK_MAGIC: u64 = 0x3141_5926_5359;
const END_MAGIC: u64 = 0x1772_4538_5090;
const MAGIC_BITS: usize = 48;
/// A checksum follows either magic number.
const CRC_BITS: usize = 32;

/// Always makes one block, although bzip2's first step can add a quarter.
pub const CHUNK_SIZE: usize = 719_000;

pub fn pack(chunk: &[u8], packed: &mut Packed) -> io::Result<()> {
    if !chunk.is_empty() {
        let mut bits = BitWriter::after(&[]);
        encode::write_block(chunk, &mut bits)?;
        packed.bit_length = bits.bit_length();
        packed.bytes = bits.into_padded();
    }
    Ok(())
}

/// Makes one stream of many blocks. Concatenated streams will not do: where Hadoop does not
/// split a file, it takes the end of the first for the end of the data.
pub struct Joiner {
    bits: BitWriter,
    crc: u32,
}

impl Joiner {
    pub fn begin() -> Self {
        Self { bits: BitWriter::after(HEADER), crc: 0 }
    }

    pub fn append(&mut self, chunk: &Packed, sink: &mut dyn Write) -> io::Result<()> {
        if chunk.raw_length == 0 {
            return Ok(());
        }
        self.push_block(&chunk.bytes, 0, chunk.bit_length);
        sink.write_all(&self.bits.take_whole_bytes())
    }

    pub fn end(self, sink: &mut dyn Write) -> io::Result<()> {
        sink.write_all(&self.into_rest())
    }

    fn push_block(&mut self, bytes: &[u8], start: usize, end: usize) {
        self.crc = add_block_crc(self.crc, bytes, start);
        self.bits.copy(bytes, start, end);
    }

    fn into_rest(mut self) -> Vec<u8> {
        self.bits.push(END_MAGIC, MAGIC_BITS);
        self.bits.push(self.crc.into(), CRC_BITS);
        self.bits.into_padded()
    }
}

/// bzip2's CRC is gzip's with the bits of every byte, and of the result, in reverse.
fn crc(data: &[u8]) -> u32 {
    let (mut hasher, mut mirrored) = (crc32fast::Hasher::new(), [0; 4096]);
    for chunk in data.chunks(mirrored.len()) {
        mirrored.iter_mut().zip(chunk).for_each(|(image, byte)| *image = byte.reverse_bits());
        hasher.update(&mirrored[..chunk.len()]);
    }
    hasher.finalize().reverse_bits()
}

/// Where four equal bytes first stand.
fn find_run(bytes: &[u8]) -> Option<usize> {
    let is_run = |four: &[u8]| (four[0] == four[1]) & (four[1] == four[2]) & (four[2] == four[3]);
    // Passing over whole vectors needs no branch for each byte.
    let has_none = |it: &[u8; 35]| !it.windows(4).fold(false, |any, four| any | is_run(four));
    let mut start = 0;
    while bytes[start..].first_chunk().is_some_and(has_none) {
        start += 32;
    }
    Some(start + bytes[start..].windows(4).position(is_run)?)
}

/// A stream's checksum, after the block that starts at bit `start`.
fn add_block_crc(stream_crc: u32, bytes: &[u8], start: usize) -> u32 {
    stream_crc.rotate_left(1) ^ bits_at(bytes, start + MAGIC_BITS, CRC_BITS) as u32
}
