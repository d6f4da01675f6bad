//! A sample of the keys of the whole input, in order.
//!
//! A hash of its line number gives each record a level, and every level is half as common as the
//! one below. The sample is all the records from the lowest level at which it is small enough.
//! So it depends on the data alone, and takes one pass however large that turns out to be.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;

use super::arithmetic::{line_identity, mix};
use crate::engine::sort::{Order, Packed, Packer, Record, Sorter};
use crate::input::{Block, Input, Reading};
use crate::record::{Buffer, Row, Rows, take_varint};
use crate::runtime::Resources;
use crate::runtime::driver::Parcel;

/// At the least. A part's size is then known to 2%, and the worst of thousands to 8%.
const RECORDS_PER_PART: u64 = 2500;
const FEWEST_RECORDS: u64 = 50_000;
const LEVELS: usize = 64;

/// Only so much of a key counts towards its place, which bounds the size of a plan.
pub(super) const LONGEST_KEY: usize = 4096;

pub(super) struct Sample {
    sorter: Sorter,
    lowest_level: usize,
    pub records: u64,
}

#[derive(Default)]
struct Drawn {
    packed: Packed,
    levels: Vec<u8>,
}

impl Parcel for Drawn {
    fn weight(&self) -> usize {
        self.packed.weight() + self.levels.len()
    }
}

/// How many pieces to weigh for each part: the more, the more even the parts can be made.
pub(super) fn pieces_per_part(parts: u32) -> u32 {
    (1_000_000 / parts).clamp(2, 48)
}

impl Sample {
    /// `describe` writes a record's key to the first buffer, and may write a note to the second.
    pub fn draw(
        input: &Input,
        width: usize,
        parts: u32,
        resources: &Resources,
        describe: impl FnMut(&Rows, Row, &mut Buffer, &mut Buffer) + Clone + Send + Sync,
    ) -> Result<Self> {
        let most = 2 * (RECORDS_PER_PART * u64::from(parts)).max(FEWEST_RECORDS);
        let mut sorter = Sorter::new(Order::default(), resources);
        let (packers, lowest_level) = (sorter.packers(), AtomicUsize::new(0));
        let (mut counts, mut records) = ([0; LEVELS], 0);
        let reading = Reading { counts_lines: true, ..Reading::default() };
        input.process(
            reading,
            || (packers.make(), describe.clone()),
            |(packer, describe): &mut (Packer, _), block: &mut Block, drawn: &mut Drawn| {
                let first = line_identity(block.source(), block.first_line());
                let (rows, lowest) = (&mut block.rows, lowest_level.load(Ordering::Relaxed));
                let (mut key, mut note) = (Buffer::default(), Buffer::default());
                rows.require_width(width, &mut block.faults);
                drawn.levels.clear();
                for row in rows.iter() {
                    let level = (mix(first + u64::from(row.line)) | 1).leading_zeros() as u8;
                    if usize::from(level) >= lowest {
                        key.clear();
                        note.clear();
                        note.push(level);
                        describe(rows, row, &mut key, &mut note);
                        key.truncate(LONGEST_KEY);
                        packer.frames().push(|out| out.put(key.whole()), note.whole());
                        drawn.levels.push(level);
                    }
                }
                packer.pack(&mut drawn.packed);
                Ok(())
            },
            |drawn| {
                let mut lowest = lowest_level.load(Ordering::Relaxed);
                for &level in &drawn.levels {
                    counts[usize::from(level)] += 1;
                    records += u64::from(usize::from(level) >= lowest);
                }
                while records > most {
                    records -= counts[lowest];
                    lowest += 1;
                }
                lowest_level.store(lowest, Ordering::Relaxed);
                sorter.add(&mut drawn.packed)
            },
        )?;
        Ok(Sample { sorter, lowest_level: lowest_level.into_inner(), records })
    }

    /// Gives `visit` each different key in rising order, with its first note and its count.
    pub fn weigh(self, mut visit: impl FnMut(&[u8], &[u8], u64) + Send) -> Result<()> {
        let render = |Record { key, value }: Record, out: &mut Buffer| {
            if usize::from(value.bytes()[0]) >= self.lowest_level {
                for span in [key, value.skip(1)] {
                    out.put_varint(span.len() as u64);
                    out.put(span);
                }
            }
        };
        let (mut last_key, mut first_note, mut count) = (Vec::new(), Vec::new(), 0);
        self.sorter.finish(render, |bytes| {
            let mut at = 0;
            while at < bytes.len() {
                let [key, note] = [(); 2].map(|()| {
                    let len = take_varint(bytes, &mut at) as usize;
                    at += len;
                    &bytes[at - len..at]
                });
                if count > 0 && key != last_key {
                    visit(&last_key, &first_note, std::mem::take(&mut count));
                }
                if count == 0 {
                    key.clone_into(&mut last_key);
                    note.clone_into(&mut first_note);
                }
                count += 1;
            }
            Ok(())
        })?;
        if count > 0 {
            visit(&last_key, &first_note, count);
        }
        Ok(())
    }
}
