//! Gives large allocations their own huge-page mappings. They then cost 512 times fewer page
//! faults, and go back to the system when freed, which keeps `-S` honest.
//! Where the system has no more to give, the tool ends with a message, and not by an abort.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;

use rustix::mm::{self, Advice, MapFlags, MremapFlags, ProtFlags};

pub const HUGE_PAGE: usize = 2 << 20;
/// A multiple of the ordinary page size on every Linux platform.
const GRAIN: usize = 64 << 10;

struct HugePages;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

fn is_large(size: usize, layout: Layout) -> bool {
    size >= HUGE_PAGE && layout.align() <= 4096
}

#[inline]
fn granted(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        super::give_up(format_args!("out of memory: lower -S or -j, or allow the process more"));
    }
    memory
}

/// Zeroed memory that starts on a huge page, or null.
fn map(size: usize) -> *mut u8 {
    let size = size.next_multiple_of(GRAIN);
    let access = ProtFlags::READ | ProtFlags::WRITE;
    // SAFETY: the mapping is new, so nothing refers to it or to the two ends that are cut off.
    unsafe {
        let Ok(base) = mm::mmap_anonymous(null_mut(), size + HUGE_PAGE, access, MapFlags::PRIVATE)
        else {
            return null_mut();
        };
        let lead = base.addr().next_multiple_of(HUGE_PAGE) - base.addr();
        let start = base.byte_add(lead);
        // These fail only for an empty end or a kernel without huge pages; neither matters.
        let _ = mm::munmap(base, lead);
        let _ = mm::munmap(start.byte_add(size), HUGE_PAGE - lead);
        let _ = mm::madvise(start, size, Advice::LinuxHugepage);
        start.cast()
    }
}

// SAFETY: `is_large` depends only on the layout, which callers repeat when they free or resize,
// so memory always returns to where it came from. Mappings are page-aligned, which is enough.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if is_large(layout.size(), layout) {
            return granted(map(layout.size()));
        }
        // SAFETY: the caller's promises are passed on unchanged.
        granted(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if is_large(layout.size(), layout) {
            return granted(map(layout.size()));
        }
        // SAFETY: the caller's promises are passed on unchanged.
        granted(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: the caller gives up this allocation, which was made with the same layout.
        unsafe {
            if is_large(layout.size(), layout) {
                let _ = mm::munmap(start.cast(), layout.size().next_multiple_of(GRAIN));
            } else {
                System.dealloc(start, layout);
            }
        }
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller owns the allocation and promises that `size` makes a valid layout.
        // The copy stays within the smaller of two distinct allocations.
        granted(unsafe {
            match (is_large(layout.size(), layout), is_large(size, layout)) {
                (false, false) => System.realloc(start, layout, size),
                (true, true) => {
                    let [old, new] = [layout.size(), size].map(|n| n.next_multiple_of(GRAIN));
                    mm::mremap(start.cast(), old, new, MremapFlags::MAYMOVE)
                        .map_or(null_mut(), |moved| moved.cast())
                }
                _ => {
                    let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    moved.copy_from_nonoverlapping(start, size.min(layout.size()));
                    self.dealloc(start, layout);
                    moved
                }
            }
        })
    }
}

/// Stops the C library from giving block-sized buffers back to the system between uses.
pub fn keep_freed_blocks() {
    #[cfg(target_env = "gnu")]
    // SAFETY: these calls only set thresholds, and are made before any thread starts.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, HUGE_PAGE as i32);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * HUGE_PAGE as i32);
        // Each thread's own arena would take 64 MiB of what `ulimit -v` allows.
        if rustix::process::getrlimit(rustix::process::Resource::As).current.is_some() {
            libc::mallopt(libc::M_ARENA_MAX, 1);
        }
    }
}
