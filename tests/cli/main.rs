//! The programs, run as users run them. A file per subject.

mod sandbox;
mod sort;
