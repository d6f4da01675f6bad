//! What databases, Spark, Hive, pandas and banks write gives the right result, or names the cause.

use crate::sandbox::{Sandbox, TINY, filter, refuses};

#[test]
fn a_field_that_is_cut_within_its_quotes_is_a_bad_record() {
    let table = "name|qty|amt\n\"Bo\"|4|70\n\"Acme| Inc\"|3|500\n";
    for tool in ["mr-reduce -H --all --sum amt", "mr-map", &format!("mr-sort {TINY}")] {
        refuses(&format!("{tool} --delimiter '|'"), table, 1, "line 3: a quoted field is cut");
    }
    assert_eq!(filter("mr-reduce --csv -d '|' --drop-header --all --sum amt", table), "570\n");
    assert_eq!(filter("mr-map --from tsv -d '|' -f 2", table), "qty\n4\n Inc\"\n");
    assert_eq!(filter("mr-map -d ' ' -f 2", "a \"b\"\nc \"d e\"\n"), "\"b\"\n\"d\n");
}

#[test]
fn following_the_advice_on_backslashes_reads_sparks_csv() {
    let (sum, cure) = ("mr-reduce --csv --all --sum 4", r#"sed -E 's/(\\\\)|\\(")/\1\2\2/g'"#);
    for item in [r#""tv 27\", black""#, r#""the \"one\"""#] {
        let table = format!("1,\"C:\\\\\",1,90\n2,{item},2,700\n");
        refuses(sum, &table, 1, cure);
        assert_eq!(filter(&format!("{cure} | {sum}"), &table), "790\n");
    }
    assert_eq!(filter("mr-map --csv -f 2", "1,a\n2,\"C:\\\",\"x\"\n"), "a\nC:\\\n");
}

#[test]
fn a_skipped_record_that_took_in_others_says_so() {
    let table = "1,\"tv 27\\\"\",700\n2,desk,90\n3,\"a,b\",1\n";
    refuses("mr-map --csv --skip-bad", table, 0, "skipped 1 bad record, of 3 lines");
}

#[test]
fn data_past_the_header_gets_a_notice() {
    let sum = "mr-reduce -H --all --sum n";
    refuses(sum, "k\tn\na\t1\nb\\\t2\t5\n", 0, "line 3 has data past the header");
    assert_eq!(filter(&format!("{sum} 2>&1"), "k\tn\na\t1\t\n"), "n_sum\n1\n");
}

#[test]
fn commands_inherit_the_spellings_of_missing() {
    for tool in ["mr-map", "mr-partition -n 1"] {
        let script =
            format!("{tool} --missing -999 --missing NA --exec 'mr-reduce --mean 2 --missing x'");
        assert_eq!(filter(&script, "a\t-999\na\tNA\na\tx\na\t2\n"), "a\t2\n");
    }
}

#[test]
fn a_key_that_is_a_nameless_index_gets_a_notice() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "cust,amt\n1,5\n").write("b.csv", ",id,name\n0,1,Al\n1,2,Bo\n");
    sandbox.fails(
        "mr-join -H -f cust --with b.csv a.csv",
        0,
        "b.csv is field 1, which has no name",
    );
    sandbox.fails("mr-join -H --with a.csv b.csv", 0, "key is field 1, which has no name");
    let chosen =
        sandbox.output("mr-join -H -f cust --with-fields id --with b.csv a.csv --semi 2>&1");
    assert_eq!(chosen, "cust\tamt\n1\t5\n");
}

#[test]
fn a_ledgers_negative_amounts_are_not_read_as_others() {
    for amount in ["900.00-", "(1,075.00)", "5 DR", "\u{2212}5"] {
        for tool in ["mr-sort -k 1:n", "mr-reduce --all --sum 1"] {
            refuses(tool, format!("1\n{amount}\n"), 1, "write it with - in front");
        }
    }
}

#[test]
fn dates_in_other_spellings_get_a_notice() {
    let test = r#"mr-map --where '$1 >= "2024-01-01"'"#;
    for date in ["15-JAN-24", "01/15/24", "20240115", "Jan 15 2024"] {
        refuses(test, date, 0, "dates were compared as text");
    }
    assert_eq!(
        filter(&format!("{test} 2>&1"), "2025\n\n0001-01-01\n2024-02-01 10:00\n"),
        "2025\n2024-02-01 10:00\n"
    );
}

#[test]
fn what_a_database_shell_prints_around_a_table_is_passed_over() {
    let count = "mr-reduce --csv --drop-header --all --count";
    for footer in ["(2 rows affected)", "2 rows selected.", "(2 rows)"] {
        let table = format!("id,name\r\n--,----\r\n1,Al\r\n--,----\r\n\r\n{footer}\r\n");
        assert_eq!(filter(&format!("{count} {TINY}"), &table), "2\n");
    }
    refuses(count, "id,name\n--,----\n", 0, "passed over the rule");
    assert_eq!(filter(count, "usr,grp\n---,---\n5 rows)\n"), "2\n");
}

#[test]
fn a_separator_that_is_not_read_gets_a_notice() {
    for code in [r"\001", r"\x01", r"\u0001"] {
        assert_eq!(filter(&format!("mr-map -d '{code}' -f 2"), "1\x01Al\n"), "Al\n");
    }
    refuses(r"mr-map -d '\012'", "", 2, "a line ending");
    refuses("mr-map -f 2", "1\x01Al\n", 1, r"add -d '\001'");
    refuses("mr-reduce", "1\x01Al\n", 0, r"add -d '\001'");
    refuses("mr-reduce -H", "id,amt\n1,5\n", 0, "add --csv");
}

#[test]
fn an_archive_on_standard_input_is_refused() {
    Sandbox::new().write("a", "1\n").fails("tar c a | mr-reduce", 1, "tar data starts here");
}
