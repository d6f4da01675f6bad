//! The programs, run as users run them. A file per subject.

mod bad_records;
mod docs;
mod expr;
mod input;
mod map;
mod map_exec;
mod output;
mod partition;
mod partition_exec;
mod partition_folder;
mod partition_sampled;
mod sandbox;
mod seq_packed;
mod seq_records;
mod sort;
