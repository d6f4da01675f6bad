//! `mr-partition`: sampled strategies, their plans, and `--report`.

use bstr::{BString, ByteSlice};
use itertools::Itertools;

use crate::sandbox::{Sandbox, TINY, filter, refuses};

/// More than a sample holds.
const RECORDS: usize = 120_000;

fn with_keys(key: impl FnMut(usize) -> String) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in", (0..RECORDS).map(key).map(|key| key + "\tv\n").join(""));
    sandbox
}

fn zipf() -> Sandbox {
    let mut random = fastrand::Rng::with_seed(7);
    with_keys(|_| format!("k{}", 100_000f64.powf(random.f64()) as u32))
}

#[track_caller]
fn assert_even(sandbox: &Sandbox, options: &str) {
    let listing =
        sandbox.output(&format!("mr-partition {options} -o out --overwrite in | cut -f 2"));
    let sizes = listing.lines().map(|size| size.to_str().unwrap().parse().unwrap());
    let sizes: Vec<usize> = sizes.collect();
    let total: usize = sizes.iter().sum();
    let is_even = sizes.iter().all(|size| 10 * size * sizes.len() <= 11 * total);
    assert!(is_even, "{options}: {sizes:?}");
}

#[test]
fn parts_are_even_on_sorted_reversed_and_zipf_input() {
    let sorted = with_keys(|index| format!("{index:09}"));
    let reversed = with_keys(|index| format!("{:09}", RECORDS - index));
    for sandbox in [sorted, reversed, zipf()] {
        for strategy in ["--total-order", "--balance"] {
            assert_even(&sandbox, &format!("-n 8 {strategy}"));
        }
    }
}

#[test]
fn spreading_evens_out_keys_that_are_too_heavy() {
    assert_even(&zipf(), "-n 31 --spread");
    assert_even(&with_keys(|index| (index % 3).to_string()), "-n 2 --spread");
    let hot =
        with_keys(|index| if index % 10 == 0 { format!("k{}", index % 990) } else { "hot".into() });
    assert_even(&hot, "-n 8 --spread");
    let homes = "for part in out/part*; do sort -u $part; done | sort | uniq -d";
    assert_eq!(hot.output(homes), "hot\tv\n");
}

#[test]
fn a_sample_depends_on_the_data_alone() {
    let sandbox = zipf();
    for strategy in ["--total-order", "--spread"] {
        let command = format!("mr-partition -n 20 {strategy} --save-plan");
        let plan = sandbox.output(&format!("{command} - in"));
        let piped = format!(
            "gzip -1 <in | {command} plan --block-size 3K -S 200K -j 3 --compress-temp --tag"
        );
        assert_eq!(sandbox.output(&format!("{piped} >tagged; cat plan")), plan);
        sandbox.output("mr-partition --plan plan --tag <in | cmp - tagged");
    }
}

#[test]
fn sorted_parts_are_sorted_one_after_another() {
    let mut random = fastrand::Rng::with_seed(8);
    let mut word = || {
        (0..random.usize(1..4))
            .map(|_| random.choice("aB\x01 -1.9".chars().collect_vec()).unwrap())
            .collect::<String>()
    };
    let sandbox = Sandbox::new();
    sandbox.write("in", (0..600).map(|_| format!("{}\t{}\n", word(), word())).join(""));
    for keys in ["", "-k1,1", "-k2,2nr -k1,1f", "-k1.2b,2.1r", "-k2V"] {
        let script = format!(
            "mr-partition -n 25 --total-order {keys} --save-plan plan in {TINY} &&
             mr-partition --plan plan {keys} --exec \"sort -t '\t' {keys}\" in"
        );
        assert_eq!(
            sandbox.output(&script),
            sandbox.output(&format!("sort -t '\t' {keys} in")),
            "{keys}"
        );
    }
}

#[test]
fn bad_records_are_reported_once() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "k\tv\na\t1\nb\nc\t2\n");
    let script = "mr-partition -H -n 2 -f v --balance --rejects bad --stats --tag <in 2>&1 >out |
        grep -E 'skipped|input records' | cut -c 1-30; cat bad";
    assert_eq!(
        sandbox.output(script),
        "mr-partition: skipped 1 bad re\nmr-partition: input records: 3\nb\n"
    );
}

const ORDER_PLAN: &str = "mr-partition plan\t1\nstrategy\ttotal-order\nparts\t3\nkey\t2,2nr\t1,1\n\
    from\t10\tm\\xFF\nfrom\t-2.5\t\nend\n";
const SPREAD_PLAN: &str = "mr-partition plan\t1\nstrategy\tspread\nparts\t3\nkey\t2,1\n\
    place\tx\\ta\t0\nspread\tx\\thot\nshares\t0\t1\t1\nslots\t0\t1\nslots\t2\t0\t1\nend\n";

/// These plans and answers stand for what users have saved: they must never change.
#[test]
fn plans_of_version_1_keep_their_meaning() {
    let tags = |plan: &str, input: &[u8]| {
        let script =
            "mapreduce_task_id=t mapreduce_job_reduces=3 mr-partition --plan plan --tag in";
        Sandbox::new()
            .write("plan", plan)
            .write("in", input)
            .output(&format!("{script} | cut -f 1 | xargs"))
    };
    let input = b"z\t11\nm\t10\nm\xff\t1e1\na\t0\na\t-2.50\n";
    assert_eq!(tags(ORDER_PLAN, input), "0 0 1 1 2\n");
    assert_eq!(tags(&ORDER_PLAN.replace('\n', "\r\n"), input), "0 0 1 1 2\n");
    let input = b"a\tx\nhot\tx\nhot\tx\nb\tx\nc\tx\nd\tx\ne\tx\nf\tx\ng\tx\n";
    assert_eq!(tags(SPREAD_PLAN, input), "0 1 2 0 1 1 2 2 1\n");
}

#[test]
fn a_plan_for_something_else_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("plan", ORDER_PLAN).write("in", "a\t1\n");
    for (options, message) in [
        ("-n 4", "the plan is for 3 partitions"),
        ("--balance", "made by --total-order"),
        ("-k2,2n -k1,1", "another key: -k 2,2nr -k 1,1"),
    ] {
        sandbox.fails(&format!("mr-partition --plan plan {options} -o out in"), 2, message);
    }
    refuses("mapreduce_task_id=t mr-partition -n 2 --balance --tag", "a\n", 2, "--plan");
}

#[test]
fn a_damaged_plan_is_refused() {
    for (plan, message) in [
        ("a\t1\n".into(), "not a plan"),
        (ORDER_PLAN.replace("plan\t1", "plan\t2"), "version \"2\""),
        (ORDER_PLAN.replace("end\n", ""), "cut short"),
        (ORDER_PLAN.replace("parts\t3", "parts\t2"), "line 6"),
        (SPREAD_PLAN.replace("slots\t2", "slots\t3"), "line 9"),
        (SPREAD_PLAN.replace("\t0\t1\t1", "\t0\t0\t0"), "no shares"),
    ] {
        refuses("mr-partition --plan in --tag /dev/null", plan, 1, message);
    }
}

#[test]
fn empty_input_gives_empty_parts() {
    for strategy in ["--total-order", "--balance", "--spread"] {
        let script = format!(
            "mr-partition -n 2 {strategy} -o out --save-plan plan | cut -f 2
            echo a | mr-partition --plan plan --tag | cut -f 2"
        );
        assert_eq!(filter(&script, ""), "0\n0\na\n");
    }
}

fn report(sandbox: &Sandbox, options: &str) -> BString {
    sandbox.output(&format!("mr-partition --report {options} in 2>&1"))
}

#[test]
fn the_report_names_a_hot_key_among_very_many() {
    let sandbox = with_keys(|index| if index % 4 == 0 { "hot".into() } else { index.to_string() });
    let text = report(&sandbox, "-n 1000");
    assert!(text.contains_str("120,000 records in 1,000 parts"), "{text}");
    assert!(text.contains_str("30,000  25.0% in part"), "{text}");
    assert!(text.contains_str("The key \"hot\" alone is 250.0 times the mean part. --spread"));
    assert!(text.lines().count() < 30 && text.lines().all(|line| line.chars().count() <= 80));
}

#[test]
fn the_report_says_what_would_help() {
    let sandbox = Sandbox::new();
    sandbox.output("seq 1000 >in");
    for (options, advice) in [
        ("--range 900", "Largest over mean: 1.80"),
        ("--range 900", "--total-order would"),
        ("-n 31", "--balance would"),
        ("-n 31 --balance", "The parts are even."),
    ] {
        let text = report(&sandbox, options);
        assert!(text.contains_str(advice), "{options}: {text}");
    }
    assert_eq!(sandbox.output("ls -A"), "in\n");
}
