//! Users' commands: each in its own process group, and all stopped when one fails.

mod crew;
mod shell;

pub use crew::{Child, Crew, Feed};
pub use shell::Shell;
