//! Shows that slow work is going on.

use std::io::{IsTerminal, stderr};
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

/// Work that ends sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);

/// Draws on standard error, and only if that is a terminal.
static SCREEN: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

fn show(bar: ProgressBar, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("it is a valid template");
    SCREEN.add(bar.with_style(style).with_finish(ProgressFinish::AndClear))
}

/// A bar of so many steps, which goes away when it is dropped. One step needs none.
pub fn bar(steps: usize) -> ProgressBar {
    if steps < 2 || !stderr().is_terminal() {
        return ProgressBar::hidden();
    }
    let bar = show(ProgressBar::new(steps as u64), "{msg} {wide_bar} {pos}/{len}, {eta} left");
    bar.enable_steady_tick(TICK);
    bar
}

/// Prints with the bars out of the way.
pub fn aside<T>(print: impl FnOnce() -> T) -> T {
    SCREEN.suspend(print)
}

/// Does `work` with a spinner on a terminal's standard error.
pub fn during<T>(what: &'static str, work: impl FnOnce() -> T) -> T {
    if !stderr().is_terminal() {
        return work();
    }
    let (working, done) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let goes_on = |wait| done.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
            if goes_on(PATIENCE) {
                let spinner = show(ProgressBar::new_spinner().with_message(what), "{spinner} {msg}, {elapsed}");
                while goes_on(TICK) {
                    spinner.tick();
                }
            }
        });
        let _working = working;
        work()
    })
}
