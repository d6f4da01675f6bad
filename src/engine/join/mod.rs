//! A hash join. The other side is read first. Where it fits in memory, the main side streams past
//! it; otherwise both are dealt into buckets, which are joined in [`pairs`]. A main side
//! that is far the smaller is held instead: it is then [`sifted`], or is the table itself, in
//! [`reversed`], or else says which records of the other to keep.

mod lookup;
mod main_side;
mod pairs;
mod reversed;
mod sides;
mod sifted;
mod stream;
mod table;

use anyhow::Result;

pub use sides::{LostKey, Side, Sides};

use super::group::keys::Keys;
use super::group::repeats::Repeats;
use super::group::shuffle::{Deal, Dealer};
use crate::input::{Block, Input, Reading};
use crate::runtime::Resources;
use crate::runtime::buckets::{Bucket, Buckets, Scattered};
use main_side::Main;
use reversed::Reversed;
use sides::Scratch;
use table::Table;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Inner,
    Left,
    Full,
    Semi,
    Anti,
}

impl Kind {
    fn adds_fields(self) -> bool {
        !matches!(self, Kind::Semi | Kind::Anti)
    }
}

/// Writes the joined lines in the main side's order, and lastly those of the other side alone.
/// `write` is also told whether more is sure to come soon.
pub fn join(
    sides: &Sides,
    main: &Input,
    other: &Input,
    resources: &Resources,
    mut write: impl FnMut(&[u8], bool) -> Result<()> + Send,
) -> Result<()> {
    let main = Main::beside(main, other, sides, resources)?;
    let keys = main.keys(resources)?;
    if let (Main::Held(main), Some(keys)) = (&main, &keys) {
        if !sides.kind.adds_fields() {
            return sifted::join(sides, main, keys, other, resources, |lines| write(lines, true));
        } else if let Some(reversed) = Reversed::of(main, keys, resources)? {
            return reversed.join(sides, other, |lines| write(lines, true));
        }
    }
    // Where the table's size can be foreseen, dealing it as it is read spares a copy.
    let size = other.size().filter(|&size| keys.is_none() && size < resources.memory as u64);
    let deal = size.and_then(|size| Table::deal_for(size, resources));
    let other = read_other(sides, other, keys, deal.as_ref(), resources)?;
    match Table::build(sides, deal, other, resources)? {
        Ok(table) => stream::join(sides, main, &table, resources, write),
        Err(other) => pairs::join(sides, main, other, resources, |lines| write(lines, true)),
    }
}

/// Keeps all its records, or those with the `wanted` keys.
fn read_other(
    sides: &Sides,
    other: &Input,
    wanted: Option<Keys>,
    deal: Option<&Deal>,
    resources: &Resources,
) -> Result<Vec<Bucket>> {
    let mut buckets = Buckets::new(resources.memory / 8, resources);
    let work = |(dealer, scratch, repeats): &mut (Dealer, Scratch, Repeats),
                block: &mut Block,
                out: &mut Scattered| {
        sides.read_other(block, wanted.as_ref(), scratch, &mut dealer.frames);
        if !sides.kind.adds_fields() {
            repeats.drop_from(&mut dealer.frames, block.position());
        }
        dealer.deal(deal, out);
        Ok(())
    };
    let new_worker = || (Dealer::new(resources), Scratch::default(), Repeats::new(resources));
    other.process(Reading::default(), new_worker, work, |out| buckets.add(out))?;
    match deal {
        Some(deal) => deal.finish(buckets),
        None => Ok(buckets.finish(1)),
    }
}
