//! What maps, combines, partitions, orders and reduces.

use std::num::NonZeroU32;

use anyhow::{Context, Result, bail, ensure};

use super::classes::{looks_like_class, short_name};
use super::refusal::refuse;
use super::shipping::use_shipped_programs;
use super::{Args, Chain, Classes, FieldSelection, Properties, Protocol, Wire};
use crate::format::hadoop_key::KeyFields;

const KEY_SEPARATOR: &str = "mapreduce.map.output.key.field.separator";

#[derive(Clone, Debug)]
pub enum Step {
    Identity,
    Commands(Chain),
    SelectFields(FieldSelection),
    /// `-reducer aggregate`, and the combiner that it brings. Never a mapper.
    Aggregate,
}

impl Step {
    /// The step that an option names, or failing that the property for its class.
    pub(super) fn new(
        role: &str,
        option: Option<&str>,
        args: &Args,
        properties: &Properties,
    ) -> Result<Option<Self>> {
        let Some((text, is_class)) = named(role, option, properties)? else {
            return Ok(None);
        };
        let phase = if role == "mapper" { "map" } else { "reduce" };
        Ok(Some(match (role, short_name(&text)) {
            ("mapper", "IdentityMapper") | ("combiner" | "reducer", "IdentityReducer") => {
                Self::Identity
            }
            (_, "FieldSelectionMapReduce") => {
                Self::SelectFields(FieldSelection::new(phase, properties)?)
            }
            ("combiner", "aggregate.ValueAggregatorCombiner")
            | ("reducer", "aggregate.ValueAggregatorReducer") => Self::Aggregate,
            _ if is_class => return Err(refuse(format!("the {role} class {text}"))),
            _ => Self::Commands(commands(&text, args)?),
        }))
    }

    /// What the step emits, given what it receives and how a command's output is read.
    pub fn emits(&self, receives: Option<Classes>, output: &Wire) -> Option<Classes> {
        match self {
            Self::Identity => receives,
            Self::Commands(_) => Some(output.protocol.classes()),
            Self::SelectFields(_) | Self::Aggregate => Some(Classes::TEXT),
        }
    }
}

/// The map side or the reduce side. A combiner uses the reduce side's wires.
#[derive(Clone, Debug)]
pub struct Phase {
    pub step: Step,
    pub input: Wire,
    pub output: Wire,
    /// 1 unless the job asks for more, as in Hadoop's local mode.
    pub attempts: NonZeroU32,
}

impl Phase {
    /// `phase` is `map` or `reduce`.
    pub(super) fn new(phase: &str, step: Option<Step>, properties: &Properties) -> Result<Self> {
        let attempts = properties.number(&format!("mapreduce.{phase}.maxattempts"))?;
        Ok(Self {
            step: step.unwrap_or(Step::Identity),
            input: Wire::new(&format!("{phase}.input"), properties)?,
            output: Wire::new(&format!("{phase}.output"), properties)?,
            attempts: attempts.unwrap_or(NonZeroU32::MIN),
        })
    }

    /// The partitioner reads what the mapper prints, or stands in for an absent mapper.
    pub(super) fn end_with_partitioner(&mut self, partitioner: &Chain) -> Result<()> {
        ensure!(
            matches!(self.output.protocol, Protocol::Text | Protocol::KeyOnlyText),
            "a command as -partitioner needs a mapper that prints lines"
        );
        match &mut self.step {
            Step::Identity => self.step = Step::Commands(partitioner.clone()),
            Step::Commands(chain) => chain.commands.extend_from_slice(&partitioner.commands),
            _ => bail!("a command as -partitioner needs a command as -mapper"),
        }
        Ok(())
    }

    pub fn runs_commands(&self) -> bool {
        matches!(self.step, Step::Commands(_))
    }
}

#[derive(Clone, Debug)]
pub enum Partitioner {
    /// The hash of the key's class.
    Hash,
    /// KeyFieldBasedPartitioner without options: Java's hash of the key as a string.
    StringHash,
    /// One fold from 0 over the selected bytes, once bad UTF-8 in the key has become U+FFFD.
    KeyFields(Box<KeyFields>),
    /// The SequenceFile at this path holds the first key of each partition but the first.
    TotalOrder { path: String },
    /// Prints each record behind its partition and a TAB. It ends the mapper's chain.
    Commands(Chain),
}

impl Partitioner {
    pub(super) fn new(args: &Args, properties: &Properties) -> Result<Self> {
        let option = args.partitioner.as_deref();
        let Some((text, is_class)) = named("partitioner", option, properties)? else {
            return Ok(Self::Hash);
        };
        Ok(match short_name(&text) {
            "HashPartitioner" => Self::Hash,
            "KeyFieldBasedPartitioner" => {
                let name = "mapreduce.partition.keypartitioner.options";
                let options = match properties.number::<i32>("num.key.fields.for.partition")? {
                    Some(count) => (count > 0).then(|| format!("-k1,{count}")),
                    None => properties.get(name)?,
                };
                key_fields(name, options, properties)?.map_or(Self::StringHash, Self::KeyFields)
            }
            "TotalOrderPartitioner" => {
                let path = properties.get("mapreduce.totalorderpartitioner.path")?;
                Self::TotalOrder { path: path.unwrap_or_else(|| "_partition.lst".into()) }
            }
            _ if is_class => return Err(refuse(format!("the partitioner class {text}"))),
            _ => Self::Commands(commands(&text, args)?),
        })
    }
}

#[derive(Clone, Debug)]
pub enum Order {
    /// That of the key's class: unsigned bytes, for text.
    Natural,
    /// KeyFieldBasedComparator.
    KeyFields(Box<KeyFields>),
}

impl Order {
    pub(super) fn new(properties: &Properties) -> Result<Self> {
        let Some(class) = properties.word("mapreduce.job.output.key.comparator.class")? else {
            return Ok(Self::Natural);
        };
        match short_name(&class) {
            "org.apache.hadoop.io.Text$Comparator" => Ok(Self::Natural),
            "KeyFieldBasedComparator"
            | "org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator" => {
                let name = "mapreduce.partition.keycomparator.options";
                let fields = key_fields(name, properties.get(name)?, properties)?;
                Ok(fields.map_or(Self::Natural, Self::KeyFields))
            }
            _ => Err(refuse(format!("the comparator class {class}"))),
        }
    }
}

/// What is named for a role, and whether that can only be a class.
fn named(
    role: &str,
    option: Option<&str>,
    properties: &Properties,
) -> Result<Option<(String, bool)>> {
    Ok(match option {
        Some(text) => Some((text.to_owned(), looks_like_class(text))),
        None => properties.word(&format!("mapred.{role}.class"))?.map(|class| (class, true)),
    })
}

fn commands(text: &str, args: &Args) -> Result<Chain> {
    let mut chain = Chain::parse(text)?;
    use_shipped_programs(&mut chain, &args.file);
    Ok(chain)
}

fn key_fields(
    name: &str,
    options: Option<String>,
    properties: &Properties,
) -> Result<Option<Box<KeyFields>>> {
    let Some(options) = options else {
        return Ok(None);
    };
    let fields = KeyFields::parse(&options, properties.separator(KEY_SEPARATOR)?.as_bytes());
    Ok(Some(Box::new(fields.with_context(|| format!("cannot use {name}"))?)))
}
