//! Sets of bytes, in a form that vectors can test.

use fearless_simd::{Simd, prelude::*, u8x32, u8x64};
use regex_syntax::hir;

/// Ranges that may wrap around: the first byte, and how many more follow.
#[derive(Clone, Debug)]
pub struct Class(Vec<(u8, u8)>);

impl Class {
    pub fn of(byte: u8) -> Self {
        Class(vec![(byte, 0)])
    }

    /// All but space, TAB and LF.
    pub fn non_blanks() -> Self {
        Class(vec![(b'\n' + 1, b' ' - b'\n' - 2), (b' ' + 1, u8::MAX - b' ' + b'\t' - 1)])
    }

    pub(super) fn new(class: &hir::Class) -> Option<Self> {
        let class = match class {
            hir::Class::Bytes(class) => class.clone(),
            hir::Class::Unicode(class) => class.to_byte_class()?,
        };
        let ranges = class.iter().map(|x| (x.start(), x.end() - x.start()));
        let mut ranges: Vec<_> = ranges.collect();
        if let [(0, low), .., (first, more)] = &mut ranges[..]
            && *first + *more == u8::MAX
        {
            *more += *low + 1;
            ranges.remove(0);
        }
        Some(Class(ranges))
    }

    #[inline(always)]
    pub fn contains(&self, byte: u8) -> bool {
        (self.0.iter()).any(|&(first, more)| byte.wrapping_sub(first) <= more)
    }

    /// A bit for each byte that is in the set.
    #[inline(always)]
    pub fn members_of_32<S: Simd>(&self, bytes: u8x32<S>) -> u32 {
        let mut members = 0;
        for &(first, more) in &self.0 {
            members |= (bytes - first).simd_le(more).to_bitmask() as u32;
        }
        members
    }

    #[inline(always)]
    pub fn members_of_64<S: Simd>(&self, bytes: u8x64<S>) -> u64 {
        let (low, high) = bytes.split();
        u64::from(self.members_of_32(low)) | u64::from(self.members_of_32(high)) << 32
    }
}
