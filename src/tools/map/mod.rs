//! `mr-map`: pick, filter and compute; or run a command as the mapper.

mod columns;
mod exec;
mod extract;
mod mapper;
mod pieces;
mod relay;
mod tokens;
mod words;

use anyhow::Result;

use crate::expr::{Expression, Pattern, Scope, Variable};
use crate::input::{Header, Input, InputOptions};
use crate::output::{Output, OutputOptions};
use crate::record::{Schema, notices};
use crate::runtime::Resources;
use crate::sys::pipe;
pub use columns::{Column, Computed};
pub use exec::Exec;
use mapper::{Mapped, Mapper};
pub use tokens::Tokens;

/// With more columns than these, or with tokens, the output may be many times the input.
const FEW_COLUMNS: usize = 8;
/// For such work, until a block has shown how many times.
const FIRST_BLOCK: usize = 16 << 10;
const SMALLEST_BLOCK: usize = 4 << 10;

/// The steps, in the order in which they run.
pub struct Map {
    pub regex: Option<Pattern>,
    /// A test of whole lines has a comma, as though it saw CSV before its conversion.
    pub seeks_commas: bool,
    pub only_matching: bool,
    pub tokens: Option<Tokens>,
    pub conditions: Vec<Expression>,
    pub columns: Vec<Column>,
    pub variables: Vec<Variable>,
    pub adds_header: bool,
    /// A lone TAB is a record: that is how Streaming gives a reducer an empty key.
    pub keeps_blank_rows: bool,
}

impl Map {
    pub fn run(
        self,
        input: InputOptions,
        output: &OutputOptions,
        resources: &Resources,
    ) -> Result<()> {
        self.check_types(&input)?;
        if !(self.columns.is_empty() && self.regex.is_none()) {
            pipe::note_picking(std::io::stdout());
        }
        let (format, mut output) = (output.format, Output::create(output, resources)?);
        let input = Input::open(input, resources)?;
        output.is_headless = input.is_headless;
        if self.regex.is_none() && self.tokens.is_none() && self.columns.is_empty() {
            input.refuse_requoting(format)?;
        }
        let (mapper, names) = Mapper::new(&self, &input)?;
        let has_no_header = input.options().header == Header::Absent;
        if input.passes_header_on() || (self.adds_header && has_no_header && !names.is_empty()) {
            output.write_header(&names)?;
        }
        if self.tokens.is_some() || self.columns.len() > FEW_COLUMNS {
            input.limit_blocks(FIRST_BLOCK);
        }
        let (mut has_lines, most_output) = (false, 2 * resources.streamed_block());
        input.process(
            mapper.reading(),
            || mapper.clone(),
            |mapper, block, mapped| {
                mapper.map(&input.sources()[block.source()], block, mapped)?;
                // Where the output is far the larger, smaller blocks keep it in bounds.
                let fitting = (most_output * block.rows.text.len()).checked_div(mapped.size());
                input.limit_blocks(fitting.unwrap_or(usize::MAX).max(SMALLEST_BLOCK));
                Ok(())
            },
            |mapped: &mut Mapped| {
                has_lines |= mapped.size() > 0;
                mapped.write(&mut output)
            },
        )?;
        if self.seeks_commas && !has_lines && input.schema().context.is_converted {
            let cure = "write \\t, or add --from tsv to see the lines as they are";
            notices::add(format!(
                "no record is left, and patterns see a TAB between fields: {cure}"
            ));
        }
        output.finish()
    }

    /// Opening a pipe waits for its first line, so this finds what mistakes it can without one.
    fn check_types(&self, input: &InputOptions) -> Result<()> {
        let scope = Scope {
            schema: &Schema { is_void: true, ..Schema::default() },
            variables: &self.variables,
            reader: &input.numbers,
            token_fields: self.tokens.as_ref().map(|_| &(0..usize::MAX)),
        };
        let needs = &mut Default::default();
        for condition in &self.conditions {
            condition.condition(scope, needs)?;
        }
        for column in &self.columns {
            if let Column::Computed(computed) = column {
                computed.expression.formula(scope, needs)?;
            }
        }
        Ok(())
    }
}
