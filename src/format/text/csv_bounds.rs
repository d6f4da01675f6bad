//! Where CSV records end, found without parsing them.

use std::ops::Range;

use bstr::ByteSlice;

use super::BYTE_ORDER_MARK;
use super::csv::{Dialect, closing_quote};

/// A place from which the quotes of `text`, which ends in LF, all stand in pairs, as where only empty
/// fields are quoted.
fn start_of_pairs(text: &[u8]) -> usize {
    const REACH: usize = 256;
    let is_unpaired = |&[a, b, c]: &[u8; 3]| (b == b'"') & ((a == b'"') == (c == b'"'));
    let mut end = text.len();
    while let Some(last) = text[..end].rfind_byte(b'"') {
        end = last.saturating_sub(REACH);
        let windows = text[end.max(1) - 1..last + 2].array_windows();
        if end == 0 || windows.fold(false, |any, it| any | is_unpaired(it)) {
            return last + 1;
        }
    }
    0
}

impl Dialect {
    pub(super) fn first_record_end(self, text: &[u8]) -> Option<usize> {
        self.unquoted(text, 0)
            .find_map(|stretch| Some(stretch.start + text[stretch].find_byte(b'\n')? + 1))
    }

    /// This runs while other workers wait, so it looks only at the last few records if it can.
    pub(super) fn last_record_end(self, mut text: &[u8]) -> Option<usize> {
        loop {
            text = &text[..=text.rfind_byte(b'\n')?];
            // Whether a line ending is within quotes does not change across pairs of them.
            let paired = start_of_pairs(text);
            let head = &text[..=paired + text[paired..].find_byte(b'\n')?];
            let start = self.last_sure_place(head);
            let ends = self
                .unquoted(head, start)
                .filter_map(|stretch| Some(stretch.start + head[stretch].rfind_byte(b'\n')? + 1));
            if let Some(end) = ends.last() {
                return Some(if end == head.len() { text.len() } else { end });
            }
            text = &text[..start];
        }
    }

    /// The last place that is outside quotes whatever came before it. An odd run of quotes in
    /// mid-field either closes a quoted field, or is data in an unquoted one.
    fn last_sure_place(self, mut text: &[u8]) -> usize {
        while let Some(last) = text.rfind_byte(b'"') {
            let run = text[..=last].iter().rev().take_while(|&&byte| byte == b'"').count();
            text = &text[..last + 1 - run];
            if run % 2 == 1 && !self.starts_field(text) {
                return last + 1;
            }
        }
        0
    }

    pub(super) fn starts_field(self, before: &[u8]) -> bool {
        let end = before.iter().rposition(|&byte| !self.is_padding(byte)).map_or(0, |at| at + 1);
        let unmarked = before[..end].strip_suffix(BYTE_ORDER_MARK);
        matches!(unmarked.unwrap_or(&before[..end]), [] | [.., b'\n'])
            || before[end - 1] == self.separator
    }

    /// The stretches of `text` outside quotes, from a `start` that is outside them.
    fn unquoted(self, text: &[u8], start: usize) -> impl Iterator<Item = Range<usize>> {
        let mut next = Some(start);
        std::iter::from_fn(move || {
            let start = next?;
            let quote = text[start..].find_byte(b'"').map(|at| start + at);
            next = quote.and_then(|quote| match self.starts_field(&text[..quote]) {
                true => Some(quote + closing_quote(&text[quote + 1..])? + 2),
                false => Some(quote + 1),
            });
            Some(start..quote.unwrap_or(text.len()))
        })
    }
}
