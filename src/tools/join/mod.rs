//! `mr-join`: look each record's key up in another table.

mod doubts;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::engine::join::{Kind, Side, Sides, join};
use crate::input::{Input, InputOptions};
use crate::output::{Output, OutputOptions};
use crate::record::{FieldList, Names, Schema, notices};
use crate::runtime::Resources;
use crate::usage;
use doubts::{Keyed, lost_keys, notice_unlike_keys, require_same_reading};

pub struct Join {
    pub kind: Kind,
    pub other: PathBuf,
    pub fields: Option<FieldList>,
    pub other_fields: Option<FieldList>,
}

fn resolve(list: Option<&FieldList>, schema: &Schema) -> Result<Option<Vec<usize>>> {
    // An input without even a header has no fields to name.
    let Some(list) = list.filter(|_| !schema.is_void) else {
        return Ok(None);
    };
    Ok(Some(list.resolve(schema)?.positions(schema.width).collect()))
}

impl Join {
    pub fn run(
        self,
        input: InputOptions,
        output: &OutputOptions,
        resources: &Resources,
    ) -> Result<()> {
        let is_stdin = |path: &PathBuf| path == Path::new("-") || path == Path::new("/dev/stdin");
        if is_stdin(&self.other) && (input.paths.is_empty() || input.paths.iter().any(is_stdin)) {
            usage!("only one side of a join can be standard input");
        }
        let resources = &resources.beside_buckets();
        let mut output = Output::create(output, resources)?;
        let other = InputOptions {
            paths: vec![self.other.clone()],
            // The file of rejects is for the main side; a line that is not kept must not be lost.
            skips_bad: input.skips_bad && input.rejects.is_none(),
            rejects: None,
            looks_below_title: matches!(self.kind, Kind::Left | Kind::Full),
            ..input.clone()
        };
        let other = Input::open(other, resources)?;
        let main = InputOptions { looks_below_title: self.kind == Kind::Full, ..input };
        let main = Input::open(main, resources)?;
        output.is_headless = main.is_headless;
        let (sides, names) = self.sides(&main, other.schema())?;
        // --full prints the other side's records even if the main one lacks so much as a header.
        let has_names =
            main.passes_header_on() || (self.kind == Kind::Full && other.passes_header_on());
        if has_names {
            output.defer_header(names);
        }
        join(&sides, &main, &other, resources, |lines, is_more_coming| {
            output.expect_more(is_more_coming);
            output.write(lines)
        })?;
        output.finish()
    }

    /// Also gives the names of the output's fields.
    fn sides(&self, main: &Input, other: &Schema) -> Result<(Sides, Names)> {
        let (main, options) = (main.schema(), main.options());
        let main_key = resolve(self.fields.as_ref(), main)?;
        let other_key = resolve(self.other_fields.as_ref(), other)
            .map_err(|error| error.context("--with-fields"))?;
        // A key that is given by name is sought under that name on both sides.
        let named = self.fields.as_ref().filter(|list| list.has_names());
        let other_key = match other_key {
            None if other.context.row_width.is_some() => resolve(named, other).context("--with")?,
            key => key.or_else(|| resolve(named, other).ok().flatten()),
        };
        let is_defaulted = other_key.is_none();
        let width = main_key.as_ref().or(other_key.as_ref()).map_or(1, Vec::len);
        let [main_key, other_key] =
            [main_key, other_key].map(|key| key.unwrap_or_else(|| (0..width).collect()));
        if main_key.len() != other_key.len() {
            usage!("-f has {} fields, but --with-fields has {}", main_key.len(), other_key.len());
        }
        // A side in which a name was found is read as it should be.
        if !self.other_fields.as_ref().is_some_and(FieldList::has_names) {
            require_same_reading(&self.other.display().to_string(), other, main, main_key[0])?;
        }
        if named.is_none() {
            require_same_reading("the input", main, other, other_key[0])?;
        }
        if matches!(self.kind, Kind::Left | Kind::Full) && other.width == 0 && !other.is_void {
            let other = self.other.display();
            notices::add(format!("{other} is empty, so no empty fields were added for it"));
        }
        let (main_side, other_side) =
            (Keyed { schema: main, key: &main_key }, Keyed { schema: other, key: &other_key });
        self.notice_default_keys(main_side, other_side, is_defaulted);
        notice_unlike_keys(main_side, other_side);
        let is_named = self.other_fields.as_ref().is_some_and(FieldList::has_names);
        let lost_keys = lost_keys(main_side, other_side, is_named, &self.other, options.skips_bad);
        let key_alone = Schema::named(other_key.iter().map(|&field| other.name(field)).collect());
        let main = if main.is_void { &key_alone } else { main };
        let sides = Sides::new(
            self.kind,
            Side::new(main_key, main),
            Side::new(other_key, other),
            lost_keys,
            options.numbers.clone(),
        );
        let names = sides.names(main, other);
        Ok((sides, names))
    }
}
