//! `--words` and `--explode`: one record for each token.

use std::ops::Range;

use anyhow::Result;

use super::extract::{index_derived, put_piece};
use super::words::Words;
use crate::expr::{Exploded, FieldSet, Pattern, TokenPlace};
use crate::record::{Buffer, Row, Rows, Schema, Span};

/// Token records are passed on in portions of about this many bytes, as one line can make many.
const PORTION: usize = 32 << 10;
/// Copying so many bytes of a row's other fields costs less than leaving some out.
const CHEAP_COPIES: usize = 512;

pub struct Tokens {
    /// The field to explode; `None` is the whole line.
    pub field: Option<String>,
    /// `None` is runs of non-blanks.
    pub pattern: Option<Pattern>,
    pub ngram: usize,
    pub keeps_empty: bool,
}

#[derive(Clone)]
pub struct Tokenizer {
    pub field: Option<usize>,
    pub ngram: usize,
    /// Of the token records. The others may be left empty, as each token would get a copy.
    pub wanted: FieldSet,
    thinned: Buffer,
    pattern: Option<Pattern>,
    keeps_empty: bool,
    /// The quick way, where there is no pattern or a plain one.
    words: Option<Words>,
    blanked: Buffer,
    found: Vec<Range<u32>>,
    portion: Portion,
    by_line: Vec<Row>,
    round: u64,
}

/// Token records, and where they came from.
#[derive(Clone, Default)]
pub struct Portion {
    pub rows: Rows,
    pub places: Vec<TokenPlace>,
    lines: Vec<u32>,
}

impl Portion {
    /// Until this is called, only `rows.text` is valid.
    pub fn index(&mut self) {
        index_derived(&mut self.rows, &self.lines);
    }

    fn clear(&mut self) {
        self.rows.text.clear();
        self.places.clear();
        self.lines.clear();
    }
}

impl Tokenizer {
    pub fn new(tokens: &Tokens, schema: &Schema) -> Result<Self> {
        let field = tokens.field.as_ref().map(|field| schema.find(field));
        Ok(Tokenizer {
            field: field.transpose()?,
            ngram: tokens.ngram,
            wanted: FieldSet::ALL,
            thinned: Buffer::default(),
            pattern: tokens.pattern.clone(),
            keeps_empty: tokens.keeps_empty,
            words: tokens.pattern.as_ref().map_or(Some(Words::between_blanks()), Words::matching),
            blanked: Buffer::default(),
            found: Vec::new(),
            portion: Portion::default(),
            by_line: Vec::new(),
            round: 0,
        })
    }

    pub fn token_fields(&self) -> Range<usize> {
        self.field.map_or(0..usize::MAX, |field| field..field + self.ngram)
    }

    /// That of the token records.
    pub fn schema(&self, input: &Schema) -> Schema {
        let names_from = |stem: Vec<u8>| {
            (1..=self.ngram).map(move |n| match self.ngram {
                1 => stem.clone(),
                _ => [&stem, n.to_string().as_bytes()].concat(),
            })
        };
        let Some(field) = self.field else {
            return Schema::named(names_from(b"word".into()).collect());
        };
        let mut schema = input.clone();
        schema.width = input.width.max(field + 1) + self.ngram - 1;
        schema.rename(field, names_from(input.name(field)));
        schema
    }

    /// Writes the token records of a whole text in one pass, if they are plain enough for that.
    pub fn write_at_once(&mut self, text: &Buffer, out: &mut Buffer) -> bool {
        let is_plain = self.field.is_none() && self.ngram == 1 && !self.keeps_empty;
        let Some(words) = self.words.as_ref().filter(|_| is_plain) else {
            return false;
        };
        if words.may_hold(b'\t') && text.contains(&b'\t') {
            return false;
        }
        let Some(searched) = words.searchable(text, &mut self.blanked) else { return false };
        words.write(searched.whole(), out);
        true
    }

    pub fn explode(
        &mut self,
        rows: &Rows,
        mut pass_on: impl FnMut(&mut Portion, Option<Exploded>) -> Result<()>,
    ) -> Result<()> {
        let exploded = self.field.map(|_| {
            let lines = rows.list().last().map_or(0, |row| row.line as usize + 1);
            self.by_line.resize(lines, Row::default());
            rows.iter().for_each(|row| self.by_line[row.line as usize] = row);
            self.round += 1;
            Exploded { rows, by_line: &self.by_line, round: self.round }
        });
        let words = self.words.as_ref();
        let searchable = words.and_then(|words| words.searchable(&rows.text, &mut self.blanked));
        let searched = searchable.unwrap_or(&rows.text);
        let may_hold_tab = self.pattern.is_some()
            && self.field.is_none()
            && memchr::memchr(b'\t', &rows.text).is_some();
        let (found, portion) = (&mut self.found, &mut self.portion);
        portion.clear();
        for row in rows.iter() {
            let (line, line_start) = (rows.line(row), rows.offset(row, 0));
            let (start, len) = self.field.map_or((line_start, line.len()), |field| {
                (rows.offset(row, field), rows.field(row, field).len())
            });
            let text = searched.span(start..start + len);
            found.clear();
            let is_plain = searchable.is_some() || text.bytes().is_ascii();
            match (words.filter(|_| is_plain), &mut self.pattern) {
                (Some(words), _) => words.find(text, found),
                (None, pattern) => pattern.iter_mut().for_each(|it| find_matches(it, text, found)),
            }
            let is_costly = found.len() * (line.len() - len) > CHEAP_COPIES;
            let (before, after) = match self.field {
                Some(field) if is_costly && self.wanted != FieldSet::ALL => {
                    wanted_around(rows, row, field, self.ngram, self.wanted, &mut self.thinned)
                }
                _ => (line.slice(0..start - line_start), line.skip(start - line_start + len)),
            };
            let (count, mut first) = (found.len() as u32, 1);
            if found.len() < self.ngram && self.keeps_empty {
                first = u32::from(count > 0);
                found.resize(self.ngram, 0..0);
            }
            for (position, gram) in (first..).zip(found.windows(self.ngram)) {
                let out = &mut portion.rows.text;
                let start = out.len() as u32;
                portion.places.push(TokenPlace { start, position, count });
                portion.lines.push(row.line);
                if !before.is_empty() {
                    out.put(before);
                }
                for token in gram {
                    let token = text.slice(token.start as usize..token.end as usize);
                    put_piece(token, may_hold_tab, b'\t', out);
                }
                if !after.is_empty() {
                    out.put_then(after.skip(1), b'\t');
                }
                out.end_line();
                if out.len() >= PORTION {
                    pass_on(portion, exploded)?;
                    portion.clear();
                }
            }
        }
        found.clear();
        pass_on(portion, exploded)
    }
}

/// What stands before and after `field`, with the TABs next to it, less what is not `wanted`.
#[inline(always)]
fn wanted_around<'a>(
    rows: &Rows,
    row: Row,
    field: usize,
    ngram: usize,
    wanted: FieldSet,
    out: &'a mut Buffer,
) -> (Span<'a>, Span<'a>) {
    let text = |at: usize, shift: usize| match wanted.contains(at + shift) {
        true => rows.field(row, at),
        false => rows.field(row, at).slice(0..0),
    };
    out.clear();
    (0..field).for_each(|at| out.put_then(text(at, 0), b'\t'));
    let middle = out.len();
    for at in field + 1..row.width().min(wanted.end().saturating_sub(ngram - 1)) {
        out.push(b'\t');
        out.put(text(at, ngram - 1));
    }
    (out.span(0..middle), out.span(middle..out.len()))
}

#[inline(always)]
fn find_matches(pattern: &mut Pattern, text: Span, found: &mut Vec<Range<u32>>) {
    pattern.each_match(text, |matched| {
        let Range { start, end } = matched.group(0);
        if start < end {
            found.push(start as u32..end as u32);
        }
        true
    });
}
