//! A Hadoop Streaming job: [`Args`] is its command line, [`Job`] what that means, and [`splits`]
//! what each of its map tasks reads. [`local`] runs it here, and [`cluster`] on Hadoop.

mod args;
mod classes;
pub mod cluster;
mod command;
mod description;
mod environment;
mod field_selection;
mod format;
mod listing;
pub mod local;
mod properties;
mod records;
mod refusal;
mod renamed;
mod shipping;
mod slips;
mod splits;
mod status;
mod steps;
mod task;

pub use args::{Args, Engine};
pub use classes::{Class, Classes};
pub use command::Chain;
pub use description::Job;
pub use field_selection::FieldSelection;
pub use format::{InputFormat, OutputFormat, Protocol, Wire};
pub use properties::Properties;
pub use shipping::Shipped;
pub use slips::{WHOLE_FILES, adopt_variables, check_steps, commands};
pub use splits::{Split, splits};
pub use status::{Failed, LaunchError, exit_status};
pub use steps::{Order, Partitioner, Phase, Step};

/// The job of a command line, to which an input and an output are added.
#[cfg(test)]
fn test_job(line: &str) -> anyhow::Result<Job> {
    let words = shell_words::split(&format!("mr-run {line} -input in -output out"))?;
    Job::new(&Args::from_words(words)?)
}
