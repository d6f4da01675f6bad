//! `-m`: merge inputs that are sorted already, streaming.

use anyhow::Result;

use super::tournament::{Entrant, Tournament};
use super::{Comparison, FieldWatch};
use crate::engine::sort::Frames;
use crate::input::{BadRecords, Cursor, Input, InputOptions, sources};
use crate::record::{Buffer, Span};
use crate::runtime::Resources;
use crate::runtime::buckets::{Buckets, Extent, Scatter, Scattered};
use crate::sys::{file::spare_descriptors, prefetch};

/// The memory that one open input takes, in blocks: its text, its index and its records.
const BLOCKS_PER_INPUT: usize = 8;
/// What all the inputs' blocks should hold together, and the least for each.
const ALL_BLOCKS: usize = 4 << 20;
const LEAST_BLOCK: usize = 8 << 10;
/// More at once would miss the cache, which costs more than merging twice.
const MOST_INPUTS: usize = 2048;
/// In records.
const AHEAD: usize = 2;

enum Supply<'a> {
    Input(Box<Cursor<'a>>),
    /// The result of an earlier merge, where there are too many inputs for one.
    Merged(std::vec::IntoIter<Extent>),
}

struct Run<'a> {
    supply: Supply<'a>,
    frames: Frames,
    next: usize,
}

impl Run<'_> {
    /// The compared bytes of its next record.
    #[inline(always)]
    fn head(&self) -> Span<'_> {
        self.frames.compared(self.next)
    }
}

struct Merger<'a> {
    comparison: Comparison,
    bad_records: BadRecords<'a>,
    watch: FieldWatch,
}

/// Every input has a block in memory, so the more there are, the smaller the blocks.
pub(super) fn open(options: InputOptions, resources: &Resources) -> Result<Input> {
    let sources = sources(&options.paths)?;
    let block_size = (ALL_BLOCKS / sources.len().max(1)).max(LEAST_BLOCK).min(resources.block_size);
    Input::of_sources(sources, options, &Resources { block_size, ..resources.clone() })
}

pub(super) fn merge(
    input: &Input,
    comparison: &Comparison,
    resources: &Resources,
    mut write: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut merger = Merger {
        comparison: comparison.clone(),
        bad_records: BadRecords::new(input)?,
        watch: FieldWatch::default(),
    };
    let fan_in = (resources.memory / resources.block_size / BLOCKS_PER_INPUT)
        .min(spare_descriptors(1))
        .clamp(2, MOST_INPUTS);
    let cursors =
        (0..input.sources().len()).map(|source| input.cursor(source, comparison.reading()));
    let mut supplies: Vec<Supply> = cursors.map(|cursor| Supply::Input(Box::new(cursor))).collect();
    while supplies.len() > fan_in {
        supplies = merger.merge_in_groups(supplies, fan_in, resources)?;
    }
    let mut lines = Buffer::default();
    merger.merge(
        supplies,
        #[inline(always)]
        |frames, index| {
            lines.put_then(frames.record(index).value, b'\n');
            if lines.len() >= resources.block_size {
                write(&lines)?;
                lines.clear();
            }
            Ok(())
        },
    )?;
    merger.watch.verdict(comparison, input)?;
    write(&lines)?;
    merger.bad_records.finish()
}

impl Merger<'_> {
    fn merge_in_groups<'a>(
        &mut self,
        supplies: Vec<Supply<'a>>,
        fan_in: usize,
        resources: &Resources,
    ) -> Result<Vec<Supply<'a>>> {
        let (mut merged, mut scatter) =
            (Buckets::new(resources.memory / 4, resources), Scatter::new(resources));
        let mut keep = |group: u32, frames: &mut Buffer| {
            let mut scattered = Scattered::default();
            scatter.scatter_spans(&[group], |_| frames.whole(), &mut scattered);
            frames.clear();
            merged.add(&mut scattered)
        };
        let (mut supplies, mut pending) = (supplies.into_iter(), Buffer::default());
        for group in 0..supplies.len().div_ceil(fan_in) as u32 {
            self.merge(supplies.by_ref().take(fan_in).collect(), |frames, index| {
                pending.put(frames.frame(index));
                if pending.len() >= resources.block_size {
                    keep(group, &mut pending)
                } else {
                    Ok(())
                }
            })?;
            keep(group, &mut pending)?;
        }
        Ok(merged
            .finish(0)
            .into_iter()
            .map(|bucket| Supply::Merged(bucket.extents.into_iter()))
            .collect())
    }

    /// Loads blocks until the run has a next record; false at its end.
    fn fill(&mut self, run: &mut Run) -> Result<bool> {
        while run.next == run.frames.len() {
            match &mut run.supply {
                Supply::Input(cursor) => {
                    let has_block = cursor.advance_with(&mut self.bad_records, |block| {
                        self.watch.see(&block.rows);
                        self.comparison.load(block, &mut run.frames);
                    })?;
                    if !has_block {
                        return Ok(false);
                    }
                }
                Supply::Merged(extents) => {
                    let Some(extent) = extents.next() else {
                        return Ok(false);
                    };
                    run.frames.load_with(|bytes| extent.read(bytes))?;
                }
            }
            run.next = 0;
        }
        Ok(true)
    }

    fn merge(
        &mut self,
        supplies: Vec<Supply>,
        mut emit: impl FnMut(&Frames, usize) -> Result<()>,
    ) -> Result<()> {
        let order = self.comparison.order;
        let mut runs = Vec::new();
        for supply in supplies {
            let mut run = Run { supply, frames: Frames::new(order), next: 0 };
            if self.fill(&mut run)? {
                runs.push(run);
            }
        }
        let mut tournament = Tournament::new(runs.len(), order, |at| runs[at].head());
        // The winner's record, once its block is gone; and the last that a unique order let out.
        let (mut kept, mut previous) = (Buffer::default(), None::<Buffer>);
        while let Some(least) = tournament.winner() {
            let run = &mut runs[least];
            let mut won = Some(run.next);
            // As in GNU sort, records that are out of order follow at once: they are the least.
            let entrant = loop {
                if previous.as_deref() != Some(run.head().bytes()) {
                    emit(&run.frames, run.next)?;
                    if order.is_unique {
                        copy(run.head(), previous.get_or_insert_default());
                    }
                }
                run.next += 1;
                // The processor cannot follow so many runs by itself.
                if run.next + AHEAD < run.frames.len() {
                    run.frames.compared(run.next + AHEAD).bytes().first().inspect(|x| prefetch(*x));
                } else if run.next == run.frames.len() {
                    won.take().inspect(|&index| copy(run.frames.compared(index), &mut kept));
                    if !self.fill(run)? {
                        break Entrant::ended(least);
                    }
                }
                let winner = won.map_or(kept.whole(), |index| run.frames.compared(index));
                if let Some(entrant) = Entrant::after(winner, least, run.head(), order) {
                    break entrant;
                }
            };
            tournament.replay(entrant, |at| runs[at].head());
        }
        Ok(())
    }
}

#[inline(always)]
fn copy(bytes: Span, out: &mut Buffer) {
    out.clear();
    out.put(bytes);
}
