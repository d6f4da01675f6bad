//! Records in the four columns of a block.

use std::io;

use super::read_count;
use crate::format::read::corrupt;
use crate::format::writable::push_vint;

/// The keys or the values.
#[derive(Default)]
pub struct Side {
    /// A vint for each.
    pub lengths: Vec<u8>,
    pub bytes: Vec<u8>,
}

impl Side {
    /// Adds the item that `fill` appends.
    #[inline]
    pub fn push(&mut self, fill: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> io::Result<()> {
        let start = self.bytes.len();
        fill(&mut self.bytes)?;
        let length = self.bytes.len() - start;
        push_vint(length as i64, &mut self.lengths);
        Ok(())
    }
}

#[derive(Default)]
pub struct Block {
    pub records: usize,
    pub keys: Side,
    pub values: Side,
}

impl Block {
    /// In the file's order.
    pub fn columns(&mut self) -> [&mut Vec<u8>; 4] {
        let Self { keys, values, .. } = self;
        [&mut keys.lengths, &mut keys.bytes, &mut values.lengths, &mut values.bytes]
    }

    pub fn clear(&mut self) {
        self.records = 0;
        self.columns().into_iter().for_each(Vec::clear);
    }

    /// Visits each key and value, and checks that they use up the columns.
    #[inline]
    pub fn for_each<E>(
        &self,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<(), E>,
        mismatch: impl Fn(io::Error) -> E,
    ) -> Result<(), E> {
        let mismatch = || mismatch(corrupt("its lengths do not fit its records"));
        let mut keys = (&self.keys.lengths[..], &self.keys.bytes[..]);
        let mut values = (&self.values.lengths[..], &self.values.bytes[..]);
        for _ in 0..self.records {
            let (key, value) =
                next_item(&mut keys).zip(next_item(&mut values)).ok_or_else(mismatch)?;
            visit(key, value)?;
        }
        if [keys.0, keys.1, values.0, values.1].iter().any(|rest| !rest.is_empty()) {
            return Err(mismatch());
        }
        Ok(())
    }
}

#[inline(always)]
fn next_item<'a>((lengths, bytes): &mut (&'a [u8], &'a [u8])) -> Option<&'a [u8]> {
    bytes.split_off(..read_count(lengths).ok()?)
}
