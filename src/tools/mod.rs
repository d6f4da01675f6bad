//! The tools, wired together from the parts below them.

pub mod map;
pub mod partition;
pub mod reduce;
pub mod seq;
pub mod sort;
