//! `--comment` gives what the input would give without those lines.

use crate::sandbox::{Sandbox, TINY, filter, refuses};

#[test]
fn every_tool_gives_what_it_gives_after_grep() {
    let mut random = fastrand::Rng::with_seed(7);
    let sandbox = Sandbox::new();
    for (shape, separator) in [("", "\t"), ("--csv", ","), ("-w", " ")] {
        let asides = ["# a note", "##x=1,2;\"y\" z", "//", "#a\tb\tc\td", "#,\"a\"b"];
        let mut text = format!("\u{feff}## top\n// more\nk{separator}v\r\n");
        for _ in 0..200 {
            text += &match random.usize(..4) {
                0 => format!("{}\n", random.choice(asides).unwrap()),
                _ => format!("k#{}{separator}{}\n", random.usize(..9), random.usize(..99)),
            };
        }
        sandbox.write("noted", text);
        sandbox.output("sed 1d noted | grep -v '^#\\|^//' >clean");
        for tool in [
            "mr-map",
            "mr-map --words",
            "mr-map --ngram 2",
            "mr-map -H --where '$v > 9' -f v,k",
            "mr-map --exec cat --split 99",
            "mr-sort -H -k v:n",
            "mr-sort -u",
            "mr-reduce --all",
            "mr-reduce -H --sum v",
            "mr-partition -H --total-order -n 3 --tag",
            "mr-join -H --left --with $IN",
        ] {
            let expected = sandbox.output(&format!("IN=clean; {tool} {shape} $IN"));
            for limits in ["", TINY] {
                let options = format!("{shape} {limits} --comment '#' --comment //");
                for script in
                    [format!("{tool} {options} $IN"), format!("cat $IN | {tool} {options}")]
                {
                    assert_eq!(
                        sandbox.output(&format!("IN=noted; {script}")),
                        expected,
                        "{script}"
                    );
                }
            }
        }
    }
}

#[test]
fn lines_keep_their_numbers() {
    let text = "# a\nk\tv\n# b\nx\t1\n# c\ny\tz\n";
    assert_eq!(filter("mr-map --comment '#' --drop-header -e 'line()'", text), "4\n6\n");
    refuses("mr-reduce --comment '#' -H --sum v", text, 1, "line 6, field 2");
}

#[test]
fn only_the_start_of_a_record_as_it_is_written_makes_a_comment() {
    let text = "\"#1\",\"a\n#b\"\n# c\n";
    assert_eq!(filter("mr-map --csv --comment '#'", text), "#1\ta\u{240a}#b\n");
    let opened = "a,1\n# b,\"c\nd,2\ne,3\"\n";
    refuses(
        "mr-map --csv --comment '#' --skip-bad",
        opened,
        1,
        "line 2: this comment opens a quote",
    );
    refuses("mr-map --comment ''", "", 2, "--comment");
}

#[test]
fn a_bad_record_that_looks_like_a_comment_names_the_option() {
    let vcf = "##fileformat=VCFv4.2\n#CHROM\tPOS\n1\t100\n";
    refuses("mr-reduce --max 2", vcf, 1, "add --comment '##'");
    assert_eq!(filter("mr-reduce --comment '##' -H --max pos", vcf), "#CHROM\tPOS_max\n1\t100\n");
    refuses("mr-reduce -H --max pos", vcf, 1, "add --comment '##'");
    let long = "##note\n".repeat(30) + vcf;
    refuses("mr-reduce --comment '##' --max 2", long, 1, "line 32 looks like a header: add -H");
    refuses("mr-reduce --sum 2", "a\t1\n#rust\tNA\n", 1, "add --missing NA");
    refuses("mr-map -f 3", "a\tb\tc\n# note\n", 1, "add --comment '#'");
}

#[test]
fn a_command_gets_the_other_lines_as_they_are() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", "# note\r\na,\"b\"\r\n\n".repeat(99));
    let kept = sandbox.output(&format!("mr-map --comment '#' --exec cat in.csv {TINY}"));
    assert_eq!(kept, sandbox.output("grep -v '^#' in.csv"));
}
