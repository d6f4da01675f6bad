//! One message about the earliest bad record, with its likely cure; or a count, and the rejects.

use predicates::prelude::*;
use predicates::str::contains;

use crate::sandbox::{Sandbox, TINY, filter, refuses};

#[test]
fn the_earliest_is_named_however_the_input_is_cut() {
    let sandbox = Sandbox::new();
    sandbox.output("{ echo title; echo $'id\\tn'; seq 3000 | sed 's/$/\\t1/; 700s/\\t//; 900~50s/\\t//; 20s/^/\\n/'; } > in");
    for limits in ["", TINY, "-j 1 --block-size 1K"] {
        let message =
            "mr-map: in: line 703, field 2 (n): absent, as the line has 1 field: \"7001\"\n";
        sandbox.run(&format!("mr-map {limits} --skip 1 -H -f n -o out in")).code(1).stderr(message);
        assert!(!sandbox.path("out").exists());
    }
}

#[test]
fn lines_are_counted_through_quoted_line_breaks() {
    for limits in ["", "--block-size 4"] {
        refuses(
            &format!("mr-map --csv -f 2 {limits}"),
            "a,\"b\n\nc\"\nd,e\nshort\n",
            1,
            "line 5, field 2",
        );
    }
}

#[test]
fn malformed_csv_is_never_guessed_at() {
    refuses(
        "mr-map --csv",
        "a,b\n1,\"x\"y\n",
        1,
        "line 2, field 2: text follows the closing quote",
    );
    refuses(
        "mr-map --csv --skip-bad",
        "a,b\n1,\"open\n2,x\n",
        1,
        "line 2, field 2: the quote is never closed",
    );
    refuses(
        "mr-sort --csv -H",
        "name,pay\nSmith, J,5\n",
        1,
        "line 2: 3 fields, but the header has 2",
    );
    assert_eq!(filter("mr-map --csv -H -f b", "a,b\n1,2,,\n"), "b\n2\n");
}

#[test]
fn messages_name_the_likely_cure() {
    let cases = [
        ("a,b,c,d,5\n", "1 field but 4 commas: add --csv"),
        ("a;1,5\n", "1 field but 1 semicolon: add --csv -d ';'"),
        ("a 5\n", "add -w"),
        ("name\tpay\na\t5\n", "line 1 looks like a header: add -H"),
        ("Payroll\t\nname\tpay\na\t5\n", "add --skip 1 -H"),
        ("a\t1\nb\t1,5\n", "decimal comma"),
        ("a\t1\nb\t1.234,50\n", "decimal comma"),
        ("a\t1\nb\t1,234,567.5\n", "it has a thousands separator"),
        ("a\t1\nb\t1,234\n", "thousands separator or a decimal comma"),
        ("a\t1\nb\t$5\n", "currency"),
        ("a\t1\nb\tN/A\n", "add --missing N/A"),
        ("a\t1\nb\t1e1001\n", "exponent"),
    ];
    for (input, cure) in cases {
        refuses("mr-map -e '$2 + 1'", input, 1, cure);
    }
}

#[test]
fn skipped_records_are_counted_and_kept_as_they_were() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", "a,1\r\n\"two\nlines\"\r\nb,2\r\nshort");
    for limits in ["", "--block-size 4"] {
        let run = sandbox.run(&format!("mr-map {limits} -f 2 --rejects bad.csv in.csv"));
        run.success()
            .stdout("1\n2\n")
            .stderr(contains("skipped 2 bad records").and(contains("line 2")));
        assert_eq!(sandbox.read("bad.csv"), "\"two\nlines\"\r\nshort\n");
    }
    sandbox
        .run("mr-map -f 2 --skip-bad --stats in.csv")
        .stderr(contains("bad records: 2").and(contains("output records: 2")));
}

#[test]
fn a_line_past_the_limit_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.output("{ seq 500; printf '%0100d\\r\\n%0101d\\n' 0 0; seq 500; } > in");
    for limits in ["", "--block-size 16"] {
        for reader in ["mr-map in", "cat in | mr-sort --skip-bad"] {
            sandbox.fails(
                &format!("{reader} --max-line 100 {limits}"),
                1,
                "line 502: the line is longer than 100 bytes",
            );
        }
        sandbox.output(&format!("mr-map in --max-line 101 {limits}"));
    }
    sandbox.fails("mr-map --max-line 1M < /dev/zero", 1, "line 1: the line is longer");
    sandbox.fails(
        "{ echo 'a,\"b'; yes; } | mr-map --csv --max-line 1M",
        1,
        "a quote is not closed",
    );
}
