//! The tools, wired together from the parts below them.

pub mod map;
pub mod partition;
pub mod seq;
pub mod sort;
