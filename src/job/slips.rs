//! Uses of our own filters as steps that would give a wrong result in silence.

use std::env;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::classes::looks_like_class;
use super::{Args, Chain};
use crate::exec::OurCommand;
use crate::record::notices;

/// The setting under which Hadoop cuts no file into splits.
pub const WHOLE_FILES: &str = "mapreduce.input.fileinputformat.split.minsize=9223372036854775807";

/// Other programs that pass a header on. Any else may well drop it.
const KEEP_LINES: [&str; 4] = ["cat", "cut", "sort", "tr"];

/// None where the step is absent or a class; running it will report one that cannot be parsed.
pub fn commands(step: &Option<String>) -> Vec<Vec<String>> {
    let texts = step.iter().filter(|text| !looks_like_class(text));
    texts.flat_map(|text| Chain::parse(text)).flat_map(|chain| chain.commands).collect()
}

/// The partitioner ends the mapper's chain.
fn mapping(args: &Args) -> Vec<Vec<String>> {
    [&args.mapper, &args.partitioner].into_iter().flat_map(commands).collect()
}

fn ours(chain: &[Vec<String>]) -> impl Iterator<Item = OurCommand<'_>> {
    chain.iter().filter_map(|words| OurCommand::of(words))
}

fn reads_header(command: OurCommand, args: &Args) -> bool {
    command.reads_header(args.cmdenv.iter().any(|setting| setting == "MR_HEADER=1"))
}

fn takes_top(command: OurCommand, args: &Args) -> bool {
    reads_header(command, args) || command.skips_lines()
}

/// Whether a map task looks for a header or a title, which only a file's first split would have, or
/// counts from the top of a file.
pub fn needs_whole_files(args: &Args) -> bool {
    let counts = |word: &String| word.contains("line()") || word.contains("offset()");
    ours(&[mapping(args), commands(&args.combiner)].concat())
        .any(|command| takes_top(command, args) || command.arguments.iter().any(counts))
}

/// Whether the commands surely print a header.
fn print_header(chain: &[Vec<String>], args: &Args) -> bool {
    let decide = |words: &Vec<String>| match OurCommand::of(words) {
        None => (!KEEP_LINES.contains(&&words[0][..])).then_some(false),
        Some(command) if command.has("--add-header") => Some(true),
        Some(command) if reads_header(command, args) => Some(!command.has("--drop-header")),
        Some(command) => command.skips_lines().then_some(false),
    };
    chain.iter().rev().find_map(decide).unwrap_or(false)
}

/// A cluster's tasks inherit no variables, so those that our tools obey must be part of the job.
pub fn adopt_variables(args: &mut Args) {
    if let Some(spellings) = env::var("MR_MISSING").ok().filter(|it| !it.is_empty()) {
        args.cmdenv.insert(0, format!("MR_MISSING={spellings}"));
    }
    let mapping = mapping(args);
    if env::var_os("MR_HEADER").is_some_and(|value| value == "1")
        && !ours(&mapping).any(|command| takes_top(command, args) || command.has("--no-header"))
    {
        let why = "MR_HEADER does not reach a job: if the input has a header, start the mapper with mr-map --drop-header";
        notices::add(why.into());
    }
}

pub fn check_steps(args: &Args) -> Result<()> {
    let (mapping, combiner, reducer) =
        (mapping(args), commands(&args.combiner), commands(&args.reducer));
    let mut firsts = [&combiner, &reducer].into_iter().filter_map(|it| OurCommand::of(it.first()?));
    ensure!(
        !firsts.any(|command| takes_top(command, args)),
        "no header reaches a combiner or a reducer, so a record would be taken for it: give it \
         --no-header and fields by number, and the mapper --drop-header or --skip"
    );
    let reducers = || args.properties().and_then(|all| args.reducer_count(&all)).unwrap_or(1);
    ensure!(
        !print_header(&mapping, args) || reducers() == 0,
        "the header that the mapper prints would be shuffled as a record: give its last command \
         --drop-header, in place of -H"
    );
    let mut lasts =
        [&mapping, &combiner, &reducer].into_iter().filter_map(|it| OurCommand::of(it.last()?));
    ensure!(
        !lasts.any(OurCommand::prints_binary),
        "a step must print lines: for --compress, write -D mapreduce.output.fileoutputformat.compress=true; \
         for --to seq, -outputformat SequenceFileOutputFormat"
    );
    let early = ours(&mapping).chain(ours(&combiner)).flat_map(OurCommand::written_files);
    let late = ours(&reducer).flat_map(OurCommand::written_files);
    if let Some(path) =
        early.chain(late.filter(|path| Path::new(path).is_relative() || reducers() > 1)).next()
    {
        bail!(
            "{path} would be thrown away, or replaced by another task's: run the command from a \
             script, with a full path that has $mapreduce_task_id in it"
        );
    }
    Ok(())
}
