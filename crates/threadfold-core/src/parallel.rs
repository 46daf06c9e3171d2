//! Shares the work on a large request between cores. The threads last only as long as the work, where a pool's would
//! be missing in a forked worker.

use std::sync::LazyLock;
use std::thread;

/// Less text than this is done before a thread has started.
const LEAST_BYTES: usize = 32 << 10;
/// One request must leave cores for the others.
const MOST_THREADS: usize = 4;

fn threads_for(bytes: usize) -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    if bytes < LEAST_BYTES { 1 } else { (2 * bytes / LEAST_BYTES).min(*CORES).min(MOST_THREADS) }
}

/// Does two jobs on `bytes` of text, side by side if that pays.
pub fn join<A, B: Send>(bytes: usize, first: impl FnOnce() -> A, second: impl Fn() -> B + Sync) -> (A, B) {
    thread::scope(|scope| {
        let beside = (threads_for(bytes) > 1).then(|| thread::Builder::new().spawn_scoped(scope, &second).ok());
        let first = first();
        let wait = |thread: thread::ScopedJoinHandle<B>| {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        (first, beside.flatten().map_or_else(&second, wait))
    })
}

/// Does `work` for each of `items`, which stand for `bytes` of text in all.
pub fn map<T: Sync, R: Send>(bytes: usize, items: &[T], work: &(impl Fn(&T) -> R + Sync)) -> Vec<R> {
    shared(threads_for(bytes), items, work)
}

fn shared<T: Sync, R: Send>(threads: usize, items: &[T], work: &(impl Fn(&T) -> R + Sync)) -> Vec<R> {
    if threads < 2 || items.len() < 2 {
        return items.iter().map(work).collect();
    }
    let (front, back) = items.split_at(items.len() * (threads / 2) / threads);
    let (mut front, back) =
        join(LEAST_BYTES, || shared(threads / 2, front, work), || shared(threads - threads / 2, back, work));
    front.extend(back);
    front
}

#[test]
fn results_keep_the_order_of_their_items() {
    let items: Vec<usize> = (0..101).collect();
    for threads in 1..=MOST_THREADS {
        assert_eq!(shared(threads, &items, &|&item| item), items);
    }
}
