//! Input at a stated limit is taken, and input past it is refused before it costs much.

use itertools::Itertools;

use crate::sandbox::{Sandbox, TINY};

/// Processor time is capped, as the clock also counts other programs' work.
const CAPS: &str = "ulimit -v 400000 -t 10";
const FILTERS: [&str; 5] =
    ["mr-map", "mr-sort", "mr-reduce", "mr-join --with <(echo a)", "mr-partition -n 2 --tag"];
/// The start of a SequenceFile of Text, up to the flags that tell its compression.
const SEQ: &str = r"SEQ\x06\x19org.apache.hadoop.io.Text\x19org.apache.hadoop.io.Text";

/// Each case is a script, and part of its message. `many N TEXT` repeats the text.
#[track_caller]
fn refused(status: i32, cases: &[(&str, &str)]) {
    let many = r#"many() { yes -- "$2" | head -n "$1" | tr -d '\n'; }"#;
    for (script, message) in cases {
        let script = format!("set +o pipefail; {CAPS}; {many}; exec < /dev/null; {script}");
        Sandbox::new().fails(&script, status, message);
    }
}

#[test]
fn an_endless_line_is_refused_by_every_filter() {
    for (filter, (source, message)) in itertools::iproduct!(
        FILTERS,
        [
            ("cat /dev/zero", "line 1: the line is longer"),
            ("(echo a; cat /dev/zero)", "line 2: the line is longer"),
            ("gzip -1 < /dev/zero", "line 1: the line is longer"),
        ]
    ) {
        refused(1, &[(&format!("{source} | {filter} --max-line 5M"), message)]);
    }
    refused(
        1,
        &[
            ("seq 99999 > in; truncate -s 1T in; mr-map --max-line 5M in", "line 100000: the line"),
            ("(echo '\"'; yes) | mr-map --csv --max-line 1M", "a quote is not closed"),
            ("(many 1000001 a,; echo) | mr-map -H --csv", "more than 1000000 fields"),
        ],
    );
}

#[test]
fn long_lines_among_short_ones_keep_their_place_and_number() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(3));
    for name in 0..8 {
        let mut line = |number| {
            let longest = *random.choice(&[3, 3, 200, 5000]).unwrap();
            format!("{name}.{number}\t{}\n", "x".repeat(random.usize(1..longest)))
        };
        sandbox.write(&format!("in/{name}"), (10..40).map(&mut line).join(""));
    }
    let all = sandbox.output("cat in/* | tee all; gzip in/[0246]");
    for input in ["in", "all", "--csv -d tab in", "<(cat all)"] {
        for job in ["mr-map", "mr-sort", "mr-sort -m", "mr-reduce --last 2", "mr-map --exec cat"] {
            let input = input.replace("-d ", "--delimiter ");
            assert!(sandbox.output(&format!("{job} {TINY} {input}")) == all, "{job} {input}");
        }
    }
    let numbers = sandbox.output(&format!("mr-map -e 'line()' {TINY} all"));
    assert_eq!(numbers, sandbox.output("seq 240"));
    sandbox.fails(&format!("echo z >> in/7; mr-map -f 2 {TINY} in"), 1, "in/7: line 31");
}

#[test]
fn numbers_past_the_limits_are_bad_records() {
    refused(
        1,
        &[
            ("echo 1e1001 | mr-reduce --all --sum 1", "exponent"),
            ("echo 1e-99999999999999999999 | mr-map -e '$1 + 1'", "exponent"),
            ("many 10001 7 | mr-reduce --all --var 1", "digits"),
            ("many 5000000 7 | mr-map -e '$1 * $1'", "digits"),
            ("echo 9000000000 | mr-map -e 'pow(7, $1)'", "digits"),
            ("echo 9000000000 | mr-map -e 'fixed(1, $1)'", "places"),
        ],
    );
    let sum = Sandbox::new().output("printf '1e1000\\n1e-1000\\n' | mr-reduce --all --sum 1");
    assert_eq!(sum, format!("1{0}0.{0}1\n", "0".repeat(999)));
}

#[test]
fn options_past_the_limits_are_usage_errors() {
    refused(
        2,
        &[
            ("mr-map --max-line 1025M", "at most 1G"),
            ("mr-map -f 1-1000001", "up to 1000000"),
            ("mr-map -e '$99999999999999999999'", "field"),
            ("mr-map --words --ngram 1001", "1000"),
            ("mr-map -e \"$(many 50000 '(')\"", "100 levels"),
            ("mr-map -e \"$(many 50000 '!')1\"", "100 levels"),
            ("mr-map -e \"$(many 20000 'abs(')1\"", "100 levels"),
            ("mr-map -e \"$(many 50000 '1+')1\"", "100 levels"),
            ("mr-map --regex \"$(many 20000 '(')a$(many 20000 ')')\"", "nest"),
            ("mr-map --regex '((a{999}){999}){999}'", "limit"),
            ("mr-partition -n 1000001 -o out", "1000000 partitions"),
        ],
    );
}

#[test]
fn sizes_that_a_file_declares_are_not_trusted() {
    let plain = format!(r"{SEQ}\0\0\0\0\0\0................");
    let codec = r"\x2aorg.apache.hadoop.io.compress.DefaultCodec";
    let blocks =
        format!(r"{SEQ}\x01\x01{codec}\0\0\0\0................\xff\xff\xff\xff................");
    for (suffix, bytes, message) in [
        ("snappy", r"\x7f\0\0\0\x7f\0\0\0", "limit is 16 MiB"),
        ("lz4", r"\x7f\0\0\0\x7f\0\0\0", "limit is 16 MiB"),
        ("lzo_deflate", r"\x7f\0\0\0\x7f\0\0\0", "limit is 16 MiB"),
        ("zst", r"\x28\xb5\x2f\xfd\0\xa0\x09\0\0a", "window is over the limit of 128 MiB"),
        ("seq", r"SEQ\x06\x8c\x7f\0\0\0", "limit is 16 MiB"),
        ("seq", &format!(r"{SEQ}\0\0\x7f\0\0\0"), "metadata entries"),
        ("seq", &format!(r"{plain}\x7f\0\0\0\0\0\0\x01"), "cut short"),
        ("seq", &format!(r"{blocks}\x8c\x7f\0\0\0"), "records"),
        ("seq", &format!(r"{blocks}\x01\x8c\x7f\0\0\0"), "cut short"),
    ] {
        let script = format!("printf '{bytes}' > in.{suffix}; mr-map in.{suffix}");
        refused(1, &[(&script, message)]);
    }
}

#[test]
fn a_summary_of_very_many_fields_takes_no_quadratic_time() {
    for form in ["", "--partial"] {
        let script = format!("echo a | mr-reduce --last 2-100000 {form}");
        refused(1, &[(&script, "line 1")]);
    }
}

#[test]
fn a_job_past_the_limits_is_refused() {
    let job = |options| format!("echo a > in; mr-run {options} -input in -output out || exit 1");
    for (options, message) in [
        ("-numReduceTasks 2000000000", "the limit is 500000"),
        ("-input $(many 40 '{a,b}')", "more than 100000 alternatives"),
        ("-D 'a=${b}x' -D 'b=${a}' -D 'mapreduce.job.reduces=${a}'", "${"),
    ] {
        refused(1, &[(&job(options), message)]);
    }
}

#[test]
fn packed_files_nest_only_so_deep() {
    let script = "echo a > 0.seq; for n in $(seq 10); do mr-seq pack $((n - 1)).seq -o $n.seq; done
        mr-map 8.seq && mr-map 10.seq";
    refused(1, &[(script, "nested more than 8 deep")]);
}
