//! xz. A file is written as one stream whose blocks state their sizes, which is what lets a
//! reader unpack them in parallel.

use std::io::{self, BufRead, ErrorKind, Read, Write};

use liblzma::stream::{Action, Error, Filters, LzmaOptions, MtStreamBuilder, Status, Stream};

use super::encode::Packed;
use crate::format::read::{at_end, corrupt, cut_short};

pub const MAGIC: &[u8] = b"\xfd7zXZ\0";
const FOOTER_MAGIC: &[u8] = b"YZ";
/// The stream flags that say that each block ends in a CRC-32.
const CRC32_CHECK: [u8; 2] = [0, 1];
/// The block flags for one filter and both sizes.
const BOTH_SIZES: u8 = 0xc0;
const LZMA2_FILTER: u8 = 0x21;
const PRESET: u32 = 6;
/// The encoder takes 12 times its dictionary, and a larger one gains under 1% within a chunk.
const LARGEST_DICTIONARY_BITS: u32 = 21;

const MAX_DICTIONARY: u64 = 192 << 20;
/// Holds a block of `xz -T0` at its default level. With larger ones, fewer threads work.
const MEMORY_PER_THREAD: u64 = 64 << 20;

fn dictionary_bits(raw_length: usize) -> u32 {
    raw_length.next_power_of_two().ilog2().clamp(12, LARGEST_DICTIONARY_BITS)
}

/// Writes bare LZMA2 data, and returns the chunk's checksum.
pub fn pack(chunk: &[u8], out: &mut Vec<u8>) -> io::Result<u32> {
    let mut options = LzmaOptions::new_preset(PRESET)?;
    options.dict_size(1 << dictionary_bits(chunk.len()));
    // Text has no alignment, so the byte before is a better guide than the position.
    options.position_bits(0).literal_context_bits(4);
    let stream = Stream::new_raw_encoder(Filters::new().lzma2(&options))?;
    liblzma::bufread::XzEncoder::new_stream(chunk, stream).read_to_end(out)?;
    Ok(crc32fast::hash(chunk))
}

fn push_number(mut number: usize, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn padding(length: usize) -> &'static [u8] {
    &[0; 3][..length.next_multiple_of(4) - length]
}

fn crc(bytes: &[u8]) -> [u8; 4] {
    crc32fast::hash(bytes).to_le_bytes()
}

/// Pads a block header or the index, and appends its checksum.
fn seal(part: &mut Vec<u8>) {
    part.extend(padding(part.len()));
    part.extend(crc(part));
}

#[derive(Default)]
pub struct Joiner {
    blocks: usize,
    index_records: Vec<u8>,
}

impl Joiner {
    pub fn begin(sink: &mut dyn Write) -> io::Result<Self> {
        sink.write_all(&[MAGIC, &CRC32_CHECK, &crc(&CRC32_CHECK)].concat())?;
        Ok(Self::default())
    }

    pub fn append(&mut self, chunk: &Packed, sink: &mut dyn Write) -> io::Result<()> {
        if chunk.raw_length == 0 {
            return Ok(());
        }
        let mut header = vec![0, BOTH_SIZES];
        push_number(chunk.bytes.len(), &mut header);
        push_number(chunk.raw_length, &mut header);
        let dictionary = (dictionary_bits(chunk.raw_length) as u8 - 12) * 2;
        header.extend([LZMA2_FILTER, 1, dictionary]);
        header[0] = header.len().div_ceil(4) as u8;
        seal(&mut header);

        self.blocks += 1;
        push_number(header.len() + chunk.bytes.len() + 4, &mut self.index_records);
        push_number(chunk.raw_length, &mut self.index_records);

        sink.write_all(&header)?;
        sink.write_all(&chunk.bytes)?;
        sink.write_all(&[padding(chunk.bytes.len()), &chunk.checksum.to_le_bytes()].concat())
    }

    pub fn end(self, sink: &mut dyn Write) -> io::Result<()> {
        let mut index = vec![0];
        push_number(self.blocks, &mut index);
        index.extend(self.index_records);
        seal(&mut index);
        let footer = [&(index.len() as u32 / 4 - 1).to_le_bytes()[..], &CRC32_CHECK].concat();
        sink.write_all(&[&index[..], &crc(&footer), &footer, FOOTER_MAGIC].concat())
    }
}

/// Uses liblzma's own threads, which start only for blocks that state their sizes.
pub struct Decoder<R> {
    source: R,
    threads: u32,
    /// `None` between streams.
    stream: Option<Stream>,
}

fn open_stream(threads: u32) -> Result<Stream, Error> {
    let limit = MAX_DICTIONARY + (1 << 20);
    if threads <= 1 {
        return Stream::new_stream_decoder(limit, 0);
    }
    MtStreamBuilder::new()
        .threads(threads)
        .memlimit_threading(MEMORY_PER_THREAD * u64::from(threads))
        .memlimit_stop(limit)
        .decoder()
}

impl<R: BufRead> Decoder<R> {
    pub fn new(source: R, threads: usize) -> io::Result<Self> {
        let threads = threads.min(256) as u32;
        Ok(Self { source, threads, stream: Some(open_stream(threads)?) })
    }

    /// The format allows zeros after a stream, in fours.
    fn skip_padding(&mut self) -> io::Result<()> {
        let mut zeros = 0_u64;
        while self.source.fill_buf()?.first() == Some(&0) {
            self.source.consume(1);
            zeros += 1;
        }
        if !zeros.is_multiple_of(4) {
            return Err(corrupt("stray zeros follow a stream"));
        }
        Ok(())
    }
}

impl<R: BufRead> Read for Decoder<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            let Some(stream) = &mut self.stream else {
                self.skip_padding()?;
                if at_end(&mut self.source)? {
                    return Ok(0);
                }
                self.stream = Some(open_stream(self.threads)?);
                continue;
            };
            let input = self.source.fill_buf()?;
            let action = if input.is_empty() { Action::Finish } else { Action::Run };
            let (read, written) = (stream.total_in(), stream.total_out());
            let status = stream.process(input, out, action);
            self.source.consume((stream.total_in() - read) as usize);
            let length = (stream.total_out() - written) as usize;
            match status {
                Ok(Status::StreamEnd) => self.stream = None,
                // liblzma's word for "no progress is possible".
                Ok(Status::MemNeeded) => return Err(cut_short()),
                Ok(_) => {}
                Err(Error::MemLimit) => {
                    let most = MAX_DICTIONARY >> 20;
                    let why = format!("the xz dictionary is over the limit of {most} MiB");
                    return Err(io::Error::new(ErrorKind::Unsupported, why));
                }
                Err(error) => return Err(corrupt(error)),
            }
            if length > 0 {
                return Ok(length);
            }
        }
    }
}
