//! Sources, headers and shapes of text, which every filter shares.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use fastrand::Rng;

use crate::sandbox::{Sandbox, TINY, filter, refuses};

#[test]
fn bytes_pass_through_and_line_endings_become_lf() {
    assert_eq!(
        filter("mr-map", b"a\xff\0\tb\r\nc\rd\te\nlast\tline"),
        &b"a\xff\0\tb\nc\rd\te\nlast\tline\n"[..]
    );
    let quotes = "1\t\"open\n2\tplain\n3\t7\" nail\n";
    assert_eq!(filter("mr-map -f 1,2", quotes), quotes);
    refuses("mr-map", "a\tb\rc\td\r", 1, "CR alone");
}

#[test]
fn byte_order_marks_are_dropped_and_utf16_is_decoded() {
    let text = "\u{feff}näme\tn\r\n😀\t1\r\n";
    let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [text.as_bytes(), &little, &big] {
        assert_eq!(filter("mr-map -H -f n,NÄME", bytes), "n\tnäme\n1\t😀\n");
        assert_eq!(filter("gzip | mr-map -H -f n --block-size 1", bytes), "n\n1\n");
    }
}

#[test]
fn empty_lines_are_records_only_in_one_column() {
    assert_eq!(filter("mr-map", "\na\n\nb\n"), "\na\n\nb\n");
    assert_eq!(filter("mr-map", "\na\t1\n  \nb\t2\n\n"), "a\t1\nb\t2\n");
    assert_eq!(filter("mr-map -f 2", "a\t1\n\t\nb\t2\n"), "1\n2\n");
    assert_eq!(filter("mr-map --csv", ",\na,1\n,\n\n"), "a\t1\n");
    assert_eq!(filter("mr-sort", "b\t1\n\na\t2\n"), "\na\t2\nb\t1\n");
}

#[test]
fn a_folder_is_its_visible_files_in_name_order() {
    let sandbox = Sandbox::new();
    for name in ["b", "a/z", "c", "_SUCCESS", ".b.crc", "_logs/x", "_k=v/p"] {
        sandbox.write(&format!("d/{name}"), name);
    }
    sandbox.write("d/empty", "").output("ln -s nowhere d/.#lock");
    assert_eq!(
        sandbox.output("echo piped | mr-map d - d/_SUCCESS"),
        "_k=v/p\na/z\nb\nc\npiped\n_SUCCESS\n"
    );
    sandbox.fails("mr-map d > d/out", 1, "d/out: this input is also standard output");
    sandbox.fails("mr-map d/b nowhere", 1, "nowhere: No such file");
    sandbox.write("sheet.XLSX", "PK").fails("mr-map sheet.XLSX", 1, ".xlsx files cannot be read");
}

#[test]
fn many_files_keep_their_order_under_a_low_open_file_limit() {
    let sandbox = Sandbox::new();
    sandbox
        .output("seq 20000 > all; mkdir d; split -l 50 all d/x; gzip d/x?[a-f]; touch d/a{1..99}");
    sandbox.output(&format!("ulimit -n 32; mr-map d | cmp - all && mr-map {TINY} d | cmp - all"));
}

#[test]
fn standard_input_is_read_from_where_it_stands_to_its_end() {
    let script =
        "seq 5000 > in; { read -r _; mr-map --block-size 100; cat; } < in | cmp - <(seq 2 5000)";
    Sandbox::new().run(script).success();
}

#[test]
fn each_input_has_a_header_and_the_output_has_one() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.tsv", "id\tName \n1\tx\n")
        .write("b.csv", "ID,name\r\n2,y\r\n")
        .write("empty", "");
    assert_eq!(sandbox.output("mr-map -H -f name,1 empty a.tsv b.csv"), "Name \tid\nx\t1\ny\t2\n");
    assert_eq!(sandbox.output("mr-map --drop-header -f name a.tsv b.csv"), "x\ny\n");
    assert_eq!(sandbox.output("MR_HEADER=1 mr-map -f id a.tsv"), "id\n1\n");
    assert_eq!(sandbox.output("MR_HEADER=1 mr-sort --no-header a.tsv"), "1\tx\nid\tName \n");
    assert_eq!(sandbox.output("mr-map -H -f name empty"), "");
    sandbox.write("c.tsv", "id\tage\n").fails(
        "mr-map -H a.tsv c.tsv",
        1,
        "c.tsv: its header differs from that of a.tsv: field 2",
    );
}

#[test]
fn field_lists_take_numbers_ranges_and_names() {
    let table = "a\tb-c\t2020\tx,y\te\n1\t2\t3\t4\t5\n";
    let cases = [
        ("4,3,5", "4\t3\t5"),
        ("2-4", "2\t3\t4"),
        ("4-,1", "4\t5\t1"),
        ("-2", "1\t2"),
        ("b-c,2020", "2\t3"),
        ("x,y", "4"),
        ("a-2", "1\t2"),
    ];
    for (list, fields) in cases {
        assert_eq!(
            filter(&format!("mr-map --drop-header -f {list}"), table),
            format!("{fields}\n")
        );
    }
    for (list, message) in [
        ("0", "numbered from 1"),
        ("3-2", "backwards"),
        ("1,,2", "looks like 4,3,5"),
        ("z", "the header has \"a\""),
    ] {
        refuses(&format!("mr-map -H -f {list}"), table, 2, message);
    }
    refuses("mr-map -f a", table, 2, "add -H");
    refuses("mr-map -H -f ID", "id\tId\n", 2, "fields 1 and 2");
}

#[test]
fn titles_are_skipped_or_named() {
    let report = "Payroll,,\nAs of May,,\n,,\nid,name,pay\n1,x,5\n";
    refuses("mr-map --csv -H -f 1", report, 1, "add --skip 3");
    assert_eq!(filter("mr-map --csv --skip 2 -H -f pay", report), "pay\n5\n");
    refuses(
        "mr-map -H -f pay",
        "Payroll\t2024\nid\tpay\n1\t5\n",
        2,
        "line 2 looks like the header: add --skip 1",
    );
    refuses("mr-map -f 2", "Payroll\n\nid\tpay\n", 1, "line 1 looks like a title: add --skip 2");
}

#[test]
fn other_separators_become_tabs() {
    assert_eq!(filter("mr-map -d '|'", "a|\"b|c\td\r\n"), "a\t\"b\tc␉d\n");
    assert_eq!(filter("mr-map --csv -d ';'", "a;\"b;c\";1,5\n"), "a\tb;c\t1,5\n");
    assert_eq!(filter("mr-map --csv", "sep=;\na;b\n"), "a\tb\n");
    assert_eq!(filter("mr-map --csv", "a, \"b,c\" ,7\" nail\n"), "a\tb,c\t7\" nail\n");
    refuses("mr-map --csv", "a;1,5\n", 1, "1 semicolon and 1 comma: add -d ';'");
    assert_eq!(filter("mr-map --csv -d ,", "a;1,5\n"), "a;1\t5\n");
}

#[test]
fn blanks_split_fields_as_in_awk() {
    let mut random = Rng::with_seed(5);
    let mut text = String::from("a b\n");
    (0..6000).for_each(|_| {
        text += ["x", "yz", " ", " ", "\t", "\n", &" ".repeat(70)][random.usize(..7)]
    });
    let expected = filter("awk -v OFS='\\t' 'NF { $1 = $1; print }'", &text);
    assert_eq!(filter("mr-map -w", &text), expected);
    assert_eq!(filter(&format!("sed 's/$/\\r/' | mr-map -w {TINY}"), &text), expected);
}

#[test]
fn csv_is_read_and_written_as_python_does() {
    let sandbox = Sandbox::new();
    let script = r#"
import csv, random
random.seed(6)
parts = ["plain", "12345678", "plain", "", ",", '"', "\n", "\r\n", "\t", " ", "é€"]
rows = [["id", "b", "c"]] + [[str(n)] + ["".join(random.choices(parts[: 4 + n % 50], k=2)) for _ in "bc"] for n in range(900)]
for name, ending, quoting in [("min", "\n", csv.QUOTE_MINIMAL), ("all", "\r\n", csv.QUOTE_ALL)]:
    csv.writer(open(name + ".csv", "w", newline="", encoding="utf-8"), lineterminator=ending, quoting=quoting).writerows(rows)
escape = str.maketrans("\t\n\r", "␉␊␍")
open("expected", "w", encoding="utf-8").writelines("\t".join(f.translate(escape) for f in row) + "\n" for row in rows)
"#;
    sandbox.write("make.py", script).output("python3 make.py");
    for limits in ["", TINY] {
        sandbox.output(&format!("mr-map {limits} -H min.csv | cmp - expected && cat all.csv | mr-map {limits} --csv | cmp - expected"));
        sandbox.output(&format!("mr-map {limits} -H expected -o out.csv && cmp out.csv min.csv"));
    }
    assert_eq!(filter("mr-map --to csv", "a\n\n\nb\n"), "a\n\"\"\n\"\"\nb\n");
}

#[test]
fn a_csv_file_is_cut_as_a_pipe_is_wherever_quotes_hide_line_endings() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(3));
    let fields = ["a", "7\" nail", "\"b,\"\"c\"", "\"d\ne\"", "\"\n\"\"\n\"", "\"f\"g"];
    let long = format!("\"{}\",z\n", "h,i\n".repeat(100));
    for ending in ["", "j,k", &long.repeat(2), &format!("{long}\"l\"m,n\no,p\n"), "q,\"r\ns\n"] {
        let mut field = || random.choice(fields).unwrap();
        let rows: String = (0..300).map(|_| format!("{},{}\n", field(), field())).collect();
        sandbox.write("in", format!("x,y\n{rows}{ending}"));
        let outcome = |reader: &str, size: usize| {
            let options = format!("--csv -j 3 --block-size {size} --rejects bad");
            sandbox.output(&format!("{reader} {options} 2>&1 >out && cat out bad || echo failed"))
        };
        let expected = outcome("cat in | mr-map", 1 << 16);
        for size in [1, 20, 64, 150] {
            assert_eq!(outcome("<in mr-map", size), expected, "{size} {ending:?}");
        }
    }
}

#[test]
fn every_member_is_read_and_a_cut_archive_is_named() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.output("{ echo a | gzip; gzip < /dev/null; echo b | gzip; } > ab.gz; mr-map ab.gz"),
        "a\nb\n"
    );
    sandbox.fails(
        "seq 999 | gzip | head -c -6 > cut.gz; mr-sort ab.gz cut.gz -o out",
        1,
        "cut.gz: ",
    );
    assert!(!sandbox.path("out").exists());
    assert_eq!(filter("mr-map", "BZh is how it starts\n"), "BZh is how it starts\n");
}

#[test]
fn every_codec_is_written_by_suffix_and_read_back() {
    let sandbox = Sandbox::new();
    sandbox.output("seq 30000 | sed 's/$/\tx,y/' > in");
    for suffix in
        ["gz", "deflate", "bz2", "zst", "xz", "snappy", "lz4", "lzo", "lzo_deflate", "csv.gz"]
    {
        sandbox.output(&format!("mr-map in -o out.{suffix} && ! cmp -s in out.{suffix} && mr-map out.{suffix} | cmp - in"));
    }
    assert_eq!(sandbox.output("gzip -dc out.csv.gz | tail -1"), "30000,\"x,y\"\n");
}

#[test]
fn a_slow_pipe_is_passed_on_line_by_line() {
    let sandbox = Sandbox::new();
    let mut child = sandbox
        .command("mr-map -f 2,1 | mr-map -f 1")
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut output) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    for number in 0..5 {
        writeln!(input, "a\t{number}").unwrap();
        assert_eq!(output.next().unwrap().unwrap(), number.to_string());
    }
    // A bad record ends the tools although their input stays open.
    writeln!(input, "short").unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn the_end_of_a_burst_is_passed_on_while_the_input_stays_open() {
    // 2 MiB, so that the last block may be full, and then half a line.
    let burst = "seq 1000000 1262143 > in; wait_until_seen() { timeout 60 bash -c \
                 'until [ -e seen ]; do sleep 0.02; done'; }";
    let watch = "--exec 'grep -qx 1262143 && touch seen'";
    for source in [
        "{ cat in; printf 12; wait_until_seen; } | mr-map",
        "{ cat in; wait_until_seen; } | mr-map --block-size 4096",
        "mr-map in <(wait_until_seen) && test -e seen",
    ] {
        let script = format!("{burst}; {{ {source}; }} | mr-map | mr-partition -n 1 {watch}");
        Sandbox::new().run(&script).success();
    }
}

#[test]
fn a_fifo_without_a_writer_is_waited_for_but_hides_no_error() {
    let sandbox = Sandbox::new();
    sandbox.output("mkfifo fifo; echo a > a; { seq 200000; echo x; } > late");
    sandbox.fails("timeout 60 mr-map -j 2 --where '$1 > 0' late fifo > out", 1, "line 200001");
    let script = "(sleep 0.3; echo b > fifo) & mr-map a fifo";
    assert_eq!(sandbox.output(script), "a\nb\n");
}

#[test]
fn a_title_is_judged_however_the_reads_are_cut() {
    let sandbox = Sandbox::new();
    for pause in ["", "sleep 0.2;"] {
        let script =
            |top| format!("{{ printf '{top}'; {pause} printf 'Bob\\tx\\n'; }} | mr-map -H");
        sandbox.fails(&script("Title\\t\\nMay\\t\\n"), 1, "add --skip 2");
        sandbox.output(&script("name\\nAnn\\n"));
    }
    sandbox.write("in", "Title\nMay\nBob\tx\n").fails("mr-map -H in", 1, "add --skip 2");
}

#[test]
fn utf16_that_ends_in_half_a_unit_is_cut_short() {
    refuses("mr-map", b"\xff\xfea\0\n\0b", 1, "cut short");
}

#[test]
fn skipping_many_lines_agrees_with_tail() {
    let sandbox = Sandbox::new();
    sandbox.output("seq 300000 | head -c -1 >in");
    for count in [7, 8, 9, 10, 1000, 123_456, 299_999, 300_000, 400_000] {
        let expected = sandbox
            .output(&format!("tail -n +{} in | awk '{{print $1 \"\\t\" $1}}' | cksum", count + 1));
        for source in ["<in", "in --block-size 64"] {
            let skipped = format!("mr-map --skip {count} -f 1 -e 'line()' {source} | cksum");
            assert_eq!(sandbox.output(&skipped), expected, "{count}");
        }
    }
}
