//! `mr-run` when commands fail, hang or are interrupted.

use predicates::str::contains;

use crate::sandbox::Sandbox;

const JOB: &str = "mr-run -T tmp -input in -output out";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in/a", "a\t1\nb\t2\n").write("in/b", "c\t3\n").output("mkdir tmp");
    sandbox
}

#[track_caller]
fn assert_nothing_is_left(sandbox: &Sandbox) {
    assert_eq!(sandbox.output("find . -path './tmp/*' -o -name out -o -name '.mr-*'"), "");
}

#[test]
fn a_failure_names_the_task_its_input_its_status_and_its_last_words() {
    let sandbox = sandbox();
    sandbox
        .write("map", "grep -q c && { seq 500 >&2; printf 'no good' >&2; exit 3; }; exec sleep 600")
        .run(&format!("{JOB} -j 2 -mapper 'cat | sh map | cat'"))
        .code(1)
        .stderr(contains("mr-run: map task 1, on /"))
        .stderr(contains(
            "/in/b: `sh map` failed with status 3; its standard error ended with:\n  492\n",
        ))
        .stderr(contains("  500\n  no good\n"));
    assert_nothing_is_left(&sandbox);
}

#[test]
fn only_the_attempt_that_succeeds_counts() {
    let sandbox = sandbox();
    sandbox.write(
        "step",
        "cat; echo reporter:counter:G,tries,1 >&2; case $mapred_task_id in *_0) kill -9 $$; esac",
    );
    for reducer in ["NONE", "'sh step'"] {
        sandbox
            .run(&format!(
                "rm -rf out; {JOB} -D mapred.map.max.attempts=2 -D mapreduce.reduce.maxattempts=2 \
                   -mapper 'sh step' -reducer {reducer} && cat out/*"
            ))
            .stdout("a\t1\nb\t2\nc\t3\n")
            .stderr(contains("was killed by signal 9"))
            .stderr(contains("Failed map tasks=2\n"))
            .stderr(contains("Map output records=3\n"))
            .stderr(contains(if reducer == "NONE" { "tries=2\n" } else { "tries=3\n" }));
    }
    sandbox.fails(
        &format!("rm -r out; {JOB} -D mapred.map.max.attempts=3 -mapper false"),
        1,
        "attempt 3",
    );
}

#[test]
fn silence_times_out_and_status_lines_prevent_it() {
    let sandbox = sandbox();
    let job = format!("{JOB} -D mapreduce.task.timeout");
    sandbox.fails(
        &format!("{job}=100 -mapper cat -reducer 'sleep 600'"),
        1,
        "timed out after 100ms",
    );
    assert_nothing_is_left(&sandbox);
    sandbox.write(
        "slow",
        "for _ in $(seq 25); do echo reporter:status:busy >&2; sleep 0.1; done; cat",
    );
    sandbox.output(&format!("{job}=2000 -mapper cat -reducer 'sh slow'"));
}

#[test]
fn much_unread_input_fails_as_on_hadoop_unless_forgiven() {
    let sandbox = sandbox();
    let job = format!("seq 100000 >in/a; {JOB} -mapper 'head -n 1'");
    sandbox.fails(&job, 1, "ended without reading all its input");
    assert_eq!(
        sandbox.output(&format!("{job} -D stream.minRecWrittenToEnableSkip_=0 && cat out/*")),
        "1\t\nc\t3\n"
    );
}

#[test]
fn bad_input_and_bad_output_are_errors() {
    let sandbox = sandbox();
    for (script, message) in [
        (format!("{JOB} -mapper 'printf abc' -io rawbytes"), "the last record is cut short"),
        (format!("{JOB} -mapper 'cat /dev/zero' -j 1"), "longer than the limit of 256M"),
        (format!("printf '#!/bin/sh\\r\\n' >dos; {JOB} -mapper dos"), "ends in CRLF"),
        (format!("{JOB} -mapper absent"), "cannot run absent"),
        (format!("{JOB} -mapper cat -numReduceTasks 2000000000"), "the limit is 500000"),
        (
            format!("trap '' XFSZ; ulimit -f 8; {JOB} -mapper 'seq 99999' -reducer cat"),
            "cannot write out/part-00000",
        ),
        (
            format!("seq 9999 | gzip | head -c -6 >in/c.gz; {JOB} -mapper cat"),
            "c.gz: the gzip data is cut short",
        ),
    ] {
        sandbox.fails(&script, 1, message);
        assert_nothing_is_left(&sandbox);
    }
}

#[test]
fn a_signal_leaves_no_child_and_no_file() {
    for (signal, status) in [("INT", "130\n"), ("TERM", "143\n"), ("KILL", "137\n")] {
        let sandbox = sandbox();
        let output = sandbox.write("pid", "").output(&format!(
            "set -m; {JOB} -mapper cat -reducer 'sh -c \"sleep 600 & echo $! >pid; wait\"' &
             set +m; until [[ -s pid ]]; do sleep 0.02; done
             kill -{signal} $!; wait $!; echo $?
             while grep -qs '^State:.[RS]' /proc/$(<pid)/status || [[ $(ls tmp; ls -d .mr-* 2>/dev/null) ]]; do sleep 0.02; done"
        ));
        assert_eq!(output, status);
        assert_nothing_is_left(&sandbox);
    }
}
