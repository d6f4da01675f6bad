//! Joining the outputs of commands that were each given the header.

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use crate::record::{Names, excerpt, is_number};

/// Succeeds if `line`, a later command's first, can be dropped as a copy of the first command's.
pub fn require_repeated_header(header: &[u8], line: &[u8], given: Option<&Names>) -> Result<()> {
    const CURE: &str = "--drop-header gives them none and expects none";
    let (shown, other) = (excerpt(header.trim_ascii_end()), excerpt(line.trim_ascii_end()));
    ensure!(
        header == line,
        "with -H each command must print the same header first, but one printed {shown} and \
         another {other}; {CURE}"
    );
    // Two runs of `wc -l` may agree by chance.
    let is_result = |word: &[u8]| {
        is_number(word) && !given.into_iter().flatten().any(|name| name.trim() == word)
    };
    ensure!(
        !line.fields().all(is_result),
        "with -H each command must print a header first, but {shown} has no names; {CURE}"
    );
    Ok(())
}
