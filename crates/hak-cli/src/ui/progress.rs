//! A sign of life during a long wait.

use std::io::{IsTerminal, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, interval_at};

const QUIET: Duration = Duration::from_millis(700);
const FRAME: Duration = Duration::from_millis(100);
const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const BAR_WIDTH: usize = 24;
const ERASE_LINE: &str = "\r\x1b[2K";

/// A line on standard error, if that is a terminal and the work is slow. Clones share the label.
#[derive(Clone)]
pub(crate) struct Progress(Arc<Mutex<String>>);

impl Progress {
    pub(crate) fn new(label: &str) -> Self {
        Self(Arc::new(Mutex::new(super::one_line(label))))
    }

    pub(crate) fn say(&self, label: &str) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = super::one_line(label);
    }

    /// Shows a bar, with `done` of `total` `things` beside it.
    pub(crate) fn count(&self, done: usize, total: usize, things: &str) {
        self.say(&format!("{} {done} of {total} {things}", bar(done, total)));
    }

    /// Shows the line until `work` is done, and then erases it.
    pub(crate) async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        if !std::io::stderr().is_terminal()
            || std::env::var_os("TERM").is_some_and(|term| term == "dumb")
        {
            return work.await;
        }
        let start = Instant::now();
        let mut frames = interval_at(start + QUIET, FRAME);
        let mut spinner = SPINNER.into_iter().cycle();
        let mut work = std::pin::pin!(work);
        let mut shown = None;
        loop {
            tokio::select! {
                value = &mut work => return value,
                _ = frames.tick() => {
                    let label = self.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
                    let line = format!("{} {label} ({} s)", spinner.next().unwrap_or(' '), start.elapsed().as_secs());
                    shown.get_or_insert_with(|| Line).draw(&line);
                }
            }
        }
    }
}

fn bar(done: usize, total: usize) -> String {
    let full = (done.min(total).saturating_mul(BAR_WIDTH)).checked_div(total);
    let full = full.unwrap_or(0);
    "█".repeat(full) + &"░".repeat(BAR_WIDTH - full)
}

/// Erased when dropped.
struct Line;

impl Line {
    fn draw(&self, text: &str) {
        let _ = write!(std::io::stderr(), "{ERASE_LINE}{text}");
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.draw("");
    }
}
