//! The first pass of the sampled strategies.

use std::io::{self, Seek, SeekFrom, Write};
use std::sync::Arc;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::Scheme;
use crate::engine::route::{Balance, Method, Placement, Plan, TotalOrder};
use crate::format::codec::Codec;
use crate::input::{self, Input, InputOptions, Source, Stream};
use crate::record::key::{Key, KeyDef, KeyFlags};
use crate::record::{Schema, notices};
use crate::runtime::{Resources, counters, spill};
use crate::usage;

impl Scheme {
    /// Samples the input, and opens it again for the pass that routes the records.
    pub(super) fn plan_and_reopen(
        &self,
        method: Method,
        options: InputOptions,
        resources: &Resources,
    ) -> Result<(Plan, Input)> {
        let listed = input::expand_packed(input::sources(&options.paths)?, &options, resources)?;
        let sources: Vec<Source> =
            listed.into_iter().map(|source| repeatable(source, resources)).try_collect()?;
        let open_files = sources.iter().filter_map(|source| source.file.clone());
        let starts: Vec<_> = open_files
            .map(|mut file| file.stream_position().map(|start| (file, start)))
            .try_collect()?;

        let rehearsal = InputOptions { rejects: None, ..options.clone() };
        let first = Input::of_sources(sources.clone(), rehearsal, resources)?;
        let plan = self.plan(method, &first, resources)?;
        // The second pass will count and report all that the first one did.
        notices::take();
        counters::forget_input();
        for (mut file, start) in starts {
            file.seek(SeekFrom::Start(start))?;
        }
        Ok((plan, Input::of_sources(sources, options, resources)?))
    }

    pub(super) fn plan(
        &self,
        method: Method,
        input: &Input,
        resources: &Resources,
    ) -> Result<Plan> {
        let (schema, parts) = (input.schema(), self.count);
        let placement = if method == Method::TotalOrder {
            let mut order = TotalOrder::sample(self.sort_keys(schema)?, parts, input, resources)?;
            if self.keys.is_empty() && self.fields.is_none() {
                order.suit_whole_lines();
            }
            Placement::Ordered(order)
        } else {
            let (key, may_spread) = (self.key(schema)?, method == Method::Spread);
            Placement::Balanced(Balance::sample(key, parts, may_spread, input, resources)?.into())
        };
        Ok(Plan { method, parts, placement })
    }

    /// Those of `-k`, or else each field of `-f` as text.
    fn sort_keys(&self, schema: &Schema) -> Result<Vec<Key>> {
        let mut keys = self.keys.clone();
        if keys.is_empty() {
            for field in self.key(schema)?.positions(schema.width) {
                keys.push(format!("{0},{0}", field + 1).parse::<KeyDef>()?);
            }
        }
        keys.iter().map(|key| key.resolve(schema, KeyFlags::default())).collect()
    }

    /// Fails if the options give a key, and the plan was made for another.
    pub(super) fn require_key_of(&self, plan: &Plan, schema: &Schema) -> Result<()> {
        if (self.keys.is_empty() && self.fields.is_none()) || schema.is_void {
            return Ok(());
        }
        let (option, is_same) = match &plan.placement {
            Placement::Ordered(order) => ("-k", self.sort_keys(schema)? == order.keys),
            Placement::Balanced(balance) => {
                ("-f", self.keys.is_empty() && self.key(schema)? == balance.key)
            }
        };
        if !is_same {
            let key = plan.key().iter().map(|key| format!("{option} {key}")).join(" ");
            usage!("the plan was made for another key: {key}");
        }
        Ok(())
    }
}

/// `source`, or a copy of it where it could be read only once.
fn repeatable(source: Source, resources: &Resources) -> Result<Source> {
    if source.size.is_some() {
        return Ok(source);
    }
    let mut spool = spill::create(resources)?;
    let mut copy = || {
        let mut stream = Stream::undecoded(&source, resources, Arc::default())?;
        let mut pour = |sink: &mut dyn Write| {
            let mut sink = io::BufWriter::with_capacity(resources.block_size, sink);
            io::copy(&mut stream, &mut sink).and_then(|_| sink.flush())
        };
        if resources.compress_temp {
            let mut encoder = Codec::Zstd.encoder(&spool, resources.threads);
            pour(&mut encoder)?;
            encoder.finish()?;
        } else {
            pour(&mut spool)?;
        }
        let size = spool.stream_position()?;
        counters::SPILLED_BYTES.add(size as usize);
        spool.rewind()?;
        anyhow::Ok((size, stream.is_headless))
    };
    let (size, is_headless) = copy().with_context(|| {
        let folder = resources.temp_dir.display();
        format!("{}, on its way to {folder} to be sampled", source.name())
    })?;
    Ok(Source { size: Some(size), file: Some(Arc::new(spool)), is_headless, ..source })
}
