//! What databases, Windows and network tools write, and the habits of their users.

use crate::sandbox::{Sandbox, filter, refuses};

#[test]
fn rounded_numbers_that_are_equal_are_one_key() {
    let latitudes = "40.7\n40.701\n40.699\n40.70000000000000000000001\n";
    assert_eq!(filter("mr-map -e 'round($1, 2)' | mr-reduce", latitudes), "40.7\t4\n");
}

#[test]
fn long_ids_are_divided_exactly() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut ids, mut expected) = (String::new(), String::new());
    for _ in 0..3000 {
        let id = random.i128(..) >> random.choice([2, 60, 64, 66, 100]).unwrap();
        ids += &format!("{id}\n");
        expected += &format!("{}\t{}\n", id.div_euclid(1000), -(-id).div_euclid(1000));
    }
    assert_eq!(filter("mr-map -e 'floor($1 / 1000)' -e 'ceil($1 / 1000)'", ids), expected);
}

#[test]
fn the_names_of_a_zeek_log_do_not_pick_the_next_field() {
    let log = "#fields\tts\tbytes\tpkts\n#types\ttime\tcount\tcount\n1.5\t100\t3\n";
    refuses("mr-map -H -f bytes", log, 2, r##"remove its "#fields""##);
}

#[test]
fn the_first_edge_of_a_graph_is_not_lost_in_silence() {
    refuses(
        "mr-map -H --comment '#'",
        "# From\tTo\n0\t1\n0\t2\n",
        0,
        "line 1 was taken for a comment",
    );
    refuses("mr-map -H", "0\t11342\n0\t2\n", 0, "was taken for a header");
    assert_eq!(filter("mr-map -H --comment '#' 2>&1", "# by hand\na\tb\n"), "a\tb\n");
}

#[test]
fn a_last_ctrl_z_is_no_record() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", "id,n\r\n1,10\r\n\x1a");
    for size in 1..15 {
        let count = format!("mr-reduce --block-size {size} --csv --drop-header --all");
        assert_eq!(sandbox.output(&format!("{count} in.csv; {count} <(cat in.csv)")), "1\n1\n");
    }
    assert_eq!(filter("mr-map", "\x1a\na\x1a"), "\x1a\na\x1a\n");
}

#[test]
fn appended_utf16_is_refused() {
    let joined = b"srv1\r\n\xff\xfes\0r\0v\0\r\0\n\0";
    refuses("mr-reduce", joined, 1, "line 2: UTF-16 text starts here");
}

#[test]
fn what_shells_print_around_a_table_is_passed_over() {
    for (options, table) in [
        ("", "name\n----\nal\nbo\n(2 rows)\n"),
        ("-d '|'", " id | name \n----+------\n  1 | al\n 10 | bo\n(2 rows)\n\n"),
        ("-w", "id name\n-- ----\n1 al\n2 bo\n\n(2 rows affected)\n"),
    ] {
        assert_eq!(filter(&format!("mr-reduce --drop-header --all {options}"), table), "2\n");
    }
    for records in ["name\nname\n(2 rowers)\n3 rows selected.\n", "id\tn\n----+--\t17\n"] {
        assert_eq!(filter("mr-map -H 2>&1", records), records);
    }
    refuses("mr-map --csv -H", "#TYPE Selected.X\n\"Name\"\n", 1, "add --comment '#TYPE '");
}

#[test]
fn a_null_that_is_used_as_text_gets_a_notice() {
    let rows = "a\t2024-05-01\n\\N\t\\N\n";
    refuses(r"mr-reduce --missing '\N' --max-text 2", rows, 0, "counted as a value");
    refuses(r"mr-join --missing '\N' --with - /dev/null", rows, 0, "was a key like any other");
    refuses(r#"mr-map --where '$2 >= "2023-01-01"'"#, rows, 0, "name that with --missing");
    let recent = r#"mr-map --missing '\N' --where 'substr($2, 1, 4) >= "2023"' -f 1 2>&1"#;
    assert_eq!(filter(recent, rows), "a\n");
}

#[test]
fn habits_from_sql_and_windows_are_named() {
    for (test, status, message) in [
        (r#"$name == "C:\Users\tom""#, 0, "double each backslash"),
        (r#""name" == "al""#, 2, "write ${name}"),
        ("$id.orig_h > 0", 2, "write ${id.orig_h}"),
        ("$name <> 1", 2, "write !="),
        ("$name between 1 and 2", 2, "write two comparisons"),
        ("$name in (ids)", 0, "not for a list"),
        (r#"$name <= "10.0.0.50""#, 0, "addresses were compared as text"),
    ] {
        let script = format!("mr-map -H -v ids=1,2 --where '{test}'");
        refuses(&script, "name\n10.0.0.9\n", status, message);
    }
    let paths = r#"mr-map -e '"C:\\temp"' -e '"C:\Users"' -e '"A:\t"' 2>&1"#;
    assert_eq!(filter(paths, "x\n"), "C:\\temp\tC:\\Users\tA:\u{2409}\n");
}
