//! What shows on a screen: windows, and the widgets in them.

mod hierarchy;
mod names;
mod places;
mod print;

pub use hierarchy::Hierarchy;
pub(crate) use hierarchy::View;
pub use pixelfuzz_instrumentation::widgets::{Role, State};
pub use places::Pixel;
use serde::{Deserialize, Serialize};

use crate::case::Chord;

/// A part of the screen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct Area {
    pub x: i16,
    pub y: i16,
    pub width: u16,
    pub height: u16,
}

impl Area {
    /// Whether a pixel is in it.
    pub fn contains(self, (x, y): (i16, i16)) -> bool {
        let within = |at: i16, start: i16, size: u16| {
            (0..size.into()).contains(&(i32::from(at) - i32::from(start)))
        };
        within(x, self.x, self.width) && within(y, self.y, self.height)
    }

    /// The pixel in its middle.
    pub fn middle(self) -> (i16, i16) {
        (
            self.x.saturating_add_unsigned(self.width / 2),
            self.y.saturating_add_unsigned(self.height / 2),
        )
    }

    /// What it has in common with another, if anything.
    pub fn overlap(self, other: Self) -> Option<Self> {
        let common = |one: i16, size: u16, other: i16, other_size: u16| {
            let start = one.max(other);
            let end =
                (i32::from(one) + i32::from(size)).min(i32::from(other) + i32::from(other_size));
            let size = u16::try_from(end - i32::from(start)).ok();
            Some((start, size.filter(|size| *size > 0)?))
        };
        let (x, width) = common(self.x, self.width, other.x, other.width)?;
        let (y, height) = common(self.y, self.height, other.y, other.height)?;
        Some(Self {
            x,
            y,
            width,
            height,
        })
    }
}

/// Something in a window.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Widget {
    /// What it is.
    pub role: Role,
    /// How it is.
    pub state: State,
    /// 1, or more inside another widget.
    pub depth: u8,
    /// What shows of it.
    pub area: Area,
    /// Its label, accessible name, tooltip and name in the program, as far as it has them.
    pub names: Vec<String>,
    /// One more name from its program, or nothing. A script may use it, but it is never the best
    /// name, since programs often give one such name to many widgets in order to style them.
    pub alias: String,
    /// What it shows or holds, up to 4 KiB. It is empty if the widget [is masked](Self::is_masked).
    pub text: String,
}

impl Widget {
    /// One of which nothing more is known.
    pub fn new(role: Role, area: Area) -> Self {
        Self {
            role,
            state: State::default(),
            depth: 1,
            area,
            names: Vec::new(),
            alias: String::new(),
            text: String::new(),
        }
    }

    /// Whether it hides what is typed into it, as a password field does.
    pub fn is_masked(&self) -> bool {
        self.state.has(State::MASKED)
    }

    /// Its names and its alias.
    pub fn all_names(&self) -> impl Iterator<Item = &str> {
        let all = self.names.iter().chain([&self.alias]);
        all.map(String::as_str).filter(|name| !name.is_empty())
    }

    /// Whether a user can work it now.
    pub fn is_live(&self) -> bool {
        self.role != Role::Label
            && !self.state.has(State::DISABLED)
            && !self.state.has(State::BLOCKED)
    }

    /// Where a click on it goes. The middle of a combo box may be a field.
    pub fn spot(&self) -> (i16, i16) {
        let (area, middle) = (self.area, self.area.middle());
        match (self.role, area.width.checked_sub(10)) {
            (Role::Combo, Some(arrow)) => (area.x.saturating_add_unsigned(arrow), middle.1),
            _ => middle,
        }
    }

    /// Its text. For one that holds none and takes none, such as a button, that is its first name.
    pub fn shown_text(&self) -> &str {
        use Role::{Button, Check, Item, Menu, Radio, Row, Tab};
        let is_labelled = self.text.is_empty()
            && matches!(self.role, Button | Check | Item | Menu | Radio | Row | Tab);
        self.names
            .first()
            .filter(|_| is_labelled)
            .unwrap_or(&self.text)
    }

    /// Its best name. A label's text is its name, and a role is that of a widget without any.
    pub fn name(&self) -> &str {
        let is_name = self.role == Role::Label && (1..=60).contains(&self.text.len());
        let text = is_name.then_some(&self.text);
        text.or(self.names.first())
            .map_or(self.role.word(), String::as_str)
    }
}

/// What a window is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    /// It stands alone.
    Window,
    /// It belongs to another.
    Dialog,
    /// A menu, or the like.
    Popup,
}

/// A window, and its widgets in the order of its tree.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct Window {
    pub kind: Kind,
    pub title: String,
    pub area: Area,
    pub widgets: Vec<Widget>,
}

/// Digests of the pixels of a window whose widgets cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Look {
    /// It changes with any pixel.
    pub exact: u64,
    /// It changes only with large areas.
    pub coarse: u64,
}

/// All that shows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Screen {
    /// The whole display.
    pub size: Area,
    /// The topmost first: menus, then the active window, then the others.
    pub windows: Vec<Window>,
    /// That of the topmost window, if it has no tree of widgets.
    pub look: Option<Look>,
    /// All the views of the topmost window, where a name may be an `XPath`.
    pub hierarchy: Option<Hierarchy>,
}

/// A key that stands for a widget or a command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shortcut {
    /// What it stands for. It may be empty.
    pub name: String,
    /// The key.
    pub chord: Chord,
}

impl Screen {
    /// The topmost window at a pixel.
    pub fn window_at(&self, pixel: (i16, i16)) -> Option<&Window> {
        self.windows.iter().find(|one| one.area.contains(pixel))
    }

    /// The smallest area that holds all its windows.
    pub fn bounds(&self) -> Area {
        let areas = || self.windows.iter().map(|window| window.area);
        let (x, y) = (
            areas().map(|one| one.x).min(),
            areas().map(|one| one.y).min(),
        );
        let (x, y) = (x.unwrap_or(0), y.unwrap_or(0));
        let widths = areas().map(|one| one.x.abs_diff(x).saturating_add(one.width));
        let heights = areas().map(|one| one.y.abs_diff(y).saturating_add(one.height));
        Area {
            x,
            y,
            width: widths.max().unwrap_or(0),
            height: heights.max().unwrap_or(0),
        }
    }
}
