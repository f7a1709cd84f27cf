//! Waiting on many servers, or on a disk, while other work goes on.

use std::sync::Mutex;
use std::thread::{Builder, ScopedJoinHandle};

const MOST_AT_ONCE: usize = 16;

/// Maps `items` on threads of their own, keeping their order. Unlike rayon's pool, which is for
/// work that needs a core, this is not limited by the number of cores.
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    map_on(MOST_AT_ONCE, items, work)
}

/// Like [`map`], for work that needs a core, from a thread that the whole pool may be waiting for.
/// That thread is one of `callers`, which share the limit: each thread holds files open.
pub fn map_on_cores<T: Send, R: Send>(
    callers: usize,
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    map_on(rayon::current_num_threads().min(MOST_AT_ONCE / callers), items, work)
}

fn map_on<T: Send, R: Send>(
    threads: usize,
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items = Vec::from_iter(items);
    let threads = items.len().min(threads);
    let queue = Mutex::new(items.into_iter().enumerate());
    let next = || super::locked(&queue).next();
    let drain = || Vec::from_iter(std::iter::from_fn(next).map(|(at, item)| (at, work(item))));
    let mut results = std::thread::scope(|scope| {
        // Where the system allows no more threads, those that there are do it all.
        let spawn = |_| Builder::new().spawn_scoped(scope, drain).ok();
        let others = Vec::from_iter((1..threads).map_while(spawn));
        let mut results = drain();
        results.extend(others.into_iter().flat_map(result_of));
        results
    });
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Does `work` here, and `waiting` on a thread of its own, so that it takes no core from the pool.
pub fn join<A, B: Send>(work: impl FnOnce() -> A, waiting: impl FnOnce() -> B + Send) -> (A, B) {
    std::thread::scope(|scope| {
        let other = scope.spawn(waiting);
        (work(), result_of(other))
    })
}

fn result_of<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Has the calling thread work in rayon's pool. Handing it each small job, and sleeping until that
/// is done, takes longer than most of the jobs.
pub fn join_pool() {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    // At least one more thread, for jobs that come from others while this one waits for them.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cores.clamp(2, MOST_AT_ONCE));
    // If it cannot be built now, rayon builds its usual one later.
    drop(pool.use_current_thread().build_global());
}
