//! The parsers, each with valid inputs to start from. Most are reached through a whole tool, run
//! in this process, so that what was parsed is also used.

use std::ffi::OsStr;
use std::io::{self, Cursor};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::ByteSlice;
use clap::ArgMatches;
use mr_tools::cli::{Tool, map, partition, reduce, seq, sort};
use mr_tools::format::codec::Codec;
use mr_tools::job;

use crate::CURRENT;

pub struct Target {
    pub seeds: Vec<Vec<u8>>,
    pub accepts: Reader,
}

type Reader = Box<dyn FnMut(&[u8]) -> bool>;

type Make = fn() -> Target;

pub const ALL: &[(&str, Make)] = &[
    ("snappy", || codec(Codec::Snappy)),
    ("lz4", || codec(Codec::Lz4)),
    ("lzo-blocks", || codec(Codec::LzoDeflate)),
    ("lzop", || codec(Codec::Lzo)),
    ("bzip2", || codec(Codec::Bzip2)),
    ("gzip", || codec(Codec::Gzip)),
    ("sequence-files", sequence_files),
    ("packed-files", packed_files),
    ("csv", csv),
    ("numbers", numbers),
    ("expressions", expressions),
    ("patterns", patterns),
    ("keys", keys),
    ("fields", fields),
    ("states", states),
    ("plans", plans),
    ("streaming", streaming),
];

const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data");
const TABLE: &str = "a\tlong name\tc\n1.50\t-7\tOslo, İß é\n9223372036854775807\t1e-30\t2024-02-29 12:00\n\
    \t0\t\n-9223372036854775808\t-1\taaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab 1.2K\n";
const SUMMARIES: &str = "--count --sum 2 --mean 2 --min 2 --var 2 --quantile 2:0.3 --first 2 \
    --max-text 2 --mode 2 --count-distinct 2 --collect 2 --unique 2";

/// Runs a tool, and says whether it succeeded. `{}` in the command line stands for the input.
fn tool<T: Tool>(line: &str) -> impl FnMut(&[u8]) -> bool + use<T> {
    let line = format!("{} {line} -q -j 1 -S 16M", T::NAME);
    let (mut command, words) = (T::command(), shell_words::split(&line).unwrap());
    std::fs::write("table", TABLE).unwrap();
    move |input| {
        let words = words.iter().map(|word| word.as_bytes().replace("{}", input));
        let words = words.map(|word| OsStr::from_bytes(&word).to_owned());
        let run = |matches: ArgMatches| T::from_arg_matches(&matches)?.run(&matches);
        let succeeded = command.try_get_matches_from_mut(words).is_ok_and(|it| run(it).is_ok());
        mr_tools::record::notices::take();
        succeeded
    }
}

/// What a tool writes to `{}`.
fn made_by<T: Tool>(line: &str) -> Vec<u8> {
    assert!(tool::<T>(line)(b"made"), "{line}");
    let made = std::fs::read("made").unwrap();
    std::fs::remove_file("made").unwrap();
    made
}

impl Target {
    fn new<S: Into<Vec<u8>>>(
        seeds: impl IntoIterator<Item = S>,
        accepts: impl FnMut(&[u8]) -> bool + 'static,
    ) -> Self {
        let seeds = seeds.into_iter().map(Into::into).collect();
        Target { seeds, accepts: Box::new(accepts) }
    }

    /// Tries every input on another reader too.
    fn or(mut self, mut other: impl FnMut(&[u8]) -> bool + 'static) -> Self {
        Target::new(self.seeds, move |input| (self.accepts)(input) | other(input))
    }
}

fn codec(codec: Codec) -> Target {
    let packed = |text: String| {
        let mut packed = Vec::new();
        codec.compress(text.as_bytes(), &mut packed).unwrap();
        packed
    };
    let mut seeds = Vec::from([0, 1, 30].map(|times| packed(TABLE.repeat(times))));
    seeds.push(seeds[1].repeat(2));
    Target::new(seeds, move |input| {
        let reader = codec.decoder(Box::new(Cursor::new(input.to_vec())), 1);
        let streamed = reader.and_then(|mut reader| io::copy(&mut reader, &mut io::sink()));
        codec.decompress(input, &mut Vec::new(), 1 << 20).is_ok() & streamed.is_ok()
    })
}

fn sequence_files() -> Target {
    let entries = walkdir::WalkDir::new(Path::new(DATA).join("formats/theirs")).sort_by_file_name();
    let files = entries.into_iter().filter_map(|entry| std::fs::read(entry.unwrap().path()).ok());
    let seeds = files.filter(|file| file.starts_with(b"SEQ") && file.len() < 4000);
    Target::new(seeds, tool::<map::MapArgs>(CURRENT)).or(tool::<seq::SeqArgs>("info current"))
}

fn packed_files() -> Target {
    std::fs::write(".hidden", "a\n").unwrap();
    let modes = ["", "--compress lz4", "--compress snappy --seq-mode record", "--compress gzip"];
    let pack = |mode| made_by::<seq::SeqArgs>(&format!("pack table .hidden -o {{}} {mode}"));
    Target::new(modes.map(pack), tool::<seq::SeqArgs>("list current"))
        .or(tool::<map::MapArgs>("--from packed current"))
}

fn csv() -> Target {
    let seeds: [&[u8]; 3] = [
        b"a,b\r\n\"x, \"\"y\"\"\",\"two\nlines\"\r\n,,\n \"padded\" ,7\" nail\n1,\"\t\"",
        b"\xef\xbb\xbfsep=;\na;b\n1;2\n\n\"3\";4\n",
        b"\xff\xfea\0,\0b\0\n\x001\0,\0\"\0\x3d\xd8\0\xde\"\0\n\0",
    ];
    let mut whole = tool::<map::MapArgs>("--csv --to csv current");
    let mut cut = tool::<map::MapArgs>("--csv --to csv --block-size 8 current");
    let agree = move |input: &[u8]| {
        let is_accepted = whole(input);
        assert_eq!(cut(input), is_accepted, "it matters where blocks end");
        is_accepted
    };
    Target::new(seeds, agree)
        .or(tool::<map::MapArgs>(
            "--csv -H -f b -e '$1 + 1' --rejects /dev/null --max-line 40 current",
        ))
        .or(tool::<map::MapArgs>("-w -f 2 --block-size 8 current"))
}

fn numbers() -> Target {
    let seeds =
        ["k\t1.50\nk\t-2e3\nk\t +.5 \nj\t010\n", "k\t9223372036854775807\nk\t1E-18\nk\t7.\n"];
    let formulas = "-e '$2 * $2 - $2' -e '$2 % 7 / $2' -e 'round($2, 3)' -e 'date($2, \"%F\")'";
    Target::new(seeds, tool::<reduce::ReduceArgs>(&format!("{SUMMARIES} current")))
        .or(tool::<map::MapArgs>(&format!("{formulas} --skip-bad current")))
        .or(tool::<sort::SortArgs>("-k2n -k2g -k2h -k2V current"))
}

fn expressions() -> Target {
    let seeds = [
        "1 + 2 * -$1 - ${long name} % 3 / $2",
        "if($1 < 5 && !($c ~ /^O(s|l)+/) || $3 in (\"a\", \"b\\t\"), lower($3), upper($0))",
        "concat(substr($3, $2, $1), substr($3, 2, 3), part($3, \" \", 2), trim($3), md5($3), len($3))",
        "replace($3, /(a*)(b)?/, \"$2-$1\")",
        "fixed(pow($1, 2), 2) == text(round($1, -2) + floor($2) * ceil($1) + abs($1))",
        "min(log($1), exp($2), max(sqrt($1), num(\"3\"), pow($2, $1), round(1, $2)))",
        "date(time($3, \"%Y-%m-%d %H:%M\") + $2, \"%10d %b %Y %z %s %3f\")",
        "n=concat(file(), line(), offset(), v, $1 in (1.5, 2), $3 !~ /é/, $3 >= \"a\")",
    ];
    Target::new(seeds, tool::<map::MapArgs>("-H -v v=5 -e{} --skip-bad table"))
}

fn patterns() -> Target {
    let seeds = [
        r"^(\S+)\t(-?\d+)\t(?<rest>.*)$",
        r"(a|aa)*?(b)\b\s?",
        r"(?i)([a-zé]{2,5}|[^\t,]+?)(,|$)",
        r"((a*)*)+(\d{1,3}(?:\.\d)?)",
        r"(?-u:(\xc3)|(.))([[:alpha:]]*)\B",
    ];
    Target::new(seeds, tool::<map::MapArgs>("--regex={} --only-matching table")).or(tool::<
        map::MapArgs,
    >(
        "--words --token={} table",
    ))
}

fn keys() -> Target {
    let seeds = ["2,2n", "1.2b,3.4bfr", "3V", "long name:gr", "3.66,3h", "2:n"];
    Target::new(seeds, tool::<sort::SortArgs>("-H -k{} table"))
}

fn fields() -> Target {
    let seeds = ["3,1,2", "2-3", "2-,-2", "long name,A", "1-1,c"];
    Target::new(seeds, tool::<map::MapArgs>("-H -f{} table"))
        .or(tool::<reduce::ReduceArgs>("-H -g{} --last={} --skip-bad table"))
}

fn states() -> Target {
    let partial = |key| format!("--drop-header {key} {SUMMARIES} --partial table -o {{}}");
    let seeds = ["-g 1", "-g 3"].map(|key| made_by::<reduce::ReduceArgs>(&partial(key)).repeat(2));
    let merge = |more| tool::<reduce::ReduceArgs>(&format!("{SUMMARIES} --merge {more} current"));
    let top = made_by::<reduce::ReduceArgs>("--drop-header --top 2:2 --partial table -o {}");
    Target::new(seeds.into_iter().chain([top]), merge(""))
        .or(merge("--partial --skip-bad"))
        .or(tool::<reduce::ReduceArgs>("--top 2:2 --merge current"))
}

fn plans() -> Target {
    let plan =
        |how| made_by::<partition::PartitionArgs>(&format!("{how} --tag --save-plan {{}} table"));
    let seeds = ["-n 3 --total-order -k2,2nr -k1", "-n 2 --balance", "-n 7 --spread -f 3,1"];
    Target::new(seeds.map(plan), tool::<partition::PartitionArgs>("--tag --plan current table"))
}

/// The recorded command lines, a word to a line. They are described, and never run.
fn streaming() -> Target {
    let describe = |input: &[u8]| {
        let words = [&b"mr-run"[..]].into_iter().chain(input.lines());
        job::Args::from_words(words.map(OsStr::from_bytes))
            .is_ok_and(|it| job::Job::new(&it).is_ok())
    };
    let cases = std::fs::read_to_string(Path::new(DATA).join("streaming/cases.txt")).unwrap();
    let words = |case: &str| {
        let options = case.lines().filter(|line| line.starts_with('-'));
        bstr::join("\n", options.flat_map(|line| line.splitn(2, ' ')))
    };
    Target::new(cases.split("\n\n").map(words).filter(|it| describe(it)), describe)
}
