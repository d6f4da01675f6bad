//! Takes a block through the steps.

use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, bail};

use super::Map;
use super::columns::Columns;
use super::extract::{Extractor, index_derived};
use super::tokens::Tokenizer;
use crate::expr::{Batch, Condition, Needs, Origin, Parsed, Scope};
use crate::input::{Block, Input, Reading, Source};
use crate::output::Output;
use crate::record::{Buffer, Faults, Names, Rows};
use crate::runtime::driver::Parcel;
use crate::usage;

/// The output of one block that is kept in memory. A record with many tokens and a long other
/// field can make far more, which is then made again as it is written.
const MAX_HELD: usize = 4 << 20;

/// Called with the output whenever it has passed `MAX_HELD`, to empty it.
type Overflow<'a> = &'a mut dyn FnMut(&mut Buffer) -> Result<()>;

/// One thread's copy of the steps.
#[derive(Clone)]
pub struct Mapper {
    extractor: Option<Extractor>,
    steps: Steps,
    needs: Needs,
    /// The fields that the input must have; 0 if it is taken as whole lines.
    input_width: usize,
    drops_blank_rows: bool,
    /// The header's, where rows must be fitted to it for the output to stay under its names.
    fitted_width: Option<usize>,
    /// The fields that the later steps see are numbered as those of the input.
    keeps_numbering: bool,
    /// Records that were made from the block's lines.
    derived: Rows,
    lines: Vec<u32>,
    offsets: Vec<u64>,
}

/// Those after `--regex`.
#[derive(Clone)]
struct Steps {
    tokenizer: Option<Tokenizer>,
    selector: Selector,
}

/// `--where`, `-f` and `-e`.
#[derive(Clone)]
struct Selector {
    conditions: Vec<Condition>,
    columns: Columns,
}

impl Mapper {
    /// Gives the names of the output's fields too.
    pub fn new(map: &Map, input: &Input) -> Result<(Self, Names)> {
        let (has_header, reader) = (input.passes_header_on(), &input.options().numbers);
        let keeps_blank_rows = map.keeps_blank_rows || input.has_picked_fields;
        let input = input.schema();
        let extractor = (map.regex.as_ref()).map(|regex| Extractor::new(regex, map.only_matching));
        let extracted = extractor.as_ref().map(Extractor::schema);
        let schema = extracted.as_ref().unwrap_or(input);
        let tokenizer = map.tokens.as_ref().map(|x| Tokenizer::new(x, schema));
        let mut tokenizer = tokenizer.transpose()?;
        let exploded = tokenizer.as_ref().map(|tokenizer| tokenizer.schema(schema));
        let token_fields = tokenizer.as_ref().map(Tokenizer::token_fields);
        let scope = Scope {
            schema: exploded.as_ref().unwrap_or(schema),
            variables: &map.variables,
            reader,
            token_fields: token_fields.as_ref(),
        };
        let mut needs = Needs::default();
        let conditions = map.conditions.iter().map(|x| x.condition(scope, &mut needs));
        let conditions = conditions.collect::<Result<_>>()?;
        let (columns, names) = Columns::new(&map.columns, scope, &mut needs)?;
        tokenizer.iter_mut().for_each(|tokenizer| tokenizer.wanted = needs.fields);

        let width = match tokenizer.as_ref().map(|x| (x.field, x.ngram)) {
            None => needs.width,
            Some((Some(field), ngram)) => needs.width.saturating_sub(ngram - 1).max(field + 1),
            Some((None, ngram)) if needs.width <= ngram => 0,
            Some(_) => usage!(
                "--words leaves no field {}; --explode FIELD keeps the other fields",
                needs.width
            ),
        };
        if extractor.is_some() && width > schema.width {
            usage!("--regex has no group {width}");
        }
        let has_input_fields =
            extractor.is_none() && tokenizer.as_ref().is_none_or(|x| x.field.is_some());
        let is_fitted = has_header && has_input_fields && columns.follow_open_end();
        let mapper = Mapper {
            fitted_width: is_fitted.then_some(input.width.max(width)),
            input_width: if extractor.is_some() { 0 } else { width },
            drops_blank_rows: input.width > 1 && !keeps_blank_rows,
            keeps_numbering: has_input_fields && tokenizer.as_ref().is_none_or(|x| x.ngram == 1),
            extractor,
            steps: Steps { tokenizer, selector: Selector { conditions, columns } },
            needs,
            derived: Rows::default(),
            lines: Vec::new(),
            offsets: Vec::new(),
        };
        Ok((mapper, names))
    }

    pub fn reading(&self) -> Reading {
        Reading {
            is_streaming: true,
            whole_lines: self.input_width == 0 && self.fitted_width.is_none(),
            counts_lines: self.needs.line,
            ..Reading::default()
        }
    }

    pub fn map(&mut self, source: &Source, block: &mut Block, mapped: &mut Mapped) -> Result<()> {
        mapped.precedes_wait = block.precedes_wait();
        let out = &mut mapped.lines;
        out.clear();
        if self.needs.offset {
            self.offsets.clear();
            self.offsets.extend(block.line_offsets());
        }
        let origin = Origin {
            file: source.origin().as_os_str().as_bytes(),
            first_line: if self.needs.line { block.first_line() } else { 0 },
            offsets: &self.offsets,
            ..Origin::default()
        };
        let Block { rows, faults, has_asides, .. } = block;
        if self.drops_blank_rows && (self.input_width > 0 || self.extractor.is_some()) {
            rows.drop_blank_rows();
        }
        rows.require_width(self.input_width, faults);
        let fitted_width =
            self.fitted_width.filter(|&width| rows.iter().any(|row| row.width() != width));

        let is_idle = self.steps.selector.is_idle();
        let needs_places = self.needs.line || self.needs.offset || self.needs.tokens;
        // The text still holds the rows that were dropped.
        if self.extractor.is_none() && faults.is_empty() && !*has_asides && !needs_places {
            if self.steps.run_on_words(&rows.text, &mut self.derived, origin, out) {
                return Ok(());
            }
            out.clear();
        }
        let rows = match (&mut self.extractor, &self.steps.tokenizer) {
            (Some(extractor), None) if is_idle => {
                extractor.extract(rows, faults, out, &mut self.lines);
                return Ok(());
            }
            (Some(extractor), _) => {
                self.derived.text.clear();
                extractor.extract(rows, faults, &mut self.derived.text, &mut self.lines);
                index_derived(&mut self.derived, &self.lines);
                &mut self.derived
            }
            (None, _) if let Some(width) = fitted_width => {
                rows.refuse_surplus(width, "the header", "", faults);
                self.derived.text.clear();
                for row in rows.iter() {
                    rows.put_fitted(row, width, &mut self.derived.text);
                    self.derived.text.push(b'\n');
                }
                index_derived(&mut self.derived, &Vec::from_iter(rows.iter().map(|row| row.line)));
                &mut self.derived
            }
            (None, _) => rows,
        };

        // Bad records are rare, so the steps ignore them, and run again once they are gone.
        let (mut found, mut has_overflowed) = (Faults::default(), false);
        loop {
            self.steps.run(rows, origin, &mut found, out, &mut |out| {
                has_overflowed = true;
                out.clear();
                Ok(())
            })?;
            if !rows.drop_faulty(&mut found) {
                break;
            }
            out.clear();
        }
        for fault in found.in_order() {
            let field = fault.field.filter(|_| self.keeps_numbering);
            faults.add_line(fault.line, field, fault.problem.clone());
        }
        mapped.deferred = has_overflowed.then(|| Deferred {
            steps: self.steps.clone(),
            rows: remaining(rows),
            file: origin.file.to_vec(),
            first_line: origin.first_line,
            offsets: self.offsets.clone(),
        });
        Ok(())
    }
}

/// A copy without the dropped rows, or the index's spare room.
fn remaining(rows: &Rows) -> Rows {
    let mut copy = Rows::default();
    rows.write_lines(&mut copy.text);
    index_derived(&mut copy, &Vec::from_iter(rows.iter().map(|row| row.line)));
    copy
}

impl Steps {
    /// A short cut for plain tokens, which does not track their lines. False if it does not apply,
    /// or if it met a bad record or too much output.
    fn run_on_words(
        &mut self,
        text: &Buffer,
        words: &mut Rows,
        origin: Origin,
        out: &mut Buffer,
    ) -> bool {
        let Some(tokenizer) = &mut self.tokenizer else {
            return false;
        };
        if self.selector.is_idle() {
            return tokenizer.write_at_once(text, out);
        }
        words.text.clear();
        if text.len() > MAX_HELD || !tokenizer.write_at_once(text, &mut words.text) {
            return false;
        }
        words.index(b'\n');
        let (mut faults, give_up) = (Faults::default(), &mut |_: &mut Buffer| bail!("too much"));
        let result = self.selector.run(0, words, origin, &mut faults, out, give_up);
        result.is_ok() && faults.is_empty()
    }

    fn run(
        &mut self,
        rows: &mut Rows,
        origin: Origin,
        faults: &mut Faults,
        out: &mut Buffer,
        overflow: Overflow,
    ) -> Result<()> {
        let Some(tokenizer) = &mut self.tokenizer else {
            return self.selector.run(0, rows, origin, faults, out, overflow);
        };
        let conditions = self.selector.conditions.iter_mut();
        let passed = conditions.map(|it| it.sift_lines(rows, &origin)).take_while(|&it| it).count();
        tokenizer.explode(rows, |portion, exploded| {
            if passed == self.selector.conditions.len() && self.selector.columns.is_empty() {
                out.append(&portion.rows.text);
            } else {
                portion.index();
                let origin = Origin { tokens: &portion.places, exploded, ..origin };
                (self.selector).run(passed, &mut portion.rows, origin, faults, out, overflow)?;
            }
            drain_if_full(out, overflow)
        })
    }
}

fn drain_if_full(out: &mut Buffer, overflow: Overflow) -> Result<()> {
    if out.len() > MAX_HELD { overflow(out) } else { Ok(()) }
}

impl Selector {
    fn is_idle(&self) -> bool {
        self.conditions.is_empty() && self.columns.is_empty()
    }

    /// The rows have `passed` so many of the conditions already.
    fn run(
        &mut self,
        passed: usize,
        rows: &mut Rows,
        origin: Origin,
        faults: &mut Faults,
        out: &mut Buffer,
        overflow: Overflow,
    ) -> Result<()> {
        for condition in &mut self.conditions[passed..] {
            condition.retain(rows, &origin, faults);
        }
        if self.columns.is_empty() {
            rows.write_lines(out);
            return Ok(());
        }
        for batch in Batch::new(rows, &origin).pieces(&Parsed::default()) {
            drain_if_full(out, overflow)?;
            self.columns.write(batch, faults, out);
        }
        Ok(())
    }
}

/// The result of a block.
#[derive(Default)]
pub struct Mapped {
    lines: Buffer,
    /// In place of `lines`, where they were too many.
    deferred: Option<Deferred>,
    precedes_wait: bool,
}

/// All that it takes to run the steps again, on rows that are known to be good.
struct Deferred {
    steps: Steps,
    rows: Rows,
    file: Vec<u8>,
    first_line: u64,
    offsets: Vec<u64>,
}

impl Parcel for Mapped {
    fn weight(&self) -> usize {
        self.lines.weight()
    }
}

impl Mapped {
    /// Of the output. Where that is deferred, it is at least so large.
    pub fn size(&self) -> usize {
        self.lines.len() + if self.deferred.is_some() { MAX_HELD } else { 0 }
    }

    pub fn write(&mut self, output: &mut Output) -> Result<()> {
        output.expect_more(!self.precedes_wait);
        if let Some(mut deferred) = self.deferred.take() {
            let origin = Origin {
                file: &deferred.file,
                first_line: deferred.first_line,
                offsets: &deferred.offsets,
                ..Origin::default()
            };
            let mut write = |out: &mut Buffer| output.write(out).map(|()| out.clear());
            let (rows, faults) = (&mut deferred.rows, &mut Faults::default());
            self.lines.clear();
            (deferred.steps).run(rows, origin, faults, &mut self.lines, &mut write)?;
        }
        output.write(&self.lines)
    }
}
