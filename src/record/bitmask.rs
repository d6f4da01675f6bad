//! Writes what the set bits of a vector's mask stand for: their places, or their bytes.

use fearless_simd::{Simd, prelude::*, u8x16, u8x64, u32x8, u64x2};
#[cfg(target_arch = "x86_64")]
use fearless_simd::{mask8x64, u32x16};

/// Writes `base` plus the index of each set bit. Slots past those get arbitrary values:
/// working in fixed batches keeps the branches predictable.
#[inline(always)]
pub(super) fn write_offsets<S: Simd>(simd: S, mut bits: u64, base: u32, slots: &mut [u32; 64]) {
    let count = bits.count_ones() as usize;
    #[cfg(target_arch = "x86_64")]
    if simd.level().as_avx512().is_some() {
        let lanes = u8x64::from_fn(simd, |lane| lane as u8);
        let packed = simd.compress_u8x64(lanes, mask8x64::from_bitmask(simd, bits));
        for (batch, slots) in slots.as_chunks_mut::<16>().0.iter_mut().enumerate() {
            let spread = u8x64::from_fn(simd, |lane| (batch * 16 + lane / 4) as u8);
            let offsets: u32x16<S> = simd.swizzle_dyn_u8x64(packed, spread).bitcast();
            ((offsets & 0xff) + base).store_slice(slots);
            if count <= batch * 16 + 16 {
                break;
            }
        }
        return;
    }
    if count <= FEW_BITS {
        for slot in &mut slots[..FEW_BITS] {
            *slot = base.wrapping_add(bits.trailing_zeros());
            bits &= bits.wrapping_sub(1);
        }
        return;
    }
    let (mut written, base) = (0, u32x8::splat(simd, base));
    for (byte, table) in bits.to_le_bytes().into_iter().zip(&SET_BITS) {
        let indices = &table[usize::from(byte)];
        let offsets = u32x8::from_fn(simd, |lane| indices[lane].into()) + base;
        offsets.store_slice(&mut slots[written..written + 8]);
        written += byte.count_ones() as usize;
    }
}

/// Writes the bytes whose bits are set in `kept`, and spoils the rest of `room`. Gives their count.
#[inline(always)]
pub fn write_kept<S: Simd>(simd: S, bytes: u8x64<S>, kept: u64, room: &mut [u8]) -> usize {
    let room: &mut [u8; 64] = room.first_chunk_mut().expect("room for a whole vector");
    #[cfg(target_arch = "x86_64")]
    if simd.level().as_avx512().is_some() {
        simd.compress_u8x64(bytes, mask8x64::from_bitmask(simd, kept)).store_slice(room);
        return kept.count_ones() as usize;
    }
    // Without that instruction, the library joins its pieces in registers. Stores do it for less.
    let (bytes, mut written): ([u8; 64], _) = (bytes.into(), 0);
    for (place, byte) in kept.to_le_bytes().into_iter().enumerate() {
        let indices = u64::from_le_bytes(SET_BITS[place % 2][usize::from(byte)]);
        let indices: u8x16<S> = u64x2::from_slice(simd, &[indices, 0]).bitcast();
        let block = u8x16::from_slice(simd, &bytes[place / 2 * 16..][..16]);
        let packed: u64x2<S> = simd.swizzle_dyn_u8x16(block, indices).bitcast();
        room[written..written + 8].copy_from_slice(&packed[0].to_le_bytes());
        written += byte.count_ones() as usize;
    }
    written
}

/// Up to so many bits are quicker to find one by one than by `SET_BITS`.
const FEW_BITS: usize = 4;

/// For each byte of a word and each of its values, the indices of its set bits in the word.
static SET_BITS: [[[u8; 8]; 256]; 8] = {
    let (mut table, mut index) = ([[[0; 8]; 256]; 8], 0usize);
    while index < 256 * 64 {
        let (byte, place, bit) = (index / 64, index / 8 % 8, index % 8);
        if byte >> bit & 1 == 1 {
            table[place][byte][(byte % (1 << bit)).count_ones() as usize] = index as u8 % 64;
        }
        index += 1;
    }
    table
};

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn every_instruction_set_keeps_the_same_bytes() {
        let mut random = fastrand::Rng::with_seed(2);
        let bytes: [u8; 64] = std::array::from_fn(|lane| 100 + lane as u8);
        for kept in (0..500).map(|_| random.u64(..)).chain([0, u64::MAX]) {
            let expected = bytes.into_iter().filter(|byte| kept >> (byte - 100) & 1 == 1);
            for level in [Level::new(), Level::baseline()] {
                let mut room = [0; 64];
                let count = dispatch!(level, simd => {
                    write_kept(simd, u8x64::from_slice(simd, &bytes), kept, &mut room)
                });
                itertools::assert_equal(room[..count].iter().copied(), expected.clone());
            }
        }
    }
}
