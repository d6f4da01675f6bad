//! Where a bucket's records lie.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use bytes::Bytes;

use super::scatter::{Run, STRIPE};
use super::spill::SpillFile;
use crate::record::Buffer;
use crate::sys::prefetch;

/// Some consecutive records of one bucket.
#[derive(Clone)]
pub enum Extent {
    Memory {
        shelf: Arc<Shelf>,
        pieces: Range<u32>,
        len: u32,
    },
    /// Compressed where `stored` is less than `len`.
    Disk {
        file: Arc<SpillFile>,
        offset: u64,
        stored: u32,
        len: u32,
    },
}

/// One stripe's share of many blocks. A block gives each bucket only a few records, too few to
/// repay an extent and a reference count of their own.
pub struct Shelf {
    blocks: Vec<Bytes>,
    /// By bucket, and then by block.
    pieces: Vec<Piece>,
}

#[derive(Clone, Copy, Default)]
struct Piece {
    block: u32,
    start: u32,
    len: u32,
}

impl Shelf {
    #[inline(always)]
    fn get(&self, Piece { block, start, len }: Piece) -> &[u8] {
        &self.blocks[block as usize][start as usize..][..len as usize]
    }
}

impl Extent {
    pub fn size(&self) -> usize {
        let (Extent::Memory { len, .. } | Extent::Disk { len, .. }) = self;
        *len as usize
    }

    /// The memory that it takes, if its records are there.
    pub fn held(&self) -> Option<usize> {
        let Extent::Memory { pieces, .. } = self else {
            return None;
        };
        Some(self.size() + pieces.len() * size_of::<Piece>() + size_of::<Extent>())
    }

    /// Adds the records to `out`.
    pub fn read(&self, out: &mut Buffer) -> Result<()> {
        match self {
            Extent::Memory { shelf, pieces, .. } => {
                out.room(self.size());
                for index in pieces.start as usize..pieces.end as usize {
                    // Pieces are short and far apart, so the processor cannot guess the next.
                    if let Some(&ahead) = shelf.pieces.get(index + 3) {
                        shelf.get(ahead).iter().step_by(64).take(16).for_each(prefetch);
                    }
                    out.append(shelf.get(shelf.pieces[index]));
                }
            }
            Extent::Disk { file, offset, stored, len } if stored == len => {
                file.read(*offset, *len as usize, out)?
            }
            Extent::Disk { file, offset, stored, .. } => {
                let mut packed = Buffer::default();
                file.read(*offset, *stored as usize, &mut packed)?;
                let len = lz4_flex::block::decompress_into(&packed, out.room(self.size()))?;
                out.advance(len);
            }
        }
        Ok(())
    }
}

/// Replaces the contents of `out` with the records of `extents`.
pub fn read_extents(extents: &[Extent], out: &mut Buffer) -> Result<()> {
    out.clear();
    out.room(extents.iter().map(Extent::size).sum());
    extents.iter().try_for_each(|extent| extent.read(out))
}

/// A [`Shelf`] that is being filled.
#[derive(Default)]
pub(super) struct OpenShelf {
    blocks: Vec<Bytes>,
    /// In order of arrival.
    pieces: Vec<Piece>,
    /// For each piece, its bucket within the stripe.
    buckets: Vec<u8>,
    size: usize,
}

impl OpenShelf {
    /// What it takes to note a block with so many runs.
    pub fn overhead(runs: usize) -> usize {
        size_of::<Bytes>() + runs * size_of::<Piece>()
    }

    pub fn pieces(&self) -> usize {
        self.pieces.len()
    }

    pub fn add(&mut self, block: Bytes, runs: &[Run]) -> Result<()> {
        self.size += u32::try_from(block.len())? as usize;
        let (index, mut end) = (self.blocks.len() as u32, 0);
        self.blocks.push(block);
        self.buckets.extend(runs.iter().map(|run| (run.bucket % STRIPE) as u8));
        self.pieces.extend(runs.iter().map(|run| {
            end += run.len as u32;
            Piece { block: index, start: end - run.len as u32, len: run.len as u32 }
        }));
        Ok(())
    }

    pub fn is_full(&self, size: usize) -> bool {
        self.size >= size || self.pieces.len() >= 64 * STRIPE as usize
    }

    /// Empties it into extents, which `take` gets with their buckets within the stripe. Pieces are
    /// joined up to `longest` bytes.
    pub fn close(&mut self, longest: usize, mut take: impl FnMut(usize, Extent)) {
        if self.blocks.is_empty() {
            return;
        }
        let mut next = [0; STRIPE as usize];
        self.buckets.iter().for_each(|&bucket| next[usize::from(bucket)] += 1);
        next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut pieces = vec![Piece::default(); self.pieces.len()];
        for (piece, bucket) in self.pieces.drain(..).zip(self.buckets.drain(..)) {
            pieces[next[usize::from(bucket)]] = piece;
            next[usize::from(bucket)] += 1;
        }
        self.size = 0;
        let shelf = Arc::new(Shelf { blocks: std::mem::take(&mut self.blocks), pieces });

        let mut at = 0;
        for (bucket, end) in next.into_iter().enumerate() {
            while at < end {
                let (start, mut len) = (at as u32, shelf.pieces[at].len);
                at += 1;
                while at < end && len as usize + shelf.pieces[at].len as usize <= longest {
                    len += shelf.pieces[at].len;
                    at += 1;
                }
                take(
                    bucket,
                    Extent::Memory { shelf: shelf.clone(), pieces: start..at as u32, len },
                );
            }
        }
    }
}
