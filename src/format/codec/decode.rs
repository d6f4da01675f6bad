//! What all decoders share: the choice among them, and their error messages.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use super::ahead::Ahead;
use super::framing::{self, BlockCodec};
use super::{Codec, bzip2, deflate, lz4, lzop, xz, zstd};
use crate::format::read::corrupt;

const SOURCE_BUFFER: usize = 128 << 10;

impl Codec {
    /// Reads every member of `source`. Input that is cut short, corrupt or followed by other
    /// bytes is an error, and so is every read after an error.
    pub fn decoder(
        self,
        source: Box<dyn Read + Send>,
        threads: usize,
    ) -> io::Result<Box<dyn Read + Send>> {
        let source = BufReader::with_capacity(SOURCE_BUFFER, Source(source));
        let mut decoder = self.bare_decoder(source, threads)?;
        if self == Self::Zstd && threads > 1 {
            decoder = Box::new(Ahead::new(decoder));
        }
        Ok(Box::new(Explained { codec: self, decoder, failure: None }))
    }

    /// Appends to `out` what the complete stream `packed` holds, if that is at most `limit` bytes.
    /// Each thread keeps its contexts, so many small calls are cheap.
    pub fn decompress(self, packed: &[u8], out: &mut Vec<u8>, limit: usize) -> io::Result<()> {
        let end = out.len().saturating_add(limit);
        let mut append = |chunk: &[u8]| {
            if chunk.len() > end - out.len() {
                return Err(corrupt(format!("it unpacks to more than {limit} bytes")));
            }
            out.extend_from_slice(chunk);
            Ok(())
        };
        match (self, BlockCodec::of(self)) {
            (_, Some(codec)) => framing::decompress(codec, packed, &mut append),
            (Self::Deflate | Self::Gzip, _) => deflate::decompress(self, packed, &mut append),
            (Self::Zstd, _) => zstd::decompress(packed, &mut append),
            _ => self.bare_decoder(packed, 1).and_then(|decoder| drain(decoder, &mut append)),
        }
        .map_err(|error| self.explain(error))
    }

    fn bare_decoder<'a>(
        self,
        source: impl BufRead + Send + 'a,
        threads: usize,
    ) -> io::Result<Box<dyn Read + Send + 'a>> {
        Ok(match self {
            Self::Deflate | Self::Gzip => reader(source, deflate::Decoder::new(self)),
            Self::Bzip2 => reader(source, bzip2::Decoder::new(threads)),
            Self::Zstd => Box::new(::zstd::Decoder::with_buffer(source)?),
            Self::Snappy => reader(source, framing::Decoder::new(BlockCodec::Snappy)),
            Self::Lz4 => reader(source, framing::Decoder::new(BlockCodec::Lz4)),
            Self::LzoDeflate => reader(source, framing::Decoder::new(BlockCodec::Lzo)),
            Self::Lzo => reader(source, lzop::Decoder::new(threads)),
            Self::Xz => Box::new(xz::Decoder::new(source, threads)?),
            Self::Lz4Frame => Box::new(lz4::FrameDecoder::new(source)),
        })
    }

    fn explain(self, error: io::Error) -> io::Error {
        match error.downcast::<SourceError>() {
            Ok(SourceError(error)) => error,
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                io::Error::new(error.kind(), format!("the {self} data is cut short"))
            }
            Err(error) if error.kind() == ErrorKind::Unsupported => error,
            Err(error) if self == Self::Zstd && zstd::is_about_window(&error) => io::Error::new(
                ErrorKind::Unsupported,
                "the zstd window is over the limit of 128 MiB",
            ),
            Err(error) => corrupt(format!("the {self} data is corrupt: {error}")),
        }
    }
}

/// Takes decoded bytes.
pub(super) type Append<'a> = &'a mut dyn FnMut(&[u8]) -> io::Result<()>;

pub(super) fn drain(mut decoder: impl Read, append: Append) -> io::Result<()> {
    let mut buffer = [0; 8 << 10];
    loop {
        match decoder.read(&mut buffer)? {
            0 => return Ok(()),
            length => append(&buffer[..length])?,
        }
    }
}

/// A decoder that fills a buffer of its own.
pub(super) trait ChunkDecoder {
    /// Decodes the next chunk, which may be empty. False at the end of the data.
    fn advance(&mut self, source: &mut impl BufRead) -> io::Result<bool>;

    fn chunk(&self) -> &[u8];

    fn decode_all(&mut self, mut packed: &[u8], append: Append) -> io::Result<()> {
        while self.advance(&mut packed)? {
            append(self.chunk())?;
        }
        Ok(())
    }
}

fn reader<'a>(
    source: impl BufRead + Send + 'a,
    decoder: impl ChunkDecoder + Send + 'a,
) -> Box<dyn Read + Send + 'a> {
    Box::new(ChunkReader { source, decoder, unread: 0 })
}

struct ChunkReader<R, D> {
    source: R,
    decoder: D,
    /// How much of the end of the chunk is still to be handed out.
    unread: usize,
}

impl<R: BufRead, D: ChunkDecoder> Read for ChunkReader<R, D> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.unread == 0 {
            if !self.decoder.advance(&mut self.source)? {
                return Ok(0);
            }
            self.unread = self.decoder.chunk().len();
        }
        let chunk = self.decoder.chunk();
        let length = (&chunk[chunk.len() - self.unread..]).read(out)?;
        self.unread -= length;
        Ok(length)
    }
}

/// Marks a failure of the source itself, so that it is not reported as corrupt data.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct SourceError(io::Error);

struct Source(Box<dyn Read + Send>);

impl Read for Source {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.read(out) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                result => return result.map_err(|error| io::Error::other(SourceError(error))),
            }
        }
    }
}

struct Explained {
    codec: Codec,
    decoder: Box<dyn Read + Send>,
    failure: Option<(ErrorKind, String)>,
}

impl Read for Explained {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if let Some((kind, message)) = &self.failure {
            return Err(io::Error::new(*kind, message.clone()));
        }
        if out.is_empty() {
            return Ok(0);
        }
        self.decoder.read(out).map_err(|error| {
            let error = self.codec.explain(error);
            self.failure = Some((error.kind(), error.to_string()));
            error
        })
    }
}

/// The largest Snappy, LZ4 or LZO block that is read. Writers default to 256 KiB.
pub(super) const MAX_BLOCK: usize = 16 << 20;

pub(super) fn checked_block_size(declared: u32) -> io::Result<usize> {
    if declared as usize > MAX_BLOCK {
        return Err(corrupt(format!(
            "a block claims {declared} bytes, and the limit is {} MiB",
            MAX_BLOCK >> 20
        )));
    }
    Ok(declared as usize)
}
