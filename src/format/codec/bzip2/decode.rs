//! Unpacking the segments of a bzip2 file in parallel, and checking that they make up streams.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};

use super::bits::bits_at;
use super::scan::{Scanner, Segment};
use super::{BLOCK_MAGIC, CRC_BITS, END_MAGIC, Joiner, MAGIC_BITS, add_block_crc, block};
use crate::format::codec::decode::ChunkDecoder;
use crate::format::codec::lz4;
use crate::format::read::{corrupt, cut_short};
use crate::runtime::pool::OrderedPool;

/// How many magic numbers one block may hold by chance. One in 20 million has even one.
const MAX_FALSE_CUTS: usize = 16;
const CHUNK_SIZE: usize = 1 << 20;
/// It is unpacked sooner than a thread starts.
const SHORT_SEGMENT: usize = 2 << 10;

/// The bytes of a block. Long runs can make them 45 MB, so all but the first chunk wait in LZ4.
#[derive(Default)]
struct Unpacked {
    first: Vec<u8>,
    /// Each with its raw length.
    later: VecDeque<(Vec<u8>, usize)>,
}

/// `None` unless the segment is exactly one block, with the right checksum.
fn unpack(segment: &Segment) -> Option<Unpacked> {
    if !segment.starts_with(BLOCK_MAGIC) || segment.is_last {
        return None;
    }
    if let Some(first) = block::unpack(segment) {
        let later = VecDeque::new();
        return Some(Unpacked { first, later });
    }
    let mut stream = Joiner::begin();
    stream.push_block(&segment.bytes, segment.start, segment.end);
    let stream = stream.into_rest();
    let mut decoder = bzip2::bufread::BzDecoder::new(&stream[..]);
    let mut read_chunk = || {
        let mut chunk = Vec::new();
        decoder.by_ref().take(CHUNK_SIZE as u64).read_to_end(&mut chunk).ok()?;
        Some(chunk)
    };
    let first = read_chunk()?;
    let mut later = VecDeque::new();
    loop {
        let chunk = read_chunk()?;
        if chunk.is_empty() {
            return Some(Unpacked { first, later });
        }
        let mut packed = Vec::new();
        lz4::compress_block(&chunk, &mut packed);
        packed.shrink_to_fit();
        later.push_back((packed, chunk.len()));
    }
}

/// Whether the segment, from its byte `at` on, is a stream's header and no more.
fn ends_in_header(segment: &Segment, at: usize) -> bool {
    segment.end.is_multiple_of(8)
        && !segment.is_last
        && matches!(segment.bytes.get(at..), Some([b'B', b'Z', b'h', b'1'..=b'9']))
}

pub struct Decoder {
    scanner: Scanner,
    pool: OrderedPool<(Segment, Option<Unpacked>)>,
    /// Of the blocks of the current stream. `None` before the first header.
    crc: Option<u32>,
    block: Unpacked,
}

impl Decoder {
    pub fn new(threads: usize) -> Self {
        Self {
            scanner: Scanner::default(),
            pool: OrderedPool::new(threads),
            crc: None,
            block: Unpacked::default(),
        }
    }

    fn next_segment(
        &mut self,
        source: &mut impl BufRead,
    ) -> io::Result<Option<(Segment, Option<Unpacked>)>> {
        while !self.pool.is_full()
            && let Some(segment) = self.scanner.next(source)?
        {
            let is_short = segment.bytes.len() < SHORT_SEGMENT;
            let job = move || {
                let block = unpack(&segment);
                (segment, block)
            };
            if is_short { self.pool.push_result(job()) } else { self.pool.push(job) }
        }
        Ok(self.pool.pop())
    }

    /// Takes in a header, a block, or a stream's end. Changes nothing if it fails.
    fn accept(&mut self, segment: &Segment, block: Option<Unpacked>) -> io::Result<()> {
        let Some(crc) = self.crc else {
            if !ends_in_header(segment, 0) {
                let is_cut = segment.is_last && segment.bytes.len() < 14;
                return Err(if is_cut { cut_short() } else { corrupt("its header is wrong") });
            }
            self.crc = Some(0);
            return Ok(());
        };
        if let Some(block) = block {
            self.crc = Some(add_block_crc(crc, &segment.bytes, segment.start));
            self.block = block;
            return Ok(());
        }
        let stream_end = (segment.start + MAGIC_BITS + CRC_BITS).div_ceil(8);
        if !segment.starts_with(END_MAGIC) || segment.bytes.len() < stream_end {
            return Err(if segment.is_last { cut_short() } else { corrupt("a block is damaged") });
        }
        if bits_at(&segment.bytes, segment.start + MAGIC_BITS, CRC_BITS) != crc.into() {
            return Err(corrupt("a stream's checksum is wrong"));
        }
        let ends_file = segment.is_last && segment.bytes.len() == stream_end;
        if !ends_file && !ends_in_header(segment, stream_end) {
            return Err(corrupt("other bytes follow the end of a stream"));
        }
        self.crc = Some(0);
        Ok(())
    }
}

impl ChunkDecoder for Decoder {
    fn advance(&mut self, source: &mut impl BufRead) -> io::Result<bool> {
        self.block.first.clear();
        if let Some((packed, length)) = self.block.later.pop_front() {
            lz4::decompress_block(&packed, length, &mut self.block.first)?;
            return Ok(true);
        }
        let Some((mut segment, block)) = self.next_segment(source)? else {
            return Ok(false);
        };
        let Err(error) = self.accept(&segment, block) else {
            return Ok(true);
        };
        // The magic number that ended the segment may have been a block's own data.
        for _ in 0..MAX_FALSE_CUTS {
            let Some((next, _)) = self.next_segment(source)? else {
                break;
            };
            segment.join(next);
            if self.accept(&segment, unpack(&segment)).is_ok() {
                return Ok(true);
            }
        }
        Err(error)
    }

    fn chunk(&self) -> &[u8] {
        &self.block.first
    }
}
