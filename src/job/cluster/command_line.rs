//! From our command line to Streaming's.

use std::env;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use tempfile::TempDir;

use super::cargo::{Cargo, tools_named_in};
use super::in_task::{Duty, TAG_LENGTH, encode_word};
use crate::job::classes::{full_name, looks_like_class, short_name};
use crate::job::shipping::use_shipped_programs;
use crate::job::{Args, Chain, Job, Properties};

/// The status of a task on whose node our programs do not start.
pub const CANNOT_RUN: &str = "86";
const COMPARATOR: &str = "mapreduce.job.output.key.comparator.class";
/// How the properties start that decide what a task makes of its records.
const RECORD_PROPERTIES: [&str; 10] = [
    "stream.",
    "mapred.mapper.class",
    "mapred.combiner.class",
    "mapred.reducer.class",
    "mapreduce.fieldsel.",
    COMPARATOR,
    "mapreduce.job.output.group.comparator.class",
    "mapreduce.map.output.key.field.separator",
    "mapreduce.partition.keycomparator.options",
    "mapreduce.output.textoutputformat.separator",
];

/// The words that follow `hadoop jar hadoop-streaming.jar`.
pub struct CommandLine {
    /// The options that any Hadoop command takes.
    pub settings: Vec<String>,
    rest: Vec<String>,
    /// What the words need until the job is submitted.
    pub links: Option<TempDir>,
}

/// What an option such as `-mapper` names.
enum Named {
    Java(String),
    Commands(Chain),
}

impl Named {
    fn new(text: &Option<String>, args: &Args) -> Result<Option<Self>> {
        let Some(text) = text else {
            return Ok(None);
        };
        let class = full_name(text);
        if looks_like_class(&class) || text == "NONE" || text.eq_ignore_ascii_case("aggregate") {
            return Ok(Some(Self::Java(class)));
        }
        let mut chain = Chain::parse(text)?;
        use_shipped_programs(&mut chain, &args.file);
        Ok(Some(Self::Commands(chain)))
    }

    fn text(&self) -> String {
        match self {
            Self::Java(class) => class.clone(),
            Self::Commands(chain) => chain.to_string(),
        }
    }
}

/// Hadoop cuts its variables at spaces, and the shipped `mr-run` passes on none of ours unless told.
fn needs_help(setting: &str) -> bool {
    setting.contains(' ') || setting.starts_with("MR_")
}

struct Builder<'a> {
    args: &'a Args,
    properties: Properties,
    cargo: Cargo,
    /// Properties that overrule the user's.
    overrides: Vec<(&'static str, String)>,
    /// Streaming's options for the steps.
    steps: Vec<(&'static str, String)>,
    ships_mr_run: bool,
}

fn repeated<T: ToString>(option: &str, values: impl IntoIterator<Item = T>) -> Vec<String> {
    values.into_iter().flat_map(|value| [option.into(), value.to_string()]).collect()
}

impl CommandLine {
    pub fn new(args: &Args) -> Result<Self> {
        let mut builder = Builder {
            args,
            properties: args.properties()?,
            cargo: Cargo::new(args)?,
            overrides: Vec::new(),
            steps: Vec::new(),
            ships_mr_run: false,
        };
        builder.add_steps()?;
        builder.finish()
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.settings.iter().chain(&self.rest).map(String::as_str)
    }
}

impl Builder<'_> {
    fn add_steps(&mut self) -> Result<()> {
        let args = self.args;
        let options = [
            ("-mapper", &args.mapper),
            ("-combiner", &args.combiner),
            ("-reducer", &args.reducer),
            ("-partitioner", &args.partitioner),
        ];
        let mut steps = Vec::new();
        for (option, text) in options {
            steps.extend(Named::new(text, args)?.map(|named| (option, named)));
        }
        let all_need_help = !self.cargo.tools.is_empty() || !self.help_for_all().is_empty();
        let has_tags = matches!(steps.last(), Some(("-partitioner", Named::Commands(_))));
        let reducers = args.reducer_count(&self.properties)?;
        if has_tags && reducers == 0 {
            steps.pop();
        }
        for (_, named) in &steps {
            self.cargo.tools.extend(tools_named_in(named.text().as_bytes()));
        }
        if has_tags && reducers > 0 {
            let words = steps.iter().map(|(option, named)| format!("{option}={}", named.text()));
            return self.add_tagged_steps(words.collect(), reducers);
        }

        for (option, named) in steps {
            let mut text = named.text();
            if let Named::Commands(chain) = named
                && (all_need_help
                    || chain.commands.len() > 1
                    || tools_named_in(text.as_bytes()).count() > 0)
            {
                let mut words = vec![format!("-mapper={text}"), "-reducer=NONE".into()];
                words.extend(self.definitions(&["stream.non.zero.", "stream.minRec"])?);
                text = self.stand_in(Duty::Pipe, &words);
            }
            self.steps.push((option, text));
        }
        if let Some(class) =
            self.properties.word(COMPARATOR)?.filter(|class| *class != full_name(class))
        {
            self.overrides.push((COMPARATOR, full_name(&class)));
        }
        self.steps.extend(args.reducers.map(|count| ("-numReduceTasks", count.to_string())));
        Ok(())
    }

    /// Streaming takes only Java partitioners. So each key goes through the shuffle behind a tag
    /// whose hash is its partition, and as bytes that compare in the job's order.
    fn add_tagged_steps(&mut self, mut words: Vec<String>, reducers: u32) -> Result<()> {
        words.push(format!("-numReduceTasks={reducers}"));
        words.extend(self.definitions(&RECORD_PROPERTIES)?);
        let start = ["mr-run", "-input=-", "-output=-"].map(String::from);
        let job = Job::new(&Args::from_words(start.iter().chain(&words))?).context(
            "with a command as -partitioner, mr-run itself runs the steps in the cluster's tasks",
        )?;

        let mut set = |name, value: &str| self.overrides.push((name, value.into()));
        set("stream.map.output", "rawbytes");
        set("stream.reduce.input", "rawbytes");
        set("mapreduce.partition.binarypartitioner.left.offset", "0");
        set("mapreduce.partition.binarypartitioner.right.offset", &(TAG_LENGTH - 1).to_string());
        for (name, harmless) in [
            (COMPARATOR, "org.apache.hadoop.io.BytesWritable$Comparator"),
            ("mapred.combiner.class", "org.apache.hadoop.mapred.lib.IdentityReducer"),
        ] {
            if self.properties.get(name)?.is_some() {
                set(name, harmless);
            }
        }
        if !job.reduce.runs_commands() {
            let format = self.args.output_format.as_deref().map(short_name);
            ensure!(
                matches!(format, None | Some("TextOutputFormat" | "NullOutputFormat")),
                "with a command as -partitioner, this output format needs a command as -reducer, such as cat"
            );
            set("stream.reduce.output", "keyonlytext");
        }
        self.steps = vec![
            ("-mapper", self.stand_in(Duty::Map, &words)),
            ("-reducer", self.stand_in(Duty::Reduce, &words)),
            ("-partitioner", full_name("BinaryPartitioner")),
            ("-numReduceTasks", reducers.to_string()),
        ];
        Ok(())
    }

    /// `-D` for each property whose name starts with one of `starts`.
    fn definitions(&self, starts: &[&str]) -> Result<Vec<String>> {
        let names = self
            .properties
            .names()
            .filter(|name| starts.iter().any(|start| name.starts_with(start)));
        names
            .map(|name| Ok(format!("-D{name}={}", self.properties.get(name)?.unwrap_or_default())))
            .collect()
    }

    /// What every command needs and would not get from Hadoop: file names, and some variables.
    fn help_for_all(&self) -> Vec<String> {
        let variables = self.args.cmdenv.iter().filter(|setting| needs_help(setting));
        let renames = self.cargo.renames.iter().map(|rename| format!("--rename={rename}"));
        variables.map(|setting| format!("-cmdenv={setting}")).chain(renames).collect()
    }

    /// A command that has the shipped `mr-run` do `duty` for the job of these words. Each is
    /// escaped, and no shell reads it.
    fn stand_in(&mut self, duty: Duty, words: &[String]) -> String {
        self.ships_mr_run = true;
        let words =
            words.iter().chain(&self.help_for_all()).map(|word| encode_word(word)).join(" ");
        format!(
            r#"sh -c './mr-run --version >/dev/null || {{ echo use a static build: see --ship-from >&2; exit {CANNOT_RUN}; }}; exec "$@"' sh ./mr-run {} {words}"#,
            duty.option()
        )
    }

    fn finish(mut self) -> Result<CommandLine> {
        let args = self.args;
        let folder = match &args.ship_from {
            Some(folder) => folder.clone(),
            None => env::current_exe()?.with_file_name(""),
        };
        let tools = std::mem::take(&mut self.cargo.tools);
        for name in tools.into_iter().chain(["mr-run"]).filter(|_| self.ships_mr_run) {
            self.cargo.add_program(name, &folder)?;
        }

        let overrides = self.overrides.iter().map(|(name, value)| format!("{name}={value}"));
        let settings = [
            repeated("-conf", args.conf.iter().map(|path| path.display())),
            repeated("-fs", &args.fs),
            repeated("-jt", &args.jt),
            repeated("-tokenCacheFile", &args.token_cache_file),
            repeated("-D", args.definitions().chain(overrides)),
        ];
        let list = |items: &[String]| (!items.is_empty()).then(|| items.join(","));
        let switches = [
            ("-lazyOutput", args.lazy_output),
            ("-background", args.background),
            ("-verbose", args.verbose),
        ];
        let rest = [
            repeated("-libjars", &args.libjars),
            repeated("-files", list(&self.cargo.files)),
            repeated("-archives", list(&self.cargo.archives)),
            repeated("-input", &args.input),
            repeated("-output", [&args.output]),
            repeated("-inputformat", args.input_format.as_deref().map(full_name)),
            repeated("-outputformat", args.output_format.as_deref().map(full_name)),
            repeated("-inputreader", &args.input_reader),
            self.steps.into_iter().flat_map(|(option, value)| [option.into(), value]).collect(),
            repeated("-cmdenv", args.cmdenv.iter().filter(|setting| !needs_help(setting))),
            repeated("-file", &self.cargo.java),
            repeated("-cacheFile", &args.cache_files),
            repeated("-cacheArchive", &args.cache_archives),
            repeated("-mapdebug", &args.map_debug),
            repeated("-reducedebug", &args.reduce_debug),
            switches
                .iter()
                .filter(|(_, is_on)| *is_on)
                .map(|(switch, _)| switch.to_string())
                .collect(),
        ];
        Ok(CommandLine {
            settings: settings.concat(),
            rest: rest.concat(),
            links: self.cargo.links,
        })
    }
}
