//! Slips that show only where tools meet: in a job's steps, in parallel commands, and in a join.

use crate::sandbox::{Sandbox, filter, refuses};

fn job(steps: &str) -> String {
    format!("rm -rf out; mr-run -q -input in -output out {steps}; cat out/part*")
}

#[test]
fn a_reducer_must_complete_what_the_combiner_began() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "a\t1\t10\na\t2\t20\n");
    let combined = |combiner: &str, reducer: &str| {
        job(&format!("-mapper cat -combiner 'mr-reduce {combiner}' -reducer 'mr-reduce {reducer}'"))
    };
    let slips = [
        ("--min 2 --max 2", "--min 2 --max 2", "would take --max"),
        ("--sum 2 --max 2", "--sum 2 --max 2", "would take --max"),
        ("--mean 2", "--sum 2", "would take --sum"),
        ("-g 1,2", "--sum 2", "would take --sum"),
        ("--sum 2", "--top 2:1", "would take --top"),
        ("--unique 2 | cat", "--count-distinct 2", "would take --count-distinct"),
        ("--sum 2 | cat", "--median 2", "would take --median"),
        ("--sum 3,2", "--sum 3,2", "field 3 is not what"),
        ("--all --sum 2", "--all --sum 2", "field 2 is not what"),
        ("--top 2:1", "--sum 2", "would take --sum"),
        ("--top 2:1", "--top 2:2", "would take --top"),
        ("--top 2:1", "--max 3", "would take --max"),
        ("--sum 3-", "--max 2", "would take --max"),
        ("--mean 2 --partial", "--count", "prints states"),
        ("--max 2,3", "-g 1,2 --max 3", "field 2 is not what"),
    ];
    for (combiner, reducer, why) in slips {
        sandbox.fails(&combined(combiner, reducer), 1, why);
    }
    let sorting =
        "-mapper cat -combiner 'mr-reduce --sum 2' -reducer 'mr-sort | mr-reduce --max 2'";
    sandbox.fails(&job(sorting), 1, "would take --max");
    let sound = [
        ("-g 1,2 | cat", "--count-distinct 2", "a\t2\n"),
        ("--top 2:2", "--max 2", "a\t2\n"),
        ("--mean 2 --partial", "--mean 2 --merge", "a\t1.5\n"),
        ("--min 2 --max 2", "--min 2 --max 3", "a\t1\t2\n"),
        ("--sum 2,3", "--sum 2,3", "a\t3\t30\n"),
        ("--sum 2-", "--sum 2-", "a\t3\t30\n"),
        ("-g 1,2", "--count-distinct 2 --sum 3", "a\t2\t2\n"),
        ("--top 2:1", "--top 2:1", "a\t2\t20\n"),
        ("--min 2 --max 3 | mr-map -f 1,3", "--max 2", "a\t20\n"),
    ];
    for (combiner, reducer, result) in sound {
        assert_eq!(sandbox.output(&combined(combiner, reducer)), result, "{combiner}");
    }
}

#[test]
fn a_header_is_not_shuffled() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "k\tv\na\t1\n");
    for mapper in [
        "mr-map -H",
        "mr-map -H | mr-sort | cut -f1",
        "mr-map --add-header",
        "cat | mr-reduce -H --sum v",
    ] {
        sandbox.fails(&job(&format!("-mapper '{mapper}' -reducer cat")), 1, "--drop-header");
    }
    for later in ["mr-map --drop-header", "tail -n +2", "mr-map --skip 1"] {
        let steps = format!("-mapper 'mr-map -H | {later}' -reducer cat");
        assert_eq!(sandbox.output(&job(&steps)), "a\t1\n");
    }
    assert_eq!(sandbox.output(&job("-mapper 'mr-map -H' -reducer NONE")), "k\tv\na\t1\n");
}

#[test]
fn only_the_top_of_the_input_is_taken_for_a_header() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "k\tv\na\t1\nb\t2\n");
    for outer in ["mr-map --split 4", "mr-partition -n 2"] {
        for inner in ["mr-map --drop-header", "mr-sort --skip 1 | cat"] {
            sandbox.fails(&format!("{outer} --exec '{inner}' in"), 2, "before --exec");
        }
        let kept = sandbox.output(&format!("{outer} -H --exec 'mr-map -H -f k' in | sort"));
        assert_eq!(kept, "a\nb\nk\n");
    }
    for keys in
        ["mr-join --semi --with <(mr-map --skip 2 in)", "mr-map --skip 2 in >$$; grep -Ff $$ || :"]
    {
        assert_eq!(sandbox.output(&format!("mr-partition -n 2 --exec '{keys}' in")), "b\t2\n");
    }
    assert_eq!(sandbox.output("mr-map --exec 'mr-map --skip 2' in in"), "b\t2\nb\t2\n");
    sandbox.fails(&job("-mapper cat -reducer 'mr-reduce --skip 1'"), 1, "no header reaches");
    sandbox.fails(
        &format!("export MR_HEADER=1; {}", job("-mapper cat")),
        0,
        "does not reach a job",
    );
}

#[test]
fn a_job_knows_what_is_missing_and_gets_only_lines() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "a\t10\na\t-999\na\tNA\na\t20\n");
    let mean = job("-mapper cat -reducer 'mr-reduce --mean 2'");
    assert_eq!(sandbox.output(&format!("export MR_MISSING=$'NA\\n-999'; {mean}")), "a\t15\n");
    sandbox.fails(&job("-mapper 'mr-map --compress gzip'"), 1, "must print lines");
}

#[test]
fn a_task_knows_its_file_and_its_lines() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "a\nb\nc\n");
    let steps = "-D fs.local.block.size=2 -mapper 'mr-map -e line() -e file()' -reducer NONE";
    let printed = sandbox.output(&format!("{} | sed \"s|$(pwd -P)||\"", job(steps)));
    assert_eq!(printed, "1\tfile:/in\n2\tfile:/in\n3\tfile:/in\n");
    assert_eq!(sandbox.output("mr-map --exec \"mr-map -e 'file()' | uniq\" in"), "in\n");
}

#[test]
fn commands_do_not_replace_each_others_files() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "a\tx\nb\ty\n");
    let sum = "mr-reduce --sum 2 --rejects";
    sandbox.fails(
        &format!("mr-partition -n 2 --exec 'cat|{sum} bad' in"),
        2,
        "replace bad: put $$",
    );
    sandbox.fails("mr-partition -n 2 --exec 'A=1 mr-sort -uo $PWD/all && true' in", 2, "put $$");
    sandbox.fails("mr-map --exec 'mr-sort --output=all' in in", 2, "replace all");
    for steps in [format!("-mapper '{sum} /bad'"), "-mapper cat -reducer 'mr-sort -o all'".into()] {
        sandbox.fails(&job(&steps), 1, "would be thrown away");
    }
    let kept = [
        format!("mr-partition -n 2 --exec '{sum} bad$MR_PARTITION' in"),
        format!("mr-partition -n 1 --exec '{sum} bad' in"),
        format!("mr-map --exec '{sum} bad$$' --split 1 in"),
        job(&format!("-mapper cat -reducer \"{sum} $PWD/bad\"")),
    ];
    for script in kept {
        let printed = sandbox.output(&format!("({script}) >/dev/null 2>&1; sort bad*; rm bad*"));
        assert_eq!(printed, "a\tx\nb\ty\n", "{script}");
    }
    assert_eq!(sandbox.output("mr-partition -n 2 --exec 'mr-sort|grep -o . ' in | wc -l"), "6\n");
}

#[test]
fn a_join_refuses_a_key_that_was_lost_with_the_top_of_the_other_side() {
    let sandbox = Sandbox::new();
    sandbox.write("table", "fold\tgene\n2\tKRAS\n3\tEGFR\n4\tMYC\n");
    sandbox.write("list", "EGFR\nKRAS\n");
    sandbox.write("named", "symbol\nKRAS\n");
    for kind in ["", "--semi", "--anti", "--full"] {
        let why =
            r#"line 3: "EGFR" is a key of the input, but in list it was taken for the header"#;
        sandbox.fails(&format!("mr-join -H -f gene {kind} --with list table"), 1, why);
        let skipping = format!("mr-join --skip 1 -f 2 {kind} --with list table");
        sandbox.fails(&skipping, 1, "dropped by --skip");
    }
    let kept = "mr-join -H -f gene --anti --skip-bad --with list table";
    assert_eq!(sandbox.output(kept), "fold\tgene\n3\tEGFR\n4\tMYC\n");
    sandbox.fails(kept, 0, "taken for the header");
    sandbox.write("stop", "word\nthe\n");
    let words = "printf 'w\\nthe\\nword\\n' | mr-join -H --anti --with stop 2>&1";
    assert_eq!(sandbox.output(words), "w\nword\n");
    let joined = |options: &str| sandbox.output(&format!("mr-join {options} --semi table 2>&1"));
    assert_eq!(joined("-H -f gene --with named"), "fold\tgene\n2\tKRAS\n");
    assert_eq!(joined("-H -f gene --with list --with-fields EGFR"), "fold\tgene\n2\tKRAS\n");
    assert_eq!(joined("--skip 1 -f 2 --with named"), "2\tKRAS\n");
}

#[test]
fn a_join_points_out_keys_that_are_written_differently() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "id\n1\n");
    for (other, cure) in [("id\n1.0\n", "round()"), ("id\n 1\n", "trim()")] {
        sandbox.write("other", other);
        sandbox.fails("mr-join -H --with other in", 0, cure);
        sandbox.fails("mr-join --skip 1 --with in other", 0, cure);
        assert_eq!(sandbox.output("mr-join -H --with other other 2>&1"), other);
    }
}

#[test]
fn a_named_numeric_key_must_keep_to_one_unit() {
    for (less, more) in [
        ("900ms", "1.2s"),
        ("900 mg", "1.2 g"),
        ("45m", "2h"),
        ("5 Days ago", "3 weeks ago"),
        ("9cm", "1m"),
    ] {
        let lines = format!("{less}\n").repeat(200) + more;
        for sort in ["-k 1:n", "-k 1:gr --head 1", "-k 1:n --block-size 64 -j 3"] {
            refuses(&format!("mr-sort {sort}"), &lines, 1, "convert them to one unit");
        }
        assert!(filter("mr-sort -k 1,1n", &lines).starts_with(more.as_bytes()));
    }
    for sorted in
        ["9ms\n10 ms\n", "1 day\n2 days\n", "9b\n12a\n12g\n", "3 Second St\n10 US Route\n"]
    {
        assert_eq!(filter("tac | mr-sort -k 1:n", sorted), sorted);
    }
}
