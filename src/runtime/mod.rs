//! Threads, memory and spills.
