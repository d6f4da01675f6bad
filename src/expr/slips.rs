//! Habits from other languages, and slips of the hand, that would give a wrong result in silence.
//! Each check gives the message.

use std::cmp::Ordering;
use std::net::Ipv4Addr;

use bstr::ByteSlice;
use itertools::Itertools;

use super::Texts;
use super::calendar::codes;
use super::syntax::{Form, Place};
use crate::record::{
    Number, Schema, Span, is_placeholder, notice_unlike_dates, notices, starts_with_date,
};

const MONTH: &str = "%M is the minutes; the month is %m";
const MINUTES: &str = "%m is the month; the minutes are %M";
const WEEKS_YEAR: &str = "%G goes with the week, %V; the year is %Y";

/// In a format for reading or writing.
pub fn in_format(format: &[u8]) -> Option<&'static str> {
    let has = |wanted: &[u8]| codes(format).any(|code| wanted.contains(&code));
    let is_day = |code: &u8| b"Yyd".contains(code);
    let is_misplaced = |(a, b): (u8, u8)| (is_day(&a) && b == b'M') || (a == b'M' && is_day(&b));
    if format.contains_str("%H:%m") {
        Some(MINUTES)
    } else if format.contains_str("%Y-%M")
        || (!has(b"HIkl") && codes(format).tuple_windows().any(is_misplaced))
    {
        Some(MONTH)
    } else if has(b"V") && has(b"Yy") && !has(b"GgFDmbBj") {
        Some("%V goes with the week's year, %G: 2024-12-30 is in week 1 of 2025")
    } else if has(b"Gg") && has(b"mdbBjUW") && !has(b"VYyFD") {
        Some(WEEKS_YEAR)
    } else {
        None
    }
}

/// In a format for reading, where one part would replace another or be taken from 1970.
pub fn in_format_for_reading(format: &[u8]) -> Option<&'static str> {
    let count = |wanted: &[u8]| codes(format).filter(|code| wanted.contains(code)).count();
    let slips = [
        (count(b"mFD") > 1, MINUTES),
        (count(b"MTR") > 1, MONTH),
        (count(b"s") > 0 && count(b"HIM") > 0, "%s counts from 1970; a minute's seconds are %S"),
        (count(b"Gg") > 0 && count(b"VYyF") == 0, WEEKS_YEAR),
        (count(b"Z") > 0, "a zone's letters are ambiguous: write them as they stand, as in UTC"),
        (count(b"Il") > 0 && count(b"pP") == 0, "%I needs %p, for AM or PM; 24 hours are %H"),
    ];
    in_format(format).or(slips.into_iter().find_map(|(is_made, why)| is_made.then_some(why)))
}

/// `[:digit:]` outside brackets is a set of letters.
pub fn in_pattern(source: &str) -> Option<String> {
    const CLASSES: &str =
        "alnum alpha blank cntrl digit graph lower print punct space upper xdigit";
    let (mut depth, mut bytes) = (0usize, source.bytes().enumerate());
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b']' => depth = depth.saturating_sub(1),
            b'[' => {
                let name = source[at..].strip_prefix("[:").and_then(|rest| rest.split_once(":]"));
                if let (0, Some((name, _))) = (depth, name)
                    && CLASSES.split(' ').contains(&name)
                {
                    return Some(format!("bad pattern: write [[:{name}:]]"));
                }
                depth += 1;
            }
            _ => {}
        }
    }
    None
}

/// In a text as it is written. It is only worth a notice, as JSON has such codes as they stand.
pub fn in_text(spelling: &str) -> Option<String> {
    let plain = spelling.replace(r"\\", "");
    let has_code = [(r"\u", 4), (r"\x", 2)].into_iter().any(|(start, len)| {
        let is_code = |rest: &str| rest.bytes().take_while(u8::is_ascii_hexdigit).count() >= len;
        plain.split(start).skip(1).any(is_code)
    });
    has_code.then(|| format!("{spelling} was taken as written: only a /pattern/ reads such codes"))
}

/// In a text that starts as `"C:\temp"` does.
pub fn in_path(spelling: &str) -> Option<String> {
    let [_, b'A'..=b'Z' | b'a'..=b'z', b':', b'\\', folder, next, ..] = *spelling.as_bytes() else {
        return None;
    };
    let plain = spelling.replace(r"\\", "");
    let escape = [r"\t", r"\n", r"\r"].into_iter().find(|escape| plain.contains(escape))?;
    // `"Q:\tWhy"` is rather a label.
    (folder.is_ascii_alphabetic() && next.is_ascii_lowercase())
        .then(|| format!("in {spelling}, {escape} is an escape: in a path, double each backslash"))
}

/// SQL's `"name" = 'al'`, where a field has that name.
pub fn between_texts(sides: [&Form; 2], schema: &Schema) -> Option<String> {
    let [Form::Text(name), Form::Text(_)] = sides else { return None };
    schema.has_name(name).then(|| format!("this is text; for the field, write ${{{name}}}"))
}

/// awk's ways to find what is beyond ASCII. They do work on text that is not UTF-8.
pub fn in_codes(source: &str) -> Option<String> {
    let source = source.to_ascii_lowercase();
    let is_pair = |bytes: &[u8]| {
        matches!(bytes, [b'\\', b'x', b'c'..=b'f', _, b'\\', b'x', b'8' | b'9' | b'a' | b'b'])
    };
    let has_bytes = source.contains(r"\x80-\xff") || source.as_bytes().windows(7).any(is_pair);
    let why = r"in UTF-8 text, a pattern's \xNN is a character; for bytes, write (?-u:\xNN)";
    (has_bytes && !source.contains("(?-u")).then(|| why.into())
}

/// `$Q1-1`, where a field has that whole name. `place` is that of `$Q1`.
pub fn after_field(source: &str, place: &Place, schema: &Schema) -> Option<String> {
    let (onward, len) = (&source.as_bytes()[place.start + 1..], place.len() - 1);
    onward.get(len).filter(|next| b"-+*/%".contains(next))?;
    let name =
        schema.names.iter().flatten().find(|it| it.len() > len + 1 && onward.starts_with(it))?;
    Some(format!("for that field, write ${{{}}}; for arithmetic, add spaces", name.as_bstr()))
}

/// sed's `\1`, for a pattern with so many groups.
pub fn in_replacement(template: &[u8], groups: usize) -> Option<String> {
    let group = (1..=groups.min(9)).find(|group| template.contains_str(format!("\\{group}")))?;
    Some(format!("for a group, write ${group}"))
}

const TRIES: usize = 4096;
/// The spelling of dates shows at once.
const DATE_TRIES: usize = 64;

/// Watches `<` between texts, such as `trim($1)` and `$2`, for a sign that their bytes do not
/// compare as they do.
#[derive(Clone, Copy)]
pub struct OrderWatch {
    minds_numbers: bool,
    /// The pairs that may still be parsed.
    tries: usize,
}

impl OrderWatch {
    pub fn new(is_wanted: bool, minds_numbers: bool) -> Self {
        OrderWatch { minds_numbers, tries: if is_wanted { TRIES } else { 0 } }
    }

    pub fn see(&mut self, left: Texts, right: Texts) {
        for (a, b) in left.iter().zip(right.iter()).take(self.tries) {
            self.tries -= 1;
            if self.tries >= TRIES - DATE_TRIES && notice_unlike_dates(a.bytes(), b.bytes()) {
                return self.tries = 0;
            } else if let Some(why) = self.misorder(a, b) {
                self.tries = 0;
                return notices::add(why.into());
            }
        }
    }

    fn misorder(self, a: Span, b: Span) -> Option<&'static str> {
        let (x, y) = (a.bytes(), b.bytes());
        let differs =
            |order: Option<Ordering>| order.is_some_and(|it| it.is_ne() && it != x.cmp(y));
        let number = |text: Span| Number::parse(text).ok();
        let address = |text: &[u8]| text.to_str().ok()?.parse::<Ipv4Addr>().ok();
        let is_null = |text: &[u8], date: &[u8]| {
            !text.first().is_some_and(u8::is_ascii_digit)
                && is_placeholder(text)
                && starts_with_date(date)
        };
        if self.minds_numbers && differs(number(a).zip(number(b)).map(|(a, b)| a.cmp(&b))) {
            Some(
                "numbers were compared as text, where 10 is below 9: put num() or text() around one side",
            )
        } else if differs(address(x).and_then(|first| Some(first.cmp(&address(y)?)))) {
            Some(
                "addresses were compared as text, where .10 is below .9: compare their part()s as numbers",
            )
        } else {
            (is_null(x, y) || is_null(y, x))
                .then_some("a date was compared with text such as NULL: name that with --missing")
        }
    }
}
