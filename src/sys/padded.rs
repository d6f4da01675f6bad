//! Bytes from which a fixed-size load needs one check. The compiler would make three.

/// Memory, read only from places that have `MARGIN` bytes after them.
#[derive(Clone, Copy)]
pub struct Padded<'a, const MARGIN: usize> {
    memory: &'a [u8],
    /// `MARGIN` short of the memory's length.
    last_start: usize,
}

impl<'a, const MARGIN: usize> Padded<'a, MARGIN> {
    /// Memory that is shorter than the margin counts as empty.
    #[inline(always)]
    pub fn new(memory: &'a [u8]) -> Self {
        let memory = if memory.len() < MARGIN { &[0; MARGIN] } else { memory };
        Padded { memory, last_start: memory.len() - MARGIN }
    }

    #[inline(always)]
    pub fn onward(self, start: usize) -> &'a [u8] {
        assert!(start <= self.last_start);
        // SAFETY: `new` put `last_start` exactly `MARGIN` bytes before the end.
        unsafe {
            let onward = self.memory.get_unchecked(start..);
            std::hint::assert_unchecked(onward.len() >= MARGIN);
            onward
        }
    }
}
