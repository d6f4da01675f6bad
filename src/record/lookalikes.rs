//! Texts that people take for numbers, or that would pass for arithmetic.

use bstr::ByteSlice;
use itertools::Itertools;

use super::{Number, is_number};

/// Whether it would be a number without separators of thousands, currency signs and the like.
pub fn is_decorated_number(text: &[u8]) -> bool {
    const MARKS: &str = ", '_\u{a0}\u{202f}$\u{20ac}\u{a3}\u{a5}%";
    let plain = String::from_utf8_lossy(text).replace(|mark| MARKS.contains(mark), "");
    is_number(plain.as_bytes())
}

/// What programs and statistics offices write where there is no value.
pub fn is_placeholder(text: &[u8]) -> bool {
    const WORDS: [&str; 15] = [
        "na", "n/a", "#n/a", "nan", "null", "none", "nil", "\\n", "(x)", "#div/0!", "#value!",
        "#ref!", "#name?", "#num!", "#null!",
    ];
    if text.first().is_some_and(u8::is_ascii_digit) {
        return false;
    }
    let text = text.trim();
    WORDS.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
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

/// Unlike our numbers, also `inf` and `nan`.
pub fn is_double(text: &[u8]) -> bool {
    text.to_str().is_ok_and(|text| text.parse::<f64>().is_ok())
}

/// A decorated number; one with a multiple, as in `30k`; `inf`; a formula such as `10*1024`;
/// and the nothing that an unset shell variable leaves.
pub fn is_meant_as_number(text: &[u8]) -> bool {
    let is_term = |term: &[u8]| is_decorated_number(without_multiple(term).unwrap_or(term));
    text.trim_ascii().is_empty()
        || is_double(text)
        || text.split(|byte| b"*^".contains(byte)).all(is_term)
}

/// What stands before a last `k`, `M`, `GB`, `TiB` or the like.
pub fn without_multiple(text: &[u8]) -> Option<&[u8]> {
    let text = text.strip_suffix(b"iB").or(text.strip_suffix(b"B")).unwrap_or(text);
    text.split_last().filter(|(last, _)| b"kKMGT".contains(last)).map(|(_, rest)| rest)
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
    // `0 7` is rather an edge of a graph.
    let is_edge = names.len() == 2 && numbers.last().is_some_and(|last| *last != 1.into());
    !(numbers.iter().all(is_year) || is_series && (is_named || numbers[0].is_zero() && !is_edge))
}
