//! Reading the application's widgets, through its toolkit's own functions.
//!
//! The supervisor asks while all is idle, and wakes the main thread. That thread answers from
//! within its main loop's `poll`, where the toolkit is between two events. Only getters are called,
//! and no accessible object is made, so the application goes on as it would have.

mod glib;
mod gtk;
mod gtk_3;
mod gtk_4;
mod gtk_cells;
mod gtk_shortcuts;
mod qt;
mod qt_values;

use core::ffi::{CStr, c_void};
use core::ptr::null_mut;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};

use pixelfuzz_protocol::widgets::{ANSWERING, Question, Record, State, Toolkit};

use crate::{start, system};

type Object = *mut c_void;

/// A handle for the toolkit's library.
static LIBRARY: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

/// A symbol of the toolkit or of a library that it needs, looked up once. It is null if missing.
fn symbol(name: &str, cache: &AtomicPtr<c_void>) -> Object {
    const MISSING: Object = core::ptr::dangling_mut();
    if cache.load(Relaxed).is_null() {
        // SAFETY: every caller's name ends in a zero.
        let address = unsafe { libc::dlsym(LIBRARY.load(Relaxed), name.as_ptr().cast()) };
        cache.store(if address.is_null() { MISSING } else { address }, Relaxed);
    }
    Some(cache.load(Relaxed))
        .filter(|address| *address != MISSING)
        .unwrap_or_default()
}

/// Declares functions of the toolkit. One that this version lacks does nothing, and returns zeroes.
macro_rules! toolkit_functions {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? $(as $symbol:literal)?;)*) => {$(
        pub unsafe fn $name($($argument: $type),*) $(-> $result)? {
            use core::sync::atomic::AtomicPtr;
            static ADDRESS: AtomicPtr<core::ffi::c_void> = AtomicPtr::new(core::ptr::null_mut());
            let name = [$(concat!($symbol, "\0"),)? concat!(stringify!($name), "\0")][0];
            let address = $crate::widgets::symbol(name, &ADDRESS);
            // SAFETY: the symbol has the declared signature, and zeroes are a value of each result.
            unsafe {
                let function: Option<unsafe extern "C" fn($($type),*) $(-> $result)?> =
                    core::mem::transmute(address);
                function.map_or(core::mem::zeroed(), |function| function($($argument),*))
            }
        }
    )*};
}
use toolkit_functions;

/// Where in a tree the reader is.
#[derive(Clone, Copy)]
struct Place {
    /// The X window.
    window: u32,
    depth: u8,
    /// The left, top, right and bottom of what the ancestors let show.
    clip: [i32; 4],
    /// Whether a dialog in the same window lies over it.
    is_blocked: bool,
}

impl Place {
    fn in_window(window: usize) -> Self {
        Self {
            window: window as u32,
            depth: 0,
            clip: [0, 0, i16::MAX.into(), i16::MAX.into()],
            is_blocked: false,
        }
    }

    /// The place of a widget with this left, top, width and height, if any of it shows.
    fn within(self, [x, y, width, height]: [i32; 4]) -> Option<Self> {
        let [left, top, right, bottom] = self.clip;
        let clip = [
            left.max(x),
            top.max(y),
            right.min(x.saturating_add(width)),
            bottom.min(y.saturating_add(height)),
        ];
        (clip[0] < clip[2] && clip[1] < clip[3]).then_some(Self { clip, ..self })
    }

    /// Reports a widget that fills this place. Returns the place of its children.
    fn report(self, record: Record) -> Self {
        let [left, top, right, bottom] = self.clip;
        report(&Record {
            window: self.window,
            depth: self.depth,
            state: record.state.with(State::BLOCKED, self.is_blocked),
            area: [left, top, right - left, bottom - top].map(|number| number as i16),
            ..record
        });
        Self {
            depth: self.depth.saturating_add(1),
            ..self
        }
    }
}

fn report(record: &Record) {
    if let Some(shared) = start::shared() {
        record.write(&shared.answer);
    }
}

/// Answers the supervisor's question, if there is one and this is the application's main thread.
pub fn answer_if_asked() {
    let Some(shared) = start::shared() else {
        return;
    };
    let question = shared.question.load(Relaxed);
    if [0, ANSWERING].contains(&question) || system::thread_id() != shared.application.load(SeqCst)
    {
        return;
    }
    shared.question.store(ANSWERING, SeqCst);
    let mut toolkits = Toolkit::ALL.into_iter();
    let toolkit = toolkits.find(|(toolkit, _)| *toolkit as u8 == shared.toolkit.load(SeqCst));
    if let Some((toolkit, _)) = toolkit.filter(|(_, library)| is_loaded(library)) {
        // SAFETY: this is the toolkit's own thread, between two events.
        unsafe {
            match (toolkit, question == Question::Widgets as u8) {
                (Toolkit::Gtk2 | Toolkit::Gtk3, true) => gtk_3::report_widgets(),
                (Toolkit::Gtk4, true) => gtk_4::report_widgets(),
                (Toolkit::Qt5 | Toolkit::Qt6, true) => qt::report_widgets(),
                (Toolkit::Qt5 | Toolkit::Qt6, false) => qt::report_shortcuts(),
                (_, false) => gtk_shortcuts::report(toolkit),
            }
        }
    }
    shared.question.store(0, SeqCst);
}

fn is_loaded(library: &CStr) -> bool {
    if LIBRARY.load(Relaxed).is_null() {
        // SAFETY: the name ends in a zero, and nothing is loaded anew.
        let handle = unsafe { libc::dlopen(library.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        LIBRARY.store(handle, Relaxed);
    }
    !LIBRARY.load(Relaxed).is_null()
}
