//! `mr-partition`.

use anyhow::{Context, Result};
use clap::{ArgMatches, Parser};

use super::Tool;
use super::options::{ExecArgs, InputArgs, OutputArgs, ResourceArgs};
use crate::engine::route::{Bounds, Hash, MAX_PARTS};
use crate::expr::{Expression, Variable};
use crate::record::{FieldList, Usage};
use crate::tools::partition::{Partition, Scheme, Strategy};
use crate::usage;

/// Fan records out to part files, or to a command for each part.
#[derive(Parser)]
#[command(name = Self::NAME, version, args_override_self = true, before_help = "\
Examples:
  mr-partition -n 16 -o out pairs.tsv
      16 files, by Hadoop's hash of field 1
  mr-partition -f 2 --range 20,30 -o out --exec 'mr-reduce --max 3' staff.tsv
      three age bands, each through its own reducer
  mr-partition -H -f country --by-value -o out sales.csv
      a folder for each country, as Hive, Spark and DuckDB read them
  mr-partition -n 8 --total-order -k2,2n -o out --exec 'mr-sort -k2,2n' big.tsv
      parts that are sorted when read one after another
  mr-partition -n 8 --report pairs.tsv
      write nothing, and show how even the parts would be")]
#[command(mut_arg("output", |arg| arg.value_name("DIR").help("The folder to write; it appears whole or not at all")))]
#[command(mut_arg("exec", |arg| arg.help("Pipe each partition through its own CMD, with its number in MR_PARTITION")))]
pub struct PartitionArgs {
    /// The number of partitions
    #[arg(short = 'n', long = "parts", value_name = "N", value_parser = parse_count)]
    count: Option<u32>,
    /// The key's fields, by number or name [default: 1]
    #[arg(short, long, value_name = "LIST", allow_hyphen_values = true)]
    fields: Option<FieldList>,
    #[command(flatten)]
    exec: ExecArgs,
    /// Write no files: print each record behind its partition number and a TAB
    #[arg(long, conflicts_with_all = ["output", "exec", "by_value"])]
    tag: bool,
    #[command(flatten)]
    strategy: StrategyArgs,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    output: OutputArgs,
    /// Start the files' names with STEM, in place of "part"
    #[arg(long, value_name = "STEM", value_parser = parse_stem, requires = "output")]
    prefix: Option<String>,
    /// A stem for each part's name, such as young,mid,old
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = parse_stem, conflicts_with_all = ["prefix", "by_value"])]
    names: Vec<String>,
    /// Replace a folder that holds a job's output, once the new one is complete
    #[arg(long, requires = "output")]
    overwrite: bool,
    #[command(flatten)]
    resources: ResourceArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Strategy (by default, a hash of the key)")]
struct StrategyArgs {
    /// Which of Hadoop's hashes [default: text]
    #[arg(long, value_name = "KIND", ignore_case = true, hide_possible_values = false, conflicts_with_all = ["range", "index", "by_value"])]
    hash: Option<Hash>,
    /// The first of these bounds that the key does not exceed, else the last partition
    #[arg(
        long,
        value_name = "B1,B2,...",
        group = "strategy",
        allow_hyphen_values = true
    )]
    range: Option<Bounds>,
    /// The first rule that holds; other records are hashed over the remaining partitions; repeats
    #[arg(
        long,
        value_name = "EXPR",
        group = "strategy",
        allow_hyphen_values = true
    )]
    rule: Vec<Expression>,
    /// This integer, modulo N
    #[arg(
        long,
        value_name = "EXPR",
        group = "strategy",
        allow_hyphen_values = true
    )]
    index: Option<Expression>,
    /// Give a name a value, for --rule and --index; repeats
    #[arg(short = 'v', long = "var", value_name = "NAME=VALUE")]
    variables: Vec<Variable>,
    /// A folder for each value of the key: DIR/NAME=VALUE/part-r-00000
    #[arg(long, group = "strategy", conflicts_with = "count")]
    by_value: bool,
}

fn parse_count(text: &str) -> Result<u32, Usage> {
    match text.parse() {
        Ok(count @ 1..=MAX_PARTS) => Ok(count),
        _ => usage!("there are from 1 to {MAX_PARTS} partitions"),
    }
}

fn parse_stem(stem: &str) -> Result<String, Usage> {
    let stem = stem.trim();
    if stem.is_empty() || stem.contains(|c: char| c == '/' || c.is_control()) {
        usage!("a name is not empty, and has no / or control character");
    } else if stem.starts_with(['_', '.']) {
        usage!("readers pass over a file whose name starts with _ or .");
    }
    Ok(stem.into())
}

/// The number of reducers of the job whose task this is.
fn job_reducers() -> Result<Option<u32>> {
    let names = ["mapreduce_job_reduces", "mapred_reduce_tasks"];
    let found = names.iter().find_map(|name| std::env::var(name).ok());
    let count = found.map(|count| parse_count(count.trim())).transpose();
    count.context("the job's number of reducers")
}

impl PartitionArgs {
    fn scheme(&mut self) -> Result<Scheme> {
        let args = &mut self.strategy;
        let (strategy, natural_count) = if let Some(bounds) = args.range.take() {
            let count = bounds.range_count();
            (Strategy::Range(bounds), Some(count))
        } else if !args.rule.is_empty() {
            let count = args.rule.len() as u32 + 1;
            (Strategy::Rules(std::mem::take(&mut args.rule)), Some(count))
        } else if let Some(index) = args.index.take() {
            (Strategy::Index(index), None)
        } else if args.by_value {
            (Strategy::ByValue, Some(0))
        } else {
            (Strategy::Hash, None)
        };
        if self.tag && self.count.is_none() {
            self.count = job_reducers()?;
        }
        let named = Some(self.names.len() as u32).filter(|&count| count > 0);
        let is_ranged = matches!(strategy, Strategy::Range(_));
        let implied = natural_count
            .filter(|_| is_ranged)
            .or(named)
            .or(natural_count);
        let Some(count) = self.count.or(implied) else {
            usage!("give the number of partitions with -n");
        };
        if let Some(named) = named.filter(|&named| named != count) {
            usage!("--names has {named} names, but there are {count} partitions");
        } else if let Strategy::Rules(rules) = &strategy
            && rules.len() > count as usize
        {
            usage!(
                "each of the {} rules needs a partition, but N is {count}",
                rules.len()
            );
        }
        Ok(Scheme {
            strategy,
            count,
            fields: self.fields.take(),
            hash: args.hash.unwrap_or_default(),
            variables: std::mem::take(&mut args.variables),
        })
    }
}

impl Tool for PartitionArgs {
    const NAME: &'static str = "mr-partition";

    fn run(mut self, _: &ArgMatches) -> Result<()> {
        let scheme = self.scheme()?;
        let mut output = self.output.options()?;
        output.path.take_if(|path| path.as_os_str() == "-");
        let shell = self.exec.shell();
        if output.path.is_none() && shell.is_none() && !self.tag {
            usage!("say where the records go: -o DIR, --exec CMD or --tag");
        }
        if self.names.is_empty() {
            self.names.push(self.prefix.unwrap_or("part".into()));
        }
        let partition = Partition {
            scheme,
            shell,
            tags: self.tag,
            stems: self.names,
            overwrites: self.overwrite,
        };
        partition.run(
            self.input.options()?,
            &output,
            &self.resources.start(Self::NAME),
        )
    }
}
