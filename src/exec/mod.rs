//! Users' commands: each in its own process group, and all stopped when one fails.

mod crew;
mod ending;
mod header;
mod our_tools;
mod pace;
mod plain;
mod shell;

pub use crew::{Child, Crew, Feed};
pub use ending::Ending;
pub use header::require_repeated_header;
pub use our_tools::{OUR_TOOLS, OurCommand};
pub use pace::Paced;
pub use shell::Shell;
