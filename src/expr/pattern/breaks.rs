//! A field holds a line break only as its picture, so a pattern that asks for one must match that.

/// `source`, with the pictures added to each `\s`, `\n` and `\r`, and taken from each `\S`.
pub fn with_pictures(source: &str) -> String {
    let (mut widened, mut rest) = (String::new(), source);
    while let Some((before, after)) = rest.split_once('\\') {
        let (code, after) = after.split_at(after.ceil_char_boundary(1));
        let may_bound_range = before.ends_with('-') || after.starts_with('-');
        widened += before;
        match code {
            "s" => widened += "[\\s\u{2409}\u{240a}\u{240d}]",
            "S" => widened += "[^\\s\u{2409}\u{240a}\u{240d}]",
            "n" if !may_bound_range => widened += "[\\n\u{240a}]",
            "r" if !may_bound_range => widened += "[\\r\u{240d}]",
            _ => widened.extend(["\\", code]),
        }
        rest = after;
    }
    widened + rest
}
