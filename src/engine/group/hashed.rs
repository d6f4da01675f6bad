//! Groups records wherever in the input they stand.

use anyhow::Result;

use super::adjacent::print_saved_runs;
use super::gatherer::Gatherer;
use super::loose::Layout;
use super::piles::{Finisher, Pile};
use super::plan::Plan;
use super::shuffle::{Deal, Reorder};
use super::sorted::{Hope, Streak};
use super::twins::Twins;
use crate::input::Input;
use crate::runtime::Resources;
use crate::runtime::buckets::{Buckets, Scattered};
use crate::runtime::driver::{self, Parcel};

#[derive(Default)]
struct Gathered {
    saved: Scattered,
    streak: Option<Streak>,
}

impl Parcel for Gathered {
    fn weight(&self) -> usize {
        self.saved.weight()
    }
}

/// Writes a line for each key, in the order of first records.
pub fn group_keys(
    plan: &Plan,
    input: &Input,
    resources: &Resources,
    write: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<()> {
    let deal = Deal::new(resources);
    let bucket_limit = resources.memory / 8 * 3;
    let mut buckets = Buckets::new(bucket_limit, resources);
    let (hope, mut so_far) = (Hope::default(), None);
    let layout = Layout::of(plan, &input.options().numbers);
    let gatherers = input.process(
        plan.reading(resources),
        || Gatherer::new(plan, input, &deal, layout.as_ref(), resources),
        |gatherer, block, Gathered { saved, streak }| {
            *streak = hope.holds().then(|| gatherer.save_sorted(block, saved)).flatten();
            if streak.is_none() && !block.rows.is_empty() {
                hope.give_up();
                gatherer.add(block, saved);
            }
            Ok(())
        },
        |Gathered { saved, streak }: &mut Gathered| {
            streak.take().into_iter().for_each(|next| hope.follow(&mut so_far, next));
            buckets.add(saved)
        },
    )?;
    let save = |(): &mut (), mut gatherer: Gatherer, out: &mut Scattered| {
        gatherer.save(out);
        Ok(())
    };
    driver::each(gatherers, resources.collecting(), || (), save, |out| buckets.add(out))?;
    let mut buckets = deal.finish(buckets)?;

    let twins = Twins::among(buckets.iter().map(|bucket| bucket.records).sum());
    let share = resources.with_memory(resources.memory / 4);
    let runs = std::mem::take(&mut buckets[0]);
    if hope.holds() && !twins.are_sought() {
        return print_saved_runs(plan, runs, &share, write);
    } else if runs.records > 0 {
        deal.split_into(&mut buckets, runs, bucket_limit, &share)?;
    }
    let rows = buckets.split_off(deal.bucket_count());
    let finisher =
        Finisher { plan, layout, reorder: Reorder::new(&share), twins, resources: share };
    finisher.finish(Pile::all(buckets, rows), bucket_limit)?;
    finisher.twins.report();
    finisher.reorder.finish(write)
}
