//! Reads the application's widgets and shortcuts through its toolkit's own functions.
//!
//! The supervisor asks while all is idle, and wakes the main thread. That thread answers from
//! within its main loop's `poll`, where the toolkit is between two events. Only getters are called,
//! and no accessible object is made, so the application goes on as it would have.
//!
//! To add a toolkit, give it a row in [`Toolkit::ALL`], by which both sides tell that it is loaded.
//! Then implement [`Adapter`] for it in a module here, and name that in [`adapter_for`].

mod adapter;
mod gtk;
mod library;
mod qt;

use core::sync::atomic::Ordering::{Relaxed, SeqCst};

use pixelfuzz_protocol::widgets::{ANSWERING, Question, Toolkit};

use crate::{supervisor, system};
use adapter::Adapter;

fn adapter_for(toolkit: Toolkit) -> &'static dyn Adapter {
    match toolkit {
        Toolkit::Gtk2 | Toolkit::Gtk3 => &gtk::Gtk3,
        Toolkit::Gtk4 => &gtk::Gtk4,
        Toolkit::Qt5 | Toolkit::Qt6 => &qt::Qt,
    }
}

/// Answers the supervisor's question, if there is one and this is the application's main thread.
pub fn answer_if_asked() {
    const WIDGETS: u8 = Question::Widgets as u8;
    const SHORTCUTS: u8 = Question::Shortcuts as u8;
    let Some(shared) = supervisor::shared() else {
        return;
    };
    let question = shared.question.load(Relaxed);
    if [0, ANSWERING].contains(&question) || system::thread_id() != shared.application.load(SeqCst)
    {
        return;
    }
    shared.question.store(ANSWERING, SeqCst);
    let index = usize::from(shared.toolkit.load(SeqCst)).wrapping_sub(1);
    if let Some(&(toolkit, _, file)) = Toolkit::ALL.get(index)
        && library::select(file)
    {
        // SAFETY: this is the toolkit's own thread, between two events.
        unsafe {
            match question {
                WIDGETS => adapter_for(toolkit).report_widgets(),
                SHORTCUTS => adapter_for(toolkit).report_shortcuts(),
                _ => {}
            }
        }
    }
    shared.question.store(0, SeqCst);
}
