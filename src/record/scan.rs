//! Finds every separator and line ending of a block in one vector pass.

use fearless_simd::{Level, Simd, dispatch, prelude::*, u8x64};

use super::Buffer;
use super::bitmask::write_offsets;
use crate::sys::give_up;

/// From this size on, fields are counted before room is made for them.
const LONG_TEXT: usize = 8 << 20;

/// What a scan counted.
pub struct Found {
    pub fields: usize,
    pub lines: usize,
    pub has_carriage_return: bool,
    pub highest_byte: u8,
}

/// Fills `starts[..=fields]` with the offset of each field of `text`, and lastly its length.
pub fn find_field_starts(text: &Buffer, separator: u8, starts: &mut Vec<u32>) -> Found {
    if text.len() > (u32::MAX - 128) as usize {
        give_up(format_args!("a record has grown past 4 GiB"));
    }
    // Room for the worst case costs only the pages that get touched, but `ulimit -v` counts it all.
    let most = match text.len() {
        len @ ..LONG_TEXT => len,
        _ => (text.iter()).filter(|&&byte| byte == separator || byte == b'\n').count(),
    };
    if starts.len() < most + 2 * 64 {
        *starts = vec![0; most + most / 8 + 2 * 64];
    }
    dispatch!(Level::new(), simd => scan(simd, text, separator, starts))
}

#[inline(always)]
fn scan<S: Simd>(simd: S, text: &Buffer, separator: u8, starts: &mut [u32]) -> Found {
    let mut found = Found { fields: 0, lines: 0, has_carriage_return: false, highest_byte: 0 };
    // Zero in each lane that has held a CR.
    let mut returns = u8x64::splat(simd, 1);
    let mut highest = u8x64::splat(simd, 0);
    let (chunks, tail) = text.as_chunks::<64>();
    let mut last = [if separator == 0 { 1 } else { 0 }; 64];
    last[..tail.len()].copy_from_slice(tail);
    // A chunk's offsets are written once the next is loaded, so that they never wait for a mask.
    let (mut stops, mut base) = (0, 1u32.wrapping_sub(64));
    for chunk in chunks {
        let bytes = u8x64::from_slice(simd, chunk);
        (returns, highest) = (returns.min(bytes ^ b'\r'), highest.max(bytes));
        let earlier = std::mem::replace(&mut stops, find_stops(simd, chunk, separator, &mut found));
        add_starts(simd, earlier, &mut base, starts, &mut found);
    }
    for stops in [stops, find_stops(simd, &last, separator, &mut found)] {
        add_starts(simd, stops, &mut base, starts, &mut found);
    }
    found.has_carriage_return = returns.simd_eq(0).any_true() || tail.contains(&b'\r');
    let highest: [u8; 64] = highest.max(u8x64::from_slice(simd, &last)).into();
    Found { highest_byte: highest.into_iter().fold(0, u8::max), ..found }
}

/// Counts the chunk's lines, and gives a bit for each byte that ends a field.
#[inline(always)]
fn find_stops<S: Simd>(simd: S, chunk: &[u8; 64], separator: u8, found: &mut Found) -> u64 {
    let bytes = u8x64::from_slice(simd, chunk);
    let endings = bytes.simd_eq(b'\n').to_bitmask();
    found.lines += endings.count_ones() as usize;
    endings | bytes.simd_eq(separator).to_bitmask()
}

/// `base` is the offset of the chunk's second byte, and moves on to the next chunk's.
#[inline(always)]
fn add_starts<S: Simd>(simd: S, stops: u64, base: &mut u32, starts: &mut [u32], found: &mut Found) {
    let slots = starts[found.fields + 1..].first_chunk_mut().expect("room for a whole chunk");
    write_offsets(simd, stops, *base, slots);
    found.fields += stops.count_ones() as usize;
    *base = base.wrapping_add(64);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_agrees_with_a_plain_loop() {
        let mut random = fastrand::Rng::with_seed(1);
        for len in 0..400 {
            let alphabet = &b"\t\n\0abcdefghijk\r"[..2 + len % 13];
            let text: Vec<u8> = (0..len).map(|_| *random.choice(alphabet).unwrap()).collect();
            let separator = [b'\t', 0][len % 2];
            let stops = (1..=len).filter(|&at| [separator, b'\n'].contains(&text[at - 1]));
            let expected: Vec<u32> = [0].into_iter().chain(stops.map(|at| at as u32)).collect();
            let text = Buffer::from(&text[..]);
            for level in [Level::new(), Level::baseline()] {
                let mut starts = vec![0; len + 128];
                let found = dispatch!(level, simd => scan(simd, &text, separator, &mut starts));
                assert_eq!(starts[..=found.fields], expected);
                assert_eq!(found.lines, text.iter().filter(|&&byte| byte == b'\n').count());
                assert_eq!(found.has_carriage_return, text.contains(&b'\r'));
            }
        }
    }
}
