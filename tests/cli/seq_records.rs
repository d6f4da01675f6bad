//! SequenceFiles of records, in and out of the filters.

use clap::ValueEnum;
use mr_tools::format::seq::{Cutter, Decoder, Piece};
use mr_tools::format::writable::Writable;

use crate::sandbox::{Sandbox, TINY, filter, refuses};

/// A folder with `in.tsv`, which is long enough for several blocks.
fn with_table() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.output("seq 150000 | awk '{print \"k\" $1 % 977 \"\\t\" $1 \"\\tx\"}' > in.tsv");
    sandbox
}

#[test]
fn every_mode_reads_back_from_files_and_pipes() {
    let sandbox = with_table();
    for options in ["", "--compress snappy", "--seq-mode block", "--seq-mode record --compress lz4"]
    {
        sandbox.output(&format!(
            "set -e
            mr-map in.tsv -o out.seq {options}
            mr-map in.tsv --to seq -j 1 {options} | cmp - out.seq
            head -c 3 out.seq | grep -q SEQ
            mr-map out.seq | cmp - in.tsv
            gzip -1 < out.seq | mr-map -j 3 --block-size 1K | cmp - in.tsv"
        ));
    }
}

#[test]
fn headers_titles_and_line_numbers_count_records() {
    let table = "Title\nname\tage\nbo\t40\nal\t7\ncy\n";
    let read = |options: &str| format!("mr-map --to seq | mr-map {TINY} {options}");
    assert_eq!(filter(&read("--skip 1 -H -f age"), table), "age\n40\n7\n\n");
    refuses(&read("--skip 1 -f 3"), table, 1, "line 2, field 3");
}

#[test]
fn typed_fields_are_checked() {
    let typed = "mr-map --to seq --seq-types int,double";
    assert_eq!(filter(&format!("{typed} | mr-map"), "007\t1e7\n"), "7\t1.0E7\n");
    refuses(typed, "1\t2\n3\tx\n", 1, "the value of output record 2");
    refuses(typed, "id\tsum\n", 1, "add --drop-header");
}

#[test]
fn contradictory_options_are_refused() {
    for (options, message) in [
        ("--seq-mode block", "add --to seq"),
        ("-o x.seq.gz", "add --compress gzip"),
        ("-o x.seq --seq-mode none --compress xz", "no --compress"),
        ("-o x.seq --seq-types text", "such as text,int"),
    ] {
        refuses(&format!("mr-map {options}"), "", 2, message);
    }
}

#[test]
fn a_cut_file_is_named_with_the_offset_and_nothing_is_published() {
    let sandbox = with_table();
    sandbox.output("mr-map in.tsv -o whole.seq --compress lz4");
    for (length, part) in [(2, "header"), (50, "header"), (-9, "block")] {
        sandbox.fails(
            &format!("head -c {length} whole.seq > cut.seq; mr-sort cut.seq -o out"),
            1,
            &format!("cut.seq: the SequenceFile {part} at byte"),
        );
        assert!(!sandbox.path("out").exists());
    }
}

#[test]
fn text_stays_text_whatever_its_name() {
    let sandbox = Sandbox::new();
    sandbox.write("dna.seq", "SEQ1\tGATTACA\n");
    assert_eq!(sandbox.output("mr-map -f 2 dna.seq"), "GATTACA\n");
}

#[test]
fn what_hadoop_wrote_reads_as_hadoop_prints_it() {
    let read = Sandbox::new().output(&format!(
        "cd $DATA/formats/theirs
        for file in *; do
            mr-map {TINY} $file | cmp - ../text/${{file%%-*}}.txt && echo $file || exit
        done | wc -l"
    ));
    assert_eq!(read, "33\n");
}

#[test]
fn each_type_is_written_with_hadoops_bytes() {
    let records = |file: &[u8]| {
        let mut cutter = Cutter::new(file).unwrap();
        let decoder = Decoder::new(cutter.header()).unwrap();
        let (mut piece, mut records) = (Piece::default(), Vec::new());
        cutter.next_piece(file.len(), &mut piece).unwrap();
        let visited = decoder.for_each(&mut piece, |record| {
            records.push([record.key, record.value].map(Vec::from));
            std::io::Result::Ok(())
        });
        visited.unwrap();
        (cutter.header().key_class.clone(), records)
    };
    let sandbox = Sandbox::new();
    for writable in Writable::value_variants() {
        let value = writable.to_possible_value().unwrap();
        let name = value.get_name();
        let theirs = sandbox.output(&format!("cat $DATA/formats/theirs/{name}-type.seq"));
        let ours = sandbox.output(&format!(
            "mr-map $DATA/formats/text/{name}.txt --to seq --seq-types {name},{name}"
        ));
        assert_eq!(records(&ours), records(&theirs), "{name}");
    }
}
