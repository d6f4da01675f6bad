//! Passing records through a mapper, a combiner or a reducer.

use std::io::Write;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::Attempt;
use super::aggregate::Aggregator;
use crate::job::records::{Batch, Batcher, Decoder, Encoder, Take};
use crate::job::{Class, Classes, FieldSelection, InputFormat, Job, Partitioner, Step};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Mapper,
    Combiner,
    Reducer,
}

impl Job {
    /// How to read what a command prints.
    pub(in crate::job) fn decoder(&self, role: Role) -> Decoder<'_> {
        let (mapped, reduced) = (&self.map.output, &self.reduce.output);
        match role {
            Role::Mapper => Decoder {
                partitions: matches!(self.partitioner, Partitioner::Commands(_))
                    .then_some(self.reducers),
                ..Decoder::new(mapped)
            },
            // Hadoop cuts a combiner's keys as a reducer's, and so spoils keys of several fields.
            Role::Combiner if mapped.separator == reduced.separator => {
                Decoder { key_fields: mapped.key_fields.get(), ..Decoder::new(reduced) }
            }
            Role::Combiner | Role::Reducer => Decoder::new(reduced),
        }
    }
}

impl Attempt<'_> {
    /// `source` shows the step's input to what it is given.
    pub fn apply(
        &self,
        step: &Step,
        role: Role,
        source: impl FnOnce(Take) -> Result<()> + Send,
        take: Take,
    ) -> Result<()> {
        let (job, size) = (self.job, self.resources.block_size);
        match step {
            Step::Identity => source(take),
            Step::Commands(chain) => self.run_commands(
                chain,
                |input| self.feed(role, source, input),
                |output| job.decoder(role).read(output, size, take),
            ),
            Step::SelectFields(selection) => {
                let classes =
                    if role == Role::Reducer { selection.reduced_classes() } else { Classes::TEXT };
                let mut out = Batcher::new(classes, size, take);
                source(&mut |batch| self.select_fields(selection, role, batch, &mut out))?;
                out.flush()
            }
            Step::Aggregate => {
                let mut aggregator = Aggregator::new(role, Batcher::new(Classes::TEXT, size, take));
                source(&mut |batch| aggregator.take(batch))?;
                aggregator.finish()
            }
        }
    }

    /// Writes records as a command in this role reads them.
    pub fn feed(
        &self,
        role: Role,
        source: impl FnOnce(Take) -> Result<()>,
        input: &mut (dyn Write + Send),
    ) -> Result<()> {
        let (job, is_mapper) = (self.job, role == Role::Mapper);
        let wire = if is_mapper { &job.map.input } else { &job.reduce.input };
        let mut encoder = Encoder::default();
        source(&mut |batch| {
            let bytes = encoder.for_command(batch, wire, is_mapper && job.omit_input_key)?;
            input.write_all(bytes).context("cannot write to a command")
        })
    }

    fn select_fields(
        &self,
        selection: &FieldSelection,
        role: Role,
        batch: Batch,
        out: &mut Batcher,
    ) -> Result<()> {
        let is_mapper = role == Role::Mapper;
        let (mut record, mut scratch) = (Vec::new(), Vec::new());
        let mut selector = selection.selector();
        let mut add = |record: &mut Vec<u8>, class: Class, datum: &[u8]| {
            class.show(datum, &mut scratch).map(|text| record.extend_from_slice(text))
        };
        for (key, value) in batch.records() {
            record.clear();
            if !is_mapper || self.job.input_format != InputFormat::Text {
                add(&mut record, batch.classes.key, key.bytes())?;
            }
            if !is_mapper {
                record.extend_from_slice(selection.separator.as_bytes());
            }
            add(&mut record, batch.classes.value, value.bytes())?;
            let (key, value) = match selector.select(&record.to_str_lossy()) {
                (None, value) if is_mapper => (value, None),
                selected => selected,
            };
            out.push(key.unwrap_or_default().as_bytes(), value.unwrap_or_default().as_bytes())?;
        }
        Ok(())
    }
}
