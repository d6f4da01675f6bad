use bstr::ByteSlice;

use super::*;
use crate::record::{Buffer, Problem};

/// The value for one record; or "bad: " and the problem; or "usage: " and the mistake.
fn value(source: &str, record: impl AsRef<[u8]>) -> String {
    let variables = ["n=5", "id=007", "day=2024-02-01"].map(|text| text.parse().unwrap());
    let scope = Scope {
        schema: &Schema::named(vec![b"a".to_vec(), b"long name".to_vec()]),
        variables: &variables,
        reader: &NumberReader::new(&["NA".into(), "1900-01-01".into()]),
        token_fields: None,
    };
    let bind = || (source.parse::<Expression>()?).formula(scope, &mut Needs::default());
    let mut formula = match bind() {
        Ok(formula) => formula.clone().into_one_field(),
        Err(error) => return format!("usage: {}", error.downcast::<Usage>().unwrap()),
    };
    let (mut rows, mut faults) = (Rows::default(), Faults::default());
    rows.text = Buffer::from(&[record.as_ref(), b"\t\t\n"].concat()[..]);
    rows.index(b'\t');
    let origin = Origin::default();
    // Nodes adapt to the data, a level at a time, and their results must not change.
    let mut evaluate =
        || formula.evaluate(Batch::new(&rows, &origin), &mut faults).get(0).bytes().to_vec();
    let first = evaluate();
    assert!((0..4).all(|_| evaluate() == first), "{source}");
    match faults.in_order().first().map(|fault| &fault.problem) {
        Some(Problem::Other(why)) => format!("bad: {why}"),
        Some(_) => "bad: not a number".into(),
        None => first.to_str_lossy().into(),
    }
}

/// Each line is an expression, a record with `;` for TAB, and the value or how it starts.
fn check(table: &str) {
    for case in table.trim().lines() {
        let [source, record, expected] = case.split(" # ").collect::<Vec<_>>()[..] else {
            panic!("{case}");
        };
        let found = value(source.trim(), record.replace(';', "\t"));
        match expected.strip_suffix("...") {
            Some(start) => assert!(found.starts_with(start), "{case} gave {found}"),
            None => assert_eq!(found, expected.replace("(empty)", ""), "{case}"),
        }
    }
}

#[test]
fn arithmetic() {
    check(
        r#"
        1 + 2 * 3 - -4 - 1 #  # 10
        $a + ${long name} # 1.50;1.5 # 3.00
        $1 * $1 # 9000000000000000000 # 81000000000000000000000000000000000000
        -($1 * $1 + $1) / 2 # 1.2345678901234567 # -1.3793628827236701
        $1 / $2 / 2 # 10;2 # 2.5
        $1 / $2 # 1;0 # bad: division by zero
        $1 % $2 # -7.5;2 # -1.5
        concat($1 - $2, " ", $1 + $2, " ", min($1, $2), " ", max($1, $2)) # 2;0.25 # 1.75 2.25 0.25 2
        concat(min($1, $2), " ", max($1, $2)) # 2.0;2 # 2.0 2.0
        concat($1 + $2, " ", min($1, $2)) # 922337203685477581;0.1 # 922337203685477581.1 0.1
        $1 - $2 # 1;0.00000000000000000001 # 0.99999999999999999999
        $1 % 7 # 1e30 # 1
        $1 + 1 # NA # (empty)
        $1 + 1 # x # bad: not a number
        concat(round($1), " ", floor($1), " ", ceil($1), " ", abs($1)) # -2.5 # -3 -3 -2 2.5
        concat(round($1, 2), " ", round($1, 5), " ", fixed($1, 5)) # 1.005 # 1.01 1.005 1.00500
        concat(round($1, 2), " ", round($2, 2), " ", round($1 / 4.07, 1)) # 40.699;40.70 # 40.7 40.7 10
        round($1, 60) # 1.50 # 1.5
        concat(round($1, -2), " ", fixed($2, 2)) # 1250;-0.001 # 1300 0.00
        fixed($1, 1) # 123456789012345678901234.55 # 123456789012345678901234.6
        fixed(1, $1) # 1e9 # bad: the places...
        min($1, 3, $2) + max($1, $2) # 4;2 # 6
        concat(pow(2, 64), " ", pow(2, -1), " ", pow(9, 0.5)) #  # 18446744073709551616 0.5 3
        pow(7, $1) # 9000000000000000000 # bad: a result has more than...
        pow(7, $1) # 1e1000 # bad: a number is outside...
        exp(log(1)) + sqrt(16) #  # 5
        fixed(log($1), 9) # 4.9e-324 # -744.448334925
        fixed(log($1), 9) # 2e-400 # -920.340890017
        floor($1 / 3600) # -7201 # -3
        floor($1 / -0.1) # 0.3 # -3
        floor($1 / 7) # 0.00 # 0
        floor($1 / 3) # 8.99999999999999999999 # 2
        concat(floor($1 / 4194304), " ", ceil($1 / 1000)) # 1734198536842510220 # 413465151033 1734198536842511
        concat(floor($1 / -7), " ", ceil($1 / 7)) # 1e41 # -14285714285714285714285714285714285714286 14285714285714285714285714285714285714286
        concat(floor($1 / 24 * 3), " ", ceil($2 / 12 * 3), " ", 3 * ($1 / 24)) # 8;20 # 1 5 1
        concat($1 / $2 * 100, " ", ($1 / $2 - 1) * 100, " ", 1 - $1 / $2) # 4;3 # 133.33333333333334 33.333333333333336 -0.3333333333333333
        $1 * ($2 / 100) # 123456789012345.67;7 # 8641975230864.1969
        floor($1 / 1000000 / 1000) # 1700000000999999999 # 1700000000
        1 / ($1 / $2) # 4;0 # bad: division by zero
        $1 / $2 * 0 + 1 # 4;0 # bad: division by zero
        concat($1 - $1 % 60, " ", $2 - $2 % 0.5, " ", $1 - $2 % 60) # 62.25;3 # 60 3.0 59.25
        concat(log10($1), " ", log2($2), " ", log10(1e-400)) # 1000;8 # 3 3 -400
        time($1, "%G-W%V") # 2025-W01 # 1735516800
        date($1, "%G-%m-%d") # 0 # usage: bad format: %G goes with...
        $ms_q0.99 #  # usage: for a name with a point...
        concat(floor($1 / ($2 / 60)), " ", floor($1 / 60 % 1 * 60), " ", $1 / 60 + 55 / 60) # 5;25 # 12 5 1
        concat($1 / 60 % -2, " ", -7 % ($2 / 3), " ", $1 / 3 - $2) # -150;6 # -0.5 -1 -56
        $1 / ($2 / 0) # 5;25 # bad: division by zero
        concat(pow($1, 2), " ", fixed(1000 * pow($2, 2), 2)) # 1.1;1.035 # 1.21 1071.23
        concat(substr($1, len($1) - 3), " ", substr($2, len($2) - 4 + 1)) # ab;abcdef # ab cdef
        time($1, "%T %Z") #  # usage: bad format: a zone's letters...
        2 ** 3 #  # usage: for a power...
        concat($1 - $1 % (5 * 60), " ", $1 + 30 - ($1 + 30) % 60) # 62.25 # 0 60
        concat($1 - $1 % $2, " ", -$1 - (- $1) % $2, " ", $1 / 4 - $1 / 4 % 0.50) # 10.25;5 # 10 -10 2.50
        $1 - $1 % $2 # 123456789012345678901234567890123456789012.5;1e3 # 123456789012345678901234567890123456789000
        concat($1 - $1 % (100 / 6), " ", $2 / 1e9 - $2 / 1e9 % 60) # 50;1700000039999999999 # 50 1699999980
        $1 - $1 % $2 # 1;0 # bad: division by zero
        concat(fixed($1 / 1e9, 9), " ", round($1 / 1024, 1)) # 1700000000123456789 # 1700000000.123456789 1660156250120563.3
        date($1 / 1000 / 1000000, "%T%.f") # 1700000000999999999 # 22:13:20.999999999
        floor($1 / pow(10, 9)) # 1700000000999999999 # 1700000000
        concat(ceil($1 / 2), " ", ceil($2 / 2), " ", ceil($1 / -2)) # 1;-1 # 1 0 0
        floor(1 / $1) # 0 # bad: division by zero
        log(0) #  # bad: log...
        sqrt(-1) #  # bad: sqrt...
        "#,
    );
}

#[test]
fn comparisons_take_their_type_from_the_expression() {
    check(
        r#"
        $1 == $2 # 1.0;1 # 0
        num($1) == $2 # 1.0;1 # 1
        $1 < $2 # 9;10 # 1
        text($1) < $2 # 9;10 # 0
        $1 < "b" # a # 1
        2.5 < $1 # 3 # 1
        $1 >= 2.50 # 2.5 # 1
        $1 != 1 # NA # 0
        !($1 == 1) # NA # 1
        $1 == n # 5.0 # 1
        $1 == id # 7 # 0
        $1 < id # 6 # 1
        $1 >= day # 2024-10-01 # 1
        $1 == "a longer text" # a longer test # 0
        substr($1, 1, 2) > 9 # 10x # 1
        $1 in ("a", "b") # b # 1
        $1 in (3, -1) # -1.0 # 1
        $1 in (3, 3.0) && $1 > 2 # 3 # 1
        $1 < 1 || $1 >= 1 # NA # 0
        !($1 < 1) && !($1 >= 1) # NA # 1
        $1 == 1 || $1 == "1.0" # 1.00 # 1
        $1 == "1" || $1 == 1 # x # bad: not a number
        $2 == 1 || $1 == 1 || $1 == 2 # x;1 # 1
        if($1 < 1, "low", if($1 >= 1, "high", "none")) # NA # none
        if($1 == "", 0, if($1 < 1, 1, 2)) #  # 0
        concat($1 > -1e30, $1 >= -9223372036854775808, $1 > -9223372036854775808) # -9223372036854775808 # 110
        concat($1 < 1e30, $1 <= 9223372036854775807, $1 < 9223372036854775807) # 9223372036854775807 # 110
        $1 ~ /^a\/.$/ && $1 !~ /B/i # a/é # 1
        $2 != 0 && $1 / $2 > 1 # 1;0 # 0
        $2 == 0 || $1 / $2 > 1 # 1;0 # 1
        if($2 == 0, "none", $1 / $2) # 1;0 # none
        if($1 == "", 0, $1) + 1 #  # 1
        if($1 == "", 0, $1) + 1 # NA # 1
        concat($1 != "", $1 == "NA", $1 in ("", "a"), $1 == "" && $1 == "NA", $1 == $2) # NA;NA # 01111
        concat($1 > day, $1 <= day, day < $2, text($2) < $1, $2 > day) # NA;2025-01-01 # 00101
        concat(substr($1, 1, 2) > "M", text($2) == "", trim($2) == "") # NASH;NA # 101
        substr(md5($1), 1, 2) < 80 #  # usage: md5 gives...
        "#,
    );
}

#[test]
fn texts() {
    check(
        r#"
        concat(upper($1), lower($1), len($1)) # Éa # ÉAéa2
        lower($1) # THE QUICK BROWN FOX @[ # the quick brown fox @[
        lower($1) # ΟΔΟΣ ΣΑΣ # οδος σας
        concat("[", trim($1), "]") #  a b ; # [a b]
        concat(substr($1, 2, 2), substr($1, -1), substr($1, 9)) # añob # ñob
        substr($1, 2, 1e30) # abc # bc
        substr($1, 1.5) # abc # bad: a position...
        concat(part($1, "--", 2), part($1, "-", -1), part($1, "-", 9)) # a--b--c # bc
        concat(part($1, "/", -3), "|", part($1, "/", -2), "|", part($1, "/", -1), part($1, "/", -4)) # a/b/ # a|b|
        concat(part($1, "--", -1), part($1, $2, 1), part($1, "", -1)) # a---b;-- # -baa---b
        replace($1, ".", "") # 1.2.3 # 123
        replace($1, ".", ",") # 1.2.3é and more than 16. # 1,2,3é and more than 16,
        replace($1, /(\d+)-(?<b>\d+)/, "${b}x$1$$") # 1-2,3-4 # 2x1$,4x3$
        replace($1, /\d/, "x") # a1 23, and 456 past sixteen # ax xx, and xxx past sixteen
        replace($1, /[^a-c]/i, "_") # aBd é # aB___
        replace($1, /\d+/, "x") # a12 # ax
        replace($1, /x*/, "-") # é # -é-
        replace($1, "\n", " ") # a␊b # a b
        concat($1, "\t", $2) # a;b # a␉b
        md5($1) # abc # 900150983cd24fb0d6963f7d28e17f72
        "#,
    );
    assert_eq!(value("$1 ~ /^a.b$/ && len($1) == 3", b"a\xe9b"), "1");
    let long = "aé€𝐀".repeat(20);
    for (start, length) in itertools::iproduct!(-90..90, [0, 1, 17, 200]) {
        let first = if start < 0 { 80 + start } else { start - 1 };
        let chosen = long.chars().zip(0..).filter(|(_, at)| (first..first + length).contains(at));
        let expected: String = chosen.map(|(character, _)| character).collect();
        assert_eq!(value(&format!("substr($1, {start} + 0, {length})"), &long), expected);
    }
    let doubling = format!("{}$1{}", "replace(".repeat(60), r#","a","aa")"#.repeat(60));
    assert!(value(&format!("len({doubling})"), "a").starts_with("bad: replace"));
}

#[test]
fn dates() {
    check(
        r#"
        time($1, "%d/%b/%Y:%T %z") # 10/Oct/2000:13:55:36 -0700 # 971211336
        time($1, "%FT%T%z") - time($2, "%FT%T%z") # 2024-01-01T00:00:00Z;2024-01-01T00:00:00+02:30 # 9000
        time($1, "%M:%S") # 07:30 # 450
        time($1, "%Y-%m") # 1970-02 # 2678400
        time($1, "%FT%T%.fZ") # 1970-01-01T00:00:01.250Z # 1.25
        time($1, "%F") # 2023-02-29 # bad: "2023-02-29" is not a time...
        time($1, "%F") #  # (empty)
        time($1, "%F") # 1900-01-01 # (empty)
        date($1, "%F %T %a") # -0.5 # 1969-12-31 23:59:59 Wed
        date($1, "%F %R") # -0.5 # 1969-12-31 23:59
        date($1, "%F") # 1700000000000 # bad: "1700000000000" seconds...
        date(time($1, "%F %T%.f"), "%F %T%.f%z") # 9999-12-31 23:59:59.999 # 9999-12-31 23:59:59.999+0000
        time($1, "%F") # 9999-12-31 # 253402214400
        date($1, "%F") # 253402300800 # bad: "253402300800" seconds...
        date($1, "%Y-W%V") # 0 # usage: bad format...
        date($1, "%G-W%V %F") # 1735560000 # 2025-W01 2024-12-30
        date($1, "%F") # 1e25 # bad: "1000...
        date($1, "yyyy") # 0 # usage: a format...
        time($1, "%Z") # 0 # usage: bad format...
        "#,
    );
}

#[test]
fn mistakes_are_pointed_at() {
    assert_eq!(value("$a = 1", ""), "usage: write ==\n  $a = 1\n     ^");
    assert!(value("'é' < $nope", "").ends_with("\n  'é' < $nope\n        ^^^^^"));
    check(
        r#"
        1 < $1 < 3 #  # usage: join two...
        (1 + 2 #  # usage: this ( is never...
        $1 == male #  # usage: unknown name...
        $1 + "a" #  # usage: expected a number...
        $1 && $2 #  # usage: expected a test...
        $1 in (1, "a") #  # usage: a list is...
        $1 ~ /(/ #  # usage: bad pattern: unclosed group...
        substr($1) #  # usage: wrong number...
        position() #  # usage: this is for...
        round($1, 1e9) #  # usage: the places...
        "#,
    );
}

#[test]
fn nesting_is_limited_before_the_stack_is() {
    let shapes = [
        ("(", ")"),
        ("-", ""),
        ("min(1,2,3,", ")"),
        ("", "+1"),
        ("lower(", ")"),
        ("if(1>0,", ",2)"),
        ("(", " in (1))"),
        ("(1 in (", "))"),
    ];
    for (opening, closing) in shapes {
        let nested = |n| format!("{}$1{}", opening.repeat(n), closing.repeat(n));
        assert!(!value(&nested(24), "1").contains("levels"));
        assert!(!value(&nested(97), "1").is_empty());
        assert!(value(&nested(20_000), "1").starts_with("usage: more than 100 levels"));
    }
}

#[test]
fn random_expressions_never_panic() {
    let words: Vec<&str> =
        r#"${1} ${2} ${0} ( ) ) , + - * / % < == ~ in && ! "é" '' /a|/ 0 -1 1e999
        9223372036854775807 0.5 pow( round( fixed( substr( part( replace( if( date( "%s" $a { \ é"#
            .split_whitespace()
            .collect();
    let mut random = fastrand::Rng::with_seed(4);
    let mut accepted = 0;
    for _ in 0..20_000 {
        let words = (0..random.usize(..8)).map(|_| *random.choice(&words).unwrap());
        let found = value(&words.collect::<String>(), "-9223372036854775808\té");
        accepted += usize::from(!found.starts_with("usage"));
    }
    assert!(accepted > 500);
}
