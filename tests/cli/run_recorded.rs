//! `mr-run` against what real Hadoop made of the same jobs. `tests/data/streaming/README.md`
//! describes the files.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use bstr::ByteSlice;
use itertools::Itertools;
use mr_tools::format::codec::Codec;
use mr_tools::format::seq::{Cutter, LineDecoder, MAGIC, Piece};
use regex::Regex;

use crate::sandbox::{Sandbox, TINY};

const CASES: &str = include_str!("../data/streaming/cases.txt");
const EXPECTED: &str = include_str!("../data/streaming/expected.txt");

fn counters(errors: &str) -> Vec<String> {
    let records = Regex::new("^(Map|Combine|Reduce) (in|out)put (records|groups)=[1-9]").unwrap();
    let (mut group, mut found) = ("", Vec::new());
    for line in errors.lines().skip_while(|line| !line.starts_with("Counters: ")) {
        match line.strip_prefix("\t\t") {
            Some(counter) if ["Words", "Rows seen"].contains(&group) => {
                found.push(format!("{group},{counter}"))
            }
            Some(counter) => found.extend(records.is_match(counter).then(|| counter.into())),
            None => group = line.trim(),
        }
    }
    found.into_iter().sorted().map(|line| format!("counter {line}")).collect()
}

fn describe(path: &Path, are_ties_open: bool, report: &mut Vec<String>) {
    report.push(format!("file {}", path.file_name().unwrap().display()));
    let mut bytes = fs::read(path).unwrap();
    if let Some(codec) = Codec::from_suffix(path) {
        bytes.clear();
        let mut decoder = codec.decoder(Box::new(File::open(path).unwrap()), 1).unwrap();
        decoder.read_to_end(&mut bytes).unwrap();
    } else if bytes.starts_with(MAGIC) {
        let mut cutter = Cutter::new(File::open(path).unwrap()).unwrap();
        let header = cutter.header().clone();
        let mode = format!("{:?}", header.mode).to_uppercase();
        let words = [&header.key_class, &header.value_class, &mode];
        report.push(format!("sequence {}", words.into_iter().chain(&header.codec_class).join(" ")));
        let (decoder, mut piece) = (LineDecoder::new(&header).unwrap(), Piece::default());
        bytes.clear();
        while cutter.next_piece(1 << 16, &mut piece).unwrap() {
            decoder.append_lines(&mut piece, &mut bytes).unwrap();
        }
    }
    let mut lines = bytes.lines_with_terminator().collect_vec();
    if are_ties_open {
        let same_key = |a: &&[u8], b: &&[u8]| a.split_str("\t").next() == b.split_str("\t").next();
        lines.chunk_by_mut(same_key).for_each(<[_]>::sort);
    }
    report.extend(lines.iter().map(|line| format!("| {}", line.escape_ascii())));
}

/// The outcome in the form of `expected.txt`, and what was printed to standard error.
fn outcome(case: &[&str], options: &str) -> (String, String) {
    let words = shell_words::join(case[2..].iter().flat_map(|line| line.splitn(2, ' ')));
    let sandbox = Sandbox::new();
    let run = sandbox.run(&format!(
        "cp -a \"$DATA\"/streaming/files/. . && LC_ALL=C.UTF-8 mr-run {options} {words}"
    ));
    let (status, errors) = (run.get_output().status, run.get_output().stderr.to_str_lossy());
    let mut report = vec![case[0].to_owned(), format!("status {}", status.code().unwrap())];
    if status.success() {
        report.extend(counters(&errors));
        let files = fs::read_dir(sandbox.path("out")).into_iter().flatten();
        for path in files.map(|entry| entry.unwrap().path()).sorted() {
            describe(&path, case[1] == "ties open", &mut report);
        }
    } else {
        assert!(!sandbox.path("out").exists(), "{} left its output", case[0]);
    }
    (report.join("\n"), errors.into())
}

fn compare_all(options: &str) {
    let blocks = CASES
        .split("\n\n")
        .map(|block| block.lines().filter(|line| !line.starts_with('#')).collect_vec());
    // `scripts/test-hadoop` names what Hadoop has just done.
    let live = std::env::var_os("HADOOP_OUTCOMES").map(|path| fs::read_to_string(path).unwrap());
    let expected = live.as_deref().unwrap_or(EXPECTED).split("\n\n").map(str::trim_end);
    let mut faults = Vec::new();
    for (case, expected) in blocks.filter(|case| !case.is_empty()).zip_eq(expected) {
        let (found, errors) = outcome(&case, options);
        if found != expected {
            faults.push(format!("Hadoop:\n{expected}\nmr-run:\n{found}\n{errors}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_job_ends_as_on_hadoop() {
    compare_all("");
}

#[test]
fn so_it_does_with_tiny_blocks_and_spills() {
    compare_all(&format!("{TINY} --block-size 5 -S 1K"));
}
