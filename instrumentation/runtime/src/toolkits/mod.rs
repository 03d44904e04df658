//! Reads and works the application's widgets through its toolkit's own functions.
//!
//! The supervisor asks while all is idle, and wakes the main thread. That thread answers questions
//! from within its main loop's `poll`, where the toolkit is between two events. Only getters are
//! called there, so the application goes on as it would have. Whatever runs the application's
//! handlers is posted to the main loop, since a modal dialog does not return.
//!
//! To add a toolkit, give it a row in [`Toolkit::ALL`], by which both sides tell that it is loaded.
//! Then implement [`Adapter`] for it in a module here, and name that in [`adapter_for`].

mod adapter;
mod entries;
mod gtk;
mod library;
mod qt;
mod swing;
mod tk;
mod wayland;

use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU8};

use pixelfuzz_protocol::Shared;
use pixelfuzz_protocol::direct::{PERFORMED, Verb};
use pixelfuzz_protocol::widgets::{ANSWERING, Question, Toolkit};

use crate::{supervisor, system};
use adapter::{Adapter, Turn};
use library::Object;
pub use qt::write_qml_calls;

/// Whether the main loop has yet to call [`in_main_loop`].
static IS_POSTED: AtomicBool = AtomicBool::new(false);
/// The work that the adapter was last told to put off.
static HELD_WORK: AtomicU8 = AtomicU8::new(0);

fn adapter_for(toolkit: Toolkit) -> &'static dyn Adapter {
    match toolkit {
        Toolkit::Gtk2 | Toolkit::Gtk3 => &gtk::GTK_3,
        Toolkit::Gtk4 => &gtk::GTK_4,
        Toolkit::Qt5 | Toolkit::Qt6 | Toolkit::Quick5 | Toolkit::Quick6 => &qt::Qt,
        Toolkit::Tk => &tk::Tk,
        Toolkit::Swing => &swing::Swing,
    }
}

fn selected_adapter(shared: &Shared) -> Option<&'static dyn Adapter> {
    let &(toolkit, _, file) = numbered(&Toolkit::ALL, &shared.toolkit)?;
    library::select(file).then(|| adapter_for(toolkit))
}

/// The member of a list that has a number, counted from 1.
fn numbered<'a, T>(all: &'a [T], number: &AtomicU8) -> Option<&'a T> {
    all.get(usize::from(number.load(Relaxed)).wrapping_sub(1))
}

fn argument(shared: &Shared) -> &[u8] {
    let text = &shared.operation.argument;
    // SAFETY: it has that size. The supervisor changes it only while all is idle, and after a `Turn`.
    unsafe { core::slice::from_raw_parts(text.as_ptr(), text.size()) }
}

fn waits_in_poll(shared: &Shared) -> bool {
    numbered(&Toolkit::ALL, &shared.toolkit).is_some_and(|(toolkit, ..)| toolkit.waits_in_poll())
}

fn is_main_thread(shared: &Shared) -> bool {
    system::thread_id() == shared.application.load(SeqCst)
}

/// Called by a thread that is about to wait in `poll`.
pub fn before_poll() {
    let has_work = |shared: &Shared| {
        numbered(&Question::ALL, &shared.question).is_some() || needs_main_loop(shared)
    };
    if supervisor::shared()
        .is_some_and(|shared| waits_in_poll(shared) && has_work(shared) && is_main_thread(shared))
    {
        serve();
    }
}

/// Called by the handler of the signal that wakes a thread.
pub fn on_wake() {
    let is_asked = |shared: &&Shared| {
        numbered(&Question::ALL, &shared.question).is_some()
            || numbered(&Verb::ALL, &shared.operation.verb).is_some()
    };
    let shared = supervisor::shared().filter(|shared| !waits_in_poll(shared));
    if let Some(shared) = shared.filter(is_asked)
        && is_main_thread(shared)
        && let Some(adapter) = selected_adapter(shared)
    {
        // SAFETY: this is Tk's thread, which is asked only while it sleeps, and so holds none of the locks
        // that posting takes. Any thread may post for Swing.
        unsafe { adapter.post(serve) };
    }
}

/// Called by the main thread while all is idle.
pub fn drop_caches() {
    if let Some(adapter) = supervisor::shared().and_then(selected_adapter) {
        // SAFETY: the toolkit is waiting for events, and so is in the middle of nothing.
        unsafe { adapter.drop_caches() };
    }
}

fn needs_main_loop(shared: &Shared) -> bool {
    let (held, owed) = (
        shared.held_work.load(Relaxed),
        shared.owed_work.load(Relaxed),
    );
    !IS_POSTED.load(Relaxed)
        && (numbered(&Verb::ALL, &shared.operation.verb).is_some()
            || held & !HELD_WORK.load(Relaxed) != 0
            || owed & !held != 0)
}

/// Does what the supervisor has asked for. Only the toolkit's own thread may call this.
fn serve() {
    let Some(shared) = supervisor::shared() else {
        return;
    };
    // The stacks of Java's threads are for its agent to give.
    let question =
        numbered(&Question::ALL, &shared.question).filter(|one| **one != Question::Threads);
    let needs_main_loop = needs_main_loop(shared);
    let adapter = selected_adapter(shared);
    if let Some(question) = question {
        shared.question.store(ANSWERING, SeqCst);
        // SAFETY: this is the toolkit's own thread, between two events. The handles are fresh.
        unsafe {
            match (adapter, question) {
                (None, _) | (_, Question::Ping | Question::Threads) => {}
                (Some(adapter), Question::Widgets) => adapter.report_widgets(false),
                (Some(adapter), Question::Rows) => adapter.report_widgets(true),
                (Some(adapter), Question::Shortcuts) => adapter.report_shortcuts(),
                (Some(adapter), Question::Entries) => entries::report(adapter, argument(shared)),
            }
        }
        shared.question.store(0, SeqCst);
    }
    if let Some(adapter) = adapter.filter(|_| needs_main_loop) {
        // SAFETY: this is the toolkit's own thread.
        IS_POSTED.store(unsafe { adapter.post(in_main_loop) }, Relaxed);
    }
}

/// Brings the frames up to date, and performs the operation unless it has been withdrawn.
fn in_main_loop() {
    IS_POSTED.store(false, Relaxed);
    let Some((shared, adapter)) =
        supervisor::shared().and_then(|shared| Some((shared, selected_adapter(shared)?)))
    else {
        return;
    };
    let (operation, held) = (&shared.operation, shared.held_work.load(SeqCst));
    HELD_WORK.store(held, Relaxed);
    let due = shared.owed_work.fetch_and(held, SeqCst) & !held;
    // SAFETY: the main loop is calling, and nothing has run since the handle was read.
    unsafe {
        adapter.update_frames(due);
        let Some(verb) = numbered(&Verb::ALL, &operation.verb) else {
            return;
        };
        operation.verb.store(PERFORMED, SeqCst);
        let (object, turn) = (operation.object.load(SeqCst), Turn::begin());
        let has_performed = match verb {
            Verb::Click => adapter.click(object as Object, turn),
            Verb::Replace => adapter.replace(object as Object, argument(shared), turn),
            Verb::Pick => entries::pick(adapter, object as Object, argument(shared), turn),
            Verb::Keys => adapter.press_keys(object, argument(shared), turn),
        };
        if !has_performed {
            operation.verb.store(0, SeqCst);
        }
    }
}
