//! `--partial` and `--merge`.

use bstr::ByteSlice;

use crate::sandbox::{Sandbox, filter, refuses};

const SUMMARIES: &str = "--count --sum 2 --mean 2 --var 2 --max 2 --median 2 --mode 3 --unique 3";
const RECORDS: &str = "a\t2.50\tx,y\na\t1\t5%\nb\t\t\na\t4\tx,y\n";
/// Users keep states, so every later release must read these.
const VERSION_1: &str = "\
a\tmr1:g=1:count:sum=2:mean=2:var=2:max=2:median=2:mode=3:unique=3\t3\t3,7.50\t-\t3,7.50,23.2500\t=4\t=1,2.50,4\t=2*x%2Cy,1*5%25\t=x%2Cy,5%25
b\tmr1:g=1:count:sum=2:mean=2:var=2:max=2:median=2:mode=3:unique=3\t1\t-\t-\t-\t-\t-\t=1*\t=
";
const RESULTS: &str = "a\t3\t7.50\t2.5\t2.25\t4\t2.5\tx,y\tx,y,5%\nb\t1\t\t\t\t\t\t\t\n";

#[test]
fn version_1_is_written_and_read() {
    assert_eq!(filter(&format!("mr-reduce {SUMMARIES} --partial"), RECORDS), VERSION_1);
    assert_eq!(filter(&format!("mr-reduce {SUMMARIES} --merge"), VERSION_1), RESULTS);
}

#[test]
fn states_survive_a_streaming_job() {
    let combiner =
        format!("sort -s -k1,1 | sed 's/$/\\t/' | mr-reduce {SUMMARIES} --merge --partial");
    let script = format!("{combiner} | {combiner} | mr-reduce {SUMMARIES} --merge");
    assert_eq!(filter(&script, VERSION_1), RESULTS);
    // With no key, field 1 is the same in every line, so all states reach one reducer.
    assert_eq!(filter("mr-reduce --all --sum 2 --partial", RECORDS), "mr1:sum=2\t3,7.50\n");
}

#[test]
fn names_work_with_or_without_a_header_in_between() {
    let (input, options) = ("pay\tdept\n3\tx\n5\tx\n", "-g dept --mean pay --count");
    let script = format!(
        "mr-reduce -H {options} --partial | mr-reduce -H {options} --merge --partial | mr-reduce -H {options} --merge"
    );
    assert_eq!(filter(&script, input), "dept\tpay_mean\tcount\nx\t4\t2\n");
    let script =
        format!("mr-reduce --drop-header {options} --partial | mr-reduce {options} --merge");
    assert_eq!(filter(&script, input), "x\t4\t2\n");
    let script =
        "mr-reduce -H -g dept --top pay:1 --partial | mr-reduce -H -g dept --top pay:1 --merge";
    assert_eq!(filter(script, input), "pay\tdept\n5\tx\n");
}

#[test]
fn other_states_are_refused() {
    for options in ["--sum 3", "--max 2", "--sum 2 --count", "-g 1,3 --sum 2", "--all --sum 2"] {
        let script = format!("mr-reduce --sum 2 --partial | mr-reduce {options} --merge");
        refuses(&script, RECORDS, 1, "these states are for \"mr1:g=1:sum=2\"");
    }
    refuses("mr-reduce --merge", RECORDS, 1, "--merge reads what --partial prints");
    refuses("mr-reduce --merge", "a\tmr2:g=1:count\t1\n", 1, "needs a later release");
    refuses("mr-reduce --merge", "a\tmr1:g=1:count\t1\t2\n", 1, "the number of states is 2, not 1");
}

#[test]
fn damaged_states_are_bad_records() {
    for (summary, state) in [
        ("sum", "0,5"),
        ("sum", "1,x"),
        ("sum", "1,2,3"),
        ("sum", "99999999999999999999,1"),
        ("var", "2,10,1"),
        ("max", "=x"),
        ("first", "=a%09b"),
        ("first", "=a,b"),
        ("collect", "=a%0Ab"),
        ("collect", "=a%4"),
        ("median", "=1,,2"),
        ("mode", "=a"),
        ("unique", ""),
    ] {
        let line = format!("a\tmr1:g=1:{summary}=2\t{state}\n");
        refuses(
            &format!("mr-reduce --{summary} 2 --merge"),
            line,
            1,
            "field 3: the state is damaged",
        );
    }
    let huge = format!("a\tmr1:g=1:count\t{}\n", i64::MAX).repeat(3);
    refuses("mr-reduce --merge", huge, 1, "count more than");
}

#[test]
fn mangled_states_never_crash_it() {
    let mut random = fastrand::Rng::with_seed(5);
    let mangle = |line: &str| {
        let mut line = line.as_bytes().to_vec();
        for _ in 0..random.usize(1..4) {
            let (at, byte) =
                (random.usize(60..line.len()), *random.choice(b"\t-=,*%0919e.x").unwrap());
            line.splice(at..at + random.usize(..2), vec![byte; random.usize(..3)]);
        }
        [&line[..], b"\n"].concat()
    };
    let input: Vec<u8> = VERSION_1.lines().cycle().take(4000).flat_map(mangle).collect();
    let merged = filter(&format!("mr-reduce {SUMMARIES} --merge --skip-bad"), input);
    assert!(merged.lines().map(|line| line.split_str("\t").count()).eq([9, 9]));
}

#[test]
fn a_long_state_goes_on_in_further_lines() {
    let (sandbox, reduce) = (Sandbox::new(), "mr-reduce --count --collect 2 --last 2");
    sandbox.write("in", (0..600).map(|n| format!("k\t{n:01000}\n")).collect::<String>());
    assert_eq!(sandbox.output(&format!("{reduce} --partial in | tee states | wc -l")), "3\n");
    assert_eq!(
        sandbox.output(&format!("{reduce} --merge states")),
        sandbox.output(&format!("{reduce} in"))
    );
}
