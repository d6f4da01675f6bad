//! Knowing a compressed file by its first bytes.

use std::path::Path;

use super::{Codec, lzop, xz};

/// A header: `magic`, except that one of its bytes may be greater by up to `slack`.
struct Signature {
    codec: Codec,
    magic: &'static [u8],
    loose_byte: usize,
    slack: u8,
}

impl Signature {
    const fn new(codec: Codec, magic: &'static [u8]) -> Self {
        Self { codec, magic, loose_byte: 0, slack: 0 }
    }

    const fn loose(self, loose_byte: usize, slack: u8) -> Self {
        Self { loose_byte, slack, ..self }
    }

    /// Whether the two agree as far as both go.
    fn agrees_with(&self, head: &[u8]) -> bool {
        head.iter().zip(self.magic).enumerate().all(|(at, (byte, least))| {
            let slack = if at == self.loose_byte { self.slack } else { 0 };
            byte.wrapping_sub(*least) <= slack
        })
    }
}

/// zstd and LZ4 share this header of a frame that readers pass over.
const SKIPPABLE_FRAME: &[u8] = b"\x50\x2a\x4d\x18";

const SIGNATURES: [Signature; 9] = [
    Signature::new(Codec::Gzip, b"\x1f\x8b\x08"),
    Signature::new(Codec::Bzip2, b"BZh1\x31\x41\x59\x26\x53\x59").loose(3, 8),
    Signature::new(Codec::Bzip2, b"BZh1\x17\x72\x45\x38\x50\x90").loose(3, 8),
    Signature::new(Codec::Zstd, b"\x28\xb5\x2f\xfd"),
    Signature::new(Codec::Zstd, SKIPPABLE_FRAME).loose(0, 15),
    Signature::new(Codec::Lz4Frame, b"\x04\x22\x4d\x18"),
    Signature::new(Codec::Lz4Frame, b"\x02\x21\x4c\x18"),
    Signature::new(Codec::Lzo, lzop::MAGIC),
    Signature::new(Codec::Xz, xz::MAGIC),
];

impl Codec {
    /// The codec of the file that starts with `head`: the whole file, or at least enough of it
    /// that [`Self::may_begin`] is false.
    ///
    /// A file with a codec's suffix and a cut or damaged header gets that codec, so that reading
    /// it fails. Plain text under such a name is plain text.
    pub fn detect(head: &[u8], path: &Path) -> Option<Self> {
        let named = Self::from_suffix(path);
        let found =
            SIGNATURES.iter().find(|it| head.len() >= it.magic.len() && it.agrees_with(head));
        if let Some(found) = found {
            let is_lz4 = found.magic == SKIPPABLE_FRAME && named == Some(Self::Lz4);
            return Some(if is_lz4 { Self::Lz4Frame } else { found.codec });
        }
        named.filter(|&codec| {
            let has_header = SIGNATURES.iter().any(|it| it.codec == codec);
            let is_binary = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
            !has_header || Self::may_begin(head) || head.iter().take(64).any(is_binary)
        })
    }

    /// Whether more bytes could make `head` into a header.
    pub fn may_begin(head: &[u8]) -> bool {
        SIGNATURES.iter().any(|it| head.len() < it.magic.len() && it.agrees_with(head))
    }
}
