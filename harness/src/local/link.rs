//! A supervisor, and the way to it.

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

use super::channel::{self, Call, Setup};
use super::supervisor;
use super::walls::with_best_walls;
use crate::case::Document;
use crate::target::{Emulator, Program};
use crate::x11::{self, Fonts, find_server};
use crate::{Description, Error, Mode, Result, Service, Settings};

pub struct Link {
    process: Child,
    socket: UnixStream,
    stop: Arc<AtomicBool>,
}

impl Link {
    fn to_sandbox(
        settings: &Settings,
        program: &Program,
        fonts: Option<&Fonts>,
        stop: &Arc<AtomicBool>,
    ) -> Result<Self> {
        Self::to_either(settings, program, fonts, false, stop)
    }

    pub fn to_workshop(settings: &Settings, stop: &Arc<AtomicBool>) -> Result<Self> {
        Self::to_either(settings, &Program::find(settings)?, None, true, stop)
    }

    fn to_either(
        settings: &Settings,
        program: &Program,
        fonts: Option<&Fonts>,
        is_workshop: bool,
        stop: &Arc<AtomicBool>,
    ) -> Result<Self> {
        with_best_walls(settings, |walls| {
            let setup = Setup {
                walls,
                settings: settings.clone(),
                program: program.clone(),
                files: x11::files(settings, fonts),
                is_workshop,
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
        };
        link.call::<()>(setup)?;
        Ok(link)
    }

    /// There is no description of a target that needs the real clock and is not given it.
    pub fn to_target(
        settings: &Settings,
        document: &Document,
        stop: &Arc<AtomicBool>,
    ) -> Result<(Self, Option<Description>)> {
        let (program, discover) = (
            Program::find(settings)?,
            Call::Discover(Cow::Borrowed(document)),
        );
        if settings.mode == Mode::File {
            let mut link = Self::to_sandbox(settings, &program, None, stop)?;
            return link
                .call(&discover)
                .map(|description| (link, Some(description)));
        }
        let (server, fonts) = (find_server()?, Fonts::find()?);
        let bus = settings
            .provides(Service::Bus)
            .then(x11::find_bus)
            .transpose()?;
        let mut link = Self::to_sandbox(settings, &program, Some(&fonts), stop)?;
        link.call::<()>(&Call::StartServer(server.into(), bus.map(Into::into)))?;
        let mut description: Option<Description> = link.call(&discover)?;
        if let Some(description) = &mut description {
            description.display_settings = x11::describe(&fonts);
        }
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

/// Whether the X server starts in a sandbox, and can be frozen.
pub fn check_display(settings: &Settings) -> Result<()> {
    let server = find_server()?;
    Link::to_sandbox(settings, &Program::default(), None, &Arc::default())?
        .call(&Call::StartServer(server.into(), None))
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
