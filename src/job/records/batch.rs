//! Some records, passed from step to step.

use std::ops::Range;

use anyhow::{Result, ensure};

use super::LONGEST_RECORD;
use crate::job::Classes;
use crate::record::Span;

/// The next step.
pub type Take<'a> = &'a mut (dyn FnMut(Batch) -> Result<()> + Send);

/// Where a key and its value lie.
#[derive(Clone, Default)]
pub struct Pair {
    pub key: Range<u32>,
    pub value: Range<u32>,
}

/// Text, bytes and typed bytes are held without their lengths; other classes, serialized.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub bytes: &'a [u8],
    pub pairs: &'a [Pair],
    pub classes: Classes,
    /// Set where `bytes` is nothing but each key, this separator, its value and an LF.
    pub joined_by: Option<&'a [u8]>,
    /// What a partitioner command chose for each record; otherwise empty.
    pub partitions: &'a [u32],
}

impl<'a> Batch<'a> {
    pub fn new(bytes: &'a [u8], pairs: &'a [Pair], classes: Classes) -> Self {
        Self { bytes, pairs, classes, joined_by: None, partitions: &[] }
    }

    #[inline(always)]
    pub fn records(self) -> impl Iterator<Item = (Span<'a>, Span<'a>)> {
        let span =
            move |at: &Range<u32>| Span::within(self.bytes, at.start as usize..at.end as usize);
        self.pairs.iter().map(move |pair| (span(&pair.key), span(&pair.value)))
    }
}

/// Makes batches of records that come one at a time.
pub struct Batcher<'a> {
    bytes: Vec<u8>,
    pairs: Vec<Pair>,
    classes: Classes,
    size: usize,
    take: Take<'a>,
}

impl<'a> Batcher<'a> {
    /// Each batch has about `size` bytes.
    pub fn new(classes: Classes, size: usize, take: Take<'a>) -> Self {
        Self { bytes: Vec::new(), pairs: Vec::new(), classes, size, take }
    }

    #[inline]
    pub fn push(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        ensure!(
            key.len() + value.len() <= LONGEST_RECORD,
            "a record is longer than the limit of 256M"
        );
        let [key, value] = [key, value].map(|side| {
            let start = self.bytes.len() as u32;
            self.bytes.extend_from_slice(side);
            start..self.bytes.len() as u32
        });
        self.pairs.push(Pair { key, value });
        if self.bytes.len() + self.pairs.len() >= self.size {
            self.flush()?;
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        (self.take)(Batch::new(&self.bytes, &self.pairs, self.classes))?;
        self.bytes.clear();
        self.pairs.clear();
        Ok(())
    }
}
