//! `mr-partition --exec`.

use predicates::str::contains;

use crate::sandbox::{Sandbox, TINY, filter, refuses};

/// The commands run at once, or take turns.
const MODES: [&str; 2] = ["", "--block-size 64 -S 4K -j 1"];

#[test]
fn the_salary_job_gives_the_answer_of_real_hadoop() {
    let script = "mr-map -f 4,3,5 $DATA/employees.tsv |
        mr-partition -f 2 --range 20,30 -o out --exec 'mr-sort | mr-reduce --max 3' && cat out/part*";
    assert_eq!(
        Sandbox::new().output(script),
        "out/part-r-00000\t2\t24\nout/part-r-00001\t2\t24\nout/part-r-00002\t2\t24\n\
         Female\t15000\nMale\t40000\nFemale\t35000\nMale\t30000\nFemale\t50000\nMale\t50000\n"
    );
}

#[test]
fn outputs_are_printed_in_partition_order() {
    for mode in MODES {
        let command = "sleep 0.0$((9 - 3 * MR_PARTITION)); printf \"$MR_PARTITION:$(xargs)\"";
        let script = format!("mr-partition --range 0,2 {mode} --exec '{command}'");
        assert_eq!(filter(&script, "3\n1\n4\n2\n"), "0:\n1:1 2\n2:3 4\n");
    }
    let script = format!("mr-partition --by-value {TINY} --exec 'echo $MR_PARTITION $(cat)'");
    assert_eq!(filter(&script, "b\na\nb\n"), "0 a\n1 b b\n");
}

#[test]
fn large_outputs_wait_on_disk() {
    let script = "seq 300000 >in; mr-partition --range 150000 -S 1M -j 2 --exec cat in | cmp - in";
    Sandbox::new().run(script).success();
}

#[test]
fn binary_outputs_are_joined_as_they_are() {
    assert_eq!(filter("mr-partition --range 1 --exec gzip | gzip -d", "2\n1\n"), "1\n2\n");
}

#[test]
fn each_command_gets_the_header_and_the_output_keeps_one() {
    let input = "name\tage\nal\t40\nbo\t20\ncy\t35\n";
    for mode in MODES {
        let command = format!("mr-partition -H -f age --range 10,30 {mode}");
        let sorting = format!("{command} --exec 'mr-sort -k age:n | mr-map -f name'");
        assert_eq!(filter(&sorting, ""), "");
        assert_eq!(filter(&sorting, input), "name\nbo\ncy\nal\n");
        assert_eq!(
            filter(&format!("{sorting} -o out | cut -f 2; cat out/part*"), input),
            "0\n1\n2\nname\nname\nbo\nname\ncy\nal\n"
        );
        let counting = format!("{command} --exec 'wc -l'");
        refuses(&counting, input, 1, "--drop-header");
        refuses(&format!("{command} --exec 'echo 8'"), input, 1, "has no names");
        assert_eq!(filter(&format!("{counting} --drop-header"), input), "0\n1\n2\n");
    }
}

#[test]
fn a_command_may_read_only_some_of_its_input() {
    for mode in ["", "-S 1M -j 1"] {
        let script =
            format!("seq 600000 | mr-partition --range 300000 {mode} --exec 'cat | head -1'");
        assert_eq!(Sandbox::new().output(&script), "1\n300001\n");
    }
}

#[test]
fn statuses_can_be_allowed() {
    let script = "mr-partition --range 1 --exec 'grep 2'";
    refuses(script, "1\n2\n", 1, "partition 0: the command failed with status 1");
    assert_eq!(filter(&format!("{script} --ok-status 0,1"), "1\n2\n"), "2\n");
}

#[test]
fn one_failure_stops_the_others_and_publishes_nothing() {
    let command = "echo early; [ $MR_PARTITION = 1 ] && echo no good >&2 && exit 3; sleep 600";
    for options in ["-n 3 -o out", "-n 3", "-n 99 -j 2 -o out"] {
        let sandbox = Sandbox::new();
        // The sleepers hold standard error, so this would time out if any were left.
        sandbox
            .run(&format!("seq 9 | mr-partition {options} --exec '{command}'"))
            .code(1)
            .stdout("")
            .stderr(contains("no good"))
            .stderr(contains("partition 1: the command failed with status 3"));
        assert_eq!(sandbox.output("ls -A"), "");
    }
}

#[test]
fn a_failure_ends_endless_and_silent_input() {
    let command = "mr-partition -n 2 --exec 'exit 3'";
    Sandbox::new().fails(&format!("{command} < <(yes)"), 1, "status 3");
    let silent = format!("mkfifo pipe; exec 3<>pipe; seq 99 >&3; {command} pipe");
    Sandbox::new().fails(&silent, 1, "status 3");
}

#[test]
fn bad_input_keeps_the_commands_from_finishing() {
    let sandbox = Sandbox::new();
    let script = "(seq 99999; echo x) | mr-partition --range 5 --exec 'cat; touch finished'";
    sandbox.fails(script, 1, "line 100000");
    assert_eq!(sandbox.output("ls -A"), "");
}

#[test]
fn a_killed_job_leaves_no_folder_and_no_command() {
    for signal in ["TERM", "KILL"] {
        let command = format!("sleep 0.2; kill -{signal} $PPID; sleep 600");
        let script = format!(
            "seq 9 | mr-partition -n 2 -o out --exec '{command}'
             while [ -n \"$(ls -A)\" ]; do sleep 0.02; done"
        );
        Sandbox::new().run(&script).success();
    }
}

#[test]
fn commands_share_the_memory() {
    let script = "mr-partition -n 4 -S 64M --exec 'echo $MR_MEMORY' | uniq";
    assert_eq!(filter(script, "a\n"), "16384K\n");
}
