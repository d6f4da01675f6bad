//! The main side of a join: still to be read, or held.

use anyhow::Result;

use super::sides::{Scratch, Sides};
use crate::engine::group::keys::Keys;
use crate::engine::group::shuffle::{Deal, Dealer, new_frames};
use crate::engine::group::wire::{put_word, take_word};
use crate::engine::sort::{Frames, Record};
use crate::input::{Block, Input, Reading};
use crate::record::{Span, Spans};
use crate::runtime::Resources;
use crate::runtime::buckets::{Bucket, Buckets, Scattered, read_extents};

/// In blocks. A smaller table is built before holding the main side could pay.
const SMALL: usize = 4;
/// The other side must be this many times as large.
const LEAST_RATIO: u64 = 4;

pub enum Main<'a> {
    Unread(&'a Input),
    /// A record's value is its position and its line.
    Held(Bucket),
}

impl<'a> Main<'a> {
    /// Holds `main` where it is far the smaller.
    pub fn beside(
        main: &'a Input,
        other: &Input,
        sides: &Sides,
        resources: &Resources,
    ) -> Result<Self> {
        let small = (SMALL * resources.block_size) as u64;
        let most = other.size().map_or(small, |size| size / LEAST_RATIO);
        // A file of rejects appears once its input is read, which must not be before a failure.
        let must_wait = main.options().rejects.is_some();
        let limit = resources.memory / 16;
        if must_wait || most < small || !main.ends_within(most.min(limit as u64))? {
            return Ok(Main::Unread(main));
        }
        let buckets = read(main, sides, None, limit, resources)?;
        Ok(Main::Held(buckets.finish(1).swap_remove(0)))
    }

    /// All its keys, if it is held and they fit.
    pub fn keys(&self, resources: &Resources) -> Result<Option<Keys>> {
        let Main::Held(bucket) = self else { return Ok(None) };
        let (mut keys, mut numbers, mut seen) = (Keys::default(), Vec::new(), 0);
        let fits = read_held(bucket, resources, |frames| {
            keys.add_all(frames.len(), |index| frames.compared(index), &mut numbers, |_| ());
            seen += frames.len() as u64;
            keys.foresee(seen, bucket.records, resources.memory / 2);
            keys.memory() <= resources.memory / 2 && keys.len() <= Keys::LIMIT
        })?;
        Ok(fits.then_some(keys))
    }

    /// Its records, as they are held, in the buckets of `deal`. Up to `limit` bytes stay in memory.
    pub fn deal(
        self,
        sides: &Sides,
        deal: &Deal,
        limit: usize,
        resources: &Resources,
    ) -> Result<Vec<Bucket>> {
        match self {
            Main::Unread(main) => deal.finish(read(main, sides, Some(deal), limit, resources)?),
            Main::Held(bucket) => deal.split(bucket, limit, resources),
        }
    }
}

/// Shows `goes_on` the records, some at a time. False if it stopped that.
pub fn read_held(
    bucket: &Bucket,
    resources: &Resources,
    mut goes_on: impl FnMut(&Frames) -> bool,
) -> Result<bool> {
    let mut frames = new_frames();
    for batch in bucket.batches(resources.block_size / 4) {
        frames.load_with(|bytes| read_extents(batch, bytes))?;
        if !goes_on(&frames) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Of a record that is held.
#[inline(always)]
pub fn line_of(Record { mut value, .. }: Record<'_>) -> Span<'_> {
    take_word(&mut value);
    value
}

fn read(
    main: &Input,
    sides: &Sides,
    deal: Option<&Deal>,
    limit: usize,
    resources: &Resources,
) -> Result<Buckets> {
    let mut buckets = Buckets::new(limit, resources);
    let work =
        |(dealer, scratch): &mut (Dealer, Scratch), block: &mut Block, out: &mut Scattered| {
            let position = block.position();
            let (count, key, line) = sides.read_main(block, scratch);
            dealer.frames.extend_in_parts(
                count,
                |index| key.get(index),
                |index, value| {
                    put_word(position + index as u64, value);
                    value.put(line(index));
                },
            );
            dealer.deal(deal, out);
            Ok(())
        };
    let new_worker = || (Dealer::new(resources), Scratch::default());
    main.process(Reading::default(), new_worker, work, |out| buckets.add(out))?;
    Ok(buckets)
}
