//! `mr-map`.

use anyhow::Result;
use clap::{ArgGroup, ArgMatches, Parser, value_parser};
use itertools::Itertools;

use super::Tool;
use super::options::{ExecArgs, InputArgs, OutputArgs, ResourceArgs, parse_size};
use crate::expr::{Expression, Variable};
use crate::record::{FieldList, Usage};
use crate::tools::map::{Column, Exec, Map, Tokens};

const EXAMPLES: &str = r#"Examples:
  mr-map -f 4,3,5 employees.tsv
  mr-map --where '$5 > 50000 && $4 == "Female"' employees.tsv
  mr-map -H -f name -e 'monthly=round($salary / 12, 2)' staff.csv
  mr-map --words books/ | mr-reduce --count
  mr-map --regex '^(?<ip>\S+) .*" (?<status>\d+) ' --where '$status >= 500' -f ip logs/
  mr-map --exec ./mapper.py --split 8M big.log"#;

const EXPRESSIONS: &str = r#"Expressions:
  Values     $3 $name ${long name} $0 12.5 "text" NAME
  Operators  + - * / %  == != < <= > >=  && || !  ~ /re/  !~ /re/  in ("a", "b")
  Text       lower upper trim len substr replace part concat md5 text
  Numbers    abs round floor ceil min max log log2 log10 exp sqrt pow fixed num
  Other      if(test, a, b) time(text, format) date(seconds, format)
             file() line() offset() position() tokens()
  == compares fields as text unless the other side is a number;
  < compares them as numbers unless the other side is text."#;

/// Pick, filter and compute fields. The steps run in the order in which they are listed here.
#[derive(Parser)]
#[command(
    name = Self::NAME,
    version,
    args_override_self = true,
    before_help = EXAMPLES,
    after_help = EXPRESSIONS,
    group = ArgGroup::new("steps").multiple(true).conflicts_with("exec"),
)]
pub struct MapArgs {
    /// The groups of RE become the fields, and named groups name them
    #[arg(long, value_name = "RE", allow_hyphen_values = true, group = "steps")]
    regex: Option<String>,
    /// Drop the lines that --regex does not match, which are otherwise bad records
    #[arg(long, requires = "regex")]
    only_matching: bool,
    /// One record for each token of the line
    #[arg(long, group = "steps", conflicts_with = "explode")]
    words: bool,
    /// One record for each token of FIELD, with the other fields kept
    #[arg(long, value_name = "FIELD", group = "steps")]
    explode: Option<String>,
    /// Tokens are the matches of RE [default: runs of non-blanks]
    #[arg(long, value_name = "RE", allow_hyphen_values = true, group = "steps")]
    token: Option<String>,
    /// N neighbouring tokens to a record, as N fields
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1000), group = "steps")]
    ngram: Option<u16>,
    /// Keep a record that has too few tokens, with empty fields for them
    #[arg(long, group = "steps")]
    keep_empty: bool,
    /// Keep the records for which EXPR holds; repeats
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true, group = "steps")]
    conditions: Vec<String>,
    /// Output these fields, such as 4,3,5 or 2- or name,age; repeats
    #[arg(short, long, value_name = "LIST", allow_hyphen_values = true, group = "steps")]
    fields: Vec<FieldList>,
    /// Output a computed field; repeats, in order with -f
    #[arg(short, long, value_name = "[NAME=]EXPR", allow_hyphen_values = true, group = "steps")]
    expr: Vec<String>,
    /// Give NAME a value in expressions; repeats
    #[arg(short, long, value_name = "NAME=VALUE", group = "steps")]
    var: Vec<Variable>,
    /// Write a header, although the input has none
    #[arg(long, group = "steps", conflicts_with = "drop_header")]
    add_header: bool,
    #[command(flatten, next_help_heading = "A command as the mapper, in place of the steps")]
    exec: ExecArgs,
    /// Run CMD once for every SIZE bytes of lines, not once for each input
    #[arg(long, value_name = "SIZE", value_parser = parse_size, requires = "exec")]
    split: Option<usize>,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    resources: ResourceArgs,
}

impl Tool for MapArgs {
    const NAME: &'static str = "mr-map";

    fn run(self, matches: &ArgMatches) -> Result<()> {
        let map = self.steps(matches)?;
        let resources = self.resources.start(Self::NAME);
        let input = self.input.options()?;
        let Some(shell) = self.exec.shell() else {
            return map.run(input, &self.output.options()?, &resources);
        };
        let output = self.output.options_for_any_name(Some(&shell.script))?;
        Exec { shell, split: self.split }.run(input, &output, &resources)
    }
}

impl MapArgs {
    /// Expressions are parsed here and not by clap, whose message would repeat them whole.
    fn steps(&self, matches: &ArgMatches) -> Result<Map, Usage> {
        let pattern = |option: &str, source: &Option<String>| {
            let pattern = source.as_deref().map(str::parse).transpose();
            pattern.map_err(|why| Usage(format!("{option}: {why}")))
        };
        let tokens = Tokens {
            field: self.explode.clone(),
            pattern: pattern("--token", &self.token)?,
            ngram: self.ngram.unwrap_or(1).into(),
            keeps_empty: self.keep_empty,
        };
        let has_tokens = self.words
            || self.keep_empty
            || self.explode.is_some()
            || self.token.is_some()
            || self.ngram.is_some();
        let places = |id| matches.indices_of(id).into_iter().flatten();
        let picked = self.fields.iter().cloned().map(Column::Picked).map(Ok);
        let computed = self.expr.iter().map(|x| x.parse().map(Column::Computed));
        let columns =
            (places("fields").zip(picked)).merge_by(places("expr").zip(computed), |a, b| a.0 < b.0);
        let conditions: Vec<Expression> =
            self.conditions.iter().map(|x| x.parse()).try_collect()?;
        // The comma of `{2,3}` is not sought.
        let has_comma = |it: &str| it.split(['{', '}']).step_by(2).any(|part| part.contains(','));
        Ok(Map {
            regex: pattern("--regex", &self.regex)?,
            seeks_commas: self.regex.as_deref().is_some_and(has_comma)
                || conditions.iter().any(|it| it.tests_record_with(has_comma)),
            only_matching: self.only_matching,
            tokens: has_tokens.then_some(tokens),
            conditions,
            columns: columns.map(|(_, column)| column).try_collect()?,
            variables: self.var.clone(),
            adds_header: self.add_header,
            keeps_blank_rows: super::container::is_reducing(),
        })
    }
}
