//! `mr-sort`. GNU sort's meanings own the short flags.

use anyhow::{Error, Result};
use clap::{ArgAction, ArgMatches, Parser, ValueEnum};

use super::options::{InputArgs, OutputArgs, ResourceArgs, parse_separator};
use super::{Silent, Tool};
use crate::format::has_extension;
use crate::output::To;
use crate::record::key::KeyDef;
use crate::tools::sort::{Disorder, Mode, Sort};
use crate::usage;

/// Sort lines, as `LC_ALL=C sort -t TAB` does.
#[derive(Parser)]
#[command(name = Self::NAME, version, args_override_self = true, disable_help_flag = true, disable_version_flag = true, before_help = "\
Examples:
  mr-sort -k2,2nr --head 10 counts.tsv       the ten highest counts
  mr-sort -H -k gender -k salary:nr pay.csv  by named fields, keeping the header on top
  mr-sort -s -k1,1 pairs.tsv                 the order of Hadoop's shuffle
  mr-sort -S 500M -o big.tsv big.tsv         in place, spilling past 500 MiB")]
#[command(mut_arg("delimiter", |arg| arg.short(None)))]
#[command(mut_arg("threads", |arg| arg.visible_alias("parallel")))]
#[command(mut_arg("memory", |arg| arg.visible_alias("buffer-size")))]
#[command(mut_arg("temp_dir", |arg| arg.visible_alias("temporary-directory")))]
pub struct SortArgs {
    /// A key: F[.C][FLAGS][,F[.C][FLAGS]] as in GNU sort, or FIELD:FLAGS for exactly one field; repeats
    #[arg(short, long = "key", value_name = "KEYDEF")]
    keys: Vec<KeyDef>,
    /// Sort the lines as they are, with CHAR between their fields
    #[arg(short = 't', long, value_name = "CHAR", value_parser = parse_separator, conflicts_with_all = ["shape", "delimiter"])]
    field_separator: Option<u8>,
    /// Ignore blanks at the start of a key
    #[arg(short = 'b', long)]
    ignore_leading_blanks: bool,
    /// Treat ASCII lower case as upper case
    #[arg(short = 'f', long)]
    ignore_case: bool,
    /// Compare the numbers that start the keys; +5 and 8e-6 are numbers too
    #[arg(short, long)]
    numeric_sort: bool,
    /// As -n, with inf, nan and hexadecimal; other text comes first
    #[arg(short, long)]
    general_numeric_sort: bool,
    /// Compare sizes such as 2K and 1G
    #[arg(short, long)]
    human_numeric_sort: bool,
    /// Compare the numbers within text, as in version names
    #[arg(short = 'V', long)]
    version_sort: bool,
    /// The long way to ask for -n, -g, -h or -V
    #[arg(long, value_name = "WORD")]
    sort: Option<Word>,
    /// Reverse the order
    #[arg(short, long)]
    reverse: bool,
    /// Keep lines with equal keys in input order
    #[arg(short, long)]
    stable: bool,
    /// Keep only the first of the lines with equal keys
    #[arg(short, long)]
    unique: bool,
    /// Print only the first N lines, and need memory for a few times that many
    #[arg(long, value_name = "N")]
    head: Option<usize>,
    /// Merge inputs that are sorted already
    #[arg(short, long)]
    merge: bool,
    /// Do not sort: name the first line that is out of order, with status 1
    #[arg(short = 'c', group = "checking")]
    check_aloud: bool,
    /// As -c, without the message
    #[arg(short = 'C', group = "checking")]
    check_quietly: bool,
    /// The long way to ask for -c or -C
    #[arg(long, value_name = "HOW", group = "checking", num_args = 0..=1, require_equals = true, default_missing_value = "diagnose-first")]
    check: Option<Check>,
    /// Print help
    #[arg(long, action = ArgAction::Help)]
    help: (),
    /// Print version
    #[arg(long, action = ArgAction::Version)]
    version: (),
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    resources: ResourceArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Word {
    Numeric,
    GeneralNumeric,
    HumanNumeric,
    Version,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Check {
    DiagnoseFirst,
    #[value(alias = "silent")]
    Quiet,
}

impl Tool for SortArgs {
    const NAME: &'static str = "mr-sort";

    fn is_answer(error: &Error) -> bool {
        error.is::<Disorder>()
    }

    fn run(mut self, _: &ArgMatches) -> Result<()> {
        let letters = [
            ('b', self.ignore_leading_blanks),
            ('f', self.ignore_case),
            ('n', self.numeric_sort || self.sort == Some(Word::Numeric)),
            ('g', self.general_numeric_sort || self.sort == Some(Word::GeneralNumeric)),
            ('h', self.human_numeric_sort || self.sort == Some(Word::HumanNumeric)),
            ('V', self.version_sort || self.sort == Some(Word::Version)),
            ('r', self.reverse),
        ];
        let letters: String =
            letters.iter().filter_map(|&(letter, is_given)| is_given.then_some(letter)).collect();
        let is_quiet = self.check_quietly || self.check == Some(Check::Quiet);
        let mode = match (is_quiet || self.check_aloud || self.check.is_some(), self.merge) {
            (true, _) if self.output.output.is_some() || self.head.is_some() => {
                usage!("-c and -C write nothing, so they take no -o or --head")
            }
            (true, _) => Mode::Check,
            (false, true) => Mode::Merge,
            (false, false) => Mode::Sort,
        };
        let mut input = self.input.options()?;
        input.verbatim_separator = self.field_separator;
        // Lines that were not converted on the way in must not be converted on the way out.
        let is_verbatim = self.field_separator.is_some_and(|separator| separator != b'\t');
        if is_verbatim && self.output.output.as_ref().is_some_and(|path| has_extension(path, "csv"))
        {
            self.output.to.get_or_insert(To::Tsv);
        }
        let sort = Sort {
            mode,
            keys: self.keys,
            flags: letters.parse()?,
            is_reversed: self.reverse,
            is_stable: self.stable,
            is_unique: self.unique,
            head: self.head,
        };
        sort.run(input, &self.output.options()?, &self.resources.start(Self::NAME)).map_err(
            |error| {
                if is_quiet && error.is::<Disorder>() { error.context(Silent) } else { error }
            },
        )
    }
}
