//! `mr-partition`.

use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{ArgMatches, Parser};

use super::options::{ExecArgs, InputArgs, OutputArgs, ResourceArgs};
use super::{Tool, is_in_task};
use crate::engine::route::{Bounds, Hash, MAX_PARTS, Method, Plan};
use crate::expr::{Expression, Variable};
use crate::record::key::KeyDef;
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
    fields: Vec<FieldList>,
    #[command(flatten)]
    exec: ExecArgs,
    /// Write no files: print each record behind its partition number and a TAB
    #[arg(long, conflicts_with_all = ["output", "exec", "by_value"])]
    tag: bool,
    /// Chart the parts and the heaviest keys on standard error, and say what would help
    #[arg(long)]
    report: bool,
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
#[command(group = clap::ArgGroup::new("sampled").args(["total_order", "balance", "spread"]))]
#[command(next_help_heading = "Strategy (by default, a hash of the key)")]
struct StrategyArgs {
    /// Which of Hadoop's hashes [default: text]
    #[arg(long, value_name = "KIND", ignore_case = true, conflicts_with_all = ["range", "index", "by_value", "sampled", "plan"])]
    hash: Option<Hash>,
    /// The first of these bounds that the key does not exceed, else the last partition
    #[arg(long, value_name = "B1,B2,...", group = "strategy", allow_hyphen_values = true)]
    range: Option<Bounds>,
    /// The first rule that holds; other records are hashed over the remaining partitions; repeats
    #[arg(long, value_name = "EXPR", group = "strategy", allow_hyphen_values = true)]
    rule: Vec<Expression>,
    /// This integer, modulo N
    #[arg(long, value_name = "EXPR", group = "strategy", allow_hyphen_values = true)]
    index: Option<Expression>,
    /// Give a name a value, for --rule and --index; repeats
    #[arg(short = 'v', long = "var", value_name = "NAME=VALUE")]
    variables: Vec<Variable>,
    /// A folder for each value of the key: DIR/NAME=VALUE/part-r-00000
    #[arg(long, group = "strategy", conflicts_with = "count")]
    by_value: bool,
    /// Even ranges from a sample, so that the sorted parts, one after another, are sorted
    #[arg(long, group = "strategy")]
    total_order: bool,
    /// The order for --total-order, as mr-sort takes it; repeats
    #[arg(short, long = "key", value_name = "KEYDEF", conflicts_with = "fields")]
    keys: Vec<KeyDef>,
    /// Place heavy keys, from a sample, to even out the parts; a key stays in one part
    #[arg(long, group = "strategy")]
    balance: bool,
    /// As --balance, but deal a key that is too heavy for one part over several
    #[arg(long, group = "strategy")]
    spread: bool,
    /// Keep what the sample decided, so that other runs can route alike
    #[arg(long, value_name = "FILE", requires = "sampled", conflicts_with = "plan")]
    save_plan: Option<PathBuf>,
    /// Route as this saved plan says, with no sample
    #[arg(long, value_name = "FILE", conflicts_with_all = ["range", "rule", "index", "by_value"])]
    plan: Option<PathBuf>,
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

impl StrategyArgs {
    fn strategy(&mut self) -> Result<Strategy> {
        let methods = [
            (self.total_order, Method::TotalOrder),
            (self.balance, Method::Balance),
            (self.spread, Method::Spread),
        ];
        let method = methods.into_iter().find_map(|(is_given, method)| is_given.then_some(method));
        if let Some(path) = &self.plan {
            let read = || Plan::read(BufReader::new(File::open(path)?));
            let plan = read().with_context(|| path.display().to_string())?;
            if method.is_some_and(|method| method != plan.method) {
                usage!("the plan was made by --{}", plan.method.name());
            }
            return Ok(Strategy::Planned(plan));
        } else if !self.keys.is_empty() && !self.total_order {
            usage!("-k is for --total-order; -f gives the key of the other strategies");
        }
        Ok(if let Some(method) = method {
            if is_in_task() {
                usage!(
                    "each task would sample only its own input, and route differently: \
                     make a plan with --save-plan, and give it to the tasks with --plan"
                );
            }
            Strategy::Sampled(method)
        } else if let Some(bounds) = self.range.take() {
            Strategy::Range(bounds)
        } else if !self.rule.is_empty() {
            Strategy::Rules(std::mem::take(&mut self.rule))
        } else if let Some(index) = self.index.take() {
            Strategy::Index(index)
        } else if self.by_value {
            Strategy::ByValue
        } else {
            Strategy::Hash
        })
    }
}

impl PartitionArgs {
    fn count(&self, strategy: &Strategy) -> Result<u32> {
        let given = match self.count {
            None if self.tag => job_reducers()?,
            given => given,
        };
        let named = Some(self.names.len() as u32).filter(|&count| count > 0);
        let implied = match strategy {
            Strategy::ByValue => return Ok(0),
            Strategy::Range(bounds) => Some(bounds.range_count()),
            Strategy::Planned(plan) => Some(plan.parts),
            Strategy::Rules(rules) => named.or(Some(rules.len() as u32 + 1)),
            _ => named,
        };
        let Some(count) = given.or(implied) else {
            usage!("give the number of partitions with -n");
        };
        match strategy {
            _ if named.is_some_and(|named| named != count) => {
                usage!(
                    "--names gives {}, but N is {count}: each partition needs one",
                    self.names.len()
                )
            }
            Strategy::Rules(rules) if rules.len() > count as usize => {
                usage!("each of the {} rules needs a partition, but N is {count}", rules.len())
            }
            Strategy::Planned(plan) if plan.parts != count => {
                usage!("the plan is for {} partitions, but N is {count}", plan.parts)
            }
            _ => Ok(count),
        }
    }
}

impl Tool for PartitionArgs {
    const NAME: &'static str = "mr-partition";

    fn run(mut self, _: &ArgMatches) -> Result<()> {
        let strategy = self.strategy.strategy()?;
        let scheme = Scheme {
            count: self.count(&strategy)?,
            strategy,
            fields: FieldList::joined(&self.fields),
            keys: self.strategy.keys,
            hash: self.strategy.hash.unwrap_or_default(),
            variables: self.strategy.variables,
        };
        let mut output = self.output.options_for_any_name(self.exec.exec.as_deref())?;
        output.path.take_if(|path| path.as_os_str() == "-");
        let shell = self.exec.shell();
        let plan_path = self.strategy.save_plan;
        let has_records = output.path.is_some() || shell.is_some() || self.tag;
        if !has_records && !self.report && plan_path.is_none() {
            usage!("say where the records go: -o DIR, --exec CMD or --tag; or ask for a --report");
        } else if has_records && plan_path.as_ref().is_some_and(|path| path.as_os_str() == "-") {
            usage!("standard output is taken, so --save-plan needs a file");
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
            reports: self.report,
            plan_path,
        };
        partition.run(self.input.options()?, &output, &self.resources.start(Self::NAME))
    }
}
