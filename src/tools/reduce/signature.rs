//! What a line of states says it is for. `--merge` never sees the records' own fields, so a
//! signature goes by the options as they were typed.

use std::collections::HashMap;

use anyhow::{Result, bail};
use bstr::ByteSlice;
use itertools::Itertools;

use super::{Asked, Layout};
use crate::engine::group::{STATE_VERSION, Summary, escape};
use crate::record::{Buffer, FieldList, Names, Schema, Selection};
use crate::usage;

const UNCOUNTED: &str =
    "with --partial and --merge, give each field by its number or name, or a range such as 2-4";

pub struct Signature {
    text: Buffer,
    key_width: usize,
    /// Each with a number that stands for its field.
    summaries: Vec<(Summary, usize)>,
    /// For the results, where the states have no header to name them.
    names: Names,
}

/// One word for each field, the same however the list was spelled.
fn labels(list: &FieldList) -> Result<Vec<String>> {
    let mut labels = Vec::new();
    for item in list.items() {
        if item.has_names() {
            labels.push(item.to_string().trim().to_lowercase());
            continue;
        }
        let fields = item.resolve(&Schema::default())?;
        if fields.is_open() {
            usage!("{UNCOUNTED}");
        }
        labels.extend(fields.positions(0).map(|field| (field + 1).to_string()));
    }
    Ok(labels)
}

impl Signature {
    pub fn of(key: Option<&FieldList>, asked: &[Asked]) -> Result<Self> {
        let mut text = Buffer::from(format!("mr{STATE_VERSION}").as_bytes());
        let mut note = |word: &str, label: &str| {
            text.push(b':');
            text.append(word.as_bytes());
            if !label.is_empty() {
                text.push(b'=');
                escape(label.as_bytes(), &mut text);
            }
        };
        let key = key.map(labels).transpose()?.unwrap_or_default();
        key.iter().for_each(|label| note("g", label));
        let (mut summaries, mut names, mut seen) = (Vec::new(), Names::new(), HashMap::new());
        for asked in asked {
            let fields = asked.fields.as_ref().map_or(Ok(vec![String::new()]), labels)?;
            for (label, (summary, word)) in fields.into_iter().cartesian_product(&asked.summaries) {
                note(word, &label);
                names.push(format!("{label}_{word}").trim_start_matches('_').into());
                let field = *seen.entry(label).or_insert(summaries.len());
                summaries.push((summary.clone(), field));
            }
        }
        Ok(Signature { text, key_width: key.len(), summaries, names })
    }

    /// For reading states.
    pub fn layout(&self, schema: &Schema) -> Layout {
        let key = Selection::of(0..self.key_width);
        Layout {
            key_names: key.names(schema),
            key,
            summaries: self.summaries.clone(),
            assumed_width: None,
            names: match schema.is_void {
                true => self.names.clone(),
                false => Selection::of(self.key_width + 1..schema.width).names(schema),
            },
        }
    }

    /// Refuses what `--merge` would count differently, such as a range of names.
    pub fn check(&self, layout: &Layout, schema: &Schema) -> Result<()> {
        if schema.names.iter().flatten().any(|name| *name == self.text[..]) {
            bail!("the states have no header: leave out -H and --drop-header, or add --no-header");
        }
        let is_alike = layout.key_names.len() == self.key_width
            && layout.summaries.len() == self.summaries.len();
        if !is_alike && !schema.is_void {
            usage!("{UNCOUNTED}");
        }
        Ok(())
    }

    pub fn is_at_top_of(&self, Schema { context, .. }: &Schema) -> bool {
        let mut lines = context.top_lines();
        lines.any(|line| line.split_str("\t").nth(self.key_width) == Some(&self.text))
    }

    pub fn into_text(self) -> Vec<u8> {
        self.text.to_vec()
    }
}
