//! Compressed streams, as Hadoop and the usual programs read and write them.
//!
//! Sizes that a stream declares are limited: a Snappy, LZ4 or LZO block to 16 MiB, a zstd
//! window to 128 MiB, an xz dictionary to 192 MiB. Hadoop's block framing has neither
//! checksums nor an end mark, so there a changed literal or a cut between blocks goes unseen.

mod ahead;
mod bzip2;
mod decode;
mod deflate;
mod detect;
mod encode;
mod framing;
pub mod lz4;
mod lzo;
mod lzop;
mod xz;
mod zstd;

use std::fmt;
use std::path::Path;

pub use encode::Encoder;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Codec {
    // One zlib stream.
    Deflate,
    Gzip,
    Bzip2,
    Zstd,
    // In Hadoop's block framing, as are `Lz4` and `LzoDeflate`.
    Snappy,
    Lz4,
    // The lzop container.
    Lzo,
    Xz,
    #[value(skip)]
    LzoDeflate,
    // What the lz4 program writes. Read only.
    #[value(skip)]
    Lz4Frame,
}

impl Codec {
    /// Every codec that can be written.
    pub const WRITABLE: [Self; 9] = [
        Self::Deflate,
        Self::Gzip,
        Self::Bzip2,
        Self::Zstd,
        Self::Snappy,
        Self::Lz4,
        Self::Lzo,
        Self::Xz,
        Self::LzoDeflate,
    ];

    /// With its dot: `.gz`.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Deflate => ".deflate",
            Self::Gzip => ".gz",
            Self::Bzip2 => ".bz2",
            Self::Zstd => ".zst",
            Self::Snappy => ".snappy",
            Self::Lz4 | Self::Lz4Frame => ".lz4",
            Self::Lzo => ".lzo",
            Self::Xz => ".xz",
            Self::LzoDeflate => ".lzo_deflate",
        }
    }

    /// The codec to write a file of this name with. Letter case is ignored.
    pub fn from_suffix(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        Self::WRITABLE
            .into_iter()
            .find(|codec| extension.eq_ignore_ascii_case(&codec.suffix()[1..]))
    }

    /// The Java class. Those for LZO and xz come from plug-ins; LZ4 frames have none.
    pub fn hadoop_class(self) -> Option<&'static str> {
        Some(match self {
            Self::Deflate => "org.apache.hadoop.io.compress.DefaultCodec",
            Self::Gzip => "org.apache.hadoop.io.compress.GzipCodec",
            Self::Bzip2 => "org.apache.hadoop.io.compress.BZip2Codec",
            Self::Zstd => "org.apache.hadoop.io.compress.ZStandardCodec",
            Self::Snappy => "org.apache.hadoop.io.compress.SnappyCodec",
            Self::Lz4 => "org.apache.hadoop.io.compress.Lz4Codec",
            Self::Lzo => "com.hadoop.compression.lzo.LzopCodec",
            Self::Xz => "io.sensesecure.hadoop.xz.XZCodec",
            Self::LzoDeflate => "com.hadoop.compression.lzo.LzoCodec",
            Self::Lz4Frame => return None,
        })
    }

    pub fn from_hadoop_class(class: &str) -> Option<Self> {
        match class {
            "org.apache.hadoop.io.compress.DeflateCodec" => Some(Self::Deflate),
            "org.apache.hadoop.io.compress.LzoCodec" => Some(Self::LzoDeflate),
            _ => Self::WRITABLE.into_iter().find(|codec| codec.hadoop_class() == Some(class)),
        }
    }
}

impl fmt::Display for Codec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Deflate => "deflate",
            Self::Gzip => "gzip",
            Self::Bzip2 => "bzip2",
            Self::Zstd => "zstd",
            Self::Snappy => "snappy",
            Self::Lz4 | Self::Lz4Frame => "lz4",
            Self::Lzo | Self::LzoDeflate => "lzo",
            Self::Xz => "xz",
        })
    }
}
