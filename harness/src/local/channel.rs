//! The messages between the device and its supervisor.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::case::{Action, Document, Name, Subject};
use crate::engine::RunOptions;
use crate::gui::ServerPrograms;
use crate::program::Program;
use crate::sandbox::IsolationLevel;
use crate::{Checkpoint, Focus, Reset, Settings};

/// The first message. Once the sandbox stands, the answer is the core that it has to itself.
#[derive(Clone, Serialize, Deserialize)]
pub struct Setup {
    pub isolation: IsolationLevel,
    pub settings: Settings,
    pub program: Program,
    /// Files for the sandbox, and their contents.
    pub files: Vec<(OsString, Vec<u8>)>,
}

/// The second message, which says what the sandbox is for.
#[derive(Serialize, Deserialize)]
pub enum Role {
    Commands,
    File,
    Gui(ServerPrograms),
}

/// A call of a method of the engine. The answer is that method's result.
#[derive(Serialize, Deserialize)]
pub enum Call<'a> {
    Discover(Cow<'a, Document>),
    SetReset(Reset),
    StartupCoverage,
    RunBatch(Cow<'a, [Document]>, Duration),
    Start(RunOptions, Cow<'a, Document>),
    Resume(RunOptions, Checkpoint),
    Release(Checkpoint),
    Run(RunCall<'a>),
}

/// A call of a method of the run that was started or resumed last.
#[derive(Serialize, Deserialize)]
pub enum RunCall<'a> {
    Opening,
    Step(Cow<'a, Action>),
    StepWithin(Cow<'a, Action>, Duration),
    Settle,
    Watch(Cow<'a, Focus>),
    Screen,
    ScreenWithRows,
    Commands,
    Choices(Cow<'a, Name>),
    Read(Cow<'a, Subject>),
    SavedFiles,
    LeadUp(Cow<'a, Action>),
    Shortcuts,
    Screenshot,
    Process,
    Checkpoint,
    Finish,
}

pub fn send(mut channel: impl Write, message: &impl Serialize) -> io::Result<()> {
    let body = postcard::to_stdvec(message).map_err(io::Error::other)?;
    let length = u32::try_from(body.len()).map_err(io::Error::other)?;
    channel.write_all(&[&length.to_ne_bytes()[..], &body].concat())
}

pub fn receive<T: DeserializeOwned>(mut channel: impl Read) -> io::Result<T> {
    let mut length = [0; 4];
    channel.read_exact(&mut length)?;
    let mut frame = vec![0; u32::from_ne_bytes(length) as usize];
    channel.read_exact(&mut frame)?;
    postcard::from_bytes(&frame).map_err(io::Error::other)
}
