//! The options that the filters share.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueEnum};
use itertools::Itertools;

use super::container::Container;
use crate::exec::Shell;
use crate::format::codec::Codec;
use crate::format::writable::Writable;
use crate::format::{foreign_suffix, seq};
use crate::input::{Comments, From, Header, InputOptions};
use crate::job::WHOLE_FILES;
use crate::output::{Format, OutputOptions, To};
use crate::record::{NumberReader, is_number, notices};
use crate::runtime::{Resources, counters, progress};
use crate::sys::{file, memory};
use crate::usage;

/// Offsets within a block are 32 bits wide, and conversion can treble a line.
const LONGEST_LINE: usize = 1 << 30;
/// Assumed where the system does not say what it has.
const UNKNOWN_MEMORY: u64 = 1 << 30;

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct InputArgs {
    /// Files or folders; none, or -, is standard input
    #[arg(value_name = "FILE", help_heading = None, value_hint = clap::ValueHint::AnyPath)]
    files: Vec<PathBuf>,
    /// The first line of each input names the fields; the output gets a header too
    #[arg(short = 'H', long, overrides_with = "no_header")]
    header: bool,
    /// As -H, but write no header
    #[arg(long, overrides_with = "no_header")]
    drop_header: bool,
    /// Undo -H, or MR_HEADER=1
    #[arg(long, overrides_with_all = ["header", "drop_header"])]
    no_header: bool,
    /// Drop N title lines from each input
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    skip: u64,
    /// Pass over lines that start with PREFIX, such as '#'; repeats
    #[arg(long, value_name = "PREFIX", allow_hyphen_values = true, value_parser = NonEmptyStringValueParser::new())]
    comment: Vec<String>,
    /// The shape of the input [default: csv for *.csv, else tsv]
    #[arg(long, value_name = "SHAPE", group = "shape", ignore_case = true)]
    from: Option<From>,
    /// Short for --from csv
    #[arg(long, group = "shape")]
    csv: bool,
    /// Short for --from blanks: runs of spaces and tabs separate fields
    #[arg(short = 'w', long, group = "shape")]
    blanks: bool,
    /// Another field separator; with CSV, quoting still applies
    #[arg(short, long, value_name = "CHAR", value_parser = parse_separator, conflicts_with = "blanks")]
    delimiter: Option<u8>,
    /// A spelling of "no value" in numeric fields, such as NA; repeats, and adds to MR_MISSING
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    missing: Vec<String>,
    /// Pass over bad records, and report how many
    #[arg(long)]
    skip_bad: bool,
    /// As --skip-bad, and keep their lines in FILE
    #[arg(long, value_name = "FILE")]
    rejects: Option<PathBuf>,
    /// Refuse a longer line
    #[arg(long, value_name = "SIZE", default_value = "256M", value_parser = parse_size)]
    max_line: usize,
}

impl InputArgs {
    pub fn options(mut self) -> Result<InputOptions> {
        if self.max_line > LONGEST_LINE {
            usage!("--max-line is at most 1G");
        } else if self.from == Some(From::Blanks) && self.delimiter.is_some() {
            usage!("--from blanks takes no other separator");
        }
        let is_inherited =
            !self.no_header && std::env::var_os("MR_HEADER").is_some_and(|value| value == "1");
        self.missing.extend(std::env::var("MR_MISSING").unwrap_or_default().lines().map_into());
        let has_number = |list: &&String| list.split(',').any(|item| is_number(item.as_bytes()));
        if let Some(list) = self.missing.iter().filter(|it| it.contains(',')).find(has_number) {
            notices::add(format!(
                "{list} was taken for one spelling; for several, repeat --missing"
            ));
        }
        let looks_at_top = self.header || self.drop_header || self.skip > 0;
        if looks_at_top && !is_inherited && self.files.is_empty() && is_past_top_of_file() {
            usage!(
                "this task's split starts within a file, where there is no header or title: add \
                 -D {WHOLE_FILES} to the job, or give - as FILE if a command adds one"
            );
        }
        Ok(InputOptions {
            paths: self.files,
            from: self
                .from
                .filter(|&from| from != From::Packed)
                .or(self.csv.then_some(From::Csv))
                .or(self.blanks.then_some(From::Blanks)),
            is_packed: self.from == Some(From::Packed),
            separator: self.delimiter,
            verbatim_separator: None,
            takes_binary: false,
            skip: self.skip,
            comments: Comments(self.comment),
            looks_below_title: false,
            header: match (self.drop_header, self.header || is_inherited) {
                (true, _) => Header::Dropped,
                (false, true) => Header::Kept,
                (false, false) => Header::Absent,
            },
            is_header_inherited: is_inherited && !(self.header || self.drop_header),
            max_line: self.max_line,
            skips_bad: self.skip_bad || self.rejects.is_some(),
            rejects: self.rejects,
            numbers: NumberReader::new(&self.missing),
        })
    }
}

fn is_past_top_of_file() -> bool {
    std::env::var_os("mapreduce_map_input_start").is_some_and(|start| start != "0")
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Write here, whole or not at all; it may be one of the inputs
    #[arg(short, long, value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// The shape of the output [default: from the suffix of -o, else tsv]
    #[arg(long, value_name = "SHAPE", ignore_case = true)]
    pub to: Option<To>,
    /// Compress the output [default: from the suffix of -o]
    #[arg(long, value_name = "CODEC", ignore_case = true)]
    pub compress: Option<Codec>,
    /// The types of a SequenceFile's keys and values [default: text,text]
    #[arg(long, value_name = "KEY,VALUE", value_parser = parse_seq_types)]
    seq_types: Option<(Writable, Writable)>,
    /// What a SequenceFile compresses [default: block with --compress, else none]
    #[arg(long, value_name = "MODE", ignore_case = true)]
    seq_mode: Option<seq::Mode>,
}

impl OutputArgs {
    /// For one file of records.
    pub fn options(self) -> Result<OutputOptions> {
        if let (None, Some(kind)) = (self.to, self.output.as_deref().and_then(foreign_suffix)) {
            usage!(".{kind} files cannot be written: name it .csv or .tsv, or add --to tsv");
        } else if let Some(path) = self.output.as_deref().filter(|it| !it.starts_with("/dev")) {
            check_codec_suffix(path, self.to, self.compress)?;
        }
        self.options_for_any_name(None)
    }

    /// For a folder, or for what a command prints, which may be in any format.
    pub fn options_for_any_name(self, command: Option<&str>) -> Result<OutputOptions> {
        let mut format = Format::of(self.output.as_deref(), self.to, self.compress);
        format.is_for_command = command.is_some();
        if self.to == Some(To::Csv) && command.is_some_and(|it| it.trim_end().ends_with("--to csv"))
        {
            usage!("--to csv converts what the command prints, so leave it out of the command");
        }
        if format.to == To::Seq {
            check_seq_output(self.output.as_deref(), self.compress, self.seq_mode)?;
        } else if self.seq_types.is_some() || self.seq_mode.is_some() {
            usage!("--seq-types and --seq-mode are for SequenceFiles: add --to seq");
        }
        format.seq.mode = self.seq_mode;
        if let Some(types) = self.seq_types {
            (format.seq.key, format.seq.value) = types;
        }
        Ok(OutputOptions { format, path: self.output })
    }
}

/// A name that hides the file's codec, or promises one in vain, has it read back wrongly.
fn check_codec_suffix(path: &Path, to: Option<To>, codec: Option<Codec>) -> Result<()> {
    let (named, format) = (Codec::from_suffix(path), Format::of(Some(path), to, codec));
    let suffix = path.extension().and_then(|it| it.to_str()).unwrap_or_default();
    let spelled = Codec::from_str(if suffix == "bgz" { "gzip" } else { suffix }, true).ok();
    if let (None, None, Some(meant)) = (to, format.codec, spelled) {
        usage!("name it {}, or add --compress {meant}", meant.suffix());
    } else if let Some(codec @ (Codec::Deflate | Codec::Snappy | Codec::Lz4)) = codec
        && named != Some(codec)
        && format.to != To::Seq
        && path != Path::new("-")
    {
        let (name, suffix) = (path.display(), codec.suffix());
        notices::add(format!("{name} can be read back only if its name ends in {suffix}"));
    }
    Ok(())
}

pub fn check_seq_output(
    path: Option<&Path>,
    codec: Option<Codec>,
    mode: Option<seq::Mode>,
) -> Result<()> {
    if let Some(named) = path.and_then(Codec::from_suffix) {
        let suffix = named.suffix();
        usage!(
            "a SequenceFile is compressed inside: leave out {suffix}, and add --compress {named}"
        );
    } else if codec.is_some() && mode == Some(seq::Mode::None) {
        usage!("--seq-mode none compresses nothing, so it takes no --compress");
    }
    Ok(())
}

fn parse_seq_types(text: &str) -> Result<(Writable, Writable), String> {
    let parse = |name: &str| Writable::from_str(name.trim(), true).ok();
    let types = text.split_once(',');
    types.and_then(|(key, value)| parse(key).zip(parse(value))).ok_or_else(|| {
        let all = Writable::value_variants().iter();
        let names = all.filter_map(|it| Some(it.to_possible_value()?.get_name().to_owned()));
        format!("give two, such as text,int, of: {}", names.format(", "))
    })
}

#[derive(Args)]
#[command(next_help_heading = "Resources")]
pub struct ResourceArgs {
    /// Threads [default: every core]
    #[arg(short = 'j', long, value_name = "N", env = "MR_THREADS", hide_env_values = true)]
    threads: Option<NonZeroUsize>,
    /// Memory before spilling, such as 64M, 2G or 25% [default: a quarter of what is free]
    #[arg(short = 'S', long, value_name = "SIZE", env = "MR_MEMORY", hide_env_values = true, value_parser = parse_memory)]
    memory: Option<usize>,
    /// Where to spill [default: TMPDIR]
    #[arg(short = 'T', long, value_name = "DIR")]
    temp_dir: Option<PathBuf>,
    /// Compress spills
    #[arg(long)]
    compress_temp: bool,
    /// Show no progress
    #[arg(short, long)]
    pub quiet: bool,
    /// Print counters at the end
    #[arg(long)]
    pub stats: bool,
    /// Lets tests put block boundaries everywhere.
    #[arg(long, hide = true, env = "MR_BLOCK_SIZE", value_parser = parse_size)]
    block_size: Option<usize>,
}

impl ResourceArgs {
    /// Also turns on the progress bar and the counters, as asked.
    pub fn start(self, tool: &'static str) -> Resources {
        if !self.quiet {
            progress::allow(tool);
        }
        let container = Container::enter(tool);
        counters::ARE_WANTED.store(self.stats || container.is_some(), Ordering::Relaxed);
        let threads = self
            .threads
            .or(container.and_then(|container| container.threads))
            .or_else(|| std::thread::available_parallelism().ok())
            .map_or(1, usize::from)
            .min(file::most_threads());
        let memory = self.memory.or(container.map(|container| container.memory));
        let memory = memory.unwrap_or_else(|| {
            (memory::measure().map_or(UNKNOWN_MEMORY, |found| found.free) / 4) as usize
        });
        let resources = Resources::new(threads, memory, self.block_size);
        Resources {
            temp_dir: self.temp_dir.unwrap_or(resources.temp_dir),
            compress_temp: self.compress_temp,
            ..resources
        }
    }
}

#[derive(Args)]
pub struct ExecArgs {
    /// Run CMD under bash -o pipefail
    #[arg(long, value_name = "CMD", value_parser = parse_command)]
    pub exec: Option<String>,
    /// The statuses of CMD that mean success, such as 0,1 for grep
    #[arg(
        long,
        value_name = "LIST",
        value_delimiter = ',',
        default_value = "0",
        requires = "exec"
    )]
    ok_status: Vec<u8>,
}

/// An unset shell variable would otherwise replace the data with nothing.
fn parse_command(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("the command is empty") } else { Ok(text.into()) }
}

impl ExecArgs {
    pub fn shell(self) -> Option<Shell> {
        Some(Shell::new(self.exec?, self.ok_status))
    }
}

pub fn parse_separator(text: &str) -> Result<u8, &'static str> {
    let coded = |(prefix, radix)| u8::from_str_radix(text.strip_prefix(prefix)?, radix).ok();
    let byte = match text.as_bytes() {
        b"\\t" | b"tab" | b"TAB" => Some(b'\t'),
        &[byte] => Some(byte),
        _ => [("\\", 8), ("\\x", 16), ("\\u", 16)].into_iter().find_map(coded),
    };
    match byte.filter(u8::is_ascii) {
        Some(b'\n' | b'\r') => Err("a line ending cannot separate fields"),
        byte => byte.ok_or("a separator is one ASCII character, \\t, or a code such as \\001"),
    }
}

/// Bytes, or a number with K, M, G or T, each 1,024 times the last.
pub fn parse_size(text: &str) -> Result<usize, String> {
    let size = parse_size::Config::new().with_binary().parse_size(text).ok();
    let size = size.and_then(|size| usize::try_from(size).ok()).filter(|&size| size > 0);
    size.ok_or_else(|| "a size looks like 512K, 64M or 2G".into())
}

/// As GNU sort reads `-S`: a bare number counts kibibytes, and `%` is of all the memory.
fn parse_memory(text: &str) -> Result<usize, String> {
    if let Some(percent) = text.strip_suffix('%') {
        let share = percent.parse::<f64>().ok().filter(|&share| share > 0.0 && share <= 100.0);
        let share = share.ok_or("a share of the memory looks like 25%")? / 100.0;
        return Ok(
            (memory::measure().map_or(UNKNOWN_MEMORY, |found| found.total) as f64 * share) as usize
        );
    }
    parse_size(&if text.ends_with(|last: char| last.is_ascii_digit()) {
        format!("{text}K")
    } else {
        text.into()
    })
}
