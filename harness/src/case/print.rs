//! The canonical form of a script.

use std::fmt::{self, Display};

use super::words::quote;
use super::{Action, Anchor, Button, Direction, Point, SCRIPT_VERSION, TestCase};

impl Display for TestCase {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "pixelfuzz {SCRIPT_VERSION}")?;
        self.actions
            .iter()
            .try_for_each(|action| writeln!(out, "{action}"))
    }
}

impl Display for Action {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Click(Button::Left, at, anchor) => write!(out, "click {at}{anchor}"),
            Self::Click(Button::Middle, at, anchor) => write!(out, "middle-click {at}{anchor}"),
            Self::Click(Button::Right, at, anchor) => write!(out, "right-click {at}{anchor}"),
            Self::DoubleClick(at, anchor) => write!(out, "double-click {at}{anchor}"),
            Self::Move(to, anchor) => write!(out, "move {to}{anchor}"),
            Self::Drag(from, to, anchor) => write!(out, "drag {from} to {to}{anchor}"),
            Self::Scroll(direction, notches, at, anchor) => {
                let (_, direction) = Direction::ALL[*direction as usize];
                write!(out, "scroll {direction} {notches} at {at}{anchor}")
            }
            Self::Key(chord) => write!(out, "key {chord}"),
            Self::Type(text) => write!(out, "type {}", quote(text)),
            Self::Wait(milliseconds) => write!(out, "wait {milliseconds}"),
            Self::Resize(width, height) => write!(out, "resize {width} {height}"),
            Self::Close => write!(out, "close"),
        }
    }
}

impl Display for Point {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", self.x, self.y)
    }
}

/// The end of a line: nothing for the active window.
impl Display for Anchor {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Active => "",
            Self::First => " in first",
            Self::Popup => " in popup",
        })
    }
}
