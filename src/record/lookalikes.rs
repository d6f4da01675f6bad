//! Texts that people take for numbers, or that would pass for arithmetic.

use super::is_number;

/// Whether it would be a number without separators of thousands, currency signs and the like.
pub fn is_decorated_number(text: &[u8]) -> bool {
    const MARKS: &str = ", '_\u{a0}\u{202f}$\u{20ac}\u{a3}\u{a5}%";
    let plain = String::from_utf8_lossy(text).replace(|mark| MARKS.contains(mark), "");
    is_number(plain.as_bytes())
}

/// Such as `2024-06-30`, `2024-06` or `6/30/2024`.
pub fn starts_with_date(text: &[u8]) -> bool {
    let is_year = |part: &[u8]| matches!(part, [b'1', b'9', _, _] | [b'2', b'0', _, _]);
    let is_short = |part: &[u8]| matches!(part, [_] | [..=b'3', _]);
    b"-/".iter().any(|mark| {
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
