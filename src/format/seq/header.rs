//! The start of a SequenceFile.

use std::io::{self, ErrorKind, Read};

use bstr::BString;
use md5::{Digest, Md5};

use super::{MAGIC, SYNC_ESCAPE, read_count};
use crate::format::codec::Codec;
use crate::format::read::{append_exact, corrupt, read_array, read_be32};
use crate::format::writable::Writable;

/// Limits that keep a corrupt header from swallowing the file.
const MAX_TEXT: usize = 16 << 20;
const MAX_METADATA: u32 = 1 << 16;

/// What is compressed: nothing, each value, or blocks of records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Mode {
    None,
    Record,
    Block,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub key_class: String,
    pub value_class: String,
    pub mode: Mode,
    /// Absent exactly when the mode is `None`.
    pub codec_class: Option<String>,
    /// Names and values, in the file's order.
    pub metadata: Vec<(BString, BString)>,
    pub sync: [u8; 16],
}

impl Header {
    /// `codec` is ignored if the mode is `None`.
    pub fn new(key: Writable, value: Writable, mode: Mode, codec: Codec) -> Self {
        // The containers of the lzop and lz4 programs have no place inside a SequenceFile.
        let codec = match codec {
            Codec::Lzo => Codec::LzoDeflate,
            Codec::Lz4Frame => Codec::Lz4,
            codec => codec,
        };
        let mut header = Self {
            key_class: key.class().into(),
            value_class: value.class().into(),
            mode,
            codec_class: codec.hadoop_class().filter(|_| mode != Mode::None).map(String::from),
            metadata: Vec::new(),
            sync: [0; 16],
        };
        header.vary_sync(&header.to_bytes());
        header
    }

    /// Mixes `seed` into the sync marker. Hadoop splits a file wherever it finds the marker, so
    /// a file whose values may be SequenceFiles needs one of its own.
    pub fn vary_sync(&mut self, seed: &[u8]) {
        self.sync = Md5::new().chain_update(self.sync).chain_update(seed).finalize().into();
    }

    /// `None` if nothing is compressed; an error for a class that we lack.
    pub fn codec(&self) -> io::Result<Option<Codec>> {
        let known = |class| Codec::from_hadoop_class(class).ok_or_else(|| unknown("codec", class));
        self.codec_class.as_deref().map(known).transpose()
    }

    /// The types of keys and values; an error for a class that we lack.
    pub fn writables(&self) -> io::Result<(Writable, Writable)> {
        let known = |role, class| Writable::from_class(class).ok_or_else(|| unknown(role, class));
        Ok((known("key", &self.key_class)?, known("value", &self.value_class)?))
    }

    pub(super) fn read(source: &mut impl Read) -> io::Result<Self> {
        let magic: [u8; 4] = read_array(source)?;
        if magic != MAGIC {
            let why =
                "this is not a SequenceFile of version 6, which Hadoop has written since 2007";
            return Err(io::Error::new(ErrorKind::Unsupported, why));
        }
        let key_class = read_text(source)?.to_string();
        let value_class = read_text(source)?.to_string();
        let mode = match read_array(source)? {
            [0, 0] => Mode::None,
            [1, 0] => Mode::Record,
            [1, 1] => Mode::Block,
            _ => return Err(corrupt("its compression flags are wrong")),
        };
        let codec_class = match mode {
            Mode::None => None,
            _ => Some(read_text(source)?.to_string()),
        };
        let pairs = read_be32(source)?;
        if pairs > MAX_METADATA {
            let why =
                format!("it claims {pairs} metadata entries, and the limit is {MAX_METADATA}");
            return Err(corrupt(why));
        }
        let metadata = (0..pairs)
            .map(|_| Ok((read_text(source)?, read_text(source)?)))
            .collect::<io::Result<_>>()?;
        let sync = read_array(source)?;
        Ok(Self { key_class, value_class, mode, codec_class, metadata, sync })
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let mut out = MAGIC.to_vec();
        push_text(&self.key_class, &mut out);
        push_text(&self.value_class, &mut out);
        out.extend([self.mode != Mode::None, self.mode == Mode::Block].map(u8::from));
        if let Some(class) = &self.codec_class {
            push_text(class, &mut out);
        }
        out.extend((self.metadata.len() as u32).to_be_bytes());
        for (name, value) in &self.metadata {
            push_text(name, &mut out);
            push_text(value, &mut out);
        }
        out.extend(self.sync);
        out
    }

    /// The marker behind its escape, as it stands between records.
    pub fn sync_mark(&self) -> [u8; 20] {
        let mut mark = [0; 20];
        mark[..4].copy_from_slice(&SYNC_ESCAPE);
        mark[4..].copy_from_slice(&self.sync);
        mark
    }
}

fn unknown(role: &str, class: &str) -> io::Error {
    let why = format!("the SequenceFile's {role} class, {class:?}, is not supported");
    io::Error::new(ErrorKind::Unsupported, why)
}

fn read_text(source: &mut impl Read) -> io::Result<BString> {
    let length = read_count(source)?;
    if length > MAX_TEXT {
        let most = MAX_TEXT >> 20;
        return Err(corrupt(format!("a text claims {length} bytes, and the limit is {most} MiB")));
    }
    let mut text = Vec::new();
    append_exact(source, length, &mut text)?;
    Ok(text.into())
}

fn push_text(text: impl AsRef<[u8]>, out: &mut Vec<u8>) {
    Writable::Text.push_length(text.as_ref().len(), out);
    out.extend_from_slice(text.as_ref());
}
