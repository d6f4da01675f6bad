//! Bad records, as noted while a block is worked on. The input layer reports them.

use bstr::ByteSlice;

use super::Row;

#[derive(Debug, Clone, PartialEq)]
pub enum Problem {
    /// The record has only `width` fields.
    Absent {
        width: usize,
    },
    NotANumber(Vec<u8>),
    /// A finished phrase, such as "division by zero".
    Other(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Fault {
    /// Counted from 0 at the block's start.
    pub line: u32,
    /// Counted from 0.
    pub field: Option<usize>,
    pub problem: Problem,
}

/// The bad records of one block.
#[derive(Default)]
pub struct Faults(Vec<Fault>);

impl Faults {
    #[cold]
    pub fn add(&mut self, row: Row, field: Option<usize>, problem: Problem) {
        self.add_line(row.line, field, problem);
    }

    #[cold]
    pub fn add_line(&mut self, line: u32, field: Option<usize>, problem: Problem) {
        self.0.push(Fault { line, field, problem });
    }

    /// One fault for all that follows from this line on.
    pub fn replace_from(&mut self, line: u32, problem: Problem) {
        self.0.retain(|fault| fault.line < line);
        self.add_line(line, None, problem);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The first fault of each bad line, in line order.
    pub fn in_order(&mut self) -> &[Fault] {
        self.0.sort_by_key(|fault| fault.line);
        self.0.dedup_by_key(|fault| fault.line);
        &self.0
    }
}

/// Users' data for a message: quoted, escaped and kept short.
pub fn excerpt(text: &[u8]) -> String {
    const LONGEST: usize = 100;
    match text.char_indices().nth(LONGEST) {
        Some((cut, ..)) => format!("{:?}...", text[..cut].as_bstr()),
        None => format!("{:?}", text.as_bstr()),
    }
}
