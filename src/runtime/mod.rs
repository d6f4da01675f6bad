//! Threads, memory and spills.

pub mod pool;
