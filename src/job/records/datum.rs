//! What its class makes of one key or value, as a [`Batch`](super::Batch) holds it.

use anyhow::Result;

use super::typed_bytes;
use crate::format::hadoop_hash;
use crate::format::writable::{Writable, read_vint};
use crate::job::Class;
use crate::record::key::encode_text;
use crate::record::{Buffer, Span};

impl Class {
    /// The class whose serialized form it has.
    #[inline]
    pub fn writable(self) -> Writable {
        match self {
            Self::Writable(writable) => writable,
            Self::TypedBytes => Writable::Bytes,
        }
    }

    /// Whether it is a run of bytes, and is ordered as such.
    #[inline]
    pub fn is_bytes(self) -> bool {
        matches!(self.writable(), Writable::Text | Writable::Bytes)
    }

    #[inline]
    pub fn serialize(self, datum: &[u8], out: &mut Vec<u8>) {
        self.writable().push_length(datum.len(), out);
        out.extend_from_slice(datum);
    }

    /// Java's `toString`, which is made in `scratch` unless the datum is text already.
    #[inline]
    pub fn show<'a>(self, datum: &'a [u8], scratch: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        scratch.clear();
        match self {
            Self::TEXT => return Ok(datum),
            Self::TypedBytes => typed_bytes::show(datum, scratch)?,
            Self::Writable(writable) => writable.print_content(datum, scratch)?,
        }
        Ok(scratch)
    }

    /// Java's `hashCode`.
    #[inline]
    pub fn hash(self, datum: &[u8]) -> i32 {
        match self.writable() {
            Writable::Text | Writable::Bytes => hadoop_hash::text(datum),
            Writable::Boolean => (self.integer(datum) == 0).into(),
            _ => self.integer(datum) as i32,
        }
    }

    /// Adds bytes that compare as the datum does, and that start no other datum's.
    pub fn encode_order(self, datum: Span, out: &mut Buffer) {
        if self.is_bytes() {
            return encode_text(datum, out);
        }
        let mut bits = self.integer(datum.bytes());
        if bits < 0 && matches!(self.writable(), Writable::Float | Writable::Double) {
            bits ^= i64::MAX;
        }
        out.append(&(bits ^ i64::MIN).to_be_bytes());
    }

    /// A whole number's value, or the bits of a float.
    pub(super) fn integer(self, mut datum: &[u8]) -> i64 {
        if matches!(self.writable(), Writable::VInt | Writable::VLong) {
            return read_vint(&mut datum).unwrap_or(0);
        }
        let sign = datum.first().map_or(0, |&first| i64::from(first as i8 >> 7));
        datum.iter().fold(sign, |bits, &byte| bits << 8 | i64::from(byte))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_ordered_by_value() {
        use Writable::*;
        for writable in [Short, Int, Long, VInt, VLong, Float, Double] {
            let encoded = ["-300", "-2", "-1", "0", "1", "200", "3000"].map(|text| {
                let (mut datum, mut out) = (Vec::new(), Buffer::default());
                writable.parse(text.as_bytes(), &mut datum).unwrap();
                Class::Writable(writable).encode_order(datum[..].into(), &mut out);
                out.to_vec()
            });
            assert!(encoded.is_sorted_by(|a, b| a < b), "{writable:?}");
        }
    }
}
