//! What the GUI engine needs from a display server.
//!
//! The server is a process in the sandbox. It is started once and frozen, and every run gets a copy
//! of it and a new connection to that copy.

use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;

use pixelfuzz_instrumentation::process::Pid;

use super::keyboard::Key;
use super::windows::{OpenWindow, WindowId, Windows};
use crate::case::{Button, Direction};
use crate::screen::{Area, Pixel, Widget};
use crate::{Error, Outcome, Settings};

/// The server gets a descriptor with this number, which leads to the sandbox's output.
pub const LOG_DESCRIPTOR: i32 = 100;

/// How the cause of an error ends when the server is stopped, or a client keeps it busy.
pub const NO_ANSWER: &str = "it does not answer";

/// An [`Error`] that the errors of a protocol's library can be converted to.
#[derive(Debug)]
pub struct DisplayError(Error);

pub type Result<T> = std::result::Result<T, DisplayError>;

impl From<Error> for DisplayError {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<std::io::Error> for DisplayError {
    fn from(error: std::io::Error) -> Self {
        Self(error.into())
    }
}

impl From<DisplayError> for Error {
    fn from(error: DisplayError) -> Self {
        error.0
    }
}

/// A kind of display server.
pub trait DisplayServer {
    /// Finds its program. This runs outside the sandbox.
    fn find(&self) -> crate::Result<PathBuf>;

    /// The command that starts that program.
    fn command(&self, program: OsString, settings: &Settings) -> Result<Vec<OsString>>;

    /// Prepares a new server to be frozen. Returns nothing while it accepts no connections.
    fn initialize(&self) -> Result<Option<Connector>>;

    /// Adds the server's name and a cure to the reason why it did not start.
    fn explain_failed_start(&self, cause: &str) -> Error;

    /// The variables that make toolkits choose this kind of server.
    fn backend_variables(&self, settings: &Settings) -> Vec<(&'static str, &'static str)>;

    /// The variables that lead targets to the server in this sandbox.
    fn address_variables(&self) -> Vec<(&'static str, OsString)>;

    /// The outcome in place of this one, if a run's output shows that the server has refused a request.
    fn protocol_error(&self, outcome: Outcome, output: &str) -> Option<Outcome>;
}

/// Connects to a fresh copy of a frozen server. It holds what was known of the server then.
pub type Connector = Rc<dyn Fn() -> Result<Box<dyn Desktop>>>;

/// Something that can be pressed and released.
#[derive(Clone, Copy)]
pub enum Control {
    Button(Button),
    /// A press and a release turn the wheel by one notch.
    Wheel(Direction),
    /// The key with this code.
    Key(u8),
}

/// A [`Desktop`] that borrows nothing, so that a reference to it can be lent on inside an `Option`.
pub type DynDesktop = dyn Desktop;

/// One run's connection to its server. No method waits for the application to react.
pub trait Desktop {
    /// The windows that were open at the last [`Self::handle_events`].
    fn windows(&self) -> &Windows;
    fn windows_mut(&mut self) -> &mut Windows;

    /// Sends the requests that are buffered.
    fn flush(&self) -> Result<()>;

    /// Notes and places the windows that have changed. Returns whether that may have woken anyone.
    fn handle_events(&mut self) -> Result<bool>;

    /// Raises a window and gives it the keyboard.
    fn activate(&self, window: WindowId) -> Result<()>;

    /// Tells a driver's tools, such as xdotool, which window is active.
    fn announce_active_window(&self) -> Result<()>;

    /// Does what the close button of a title bar does.
    fn close(&self, window: WindowId) -> Result<()>;

    /// Resizes a window within its own limits, which a user could not exceed either.
    fn resize(&self, window: WindowId, width: u16, height: u16) -> Result<()>;

    /// The process that made a window.
    fn owner(&self, window: WindowId) -> Result<Option<Pid>>;

    /// Sends something that a living main loop reads. Returns whether the window will also answer.
    fn ping(&mut self, window: WindowId) -> Result<bool>;

    /// Whether a window has answered since the last ping.
    fn has_answered(&self) -> bool;

    /// Does what copying a text or a PNG picture in another program does.
    fn set_clipboard(&mut self, contents: &[u8]) -> Result<()>;

    fn pointer(&self) -> Pixel;
    fn move_pointer(&mut self, to: Pixel) -> Result<()>;
    fn set_pressed(&mut self, control: Control, is_pressed: bool) -> Result<()>;

    /// Gives each symbol a key. Returns whether that changed the keymap, which clients must then read.
    fn bind_keys(&mut self, keysyms: &[u32]) -> Result<bool>;
    fn key(&self, keysym: u32) -> Option<Key>;

    /// A part of the screen with four bytes to a pixel, as in a screenshot.
    fn pixels(&self, area: Area) -> Result<Option<Vec<u8>>>;

    /// The parts of a window that the server knows of, for a toolkit that names no widgets.
    fn child_windows(&self, window: OpenWindow) -> Result<Vec<Widget>>;

    /// What only a compositor can do, if the server is one.
    fn compositor(&mut self) -> Option<&mut dyn CompositorControl> {
        None
    }

    /// Closes the connection, so that the server can be frozen.
    fn disconnect(self: Box<Self>) -> Connector;
}

/// The part of a [`Desktop`] that paces its clients' frames and owns their output and their menus.
pub trait CompositorControl {
    /// Has clients wait with their next frames, or lets them go on. Returns whether they were waiting.
    fn hold_frames(&mut self, holds: bool) -> Result<bool>;

    /// Whether, since the last call, a window has come to need painting before it can appear or change its size.
    fn needs_paint(&mut self) -> bool;

    fn set_scale(&mut self, percent: u16) -> Result<()>;

    /// Takes the output away, or brings a new one.
    fn connect_output(&mut self, is_connected: bool) -> Result<()>;

    /// Closes all menus without any input.
    fn dismiss_popups(&mut self) -> Result<()>;
}
