//! What the supervisor keeps from run to run, and the steps that all resets are made of.

use std::ffi::OsString;
use std::os::fd::{BorrowedFd, RawFd};

use pixelfuzz_instrumentation::coverage::Maps;
use pixelfuzz_instrumentation::process::{self, Pid};

use super::desktop::Desktop;
use super::discovery::Application;
use super::resets::Origin;
use super::server::Server;
use super::surroundings;
use super::windows::Windows;
use super::world::World;
use crate::sandbox::{Launch, Sandbox};
use crate::{Error, Result, Settings};

pub struct Engine {
    pub settings: Settings,
    pub sandbox: Sandbox,
    pub world: World,
    pub maps: Maps,
    pub application: Application,
    pub origin: Origin,
    /// Processes that outlive each run: the frozen ones, a fork server, and wrappers that await them.
    pub lasting: Vec<Pid>,
    /// Whether anything has been started since [`Self::clear`].
    is_in_use: bool,
    server: Option<Server>,
    environment: Vec<(OsString, OsString)>,
}

impl Engine {
    pub fn new(settings: Settings, sandbox: Sandbox) -> Result<Self> {
        let (world, maps) = (World::new(settings.clock)?, Maps::new()?);
        let mut environment = surroundings::environment(std::env::vars_os());
        let (name, id) = world.runtime.variable();
        environment.insert(name.into(), id.into());
        environment.extend(
            maps.variables()
                .map(|(name, value)| (name.into(), value.into())),
        );
        environment.insert("PWD".into(), settings.directory.clone());
        Ok(Self {
            settings,
            sandbox,
            world,
            maps,
            application: Application::default(),
            origin: Origin::Restart,
            lasting: Vec::new(),
            is_in_use: true,
            server: None,
            environment: environment.into_iter().collect(),
        })
    }

    pub fn start_server(&mut self, path: OsString) -> Result<()> {
        let server = Server::start(path, &self.sandbox, &mut self.world, &self.maps)?;
        self.lasting = server.snapshot.processes().collect();
        self.server = Some(server);
        Ok(Sandbox::seal_sockets()?)
    }

    pub fn server(&self) -> Result<&Server> {
        self.server
            .as_ref()
            .ok_or_else(|| Error::new("the X server has not been started"))
    }

    /// Ends the run's processes and undoes what they did.
    pub fn clear(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_in_use) {
            process::end_all_but(&self.lasting);
            self.sandbox.revert()?;
            self.world.runtime.clear();
        }
        Ok(())
    }

    /// Makes room for a new run.
    pub fn begin(&mut self) -> Result<()> {
        self.clear()?;
        self.is_in_use = true;
        self.world.census.ignore(&self.lasting);
        self.world.output.take();
        self.maps.take();
        Sandbox::number_processes_after(self.lasting.iter().max().map_or(1, |last| last + 1));
        Ok(())
    }

    /// Forgets the reset, and ends what was kept for it.
    pub fn back_to_restart(&mut self) -> Result<()> {
        self.origin = Origin::Restart;
        self.world.runtime.forget_fork_server();
        self.lasting = self.server()?.snapshot.processes().collect();
        self.is_in_use = true;
        self.clear()?;
        Ok(self.sandbox.discard()?)
    }

    /// Begins a run with an empty screen.
    pub fn empty_desktop(&mut self) -> Result<Desktop> {
        self.begin()?;
        let connect = || self.connect(Windows::default());
        self.server()?
            .snapshot
            .resume(&self.world.runtime, connect)?
            .1
    }

    pub fn connect(&self, windows: Windows) -> Result<Desktop> {
        let desktop = Desktop::connect(self.server()?.atoms, windows)?;
        desktop.flush().map(|()| desktop)
    }

    /// Starts the user's command.
    pub fn launch(&self, descriptors: &[(BorrowedFd, RawFd)]) -> Result<Pid> {
        let launch = Launch {
            command: &self.settings.command,
            directory: &self.settings.directory,
            environment: &self.environment,
            output: self.world.output.writer(),
            descriptors,
            memory: self.settings.memory,
        };
        self.sandbox.launch(&launch).map_err(|error| {
            Error::new(format!("{} cannot be started in the sandbox: {error}", self.target_name())).cure(
                "Check that it is a program for this machine, and that the interpreter in a script's first line exists.\n\
                 The sandbox does not show /run, /dev or other users' private folders: copy the target out of these.",
            )
        })
    }

    /// The target as the user wrote it.
    pub fn target_name(&self) -> String {
        let program = self.settings.command.first();
        program
            .map(|name| name.to_string_lossy().into_owned())
            .unwrap_or_default()
    }
}
