//! What is sent to a device: the same gesture through the server, or as commands for its shell.

use super::keys::{self, Key};
use crate::screen::Pixel;

/// One thing for a device to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gesture {
    Tap(Pixel),
    /// It takes so many milliseconds, and is a long press if it does not move.
    Swipe(Pixel, Pixel, u32),
    Down(Pixel),
    /// The finger moves there, and is lifted.
    Up(Pixel),
    Key(Key),
    /// Presses a key for each character, all of which [`keys::can_type`] must allow.
    Keys(String),
    /// Adds any text to the focused field at once, which only the server can.
    Append {
        text: String,
        is_empty: bool,
    },
    /// Empties the focused field, which has so many characters.
    Erase(usize),
    /// A line for the shell.
    Shell(String),
}

impl Gesture {
    /// The lines that have the device's shell do it.
    pub fn commands(&self) -> Vec<String> {
        vec![match self {
            Self::Tap((x, y)) => format!("input tap {x} {y}"),
            Self::Swipe((x, y), to, milliseconds) => {
                format!("input swipe {x} {y} {} {} {milliseconds}", to.0, to.1)
            }
            Self::Down((x, y)) => format!("input motionevent DOWN {x} {y}"),
            Self::Up((x, y)) => {
                format!("input motionevent MOVE {x} {y}; input motionevent UP {x} {y}")
            }
            Self::Key(key) => key.command(),
            Self::Keys(text) | Self::Append { text, .. } => return keys::write(text),
            Self::Erase(length) => return keys::erase(*length),
            Self::Shell(line) => line.clone(),
        }]
    }

    /// The same gesture as lines for the shell.
    pub fn in_shell(&self) -> impl Iterator<Item = Self> + use<> {
        self.commands().into_iter().map(Self::Shell)
    }
}
