//! How much memory this process may use. Every start-up asks, so it reads as few files as it can.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use rustix::process::{Resource, getrlimit};

/// Bytes of memory, under the tightest of the machine, the cgroup and `ulimit`.
#[derive(Clone, Copy)]
pub struct Memory {
    pub total: u64,
    pub free: u64,
}

pub fn measure() -> Option<Memory> {
    let machine = read_text("/proc/meminfo")?;
    let mut memory = Memory {
        total: figure(&machine, "MemTotal:")? << 10,
        free: figure(&machine, "MemAvailable:")? << 10,
    };
    let cgroups = read_text("/proc/self/cgroup").unwrap_or_default();
    memory.fit_cgroups(&cgroups, Path::new("/sys/fs/cgroup"));
    for resource in [Resource::As, Resource::Data] {
        memory.fit(getrlimit(resource).current.unwrap_or(u64::MAX), 0);
    }
    Some(memory)
}

/// With room for it all, a file takes two reads. `fs::read` would start with 32 bytes.
fn read_text(path: impl AsRef<Path>) -> Option<String> {
    let mut text = String::with_capacity(4096);
    File::open(path).ok()?.take(u64::MAX).read_to_string(&mut text).ok()?;
    Some(text)
}

/// The number after `name`, at the start of a line.
fn figure(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
}

impl Memory {
    fn fit(&mut self, limit: u64, used: u64) {
        self.total = self.total.min(limit);
        self.free = self.free.min(limit.saturating_sub(used));
    }

    /// `cgroups` lists ours, as `ID:CONTROLLERS:PATH`. The page cache counts as free.
    fn fit_cgroups(&mut self, cgroups: &str, mount: &Path) {
        let path_for = |controller: &str| {
            cgroups.lines().find_map(|line| Some(line.split_once(controller)?.1))
        };
        let (root, own, limit_file, used_name) = match (path_for(":memory:/"), path_for("::/")) {
            (Some(own), _) => (mount.join("memory"), own, "memory.limit_in_bytes", "total_rss "),
            (None, Some(own)) => (mount.to_owned(), own, "memory.max", "anon "),
            (None, None) => return,
        };
        // In a container only the top of the path exists.
        for group in Path::new(own).ancestors().map(|group| root.join(group)) {
            let read = |file: &str, name: &str| figure(&read_text(group.join(file))?, name);
            if let Some(limit) = read(limit_file, "").filter(|&limit| limit < self.total) {
                self.fit(limit, read("memory.stat", used_name).unwrap_or(0));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_cgroup_of_either_version_counts() {
        let mount = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("a/memory.max", "600\n"),
            ("a/memory.stat", "anon_thp 1\nanon 100\n"),
            ("a/b/memory.max", "max\n"),
            ("memory/memory.limit_in_bytes", "400\n"),
            ("memory/memory.stat", "rss 1\ntotal_rss 150\n"),
        ] {
            let path = mount.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        for (cgroups, expected) in [
            ("0::/a/b\n", (600, 500)),
            ("4:memory:/gone\n0::/\n", (400, 250)),
            ("0::/\n", (1000, 900)),
        ] {
            let mut memory = Memory { total: 1000, free: 900 };
            memory.fit_cgroups(cgroups, mount.path());
            assert_eq!((memory.total, memory.free), expected);
        }
    }
}
