//! Threads that the work cannot do without. Where the system allows no more, std would panic.

use std::io;
use std::thread::{Builder, Scope, ScopedJoinHandle};

use crate::sys::give_up;

pub fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> ScopedJoinHandle<'scope, T> {
    started(Builder::new().spawn_scoped(scope, work))
}

pub(super) fn started<T>(thread: io::Result<T>) -> T {
    thread.unwrap_or_else(|_| {
        give_up(format_args!("out of memory or processes for a thread: lower -j, or allow more"))
    })
}
