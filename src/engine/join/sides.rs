//! The fields of the two sides of a join, and the lines that are made of them.

use std::ops::Range;

use bstr::ByteSlice;

use super::Kind;
use crate::engine::group::keys::{ABSENT, Keys, RowKeys, Texts};
use crate::engine::group::wire::put_word;
use crate::engine::sort::Frames;
use crate::input::Block;
use crate::record::{
    Buffer, Names, NumberReader, Problem, Row, Rows, Schema, Selection, Span, Spans, Strip, notices,
};
use crate::runtime::heap_sorted;

pub struct Side {
    key: Selection,
    /// Each of its fields once, rising, with its place in the key.
    key_parts: Vec<(usize, usize)>,
    /// The runs of fields before, between and after those.
    gaps: Vec<Range<usize>>,
    /// Of the header, or else of the first record.
    width: usize,
    has_header: bool,
}

impl Side {
    pub fn new(key_fields: Vec<usize>, schema: &Schema) -> Self {
        let key = Selection::of(key_fields.iter().copied());
        let mut key_parts = heap_sorted(key_fields.iter().copied().zip(0..));
        key_parts.dedup_by_key(|(field, _)| *field);
        let ends = key_parts.iter().map(|(field, _)| *field).chain([usize::MAX]);
        let gaps =
            ends.scan(0, |start, end| Some(std::mem::replace(start, end.wrapping_add(1))..end));
        Side {
            gaps: gaps.filter(|gap| !gap.is_empty()).collect(),
            width: schema.width.max(key.needed_width()),
            key,
            key_parts,
            has_header: schema.names.is_some(),
        }
    }

    /// Adds the fields that are not of the key, each behind a TAB.
    #[inline(always)]
    fn put_other_fields(&self, rows: &Rows, row: Row, out: &mut Buffer) {
        // Under a header, later fields must stay under their names.
        let width = if self.has_header { self.width } else { row.width() };
        for gap in &self.gaps {
            let end = gap.end.min(width).min(row.width());
            if gap.start < end {
                out.push(b'\t');
                out.put(rows.fields(row, gap.start, end));
            }
        }
        (row.width()..width).for_each(|_| out.push(b'\t'));
    }

    fn other_fields(&self, width: usize) -> impl Iterator<Item = usize> {
        (0..width).filter(|field| self.key_parts.iter().all(|(its, _)| its != field))
    }

    /// Drops, as bad, the records that lack the key or that no padding would fit to the header.
    fn check(&self, Block { rows, faults, .. }: &mut Block, kind: Kind) {
        rows.require_width(self.key.needed_width(), faults);
        if self.has_header && kind.adds_fields() {
            rows.refuse_surplus(self.width, "the header", "", faults);
        }
    }

    /// Drops, as bad, the records with one of these keys.
    #[inline(never)]
    fn refuse_keys(&self, Block { rows, faults, .. }: &mut Block, keys: &[LostKey]) {
        // A name seldom occurs in a block at all, and one search says so.
        for key in keys.iter().filter(|key| rows.text.contains_str(&key.fields[0])) {
            let is_like = |row: Row, &(field, part): &(usize, usize)| {
                rows.field(row, field).bytes() == key.fields[part]
            };
            for row in
                rows.iter().filter(|&row| self.key_parts.iter().all(|part| is_like(row, part)))
            {
                if key.gets_notice {
                    notices::add(key.why.clone());
                    break;
                }
                faults.add(row, None, Problem::Other(key.why.clone()));
            }
        }
        rows.drop_faulty(faults);
    }
}

/// A key that the other side may have lost with its first lines. It matters only if the main side
/// has it too.
pub struct LostKey {
    pub fields: Vec<Vec<u8>>,
    pub why: String,
    /// Its records may well be good, so they are not to be skipped as bad ones.
    pub gets_notice: bool,
}

pub struct Sides {
    pub kind: Kind,
    main: Side,
    other: Side,
    /// Stands for the fields of the other side where it has no record.
    filler: Vec<u8>,
    lost_keys: Vec<LostKey>,
    numbers: NumberReader,
}

/// A worker's room for what cannot be used where it lies.
#[derive(Default)]
pub struct Scratch {
    keys: RowKeys,
    lines: Texts,
    numbers: Vec<u32>,
    kept: Vec<usize>,
}

impl Sides {
    pub fn new(
        kind: Kind,
        main: Side,
        other: Side,
        lost_keys: Vec<LostKey>,
        numbers: NumberReader,
    ) -> Self {
        let added = other.other_fields(other.width).filter(|_| kind.adds_fields());
        let filler = vec![b'\t'; added.count()];
        Sides { kind, main, other, filler, lost_keys, numbers }
    }

    pub fn names(&self, main: &Schema, other: &Schema) -> Names {
        let added = self.other.other_fields(self.other.width).filter(|_| self.kind.adds_fields());
        let own = (0..main.width).map(|field| main.name(field));
        own.chain(added.map(|field| other.name(field))).collect()
    }

    /// Adds a record for each row of the other side that may be written: the key, and as the value
    /// its position, then its other fields, each behind a TAB.
    pub(super) fn read_other(
        &self,
        block: &mut Block,
        wanted: Option<&Keys>,
        scratch: &mut Scratch,
        frames: &mut Frames,
    ) {
        let start = block.position();
        let (rows, key, kept, _) = self.select_other(block, wanted, scratch);
        frames.extend_in_parts(
            kept.len(),
            |at| key.get(kept[at]),
            #[inline(always)]
            |at, value| {
                if self.kind.adds_fields() {
                    let position = start + kept[at] as u64;
                    put_word(if self.kind == Kind::Full { position } else { 0 }, value);
                    self.other.put_other_fields(rows, rows.list()[kept[at]], value);
                }
            },
        );
    }

    /// For each row of the other side that is written: the number of its key among `wanted`, or
    /// `ABSENT`, and what completes its line.
    #[inline(always)]
    pub(super) fn match_other<'a>(
        &'a self,
        block: &'a mut Block,
        wanted: &Keys,
        scratch: &'a mut Scratch,
    ) -> (&'a [u32], impl Fn(usize, &mut Buffer) + use<'a>) {
        let (rows, key, kept, numbers) = self.select_other(block, Some(wanted), scratch);
        (
            numbers,
            #[inline(always)]
            move |at, out: &mut Buffer| {
                if numbers[at] == ABSENT {
                    self.put_key_alone(key.get(kept[at]), out);
                }
                self.other.put_other_fields(rows, rows.list()[kept[at]], out)
            },
        )
    }

    /// The good rows and their keys; the indices of those to keep; and the numbers of their keys
    /// among `wanted`.
    fn select_other<'a>(
        &self,
        block: &'a mut Block,
        wanted: Option<&Keys>,
        Scratch { keys, numbers, kept, .. }: &'a mut Scratch,
    ) -> (&'a Rows, Strip<'a>, &'a [usize], &'a [u32]) {
        self.other.check(block, self.kind);
        for &(field, _) in &self.other.key_parts {
            self.numbers.notice_in_texts(&block.rows, field, "in --with was a key like any other");
        }
        let (rows, key) = (&block.rows, keys.keys_of(&self.other.key, &block.rows));
        kept.clear();
        kept.extend(0..rows.len());
        if let Some(wanted) = wanted {
            wanted.find_all(rows.len(), key, numbers);
            let mut count = 0;
            for index in 0..rows.len() {
                let number = numbers[index];
                (kept[count], numbers[count]) = (index, number);
                count += usize::from((number != ABSENT) | (self.kind == Kind::Full));
            }
            kept.truncate(count);
            numbers.truncate(count);
        }
        (rows, key, kept, numbers)
    }

    /// Leaves the good rows of the main side in `block`, and gives the key and the line of each.
    #[inline(always)]
    pub(super) fn read_main<'a>(
        &self,
        block: &'a mut Block,
        scratch: &'a mut Scratch,
    ) -> (usize, Strip<'a>, impl Fn(usize) -> Span<'a> + use<'a>) {
        self.main.check(block, self.kind);
        self.main.refuse_keys(block, &self.lost_keys);
        let (rows, width): (&Rows, _) = (&block.rows, self.main.width);
        let is_ragged = self.main.has_header
            && self.kind.adds_fields()
            && rows.iter().any(|row| row.width() != width);
        scratch.lines.clear();
        for row in rows.iter().take(if is_ragged { rows.len() } else { 0 }) {
            scratch.lines.push_with(|line| rows.put_fitted(row, width, line));
        }
        let fitted = &scratch.lines;
        (
            rows.len(),
            scratch.keys.keys_of(&self.main.key, rows),
            #[inline(always)]
            move |index| {
                if is_ragged { fitted.get(index) } else { rows.line(rows.list()[index]) }
            },
        )
    }

    /// Leaves the line without its ending.
    #[inline(always)]
    pub(super) fn put_without_other(&self, line: Span, out: &mut Buffer) {
        out.put(line);
        out.append(&self.filler);
    }

    pub(super) fn write_without_main(&self, key: Span, other_fields: Span, out: &mut Buffer) {
        self.put_key_alone(key, out);
        out.put_then(other_fields, b'\n');
    }

    /// A record of the main side that has nothing but its key.
    #[inline(never)]
    fn put_key_alone(&self, key: Span, out: &mut Buffer) {
        let mut reached = 0;
        for &(field, part) in &self.main.key_parts {
            out.put_copies(b'\t', field - std::mem::replace(&mut reached, field));
            out.append(key.bytes().split(|&byte| byte == b'\t').nth(part).unwrap_or_default());
        }
        out.put_copies(b'\t', self.main.width - 1 - reached);
    }
}
