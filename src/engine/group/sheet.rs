//! The results of a stride of groups, which are printed a column at a time, so that their numbers
//! go on vectors.

use std::ops::Range;

use crate::record::{Buffer, Decimals, Span, Wide};

/// Groups with a longer key or value are printed one by one, and not held twice.
pub const LONGEST_CELL: usize = 512;

#[derive(Default)]
pub struct Sheet {
    text: Buffer,
    /// Column by column.
    cells: Vec<Range<usize>>,
    height: usize,
    decimals: Option<Box<Decimals>>,
}

impl Sheet {
    /// Empties it for up to `STRIDE` groups.
    pub fn start(&mut self, height: usize) {
        self.text.clear();
        self.cells.clear();
        self.height = height;
    }

    /// Adds a column. See [`Decimals::write_each`].
    #[inline(always)]
    pub fn add_numbers(
        &mut self,
        wide: impl Fn(usize) -> Option<Wide>,
        write: impl FnMut(usize, &mut Buffer),
    ) {
        let start = self.cells.len();
        self.cells.resize(start + self.height, 0..0);
        let decimals = self.decimals.get_or_insert_default();
        decimals.write_each(wide, write, &mut self.text, &mut self.cells[start..]);
    }

    /// Adds a column, unless a text is too long.
    #[inline(always)]
    pub fn add_texts<'a>(&mut self, text: impl Fn(usize) -> Span<'a>) -> bool {
        // A local buffer keeps its length in a register.
        let (mut all, wanted) = (std::mem::take(&mut self.text), self.cells.len() + self.height);
        let short = (0..self.height).map(text).take_while(|text| text.len() <= LONGEST_CELL);
        self.cells.extend(short.map(|text| {
            all.put(text);
            all.len() - text.len()..all.len()
        }));
        self.text = all;
        self.cells.len() == wanted
    }

    #[inline(always)]
    pub fn put_line(&self, step: usize, key: Option<Span>, out: &mut Buffer) {
        if let Some(key) = key {
            out.put_then(key, b'\t');
        }
        let mut at = step;
        while let Some(cell) = self.cells.get(at) {
            out.put_then(self.text.span(cell.clone()), b'\t');
            at += self.height;
        }
        out.end_line();
    }
}
