//! Headers and titles: none is taken for a record in silence, nor a record for one.

use bstr::ByteSlice;

use crate::sandbox::{Sandbox, TINY, filter, refuses};

#[test]
fn following_the_advice_on_a_title_loses_no_row() {
    let sum = "mr-reduce --csv -H --all --sum";
    let statement = "Account\nday;n;pay\n1.1.;1;1,50\n2.1.;2;2,50\n";
    refuses(&format!("{sum} 2"), statement, 1, "line 2: 2 semicolons and 0 commas: add -d ';'");
    refuses(&format!("{sum} 2 -d ';'"), statement, 1, "add --skip 1\n");

    for (title, options) in [("Title;", "2"), ("Title;2024", "v"), ("Title;a", "2")] {
        let titled = format!("sep=;\n{title}\nk;v\na;1\nb;2\n");
        let refused =
            Sandbox::new().write("in", &titled).run(&format!("{sum} {options} in")).failure();
        assert!(refused.get_output().stderr.contains_str("add --skip 1\n"), "{title}");
        assert_eq!(filter(&format!("{sum} {options} --skip 1"), titled), "v_sum\n3\n");
    }
}

#[test]
fn a_header_that_lacks_a_name_for_the_rows_is_refused() {
    let sum = "mr-reduce --drop-header --all --sum pay";
    let table = "age\tpay\n1\t30\t500\n2\t40\t600\n";
    refuses(sum, table, 2, "the header has 2 names, but the rows have 3 fields");
    refuses(&format!("{sum} -w"), table.replace('\t', " "), 2, "R writes row names");
    refuses(sum, table.replace("500", ""), 2, "R writes row names");
    refuses("mr-reduce -H --all --sum 3", table, 0, "R writes row names");
    refuses("mr-join -H --semi -f age --with - <(echo age)", table, 2, "--with: the header");
    refuses("mr-map -w -H -f b", "  a b c\nMem: 1 2 3\nSwap: 4\n", 2, "R writes row names");
    assert_eq!(filter("mr-map -w -H -f PID 2>&1", "PID CMD\n7 python a.py\n"), "PID\n7\n");
    assert_eq!(filter(&format!(r"sed '1s/^/name\t/' | {sum}"), table), "1100\n");
    assert_eq!(filter(sum, "age\tpay\n30\t5\tnote\n40\t6\n"), "11\n");
    assert_eq!(filter(sum, "age\tpay\n30\t5\t\n40\t6\t\n"), "11\n");
    assert_eq!(filter(sum, "age\tpay\n30\t5\t\n35\t0\tnote\n40\t6\t\n"), "11\n");
}

#[test]
fn a_column_after_all_the_fields_stays_under_its_name() {
    let ragged = "k\tv\tw\na\t1\nb\t2\t3\t\n\nc\t4\t5\n";
    for columns in ["-e '$0' -e x=9", "-f 1- -e x=9", &format!("-f 1,2- -e x=9 {TINY}")] {
        let printed = filter(&format!("mr-map -H {columns}"), ragged);
        assert_eq!(printed, "k\tv\tw\tx\na\t1\t\t9\nb\t2\t3\t9\nc\t4\t5\t9\n", "{columns}");
    }
    let surplus = "k\tv\na\t1\nb\t2\t3\n";
    refuses("mr-map -H -f 2-,1", surplus, 1, "line 3: 3 fields, but the header has 2");
    assert_eq!(filter("mr-map -H -f 2,1-", surplus), "v\tk\tv\n1\ta\t1\n2\tb\t2\t3\n");
}

#[test]
fn files_joined_by_cat_give_what_the_files_give() {
    for saved in ["k,v\na,1\n", "\u{feff}k,v\r\na,1\r\n", "\u{feff}\"k\",\"v\"\n\"a\",1\n"] {
        let sandbox = Sandbox::new();
        sandbox.write("in", saved);
        for tool in ["mr-reduce", "mr-reduce --sum v", "mr-sort -r", "mr-map --words"] {
            let expected = sandbox.output(&format!("{tool} --csv -H in in in"));
            let joined = format!("cat in in in | {tool} --csv -H");
            assert_eq!(sandbox.output(&format!("{joined} {TINY}")), expected, "{tool}");
            sandbox.fails(&joined, 0, "passed over lines that repeat the header");
        }
    }
    assert_eq!(filter("mr-map -H", "word\nword\n"), "word\nword\n");
}

#[test]
fn a_number_that_is_also_a_name_gets_a_notice() {
    let table = "k\t1\t2\t3\nx\t5\t7\t9\n";
    refuses("mr-reduce -H --sum 3", table, 0, "the field named 3 is field 4");
    assert_eq!(filter("mr-reduce --drop-header --sum 4 2>&1", table), "x\t9\n");
}

#[test]
fn a_state_is_not_taken_for_a_header() {
    let partial = "mr-reduce --drop-header --sum v --partial | mr-reduce --sum v --merge";
    refuses(&format!("{partial} --drop-header"), "k\tv\na\t1\nb\t5\n", 1, "states have no header");
    assert_eq!(filter(partial, "k\tv\na\t1\nb\t5\n"), "a\t1\nb\t5\n");
}

#[test]
fn parts_that_lost_their_header_get_a_notice() {
    let parts = "mr-partition -H -n 2 -o out --exec 'grep -v k'";
    refuses(parts, "k\tv\na\t1\nb\t2\n", 0, "--drop-header gives them none");
}

#[test]
fn a_mapper_that_drops_a_header_loses_no_record_of_a_later_split() {
    let sandbox = Sandbox::new();
    sandbox.write("in", format!("k\tv\n{}", "a\t1\n".repeat(1000)));
    let job = |mapper: &str| {
        format!(
            "rm -rf out; mr-run -q -D fs.local.block.size=1000 -input in -output out \
             -mapper {mapper:?} -reducer 'mr-reduce --sum 2' && cat out/part*"
        )
    };
    assert_eq!(sandbox.output(&job("mr-map --drop-header -f k,v")), "a\t1000\n");
    let inherited = job("mr-map").replace("-q", "-q -cmdenv MR_HEADER=1");
    sandbox.fails(&inherited, 1, "no header reaches");
    assert_eq!(sandbox.output(&job("cat | mr-map --skip=1")), "a\t1000\n");
    sandbox.fails(&job("sh -c 'mr-map --drop-header'"), 1, "split starts within a file");
}

#[test]
fn a_title_above_the_other_side_does_not_shift_the_joined_fields() {
    let sandbox = Sandbox::new();
    sandbox.write("main", "a\t1\nx\t2\n").write("titled", "track name\n\na\tA\tB\n");
    sandbox.write("noted", "## note\n".repeat(50) + "a\tA\tB\n");
    for other in ["titled", "noted"] {
        let joined = sandbox.output(&format!("mr-join --left --with {other} main {TINY}"));
        assert_eq!(joined, "a\t1\tA\tB\nx\t2\t\t\n");
        let last = sandbox.output(&format!("mr-join --full --with main {other} | tail -1"));
        assert_eq!(last, "x\t\t\t2\n");
    }
    sandbox.write("list", "a\nb\nc\tnote\n");
    assert_eq!(sandbox.output("mr-join --left --with list main"), "a\t1\nx\t2\n");
}

#[test]
fn a_name_that_stands_above_no_field_is_pointed_out() {
    let sum = "mr-reduce --drop-header --all --sum";
    refuses(&format!("{sum} start -w"), "# chrom start end\nc 10 20\n", 2, "remove its \"#\"");
    refuses(
        &format!("{sum} sent"),
        "#fields\tts\tsent\tgot\n1\t10\t400\n",
        2,
        "rows have 3 fields",
    );
    refuses(&format!("{sum} CPU -w"), "TASK ID CPU MEM\nab 5 300\n", 0, "a name of two words");
    assert_eq!(filter(&format!("{sum} pay 2>&1"), "#\tpay\tnote\n1\t5\n2\t6\tnew\n"), "11\n");
}

#[test]
fn skipping_a_record_gets_a_notice() {
    let sandbox = Sandbox::new();
    sandbox.write("a", "track\nc\t10\n").write("b", "c\t30\nc\t40\n");
    sandbox.fails("mr-reduce --skip 1 a b", 0, "b: --skip dropped what looks like a record");
    sandbox.write("years", "k\t2023\t2024\nc\t1\t2\n");
    assert_eq!(sandbox.output("mr-map --skip 1 years years 2>&1"), "c\t1\t2\n".repeat(2));
    assert_eq!(sandbox.output("mr-map --skip 1 b 2>&1"), "c\t40\n");
}

#[test]
fn a_dropped_header_is_not_sought_further_down_the_pipeline() {
    let sandbox = Sandbox::new();
    sandbox.write("p", "name\tcity\nAl\tOslo\nBo\tOslo\nCy\tRome\n");
    let steps = "(sleep 0.1; mr-map --drop-header -f city) | mr-sort | mr-reduce";
    for job in
        [format!("mr-map -H --exec '{steps}' p"), format!("export MR_HEADER=1; <p cat | {steps}")]
    {
        assert_eq!(sandbox.output(&job), "Oslo\t2\nRome\t1\n");
    }
    let count = |first: &str| {
        let rest = "mr-map --drop-header p";
        sandbox.output(&format!(
            "export MR_HEADER=1; {{ {first}; {rest}; }} | (sleep 0.1; mr-reduce --all)"
        ))
    };
    assert_eq!(count("mr-map p"), "count\n6\n");
    assert_eq!(count("mr-map --drop-header -o copy p; head -n 1 p"), "count\n3\n");
    assert_eq!(count("mr-map --drop-header --where '$1 == $2' p; head -n 1 p"), "count\n3\n");
    sandbox.write("lands", "city\tland\nOslo\tNO\n");
    for (rest, expected) in [
        ("mr-sort --no-header | mr-sort -r /dev/stdin", "Rome\nOslo\nOslo\n"),
        ("mr-map --add-header -e 'where=$1' | mr-sort -u", "where\nOslo\nRome\n"),
        ("mr-partition --total-order -n 1 --tag | mr-reduce", "0\t3\n"),
        ("mr-join --with lands --with-fields city | mr-reduce -g 2", "NO\t2\n"),
    ] {
        let job = format!("export MR_HEADER=1; mr-map --drop-header -f city p | {rest}");
        assert_eq!(sandbox.output(&job), expected);
    }
}

#[test]
fn a_later_header_in_other_letters_or_another_order_is_no_record() {
    let count = "mr-reduce --csv --drop-header --all";
    let below = |header: &str| format!("Date,Desc,Amount\nmon,a,5\n{header}\ntue,b,6\n");
    assert_eq!(filter(count, below("DATE,DESC,AMOUNT")), "2\n");
    assert_eq!(filter(count, below("desc,date,sum456")), "3\n");
    for header in ["Amount,Date,Desc", "desc,date,amount", "DATE,AMOUNT,DESC"] {
        refuses(&format!("{count} --skip-bad"), below(header), 1, "line 3: a different header");
    }
    assert_eq!(filter(&format!("{count} 2>&1"), "a,b\nb,a\nA,B\n"), "2\n");
    assert_eq!(filter(count, "word,lemma\nWord,lemma\nlemma,word\n"), "2\n");
    refuses(count, "debit,credit\n5,0\ncredit,debit\n", 0, "was taken for a record");
}

#[test]
fn a_title_of_several_cells_gets_a_notice() {
    let report = "Report for:,ACME,\n,,\nname,city,pay\nAl,Oslo,5\n";
    refuses("mr-reduce --csv -H --all", report, 0, "if line 3 is the header, add --skip 2");
    assert_eq!(filter("mr-reduce --csv --drop-header --all --skip 2 2>&1", report), "1\n");
    assert_eq!(filter("mr-reduce --csv --drop-header --all 2>&1", "k,v,\na,1,x\nb,2,y\n"), "2\n");
}
