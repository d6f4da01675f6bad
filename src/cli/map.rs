//! `mr-map`.

use anyhow::Result;
use clap::{ArgMatches, Parser};

use super::Tool;
use super::options::{InputArgs, OutputArgs, ResourceArgs};
use crate::record::FieldList;
use crate::tools::map::Map;

/// Pick, filter and compute fields.
#[derive(Parser)]
#[command(name = Self::NAME, version, args_override_self = true, before_help = "\
Examples:
  mr-map -f 4,3,5 employees.tsv")]
pub struct MapArgs {
    /// The output fields, by number or name; repeats
    #[arg(short, long, value_name = "LIST", allow_hyphen_values = true)]
    fields: Vec<FieldList>,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    resources: ResourceArgs,
}

impl Tool for MapArgs {
    const NAME: &'static str = "mr-map";

    fn run(self, _: &ArgMatches) -> Result<()> {
        let resources = self.resources.start(Self::NAME);
        Map {
            fields: self.fields,
        }
        .run(self.input.options()?, &self.output.options()?, &resources)
    }
}
