//! Few descriptors, and little memory.

use super::trial::all_trials;
use crate::sandbox::Sandbox;

#[test]
fn thirty_two_descriptors_are_enough_for_any_number_of_threads() {
    for trial in all_trials() {
        trial.succeeds("ulimit -n 32; exec");
        trial.succeeds("ulimit -n 32; MR_THREADS=64 MR_MEMORY=1M exec");
    }
}

#[test]
fn thirty_two_descriptors_are_enough_for_any_number_of_inputs() {
    let sandbox = Sandbox::new();
    sandbox
        .output("mkdir in; for n in $(seq 100); do seq -f $n.%03g 200 | gzip -1 > in/$n.gz; done");
    for job in [
        "mr-map in",
        "mr-map --exec 'sleep 0.02; cat' in",
        "mr-map --exec cat --split 1K in",
        "mr-sort in",
        "mr-sort -m in",
        "mr-reduce in",
        "mr-partition -n 70 --exec cat in",
        "mr-partition -n 70 in -o parts > /dev/null; cat parts/*",
        "mr-join --with in in",
        "mr-run -input in -output run -mapper 'cat | cat' -combiner cat -reducer cat -numReduceTasks 40; cat run/*",
        "mr-seq pack in -o in.seq; mr-map in.seq",
    ] {
        let script =
            format!("ulimit -n 32; export MR_THREADS=64 MR_BLOCK_SIZE=256; {{ {job}; }} | wc -l");
        assert_eq!(sandbox.output(&script), "20000\n", "{job}");
    }
}

#[test]
fn too_few_descriptors_give_the_result_or_an_error() {
    for trial in all_trials() {
        for limit in [10, 12, 14] {
            let message = trial.judge(trial.run(&format!("exec prlimit --nofile={limit}")));
            assert!(message.as_ref().is_none_or(|it| it.contains("open files")), "{message:?}");
        }
    }
}

#[test]
fn the_defaults_fit_under_a_memory_cap() {
    for trial in all_trials() {
        trial.succeeds("unset MR_MEMORY MR_BLOCK_SIZE; ulimit -v 200000; MR_THREADS=16 exec");
    }
}

#[test]
fn running_out_of_memory_is_an_error_that_leaves_nothing() {
    for trial in all_trials().filter(|trial| !trial.job.contains("mr-seq")) {
        // A line of zeros, which takes no room on disk.
        trial.sandbox.output("truncate -s 200M in/b");
        trial.fails("ulimit -v 120000; exec", &["out of memory"]);
    }
}
