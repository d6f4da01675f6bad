//! `mr-partition -o`: the folder and its files.

use bstr::ByteSlice;
use itertools::Itertools;
use predicates::str::contains;

use crate::partition::parts;
use crate::sandbox::{Sandbox, TINY};

#[test]
fn every_part_is_written_and_listed() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.output("seq 9 12 | mr-partition --range 0,9 --prefix n -o deep/out"),
        "deep/out/n-r-00000\t0\t0\ndeep/out/n-r-00001\t1\t2\ndeep/out/n-r-00002\t3\t9\n"
    );
    assert_eq!(
        sandbox.output("ls -A . deep/out | xargs"),
        ".: deep deep/out: _SUCCESS n-r-00000 n-r-00001 n-r-00002\n"
    );
    assert_eq!(parts(&sandbox, "mr-partition -n 2 -o none </dev/null").len(), 2);
}

#[test]
fn every_part_has_the_header() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", "Name,Age\r\n\"Ng, Al\",31\r\n,\r\n");
    let command = "mr-partition -f age --range 30 in.csv";
    assert_eq!(
        sandbox.output(&format!("{command} -H --to csv -o out | cut -f 1,2; cat out/part*")),
        "out/part-r-00000.csv\t0\nout/part-r-00001.csv\t1\nName,Age\nName,Age\n\"Ng, Al\",31\n"
    );
    sandbox.output(&format!("{command} --drop-header -o bare"));
    assert_eq!(sandbox.output("cat bare/part*"), "Ng, Al\t31\n");
}

#[test]
fn formats_give_the_same_bytes_however_they_are_written() {
    let sandbox = Sandbox::new();
    sandbox.output("seq 40000 | sed 's/.*/&\\tsome text, and more of it/' >in");
    let plain = sandbox.output("mr-partition -n 2 -o plain in >list; mr-map plain");
    for format in ["--compress gzip", "--compress lz4 --to csv", "--to seq"] {
        let command = format!("mr-partition -n 2 {format} in");
        let script = format!(
            "rm -rf a b c; {command} -o a >list && {command} -o b -S 600K >list &&
             {command} -o c --exec cat >list && diff -r a b && diff -r a c && mr-map a"
        );
        assert!(sandbox.output(&script) == plain, "{format}");
    }
}

#[test]
fn many_parts_need_few_descriptors() {
    let sandbox = Sandbox::new();
    let expected =
        sandbox.output("seq 5000 >in; mr-partition -n 150 --tag in | sort -sn -k1,1 | cut -f 2");
    for options in ["", "-S 64K", "--compress gzip", "--exec cat", "--exec cat -j 8"] {
        let script = format!(
            "(ulimit -n 32; mr-partition -n 150 -o out --overwrite {options} in >list) && mr-map out"
        );
        assert_eq!(sandbox.output(&script), expected, "{options}");
    }
}

#[test]
fn a_failure_leaves_nothing() {
    let sandbox = Sandbox::new();
    sandbox.fails("(seq 99; echo x) | mr-partition --range 5 -o out", 1, "line 100");
    sandbox.fails("echo a | mr-map -f 9 | mr-partition -n 2 -o out", 1, "input is incomplete");
    sandbox.fails(
        "echo a | mr-map -f 9 | mr-partition -n 2 --balance -o out",
        1,
        "input is incomplete",
    );
    let limited = "trap '' XFSZ; ulimit -f 4; seq 9000 | mr-partition -n 1 -o out";
    sandbox.fails(limited, 1, "cannot write out/part-r-00000");
    assert_eq!(sandbox.output("ls -A"), "");
}

#[test]
fn only_a_whole_job_replaces_a_job() {
    let sandbox = Sandbox::new();
    sandbox.output("mkdir out; seq 4 | mr-partition --range 1,2 --names a,b,c -o out");
    sandbox.fails("mr-partition -n 1 -o out missing", 1, "not empty");
    sandbox.fails("echo x | mr-partition --range 1 -o out --overwrite", 1, "not a number");
    sandbox.output("mr-partition -n 1 -o out --overwrite out");
    assert_eq!(sandbox.output("ls -A . out | xargs"), ".: out out: _SUCCESS part-r-00000\n");

    sandbox.write("out/notes.txt", "mine");
    sandbox.fails("echo a | mr-partition -n 1 -o out --overwrite", 1, "notes.txt");
    assert_eq!(sandbox.read("out/part-r-00000"), "1\n2\n3\n4\n");
}

#[test]
fn the_working_folder_can_be_the_output() {
    let script = "mkdir out; cd out; seq 2 | mr-partition --by-value -o . >../list
        mr-partition -n 1 -o . --overwrite . >../list && ls -A && cat part*";
    assert_eq!(Sandbox::new().output(script), "_SUCCESS\npart-r-00000\n1\n2\n");
}

#[test]
fn of_two_jobs_for_one_folder_the_later_fails() {
    let sandbox = Sandbox::new();
    let rival = "echo first | mr-partition -n 1 -o out";
    sandbox.fails(
        &format!("echo second | mr-partition -n 1 -o out --exec '{rival}'"),
        1,
        "not empty",
    );
    assert_eq!(sandbox.output("ls -A; cat out/part*"), "out\nfirst\n");
}

#[test]
fn values_become_folder_names_as_in_hive() {
    let sandbox = Sandbox::new();
    let values: [(&[u8], &str); 10] = [
        (b"", "__HIVE_DEFAULT_PARTITION__"),
        (b"..", ".."),
        (b"../../x", "..%2F..%2Fx"),
        (b"100%", "100%25"),
        (b"NULL", "%4EULL"),
        (b"__HIVE_DEFAULT_PARTITION__", "%5F_HIVE_DEFAULT_PARTITION__"),
        (b"a\0", "a%00"),
        (b"a=b c", "a%3Db c"),
        ("é".as_bytes(), "é"),
        (b"\xff", "%FF"),
    ];
    let lines = values.map(|(value, _)| [b"x\t", value, b"\n"].concat());
    sandbox.write("in", lines.concat());
    let paths = values.map(|(_, name)| format!("out/f2={name}/part-r-00000\n"));
    assert_eq!(sandbox.output("mr-partition --by-value -f 2 -o out in | cut -f 1"), paths.concat());
    assert_eq!(sandbox.output("mr-sort out"), sandbox.read("in"));
}

#[test]
fn several_fields_nest_under_their_names() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "a/b\t_year\t\nx\t2020\ty\n");
    assert_eq!(
        sandbox.output("mr-partition -H --by-value -f 2,1,3 -o out in; mr-map -H out"),
        "out/_year=2020/a%2Fb=x/f3=y/part-r-00000\t1\t20\na/b\t_year\t\nx\t2020\ty\n"
    );
}

#[test]
fn long_values_are_shortened_and_stay_apart() {
    let sandbox = Sandbox::new();
    let lines = ["é".repeat(9000) + "1", "é".repeat(9000) + "2", "/".repeat(85), "x".repeat(252)];
    sandbox.write("in", lines.join("\n"));
    let command = "mr-partition --by-value -o out --overwrite in";
    sandbox.run(command).success().stderr(contains("shortened: 3"));
    let found = parts(&sandbox, command).concat();
    assert_eq!(found, lines.iter().sorted().map(String::as_str).collect_vec());
}

#[test]
fn many_values_need_few_descriptors() {
    let sandbox = Sandbox::new();
    let script =
        format!("ulimit -n 32; (seq 700; seq 700) | mr-partition --by-value -o out {TINY}");
    let found = parts(&sandbox, &script);
    let values = (1..=700).map(|value| value.to_string()).sorted();
    assert_eq!(found, values.map(|value| [value.clone(), value]).collect_vec());
    assert_eq!(sandbox.output("ls out").lines().count(), 701);
}
