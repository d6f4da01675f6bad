//! What the first lines of the two sides say against the keys and the options.

use std::path::Path;

use anyhow::{Result, bail};
use bstr::ByteSlice;

use super::Join;
use crate::engine::join::LostKey;
use crate::record::{Schema, excerpt, holds_name, notices, split_digits};

const NAMELESS: &str = "field 1, which has no name, like the row numbers that pandas writes";
const SAME_OPTIONS: &str =
    "the input options apply to both sides, so pass one through mr-map first";

/// Names that are keys in other tables, as `word` is in a text and `ID` among the states.
const USUAL_NAMES: [&str; 12] =
    ["code", "id", "item", "key", "label", "name", "tag", "term", "token", "type", "user", "word"];

/// One side, with the fields of its key.
#[derive(Clone, Copy)]
pub struct Keyed<'a> {
    pub schema: &'a Schema,
    pub key: &'a [usize],
}

impl<'a> Keyed<'a> {
    /// Unless the line lacks some of them.
    fn key_in(self, line: &'a [u8]) -> Option<Vec<&'a [u8]>> {
        self.key.iter().map(|&field| line.split_str("\t").nth(field)).collect()
    }

    fn header(self) -> Option<&'a Vec<u8>> {
        self.schema.names.as_ref().map(|_| &self.schema.context.first)
    }

    fn first_key(self) -> Option<Vec<&'a [u8]>> {
        let context = &self.schema.context;
        self.key_in(if self.header().is_some() { context.later.first()? } else { &context.first })
    }
}

/// As `Customer ID` is like `customer_id`.
fn is_spelled_like(name: &[u8], other: &str) -> bool {
    let bare = |name: &str| name.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "");
    bare(&name.to_str_lossy()) == bare(other)
}

/// Both sides are read with the same options, and the keys of one that they do not suit would match
/// nothing. `key` is a field of its `partner`.
pub fn require_same_reading(name: &str, side: &Schema, partner: &Schema, key: usize) -> Result<()> {
    const SEPARATORS: [&str; 4] = [",", ";", "|", "\u{2409}"];
    let (first, key_name) = (&side.context.first, partner.name(key));
    let mut separators =
        SEPARATORS.into_iter().filter(|it| side.width == 1 && first.contains_str(it));
    let one_field = || format!("{name} is read as one field, {}: {SAME_OPTIONS}", excerpt(first));
    if partner.names.is_none() {
        let sample = partner.context.first.split_str("\t").nth(key).unwrap_or_default();
        // A list of keys may have punctuation, as in `Smith, J`.
        let is_prose = first.contains_str(", ") || first.len() < 3;
        if partner.width > 1
            && !is_prose
            && separators.any(|separator| !sample.contains_str(separator))
        {
            notices::add(one_field());
        }
    } else if side.has_name(&key_name.to_str_lossy()) || key_name.is_empty() {
        return Ok(());
    } else if separators.any(|separator| holds_name(first, separator, &key_name)) {
        bail!(one_field());
    } else if side.context.skipped.iter().any(|line| holds_name(line, "\t", &key_name)) {
        bail!(
            "--skip drops the line of {name} that has the name {}: {SAME_OPTIONS}",
            excerpt(&key_name)
        );
    }
    Ok(())
}

/// The keys in those lines of the other side that `-H` or `--skip` took, and that may have been
/// records. `is_named` says that the user knows of its header.
pub fn lost_keys(
    main: Keyed,
    other: Keyed,
    is_named: bool,
    path: &Path,
    skips_bad: bool,
) -> Vec<LostKey> {
    let main_top = main.schema.context.skipped.iter().chain(main.header());
    let main_names = Vec::from_iter(main_top.filter_map(|line| main.key_in(line)));
    let is_name = |key: &[&[u8]]| {
        let is_alike = |(a, b): (&&[u8], &&[u8])| is_spelled_like(a, &b.to_str_lossy());
        main_names.iter().any(|names| names.iter().zip(key).all(is_alike))
            || USUAL_NAMES.iter().any(|name| is_spelled_like(key[0], name))
    };
    let lost = |line: &Vec<u8>, what: &str, cure: &str| {
        let key = other.key_in(line).filter(|key| !is_name(key) && !key[0].is_empty())?;
        let (shown, path) = (excerpt(&key.join(&b'\t')), path.display());
        let why = format!("{shown} is a key of the input, but in {path} it was {what}: {cure}");
        let fields = key.into_iter().map(<[u8]>::to_vec).collect();
        (line.split_str("\t").count() == other.schema.width).then_some(LostKey {
            fields,
            why,
            gets_notice: skips_bad,
        })
    };
    // Above a header, lines are surely titles.
    if let Some(header) = other.header() {
        let cure = "give that a header; or, if it has one, give that name to --with-fields";
        return Vec::from_iter(lost(header, "taken for the header", cure).filter(|_| !is_named));
    }
    let skipped = other.schema.context.skipped.iter();
    skipped.filter_map(|line| lost(line, "dropped by --skip", SAME_OPTIONS)).collect()
}

/// Keys are compared as bytes, so the first on each side should be written alike.
pub fn notice_unlike_keys(main: Keyed, other: Keyed) {
    let (Some(ours), Some(theirs)) = (main.first_key(), other.first_key()) else { return };
    let is_padded = |key: &[u8]| key.trim_ascii().len() < key.len();
    let is_whole =
        |key: &[u8], ending: &[u8]| matches!(split_digits(key), ([_, ..], rest) if rest == ending);
    let is_unlike = |a: &[u8], b: &[u8]| is_whole(a, b".0") && is_whole(b, b"");
    let has_lost_zeros = |a: &[u8], b: &[u8]| {
        let are_whole = is_whole(a, b"") && is_whole(b, b"");
        are_whole && a[0] == b'0' && b[0] != b'0' && b.len() < a.len()
    };
    for (a, b) in ours.into_iter().zip(theirs) {
        let cure = match is_padded(a) != is_padded(b) {
            true => "trim()",
            false if has_lost_zeros(a, b) || has_lost_zeros(b, a) => "round()",
            false if is_unlike(a, b) || is_unlike(b, a) => "round()",
            false => continue,
        };
        let (a, b) = (excerpt(a), excerpt(b));
        notices::add(format!(
            "keys match only if they are written alike, which {a} and {b} are not: {cure} in mr-map mends that"
        ));
    }
}

impl Join {
    /// `is_defaulted` says that nothing chose the other side's key.
    pub(super) fn notice_default_keys(&self, main: Keyed, other: Keyed, is_defaulted: bool) {
        let (main_key, main, other_key, other) =
            (main.key[0], main.schema, other.key[0], other.schema);
        let is_nameless = |side: &Schema| side.width > 1 && side.name(0).is_empty();
        if is_defaulted && is_nameless(other) {
            let other = self.other.display();
            notices::add(format!("the key in {other} is {NAMELESS}: --with-fields chooses"));
        } else if is_defaulted
            && main.names.is_some()
            && let name = main.name(main_key).to_str_lossy().into_owned()
            && let Some(field @ 1..) =
                other.names.iter().flatten().position(|it| is_spelled_like(it, &name))
        {
            let used = other.name(0);
            notices::add(format!(
                "{name} was looked up in {}, field 1 of {}, not in its {}: --with-fields chooses",
                used.as_bstr(),
                self.other.display(),
                other.name(field).as_bstr()
            ));
        }
        if self.fields.is_none() && is_nameless(main) {
            notices::add(format!("the input's key is {NAMELESS}: -f chooses"));
        } else if self.fields.is_none()
            && other.names.is_some()
            && let name = other.name(other_key).to_str_lossy().into_owned()
            && main.find_name(&name).is_ok_and(|field| field > 0)
        {
            notices::add(format!(
                "the input's {}, its field 1, was looked up in {name} of {}: -f chooses the input's \
                 own {name}",
                main.name(0).as_bstr(),
                self.other.display()
            ));
        }
    }
}
