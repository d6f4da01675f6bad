//! What a task does, on this machine or in a container of a cluster.

mod aggregate;
mod apply;
mod attempt;
mod collector;
mod commands;
mod counters;
mod items;
mod keys;
mod programs;
mod reporter;
mod routing;

pub use apply::Role;
pub use attempt::Attempt;
pub use collector::Shuffling;
pub use counters::{Counter, Counters};
pub use programs::make_executable;
