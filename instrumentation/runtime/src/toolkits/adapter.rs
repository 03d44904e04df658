//! The interface that each toolkit implements, and the means by which it reports widgets.

use core::sync::atomic::Ordering::SeqCst;

use pixelfuzz_protocol::widgets::{Chooser, Record, Role, State};

use super::library::Object;
use crate::supervisor;

/// What the runtime can do with a toolkit. Only the first two methods are needed for real input.
///
/// Each method is unsafe for the same reason: it must be called on the toolkit's own thread, between
/// two events, with the toolkit's library selected in `library`, and with live objects.
///
/// A method that returns `false` declines, and must then have done nothing. The supervisor sends
/// real input instead, so the way to handle a doubtful case is to decline.
pub trait Adapter {
    /// Reports each window that is showing and the widgets in it, through [`Place`].
    unsafe fn report_widgets(&self, with_rows: bool);
    /// Reports each keyboard shortcut, through [`report_shortcut`].
    unsafe fn report_shortcuts(&self);
    /// Visits the entries of a menu or a drop-down list without opening it, until `visit` returns false.
    unsafe fn visit_entries(&self, _opener: Object, _visit: &mut dyn FnMut(Entry) -> bool) {}

    /// Has the main loop call a function soon. The methods below are called only from there.
    unsafe fn post(&self, _function: fn()) -> bool {
        false
    }
    /// Does the work of a frame that is `due`, and sees to it that what [`is_held`] is put off.
    unsafe fn update_frames(&self, _due: u8) {}
    /// Empties those of its caches that take many rounds of a cycle to fill, and would pass for a leak.
    unsafe fn drop_caches(&self) {}
    /// Does to a button what a click would, which includes moving the focus.
    unsafe fn click(&self, _button: Object, _: Turn) -> bool {
        false
    }
    /// Moves the focus to a field, selects all its text, and presses the encoded keys.
    unsafe fn replace(&self, _field: Object, _keys: &[u8], _: Turn) -> bool {
        false
    }
    /// Presses the encoded keys in the active X window.
    unsafe fn press_keys(&self, _window: usize, _keys: &[u8], _: Turn) -> bool {
        false
    }
    /// Whether [`Self::set_open`] does all that the application would notice of a real opening.
    unsafe fn can_open(&self, _opener: Object) -> bool {
        false
    }
    /// Sends the signals of a menu or a list that opens or closes, without showing it.
    unsafe fn set_open(&self, _opener: Object, _is_open: bool) {}
    /// Picks one of an opener's entries.
    unsafe fn activate(&self, _opener: Object, _entry: Object) {}
}

/// A line of a menu or of a drop-down list.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    /// The toolkit's object for it, or its index in a drop-down list.
    pub object: Object,
    pub label: &'a [u8],
    pub is_enabled: bool,
    pub has_submenu: bool,
}

/// The time in which one operation may go on. A handler that opens a modal dialog returns only after
/// later actions, and the rest of its operation must then be dropped. One that only waits for an answer,
/// as from the clipboard's owner, returns in time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Turn(Option<u32>);

impl Turn {
    pub fn begin() -> Self {
        Self(supervisor::shared().map(|shared| shared.operation.ended.load(SeqCst)))
    }

    pub fn is_over(self) -> bool {
        self != Self::begin()
    }
}

/// Whether some work of a frame is to be put off.
pub fn is_held(work: u8) -> bool {
    supervisor::shared().is_some_and(|shared| shared.held_work.load(SeqCst) & work != 0)
}

/// Notes that some work has been put off.
pub fn owe(work: u8) {
    supervisor::shared().inspect(|shared| _ = shared.owed_work.fetch_or(work, SeqCst));
}

/// Stops putting some work off, until the supervisor asks again.
pub fn release(work: u8) {
    supervisor::shared().inspect(|shared| _ = shared.held_work.fetch_and(!work, SeqCst));
}

/// A position in the tree of widgets.
#[derive(Clone, Copy)]
pub struct Place {
    /// The number by which the display server knows the window.
    window: u32,
    depth: u8,
    /// The left, top, right and bottom of what the ancestors let show.
    pub clip: [i32; 4],
    /// Whether a dialog in the same window lies over it.
    pub is_blocked: bool,
    /// Whether cells, arrows and docks are asked for.
    pub with_rows: bool,
}

impl Place {
    pub fn in_window(window: usize, with_rows: bool) -> Self {
        Self {
            window: window as u32,
            depth: 0,
            clip: [0, 0, i16::MAX.into(), i16::MAX.into()],
            is_blocked: false,
            with_rows,
        }
    }

    /// The place of a widget with this left, top, width and height, if any of it shows.
    pub fn within(self, [x, y, width, height]: [i32; 4]) -> Option<Self> {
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
    pub fn report(self, record: Record) -> Self {
        let [left, top, right, bottom] = self.clip;
        report(&Record {
            window: self.window,
            depth: self.depth,
            state: record.state.with(State::BLOCKED, self.is_blocked),
            area: [left, top, right - left, bottom - top].map(|number| number as i16),
            ..record
        });
        self.below()
    }

    /// The place of the children of a widget that fills this one.
    pub fn below(self) -> Self {
        Self {
            depth: self.depth.saturating_add(1),
            ..self
        }
    }

    /// Reports a part of the widget that fills this place, unless it has no name.
    pub fn report_part(self, role: Role, area: [i32; 4], name: &[u8], state: State) {
        if let Some(place) = self.within(area).filter(|_| !name.trim_ascii().is_empty()) {
            place.report(Record {
                state,
                names: [name, b"", b"", b""],
                ..Record::of(role)
            });
        }
    }

    /// Reports that this place's window is a file chooser.
    pub fn report_chooser(self, chooser: Chooser) {
        self.report(Record {
            text: chooser.word().as_bytes(),
            ..Record::of(Role::Window)
        });
    }
}

pub fn report(record: &Record) {
    if let Some(shared) = supervisor::shared() {
        record.write(|bytes| shared.answer.append(bytes));
    }
}

/// `key` is in the toolkit's own notation, as in `<Control>q` or `Ctrl+Q`.
pub fn report_shortcut(name: &[u8], key: &[u8]) {
    report(&Record {
        names: [name, b"", b"", b""],
        text: key,
        ..Record::of(Role::Item)
    });
}
