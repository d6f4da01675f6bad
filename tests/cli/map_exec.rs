//! `mr-map --exec`.

use crate::sandbox::{Sandbox, filter, refuses};

#[test]
fn each_file_gets_a_command_and_outputs_keep_their_order() {
    let sandbox = Sandbox::new();
    sandbox.output(r#"mkdir in; seq 99999 | gzip > in/a.gz; : > in/b; seq 200000 > in/c; printf '"x,y"\r\nz' > in/d.csv"#);
    // The first command is the last to finish, so the others' output must wait, and spill.
    let mapper = "[[ $mapreduce_map_input_file != *.gz ]] || until [ -e done ]; do sleep 0.01; done; \
                  cat; printf $mapreduce_map_input_file; [[ $mapreduce_map_input_file != */c ]] || touch done";
    let found = sandbox.output(&format!("mr-map -j 3 -S 1M --block-size 4K --exec '{mapper}' in"));
    let expected =
        r#"seq 99999; echo in/a.gz; echo in/b; seq 200000; printf 'in/c\n"x,y"\r\nz\nin/d.csv\n'"#;
    assert!(found == sandbox.output(expected));
}

#[test]
fn a_command_may_print_much_before_it_reads_an_input_of_any_size() {
    let sandbox = Sandbox::new();
    sandbox.output("mkdir in; for n in 0 9 3000 14000 43000 400000; do seq $n > in/$n; done");
    let command = "seq 99999; wc -l";
    let expected = sandbox.output(&format!("for file in in/*; do ({command}) < $file; done"));
    assert!(sandbox.output(&format!("mr-map --exec '{command}' in")) == expected);
    let by_file = "mr-map -e 'file()' in | mr-partition --by-value";
    let counts = sandbox.output(&format!("{by_file} --exec '{command}' | wc -l"));
    assert_eq!(counts, "500000\n");
}

#[test]
fn what_a_failing_command_printed_is_passed_on() {
    let sandbox = Sandbox::new();
    sandbox.write("a", "x\n");
    let script = "for n in {1..9}; do mr-map --exec 'grep -c y' a 2> /dev/null || echo $?; done";
    assert_eq!(sandbox.output(script), "0\n1\n".repeat(9));
}

#[test]
fn a_conversion_is_applied_when_asked_for() {
    assert_eq!(filter("mr-map --csv --exec cat", "\"a,b\",c\r\n"), "a,b\tc\n");
    let sandbox = Sandbox::new();
    sandbox.write("a", "\"1\"x\n2\n").write("b", "3\n\"4\"x\n");
    let script = "mr-map --csv --rejects bad --exec cat a b && cat bad";
    assert_eq!(sandbox.output(script), "2\n3\n\"1\"x\n\"4\"x\n");
}

#[test]
fn pieces_depend_on_the_data_alone() {
    let sandbox = Sandbox::new();
    sandbox.output("seq 3000 > in");
    let model = "awk '{ n++; size += length + 1 } size >= 1024 { print n; n = size = 0 } END { print n }' in";
    for script in ["mr-map in", "cat in | mr-map -j 1", "gzip < in | mr-map -j 4 --block-size 70"] {
        let found = sandbox.output(&format!("{script} --split 1K --exec 'wc -l'"));
        assert_eq!(found, sandbox.output(model));
    }
    sandbox.write("q.csv", "a,\"1\n2\n3\"\nb,4\n");
    assert_eq!(sandbox.output("mr-map --split 1 --exec 'wc -l' q.csv"), "3\n1\n");
}

#[test]
fn a_large_file_reaches_its_commands_as_it_would_from_a_pipe() {
    let sandbox = Sandbox::new();
    sandbox.output(
        r"{ printf '\xef\xbb\xbftitle\nk\tv\r\n\n'; seq -f $'%g\tx\r' 290000; printf end; } > in",
    );
    for options in ["", "--split 100K", "--split 200K --skip 1 -H", "--split 1G --block-size 9"] {
        let tool = format!("mr-map {options} --exec 'cat; echo'");
        let expected = sandbox.output(&format!("cat in | {tool}"));
        assert!(expected.ends_with(b"90000\tx\r\nend\n\n"));
        assert!(sandbox.output(&format!("{tool} in")) == expected, "{options}");
        assert!(sandbox.output(&format!("{{ {tool}; cat; }} < in")) == expected, "{options}");
    }
    assert_eq!(sandbox.output("seq 900000 > long; mr-map --exec 'head -n 1' long"), "1\n");
    let emptying = sandbox.output("cp long used; mr-map --exec 'wc -l; : > used' used");
    assert_eq!(emptying, "900000\n");
    sandbox.fails("mr-map --exec 'truncate -s 99 long; wc' long", 1, "long: the file shrank");
    for limit in [100, 200_000] {
        sandbox.output(&format!("{{ seq 90000; printf '%0{}d\\n' 7; seq 9; }} > wide", limit + 1));
        sandbox.fails(&format!("mr-map --max-line {limit} --exec 'wc -l' wide"), 1, "line 90001");
        let fitting = format!("mr-map --max-line {} --exec 'wc -l' wide", limit + 1);
        assert_eq!(sandbox.output(&fitting), "90010\n");
    }
}

#[test]
fn every_command_gets_the_header_and_the_output_keeps_one() {
    let table = "k\tv\na\t1\nb\t2\n";
    let script = "mr-map -H --split 1 --exec";
    assert_eq!(filter(&format!("{script} 'mr-map -f v'"), table), "v\n1\n2\n");
    assert_eq!(filter(&format!("{script} 'cut -f 2' --drop-header"), table), "1\n2\n");
    refuses(&format!("{script} 'tail -n 1'"), table, 1, "the same header");
    // Equal results are not one header, but names may be numbers.
    refuses(&format!("{script} 'wc -l'"), table, 1, "\"2\" has no names");
    assert_eq!(filter(&format!("{script} cat"), "2024\n1\n2\n"), "2024\n1\n2\n");
}

#[test]
fn a_failure_stops_the_others_and_publishes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("a", "slow\n").write("b", "bad\n");
    // With builtins alone, the bash that is stopped has no child whose end it could report.
    let mapper = "read -r it; [ $it = bad ] || exec sleep 500; echo no good >&2; exit 3";
    let script = format!("mr-map -j 2 --exec '{mapper}' a b -o out");
    sandbox.fails(&script, 1, "no good\nmr-map: b: the command failed with status 3");
    assert!(!sandbox.path("out").exists());
    sandbox.output("seq 99999 | gzip | head -c -6 > cut.gz");
    sandbox.fails("mr-map --exec 'wc -l' cut.gz", 1, "cut.gz");
}

#[test]
fn reading_part_of_the_input_and_listed_statuses_are_no_failure() {
    let input = "a\n".repeat(2_000_000);
    assert_eq!(filter("cat > all; mr-map --exec 'head -n 1' all", input), "a\n");
    assert_eq!(filter("mr-map --split 1 --exec 'grep b' --ok-status 0,1", "a\nb\n"), "b\n");
}

#[test]
fn lines_pass_on_while_the_input_is_still_open() {
    for mapper in ["--exec cat", "--words --where 'line() == 1'"] {
        let script =
            format!("mkfifo seen; (echo a; cat seen) | mr-map {mapper} | (head -n 1; : > seen)");
        assert_eq!(Sandbox::new().output(&script), "a\n");
    }
}

#[test]
fn a_harmless_status_does_not_hide_an_earlier_crash() {
    let sandbox = Sandbox::new();
    sandbox.output("seq 200000 > big");
    let run = |script| format!("mr-map --ok-status 0,1 --exec '{script}' big");
    for (script, message) in [
        ("(head -100000; exit 3) | sort | head -1", "status 3"),
        ("(cat; exit 3) | grep nomatch", "status 3"),
        ("mr-map --no-such-option | mr-sort", "status 2"),
        ("(exit 3) | cat; exit 5", "status 5"),
        ("true | true\nno-such-command", "line 2: no-such-command"),
    ] {
        sandbox.fails(&run(script), 1, message);
    }
    for script in
        ["mr-sort | head -1", "echo 1; (exit 3) | cat; exit 1", "set -eu; echo 1; cat | grep x"]
    {
        assert_eq!(sandbox.output(&run(script)), "1\n");
    }
}

#[test]
fn binary_output_gets_no_line_ending() {
    for options in ["", "-H"] {
        let script = format!("mr-map {options} --exec gzip | cmp - <(gzip < <(cat in))");
        assert_eq!(filter(&script, "a\nb\n"), "");
    }
}

#[test]
fn a_stray_quote_does_not_move_a_cut_into_a_record() {
    for separator in [",", ";"] {
        let sandbox = Sandbox::new();
        sandbox.write("q.csv", "5\" nail,1\na,\"x\n\"\"y\nz\"\nb,2\n".replace(',', separator));
        let script = "mr-map --block-size 4 --split 1 --exec 'wc -l' q.csv";
        assert_eq!(sandbox.output(script), "1\n3\n1\n");
    }
}
