//! The progress of long work: a bar or a spinner on a terminal, and plain lines in a log.

use std::fmt::Display;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use pixelfuzz_harness::printable;

use crate::messages::notice;
use crate::terminal::{LIVE_AREA, can_redraw, style};

/// Work that ends sooner than this shows nothing, so that the terminal does not flicker.
const SHOW_AFTER: Duration = Duration::from_millis(400);
const REDRAW_EVERY: Duration = Duration::from_millis(100);
const LOG_EVERY: Duration = Duration::from_secs(5);

/// Shows the progress of one task until it is dropped.
///
/// A thread of its own does the printing, so the display moves even while the task is blocked.
pub struct ProgressBar {
    bar: indicatif::ProgressBar,
    /// Dropping the sender ends the thread.
    printer: Option<(Sender<()>, JoinHandle<()>)>,
}

impl ProgressBar {
    /// A bar for a task of `total` steps. `task` is a phrase such as `replaying`.
    pub fn new(task: impl Display, total: usize) -> Self {
        let template = "{spinner} {prefix} [{bar:20}] {pos} of {len}, {eta} left{wide_msg}";
        Self::start(task, Some(total as u64), template)
    }

    /// A spinner for a task whose length is not known.
    pub fn spinner(task: impl Display) -> Self {
        Self::start(task, None, "{spinner} {prefix} ({elapsed}){wide_msg}")
    }

    fn start(task: impl Display, total: Option<u64>, template: &str) -> Self {
        let hidden = indicatif::ProgressDrawTarget::hidden();
        let bar = indicatif::ProgressBar::with_draw_target(total, hidden)
            .with_style(style(template).progress_chars("=> ").tick_chars(r"|/-\ "))
            .with_prefix(printable(&task.to_string()));
        let (sender, receiver) = channel();
        let shown = bar.clone();
        let thread = std::thread::Builder::new().spawn(move || print_until(&shown, &receiver));
        // The work matters more than its progress, so it goes on if no thread can be started.
        let printer = thread.ok().map(|thread| (sender, thread));
        Self { bar, printer }
    }

    /// Counts one step as done.
    pub fn advance(&self) {
        self.bar.inc(1);
    }

    /// Sets the text that follows the task's name, such as what it has found so far.
    pub fn set_status(&self, text: impl Display) {
        self.bar.set_message(printable(&format!(": {text}")));
    }
}

fn print_until(bar: &indicatif::ProgressBar, dropped: &Receiver<()>) {
    let is_running_after = |time| dropped.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
    if !can_redraw() {
        while is_running_after(LOG_EVERY) {
            notice(log_line(bar));
        }
    } else if is_running_after(SHOW_AFTER) {
        LIVE_AREA.add(bar.clone()).tick();
        while is_running_after(REDRAW_EVERY) {
            bar.tick();
        }
        bar.finish_and_clear();
        LIVE_AREA.remove(bar);
    }
}

fn log_line(bar: &indicatif::ProgressBar) -> String {
    let extent = match bar.length() {
        Some(total) => format!("{} of {total}", bar.position()),
        None => crate::text::format_duration(bar.elapsed()),
    };
    format!("{} ({extent}){}", bar.prefix(), bar.message())
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.printer.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_line_has_the_steps_and_no_control_characters() {
        let progress = ProgressBar::new("replaying", 3);
        progress.advance();
        progress.set_status("a\x1b.pf");
        assert_eq!(log_line(&progress.bar), r"replaying (1 of 3): a\u{1b}.pf");
    }
}
