//! Streaming's exit statuses.

/// The job could not start, because of its input or its output folder.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct LaunchError(#[from] pub anyhow::Error);

/// 5 for a [`LaunchError`]; 1 for anything else, bad usage included.
pub fn exit_status(error: &anyhow::Error) -> u8 {
    if error.is::<LaunchError>() { 5 } else { 1 }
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
