//! `mr-map`: pick, filter and compute.

use anyhow::Result;

use crate::input::{Block, Input, InputOptions, Reading};
use crate::output::{Output, OutputOptions};
use crate::record::{Buffer, FieldList, Selection};
use crate::runtime::Resources;

pub struct Map {
    pub fields: Vec<FieldList>,
}

impl Map {
    pub fn run(
        self,
        input: InputOptions,
        output: &OutputOptions,
        resources: &Resources,
    ) -> Result<()> {
        let mut output = Output::create(output, resources)?;
        let input = Input::open(input, resources)?;
        let schema = input.schema();
        let mut picked = Selection::default();
        for list in &self.fields {
            picked.extend(&list.resolve(schema)?);
        }
        if input.passes_header_on() {
            let all = Selection::of(0..schema.width);
            output.write_header(&if picked.is_empty() { &all } else { &picked }.names(schema))?;
        }
        let work = |(): &mut (), Block { rows, faults, .. }: &mut Block, out: &mut Buffer| {
            if picked.is_empty() {
                rows.write_lines(out);
                return Ok(());
            } else if schema.width > 1 {
                rows.drop_blank_rows();
            }
            rows.require_width(picked.needed_width(), faults);
            for row in rows.iter() {
                picked.write(rows, row, out);
                out.end_line();
            }
            Ok(())
        };
        let reading = Reading {
            whole_lines: picked.is_empty(),
            ..Reading::default()
        };
        input.filter(reading, || (), work, |lines| output.write(lines))?;
        output.finish()
    }
}
