//! Routers: each gives every row of a block the number of its partition.

mod arithmetic;
mod balance;
mod bounds;
mod hash;
mod numeric;
mod order;
mod plan;
mod range;
mod rules;
mod sample;
mod values;

use anyhow::Result;

pub use balance::Balance;
pub use hash::{Hash, Hashed};
pub use order::TotalOrder;
pub use plan::{Method, Placement, Plan};
pub use range::{Bounds, Ranges};
pub use rules::{Indexed, Rules};
pub use values::Values;

use crate::expr::{Needs, Origin};
use crate::input::{Block, Input, Reading};
use crate::record::{Buffer, Faults, Row, Rows, Selection};

/// The most partitions of one job.
pub const MAX_PARTS: u32 = 1_000_000;

/// A block's rows, and where they are from.
pub struct Routing<'a> {
    rows: &'a Rows,
    source: usize,
    origin: &'a Origin<'a>,
    faults: &'a mut Faults,
}

pub trait Route: Send + Sync {
    fn needs(&self) -> Needs;

    /// Sets one of `parts` for each row. That of a bad record is arbitrary.
    fn route(&mut self, block: Routing, parts: &mut [u32]) -> Result<()>;

    /// A copy for another thread.
    fn fork(&self) -> Box<dyn Route>;
}

fn needing_width(width: usize) -> Needs {
    Needs { width, ..Needs::default() }
}

/// Writes the key's fields with TABs between them.
#[inline(always)]
fn write_key(key: &Selection, rows: &Rows, row: Row, out: &mut Buffer) {
    key.write(rows, row, out);
    out.truncate(out.len() - 1);
}

/// One worker's router.
pub struct Router {
    route: Box<dyn Route>,
    needs: Needs,
    file_names: Vec<Vec<u8>>,
    offsets: Vec<u64>,
    parts: Vec<u32>,
}

impl Router {
    pub fn new(route: &dyn Route, input: &Input) -> Self {
        let needs = route.needs();
        let named = input.sources().iter().filter(|_| needs.file);
        Router {
            route: route.fork(),
            needs,
            file_names: named
                .map(|source| source.path.as_os_str().as_encoded_bytes().to_vec())
                .collect(),
            offsets: Vec::new(),
            parts: Vec::new(),
        }
    }

    /// How the blocks for `route` must be read.
    pub fn reading(route: &dyn Route) -> Reading {
        Reading { counts_lines: route.needs().line, ..Reading::default() }
    }

    /// Drops the block's bad records, and gives the partition of each row that is left.
    pub fn route(&mut self, block: &mut Block) -> Result<&[u32]> {
        if self.needs.offset {
            self.offsets.clear();
            self.offsets.extend(block.line_offsets());
        }
        let origin = Origin {
            file: self.file_names.get(block.source()).map_or(&[], |name| name),
            first_line: if self.needs.line { block.first_line() } else { 0 },
            offsets: &self.offsets,
            ..Origin::default()
        };
        let source = block.source();
        let Block { rows, faults, .. } = block;
        rows.require_width(self.needs.width, faults);
        loop {
            self.parts.resize(rows.len(), 0);
            let routing = Routing { rows, source, origin: &origin, faults };
            self.route.route(routing, &mut self.parts)?;
            if !rows.drop_faulty(faults) {
                return Ok(&self.parts);
            }
        }
    }
}
