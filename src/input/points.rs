//! Where a spreadsheet separates fields with `;`, it mostly writes fifty thousand as `50.000`.
//! Nothing marks that, so the start of such a file is searched for a sign either way.

use super::Block;
use crate::format::text::Shape;
use crate::record::{Number, Row};

/// So many bytes are searched, of so many files.
const SEARCHED: u64 = 1 << 20;
const FILES: usize = 100;

/// What the numbers that have a point say of it.
#[derive(Default)]
pub enum Points {
    #[default]
    Unseen,
    /// All may have a thousands separator. The first is at this line of its block.
    Doubtful {
        line: u32,
        text: String,
    },
    Decimal,
}

impl Points {
    pub fn of(block: &Block) -> Self {
        let mut points = Points::Unseen;
        if !matches!(block.origin.shape, Shape::Separated(dialect) if dialect.separator == b';')
            || block.origin.offset >= SEARCHED
            || block.origin.source >= FILES
        {
            return points;
        }
        let lines = block.line_offsets().take_while(|&offset| offset < SEARCHED).count();
        let is_searched = |row: &Row| (row.line as usize) < lines;
        for row in block.rows.iter().take_while(is_searched) {
            let fields = block.rows.line(row).bytes().split(|&byte| byte == b'\t');
            for field in fields.filter(|field| field.contains(&b'.')) {
                match Number::parse(field.into()) {
                    Ok(number @ Number::Small { units, scale: 3 })
                        if (1000..1_000_000).contains(&units.unsigned_abs()) =>
                    {
                        if let Points::Unseen = points {
                            points = Points::Doubtful { line: row.line, text: number.to_string() };
                        }
                    }
                    Ok(_) => return Points::Decimal,
                    Err(_) => {}
                }
            }
        }
        points
    }
}
