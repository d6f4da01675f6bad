//! Parts of a time with nothing between them, as in `%H%M`. The library takes `130` for 13:00.

use jiff::fmt::strtime::BrokenDownTime;

use crate::record::{excerpt, split_digits};

#[derive(Clone, Copy)]
struct Part {
    digits: usize,
    is_unpadded: bool,
}

/// The one part that never lacks a zero.
const YEAR: usize = 4;

#[derive(Clone)]
pub struct DigitRun {
    /// In the format.
    start: usize,
    parts: Vec<Part>,
}

/// The code that starts `format`, and what follows it.
fn split_part(format: &[u8]) -> Option<(Part, &[u8])> {
    let ([b'%', b'-' | b'_' | b'0', code, rest @ ..] | [b'%', code, rest @ ..]) = format else {
        return None;
    };
    let digits = match code {
        b'Y' | b'G' => YEAR,
        b'j' => 3,
        _ => b"ygmdeHIklMSUVW".contains(code).then_some(2)?,
    };
    Some((Part { digits, is_unpadded: format[1] == b'-' }, rest))
}

pub fn digit_runs(format: &[u8]) -> Vec<DigitRun> {
    let (mut runs, mut rest) = (Vec::new(), format);
    while !rest.is_empty() {
        let (start, mut parts) = (format.len() - rest.len(), Vec::new());
        while let Some((part, later)) = split_part(rest) {
            parts.push(part);
            rest = later;
        }
        match parts.len() {
            0 => rest = rest.strip_prefix(b"%%").unwrap_or(&rest[1..]),
            1 => {}
            _ => runs.push(DigitRun { start, parts }),
        }
    }
    runs
}

impl DigitRun {
    /// Whether digits that stand together are too few, and a part before the last may be the short one.
    fn is_ambiguous_in(&self, text: &[u8]) -> bool {
        let is_told = self.parts.iter().any(|part| part.is_unpadded);
        let (mut digits, mut rest, mut may_be_short) = (&text[..0], text, false);
        for part in &self.parts {
            if digits.is_empty() {
                let gap = rest.iter().take_while(|byte| !byte.is_ascii_digit()).count();
                ((digits, rest), may_be_short) = (split_digits(&rest[gap..]), false);
            }
            if digits.len() < part.digits && may_be_short {
                return true;
            }
            digits = &digits[part.digits.min(digits.len())..];
            may_be_short |= part.digits != YEAR && (part.is_unpadded || !is_told);
        }
        false
    }
}

/// For a `text` that the library has read in this `format`, which has these `runs`.
pub fn require_zeros(text: &[u8], format: &[u8], runs: &[DigitRun]) -> Result<(), String> {
    let is_ambiguous = |run: &DigitRun| {
        let before = BrokenDownTime::parse_prefix(&format[..run.start], text);
        run.is_ambiguous_in(&text[before.map_or(0, |(_, len)| len)..])
    };
    if runs.iter().any(is_ambiguous) {
        let (text, format) = (excerpt(text), excerpt(format));
        return Err(format!(
            "{text} lacks a leading zero, which {format} needs to tell its parts apart"
        ));
    }
    Ok(())
}
