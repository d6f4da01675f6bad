//! Jobs that run again each night, on files that pile up, and in parallel.

use crate::sandbox::{Sandbox, filter, refuses};

#[test]
fn a_success_does_not_hide_the_failure_of_another_writer() {
    let sandbox = Sandbox::new();
    // The first tool has marked the pipe once it has opened the FIFO.
    let writers =
        "mkfifo slow; mr-map slow & exec 3>slow; mr-map absent || echo a >&3; exec 3>&-; wait";
    sandbox.fails(&format!("{{ {writers}; }} | mr-reduce -o out"), 1, "the input is incomplete");
    assert_eq!(sandbox.output("ls"), "slow\n");
}

#[test]
fn tools_that_append_to_one_file_write_whole_lines() {
    let sandbox = Sandbox::new();
    sandbox.output("seq 200000 | sed 's/$/\tview/' >in");
    sandbox.output("for n in 1 2 3 4; do mr-map -f 2,1 in >>all & done; wait");
    assert_eq!(sandbox.output("cut -f 1 all | uniq -c | xargs"), "800000 view\n");
}

#[test]
fn a_header_with_moved_names_ends_the_run() {
    let table = "uid\tplan\tland\nu1\tpro\tUS\nuid\tland\tplan\nu2\tDE\tfree\n";
    for tool in ["mr-reduce -g plan", "mr-map --skip-bad", "mr-sort"] {
        refuses(&format!("{tool} -H"), table, 1, "line 3: a different header starts here");
    }
    let names = "from\tto\tby\nfrom\tby\tby\nfrom\tto\tx\n";
    for table in [names, "0\t1\t2\n0\t2\t1\n", "A\tB\tC\nA\tC\tB\n"] {
        assert_eq!(filter("mr-map -H 2>&1", table), table);
    }
}

#[test]
fn states_are_not_counted_as_records() {
    for options in ["-H -g c", "--all", "-g 1 --first 1"] {
        let twice = format!("mr-reduce {options} --partial >states; mr-reduce {options} states");
        refuses(&twice, "c\nUS\nUS\n", 1, "add --merge");
    }
}

#[test]
fn a_list_whose_first_key_is_taken_for_a_header_gets_a_notice() {
    for list in ["u1\nu27\n", "al@example.org\nbo@example.org\n"] {
        refuses("mr-map -H", list, 0, "was taken for a header");
    }
    assert_eq!(filter("mr-map -H 2>&1", "q1\nyes\n"), "q1\nyes\n");
    assert_eq!(filter("mr-map -H -f n 2>&1", "ICD10\tn\nICD9\t3\n"), "n\n3\n");
}

#[test]
fn the_rest_of_a_glob_after_with_gets_a_notice() {
    let sandbox = Sandbox::new();
    sandbox.write("seen-1", "a\n").write("seen-2", "b\n").write("today", "c\n");
    for script in ["mr-join --anti --with seen-* today", ": | mr-join --anti --with seen-*"] {
        sandbox.fails(script, 0, "so seen-2 was read as the input");
    }
    assert_eq!(sandbox.output("mr-join --anti --with seen-1 seen-2 2>&1 </dev/null"), "b\n");
}

#[test]
fn values_that_overwriting_removes_get_a_notice() {
    let (sandbox, split) = (Sandbox::new(), "mr-partition --by-value --overwrite -o tree");
    sandbox.write("old", "mon\ntue\nwed\n").write("late", "tue\n");
    assert_eq!(sandbox.output(&format!("{split} old >log; {split} tree late 2>&1 >log")), "");
    sandbox.fails(&format!("{split} late"), 0, "removed tree/f1=mon, and 1 more");
}
