//! MapReduce as small Unix filters. Each module imports only those below it in
//! `docs/architecture.md`.

pub mod expr;
pub mod format;
pub mod job;
pub mod record;
pub mod runtime;
pub mod sys;
