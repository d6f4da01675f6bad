//! Streaming's exit statuses.

/// The job could not start, because of its input or its output folder.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct LaunchError(#[from] pub anyhow::Error);

/// A command, or Hadoop, ended with a status that is to be ours.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failed {
    pub status: u8,
    pub message: String,
}

/// 5 for a [`LaunchError`]; a [`Failed`] says its own; 1 for anything else, bad usage included.
pub fn exit_status(error: &anyhow::Error) -> u8 {
    match error.downcast_ref::<Failed>() {
        Some(failed) => failed.status,
        None if error.is::<LaunchError>() => 5,
        None => 1,
    }
}

#[cfg(test)]
mod tests {
    use anyhow::{Error, anyhow};

    use super::*;

    #[test]
    fn the_status_survives_added_context() {
        let error = Error::new(LaunchError(anyhow!("no input"))).context("cannot start");
        assert_eq!(exit_status(&error), 5);
        assert_eq!(format!("{error:#}"), "cannot start: no input");
        assert_eq!(exit_status(&anyhow!("a task failed")), 1);
    }
}
