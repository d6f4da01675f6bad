//! The threads, memory and spill folder that a piece of work may use.

use std::path::PathBuf;

use super::driver::Limits;

/// Small enough for a block and its index to stay in the second-level cache.
const LARGEST_BLOCK: usize = 256 << 10;
const SMALLEST_BLOCK: usize = 32 << 10;
const ALL_STREAMED_BLOCKS: usize = 3 << 20;
/// What one thread needs to be of use, in blocks.
const BLOCKS_PER_THREAD: usize = 16;
/// Where buckets take most of the memory: how much of it there must be for each thread.
const MEMORY_PER_THREAD: usize = 24 << 20;
/// So few are worth their memory in any case.
const FEWEST_THREADS: usize = 3;
/// Short rows take many times their size as records, and each phase has blocks of its own.
const BLOCK_DIVISOR: usize = 4;

#[derive(Clone, Debug)]
pub struct Resources {
    pub threads: usize,
    /// In bytes.
    pub memory: usize,
    pub block_size: usize,
    pub temp_dir: PathBuf,
    pub compress_temp: bool,
}

impl Resources {
    /// Fits the block size, unless one is given, and then the threads to the memory.
    pub fn new(threads: usize, memory: usize, block_size: Option<usize>) -> Self {
        let fitting =
            (memory / threads.max(1) / BLOCKS_PER_THREAD).clamp(SMALLEST_BLOCK, LARGEST_BLOCK);
        let block_size = block_size.unwrap_or(fitting).max(1);
        let temp_dir = std::env::temp_dir();
        Resources { threads, memory, block_size, temp_dir, compress_temp: false }
            .with_memory(memory)
    }

    /// The same, within `memory` bytes, or the least that one thread can work in.
    pub fn with_memory(&self, memory: usize) -> Self {
        let per_thread = self.block_size * BLOCKS_PER_THREAD;
        let threads = self.threads.min(memory / per_thread).max(1);
        Resources { threads, memory: memory.max(per_thread), ..self.clone() }
    }

    /// With the threads and the block size that fit beside buckets which fill the memory.
    pub fn beside_buckets(&self) -> Self {
        let threads = self.threads.min((self.memory / MEMORY_PER_THREAD).max(FEWEST_THREADS));
        Resources { threads, ..self.clone() }.with_blocks_beside_buckets()
    }

    /// Like `beside_buckets`, where every thread is to stay.
    pub fn with_blocks_beside_buckets(&self) -> Self {
        let fitting = Resources::new(self.threads, self.memory / BLOCK_DIVISOR, None).block_size;
        Resources { block_size: fitting.min(self.block_size), ..self.clone() }
    }

    /// The share of one among `tasks` that run at once.
    pub fn share(&self, tasks: usize) -> Self {
        let tasks = tasks.max(1);
        Resources { threads: self.threads.div_ceil(tasks), ..self.clone() }
            .with_memory(self.memory / tasks)
    }

    /// With only as many threads as can each hold the largest of these `sizes`, and its result.
    pub fn for_tasks_of(&self, sizes: impl IntoIterator<Item = usize>) -> Self {
        let each = 2 * sizes.into_iter().max().unwrap_or(0);
        Resources { threads: self.threads.min(self.memory / each.max(1)).max(1), ..self.clone() }
    }

    /// A longer line is worked on by itself, not beside others like it.
    pub fn bulky_line(&self) -> usize {
        (self.memory / self.threads / BLOCKS_PER_THREAD).min(4 << 20).max(2 * self.block_size)
    }

    /// The block size for work that streams. It shrinks where threads are many, as each has its own.
    pub fn streamed_block(&self) -> usize {
        self.block_size.min((ALL_STREAMED_BLOCKS / self.threads).max(SMALLEST_BLOCK))
    }

    /// For work whose results are written as they come, so that little needs to wait.
    pub fn streaming(&self) -> Limits {
        // Results that pile up behind a slow reader cost fresh memory, and leave the cache.
        let window = (self.threads * 2 * LARGEST_BLOCK).min(6 << 20);
        Limits { threads: self.threads, window: window.min(self.memory / 8) }
    }

    /// For work whose results are kept anyway, so that workers may run far ahead.
    pub fn collecting(&self) -> Limits {
        Limits { threads: self.threads, window: self.memory / 8 }
    }
}
