//! A group's line of output while it is written, and the text of states.

use anyhow::{Result, ensure};

use super::giant::Giant;
use super::plan::{Form, Plan};
use crate::record::{Buffer, Span};

/// The state of a summary that has seen nothing.
pub const EMPTY_STATE: &[u8] = b"-";
/// Starts a state that holds values, which commas separate.
pub const VALUES_MARK: u8 = b'=';
/// Past this a state goes on in another line, so that merging it needs little memory.
const LONGEST_STATE: usize = 256 << 10;
/// A line is handed on in pieces of about this size.
const PIECE: usize = 64 << 10;

pub struct Line<'a> {
    pub out: &'a mut Buffer,
    pub plan: &'a Plan,
    pub key: Span<'a>,
    /// Holds the group's lists, where the table does not.
    pub giant: Option<&'a Giant>,
    /// May take what is in `out`.
    pub drain: &'a mut (dyn FnMut(&mut Buffer) -> Result<()> + Send),
    /// The index of the summary that is being written.
    pub summary: usize,
}

impl Line<'_> {
    #[inline(always)]
    pub fn start(&mut self) {
        let request = &self.plan.request;
        if !request.key.is_empty() {
            self.out.put_then(self.key, b'\t');
        }
        if request.writes == Form::States {
            self.out.put_then(request.signature[..].into(), b'\t');
        }
    }

    /// To be called now and then while something long is written.
    #[inline(always)]
    pub fn relieve(&mut self) -> Result<()> {
        if self.out.len() >= PIECE { (self.drain)(self.out) } else { Ok(()) }
    }

    #[inline(always)]
    pub fn put_count(&mut self, count: u64) -> Result<()> {
        self.out.put_integer(checked_count(count)?);
        Ok(())
    }

    /// Starts a state that counts its values.
    pub fn put_count_state(&mut self, count: u64) -> Result<()> {
        if count > 0 {
            return self.put_count(count);
        }
        self.out.append(EMPTY_STATE);
        Ok(())
    }

    /// Adds a value to a state, of which `written` bytes are in this line so far.
    pub fn put_state_value(
        &mut self,
        count: Option<u64>,
        value: &[u8],
        written: &mut usize,
    ) -> Result<()> {
        if *written >= LONGEST_STATE {
            self.break_state();
            *written = 0;
        }
        let start = self.out.len();
        self.out.push(if *written == 0 { VALUES_MARK } else { b',' });
        if let Some(count) = count {
            self.put_count(count)?;
            self.out.push(b'*');
        }
        escape(value, self.out);
        *written += self.out.len() - start;
        self.relieve()
    }

    /// Ends the line, and starts another with the same key and nothing in the earlier states.
    fn break_state(&mut self) {
        self.out.push(b'\t');
        for _ in self.summary + 1..self.plan.state_of.len() {
            self.out.put_then(EMPTY_STATE.into(), b'\t');
        }
        self.out.end_line();
        self.start();
        for _ in 0..self.summary {
            self.out.put_then(EMPTY_STATE.into(), b'\t');
        }
    }
}

/// Counts saturate as they are added up, which only made-up states can bring about.
#[inline(always)]
pub fn checked_count(count: u64) -> Result<i64> {
    ensure!(count <= i64::MAX as u64, "the states of one key count more than {} records", i64::MAX);
    Ok(count as i64)
}

/// Whether `checked_count` takes them all.
#[inline(always)]
pub fn are_printable(counts: impl Iterator<Item = u64>) -> bool {
    i64::try_from(counts.fold(0, |all, count| all | count)).is_ok()
}

/// A count in a state: digits, and not zero.
pub fn parse_count(text: &[u8]) -> Option<u64> {
    let digit = |count: i64, byte: &u8| {
        let digit = char::from(*byte).to_digit(10)?;
        count.checked_mul(10)?.checked_add(digit.into())
    };
    let count = text.iter().try_fold(0, digit)?;
    (count > 0).then_some(count as u64)
}

/// Writes commas, percent signs and control characters as `%XX`.
pub fn escape(value: &[u8], out: &mut Buffer) {
    for &byte in value {
        if byte < b' ' || byte == b',' || byte == b'%' {
            let digit = |nibble: u8| b"0123456789ABCDEF"[usize::from(nibble)];
            out.append(&[b'%', digit(byte >> 4), digit(byte & 15)]);
        } else {
            out.push(byte);
        }
    }
}

/// Replaces the contents of `out`. `None` for what `escape` cannot have made.
pub fn unescape(mut text: &[u8], out: &mut Buffer) -> Option<()> {
    out.clear();
    while let Some((&byte, rest)) = text.split_first() {
        text = rest;
        out.push(match byte {
            b'%' => {
                let (digits, rest) = text.split_first_chunk::<2>()?;
                let [high, low] = digits.map(|digit| char::from(digit).to_digit(16));
                text = rest;
                Some((high? << 4 | low?) as u8).filter(|&byte| byte != b'\n')?
            }
            b',' => return None,
            _ => byte,
        });
    }
    Some(())
}
