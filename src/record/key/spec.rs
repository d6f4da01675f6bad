//! The syntax of `-k`: GNU's `F[.C][FLAGS][,F[.C][FLAGS]]`, and `FIELD:FLAGS`.

use std::str::FromStr;

use anyhow::Result;

use super::{Bound, Key, Kind};
use crate::record::{Schema, Usage};
use crate::usage;

/// The ordering options, given for all keys or as letters on one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct KeyFlags {
    skips_start_blanks: bool,
    skips_end_blanks: bool,
    kind: Kind,
    folds_case: bool,
    is_reversed: bool,
}

impl FromStr for KeyFlags {
    type Err = Usage;

    fn from_str(letters: &str) -> Result<Self, Usage> {
        let mut flags = KeyFlags::default();
        let skips_blanks = flags.add(letters)?;
        Ok(KeyFlags { skips_start_blanks: skips_blanks, skips_end_blanks: skips_blanks, ..flags })
    }
}

impl KeyFlags {
    /// Takes in every letter but `b`, which belongs to one end of a key; true if it was there.
    fn add(&mut self, letters: &str) -> Result<bool, Usage> {
        for letter in letters.chars() {
            let kind = match letter {
                'n' => Kind::Numeric,
                'g' => Kind::General,
                'h' => Kind::Human,
                'V' => Kind::Version,
                'b' | 'f' | 'r' => continue,
                _ => usage!("{letter:?} is not an ordering that we have; those are b f g h n r V"),
            };
            if self.kind != Kind::Text && self.kind != kind {
                usage!("a key takes only one of the orderings g h n V");
            }
            self.kind = kind;
        }
        self.folds_case |= letters.contains('f');
        self.is_reversed |= letters.contains('r');
        Ok(letters.contains('b'))
    }

    /// The whole line as a key; `None` if plain byte order, or its reverse, is all that is asked.
    pub fn whole_line(self) -> Option<Key> {
        let is_plain = KeyFlags { is_reversed: false, ..self } == KeyFlags::default();
        (!is_plain).then(|| self.key(Bound::default(), None))
    }

    fn key(self, start: Bound, end: Option<Bound>) -> Key {
        Key {
            start: Bound { skips_blanks: self.skips_start_blanks, ..start },
            end: end.map(|end| Bound { skips_blanks: self.skips_end_blanks, ..end }),
            kind: self.kind,
            folds_case: self.folds_case,
            is_reversed: self.is_reversed,
            is_strict: false,
        }
    }
}

#[derive(Clone, Debug)]
enum Extent {
    Between(Bound, Option<Bound>),
    Field(String),
}

/// One `-k` option, before field names are known.
#[derive(Clone, Debug)]
pub struct KeyDef {
    extent: Extent,
    flags: KeyFlags,
}

/// Splits `F[.C][FLAGS]`.
fn parse_position(text: &str) -> Result<(usize, Option<usize>, &str), Usage> {
    fn split_count(text: &str) -> Result<(usize, &str), Usage> {
        let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        if digits.is_empty() {
            usage!("a key looks like 2,2nr or 1.3,1.5 or salary:nr");
        }
        Ok((digits.parse::<u32>().unwrap_or(u32::MAX) as usize, rest))
    }
    let (field, rest) = split_count(text)?;
    let Some(field) = field.checked_sub(1) else { usage!("fields are numbered from 1") };
    match rest.strip_prefix('.') {
        Some(rest) => split_count(rest).map(|(bytes, letters)| (field, Some(bytes), letters)),
        None => Ok((field, None, rest)),
    }
}

impl FromStr for KeyDef {
    type Err = Usage;

    fn from_str(text: &str) -> Result<Self, Usage> {
        let is_name = !text.is_empty() && !text.starts_with(|first: char| first.is_ascii_digit());
        if let Some((field, letters)) = text.rsplit_once(':').or(is_name.then_some((text, ""))) {
            return Ok(KeyDef { extent: Extent::Field(field.into()), flags: letters.parse()? });
        }
        let mut flags = KeyFlags::default();
        let (start, end) =
            text.split_once(',').map_or((text, None), |(start, end)| (start, Some(end)));
        let (field, bytes, letters) = parse_position(start)?;
        let Some(bytes) = bytes.unwrap_or(1).checked_sub(1) else {
            usage!("characters are numbered from 1")
        };
        flags.skips_start_blanks = flags.add(letters)?;
        let start = Bound { field, bytes, skips_blanks: false };
        let end = end.map(|end| {
            let (field, bytes, letters) = parse_position(end)?;
            flags.skips_end_blanks = flags.add(letters)?;
            Ok(Bound { field, bytes: bytes.unwrap_or(0), skips_blanks: false })
        });
        Ok(KeyDef { extent: Extent::Between(start, end.transpose()?), flags })
    }
}

impl KeyDef {
    /// Whether it is in our own syntax, and has letters that keep out a `global` direction or kind.
    pub fn ignores(&self, global: KeyFlags) -> bool {
        let KeyFlags { is_reversed, kind, .. } = self.flags;
        let lacks = (global.is_reversed && !is_reversed)
            || (global.kind != Kind::Text && kind == Kind::Text);
        lacks && matches!(self.extent, Extent::Field(_)) && self.flags != KeyFlags::default()
    }

    /// A key with no letters of its own takes the `global` ones.
    pub fn resolve(&self, schema: &Schema, global: KeyFlags) -> Result<Key> {
        let flags = if self.flags == KeyFlags::default() { global } else { self.flags };
        Ok(match &self.extent {
            Extent::Between(start, end) => flags.key(*start, *end),
            Extent::Field(field) => {
                let bound = Bound { field: schema.find(field)?, ..Bound::default() };
                Key { is_strict: true, ..flags.key(bound, Some(bound)) }
            }
        })
    }
}

/// In GNU's syntax, which reads back as the same key.
impl std::fmt::Display for Key {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let letter = |is_set: bool, letter| if is_set { letter } else { "" };
        let ends = [("", Some(self.start), 1), (",", self.end, 0)];
        for (mark, bound, first_byte) in ends {
            let Some(bound) = bound else { continue };
            write!(formatter, "{mark}{}", bound.field + 1)?;
            if bound.bytes > 0 {
                write!(formatter, ".{}", bound.bytes + first_byte)?;
            }
            formatter.write_str(letter(bound.skips_blanks, "b"))?;
        }
        let kind = match self.kind {
            Kind::Text => "",
            Kind::Numeric => "n",
            Kind::General => "g",
            Kind::Human => "h",
            Kind::Version => "V",
        };
        let (fold, reverse) = (letter(self.folds_case, "f"), letter(self.is_reversed, "r"));
        write!(formatter, "{kind}{fold}{reverse}")
    }
}
