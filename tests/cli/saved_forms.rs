//! The salary job on its file as people save it: the clean result, or a message with the cause.

use bstr::ByteSlice;
use itertools::Itertools;

use crate::sandbox::{Sandbox, refuses};

const EMPLOYEES: &str = include_str!("../data/employees.tsv");
const HEADER: &str = "id\tname\tage\tgender\tsalary\n";
const RESULT: &str =
    "Female\t15000\nMale\t40000\nFemale\t35000\nMale\t30000\nFemale\t50000\nMale\t50000\n";

/// The job without a header and with one: what precedes the records, and how fields are picked.
const WAYS: [(&str, &str); 2] = [("", "-f 4,3,5"), (HEADER, "--drop-header -f gender,age,salary")];

/// Turns the clean TSV into what some program saves.
type Save = fn(&str) -> Vec<u8>;

fn job(options: &str) -> String {
    format!(
        "mr-map {options} | mr-partition -f 2 --range 20,30 --exec 'mr-sort | mr-reduce --max 3'"
    )
}

/// Excel's line endings and its quotes, with a name that needs them and has accents.
fn excel(tsv: &str, separator: &str) -> String {
    tsv.replace('\t', separator)
        .replace('\n', "\r\n")
        .replace("ccccc", "\"Núñez, Zoë \"\"Z\"\"; jr\"")
}

fn quote_all(tsv: &str, separator: &str) -> Vec<u8> {
    let quote = |line: &str| format!("\"{}\"\n", line.replace('\t', &format!("\"{separator}\"")));
    tsv.lines().map(quote).join("").into()
}

#[test]
fn ordinary_forms_give_the_clean_result() {
    let forms: [(&str, Save); 13] = [
        ("excel.txt", |tsv| excel(tsv, "\t").into()),
        ("windows-1252.csv", |tsv| excel(tsv, ",").chars().map(|c| c as u8).collect()),
        ("utf-8.csv", |tsv| format!("\u{feff}{}", excel(tsv, ",")).into()),
        ("unicode.txt", |tsv| {
            let text = format!("\u{feff}{}", excel(tsv, "\t"));
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        }),
        ("CAPITALS.CSV", |tsv| excel(tsv, ",").into()),
        ("sep-line.csv", |tsv| format!("sep=;\r\n{}", excel(tsv, ";")).into()),
        ("all-quoted.csv", |tsv| quote_all(tsv, ",")),
        ("blank-rows.csv", |tsv| excel(&format!("\t\t\t\t\n{tsv}\t\t\t\t\n"), ",").into()),
        ("blank-rows.tsv", |tsv| tsv.replace('\n', "\n\t\t\t\t\n\n  \n").into()),
        ("spare-column.csv", |tsv| excel(&tsv.replace('\n', "\t\n"), ",").into()),
        ("unended.tsv", |tsv| tsv.trim_end().into()),
        ("padded-ages.tsv", |tsv| tsv.replace("\t20\t", "\t 20 \t").into()),
        ("other-names.tsv", |tsv| {
            tsv.replace("age\tgender\tsalary", " AGE\tGender \t Salary ").into()
        }),
    ];
    for ((name, save), (header, picks)) in forms.into_iter().cartesian_product(WAYS) {
        let sandbox = Sandbox::new();
        sandbox.write(name, save(&format!("{header}{EMPLOYEES}")));
        let printed = sandbox.output(&job(&format!("{picks} {name}")));
        assert_eq!(printed, RESULT, "{name} with {picks}");
    }
}

#[test]
fn the_option_that_a_message_names_gives_the_clean_result() {
    let forms: [(&str, Save, &str); 7] = [
        ("semicolons.csv", |tsv| excel(tsv, ";").into(), "-d ';'"),
        ("semicolons.txt", |tsv| excel(tsv, ";").into(), "--csv -d ';'"),
        ("commas.txt", |tsv| excel(tsv, ",").into(), "--csv"),
        ("tabs.csv", |tsv| excel(tsv, "\t").into(), r"-d '\t'"),
        ("all-quoted.tsv", |tsv| quote_all(tsv, "\t"), r"--csv -d '\t'"),
        ("line-break.tsv", |tsv| tsv.replace("ccccc", "\"c\nc\"").into(), r"--csv -d '\t'"),
        ("title.tsv", |tsv| format!("Payroll\n\n{tsv}").into(), "--skip 2"),
    ];
    for ((name, save, cure), (header, picks)) in forms.into_iter().cartesian_product(WAYS) {
        let sandbox = Sandbox::new();
        sandbox.write(name, save(&format!("{header}{EMPLOYEES}")));
        let refused = sandbox.run(&job(&format!("{picks} {name}"))).failure();
        let message = refused.stdout("").get_output().stderr.clone();
        assert!(message.contains_str(cure), "{}", message.as_bstr());
        let printed = sandbox.output(&job(&format!("{picks} {cure} {name}")));
        assert_eq!(printed, RESULT, "{name} with {picks}");
    }
}

#[test]
fn a_title_that_a_spreadsheet_padded_is_named() {
    let [plain, named] = WAYS.map(|(_, picks)| job(picks));
    let titled = |header| format!("Payroll\t\t\t\t\n{header}{EMPLOYEES}");
    refuses(&plain, titled(""), 1, "like a title: add --skip 1\n");
    refuses(&plain, titled(HEADER), 1, "like a title: add --skip 1 -H");
    refuses(&named, titled(HEADER), 1, "below a title, add --skip 1");
}

#[test]
fn a_cell_that_is_no_number_is_named_with_its_cause() {
    let cells = [
        ("45,5", "it has a decimal comma"),
        ("45 000", "it has a thousands separator"),
        ("#DIV/0!", "add --missing '#DIV/0!'"),
        ("n/a", "add --missing n/a"),
        ("about 45", "is not a number; --skip-bad"),
    ];
    // In the first record, where a header or a title is also suspected.
    for ((cell, cause), (header, picks)) in cells.into_iter().cartesian_product(WAYS) {
        let input = format!("{header}{}", EMPLOYEES.replacen("45", cell, 1));
        let header_option = if header.is_empty() { "" } else { "-H" };
        refuses(&format!("mr-reduce {header_option} --all --max 3"), &input, 1, cause);
        refuses(&job(picks), &input, 1, cause);
    }
}

#[test]
fn a_quoted_tab_that_shifts_the_fields_is_named() {
    let input = EMPLOYEES.replace("aaaaa", "\"a\ta\"");
    refuses(&job("-f 4,3,5"), input, 1, "a quoted field holds a TAB");
}

#[test]
fn names_with_accents_match_in_any_case() {
    let sandbox = Sandbox::new();
    sandbox.write("in", format!("N°\tPrénom\tÂGE\tGenre\tRÉMUNÉRATION\n{EMPLOYEES}"));
    let printed = sandbox.output(&job("--drop-header -f genre,âge,rémunération in"));
    assert_eq!(printed, RESULT);
}

#[test]
fn a_point_that_may_separate_thousands_gets_a_notice() {
    let sandbox = Sandbox::new();
    sandbox.write("pay.csv", "sep=;\nday;pay\n1.2.2024;950\n02.02;50.000\n3.2.2024;-1.250\n");
    for tool in [
        "mr-reduce --all --sum pay",
        "mr-map --where '$pay > 1000' --block-size 16",
        "mr-sort -k pay:n",
        "mr-partition --total-order -k pay:n -n 2 --tag",
    ] {
        let messages =
            sandbox.output(&format!("{tool} -H pay.csv 2>&1 >/dev/null | cut -d' ' -f2-14"));
        assert_eq!(
            messages, "pay.csv: line 4, field 2: as a number, 50.000 is not 50000; if\n",
            "{tool}"
        );
    }
    for settled in ["echo 'x;0.125' | cat pay.csv -", "tail -n +2 pay.csv | tr ';' ,"] {
        let script = format!("{settled} | mr-map --csv --block-size 16 2>&1 >/dev/null");
        assert_eq!(sandbox.output(&script), "", "{script}");
    }
}
