//! Getting a process for each input: from a fork server, or by starting the target anew.

use std::process::ExitStatus;
use std::rc::Rc;
use std::time::{Duration, Instant};

use pixelfuzz_instrumentation::process::{self, Life, Pid};
use pixelfuzz_instrumentation::{ForkServer, Greeting, Runtime, SharedInput};

use super::streams::FileStreams;
use crate::instruments::Instruments;
use crate::sandbox::{Files, Sandbox};
use crate::target::Target;
use crate::{Error, Outcome, Reset, Result, Settings};

/// The time that a fork server has to come up, unless `-t` allows more. A deferred one may have much to do.
const START_LIMIT: Duration = Duration::from_secs(20);

/// Who provides the fork server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Forking {
    /// The target, or AFL++'s QEMU.
    Afl,
    Runtime,
    Nobody,
}

struct Server {
    channel: ForkServer,
    shares_input: bool,
    process: Pid,
    /// The server, and whatever else was started before its first child.
    processes: Vec<Pid>,
    files: Files,
}

pub struct Launcher {
    settings: Settings,
    sandbox: Sandbox,
    runtime: Rc<Runtime>,
    target: Target,
    streams: FileStreams,
    shared_input: SharedInput,
    forking: Forking,
    /// The variables that make a fork server persistent or deferred.
    switches: Vec<&'static str>,
    server: Option<Server>,
}

impl Launcher {
    pub fn new(
        settings: Settings,
        sandbox: Sandbox,
        mut target: Target,
        runtime: Rc<Runtime>,
    ) -> Result<Self> {
        target.environment().remove(std::ffi::OsStr::new("DISPLAY"));
        Ok(Self {
            streams: FileStreams::new(&settings)?,
            shared_input: SharedInput::new()?,
            forking: Forking::Nobody,
            switches: Vec::new(),
            server: None,
            settings,
            sandbox,
            runtime,
            target,
        })
    }

    pub fn target(&mut self) -> &mut Target {
        &mut self.target
    }

    pub fn streams(&self) -> &FileStreams {
        &self.streams
    }

    pub fn set_forking(&mut self, forking: Forking, switches: &[&'static str]) {
        (self.forking, self.switches) = (forking, switches.into());
    }

    pub fn set_reset(&mut self, reset: Reset, instruments: &mut Instruments) -> Result<()> {
        self.server = None;
        self.runtime.forget_fork_server();
        self.clean_up()?;
        self.sandbox.discard()?;
        match (reset, self.forking) {
            (Reset::Restart, _) => return Ok(()),
            (Reset::Back | Reset::Clear, _) => return Err(Error::new("it is not on Android")),
            (Reset::Snapshot, _) => {
                return Err(Error::new("file mode has no window to take a snapshot at"));
            }
            (Reset::Fork, Forking::Nobody) => {
                return Err(Error::new(
                    "the target is neither an AFL++ build nor a dynamically linked x86-64 program",
                ));
            }
            (Reset::Fork, _) => {}
        }
        let (channel, greeting, process) = self.start_server(instruments)?;
        self.runtime.follow_fork_server(process)?;
        instruments.coverage().take();
        self.server = Some(Server {
            channel,
            shares_input: greeting.shares_input,
            process,
            processes: process::others(),
            files: self.sandbox.commit(&[])?,
        });
        Ok(())
    }

    /// Runs an input for at most `limit`. A child without a status is still alive.
    pub fn run(
        &mut self,
        input: &[u8],
        limit: Duration,
        instruments: &mut Instruments,
    ) -> Result<(Pid, Option<ExitStatus>)> {
        let Some(server) = &mut self.server else {
            self.prepare_launch(instruments)?;
            self.streams.set_input(input)?;
            let (file, streams) = (&self.streams.path, self.streams.for_target(false));
            let child = self.target.launch(&self.sandbox, file, streams, &[])?;
            return Ok((child, process::await_end(child, limit)?));
        };
        if server.shares_input {
            self.shared_input.set(input);
        } else {
            self.streams.set_input(input)?;
        }
        let child = server.channel.fork()?;
        Ok((child, server.channel.await_child(child, limit)?))
    }

    /// Ends a child that hangs, and undoes what the run has written.
    pub fn end_run(&mut self, outcome: Outcome, hanging: Option<Pid>) -> Result<()> {
        let Some(server) = &mut self.server else {
            return self.clean_up();
        };
        if let Some(child) = hanging {
            server.channel.abandon(child)?;
        }
        // A persistent child whose own handler has dealt with a fault is not to be trusted.
        if outcome.is_crash() {
            server.channel.retire_child();
        }
        // A child that hangs may well have left others behind.
        if server.channel.stopped_child().is_none()
            && (self.sandbox.may_have_changed() || hanging.is_some())
        {
            self.clean_up()?;
        }
        Ok(())
    }

    /// Ends a persistent child, so that the next run gets a new one. Returns the server's process.
    pub fn retire_child(&mut self) -> Option<Pid> {
        let server = self.server.as_mut()?;
        server.channel.retire_child();
        Some(server.process)
    }

    /// Ends what the last runs have left behind, and puts the files back. A persistent child is
    /// in the middle of its life, and keeps its files.
    pub fn clean_up(&mut self) -> Result<()> {
        let Some(server) = &self.server else {
            process::end_all_but(&[]);
            self.runtime.clear();
            return Ok(self.sandbox.revert(&Files::default())?);
        };
        if server.channel.stopped_child().is_none() {
            process::end_all_but(&server.processes);
            self.sandbox.revert(&server.files)?;
        }
        Ok(())
    }

    fn prepare_launch(&mut self, instruments: &mut Instruments) -> Result<()> {
        self.clean_up()?;
        self.runtime.expect_application();
        instruments.coverage().arm_next_launch();
        Ok(())
    }

    /// Starts a fork server. Also returns its greeting and its process.
    pub fn start_server(
        &mut self,
        instruments: &mut Instruments,
    ) -> Result<(ForkServer, Greeting, Pid)> {
        self.prepare_launch(instruments)?;
        self.streams.set_input(&[])?;
        let usual = self.target.environment().clone();
        if self.forking == Forking::Runtime {
            self.runtime.serve_forks();
        } else {
            let switches = self.switches.iter().map(|name| (*name, "1".into()));
            for (name, value) in switches.chain([self.shared_input.variable()]) {
                self.target.set(name, value);
            }
        }
        let (mut channel, ends) = ForkServer::prepare()?;
        let (file, streams) = (&self.streams.path, self.streams.for_target(true));
        let started = self
            .target
            .launch(&self.sandbox, file, streams, &ends.descriptors());
        *self.target.environment() = usual;
        drop(ends);

        let (launcher, began) = (started?, Instant::now());
        let limit = START_LIMIT.max(self.settings.timeout.unwrap_or_default());
        while !channel.has_greeted() {
            let how = match process::life(launcher) {
                Life::Ended(status) => format!("ends in {}", Outcome::of_status(status)),
                _ if began.elapsed() > limit => format!("has run for {} s", limit.as_secs()),
                _ => {
                    std::thread::sleep(Duration::from_millis(1));
                    continue;
                }
            };
            let cure = match self.settings.memory {
                Some(_) => "It may need more memory than -m allows: try -m none.",
                None => "Check that the same command starts outside pixelfuzz.",
            };
            let error = Error::new(format!(
                "{} {how} without starting a fork server",
                self.target.name()
            ));
            return Err(error.with_output(&self.streams.take_output()?).cure(cure));
        }
        let greeting = channel.shake_hands()?;
        let living = process::others()
            .into_iter()
            .rfind(|one| process::life(*one) == Life::Running);
        Ok((channel, greeting, living.unwrap_or(launcher)))
    }
}
