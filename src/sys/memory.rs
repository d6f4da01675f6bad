//! How much memory this process may use.

use rustix::process::{Resource, getrlimit};
use sysinfo::{MemoryRefreshKind, Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// Bytes of memory, under the tightest of the machine, the cgroup and `ulimit`.
#[derive(Clone, Copy)]
pub struct Memory {
    pub total: u64,
    pub free: u64,
}

pub fn measure() -> Option<Memory> {
    let mut system = System::new().ok()?;
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let own = Pid::from_u32(std::process::id());
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, nothing);

    let (mut total, mut free) = (system.total_memory(), system.available_memory());
    if let Some(cgroup) = system.process(own).and_then(|own| own.cgroup_limits()) {
        total = total.min(cgroup.total_memory);
        // The cgroup's own "free" figure counts the page cache as taken.
        free = free.min(cgroup.total_memory.saturating_sub(cgroup.rss));
    }
    for resource in [Resource::As, Resource::Data] {
        total = total.min(getrlimit(resource).current.unwrap_or(u64::MAX));
    }
    (total > 0).then_some(Memory {
        total,
        free: free.min(total),
    })
}
