//! The names of fields, and finding a field by its name or number.

use std::collections::HashMap;
use std::sync::OnceLock;

use anyhow::Result;
use bstr::ByteSlice;
use itertools::Itertools;

use super::{excerpt, notices};
use crate::usage;

/// The highest field number that a list may name.
pub const MAX_FIELD: usize = 1_000_000;

pub type Names = Vec<Vec<u8>>;

/// What is known of the fields before the records are read.
#[derive(Clone, Default)]
pub struct Schema {
    pub names: Option<Names>,
    /// The number of fields in the header, or else in the first record.
    pub width: usize,
    /// A header was expected, but the input is empty. Any name will then do: no record has it.
    pub is_void: bool,
    pub context: Context,
    pub index: NameIndex,
}

/// What the first search has learnt of the names, since a list may ask for thousands.
#[derive(Clone, Default)]
pub struct NameIndex {
    /// By their loosely written names.
    fields: OnceLock<HashMap<Vec<u8>, Vec<usize>>>,
    has_number: OnceLock<bool>,
}

/// The lines around the header or the first record, for hints.
#[derive(Clone, Default)]
pub struct Context {
    /// The first few that `--skip` took and the last, as TSV.
    pub skipped: Vec<Vec<u8>>,
    /// The header, or else the first record.
    pub first: Vec<u8>,
    pub is_converted: bool,
    /// The options that would read quotes in this source, where it is not read as CSV.
    pub quoting_options: Option<&'static str>,
    /// The number of the header's line, and the first few lines after it.
    pub header_line: u64,
    pub later: Vec<Vec<u8>>,
    /// The lines at the very top that `--skip` does not count.
    pub uncounted: u64,
    /// That of the first rows, where it leaves it unclear which field a name is for.
    pub row_width: Option<usize>,
    /// The line of the comment just above the header, where it has as many fields.
    pub wide_comment: Option<u64>,
    /// A notice that is needless once a field has been found by its name.
    pub doubt: Option<String>,
    /// Between blanks, the first row has fewer fields than the header, which may be harmless.
    pub has_spare_names: bool,
}

impl Context {
    /// The first line, and that below a header if it has come.
    pub fn top_lines(&self) -> impl Iterator<Item = &Vec<u8>> {
        [&self.first].into_iter().chain(self.later.first())
    }
}

/// Without its letter case and outer spaces.
pub fn loosely(name: &[u8]) -> Vec<u8> {
    name.trim_with(char::is_whitespace).to_lowercase()
}

/// Whether one of the parts of `line` is that name.
pub fn holds_name(line: &[u8], separator: &str, name: &[u8]) -> bool {
    let wanted = loosely(name);
    line.split_str(separator).any(|part| loosely(part).trim_with(|c| c == '"') == wanted)
}

impl Schema {
    pub fn named(names: Names) -> Self {
        Schema { width: names.len(), names: Some(names), ..Schema::default() }
    }

    /// Puts these names in place of the field's, if it has one.
    pub fn rename(&mut self, field: usize, new: impl Iterator<Item = Vec<u8>>) {
        if let Some(names) = self.names.as_mut().filter(|names| field < names.len()) {
            names.splice(field..=field, new);
            self.index = NameIndex::default();
        }
    }

    /// The header's name for a field; failing that, `f` and its number.
    pub fn name(&self, field: usize) -> Vec<u8> {
        let name = self.names.as_ref().and_then(|names| names.get(field));
        name.cloned().unwrap_or_else(|| format!("f{}", field + 1).into_bytes())
    }

    /// The position, from 0, of the field with this number or name.
    pub fn find(&self, field: &str) -> Result<usize> {
        match field.trim().parse::<usize>() {
            // A number past the last field can only mean a name, such as a year.
            Ok(number) if (number == 0 || number > self.width) && self.has_name(field) => {
                self.find_name(field)
            }
            Ok(0) => usage!("fields are numbered from 1"),
            Ok(number) if number > MAX_FIELD => usage!("field numbers go up to {MAX_FIELD}"),
            // The key, by convention and by default.
            Ok(1) => Ok(0),
            Ok(number) => {
                if self.has_number_for_name()
                    && let [named] = self.matches(field)[..]
                    && named != number - 1
                {
                    notices::add(format!(
                        "{number} was taken for a position; the field named {number} is field {}",
                        named + 1
                    ));
                }
                Ok(number - 1)
            }
            Err(_) => self.find_name(field),
        }
    }

    /// The position of the field with this name: exactly, else ignoring case and outer spaces.
    pub fn find_name(&self, name: &str) -> Result<usize> {
        match self.matches(name)[..] {
            [_] if let Some(why) = self.misfit() => usage!("{why}"),
            [field] => {
                self.context.doubt.iter().for_each(|notice| notices::withdraw(notice));
                Ok(field)
            }
            [] if self.is_void => Ok(0),
            [] => usage!("no field is named {name:?}: {}", self.why_unknown(name)),
            ref fields => {
                let numbers = fields.iter().map(|field| field + 1).join(" and ");
                usage!("fields {numbers} are each named {name:?}: give the number")
            }
        }
    }

    /// See [`Context::row_width`].
    pub fn misfit(&self) -> Option<String> {
        let (names, fields) = (self.width, self.context.row_width?);
        let cure = match fields > names {
            true => ", as where R writes row names: add the missing name".into(),
            false => format!(": remove its {}", excerpt(&self.name(0))),
        };
        Some(format!(
            "the header has {names} names, but the rows have {fields} fields{cure}, or give fields by number"
        ))
    }

    pub fn has_name(&self, name: &str) -> bool {
        !self.matches(name).is_empty()
    }

    fn has_number_for_name(&self) -> bool {
        let is_number =
            |name: &Vec<u8>| name.chars().all(|c| c.is_ascii_digit() || c.is_whitespace());
        *self.index.has_number.get_or_init(|| self.names.iter().flatten().any(is_number))
    }

    fn matches(&self, name: &str) -> Vec<usize> {
        let Some(names) = &self.names else { return Vec::new() };
        let index = self
            .index
            .fields
            .get_or_init(|| names.iter().map(|it| loosely(it)).zip(0..).into_group_map());
        let alike = index.get(&loosely(name.as_bytes())).cloned().unwrap_or_default();
        let exact =
            alike.iter().copied().filter(|&field| names[field] == name.as_bytes()).collect_vec();
        if exact.is_empty() { alike } else { exact }
    }

    fn why_unknown(&self, name: &str) -> String {
        let Some(names) = &self.names else {
            return "if the first line names the fields, add -H".into();
        };
        if name.contains(',') && name.split(',').all(|part| self.has_name(part)) {
            return "one field goes here, not a list (-k repeats)".into();
        }
        let holds_name =
            |line: &[u8], separator: &str| holds_name(line, separator, name.as_bytes());
        let Context { header_line, later, uncounted, .. } = &self.context;
        if let Some(index) = later.iter().position(|line| holds_name(line, "\t")) {
            let above = header_line + index as u64;
            let skipped = above - uncounted;
            return format!("line {} looks like the header: add --skip {skipped}", above + 1);
        }
        let header = names.join(&b'\t');
        if !header.is_utf8() && !name.is_ascii() {
            return "the header is not UTF-8: convert the file with iconv, or give the number"
                .into();
        }
        if let Some(options) = self.context.quoting_options.filter(|_| holds_name(&header, "\t")) {
            return format!("the names are quoted: add {options}");
        }
        let cures = [
            (",", "the header has commas: add --csv"),
            (";", "the header has semicolons: add --csv -d ';'"),
            ("|", "the header has bars: add -d '|'"),
            ("\x01", "the header has Ctrl-A between its names: add -d '\\001'"),
            (" ", "the header has spaces between its names: add -w"),
        ];
        match cures.iter().find(|(separator, _)| holds_name(&header, separator)) {
            Some((_, cure)) if names.len() == 1 => (*cure).into(),
            _ => format!(
                "the header has {}",
                names.iter().take(40).map(|name| excerpt(name)).join(", ")
            ),
        }
    }
}
