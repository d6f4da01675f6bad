//! `--semi` and `--anti` for a held main side. The other side only marks its keys.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

use super::Kind;
use super::lookup::mark;
use super::main_side::line_of;
use super::sides::{Scratch, Sides};
use crate::engine::group::keys::Keys;
use crate::engine::group::shuffle::new_frames;
use crate::engine::sort::Frames;
use crate::input::{Block, Input, Reading};
use crate::record::Buffer;
use crate::runtime::buckets::{Bucket, Extent, read_extents};
use crate::runtime::{Resources, driver};

/// `keys` are all those of `main`.
pub fn join(
    sides: &Sides,
    main: &Bucket,
    keys: &Keys,
    other: &Input,
    resources: &Resources,
    mut write: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<()> {
    let is_matched: Vec<AtomicBool> = (0..keys.len()).map(|_| AtomicBool::default()).collect();
    let mark_all = |scratch: &mut Scratch, block: &mut Block, (): &mut ()| {
        let (numbers, _) = sides.match_other(block, keys, scratch);
        numbers.iter().for_each(|&number| mark(&is_matched[number as usize]));
        Ok(())
    };
    other.process(Reading::default(), Scratch::default, mark_all, |()| Ok(()))?;

    let sift = |(frames, numbers): &mut (Frames, Vec<u32>), batch: &[Extent], out: &mut Buffer| {
        frames.load_with(|bytes| read_extents(batch, bytes))?;
        keys.find_all(frames.len(), |index| frames.compared(index), numbers);
        out.clear();
        for (index, &number) in numbers.iter().enumerate() {
            if is_matched[number as usize].load(Ordering::Relaxed) == (sides.kind == Kind::Semi) {
                out.put_then(line_of(frames.record(index)), b'\n');
            }
        }
        Ok(())
    };
    let limits = resources.for_tasks_of([main.largest_extent()]).streaming();
    let batches = main.batches(resources.streamed_block());
    driver::each(batches, limits, || (new_frames(), Vec::new()), sift, |out| write(out))?;
    Ok(())
}
