//! A job, typed and checked.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};

use super::listing::local_path;
use super::refusal::{check_properties, refuse};
use super::{
    Args, Class, Classes, InputFormat, LaunchError, Order, OutputFormat, Partitioner, Phase,
    Properties, Shipped, Step,
};

const MOST_REDUCERS: u32 = 500_000;

/// Everything that decides a job's result. Making one reads no input.
#[derive(Clone, Debug)]
pub struct Job {
    /// Each a comma list of paths or globs, perhaps URIs.
    pub inputs: Vec<String>,
    pub input_format: InputFormat,
    /// What ends a line of input in place of LF, CRLF and CR.
    pub record_delimiter: Option<String>,
    /// A mapper that reads `Protocol::Text` gets values without their keys.
    pub omit_input_key: bool,
    pub map: Phase,
    /// What the shuffle carries. An identity mapper's SequenceFiles must hold these classes.
    pub map_output: Classes,
    pub combiner: Option<Step>,
    pub partitioner: Partitioner,
    pub order: Order,
    /// With none, each map task writes a part file, and nothing is combined, sorted or reduced.
    pub reducers: u32,
    pub reduce: Phase,
    /// A path or URI.
    pub output: String,
    pub output_format: OutputFormat,
    /// For the headers of SequenceFiles.
    pub output_classes: Classes,
    pub lazy_output: bool,
    /// Whether to write `_SUCCESS`.
    pub mark_success: bool,
    pub compress_map_output: bool,
    pub shipped: Vec<Shipped>,
    /// Whether a command's non-zero status fails its task.
    pub check_status: bool,
    /// Whether a command may end before its input does.
    pub forgives_unread_input: bool,
    /// Whether to disturb the order of each key's values.
    pub shuffle_values: bool,
    /// How long a task may be silent; no limit unless the job sets one.
    pub timeout: Option<Duration>,
    /// Starts the lines of standard error that carry counters and status.
    pub reporter_prefix: String,
    pub properties: Properties,
    pub(super) cmdenv: Vec<String>,
}

impl Job {
    pub fn new(args: &Args) -> Result<Self> {
        let mut properties = args.properties()?;
        check_properties(&properties)?;
        if args.input_reader.is_some() {
            return Err(refuse("-inputreader"));
        }
        let reducers = args.reducer_count(&properties)?;
        ensure!(
            reducers <= MOST_REDUCERS,
            "{reducers} reducers are too many: the limit is {MOST_REDUCERS}"
        );
        properties.set("mapreduce.job.reduces", reducers);

        let step =
            |role, option: &Option<String>| Step::new(role, option.as_deref(), args, &properties);
        let (combiner, reducer) = match &args.reducer {
            _ if reducers == 0 => (None, None),
            Some(name) if name.eq_ignore_ascii_case("aggregate") => {
                (Some(Step::Aggregate), Some(Step::Aggregate))
            }
            _ => (step("combiner", &args.combiner)?, step("reducer", &args.reducer)?),
        };
        let partitioner = match reducers {
            0 => Partitioner::Hash,
            _ => Partitioner::new(args, &properties)?,
        };
        let mut map = Phase::new("map", step("mapper", &args.mapper)?, &properties)?;
        if let Partitioner::Commands(chain) = &partitioner {
            map.end_with_partitioner(chain)?;
        }
        let reduce = Phase::new("reduce", reducer, &properties)?;
        let (map_output, output_classes) = declared_classes(&map, &reduce, reducers, &properties)?;
        let input_format = InputFormat::new(args.input_format.as_deref(), &properties)?;
        let output_format = OutputFormat::new(args.output_format.as_deref(), &properties)?;
        let expand = |texts: &[String]| -> Result<_> {
            texts.iter().map(|text| properties.expand(text)).collect()
        };
        let timeout = properties.number("mapreduce.task.timeout")?;

        let job = Self {
            inputs: expand(&args.input)?,
            record_delimiter: properties.get("textinputformat.record.delimiter")?,
            omit_input_key: properties
                .flag("stream.map.input.ignoreKey", input_format == InputFormat::Text)?,
            input_format,
            map,
            map_output,
            combiner,
            partitioner,
            order: Order::new(&properties)?,
            reducers,
            reduce,
            output: properties.expand(&args.output)?,
            output_classes,
            lazy_output: args.lazy_output,
            mark_success: properties
                .flag("mapreduce.fileoutputcommitter.marksuccessfuljobs", true)?,
            output_format,
            compress_map_output: properties.flag("mapreduce.map.output.compress", false)?,
            shipped: Shipped::list(args, &properties)?,
            check_status: properties.flag("stream.non.zero.exit.is.failure", true)?,
            forgives_unread_input: properties.number("stream.minRecWrittenToEnableSkip_")?
                == Some(0i64),
            shuffle_values: args.shuffle_values,
            timeout: timeout.filter(|&millis| millis > 0).map(Duration::from_millis),
            reporter_prefix: properties
                .get("stream.stderr.reporter.prefix")?
                .unwrap_or_else(|| "reporter:".into()),
            cmdenv: expand(&args.cmdenv)?,
            properties,
        };
        ensure!(!job.output.is_empty(), "-output is empty");
        job.check_classes()?;
        Ok(job)
    }

    /// Each program that the job runs, with its arguments.
    pub fn commands(&self) -> impl Iterator<Item = &Vec<String>> {
        let steps = [&self.map.step, &self.reduce.step].into_iter();
        steps.chain(&self.combiner).flat_map(|step| match step {
            Step::Commands(chain) => &chain.commands[..],
            _ => &[],
        })
    }

    /// The file on this machine that a path or URI names.
    pub fn local_path<'a>(&self, uri: &'a str) -> Result<&'a str> {
        let default = self.properties.word("fs.defaultFS")?;
        match default.filter(|fs| fs != "local" && !fs.starts_with("file:")) {
            Some(fs) if !uri.starts_with("file:") => Err(refuse(format!("the file system {fs}"))),
            _ => local_path(uri).ok_or_else(|| refuse(format!("the file system of {uri}"))),
        }
    }

    /// The output folder on this machine, which must not exist yet.
    pub fn new_output_folder(&self) -> Result<PathBuf> {
        let path = PathBuf::from(self.local_path(&self.output)?);
        if path.symlink_metadata().is_ok() {
            let error = anyhow!("the output folder {} already exists", path.display());
            return Err(LaunchError(error).into());
        }
        Ok(path)
    }

    /// Hadoop finds these faults only at the first record.
    fn check_classes(&self) -> Result<()> {
        let check =
            |what: &str, emitted: Option<Classes>, declared: Classes, cure: &str| match emitted {
                Some(emitted) if emitted != declared => Err(anyhow!(
                    "{what} emits {emitted}, where the job declares {declared}: {cure}"
                )),
                _ => Ok(()),
            };
        let mut emitted = self.map.step.emits(self.input_format.classes(), &self.map.output);
        if self.reducers > 0 {
            check(
                "the mapper",
                emitted,
                self.map_output,
                "give a command as -mapper, or set mapreduce.map.output.key.class and .value.class",
            )?;
            let shuffled = Some(self.map_output);
            if let Some(combiner) = &self.combiner {
                let combined = combiner.emits(shuffled, &self.reduce.output);
                check(
                    "the combiner",
                    combined,
                    self.map_output,
                    "make stream.reduce.output the same as stream.map.output",
                )?;
            }
            ensure!(
                matches!(self.order, Order::Natural) || self.map_output.key == Class::TEXT,
                "KeyFieldBasedComparator orders only text keys"
            );
            let takes_text = |step: &Step| matches!(step, Step::Aggregate | Step::SelectFields(_));
            if self.combiner.iter().chain([&self.reduce.step]).any(takes_text) {
                ensure!(
                    self.map_output == Classes::TEXT,
                    "this reducer takes only text keys and values"
                );
            }
            emitted = self.reduce.step.emits(shuffled, &self.reduce.output);
        }
        if matches!(self.output_format, OutputFormat::Sequence { .. }) {
            check(
                "the last step",
                emitted,
                self.output_classes,
                "for a SequenceFile, give a command as -reducer, or set \
                 mapreduce.job.output.key.class and .value.class",
            )?;
        }
        Ok(())
    }
}

/// The classes of the map output and of the job's output. Streaming declares those of a command,
/// and of a pipe whose kind is set; the rest are left to the properties.
fn declared_classes(
    map: &Phase,
    reduce: &Phase,
    reducers: u32,
    properties: &Properties,
) -> Result<(Classes, Classes)> {
    let of = |phase: &Phase, kind| -> Result<_> {
        let is_declared = phase.runs_commands() || properties.get(kind)?.is_some();
        Ok(is_declared.then(|| phase.output.protocol.classes()))
    };
    let mapped = of(map, "stream.map.output")?;
    let output = match of(reduce, "stream.reduce.output")?.or(mapped.filter(|_| reducers == 0)) {
        Some(classes) => classes,
        None => Classes::OFFSET_AND_LINE.unless_declared(properties, "mapreduce.job.output")?,
    };
    let mapped = match mapped {
        Some(classes) => classes,
        None => output.unless_declared(properties, "mapreduce.map.output")?,
    };
    Ok((mapped, output))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::codec::Codec;
    use crate::format::seq::Mode;
    use crate::job::{Protocol, test_job};

    #[test]
    fn defaults() {
        let job = test_job("-mapper cat").unwrap();
        assert_eq!((job.reducers, job.map_output), (1, Classes::TEXT));
        assert!(job.omit_input_key && job.mark_success && job.check_status);
        assert!(matches!(job.reduce.step, Step::Identity));
        assert!(matches!(job.partitioner, Partitioner::Hash));
        assert_eq!((job.map.attempts.get(), job.timeout), (1, None));
    }

    #[test]
    fn reducer_counts() {
        for (line, count) in [
            ("-D mapred.reduce.tasks=4", 4),
            ("-D mapred.reduce.tasks=4 -numReduceTasks 2", 2),
            ("-reducer NONE -numReduceTasks 2", 0),
            ("-reducer none -mapper cat", 1),
        ] {
            assert_eq!(test_job(line).unwrap().reducers, count, "{line}");
        }
    }

    #[test]
    fn aggregate_brings_its_combiner() {
        let job = test_job("-mapper cat -combiner cat -reducer Aggregate").unwrap();
        assert!(matches!(job.combiner, Some(Step::Aggregate)));
        assert!(test_job("-combiner cat -reducer NONE").unwrap().combiner.is_none());
    }

    #[test]
    fn programs_are_not_taken_for_classes() {
        for program in ["map.R", "map.v2.R", "Map.Py", "a.b.py", "./a.b.Main"] {
            assert!(test_job(&format!("-mapper {program}")).unwrap().map.runs_commands());
        }
    }

    #[test]
    fn partitioners() {
        let of = |line: &str| test_job(&format!("-mapper cat {line}")).unwrap().partitioner;
        let by_fields = "-partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner";
        assert!(matches!(of(by_fields), Partitioner::StringHash));
        assert!(matches!(of("-partitioner 'mr-partition --tag'"), Partitioner::Commands(_)));
        let line = "-D map.output.key.field.separator=. -D num.key.fields.for.partition=2";
        let Partitioner::KeyFields(fields) = of(&format!("{line} {by_fields}")) else {
            panic!("not by key fields");
        };
        assert_eq!(fields.selected(b"a.b.c").collect::<Vec<_>>(), [b"a.b"]);
    }

    #[test]
    fn formats() {
        let job = test_job(
            "-D mapred.output.compress=true -D mapred.output.compression.type=BLOCK -io RawBytes \
             -mapper cat -outputformat org.apache.hadoop.mapred.SequenceFileOutputFormat",
        )
        .unwrap();
        let (mode, codec) = (Mode::Block, Some(Codec::Deflate));
        assert_eq!(job.output_format, OutputFormat::Sequence { mode, codec });
        assert_eq!(job.output_classes, Protocol::RawBytes.classes());
    }

    #[test]
    fn mismatched_classes_name_the_cure() {
        for (line, cure) in [
            ("-reducer cat", "mapreduce.map.output.key.class"),
            (
                "-mapper cat -outputformat SequenceFileOutputFormat",
                "mapreduce.job.output.key.class",
            ),
        ] {
            assert!(test_job(line).unwrap_err().to_string().contains(cure), "{line}");
        }
    }

    #[test]
    fn other_file_systems_need_hadoop() {
        let job = test_job("").unwrap();
        assert_eq!(job.local_path("file:///a:b").unwrap(), "/a:b");
        assert_eq!(job.local_path("12:30/log").unwrap(), "12:30/log");
        assert!(job.local_path("hdfs://nn/a").is_err());
        assert!(test_job("-fs hdfs://nn").unwrap().local_path("/a").is_err());
    }
}
