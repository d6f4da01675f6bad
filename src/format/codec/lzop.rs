//! The container of the lzop program and of Hadoop's LzopCodec.

use std::io::{self, BufRead, ErrorKind, Read, Write};

use adler32furious::adler32;

use super::decode::{ChunkDecoder, checked_block_size};
use super::framing::{BLOCK_SIZE, MAX_RATIO};
use super::lzo;
use crate::format::read::{append_exact, at_end, corrupt, read_array, read_be32};
use crate::runtime::pool::OrderedPool;

pub const MAGIC: &[u8] = b"\x89LZO\0\r\n\x1a\n";
pub const END_MARK: &[u8] = &[0; 4];

/// The version that gave the header its present fields.
const LAYOUT_VERSION: u16 = 0x0940;

const RAW_ADLER: u32 = 0x1;
const PACKED_ADLER: u32 = 0x2;
const EXTRA_FIELD: u32 = 0x40;
const RAW_CRC: u32 = 0x100;
const PACKED_CRC: u32 = 0x200;
const FILTER: u32 = 0x800;
const HEADER_CRC: u32 = 0x1000;
const MADE_ON_UNIX: u32 = 0x0300_0000;

pub fn write_header(sink: &mut dyn Write) -> io::Result<()> {
    let (program, library, method, level) = (0x1010, 0x2080, 1, 5);
    let (mode, time, name_length) = (0o100_644, 0, 0);
    let fields = [
        [program, library, LAYOUT_VERSION].map(u16::to_be_bytes).as_flattened(),
        &[method, level],
        [RAW_ADLER | MADE_ON_UNIX, mode, time, time].map(u32::to_be_bytes).as_flattened(),
        &[name_length],
    ]
    .concat();
    sink.write_all(&[MAGIC, &fields, &adler32(&fields).to_be_bytes()].concat())
}

pub fn pack(data: &[u8], out: &mut Vec<u8>) {
    for block in data.chunks(BLOCK_SIZE) {
        let start = out.len() + 12;
        out.resize(start, 0);
        lzo::compress(block, out);
        if out.len() - start >= block.len() {
            out.truncate(start);
            out.extend_from_slice(block);
        }
        let fields = [block.len() as u32, (out.len() - start) as u32, adler32(block)];
        out[start - 12..start].copy_from_slice(fields.map(u32::to_be_bytes).as_flattened());
    }
}

/// Returns the member's flags.
fn read_header(source: &mut impl Read) -> io::Result<u32> {
    if read_array::<9>(source)? != MAGIC {
        return Err(corrupt("an lzop header is missing"));
    }
    let fixed: [u8; 25] = read_array(source)?;
    let version = u16::from_be_bytes([fixed[0], fixed[1]]);
    let (method, flags, name_length) = (fixed[6], read_be32(&mut &fixed[8..])?, fixed[24]);
    if version < LAYOUT_VERSION || !matches!(method, 1..=3) || flags & (FILTER | EXTRA_FIELD) != 0 {
        let why = "this lzop header is corrupt, or asks for a filter or a method other than LZO1X";
        return Err(io::Error::new(ErrorKind::Unsupported, why));
    }
    let mut fields = fixed.to_vec();
    append_exact(source, name_length.into(), &mut fields)?;
    let checksum = if flags & HEADER_CRC != 0 { crc32fast::hash } else { adler32 };
    if read_be32(source)? != checksum(&fields) {
        return Err(corrupt("the header's checksum is wrong"));
    }
    Ok(flags)
}

#[derive(Default)]
struct Checksums {
    adler: Option<u32>,
    crc: Option<u32>,
}

impl Checksums {
    fn read(source: &mut impl Read, flags: u32, adler: u32, crc: u32) -> io::Result<Self> {
        let mut read_if = |flag| (flags & flag != 0).then(|| read_be32(source)).transpose();
        Ok(Self { adler: read_if(adler)?, crc: read_if(crc)? })
    }

    fn verify(&self, data: &[u8]) -> io::Result<()> {
        if self.adler.is_some_and(|sum| sum != adler32(data))
            || self.crc.is_some_and(|sum| sum != crc32fast::hash(data))
        {
            return Err(corrupt("a block's checksum is wrong"));
        }
        Ok(())
    }
}

struct Block {
    raw_length: usize,
    raw_sums: Checksums,
    packed_sums: Checksums,
    packed: Vec<u8>,
}

impl Block {
    /// `None` at the end mark.
    fn read(source: &mut impl Read, flags: u32) -> io::Result<Option<Self>> {
        let raw_length = checked_block_size(read_be32(source)?)?;
        if raw_length == 0 {
            return Ok(None);
        }
        let packed_length = read_be32(source)? as usize;
        if packed_length > raw_length || raw_length > packed_length * MAX_RATIO {
            return Err(corrupt("a block's two sizes do not fit each other"));
        }
        let raw_sums = Checksums::read(source, flags, RAW_ADLER, RAW_CRC)?;
        let packed_sums = if packed_length < raw_length {
            Checksums::read(source, flags, PACKED_ADLER, PACKED_CRC)?
        } else {
            Checksums::default()
        };
        let mut packed = Vec::new();
        append_exact(source, packed_length, &mut packed)?;
        Ok(Some(Self { raw_length, raw_sums, packed_sums, packed }))
    }

    /// `raw` is any buffer to reuse.
    fn unpack(self, mut raw: Vec<u8>) -> io::Result<Vec<u8>> {
        self.packed_sums.verify(&self.packed)?;
        if self.packed.len() == self.raw_length {
            raw = self.packed;
        } else {
            raw.resize(self.raw_length, 0);
            if ::lzo::decompress_into(&self.packed, &mut raw).map_err(corrupt)? != raw.len() {
                return Err(corrupt("a block is shorter than it claims"));
            }
        }
        self.raw_sums.verify(&raw)?;
        Ok(raw)
    }
}

enum Place {
    Start,
    InMember { flags: u32 },
    AfterMember,
    End,
}

pub struct Decoder {
    place: Place,
    pool: OrderedPool<io::Result<Vec<u8>>>,
    chunk: Vec<u8>,
}

impl Decoder {
    pub fn new(threads: usize) -> Self {
        Self { place: Place::Start, pool: OrderedPool::new(threads), chunk: Vec::new() }
    }
}

impl ChunkDecoder for Decoder {
    fn advance(&mut self, source: &mut impl BufRead) -> io::Result<bool> {
        while !self.pool.is_full() {
            match self.place {
                Place::End => break,
                Place::AfterMember if at_end(source)? => self.place = Place::End,
                Place::Start | Place::AfterMember => {
                    self.place = Place::InMember { flags: read_header(source)? };
                }
                Place::InMember { flags } => match Block::read(source, flags)? {
                    Some(block) => {
                        let spent = std::mem::take(&mut self.chunk);
                        self.pool.push(move || block.unpack(spent));
                    }
                    None => self.place = Place::AfterMember,
                },
            }
        }
        let Some(chunk) = self.pool.pop() else {
            return Ok(false);
        };
        self.chunk = chunk?;
        Ok(true)
    }

    fn chunk(&self) -> &[u8] {
        &self.chunk
    }
}
