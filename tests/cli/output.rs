//! `-o`, statuses, and failures that travel down a pipeline.

use predicates::str::{contains, starts_with};

use crate::sandbox::Sandbox;

#[test]
fn a_failure_leaves_the_old_output_and_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "a\tb\nshort\n").write("out", "old\n").fails(
        "mr-map -f 2 in -o out",
        1,
        "line 2",
    );
    assert_eq!(sandbox.output("cat out; ls -A"), "old\nin\nout\n");
}

#[test]
fn links_are_followed_and_permissions_kept() {
    let script = "echo old > real; chmod 640 real; ln -s real link; ln -s new dangling
        echo a | mr-map -o link; echo b | mr-map -o dangling; cat real new; stat -c %a real; readlink link dangling";
    assert_eq!(Sandbox::new().output(script), "a\nb\n640\nreal\nnew\n");
}

#[test]
fn devices_and_fifos_are_written_directly() {
    let script = "mkfifo f; cat f & echo a | mr-map -o f; wait; test -p f
        echo b | mr-map -o /dev/stdout; echo c | mr-map -o /dev/null; { echo d; echo e | mr-map -o /dev/stdout; } > log; cat log";
    assert_eq!(Sandbox::new().output(script), "a\nb\nd\ne\n");
}

#[test]
fn an_output_that_cannot_be_written_fails_before_any_work() {
    let sandbox = Sandbox::new();
    sandbox.fails(
        "yes | mr-sort -o absent/out; exit ${PIPESTATUS[1]}",
        1,
        "cannot write absent/out: No such file",
    );
    sandbox.fails("echo a | mr-map -o .", 1, "Is a directory");
    sandbox.fails("echo a | mr-map > /dev/full", 1, "cannot write standard output: No space left");
}

#[test]
fn one_tools_failure_fails_the_next() {
    let sandbox = Sandbox::new();
    sandbox.write("short", "a\n");
    let killed = "{ mr-map < <(echo a; sleep 1) & sleep 0.3; kill -9 $!; }";
    for upstream in ["mr-map -f 9 short", "mr-map --no-such-option", killed] {
        let run = sandbox.run(&format!("set +o pipefail; {upstream} | mr-map | mr-sort -o out"));
        run.code(1).stderr(contains("mr-sort: standard input: the command before this one failed"));
        assert!(!sandbox.path("out").exists());
    }
    assert_eq!(sandbox.output("{ mr-map short; mr-map short; } | mr-sort"), "a\na\n");
}

#[test]
fn help_opens_with_examples() {
    let programs = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/bin")).unwrap();
    assert_eq!(mr_tools::cli::commands().len(), programs.count(), "each program needs a man page");
    for tool in mr_tools::cli::commands() {
        Sandbox::new()
            .run(&format!("{} --help", tool.get_name()))
            .success()
            .stdout(starts_with("Examples:"));
    }
}

#[test]
fn counters_reach_a_hadoop_job() {
    let run = Sandbox::new().run("seq 3 | mapreduce_task_id=task_1 mr-map --stats");
    run.success().stderr(contains("reporter:counter:mr-map,input records,3\n"));
}

#[test]
fn a_long_pipeline_with_a_slow_end_passes_every_byte_on() {
    let script = "seq 1500000 > in; mr-map in | mr-map -j 1 --block-size 20000 | mr-map | { sleep 0.3; cmp - in; }";
    Sandbox::new().run(script).success();
}

#[test]
fn a_side_file_needs_a_path_of_its_own() {
    let sandbox = Sandbox::new();
    sandbox.output("seq 9 > in; mkdir empty d; cp in d; ln -s in link");
    for (script, message) in [
        ("mr-map --rejects out -o ./out in", "also the path of -o"),
        ("mr-sort --rejects log in > log", "also standard output"),
        ("mr-reduce --rejects link in", "also an input"),
        ("mr-map --rejects in < in", "also an input"),
        ("mr-map --rejects d/in d", "also an input"),
        ("mr-join --rejects in --with in d", "also an input"),
        ("mr-partition -n 2 --balance --save-plan empty/p -o empty in", "inside the path of -o"),
        ("mr-partition -n 2 --balance --save-plan p --rejects p in", "also the path of --rejects"),
    ] {
        sandbox.fails(script, 2, message);
    }
    sandbox
        .output("mr-map --rejects /dev/null -o /dev/null in && mr-map --rejects - -o out in > log");
}

#[test]
fn a_named_descriptor_shares_its_offset_and_a_folder_is_no_file() {
    let sandbox = Sandbox::new();
    let script = "{ echo title; echo a | mr-map -o /dev/stdout; echo end; } > f; cat f";
    assert_eq!(sandbox.output(script), "title\na\nend\n");
    let script = "echo a | mr-map -f 2 --rejects /dev/stderr > f 2>&1; head -c 17 f";
    assert_eq!(sandbox.output(script), "a\nmr-map: skipped");
    sandbox.fails("mr-map -o new/ f", 1, "names a folder");
    assert!(!sandbox.path("new").exists());
}

#[test]
fn a_pipe_named_by_o_learns_of_a_failure() {
    let sandbox = Sandbox::new();
    let script = |field| format!("echo a > in; mr-map -f {field} in -o >(mr-sort -o out); wait $!");
    sandbox.fails(&script(2), 1, "the command before this one failed");
    sandbox.output(&script(1));
    assert_eq!(sandbox.read("out"), "a\n");
}

#[test]
fn a_no_from_a_check_does_not_fail_the_next_tool() {
    for check in ["-c", "-C"] {
        let script =
            format!("seq 9 10 > t; {{ mr-sort {check} t && cat t || mr-sort t; }} | mr-map");
        assert_eq!(Sandbox::new().output(&script), "10\n9\n");
    }
}

#[test]
fn records_never_go_out_without_a_usable_header() {
    let sandbox = Sandbox::new();
    sandbox.write("h", "\tv\n0\ta\n").write("other", "v\tk\na\t1\n").write("empty", "");
    for (script, expected) in [
        ("mr-map -H -f 1 h", "f1\n0\n"),
        ("mr-map -H -f 1,1 h", "f1\tf2\n0\t0\n"),
        ("mr-join -H --with other -f k --full empty", "k\tv\n1\ta\n"),
        ("mr-reduce -H --all --count empty", "count\n0\n"),
        ("mr-reduce -H --all --count --merge empty", "count\n0\n"),
        ("mr-reduce -H --all --sum a,b empty | sed -n 1p", "a_sum\tb_sum\n"),
        ("mr-partition -H -n 2 --exec 'mr-reduce --all --count' empty", "count\n0\n0\n"),
    ] {
        assert_eq!(sandbox.output(script), expected, "{script}");
    }
}
