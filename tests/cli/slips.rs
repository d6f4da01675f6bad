//! Expressions as people mistype them, or as other languages would have them.

use crate::sandbox::{filter, refuses};

#[test]
fn each_slip_is_refused_with_its_cure() {
    let slips = [
        (r#"time($1, "%F %H:%m")"#, "the minutes are %M"),
        (r#"date($1, "%F %H:%m")"#, "the minutes are %M"),
        (r#"date($1, "%Y-%M-%d %H")"#, "the month is %m"),
        (r#"time($1, "%M/%Y")"#, "the month is %m"),
        (r#"time($1, "%d.%M.%Y %T")"#, "the month is %m"),
        (r#"time($1, "%F %H:%M:%s")"#, "seconds are %S"),
        (r#"time($1, "%G-%m-%d")"#, "the year is %Y"),
        (r#"time($1, "%I:%M")"#, "%I needs %p"),
        ("$1 > 2024-01-01", "a date needs quotes"),
        ("$1 > 2024/6/30", "a date needs quotes"),
        ("$1 > 6/30/2024", "a date needs quotes"),
        ("$1 > 2024-06", "a date needs quotes"),
        (r#"time($1, "%F") > "2024-01-01""#, "write time("),
        ("$1 > least", r#""1,000" is not a number"#),
        ("substr($1, 0, 3)", "count from 1"),
        (r#"part($1, "/", 0)"#, "count from 1"),
        ("$1 ~ /a[b][:digit:]/", "write [[:digit:]]"),
        (r#"replace($1, /(a) (b)/, "\2")"#, "write $2"),
    ];
    for (slip, cure) in slips {
        refuses(&format!("mr-map -v least=1,000 -e '{slip}'"), "", 2, cure);
    }
}

#[test]
fn what_only_resembles_a_slip_works() {
    let cases = [
        ("6/60/1000", "0.0001"),
        ("2024 - 1 - 1", "2022"),
        ("2000-50", "1950"),
        ("$1 > text(least)", "1"),
        (r"$1 ~ /[a[:digit:]]|\[:digit:]/", "1"),
        (r#"replace($1, /9/, "\1")"#, r"\1"),
        (r#"date($1, "%H:%M %d/%m/%Y, %F")"#, "00:00 01/01/1970, 1970-01-01"),
        (r#"time("12:01 AM", "%I:%M %p")"#, "60"),
        (r#"time("1970-W01-5", "%G-W%V-%u")"#, "86400"),
    ];
    for (source, value) in cases {
        let printed = filter(&format!("mr-map -v least=1,000 -e '{source}' 2>&1"), "9\n");
        assert_eq!(printed, format!("{value}\n"), "{source}");
    }
}

#[test]
fn a_year_that_is_short_or_absent_is_named() {
    let read = r#"mr-map -e 'date(time($1, "%d/%m/%Y"), "%F")'"#;
    refuses(read, "03/04/24\n", 1, "use %y");
    assert_eq!(filter(read, "1/1/0001\n3/4/2024\n"), "0001-01-01\n2024-04-03\n");
    refuses(r#"mr-map -e 'time($1, "%b %d")'"#, "Feb 29\n", 1, "add one with concat()");
}

#[test]
fn numbers_that_are_ordered_as_text_get_a_notice() {
    refuses("mr-map -e 'trim($1) < $2'", "1\t2\n9\t10\n", 0, "compared as text");
    let meant = "mr-map -e 'text($1) < $2' -e 'num(trim($1)) < $2' -e 'trim($2) == $1' 2>&1";
    assert_eq!(filter(meant, "9\t10\n"), "0\t1\t0\n");
    assert_eq!(filter("mr-map -e 'trim($1) < $2' 2>&1", "09\t10\nb\taa\n"), "1\n0\n");
}

#[test]
fn a_stray_byte_leaves_the_rest_of_a_line_to_be_read_by_characters() {
    let line = ["\u{41c}\u{438}\u{440} caf\u{c9} ".as_bytes(), b"\xd0\n"].concat();
    let words = filter(r"mr-map --token '\w+'", &line);
    assert_eq!(words, "\u{41c}\u{438}\u{440}\ncaf\u{c9}\n");
    let lowered = ["\u{43c}\u{438}\u{440} caf\u{e9} ".as_bytes(), b"\xd0\n"].concat();
    assert_eq!(filter("mr-map -e 'lower($1)'", &line), lowered);
}

#[test]
fn a_replacement_at_the_ends_of_a_record_keeps_its_fields() {
    for (pattern, expected) in [("^", "_a\tb \n"), (r"\s+$", "a\tb_\n"), (r"\s", "a_b_\n")] {
        let script = format!("mr-map -e 'replace($0, /{pattern}/, \"_\")'");
        assert_eq!(filter(&script, "a\tb \n"), expected);
    }
}

#[test]
fn codes_that_are_not_read_as_elsewhere_get_a_notice() {
    let line = "a\u{a0}b\n";
    refuses(r#"mr-map -e 'replace($1, "\u00a0", " ")'"#, line, 0, "was taken as written");
    refuses(r"mr-map --where '$1 ~ /[\x80-\xff]/'", line, 0, "for bytes, write (?-u:");
    let quiet = r#"mr-map -e 'replace($1, /(?-u:\xc2\xa0)/, "\\u00a0")' -e '$1 ~ "\u00a0"' 2>&1"#;
    assert_eq!(filter(quiet, line), "a\\u00a0b\t1\n");
}

#[test]
fn no_cure_is_offered_that_would_misread_the_other_lines() {
    let message = filter("mr-map -f 2 2>&1 || true", "good day\tHallo\nthank you\n");
    assert!(message.ends_with(b"\"thank you\"\n"), "{message}");
    refuses("mr-reduce --min 2", "q\t-inf\nq\t2\n", 1, "--skip-bad");
}

#[test]
fn slips_between_the_stages_of_a_pipeline_are_named() {
    let table = "u\tms\na\t9\nb\t100\n";
    for (script, status, message) in [
        ("mr-sort -H -k ms:n -r", 0, "put them all on it"),
        ("mr-sort -H -k u,ms", 2, "not a list"),
        ("mr-join --left --with /dev/null", 0, "is empty, so no empty fields"),
        ("mr-join --with /dev/null -o 1.1,2.2", 2, "-o names a file"),
        ("mr-map -H -e 'min($ms, 9.0)' | mr-reduce -H", 0, "their decimals differ"),
    ] {
        refuses(script, table, status, message);
    }
    assert_eq!(filter("mr-sort -k 1:nr -n 2>&1", "9\n10\n"), "10\n9\n");
    refuses("mr-reduce -H", "Item,Price ($)\na,2\n", 0, "add --csv");
    refuses("mr-sort -t, -k3,3n", "1,a,5\n2,\"b,c\",4\n", 0, "line 2 is cut within quotes");
    assert_eq!(
        filter("mr-map -H -e 'round($ms,1)' | mr-sort -H 2>&1", table),
        "round($ms,1)\n100\n9\n"
    );
    assert_eq!(filter("mr-reduce 2>&1", "1.1\n1.10\n10\n1\n"), "1.1\t1\n1.10\t1\n10\t1\n1\t1\n");
}

#[test]
fn a_variable_that_is_nearly_a_number_is_not_compared_as_text() {
    for value in [r"$'mean\n12'", r"$'12\t3.5'", "'10*1024'", "-inf", "nan"] {
        refuses(&format!("mr-map -v m={value} --where '$1 > m'"), "5\n", 2, "is not a number");
    }
    refuses("mr-map -v m= -e '$1 - m'", "5\n", 2, r#"but m is """#);
}
