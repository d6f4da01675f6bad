//! System calls, and all the `unsafe` code.
#![allow(unsafe_code)]

mod allocator;
pub mod file;
pub mod lend;
pub mod memory;
pub mod pipe;
pub mod signal;

pub use allocator::keep_freed_blocks;

/// Asks the processor to start loading `value`, which will be needed soon.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    let address: *const T = value;
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch changes no state, and every x86-64 processor has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
