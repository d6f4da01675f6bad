//! Reading the fields of binary formats, whose lengths cannot be trusted.

use std::error::Error;
use std::io::{self, BufRead, ErrorKind, Read};

pub fn corrupt(why: impl Into<Box<dyn Error + Send + Sync>>) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, why)
}

pub fn cut_short() -> io::Error {
    ErrorKind::UnexpectedEof.into()
}

pub fn at_end(source: &mut impl BufRead) -> io::Result<bool> {
    Ok(source.fill_buf()?.is_empty())
}

#[inline]
pub fn read_array<const N: usize>(source: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    source.read_exact(&mut bytes)?;
    Ok(bytes)
}

#[inline]
pub fn read_be32(source: &mut impl Read) -> io::Result<u32> {
    read_array(source).map(u32::from_be_bytes)
}

/// Appends exactly `length` bytes. `out` grows as they arrive, so a false length costs nothing.
pub fn append_exact(source: &mut impl Read, length: usize, out: &mut Vec<u8>) -> io::Result<()> {
    out.reserve(length.min(1 << 20));
    if source.take(length as u64).read_to_end(out)? < length {
        return Err(cut_short());
    }
    Ok(())
}
