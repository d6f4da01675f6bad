//! Words for a bad record: what is wrong, and the likely cure.

use std::net::Ipv4Addr;

use bstr::ByteSlice;
use itertools::Itertools;

use super::wide_rows::{closes_quote, opens_quote};
use super::{Block, Header, Input};
use crate::format::text::Shape;
use crate::output::TOP_LINES;
use crate::record::{
    Fault, Number, Problem, excerpt, is_decorated_number, is_double, is_ledger_negative, is_number,
    is_placeholder, starts_with_date,
};

pub fn count(amount: usize, noun: &str) -> String {
    format!("{amount} {noun}{}", if amount == 1 { "" } else { "s" })
}

fn filled(fields: &[impl AsRef<[u8]>]) -> usize {
    fields.iter().filter(|field| !field.as_ref().is_empty()).count()
}

/// The part of a message that follows the line number.
pub fn explain(input: &Input, block: &Block, fault: &Fault, record: &[u8]) -> String {
    let place = fault.field.map_or(String::new(), |field| {
        match input.schema.names.as_ref().and_then(|names| names.get(field)) {
            Some(name) => format!(", field {} ({})", field + 1, name.as_bstr()),
            None => format!(", field {}", field + 1),
        }
    });
    let top = Top::of(input, block, fault);
    let (what, cure) = match &fault.problem {
        Problem::Other(problem) => {
            let cure = comment_cure(record).or_else(|| top?.padded_title());
            (format!("{problem}: {}", excerpt(record)), cure)
        }
        Problem::Absent { width } => {
            let needed = fault.field.map_or(0, |field| field + 1);
            let cure = comment_cure(record)
                .or_else(|| top?.title(needed))
                .or_else(|| {
                    let cure = separator_cure(block.origin.shape, record, *width, needed);
                    cure.filter(|_| {
                        input.schema.width == 1 || block.source() != input.schema_source
                    })
                })
                .or_else(|| quoting_cure(block.origin.shape, record));
            (
                format!("absent, as the line has {}: {}", count(*width, "field"), excerpt(record)),
                cure,
            )
        }
        Problem::NotANumber(text) => {
            let reason = Number::parse(text[..].into())
                .err()
                .map_or("is not a number".into(), |reason| reason.to_string());
            let is_name = input.schema.names.iter().flatten().contains(text);
            let cure = spelling_cure(text)
                .or_else(|| {
                    is_name.then(|| {
                        "the header is repeated here: name the files rather than joining them"
                            .into()
                    })
                })
                .or_else(|| {
                    quoting_cure(block.origin.shape, record).filter(|_| !is_placeholder(text))
                })
                .or_else(|| top?.header(text, fault.field?))
                .or_else(|| comment_cure(record).filter(|_| !is_placeholder(text)))
                .or_else(|| missing_cure(text));
            (format!("{} {reason}", excerpt(text)), cure)
        }
    };
    format!("{place}: {what}{}", cure.map_or(String::new(), |cure| format!("; {cure}")))
}

/// The first lines of a source, where the fault lies among them.
struct Top<'a> {
    /// The fields of each line that is not blank, with its number.
    lines: Vec<(u64, Vec<&'a [u8]>)>,
    bad_line: u64,
    /// See [`crate::record::Context`].
    uncounted: u64,
    has_header: bool,
    /// Whether what `-H` took for the header has so few names that it may be a title.
    may_be_titled: bool,
}

impl<'a> Top<'a> {
    fn of(input: &Input, block: &'a Block, fault: &Fault) -> Option<Self> {
        let first = block.origin.lines_before.filter(|_| block.origin.is_first)? + 1;
        let lines = (first..).zip(block.rows.text.lines());
        let lines = lines.filter(|(_, line)| !input.options.comments.include(line));
        let bad_line = first + u64::from(fault.line);
        lines.clone().take(TOP_LINES).find(|&(number, _)| number >= bad_line)?;
        let lines = lines.take(2 * TOP_LINES).filter(|(_, line)| !line.trim().is_empty());
        Some(Top {
            lines: lines.map(|(number, line)| (number, line.split_str("\t").collect())).collect(),
            bad_line,
            uncounted: input.schema.context.uncounted,
            has_header: input.options.header != Header::Absent,
            may_be_titled: (input.schema.names.as_ref()).is_none_or(|names| filled(names) <= 2),
        })
    }

    /// The option that drops all that stands above this line.
    fn skip_to(&self, line: u64) -> String {
        format!("--skip {}", (line - 1).saturating_sub(self.uncounted))
    }

    fn title(&self, needed: usize) -> Option<String> {
        let (number, _) = self.lines.iter().find(|(_, fields)| fields.len() >= needed)?;
        let (_, bad) = self.lines.iter().find(|(number, _)| *number == self.bad_line)?;
        (*number > self.bad_line && bad.len() == 1 && !self.has_header).then(|| {
            format!("line {} looks like a title: add {}", self.bad_line, self.skip_to(*number))
        })
    }

    /// A spreadsheet pads its title with separators, so fields that are picked from it are empty.
    fn padded_title(&self) -> Option<String> {
        let (table, fields) = self.lines.iter().find(|(_, fields)| filled(fields) > 1)?;
        let has_names = !fields.iter().any(|field| is_number(field));
        (*table > self.bad_line && !self.has_header).then(|| {
            format!(
                "line {} is nearly empty, like a title: add {}{}",
                self.bad_line,
                self.skip_to(*table),
                if has_names { " -H" } else { "" }
            )
        })
    }

    fn header(&self, text: &[u8], field: usize) -> Option<String> {
        let mut above = self.lines.iter().take_while(|(number, _)| *number < self.bad_line);
        let (_, bad) = self.lines.iter().find(|(number, _)| *number == self.bad_line)?;
        if !text.chars().any(char::is_alphabetic)
            || is_placeholder(text)
            || (self.has_header && text.first().is_some_and(u8::is_ascii_digit))
            || is_double(text)
            || !self.may_be_titled
            || bad.iter().any(|cell| is_number(cell))
            || above.clone().any(|(_, fields)| {
                filled(fields) > 2 || fields.get(field).is_some_and(|cell| is_number(cell))
            })
        {
            return None;
        }
        let line = self.bad_line;
        Some(match (above.next(), self.has_header) {
            (None, false) => format!("line {line} looks like a header: add -H"),
            (Some(_), false) => {
                format!(
                    "line {line} looks like a header below a title: add {} -H",
                    self.skip_to(line)
                )
            }
            (_, true) => {
                let skip = self.skip_to(line);
                format!(
                    "--skip-bad passes over a row of units; if line {line} is the header, below a title, add {skip}"
                )
            }
        })
    }
}

fn comment_cure(record: &[u8]) -> Option<String> {
    let prefix = match record {
        // The header of a VCF file has a single one.
        [b'#', b'#', ..] => "##",
        [b'#', ..] if !record.get(1).is_some_and(u8::is_ascii_digit) => "#",
        // The header of a SAM file.
        [b'@', b'A'..=b'Z', b'A'..=b'Z', b'\t', ..] => "@",
        _ => return None,
    };
    Some(format!("if it is a comment, add --comment '{prefix}'"))
}

fn separator_cure(shape: Shape, record: &[u8], width: usize, needed: usize) -> Option<String> {
    if record.iter().filter(|&&byte| byte == 0).count() * 3 > record.len() {
        return Some(
            "this looks like UTF-16 without a byte-order mark: convert it with iconv".into(),
        );
    }
    let is_tsv = shape == Shape::Tsv;
    let candidates = [
        (b';', "semicolon", if is_tsv { "add --csv -d ';'" } else { "add -d ';'" }),
        (b'\t', "TAB", "add -d '\\t'"),
        (b',', "comma", if is_tsv { "add --csv" } else { "add -d ," }),
        (b'|', "bar", "add -d '|'"),
        (1, "Ctrl-A", "add -d '\\001'"),
        (b' ', "space", "add -w"),
    ];
    candidates.iter().filter(|_| width == 1).find_map(|(byte, name, cure)| {
        let amount = record.iter().filter(|found| *found == byte).count();
        (amount + 1 >= needed).then(|| format!("1 field but {}: {cure}", count(amount, name)))
    })
}

/// Excel quotes a TSV field that holds a TAB or a line break, which then reads as two halves.
fn quoting_cure(shape: Shape, record: &[u8]) -> Option<String> {
    let is_half = |field: &[u8]| opens_quote(field) || closes_quote(field);
    (shape == Shape::Tsv && record.contains(&b'\t') && record.split_str("\t").any(is_half)).then(
        || {
            "if a quoted field holds a TAB or a line break, read the file with --csv -d '\\t'"
                .into()
        },
    )
}

/// For numbers that are written for people rather than for programs.
fn spelling_cure(text: &[u8]) -> Option<String> {
    // No longer one is meant for people, and each guess copies it.
    let text = Some(text.trim_ascii()).filter(|text| text.len() <= 100)?.trim().to_str().ok()?;
    let without = |unwanted: &[char]| is_number(text.replace(unwanted, "").as_bytes());
    let groups_of_three = |mark: char| {
        let whole = text
            .split(['.', ','].into_iter().find(|&other| other != mark).unwrap_or('.'))
            .next()
            .unwrap_or(text);
        whole.contains(mark) && whole.split(mark).skip(1).all(|group| group.len() == 3)
    };
    let cure = if is_number(text.as_bytes()) || !text.contains(|c: char| c.is_ascii_digit()) {
        return None;
    } else if starts_with_date(text.as_bytes()) {
        "it is a date: treat it as text, or give it to mr-map's time()"
    } else if text.parse::<Ipv4Addr>().is_ok() {
        "it is an address: mr-sort orders those by -k FIELD:V"
    } else if text.starts_with("0x") {
        "numbers must be decimal"
    } else if is_ledger_negative(text.as_bytes()) {
        "if it is negative, write it with - in front"
    } else if is_number(text.replace(['D', 'd'], "e").as_bytes()) {
        "if it has Fortran's exponent, write E for D"
    } else if text.starts_with('"') && without(&['"', ',']) {
        "the field is quoted: add --csv -d '\\t'"
    } else if without(&[',']) && groups_of_three(',') && text.matches([',', '.']).count() == 1 {
        "its comma is a thousands separator or a decimal comma: remove it, or write a point"
    } else if [',', '.', ' ', '\'', '\u{a0}', '\u{202f}'].iter().any(|&mark| {
        without(&[mark])
            && groups_of_three(mark)
            && !text.rsplit('.').next().is_some_and(|last| mark != ',' && last.contains(','))
    }) {
        "it has a thousands separator: remove that"
    } else if text.matches(',').count() == 1 && without(&[',', '.', ' ', '\u{a0}', '\u{202f}']) {
        "it has a decimal comma: write a point, and no thousands separator"
    } else if text.contains(['$', '\u{20ac}', '\u{a3}', '\u{a5}', '%'])
        && is_decorated_number(text.as_bytes())
    {
        "it has a currency or percent sign: remove that"
    } else {
        return None;
    };
    Some(cure.into())
}

fn missing_cure(text: &[u8]) -> Option<String> {
    Some(match is_placeholder(text) {
        true => format!(
            "if that means no value, add --missing {}",
            shell_words::quote(&text.trim().to_str_lossy())
        ),
        false => "--skip-bad passes over such lines".into(),
    })
}
