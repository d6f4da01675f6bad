//! System calls, and all the `unsafe` code.
#![allow(unsafe_code)]

mod allocator;
pub mod file;
pub mod lend;
pub mod memory;
mod padded;
pub mod pipe;
pub mod signal;

pub use allocator::{HUGE_PAGE, keep_freed_blocks};
pub use padded::Padded;

// Linked in, the unwinder spares every start-up the loading of one more shared library.
#[cfg(target_env = "gnu")]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

/// The tool's name, for [`give_up`].
pub static TOOL: std::sync::OnceLock<&str> = std::sync::OnceLock::new();

/// Fails at once, from any thread and without allocating. The keeper removes what is left.
#[cold]
pub fn give_up(why: std::fmt::Arguments) -> ! {
    use std::io::Write;

    // The first thread to fail speaks for all.
    static SPEAKER: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = SPEAKER.lock();
    let mut line = std::io::Cursor::new([0; 256]);
    let _ = writeln!(line, "{}: {why}", TOOL.get().unwrap_or(&"mr-tools"));
    let _ = rustix::io::write(rustix::stdio::stderr(), &line.get_ref()[..line.position() as usize]);
    signal_hook::low_level::exit(1)
}

/// Asks the processor to start loading `value`, which will be needed soon.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    prefetch_address(value);
}

/// Like `prefetch`, for a value that is borrowed elsewhere. Any address is harmless.
#[inline(always)]
pub fn prefetch_address<T>(value: *const T) {
    let first = value.cast::<u8>();
    prefetch_line(first);
    // It may lie across two cache lines.
    if size_of::<T>() > align_of::<T>() {
        prefetch_line(first.wrapping_add(size_of::<T>() - 1));
    }
}

#[inline(always)]
fn prefetch_line(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch changes no state, and every x86-64 processor has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Asks for the memory some way past the start of `room`, which is being filled from there on.
/// Another core has often just read it, and each store would wait to take it back.
#[inline(always)]
pub fn claim_ahead(room: &[u8]) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch changes no state, whatever the address. Processors without it skip it.
    unsafe {
        std::arch::asm!("prefetchw [{} + 1024]", in(reg) room.as_ptr(), options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = room;
}
