//! Threads, memory and spills.

pub mod buckets;
pub mod cleanup;
pub mod counters;
pub mod driver;
mod extent;
pub mod pool;
pub mod progress;
mod resources;
mod scatter;
mod schedule;
pub mod spill;
pub mod spool;
pub mod threads;

pub use resources::Resources;

/// For what is sorted once in a run. The usual sort adds 7 KB to a program for each type.
pub fn heap_sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    std::collections::BinaryHeap::from_iter(items).into_sorted_vec()
}

/// Likewise, and stable.
pub fn heap_sorted_by<T, K: Ord>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<T> {
    let mut items = Vec::from_iter(items.into_iter().map(Some));
    let order = heap_sorted(items.iter().flatten().map(key).zip(0usize..));
    order.into_iter().filter_map(|(_, index)| items[index].take()).collect()
}
