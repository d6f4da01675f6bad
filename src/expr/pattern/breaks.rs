//! A field holds a line break only as its picture, so a pattern that asks for one must match that.

use crate::format::text::STAND_INS;

/// `source`, with the pictures added to each `\s`, `\n` and `\r`, and taken from each `\S`.
pub fn with_pictures(source: &str) -> String {
    let [tab, feed, cr] = STAND_INS.map(|(_, picture)| picture);
    let (mut widened, mut rest) = (String::new(), source);
    while let Some((before, after)) = rest.split_once('\\') {
        let (code, after) = after.split_at(after.ceil_char_boundary(1));
        let may_bound_range = before.ends_with('-') || after.starts_with('-');
        widened += before;
        match code {
            "s" => widened += &format!(r"[\s{tab}{feed}{cr}]"),
            "S" => widened += &format!(r"[^\s{tab}{feed}{cr}]"),
            "n" if !may_bound_range => widened += &format!(r"[\n{feed}]"),
            "r" if !may_bound_range => widened += &format!(r"[\r{cr}]"),
            _ => widened.extend(["\\", code]),
        }
        rest = after;
    }
    widened + rest
}
