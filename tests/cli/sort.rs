use bstr::ByteSlice;
use fastrand::Rng;
use itertools::iproduct;

use crate::sandbox::{Sandbox, TINY, filter, refuses};

const WORDS: &[&str] = &[
    "",
    "a",
    "A",
    "ab",
    "b",
    " a",
    "  b",
    "a b",
    "a\0",
    "a\0b",
    "\x01",
    "é",
    "_",
    "shared-prefix-of-some-length",
    "0",
    "-0",
    "1",
    "01",
    "1.0",
    "1.50",
    "-1",
    "-1.5",
    ".5",
    "-.5",
    "10",
    "9",
    " 7",
    "2K",
    "1M",
    "-3G",
    "0K",
    "5k",
    "1.",
    "123456789012345678",
    "123456789012345679",
    "-0.000000000001",
    "-",
    ".",
    "..",
    "v1.2",
    "v1.10",
    "v1.2~rc1",
    "a.tar.gz",
    "a1.tar",
    ".hidden",
    "a01",
    "inf",
    "-inf",
    "0x1F",
    "0x.8",
    "1,000",
];

fn table(random: &mut Rng, rows: usize) -> String {
    let mut text = String::from("has\ta tab\n");
    for _ in 0..rows {
        for field in 0..random.usize(1..5) {
            text += if field > 0 { "\t" } else { "" };
            text += random.choice(WORDS).unwrap();
            match random.usize(..12) {
                0 => text += &"x".repeat(random.usize(..300)),
                1 | 2 => text += ["z", "_", ".z", "~"][random.usize(..4)],
                _ => {}
            }
        }
        text += "\n";
    }
    text
}

fn ordering(random: &mut Rng) -> String {
    let kind = ["", "", "", "n", "n", "g", "h", "V"][random.usize(..8)];
    ["b", "f", "r"].into_iter().filter(|_| random.usize(..4) == 0).chain([kind]).collect()
}

fn options(random: &mut Rng) -> String {
    let mut words: Vec<String> =
        ordering(random).chars().map(|letter| format!("-{letter}")).collect();
    words.extend(["-s", "-u"].into_iter().filter(|_| random.usize(..4) == 0).map(String::from));
    for _ in 0..random.usize(..3) {
        let mut position = |first: usize| match random.usize(..4) {
            0 => format!("{}.{}", random.usize(1..4), random.usize(first..4)),
            _ => random.usize(1..4).to_string(),
        };
        let (start, end) = (position(1), position(0));
        words.push(match random.usize(..4) {
            0 => format!("-k{start}{}", ordering(random)),
            1 => format!("-k{start}{},{end}", ordering(random)),
            2 => format!("-k{start},{end}{}", ordering(random)),
            _ => format!("-k{0},{0}{1}", &start[..1], ordering(random)),
        });
    }
    words.join(" ")
}

#[test]
fn sorts_as_gnu_sort_does() {
    let (sandbox, mut random) = (Sandbox::new(), Rng::with_seed(1));
    for round in 0..400 {
        sandbox.write("in", table(&mut random, [3, 60, 700][round % 3]));
        let options = options(&mut random);
        let ours = match round % 5 {
            0 => format!("mr-sort {options} in"),
            1 => format!("mr-sort {options} in --block-size 64"),
            2 => format!("cat in | mr-sort {options} {TINY} --compress-temp"),
            _ => format!("mr-sort {options} {TINY} in"),
        };
        let expected = sandbox.output(&format!("sort -t $'\\t' {options} in"));
        assert_eq!(sandbox.output(&ours), expected, "{ours}");
    }
}

#[test]
fn long_lines_that_start_alike_are_divided_all_the_same() {
    let sandbox = Sandbox::new();
    let line = |n: usize| format!("{}{}\n", ["a", "b"][n / 11].repeat(100_000), 7 * n % 12);
    sandbox.write("in", (0..12).map(line).collect::<String>());
    sandbox.output("sort in >expected && timeout 20 mr-sort -S 8M -j 2 in | cmp - expected");
}

#[test]
fn every_short_version_sorts_as_in_gnu_sort() {
    let sandbox = Sandbox::new();
    sandbox.output("printf '%s\\n' {,a,0,1,.,\\~}{,a,0,1,.,\\~}{,a,0,.,-}{,a,0,1,.}{,a,b,0,.} >in");
    assert_eq!(sandbox.output("mr-sort -sV in"), sandbox.output("sort -sV in"));
}

#[test]
fn merges_checks_and_takes_heads_as_gnu_tools_do() {
    let (sandbox, mut random) = (Sandbox::new(), Rng::with_seed(2));
    for _ in 0..40 {
        let options = options(&mut random);
        let gnu = format!("sort -t $'\\t' {options}");
        let rows = random.usize(..500);
        sandbox.write("in", table(&mut random, rows));
        sandbox.output(&format!(
            "rm -f part*; split -n r/9 in part; for p in part*; do {gnu} -o $p $p; done"
        ));
        let merged = sandbox.output(&format!("{gnu} -m part* | tee merged"));
        assert_eq!(
            sandbox.output(&format!("mr-sort {options} {TINY} -m part*")),
            merged,
            "{options}"
        );

        // GNU sort merges unsorted inputs too, and in one way only.
        let unsorted = "-m <(head -n 99 in) merged <(tac merged)";
        let expected = sandbox.output(&format!("{gnu} {unsorted}"));
        for limits in ["", "--block-size 64"] {
            let found = sandbox.output(&format!("mr-sort {options} {limits} {unsorted}"));
            assert_eq!(found, expected, "{options}");
        }

        sandbox.output(&format!("mr-sort {options} {TINY} -c merged"));
        let verdict = |sort: &str| {
            sandbox.output(&format!("{{ {sort} -c merged.bad 2>&1; echo $?; }} | cut -d: -f2-3"))
        };
        sandbox.output("cat merged in > merged.bad");
        assert_eq!(verdict(&format!("mr-sort {options} {TINY}")), verdict(&gnu), "{options}");

        let count = [0, 1, 3, 40, 1000][random.usize(..5)];
        let head = sandbox.output(&format!("{gnu} in > all; head -n {count} all"));
        for limits in [TINY, "--block-size 64"] {
            assert_eq!(
                sandbox.output(&format!("mr-sort {options} {limits} --head {count} in")),
                head,
                "{options}"
            );
        }
    }
}

#[test]
fn awkward_shapes_sort_in_little_memory() {
    let sandbox = Sandbox::new();
    let shapes = [
        "seq -w 60000",
        "seq -w 60000 | tac",
        "seq 60000 | sed 's/.*/same/'",
        "seq 3000 | awk '{ printf \"%01000d\\n\", $1 * 7919 % 3001 }'",
        "seq 1500 | awk '{ s = s \"a\"; print s }' | tac",
        "seq 6 | awk '{ printf \"%0300000d\\n\", $1 % 4 }'",
    ];
    for shape in shapes {
        sandbox.output(&format!("{shape} > in; sort in > expected"));
        sandbox.output(
            "mr-sort --block-size 1K -S 64K in | cmp - expected && mr-sort in | cmp - expected",
        );
    }
}

#[test]
fn long_keys_are_made_again_from_their_lines() {
    let sandbox = Sandbox::new();
    // Stretches of short keys and of long ones, which then meet in the same buckets.
    sandbox.output(
        r#"seq 6000 | awk '{ width = int($1 / 500) % 2 ? 1 : 20 + $1 % 3 * 60
            printf "%d;k%d%0" width "d;%d\n", $1 % 7, $1 * 7919 % 997, 0, $1 % 5 }' > in"#,
    );
    for options in ["-k2", "-s -k2,2r", "-u -k2,2", "-r -k2,2V -k3n", "-f", "-k2 -k2 -k1"] {
        sandbox.output(&format!("sort -t ';' {options} in > expected"));
        for limits in ["", "--block-size 256", "--block-size 256 -S 128K -j 3"] {
            sandbox.output(&format!(
                "mr-sort -t ';' {options} {limits} in | cmp - expected &&
                 mr-sort -t ';' {options} {limits} --head 50 in | cmp - <(head -n 50 expected)"
            ));
        }
    }
}

#[test]
fn lines_that_start_alike_are_held_short_and_come_out_whole() {
    let (sandbox, mut random) = (Sandbox::new(), Rng::with_seed(3));
    for (shared, tail) in [(12, 0), (62, 70), (200, 1)] {
        let line = |_| {
            let line =
                format!("{:->shared$}{}", random.u8(..4), random.u32(..) >> random.u32(..32));
            let line = line + &"\0".repeat(random.usize(..=tail) * 2);
            format!("{}\n", &line[..line.len().min(random.usize(..20 * line.len()))])
        };
        sandbox.write("random", (0..1500).map(line).collect::<String>());
        sandbox.output("sort random >sorted; { head -n 300 random; cat sorted sorted; } >mixed");
        for (input, options) in iproduct!(["random", "sorted", "mixed"], ["", "-ru"]) {
            sandbox.output(&format!(
                "sort {options} {input} >expected &&
                 mr-sort {options} --block-size 512 {input} | cmp - expected &&
                 mr-sort {options} --block-size 512 -S 32K -j 3 {input} | cmp - expected &&
                 mr-sort {options} {TINY} --head 999 {input} | cmp - <(head -n 999 expected)"
            ));
        }
    }
    sandbox.output(r#"seq 200000 | awk '{ printf "%060d\n", $1 * 7919 % 500009 }' >in"#);
    let stats = sandbox.output("mr-sort --stats -S 16M in 2>&1 >/dev/null");
    assert!(stats.contains_str("spilled bytes: 0\n"), "{stats}");
}

#[test]
fn long_keys_and_repeats_take_no_room() {
    let sandbox = Sandbox::new();
    sandbox
        .output(r#"seq 12000 | awk '{ printf "%0999d\t%d\n", $1 * 7919 % 12007, $1 % 9 }' > in"#);
    // Past its margins, -S 32M holds these 12 MB once but not twice.
    for options in ["-k1,1 -S 32M", "-u -k2,2 -S 4M"] {
        let stats = sandbox.output(&format!("mr-sort --stats {options} in 2>&1 >/dev/null"));
        assert!(stats.contains_str("spilled bytes: 0\n"), "{options}: {stats}");
    }
}

#[test]
fn lines_that_are_counted_come_out_as_often_as_they_went_in() {
    let mut random = Rng::with_seed(12);
    let mut lines = |count: usize, kinds: usize| -> String {
        let line = |n: usize| {
            format!(
                "{}{}\n",
                WORDS[n % WORDS.len()],
                "\t7".repeat(n % 3) + &"0".repeat(n / 50 % 40) + &(n / 2000).to_string()
            )
        };
        (0..count).map(|_| line(random.usize(..kinds))).collect()
    };
    let (few, many) = (lines(30_000, 300), lines(30_000, 1 << 30));
    let sandbox = Sandbox::new();
    sandbox.write("few", few).write("many", many).write("blank", "\n".repeat(20_000));
    let limits = ["--block-size 4K -j 1", "--block-size 1K -S 512K -j 3"];
    for (files, keys, limits) in iproduct!(
        ["few blank few", "few many", "many few few few"],
        ["", "-r", "-k2,2nr", "-s -k2,2"],
        limits
    ) {
        sandbox.output(&format!(
            "cmp <(mr-sort {keys} {limits} {files}) <(sort -t $'\\t' {keys} {files})"
        ));
    }
}

#[test]
fn each_copy_of_a_bad_line_counts() {
    let sandbox = Sandbox::new();
    let lines = "1\n2\n".repeat(5000);
    sandbox.write("a", format!("{lines}$3\n")).write("b", "$3\n1\n".repeat(5000));
    let sort = "mr-sort -k 1:n --block-size 256 -j 3 a b";
    sandbox.fails(sort, 1, "a: line 10001,");
    sandbox.fails(&format!("{sort} --skip-bad"), 0, "skipped 5001 bad records");
}

#[test]
fn a_long_head_needs_room_for_itself_alone() {
    let sandbox = Sandbox::new();
    sandbox.output(r#"seq 300000 | awk '{ printf "%d\t%020d\n", $1 * 7919 % 9973, $1 }' > in"#);
    for options in ["", "-r -k2", "-s -k1,1n", "-u -k1,1nr"] {
        sandbox.output(&format!(
            "sort -t $'\\t' {options} in >all
             mr-sort {options} --head 5000 -S 4M -T nowhere in | cmp - <(head -n 5000 all)"
        ));
    }
}

#[test]
fn the_head_is_right_where_later_lines_beat_earlier_ones() {
    let sandbox = Sandbox::new();
    // Rising, with ties, with neighbours out of order, with stragglers, and starting over.
    for key in ["$1", "int($1 / 30)", "$1 + $1 * 7919 % 40", "$1 % 997 ? $1 : 5", "$1 % 2500"] {
        sandbox.output(&format!(r#"seq 6000 | awk '{{ print ({key}) "\t" $1 * 31 % 97 }}' >in"#));
        for (options, count) in iproduct!(["-k1,1nr", "-s -k1,1nr", "-rVu -k1,1"], [1, 70, 2000]) {
            sandbox.output(&format!(
                "sort -t $'\\t' {options} in >all
                 for limits in '--block-size 256' '{TINY}'; do
                   mr-sort {options} $limits --head {count} in | cmp - <(head -n {count} all) || exit
                 done"
            ));
        }
    }
}

#[test]
fn the_first_of_equal_keys_is_kept_across_files() {
    let sandbox = Sandbox::new();
    sandbox.output(
        r#"seq 40000 | awk '{ print int($1 / 700) + $1 * 7919 % 300 "\t" $1 }' |
           split -l 5000 - part && gzip part*; zcat part* | sort -u -k1,1 >expected
           for memory in 64K 1M 1G; do
             mr-sort -u -k1,1 -j 4 --block-size 256 -S $memory part* | cmp - expected || exit
           done"#,
    );
}

#[test]
fn columns_of_short_numbers_sort_as_gnu_sort_does() {
    let (sandbox, mut random) = (Sandbox::new(), Rng::with_seed(4));
    for separator in ["\t", ".", "5", "-", " "] {
        let mut number = || match random.usize(..9) {
            0 => random.choice(WORDS).unwrap().to_string(),
            1 | 2 => format!("{:.1$}", random.f64() * 20.0 - 10.0, random.usize(..6)),
            _ => (random.i32(-999_999..99_999_999) >> random.u32(..27)).to_string(),
        };
        let line = |_| format!("{}{separator}{}\n", number(), number());
        sandbox.write("in", (0..700).map(line).collect::<String>());
        for options in ["-n", "-s -k2,2nr -k1,1g", "-u -k1,2n", "-s -k2,1n", "-s -k1,1.2n", "-rk2g"]
        {
            let sort = format!("sort -t '{separator}' {options} in");
            assert_eq!(sandbox.output(&format!("mr-{sort}")), sandbox.output(&sort), "{sort}");
        }
    }
}

#[test]
fn blanks_do_not_separate_fields() {
    assert_eq!(
        filter("mr-sort -k2,2n", "new york\t5\nrome\t3\nsan jose\t9\n"),
        "rome\t3\nnew york\t5\nsan jose\t9\n"
    );
}

#[test]
fn the_header_stays_on_top_and_names_keys() {
    assert_eq!(filter("mr-sort -H -k n:n", "item\tn\nb\t10\na\t9\n"), "item\tn\na\t9\nb\t10\n");
    assert_eq!(filter("mr-sort -H -t, -k N:nr", "item,n\na,9\nb,10\n"), "item,n\nb,10\na,9\n");
}

#[test]
fn numeric_order_reads_plus_signs_and_exponents() {
    assert_eq!(filter("mr-sort -n", "+5\n8e-6\n1\n1e2\n3e2f\n"), "8e-6\n1\n3e2f\n+5\n1e2\n");
}

#[test]
fn a_key_past_the_only_field_names_the_separator() {
    refuses("mr-sort -k2,2n", "a,2\nb,1\n", 1, "no line has a TAB: add --csv");
    assert_eq!(filter("mr-sort -k2,2n", ""), "");
}

#[test]
fn orderings_that_we_lack_are_refused() {
    for option in ["-d", "-M", "-R", "-i", "-z", "-k1,1M", "-n -g", "-k0", "-k1.0"] {
        refuses(&format!("mr-sort {option}"), "a\n", 2, "mr-sort: ");
    }
}

#[test]
fn head_ends_the_sort_in_silence() {
    let script =
        "mkdir t; seq 500000 | mr-sort -n -S 1M -T t | head -1; echo ${PIPESTATUS[1]}; ls -A t";
    Sandbox::new().run(script).stdout("1\n141\n").stderr("");
}

#[test]
fn a_file_sorts_in_place() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "b\na\n").output("mr-sort -o in in");
    assert_eq!(sandbox.read("in"), "a\nb\n");
}

#[test]
fn a_field_separator_leaves_the_lines_as_they_are() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", "b,\"1\"\na,2\n");
    let script = "mr-sort -t, in.csv -o out.csv; cat out.csv; mr-sort -t, in.csv -o out.seq; head -c 3 out.seq";
    assert_eq!(sandbox.output(script), "a,2\nb,\"1\"\nSEQ");
}

#[test]
fn a_named_numeric_key_refuses_what_gnu_sort_would_misread() {
    let pay = "a\t700\nb\t50,000\n";
    refuses("mr-sort -k 2:n", pay, 1, "line 2, field 2: \"50,000\" is not a number");
    assert_eq!(filter("mr-sort -k 2,2n", pay), "b\t50,000\na\t700\n");
}
