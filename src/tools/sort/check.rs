//! `-c`: is the input in order already?

use anyhow::Result;
use bstr::{BString, ByteSlice};

use super::{Comparison, FieldWatch};
use crate::engine::sort::{Frames, Order};
use crate::input::{Block, Input, Reading};
use crate::runtime::driver::Parcel;

/// The first line that is out of order, worded as GNU sort words it.
#[derive(Debug, thiserror::Error)]
#[error("{path}:{line}: disorder: {text}")]
pub struct Disorder {
    path: String,
    line: u64,
    text: BString,
}

/// What one block shows by itself, and what is needed to compare it with its neighbours.
#[derive(Default)]
struct Checked {
    /// Its first record's compared bytes, and what to say if that record is out of order.
    first: Option<(Vec<u8>, Disorder)>,
    last: Vec<u8>,
    disorder: Option<Disorder>,
}

impl Parcel for Checked {
    fn weight(&self) -> usize {
        3 * self.last.len()
    }
}

fn may_follow(order: Order, earlier: &[u8], later: &[u8]) -> bool {
    order.compare(earlier, later).is_lt() || (!order.is_unique && earlier == later)
}

pub(super) fn check(input: &Input, comparison: &Comparison) -> Result<()> {
    let (order, watch) = (comparison.order, FieldWatch::default());
    let work = |(frames, comparison): &mut (Frames, Comparison),
                block: &mut Block,
                checked: &mut Checked| {
        *checked = Checked::default();
        watch.see(&block.rows);
        comparison.load(block, frames);
        let Some(last) = frames.len().checked_sub(1) else {
            return Ok(());
        };
        let disorder = |index: usize| Disorder {
            path: input.sources()[block.source()].path.display().to_string(),
            line: block.first_line() + u64::from(block.rows.list()[index].line),
            text: frames.record(index).value.bytes().as_bstr().into(),
        };
        let compared = |index: usize| frames.compared(index).bytes();
        checked.first = Some((compared(0).to_vec(), disorder(0)));
        checked.last = compared(last).to_vec();
        checked.disorder = (1..=last)
            .find(|&index| !may_follow(order, compared(index - 1), compared(index)))
            .map(disorder);
        Ok(())
    };
    let mut previous: Option<Vec<u8>> = None;
    let commit = |checked: &mut Checked| {
        let Checked { first: Some((first, if_first)), last, disorder } = std::mem::take(checked)
        else {
            return Ok(());
        };
        let follows =
            previous.replace(last).is_none_or(|previous| may_follow(order, &previous, &first));
        if follows { disorder } else { Some(if_first) }
            .map_or(Ok(()), |disorder| Err(disorder.into()))
    };
    let reading = Reading { counts_lines: true, is_streaming: true, ..comparison.reading() };
    input.process(reading, || (Frames::new(order), comparison.clone()), work, commit)?;
    watch.verdict(comparison, input)
}
