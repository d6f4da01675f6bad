//! The machinery that the tools share: sorting, grouping and routing.

pub mod group;
pub mod join;
pub mod route;
pub mod sort;
