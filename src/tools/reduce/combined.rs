//! Whether a reducer's summaries still come out right behind a combiner that prints plain results.

use anyhow::{Result, bail};

use super::{Layout, Reduce};
use crate::engine::group::{Form, Summary};
use crate::record::Schema;

const CURE: &str =
    "leave out -combiner, or end the mapper with mr-reduce --partial and give the reducer --merge";

/// What lies between the two.
#[derive(Clone, Copy, PartialEq)]
pub enum Pairing {
    /// They are one command, so its field numbers are meant for the records in both.
    Same,
    Direct,
    /// Other commands, which may move the fields.
    Indirect,
}

/// A field that the combiner prints: the records' field, and its summary unless it is of the key.
type Printed = (usize, Option<Summary>);

/// `None` where only the records can tell.
fn printed_fields(combiner: &Reduce, layout: &Layout) -> Option<Vec<Printed>> {
    let is_open = layout.assumed_width.is_some() || layout.key.is_open();
    let key = layout.key.positions(0).map(|field| (field, None));
    let results = layout.summaries.iter().map(|(summary, field)| (*field, Some(summary.clone())));
    (!is_open && !combiner.prints_records()).then(|| key.chain(results).collect())
}

/// Whether a summary of each task's `result` depends on no more than the records.
fn completes(summary: &Summary, result: Option<&Summary>) -> bool {
    use Summary::*;
    match (summary, result) {
        (Count | Mean | Variance | Deviation | Quantile(_) | Mode, _) => false,
        (Sum | Collect, None) | (CountDistinct | Unique, Some(_)) => false,
        (_, None) | (Sum, Some(Count)) | (Top(_), Some(Max)) | (Bottom(_), Some(Min)) => true,
        (_, Some(result)) => summary == result,
    }
}

impl Reduce {
    /// The option that asks for this summary.
    fn option_for(&self, summary: &Summary) -> &'static str {
        let asked = self.asked.iter().find(|it| it.summaries.iter().any(|(its, _)| its == summary));
        asked.expect("the summary is of this layout").option
    }

    /// Options that cannot be resolved are left for the tasks to report.
    pub fn check_behind(&self, combiner: &Reduce, pairing: Pairing) -> Result<()> {
        let layout = |it: &Reduce| {
            let is_plain = it.reads == Form::Plain && it.writes == Form::Plain;
            it.layout(&Schema::default()).ok().filter(|_| is_plain)
        };
        let (Some(first), Some(last)) = (layout(combiner), layout(self)) else { return Ok(()) };
        let printed = printed_fields(combiner, &first).filter(|_| pairing != Pairing::Indirect);
        let printed = printed.unwrap_or_default();
        let has_wide_key = first.key.positions(0).count() > 1;
        for (summary, field) in &last.summaries {
            let option = self.option_for(summary);
            let is_sound = match printed.get(*field) {
                Some((_, result)) => completes(summary, result.as_ref()),
                // The field is unknown, so it gets the benefit of the doubt.
                None => {
                    completes(summary, Some(summary)) || has_wide_key && completes(summary, None)
                }
            };
            if !is_sound {
                bail!(
                    "the reducer would take --{option} of the combiner's results, not of the records: {CURE}"
                );
            }
        }
        let key = last.key.positions(0).map(|field| (field, true));
        for (field, is_of_key) in key.chain(last.summaries.iter().map(|(_, it)| (*it, false))) {
            if let Some((source, result)) = printed.get(field)
                && (is_of_key && result.is_some() || pairing == Pairing::Same && *source != field)
            {
                bail!(
                    "the combiner prints another field as field {}, which the reducer reads: {CURE}",
                    field + 1
                );
            }
        }
        Ok(())
    }
}
