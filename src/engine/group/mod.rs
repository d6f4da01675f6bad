//! The grouper: summaries for each key, in bounded memory, in the order of first records.
//!
//! Each worker gathers groups in a [`table`] of its own. A table that outgrows the cache, or its
//! share of the memory, is saved: a record for each group, dealt by hash into buckets. While keys
//! seldom repeat, rows are dealt [`loose`] instead. At the end each bucket is merged by itself, and
//! the sorter puts the results in order. A bucket that is too large is dealt again, and a single
//! large group is a [`giant`].
//!
//! States carry the positions of the records they came from, so they merge in any order.

mod adjacent;
mod gatherer;
mod giant;
mod hashed;
mod hasher;
pub mod keys;
mod line;
mod long_list;
mod loose;
mod piles;
mod plan;
pub mod repeats;
mod sheet;
pub mod shuffle;
mod sorted;
mod summary;
mod table;
mod twins;
pub mod wire;

pub use adjacent::group_runs;
pub use giant::group_all;
pub use hashed::group_keys;
pub use line::escape;
pub use plan::{Form, Plan, Request, Summary};

/// Of the text of states. A signature starts with `mr`, this number and a colon.
pub const STATE_VERSION: u64 = 1;
