//! `mr-join`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgMatches, Parser};

use super::Tool;
use super::options::{InputArgs, OutputArgs, ResourceArgs};
use crate::engine::join::Kind;
use crate::record::FieldList;
use crate::tools::join::Join;
use crate::usage;

/// Follow each record with the other fields of each record of OTHER that has its key.
/// Neither side need be sorted.
#[derive(Parser)]
#[command(name = Self::NAME, version, args_override_self = true, before_help = "\
Examples:
  mr-join --with cities.tsv people.tsv                 on field 1 of both
  mr-join -H -f dept --with depts.csv --with-fields code --left staff.csv
                                                       keeping staff with an unknown dept
  mr-join --with stop-words.txt --anti words.txt       the words that are not in the list")]
pub struct JoinArgs {
    /// The file or folder to look keys up in; it is read with the same input options
    #[arg(long, value_name = "OTHER", value_hint = clap::ValueHint::AnyPath)]
    with: PathBuf,
    /// The fields of the key [default: 1]
    #[arg(short, long, value_name = "LIST")]
    fields: Vec<FieldList>,
    /// The fields of the key in OTHER [default: its first, as many as -f has]
    #[arg(long, value_name = "LIST")]
    with_fields: Vec<FieldList>,
    /// Also print the records that have no match, with empty fields for OTHER
    #[arg(long, group = "kind")]
    left: bool,
    /// As --left, and lastly the records of OTHER that have no match
    #[arg(long, group = "kind")]
    full: bool,
    /// Print, as they are, the records that have a match
    #[arg(long, group = "kind")]
    semi: bool,
    /// Print, as they are, the records that have no match
    #[arg(long, group = "kind")]
    anti: bool,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    resources: ResourceArgs,
}

/// Such as `1.1,2.2` or `0,2.3`.
fn is_format_of_gnu_join(text: &str) -> bool {
    let is_field = |item: &str| match item.split_once('.') {
        Some((file, field)) => matches!(file, "1" | "2") && field.parse::<u32>().is_ok(),
        None => item == "0",
    };
    text.contains([',', ' ']) && text.split([',', ' ']).all(is_field)
}

impl Tool for JoinArgs {
    const NAME: &'static str = "mr-join";

    fn run(self, _: &ArgMatches) -> Result<()> {
        if let Some(format) = self.output.output.as_ref().and_then(|path| path.to_str())
            && is_format_of_gnu_join(format)
        {
            usage!(
                "-o names a file (write ./{format} for that): pick fields with mr-map -f afterwards"
            );
        }
        let kinds = [
            (self.left, Kind::Left),
            (self.full, Kind::Full),
            (self.semi, Kind::Semi),
            (self.anti, Kind::Anti),
        ];
        let join = Join {
            kind: kinds
                .into_iter()
                .find(|(is_given, _)| *is_given)
                .map_or(Kind::Inner, |(_, kind)| kind),
            other: self.with,
            fields: FieldList::joined(&self.fields),
            other_fields: FieldList::joined(&self.with_fields),
        };
        join.run(self.input.options()?, &self.output.options()?, &self.resources.start(Self::NAME))
    }
}
