//! What is sent to a device: the same gesture through the server, or as commands for its shell.

use std::time::Duration;

use super::keys::{self, Key};
use crate::screen::Pixel;

/// Android takes a finger for stopped when it has not moved for 40 ms.
pub const STILLNESS: Duration = Duration::from_millis(45);
/// A list begins to follow a finger that has moved by 8 dp, which are up to this many pixels.
const SLOP: i16 = 40;

/// Where a [`Gesture::Slide`] goes first, so that a list takes it over.
pub fn first_move((x, y): Pixel, to: Pixel) -> Pixel {
    (x, y + to.1.saturating_sub(y).clamp(-SLOP, SLOP))
}

/// One thing for a device to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gesture {
    Tap(Pixel),
    /// It takes so many milliseconds, and is a long press if it does not move.
    Swipe(Pixel, Pixel, u32),
    /// The finger moves up or down and stops before it is lifted, so that a list does not coast.
    Slide(Pixel, Pixel),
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
        let motion = |kind: &str, (x, y): Pixel| format!("input motionevent {kind} {x} {y}");
        vec![match self {
            Self::Tap((x, y)) => format!("input tap {x} {y}"),
            Self::Swipe((x, y), to, milliseconds) => {
                format!("input swipe {x} {y} {} {} {milliseconds}", to.0, to.1)
            }
            Self::Slide(from, to) => [
                motion("DOWN", *from),
                motion("MOVE", first_move(*from, *to)),
                motion("MOVE", *to),
                format!("sleep {}", STILLNESS.as_secs_f32()),
                motion("UP", *to),
            ]
            .join("; "),
            Self::Down(at) => motion("DOWN", *at),
            Self::Up(at) => [motion("MOVE", *at), motion("UP", *at)].join("; "),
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
