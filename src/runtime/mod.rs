//! Threads, memory and spills.

pub mod buckets;
pub mod cleanup;
pub mod counters;
pub mod driver;
mod extent;
pub mod pool;
pub mod progress;
mod resources;
mod scatter;
mod schedule;
pub mod spill;
pub mod spool;
pub mod threads;

pub use resources::Resources;
