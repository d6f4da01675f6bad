//! What statistics offices and instruments write gives the right result, or names the cause.

use crate::sandbox::{Sandbox, TINY, filter, refuses};

#[test]
fn missing_numbers_are_sorted_last_in_either_direction() {
    let table = "a\t-99\tx\nb\t3\tx\nc\tNA\tx\nd\t-500\tx\ne\t\t7\nf\t-99.0\tx\ng\t0\tx\n";
    let rising = ["-k 2:n", "-k2n", "-k2,2g", "-k2,2h", "-r -k2,2n"].map(|key| (key, "dgbacef"));
    let falling = ["-k 2:nr", "-k2,2 -nr", "-r -k2,3gr"].map(|key| (key, "bgdacef"));
    for (key, order) in rising.into_iter().chain(falling) {
        let sort = format!("mr-sort -s {key} --missing -99 --missing NA {TINY}");
        assert_eq!(filter(&format!("{sort} | cut -c1 | tr -d '\\n'"), table), order, "{key}");
    }
}

#[test]
fn a_key_that_runs_on_is_missing_if_its_number_is() {
    let sorted =
        |options: &str, lines| filter(&format!("mr-sort --missing NA {options} | xargs"), lines);
    assert_eq!(sorted("-t ' ' -nu", " NA d\n  10 a\n   9 b\n 100 c\n"), "9 b 10 a 100 c NA d\n");
    assert_eq!(sorted("-t . -nu", "1.5\n1.25\n1.3\n"), "1.25 1.3 1.5\n");
    assert_eq!(sorted("-t , -n", "NA,1\n,2\n3,3\n"), "3,3 ,2 NA,1\n");
    assert_eq!(sorted("-n --missing -9", "5 a\n-9 b\n-3 d\n"), "-3 d 5 a -9 b\n");
}

#[test]
fn parts_in_total_order_agree_with_their_sorts_on_what_is_missing() {
    let values = (0..900).map(|n| if n % 3 == 0 { -99 } else { n * 7 % 500 - 250 });
    let table: String = values.map(|value| format!("{value}\n")).collect();
    let parts = "mr-partition --total-order -k1,1n -n 5 --missing -99 --exec 'mr-sort -n'";
    let model = "cat >all; grep -vx -- -99 all | sort -n; grep -x -- -99 all";
    assert_eq!(filter(parts, &table), filter(&format!("{{ {model}; }}"), &table));
}

#[test]
fn a_placeholder_that_is_sorted_as_zero_gets_a_notice() {
    refuses("mr-sort -k 1:n", "-1\nNA\n1\n", 0, "\"NA\" was sorted as 0; name it with --missing");
    assert_eq!(filter("mr-sort -k1,1n 2>&1", "-1\nNA\n1\n"), "-1\nNA\n1\n");
}

#[test]
fn a_test_for_a_missing_number_finds_it() {
    let kept = |test: &str| {
        let map = format!("mr-map --missing -99 --missing -9 --where '{test}'");
        filter(&format!("{map} | xargs"), "-99\n-9\n-99.0\n3\n")
    };
    assert_eq!(kept("$1 == -99"), "-99 -99.0\n");
    assert_eq!(kept("-9 == $1 || $1 < 5"), "-9 3\n");
    assert_eq!(kept("$1 in (-9, 3) || $1 == -99"), "-99 -9 -99.0 3\n");
    assert_eq!(kept("num(trim($1)) == -9 || $1 + 0 == -99"), "-9\n");
    assert_eq!(kept("$1 != -99"), "3\n");
}

#[test]
fn parts_of_a_time_that_touch_need_their_zeros() {
    let time = |format: &str| format!("mr-map -e 'date(time($1, \"{format}\"), \"%F %R\")'");
    for (text, format) in [
        ("130", "%H%M"),
        ("130", "%-H%M"),
        ("501", "%y%m"),
        ("2024111", "%Y%m%d"),
        ("2002 5 202", "%Y %j %H%M"),
    ] {
        refuses(&time(format), text, 1, "lacks a leading zero");
    }
    assert_eq!(filter(&time("%Y %j %H%M"), "2024 5 0130\n"), "2024-01-05 01:30\n");
    assert_eq!(filter(&time("%y%m%d %H%M%z"), "240105 0130Z\n"), "2024-01-05 01:30\n");
    assert_eq!(filter(&time("%Y%m%d%H%M"), "2024 1 5 0130\n"), "2024-01-05 01:30\n");
    assert_eq!(filter(&time("%Y%m%-d"), "2024015\n"), "2024-01-05 00:00\n");
    assert_eq!(filter(&time("%Y%m"), "20241\n"), "2024-01-01 00:00\n");
}

#[test]
fn times_in_unlike_spellings_that_are_compared_as_text_get_a_notice() {
    for (time, bound) in [
        ("9:05:00", "24:00:00"),
        ("01:05 PM", "12:00 PM"),
        ("2024-06-30 12:00:00", "2024-06-30T06:00:00"),
        ("2024-06-30 9:05", "2024-06-30 12:00"),
    ] {
        refuses(&format!("mr-map --where '$1 >= \"{bound}\"'"), time, 0, "times were compared");
    }
    assert_eq!(filter("mr-map --where '$1 >= \"24:00\"' 2>&1", "09:05\n25:10\n"), "25:10\n");
}

#[test]
fn quotes_that_a_separator_leaves_as_data_get_a_notice() {
    let table = "Name;Ort\n\"Meier\";Bonn\n";
    refuses("mr-map -H -d ';'", table, 0, "quotes around \"Meier\" were taken for data: --csv");
    assert_eq!(filter("mr-map --drop-header --csv -d ';' 2>&1", table), "Meier\tBonn\n");
    refuses("mr-map -H -d ';' -f a", "\"a\";\"b\"\n1;2\n", 2, "the names are quoted: add --csv\n");
    refuses("mr-map -H -w -f a", "\"a\" \"b\"\n1 2\n", 2, "add --csv -d ' ' in place of -w");
}

#[test]
fn rows_between_blanks_that_do_not_fit_the_header_get_a_notice() {
    let mean = "mr-reduce -w -H --all --mean low";
    refuses(mean, "mo high low rain\n1 5 1 30\n2   2 40\n", 0, "line 3 has fewer fields");
    refuses(mean, "id high low\n1 50.1 24 40.2 24\n", 0, "line 2 has data past the header");
    assert_eq!(filter(&format!("{mean} 2>&1"), "low cmd\n1 ls\n3 sleep 10\n"), "low_mean\n2\n");
}

#[test]
fn a_comment_that_may_be_the_header_gets_a_notice() {
    let (count, table) = ("mr-reduce --drop-header --all", "# about\n#ISO\tLand\nAD\tx\nNA\ty\n");
    refuses(&format!("{count} --comment '#'"), table, 0, "give --skip 1 in place of --comment");
    assert_eq!(filter(&format!("{count} --skip 1 2>&1"), table), "2\n");
    assert_eq!(filter("mr-map -H --comment '#' -f t 2>&1", "#s\tK\nat\tt\n1\t2\n"), "t\n2\n");
    assert_eq!(
        filter(&format!("{count} --csv --comment '#' 2>&1"), "# Oslo, 2020\na,b\n1,2\n"),
        "1\n"
    );
}

#[test]
fn empty_rows_from_an_earlier_stage_are_records() {
    let table = "1\t\t\n2\t4\t80\n";
    for second in [
        "mr-map -f 2",
        "mr-map | mr-sort | mr-map -f 2 /dev/stdin",
        "mr-map --to csv | mr-map --csv -f 2",
        "mr-map --exec 'mr-map -f 2'",
        "mr-partition -n 1 --exec 'mr-map -f 2'",
    ] {
        assert_eq!(filter(&format!("mr-map -f 2,3 | {second}"), table), "\n80\n", "{second}");
    }
    assert_eq!(filter("mr-map -H -f a,b | mr-map -H -f b", "id\ta\tb\n1\t\t\n"), "b\n\n");
    assert_eq!(filter("mr-sort | mr-map -f 2 2>&1", "\t\n4\t80\n"), "80\n");
}

#[test]
fn inputs_in_two_encodings_get_a_notice() {
    let sandbox = Sandbox::new();
    sandbox.write("old", b"Z\xfcrich\t1\n").write("new", "Zürich\t2\n").write("plain", "Bern\t3\n");
    for script in ["mr-join --with old new", "mr-reduce new plain old"] {
        sandbox.fails(script, 0, "new is UTF-8 and old is not");
    }
    assert_eq!(sandbox.output("mr-reduce --all old plain old 2>&1"), "3\n");
    sandbox.write("cut", b"Z\xc3\nZ\xc3\xbcrich\n");
    assert_eq!(sandbox.output("mr-reduce --all new cut 2>&1"), "3\n");
}

#[test]
fn odd_numbers_get_their_own_cure() {
    for (row, cure) in [
        ("a\t1.0D+03", "write E for D"),
        ("a\t..", "add --missing .."),
        ("a\t(X)", "add --missing '(X)'"),
        ("Say \"hi\"\t\\N", "add --missing '\\N'"),
        ("a\t5.4 e", "; --skip-bad passes over"),
    ] {
        refuses("mr-reduce -H --sum v", format!("k\tv\n{row}\n"), 1, cure);
    }
    refuses("mr-sort -H -k 2020 -n", "c\t2019\t2020\nA\t1\t2\n", 1, "write -k 2020:n");
}

/// `大阪`, `関西`, `アイス` and `やや衰えた`.
const SHIFT_JIS: &[u8] = b"\x91\xe5\x8d\xe3,\x8a\xd6\x90\xbc,\x83A\x83C\x83X\n\
                           \x82\xe2\x82\xe2\x90\x8a\x82\xa6\x82\xbd,,\n";

#[test]
fn what_goes_wrong_with_shift_jis_gets_a_notice() {
    refuses("mr-map --csv --to csv", SHIFT_JIS, 0, "line 2 is not UTF-8, and has bytes that");
    refuses("mr-map --csv -e 'lower($3)'", SHIFT_JIS, 0, "spoil Shift-JIS");
    for test in ["$1 == \"大阪\"", "$1 ~ /大/"] {
        let script = format!("mr-map --csv --where '{test}'");
        refuses(&script, SHIFT_JIS, 0, "the expression is UTF-8 and standard input is not");
    }
}

#[test]
fn east_asian_numbers_and_dates_are_not_misordered_in_silence() {
    for number in ["１０", "3万"] {
        refuses("mr-sort -k 1:n", format!("5\n{number}\n"), 1, "is not a number");
    }
    assert_eq!(filter("mr-sort -k 1:n", "10円\n9円\n"), "9円\n10円\n");
    for (date, bound) in [("2024年9月5日", "2024年10月1日"), ("2024/9/5", "2024/10")] {
        refuses(&format!("mr-map --where '$1 >= \"{bound}\"'"), date, 0, "dates were compared");
    }
}

#[test]
fn a_name_that_would_pass_for_arithmetic_is_refused() {
    let table = "Q1\tQ1-1\n1\t5\n";
    refuses("mr-map -H -e '$Q1-1'", table, 2, "write ${Q1-1}");
    assert_eq!(
        filter("mr-map --drop-header -e '${Q1-1}-1' -e '$Q1 - 1' -e '$Q1-2'", table),
        "4\t0\t-1\n"
    );
}

#[test]
fn a_key_that_the_other_side_spells_differently_gets_a_notice() {
    let sandbox = Sandbox::new();
    sandbox.write("o.csv", "order,customer_id\n1,2\n").write("c.csv", "row,Customer ID\n1,2\n");
    sandbox.fails("mr-join -H -f customer_id --with c.csv o.csv", 0, "not in its Customer ID");
}
