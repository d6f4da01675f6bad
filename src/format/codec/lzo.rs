//! A greedy LZO1X compressor. The crates that have one are either GPL or search for the best
//! match, at a twentieth of lzop's speed.

use crate::record::Span;

const MIN_MATCH: usize = 4;
/// The greatest distances that the three kinds of match instruction hold.
const NEAR: usize = 2 << 10;
const MIDDLE: usize = 16 << 10;
const FAR: usize = (48 << 10) - 1;
const END_MARK: [u8; 3] = [0x11, 0, 0];

/// Appends `data`, which is under 4 GiB, as one block.
pub fn compress(data: &[u8], out: &mut Vec<u8>) {
    out.reserve(data.len() + data.len() / 16 + 64);
    // Clearing the large table would take longer than packing a short record.
    if data.len() < 1024 {
        compress_with::<256>(data, out);
    } else {
        compress_with::<8192>(data, out);
    }
}

fn compress_with<const SLOTS: usize>(data: &[u8], out: &mut Vec<u8>) {
    let word = |at: usize| u32::from_le_bytes(data[at..at + 4].try_into().expect("4 bytes"));
    let mut last_seen = [0_u32; SLOTS];
    let mut written = 0;
    let mut at = 1;
    while at + MIN_MATCH <= data.len() {
        let slot = word(at).wrapping_mul(0x9e37_79b1) >> (32 - SLOTS.ilog2());
        let earlier = std::mem::replace(&mut last_seen[slot as usize], at as u32) as usize;
        if word(earlier) != word(at) || at - earlier > FAR {
            // Stride faster through data that does not repeat.
            at += 1 + (at - written) / 32;
            continue;
        }
        let onward = |start: usize| Span::from(&data[start + MIN_MATCH..]);
        let length = MIN_MATCH + onward(earlier).common_prefix(onward(at));
        push_literals(&data[written..], at - written, written == 0, out);
        push_match(at - earlier, length, out);
        at += length;
        written = at;
    }
    push_literals(&data[written..], data.len() - written, written == 0, out);
    out.extend(END_MARK);
}

/// Writes the first `count` bytes of `rest`.
#[inline(always)]
fn push_literals(rest: &[u8], count: usize, is_first: bool, out: &mut Vec<u8>) {
    match count {
        0 => return,
        1..=238 if is_first => out.push(17 + count as u8),
        1..=3 => {
            // The match before has two bits to spare.
            let at = out.len() - 2;
            out[at] |= count as u8;
        }
        _ => push_length(0, 15, count - 3, out),
    }
    match rest.first_chunk::<16>() {
        // A copy of fixed size needs no call.
        Some(chunk) if count <= 16 => {
            out.extend_from_slice(chunk);
            out.truncate(out.len() - 16 + count);
        }
        _ => out.extend_from_slice(&rest[..count]),
    }
}

#[inline(always)]
fn push_match(distance: usize, length: usize, out: &mut Vec<u8>) {
    let operand = if distance <= NEAR && length <= 8 {
        let back = distance - 1;
        (length - 1) << 5 | (back & 7) << 2 | (back >> 3) << 8
    } else if distance <= MIDDLE {
        push_length(0x20, 31, length - 2, out);
        (distance - 1) << 2
    } else {
        let back = distance - MIDDLE;
        push_length(0x10 | (back >> 11) as u8 & 8, 7, length - 2, out);
        back << 2
    };
    out.extend_from_slice(&(operand as u16).to_le_bytes());
}

/// A length over `most` leaves the opcode's bits zero; each zero byte after it stands for 255.
#[inline(always)]
fn push_length(opcode: u8, most: usize, length: usize, out: &mut Vec<u8>) {
    if length <= most {
        return out.push(opcode | length as u8);
    }
    out.push(opcode);
    let excess = length - most - 1;
    out.resize(out.len() + excess / 255, 0);
    out.push((excess % 255 + 1) as u8);
}
