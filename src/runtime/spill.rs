//! Unnamed files for what does not fit in memory. They vanish with the process.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};

use super::driver::POISON;
use super::{Resources, counters};
use crate::record::Buffer;

pub struct SpillFile {
    file: File,
    folder: PathBuf,
    /// Held during a write. The kernel admits one writer anyway, and would make the others spin.
    len: Mutex<u64>,
}

/// An unnamed file, for a caller that writes it as one stream.
pub fn create(resources: &Resources) -> Result<File> {
    tempfile::tempfile_in(&resources.temp_dir)
        .map_err(|error| io::Error::from(error.kind()))
        .with_context(|| cannot_spill(&resources.temp_dir))
}

fn cannot_spill(folder: &Path) -> String {
    format!("cannot spill to {} (-T names another folder)", folder.display())
}

impl SpillFile {
    pub fn create(resources: &Resources) -> Result<Self> {
        Ok(SpillFile {
            file: create(resources)?,
            folder: resources.temp_dir.clone(),
            len: Mutex::new(0),
        })
    }

    /// Gives the offset at which `bytes` now lie.
    pub fn append(&self, bytes: &[u8]) -> Result<u64> {
        let mut len = self.len.lock().expect(POISON);
        let offset = *len;
        *len += bytes.len() as u64;
        counters::SPILLED_BYTES.add(bytes.len());
        self.file.write_all_at(bytes, offset).with_context(|| cannot_spill(&self.folder))?;
        Ok(offset)
    }

    /// Adds the `len` bytes at `offset` to `out`.
    pub fn read(&self, offset: u64, len: usize, out: &mut Buffer) -> Result<()> {
        self.file
            .read_exact_at(&mut out.room(len)[..len], offset)
            .with_context(|| format!("cannot read a spill in {}", self.folder.display()))?;
        out.advance(len);
        Ok(())
    }
}
