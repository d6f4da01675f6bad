//! The jobs of `scripts/examples`, and other whole jobs, each against an independent answer.

use bstr::{BString, ByteSlice};

use crate::sandbox::Sandbox;

/// Runs `script` in a copy of `tests/data`, with the examples on the path.
fn in_data(script: &str) -> BString {
    let setup = r#"set -e; cp -r "$DATA"/. .; PATH=$DATA/../../scripts/examples:$PATH"#;
    Sandbox::new().output(&format!("{setup}\n{script}"))
}

#[track_caller]
fn assert_agree(job: &str, judge: &str) {
    let expected = in_data(judge);
    assert!(expected.lines().count() > 1, "the judge says too little");
    assert_eq!(in_data(job), expected);
}

fn awk(program: &str, rest: &str) -> String {
    format!("awk -F '\\t' -v OFS='\\t' '{program}' {rest}")
}

/// A Python program that has `books`: for each file, the lower-case words of each line.
fn python(program: &str) -> String {
    format!(
        r#"python3 - <<'END'
import glob, math, re
from collections import Counter
books = {{path: [re.findall(r"\w+", line.lower()) for line in open(path)]
         for path in sorted(glob.glob("books/*"))}}
words = {{path: sum(lines, []) for path, lines in books.items()}}
vocabulary = sorted(set(sum(words.values(), [])))
{program}
END"#
    )
}

const WORD_COUNTS: &str = r#"awk '{ for (i = 1; i <= NF; i++) n[$i]++ }
    END { for (word in n) print word "\t" n[word] }' books/* | sort"#;

#[test]
fn each_word_is_counted_in_one_of_20_parts_with_or_without_a_combiner() {
    assert_agree("word-count books out >list; sort out/part*", WORD_COUNTS);
    let both = "word-count books plain | wc -l; word-count-combined books combined | wc -l
        diff -r plain combined";
    assert_eq!(in_data(both), "20\n20\n");
}

#[test]
fn ten_map_tasks_find_the_rainfall_extremes_of_one_pass() {
    let extremes = r#"$3 != "" {
            if (!($1 in low) || $3 < low[$1]) low[$1] = $3
            if (!($1 in high) || $3 > high[$1]) high[$1] = $3
        }
        END { for (city in low) print city, low[city], high[city] }"#;
    assert_agree("rainfall rainfall", &awk(extremes, "rainfall/* | sort"));
}

#[test]
fn top_salaries_are_those_of_a_secondary_sort() {
    let top = awk("++n[$2, $3] <= 3", "");
    let judge = format!(
        "head -1 payroll.tsv; tail -n +2 payroll.tsv | sort -s -k2,2 -k3,3n -k4,4nr | {top}"
    );
    assert_agree("top-salaries payroll.tsv", &judge);
    let shuffled = format!(
        "mr-partition -H -n 3 -f gender,dept -o out --exec 'mr-sort -s -k gender -k dept -k salary:nr' payroll.tsv >list
        head -1 payroll.tsv; mr-map --drop-header out | {top} | sort -s -k2,2 -k3,3n"
    );
    assert_agree(&shuffled, &judge);
}

#[test]
fn the_access_report_reads_plain_and_compressed_logs() {
    let judge = r#"printf 'day\tcount\tip_count_distinct\terrors_sum\tbytes_sum\n'
        gzip -cdf logs/* | awk -v OFS='\t' '{
            day = "2024-03-" substr($4, 2, 2); n[day]++; ips[day] += !seen[day, $1]++
            errors[day] += $(NF - 3) >= 400; bytes[day] += $(NF - 2)
        }
        END { for (day in n) print day, n[day], ips[day], errors[day], bytes[day] }' | sort"#;
    assert_agree("access-report logs", judge);
}

#[test]
fn bigram_probabilities() {
    let model = r#"
pairs = Counter(pair for lines in books.values() for line in lines for pair in zip(line, line[1:]))
firsts = Counter(first for first, _ in pairs.elements())
for (first, second), count in sorted(pairs.items()):
    print(f"{first}\t{second}\t{count / firsts[first]:.4f}")"#;
    assert_agree("bigrams books", &python(model));
}

#[test]
fn an_inverted_index() {
    let model = r#"
for word in vocabulary:
    print(word, ",".join(path for path in words if word in words[path]), sep="\t")"#;
    assert_agree("inverted-index books", &python(model));
}

#[test]
fn tf_idf() {
    let model = r#"
for path, own in words.items():
    rarity = lambda word: math.log(len(words) / sum(word in other for other in words.values()))
    scores = {word: round(own.count(word) / len(own) * rarity(word), 4) for word in own}
    for word in sorted(scores, key=lambda word: (-scores[word], word)):
        print(f"{path}\t{word}\t{scores[word]:.4f}")"#;
    assert_agree("tf-idf books", &python(model));
}

#[test]
fn a_tsv_is_joined_to_a_csv() {
    let sums = r#"NR == FNR { last = split($0, cell, ","); cities[cell[1]] = cell[last]; next }
        FNR > 1 { n[cities[$3]]++; sum[cities[$3]] += $4 }
        END { for (city in n) print city, n[city], sum[city] }"#;
    let sums = awk(sums, "departments.csv payroll.tsv | sort");
    assert_agree(
        "payroll-by-city payroll.tsv departments.csv",
        &format!("printf 'city\\tcount\\tsalary_sum\\n'; {sums}"),
    );
}

#[test]
fn a_python_mapper_and_reducer_find_the_anagrams() {
    assert_eq!(
        in_data("anagrams books out >list; sort out/part*"),
        "below elbow\nlemon melon\nowls slow\n"
    );
}

#[test]
fn chained_mappers_and_jobs_equal_the_plain_pipeline() {
    let jobs = r#"mr-map --exec 'mr-map --words | tr A-Z a-z' books |
          mr-partition -n 3 -o first \
            --exec "mr-reduce --count | mr-map --where '\$2 > 1' | mr-map -f 2,1" >list
        mr-partition -n 2 -o second --exec mr-reduce first >list
        sort second/part*"#;
    let plain = r#"cat books/* | tr A-Z a-z | xargs -n 1 | sort | uniq -c |
        awk '$1 > 1 { n[$1]++ } END { for (count in n) print count "\t" n[count] }' | sort"#;
    assert_agree(jobs, plain);
}

#[test]
fn compression_at_any_stage_leaves_the_records_equal() {
    assert_agree("gzip books/*; word-count books out >list; sort out/part*", WORD_COUNTS);
    let packed_parts = "mr-map --words books |
          mr-partition -n 2 -o out --compress bzip2 --exec mr-reduce >list
        bzip2 -cd out/part-r-00000.bz2 out/part-r-00001.bz2 | sort";
    assert_agree(packed_parts, WORD_COUNTS);
    let packed_between = "mr-map --words --compress zstd books |
        mr-sort --block-size 64 -S 4K --compress-temp | mr-reduce --adjacent";
    assert_agree(packed_between, WORD_COUNTS);
}

#[test]
fn one_hot_key_is_counted_and_named() {
    let job = r#"awk 'BEGIN { while (++i < 1000000) print "hot"; print "cold" }' |
          mr-partition -n 8 -S 16M --report --exec mr-reduce 2>report | sort
        grep -o 'The key "hot"' report"#;
    assert_eq!(in_data(job), "cold\t1\nhot\t999999\nThe key \"hot\"\n");
}

#[test]
fn a_combiner_that_changes_keys_still_gives_one_group() {
    let job = r#"printf 'a\nb\nc\n' | mr-map --exec 'mr-sort | mr-reduce | tr ac xx' |
        mr-partition -n 1 --exec 'mr-reduce --sum 2'"#;
    assert_eq!(in_data(job), "x\t2\nb\t1\n");
}
