//! Compression: the data is cut at fixed offsets, the chunks are packed on any thread, and
//! their bytes are joined in order.

use std::cell::RefCell;
use std::io::{self, ErrorKind, Write};
use std::mem;

use super::framing::{self, BlockCodec};
use super::{Codec, bzip2, deflate, lzop, xz, zstd};
use crate::runtime::pool::OrderedPool;

/// A chunk as its codec packed it.
#[derive(Default)]
pub(super) struct Packed {
    pub bytes: Vec<u8>,
    pub raw_length: usize,
    /// Of the raw bytes, where the stream's trailer needs one.
    pub checksum: u32,
    /// Of `bytes`, for bzip2, whose blocks end at any bit.
    pub bit_length: usize,
}

/// What a stream needs around and between its chunks.
enum Joiner {
    Deflate(deflate::Joiner),
    Bzip2(bzip2::Joiner),
    Xz(xz::Joiner),
    Lzop,
    Plain,
}

impl Joiner {
    fn begin(codec: Codec, sink: &mut dyn Write) -> io::Result<Self> {
        Ok(match codec {
            Codec::Deflate | Codec::Gzip => Self::Deflate(deflate::Joiner::begin(codec, sink)?),
            Codec::Bzip2 => Self::Bzip2(bzip2::Joiner::begin()),
            Codec::Xz => Self::Xz(xz::Joiner::begin(sink)?),
            Codec::Lzo => lzop::write_header(sink).map(|()| Self::Lzop)?,
            _ => Self::Plain,
        })
    }

    fn append(&mut self, chunk: &Packed, sink: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Deflate(joiner) => joiner.append(chunk, sink),
            Self::Bzip2(joiner) => joiner.append(chunk, sink),
            Self::Xz(joiner) => joiner.append(chunk, sink),
            Self::Lzop | Self::Plain => sink.write_all(&chunk.bytes),
        }
    }

    fn end(self, sink: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Deflate(joiner) => joiner.end(sink),
            Self::Bzip2(joiner) => joiner.end(sink),
            Self::Xz(joiner) => joiner.end(sink),
            Self::Lzop => sink.write_all(lzop::END_MARK),
            Self::Plain => Ok(()),
        }
    }
}

impl Codec {
    /// The bytes depend on the data alone, not on `threads` or on how writes are cut.
    pub fn encoder<W: Write>(self, sink: W, threads: usize) -> Encoder<W> {
        Encoder {
            codec: self,
            sink,
            joiner: None,
            chunk: Vec::new(),
            spare: Default::default(),
            pool: OrderedPool::new(threads),
        }
    }

    /// Appends `data` to `out` as a complete stream, the same that [`Self::encoder`] writes.
    /// Each thread keeps its contexts, so many small calls are cheap.
    pub fn compress(self, mut data: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        thread_local!(static PACKED: RefCell<Packed> = RefCell::default());
        PACKED.with_borrow_mut(|packed| {
            let mut joiner = Joiner::begin(self, out)?;
            loop {
                let (chunk, rest) = data.split_at(data.len().min(self.chunk_size()));
                self.pack(chunk, rest.is_empty(), packed)?;
                joiner.append(packed, out)?;
                if rest.is_empty() {
                    return joiner.end(out);
                }
                data = rest;
            }
        })
    }

    /// How many bytes are packed at a time, and so how many an idle encoder holds at most.
    pub fn chunk_size(self) -> usize {
        match self {
            Self::Deflate | Self::Gzip => 512 << 10,
            Self::Bzip2 => bzip2::CHUNK_SIZE,
            Self::Zstd => 1 << 20,
            Self::Xz => 4 << 20,
            _ => 3 * framing::BLOCK_SIZE,
        }
    }

    /// Only the chunk of an empty stream is empty.
    fn pack(self, chunk: &[u8], is_last: bool, packed: &mut Packed) -> io::Result<()> {
        packed.raw_length = chunk.len();
        packed.bytes.clear();
        let out = &mut packed.bytes;
        match self {
            Self::Deflate | Self::Gzip => {
                packed.checksum = deflate::pack(self, chunk, is_last, out)
            }
            Self::Bzip2 => bzip2::pack(chunk, packed)?,
            Self::Zstd => zstd::pack(chunk, out)?,
            Self::Snappy => framing::pack(BlockCodec::Snappy, chunk, out)?,
            Self::Lz4 => framing::pack(BlockCodec::Lz4, chunk, out)?,
            Self::LzoDeflate => framing::pack(BlockCodec::Lzo, chunk, out)?,
            Self::Lzo => lzop::pack(chunk, out),
            Self::Xz => packed.checksum = xz::pack(chunk, out)?,
            Self::Lz4Frame => {
                let why = "LZ4 is written in Hadoop's framing only";
                return Err(io::Error::new(ErrorKind::Unsupported, why));
            }
        }
        Ok(())
    }
}

/// A compressing writer. The stream is complete only after [`Self::finish`].
pub struct Encoder<W> {
    codec: Codec,
    sink: W,
    /// `None` until the header is written.
    joiner: Option<Joiner>,
    chunk: Vec<u8>,
    /// The buffers of the last finished job, for the next.
    spare: (Vec<u8>, Packed),
    pool: OrderedPool<io::Result<(Vec<u8>, Packed)>>,
}

impl<W: Write> Encoder<W> {
    pub fn finish(mut self) -> io::Result<W> {
        self.submit(true);
        while self.write_oldest()? {}
        if let Some(joiner) = self.joiner {
            joiner.end(&mut self.sink)?;
        }
        Ok(self.sink)
    }

    pub fn get_mut(&mut self) -> &mut W {
        &mut self.sink
    }

    fn submit(&mut self, is_last: bool) {
        let codec = self.codec;
        let chunk = mem::take(&mut self.chunk);
        let mut packed = mem::take(&mut self.spare.1);
        self.pool.push(move || {
            codec.pack(&chunk, is_last, &mut packed)?;
            Ok((chunk, packed))
        });
    }

    fn write_oldest(&mut self) -> io::Result<bool> {
        let Some(done) = self.pool.pop() else {
            return Ok(false);
        };
        self.spare = done?;
        let joiner = match &mut self.joiner {
            Some(joiner) => joiner,
            none => none.insert(Joiner::begin(self.codec, &mut self.sink)?),
        };
        joiner.append(&self.spare.1, &mut self.sink)?;
        Ok(true)
    }
}

impl<W: Write> Write for Encoder<W> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        let size = self.codec.chunk_size();
        // A full chunk waits for more data, which tells that it is not the last.
        if self.chunk.len() == size && !data.is_empty() {
            self.submit(false);
            if self.pool.is_full() {
                self.write_oldest()?;
            }
            self.chunk = mem::take(&mut self.spare.0);
            self.chunk.clear();
            self.chunk.reserve_exact(size);
        }
        let length = data.len().min(size - self.chunk.len());
        self.chunk.extend_from_slice(&data[..length]);
        Ok(length)
    }

    /// Flushes the sink only: ending a chunk early would change the bytes.
    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}
