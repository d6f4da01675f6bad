//! Rows that do not fit the header or the first record, so that their fields may have shifted.

use std::cmp::Ordering;

use bstr::ByteSlice;

use super::{Block, Input};
use crate::format::text::csv::Dialect;
use crate::format::text::{CSV_SEPARATORS, Shape};
use crate::record::{Problem, Row, Rows, is_number};

pub const BACKSLASH_CURE: &str = r#"if \" stands for a quote, as Spark writes it, convert the file with sed -E 's/(\\\\)|\\(")/\1\2\2/g'"#;
const QUOTING_CURE: &str = "add --csv to read the quotes, or --from tsv if they are data";

const WIDE: &str = "has data past the header: a separator within a field shifts those after it";
const CUT: &str = "is cut within quotes, as -t does not read them: --csv --to csv does";
const NARROW: &str = "has fewer fields than the header: an empty cell would shift those after it";

/// A line, and what is to be said of it.
pub(super) type Misfit = (u32, &'static str);

/// Notes the rows that were cut within quotes as bad records. Gives the first other row that does
/// not fit the header.
pub(super) fn check(block: &mut Block, input: &Input) -> Option<Misfit> {
    let (schema, options, shape) = (&input.schema, &input.options, block.origin.shape);
    let Block { rows, faults, .. } = block;
    let width = schema.context.row_width.unwrap_or(0).max(schema.width);
    if shape == Shape::Blanks {
        // A header that fits no row has a notice of its own.
        let is_trusted =
            schema.names.is_some() && schema.misfit().is_none() && !schema.context.has_spare_names;
        return is_trusted.then(|| misfit_between_blanks(rows, width))?;
    } else if rows.max_width() <= width {
        return None;
    } else if let Some(separator) = options.verbatim_separator {
        CSV_SEPARATORS.contains(&separator).then_some(())?;
        let is_cut =
            |&row: &Row| row.width() > width && has_halves(rows, row, separator, opens_quote);
        return rows.iter().find(is_cut).map(|row| (row.line, CUT));
    }
    let mut wide = rows.iter().filter(|&row| rows.has_data_past(row, width));
    // Logs quote phrases that hold spaces and colons, and are cut at those all the same.
    if let Shape::Separated(Dialect { separator, has_quoting }) = shape
        && (has_quoting || (CSV_SEPARATORS.contains(&separator) && options.from.is_none()))
        && may_have_cut_field(shape, &rows.text)
    {
        let is_first_half =
            |it: &[u8]| if has_quoting { it.ends_with(b"\\") } else { opens_quote(it) };
        let cure = if has_quoting { BACKSLASH_CURE } else { QUOTING_CURE };
        for row in wide.clone() {
            if has_halves(rows, row, b'\t', is_first_half) {
                let problem = format!("a quoted field is cut at a separator ({cure})");
                faults.add(row, None, Problem::Other(problem));
            }
        }
    }
    // In CSV, they are bad records.
    (schema.names.is_some() && shape.quoted().is_none())
        .then(|| wide.next())?
        .map(|row| (row.line, WIDE))
}

/// Whether a quoted field was cut in two.
fn has_halves(rows: &Rows, row: Row, separator: u8, is_first_half: impl Fn(&[u8]) -> bool) -> bool {
    let mut fields = rows.line(row).bytes().split(|&byte| byte == separator);
    fields.any(is_first_half) && fields.any(closes_quote)
}

fn misfit_between_blanks(rows: &Rows, width: usize) -> Option<Misfit> {
    rows.iter().find_map(|row| match row.width().cmp(&width) {
        Ordering::Less => Some((row.line, NARROW)),
        // The last field may well be a phrase.
        Ordering::Greater if is_number(rows.field(row, width - 1).bytes()) => {
            Some((row.line, WIDE))
        }
        _ => None,
    })
}

/// For text that has been converted.
pub(super) fn may_have_cut_field(shape: Shape, text: &[u8]) -> bool {
    matches!(shape, Shape::Separated(_)) && text.find_byte(b'"').is_some()
}

pub(super) fn opens_quote(field: &[u8]) -> bool {
    field.starts_with(b"\"") && !field.ends_with(b"\"")
}

pub(super) fn closes_quote(field: &[u8]) -> bool {
    field.ends_with(b"\"") && !field.starts_with(b"\"")
}
