//! Commands that misbehave.

use super::trial::{Trial, trials};

/// The first command to start does `first`, and all the others do `rest`.
fn children(trial: &Trial, first: &str, rest: &str) -> String {
    let flag = trial.sandbox.path("in/.started");
    let _ = std::fs::remove_dir(&flag);
    let is_first = format!("mkdir '{}' 2> /dev/null", flag.display());
    format!("child() {{ if {is_first}; then {first}; else {rest}; fi; }}; exec")
}

#[test]
fn a_failure_is_shown_with_its_status_and_message() {
    for trial in trials(&["child"]) {
        let prefix = children(&trial, "head -n 2; echo no good >&2; exit 3", "cat");
        trial.fails(&prefix, &["no good", "status 3"]);
        trial.fails(&children(&trial, "head -n 2; kill -9 $$", "cat"), &["signal 9"]);
    }
}

#[test]
fn a_failure_stops_commands_that_hang_and_what_they_started() {
    for trial in trials(&["child"]) {
        let hang = "trap '' TERM; sleep 600 & sleep 600";
        trial.fails(&children(&trial, hang, "exit 3"), &["status 3"]);
        trial.fails(&children(&trial, "sleep 600 & exit 3", "cat"), &["status 3"]);
    }
}

#[test]
fn a_flood_on_standard_error_blocks_nothing() {
    for trial in trials(&["child"]) {
        let flood = "head -c 2M /dev/zero >&2; yes flood | head -n 20000 >&2";
        trial.succeeds(&children(&trial, &format!("{flood}; cat"), "cat"));
        trial.fails(&children(&trial, &format!("{flood}; exit 3"), "cat"), &["status 3"]);
    }
}

#[test]
fn a_command_may_exit_without_reading_its_input() {
    for trial in trials(&["--exec child"]) {
        let big = "yes $(printf %0999d 0) | head -n 2000 >> in/b; child() { echo done; }; exec";
        assert!(trial.run(big).status.success(), "{}", trial.job);
        let lines = trial.sandbox.output("mr-map out | cut -f 1 | sort -u");
        assert_eq!(lines, "done\n", "{}", trial.job);
    }
}
