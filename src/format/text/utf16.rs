//! UTF-16 as UTF-8. The library's own stream would bring 150 KB of tables for other encodings.

use std::io::{self, Read};

pub const MARKS: [&[u8]; 2] = [b"\xff\xfe", b"\xfe\xff"];
const CHUNK: usize = 64 << 10;

/// Whether `bytes` start with a mark and two characters of ASCII.
pub fn starts_text(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [0xff, 0xfe, 1..0x80, 0, 1..0x80, 0, ..] | [0xfe, 0xff, 0, 1..0x80, 0, 1..0x80, ..]
    )
}

/// Fails where the text ends in half a unit.
pub struct Decoder<R> {
    source: R,
    is_big_endian: bool,
    /// Read, and not decoded yet.
    wide: Vec<u8>,
    decoded: io::Cursor<Vec<u8>>,
}

impl<R: Read> Decoder<R> {
    /// `source` is what follows the `mark`.
    pub fn new(source: R, mark: &[u8]) -> Self {
        let (wide, decoded) = Default::default();
        Decoder { source, is_big_endian: mark == MARKS[1], wide, decoded }
    }

    /// False at the end of the source.
    fn advance(&mut self) -> io::Result<bool> {
        let known = self.wide.len();
        self.wide.resize(known + CHUNK, 0);
        let read = self.source.read(&mut self.wide[known..]);
        self.wide.truncate(known + read.as_ref().unwrap_or(&0));
        let has_more = read? > 0;
        if !has_more && known % 2 == 1 {
            let why = "the UTF-16 text is cut short: it has an odd number of bytes";
            return Err(io::Error::other(why));
        }
        let turn = if self.is_big_endian { 8 } else { 0 };
        let pairs = self.wide.as_chunks().0.iter();
        let mut units =
            Vec::from_iter(pairs.map(|&pair| u16::from_le_bytes(pair).rotate_left(turn)));
        // The first of two surrogates waits for the second.
        units.pop_if(|last| has_more && (0xd800..0xdc00).contains(last));
        self.wide.drain(..2 * units.len());
        let mut text = vec![0; 3 * units.len()];
        let len = encoding_rs::mem::convert_utf16_to_utf8(&units, &mut text);
        text.truncate(len);
        self.decoded = io::Cursor::new(text);
        Ok(has_more)
    }
}

impl<R: Read> Read for Decoder<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.decoded.position() == self.decoded.get_ref().len() as u64 && self.advance()? {}
        self.decoded.read(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_may_end_anywhere() {
        let units = Vec::from_iter("a\u{1f600}\u{e9}\n".encode_utf16().chain([0xdc00, 0xd800]));
        for (mark, order) in MARKS.into_iter().zip([u16::to_le_bytes, u16::to_be_bytes]) {
            let bytes = Vec::from_iter(units.iter().copied().flat_map(order));
            for (front, back) in (0..=bytes.len()).map(|cut| bytes.split_at(cut)) {
                let text = io::read_to_string(Decoder::new(front.chain(back), mark));
                assert_eq!(text.unwrap(), String::from_utf16_lossy(&units));
            }
            assert!(io::read_to_string(Decoder::new(&bytes[1..], mark)).is_err());
        }
    }
}
