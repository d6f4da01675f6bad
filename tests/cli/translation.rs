//! Runs the tables of `docs/translation.md` against the real programs.

use itertools::Itertools;

use crate::sandbox::Sandbox;

const PAGE: &str = include_str!("../../docs/translation.md");

/// What the page says that its commands assume.
const SETUP: &str = r#"cp "$DATA"/bonuses.tsv .; exec <"$DATA"/employees.tsv
    awk() { command awk -F '\t' -v OFS='\t' "$@"; }
    sort() { command sort -t $'\t' "$@"; }
    join() { command join -t $'\t' "$@"; }"#;

/// Runs a cell that is one span of code.
fn output(cell: &str) -> Option<bstr::BString> {
    let command = cell.strip_prefix('`')?.strip_suffix('`')?.replace(r"\|", "|");
    Some(Sandbox::new().output(&format!("{SETUP}\n{command}")))
}

#[test]
fn our_commands_print_what_theirs_do() {
    let rows = PAGE.lines().filter_map(|line| line.strip_prefix("| ")?.strip_suffix(" |"));
    let mut compared = 0;
    for row in rows {
        let (theirs, ours) = row.split(" | ").map(output).collect_tuple().unwrap();
        assert!(ours.as_ref().is_none_or(|ours| !ours.is_empty()), "{row}");
        if theirs.is_some() {
            assert_eq!(ours, theirs, "{row}");
            compared += 1;
        }
    }
    assert!(compared > 0);
}
