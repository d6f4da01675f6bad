//! Signals, to this process and to process groups.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rustix::process::{Pid, Signal, kill_process_group};

/// Whether the caller asked us to ignore `signal`, as `nohup` does.
pub fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Makes a write past `ulimit -f` fail like any other, where it would kill the process.
/// Unlike ignoring the signal, catching it does not pass on to children.
pub fn survive_file_size_limit() {
    if !is_ignored(libc::SIGXFSZ) {
        let _ = signal_hook::flag::register(libc::SIGXFSZ, Arc::new(AtomicBool::new(false)));
    }
}

/// Ends the process by `signal`, so that the shell sees the real cause.
pub fn die_by(signal: c_int) -> ! {
    let _ = signal_hook::low_level::emulate_default_handler(signal);
    std::process::exit(128 + signal)
}

/// Stops every process in these groups: politely, and a moment later by force.
pub fn stop_groups(groups: &[u32]) {
    let send = |signal: Signal| {
        let groups = groups.iter().filter_map(|&group| Pid::from_raw(group as i32));
        groups.filter(|&group| kill_process_group(group, signal).is_ok()).count()
    };
    if send(Signal::TERM) > 0 {
        std::thread::sleep(std::time::Duration::from_millis(50));
        send(Signal::KILL);
    }
}
