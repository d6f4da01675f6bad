//! Inputs that cannot be read, outputs that cannot be written, and rivals for one folder.

use std::os::unix::fs::PermissionsExt;

use itertools::Itertools;

use super::trial::{all_trials, trials};
use crate::sandbox::Sandbox;

#[test]
fn an_output_that_cannot_grow_leaves_the_old_one() {
    for trial in all_trials() {
        trial.fails("ulimit -f 1; MR_MEMORY=64M exec", &["out", "File too large"]);
    }
}

#[test]
fn a_full_standard_output_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.output("seq 9 > in; mr-seq pack in -o in.seq");
    for job in [
        "mr-map in",
        "mr-map --compress gzip in",
        "mr-map --to csv in",
        "mr-map --to seq in",
        "mr-map --exec cat in",
        "mr-sort in",
        "mr-sort -m in in",
        "mr-reduce in",
        "mr-partition -n 2 --tag in",
        "mr-partition -n 2 --exec cat in",
        "mr-join --with in in",
        "mr-seq list in.seq",
        "mr-seq info in.seq",
    ] {
        sandbox.fails(&format!("{job} > /dev/full"), 1, "standard output: No space left");
    }
}

#[test]
fn a_spill_that_cannot_be_written_names_its_folder() {
    for trial in trials(&["mr-sort", "mr-reduce", "mr-join", "-n 40", "mr-run"]) {
        trial.fails("ulimit -f 4; exec", &["/tmp", "-T", "File too large"]);
        trial.fails("TMPDIR=absent exec", &["absent", "-T"]);
    }
}

#[test]
fn an_unreadable_input_among_good_ones_is_named() {
    // Root reads anything unless it gives up the power to.
    let powers = "-dac_override,-dac_read_search";
    let prefix = match rustix::process::geteuid().is_root() {
        true => format!("exec setpriv --bounding-set={powers} --inh-caps={powers}"),
        false => "exec".into(),
    };
    for trial in all_trials() {
        std::fs::set_permissions(trial.sandbox.path("in/b"), PermissionsExt::from_mode(0o0))
            .unwrap();
        trial.fails(&prefix, &["in/b", "Permission denied"]);
        if trial.job.contains(" in -o ") {
            trial.sandbox.output("rm in/b; mkdir -m 0 in/b");
            trial.fails(&prefix, &["in/b", "Permission denied"]);
            trial.sandbox.output("rmdir in/b");
        }
    }
}

#[test]
fn a_file_that_shrinks_after_it_was_listed_is_named() {
    for trial in all_trials() {
        let whole = trial.sandbox.read("in/b");
        let line_end = whole.iter().positions(|&byte| byte == b'\n').nth(300).unwrap() + 1;
        for size in [line_end, 0] {
            let (job, hold) = trial.start_held("exec");
            hold.truncate(size);
            trial.has_failed(job.wait_with_output().unwrap(), &["in/b"]);
            trial.sandbox.write("in/b", &whole);
        }
    }
}

#[test]
fn a_file_that_shrinks_while_it_is_read_is_named() {
    // The full pipe holds the tool back until the file has been cut.
    let script = "yes $(printf %0999d 0) | head -n 8000 > in
        mr-map -S 512K in | { head -c 1 > /dev/null; truncate -s 6000000 in; cat > /dev/null; }";
    Sandbox::new().fails(script, 1, "in: the file shrank");
}

#[test]
fn of_two_jobs_aimed_at_one_folder_the_later_to_finish_is_refused() {
    for trial in trials(&["mr-partition", "mr-run"]) {
        let _ = std::fs::remove_dir_all(trial.sandbox.path("out"));
        // The job's last word, --overwrite, is dropped.
        let (job, hold) = trial.start_held("run() { exec \"${@/#--overwrite/-q}\"; }; run");
        trial.sandbox.output("echo rival | mr-partition -n 1 -o out");
        drop(hold);
        let run = job.wait_with_output().unwrap();
        let rival = trial.sandbox.output("cat out/*; rm -r out");
        assert_eq!(rival, "rival\n");
        trial.restore();
        trial.has_failed(run, &["out", "exists"]);
    }
}

#[test]
fn jobs_that_overwrite_one_folder_at_once_leave_one_whole_result() {
    let script = "for n in 1 2 3 4 5 6; do seq 100 | sed s/^/$n./ | mr-partition -n $n -o out --overwrite > /dev/null & done
        wait; n=$(cut -d. -f1 out/part* | sort -u); echo $(($(ls -A out | wc -l) - n)) $(cat out/* | wc -l); ls -A";
    assert_eq!(Sandbox::new().output(script), "1 100\nout\n");
}

#[test]
fn every_part_is_synced_before_success_is_declared() {
    for trial in trials(&["mr-partition", "mr-run"]) {
        let run = trial.run("exec strace -fqq -y -e signal=none -e trace=fsync,fdatasync,openat");
        let calls = String::from_utf8(run.stderr.clone()).unwrap();
        let (before, _) = calls.split_once("/_SUCCESS\", O_WRONLY|O_CREAT").unwrap();
        for part in trial.sandbox.path("out").read_dir().unwrap() {
            let name = part.unwrap().file_name().into_string().unwrap();
            let is_sync = |call: &str| call.contains("sync(") && call.contains(&name);
            assert!(name == "_SUCCESS" || before.lines().any(is_sync), "{}: {name}", trial.job);
        }
        assert_eq!(trial.judge(run), None);
    }
}

#[test]
fn a_sync_that_fails_publishes_nothing() {
    let calls = "fsync,fdatasync,syncfs";
    for trial in all_trials().filter(|trial| !trial.job.contains("unpack")) {
        let prefix =
            format!("exec strace -fqq -o /dev/null -e trace={calls} -e inject={calls}:error=EIO");
        trial.fails(&prefix, &["out", "Input/output error"]);
    }
}
