//! Uses of our own filters as steps that would give a wrong result in silence.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::task::OUR_TOOLS;
use super::{Args, Chain};

/// The setting under which Hadoop cuts no file into splits.
pub const WHOLE_FILES: &str = "mapreduce.input.fileinputformat.split.minsize=9223372036854775807";

const NEED_EVERY_RECORD: [&str; 7] =
    ["--count", "--mean", "--median", "--mode", "--quantile", "--stdev", "--var"];
const NEED_EVERY_VALUE: [&str; 2] = ["--count-distinct", "--unique"];

/// None where the step is absent; running it will report one that cannot be parsed.
fn commands(step: &Option<String>) -> Vec<Vec<String>> {
    step.iter().flat_map(|text| Chain::parse(text)).flat_map(|chain| chain.commands).collect()
}

/// The options of a command, if its program is one of `tools`.
fn options<'a>(words: &'a [String], tools: &[&str]) -> Option<Vec<&'a str>> {
    let is_ours = tools.iter().any(|tool| Path::new(&words[0]).ends_with(tool));
    is_ours.then(|| words[1..].iter().filter_map(|word| word.split('=').next()).collect())
}

/// Whether it is one of our tools, and takes its first line for a header.
fn reads_header(words: &[String], args: &Args) -> bool {
    let is_header = |option: &&str| {
        let flags = option.strip_prefix('-').unwrap_or_default().trim_start_matches(['q', 'w']);
        flags.starts_with('H') || ["--header", "--drop-header"].contains(option)
    };
    let is_default = args.cmdenv.iter().any(|setting| setting == "MR_HEADER=1");
    options(words, &OUR_TOOLS).is_some_and(|options| {
        (is_default || options.iter().any(is_header)) && !options.contains(&"--no-header")
    })
}

/// Whether a map task looks for a header or a title, which only a file's first split would have.
pub fn needs_whole_files(args: &Args) -> bool {
    [&args.mapper, &args.partitioner, &args.combiner].into_iter().flat_map(commands).any(|words| {
        reads_header(&words, args)
            || options(&words, &OUR_TOOLS).is_some_and(|options| options.contains(&"--skip"))
    })
}

/// For `mr-reduce` on plain records: its options, with the default summary.
fn plain_summaries(words: Option<&Vec<String>>) -> Option<Vec<&str>> {
    let mut options = options(words?, &["mr-reduce"])?;
    let is_of_key = |option: &&str| ["--adjacent", "--all", "--group"].contains(option);
    if options.iter().any(|option| ["--partial", "--merge"].contains(option)) {
        return None;
    } else if options.iter().all(|option| !option.starts_with("--") || is_of_key(option)) {
        options.push("--count");
    }
    Some(options)
}

pub fn check_steps(args: &Args) -> Result<()> {
    let steps = [&args.combiner, &args.reducer].map(commands);
    let firsts = steps.each_ref().map(|step| step.first());
    ensure!(
        !firsts.iter().flatten().any(|words| reads_header(words, args)),
        "no header reaches a combiner or a reducer, so a record would be taken for it: give it \
         --no-header and fields by number, and the mapper --drop-header"
    );
    let [Some(first), Some(last)] = firsts.map(plain_summaries) else {
        return Ok(());
    };
    // With `-g 1,2`, each different value of field 2 still reaches the reducer.
    let groups_by_value = first.iter().any(|word| word.contains(','))
        && !first.iter().any(|option| NEED_EVERY_VALUE.contains(option));
    let is_spoilt = |it: &&str| {
        NEED_EVERY_RECORD.contains(it) || (NEED_EVERY_VALUE.contains(it) && !groups_by_value)
    };
    match last.into_iter().find(is_spoilt) {
        Some(option) => bail!(
            "the reducer would take {option} of the combiner's results, not of the records: leave \
             out -combiner, or end the mapper with mr-reduce --partial and give the reducer --merge"
        ),
        None => Ok(()),
    }
}
