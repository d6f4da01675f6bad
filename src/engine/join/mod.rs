//! A hash join. The other side is read first. Where it fits in memory, the main side streams past
//! it; otherwise both are dealt into buckets, which are joined in [`pairs`].

mod lookup;
mod pairs;
mod sides;
mod table;

use anyhow::Result;

pub use sides::{Side, Sides};

use super::group::keys::Texts;
use super::group::shuffle::Dealer;
use crate::input::{Block, Input, Reading};
use crate::record::Buffer;
use crate::runtime::Resources;
use crate::runtime::buckets::{Bucket, Buckets, Scattered};
use crate::runtime::driver::Parcel;
use sides::Scratch;
use table::{Finder, Match, Table};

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
    match Table::build(sides, read_other(sides, other, resources)?, resources)? {
        Ok(table) => stream(sides, &table, main, resources, write),
        Err(other) => pairs::join(sides, main, other, resources, |lines| write(lines, true)),
    }
}

fn read_other(sides: &Sides, other: &Input, resources: &Resources) -> Result<Bucket> {
    let mut buckets = Buckets::new(resources.memory / 8, resources);
    let work =
        |(dealer, scratch): &mut (Dealer, Scratch), block: &mut Block, out: &mut Scattered| {
            sides.read_other(block, scratch, &mut dealer.frames);
            dealer.deal(None, out);
            Ok(())
        };
    let new_worker = || (Dealer::new(resources), Scratch::default());
    other.process(Reading::default(), new_worker, work, |out| buckets.add(out))?;
    Ok(buckets.finish(1).swap_remove(0))
}

/// One block's output. Where that would be huge, the later records are left for the commit, which
/// can write as it goes.
#[derive(Default)]
struct Joined {
    lines: Buffer,
    left_over: Texts,
    left_over_keys: Vec<Match>,
    precedes_wait: bool,
}

impl Parcel for Joined {
    fn weight(&self) -> usize {
        self.lines.weight()
    }
}

fn stream(
    sides: &Sides,
    table: &Table,
    main: &Input,
    resources: &Resources,
    mut write: impl FnMut(&[u8], bool) -> Result<()> + Send,
) -> Result<()> {
    let most = 6 * resources.block_size;
    let work = |(scratch, finder, keys): &mut (Scratch, Finder, Vec<Match>),
                block: &mut Block,
                joined: &mut Joined| {
        joined.precedes_wait = block.precedes_wait();
        let (count, key, line) = sides.read_main(block, scratch);
        table.find_all(count, key, finder, keys);
        let (out, mut done) = (&mut joined.lines, 0);
        out.clear();
        while done < count && out.len() < most {
            table.look_ahead(keys, done);
            let start = out.len();
            if !table.write(line(done), keys[done], out, |out| Ok(out.len() < most))? {
                out.truncate(start);
                break;
            }
            done += 1;
        }
        joined.left_over.clear();
        (done..count).for_each(|index| joined.left_over.push(line(index)));
        keys[done..].clone_into(&mut joined.left_over_keys);
        Ok(())
    };
    let commit = |Joined { lines, left_over, left_over_keys, precedes_wait }: &mut Joined| {
        let mut drain = |out: &mut Buffer| drain(out, resources, &mut write);
        for (index, &key) in left_over_keys.iter().enumerate() {
            drain(lines)?;
            table.write(left_over.get(index), key, lines, |out| drain(out).map(|()| true))?;
        }
        write(lines, !*precedes_wait)
    };
    let reading = Reading { is_streaming: true, ..Reading::default() };
    main.process(reading, Default::default, work, commit)?;
    let mut out = Buffer::default();
    for (_, key, fields) in table.unmatched() {
        sides.write_without_main(key, fields, &mut out);
        drain(&mut out, resources, &mut write)?;
    }
    write(&out, true)
}

/// Writes and empties `out` once it holds a block.
fn drain(
    out: &mut Buffer,
    resources: &Resources,
    mut write: impl FnMut(&[u8], bool) -> Result<()>,
) -> Result<()> {
    if out.len() >= resources.block_size {
        write(out, true)?;
        out.clear();
    }
    Ok(())
}
