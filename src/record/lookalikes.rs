//! Texts that people take for numbers, or that would pass for arithmetic.

use bstr::ByteSlice;
use itertools::Itertools;

use super::{Number, is_number, notices, split_digits};

/// Whether it would be a number without separators of thousands, currency signs and the like.
pub fn is_decorated_number(text: &[u8]) -> bool {
    const MARKS: &str = ", '_\u{a0}\u{202f}$\u{20ac}\u{a3}\u{a5}%";
    let plain = String::from_utf8_lossy(text).replace(|mark| MARKS.contains(mark), "");
    is_number(plain.as_bytes())
}

/// What programs and statistics offices write where there is no value.
pub fn is_placeholder(text: &[u8]) -> bool {
    const WORDS: &str =
        "na n/a #n/a nan null none nil \\n (x) #div/0! #value! #ref! #name? #num! #null!";
    let text = text.trim();
    WORDS.split(' ').any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
        || (!text.is_empty() && text.find_not_byteset("-.:?*").is_none())
}

/// Such as `(75.00)`, `75-`, `75 DR`, or one with a typographer's minus.
pub fn is_ledger_negative(text: &[u8]) -> bool {
    let text = text.trim_ascii();
    let amount = text.strip_prefix(b"(").and_then(|it| it.strip_suffix(b")"));
    let amount = amount.or(text.strip_suffix(b"-")).or(text.strip_suffix(b"DR"));
    amount.or(text.strip_prefix("\u{2212}".as_bytes())).is_some_and(is_decorated_number)
}

/// Whether it has digits or multiples that are not ASCII, as `１０` and `3万` have.
pub fn has_foreign_numeral(text: &[u8]) -> bool {
    let is_digit = |c: char| matches!(c, '０'..='９' | '\u{660}'..='\u{669}');
    let is_multiple = |(a, b): (char, char)| a.is_ascii_digit() && "千万萬億亿".contains(b);
    !text.is_ascii()
        && (text.chars().any(is_digit) || text.chars().tuple_windows().any(is_multiple))
}

fn is_year(part: &[u8]) -> bool {
    matches!(part, [b'1', b'9', _, _] | [b'2', b'0', _, _])
}

/// Such as `2024-06-30`, `2024-06` or `6/30/2024`.
pub fn starts_with_date(text: &[u8]) -> bool {
    let is_short = |part: &[u8]| matches!(part, [_] | [..=b'3', _]);
    b"-/.".iter().any(|mark| {
        let len = text.iter().take_while(|byte| byte.is_ascii_digit() || *byte == mark).count();
        let parts: Vec<&[u8]> = text[..len].splitn(4, |byte| byte == mark).collect();
        match parts[..] {
            [first, middle, last] if is_short(middle) => {
                is_year(first) && is_short(last) || is_short(first) && is_year(last)
            }
            [year, [b'0', _] | [b'1', ..=b'2']] => is_year(year) && *mark == b'-',
            _ => false,
        }
    })
}

/// Also one with a multiple, as in `30k`, and the nothing that an unset shell variable leaves.
pub fn is_meant_as_number(text: &[u8]) -> bool {
    text.trim_ascii().is_empty() || is_decorated_number(without_multiple(text).unwrap_or(text))
}

/// What stands before a last `k`, `M`, `GB`, `TiB` or the like.
pub fn without_multiple(text: &[u8]) -> Option<&[u8]> {
    let text = text.strip_suffix(b"iB").or(text.strip_suffix(b"B")).unwrap_or(text);
    text.split_last().filter(|(last, _)| b"kKMGT".contains(last)).map(|(_, rest)| rest)
}

/// Gives a notice, and true, if these are dates or times whose bytes do not compare as they do.
pub fn notice_unlike_dates(a: &[u8], b: &[u8]) -> bool {
    // The mark of `2024-06` or `2024-06-30`, where every part has its full width.
    let mark = |date: &[u8]| match *date {
        [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', _, mark, _, b'0'..=b'9', ref rest @ ..] => {
            matches!(rest, [] | [_, _, b'0'..=b'9', ..]).then_some(mark)
        }
        _ => None,
    };
    // Beside such a date, `15-JAN-24` and `20240115` are dates too; a bare year compares rightly.
    let is_date = |text: &[u8], other: &[u8]| {
        let has_digits = text.iter().filter(|byte| byte.is_ascii_digit()).nth(2).is_some();
        starts_with_date(text) || (mark(other).is_some() && has_digits && text.len() > 5)
    };
    let (what, model) = if (mark(a).is_none() || mark(a) != mark(b))
        && (is_date(a, b) && starts_with_date(b) || is_date(b, a) && starts_with_date(a))
        || has_unpadded_part(a, b)
        || has_unpadded_part(b, a)
    {
        ("dates", "as 2024-06-30")
    } else if clock(a)
        .zip(clock(b))
        .is_some_and(|(x, y)| x != y || a.ends_with(b"M") && b.ends_with(b"M"))
    {
        ("times", "alike, with leading zeros and 24 hours")
    } else {
        return false;
    };
    notices::add(format!(
        "{what} were compared as text, which is right only if all are written {model}: \
         read them with mr-map's time()"
    ));
    true
}

/// Whether `date` starts as `other` does, with a year and a mark, and then has a month of one digit.
fn has_unpadded_part(date: &[u8], other: &[u8]) -> bool {
    ["/", "-", "年", "년 "].into_iter().any(|mark| {
        let month = |text: &'_ [u8]| {
            let rest = text.split_at_checked(4).filter(|(year, _)| is_year(year))?.1;
            Some(split_digits(rest.strip_prefix(mark.as_bytes())?).0.len())
        };
        matches!((month(date), month(other)), (Some(1), Some(2)))
    })
}

/// How a time of day is written: what parts it from an ISO date, and the digits of its hour.
fn clock(text: &[u8]) -> Option<(Option<u8>, usize)> {
    let (mark, time) = match text.get(10..) {
        Some([mark @ (b' ' | b'T'), time @ ..]) if starts_with_date(text) => (Some(*mark), time),
        _ => (None, text),
    };
    let (hour, rest) = split_digits(time);
    let has_minutes = rest.strip_prefix(b":").is_some_and(|rest| split_digits(rest).0.len() == 2);
    (has_minutes && matches!(hour.len(), 1 | 2)).then_some((mark, hour.len()))
}

/// Whether a supposed header has a number for a name, other than years or a rising series.
pub fn seems_record(names: &[Vec<u8>]) -> bool {
    let numbers =
        Vec::from_iter(names.iter().filter_map(|name| Number::parse(name[..].into()).ok()));
    let is_year =
        |number: &Number| number.to_integer().is_some_and(|it| (1800..2200).contains(&it));
    let is_series = numbers.len() > 1 && numbers.is_sorted_by(|a, b| a < b);
    // In `1 11869 14409`, nothing names the rows, and the steps differ.
    let is_regular = numbers.array_windows().map(|[a, b]| b - a).all_equal();
    let is_named = numbers.len() > 2 && (is_regular || !is_number(&names[0]));
    !(numbers.iter().all(is_year) || is_series && (is_named || numbers[0].is_zero()))
}
