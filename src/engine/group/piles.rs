//! From what was dealt out by key to the groups' lines, a pile at a time on every thread.

use std::sync::Mutex;

use anyhow::Result;

use super::giant::{SMALLEST_GIANT, print_lone_group};
use super::loose::{Layout, Loose};
use super::plan::Plan;
use super::shuffle::{Deal, Dealer, Reorder, Writer, limit_within, new_frames};
use super::table::{Table, pieces};
use super::twins::Twins;
use crate::engine::sort::Frames;
use crate::record::{Buffer, STRIDE};
use crate::runtime::Resources;
use crate::runtime::buckets::{Bucket, Extent, Scattered};
use crate::runtime::driver::{self, POISON};

const LAID_OUT: &str = "loose rows have a layout";

/// All that was dealt out for some keys.
#[derive(Default)]
pub struct Pile {
    saved: Bucket,
    loose: Bucket,
}

impl Pile {
    pub fn all(saved: Vec<Bucket>, loose: Vec<Bucket>) -> Vec<Pile> {
        let loose = loose.into_iter().chain(std::iter::repeat_with(Bucket::default));
        saved.into_iter().zip(loose).map(|(saved, loose)| Pile { saved, loose }).collect()
    }

    fn buckets(&self) -> [&Bucket; 2] {
        [&self.saved, &self.loose]
    }

    fn bytes(&self) -> u64 {
        self.saved.bytes + self.loose.bytes
    }
}

pub struct Finisher<'a> {
    pub plan: &'a Plan,
    pub layout: Option<Layout>,
    pub reorder: Reorder,
    pub twins: Twins,
    pub resources: Resources,
}

/// A worker's room for the groups of one [`Pile`].
struct Room<'a> {
    table: Table<'a>,
    frames: Frames,
    loose: Option<Loose<'a>>,
}

impl Room<'_> {
    /// See [`Table::load`].
    fn load(&mut self, pile: &Pile, limit: usize, resources: &Resources) -> Result<bool> {
        let mut fits = self.table.load(&pile.saved, limit, &mut self.frames, resources)?;
        let mut batches = pile.loose.batches(resources.block_size / 4);
        while fits && let Some(batch) = batches.next() {
            self.loose.as_mut().expect(LAID_OUT).load(batch, &mut self.table)?;
            fits = self.table.fits(limit);
        }
        Ok(fits)
    }
}

impl Finisher<'_> {
    fn new_room(&self) -> Room<'_> {
        let loose = self.layout.as_ref().map(Loose::new);
        Room { table: Table::new(self.plan), frames: new_frames(), loose }
    }

    /// Prints the groups of the piles of a deal, which were held to `limit` bytes of memory.
    pub fn finish(&self, mut piles: Vec<Pile>, limit: usize) -> Result<()> {
        let limit = limit_within(piles.iter().flat_map(Pile::buckets), limit);
        let mean = piles.iter().map(Pile::bytes).sum::<u64>() / piles.len() as u64;
        let isolated = piles.remove(0).saved;
        if isolated.records > 0 {
            let (mut table, mut writer) = (Table::new(self.plan), self.reorder.writer());
            print_lone_group(&mut table, isolated, &self.resources, |position, out| {
                writer.take(position, out)
            })?;
            writer.flush()?;
            self.twins.see(&table);
        }
        for pile in self.finish_small(piles)? {
            let is_heavy = pile.bytes() > 2 * mean;
            self.finish(self.split(pile, is_heavy, limit)?, limit)?;
        }
        Ok(())
    }

    /// Deals out a pile that is too large. One that `is_heavy` may have a key that no hash can split,
    /// so its rows become saved groups, of which the next deal can isolate one.
    fn split(&self, pile: Pile, is_heavy: bool, limit: usize) -> Result<Vec<Pile>> {
        let (Pile { saved, loose }, resources) = (pile, &self.resources);
        if loose.records == 0 {
            let parts = Deal::isolating(&saved, resources)?.split(saved, limit, resources)?;
            return Ok(Pile::all(parts, Vec::new()));
        }
        let deal = Deal::new(resources);
        let work = |room: &mut Room, batch: &[Extent], dealer: &mut Dealer, out: &mut Scattered| {
            let loose = room.loose.as_mut().expect(LAID_OUT);
            if !is_heavy {
                return loose.deal_again(batch, &deal, dealer, out);
            }
            room.table.clear();
            loose.load(batch, &mut room.table)?;
            room.table.save(0..room.table.len(), &mut dealer.frames);
            dealer.deal(Some(&deal), out);
            Ok(())
        };
        let mut parts = deal.split_by(loose, limit, resources, || self.new_room(), work)?;
        if is_heavy {
            deal.split_into(&mut parts, saved, limit, resources)?;
            return Ok(Pile::all(parts, Vec::new()));
        }
        Ok(Pile::all(deal.split(saved, limit_within(&parts, limit), resources)?, parts))
    }

    /// Gives back the piles that are too large for a worker.
    fn finish_small(&self, piles: Vec<Pile>) -> Result<Vec<Pile>> {
        let resources = &self.resources;
        let mut tasks: Vec<Pile> = Vec::new();
        for pile in piles.into_iter().filter(|pile| pile.bytes() > 0) {
            match tasks.last_mut() {
                Some(last) if last.bytes() + pile.bytes() <= resources.block_size as u64 / 4 => {
                    last.saved.append(pile.saved);
                    last.loose.append(pile.loose);
                }
                _ => tasks.push(pile),
            }
        }
        let extents = tasks.iter().flat_map(Pile::buckets).map(Bucket::largest_extent);
        let limits = resources.for_tasks_of(extents).collecting();
        let (limit, large) = (resources.memory / resources.threads, Mutex::new(Vec::new()));
        // A long list that would keep one thread busy after the others is better shared out.
        let fair = tasks.iter().map(Pile::bytes).sum::<u64>() / resources.threads as u64;
        let straggler = (fair + fair / 2).max((SMALLEST_GIANT * resources.block_size) as u64);
        let has_lists = self.plan.growing_lists() > 0;
        let work = |(room, writer): &mut (Room, Writer), pile: Pile, out: &mut Buffer| {
            if (has_lists && pile.bytes() > straggler) || !room.load(&pile, limit, resources)? {
                large.lock().expect(POISON).push(pile);
                return Ok(());
            }
            self.twins.see(&room.table);
            print_groups(&mut room.table, out, writer)
        };
        let new_worker = || (self.new_room(), self.reorder.writer());
        for (_, mut writer) in driver::each(tasks, limits, new_worker, work, |_| Ok(()))? {
            writer.flush()?;
        }
        Ok(large.into_inner().expect(POISON))
    }
}

fn print_groups(table: &mut Table, piece: &mut Buffer, writer: &mut Writer) -> Result<()> {
    for groups in pieces(0..table.len(), STRIDE) {
        let mut positions = [0; STRIDE];
        positions
            .iter_mut()
            .zip(groups.clone())
            .for_each(|(it, group)| *it = table.first_position(group));
        if let Some(put_line) = table.tabulate(groups.clone()) {
            writer.take_all(&positions[..groups.len()], put_line)?;
            continue;
        }
        for (group, position) in groups.zip(positions) {
            table.print(group, None, piece, &mut |piece| writer.take(position, piece))?;
            writer.take(position, piece)?;
        }
    }
    Ok(())
}
