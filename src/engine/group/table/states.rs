//! Checks the lines that `--merge` reads.

use super::Table;
use crate::engine::group::STATE_VERSION;
use crate::engine::group::line::{EMPTY_STATE, parse_count};
use crate::record::{Faults, Problem, Row, Rows, excerpt};

impl Table<'_> {
    pub(super) fn check_states(&mut self, rows: &mut Rows, faults: &mut Faults) {
        rows.drop_empty_lines();
        for row in rows.iter() {
            if let Err((field, problem)) = self.check_line(rows, row) {
                faults.add(row, field, Problem::Other(problem));
            }
        }
        rows.drop_faulty(faults);
    }

    fn check_line(&mut self, rows: &Rows, row: Row) -> Result<(), (Option<usize>, String)> {
        let (plan, at) = (self.plan, self.plan.signature_field());
        let field = |field: usize| rows.field(row, field).bytes();
        if row.width() <= at || field(at) != plan.request.signature {
            return Err((None, mismatch(&plan.request.signature, (0..row.width()).map(field))));
        }
        // Hadoop adds a TAB to a line that is all key.
        let (wanted, found) = (plan.state_of.len(), row.width() - at - 1);
        if found < wanted || (at + 1 + wanted..row.width()).any(|extra| !field(extra).is_empty()) {
            return Err((None, format!("the number of states is {found}, not {wanted}")));
        }
        for (index, (state_field, &column)) in (at + 1..).zip(&plan.state_of).enumerate() {
            let (state, is_repeat) = (rows.field(row, state_field), plan.is_repeat(index));
            if state.bytes() != EMPTY_STATE && (is_repeat || !self.columns[column].accepts(state)) {
                return Err((Some(state_field), "the state is damaged".into()));
            }
        }
        Ok(())
    }
}

/// Why a line with these fields lacks the `wanted` signature.
fn mismatch<'a>(wanted: &[u8], mut fields: impl Iterator<Item = &'a [u8]>) -> String {
    let version = |field: &'a [u8]| {
        let (version, _) = bstr::ByteSlice::split_once_str(field.strip_prefix(b"mr")?, ":")?;
        parse_count(version).map(|version| (version, field))
    };
    match fields.find_map(version) {
        None => "--merge reads what --partial prints, and this is no such line".into(),
        Some((_, found)) if found == wanted => "the key has the wrong number of fields".into(),
        Some((version, _)) if version > STATE_VERSION => {
            format!("these states are of version {version}, which needs a later release")
        }
        Some((_, found)) => format!(
            "these states are for {}, not {} (give --merge the -g and the summaries that --partial had)",
            excerpt(found),
            excerpt(wanted)
        ),
    }
}
