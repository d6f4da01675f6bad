//! `mr-run --engine hadoop`, with a script in place of Hadoop. `scripts/test-hadoop cluster` runs
//! it on the real one.

use itertools::Itertools;

use crate::sandbox::Sandbox;

const JOB: &str = "mr-run --engine hadoop -input in -output out";

/// `HADOOP_HOME=home` names a Hadoop whose command is this script.
fn with_hadoop(script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("home/share/hadoop/tools/lib/hadoop-streaming-3.jar", "");
    sandbox.write("home/share/hadoop/tools/lib/hadoop-streaming-3-sources.jar", "");
    sandbox
        .write("home/bin/hadoop", format!("#!/bin/bash\n{script}"))
        .output("chmod +x home/bin/hadoop");
    sandbox
}

/// The words that Hadoop is given for these options.
fn submitted(sandbox: &Sandbox, options: &str) -> Vec<String> {
    let printed =
        sandbox.output(&format!("HADOOP_HOME=home TMPDIR=$PWD {JOB} --dry-run {options}"));
    shell_words::split(&printed.to_string()).unwrap()
}

fn value<'a>(words: &'a [String], option: &str) -> &'a str {
    words.iter().tuple_windows().find(|(name, _)| *name == option).unwrap().1
}

#[test]
fn a_plain_job_passes_through() {
    let options = "-mapper \"awk -F , '{ print }'\" -reducer com.example.Sum -D a=b -jobconf c=d \
                   -inputformat NLineInputFormat -cacheFile /on/hdfs#x -numReduceTasks 2 -lazyOutput";
    assert_eq!(
        submitted(&with_hadoop(""), options).join("|"),
        "home/bin/hadoop|jar|home/share/hadoop/tools/lib/hadoop-streaming-3.jar|-D|a=b|-D|c=d|-input|in|\
         -output|out|-inputformat|org.apache.hadoop.mapred.lib.NLineInputFormat|-mapper|awk -F , '{ print }'|\
         -reducer|com.example.Sum|-numReduceTasks|2|-cacheFile|/on/hdfs#x|-lazyOutput"
    );
}

#[test]
fn the_programs_that_commands_and_scripts_name_are_shipped() {
    let sandbox = with_hadoop("");
    sandbox.write("step.sh", "mr-sort | uniq");
    let words =
        submitted(&sandbox, "-files step.sh -mapper 'mr-map --words' -reducer 'sh step.sh'");
    let names = value(&words, "-files").split(',').map(|uri| uri.rsplit('/').next().unwrap());
    assert_eq!(names.collect_vec(), ["step.sh", "mr-sort", "mr-map", "mr-run"]);
    sandbox.fails(
        &format!("{JOB} --dry-run -mapper mr-map --ship-from home"),
        1,
        "cannot ship mr-map",
    );
}

/// Runs the job's commands one after the other, in a folder that holds what was shipped.
fn run_steps(sandbox: &Sandbox, words: &[String], input: &str, steps: &[&str]) -> String {
    std::fs::create_dir(sandbox.path("task")).unwrap();
    for uri in value(words, "-files").split(',') {
        let path = uri.strip_prefix("file://").unwrap();
        let (path, name) = path.split_once('#').unwrap_or((path, path.rsplit('/').next().unwrap()));
        std::os::unix::fs::symlink(path, sandbox.path("task").join(name)).unwrap();
    }
    let command = |step: &&str| {
        let chain = mr_tools::job::Chain::parse(value(words, step)).unwrap();
        shell_words::join(chain.commands.iter().exactly_one().unwrap())
    };
    sandbox
        .write("in", input)
        .output(&format!("cd task; <../in {}", steps.iter().map(command).join(" | ")))
        .to_string()
}

#[test]
fn quotes_spaces_and_dollars_stay_text() {
    let sandbox = with_hadoop("");
    sandbox.write("it's a $(file) é", "one\n");
    let options = r#"-file it* -cmdenv 'A=x "y" $z' -mapper "cat - \"it's a \$(file) é\" | sed 's/\$/ 100% \"\$HOME\"/' | sh -c 'cat; printenv A'""#;
    let words = submitted(&sandbox, options);
    assert!(
        words.iter().all(|word| word.is_ascii())
            && !value(&words, "-files").contains([' ', '$', '\''])
    );
    assert_eq!(
        run_steps(&sandbox, &words, "a\n", &["-mapper"]),
        "a 100% \"$HOME\"\none 100% \"$HOME\"\nx \"y\" $z\n"
    );
}

#[test]
fn our_own_variables_reach_our_tools() {
    let sandbox = with_hadoop("");
    let words = submitted(&sandbox, "-cmdenv MR_MISSING=-999 -mapper 'cat | mr-reduce --mean 2'");
    assert_eq!(run_steps(&sandbox, &words, "a\t4\na\t-999\n", &["-mapper"]), "a\t4\n");
}

#[test]
fn combiners_and_reducers_never_see_tags() {
    let sandbox = with_hadoop("");
    let words = submitted(
        &sandbox,
        "-D mapred.output.key.comparator.class=KeyFieldBasedComparator -D mapred.text.key.comparator.options=-nr \
         -D mapred.textoutputformat.separator=: -numReduceTasks 2 -combiner 'mr-reduce --sum 2' \
         -partitioner 'mr-partition --tag --range 9'",
    );
    let output = run_steps(&sandbox, &words, "2\t1\n10\t1\n9\t1\n2\t5\n", &["-mapper", "-reducer"]);
    assert_eq!(output, "9:1\n2:6\n10:1\n");
}

#[test]
fn failures_say_what_to_do() {
    let job = format!("HADOOP_HOME=home {JOB} -mapper cat");
    let submit = "echo 'INFO Submitting tokens for job: job_7_0001' >&2";
    for (script, status, message) in [
        ("exit 5".into(), 5, "Hadoop failed"),
        (format!("{submit}; echo 'subprocess failed with code 86'; exit 1"), 1, "--ship-from"),
        (
            format!("{submit}; echo 'subprocess failed with code 3'; exit 1"),
            1,
            "-applicationId application_7_0001",
        ),
    ] {
        with_hadoop(&script).fails(&job, status, message);
    }
    let sandbox = with_hadoop("");
    sandbox.fails(&format!("rm -r home/share; {job}"), 1, "HADOOP_STREAMING_JAR");
    sandbox.fails(&format!("HADOOP_HOME= PATH=${{PATH%%:*}} {JOB}"), 1, "set HADOOP_HOME");
}

#[test]
fn an_interrupt_kills_the_job() {
    let sandbox = with_hadoop(
        "[[ $1 == job ]] && exec echo \"$@\" >killed
         echo 'INFO Submitting tokens for job: job_7_0001'; touch running; exec sleep 600",
    );
    let output = sandbox.output(&format!(
        "set -m; HADOOP_HOME=home {JOB} -jt rm:1 -mapper cat &
         set +m; until [[ -e running ]]; do sleep 0.02; done; kill -INT $!; wait $!; echo $?; cat killed"
    ));
    assert_eq!(output, "130\njob -jt rm:1 -kill job_7_0001\n");
}
