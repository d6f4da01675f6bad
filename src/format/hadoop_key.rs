//! The `-k` options of Hadoop's KeyFieldBasedPartitioner and KeyFieldBasedComparator, which pick
//! byte ranges of a key.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use memchr::memmem::Finder;

/// One `-k FIELD[.BYTE][nr][,FIELD[.BYTE][nr]]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KeySpec {
    start: Position,
    /// Field 0 is the end of the key; byte 0 is the end of the field.
    end: Position,
    pub numeric: bool,
    pub reverse: bool,
}

/// Both count from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Position {
    field: u32,
    byte: u32,
}

#[derive(Clone, Debug)]
pub struct KeyFields {
    specs: Vec<KeySpec>,
    separator: Finder<'static>,
}

impl KeyFields {
    /// Like Hadoop, passes over words other than `-k…`, `-n`, `-r` and `-nr`. Options without a
    /// `-k` select the whole key.
    pub fn parse(options: &str, separator: &[u8]) -> Result<Self> {
        ensure!(!separator.is_empty(), "the key field separator is empty");
        let mut specs = Vec::new();
        let mut whole_key = KeySpec::parse("1")?;
        let mut words = options.split_ascii_whitespace();
        while let Some(word) = words.next() {
            let spec = match word {
                "-k" => words.next(),
                "-n" | "-r" | "-nr" => {
                    whole_key.add_letters(word);
                    None
                }
                _ => word.strip_prefix("-k"),
            };
            if let Some(spec) = spec {
                specs.push(KeySpec::parse(spec).with_context(|| {
                    format!("-k{spec} is not of the form -kFIELD[.BYTE][nr][,FIELD[.BYTE][nr]]")
                })?);
            }
        }
        for spec in specs.iter_mut().filter(|s| !s.numeric && !s.reverse) {
            (spec.numeric, spec.reverse) = (whole_key.numeric, whole_key.reverse);
        }
        if specs.is_empty() {
            specs.push(whole_key);
        }
        let separator = Finder::new(separator).into_owned();
        Ok(Self { specs, separator })
    }

    /// Never empty.
    pub fn specs(&self) -> &[KeySpec] {
        &self.specs
    }

    /// The bytes of `key` that `spec` selects, or `None` if it starts at or past the key's end.
    pub fn range(&self, spec: &KeySpec, key: &[u8]) -> Option<Range<usize>> {
        let first_field = self.field(key, spec.start.field)?;
        let start = first_field.start + spec.start.byte as usize - 1;
        if start >= key.len() {
            return None;
        }
        let last_field = match spec.end.field {
            0 => None,
            same if same == spec.start.field => Some(first_field),
            other => self.field(key, other),
        };
        let end = match last_field {
            None => key.len(),
            Some(field) if spec.end.byte == 0 => field.end,
            Some(field) => field.start + spec.end.byte as usize,
        };
        Some(start..end.clamp(start, key.len()))
    }

    /// What the partitioner hashes: the range of each spec that has one.
    pub fn selected<'a>(&'a self, key: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        self.specs.iter().filter_map(move |spec| Some(&key[self.range(spec, key)?]))
    }

    /// Where Hadoop takes a field to be, which may be past the key's end. It searches on from the
    /// second byte of each separator yet counts all of it, so longer separators make fields drift.
    fn field(&self, key: &[u8], number: u32) -> Option<Range<usize>> {
        let (mut rest, mut start) = (key, 0);
        for _ in 1..number {
            let length = self.find_separator(rest)?;
            rest = &rest[length + 1..];
            start += length + self.separator.needle().len();
        }
        Some(start..start + self.find_separator(rest).unwrap_or(rest.len()))
    }

    #[inline(always)]
    fn find_separator(&self, text: &[u8]) -> Option<usize> {
        // Most fields end sooner than the library starts.
        let near = match self.separator.needle() {
            [byte] => text.iter().take(16).position(|other| other == byte),
            _ => None,
        };
        near.or_else(|| self.separator.find(text))
    }
}

impl KeySpec {
    fn parse(text: &str) -> Result<Self> {
        let (start, end) = text.split_once(',').unwrap_or((text, "0"));
        let mut spec = Self {
            start: Position::parse(start, 1)?,
            end: Position::parse(end, 0)?,
            ..Self::default()
        };
        ensure!(spec.start.byte > 0, "bytes are counted from 1");
        spec.add_letters(text);
        Ok(spec)
    }

    fn add_letters(&mut self, text: &str) {
        self.numeric |= text.contains('n');
        self.reverse |= text.contains('r');
    }
}

impl Position {
    fn parse(text: &str, default_byte: u32) -> Result<Self> {
        let text = text.trim_end_matches(['n', 'r']);
        let (field, byte) = match text.split_once('.') {
            Some((field, byte)) => (field.parse()?, byte.parse()?),
            None => (text.parse()?, default_byte),
        };
        Ok(Self { field, byte })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn select<'a>(options: &str, separator: &str, key: &'a str) -> Option<&'a str> {
        let fields = KeyFields::parse(options, separator.as_bytes()).unwrap();
        Some(&key[fields.range(&fields.specs()[0], key.as_bytes())?])
    }

    #[test]
    fn ranges() {
        for (options, expected) in [
            ("-k1,1", Some("ab")),
            ("-k 2", Some("cde..f")),
            ("-k1,2", Some("ab.cde")),
            ("-k2.2,2.3", Some("de")),
            ("-k1.2,1.5", Some("b.cd")),
            ("-k3,3", Some("")),
            ("-k2,9", Some("cde..f")),
            ("-k4,4.9", Some("f")),
            ("-k2,1", Some("")),
            ("-k4.2", None),
            ("-k5,5", None),
            ("-r", Some("ab.cde..f")),
        ] {
            assert_eq!(select(options, ".", "ab.cde..f"), expected, "{options}");
        }
        assert_eq!(select("-k2,2", ".", "a."), None);
        assert_eq!(select("-k1,1", ".", ""), None);
    }

    #[test]
    fn long_separators_drift_as_in_hadoop() {
        assert_eq!(select("-k1,1", "::", "a::b::c"), Some("a"));
        assert_eq!(select("-k2,2", "::", "a::b::c"), Some("b:"));
        assert_eq!(select("-k3,3", "::", "a::b::c"), None);
    }

    #[test]
    fn lone_letters_apply_to_specs_without_their_own() {
        let letters = |options| -> Vec<_> {
            let fields = KeyFields::parse(options, b"\t").unwrap();
            fields.specs.iter().map(|s| (s.numeric, s.reverse)).collect()
        };
        assert_eq!(
            letters("-k1,1 -k2r,2 -k3n,3r -n"),
            [(true, false), (false, true), (true, true)]
        );
        assert_eq!(letters("-rn"), [(false, false)]);
    }

    #[test]
    fn missing_ranges_are_not_selected() {
        let fields = KeyFields::parse("-k2,2 -k7,7 -k1,1", b",").unwrap();
        assert_eq!(fields.selected(b"a,b").collect::<Vec<_>>(), [b"b", b"a"]);
    }

    #[test]
    fn bad_specs_are_named() {
        for spec in ["-k1,x", "-k1,2,3", "-k1.0", "-kn", "-k1,", "-k2g"] {
            let error = KeyFields::parse(spec, b"\t").unwrap_err();
            assert!(error.to_string().starts_with(spec), "{error}");
        }
    }
}
