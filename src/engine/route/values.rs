//! A partition for each value.

use std::sync::{Arc, RwLock};

use anyhow::{Result, ensure};

use super::{MAX_PARTS, Route, Routing, needing_width};
use crate::expr::Needs;
use crate::record::{Buffer, Selection};
use crate::runtime::driver::POISON;
use crate::runtime::heap_sorted_by;

const UNKNOWN: u32 = u32::MAX;

/// Numbers the values as threads happen to meet them, so the numbers must not reach a result.
/// Clones share the numbering.
#[derive(Clone)]
pub struct Values {
    key: Selection,
    known: Arc<RwLock<Known>>,
}

#[derive(Default)]
struct Known {
    parts: foldhash::HashMap<Arc<[u8]>, u32>,
    values: Vec<Arc<[u8]>>,
}

impl Values {
    pub fn new(key: Selection) -> Self {
        let known = Arc::default();
        Values { key, known }
    }

    /// The fields of a partition's value, with TABs between them.
    pub fn value(&self, part: u32) -> Arc<[u8]> {
        self.known.read().expect(POISON).values[part as usize].clone()
    }

    /// The partitions so far, in the order of their values.
    pub fn parts(&self) -> Vec<u32> {
        let values = &self.known.read().expect(POISON).values;
        let parts = 0..values.len() as u32;
        heap_sorted_by(parts, |&part| &values[part as usize])
    }
}

impl Route for Values {
    fn needs(&self) -> Needs {
        needing_width(self.key.needed_width())
    }

    fn route(&mut self, Routing { rows, .. }: Routing, parts: &mut [u32]) -> Result<()> {
        let mut scratch = Buffer::default();
        let known = self.known.read().expect(POISON);
        for (row, part) in rows.iter().zip(&mut *parts) {
            let value = self.key.joined(rows, row, &mut scratch).bytes();
            *part = known.parts.get(value).copied().unwrap_or(UNKNOWN);
        }
        drop(known);
        if !parts.contains(&UNKNOWN) {
            return Ok(());
        }
        let Known { parts: known, values } = &mut *self.known.write().expect(POISON);
        for (row, part) in rows.iter().zip(parts).filter(|(_, part)| **part == UNKNOWN) {
            let value = self.key.joined(rows, row, &mut scratch).bytes();
            *part = *known.entry(value.into()).or_insert_with_key(|value| {
                values.push(value.clone());
                values.len() as u32 - 1
            });
        }
        ensure!(
            values.len() <= MAX_PARTS as usize,
            "--by-value has met more than {MAX_PARTS} values: -n hashes any number of them"
        );
        Ok(())
    }

    fn fork(&self) -> Box<dyn Route> {
        Box::new(self.clone())
    }
}
