//! Bit strings, most significant bit first.

/// The most bits that lie within eight bytes wherever they start.
const STEP: usize = 56;

/// The `count` (1 to 56) bits from bit `at` on. Bits past the end are zeros.
#[inline]
pub fn bits_at(bytes: &[u8], at: usize, count: usize) -> u64 {
    let rest = bytes.get(at / 8..).unwrap_or_default();
    let word = rest.first_chunk().copied().unwrap_or_else(|| {
        let mut word = [0; 8];
        word[..rest.len()].copy_from_slice(rest);
        word
    });
    u64::from_be_bytes(word) << (at % 8) >> (64 - count)
}

pub struct BitWriter {
    bytes: Vec<u8>,
    /// Its lowest `pending_bits` bits, fewer than eight, come after `bytes`.
    pending: u64,
    pending_bits: usize,
}

impl BitWriter {
    pub fn after(bytes: &[u8]) -> Self {
        Self { bytes: bytes.to_vec(), pending: 0, pending_bits: 0 }
    }

    /// Appends a value of `count` (1 to 56) bits.
    #[inline]
    pub fn push(&mut self, value: u64, count: usize) {
        self.pending = self.pending << count | value;
        let held = self.pending_bits + count;
        let length = self.bytes.len() + held / 8;
        self.bytes.extend((self.pending << (64 - held)).to_be_bytes());
        self.bytes.truncate(length);
        self.pending_bits = held % 8;
    }

    /// Appends the bits `start..end` of `bytes`.
    pub fn copy(&mut self, bytes: &[u8], start: usize, end: usize) {
        self.bytes.reserve((end - start) / 8 + 32);
        for at in (start..end).step_by(STEP) {
            let count = STEP.min(end - at);
            self.push(bits_at(bytes, at, count), count);
        }
    }

    pub fn bit_length(&self) -> usize {
        self.bytes.len() * 8 + self.pending_bits
    }

    pub fn take_whole_bytes(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.bytes)
    }

    pub fn into_padded(mut self) -> Vec<u8> {
        self.push(0, 7);
        self.bytes
    }
}
