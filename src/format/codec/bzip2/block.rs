//! Unpacking an ordinary bzip2 block. libbz2 spends most of its time waiting for memory, as it
//! follows one chain of rows; here many stretches of that chain are followed at once.

use super::bits::bits_at;
use super::huffman::GROUP_SIZE;
use super::scan::Segment;
use super::{CRC_BITS, MAGIC_BITS, crc, find_run};
use crate::runtime::heap_sorted;

const MAX_TEXT: usize = 900_000;
/// Longer blocks are mostly runs, which the library unpacks quickly and in little memory.
const MAX_UNPACKED: usize = 2_000_000;
const MAX_CODE_BITS: usize = 20;
const QUICK_BITS: usize = 10;
/// How many stretches are followed at once, and their mean length.
const LANES: usize = 16;
const STRETCH: usize = 1024;

/// `None` leaves the verdict to the library: the block is damaged, very long, or "randomised".
pub fn unpack(segment: &Segment) -> Option<Vec<u8>> {
    let mut bits = Bits(&segment.bytes, segment.start + MAGIC_BITS);
    let (checksum, is_randomised) = (bits.take(CRC_BITS), bits.take(1) == 1);
    let first_row = bits.take(24);
    if is_randomised {
        return None;
    }
    let last_column = read_last_column(&mut bits)?;
    if bits.1 != segment.end || first_row >= last_column.len() {
        return None;
    }
    let data = expand_runs(&follow_rows(&links(last_column), first_row))?;
    (crc(&data) as usize == checksum).then_some(data)
}

/// Bytes, and the next bit to read.
struct Bits<'a>(&'a [u8], usize);

impl Bits<'_> {
    fn take(&mut self, count: usize) -> usize {
        self.1 += count;
        bits_at(self.0, self.1 - count, count) as usize
    }

    /// The numbers of the set bits among the next 16.
    fn take_set(&mut self) -> impl Iterator<Item = usize> + use<> {
        let map = self.take(16);
        (0..16).filter(move |bit| map << bit & 0x8000 != 0)
    }
}

/// A canonical Huffman code.
struct Code {
    /// The symbol and its length, by the next bits; a length of 0 where it is longer than those.
    quick: [(u16, u8); 1 << QUICK_BITS],
    /// The same for every symbol, behind its code padded to the most bits; so, in rising order.
    all: Vec<(usize, (u16, u8))>,
}

impl Code {
    fn read(bits: &mut Bits, symbols: usize) -> Option<Self> {
        let (mut length, mut lengths) = (bits.take(5), Vec::new());
        for symbol in 0..symbols as u16 {
            while bits.take(1) == 1 {
                length = (length + 1).checked_sub(2 * bits.take(1))?;
            }
            (1..=MAX_CODE_BITS).contains(&length).then_some(())?;
            lengths.push((length as u8, symbol));
        }
        let (mut quick, mut all, mut next) = ([(0, 0); 1 << QUICK_BITS], Vec::new(), 0);
        for (length, symbol) in heap_sorted(lengths) {
            let start = next;
            next += 1 << (MAX_CODE_BITS - usize::from(length));
            all.push((start, (symbol, length)));
            if usize::from(length) <= QUICK_BITS {
                let shift = MAX_CODE_BITS - QUICK_BITS;
                quick.get_mut(start >> shift..next >> shift)?.fill((symbol, length));
            }
        }
        Some(Self { quick, all })
    }

    #[inline(always)]
    fn next_symbol(&self, bits: &mut Bits) -> usize {
        let ahead = bits_at(bits.0, bits.1, MAX_CODE_BITS) as usize;
        let (symbol, length) = match self.quick[ahead >> (MAX_CODE_BITS - QUICK_BITS)] {
            (_, 0) => self.all[self.all.partition_point(|&(code, _)| code <= ahead) - 1].1,
            found => found,
        };
        bits.1 += usize::from(length);
        symbol.into()
    }
}

/// Undoes the Huffman codes, the runs of zeros and the moves to the front.
fn read_last_column(bits: &mut Bits) -> Option<Vec<u8>> {
    let (mut recent, mut used) = ([0; 256], 0);
    for high in bits.take_set() {
        for low in bits.take_set() {
            recent[used] = (high << 4 | low) as u8;
            used += 1;
        }
    }
    let (mut order, mut selectors) = (Vec::from_iter(0..bits.take(3)), Vec::new());
    for _ in 0..bits.take(15) {
        let rank = (0..order.len()).find(|_| bits.take(1) == 0)?;
        order[..=rank].rotate_right(1);
        selectors.push(order[0]);
    }
    let codes = order.iter().map(|_| Code::read(bits, used + 2));
    let codes: Vec<Code> = codes.collect::<Option<_>>()?;

    let mut column = Vec::new();
    let (mut length, mut digit) = (0, 0);
    for code in selectors.into_iter().map(|selector| &codes[selector]) {
        for _ in 0..GROUP_SIZE {
            let symbol = code.next_symbol(bits);
            if symbol == used + 1 {
                column.truncate(length);
                return Some(column);
            }
            // Symbols 0 and 1 are the digits of a run's length. No branch tells them from the rest.
            let is_run = symbol < 2;
            let count = if is_run { (symbol + 1) << digit } else { 1 };
            digit = if is_run { digit + 1 } else { 0 };
            let byte = move_to_front(&mut recent, symbol.saturating_sub(1));
            if length + count + 16 > column.len() {
                (length + count <= MAX_TEXT).then_some(())?;
                column.resize(MAX_TEXT.min(8 * (length + count)) + 16, 0);
            }
            // A short run is written as 16 bytes, whatever its length.
            *column.get_mut(length..)?.first_chunk_mut()? = [byte; 16];
            if count > 16 {
                column.get_mut(length..length + count)?.fill(byte);
            }
            length += count;
        }
    }
    None
}

#[inline(always)]
fn move_to_front(recent: &mut [u8; 256], rank: usize) -> u8 {
    let byte = recent[rank];
    if let (0..16, Some(front)) = (rank, recent.first_chunk_mut()) {
        let (old, moved) = (u128::from_le_bytes(*front), u128::MAX >> (120 - 8 * rank));
        *front = (old & !moved | old << 8 & moved | u128::from(byte)).to_le_bytes();
    } else {
        recent.copy_within(..rank, 1);
        recent[0] = byte;
    }
    byte
}

/// For each row of the sorted rotations, the row of the next rotation and, in the low bits, its
/// own first byte.
fn links(last_column: Vec<u8>) -> Vec<u32> {
    // Equal neighbours would wait for each other's counts, so four parts are taken in turn.
    let (length, part) = (last_column.len(), last_column.len().div_ceil(4));
    let rows = || {
        (0..part)
            .flat_map(|at| (0..4).map(move |quarter| (quarter, quarter * part + at)))
            .filter(|&(_, row)| row < length)
    };
    let mut places = [[0; 4]; 256];
    rows().for_each(|(quarter, row)| places[usize::from(last_column[row])][quarter] += 1);
    let mut total = 0;
    for place in places.as_flattened_mut() {
        total += std::mem::replace(place, total);
    }
    let mut links = vec![0; length];
    rows().for_each(|(quarter, row)| {
        let byte = last_column[row];
        let place = &mut places[usize::from(byte)][quarter];
        links[*place] = (row as u32) << 8 | u32::from(byte);
        *place += 1;
    });
    links
}

/// The text that starts at `first_row`. A stretch starts at every `STRETCH`th row, and ends where
/// the chain meets the start of another. A text too short to fill the lanes is followed alone.
fn follow_rows(links: &[u32], first_row: usize) -> Vec<u8> {
    if links.len() < LANES * STRETCH {
        let chain =
            std::iter::successors(Some(links[first_row]), |&it| Some(links[it as usize >> 8]));
        return chain.take(links.len()).map(|link| link as u8).collect();
    }
    let phase = first_row % STRETCH;
    let mut starts = (phase..links.len()).step_by(STRETCH);
    let mut unfinished = starts.len();
    // For each stretch: its lane, its steps, and the stretch that follows it.
    let mut stretches = vec![(0, 0..0, 0); unfinished];
    let mut steps: Vec<[u8; LANES]> = Vec::with_capacity(links.len() / LANES + 8 * STRETCH);
    // The first row and step of each lane's stretch. A lane without one walks on, to no purpose.
    let mut tasks = [(); LANES].map(|()| starts.next().map(|row| (row, 0)));
    let mut rows = tasks.map(|task| task.map_or(0, |(row, _)| row));
    while unfinished > 0 {
        let mut bytes = [0; LANES];
        for lane in 0..LANES {
            let link = links[rows[lane]];
            (bytes[lane], rows[lane]) = (link as u8, link as usize >> 8);
            if rows[lane] % STRETCH == phase
                && let Some((row, step)) = tasks[lane]
            {
                let end = steps.len() + 1;
                stretches[row / STRETCH] = (lane, step..end, rows[lane] / STRETCH);
                unfinished -= 1;
                tasks[lane] = starts.next().map(|row| (row, end));
                rows[lane] = tasks[lane].map_or(0, |(row, _)| row);
            }
        }
        steps.push(bytes);
    }
    let (mut text, mut due) = (Vec::with_capacity(links.len()), first_row / STRETCH);
    while text.len() < links.len() {
        let (lane, range, next) = stretches[due].clone();
        text.extend(steps[range].iter().map(|bytes| bytes[lane % LANES]));
        due = next;
    }
    text.truncate(links.len());
    text
}

/// Four equal bytes are followed by a count of more.
fn expand_runs(mut text: &[u8]) -> Option<Vec<u8>> {
    let mut data = Vec::with_capacity(text.len() + text.len() / 8);
    while let Some(at) = find_run(text) {
        let (kept, rest) = text.split_at(at + 4);
        let (&more, rest) = rest.split_first()?;
        data.extend_from_slice(kept);
        data.resize(data.len() + usize::from(more), text[at]);
        (data.len() <= MAX_UNPACKED).then_some(())?;
        text = rest;
    }
    data.extend_from_slice(text);
    Some(data)
}

#[cfg(test)]
mod tests {
    use super::super::{bits::BitWriter, encode::write_block};
    use super::*;

    fn block_of(data: &[u8]) -> Segment {
        let mut bits = BitWriter::after(&[]);
        write_block(data, &mut bits).unwrap();
        Segment { start: 0, end: bits.bit_length(), bytes: bits.into_padded(), is_last: false }
    }

    /// Elsewhere, the library would hide a failure.
    #[test]
    fn ordinary_blocks_need_no_library() {
        let mut random = fastrand::Rng::with_seed(1);
        for (length, alphabet, copies) in
            itertools::iproduct!([1, 5, 1024, 30_000], [0, 1, 20, 255], [1, 3])
        {
            let data = Vec::from_iter((0..length).map(|_| random.u8(..=alphabet))).repeat(copies);
            assert!(unpack(&block_of(&data)) == Some(data), "{length} {alphabet}");
        }
    }

    #[test]
    fn no_changed_bit_gives_other_data() {
        let data = b"mississippi: aaaaaaaa 0123456789 abcdefghijklm".repeat(3);
        let mut segment = block_of(&data);
        for bit in MAGIC_BITS..segment.end {
            segment.bytes[bit / 8] ^= 0x80 >> (bit % 8);
            assert!(unpack(&segment).is_none_or(|found| found == data), "{bit}");
            segment.bytes[bit / 8] ^= 0x80 >> (bit % 8);
        }
    }
}
