//! Bytes that must wait: the first in memory, the rest in a file.

use std::io;

use anyhow::Result;

use super::Resources;
use super::driver::Parcel;
use super::spill::SpillFile;
use crate::record::Buffer;

/// How much comes back from the file at a time.
const CHUNK: usize = 256 << 10;

#[derive(Default)]
pub struct Spool {
    held: Vec<u8>,
    spilled: Option<(SpillFile, u64)>,
}

impl Parcel for Spool {
    fn weight(&self) -> usize {
        self.held.len()
    }
}

impl Spool {
    pub fn is_empty(&self) -> bool {
        self.held.is_empty() && self.spilled.is_none()
    }

    pub fn size(&self) -> u64 {
        self.held.len() as u64 + self.spilled.as_ref().map_or(0, |(_, len)| *len)
    }

    /// Holds up to a quarter of the memory.
    pub fn push(&mut self, bytes: &[u8], resources: &Resources) -> Result<()> {
        let (file, len) = match &mut self.spilled {
            Some(spilled) => spilled,
            None if self.held.len() + bytes.len() <= resources.memory / 4 => {
                self.held.extend_from_slice(bytes);
                return Ok(());
            }
            None => self.spilled.insert((SpillFile::create(resources)?, 0)),
        };
        *len = file.append(bytes)? + bytes.len() as u64;
        Ok(())
    }

    /// Empties it.
    pub fn pour(&mut self, mut write: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        write(&self.held)?;
        self.held.clear();
        let Some((file, len)) = self.spilled.take() else {
            return Ok(());
        };
        let chunk = &mut Buffer::default();
        for offset in (0..len).step_by(CHUNK) {
            file.read(offset, (len - offset).min(CHUNK as u64) as usize, chunk)?;
            write(chunk)?;
            chunk.clear();
        }
        Ok(())
    }
}

/// A [`Spool`] as a stream.
pub struct Spooling<'a>(pub &'a mut Spool, pub &'a Resources);

impl io::Write for Spooling<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.push(bytes, self.1).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
