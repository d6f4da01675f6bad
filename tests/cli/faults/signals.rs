//! Signals, at chosen moments and at random ones.

use std::os::unix::process::ExitStatusExt;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

use super::trial::{JOBS, all_trials, trials, wait_until};

const SIGNALS: [Signal; 3] = [Signal::KILL, Signal::INT, Signal::TERM];
/// A shell that runs the tests in the background has them ignore SIGINT, as would our tools.
const EXEC: &str = "exec env --default-signal";

/// Whether the signal ended it. If not, it must have succeeded.
#[track_caller]
fn end(mut job: Child, signal: Signal) -> bool {
    kill_process(Pid::from_child(&job), signal).unwrap();
    let status = job.wait().unwrap();
    assert!(status.success() || status.signal() == Some(signal.as_raw()), "{status}");
    !status.success()
}

#[test]
fn a_signal_half_way_leaves_all_as_it_was() {
    for trial in all_trials() {
        for signal in SIGNALS {
            let (job, _hold) = trial.start_held(EXEC);
            assert!(end(job, signal) && !trial.has_published(), "{}", trial.job);
        }
    }
}

#[test]
fn a_signal_stops_commands_that_hang() {
    for trial in trials(&["child"]) {
        for signal in SIGNALS {
            let flag = trial.sandbox.path(&format!("in/.{}", signal.as_raw()));
            // Reading first shows that the tool has finished starting the command.
            let hang = format!(
                "read -r || return 0; trap '' TERM; sleep 600 & : > '{}'; wait",
                flag.display()
            );
            let job = trial.start(&format!("child() {{ {hang}; }}; {EXEC}"));
            wait_until("a command hangs", || flag.exists());
            assert!(end(job, signal) && !trial.has_published(), "{}", trial.job);
        }
    }
}

#[test]
fn an_ignored_signal_stays_ignored() {
    for trial in trials(&["child"]) {
        let (job, hold) = trial.start_held("trap '' HUP; exec");
        kill_process(Pid::from_child(&job), Signal::HUP).unwrap();
        drop(hold);
        assert_eq!(trial.judge(job.wait_with_output().unwrap()), None);
    }
}

/// `scripts/test-faults` sets the two variables.
#[test]
fn a_signal_at_a_random_moment_leaves_the_old_result_or_the_new() {
    let setting =
        |name, default: u64| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let runs = setting("FAULT_RUNS", 1).div_ceil(JOBS.len() as u64).max(3);
    let mut random = fastrand::Rng::with_seed(setting("FAULT_SEED", 1));
    for trial in all_trials() {
        let (mut stopped, mut published) = (0, 0);
        // Follows the machine's load, so that the moments cover the whole run and its end.
        let mut span = trial.duration;
        for signal in SIGNALS.into_iter().cycle().take(runs as usize) {
            let job = trial.start(EXEC);
            std::thread::sleep(span.mul_f64(random.f64().sqrt()));
            let (was_stopped, has_published) = (end(job, signal), trial.has_published());
            assert!(was_stopped || has_published, "{}", trial.job);
            span = span.mul_f64(if was_stopped { 1.03 } else { 0.85 });
            stopped += u64::from(was_stopped);
            published += u64::from(was_stopped && has_published);
        }
        println!(
            "{runs} runs, {stopped} stopped, {published} of those after publishing: {}",
            trial.job
        );
    }
}
