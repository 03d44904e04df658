//! What a user can do to a window.

use serde::{Deserialize, Serialize};

use super::{Assertion, Chord, Coordinate, Modifier, Name};
use crate::{Error, Result};

/// One step of a test case.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Action {
    /// Press and release a button.
    Click(Button, Place),
    /// Two quick clicks of the left button.
    DoubleClick(Place),
    /// Move the pointer, and no more.
    Move(Place),
    /// Hold the left button from one point to another.
    Drag(Point, Point, Anchor),
    /// Turn the wheel by a number of notches.
    Scroll(Direction, u8, Place),
    /// Press a key, with modifiers.
    Key(Chord),
    /// Type text.
    Type(String),
    /// Type text that no script holds.
    TypeSecret(Secret),
    /// Let milliseconds pass on the target's clock.
    Wait(u32),
    /// Give the active window a width and height, as far as it allows.
    Resize(u16, u16),
    /// Ask the active window to close.
    Close,
    /// Look at the application, and perhaps end the run as failed.
    Expect(Assertion),
    /// Hold a finger or the left button down for a moment.
    LongPress(Place),
    /// Click a widget if it can be worked, and else go back.
    TryClick(Name),
    /// Empty the text field that has the focus.
    Erase,
    /// Press a phone's back button, or Escape.
    Back,
    /// Go to a phone's home screen, and return.
    Home,
    /// Turn a phone's display to so many quarter turns from its natural way.
    Rotate(u8),
    /// Perform several actions with no pause. All are aimed at the screen before the first.
    Burst(Vec<Action>),
    /// Open a menu and its submenus, and pick the last name of the path.
    Menu(Vec<Name>),
    /// Replace a field's text with what a [`Self::Type`] or a [`Self::TypeSecret`] types.
    Set(Name, Box<Action>),
    /// Pick an entry of a drop-down list.
    Choose(Name, Name),
    /// Press the left button, and keep it down.
    Press(Place),
    /// Move the pointer, and let the left button go.
    Release(Place),
    /// Answer the open file chooser with a path. If there are contents, they are first written to a file
    /// of that name in the home.
    PickFile(String, Option<Vec<u8>>),
    /// Copy a text or a PNG picture, as if in another program.
    Clipboard(Vec<u8>),
    /// Keep some keys down during the next action.
    Hold(Vec<Modifier>),
    /// Close the application, and start a new process with the same files.
    Restart,
    /// Send a phone's application to the background, let the system end its process, and return to it.
    Kill,
    /// Send a phone's application to the background, take a permission from it, and return to it.
    Revoke(String),
    /// Have a phone's application open a deep link.
    OpenLink(String),
    /// Give a Wayland output a scale, in per cent.
    Scale(u16),
    /// Take a Wayland output away, and bring a new one after a moment.
    Unplug,
    /// Close the open menus from outside the application.
    Dismiss,
}

/// Whether the contents of an [`Action::Clipboard`] are a picture.
pub fn is_picture(contents: &[u8]) -> bool {
    contents.starts_with(b"\x89PNG")
}

impl Action {
    /// The longest [`Self::Wait`]: an hour.
    pub const LONGEST_WAIT: u32 = 3_600_000;

    /// The most parts of a [`Self::Burst`].
    pub const LONGEST_BURST: usize = 16;
    /// The most names in a [`Self::Menu`].
    pub const LONGEST_PATH: usize = super::name::LONGEST_PATH;
    /// The most bytes in a [`Self::OpenLink`].
    pub const LONGEST_LINK: usize = 2000;
    /// How long a [`Self::LongPress`] lasts, in milliseconds. Android and GTK want up to 500.
    pub const LONG_PRESS: u32 = 800;

    /// The scales of a [`Self::Scale`].
    pub const SCALES: std::ops::RangeInclusive<u16> = 100..=300;
    /// How long an [`Self::Unplug`] leaves the application without an output, in milliseconds.
    pub const UNPLUGGED: u32 = 500;

    /// Those of a burst, or else itself.
    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Burst(parts) => parts,
            _ => std::slice::from_ref(self),
        }
    }

    /// Whether it can be in a burst, which has no time to read the screen.
    pub fn fits_burst(&self) -> bool {
        use Action::{Burst, Erase, Expect, TryClick};
        !self.is_intent()
            && !self.stands_alone()
            && !matches!(self, Expect(_) | TryClick(_) | Erase | Burst(_))
    }

    /// Whether it needs a line of its own, although it does not read the screen.
    pub(crate) fn stands_alone(&self) -> bool {
        use Action::{Hold, Kill, OpenLink, Restart, Revoke};
        matches!(self, Hold(_) | Restart | Kill | Revoke(_) | OpenLink(_))
    }

    /// Whether it is an event of a phone's system, which a desktop does not have.
    pub fn is_for_phones(&self) -> bool {
        use Action::{Home, Kill, OpenLink, Revoke, Rotate};
        matches!(self, Home | Rotate(_) | Kill | Revoke(_) | OpenLink(_))
    }

    /// Whether it changes the output, which X11 does not do here.
    pub fn is_for_wayland(&self) -> bool {
        matches!(self, Self::Scale(_) | Self::Unplug)
    }

    /// Whether it says what to achieve, and leaves it to the device to find the gestures for that.
    pub fn is_intent(&self) -> bool {
        matches!(
            self,
            Self::Menu(_) | Self::Set(..) | Self::Choose(..) | Self::PickFile(..)
        )
    }

    /// The bytes that it brings from outside, in a file or on the clipboard.
    pub fn contents(&self) -> Option<&[u8]> {
        match self {
            Self::PickFile(_, Some(bytes)) | Self::Clipboard(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// Like [`Self::contents`], for changing them.
    pub fn contents_mut(&mut self) -> Option<&mut Vec<u8>> {
        match self {
            Self::PickFile(_, Some(bytes)) | Self::Clipboard(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// The names in it, beginning with that of the widget which must be showing.
    pub fn names(&self) -> Vec<&Name> {
        match (self, self.place()) {
            (Self::Menu(path), _) => path.iter().collect(),
            (Self::Choose(list, entry), _) => vec![list, entry],
            (Self::Set(name, _), _) | (_, Some(Place::Widget(name))) => vec![name],
            _ => Vec::new(),
        }
    }

    /// The action that does the typing of a [`Self::Set`], or else itself.
    pub fn typing(&self) -> &Self {
        match self {
            Self::Set(_, typing) => typing,
            _ => self,
        }
    }

    /// Like [`Self::typing`], for changing the text.
    pub fn typing_mut(&mut self) -> &mut Self {
        match self {
            Self::Set(_, typing) => typing,
            _ => self,
        }
    }

    /// The text that it types, secret or not.
    pub fn typed(&self) -> Option<&str> {
        match self.typing() {
            Self::Type(text) => Some(text),
            Self::TypeSecret(secret) => secret.text.as_deref(),
            _ => None,
        }
    }

    /// The variables that it types.
    pub fn secrets(&self) -> impl Iterator<Item = &Secret> {
        self.parts().iter().filter_map(|part| match part.typing() {
            Self::TypeSecret(secret) => Some(secret),
            _ => None,
        })
    }

    /// Fails if it is to type a variable that has no value.
    pub fn require_secrets(&self) -> Result<()> {
        self.parts().iter().try_for_each(|part| match part.typing() {
            Self::TypeSecret(Secret { variable, text: None }) => Err(Error::new(format!(
                "`{part}` lacks its text, since the variable {variable} is not set"
            ))
            .cure(format!(
                "Set {variable} to the text that is to be typed. A campaign keeps what it has hidden in its secrets.json."
            ))),
            _ => Ok(()),
        })
    }

    /// A left click.
    pub fn click(place: Place) -> Self {
        Self::Click(Button::Left, place)
    }

    /// Where the pointer goes, for an action that happens in one place.
    pub fn place(&self) -> Option<&Place> {
        match self {
            Self::Click(_, place)
            | Self::DoubleClick(place)
            | Self::LongPress(place)
            | Self::Move(place)
            | Self::Press(place)
            | Self::Release(place)
            | Self::Scroll(_, _, place) => Some(place),
            _ => None,
        }
    }

    /// The same action in another place, if it has one.
    #[must_use]
    pub fn at(&self, place: Place) -> Self {
        match *self {
            Self::Click(button, _) => Self::Click(button, place),
            Self::DoubleClick(_) => Self::DoubleClick(place),
            Self::LongPress(_) => Self::LongPress(place),
            Self::Move(_) => Self::Move(place),
            Self::Press(_) => Self::Press(place),
            Self::Release(_) => Self::Release(place),
            Self::Scroll(direction, notches, _) => Self::Scroll(direction, notches, place),
            _ => self.clone(),
        }
    }
}

/// A text that is written as the name of an environment variable.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Secret {
    /// Letters, digits and underscores.
    pub variable: String,
    /// None if the variable was not set when the script was read.
    pub text: Option<String>,
}

/// Where the pointer goes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Place {
    /// A point in a window.
    Point(Point, Anchor),
    /// The middle of a widget.
    Widget(Name),
}

impl Place {
    /// A pixel, counted from the corner of the screen.
    pub fn on_screen((x, y): (i16, i16)) -> Self {
        let [x, y] = [x, y].map(Coordinate::pixels);
        Self::Point(Point { x, y }, Anchor::Screen)
    }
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
    /// None: the point counts from the corner of the screen.
    Screen,
}
