//! Texts that look like dates or times, and whether their bytes compare as they do.

use super::{notices, split_digits};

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

/// Gives a notice, and true, if these are dates or times whose bytes do not compare as they do.
pub fn notice_unlike_dates(a: &[u8], b: &[u8]) -> bool {
    // The mark of `2024-06` or `2024-06-30`, where every part has its full width.
    let mark = |date: &[u8]| match *date {
        [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', _, mark, _, b'0'..=b'9', ref rest @ ..] => {
            matches!(rest, [] | [_, _, b'0'..=b'9', ..]).then_some(mark)
        }
        _ => None,
    };
    // Beside such a date, `15-JAN-24`, `20240115` and Excel's `45306` are dates too; a bare year compares rightly.
    let is_date = |text: &[u8], other: &[u8]| {
        let has_digits = text.iter().filter(|byte| byte.is_ascii_digit()).nth(2).is_some();
        starts_with_date(text) || (mark(other).is_some() && has_digits && text.len() > 4)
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
    } else if zone(a).zip(zone(b)).is_some_and(|(x, y)| x != y) {
        ("times", "for one zone")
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

/// The offset that ends an ISO date and time: its sign, hours and minutes.
fn zone(text: &[u8]) -> Option<[u8; 5]> {
    let time = text.get(11..).filter(|_| clock(text).is_some_and(|(mark, _)| mark.is_some()))?;
    match time[time.iter().position(|byte| b"Z+-".contains(byte))?..] {
        [b'Z'] => Some(*b"+0000"),
        [sign, a, b] => Some([sign, a, b, b'0', b'0']),
        [sign, a, b, c, d] | [sign, a, b, b':', c, d] => Some([sign, a, b, c, d]),
        _ => None,
    }
}
