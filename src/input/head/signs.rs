//! What a first line shows by itself: that a source is not what the options say.

use std::path::Path;

use bstr::ByteSlice;
use itertools::Itertools;

use crate::format::codec::Codec;
use crate::format::text::{CSV_SEPARATORS, STAND_INS, utf16};
use crate::input::InputOptions;
use crate::input::hints::count;
use crate::output::seems_csv;
use crate::record::{Context, Schema, excerpt, is_number, seems_record};

/// What is wrong, if `text` starts as a compressed file, an archive or UTF-16 does.
pub fn binary(text: &[u8]) -> Option<String> {
    const OTHERS: [(&[u8], &str); 4] = [
        (b"PK\x03\x04", "zip"),
        (b"PAR1\x15", "Parquet"),
        (b"Obj\x01", "Avro"),
        (b"7z\xbc\xaf", "7z"),
    ];
    if let Some(codec) = Codec::detect(text, Path::new("")) {
        let cure = "name the files rather than joining them, or unpack what was compressed twice";
        return Some(format!("{codec} data starts here ({cure})"));
    }
    if utf16::starts_text(text) {
        return Some("UTF-16 text starts here (name the files rather than joining them)".into());
    }
    // A tar header starts with a name, which NULs pad.
    let is_tar = text.get(257..262) == Some(b"ustar") && text[..257].contains(&0);
    let other = OTHERS.into_iter().find(|(magic, _)| text.starts_with(magic));
    let name = other.map(|(_, name)| name).or(is_tar.then_some("tar"))?;
    Some(format!("{name} data starts here (export or unpack it as CSV or TSV)"))
}

/// Doubts, from its first record, that a CSV file is separated by commas. Reading on would be
/// silently wrong: `a;1,5` would give the fields `a;1` and `5`.
pub fn other_separator(record: &[u8]) -> Option<String> {
    let unquoted = record.split_str("\"").step_by(2).collect_vec().join(&b'"');
    let commas = unquoted.iter().filter(|&&byte| byte == b',').count();
    let decimal_commas = unquoted
        .windows(3)
        .filter(|w| w[1] == b',' && w[0].is_ascii_digit() && w[2].is_ascii_digit())
        .count();
    [(b';', "semicolon", "';'"), (b'\t', "TAB", "'\\t'"), (b'|', "bar", "'|'")].iter().find_map(
        |(byte, name, option)| {
            let amount = unquoted.iter().filter(|found| *found == byte).count();
            // In `Name;Price, EUR`, the comma is punctuation and the semicolon is not.
            let has_prose = unquoted.find_iter(", ").count() + decimal_commas == commas
                && !unquoted.contains_str([*byte, b' ']);
            let outnumbers = amount + usize::from(has_prose) > commas && *byte != b'|';
            (amount > 0 && (outnumbers || commas == decimal_commas)).then(|| {
            let (found, commas) = (count(amount, name), count(commas, "comma"));
            format!(
                "{found} and {commas}: add -d {option}, or -d , if commas do separate the fields"
            )
        })
        },
    )
}

/// Whether CRs cut a line into several rows that all have the same number of fields.
pub fn is_table_with_returns(line: &[u8]) -> bool {
    let rows = || line.trim_ascii_end().split_str("\r");
    rows().nth(2).is_some()
        && b"\t,;".iter().any(|&separator| {
            let mut counts = rows().map(|row| memchr::memchr_iter(separator, row).count());
            counts.all_equal_value().is_ok_and(|count| count > 0)
        })
}

/// In one column, `Smith, John` is a value.
pub fn is_csv_row(line: &[u8]) -> bool {
    seems_csv(&line.replace(", ", ""))
}

/// Such as `round($ms,1)`, by which `mr-map` names a field; unlike `Price ($)`.
fn is_formula(name: &[u8]) -> bool {
    name.find("($").is_some_and(|at| name.get(at + 2) != Some(&b')'))
}

/// What the first line of an input says against the options.
pub fn doubt(schema: &Schema, options: &InputOptions) -> Option<String> {
    let first = &schema.context.first;
    let is_quoted = |field: &[u8]| matches!(field, [b'"', .., b'"']);
    let has_csv_separator = options.separator.is_some_and(|byte| CSV_SEPARATORS.contains(&byte));
    let is_plain_tsv = !schema.context.is_converted
        && options.from.is_none()
        && options.verbatim_separator.is_none();
    if let Some(why) = schema.misfit() {
        Some(why)
    } else if schema.context.has_spare_names {
        let effect = "a name of two words, or an empty cell, shifts the names after it";
        Some(format!("the header has more words than the first row has fields: {effect}"))
    } else if is_plain_tsv
        && schema.width > 1
        && schema.names.as_ref().is_some_and(|names| names.iter().all(|it| is_quoted(it)))
    {
        Some("its names are quoted, and quotes are data in TSV: --csv -d '\\t' removes them".into())
    } else if has_csv_separator
        && options.from.is_none()
        && schema.context.quoting_options.is_some()
        && let Some(field) = schema
            .context
            .top_lines()
            .flat_map(|line| line.split_str("\t"))
            .find(|it| is_quoted(it))
    {
        let text = excerpt(&field[1..field.len() - 1]);
        Some(format!("the quotes around {text} were taken for data: --csv removes them"))
    } else if options.separator.is_some() && schema.width == 1 && first.contains_str(STAND_INS[0].1)
    {
        Some("it has TABs and not the given separator, so each line is one field".into())
    } else if !is_plain_tsv || schema.width > 1 {
        None
    } else if first.contains(&1) {
        Some("each line is one field; if Ctrl-A separates them, as in Hive, add -d '\\001'".into())
    } else if schema.names.is_some() && is_csv_row(first) && !is_formula(first) {
        let header = excerpt(first);
        Some(format!("{header} was taken for one name; if the input is CSV, add --csv"))
    } else {
        None
    }
}

/// That the line which was taken for the header may be none.
pub fn header_doubt(schema: &Schema) -> Option<String> {
    if let Some(line) = schema.context.wide_comment {
        let above = (line - 1).saturating_sub(schema.context.uncounted);
        let cure = format!("give --skip {above} in place of --comment");
        return Some(format!("line {line} was taken for a comment; if it is the header, {cure}"));
    } else if let Some(line) = header_below_title(schema) {
        let (title, above) = (excerpt(&schema.context.first), line - 1 - schema.context.uncounted);
        let cure = format!("if line {line} is the header, add --skip {above}");
        return Some(format!("{title} was taken for a header, but may be a title: {cure}"));
    }
    (schema.names.as_deref().is_some_and(seems_record) || has_key_for_name(schema)).then(|| {
        let line = excerpt(&schema.context.first);
        format!("{line} was taken for a header; if it is a record, add --no-header")
    })
}

/// Below a header with gaps, the first full line, if it has only words and the next has a number.
fn header_below_title(schema: &Schema) -> Option<u64> {
    let Context { later, header_line, .. } = &schema.context;
    // pandas and R leave the first name out.
    schema.names.as_ref()?[1..].iter().find(|name| name.is_empty())?;
    let is_full =
        |line: &Vec<u8>| line.split_str("\t").filter(|it| !it.is_empty()).count() == schema.width;
    let has_number = |line: &Vec<u8>| line.split_str("\t").any(is_number);
    let at = later.iter().position(is_full)?;
    let is_header = !later[..=at].iter().any(has_number) && has_number(later.get(at + 1)?);
    is_header.then_some(header_line + at as u64 + 1)
}

/// Whether the first name is of a kind with the value below it, as `u1` is with `u27`.
fn has_key_for_name(schema: &Schema) -> bool {
    let (Some(names), Some(row)) = (&schema.names, schema.context.later.first()) else {
        return false;
    };
    let (name, value) = (&names[0][..], row.split_str("\t").next().unwrap_or_default());
    let is_uuid = |text: &[u8]| text.len() == 36 && text.split_str("-").count() == 5;
    let stem = |text: &[u8]| Vec::from(text.trim_end_with(|it| it.is_ascii_digit()));
    let is_numbered = |text: &[u8]| (1..text.len()).contains(&stem(text).len());
    let are_both = |test: &dyn Fn(&[u8]) -> bool| test(name) && test(value);
    are_both(&|text| text.contains(&b'@') && text.contains(&b'.'))
        || are_both(&is_uuid)
        || (are_both(&is_numbered) && stem(name) == stem(value) && name != value)
}

/// Whether the last line that `--skip` took has numbers just where the first record has.
pub fn has_skipped_record(schema: &Schema) -> bool {
    let fields = |line: &[u8]| line.split_str("\t").map(<[u8]>::to_vec).collect_vec();
    let kinds = |line: &[u8]| line.split_str("\t").map(is_number).collect_vec();
    let Context { skipped, first, .. } = &schema.context;
    skipped.last().is_some_and(|last| {
        schema.width > 1 && kinds(last) == kinds(first) && seems_record(&fields(last))
    })
}
