//! Every summary against a plain model, on every path through the grouper.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::str::FromStr;

use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive};
use fastrand::Rng;
use itertools::Itertools;

use crate::sandbox::{Sandbox, TINY};

const SUMMARIES: &str = "--count --sum 2 --mean 2 --min 2 --max 2 --var 2 --median 2 --quantile 2:0,0.37,1 \
    --first 3 --last 3 --min-text 3 --max-text 3 --mode 3 --count-distinct 3 --collect 3 --unique 3";
const LIMITS: [&str; 4] =
    ["", "-j 1 --block-size 100", "-j 4 --block-size 512 -S 64K --compress-temp", TINY];

/// A key, a number or nothing, and a text.
type Record = [String; 3];

fn records(random: &mut Rng, count: usize, keys: usize) -> Vec<Record> {
    let numbers = [
        "",
        "7",
        "7.0",
        "07",
        "-0.25",
        "1e3",
        "123456789012345678901234.5",
        "0.000000000000000000003",
    ];
    let texts = ["", "-", "=", "a,b", "%41", "2*x", "\0", "é", "a text that is longer than a word"];
    let record = |_| {
        // A third of the records have one key.
        let key = random.usize(..keys) * random.usize(..3).min(1);
        let (number, text) = (random.usize(..3 * numbers.len()), random.usize(..2 * texts.len()));
        [
            format!("{}{key}", "long-key-".repeat(key % 3)),
            numbers
                .get(number)
                .map_or_else(|| random.i32(-99..99).to_string(), |text| text.to_string()),
            texts.get(text).map_or_else(|| random.u8(..).to_string(), |text| text.to_string()),
        ]
    };
    (0..count).map(record).collect()
}

fn lines<'a>(records: impl IntoIterator<Item = &'a Record>) -> String {
    records.into_iter().map(|record| record.join("\t") + "\n").collect()
}

fn value(text: &str) -> BigDecimal {
    BigDecimal::from_str(text).unwrap()
}

fn nearest_double(dividend: BigDecimal, divisor: usize) -> String {
    match divisor {
        0 => String::new(),
        _ => (dividend / BigDecimal::from(divisor as u64))
            .to_string()
            .parse::<f64>()
            .unwrap()
            .to_string(),
    }
}

fn quantile(sorted: &[BigDecimal], share: &str) -> Option<String> {
    let place = value(share) * BigDecimal::from(sorted.len().checked_sub(1)? as u64);
    let rank = place.with_scale_round(0, RoundingMode::Floor);
    let below = &sorted[rank.to_usize()?];
    let above = sorted.get(rank.to_usize()? + 1).unwrap_or(below);
    Some((below + (place - rank) * (above - below)).normalized().to_plain_string())
}

fn summarise(group: &[&Record]) -> String {
    let spellings = || group.iter().map(|record| &record[1]).filter(|text| !text.is_empty());
    let numbers = spellings().map(|text| value(text)).sorted().collect_vec();
    let (count, sum) = (numbers.len(), numbers.iter().sum::<BigDecimal>());
    let scale = numbers.iter().map(|number| number.fractional_digit_count().max(0)).max();
    let squares: BigDecimal = numbers.iter().map(|number| number * number).sum();
    let texts = || group.iter().map(|record| record[2].clone());
    let frequencies = texts().counts();
    [
        Some(group.len().to_string()),
        scale.map(|scale| sum.with_scale(scale).to_plain_string()),
        Some(nearest_double(sum.clone(), count)),
        spellings().min_by_key(|text| value(text)).cloned(),
        spellings().min_by_key(|text| Reverse(value(text))).cloned(),
        Some(nearest_double(
            squares * BigDecimal::from(count as u64) - &sum * &sum,
            count * count.saturating_sub(1),
        )),
        quantile(&numbers, "0.5"),
        quantile(&numbers, "0"),
        quantile(&numbers, "0.37"),
        quantile(&numbers, "1"),
        texts().next(),
        texts().next_back(),
        texts().min(),
        texts().max(),
        texts().min_by_key(|text| Reverse(frequencies[text])),
        Some(frequencies.len().to_string()),
        Some(texts().join(",")),
        Some(texts().unique().join(",")),
    ]
    .map(Option::unwrap_or_default)
    .join("\t")
}

fn by_key(records: &[Record]) -> Vec<Vec<&Record>> {
    let mut groups: HashMap<_, _> = records.iter().into_group_map_by(|record| &record[0]);
    records.iter().filter_map(|record| groups.remove(&record[0])).collect()
}

fn results(groups: &[Vec<&Record>]) -> String {
    groups.iter().map(|group| format!("{}\t{}\n", group[0][0], summarise(group))).collect()
}

/// In one pass, and in pieces with a combiner between, under each of the limits.
#[track_caller]
fn check(records: &[Record], options: &str, expected: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("in", lines(records)).output("mkdir pieces && split -l 170 in pieces/");
    let states = sandbox.output(&format!("mr-reduce {options} --partial in"));
    for limits in LIMITS {
        let reduce = format!("mr-reduce {options} {limits}");
        assert_eq!(sandbox.output(&format!("{reduce} in")), expected, "{reduce}");
        assert_eq!(sandbox.output(&format!("{reduce} pieces")), expected, "{reduce}");
        let pieces = format!("for piece in pieces/*; do {reduce} --partial $piece; done");
        assert_eq!(
            sandbox.output(&format!("{pieces} | {reduce} --merge --partial")),
            states,
            "{reduce}"
        );
        sandbox.write("states", &states);
        assert_eq!(sandbox.output(&format!("{reduce} --merge states")), expected, "{reduce}");
    }
}

#[test]
fn by_key_with_few_groups_or_many() {
    let mut random = Rng::with_seed(1);
    for keys in [4, 300] {
        let records = records(&mut random, 500, keys);
        check(&records, SUMMARIES, &results(&by_key(&records)));
    }
}

#[test]
fn over_all_records() {
    let records = records(&mut Rng::with_seed(2), 700, 9);
    check(
        &records,
        &format!("--all {SUMMARIES}"),
        &(summarise(&records.iter().collect_vec()) + "\n"),
    );
}

#[test]
fn by_adjacent_runs() {
    let mut records = records(&mut Rng::with_seed(3), 600, 5);
    records[200..500].sort_by_key(|record| record[0].clone());
    let runs = records.chunk_by(|a, b| a[0] == b[0]).map(|run| run.iter().collect()).collect_vec();
    check(&records, &format!("--adjacent {SUMMARIES}"), &results(&runs));
}

#[test]
fn top_and_bottom_records() {
    let mut random = Rng::with_seed(4);
    let mut close = records(&mut random, 600, 5);
    // Doubles cannot tell these apart. Later ones tend to be higher, as times do.
    for (row, record) in close.iter_mut().enumerate() {
        let start = random.choice(["0.", "-0.", "1700000000000000", "1.0000000000000000"]).unwrap();
        let exponent = random.choice(["", "", "e900", "e-900"]).unwrap();
        record[1] = format!("{start}{:03}{exponent}", random.usize(..=row) / 4);
    }
    let inputs = [records(&mut random, 600, 12), close];
    let options = [("top", -1, 1), ("bottom", 1, 1), ("bottom", 1, 3), ("top", -1, 150)];
    for (records, (option, sign, limit)) in inputs.iter().cartesian_product(options) {
        let best = by_key(records).into_iter().flat_map(|group| {
            let ranked = group.into_iter().filter(|record| !record[1].is_empty());
            ranked.sorted_by_key(|record| value(&record[1]) * sign).take(limit)
        });
        check(records, &format!("--{option} 2:{limit}"), &lines(best));
    }
}

/// Enough rows for lists to be saved while they grow, and for too many of them to be looked up.
#[test]
fn long_lists_and_many_lists_agree_with_datamash() {
    let sandbox = Sandbox::new();
    sandbox.output(
        "seq 60000 | awk -v OFS='\\t' '{ print $1 % 3, $1 * 7919 % 20011, $1 * 31 % 9973 }' >in",
    );
    for key in [1, 2] {
        let peer = format!("datamash -s -g {key} median 3 countunique 3 collapse 3 <in | cksum");
        for limits in ["-j 3", "-j 3 -S 1M --block-size 4K"] {
            let ours = format!(
                "mr-reduce -g {key} --median 3 --count-distinct 3 --collect 3 {limits} in | sort | cksum"
            );
            assert_eq!(sandbox.output(&ours), sandbox.output(&peer), "{ours}");
        }
    }
}

/// The histogram that narrows a long list must not lose a rank, wherever the values crowd.
#[test]
fn quantiles_of_a_long_list_are_those_of_a_short_one() {
    let mut random = Rng::with_seed(5);
    let shapes: [fn(&mut Rng, i64) -> String; 7] = [
        |_, row| row.to_string(),
        |_, row| (1_700_000_000_000_000_000 - row * row).to_string(),
        |_, _| "2.50".into(),
        |random, _| random.i8(-1..=1).to_string(),
        |random, _| format!("{}e{}", random.i8(..), random.i32(-400..400)),
        |random, _| format!("0.1{}{}", "0".repeat(random.usize(12..45)), random.u8(..)),
        |random, row| if row % 3 == 0 { String::new() } else { (random.f64() - 0.5).to_string() },
    ];
    let rows = (0..3000).map(|row| shapes.iter().map(|it| it(&mut random, row)).join("\t"));
    let sandbox = Sandbox::new();
    sandbox.write("in", rows.map(|row| format!("k\t{row}\n")).join(""));
    for shares in ["0.5", "0,0.001,0.25,0.2501,0.999,1"] {
        let summaries = (2..=8).map(|field| format!("--quantile {field}:{shares}")).join(" ");
        let expected = sandbox.output(&format!("mr-reduce {summaries} in | cut -f 2-"));
        for limits in LIMITS {
            let script = format!("mr-reduce --all {summaries} {limits} in");
            assert_eq!(sandbox.output(&script), expected, "{script}");
        }
    }
}

#[test]
fn many_quantiles_agree_with_the_model() {
    let (sandbox, mut random) = (Sandbox::new(), Rng::with_seed(6));
    let shares = Vec::from_iter((0..60).map(|_| format!("0.{:02}", random.u8(..100))));
    for (count, reach) in [(1, 1), (7, 1), (2000, 1), (2000, 60)] {
        let text = |_| format!("{}e{}", random.i8(..), random.i32(-reach..reach));
        let texts = Vec::from_iter((0..count).map(text));
        let sorted = texts.iter().map(|text| value(text)).sorted().collect_vec();
        let expected = shares.iter().map(|share| quantile(&sorted, share).unwrap()).join("\t");
        sandbox.write("in", texts.join("\n"));
        for limits in LIMITS {
            let script = format!("mr-reduce --all --quantile 1:{} {limits} in", shares.join(","));
            assert_eq!(sandbox.output(&script), format!("{expected}\n"), "{count} {limits}");
        }
    }
}

#[test]
fn a_table_of_thousands_of_columns_agrees_with_datamash() {
    let (sandbox, mut random) = (Sandbox::new(), Rng::with_seed(7));
    let mut row =
        |key: usize| format!("{}\t{}\n", key % 9, (0..2100).map(|_| random.u8(..)).join("\t"));
    sandbox.write("in", (0..45).map(&mut row).join(""));
    let expected = sandbox.output("datamash -s -g 1 mean 2-2101 max 2-2101 <in");
    for size in ["2K", "256K"] {
        let script = format!("mr-reduce --mean 2- --max 2- -S 4G --block-size {size} in");
        assert_eq!(sandbox.output(&script), expected);
    }
}

#[test]
fn many_groups_spill_and_keep_their_order() {
    let sandbox = Sandbox::new();
    sandbox.output("seq 60000 | awk -v OFS='\\t' '{ print $1 * 7919 % 25013, $1 }' >in");
    let expected = sandbox.output(
        "awk -v OFS='\\t' '!n[$1]++ { keys[++count] = $1 } { sum[$1] += $2; last[$1] = $2 }
         END { for (i = 1; i <= count; i++) { k = keys[i]; print k, n[k], sum[k], last[k] } }' in",
    );
    let reduce = "mr-reduce --count --sum 2 --last 2 -S 256K --block-size 4K -j 3 in";
    assert_eq!(sandbox.output(reduce), expected);
    sandbox.fails(&format!("{reduce} -T nowhere"), 1, "cannot spill to nowhere");
}

#[test]
fn sorted_keys_are_grouped_rightly_though_the_order_may_break() {
    let mut records = records(&mut Rng::with_seed(8), 42_000, 1 << 20);
    records.sort_by_key(|record| record[0].clone());
    let sandbox = Sandbox::new();
    sandbox.write("in", lines(&records));
    let found = sandbox.output(&format!("mr-reduce {SUMMARIES} -j 3 --block-size 2K -S 1M in"));
    assert!(found == results(&by_key(&records)));

    sandbox.output("seq 66000 | awk -v OFS='\\t' '{ print int($1 / 2.5), $1 }' >numbers");
    let awk = "awk -v OFS='\\t' '!n[$1]++ { keys[++count] = $1 } { all[$1] = all[$1] \",\" $2 }
        END { for (i = 1; i <= count; i++) print keys[i], n[keys[i]], substr(all[keys[i]], 2) }'";
    // Each step of this rises, by number or else by bytes, and yet keys come again.
    let changing = "{ seq 9999; seq 10000 39999; seq 4 9999; } | sed 's/$/\\tx/'";
    for input in ["cat numbers", "tac numbers", "{ cat numbers; head -9 numbers; }", changing] {
        let expected = sandbox.output(&format!("{input} | tee in | {awk}"));
        for limits in ["", "-j 3 --block-size 1K -S 64K"] {
            let found = sandbox.output(&format!("mr-reduce --count --collect 2 {limits} in"));
            assert!(found == expected, "{input} {limits}");
        }
    }
}

#[test]
fn rows_that_are_dealt_out_keep_the_fields_that_keys_and_summaries_need() {
    let (sandbox, mut random) = (Sandbox::new(), Rng::with_seed(21));
    let rows = (0..6000).map(|row| {
        // One key is heavy, and some rows are long or have a field more.
        let key = if row % 3 == 2 { 0 } else { random.u32(..1500) };
        let (note, extra) = ("n".repeat(random.usize(..2) * row % 200), ["", "\tx"][row % 7 / 6]);
        format!("{}\t{note}\t{key}\t{}\t{row}{extra}\n", key % 2, random.u32(..50))
    });
    sandbox.write("in", String::from_iter(rows));
    let expected = sandbox.output(
        r#"awk -F '\t' -v OFS='\t' '{ k = $3 OFS $1; if (!n[k]++) { keys[++count] = k; first[k] = $2 }
            sum[k] += $4; own[k] += $3; all[k] = all[k] (n[k] > 1 ? "," : "") $5 }
            END { for (i = 1; i <= count; i++) { k = keys[i]; print k, all[k], n[k], sum[k], own[k], first[k] } }' in"#,
    );
    for limits in LIMITS {
        let reduce =
            format!("mr-reduce -g 3,1 --collect 5 --count --sum 4,3 --first 2 {limits} in");
        assert_eq!(sandbox.output(&reduce), expected, "{reduce}");
    }
}
