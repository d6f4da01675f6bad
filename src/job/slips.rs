//! Uses of our own filters as steps that would give a wrong result in silence.

use std::path::Path;

use anyhow::{Result, bail};

use super::task::OUR_TOOLS;
use super::{Chain, Step};

/// The setting under which Hadoop cuts no file into splits.
pub const WHOLE_FILES: &str = "mapreduce.input.fileinputformat.split.minsize=9223372036854775807";

const NEED_EVERY_RECORD: [&str; 7] =
    ["--count", "--mean", "--median", "--mode", "--quantile", "--stdev", "--var"];
const NEED_EVERY_VALUE: [&str; 2] = ["--count-distinct", "--unique"];
#[rustfmt::skip]
const OTHER_SUMMARIES: [&str; 10] = [
    "--bottom", "--collect", "--first", "--last", "--max", "--max-text", "--min", "--min-text",
    "--sum", "--top",
];

/// The options of a command, if its program is one of `tools`.
fn options<'a>(words: &'a [String], tools: &[&str]) -> Option<Vec<&'a str>> {
    let is_ours = tools.iter().any(|tool| Path::new(&words[0]).ends_with(tool));
    is_ours.then(|| words[1..].iter().filter_map(|word| word.split('=').next()).collect())
}

/// The option by which one of our tools takes its first lines for something else than records.
fn top_option(words: &[String]) -> Option<&str> {
    let is_top = |option: &&str| ["-H", "--header", "--drop-header", "--skip"].contains(option);
    options(words, &OUR_TOOLS)?.into_iter().find(is_top)
}

/// Whether a mapper looks for a header or a title, which only a file's first split would have.
pub fn needs_whole_files(mapper: &str) -> bool {
    Chain::parse(mapper).is_ok_and(|chain| chain.commands.iter().any(|it| top_option(it).is_some()))
}

/// Where a step starts with `mr-reduce` on plain records: its options, with the default summary.
fn plain_summaries(step: &Step) -> Option<Vec<&str>> {
    let mut options = options(step.commands().first()?, &["mr-reduce"])?;
    let has = |names: &[&str]| options.iter().any(|option| names.contains(option));
    if has(&["--partial", "--merge"]) {
        return None;
    } else if !(has(&NEED_EVERY_RECORD) || has(&NEED_EVERY_VALUE) || has(&OTHER_SUMMARIES)) {
        options.push("--count");
    }
    Some(options)
}

pub fn check_steps(combiner: Option<&Step>, reducer: &Step) -> Result<()> {
    let firsts = combiner.into_iter().chain([reducer]).filter_map(|step| step.commands().first());
    if let Some(option) = firsts.filter_map(|words| top_option(words)).next() {
        bail!(
            "{option} would lose a record, as no header reaches a combiner or a reducer: give \
             it fields by number, and the mapper --drop-header"
        );
    }
    let (Some(first), Some(last)) = (combiner.and_then(plain_summaries), plain_summaries(reducer))
    else {
        return Ok(());
    };
    let keeps_values = !first.iter().any(|it| NEED_EVERY_VALUE.contains(it) || *it == "--collect");
    let is_spoilt = |it: &&str| {
        NEED_EVERY_RECORD.contains(it) || (NEED_EVERY_VALUE.contains(it) && !keeps_values)
    };
    match last.into_iter().find(is_spoilt) {
        Some(option) => bail!(
            "the reducer would take {option} of the combiner's results, not of the records: leave \
             out -combiner, or end the mapper with mr-reduce --partial and give the reducer --merge"
        ),
        None => Ok(()),
    }
}
