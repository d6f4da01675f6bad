//! Packing one bzip2 block. libbz2 spends most of its time sorting rotations; on libsais's
//! suffix sorter, the whole takes about half as long.

use std::io;

use libsais::SuffixArrayConstruction;
use memchr::memchr;

use super::bits::BitWriter;
use super::{BLOCK_MAGIC, CRC_BITS, MAGIC_BITS, crc, find_run, huffman};

/// `data` is not empty, and at most a chunk.
pub fn write_block(data: &[u8], bits: &mut BitWriter) -> io::Result<()> {
    let text = shorten_runs(data);
    let mut used = [false; 256];
    text.iter().for_each(|&byte| used[usize::from(byte)] = true);
    let (last_column, first_row) = burrows_wheeler(text)?;

    bits.push(BLOCK_MAGIC, MAGIC_BITS);
    bits.push(crc(data).into(), CRC_BITS);
    // The first bit is an obsolete flag.
    bits.push(first_row as u64, 1 + 24);
    let bitmap = |flags: &[bool]| flags.iter().fold(0, |map, &flag| map << 1 | u64::from(flag));
    let maps: Vec<u64> = used.chunks(16).map(bitmap).collect();
    maps.iter().for_each(|&map| bits.push((map != 0).into(), 1));
    maps.iter().filter(|&&map| map != 0).for_each(|&map| bits.push(map, 16));

    let mut symbols = move_to_front(&last_column, &used);
    drop(last_column);
    let end_of_block = used.iter().filter(|&&it| it).count() + 1;
    symbols.push(end_of_block as u16);
    huffman::write_symbols(&symbols, end_of_block + 1, bits);
    Ok(())
}

/// A run of 4 to 255 equal bytes becomes four of them and a count of the rest.
fn shorten_runs(mut data: &[u8]) -> Vec<u8> {
    // With room to hold it twice.
    let mut text = Vec::with_capacity(data.len() / 2 * 5);
    while let Some(at) = find_run(data) {
        let (kept, rest) = data.split_at(at + 4);
        let more = rest.iter().take(251).take_while(|&&byte| byte == data[at]).count();
        text.extend_from_slice(kept);
        text.push(more as u8);
        data = &rest[more..];
    }
    text.extend_from_slice(data);
    text
}

/// The last bytes of the sorted rotations of `text`, and the row of `text` itself.
fn burrows_wheeler(mut text: Vec<u8>) -> io::Result<(Vec<u8>, usize)> {
    let length = text.len();
    text.extend_from_within(..);
    // The suffixes of the least rotation sort as its rotations do.
    let start = least_rotation(&text);
    text.copy_within(start..start + length, length);
    let (last_column, rotation) = text.split_at_mut(length);
    let rows = SuffixArrayConstruction::for_text(&*rotation)
        .in_owned_buffer32()
        .single_threaded()
        .run()
        .map_err(|_| io::ErrorKind::OutOfMemory)?
        .into_vec();
    rotation.rotate_right(1);
    last_column.iter_mut().zip(&rows).for_each(|(byte, &row)| *byte = rotation[row as usize]);
    text.truncate(length);
    text.shrink_to_fit();
    let origin = ((length - start) % length) as i32;
    let first_row = rows.iter().position(|&row| row == origin);
    Ok((text, first_row.expect("every suffix has a row")))
}

/// Takes the text twice over. Linear, since a lost comparison rules out each start that it passed.
fn least_rotation(twice: &[u8]) -> usize {
    let length = twice.len() / 2;
    let least = twice[..length].iter().copied().fold(u8::MAX, u8::min);
    let candidate = |from: usize| memchr(least, &twice[from..]).map_or(length, |at| from + at);
    let mut best = candidate(0);
    let mut rival = candidate(best + 1);
    while rival < length {
        let mut pairs = twice[best..best + length].iter().zip(&twice[rival..]);
        let Some(same) = pairs.position(|(a, b)| a != b) else {
            break;
        };
        if twice[best + same] < twice[rival + same] {
            rival = candidate(rival + same + 1);
        } else {
            best = candidate(rival.max(best + same + 1));
            rival = candidate(best + 1);
        }
    }
    best
}

/// Each byte becomes one more than its rank by last use; runs of rank 0 become their length,
/// in the digits 0 and 1.
fn move_to_front(bytes: &[u8], used: &[bool; 256]) -> Vec<u16> {
    let mut recent = Recent::new(used);
    let mut symbols = Vec::with_capacity(bytes.len() + 1);
    for run in bytes.chunk_by(|a, b| a == b) {
        let rank = recent.promote(run[0]);
        let mut repeats = run.len();
        if rank > 0 {
            symbols.push(rank as u16 + 1);
            repeats -= 1;
        }
        while repeats > 0 {
            symbols.push((repeats - 1) as u16 & 1);
            repeats = (repeats - 1) / 2;
        }
    }
    symbols
}

/// Bytes by last use. The first 16, which serve nearly every search, stay in registers.
struct Recent {
    front: u128,
    back: [u8; 240],
}

impl Recent {
    fn new(used: &[bool; 256]) -> Self {
        let mut order = [0; 256];
        let in_use = (0..=u8::MAX).filter(|&byte| used[usize::from(byte)]);
        order.iter_mut().zip(in_use).for_each(|(place, byte)| *place = byte);
        Self {
            front: u128::from_le_bytes(*order.first_chunk().expect("16 of 256")),
            back: *order.last_chunk().expect("240 of 256"),
        }
    }

    /// Moves the byte to the front, and returns the rank it had.
    #[inline(always)]
    fn promote(&mut self, byte: u8) -> usize {
        const ONES: u128 = u128::MAX / 0xff;
        let differences = self.front ^ (ONES * u128::from(byte));
        // The lowest bit set is the top bit of the first byte that is equal.
        let equal = differences.wrapping_sub(ONES) & !differences & (ONES << 7);
        let shifted = self.front << 8 | u128::from(byte);
        if equal != 0 {
            let moved = equal ^ (equal - 1);
            self.front = self.front & !moved | shifted & moved;
            return equal.trailing_zeros() as usize / 8;
        }
        let at = memchr(byte, &self.back).expect("the byte is in use");
        self.back.copy_within(..at, 1);
        self.back[0] = (self.front >> 120) as u8;
        self.front = shifted;
        16 + at
    }
}
