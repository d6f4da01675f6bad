//! From what a command prints to records.

use std::io::Read;
use std::ops::Range;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use memchr::{memchr, memmem::Finder};

use super::{Batch, Lines, Pair, Take, read_blocks, typed_bytes};
use crate::job::{Protocol, Wire};

pub struct Decoder<'a> {
    pub wire: &'a Wire,
    /// The key fields of a line that has that many. Other lines go by the wire.
    pub key_fields: usize,
    /// Set where each line stands behind its partition, which is less than this, and a TAB.
    pub partitions: Option<u32>,
}

impl<'a> Decoder<'a> {
    pub fn new(wire: &'a Wire) -> Self {
        Self { wire, key_fields: wire.key_fields.get(), partitions: None }
    }

    pub fn read(&self, source: impl Read, size: usize, take: Take) -> Result<()> {
        match self.wire.protocol {
            Protocol::Text | Protocol::KeyOnlyText => self.read_lines(source, size, take),
            Protocol::RawBytes => self.read_binary(source, size, take, raw_bytes),
            Protocol::TypedBytes => self.read_binary(source, size, take, |bytes| {
                Ok(typed_bytes::measure(bytes)?.map(|length| 0..length))
            }),
        }
    }

    fn read_lines(&self, source: impl Read, size: usize, take: Take) -> Result<()> {
        let has_values = self.wire.protocol == Protocol::Text;
        let separator = if has_values { self.wire.separator.as_bytes() } else { b"" };
        let finder = Finder::new(separator);
        let (mut lines, mut partitions) = (Lines::default(), Vec::new());
        read_blocks(source, size, |block, is_last| {
            let used = lines.find(block, is_last);
            let bytes = &block[..used];
            let mut is_joined = lines.are_plain && self.partitions.is_none();
            partitions.clear();
            for pair in &mut lines.pairs {
                let end = pair.value.end;
                let mut line = &bytes[pair.value.start as usize..end as usize];
                if let Some(count) = self.partitions {
                    partitions.push(take_partition(&mut line, count)?);
                }
                let start = end - line.len() as u32;
                *pair = match has_values.then(|| self.key_length(line, &finder)).flatten() {
                    Some(length) => Pair {
                        key: start..start + length as u32,
                        value: start + (length + separator.len()) as u32..end,
                    },
                    None => {
                        is_joined &= !has_values;
                        Pair { key: start..end, value: end..end }
                    }
                };
            }
            take(Batch {
                joined_by: is_joined.then_some(separator),
                partitions: &partitions,
                ..Batch::new(bytes, &lines.pairs, self.wire.protocol.classes())
            })?;
            Ok(used)
        })
    }

    #[inline(always)]
    fn key_length(&self, line: &[u8], separator: &Finder) -> Option<usize> {
        let nth = |count: usize| {
            let mut start = 0;
            for _ in 0..count {
                start += match separator.needle() {
                    &[byte] => memchr(byte, &line[start..])? + 1,
                    needle => separator.find(&line[start..])? + needle.len(),
                };
            }
            Some(start - separator.needle().len())
        };
        let usual = self.wire.key_fields.get();
        nth(self.key_fields).or_else(|| (usual < self.key_fields).then(|| nth(usual))?)
    }

    /// `locate` finds the key or value that some bytes start with, if they hold all of it.
    fn read_binary(
        &self,
        source: impl Read,
        size: usize,
        take: Take,
        locate: impl Fn(&[u8]) -> Result<Option<Range<usize>>>,
    ) -> Result<()> {
        let mut pairs = Vec::new();
        read_blocks(source, size, |block, _| {
            let next = |at: u32| -> Result<_> {
                let found = locate(&block[at as usize..])?;
                Ok(found.map(|found| at + found.start as u32..at + found.end as u32))
            };
            let mut used = 0;
            pairs.clear();
            while let Some(key) = next(used)?
                && let Some(value) = next(key.end)?
            {
                used = value.end;
                pairs.push(Pair { key, value });
            }
            take(Batch::new(block, &pairs, self.wire.protocol.classes()))?;
            Ok(used as usize)
        })
    }
}

fn raw_bytes(bytes: &[u8]) -> Result<Option<Range<usize>>> {
    let end = bytes.first_chunk().map(|&length| 4 + u32::from_be_bytes(length) as usize);
    Ok(end.filter(|&end| end <= bytes.len()).map(|end| 4..end))
}

#[inline]
fn take_partition(line: &mut &[u8], count: u32) -> Result<u32> {
    let digits = line.iter().take(9).take_while(|byte| byte.is_ascii_digit()).count();
    let (tag, rest) = line.split_at(digits);
    let partition = tag.iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0'));
    let record = rest.strip_prefix(b"\t").filter(|_| digits > 0 && partition < count);
    *line = record.with_context(|| {
        format!(
            "the partitioner printed {:?}, which does not start with a number from 0 to {} and \
             a TAB (-numReduceTasks is {count})",
            line[..line.len().min(60)].as_bstr(),
            count - 1
        )
    })?;
    Ok(partition)
}
