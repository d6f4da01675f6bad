//! `mr-run` where it goes beyond Hadoop, and on inputs too large to record.

use std::fmt::Write;

use predicates::str::contains;

use crate::sandbox::{Sandbox, TINY};

const COMPARATOR: &str = "-D mapreduce.job.output.key.comparator.class=KeyFieldBasedComparator \
                          -D mapreduce.partition.keycomparator.options";

/// `in` holds rows of a word, a number and the row's own number.
fn with_rows(count: usize) -> Sandbox {
    let (mut random, mut rows) = (fastrand::Rng::with_seed(7), String::new());
    for row in 0..count {
        let word: String = (0..random.usize(1..3)).map(|_| random.char('a'..='h')).collect();
        writeln!(rows, "{word}\t{}\t{row}", random.i32(-50..50)).unwrap();
    }
    let sandbox = Sandbox::new();
    sandbox.write("in", rows);
    sandbox
}

#[test]
fn equal_keys_keep_input_order_under_any_limits() {
    let sandbox = with_rows(5000);
    // Files of one size are mapped in name order.
    sandbox
        .output(r#"mkdir many; awk '{ printf "%-2s\t%4d\n", $1, $3 }' in | split -l 500 - many/"#);
    let expected = sandbox.output("cat many/* | sort -s -t $'\\t' -k1,1 | cut -f 1,2");
    for options in ["", "-j 1", TINY, &format!("{TINY} --compress-temp -combiner cat")] {
        let job =
            format!("mr-run {options} -input many -output out -mapper cat -reducer 'cut -f 1,2'");
        assert_eq!(
            sandbox.output(&format!("rm -rf out; {job} && cat out/part-00000")),
            expected,
            "{options}"
        );
    }
}

#[test]
fn every_line_belongs_to_one_split() {
    let mut random = fastrand::Rng::with_seed(3);
    for (endings, option) in
        [(&["\n", "\r\n", "\r"][..], ""), (&["<=>"], "-D 'textinputformat.record.delimiter=<=>'")]
    {
        let lines: Vec<_> =
            (0..40).map(|n| format!("{n:02}{}", "x".repeat(random.usize(..9)))).collect();
        let text: String =
            lines.iter().flat_map(|line| [line, *random.choice(endings).unwrap()]).collect();
        for size in [3, 7, 50] {
            let job = format!(
                "mr-run {option} -D fs.local.block.size={size} -input in -output out -mapper cat"
            );
            let output =
                Sandbox::new().write("in", &text).output(&format!("{job} && cat out/part*"));
            assert_eq!(output, lines.join("\t\n") + "\t\n");
        }
    }
    let job =
        "mr-run -inputformat NLineInputFormat -input in -output out -mapper cat && cat out/part*";
    assert_eq!(Sandbox::new().write("in", "\na\n").output(job), "0\t\n1\ta\n");
}

#[test]
fn sequence_files_are_split_at_their_sync_marks() {
    let sandbox = with_rows(120_000);
    for mode in ["none", "block"] {
        sandbox
            .run(&format!(
                "rm -rf out; mr-map in -o in.seq --seq-mode {mode} &&
                 mr-run -D fs.local.block.size=1 -inputformat SequenceFileInputFormat -input in.seq \
                   -output out -mapper cat && sort out/part-00000 | cmp - <(sort in)"
            ))
            .success()
            .stderr(predicates::str::is_match("Launched map tasks=([2-9]|..)\n").unwrap());
    }
}

#[test]
fn a_partitioner_command_places_each_age_band() {
    let output = Sandbox::new().output(
        "mr-run -input \"$DATA/streaming/files/employees.tsv\" -output out -mapper 'mr-map -f 4,3,5' \
           -partitioner 'mr-partition --tag -f 2 --range 20,30' -numReduceTasks 3 \
           -combiner cat -reducer 'cut -f 1,3 | sort -k2,2nr | sort -u -k1,1' && cat out/part*",
    );
    assert_eq!(
        output,
        "Female\t15000\nMale\t40000\nFemale\t35000\nMale\t30000\nFemale\t50000\nMale\t50000\n"
    );
}

#[test]
fn a_partitioner_must_print_a_partition() {
    for tag in ["2", "x", "-1", ""] {
        let job = format!(
            "mr-run -input in -output out -numReduceTasks 2 -partitioner 'sed s/^/{tag}\\t/'"
        );
        with_rows(3).fails(&job, 1, "does not start with a number from 0 to 1");
    }
}

#[test]
fn chains_are_pipelines() {
    let sandbox = with_rows(40_000);
    let output = sandbox.output(
        "mr-run -input in -output out -mapper 'cut -f 1,2 | tr a-z A-Z' \
           -reducer 'sort -u | tac | head -n 5' && cat out/part*",
    );
    assert_eq!(output, sandbox.output("cut -f 1,2 in | tr a-z A-Z | sort -ru | sed -n 1,5p"));
}

#[test]
fn numbers_are_ordered_by_value_and_equal_keys_stay_together() {
    let job = format!(
        "mr-run {COMPARATOR}=-n -input in -output out -mapper cat && cut -f 1 out/part* | xargs"
    );
    let output = Sandbox::new().write("in", "2\n01\n1\n01\n1.0E-4\n-3\n10\n").output(&job);
    assert_eq!(output, "-3 1.0E-4 01 01 1 2 10\n");
}

#[test]
fn secondary_sort_agrees_with_sort() {
    let sandbox = with_rows(3000);
    let output = sandbox.output(&format!(
        "mr-run {TINY} {COMPARATOR}='-k1,1r -k2,2n' -D stream.num.map.output.key.fields=2 \
           -D fs.local.block.size=100000 -input in -output out -mapper cat -combiner cat && cat out/part*"
    ));
    assert_eq!(output, sandbox.output("sort -s -t $'\\t' -k1,1r -k2,2n in"));
}

#[test]
fn a_combiner_that_changes_keys_still_gives_one_group() {
    let output = Sandbox::new().write("in", "a\t1\nb\t2\nc\t3\nd\t4\n").output(
        "mr-run -input in -output out -mapper cat -combiner 'tr acd xxx' -numReduceTasks 2 \
           -reducer \"awk -f $DATA/streaming/files/sum.awk\" && sort out/part*",
    );
    assert_eq!(output, "b\t2\nx\t8\n");
}

#[test]
fn aggregate_sums_do_not_wrap() {
    let output = Sandbox::new()
        .write("in", "LongValueSum:a\t9000000000000000000\n".repeat(2))
        .output("mr-run -input in -output out -mapper cat -reducer aggregate && cat out/part*");
    assert_eq!(output, "a\t18000000000000000000\n");
}

#[test]
fn shuffled_values_keep_their_keys_in_order() {
    with_rows(500).output(
        "mr-run -input in -output kept -mapper cat && mr-run -input in -output mixed -mapper cat --shuffle-values &&
         ! cmp -s {kept,mixed}/part-00000 && cmp <(cut -f 1 kept/part*) <(cut -f 1 mixed/part*) &&
         cmp <(sort kept/part*) <(sort mixed/part*)",
    );
}

#[test]
fn each_attempt_has_a_folder_of_its_own() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a", "a\n").write("in/b", "b\n").write("in/c", "c\n").write("lib/tag", "t\n");
    sandbox.write(
        "job/map",
        "test ! -e scratch && cat >scratch && sleep 0.05 && paste scratch \"$1\"\n",
    );
    let output = sandbox.output(
        "cd job; mr-run -j 2 -input ../in -output ../out -mapper './map ../lib/tag' && cat ../out/part* && ls && test ! -x map",
    );
    assert_eq!(output, "a\tt\nb\tt\nc\tt\nmap\n");
}

#[test]
fn files_in_the_task_output_folder_join_the_output() {
    let output = with_rows(3).output(
        r#"mr-run -D mapreduce.fileoutputcommitter.marksuccessfuljobs=false -input in -output out -reducer NONE \
             -mapper 'sh -c "cat >${mapreduce_task_output_dir#file:}/side"' && cmp in out/side && ls -A out"#,
    );
    assert_eq!(output, "part-00000\nside\n");
}

#[test]
fn the_report_tells_how_even_the_reducers_were() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "b\nb\nb\na\n");
    let job = "mr-run -input in -mapper 'mr-map -f 1' -numReduceTasks 2 -output";
    sandbox
        .run(&format!("{job} out"))
        .stdout("")
        .stderr(contains("1 to 3 records each; the largest, part-00001, has 1.50 times the mean"))
        .stderr(contains("\tmr-map\n\t\tinput bytes=8\n"))
        .stderr(contains("Seconds: map "));
    sandbox.run(&format!("{job} quiet -q")).success().stderr("");
}

#[test]
fn filters_cope_with_the_tab_that_streaming_adds() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "4\n\n2\n4\n");
    let mean = "mr-reduce --all --mean 1";
    for (steps, expected) in [
        ("-mapper cat -reducer 'mr-reduce --count'".into(), "\t1\n2\t1\n4\t2\n"),
        ("-mapper cat -reducer 'mr-map -f 1'".into(), "\t\n2\t\n4\t\n4\t\n"),
        (
            format!(
                "-mapper 'head -n 3 | {mean} --partial' -combiner '{mean} --merge --partial' -reducer '{mean} --merge'"
            ),
            "3\t\n",
        ),
    ] {
        let output = sandbox
            .output(&format!("rm -rf out; mr-run -input in -output out {steps} && cat out/*"));
        assert_eq!(output, expected, "{steps}");
    }
}

#[test]
fn many_tasks_need_few_open_files() {
    with_rows(2000).output(
        "ulimit -n 32; mr-run -j 8 -S 4K --block-size 16 -D fs.local.block.size=400 -input in -output out \
           -mapper 'cat | cat' -reducer cat -numReduceTasks 40 && sort out/part* | cmp - <(sort in)",
    );
}

#[test]
fn filters_size_themselves_to_a_container_and_report_to_it() {
    let task = "mapreduce_task_id=t mapreduce_task_ismap=false mapreduce_reduce_memory_mb";
    let sandbox = with_rows(900_000);
    let spilled = || contains("reporter:counter:mr-sort,spilled bytes,");
    sandbox.run(&format!("{task}=64 mr-sort in >small")).success().stderr(spilled());
    let roomy = sandbox.run(&format!("{task}=4096 mr-sort in | cmp - small")).success();
    roomy
        .stderr(contains("reporter:counter:mr-sort,input records,900000\n"))
        .stderr(predicates::boolean::PredicateBooleanExt::not(spilled()));
}
