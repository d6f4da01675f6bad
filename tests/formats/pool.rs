use std::iter;
use std::sync::mpsc;
use std::thread;

use mr_tools::runtime::pool::OrderedPool;

#[test]
fn results_keep_their_order_when_a_later_job_ends_first() {
    let (signal, wait) = mpsc::channel();
    let mut pool = OrderedPool::new(2);
    pool.push(move || wait.recv().map(|()| "first").unwrap());
    pool.push(move || signal.send(()).map(|()| "second").unwrap());
    assert!(iter::from_fn(|| pool.pop()).eq(["first", "second"]));
}

#[test]
fn lone_jobs_run_on_the_calling_thread() {
    let mut pool = OrderedPool::new(8);
    for _ in 0..3 {
        pool.push(|| thread::current().id());
        assert_eq!(pool.pop(), Some(thread::current().id()));
    }
}
