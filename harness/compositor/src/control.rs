//! The messages between the supervisor and the compositor. Places are in logical pixels.

use std::io;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The number of a window's `wl_surface` in its client, unless another client's window has that one.
pub type WindowId = u32;

/// A left, top, width and height on the screen.
pub type Bounds = [i32; 4];

/// Each key's code, with its symbols without and with Shift. A spare key has zeroes.
pub type Keys = Vec<(u8, Vec<u32>)>;

/// What the supervisor asks for. Only the two that read something get an answer.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Moves a window's corner.
    Place(WindowId, i32, i32),
    /// Raises a window and gives it the keyboard.
    Activate(WindowId),
    /// Asks a window to close.
    Close(WindowId),
    /// Asks a window for a size, within its own limits.
    Resize(WindowId, i32, i32),
    /// Asks a window's client for a sign of life.
    Ping(WindowId),
    /// Closes all menus, as a switch to another workspace does.
    DismissPopups,
    /// Offers some bytes under each of these types.
    Copy(Vec<String>, #[serde(with = "serde_bytes")] Vec<u8>),
    /// Moves the pointer.
    MovePointer(i32, i32),
    /// Presses or releases the button with this code of Linux's.
    Button(u32, bool),
    /// Turns the wheel by so many notches to the right and down.
    Wheel(i32, i32),
    /// Presses or releases the key with this code of XKB's.
    Key(u8, bool),
    /// Gives each of these spare keys a symbol.
    BindKeys(Vec<(u8, u32)>),
    /// Sets the output's scale, in per cent. Its logical size stays.
    Scale(u16),
    /// Takes the output away, or brings a new one.
    ConnectOutput(bool),
    /// Keeps frame callbacks back, or sends those that were kept.
    HoldFrames(bool),
    /// Asks for [`Event::Keys`].
    ReadKeys,
    /// Asks for [`Event::Pixels`].
    ReadPixels(Bounds),
}

/// What the compositor reports.
#[derive(Debug, Serialize, Deserialize)]
pub enum Event {
    /// All the windows and menus that show, whenever one has changed. The lowest comes first.
    Windows(Vec<Window>),
    /// A window cannot appear, or take its new size, until its client has painted it.
    PaintNeeded,
    /// A client has answered a ping.
    Pong,
    /// The keymap as it was at first.
    Keys(Keys),
    /// Blue, green, red and a zero for each pixel.
    Pixels(#[serde(with = "serde_bytes")] Vec<u8>),
}

/// A toplevel, or a popup that has a grab.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    /// Its number.
    pub id: WindowId,
    /// Where it is, without its shadow.
    pub bounds: Bounds,
    /// How far its surface reaches beyond that, to the left and upwards.
    pub shadow: (i32, i32),
    /// The window that it is a dialog of.
    pub parent: Option<WindowId>,
    /// Whether it is a popup.
    pub is_popup: bool,
    /// Whether its client has marked it as modal.
    pub is_modal: bool,
    /// The process that has made its connection.
    pub process: i32,
}

/// Adds a message to the bytes that are to be sent.
pub fn encode(message: &impl Serialize, bytes: &mut Vec<u8>) -> io::Result<()> {
    let body = postcard::to_stdvec(message).map_err(io::Error::other)?;
    bytes.extend(body.len().to_ne_bytes());
    bytes.extend(body);
    Ok(())
}

/// Takes the whole messages from the start of the bytes that have been received.
pub fn decode<T: DeserializeOwned>(bytes: &mut Vec<u8>) -> io::Result<Vec<T>> {
    let (mut messages, mut rest) = (Vec::new(), &bytes[..]);
    while let Some((length, after)) = rest.split_first_chunk()
        && let Some((body, after)) = after.split_at_checked(usize::from_ne_bytes(*length))
    {
        messages.push(postcard::from_bytes(body).map_err(io::Error::other)?);
        rest = after;
    }
    bytes.drain(..bytes.len() - rest.len());
    Ok(messages)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_waits_for_its_last_byte() {
        let mut sent = Vec::new();
        for text in ["one", "two"] {
            encode(&text, &mut sent).unwrap();
        }
        let last = sent.pop().unwrap();
        assert_eq!(decode::<String>(&mut sent).unwrap(), ["one"]);
        sent.push(last);
        assert_eq!(decode::<String>(&mut sent).unwrap(), ["two"]);
        assert!(sent.is_empty());
    }
}
