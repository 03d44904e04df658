//! What the supervisor keeps from run to run, and the steps that all resets are made of.

use std::ffi::OsString;
use std::os::fd::{BorrowedFd, RawFd};
use std::rc::Rc;
use std::time::Duration;

use pixelfuzz_instrumentation::coverage::Maps;
use pixelfuzz_instrumentation::process::{self, Pid};
use pixelfuzz_instrumentation::watch::Watcher;

use super::bounds::Bounds;
use super::checkpoints::Checkpoints;
use super::desktop::{Desktop, Seat};
use super::discovery::Application;
use super::documents::Documents;
use super::resets::{Frozen, Origin};
use super::server::Server;
use super::world::World;
use crate::sandbox::{Files, Sandbox, Streams};
use crate::target::{Program, Target};
use crate::{Avoid, Coverage, Error, Outcome, Result, Settings};

/// A run starts a few dozen threads and processes.
const IDS_FOR_A_RUN: Pid = 128;

pub struct Engine {
    pub settings: Settings,
    pub avoid: Avoid,
    /// How long this run may be busy, if the caller has said so.
    pub patience: Option<Duration>,
    /// Whether a typed probe sets the watch.
    pub follows_probes: bool,
    pub sandbox: Sandbox,
    pub world: World,
    pub maps: Maps,
    pub watcher: Watcher,
    pub application: Application,
    /// All that had run by the end of the last set-up script.
    pub covered_by_setup: Coverage,
    pub origin: Origin,
    pub checkpoints: Checkpoints,
    /// What this run is a copy of, if more than the empty X server.
    pub parent: Option<Rc<Frozen>>,
    /// Processes that outlive each run, checkpoints aside: the frozen ones, a fork server, and wrappers that await them.
    pub lasting: Vec<Pid>,
    /// Whether anything has been started since [`Self::clear`].
    is_in_use: bool,
    server: Option<Server>,
    pub target: Target,
    pub documents: Documents,
    /// The launcher of a start that the target itself has spoilt, and how it did.
    pub failed_start: Option<(Pid, Outcome)>,
}

impl Engine {
    pub fn new(settings: Settings, program: Program, sandbox: Sandbox) -> Result<Self> {
        let (world, maps) = (World::new(settings.clock)?, Maps::new()?);
        world.runtime.sample_exits();
        Ok(Self {
            target: Target::new(&settings, program, &world.runtime, &maps),
            documents: Documents::default(),
            failed_start: None,
            avoid: Avoid::new(&settings.avoid)?,
            checkpoints: Checkpoints::default(),
            parent: None,
            patience: None,
            follows_probes: true,
            covered_by_setup: Coverage::default(),
            settings,
            sandbox,
            world,
            maps,
            watcher: Watcher::new(Sandbox::outside_path),
            application: Application::default(),
            origin: Origin::Restart,
            lasting: Vec::new(),
            is_in_use: true,
            server: None,
        })
    }

    pub fn start_server(&mut self, path: OsString, bus: Option<OsString>) -> Result<()> {
        let server = self.launch_server(path, bus)?;
        self.lasting = server.snapshot.processes().collect();
        self.server = Some(server);
        Ok(Sandbox::seal_sockets()?)
    }

    pub fn server(&self) -> Result<&Server> {
        self.server
            .as_ref()
            .ok_or_else(|| Error::new("the X server has not been started"))
    }

    /// Every process that is no part of a run, in order.
    fn spared(&self) -> Vec<Pid> {
        let mut all: Vec<_> = self.checkpoints.processes().collect();
        all.extend(&self.lasting);
        all.sort_unstable();
        all
    }

    /// Ends the run's processes.
    pub fn clear(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_in_use) {
            process::end_all_but(&self.spared());
            match (self.parent.take(), &self.server) {
                (Some(frozen), _) => frozen.snapshot.collect()?,
                (None, Some(server)) => server.snapshot.collect()?,
                (None, None) => {}
            }
            self.world.runtime.clear();
        }
        Ok(())
    }

    /// Ends the processes that nothing keeps any more. No run may be going on.
    pub fn end_strays(&mut self) -> Result<()> {
        self.is_in_use = true;
        self.clear()
    }

    /// Makes room for a new run, which finds these files.
    pub fn begin(&mut self, files: &Files) -> Result<()> {
        self.clear()?;
        (self.is_in_use, self.failed_start) = (true, None);
        self.sandbox.revert(files)?;
        self.world.bounds = Bounds::new(self.settings.memory.is_some());
        let spared = self.spared();
        self.world.census.ignore(&spared);
        self.world.output.take();
        self.maps.take();
        // The gaps between checkpoints are used again, or the ids would wrap around in the end.
        let mut last = self.lasting.iter().max().map_or(1, |last| last + 1);
        for taken in spared {
            if (last..last + IDS_FOR_A_RUN).contains(&taken) {
                last = taken;
            }
        }
        Sandbox::number_processes_after(last);
        Ok(())
    }

    /// Forgets the reset, and ends what was kept for it.
    pub fn back_to_restart(&mut self) -> Result<()> {
        self.clear()?;
        self.origin = Origin::Restart;
        self.checkpoints.release_all();
        (self.documents.frozen, self.documents.takes_snapshots) = (None, false);
        self.world.runtime.forget_fork_server();
        self.lasting = self.server()?.snapshot.processes().collect();
        self.end_strays()?;
        Ok(self.sandbox.discard()?)
    }

    /// Begins a run with an empty screen.
    pub fn empty_desktop(&mut self) -> Result<Desktop> {
        let files = match &self.origin {
            Origin::ForkServer(_, files) => files.clone(),
            _ => Files::default(),
        };
        self.begin(&files)?;
        let server = self.server()?;
        let connect = || self.connect(Seat::new(server.keyboard.clone()));
        server.snapshot.resume(&self.world.runtime, connect)?.1
    }

    pub fn connect(&self, seat: Seat) -> Result<Desktop> {
        let desktop = Desktop::connect(self.server()?.atoms, seat)?;
        desktop.flush().map(|()| desktop)
    }

    /// Starts the user's command.
    pub fn launch(&self, descriptors: &[(BorrowedFd, RawFd)]) -> Result<Pid> {
        self.put_document()?;
        let streams = Streams::to(self.world.output.writer());
        self.target
            .launch(&self.sandbox, &self.document_path(), streams, descriptors)
    }
}
