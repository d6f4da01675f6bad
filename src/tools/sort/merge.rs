//! `-m`: merge inputs that are sorted already, streaming.

use anyhow::Result;

use super::{Comparison, FieldWatch};
use crate::engine::sort::Frames;
use crate::input::{BadRecords, Cursor, Input};
use crate::record::Buffer;
use crate::runtime::Resources;
use crate::runtime::buckets::{Buckets, Extent, Scatter, Scattered};
use crate::sys::file::spare_descriptors;

/// The memory that one open input takes, in blocks: its text, its index and its records.
const BLOCKS_PER_INPUT: usize = 8;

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

struct Merger<'a> {
    comparison: Comparison,
    bad_records: BadRecords<'a>,
    watch: FieldWatch,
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
        .max(2);
    let cursors =
        (0..input.sources().len()).map(|source| input.cursor(source, comparison.reading()));
    let mut supplies: Vec<Supply> = cursors.map(|cursor| Supply::Input(Box::new(cursor))).collect();
    while supplies.len() > fan_in {
        supplies = merger.merge_in_groups(supplies, fan_in, resources)?;
    }
    let mut lines = Buffer::default();
    merger.merge(supplies, |frames, index| {
        lines.put_then(frames.record(index).value, b'\n');
        if lines.len() >= resources.block_size {
            write(&lines)?;
            lines.clear();
        }
        Ok(())
    })?;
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
                    if !cursor.advance(&mut self.bad_records)? {
                        return Ok(false);
                    }
                    self.watch.see(&cursor.block.rows);
                    self.comparison.load(&cursor.block.rows, &mut run.frames);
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
        fn head<'a>(run: &'a Run) -> &'a [u8] {
            run.frames.compared(run.next).bytes()
        }
        // The earlier input wins a tie.
        let compare = |runs: &[Run], a: usize, b: usize| {
            order.compare(head(&runs[a]), head(&runs[b])).then(a.cmp(&b))
        };
        // The run with the least record is last.
        let mut queue: Vec<usize> = (0..runs.len()).collect();
        queue.sort_by(|&a, &b| compare(&runs, b, a));

        let mut previous: Option<Vec<u8>> = None;
        while let Some(least) = queue.pop() {
            let run = &mut runs[least];
            if previous.as_deref() != Some(head(run)) {
                emit(&run.frames, run.next)?;
                if order.is_unique {
                    head(run).clone_into(previous.get_or_insert_default());
                }
            }
            run.next += 1;
            if self.fill(run)? {
                queue.insert(
                    queue.partition_point(|&other| compare(&runs, other, least).is_gt()),
                    least,
                );
            }
        }
        Ok(())
    }
}
