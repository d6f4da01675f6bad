//! The results of the map tasks, joined in task order whichever ends first.

use std::collections::BTreeMap;
use std::sync::Mutex;

use anyhow::Result;

use crate::runtime::Resources;
use crate::runtime::buckets::{Bucket, Buckets};
use crate::runtime::driver::POISON;

pub struct Shuffle {
    limit: usize,
    state: Mutex<State>,
}

struct State {
    /// Of all the tasks before `due`.
    joined: Buckets,
    due: usize,
    waiting: BTreeMap<usize, Buckets>,
    waiting_bytes: usize,
}

impl Shuffle {
    pub fn new(resources: &Resources) -> Self {
        let limit = resources.memory / 2;
        Self {
            limit,
            state: Mutex::new(State {
                joined: Buckets::new(limit, resources),
                due: 0,
                waiting: BTreeMap::new(),
                waiting_bytes: 0,
            }),
        }
    }

    /// For one attempt to fill. All spill to one file, so any number of tasks may.
    pub fn new_result(&self, limit: usize) -> Buckets {
        self.state.lock().expect(POISON).joined.sibling(limit)
    }

    pub fn accept(&self, task: usize, mut result: Buckets) -> Result<()> {
        if result.has_spilled() {
            result.spill()?;
        }
        let state = &mut *self.state.lock().expect(POISON);
        state.waiting_bytes += result.held();
        state.waiting.insert(task, result);
        while let Some(result) = state.waiting.remove(&state.due) {
            state.waiting_bytes -= result.held();
            state.joined.append(result)?;
            state.due += 1;
        }
        if state.joined.held() + state.waiting_bytes > self.limit {
            state.joined.spill()?;
            state.waiting.values_mut().try_for_each(Buckets::spill)?;
            state.waiting_bytes = 0;
        }
        Ok(())
    }

    /// Each reducer's records, and how many bytes of them are in memory.
    pub fn finish(self, reducers: usize) -> Result<(Vec<Bucket>, usize)> {
        let mut joined = self.state.into_inner().expect(POISON).joined;
        // A job that large is better served by memory for its sorts.
        if joined.has_spilled() {
            joined.spill()?;
        }
        let held = joined.held();
        Ok((joined.finish(reducers), held))
    }
}
