//! MapReduce as small Unix filters. Each module imports only those below it in
//! `docs/architecture.md`.

pub mod cli;
pub mod engine;
pub mod exec;
pub mod expr;
pub mod format;
pub mod input;
pub mod job;
pub mod output;
pub mod record;
pub mod runtime;
pub mod sys;
pub mod tools;
