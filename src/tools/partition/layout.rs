//! Which parts there are, and what their files are called.

use std::fmt::Write;
use std::path::PathBuf;

use bstr::ByteSlice;
use md5::{Digest, Md5};

use crate::engine::route::Values;
use crate::record::Names;

/// What Hive calls the folder of the records that have no value.
const NO_VALUE: &str = "__HIVE_DEFAULT_PARTITION__";
/// The most bytes that file systems allow in a name.
const LONGEST_NAME: usize = 255;
const LONGEST_FIELD_NAME: usize = 100;
/// Stands before the digest in a shortened name. No other name has it: `~` is never escaped.
const SHORTENED: &str = "%7E";

pub enum Parts {
    Numbered(u32),
    /// With the name of each field of the value.
    ByValue(Values, Names),
}

pub struct Layout {
    pub parts: Parts,
    /// One for each part, or one for all.
    pub stems: Vec<String>,
    pub suffix: String,
}

impl Layout {
    /// `None` where the data decides.
    pub fn count(&self) -> Option<usize> {
        match self.parts {
            Parts::Numbered(count) => Some(count as usize),
            Parts::ByValue(..) => None,
        }
    }

    /// The parts in the order in which they are shown, once all records have been routed.
    pub fn in_order(&self) -> Vec<u32> {
        match &self.parts {
            Parts::Numbered(count) => (0..*count).collect(),
            Parts::ByValue(values, _) => values.parts(),
        }
    }

    /// A part's file, within the output folder.
    pub fn path(&self, part: u32) -> PathBuf {
        match self.parts {
            Parts::Numbered(_) => format!("{}{}", self.name(part), self.suffix),
            Parts::ByValue(..) => {
                format!("{}/{}-r-00000{}", self.name(part), self.stems[0], self.suffix)
            }
        }
        .into()
    }

    /// What tells a part from the others.
    pub fn name(&self, part: u32) -> String {
        match &self.parts {
            Parts::Numbered(_) => {
                let stem = &self.stems[part as usize % self.stems.len()];
                format!("{stem}-r-{part:05}")
            }
            Parts::ByValue(values, names) => {
                let value = values.value(part);
                let folders = names.iter().zip(value.split_str("\t"));
                let folders = folders.map(|(name, value)| hive_folder(name, value));
                folders.collect::<Vec<_>>().join("/")
            }
        }
    }

    /// Whether a part's name lacks the end of its value.
    pub fn is_shortened(&self, part: u32) -> bool {
        self.count().is_none() && self.name(part).contains(SHORTENED)
    }
}

fn hive_folder(name: &[u8], value: &[u8]) -> String {
    let name = escaped(name, LONGEST_FIELD_NAME);
    // Readers take these words for "no value", unless a letter is escaped.
    let is_reserved = value == NO_VALUE.as_bytes() || value.eq_ignore_ascii_case(b"null");
    match value {
        [] => format!("{name}={NO_VALUE}"),
        [first, rest @ ..] if is_reserved => format!("{name}=%{first:02X}{}", rest.as_bstr()),
        _ => format!("{name}={}", escaped(value, LONGEST_NAME - name.len() - 1)),
    }
}

/// `text` as Hive writes it in a path. Past `longest` bytes, its end gives way to a digest.
fn escaped(text: &[u8], longest: usize) -> String {
    let (mut name, mut kept) = (String::new(), 0);
    for (start, end, character) in text.char_indices() {
        let bytes = &text[start..end];
        let is_special = character.is_ascii_control() || "\"#%'*/:=?\\{[]^".contains(character);
        if is_special || !bytes.is_utf8() {
            for byte in bytes {
                write!(name, "%{byte:02X}").expect("a string takes any text");
            }
        } else {
            name.push(character);
        }
        if name.len() > longest {
            let digest = u128::from_be_bytes(Md5::digest(text).into());
            return format!("{}{SHORTENED}{digest:032x}", &name[..kept]);
        } else if name.len() + SHORTENED.len() + 32 <= longest {
            kept = name.len();
        }
    }
    name
}
