//! Regular expressions that read UTF-8 by characters and any other text by bytes.

use regex::bytes::{Regex, RegexBuilder};

/// In Unicode mode `.` and `[^,]` refuse a byte that is not UTF-8, so a Latin-1 line would
/// silently fail to match. Byte mode is for those lines, and is also the faster one for ASCII.
#[derive(Clone, Debug)]
pub struct Pattern {
    by_characters: Regex,
    /// Absent where the pattern needs Unicode, as `\p{Greek}` does.
    by_bytes: Option<Regex>,
}

impl Pattern {
    pub fn new(source: &str) -> Result<Self, String> {
        let by_characters = Regex::new(source).map_err(|error| {
            // The last line has the reason; the others repeat the pattern.
            let error = error.to_string();
            let reason = error.lines().next_back().unwrap_or_default();
            format!("bad pattern: {}", reason.trim_start_matches("error: "))
        })?;
        Ok(Pattern {
            by_characters,
            by_bytes: RegexBuilder::new(source).unicode(false).build().ok(),
        })
    }

    /// The form that suits `text`.
    #[inline]
    pub fn regex_for(&self, text: &[u8]) -> &Regex {
        match &self.by_bytes {
            Some(by_bytes) if super::strings::wide(text).is_none() => by_bytes,
            _ => &self.by_characters,
        }
    }

    /// For what both forms share: the source and the groups.
    pub fn regex(&self) -> &Regex {
        &self.by_characters
    }

    #[inline]
    pub fn is_match(&self, text: &[u8]) -> bool {
        self.regex_for(text).is_match(text)
    }
}
