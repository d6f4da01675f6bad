use fastrand::Rng;
use itertools::{Itertools, iproduct};

use crate::sandbox::{Sandbox, TINY};

fn tables(main: &str, other: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("main", main).write("other", other);
    sandbox
}

fn join(options: &str, main: &str, other: &str) -> bstr::BString {
    tables(main, other).output(&format!("mr-join --with other {options} main"))
}

#[test]
fn neither_side_needs_sorting() {
    assert_eq!(join("", "9\tp\n10\tq\n", "10\ty\n"), "10\tq\ty\n");
    assert_eq!(join("", "b\na\n", "a\t1\nb\t2\na\t3\n"), "b\t2\na\t1\na\t3\n");
}

#[test]
fn keys_may_be_any_fields() {
    let (main, other) = ("1\tx\t2\n3\ty\t4\n", "p\t2\t1\tq\nr\t6\t5\ts\n");
    assert_eq!(
        join("-f 3,1 --with-fields 2,3 --full", main, other),
        "1\tx\t2\tp\tq\n3\ty\t4\t\t\n5\t\t6\tr\ts\n"
    );
    assert_eq!(join("-f 3,1", main, "4\t3\tz\n"), "3\ty\t4\tz\n");
}

#[test]
fn headers_join_and_short_rows_stay_under_them() {
    let (main, other) = ("id\tnote\n1\n2\tb\t\n", "city\tCode\tzip\nOslo\t1\nRome\t2\t7\n");
    assert_eq!(
        join("-H -f id --with-fields code", main, other),
        "id\tnote\tcity\tzip\n1\t\tOslo\t\n2\tb\tRome\t7\n"
    );
    assert_eq!(join("-H --with-fields code --semi", main, other), main);
    tables("id\tnote\n1\ta\textra\n", other).fails(
        "mr-join -H --with other main",
        1,
        "3 fields, but the header has 2",
    );
    tables("code\n1\n", other).fails("mr-join -H --with other main", 0, "--with-fields chooses");
}

#[test]
fn either_side_may_be_empty() {
    assert_eq!(join("--left", "a\t1\n", ""), "a\t1\n");
    assert_eq!(join("--full", "", "a\t1\n"), "a\t1\n");
    assert_eq!(join("-H -f k --with-fields k --anti", "k\na\n", ""), "k\na\n");
}

#[test]
fn mistakes_and_bad_records_are_explained() {
    let sandbox = tables("a\t1\nb\n", "1\tx\n2\n");
    sandbox.fails("mr-join --with - <main", 2, "only one side");
    sandbox.fails("mr-join --with other -f 1,2 --with-fields 1 main", 2, "-f has 2 fields");
    sandbox.fails(
        "mr-join --with other --with-fields x main",
        2,
        "--with-fields: no field is named",
    );
    sandbox.fails("mr-join --with other --left --anti main", 2, "cannot be used with");
    sandbox.fails("mr-join --with other -f 2 main", 1, "main: line 2, field 2");
    sandbox.fails(
        "mr-join --with other --with-fields 2 --rejects bad main",
        1,
        "other: line 2, field 2",
    );
    assert_eq!(sandbox.output("mr-join --with - -f 2 --rejects bad main <other"), "a\t1\tx\n");
    assert_eq!(sandbox.read("bad"), "b\n");
}

/// Key 0 is hot; the others are drawn from `keys`.
fn table(
    random: &mut Rng,
    rows: usize,
    hot: usize,
    keys: std::ops::Range<usize>,
) -> Vec<(String, usize)> {
    let row = |row| {
        let key = if random.usize(..rows) < hot { 0 } else { random.usize(keys.clone()) };
        (format!("{}{key}", "long-key-".repeat(key % 3)), row)
    };
    (0..rows).map(row).collect()
}

fn model(kind: &str, main: &[(String, usize)], other: &[(String, usize)]) -> String {
    let mut out = String::new();
    for (key, value) in main {
        let matches = other.iter().filter(|(other_key, _)| other_key == key).collect_vec();
        match (kind, matches.is_empty()) {
            ("--semi", false) | ("--anti", true) => out += &format!("{key}\t{value}\n"),
            ("--semi" | "--anti", _) => {}
            ("--left" | "--full", true) => out += &format!("{key}\t{value}\t\n"),
            _ => out.extend(matches.iter().map(|(_, added)| format!("{key}\t{value}\t{added}\n"))),
        }
    }
    for (key, value) in other {
        if kind == "--full" && main.iter().all(|(main_key, _)| main_key != key) {
            out += &format!("{key}\t\t{value}\n");
        }
    }
    out
}

#[test]
fn every_kind_agrees_with_a_plain_model_and_gnu_join() {
    let mut random = Rng::with_seed(6);
    let text = |rows: &[(String, usize)]| {
        rows.iter().map(|(key, value)| format!("{key}\t{value}\n")).join("")
    };
    let shapes =
        [(500, 8, 300), (500, 0, 300), (500, 300, 0), (60, 6, 400), (60, 0, 0), (60, 6, 600)];
    for ((rows, main_hot, other_hot), keys_differ) in iproduct!(shapes, [false, true]) {
        let mut main = table(&mut random, rows, main_hot, 1..200);
        if keys_differ {
            main = main.into_iter().unique_by(|(key, _)| key.clone()).take(50).collect();
        }
        let other = table(&mut random, 600, other_hot, 100..300);
        let sandbox = tables(&text(&main), &text(&other));
        for kind in ["", "--left", "--full", "--semi", "--anti"] {
            for limits in ["", "--block-size 64 -j 3", "--block-size 256 -S 24K -j 2", TINY] {
                let script = format!("mr-join --with other {kind} {limits} main");
                assert_eq!(sandbox.output(&script), model(kind, &main, &other), "{script}");
            }
        }
        assert_eq!(
            sandbox.output("mr-join --with other --full main | sort"),
            sandbox.output("join -t $'\\t' -a 1 -a 2 -o auto <(sort main) <(sort other) | sort")
        );
    }
}

#[test]
fn a_few_records_are_looked_up_in_a_large_table_without_spilling_it() {
    let sandbox = tables("7\ta\n0\tb\n7\tc\n", "");
    sandbox.output("seq 100000 | awk -v OFS='\\t' '{ print $1 % 50000 + 1, $1 }' >other");
    let join = "mr-join --with other --left -S 1M -T nowhere";
    let expected = "7\ta\t6\n7\ta\t50006\n0\tb\t\n7\tc\t6\n7\tc\t50006\n";
    assert_eq!(sandbox.output(&format!("{join} main")), expected);
    // The pipe has ended before the tool starts.
    let piped = format!("mkfifo done; {{ cat main; exec >done; }} | {{ cat done; {join}; }}");
    assert_eq!(sandbox.output(&piped), expected);
    sandbox.fails(&format!("{join} other"), 1, "cannot spill to nowhere");
    let packed = "seq 1000000 | sed s/.*/0/ | gzip >many; seq 30000 >keys;
        mr-join --with keys --anti -S 8M --block-size 4K -T nowhere many | wc -l";
    assert_eq!(sandbox.output(packed), "1000000\n");
}

#[test]
fn many_different_keys_keep_their_order_and_their_matches() {
    let sandbox = Sandbox::new();
    sandbox.output(
        r"seq 70000 | awk -v OFS='\t' '{ print $1 * 7919 % 70001, $1 % 999 }' >main
          seq 330000 | awk -v OFS='\t' '{ print $1 * 31 % 200003 + 5000, $1 }' >other",
    );
    for (main, other) in [("main", "other"), ("other", "main")] {
        let expected = sandbox.output(&format!(
            r"awk -v OFS='\t' 'NR == FNR {{ all[$1, ++n[$1]] = $2; next }} !n[$1] {{ print $0 OFS }}
                {{ for (i = 1; i <= n[$1]; i++) print $0, all[$1, i] }}' {other} {main}"
        ));
        let found = sandbox.output(&format!("mr-join --left --with {other} {main}"));
        assert!(found == expected, "{main}");
    }
}

#[test]
fn asking_which_keys_a_table_has_keeps_none_of_it() {
    let script = "seq 300000 | awk '{ print $1 % 3 }' >other
        for kind in --semi --anti; do mr-join --with other $kind -S 1M -T nowhere main; done";
    assert_eq!(tables("2\n7\n0\n", "").output(script), "2\n0\n7\n");
}

#[test]
fn a_slow_pipe_is_joined_line_by_line() {
    // The second line is sent only once the first has come out.
    let script =
        "mkfifo seen; { echo a; read -r _ < seen; echo b; } | timeout 20 mr-join --with other |
        { read -r line; echo \"$line\"; echo > seen; cat; }";
    assert_eq!(tables("", "a\t1\nb\t2\n").output(script), "a\t1\nb\t2\n");
}

#[test]
fn a_named_key_is_sought_under_its_name_on_both_sides() {
    let sandbox = Sandbox::new();
    sandbox.write("staff", "name\tdept\nAda\t20\n").write("depts", "city\tDept\nRome\t20\n");
    assert_eq!(
        sandbox.output("mr-join --drop-header -f dept --with depts staff"),
        "Ada\t20\tRome\n"
    );
}
