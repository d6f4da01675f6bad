//! A block of lines, with an index to every field.

use std::ops::Range;

use super::scan::find_field_starts;
use super::{Buffer, Faults, Heads, OVERRUN, Problem, STRIDE, Span, Spans};
use crate::sys::Padded;

/// One record of a [`Rows`].
#[derive(Clone, Copy, Default)]
pub struct Row {
    /// Its first field, counted through the whole block.
    pub(super) first: u32,
    width: u32,
    /// The line of the input that it came from, counted from 0 at the block's start.
    pub line: u32,
}

impl Row {
    /// The number of fields.
    #[inline(always)]
    pub fn width(self) -> usize {
        self.width as usize
    }
}

/// The same neighbouring fields of some rows, which all have them.
#[derive(Clone, Copy)]
pub struct Strip<'a> {
    rows: &'a Rows,
    list: &'a [Row],
    first: usize,
    end: usize,
}

impl<'a> Spans<'a> for Strip<'a> {
    #[inline(always)]
    fn get(&self, index: usize) -> Span<'a> {
        self.rows.fields(self.list[index], self.first, self.end)
    }

    #[inline(never)]
    fn gather<const WORDS: usize>(&self, indices: Range<usize>, heads: &mut Heads<WORDS>) {
        let spans = Strip { list: &self.list[indices], ..*self }.iter();
        (0..STRIDE).zip(spans).for_each(|(step, span)| heads.set(step, span));
    }
}

impl<'a> Strip<'a> {
    #[inline(always)]
    pub fn iter(self) -> impl Iterator<Item = Span<'a>> {
        self.list.iter().map(self.finder())
    }

    /// Like `get`, for inner loops.
    #[inline(always)]
    pub(super) fn by_index(self) -> impl Fn(usize) -> Span<'a> {
        let find = self.finder();
        move |index| find(&self.list[index])
    }

    #[inline(always)]
    fn finder(self) -> impl Fn(&Row) -> Span<'a> {
        let (text, (starts, ends)) =
            (self.rows.padded(), self.rows.bounds(self.first, self.end, self.end));
        move |row| {
            let (start, end) = (starts[row.first as usize], ends[row.first as usize]);
            Span::between(text, start, end.wrapping_sub(1))
        }
    }
}

/// The whole records of some rows.
#[derive(Clone, Copy)]
pub struct Lines<'a> {
    rows: &'a Rows,
    list: &'a [Row],
}

impl<'a> Spans<'a> for Lines<'a> {
    #[inline(always)]
    fn get(&self, index: usize) -> Span<'a> {
        self.rows.line(self.list[index])
    }

    fn gather<const WORDS: usize>(&self, indices: Range<usize>, heads: &mut Heads<WORDS>) {
        match self.rows.grid_width {
            Some(width) => self.rows.strip(self.list, 0, width).gather(indices, heads),
            None => (|index| self.get(index)).gather(indices, heads),
        }
    }
}

/// Keeps just the items at these indices, which rise.
pub fn keep_at<T: Copy>(indices: &[usize], items: &mut Vec<T>) {
    for (kept, &index) in indices.iter().enumerate() {
        items[kept] = items[index];
    }
    items.truncate(indices.len());
}

/// Fill `text` with whole lines, call `index`, then read fields. Fields count from 0.
#[derive(Clone, Default)]
pub struct Rows {
    pub text: Buffer,
    /// Where each field starts. The field ends one byte before the next one starts.
    starts: Vec<u32>,
    rows: Vec<Row>,
    indexed: usize,
    pub(super) separator: u8,
    /// As of the last `index`.
    pub has_carriage_return: bool,
    pub highest_byte: u8,
    may_have_blank_rows: bool,
    /// No row has fewer fields than this.
    pub(super) min_width: usize,
    /// The width of every row, while `rows` is just as indexing a rectangular block left it.
    grid_width: Option<usize>,
}

impl Rows {
    /// Indexes `text`, which is empty or ends in LF. With LF as `separator`, a line is one field.
    pub fn index(&mut self, separator: u8) {
        let found = find_field_starts(&self.text, separator, &mut self.starts);
        (self.indexed, self.has_carriage_return) = (found.lines, found.has_carriage_return);
        (self.separator, self.highest_byte) = (separator, found.highest_byte);
        let (text, ends) = (&self.text[..], &self.starts[1..=found.fields]);
        let ends_line = |end: &u32| text[*end as usize - 1] == b'\n';

        let width = found.fields / found.lines.max(1);
        let (mut start, mut shortest) = (0, u32::MAX);
        let is_rectangular = found.fields == found.lines
            || (width * found.lines == found.fields
                && ends.chunks_exact(width).map(|row| row[width - 1]).all(|end| {
                    shortest = shortest.min(end - std::mem::replace(&mut start, end));
                    ends_line(&end)
                }));
        self.may_have_blank_rows = !is_rectangular || width <= 1 || shortest as usize == width;
        if is_rectangular {
            // Blocks of one width have the same list, so most of the last one's is still right.
            let is_same_grid = self.grid_width.replace(width) == Some(width);
            self.rows.truncate(if is_same_grid { found.lines } else { 0 });
            self.min_width = width;
            let (width, missing) = (width as u32, self.rows.len() as u32..found.lines as u32);
            self.rows.extend(missing.map(|line| Row { first: line * width, width, line }));
            return;
        }

        self.grid_width = None;
        self.rows.resize(found.lines, Row::default());
        let (mut line, mut first) = (0, 0);
        for (next, end) in (1..).zip(ends) {
            // Written for every field and kept for the last: row ends are too irregular to branch on.
            self.rows[line as usize] = Row { first, width: next - first, line };
            let is_last = ends_line(end);
            line += u32::from(is_last);
            first = std::hint::select_unpredictable(is_last, next, first);
        }
        self.min_width = self.rows.iter().map(|row| row.width()).min().unwrap_or(0);
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn max_width(&self) -> usize {
        self.grid_width.unwrap_or_else(|| self.iter().map(Row::width).max().unwrap_or(0))
    }

    #[inline(always)]
    pub fn list(&self) -> &[Row] {
        &self.rows
    }

    /// For setting each row's `line`, where the text was made from other lines.
    pub fn list_mut(&mut self) -> &mut [Row] {
        self.grid_width = None;
        &mut self.rows
    }

    #[inline(always)]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Row> + Clone {
        self.rows.iter().copied()
    }

    /// A field that the row is known to have: see `require_width`.
    #[inline(always)]
    pub fn field(&self, row: Row, field: usize) -> Span<'_> {
        self.fields(row, field, field + 1)
    }

    /// The fields from `first` up to but excluding `end`, with the separators between them.
    #[inline(always)]
    pub fn fields(&self, row: Row, first: usize, end: usize) -> Span<'_> {
        debug_assert!(first < end && end <= row.width());
        let stop = self.starts[row.first as usize + end] as usize - 1;
        self.text.span(self.offset(row, first)..stop)
    }

    /// The whole record, without its line ending.
    #[inline(always)]
    pub fn line(&self, row: Row) -> Span<'_> {
        self.fields(row, 0, row.width())
    }

    /// The whole record, with its line ending.
    #[inline(always)]
    pub fn ended_line(&self, row: Row) -> Span<'_> {
        self.text.span(self.offset(row, 0)..self.offset(row, row.width()))
    }

    pub fn lines(&self, indices: Range<usize>) -> Lines<'_> {
        Lines { rows: self, list: &self.rows[indices] }
    }

    /// Each row's `ended_line`.
    #[inline(always)]
    pub fn ended_lines(&self) -> impl ExactSizeIterator<Item = Span<'_>> {
        self.iter().map(self.line_finder())
    }

    /// The same, by index.
    #[inline(always)]
    pub fn ended_line_at<'a>(&'a self) -> impl Fn(usize) -> Span<'a> {
        let (rows, line_of) = (self.list(), self.line_finder());
        move |index| line_of(rows[index])
    }

    #[inline(always)]
    fn line_finder<'a>(&'a self) -> impl Fn(Row) -> Span<'a> {
        let (text, starts) = (self.padded(), &self.starts[..]);
        move |row| {
            let end = starts[row.first as usize + row.width()];
            Span::between(text, starts[row.first as usize], end)
        }
    }

    /// The fields from `first` up to but excluding `end`, in each row of `list`.
    #[inline(always)]
    pub fn strip<'a>(&'a self, list: &'a [Row], first: usize, end: usize) -> Strip<'a> {
        Strip { rows: self, list, first, end }
    }

    #[inline(always)]
    pub(super) fn padded(&self) -> Padded<'_, OVERRUN> {
        Padded::new(self.text.with_slack())
    }

    /// For inner loops: where fields `first` and `end` start, for each `Row::first`. All such
    /// slices for one `width`, which no `end` exceeds, are as long, so one bounds check serves.
    #[inline(always)]
    pub(super) fn bounds(&self, first: usize, end: usize, width: usize) -> (&[u32], &[u32]) {
        let len = self.starts.len().saturating_sub(width);
        let from = |field: usize| &self.starts[field.min(self.starts.len())..][..len];
        (from(first), from(end))
    }

    /// Where each of its fields starts, and the next line.
    #[inline(always)]
    pub(super) fn starts_of(&self, row: Row) -> &[u32] {
        &self.starts[row.first as usize..][..=row.width()]
    }

    /// Where a field starts in `text`.
    #[inline(always)]
    pub fn offset(&self, row: Row, field: usize) -> usize {
        self.starts[row.first as usize + field] as usize
    }

    /// Keeps the rows for which `keep`, called once for each in order, is true.
    #[inline]
    pub fn retain(&mut self, mut keep: impl FnMut(&Rows, Row) -> bool) {
        let mut rows = std::mem::take(&mut self.rows);
        let mut kept = 0;
        for index in 0..rows.len() {
            let row = rows[index];
            rows[kept] = row;
            kept += usize::from(keep(self, row));
        }
        if kept < rows.len() {
            self.grid_width = None;
        }
        rows.truncate(kept);
        self.rows = rows;
    }

    /// Makes each row start at its second field, which it must have.
    pub fn drop_first_fields(&mut self) {
        self.rows
            .iter_mut()
            .for_each(|row| (row.first, row.width) = (row.first + 1, row.width - 1));
        (self.grid_width, self.min_width) = (None, self.min_width.saturating_sub(1));
    }

    /// Undoes `drop_first_fields`.
    pub fn restore_first_fields(&mut self) {
        self.rows
            .iter_mut()
            .for_each(|row| (row.first, row.width) = (row.first - 1, row.width + 1));
    }

    /// See [`keep_at`].
    pub fn pick(&mut self, indices: &[usize]) {
        keep_at(indices, &mut self.rows);
        self.grid_width = None;
    }

    /// Drops the rows for which `is_unwanted`, called as by `retain`. True if there were any.
    pub fn drop_where(&mut self, mut is_unwanted: impl FnMut(&Rows, Row) -> bool) -> bool {
        let before = self.len();
        self.retain(|rows, row| !is_unwanted(rows, row));
        self.len() < before
    }

    /// Whether some row may have no more than that.
    pub fn may_have_one_field(&self) -> bool {
        self.min_width <= 1
    }

    /// Whether the line is empty, or looks so because it holds only spaces.
    fn looks_empty(&self, row: Row) -> bool {
        self.line(row).bytes().iter().all(|&byte| byte == b' ')
    }

    /// Whether some line starts with a space, a TAB or its ending, as hardly any do.
    fn has_blank_start(&self) -> bool {
        let (text, starts) = (self.padded(), &self.starts[..]);
        let first = |row: Row| text.onward(starts[row.first as usize] as usize)[0];
        self.iter().map(first).fold(u8::MAX, u8::min) <= b' '
    }

    pub fn drop_empty_lines(&mut self) {
        if self.may_have_one_field() && self.has_blank_start() && self.drop_where(Rows::looks_empty)
        {
            self.min_width = self.iter().map(Row::width).min().unwrap_or(0);
        }
    }

    /// Drops a spreadsheet's blank rows: those with nothing but TABs.
    pub fn drop_blank_rows(&mut self) {
        let is_blank = |rows: &Rows, row: Row| {
            rows.looks_empty(row) || rows.line(row).bytes().iter().all(|&byte| byte == b'\t')
        };
        if self.may_have_blank_rows && self.has_blank_start() {
            self.drop_where(is_blank);
        }
    }

    /// Drops, as bad records, the rows that have fewer than `width` fields.
    pub fn require_width(&mut self, width: usize, faults: &mut Faults) {
        if self.min_width >= width {
            return;
        }
        self.retain(|rows, row| {
            // Whoever needs a second field is reading a table, where empty lines mean nothing.
            if row.width() < width && !rows.looks_empty(row) {
                faults.add(row, Some(width - 1), Problem::Absent { width: row.width() });
            }
            row.width() >= width
        });
        self.min_width = width;
    }

    /// Drops, as bad records, the rows with data past the `width` fields of the `model` line.
    pub fn refuse_surplus(&mut self, width: usize, model: &str, cause: &str, faults: &mut Faults) {
        if self.max_width() <= width {
            return;
        }
        for row in self.iter().filter(|&row| self.has_data_past(row, width)) {
            let problem = format!("{} fields, but {model} has {width}{cause}", row.width());
            faults.add(row, None, Problem::Other(problem));
        }
        self.drop_faulty(faults);
    }

    pub fn has_data_past(&self, row: Row, width: usize) -> bool {
        row.width() > width && !self.fields(row, width, row.width()).bytes().trim_ascii().is_empty()
    }

    /// Adds a row's line, cut or padded to `width` fields, without its ending.
    pub fn put_fitted(&self, row: Row, width: usize, out: &mut Buffer) {
        out.put(self.fields(row, 0, row.width().min(width)));
        (row.width()..width).for_each(|_| out.push(b'\t'));
    }

    /// Drops the rows from lines that have a fault. True if there were any.
    pub fn drop_faulty(&mut self, faults: &mut Faults) -> bool {
        self.drop_lines(faults.in_order().iter().map(|fault| fault.line))
    }

    /// Drops the rows from `lines`, which rise. True if there were any.
    pub fn drop_lines(&mut self, lines: impl Iterator<Item = u32>) -> bool {
        // Rows are in the order of their lines too.
        let mut lines = lines.peekable();
        lines.peek().is_some()
            && self.drop_where(|_, row| {
                while lines.next_if(|&line| line < row.line).is_some() {}
                lines.peek() == Some(&row.line)
            })
    }

    /// Writes the remaining rows as lines.
    pub fn write_lines(&self, out: &mut Buffer) {
        if self.len() == self.indexed {
            return out.append(&self.text);
        }
        for row in self.iter() {
            out.put_then(self.line(row), b'\n');
        }
    }
}
