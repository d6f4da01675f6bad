//! Whether a reducer's summaries still come out right behind a combiner that prints plain results.

use anyhow::{Result, ensure};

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

/// What a field of the combiner's output holds.
#[derive(Clone, Copy)]
enum Holds<'a> {
    /// Each value of a field of the key, once for each task.
    Key,
    Result(&'a Summary),
    /// A field of the records that `--top` or `--bottom` kept, but not the one that ranks them.
    Bystander,
    Nothing,
    /// Only the records can tell.
    Unknown,
}

impl Reduce {
    /// Also gives the field of the records that it comes from.
    fn printed<'a>(&self, layout: &'a Layout, field: usize) -> (Holds<'a>, usize) {
        let key = Vec::from_iter(layout.key.positions(0));
        if layout.key.is_open() || layout.assumed_width.is_some() && layout.summaries.len() > 1 {
            return (Holds::Unknown, field);
        }
        match (&layout.summaries[0], field.checked_sub(key.len())) {
            ((summary, its), _) if self.prints_records() && *its == field => {
                (Holds::Result(summary), field)
            }
            _ if self.prints_records() => {
                (if key.contains(&field) { Holds::Key } else { Holds::Bystander }, field)
            }
            (_, None) => (Holds::Key, key[field]),
            ((summary, first), Some(index)) if layout.assumed_width.is_some() => {
                (Holds::Result(summary), first + index)
            }
            (_, Some(index)) => match layout.summaries.get(index) {
                Some((summary, source)) => (Holds::Result(summary), *source),
                None => (Holds::Nothing, field),
            },
        }
    }

    /// The option that asks for this summary.
    fn option_for(&self, summary: &Summary) -> &'static str {
        let asked = self.asked.iter().find(|it| it.summaries.iter().any(|(its, _)| its == summary));
        asked.expect("the summary is of this layout").option
    }

    /// Options that cannot be resolved are left for the tasks to report.
    pub fn check_behind(&self, combiner: &Reduce, pairing: Pairing) -> Result<()> {
        let [Ok(first), Ok(last)] = [combiner, self].map(|it| it.layout(&Schema::default())) else {
            return Ok(());
        };
        if self.reads == Form::States {
            return Ok(());
        }
        ensure!(
            combiner.writes == Form::Plain,
            "the combiner prints states: give the reducer --merge, and the same summaries"
        );
        let printed = |field| match pairing {
            Pairing::Indirect => (Holds::Unknown, field),
            _ => combiner.printed(&first, field),
        };
        // With `-g 1,2`, each different value of field 2 still reaches the reducer.
        let keeps_values = first.key.positions(0).count() > 1
            && !first.summaries.iter().any(|(summary, _)| needs_every_value(summary));
        for (summary, field) in &last.summaries {
            ensure!(
                completes(summary, printed(*field).0, keeps_values),
                "the reducer would take --{} of the combiner's results, not of the records: {CURE}",
                self.option_for(summary)
            );
        }
        let key = last.key.positions(0).map(|field| (field, true));
        for (field, is_of_key) in key.chain(last.summaries.iter().map(|(_, it)| (*it, false))) {
            let is_meant = match printed(field) {
                (Holds::Nothing, _) => false,
                (Holds::Result(_) | Holds::Bystander, _) if is_of_key => false,
                (_, source) => source == field || pairing != Pairing::Same,
            };
            ensure!(
                is_meant,
                "the combiner moves the fields, so field {} is not what the reducer expects: {CURE}",
                field + 1
            );
        }
        Ok(())
    }
}

fn needs_every_value(summary: &Summary) -> bool {
    matches!(summary, Summary::CountDistinct | Summary::Unique)
}

/// Whether that summary of what each task printed may depend on no more than the records.
fn completes(summary: &Summary, field: Holds, keeps_values: bool) -> bool {
    use Summary::*;
    match (summary, field) {
        (Count | Mean | Variance | Deviation | Quantile(_) | Mode, _) => false,
        (_, Holds::Unknown) => keeps_values || !needs_every_value(summary),
        (_, Holds::Nothing) => true,
        (_, Holds::Bystander) | (CountDistinct | Unique, Holds::Result(_)) => false,
        (_, Holds::Key) => !matches!(summary, Sum | Collect),
        (Top(wanted), Holds::Result(Top(kept))) | (Bottom(wanted), Holds::Result(Bottom(kept))) => {
            wanted <= kept
        }
        (_, Holds::Result(result)) => {
            let pair = (summary, result);
            summary == result
                || matches!(
                    pair,
                    (Sum, Count)
                        | (Max, Top(_))
                        | (Top(1), Max)
                        | (Min, Bottom(_))
                        | (Bottom(1), Min)
                )
        }
    }
}
