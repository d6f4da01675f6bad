//! `mr-join`: look each record's key up in another table.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use crate::engine::join::{Kind, Side, Sides, join};
use crate::input::{Input, InputOptions};
use crate::output::{Output, OutputOptions};
use crate::record::{FieldList, Names, Schema, excerpt, holds_name, notices};
use crate::runtime::Resources;
use crate::usage;

const NAMELESS: &str = "field 1, which has no name, like the row numbers that pandas writes";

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

/// As `Customer ID` is like `customer_id`.
fn is_spelled_like(name: &[u8], other: &str) -> bool {
    let bare = |name: &str| name.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "");
    bare(&name.to_str_lossy()) == bare(other)
}

/// Both sides are read with the same options, and the keys of one that they do not suit would match
/// nothing. `key` is a field of its `partner`.
fn require_same_reading(name: &str, side: &Schema, partner: &Schema, key: usize) -> Result<()> {
    const CURE: &str = "the input options apply to both sides, so pass one through mr-map first";
    const SEPARATORS: [&str; 4] = [",", ";", "|", "\u{2409}"];
    let (first, key_name) = (&side.context.first, partner.name(key));
    let mut separators =
        SEPARATORS.into_iter().filter(|it| side.width == 1 && first.contains_str(it));
    let one_field = || format!("{name} is read as one field, {}: {CURE}", excerpt(first));
    if partner.names.is_none() {
        let sample = partner.context.first.split_str("\t").nth(key).unwrap_or_default();
        // A list of keys may have punctuation, as in `Smith, J`.
        let is_prose = first.contains_str(", ") || first.len() < 3;
        if partner.width > 1
            && !is_prose
            && separators.any(|separator| !sample.contains_str(separator))
        {
            notices::add(one_field());
        }
    } else if side.has_name(&key_name.to_str_lossy()) || key_name.is_empty() {
        return Ok(());
    } else if separators.any(|separator| holds_name(first, separator, &key_name)) {
        bail!(one_field());
    } else if side.context.skipped.iter().any(|line| holds_name(line, "\t", &key_name)) {
        bail!("--skip drops the line of {name} that has the name {}: {CURE}", excerpt(&key_name));
    }
    Ok(())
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
        let (main, numbers) = (main.schema(), main.options().numbers.clone());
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
        let is_nameless = |side: &Schema| side.width > 1 && side.name(0).is_empty();
        if is_defaulted && is_nameless(other) {
            let other = self.other.display();
            notices::add(format!("the key in {other} is {NAMELESS}: --with-fields chooses"));
        } else if is_defaulted
            && main.names.is_some()
            && let name = main.name(main_key[0]).to_str_lossy().into_owned()
            && let Some(field @ 1..) =
                other.names.iter().flatten().position(|it| is_spelled_like(it, &name))
        {
            let used = other.name(0);
            notices::add(format!(
                "{name} was looked up in {}, field 1 of {}, not in its {}: --with-fields chooses",
                used.as_bstr(),
                self.other.display(),
                other.name(field).as_bstr()
            ));
        }
        if self.fields.is_none() && is_nameless(main) {
            notices::add(format!("the input's key is {NAMELESS}: -f chooses"));
        } else if self.fields.is_none()
            && other.names.is_some()
            && let name = other.name(other_key[0]).to_str_lossy().into_owned()
            && main.find_name(&name).is_ok_and(|field| field > 0)
        {
            notices::add(format!(
                "the input's {}, its field 1, was looked up in {name} of {}: -f chooses the input's \
                 own {name}",
                main.name(0).as_bstr(),
                self.other.display()
            ));
        }
        let key_alone = Schema::named(other_key.iter().map(|&field| other.name(field)).collect());
        let main = if main.is_void { &key_alone } else { main };
        let sides =
            Sides::new(self.kind, Side::new(main_key, main), Side::new(other_key, other), numbers);
        let names = sides.names(main, other);
        Ok((sides, names))
    }
}
