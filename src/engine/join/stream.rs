//! The join for when the other side fits in memory: the main side streams past it.

use anyhow::Result;

use super::main_side::{Main, line_of};
use super::sides::{Scratch, Sides};
use super::table::{Finder, Match, Table};
use crate::engine::group::keys::Texts;
use crate::engine::group::shuffle::new_frames;
use crate::engine::sort::Frames;
use crate::input::{Block, Reading};
use crate::record::{Buffer, Span, Spans};
use crate::runtime::Resources;
use crate::runtime::buckets::{Extent, read_extents};
use crate::runtime::driver::{self, Parcel};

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

struct Prober<'a> {
    table: &'a Table<'a>,
    /// The most output that a worker makes of a block.
    most: usize,
    finder: Finder,
    keys: Vec<Match>,
}

impl Prober<'_> {
    #[inline(always)]
    fn join<'a>(
        &mut self,
        count: usize,
        key: impl Spans<'a>,
        line: impl Fn(usize) -> Span<'a>,
        joined: &mut Joined,
    ) -> Result<()> {
        let &mut Prober { table, most, ref mut finder, ref mut keys } = self;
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
    }
}

pub fn join(
    sides: &Sides,
    main: Main,
    table: &Table,
    resources: &Resources,
    mut write: impl FnMut(&[u8], bool) -> Result<()> + Send,
) -> Result<()> {
    let most = 6 * resources.block_size;
    let new_prober = || Prober { table, most, finder: Finder::default(), keys: Vec::new() };
    let commit = |Joined { lines, left_over, left_over_keys, precedes_wait }: &mut Joined| {
        let mut drain = |out: &mut Buffer| drain(out, resources, &mut write);
        for (index, &key) in left_over_keys.iter().enumerate() {
            drain(lines)?;
            table.write(left_over.get(index), key, lines, |out| drain(out).map(|()| true))?;
        }
        write(lines, !*precedes_wait)
    };
    match main {
        Main::Unread(main) => {
            let work = |(prober, scratch): &mut (Prober, Scratch),
                        block: &mut Block,
                        joined: &mut Joined| {
                joined.precedes_wait = block.precedes_wait();
                let (count, key, line) = sides.read_main(block, scratch);
                prober.join(count, key, line, joined)
            };
            let reading = Reading { is_streaming: true, ..Reading::default() };
            main.process(reading, || (new_prober(), Scratch::default()), work, commit)?;
        }
        Main::Held(main) => {
            let work =
                |(prober, frames): &mut (Prober, Frames), batch: &[Extent], joined: &mut Joined| {
                    frames.load_with(|bytes| read_extents(batch, bytes))?;
                    let line = |index: usize| line_of(frames.record(index));
                    prober.join(frames.len(), |index| frames.compared(index), line, joined)
                };
            let limits = resources.for_tasks_of([main.largest_extent()]).streaming();
            let batches = main.batches(resources.streamed_block());
            driver::each(batches, limits, || (new_prober(), new_frames()), work, commit)?;
        }
    }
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
