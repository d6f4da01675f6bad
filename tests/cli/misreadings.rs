//! Files and command lines that invite a wrong result: each gives the right one, or names the cause.

use bstr::ByteSlice;

use crate::sandbox::{Sandbox, TINY, filter, refuses};

#[test]
fn a_command_that_prints_csv_is_not_quoted_again() {
    let sandbox = Sandbox::new();
    sandbox.write("x.csv", "k,v\na,1\n");
    let edit = "mr-map --exec 'sed s/a/b/' x.csv -o x.csv";
    sandbox.fails(edit, 1, "seems to be CSV already: add --to tsv");
    assert_eq!(
        sandbox.output(&format!("cat x.csv; {edit} --to tsv; cat x.csv")),
        "k,v\na,1\nk,v\nb,1\n"
    );
    let parts = "mr-partition -n 1 --exec 'mr-map --to csv' -o parts.csv x.csv";
    sandbox.fails(parts, 1, "seems to be CSV already");
    let script = r"mr-map --exec 'sed s/$/\\tz/' x.csv -o y.csv; mr-map --exec cat x.csv --to csv";
    assert_eq!(sandbox.output(script), "\"k,v\"\n\"b,1\"\n");
    assert_eq!(sandbox.read("y.csv"), "\"k,v\",z\n\"b,1\",z\n");
}

#[test]
fn csv_that_was_read_as_one_column_is_not_quoted_again() {
    let sandbox = Sandbox::new();
    sandbox.write("x.csv", "b,1\na,2\n").write("names.csv", "\"Ng, Al\"\n");
    for tool in ["mr-sort", "mr-map", "mr-partition -n 1", "sed '1i Title' | mr-map --exec cat"] {
        sandbox.fails(&format!("cat x.csv | {tool} -o y.csv"), 1, "seems to be CSV already");
    }
    for tool in ["mr-sort", "mr-map -H", &format!("mr-partition -n 1 {TINY}")] {
        let titled = format!(r"sed '1i Title\n' x.csv | {tool} -o y.csv");
        sandbox.fails(&titled, 1, "seems to be CSV already");
    }
    let list = r"printf 'Bo\nNg, Al\nCy\nWu, Di\n' | mr-map -o y.csv; cat y.csv";
    let names = r"printf 'name\nNg, Al\nWu, Di\n' | mr-sort -H -o y.csv; tail -1 y.csv";
    assert_eq!(sandbox.output(names), "\"Wu, Di\"\n");
    assert_eq!(sandbox.output(list), "Bo\n\"Ng, Al\"\nCy\n\"Wu, Di\"\n");
    let script = "mr-sort <x.csv --to tsv -o y.csv; mr-sort names.csv -o z.csv; cat y.csv z.csv";
    assert_eq!(sandbox.output(script), "a,2\nb,1\n\"Ng, Al\"\n");
}

#[test]
fn a_result_that_is_read_back_from_its_folder_gets_a_notice() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/a", "a\t1\n");
    let sum = "mr-reduce --sum 2 logs -o logs";
    assert_eq!(sandbox.output(&format!("({sum}/_sum; {sum}/_sum; {sum}/sum) 2>&1")), "");
    sandbox.fails(&format!("{sum}/sum"), 0, "logs/sum lies in an input folder");
}

#[test]
fn patterns_see_the_line_breaks_within_csv_fields() {
    let record = "1,\"good\r\nbad \u{e9}\"\n";
    let tokens = filter(r"mr-map --csv --explode 2 --token '[^\s,]+' -f 2", record);
    assert_eq!(tokens, "good\nbad\n\u{e9}\n");
    let steps = r#"-e 'replace($2, /\s+/, "_")' -e '$2 ~ /d\r\nb/' -e '$2 ~ /^\S+ |\\n|[\n-\r]/'"#;
    assert_eq!(filter(&format!("mr-map --csv {steps}"), record), "good_bad_\u{e9}\t1\t0\n");
    let steps = r#"-e 'replace($2, /-\n/, "")' -e 'replace($2, /[-\n]/, "_")' -e 'trim($2)'"#;
    let edited = filter(&format!("mr-map --csv {steps} --to csv"), b"1,\"\xe9-\nb\n\"\n");
    assert_eq!(edited, b"\"\xe9b\n\",\xe9__b_,\"\xe9-\nb\"\n".as_bstr());
}

#[test]
fn a_comma_in_a_name_does_not_hide_the_semicolons() {
    refuses("mr-map --csv -H", "Name;Price, EUR\na;1,5\n", 1, "add -d ';'");
    assert_eq!(filter("mr-map --csv -f 2", "1, a; b\n"), " a; b\n");
}

#[test]
fn a_join_names_the_side_that_the_options_do_not_suit() {
    let sandbox = Sandbox::new();
    sandbox.write("semi.csv", "k;v\na;1\n").write("comma.csv", "k,z\na,7\nb,8\n");
    sandbox.write("titled.csv", "Title\nk,v\na,1\n").write("list", "user k\na\n");
    let join = "mr-join -d ';' --anti --with comma.csv semi.csv";
    sandbox.fails(&format!("{join} -H -f k"), 1, "comma.csv is read as one field, \"k,z\"");
    sandbox.fails(join, 0, "comma.csv is read as one field");
    let piped = "mr-map -H -d ';' semi.csv | mr-join -H -d ';' --with semi.csv";
    sandbox.fails(piped, 1, "the input is read as one field");
    sandbox.fails("mr-join -H --skip 1 --with comma.csv titled.csv", 1, "line of comma.csv");
    sandbox.fails("mr-join -H --skip 1 --with titled.csv comma.csv", 1, "line of the input");
    assert_eq!(sandbox.output("echo 'Ng, Al' | mr-join --semi --with - comma.csv 2>&1"), "");
    let cured = "mr-map -H --skip 1 titled.csv | mr-join -H --with comma.csv 2>&1";
    assert_eq!(sandbox.output(cured), "k\tv\tz\na\t1\t7\n");
    assert_eq!(sandbox.output("mr-join -H --with list comma.csv 2>&1"), "k\tz\na\t7\n");
}

#[test]
fn byte_order_marks_that_cat_brings_along_are_dropped() {
    for (saved, shape) in
        [("a\t1\nb\t2\n", ""), ("\"a,c\",1\r\nb,\"2\n\"\r\n", "--csv"), ("a 1\n", "-w")]
    {
        for tool in ["mr-reduce", "mr-sort", "mr-map", &format!("mr-map -f 2,1 {TINY}")] {
            let command = format!("{tool} {shape}");
            let marked = format!("\u{feff}{saved}").repeat(30);
            assert_eq!(filter(&command, marked), filter(&command, saved.repeat(30)), "{command}");
        }
    }
    let inside = "a\u{feff},\"b\n\u{feff}\"\n";
    let joined = format!("{inside}\u{feff}c,d\n");
    assert_eq!(filter("mr-map --csv --to csv", joined), format!("{inside}c,d\n"));
}

#[test]
fn a_table_with_only_returns_is_refused_though_a_line_feed_ends_it() {
    refuses("mr-reduce --sum 2", "a\t1\rb\t2\rc\t3\n", 1, "end in CR alone");
    refuses("mr-map --csv -f 1", "a,1\rb,2\rc,3\r\n", 1, "end in CR alone");
    for data in ["1%, 3s\r5%, 2s\r9%, 1s\ndone\n", "k\ta\rb\rc\n"] {
        assert_eq!(filter("mr-map", data), data);
    }
}

#[test]
fn a_combiner_whose_results_would_be_counted_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "a\t1\na\t2\n");
    let job = |combiner: &str, reducer: &str| {
        format!(
            "rm -rf out; mr-run -q -input in -output out -mapper cat \
             -combiner 'mr-reduce {combiner}' -reducer 'mr-reduce {reducer}'; cat out/part*"
        )
    };
    sandbox.fails(&job("--count", ""), 1, "would take --count of the combiner's results");
    sandbox.fails(&job("--sum 2", "--mean=2 | mr-sort"), 1, "would take --mean");
    sandbox.fails(&job("", "").replace("-q", "--engine hadoop --dry-run"), 1, "would take --count");
    sandbox.fails(&job("--unique 2", "--count-distinct 2"), 1, "would take --count-distinct");
    sandbox.fails(&job("--sum 2", "-Hg 1 --sum 2"), 1, "no header reaches");
    assert_eq!(sandbox.output(&job("--count", "--sum 2")), "a\t2\n");
    assert_eq!(sandbox.output(&job("--max 2", "--max 2")), "a\t2\n");
}

#[test]
fn a_doubled_return_ends_a_line_of_csv() {
    assert_eq!(filter("mr-map --csv", "a,x\r\r\nb,\"y\"\r\r\n"), "a\tx\nb\ty\n");
}

#[test]
fn a_named_numeric_key_must_hold_all_the_digits() {
    for cell in ["$30", "1 200", "1'200", "1\u{a0}200", "(5)", "2024-01-05", "1.200.000"] {
        refuses("mr-sort -k 2:n", format!("a\t700\nb\t{cell}\n"), 1, "line 2, field 2");
    }
    refuses("mr-sort -c -k 1:n", "$30\n$4\n", 1, "line 1, field 1");
    refuses("mr-sort -m -k 1:n", "2024-06-30\n", 1, "it is a date");
    assert_eq!(filter("mr-sort -k 1:n --missing '#DIV/0!'", "#DIV/0!\n2\n"), "2\n#DIV/0!\n");
    let sorted = "NA\n2e-1\n3 kg\n45%\n1234567890123\n";
    assert_eq!(filter("tac | mr-sort -k 1:n", sorted), sorted);
    assert_eq!(filter("mr-sort -k 1:g --skip-bad", "0x1f\n$9\n20\n"), "20\n0x1f\n");
}

#[test]
fn bounds_that_only_seem_numbers_are_pointed_out() {
    refuses("mr-partition --range 20,30,inf --tag", "5\n", 2, "leave out inf");
    for bounds in ["1k,5k", "0-20,21-30", "'$100,$500'"] {
        refuses(&format!("mr-partition --range {bounds} --tag"), "5\n", 0, "compare as bytes");
    }
    for bounds in ["2024-01,2024-07", "3f,7f"] {
        assert_eq!(filter(&format!("mr-partition --range {bounds} --tag 2>&1"), "2\n"), "0\t2\n");
    }
}

#[test]
fn archives_are_neither_read_nor_feigned() {
    let sandbox = Sandbox::new();
    sandbox.fails("echo a >a; tar czf a.tar.gz a; mr-map a.tar.gz", 1, ".tar files cannot be read");
    sandbox.fails("mr-sort a -o a.xlsx", 2, ".xlsx files cannot be written");
    assert_eq!(sandbox.output("mr-sort a -o a.xlsx --to tsv; cat a.xlsx"), "a\n");
}

#[test]
fn a_repeated_option_adds_up_or_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("l", "y\tc\n1\ta\n").write("r", "y\tc\tp\n1\ta\t7\n2\ta\t8\n");
    assert_eq!(sandbox.output("mr-join -H -f y -f c --with r l"), "y\tc\tp\n1\ta\t7\n");
    assert_eq!(
        sandbox.output("mr-partition -H --by-value -f y -f c -o o l >&2; ls o/y=1"),
        "c=a\n"
    );
    sandbox.fails("mr-join --anti --with l --with r l", 2, "--with can be given only once");
    sandbox.fails("mr-partition --tag --range 1 --range 2 l", 2, "--range can be given only once");
    sandbox.fails("mr-map --exec cat --exec cat l", 2, "--exec can be given only once");
}

#[test]
fn a_join_on_field_1_points_to_the_field_with_the_name_of_the_key() {
    let sandbox = Sandbox::new();
    sandbox.write("orders", "id\tbuyer\n1\t2\n").write("buyers", "buyer\tname\n1\tAl\n2\tBo\n");
    sandbox.fails("mr-join -H --with buyers orders", 0, "-f chooses the input's own buyer");
    let chosen = sandbox.output("mr-join -H -f buyer --with buyers orders 2>&1");
    assert_eq!(chosen, "id\tbuyer\tname\n1\t2\tBo\n");
}

#[test]
fn an_open_range_leaves_no_field_out_of_a_summary() {
    refuses("mr-reduce -w --sum 2-", "a 1 2\nb 1 2 3\n", 1, "4 fields, but the first line has 3");
    assert_eq!(filter("mr-reduce --sum 2-", "a\t1\t2\na\t1\t2\t\n"), "a\t2\t4\n");
}

#[test]
fn a_sort_key_that_reads_nothing_or_too_little_is_refused() {
    refuses("mr-sort -H -u -k 3", "id\tv\n1\ta\n2\tb\n", 1, "in field 3, but the header has 2");
    assert_eq!(filter("mr-sort -H -k 3", "k\tv\n1\ta\tz\n2\tb\n"), "k\tv\n2\tb\n1\ta\tz\n");
    for size in ["1.5 GB", "2g", "1,5G"] {
        refuses("mr-sort -k 1:h", format!("900M\n{size}\n"), 1, size);
    }
    refuses("mr-sort -k 1:n", "900K\n15M\n", 1, "FIELD:h reads sizes");
    assert_eq!(filter("mr-sort -k 1:h", "1GiB / 2G\n2k\n12 B\n-\n"), "-\n12 B\n2k\n1GiB / 2G\n");
}

#[test]
fn a_number_that_means_missing_counts_by_value() {
    let values = "-999\n-999.0\n5\n-999.000000000000\n-9.99e2\n";
    assert_eq!(filter("mr-reduce --all --mean 1 --missing -999", values), "5\n");
    assert_eq!(filter("mr-map -e 'num(trim($1))' --missing -999.0", values), "\n\n5\n\n\n");
}

#[test]
fn packing_without_a_name_for_the_output_loses_no_file() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "one\n").write("b.txt", "two\n");
    sandbox.fails("mr-seq pack -o *.txt", 1, "a.txt is not a SequenceFile");
    let twice = "mr-seq pack -o all b.txt; mr-seq pack -o all *.txt; mr-map --from packed all";
    assert_eq!(sandbox.output(twice), "one\ntwo\n");
}

#[test]
fn a_forgotten_value_replaces_no_input() {
    let sandbox = Sandbox::new();
    sandbox.write("d1", "a\t1\n").write("d2", "a\t2\n").write("d3", "a\t3\n");
    for slip in ["mr-reduce --rejects", "mr-sort -o", "mr-partition -n 2 --balance --save-plan"] {
        sandbox.fails(&format!("{slip} d*"), 2, "looks like the first of the inputs");
    }
    sandbox.fails("mr-map --exec \"$UNSET\" -o d1 d1", 2, "the command is empty");
    sandbox.output("mr-sort -o d d1 d2; mr-sort -o d d1 d2; rm d");
    let script = "cat d1; mr-sort -o d1 d*; mr-map -o d2 d3; cat d1 d2";
    assert_eq!(sandbox.output(script), "a\t1\na\t1\na\t2\na\t3\na\t3\n");
}

#[test]
fn names_that_mislead_about_compression_are_pointed_out() {
    let sandbox = Sandbox::new();
    sandbox.write("d/a", "a\t1\n");
    sandbox.fails("mr-map d/a -o b.zstd", 2, "name it .zst, or add --compress zstd");
    sandbox.fails("mr-map d/a -o b --compress snappy", 0, "only if its name ends in .snappy");
    sandbox.fails("gzip -k d/a; mr-reduce d", 0, "both d/a and d/a.gz were read");
}

#[test]
fn a_pattern_that_seeks_the_commas_of_csv_gets_a_notice() {
    for step in ["--regex '^1,(.)' --only-matching", "--where '$0 ~ /,a/'"] {
        refuses(&format!("mr-map --csv {step}"), "1,a\n", 0, "patterns see a TAB between fields");
    }
    assert_eq!(filter("mr-map --csv --regex 'a,(.)' 2>&1", "1,\"a,b\"\n"), "b\n");
}

#[test]
fn a_bound_that_is_no_number_is_not_compared_as_text() {
    for value in ["", "30k"] {
        refuses(&format!("mr-map -v x={value} --where '$1 > x'"), "8000\n", 2, "is not a number");
    }
    assert_eq!(filter(r#"mr-map -v x= --where 'x == "" || $1 > x'"#, "a\n"), "a\n");
}

#[test]
fn an_option_that_was_for_an_earlier_stage_is_pointed_out() {
    let twice = "mr-map --drop-header | mr-reduce --drop-header --sum 2";
    refuses(twice, "k\tv\na\t10\na\t20\n", 0, "was taken for a header; if it is a record");
    for header in ["k\t2023\t2022", "0\t1", "nm\t400\t410\t420"] {
        assert_eq!(filter("mr-map --drop-header 2>&1", format!("{header}\n")), "");
    }
    refuses("mr-map -d ';' | mr-reduce -d ';'", "a;1\n", 0, "so each line is one field");
    refuses("mr-map --to csv --exec 'mr-map --to csv'", "a\t1\n", 2, "leave it out of the command");
    refuses("mr-reduce --missing -9,-99 --sum 2", "a\t1\n", 0, "repeat --missing");
}

#[test]
fn dates_that_have_no_order_as_text_get_a_notice() {
    let tools = [r#"mr-map --where '$1 < "2024-06-30"'"#, "mr-partition --tag --range 2024-06-30"];
    for tool in tools {
        for date in ["01/15/2025", "15.01.2025", "2024-7-1", "2024-06-3", "2024/01/15"] {
            refuses(tool, format!("{date}\n"), 0, "dates were compared as text");
        }
        assert_eq!(filter(&format!("{tool} 2>&1 >/dev/null"), "2025-01-15 10:00\n2024-06\n"), "");
    }
}

#[test]
fn compressed_data_among_text_is_refused() {
    for codec in ["gzip", "bzip2", "zstd", "xz", "lzo"] {
        let joined = format!("(cat; seq 99 | mr-map --compress {codec}) | mr-reduce --all");
        for options in ["", "--skip-bad", "--csv", "--comment '#'"] {
            let message = format!("line 3: {codec} data starts here");
            refuses(&format!("{joined} {options}"), "a\nb\n", 1, &message);
        }
    }
    for tool in ["mr-map", "mr-reduce -H --all", "mr-sort -t , --skip 1"] {
        refuses(&format!("gzip | gzip | {tool}"), "a\n", 1, "compressed twice");
    }
    refuses("mr-sort", b"PK\x03\x04\0\xff\n", 1, "zip data starts here");
}

#[test]
fn the_exports_of_databases_and_of_r_give_no_wrong_count_in_silence() {
    let count = "mr-reduce --drop-header --all";
    assert_eq!(filter(count, "id\tname\n1\ta\n2\tb\n(2 rows)\n"), "2\n");
    refuses(&format!("{count} --csv"), "id,name\n1,a\n(1 row)\n", 0, "passed over a count of rows");
    refuses(count, "\"gene\"\t\"x\"\n\"g1\"\t1\n", 0, "its names are quoted");
    refuses(count, "1\t11869\t14409\n1\t15000\t16000\n", 0, "was taken for a header");
    assert_eq!(filter(&format!("{count} 2>&1"), "1\t2\t3\n7\t5\t6\n"), "1\n");
    refuses("mr-sort -k 1:n", "1.5\nInf\n-2\n", 1, "FIELD:g reads it");
    assert_eq!(filter("mr-sort -k 1:g", "1.5\nInf\n-Inf\n-2\n"), "-Inf\n-2\n1.5\nInf\n");
}

#[test]
fn a_byte_order_mark_may_stand_before_a_quote_in_mid_file() {
    let joined = "x,y\n\u{feff}\"a,\",1\n\u{feff}\"b\nc\",2\n".repeat(40);
    let fields = filter(&format!("mr-map --csv -f 2 {TINY}"), joined);
    assert_eq!(fields, "y\n1\n2\n".repeat(40));
}

#[test]
fn sizes_rates_and_zones_are_not_misordered_in_silence() {
    for pair in ["900Mi\n2Gi\n", "900kb\n2Mb\n", "900MB/s\n2GB/s\n", "5 ng/ml\n2 ug/ml\n"] {
        refuses("mr-sort -k 1:n", pair, 1, "convert them to one unit");
    }
    assert_eq!(filter("mr-sort -k 1:n", "900Mi\n20Mi\n"), "20Mi\n900Mi\n");
    let ranges = "mr-partition --total-order -n 2 -k 1:n --tag";
    refuses(ranges, "900\n1,500\n", 1, "line 2, field 1");
    refuses(ranges, "900ms\n1.5s\n", 1, "convert them to one unit");
    let since = "mr-map --where '$1 >= \"2024-06-30T07:30:00Z\"'";
    refuses(since, "2024-06-30T09:00:00+02:00\n", 0, "for one zone");
    refuses(since, "45473\n", 0, "dates were compared as text");
    assert_eq!(filter(&format!("{since} 2>&1"), "2024-06-30T07:00:00+00:00\n"), "");
    refuses("mr-join --with <(echo 00501)", "501\n", 0, "round() in mr-map mends that");
}
