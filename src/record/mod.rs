//! Records in memory: buffers, the field index, field lists, numbers and sort keys.

mod bitmask;
mod buffer;
mod date_spellings;
mod decimals;
mod digits;
mod estimate;
mod fault;
mod fields;
mod heads;
pub mod key;
mod ladder;
mod lookalikes;
pub mod notices;
mod number;
mod number_column;
mod number_pair;
mod number_reader;
mod number_text;
mod number_vector;
mod rows;
mod scaled;
mod scan;
mod schema;
mod sum;

pub use bitmask::write_kept;
pub use buffer::{BULKY, Buffer, OVERRUN, Span, take_varint, varint_len};
pub use date_spellings::{notice_unlike_dates, starts_with_date};
pub use decimals::Decimals;
pub use digits::{shortest_decimal, shortest_decimals};
pub use fault::{Fault, Faults, Problem, excerpt};
pub use fields::{FieldList, Run, Selection};
use heads::lanes_for;
pub use heads::{Heads, STRIDE, Spans, for_set_bits, set_bits, zero_bits};
pub use ladder::{Ladder, Rung};
pub use lookalikes::{
    has_foreign_numeral, is_decorated_number, is_double, is_ledger_negative, is_meant_as_number,
    is_placeholder, seems_record, without_multiple,
};
pub use number::{Number, aligned_big};
pub use number_column::{NumberColumn, PackedNumbers};
pub use number_reader::NumberReader;
pub use number_text::{NotANumber, is_number, split_digits};
pub use rows::{Row, Rows, Strip, keep_at};
pub use scaled::{Long, POWERS_OF_TEN, Scaled, Units, Wide};
pub use scan::find_field_starts;
pub use schema::{Context, MAX_FIELD, Names, Schema, holds_name, loosely};
pub use sum::{Overflows, Sum};

/// A mistake in the command line, as opposed to a failure while working.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// Returns a [`Usage`] error, formatted like `format!`.
#[macro_export]
macro_rules! usage {
    ($($message:tt)*) => {
        return Err($crate::record::Usage(format!($($message)*)).into())
    };
}
