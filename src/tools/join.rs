//! `mr-join`: look each record's key up in another table.

use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use crate::engine::join::{Kind, Side, Sides, join};
use crate::input::{Input, InputOptions};
use crate::output::{Output, OutputOptions};
use crate::record::{FieldList, Names, Schema};
use crate::runtime::{Resources, notices};
use crate::usage;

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
            ..input.clone()
        };
        let other = Input::open(other, resources)?;
        let main = Input::open(input, resources)?;
        let (sides, names) = self.sides(main.schema(), other.schema())?;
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
    fn sides(&self, main: &Schema, other: &Schema) -> Result<(Sides, Names)> {
        let main_key = resolve(self.fields.as_ref(), main)?;
        let other_key = resolve(self.other_fields.as_ref(), other)
            .map_err(|error| error.context("--with-fields"))?;
        // A key that is given by name is sought under that name on both sides.
        let named = self.fields.as_ref().filter(|list| list.has_names());
        let other_key = other_key.or_else(|| resolve(named, other).ok().flatten());
        let is_defaulted = other_key.is_none();
        let width = main_key.as_ref().or(other_key.as_ref()).map_or(1, Vec::len);
        let [main_key, other_key] =
            [main_key, other_key].map(|key| key.unwrap_or_else(|| (0..width).collect()));
        if main_key.len() != other_key.len() {
            usage!("-f has {} fields, but --with-fields has {}", main_key.len(), other_key.len());
        }
        if is_defaulted
            && main.names.is_some()
            && let name = main.name(main_key[0]).to_str_lossy().into_owned()
            && other.find_name(&name).is_ok_and(|field| field > 0)
        {
            let used = other.name(0);
            notices::add(format!(
                "{name} was looked up in {}, field 1 of {}, not in its {name}: --with-fields chooses",
                used.as_bstr(),
                self.other.display()
            ));
        }
        let key_alone = Schema::named(other_key.iter().map(|&field| other.name(field)).collect());
        let main = if main.is_void { &key_alone } else { main };
        let sides = Sides::new(self.kind, Side::new(main_key, main), Side::new(other_key, other));
        let names = sides.names(main, other);
        Ok((sides, names))
    }
}
