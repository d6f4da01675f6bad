//! Expressions over whole inputs, judged by awk. Single values are tested in `src/expr`.

use std::fmt::Write;

use crate::sandbox::{Sandbox, TINY, filter, refuses};

/// A word, two whole numbers and a price.
fn table() -> String {
    let mut random = fastrand::Rng::with_seed(7);
    let mut table = String::new();
    for _ in 0..1500 {
        let word = random.choice(["ab", "Ab", "b", "", "a-b-c", "a long enough word"]).unwrap();
        let (a, b, cents) = (random.i32(-20..20), random.i32(0..4), random.u32(..500));
        writeln!(table, "{word}\t{a}\t{b}\t{}.{:02}", cents / 100, cents % 100).unwrap();
    }
    table
}

fn agree(sandbox: &Sandbox, options: &str, program: &str) {
    let expected = sandbox.output(&format!(r"awk -F '\t' -v OFS='\t' '{program}' in"));
    for resources in ["", TINY] {
        let found = sandbox.output(&format!("mr-map {resources} {options} in"));
        assert!(found == expected, "{options} {resources}");
    }
}

fn random_test(random: &mut fastrand::Rng, depth: u32) -> String {
    let relation = random.choice(["<", "<=", "==", "!=", ">=", ">"]).unwrap();
    match random.u32(if depth == 0 { 3..9 } else { 0..3 }) {
        0 => format!("!({})", random_test(random, depth - 1)),
        choice @ (1 | 2) => {
            let [left, right] = [(); 2].map(|()| random_test(random, depth - 1));
            format!("({left} {} {right})", ["&&", "||"][choice as usize - 1])
        }
        3 => format!("$2 {relation} {}", random.i32(-9..9)),
        4 => format!("{} {relation} $4", random.choice(["2", "2.5", "1.255"]).unwrap()),
        5 => format!("$1 {relation} \"{}\"", random.choice(["ab", "a long enough word"]).unwrap()),
        6 => format!("$3 != 0 && $2 / $3 {relation} $2 % $3"),
        7 => format!("$2 * $3 - 1 {relation} $2"),
        _ => format!("$1 {} /^a.*b/", random.choice(["~", "!~"]).unwrap()),
    }
}

#[test]
fn random_filters_agree_with_awk() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(8));
    sandbox.write("in", table());
    for round in 0..24 {
        let test = random_test(&mut random, round % 4);
        agree(&sandbox, &format!("--where '{test}'"), &test);
    }
}

/// One field against constants.
fn random_case(random: &mut fastrand::Rng, field: u32, depth: u32) -> String {
    let relation = random.choice(["==", "!=", "<", "<=", ">=", ">"]).unwrap();
    let words = ["ab", "Ab", "b", "", "a-b-c", "a long enough word", "a long enough ward"];
    match (random.u32(..depth * 4 + 1), field) {
        (0, 1) => format!(
            "$1 {}= \"{}\"",
            ["=", "!"][random.usize(..9) / 8],
            random.choice(words).unwrap()
        ),
        (0, 2) => format!("$2 {relation} {}", random.i32(-20..20)),
        (0, _) => format!("{} {relation} $4", f64::from(random.u8(..20)) / 4.0),
        (1, _) => format!("!({})", random_case(random, field, depth - 1)),
        (choice, _) => {
            let [left, right] = [(); 2].map(|()| random_case(random, field, depth - 1));
            format!("({left} {} {right})", ["&&", "||", "||"][choice as usize % 3])
        }
    }
}

#[test]
fn chains_of_tests_and_rules_agree_with_awk() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(9));
    sandbox.write("in", table());
    for round in 0..18 {
        let (mut ours, mut theirs, mut rules) = ("7".to_owned(), "7".to_owned(), String::new());
        let (mut field, mut indices) = (1 << (round % 3), "7".to_owned());
        for index in (0..7).rev() {
            field = if random.u8(..4) == 0 { 1 << random.u32(..3) } else { field };
            let test = random_case(&mut random, field, round % 4);
            let value = [&index.to_string(), "$1", "$2 * 3"][random.usize(..=round as usize / 6)]
                .to_owned();
            (ours, theirs) =
                (format!("if({test}, {value}, {ours})"), format!("({test} ? {value} : {theirs})"));
            (rules, indices) =
                (format!("--rule '{test}' {rules}"), format!("({test} ? {index} : {indices})"));
        }
        agree(&sandbox, &format!("-e '{ours}'"), &format!("{{ print {theirs} }}"));
        sandbox.output(&format!(
            r"mr-partition --tag {rules} in | cut -f 1 | cmp - <(awk -F '\t' '{{ print {indices} }}' in)"
        ));
    }
}

#[test]
fn repeated_dates_agree_with_gnu_date() {
    let sandbox = Sandbox::new();
    // Days and seconds repeat at first, and then too seldom to be remembered.
    sandbox.output(
        "seq 30000 | awk '{ print ($1 < 9000 ? int($1 / 3) * 37 : $1 * 45007) - 90000 }' >in",
    );
    for format in [
        "%F",
        "%G-W%V %a",
        "%-d %b %I%p",
        "%F %R",
        "%%H %j",
        "%F %T",
        "%-H",
        "%-M:%S",
        "%S",
        "%a %R",
        "%u %l%P",
        "%A %d %B %Y, week %U, day %j",
    ] {
        sandbox.output(&format!(
            r#"sed 's/^/@/' in | date -u -f - '+{format}' >expected &&
               mr-map -j 1 -e 'date($1, "{format}")' in | cmp - expected"#
        ));
    }
    sandbox.output(r#"mr-map -j 1 -e 'time(date($1, "%F %T"), "%F %T")' in | cmp - in"#);
}

#[test]
fn computed_fields_agree_with_awk() {
    let sandbox = Sandbox::new();
    sandbox.write("in", table());
    for (options, program) in [
        (
            "-e '$2 * 12 + $3' -f 1,4 -e 'upper($1)' -e '$3' -e 'len($1)'",
            "{ print $2 * 12 + $3, $1, $4, toupper($1), $3, length($1) }",
        ),
        (
            r#"-e 'if($3 == 0, "none", if($2 < 0, $1, fixed($4 * $3, 2)))' -e 'if($3 > 0, $2 % $3 + 9, 0)'"#,
            r#"{ print ($3 == 0 ? "none" : $2 < 0 ? $1 : sprintf("%.2f", $4 * $3)), ($3 > 0 ? $2 % $3 + 9 : 0) }"#,
        ),
        (
            r#"-e 'concat(substr($1, 2, $3), ":", part($1, "-", 2))' -e 'replace($1, /[ab]+/, "<$0>")'"#,
            r#"{ split($1, p, "-"); s = $1; gsub(/[ab]+/, "<&>", s); print substr($1, 2, $3) ":" p[2], s }"#,
        ),
        (
            "--where '$3 in (1, 3)' --where '$2 > 0' -e 'file()' -e 'line()' -e 'offset()' -e 'lower($0)'",
            "$3 % 2 && $2 > 0 { print FILENAME, NR, at + 0, tolower($0) } { at += length($0) + 1 }",
        ),
    ] {
        agree(&sandbox, options, program);
    }
}

#[test]
fn exploded_rows_keep_the_fields_that_are_read() {
    let sandbox = Sandbox::new();
    sandbox.output(r#"seq 9 | awk '{ for (i = 1; i < 140; i++) printf "%s\t", (i == 3 ? "a b c" : $1 * i); print $1 }' >in"#);
    let each = r#"{ split($3, t, " "); for (i = 1; i < 3; i++)"#;
    for (options, printed) in [
        ("-f 4,1", "t[i + 1], $1"),
        ("-f 3,6 -e '$130 + $2'", "t[i], $5, $129 + $2"),
        ("-f 139- --where '$5 > 0'", "$138, $139, $140"),
        ("-e 'part($0, \"\\t\", 9)'", "$8"),
    ] {
        agree(
            &sandbox,
            &format!("--explode 3 --ngram 2 {options}"),
            &format!("{each} print {printed} }}"),
        );
    }
}

#[test]
fn mistakes_are_shown_before_any_input_is_opened() {
    let caret = "mr-map: write ==\n  $4 = 1\n     ^\n";
    refuses("mr-map --where '$4 = 1' absent", "", 2, caret);
    refuses(r#"mr-map -e '$1 + "a"' absent"#, "", 2, "expected a number");
    refuses("mr-map -H -e '$c'", "a\tb\n", 2, "no field is named \"c\"");
    let deep = "mr-map -e \"$(printf '(%.0s' {1..50000})1\"";
    refuses(deep, "1\n", 2, "more than 100 levels");
}

#[test]
fn bad_values_are_bad_records() {
    let input = "6\t3\n1\t0\nx\t1\n8\t\n5\n9\t3\n";
    refuses("mr-map -e '$1 / $2'", input, 1, "line 2: division by zero");
    refuses(r#"mr-map -e 'time($1, "%F")'"#, input, 1, "line 1, field 1");
    let skipping = "mr-map -e '$1 / $2' --rejects bad && cat bad";
    assert_eq!(filter(skipping, input), "2\n\n3\n1\t0\nx\t1\n5\n");
    let negated = "mr-map --skip-bad --where '!($1 / $2 > 2)'";
    assert_eq!(filter(negated, input), "6\t3\n8\t\n");
}

#[test]
fn a_result_is_one_field_unless_it_is_the_record() {
    let script = r#"mr-map -H -e 'upper($0)' -e 'all=$0' -e 'n = concat($a, "\t\n")'"#;
    let expected = "a\tb\tall\tn\nX\tY\tx␉y\tx␉␊\n";
    assert_eq!(filter(script, "a\tb\nx\ty\n"), expected);
}

#[test]
fn a_field_that_is_mentioned_often_has_its_own_value_each_time() {
    let sandbox = Sandbox::new();
    sandbox.write("in", table());
    agree(
        &sandbox,
        "-e '$2 * $2 - $3 + $2' -e 'if($3 > 1, $2 + $2, $3 - $2) + $3'",
        "{ print $2 * $2 - $3 + $2, ($3 > 1 ? $2 + $2 : $3 - $2) + $3 }",
    );
}
