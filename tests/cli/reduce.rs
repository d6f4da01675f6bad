use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::sandbox::{Sandbox, TINY, filter, refuses};

#[test]
fn groups_come_in_the_order_of_their_first_records() {
    assert_eq!(
        filter("LANG=en_US.UTF-8 LC_ALL= mr-reduce", "re-do\nredo\nre-do\n"),
        "re-do\t2\nredo\t1\n"
    );
    assert_eq!(filter("mr-reduce --sum 2", "b\t1\na\t2\nb\t3\n"), "b\t4\na\t2\n");
    assert_eq!(filter("mr-reduce", "007\n7\n\n7\0\n007"), "007\t2\n7\t1\n\t1\n7\0\t1\n");
    assert_eq!(filter("mr-reduce -g 3,1", "a\tx\tb\na\ty\tb\n\tz\tba\n"), "b\ta\t2\nba\t\t1\n");
}

#[test]
fn line_endings_and_blank_lines_change_nothing() {
    assert_eq!(filter("mr-reduce --sum 2", "a\t1\r\na\t2\r\n"), "a\t3\n");
    assert_eq!(filter("mr-reduce --sum 2", "a\t1\n\na\t2\n\n"), "a\t3\n");
}

#[test]
fn sums_are_exact_and_decimal() {
    for (numbers, sum) in [
        ("9000000000000000000\n9000000000000000000\n", "18000000000000000000\n"),
        ("9007199254740993\n2\n", "9007199254740995\n"),
        ("010\n09\n008\n", "27\n"),
        ("1.50\n1.5\n", "3.00\n"),
        ("1e30\n0.1\n-1e30\n", "0.1\n"),
    ] {
        assert_eq!(filter("mr-reduce --all --sum 1", numbers), sum);
    }
}

#[test]
fn a_constant_has_no_spread() {
    let summaries = "mr-reduce --all --var 1 --stdev 1 --mean 1";
    assert_eq!(filter(summaries, "0.7\n".repeat(100_000)), "0\t0\t0.7\n");
    assert_eq!(filter(summaries, "5\n"), "\t\t5\n");
    let deviation = filter("mr-reduce --all --stdev 1", "1e400\n2e400\n3e400\n");
    assert_eq!(deviation, format!("1{}\n", "0".repeat(400)));
}

#[test]
fn missing_values_are_left_out_of_numeric_summaries_only() {
    let summaries =
        "mr-reduce --missing NA --count --sum 2 --mean 2 --min 2 --median 2 --collect 2";
    assert_eq!(
        filter(summaries, "a\t4\na\t\nb\tNA\na\t8\n"),
        "a\t3\t12\t6\t4\t6\t4,,8\nb\t1\t\t\t\t\tNA\n"
    );
    assert_eq!(filter("mr-reduce --missing -999 --min 2", "a\t-999\na\t3\n"), "a\t3\n");
}

#[test]
fn extremes_keep_their_earliest_spelling() {
    assert_eq!(filter("mr-reduce --all --min 1 --max 1", "1e1\n+2.0\n10\n2\n"), "+2.0\t1e1\n");
}

#[test]
fn empty_input_has_no_groups_but_counts_zero() {
    assert_eq!(filter("mr-reduce --sum 2", ""), "");
    assert_eq!(filter("mr-reduce -H -g city --max rain", ""), "");
    assert_eq!(filter("mr-reduce -H --max rain", "city\train\n"), "city\train_max\n");
    assert_eq!(filter("mr-reduce --all --count --sum 1 --count-distinct 1", ""), "0\t\t0\n");
}

#[test]
fn a_header_names_the_summaries_in_the_order_given() {
    let script = "mr-reduce -H --csv -g Name --max a,b --count --quantile b:0,.50 --count-distinct a --max b";
    assert_eq!(
        filter(script, "a,name,b\n1,x,2\n3,x,5\n"),
        "name\ta_max\tb_max\tcount\tb_q0\tb_q0.5\ta_count_distinct\tb_max\nx\t3\t5\t2\t2\t3.5\t2\t5\n"
    );
    assert_eq!(filter("mr-reduce -H --bottom n:1", "k\tn\na\t2\na\t1\n"), "k\tn\na\t1\n");
}

#[test]
fn the_salary_job() {
    let sandbox = Sandbox::new();
    sandbox.output(
        "mr-map -f 4,3,5 $DATA/employees.tsv |
         mr-partition -f 2 --range 20,30 -o out --exec 'mr-sort | mr-reduce --max 3'",
    );
    assert_eq!(sandbox.read("out/part-r-00000"), "Female\t15000\nMale\t40000\n");
    assert_eq!(sandbox.read("out/part-r-00001"), "Female\t35000\nMale\t30000\n");
    assert_eq!(sandbox.read("out/part-r-00002"), "Female\t50000\nMale\t50000\n");
}

#[test]
fn bad_records_stop_it_or_are_left_out_whole() {
    let input = "a\t1\t2\nb\t1\tx\nc\na\t3\t4\n";
    refuses("mr-reduce --sum 2,3", input, 1, "line 2, field 3: \"x\" is not a number");
    refuses("mr-reduce --sum 2", "city\train\na\t1\n", 1, "add -H");
    assert_eq!(filter("mr-reduce --skip-bad --count --sum 2,3", input), "a\t2\t4\t6\n");
    let sandbox = Sandbox::new();
    sandbox.write("in", input).output(&format!("mr-reduce {TINY} --rejects bad --sum 2,3 in"));
    assert_eq!(sandbox.read("bad"), "b\t1\tx\nc\n");
    sandbox.run("mr-reduce -H --sum 3 in").code(1).stdout("");
}

#[test]
fn mistakes_in_the_options_are_explained() {
    for (options, message) in [
        ("--sum 1", "add --all"),
        ("--all -g 1", "cannot be used with"),
        ("--quantile 2:90", "shares from 0 to 1"),
        ("--quantile 2", "shares from 0 to 1"),
        ("--top 2:0", "a number of records"),
        ("--top 2:1 --count", "no other summary"),
        ("--top 2,3:1", "one field"),
        ("--collect 2 --values-delimiter $'\\n'", "cannot hold"),
        ("--sum 2- --partial", "each field by its number or name"),
    ] {
        refuses(&format!("mr-reduce {options}"), "a\t1\t2\n", 2, message);
    }
}

#[test]
fn adjacent_prints_a_run_as_soon_as_it_ends() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("mr-reduce --adjacent");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut input = child.stdin.take().unwrap();
    input.write_all(b"apple\napple\nbanana\n").unwrap();
    assert_eq!(lines.next().unwrap(), "apple\t2");
    input.write_all(b"banana\napple\n").unwrap();
    drop(input);
    assert!(lines.eq(["banana\t2", "apple\t1"]));
    assert!(child.wait().unwrap().success());
}

#[test]
fn it_agrees_with_datamash_and_awk() {
    let sandbox = Sandbox::new();
    let mut random = fastrand::Rng::with_seed(7);
    let row = |_| format!("k{}\t{}\n", random.u8(..40), random.i32(-500..500));
    sandbox.write("in", (0..3000).map(row).collect::<String>());
    assert_eq!(
        sandbox.output("mr-reduce --count --sum 2 in | sort"),
        sandbox.output("awk -v OFS='\\t' '{ n[$1]++; s[$1] += $2 } END { for (k in n) print k, n[k], s[k] }' in | sort")
    );
    if !sandbox.run("command -v datamash").get_output().status.success() {
        return;
    }
    let rounded = "awk '{ for (i = 2; i <= 6; i++) $i = sprintf(\"%.6f\", $i) } 1'";
    assert_eq!(
        sandbox.output(&format!(
            "mr-reduce --mean 2 --var 2 --stdev 2 --median 2 --quantile 2:0.9 --min 2 --max 2 \
             --first 2 --last 2 --count-distinct 2 --collect 2 in | sort | {rounded}"
        )),
        sandbox.output(&format!(
            "datamash -s -g 1 mean 2 svar 2 sstdev 2 median 2 perc:90 2 min 2 max 2 \
             first 2 last 2 countunique 2 collapse 2 <in | {rounded}"
        ))
    );
}

#[test]
fn keys_that_differ_by_a_stray_space_are_pointed_out() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "Male\nFemale\nMale \n");
    let notice = predicates::str::contains(r#""Male" and "Male " are two keys"#);
    sandbox.run("mr-reduce in").success().stdout("Male\t1\nFemale\t1\nMale \t1\n").stderr(notice);
}

#[test]
fn the_values_of_a_lone_group_are_tallied_whether_or_not_they_return() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(8));
    let mut rows = |key: &str, count: usize, values: u32| -> String {
        (0..count).map(|_| format!("{key}\tv{}\n", random.u32(..values))).collect()
    };
    sandbox.write("in/1", rows("a", 20_000, 900) + &rows("a", 45_000, u32::MAX));
    sandbox.write("in/2", rows("a", 9_000, 2_000) + &rows("b", 50, 9) + &rows("a", 999, 3_000));
    let model = r#"{ k = key ? $1 : "" } !seen[k, $2]++ { n[k]++; order[k, n[k]] = $2 } END {
        for (k in n) {
            for (i = best = 1; i <= n[k]; i++) if (seen[k, order[k, i]] > seen[k, order[k, best]]) best = i
            printf "%s%d\t%s", key ? k "\t" : "", n[k], order[k, best]
            for (i = 1; i <= n[k]; i++) printf "%s%s", i == 1 ? "\t" : ",", order[k, i]
            print ""
        } }"#;
    for (key, option) in [(0, "--all"), (1, "-g 1")] {
        let expected = sandbox.output(&format!("awk -v key={key} '{model}' in/* | sort"));
        for limits in ["", "--block-size 2K -j 3", "--block-size 2K -S 600K"] {
            let job =
                format!("mr-reduce {option} --count-distinct 2 --mode 2 --unique 2 {limits} in");
            assert!(sandbox.output(&job) == expected, "{job}");
        }
    }
}

#[test]
fn long_and_empty_results_among_many_short_ones_keep_their_places() {
    let (mut table, mut expected) = (String::new(), String::new());
    for n in 0..900 {
        let padded = |at| "x".repeat(if n == at { 600 } else { 1 });
        let (key, text) = (format!("{}{}", n * 7 % 900, padded(200)), padded(500));
        let [number, sum, mean] = match n % 50 {
            0 => ["", "", ""].map(String::from),
            1 => ["1e-60".into(), format!("0.{:060}", 2), format!("0.{:060}", 1)],
            _ => [format!("-{n}.50"), format!("-{}.00", 2 * n + 1), format!("-{n}.5")],
        };
        table += &format!("{key}\t{number}\t{text}\n").repeat(2);
        expected += &format!("{key}\t{sum}\t2\t{text}\t{mean}\n");
    }
    for way in ["", "--adjacent"] {
        let script = format!("mr-reduce {way} --sum 2 --count --first 3 --mean 2");
        assert_eq!(filter(&script, &table), expected);
    }
}
