//! A join that adds fields, for a held main side whose keys all differ. It is the table, the
//! other side streams past it, and the sorter puts the joined lines in its order.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

use super::Kind;
use super::lookup::mark;
use super::main_side::{line_of, read_held};
use super::sides::{Scratch, Sides};
use crate::engine::group::keys::{Keys, Texts};
use crate::engine::sort::{Order, Packed, Packer, Sorter};
use crate::input::{Block, Input, Reading};
use crate::record::Span;
use crate::runtime::Resources;
use crate::runtime::buckets::Bucket;

/// The sorter holds a main line once for each match. A longer one would cost more than a table.
const LONGEST_LINE: usize = 64;
/// A row starts with its number, as a sort key.
const NUMBER: usize = size_of::<u32>();

pub struct Reversed<'a> {
    keys: &'a Keys,
    /// By the number of their key, which is their order too; and lastly an empty one, for no match.
    rows: Texts,
    is_matched: Vec<AtomicBool>,
    /// What is left for the sorter.
    resources: Resources,
}

fn push_numbered(line: Span, rows: &mut Texts) {
    let number = (rows.len() as u32).to_be_bytes();
    rows.push_with(|row| {
        row.append(&number);
        row.put(line);
    });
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
            lines
                .inspect(|&line| push_numbered(line, &mut rows))
                .all(|line| line.len() <= LONGEST_LINE)
        })?;
        if !are_short {
            return Ok(None);
        }
        push_numbered(Span::default(), &mut rows);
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
        let mut sorter = Sorter::new(Order::default(), &self.resources);
        let packers = sorter.packers();
        let work =
            |(packer, scratch): &mut (Packer, Scratch), block: &mut Block, packed: &mut Packed| {
                self.add_matches(sides, block, scratch, packer);
                packer.pack(packed);
                Ok(())
            };
        let new_worker = || (packers.make(), Scratch::default());
        other.process(Reading::default(), new_worker, work, |packed| sorter.add(packed))?;
        self.add_lone_rows(sides, &mut sorter)?;
        sorter.finish(|record, out| out.put_then(record.value, b'\n'), write)
    }

    #[inline(always)]
    fn row(&self, number: usize) -> (Span<'_>, Span<'_>) {
        let row = self.rows.get(number);
        (row.slice(0..NUMBER), row.skip(NUMBER))
    }

    fn add_matches(
        &self,
        sides: &Sides,
        block: &mut Block,
        scratch: &mut Scratch,
        packer: &mut Packer,
    ) {
        let (numbers, put_fields) = sides.match_other(block, self.keys, scratch);
        let number = |at: usize| self.keys.len().min(numbers[at] as usize);
        if sides.kind != Kind::Inner {
            (0..numbers.len()).for_each(|at| mark(&self.is_matched[number(at)]));
        }
        packer.frames().extend_in_parts(
            numbers.len(),
            #[inline(always)]
            |at| self.row(number(at)).0,
            #[inline(always)]
            |at, line| {
                line.put(self.row(number(at)).1);
                put_fields(at, line);
            },
        );
    }

    /// Adds the rows that are written without a record of the other side.
    fn add_lone_rows(&self, sides: &Sides, sorter: &mut Sorter) -> Result<()> {
        if sides.kind == Kind::Inner {
            return Ok(());
        }
        let is_lone = |&number: &usize| !self.is_matched[number].load(Ordering::Relaxed);
        let (mut packer, mut packed) = (sorter.packers().make(), Packed::default());
        let numbers = Vec::from_iter((0..self.keys.len()).filter(is_lone));
        for numbers in numbers.chunks(self.resources.block_size.div_ceil(LONGEST_LINE)) {
            packer.frames().extend_in_parts(
                numbers.len(),
                |at| self.row(numbers[at]).0,
                |at, line| sides.put_without_other(self.row(numbers[at]).1, line),
            );
            packer.pack(&mut packed);
            sorter.add(&mut packed)?;
        }
        Ok(())
    }
}
