//! The command line of Hadoop Streaming, with our additions.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Arg, ArgAction, CommandFactory, Parser, ValueEnum};

use super::Properties;
use super::cluster::Duty;
use super::slips::{WHOLE_FILES, needs_whole_files};
use crate::record::notices;

const OUR_OPTIONS: &str = "Beyond Hadoop's options";
/// These take every word up to the next option.
const MANY_VALUES: [&str; 4] = ["input", "file", "cacheFile", "cacheArchive"];

#[derive(Clone, Debug, Parser)]
#[command(arg = Arg::new("info").long("info").hide(true).action(ArgAction::HelpLong))]
pub struct Args {
    /// Files, folders or globs to read, separated by commas; repeats
    #[arg(long, value_name = "PATHS", required = true)]
    pub input: Vec<String>,
    /// The folder to create for the part files
    #[arg(long, value_name = "DIR")]
    pub output: String,
    /// A command or a Hadoop class; a `|` between spaces chains commands
    #[arg(long, value_name = "CMD")]
    pub mapper: Option<String>,
    /// Runs on each map task's sorted output
    #[arg(long, value_name = "CMD")]
    pub combiner: Option<String>,
    /// As for the mapper; or `aggregate`; or `NONE` for a job that only maps
    #[arg(long, value_name = "CMD")]
    pub reducer: Option<String>,
    /// The number of reducers, and so of part files [default: 1]
    #[arg(long = "numReduceTasks", value_name = "N")]
    pub reducers: Option<u32>,
    /// A Hadoop class, or a command that prints each record behind its partition and a TAB
    #[arg(long, value_name = "CMD")]
    pub partitioner: Option<String>,
    /// How the input is read [default: TextInputFormat]
    #[arg(long = "inputformat", value_name = "CLASS")]
    pub input_format: Option<String>,
    /// How the part files are written [default: TextOutputFormat]
    #[arg(long = "outputformat", value_name = "CLASS")]
    pub output_format: Option<String>,
    /// What the commands read and print: text, keyonlytext, rawbytes or typedbytes
    #[arg(long, value_name = "KIND")]
    pub io: Option<String>,
    /// Leave out part files that would hold no records
    #[arg(long = "lazyOutput")]
    pub lazy_output: bool,
    /// Set a property; repeats
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    pub define: Vec<String>,
    /// Read properties from a Hadoop XML file; repeats
    #[arg(long, value_name = "FILE", alias = "additionalconfspec")]
    pub conf: Vec<PathBuf>,
    /// Set an environment variable for the commands; repeats
    #[arg(long, value_name = "NAME=VALUE")]
    pub cmdenv: Vec<String>,
    /// Files to put in each task's folder, separated by commas; PATH#NAME renames one
    #[arg(long, value_name = "PATHS")]
    pub files: Vec<String>,
    /// As for files, but unpacked
    #[arg(long, value_name = "PATHS")]
    pub archives: Vec<String>,
    /// A file to put in each task's folder; repeats
    #[arg(long, value_name = "PATH")]
    pub file: Vec<String>,
    /// The older form of -files, for URIs
    #[arg(long = "cacheFile", value_name = "URI")]
    pub cache_files: Vec<String>,
    /// The older form of -archives, for URIs
    #[arg(long = "cacheArchive", value_name = "URI")]
    pub cache_archives: Vec<String>,
    /// The older form of -D, which it overrides
    #[arg(long, value_name = "NAME=VALUE")]
    pub jobconf: Vec<String>,
    /// The file system of paths that name none
    #[arg(long, value_name = "URI", alias = "dfs")]
    pub fs: Option<String>,

    // These mean something to Hadoop only.
    #[arg(long, hide = true, alias = "debug")]
    pub verbose: bool,
    #[arg(long, hide = true)]
    pub jt: Option<String>,
    #[arg(long, hide = true)]
    pub libjars: Option<String>,
    #[arg(long = "tokenCacheFile", hide = true)]
    pub token_cache_file: Option<String>,
    #[arg(long = "inputreader", hide = true)]
    pub input_reader: Option<String>,
    #[arg(long = "mapdebug", hide = true)]
    pub map_debug: Option<String>,
    #[arg(long = "reducedebug", hide = true)]
    pub reduce_debug: Option<String>,
    #[arg(long, hide = true)]
    pub background: bool,

    /// Where the job runs
    #[arg(long, value_enum, default_value_t, help_heading = OUR_OPTIONS)]
    pub engine: Engine,
    /// Print the Hadoop command, and run nothing
    #[arg(long, help_heading = OUR_OPTIONS)]
    pub dry_run: bool,
    /// Send the cluster the mr-tools programs in DIR, such as a static build [default: these]
    #[arg(long, value_name = "DIR", help_heading = OUR_OPTIONS)]
    pub ship_from: Option<PathBuf>,
    /// Disturb the order of each key's values, which a cluster does not keep either
    #[arg(long, help_heading = OUR_OPTIONS)]
    pub shuffle_values: bool,

    // What `--engine hadoop` tells the copy of this program that runs in a task.
    #[arg(long, value_enum, hide = true)]
    pub duty: Option<Duty>,
    #[arg(long, hide = true)]
    pub rename: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Engine {
    /// On this machine, with no JVM
    #[default]
    Local,
    /// On the Hadoop that HADOOP_HOME or PATH names
    Hadoop,
}

impl Args {
    /// Parses a command line, which starts with the program's name.
    pub fn from_words(
        words: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Result<Self, clap::Error> {
        Self::try_parse_from(Self::normalize(Self::command(), words))
    }

    /// Rewrites Hadoop's spellings as clap's: `-input a b` becomes `--input=a --input=b`. Where an
    /// option of Hadoop's takes one value and is repeated, the first counts. `command` is these
    /// options, and perhaps more of ours, under headings.
    pub fn normalize(
        mut command: clap::Command,
        words: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Vec<OsString> {
        command.build();
        let mut words = words.into_iter().map(Into::into).peekable();
        let mut normal = Vec::from_iter(words.next());
        words.next_if(|word| word == "streamjob");

        let mut seen = HashSet::new();
        while let Some(word) = words.next() {
            let Some((name, attached, option)) = long_option(&command, &word) else {
                normal.push(word);
                continue;
            };
            let mut values = Vec::from_iter(attached.map(OsString::from));
            if values.is_empty() && option.get_action().takes_values() {
                values.extend(words.next());
            }
            if MANY_VALUES.contains(&name) {
                let is_value = |word: &OsString| !word.as_encoded_bytes().starts_with(b"-");
                values.extend(std::iter::from_fn(|| words.next_if(is_value)));
            }
            let may_repeat = matches!(option.get_action(), ArgAction::Append)
                || option.get_help_heading().is_some();
            if !may_repeat && !seen.insert(option.get_id()) {
                if !values.is_empty() {
                    notices::add(format!(
                        "-{name} is repeated, and as in Hadoop only the first counts"
                    ));
                }
                continue;
            }
            if values.is_empty() {
                normal.push(format!("--{name}").into());
            }
            normal.extend(
                values.into_iter().map(|value| {
                    OsString::from_iter([OsString::from(format!("--{name}=")), value])
                }),
            );
        }
        normal
    }

    /// What `-conf`, `-fs`, `-D`, `-jobconf` and `-io` set, each overriding those before it.
    pub fn properties(&self) -> Result<Properties> {
        let mut properties = Properties::default();
        for path in &self.conf {
            properties.load(path)?;
        }
        if let Some(uri) = &self.fs {
            properties.set("fs.defaultFS", uri);
        }
        for setting in self.definitions() {
            if let Some((name, value)) = setting.split_once('=') {
                properties.set(name, value);
            }
        }
        Ok(properties)
    }

    /// `NAME=VALUE` for what `-D`, `-jobconf` and `-io` set, in that order, after our own default.
    pub(super) fn definitions(&self) -> impl Iterator<Item = String> {
        let pipes = ["map.input", "map.output", "reduce.input", "reduce.output"];
        let kinds =
            self.io.iter().flat_map(move |kind| pipes.map(|pipe| format!("stream.{pipe}={kind}")));
        let default = needs_whole_files(self).then(|| WHOLE_FILES.into());
        default.into_iter().chain(self.define.iter().chain(&self.jobconf).cloned()).chain(kinds)
    }

    pub(super) fn reducer_count(&self, properties: &Properties) -> Result<u32> {
        Ok(match self.reducers {
            _ if self.reducer.as_deref() == Some("NONE") => 0,
            Some(count) => count,
            None => properties.number("mapreduce.job.reduces")?.unwrap_or(1),
        })
    }
}

/// The name, the value behind its `=`, and the definition, if `word` is a long option.
fn long_option<'a, 'c>(
    command: &'c clap::Command,
    word: &'a OsString,
) -> Option<(&'a str, Option<&'a str>, &'c Arg)> {
    let word = word.to_str()?.strip_prefix('-')?;
    let word = word.strip_prefix('-').unwrap_or(word);
    let (name, value) =
        word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
    let option = command.get_arguments().find(|option| {
        option.get_long() == Some(name)
            || option.get_all_aliases().is_some_and(|a| a.contains(&name))
    })?;
    Some((name, value, option))
}

#[cfg(test)]
mod tests {
    use clap::error::ErrorKind;

    use super::*;

    fn parse(line: &str) -> Result<Args, clap::Error> {
        Args::from_words(shell_words::split(&format!("mr-run {line}")).unwrap())
    }

    #[test]
    fn one_dash_or_two() {
        let args = parse("streamjob -input a b --input=c -output=o --numReduceTasks 3 -lazyOutput");
        let args = args.unwrap();
        assert_eq!(args.input, ["a", "b", "c"]);
        assert_eq!((args.output.as_str(), args.reducers), ("o", Some(3)));
        assert!(args.lazy_output);
    }

    #[test]
    fn short_options_stay_short() {
        let args = parse("-Da=-k1 -D b=2 -jt rm:1 -input i -output o -engine hadoop");
        let args = args.unwrap();
        assert_eq!(args.define, ["a=-k1", "b=2"]);
        assert_eq!(args.jt.as_deref(), Some("rm:1"));
        assert_eq!(args.engine, Engine::Hadoop);
    }

    #[test]
    fn the_first_value_wins_and_is_never_an_option() {
        let args =
            parse("-input i -output o -mapper -file -mapper cat -cacheFile x#a y#b").unwrap();
        assert_eq!(args.mapper.unwrap(), "-file");
        assert_eq!(args.cache_files, ["x#a", "y#b"]);
    }

    #[test]
    fn help_and_bad_usage() {
        for (line, kind) in [
            ("-help", ErrorKind::DisplayHelp),
            ("-info", ErrorKind::DisplayHelp),
            ("-input i", ErrorKind::MissingRequiredArgument),
            ("-input i -output o stray", ErrorKind::UnknownArgument),
            ("-input i -output o -mapper", ErrorKind::InvalidValue),
        ] {
            assert_eq!(parse(line).unwrap_err().kind(), kind, "{line}");
        }
    }

    #[test]
    fn jobconf_overrides_d() {
        let args =
            parse("-jobconf mapred.job.name=a -D mapreduce.job.name=b -D x -input i -output o");
        let properties = args.unwrap().properties().unwrap();
        assert_eq!(properties.get("mapreduce.job.name").unwrap().unwrap(), "a");
    }
}
