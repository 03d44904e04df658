//! What a user can do to a window.

use serde::{Deserialize, Serialize};

use super::{Chord, Coordinate};

/// One step of a test case.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Action {
    /// Press and release a button.
    Click(Button, Point, Anchor),
    /// Two quick clicks of the left button.
    DoubleClick(Point, Anchor),
    /// Move the pointer, and no more.
    Move(Point, Anchor),
    /// Hold the left button from one point to another.
    Drag(Point, Point, Anchor),
    /// Turn the wheel by a number of notches.
    Scroll(Direction, u8, Point, Anchor),
    /// Press a key, with modifiers.
    Key(Chord),
    /// Type text.
    Type(String),
    /// Let milliseconds pass on the target's clock.
    Wait(u32),
    /// Give the active window a width and height, as far as it allows.
    Resize(u16, u16),
    /// Ask the active window to close.
    Close,
}

impl Action {
    /// The longest [`Self::Wait`]: an hour.
    pub const LONGEST_WAIT: u32 = 3_600_000;
}

/// A button of the mouse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs)]
pub enum Button {
    Left,
    Middle,
    Right,
}

/// Where the wheel turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs)]
pub enum Direction {
    Up,
    Down,
    Left,
    Right,
}

impl Direction {
    /// Each direction and its word in a script.
    pub const ALL: [(Self, &str); 4] = [
        (Self::Up, "up"),
        (Self::Down, "down"),
        (Self::Left, "left"),
        (Self::Right, "right"),
    ];
}

/// A place in a window, from its top left corner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct Point {
    pub x: Coordinate,
    pub y: Coordinate,
}

/// The window that a point is measured in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Anchor {
    /// The one that has the focus.
    Active,
    /// The one that had the focus when the run began.
    First,
    /// The newest open menu, or else the active window.
    Popup,
}
