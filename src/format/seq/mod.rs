//! Hadoop's SequenceFiles, version 6.
//!
//! To read, a [`Cutter`] cuts the file into [`Piece`]s on one thread, and a [`Decoder`] or a
//! [`LineDecoder`] opens them on any; a [`LineReader`] does both.
//! A [`Writer`] or a [`LineWriter`] writes. Keys and values
//! are serialized [Writables](super::writable).
//!
//! The format has no checksums and no trailer: a cut exactly between records or blocks goes
//! unseen, and so does a changed byte that no codec's checksum covers.

mod block;
mod cutter;
mod decoder;
mod header;
mod line_reader;
mod lines;
pub mod packed;
mod places;
mod writer;

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use bstr::ByteSlice;

pub use cutter::{Cutter, Piece};
pub use decoder::{Decoder, Record};
pub use header::{Header, Mode};
pub use line_reader::LineReader;
pub use lines::{LineDecoder, LineWriter};
pub use writer::Writer;

use super::read::corrupt;
use super::writable::read_vint;

/// What every file starts with.
pub const MAGIC: &[u8] = b"SEQ\x06";

/// The most bytes that a key and its value, serialized, may have: the largest Java array.
pub const MAX_RECORD: usize = i32::MAX as usize - 8;

/// The most records in a [`Piece`]. A block with more is refused.
pub const MAX_PIECE_RECORDS: usize = (1 << 24) - 1;

/// Stands in place of a record's length before a sync marker.
const SYNC_ESCAPE: [u8; 4] = [0xff; 4];

/// Whether a file that starts with `head` is a SequenceFile of any version. Under the name
/// `*.seq`, so is one with a cut or damaged header, so that reading it fails; text is text.
pub fn is_sequence_file(head: &[u8], path: &Path) -> bool {
    let is_cut = !head.is_empty() && MAGIC.starts_with(head);
    let is_damaged = head[..head.len().min(64)].contains_str("org.apache.hadoop.");
    matches!(head, [b'S', b'E', b'Q', 1..=8, ..])
        || ((is_cut || is_damaged) && super::has_extension(path, "seq"))
}

/// Reads a vint that counts bytes or records.
#[inline]
fn read_count(source: &mut impl Read) -> io::Result<usize> {
    match read_vint(source)? {
        count if (0..=i32::MAX.into()).contains(&count) => Ok(count as usize),
        count => Err(corrupt(format!("a length of {count} is impossible"))),
    }
}

/// Adds the offset of the `part` at fault to an error in the data.
#[cold]
fn locate(error: io::Error, part: &str, offset: u64) -> io::Error {
    let place = format!("the SequenceFile {part} at byte {offset}");
    let message = match error.kind() {
        ErrorKind::UnexpectedEof => format!("{place} is cut short"),
        ErrorKind::InvalidData => format!("{place} is corrupt: {error}"),
        _ => return error,
    };
    io::Error::new(error.kind(), message)
}
