//! `mr-seq`, and jobs over what it packed.

use mr_tools::format::codec::Codec;
use mr_tools::format::seq::{Header, Mode, Writer, packed};
use mr_tools::format::writable::Writable;

use crate::sandbox::{Sandbox, TINY};

const LAYOUTS: [&str; 4] = [
    "",
    "--compress zstd",
    "--compress gzip --seq-mode record",
    "--compress snappy --seq-mode record",
];

/// A folder `d` of tables, each saved in another way, among files that are not data.
fn with_tables() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("d/bom.tsv", "\u{feff}name\tage\r\nal\t1\r\n")
        .write("d/empty", "")
        .write("d/no\tending\t7", "name\tage\nbo\t2")
        .write("d/sub/quoted.csv", "Name,Age\n\"c,y\",3\n")
        .write("d/_day=1/wide", b"\xff\xfen\0a\0m\0e\0\t\0a\0g\0e\0\n\0z\0\t\x009\0")
        .write("d/.hidden", "not\na table")
        .write("d/_logs/run", "nor this")
        .output(
            r"printf 'name\tage\ndi\t4\n' | gzip > d/sub/z.gz
            printf 'name\tage\ned\t5\n' | mr-map -o d/records.seq
            printf 'name\tage\nfy\t6\n' > fy && mr-seq pack -o d/nested.seq fy
            cp fy d/$'\xe9'",
        );
    sandbox
}

/// A SequenceFile with these keys, which no `pack` would write.
fn foreign(keys: &[&str], edit: impl FnOnce(&mut Header)) -> Vec<u8> {
    let mut header = Header::new(Writable::Text, Writable::Text, Mode::None, Codec::Deflate);
    edit(&mut header);
    let mut writer = Writer::new(Vec::new(), &header, 1).unwrap();
    for key in keys {
        let key = [&[key.len() as u8], key.as_bytes()].concat();
        writer.append(&key, b"\x03a\nb").unwrap();
    }
    writer.finish().unwrap()
}

#[test]
fn a_job_over_packed_files_equals_the_job_over_the_folder() {
    let sandbox = with_tables();
    let job = format!("mr-map {TINY} -H -f age,name");
    let expected = "age\tname\n9\tz\n1\tal\n6\tfy\n2\tbo\n5\ted\n3\tc,y\n4\tdi\n6\tfy\n";
    assert_eq!(sandbox.output(&format!("{job} d")), expected);
    for layout in LAYOUTS {
        sandbox.output(&format!("mr-seq pack -o d.seq {layout} d; cp d.seq other"));
        for command in [
            format!("{job} other"),
            format!("{job} < d.seq"),
            format!("cat d.seq | {job}"),
            format!("{job} <(cat d.seq)"),
            format!("gzip < d.seq | {job} --from packed"),
        ] {
            assert_eq!(sandbox.output(&command), expected, "{layout}: {command}");
        }
    }
    sandbox.fails("gzip < d.seq | mr-map", 1, "add --from packed");
    sandbox.fails("mr-map -f 3 d.seq", 1, "d.seq: d/_day=1/wide: line 1");
}

#[test]
fn commands_and_expressions_see_each_member_by_its_own_name() {
    let sandbox = with_tables();
    sandbox.output("mr-seq pack -o d.seq --compress lz4 d");
    for job in [
        "mr-map -e 'file()' -e 'line()' -e 'offset()' -f 1",
        "mr-map --exec 'echo \"$mapreduce_map_input_file\"; cat'",
        "mr-map --words",
    ] {
        assert_eq!(
            sandbox.output(&format!("{job} --from packed d.seq")),
            sandbox.output(&format!("{job} d")),
            "{job}"
        );
    }
    assert_eq!(sandbox.output("mr-map --exec cat d/records.seq"), "name\tage\ned\t5\n");
}

#[test]
fn hidden_paths_that_were_named_are_data() {
    let sandbox = with_tables();
    sandbox.write("d/_logs/.swap", "x");
    assert_eq!(
        sandbox.output("mr-seq pack -o - d/_logs d/.hidden | mr-map"),
        "nor this\nnot\na table\n"
    );
}

#[test]
fn unpacking_restores_bytes_and_times() {
    let sandbox = with_tables();
    sandbox.output(
        "seq 700000 > d/large; seq 250000 > d/middling
        touch -d @1234567890 d/empty; touch -d @-86400 d/large",
    );
    for layout in LAYOUTS {
        let times = sandbox.output(&format!(
            "set -e; rm -rf out
            mr-seq pack -o d.seq {layout} \"$PWD/d\"
            mr-seq pack -o - -j 1 {layout} ./d/ | cmp - d.seq
            mr-seq unpack -o out/deep d.seq
            diff -r d out/deep/d
            ls -A out/deep; stat -c %Y out/deep/d/{{empty,large}}"
        ));
        assert_eq!(times, "d\n1234567890\n-86400\n");
    }
}

#[test]
fn list_and_info_describe_a_file() {
    let sandbox = Sandbox::new();
    sandbox.write("a", "abc").write("b\nc", "");
    sandbox.output("mr-seq pack -o x.seq --compress gzip a b?c");
    assert_eq!(
        sandbox.output("mr-seq list x.seq"),
        "a\t3\t900150983cd24fb0d6963f7d28e17f72\nb␊c\t0\td41d8cd98f00b204e9800998ecf8427e\n"
    );
    assert_eq!(
        sandbox.output("cat x.seq | mr-seq info"),
        "key\torg.apache.hadoop.io.Text\nvalue\torg.apache.hadoop.io.BytesWritable\nmode\tblock\n\
         codec\torg.apache.hadoop.io.compress.GzipCodec\nmetadata\tmr-tools.packed\t1\nrecords\t2\n"
    );
}

#[test]
fn an_unknown_class_is_named_and_info_still_works() {
    let sandbox = Sandbox::new();
    sandbox.write("x", foreign(&["k"], |it| it.value_class = "my.Pair".into()));
    sandbox.fails("mr-map x", 1, "\"my.Pair\", is not supported");
    assert_eq!(
        sandbox.output("mr-seq info x | grep -e ^value -e ^records"),
        "value\tmy.Pair\nrecords\t1\n"
    );
}

#[test]
fn other_programs_files_are_packed_on_request_and_later_layouts_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("x", foreign(&["/in/k"], |_| ()));
    assert_eq!(sandbox.output("mr-map x"), "/in/k\ta␊b\n");
    assert_eq!(sandbox.output("mr-map --from packed x"), "a\nb\n");
    let later = foreign(&["k"], |header| {
        packed::mark(header, [].into_iter());
        header.metadata[0].1 = "2".into();
    });
    sandbox.write("later", later).fails("mr-map later", 1, "needs a later mr-tools");
}

#[test]
fn repeated_contents_are_left_out_and_reported() {
    let sandbox = Sandbox::new();
    sandbox.output(
        "mkdir old new; echo 1 | tee old/a old/c new/a; echo 2 > old/b; echo 3 | tee new/b new/c
        seq 300000 | tee old/large new/large | sed '$s/3/4/' > new/other",
    );
    let pack = |options: &str| sandbox.output(&format!("mr-seq pack {options}"));
    assert_eq!(pack("-o old.seq --dedupe old"), "old/c\told/a\n");
    assert_eq!(
        pack("-o new.seq --dedupe-against old.seq new"),
        "new/a\told/a\nnew/c\tnew/b\nnew/large\told/large\n"
    );
    assert_eq!(
        sandbox.output("mr-seq list old.seq new.seq | cut -f 1 | xargs"),
        "old/a old/b old/large new/b new/other\n"
    );
    sandbox.fails("mr-seq pack -o old.seq --dedupe-against old.seq new", 1, "give -o a new name");
}

#[test]
fn unpack_stays_in_its_folder_and_replaces_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("out/sub/kept", "mine");
    sandbox.output("mkdir outside; ln -s ../outside out/link; ln -s ../outside/x out/dangling");
    let tree = "find out outside | sort; cat out/sub/kept";
    let before = sandbox.output(tree);
    for (key, message) in [
        ("../outside/x", "leads outside"),
        ("sub/../../outside/x", "leads outside"),
        (sandbox.path("outside/x").to_str().unwrap(), "leads outside"),
        (".", "names no file"),
        ("link/x", "symbolic link"),
        ("dangling", "symbolic link"),
        ("sub/kept", "not overwritten"),
        ("sub/kept/x", "not overwritten"),
        ("sub", "not overwritten"),
        ("./first", "has taken its path"),
        ("first/x", "has taken its path"),
    ] {
        sandbox.write("x.seq", foreign(&["first", key], |_| ()));
        sandbox.fails("mr-seq unpack -o out x.seq", 1, message);
        assert_eq!(sandbox.output(tree), before, "{key}");
    }
    sandbox.write("x.seq", foreign(&["sub/new"], |_| ()));
    assert_eq!(
        sandbox.output("mr-seq unpack -o out x.seq; ls -A out; cat out/sub/*"),
        "dangling\nlink\nsub\nminea\nb"
    );
}

#[test]
fn a_cut_or_damaged_file_unpacks_nothing() {
    let sandbox = with_tables();
    for layout in LAYOUTS {
        sandbox.output(&format!("mr-seq pack -o d.seq {layout} d"));
        let script = "head -c -3 d.seq | mr-seq unpack -o out";
        sandbox.fails(script, 1, "is cut short");
    }
    sandbox.fails(
        "mr-seq pack -o - --compress gzip d | head -c -8 > bad.seq; printf 12345678 >> bad.seq
        mr-seq unpack -o out bad.seq",
        1,
        "is corrupt",
    );
    assert_eq!(sandbox.output("ls -A | xargs"), "bad.seq d d.seq fy\n");
}

#[test]
fn what_cannot_be_stored_is_refused_before_any_work() {
    let sandbox = Sandbox::new();
    sandbox.write("one/a", "1").write("two/a", "2");
    sandbox.output("truncate -s 2G huge; mkfifo fifo");
    for (arguments, message) in [
        ("-o x.seq one huge", "huge: it has 2147483648 bytes"),
        ("-o x.seq fifo", "only regular files"),
        ("-o x.seq one absent", "absent: No such file"),
        ("-o x.seq $PWD/one/a $PWD/two/a", "both be stored as a"),
        ("-o one/a one", "also the output"),
    ] {
        sandbox.fails(&format!("mr-seq pack {arguments}"), 1, message);
        assert!(!sandbox.path("x.seq").exists());
    }
    let again = "cd one; mr-seq pack -o x.seq .; mr-seq pack -o x.seq .; mr-seq list x.seq";
    assert_eq!(sandbox.output(&format!("{again} | cut -f 1")), "a\n");
}

#[test]
fn a_large_compressed_member_spills_past_the_memory_limit() {
    let sandbox = Sandbox::new();
    let pack = "mr-seq pack --compress lz4 big -o";
    sandbox.output(&format!("seq 999999 > big; {pack} held.seq -T none"));
    sandbox.output(&format!("{pack} spilled.seq -S 1M && cmp held.seq spilled.seq"));
    sandbox.fails(&format!("{pack} lost.seq -S 1M -T none"), 1, "cannot spill to none");
    assert!(!sandbox.path("lost.seq").exists());
}

#[test]
fn info_counts_records_of_any_size_and_notices_a_cut() {
    let sandbox = Sandbox::new();
    let mut random = fastrand::Rng::with_seed(3);
    for index in 0..120 {
        let size = [40_000, 10, 10, 10, 3000, 300_000][index / 4 % 6];
        let noise: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(size).collect();
        sandbox.write(&format!("d/{index:03}"), noise);
    }
    for layout in LAYOUTS {
        sandbox.output(&format!("mr-seq pack -o x.seq {layout} d; head -c -100 x.seq > cut.seq"));
        assert_eq!(sandbox.output("mr-seq info x.seq | tail -n 1"), "records\t120\n");
        sandbox.fails("mr-seq info cut.seq", 1, "cut short");
    }
}
