//! `mr-reduce`: summarise each key.

mod combined;
mod signature;

use anyhow::{Result, bail};
use itertools::Itertools;

use crate::engine::group::{Form, Plan, Request, Summary, group_all, group_keys, group_runs};
use crate::input::{Header, Input, InputOptions};
use crate::output::{Output, OutputOptions};
use crate::record::{FieldList, Names, Schema, Selection};
use crate::runtime::Resources;
use crate::usage;
pub use combined::Pairing;
use signature::Signature;

/// The name of the field that holds the signature of states.
const SIGNATURE_NAME: &[u8] = b"summaries";

/// What a thread needs to take in the longest lines that `--partial` prints.
const MEMORY_FOR_LONG_STATES: usize = 32 << 20;

pub enum Key {
    /// Field 1, because nothing else was said.
    Default,
    Fields(FieldList),
    /// All records are one group.
    None,
}

/// One summary option.
pub struct Asked {
    /// Without its dashes.
    pub option: &'static str,
    /// `None` for a count of records.
    pub fields: Option<FieldList>,
    /// To be taken of each field; each with the word that names it.
    pub summaries: Vec<(Summary, String)>,
}

pub struct Reduce {
    pub key: Key,
    pub asked: Vec<Asked>,
    pub is_adjacent: bool,
    pub reads: Form,
    pub writes: Form,
    pub values_delimiter: Vec<u8>,
}

/// The options, applied to one input.
struct Layout {
    key: Selection,
    summaries: Vec<(Summary, usize)>,
    assumed_width: Option<usize>,
    key_names: Names,
    /// Of the results, or of the whole records that are printed in their place.
    names: Names,
}

impl Reduce {
    pub fn run(
        self,
        input: InputOptions,
        output: &OutputOptions,
        resources: &Resources,
    ) -> Result<()> {
        let resources = &self.fit(resources);
        let has_states = self.reads == Form::States || self.writes == Form::States;
        let signature = match Signature::of(self.key_list().as_ref(), &self.asked) {
            Err(error) if has_states => return Err(error),
            signature => signature.ok(),
        };
        let mut output = Output::create(output, resources)?;
        let input = Input::open(input, resources)?;
        output.is_headless = input.is_headless;
        if self.reads == Form::Plain
            && signature.as_ref().is_some_and(|it| it.is_at_top_of(input.schema()))
        {
            bail!("the input is what --partial printed for these summaries: add --merge");
        }
        let signature = signature.filter(|_| has_states);
        let layout = match &signature {
            Some(signature) if self.reads == Form::States => signature.layout(input.schema()),
            _ => self.layout(input.schema())?,
        };
        if let Some(signature) = &signature {
            signature.check(&layout, input.schema())?;
        }

        // --all prints its line even if the input lacks so much as a header.
        let always_prints = layout.key.is_empty() && !self.prints_records();
        if input.passes_header_on() || (always_prints && input.options().header == Header::Kept) {
            output.defer_header(self.header(&layout));
        }
        let is_one_group = layout.key.is_empty();
        let is_by_run = self.is_adjacent && !is_one_group;
        if !is_by_run || input.is_at_hand() {
            output.expect_more(true);
        }
        let write = |lines: &[u8]| output.write(lines);
        let plan = Plan::new(Request {
            key: layout.key,
            summaries: layout.summaries,
            assumed_width: layout.assumed_width,
            reads: self.reads,
            writes: self.writes,
            signature: signature.map(Signature::into_text).unwrap_or_default(),
            values_delimiter: self.values_delimiter,
        });
        match is_by_run {
            true => group_runs(&plan, &input, resources, write)?,
            false if is_one_group => group_all(&plan, &input, resources, write)?,
            false => group_keys(&plan, &input, resources, write)?,
        }
        output.finish()
    }

    fn fit(&self, resources: &Resources) -> Resources {
        let mut summaries = self.asked.iter().flat_map(|asked| &asked.summaries);
        let reads_lists =
            self.reads == Form::States && summaries.any(|(summary, _)| summary.keeps_values());
        let most = if reads_lists { resources.memory / MEMORY_FOR_LONG_STATES } else { usize::MAX };
        Resources { threads: resources.threads.min(most).max(1), ..resources.clone() }
            .beside_buckets()
    }

    fn key_list(&self) -> Option<FieldList> {
        match &self.key {
            Key::Default => Some(FieldList::first()),
            Key::Fields(list) => Some(list.clone()),
            Key::None => None,
        }
    }

    fn prints_records(&self) -> bool {
        matches!(self.asked[0].summaries[0].0, Summary::Top(_) | Summary::Bottom(_))
    }

    fn layout(&self, schema: &Schema) -> Result<Layout> {
        let key = self.key_list().map(|list| list.resolve(schema)).transpose()?.unwrap_or_default();
        let (mut summaries, mut names, mut assumed_width) = (Vec::new(), Names::new(), None);
        for asked in &self.asked {
            let Some(list) = &asked.fields else {
                summaries.push((Summary::Count, 0));
                names.push(b"count".into());
                continue;
            };
            let selection = list.resolve(schema)?;
            if selection.is_open() {
                assumed_width = Some(schema.width.max(selection.needed_width()));
            }
            let fields = selection.positions(schema.width).collect_vec();
            if matches!(self.key, Key::Default)
                && fields.contains(&0)
                && !(schema.is_void && list.has_names())
            {
                usage!(
                    "field 1 is the key, unless you say otherwise: add --all to summarise it over all records, or -g FIELD"
                );
            }
            let first = names.len();
            for (field, (summary, word)) in fields.into_iter().cartesian_product(&asked.summaries) {
                summaries.push((summary.clone(), field));
                names.push([&schema.name(field)[..], b"_", word.as_bytes()].concat());
            }
            if schema.is_void && list.has_names() {
                // With no header to take names from, they are as the user wrote them.
                let given = list.items().cartesian_product(&asked.summaries);
                for (name, (item, (_, word))) in names[first..].iter_mut().zip(given) {
                    *name = format!("{item}_{word}").into();
                }
            }
        }
        if self.prints_records() {
            if summaries.len() > 1 {
                usage!("--top and --bottom print whole records, and rank them by one field");
            }
            names = Selection::of(0..schema.width).names(schema);
        }
        Ok(Layout { key_names: key.names(schema), key, summaries, assumed_width, names })
    }

    fn header(&self, Layout { key_names, names, .. }: &Layout) -> Names {
        match self.writes {
            Form::States => [&key_names[..], &[SIGNATURE_NAME.into()], names].concat(),
            Form::Plain if self.prints_records() => names.clone(),
            Form::Plain => [&key_names[..], names].concat(),
        }
    }
}
