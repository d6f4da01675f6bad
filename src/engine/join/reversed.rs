//! A join that adds fields, for a held main side whose keys all differ. It is the table, the
//! other side streams past it, and the sorter puts the joined lines in its order.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

use super::Kind;
use super::lookup::mark;
use super::main_side::{line_of, read_held};
use super::sides::{Scratch, Sides};
use crate::engine::group::keys::{Keys, Texts};
use crate::engine::sort::{Order, Packed, Packer, Record, Sorter, Storage};
use crate::input::{Block, Input, Reading};
use crate::record::{Buffer, Span};
use crate::runtime::Resources;
use crate::runtime::buckets::Bucket;

/// With longer main lines, a few of the sorter's records could make too much output at once.
const LONGEST_LINE: usize = 256;

pub struct Reversed<'a> {
    keys: &'a Keys,
    /// By the number of their key, which is their order too; and lastly an empty one, for no match.
    rows: Texts,
    is_matched: Vec<AtomicBool>,
    /// What is left for the sorter.
    resources: Resources,
}

/// The numbers of some rows as sort keys, with no more bytes than they need.
struct Labels {
    bytes: Buffer,
    width: usize,
}

impl Labels {
    fn up_to(highest: usize) -> Self {
        Labels { bytes: Buffer::default(), width: highest.bit_width().div_ceil(8).max(1) as usize }
    }

    #[inline(always)]
    fn fill(&mut self, numbers: impl Iterator<Item = usize>) {
        self.bytes.clear();
        numbers.for_each(|number| self.bytes.append(&(number as u32).to_be_bytes()));
    }

    #[inline(always)]
    fn get(&self, index: usize) -> Span<'_> {
        let end = (index + 1) * size_of::<u32>();
        self.bytes.span(end - self.width..end)
    }

    #[inline(always)]
    fn number(label: Span) -> usize {
        (u32::from_be_bytes(label.head()) >> (32 - 8 * label.len())) as usize
    }
}

impl<'a> Reversed<'a> {
    /// `None` unless this way suits `main`, whose keys are `keys`.
    pub fn of(main: &Bucket, keys: &'a Keys, resources: &Resources) -> Result<Option<Self>> {
        let taken = keys.memory() + 2 * main.bytes as usize + 16 * keys.len();
        if main.records != keys.len() as u64 || taken > resources.memory / 2 {
            return Ok(None);
        }
        let mut rows = Texts::default();
        let are_short = read_held(main, resources, |frames| {
            let lines = (0..frames.len()).map(|index| line_of(frames.record(index)));
            lines.inspect(|&line| rows.push(line)).all(|line| line.len() <= LONGEST_LINE)
        })?;
        if !are_short {
            return Ok(None);
        }
        rows.push(Span::default());
        let is_matched = (0..rows.len()).map(|_| AtomicBool::default()).collect();
        let resources = resources.with_memory(resources.memory - taken);
        Ok(Some(Reversed { keys, rows, is_matched, resources }))
    }

    pub fn join(
        &self,
        sides: &Sides,
        other: &Input,
        write: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<()> {
        // The sorter holds only what follows a main line, which is put before it on the way out.
        let longest = (0..self.rows.len()).map(|number| self.rows.get(number).len()).max();
        let storage = Storage::growing_by(Order::default(), longest.unwrap_or(0));
        let mut sorter = Sorter::for_first(None, storage, &self.resources);
        let packers = sorter.packers();
        let work = |(packer, scratch, labels): &mut (Packer, Scratch, Labels),
                    block: &mut Block,
                    packed: &mut Packed| {
            self.add_matches(sides, block, scratch, labels, packer);
            packer.pack(packed);
            Ok(())
        };
        let new_worker = || (packers.make(), Scratch::default(), Labels::up_to(self.keys.len()));
        other.process(Reading::default(), new_worker, work, |packed| sorter.add(packed))?;
        self.add_lone_rows(sides, &mut sorter)?;
        let render = |record: Record, out: &mut Buffer| {
            out.put(self.rows.get(Labels::number(record.key)));
            out.put_then(record.value, b'\n');
        };
        sorter.finish(render, write)
    }

    fn add_matches(
        &self,
        sides: &Sides,
        block: &mut Block,
        scratch: &mut Scratch,
        labels: &mut Labels,
        packer: &mut Packer,
    ) {
        let (numbers, put_fields) = sides.match_other(block, self.keys, scratch);
        let rows = numbers.iter().map(|&number| self.keys.len().min(number as usize));
        if sides.kind != Kind::Inner {
            rows.clone().for_each(|row| mark(&self.is_matched[row]));
        }
        labels.fill(rows);
        packer.frames().extend_in_parts(numbers.len(), |at| labels.get(at), put_fields);
    }

    /// Adds the rows that are written without a record of the other side.
    fn add_lone_rows(&self, sides: &Sides, sorter: &mut Sorter) -> Result<()> {
        if sides.kind == Kind::Inner {
            return Ok(());
        }
        let is_lone = |&number: &usize| !self.is_matched[number].load(Ordering::Relaxed);
        let (mut packer, mut packed) = (sorter.packers().make(), Packed::default());
        let numbers = Vec::from_iter((0..self.keys.len()).filter(is_lone));
        let mut labels = Labels::up_to(self.keys.len());
        for numbers in numbers.chunks(self.resources.block_size.div_ceil(LONGEST_LINE)) {
            labels.fill(numbers.iter().copied());
            packer.frames().extend_in_parts(
                numbers.len(),
                |at| labels.get(at),
                |_, line| sides.put_without_other(Span::default(), line),
            );
            packer.pack(&mut packed);
            sorter.add(&mut packed)?;
        }
        Ok(())
    }
}
