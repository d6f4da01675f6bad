//! The programs, run as users run them. A file per subject.

mod bad_records;
mod docs;
mod expr;
mod faults;
mod input;
mod join;
mod limits;
mod map;
mod map_exec;
mod output;
mod partition;
mod partition_exec;
mod partition_folder;
mod partition_sampled;
mod reduce;
mod reduce_model;
mod reduce_states;
mod run;
mod run_cluster;
mod run_faults;
mod run_recorded;
mod sandbox;
mod seq_packed;
mod seq_records;
mod sort;
