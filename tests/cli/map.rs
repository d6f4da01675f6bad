//! `mr-map`'s steps.

use crate::sandbox::{Sandbox, TINY, filter, refuses};

fn prose() -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(9);
    let alphabet = b"aaabbcdeEfg.,\xe9     \t\n";
    let text = (0..20_000).map(|_| *random.choice(alphabet).unwrap());
    b"one\n".iter().copied().chain(text).collect()
}

#[test]
fn tokens_agree_with_awk() {
    let sandbox = Sandbox::new();
    sandbox.write("in", prose());
    sandbox.output(r#"tr '\t' , < in | awk '{ print NR "\t" $0 "\tz" }' > table"#);
    sandbox.output(r"tr -d '\351' < in > ascii");
    for (options, oracle) in [
        ("--words in", "awk '{ for (i = 1; i <= NF; i++) print $i }' in"),
        ("--token '[ab]+c?' in", "grep -aoE '[ab]+c?' in"),
        (
            "--token '[^, ]+' -e 'upper($1)' ascii",
            r"grep -oE '[^, ]+' ascii | tr a-z A-Z | sed 's/\t/␉/g'",
        ),
        ("--token '[a-z]+' ascii", "grep -oE '[a-z]+' ascii"),
        ("--token '[a-z]+' in", "grep -aoE '[a-z]+' in"),
        (
            "--words --ngram 3 in",
            r#"awk '{ for (i = 3; i <= NF; i++) print $(i-2) "\t" $(i-1) "\t" $i }' in"#,
        ),
        (
            "--words --where 'len($1) > 2' -e 'lower($1)' -e 'line()' -e 'position()' -e 'tokens()' in",
            r"awk -v OFS='\t' '{ for (i = 1; i <= NF; i++) if (length($i) > 2) print tolower($i), NR, i, NF }' in",
        ),
        (
            "--explode 2 --keep-empty table",
            r#"awk -F '\t' -v OFS='\t' '{ n = split($2, w, " "); for (i = 1; i <= n || i == 1; i++) print $1, w[i], $3 }' table"#,
        ),
    ] {
        for resources in ["", TINY] {
            let found = sandbox.output(&format!("mr-map {resources} {options}"));
            assert!(found == sandbox.output(oracle), "{options} {resources}");
        }
    }
}

#[test]
fn tokens_are_made_of_characters_where_the_line_is_utf8() {
    let script = r"mr-map --token '\w+' -e 'lower($1)'";
    assert_eq!(filter(script, "Été, ÇA\nso-so\n"), "été\nça\nso\nso\n");
}

#[test]
fn a_line_break_within_a_csv_field_parts_words() {
    let csv = "1,\"a\r\nb c\"\n";
    assert_eq!(filter("mr-map --csv --words", csv), "1\na\nb\nc\n");
    assert_eq!(filter("mr-map --csv --explode 2", csv), "1\ta\n1\tb\n1\tc\n");
}

#[test]
fn a_bad_token_rejects_its_whole_line() {
    let input = format!("1 2\n{}x\n3\n", "7 ".repeat(50_000));
    let script = "mr-map --words -e '$1 * 2' --skip-bad";
    assert_eq!(filter(script, &input), "2\n4\n6\n");
    refuses("mr-map --words -e '$1 * 2'", &input, 1, "line 2: \"x\"");
}

#[test]
fn expressions_give_on_tokens_what_they_give_on_the_exploded_lines() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(11));
    let mut words = |most: usize| {
        let count = random.usize(..most);
        Vec::from_iter((0..count).map(|_| ["a", "Bé", "c d", "7", "12.5"][random.usize(..5)]))
            .join(" ")
    };
    let line = |n: usize| {
        format!("{n}\t{}\t{}\t{}\n", words(150), words(if n % 50 == 7 { 900 } else { 6 }), words(4))
    };
    sandbox.write("in", (0..200).map(line).collect::<String>());
    for options in [
        "--where '$1 % 3 == 0'",
        "--where 'lower($2) ~ /bé a$/' --where '$1 > 9' -f 1,3",
        "--where '$1 < 150 && $3 != \"a\" && len($2) > 99' -f 3 -e 'md5($2)' -e 'len($-)'",
        "--where '$3 == \"7\" || $1 in (3, 57)' -e 'concat($3, upper($-))' -e '$1 / 3 * len($3)'",
        "-e 'if($3 == \"7\", len($2) / 7, trim($-))' -e 'substr(lower($2), len($3), 2) ~ /a /'",
        "-e 'replace($3, \"a\", part($2, \" \", 2))' -e 'concat($1, \"\\t\")'",
    ] {
        for (ngram, last) in [(1, "$4"), (2, "$5")] {
            let (explode, options) =
                (format!("--explode 3 --ngram {ngram}"), options.replace("$-", last));
            let expected = sandbox.output(&format!("mr-map {explode} in | mr-map {options}"));
            assert!(expected.len() > 50);
            for resources in ["", TINY] {
                let found = sandbox.output(&format!("mr-map {resources} {explode} {options} in"));
                assert!(found == expected, "{explode} {options} {resources}");
            }
        }
    }
}

#[test]
fn a_line_without_tokens_is_not_made_bad_by_a_test() {
    let script = "mr-map --explode 2 --where '$1 > 1'";
    assert_eq!(filter(script, "x\t\n1\ta\n2\tb c\n"), "2\tb\n2\tc\n");
    refuses(script, "2\tb\nx\ta\n", 1, "line 2, field 1");
}

#[test]
fn output_far_larger_than_its_block_is_complete() {
    let long = "k".repeat(3000);
    let numbers: Vec<String> = (0..3000).map(|n| n.to_string()).collect();
    let input = format!("a\t1\n{long}\t{}\nb\t2 x\nc\t3\n", numbers.join(" "));
    let lines = numbers[1..].iter().map(|n| format!("{long}\t{n}\n"));
    let expected = format!("a\t1\n{}c\t3\n", lines.collect::<String>());
    assert!(filter("mr-map --explode 2 --where '$2 > 0' --skip-bad", input) == expected);
}

#[test]
fn regex_groups_become_fields() {
    let log = b"a=1 x\ty\n\nnoise\ncaf\xe9=22\n\xc3\xa9=3 z\n";
    let script = r"mr-map --regex '^(?<key>.+?)=(\d+)(?: (.*))?$'";
    let all = filter(&format!("{script} --only-matching"), log);
    assert_eq!(all, b"a\t1\tx\xe2\x90\x89y\ncaf\xe9\t22\t\n\xc3\xa9\t3\tz\n"[..]);
    let later = "--skip-bad --where '$2 < 9' -e 'line()' -f key,2 --add-header";
    assert_eq!(filter(&format!("{script} {later}"), log), "line()\tkey\tf2\n1\ta\t1\n5\té\t3\n");
    refuses(script, log, 1, "line 3: no match for --regex");
    refuses(&format!("{script} -f 4"), log, 2, "no group 4");
    refuses("mr-map --regex '('", log, 2, "unclosed group");
    assert_eq!(filter(r"mr-map --regex '\d+' --only-matching", log), "1\n22\n3\n");
}

#[test]
fn a_pattern_that_invites_backtracking_still_ends() {
    let input = format!("{}\n", "a".repeat(20_000));
    let script = "mr-map --regex '^(a+)+(a*)a*b' --only-matching";
    assert_eq!(filter(script, input), "");
}

#[test]
fn headers_follow_the_steps() {
    let table = "id\ttags\tn\n1\ta b c\t5\n\t\t\n";
    for (options, expected) in [
        ("-e 'twice=$n * 2' -f id -e '$N' -e '$n>=5'", "twice\tid\tn\t$n>=5\n10\t1\t5\t1\n"),
        ("--explode tags --ngram 2 -f n,tags2", "n\ttags2\n5\tb\n5\tc\n"),
        ("--words --where '$word ~ /[ab]/'", "word\na\nb\n"),
        ("--regex '(?<last>.)$' --where '$last == 5'", "last\n5\n"),
        ("-v least=9 --where '$n > least'", "id\ttags\tn\n"),
        ("--drop-header -f n", "5\n"),
    ] {
        assert_eq!(filter(&format!("mr-map -H {options}"), table), expected);
    }
    assert_eq!(filter("mr-map -H --explode tags -e '$n + 1'", ""), "");
}

#[test]
fn options_that_cannot_work_together_are_refused() {
    refuses("mr-map --words -f 2", "a b\n", 2, "--explode");
    refuses("mr-map --exec cat -f 1", "a\n", 2, "cannot be used with");
    refuses("mr-map --split 1M", "a\n", 2, "--exec");
    refuses("mr-map --explode 2", "a\tb\nc\n", 1, "line 2, field 2");
}
