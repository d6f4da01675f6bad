//! Sets of bytes, in a form that vectors can test; and sets of characters.

use std::ops::Range;

use bstr::ByteSlice;
use fearless_simd::{Level, Simd, dispatch, prelude::*, u8x32, u8x64};
use regex_syntax::hir;

use crate::record::Span;

pub type ByteSet = [bool; 256];

/// Ranges that may wrap around: the first byte, and how many more follow.
#[derive(Clone, Debug)]
pub struct Class(Vec<(u8, u8)>);

impl Class {
    pub fn of(is_member: impl Fn(u8) -> bool) -> Self {
        let members = (0..=u8::MAX).filter(|&byte| is_member(byte));
        let ranges = members.map(|byte| hir::ClassBytesRange::new(byte, byte));
        Class::new(&hir::Class::Bytes(hir::ClassBytes::new(ranges)))
    }

    /// All but space, TAB and LF.
    pub fn non_blanks() -> Self {
        Class(vec![(b'\n' + 1, b' ' - b'\n' - 2), (b' ' + 1, u8::MAX - b' ' + b'\t' - 1)])
    }

    /// Characters beyond ASCII bring in every byte beyond it.
    pub(super) fn new(class: &hir::Class) -> Self {
        let class = match class {
            hir::Class::Bytes(class) => class.clone(),
            hir::Class::Unicode(class) => hir::ClassBytes::new(class.iter().map(|x| {
                let last = if x.end().is_ascii() { x.end() as u8 } else { u8::MAX };
                hir::ClassBytesRange::new(x.start().min('\u{80}') as u8, last)
            })),
        };
        let ranges = class.iter().map(|x| (x.start(), x.end() - x.start()));
        let mut ranges: Vec<_> = ranges.collect();
        if let [(0, low), .., (first, more)] = &mut ranges[..]
            && *first + *more == u8::MAX
        {
            *more += *low + 1;
            ranges.remove(0);
        }
        Class(ranges)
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

    /// The first 64 bytes of `text`, and a bit for each that is within it and in the set.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, text: Span) -> (u8x64<S>, u64) {
        let bytes = u8x64::from_slice(simd, &text.head::<64>());
        let (low, high) = bytes.split();
        let members =
            u64::from(self.members_of_32(low)) | u64::from(self.members_of_32(high)) << 32;
        (bytes, members & !u64::MAX.unbounded_shl(text.len().min(64) as u32))
    }

    /// Adds where each run of members is.
    #[inline]
    pub fn find_runs(&self, level: Level, text: Span, runs: &mut Vec<Range<u32>>) {
        dispatch!(level, simd => self.find_runs_with(simd, text, runs));
    }

    #[inline(always)]
    fn find_runs_with<S: Simd>(&self, simd: S, text: Span, runs: &mut Vec<Range<u32>>) {
        let (mut start, mut carry) = (0, 0);
        // One step further where the length is a multiple of 64, to end the last run.
        for at in (0..=text.len()).step_by(64) {
            let (_, members) = self.load(simd, text.skip(at));
            let mut edges = members ^ (members << 1 | carry);
            let mut is_inside = carry != 0;
            carry = members >> 63;
            while edges != 0 {
                let edge = at as u32 + edges.trailing_zeros();
                if is_inside {
                    runs.push(start..edge);
                }
                (start, is_inside, edges) = (edge, !is_inside, edges & (edges - 1));
            }
        }
    }
}

/// A set that goes beyond ASCII.
#[derive(Clone, Debug)]
pub struct Characters {
    /// A bit for each of the first 65,536.
    common: Vec<u64>,
    all: hir::ClassUnicode,
}

impl Characters {
    pub fn new(class: &hir::Class) -> Option<Self> {
        let (hir::Class::Unicode(all), mut common) = (class, vec![0; 1024]) else {
            return None;
        };
        for code in all.iter().flat_map(|x| x.start() as usize..=(x.end() as usize).min(0xffff)) {
            common[code / 64] |= 1 << (code % 64);
        }
        (!all.is_ascii()).then(|| Characters { common, all: all.clone() })
    }

    #[inline(always)]
    fn contains(&self, c: char) -> bool {
        let ranges = self.all.ranges();
        match self.common.get(c as usize / 64) {
            Some(bits) => bits >> (c as usize % 64) & 1 == 1,
            None => {
                ranges.get(ranges.partition_point(|x| x.end() < c)).is_some_and(|x| x.start() <= c)
            }
        }
    }

    /// Shows `visit` where each character beyond ASCII is that is no member.
    pub fn find_others(&self, text: &str, mut visit: impl FnMut(Range<usize>)) {
        let mut at = 0;
        while let Some(skipped) = text.as_bytes()[at..].find_non_ascii_byte() {
            at += skipped;
            for c in text[at..].chars().take_while(|c| !c.is_ascii()) {
                if !self.contains(c) {
                    visit(at..at + c.len_utf8());
                }
                at += c.len_utf8();
            }
        }
    }

    /// How many members start `text`, up to `most`; and how many bytes they take.
    #[inline(never)]
    pub fn count_leading(&self, text: &str, most: usize) -> (usize, usize) {
        let members = text.chars().take(most).take_while(|&c| self.contains(c));
        members.fold((0, 0), |(count, len), c| (count + 1, len + c.len_utf8()))
    }
}
