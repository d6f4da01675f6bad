//! Partitions by one of Hadoop's hashes.

use anyhow::Result;

use super::{Route, Routing, needing_width};
use crate::expr::Needs;
use crate::format::hadoop_hash::{self, fold_span};
use crate::record::{Buffer, Faults, Number, Problem, Row, Rows, Selection, Span, excerpt};

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Hash {
    /// HashPartitioner on a Text key
    #[default]
    Text,
    /// KeyFieldBasedPartitioner with a -k option
    Keyfield,
    /// Java's String.hashCode
    String,
    /// HashPartitioner on an IntWritable or LongWritable key
    Int,
}

#[derive(Clone)]
pub struct Hashed {
    pub key: Selection,
    pub hash: Hash,
    pub count: u32,
}

impl Hashed {
    /// Sets one of `parts` for each row of `list`.
    pub(super) fn assign(&self, rows: &Rows, list: &[Row], faults: &mut Faults, parts: &mut [u32]) {
        let unicode = |key: Span, hash: fn(&[u8]) -> i32| match key.bytes() {
            ascii if ascii.is_ascii() => fold_span(0, key),
            other => hash(other),
        };
        match self.hash {
            Hash::Text => self.each(rows, list, parts, |_, key| fold_span(1, key)),
            Hash::Keyfield => {
                self.each(rows, list, parts, |_, key| unicode(key, hadoop_hash::key_field))
            }
            Hash::String => {
                self.each(rows, list, parts, |_, key| unicode(key, hadoop_hash::string))
            }
            Hash::Int => self.each(rows, list, parts, |row, key| {
                let problem = match Number::parse(key).map(|number| number.to_integer()) {
                    Ok(Some(value)) => return value as i32,
                    Ok(None) => {
                        Problem::Other(format!("{} is not a 64-bit integer", excerpt(key.bytes())))
                    }
                    Err(_) => Problem::NotANumber(key.bytes().to_vec()),
                };
                faults.add(row, self.key.positions(0).next(), problem);
                0
            }),
        }
    }

    #[inline(always)]
    fn each(
        &self,
        rows: &Rows,
        list: &[Row],
        parts: &mut [u32],
        mut hash: impl FnMut(Row, Span) -> i32,
    ) {
        let mut scratch = Buffer::default();
        for (&row, part) in list.iter().zip(parts) {
            let hash = hash(row, self.key.joined(rows, row, &mut scratch));
            *part = hadoop_hash::partition(hash, self.count);
        }
    }
}

impl Route for Hashed {
    fn needs(&self) -> Needs {
        needing_width(self.key.needed_width())
    }

    fn route(&mut self, block: Routing, parts: &mut [u32]) -> Result<()> {
        self.assign(block.rows, block.rows.list(), block.faults, parts);
        Ok(())
    }

    fn fork(&self) -> Box<dyn Route> {
        Box::new(self.clone())
    }
}
