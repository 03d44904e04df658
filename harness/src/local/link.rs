//! Starting a supervisor, and calling it.

use std::borrow::Cow;
use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::channel::{self, Call, Role, Setup};
use super::isolation::with_best_isolation;
use super::supervisor;
use crate::case::Document;
use crate::environment::{Fonts, display_settings, initial_files};
use crate::gui::ServerPrograms;
use crate::program::{Emulator, Program};
use crate::{Description, Error, Mode, Result, Settings};

pub struct Link {
    process: Child,
    socket: UnixStream,
    stop: Arc<AtomicBool>,
    /// The core that the sandbox has to itself.
    core: Option<usize>,
}

impl Link {
    fn to_sandbox(
        settings: &Settings,
        program: &Program,
        fonts: Option<&Fonts>,
        stop: &Arc<AtomicBool>,
    ) -> Result<Self> {
        with_best_isolation(settings, |isolation| {
            let setup = Setup {
                isolation,
                settings: settings.clone(),
                program: program.clone(),
                files: initial_files(settings, fonts),
            };
            Self::start(&setup, stop)
        })
    }

    fn start(setup: &Setup, stop: &Arc<AtomicBool>) -> Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(Duration::from_millis(100)))?;
        // This path still works when the installed file has been replaced.
        let process = Command::new("/proc/self/exe")
            .arg0(supervisor::NAME)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .spawn()
            .map_err(|error| Error::new(format!("cannot start the supervisor: {error}")))?;
        let mut link = Self {
            process,
            socket,
            stop: stop.clone(),
            core: None,
        };
        link.core = link.call(setup)?;
        Ok(link)
    }

    pub fn to_commands(settings: &Settings, stop: &Arc<AtomicBool>) -> Result<Self> {
        let mut link = Self::to_sandbox(settings, &Program::find(settings)?, None, stop)?;
        link.call(&Role::Commands).map(|()| link)
    }

    /// There is no description of a target that needs the real clock and is not given it.
    pub fn to_target(
        settings: &Settings,
        document: &Document,
        stop: &Arc<AtomicBool>,
    ) -> Result<(Self, Option<Description>)> {
        let program = Program::find(settings)?;
        let (role, fonts) = match settings.mode {
            Mode::File => (Role::File, None),
            _ => (
                Role::Gui(ServerPrograms::find(settings)?),
                Some(Fonts::find()?),
            ),
        };
        let mut link = Self::to_sandbox(settings, &program, fonts.as_ref(), stop)?;
        link.call::<()>(&role)?;
        let found: Option<Description> = link.call(&Call::Discover(Cow::Borrowed(document)))?;
        let description = found.map(|found| Description {
            core: link.core,
            display_settings: fonts.as_ref().map(display_settings).unwrap_or_default(),
            ..found
        });
        Ok((link, description))
    }

    /// The supervisor's process.
    pub fn id(&self) -> i32 {
        self.process.id().cast_signed()
    }

    pub fn call<T: DeserializeOwned>(&mut self, message: &impl Serialize) -> Result<T> {
        let answer =
            channel::send(&self.socket, message).and_then(|()| channel::receive(&mut *self));
        answer.map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => Error::new("the sandbox has ended unexpectedly"),
            _ => Error::new(format!("the sandbox has ended unexpectedly: {error}")),
        })?
    }
}

/// Reads from the supervisor for as long as it takes, unless told to stop.
impl Read for Link {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.stop.load(Ordering::Relaxed) {
            match self.socket.read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                result => return result,
            }
        }
        Err(io::Error::other("stopped on request"))
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // The supervisor ends the sandbox when it sees this, just as it does when we are killed.
        let _ = self.socket.shutdown(Shutdown::Both);
        let _ = self.process.wait();
    }
}

/// Whether a sandbox can be set up on this machine.
pub fn check_sandbox(settings: &Settings) -> Result<()> {
    Link::to_sandbox(settings, &Program::default(), None, &Arc::default()).map(drop)
}

/// Whether the display server starts in a sandbox, and can be frozen.
pub fn check_display(settings: &Settings) -> Result<()> {
    let role = Role::Gui(ServerPrograms::find(settings)?);
    Link::to_sandbox(settings, &Program::default(), None, &Arc::default())?.call(&role)
}

/// Whether there is a QEMU that gives coverage of x86-64 programs. Returns its name.
pub fn check_emulator(settings: &Settings) -> Result<String> {
    let emulator = Emulator::find("x86_64", settings)?;
    let name = emulator.name();
    let program = Program {
        emulator: Some(emulator),
        ..Program::default()
    };
    Link::to_sandbox(settings, &program, None, &Arc::default()).map(|_| name)
}
