//! Shares a list of jobs among threads.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// How many threads this process can run at once.
pub fn cores() -> NonZeroUsize {
    thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

/// For a thread that may compile. It has as much stack as a main thread, which the compilers'
/// limits on nesting count on.
pub fn compiling_thread() -> thread::Builder {
    thread::Builder::new().stack_size(8 << 20)
}

/// The results are in the order of the items.
pub fn map<T: Sync, R: Send>(
    items: &[T],
    threads: NonZeroUsize,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take = || {
        let index = next.fetch_add(1, Ordering::Relaxed);
        Some((index, work(items.get(index)?)))
    };
    let mut results: Vec<_> = thread::scope(|scope| {
        let work = move || std::iter::from_fn(take).collect::<Vec<_>>();
        let start = |_| compiling_thread().spawn_scoped(scope, work).expect("a thread starts");
        let workers: Vec<_> = (0..threads.get().min(items.len())).map(start).collect();
        let results = workers.into_iter().map(|worker| worker.join());
        results.flat_map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    });
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
