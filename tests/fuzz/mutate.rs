//! Small random changes to a valid input.

use bstr::ByteSlice;
use fastrand::Rng;

/// Values at which lengths, offsets and characters tend to go wrong.
const EDGES: &[&[u8]] = &[
    b"\0",
    b"\xff",
    b"\0\0\0\0",
    b"\0\0\0\x01",
    b"\0\xff\xff\xff",
    b"\x7f\xff\xff\xff",
    b"\x80\0\0\0",
    b"\xff\xff\xff\xff",
    b"\x8c\x7f\xff\xff\xf0",
    b"\x88\x7f\xff\xff\xff\xff\xff\xff\xff",
    b"\t",
    b"\n",
    b"\r\n",
    b"\"",
    b"\\",
    "é".as_bytes(),
    "İ".as_bytes(),
    "␊".as_bytes(),
];
const NUMBERS: &str = "0 1 -1 -0 .5 63 64 255 256 65536 1000001 2147483647 2147483648 4294967295 \
    4294967296 9223372036854775807 -9223372036854775808 18446744073709551615 1e1000 1e-1000 1e308 \
    0.000000000000000000001 170141183460469231731687303715884105727";

pub fn mutant(seeds: &[Vec<u8>], random: &mut Rng) -> Vec<u8> {
    let mut bytes = random.choice(seeds).unwrap().clone();
    let most = *random.choice(&[1, 1, 2, 4, 12]).unwrap();
    for _ in 0..random.usize(1..=most) {
        let at = random.usize(..=bytes.len());
        let reach = |random: &mut Rng| 1 << random.usize(..6);
        let mut end = (at + reach(random)).min(bytes.len());
        let new = match random.usize(..10) {
            0 => Vec::new(),
            1 => bytes[at..end].repeat(1 + reach(random)),
            2 => {
                end = (at + 1).min(end);
                Vec::from_iter(bytes[at..end].iter().map(|byte| byte ^ 1 << random.u8(..8)))
            }
            3 => {
                end = (at + 1).min(end);
                vec![random.u8(..)]
            }
            4 | 5 => {
                let edge = random.choice(EDGES).unwrap();
                end = (at + edge.len() * random.usize(..2)).min(bytes.len());
                edge.to_vec()
            }
            6 | 7 => {
                let digits = b"0123456789";
                let start = at + bytes[at..].find_byteset(digits).unwrap_or(0);
                let len = bytes[start..].find_not_byteset(digits);
                let numbers: Vec<&str> = NUMBERS.split_whitespace().collect();
                let end = len.map_or(bytes.len(), |len| start + len);
                bytes.splice(start..end, random.choice(numbers).unwrap().bytes());
                continue;
            }
            8 => {
                let other = random.choice(seeds).unwrap();
                let piece = other[random.usize(..=other.len())..].iter().take(2 * reach(random));
                end = if random.bool() { at } else { end };
                piece.copied().collect()
            }
            _ => {
                end = if random.usize(..4) == 0 { bytes.len() } else { end };
                Vec::new()
            }
        };
        bytes.splice(at..end, new);
    }
    bytes
}
