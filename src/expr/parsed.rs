//! Parses a field once for a batch, however often the expressions mention it.

use std::cell::RefCell;

use super::numbers::Column;
use crate::record::Number;

/// What is known of a field in the batch at hand.
#[derive(Default)]
struct Entry {
    is_read: bool,
    /// Set once a batch has read it twice; a field that is read once is not worth a copy.
    is_repeated: bool,
    numbers: Column,
}

/// By field.
#[derive(Default)]
pub struct Parsed(RefCell<Vec<Entry>>);

/// Later fields are parsed at each mention.
const MOST_FIELDS: usize = 128;

impl Parsed {
    pub(super) fn start_batch(&self) {
        self.0.borrow_mut().iter_mut().for_each(|entry| entry.is_read = false);
    }

    /// Fills `column` by `read`, or else with what that gave for the same field before.
    pub(super) fn fill(&self, field: usize, column: &mut Column, read: impl FnOnce(&mut Column)) {
        let mut entries = self.0.borrow_mut();
        if (entries.len()..MOST_FIELDS).contains(&field) {
            entries.resize_with(field + 1, Entry::default);
        }
        match entries.get_mut(field) {
            Some(Entry { is_read: true, is_repeated: true, numbers }) => copy(numbers, column),
            Some(entry) => {
                read(column);
                entry.is_repeated |= std::mem::replace(&mut entry.is_read, true);
                if entry.is_repeated {
                    copy(column, &mut entry.numbers);
                }
            }
            None => read(column),
        }
    }
}

#[inline(never)]
fn copy(from: &Column, to: &mut Column) {
    to.clear();
    to.extend(from.iter().map(|number| match *number {
        // Storing it part by part spares it a copy through the stack, which stalls.
        Some(Number::Small { units, scale }) => Some(Number::Small { units, scale }),
        ref other => other.clone(),
    }));
}
