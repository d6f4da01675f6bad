//! bzip2 on all threads. Its blocks are independent but start at any bit, so they are shifted
//! out of and into streams of one block each, which the library can handle.

mod bits;
mod decode;
mod scan;

use std::io::{self, Read, Write};

use bits::{BitWriter, bits_at};
pub use decode::Decoder;

use super::encode::Packed;

const HEADER: &[u8] = b"BZh9";
const HEADER_BITS: usize = 32;
const BLOCK_MAGIC: u64 = 0x3141_5926_5359;
const END_MAGIC: u64 = 0x1772_4538_5090;
const MAGIC_BITS: usize = 48;
/// A checksum follows either magic number.
const CRC_BITS: usize = 32;

/// Always makes one block, although bzip2's first step can add a quarter.
pub const CHUNK_SIZE: usize = 700_000;

/// Writes a stream of one block, or of none for no data.
pub fn pack(chunk: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    // The level only sets the room for a block, and less is quicker to set up.
    let level = (chunk.len() + chunk.len() / 4 + 100).div_ceil(100_000);
    let level = ::bzip2::Compression::new(level as u32);
    ::bzip2::bufread::BzEncoder::new(chunk, level).read_to_end(out)?;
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
        Self {
            bits: BitWriter::after(HEADER),
            crc: 0,
        }
    }

    pub fn append(&mut self, chunk: &Packed, sink: &mut dyn Write) -> io::Result<()> {
        if chunk.raw_length == 0 {
            return Ok(());
        }
        let stream = &chunk.bytes;
        let end = (0..8)
            .map(|padding| stream.len() * 8 - padding - CRC_BITS - MAGIC_BITS)
            .find(|&at| bits_at(stream, at, MAGIC_BITS) == END_MAGIC)
            .expect("a stream ends in its end mark");
        self.push_block(stream, HEADER_BITS, end);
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

/// A stream's checksum, after the block that starts at bit `start`.
fn add_block_crc(stream_crc: u32, bytes: &[u8], start: usize) -> u32 {
    stream_crc.rotate_left(1) ^ bits_at(bytes, start + MAGIC_BITS, CRC_BITS) as u32
}
