//! The tools, wired together from the parts below them.

pub mod join;
pub mod map;
pub mod partition;
pub mod reduce;
pub mod seq;
pub mod sort;
