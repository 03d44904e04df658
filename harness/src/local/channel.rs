//! The messages between the device and its supervisor.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::case::{Action, Document};
use crate::sandbox::Walls;
use crate::target::Program;
use crate::{Checkpoint, Focus, Frames, Reset, Settings};

/// The first message. The answer is `Result<()>`, once the sandbox stands.
#[derive(Clone, Serialize, Deserialize)]
pub struct Setup {
    pub walls: Walls,
    pub settings: Settings,
    pub program: Program,
    /// Files for the sandbox, and their contents.
    pub files: Vec<(OsString, Vec<u8>)>,
    /// Whether the later messages are the orders of a workshop.
    pub is_workshop: bool,
}

/// What may change from run to run.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Terms {
    /// The time for which the run may be busy, unless that is the usual one.
    pub patience: Option<Duration>,
    pub follows_probes: bool,
}

/// Each later message, and what comes back in a `Result`.
#[derive(Serialize, Deserialize)]
pub enum Call<'a> {
    /// Starts the X server and perhaps the bus, which are at these paths: `()`.
    StartServer(OsString, Option<OsString>),
    /// Starts the target once to learn about it: `Description`. On X11 that is an option, which
    /// is none if the target needs the real clock.
    Discover(Cow<'a, Document>),
    /// `()`.
    UseReset(Reset),
    /// `Coverage`.
    StartupCoverage,
    /// `()`.
    Start(Frames, Terms, Cow<'a, Document>),
    /// In file mode: `BatchResult`.
    Sift(Cow<'a, [Document]>, Duration),
    /// `Step`.
    Opening,
    /// `()`.
    Resume(Checkpoint, Terms),
    /// `()`.
    Release(Checkpoint),
    /// `Step`.
    Step(Action),
    /// `Step`.
    Settle,
    /// `()`.
    Watch(Cow<'a, Focus>),
    /// `Screen`.
    Screen,
    /// `Vec<Shortcut>`.
    Shortcuts,
    /// `Option<Checkpoint>`.
    Checkpoint,
    /// `Screenshot`.
    Screenshot,
    /// The id of the application in the sandbox: `i32`.
    Process,
    /// `RunResult`.
    Finish,
}

pub fn send(mut channel: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut frame = postcard::to_extend(message, vec![0; 4]).map_err(io::Error::other)?;
    let length = u32::try_from(frame.len() - 4).map_err(io::Error::other)?;
    frame[..4].copy_from_slice(&length.to_ne_bytes());
    channel.write_all(&frame)
}

pub fn receive<T: DeserializeOwned>(mut channel: impl Read) -> io::Result<T> {
    let mut length = [0; 4];
    channel.read_exact(&mut length)?;
    let mut frame = vec![0; u32::from_ne_bytes(length) as usize];
    channel.read_exact(&mut frame)?;
    postcard::from_bytes(&frame).map_err(io::Error::other)
}
