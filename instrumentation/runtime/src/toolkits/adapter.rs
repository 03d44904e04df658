//! The interface that each toolkit implements, and the means by which it reports widgets.

use pixelfuzz_protocol::widgets::{Record, Role, State};

use crate::supervisor;

/// What the runtime can do with a toolkit.
///
/// Each method is unsafe for the same reason: it must be called on the toolkit's own thread, between
/// two events, with the toolkit's library selected in `library`.
pub trait Adapter {
    /// Reports each window that is showing and the widgets in it, through [`Place`].
    unsafe fn report_widgets(&self);
    /// Reports each keyboard shortcut, through [`report_shortcut`].
    unsafe fn report_shortcuts(&self);
}

/// A position in the tree of widgets.
#[derive(Clone, Copy)]
pub struct Place {
    /// The X window.
    window: u32,
    depth: u8,
    /// The left, top, right and bottom of what the ancestors let show.
    pub clip: [i32; 4],
    /// Whether a dialog in the same window lies over it.
    pub is_blocked: bool,
}

impl Place {
    pub fn in_window(window: usize) -> Self {
        Self {
            window: window as u32,
            depth: 0,
            clip: [0, 0, i16::MAX.into(), i16::MAX.into()],
            is_blocked: false,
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
        Self {
            depth: self.depth.saturating_add(1),
            ..self
        }
    }
}

fn report(record: &Record) {
    if let Some(shared) = supervisor::shared() {
        record.write(&shared.answer);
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
