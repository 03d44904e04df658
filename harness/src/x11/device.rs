//! The device as its callers see it, outside the sandbox.

use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pixelfuzz_instrumentation::process;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::channel::{self, Call, Setup};
use super::{Fonts, find_server, supervisor, surroundings};
use crate::case::Action;
use crate::screen::{Screen, Shortcut};
use crate::{
    Checkpoint, Clock, Coverage, Description, Device, Error, Frames, Report, Reset, Result, Run,
    Screenshot, Settings, Step,
};

/// A target on a private X server in a sandbox. Dropping it ends all their processes.
///
/// The program's `main` must begin with [`super::supervise_if_asked`].
pub struct X11Device {
    settings: Settings,
    description: Description,
    reset: Reset,
    frames: Frames,
    patience: Option<Duration>,
    /// None after a failure, until one is needed.
    link: Option<Link>,
    stop: Arc<AtomicBool>,
}

/// A supervisor and the way to it.
struct Link {
    process: Child,
    socket: UnixStream,
    stop: Arc<AtomicBool>,
}

impl X11Device {
    /// Starts the target once, to see how it can be run. Calls fail soon after `stop` is set.
    pub fn open(mut settings: Settings, stop: Arc<AtomicBool>) -> Result<Self> {
        check_program(&settings)?;
        let (link, description) = loop {
            match Link::to_target(&settings, &stop)? {
                (link, Some(description)) => break (link, description),
                (_, None) => settings.clock = Clock::Real,
            }
        };
        Ok(Self {
            settings,
            description,
            reset: Reset::Restart,
            frames: Frames::All,
            patience: None,
            link: Some(link),
            stop,
        })
    }

    /// After a failure anything may be wrong in the sandbox, so the next run gets a new one.
    fn link(&mut self) -> Result<&mut Link> {
        if let Some(link) = self.link.take() {
            return Ok(self.link.insert(link));
        }
        let (mut link, description) = Link::to_target(&self.settings, &self.stop)?;
        if description.is_none_or(|now| {
            now.build_id != self.description.build_id || now.map_size != self.description.map_size
        }) {
            let cause = format!(
                "{} has changed since it was first started",
                self.description.executable
            );
            return Err(Error::new(cause).cure("Fuzz a copy that no build or update overwrites."));
        }
        link.call::<()>(&Call::UseReset(self.reset))?;
        Ok(self.link.insert(link))
    }

    fn call<T: DeserializeOwned>(&mut self, call: &Call) -> Result<T> {
        let result = self.link()?.call(call);
        if result.is_err() {
            self.link = None;
        }
        result
    }
}

impl Device for X11Device {
    fn description(&self) -> &Description {
        &self.description
    }

    fn use_reset(&mut self, reset: Reset) -> Result<()> {
        if std::mem::replace(&mut self.reset, Reset::Restart) != reset {
            self.call::<()>(&Call::UseReset(reset))?;
        }
        self.reset = reset;
        Ok(())
    }

    fn use_frames(&mut self, frames: Frames) {
        self.frames = frames;
    }

    fn use_patience(&mut self, patience: Option<Duration>) {
        self.patience = patience;
    }

    fn startup_coverage(&mut self) -> Result<Coverage> {
        let reset = self.reset;
        self.use_reset(Reset::Restart)?;
        let coverage = self.call(&Call::StartupCoverage)?;
        self.use_reset(reset).map(|()| coverage)
    }

    fn start(&mut self) -> Result<Box<dyn Run + '_>> {
        self.call::<()>(&Call::Start(self.frames, self.patience))?;
        Ok(Box::new(X11Run(self)))
    }

    fn resume(&mut self, checkpoint: Checkpoint) -> Result<Box<dyn Run + '_>> {
        self.call::<()>(&Call::Resume(checkpoint, self.patience))?;
        Ok(Box::new(X11Run(self)))
    }

    fn release(&mut self, checkpoint: Checkpoint) -> Result<()> {
        self.call(&Call::Release(checkpoint))
    }
}

struct X11Run<'a>(&'a mut X11Device);

impl Run for X11Run<'_> {
    fn step(&mut self, action: &Action) -> Result<Step> {
        self.0.call(&Call::Step(action.clone()))
    }

    fn settle(&mut self) -> Result<Step> {
        self.0.call(&Call::Settle)
    }

    fn screen(&mut self) -> Result<Screen> {
        self.0.call(&Call::Screen)
    }

    fn shortcuts(&mut self) -> Result<Vec<Shortcut>> {
        self.0.call(&Call::Shortcuts)
    }

    fn checkpoint(self: Box<Self>) -> Result<Option<Checkpoint>> {
        self.0.call(&Call::Checkpoint)
    }

    fn screenshot(&mut self) -> Result<Screenshot> {
        self.0.call(&Call::Screenshot)
    }

    fn process(&mut self) -> Result<i32> {
        let inside = self.0.call(&Call::Process)?;
        let supervisor = self.0.link()?.process.id().cast_signed();
        process::find_outside(supervisor, inside)
            .ok_or_else(|| Error::new("the target's process cannot be found in /proc"))
    }

    fn finish(self: Box<Self>) -> Result<Report> {
        self.0.call(&Call::Finish)
    }
}

impl Link {
    fn to_sandbox(
        settings: &Settings,
        fonts: Option<&Fonts>,
        stop: &Arc<AtomicBool>,
    ) -> Result<Self> {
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
        link.call::<()>(&Setup {
            settings: settings.clone(),
            files: surroundings::files(fonts),
        })?;
        Ok(link)
    }

    fn to_target(
        settings: &Settings,
        stop: &Arc<AtomicBool>,
    ) -> Result<(Self, Option<Description>)> {
        let (server, fonts) = (find_server()?, Fonts::find()?);
        let mut link = Self::to_sandbox(settings, Some(&fonts), stop)?;
        link.call::<()>(&Call::StartServer(server.into()))?;
        let mut description: Option<Description> = link.call(&Call::Discover)?;
        if let Some(description) = &mut description {
            description.surroundings = surroundings::describe(&fonts);
        }
        Ok((link, description))
    }

    fn call<T: DeserializeOwned>(&mut self, message: &impl Serialize) -> Result<T> {
        let answer =
            channel::send(&self.socket, message).and_then(|()| channel::receive(&mut *self));
        answer
            .map_err(|error| Error::new(format!("the sandbox has ended unexpectedly: {error}")))?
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

fn check_program(settings: &Settings) -> Result<()> {
    let program = settings
        .command
        .first()
        .ok_or_else(|| Error::new("no target was given"))?;
    let (name, path) = (
        program.display(),
        Path::new(&settings.directory).join(program),
    );
    if which::which_in(program, std::env::var_os("PATH"), &settings.directory).is_ok() {
        return Ok(());
    }
    let is_path = program.as_encoded_bytes().contains(&b'/');
    Err(if path.is_dir() && is_path {
        Error::new(format!("the target {name} is a folder"))
            .cure("Give the path of the program itself.")
    } else if path.is_file() && is_path {
        Error::new(format!("the target {name} is not executable"))
            .cure(format!("Run: chmod +x {name}"))
    } else if path.is_file() {
        Error::new(format!("the target {name} is not in PATH"))
            .cure(format!("For the file here, write ./{name}"))
    } else {
        Error::new(format!("the target {name} was not found"))
            .cure("Install it, or give its path after `--`.")
    })
}

/// Whether a sandbox can be set up on this machine.
pub fn check_sandbox(settings: &Settings) -> Result<()> {
    Link::to_sandbox(settings, None, &Arc::default()).map(drop)
}

/// Whether the X server starts in a sandbox, and can be frozen.
pub fn check_display(settings: &Settings) -> Result<()> {
    let server = find_server()?;
    Link::to_sandbox(settings, None, &Arc::default())?.call(&Call::StartServer(server.into()))
}
