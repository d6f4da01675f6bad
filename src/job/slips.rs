//! Uses of our own filters as steps that would give a wrong result in silence.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::classes::looks_like_class;
use super::{Args, Chain};
use crate::exec::{our_arguments, written_files};

/// The setting under which Hadoop cuts no file into splits.
pub const WHOLE_FILES: &str = "mapreduce.input.fileinputformat.split.minsize=9223372036854775807";

/// None where the step is absent; running it will report one that cannot be parsed.
pub fn commands(step: &Option<String>) -> Vec<Vec<String>> {
    step.iter().flat_map(|text| Chain::parse(text)).flat_map(|chain| chain.commands).collect()
}

/// The options of a command, if it is one of our tools.
fn options(words: &[String]) -> impl Iterator<Item = &str> {
    our_arguments(words).into_iter().flatten().filter_map(|word| word.split('=').next())
}

fn has_option(words: &[String], wanted: &str) -> bool {
    options(words).any(|option| option == wanted)
}

/// Whether it is one of our tools, and takes its first line for a header.
fn reads_header(words: &[String], args: &Args) -> bool {
    let is_header = |option: &str| {
        let flags = option.strip_prefix('-').unwrap_or_default().trim_start_matches(['q', 'w']);
        flags.starts_with('H') || ["--header", "--drop-header"].contains(&option)
    };
    let is_default = our_arguments(words).is_some()
        && args.cmdenv.iter().any(|setting| setting == "MR_HEADER=1");
    (is_default || options(words).any(is_header)) && !has_option(words, "--no-header")
}

/// Whether a map task looks for a header or a title, which only a file's first split would have, or
/// counts from the top of a file.
pub fn needs_whole_files(args: &Args) -> bool {
    let counts = |word: &String| word.contains("line()") || word.contains("offset()");
    [&args.mapper, &args.partitioner, &args.combiner].into_iter().flat_map(commands).any(|words| {
        reads_header(&words, args)
            || has_option(&words, "--skip")
            || our_arguments(&words).into_iter().flatten().any(counts)
    })
}

/// Whether the commands surely print a header. Another program may well drop it.
fn print_header(chain: &[Vec<String>], args: &Args) -> bool {
    let keeps_top = |words: &&Vec<String>| {
        our_arguments(words).is_some()
            && !has_option(words, "--drop-header")
            && (reads_header(words, args) || !has_option(words, "--skip"))
    };
    chain.iter().rev().take_while(keeps_top).any(|words| reads_header(words, args))
}

pub fn check_steps(args: &Args) -> Result<()> {
    let [mapper, partitioner, combiner, reducer] =
        [&args.mapper, &args.partitioner, &args.combiner, &args.reducer].map(commands);
    ensure!(
        ![combiner.first(), reducer.first()]
            .iter()
            .flatten()
            .any(|words| reads_header(words, args)),
        "no header reaches a combiner or a reducer, so a record would be taken for it: give it \
         --no-header and fields by number, and the mapper --drop-header"
    );
    // A class as the partitioner is no part of the mapper's chain.
    let is_class = |words: &Vec<String>| looks_like_class(&words.join(" "));
    let mapping = Vec::from_iter(mapper.into_iter().chain(partitioner).filter(|it| !is_class(it)));
    let reducers = || args.properties().and_then(|all| args.reducer_count(&all)).unwrap_or(1);
    ensure!(
        !print_header(&mapping, args) || reducers() == 0,
        "the header that the mapper prints would be shuffled as a record: give its last command \
         --drop-header, in place of -H"
    );
    let mut lost = mapping.iter().chain(&combiner).flat_map(|words| written_files(words)).chain(
        (reducer.iter().flat_map(|words| written_files(words)))
            .filter(|(_, path)| Path::new(path).is_relative() || reducers() > 1),
    );
    if let Some((option, path)) = lost.next() {
        bail!(
            "the file of {option} {path} would be thrown away, or replaced by another task's: \
             from a script, write it as $mapreduce_task_output_dir/NAME-$mapreduce_task_id"
        );
    }
    Ok(())
}
