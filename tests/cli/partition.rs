//! `mr-partition`: where each strategy sends a record.

use std::collections::HashMap;

use bstr::{BString, ByteSlice};
use itertools::Itertools;

use crate::sandbox::{Sandbox, TINY, filter, refuses};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/examples");

/// The partition of each line of `input`, with spaces between them.
fn tags(options: &str, input: impl AsRef<[u8]>) -> BString {
    let script = format!("mr-partition --tag {options} | cut -f 1 | xargs");
    filter(&script, input).trim_end().into()
}

/// The lines of each part, in the order of the listing, which must be true to the files.
pub fn parts(sandbox: &Sandbox, script: &str) -> Vec<Vec<BString>> {
    let listing = sandbox.output(script);
    let parts = listing.lines().map(|line| {
        let (path, records, bytes) = line.to_str().unwrap().split('\t').collect_tuple().unwrap();
        let content = sandbox.read(path);
        let lines = content.lines().map(BString::from).collect_vec();
        assert_eq!((records.parse(), bytes.parse()), (Ok(lines.len()), Ok(content.len())));
        lines
    });
    parts.collect()
}

#[test]
fn hashes_are_those_of_real_hadoop() {
    let sandbox = Sandbox::new();
    for (hash, column) in [("text", 2), ("keyfield", 3), ("string", 4)] {
        assert_eq!(
            sandbox.output(&format!(
                "mr-partition -n 7 --tag --hash {hash} $DATA/partitions-of-7.tsv | cut -f 1"
            )),
            sandbox.output(&format!("cut -f {column} $DATA/partitions-of-7.tsv"))
        );
    }
}

#[test]
fn bad_utf8_is_hashed_as_java_decodes_it() {
    for hash in ["keyfield", "string"] {
        let options = format!("-n 999983 --hash {hash}");
        assert_eq!(
            tags(&options, b"a\xffb\na\xed\xa0\x80b\na\xed\xa0\na\xe0\x80b\n"),
            tags(&options, "a\u{fffd}b\na\u{fffd}b\na\u{fffd}\na\u{fffd}\u{fffd}b\n")
        );
    }
}

#[test]
fn several_fields_are_hashed_as_one_text() {
    // ((31 + 'a') * 31 + TAB) * 31 + 'b'
    assert_eq!(tags("-n 1000000 -f 3,1", "b\tx\ta\n"), "123385");
    assert_eq!(tags("-n 1000000 -f 2-", "x\ta\tb\n"), "123385");
}

#[test]
fn an_integer_is_its_own_hash() {
    assert_eq!(tags("-n 10 --hash int", "7\n012\n-1\n4294967299\n"), "7 2 7 3");
    refuses("mr-partition -n 2 --hash int --tag", "1\n2.5\n", 1, "line 2, field 1");
    refuses("mr-partition -n 2 --hash int -f 1,2 --tag", "1\t2\n", 2, "one field");
}

#[test]
fn a_range_ends_at_its_bound() {
    let ages = "-3\n9\n20\n20.0\n20.01\n030\n31\n1e30\n";
    assert_eq!(tags("--range 20,30", ages), "0 0 0 0 1 1 2 2");
    assert_eq!(tags("--range -3.5,20.005", ages), "1 1 1 1 2 2 2 2");
    assert_eq!(tags("--range 20,30 -n 2", ages), "0 0 0 0 1 1 0 0");
    assert_eq!(tags("--range -1e40,0,1e8,1e40", "-1\n0\n99999999\n100000001\n"), "1 1 2 3");
    assert_eq!(tags("--range 9 --missing 999 --skip-bad", "9\n999\n10\n"), "0 1");
    assert_eq!(tags("--range g,n", "a\ng\nga\nn\nz\nZ\n"), "0 0 1 1 2 0");
}

#[test]
fn ranges_agree_with_awk() {
    let mut random = fastrand::Rng::with_seed(9);
    let mut number = || {
        let size = 10i64.pow(random.u32(1..11));
        let value = random.i64(-size / 4..size) as f64 / [1.0, 1.0, 4.0][random.usize(..3)];
        value.to_string()
    };
    for count in [1, 3, 4, 5, 40] {
        let value = |text: &String| text.parse::<f64>().unwrap();
        let bounds = (0..count).map(|_| number()).unique();
        let bounds = bounds.sorted_by(|a, b| value(a).total_cmp(&value(b))).join(",");
        let input = (0..500).map(|_| number() + "\n").join("") + &bounds.replace(',', "\n");
        let awk = format!(
            "awk 'BEGIN {{ n = split(\"{bounds}\", b, \",\") }}
                {{ for (i = 1; i <= n && $1 + 0 > b[i] + 0; i++); print i - 1 }}' | xargs"
        );
        assert_eq!(tags(&format!("--range {bounds}"), &input), filter(&awk, &input).trim_end());
    }
}

#[test]
fn a_range_needs_a_number() {
    let script = "mr-partition -f 2 --range 20 --tag";
    refuses(script, "name\tage\na\t3\n", 1, "add -H");
    refuses(script, "a\t3\nb\t\n", 1, "line 2, field 2: a missing value is in no range");
    let input = "a\t3\nb\told\nc\nd\t30\n";
    assert_eq!(filter(&format!("{script} --skip-bad"), input), "0\ta\t3\n1\td\t30\n");
}

#[test]
fn the_first_rule_that_holds_decides() {
    let input = "n/a\n5\n50\n500\n";
    let rules = r#"--rule '$1 == "n/a"' --rule '$1 < limit' --rule '$1 < 100' -v limit=10"#;
    assert_eq!(tags(rules, input), "0 1 2 3");
    // "500" hashes to 82260, and seven partitions are left, from 3 on.
    assert_eq!(tags(&format!("{rules} -n 10"), input), "0 1 2 6");
    refuses(&format!("mr-partition --tag -n 3 {rules}"), input, 1, "line 4: no rule holds");
}

#[test]
fn an_index_is_taken_modulo_n() {
    let input = "0\n7\n-1\n4.0\n100000000000000000000003\n";
    assert_eq!(tags("-n 5 --index '$1'", input), "0 2 4 4 3");
    assert_eq!(tags(&format!("-n 2 --index 'line()' {TINY}"), input), "1 0 1 0 1");
    let script = "mr-partition -n 5 --index '$1 / 2' --tag";
    refuses(script, "4\n5\n", 1, "line 2: the index is 2.5, not an integer");
}

#[test]
fn tags_keep_the_header_and_know_the_job() {
    let script = "mr-partition -H -f age --range 20,30 --tag";
    assert_eq!(filter(script, "age\n31\n"), "partition\tage\n2\t31\n");
    let in_task = format!("env mapreduce_task_id=t mapreduce_job_reduces=2 {script}");
    assert_eq!(filter(&in_task, "age\n31\n"), "partition\tage\n0\t31\n");
}

#[test]
fn mistakes_are_refused_before_any_work() {
    for (options, message) in [
        ("", "with -n"),
        ("-n 0", "from 1 to 1000000"),
        ("-n 1000001", "from 1 to 1000000"),
        ("--range 30,20", "20 follows 30"),
        ("--range 1,1.0", "1.0 follows 1"),
        ("--range 9,10,x", "compare as bytes"),
        ("-n 1 --rule '$1 < 1' --rule '$1 < 2'", "2 rules"),
        ("--rule '$1 <'", "--rule"),
        ("--range 1 --names a,b,c", "N is 2"),
        ("--names a,../b", "no /"),
        ("-n 2 --prefix _x", "starts with _"),
        ("-n 2 -k1,1", "--total-order"),
        ("-n 2 --by-value", "cannot be used with"),
        ("-n 2 --balance --hash int", "cannot be used with"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.fails(&format!("mr-partition -o out {options} missing"), 2, message);
        assert_eq!(sandbox.output("ls -A"), "");
    }
    refuses("mr-partition -n 2", "a\n", 2, "-o DIR");
}

#[test]
fn every_strategy_keeps_every_record_in_order_and_equal_keys_together() {
    let strategies = [
        "",
        "--hash keyfield",
        "--hash string",
        "--hash int -f 2",
        "--range a,b,c",
        "-f 2 --range 3,7.5,20",
        "--rule '$2 < 4'",
        "--index '$2 * 3'",
        "--by-value",
        "--total-order",
        "--total-order -k2,2nr",
        "--balance",
        "--spread",
    ];
    for (seed, strategy) in (0..).zip(strategies.iter().cycle().take(2 * strategies.len())) {
        let mut random = fastrand::Rng::with_seed(seed);
        let pieces: [&[u8]; 8] = [b"a", b"b", b"c", b"\0", b"\x01", b" ", b"\xff", "é".as_bytes()];
        let keys = (0..random.usize(1..60))
            .map(|_| {
                (0..random.usize(..12))
                    .flat_map(|_| pieces[random.usize(..8)])
                    .copied()
                    .collect_vec()
            })
            .unique()
            .collect_vec();
        let lines = (0..random.usize(..800)).map(|serial| {
            let number = random.usize(..keys.len()).min(random.usize(..keys.len()));
            let padding = "x".repeat(random.usize(..6).pow(3));
            let rest = format!("\t{number}\t{serial:04}\t{padding}");
            BString::from([&keys[number], rest.as_bytes()].concat())
        });
        // A plain first line, since some of the keys would start a byte-order mark.
        let lines = [BString::from("first\t99\t\t")].into_iter().chain(lines).collect_vec();
        let sandbox = Sandbox::new();
        sandbox.write("in", bstr::join("\n", &lines));
        let count = match *strategy {
            "--by-value" => String::new(),
            _ => format!("-n {}", [2, 4, 5, 40][random.usize(..4)]),
        };
        let command = format!("mr-partition {count} {strategy} -o out --overwrite");

        let found = parts(&sandbox, &format!("{command} in"));
        let field = |line: &BString, field| BString::from(line.split_str("\t").nth(field).unwrap());
        assert!(found.iter().all(|part| part.is_sorted_by_key(|line| field(line, 2))));
        let all = found.iter().flatten().sorted_by_key(|line| field(line, 2));
        assert!(all.eq(&lines), "{command}");
        let mut homes = HashMap::new();
        for (home, part) in found.iter().enumerate().filter(|_| *strategy != "--spread") {
            for line in part {
                assert_eq!(*homes.entry(field(line, 0)).or_insert(home), home, "{command}");
            }
        }
        let variant = ["", "--exec cat"][seed as usize % 2];
        assert_eq!(parts(&sandbox, &format!("cat in | {command} {TINY} {variant}")), found);
    }
}

#[test]
fn the_cricket_job_has_three_parts() {
    let script = format!("'{EXAMPLES}/cricket' $DATA/sports.csv out");
    assert_eq!(
        parts(&Sandbox::new(), &script),
        [&["Cricket\t3"][..], &["Cricket\t6"], &["Baseball\t1", "Soccer\t1"]]
    );
}

#[test]
fn a_two_field_key_is_partitioned_by_its_second_field() {
    let sandbox = Sandbox::new();
    let found = parts(&sandbox, &format!("'{EXAMPLES}/two-field-key' $DATA/employees.tsv out"));
    let means = r#"awk -v OFS='\t' '{ k = $3 OFS $4; sum[k] += $5; n[k]++ }
        END { for (k in n) print k, sum[k] / n[k] }' $DATA/employees.tsv | sort"#;
    assert_eq!(sandbox.output("sort out/part*"), sandbox.output(means));
    for gender in ["\tMale", "\tFemale"] {
        let has_gender = |part: &&Vec<BString>| part.iter().any(|line| line.contains_str(gender));
        assert_eq!(found.iter().filter(has_gender).count(), 1);
    }
}

#[test]
fn each_age_band_gets_a_named_file() {
    let sandbox = Sandbox::new();
    sandbox.output(&format!("'{EXAMPLES}/age-bands' $DATA/employees.tsv out"));
    assert_eq!(sandbox.read("out/young-r-00000"), "Female\t15000\nMale\t40000\n");
    assert_eq!(sandbox.read("out/mid-r-00001"), "Female\t35000\nMale\t30000\n");
    assert_eq!(sandbox.read("out/old-r-00002"), "Female\t50000\nMale\t50000\n");
}

#[test]
fn many_rules_that_seldom_hold_route_as_awk_does() {
    let sandbox = Sandbox::new();
    sandbox.output("seq 5000 | awk -v OFS='\\t' '{ print \"u\" $1 * 7919 % 997, $1 % 3 }' >in");
    let tests = Vec::from_iter((10..40).chain([4, 9]).map(|n| format!("$1 ~ /^u{n}/ && $2 > 0")));
    let rules: String = tests.iter().map(|test| format!(" --rule '{test}'")).collect();
    let chain: String =
        (0..).zip(&tests).map(|(part, test)| format!("({test}) ? {part} : ")).collect();
    assert_eq!(
        sandbox.output(&format!("mr-partition --tag {rules} in")),
        sandbox.output(&format!("awk -v OFS='\\t' '{{ print ({chain} 32), $0 }}' in"))
    );
}
