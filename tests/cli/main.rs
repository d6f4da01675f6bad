//! The programs, run as users run them. A file per subject.

mod expr;
mod map;
mod map_exec;
mod sandbox;
mod sort;
