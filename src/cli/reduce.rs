//! `mr-reduce`.

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches, CommandFactory, FromArgMatches, Parser};

use super::Tool;
use super::options::{InputArgs, OutputArgs, ResourceArgs};
use crate::engine::group::{Form, Summary};
use crate::exec::OurCommand;
use crate::record::{FieldList, Number};
use crate::tools::reduce::{Asked, Key, Reduce};
use crate::usage;

/// Summarise the records of each key. The input need not be sorted.
#[derive(Parser)]
#[command(name = Self::NAME, version, args_override_self = true, args = summary_args(), before_help = "\
Examples:
  mr-reduce --count words.txt                          how often each line or key occurs
  mr-reduce -g 4 --count --max 5 --mean 5 staff.tsv    three summaries for each value of field 4
  mr-reduce -H -g city --median rain --mode sky a.csv  by named fields
  mr-reduce --all --sum 2 --quantile 2:0.5,0.99        one line for the whole input
  mr-reduce -g 4,6 --top 5:3 staff.tsv                 each group's three highest records
  mr-reduce --mean 2 --partial a.tsv | mr-reduce --mean 2 --merge")]
pub struct ReduceArgs {
    /// The fields of the key [default: 1]
    #[arg(short, long, value_name = "LIST")]
    group: Vec<FieldList>,
    /// All records are one group, with no key
    #[arg(long, conflicts_with = "group")]
    all: bool,
    /// Each run of equal keys is a group, as in uniq; streams
    #[arg(long)]
    adjacent: bool,
    /// Print states for --merge, in place of results
    #[arg(long)]
    partial: bool,
    /// Read what --partial printed, given the same -g and summaries
    #[arg(long)]
    merge: bool,
    /// Between the values of --collect and --unique
    #[arg(long, value_name = "TEXT", default_value = ",", allow_hyphen_values = true)]
    values_delimiter: String,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    resources: ResourceArgs,
}

/// What follows a summary's option.
enum Takes {
    Nothing,
    Fields(Summary),
    Shares,
    Limit(fn(usize) -> Summary),
}

fn summaries() -> [(&'static str, Takes, &'static str); 19] {
    use Summary::*;
    use Takes::Fields;
    let half = Number::Small { units: 5, scale: 1 };
    [
        ("count", Takes::Nothing, "The number of records"),
        ("sum", Fields(Sum), "The exact total"),
        ("mean", Fields(Mean), "The arithmetic mean"),
        ("min", Fields(Min), "The least number, as it was written"),
        ("max", Fields(Max), "The greatest number, as it was written"),
        ("var", Fields(Variance), "The sample variance"),
        ("stdev", Fields(Deviation), "The sample standard deviation"),
        ("median", Fields(Quantile(half)), "The middle number, or halfway between two"),
        ("quantile", Takes::Shares, "Exact quantiles, interpolated; each P is from 0 to 1"),
        ("first", Fields(First), "The value in the first record"),
        ("last", Fields(Last), "The value in the last record"),
        ("min-text", Fields(MinText), "The least value, by its bytes"),
        ("max-text", Fields(MaxText), "The greatest value, by its bytes"),
        ("mode", Fields(Mode), "The commonest value; the earliest wins a tie"),
        ("count-distinct", Fields(CountDistinct), "The number of different values"),
        ("collect", Fields(Collect), "All the values, in order of arrival"),
        ("unique", Fields(Unique), "The different values, in order of arrival"),
        (
            "top",
            Takes::Limit(Top),
            "In place of summaries: the N whole records with the highest number",
        ),
        ("bottom", Takes::Limit(Bottom), "As --top, with the lowest"),
    ]
}

fn summary_args() -> impl Iterator<Item = Arg> {
    summaries().into_iter().map(|(name, takes, help)| {
        let arg = Arg::new(name).long(name).help(help).action(ArgAction::Append);
        match takes {
            Takes::Nothing => arg.num_args(0).default_missing_value(""),
            Takes::Fields(_) => arg.value_name("LIST"),
            Takes::Shares => arg.value_name("FIELD:P,..."),
            Takes::Limit(_) => arg.value_name("FIELD:N"),
        }
        .help_heading("Summaries (printed in the order given; default --count)")
    })
}

fn quantile(text: &str) -> Option<(Summary, String)> {
    let share = Number::parse(text.as_bytes().into()).ok()?;
    let word = format!("q{}", Number::from(share.to_big().normalized()));
    (Number::ZERO..=Number::from(1)).contains(&share).then_some((Summary::Quantile(share), word))
}

fn parse_asked(name: &'static str, takes: &Takes, value: &str) -> Result<Asked> {
    let (before, after) = value.rsplit_once(':').unwrap_or((value, ""));
    let (fields, summaries) = match takes {
        Takes::Nothing => (None, vec![(Summary::Count, name.into())]),
        Takes::Fields(summary) => (Some(value), vec![(summary.clone(), name.replace('-', "_"))]),
        Takes::Shares => match after.split(',').map(quantile).collect() {
            Some(quantiles) => (Some(before), quantiles),
            None => usage!(
                "--quantile takes a field and shares from 0 to 1, such as 3:0.5,0.99, not {value:?}"
            ),
        },
        Takes::Limit(summary) => match after.trim().parse() {
            Ok(limit @ 1..) => (Some(before), vec![(summary(limit), format!("{name}{limit}"))]),
            _ => usage!(
                "--{name} takes a field and a number of records, such as 3:10, not {value:?}"
            ),
        },
    };
    Ok(Asked { option: name, fields: fields.map(str::parse).transpose()?, summaries })
}

/// The summary options, in the order given.
fn asked(matches: &ArgMatches) -> Result<Vec<Asked>> {
    let (known, mut given) = (summaries(), Vec::new());
    for (name, takes, _) in &known {
        let indices = matches.indices_of(name).into_iter().flatten();
        let values = matches.get_many::<String>(name).into_iter().flatten();
        given.extend(indices.zip(values).map(|(index, value)| (index, *name, takes, &value[..])));
    }
    given.sort_by_key(|(index, ..)| *index);
    if given.is_empty() {
        given.push((0, "count", &Takes::Nothing, ""));
    } else if given.len() > 1
        && given.iter().any(|(_, _, takes, _)| matches!(takes, Takes::Limit(_)))
    {
        usage!("--top and --bottom print whole records, so they take no other summary");
    }
    given.into_iter().map(|(_, name, takes, value)| parse_asked(name, takes, value)).collect()
}

impl ReduceArgs {
    /// What a command asks for, if it is `mr-reduce` with sound options.
    pub fn of_command(words: &[String]) -> Option<Reduce> {
        OurCommand::of(words).filter(|command| command.tool == Self::NAME)?;
        let matches = Self::command().try_get_matches_from(words).ok()?;
        Self::from_arg_matches(&matches).ok()?.reduce(&matches).ok()
    }

    fn reduce(&self, matches: &ArgMatches) -> Result<Reduce> {
        if self.values_delimiter.contains(['\t', '\n', '\r']) {
            usage!(
                "--values-delimiter stands within a field, so it cannot hold a TAB or a line ending"
            );
        }
        let form = |has_states| {
            if has_states { Form::States } else { Form::Plain }
        };
        Ok(Reduce {
            key: match FieldList::joined(&self.group) {
                _ if self.all => Key::None,
                list => list.map_or(Key::Default, Key::Fields),
            },
            asked: asked(matches)?,
            is_adjacent: self.adjacent,
            reads: form(self.merge),
            writes: form(self.partial),
            values_delimiter: self.values_delimiter.clone().into_bytes(),
        })
    }
}

impl Tool for ReduceArgs {
    const NAME: &'static str = "mr-reduce";

    fn run(self, matches: &ArgMatches) -> Result<()> {
        self.reduce(matches)?.run(
            self.input.options()?,
            &self.output.options()?,
            &self.resources.start(Self::NAME),
        )
    }
}
