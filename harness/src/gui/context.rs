//! The parts that every stage of a run works with, and the steps that take several of them.

use std::collections::HashMap;
use std::os::fd::{BorrowedFd, RawFd};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use pixelfuzz_instrumentation::process::Pid;
use pixelfuzz_instrumentation::widgets::{Question, Toolkit};
use pixelfuzz_instrumentation::{Runtime, end_image_loaders};

use super::clock_driver::{BusyLimit, ClockDriver};
use super::servers::ServerPrograms;
use super::snapshots::{Capture, Frozen, Snapshots};
use super::start_errors;
use crate::case::Document;
use crate::display::{Desktop, DynDesktop};
use crate::engine::RunOptions;
use crate::instruments::Instruments;
use crate::sandbox::paths::{HOME, has_namespaces, own_path};
use crate::sandbox::{Sandbox, Streams, inputs};
use crate::target::Target;
use crate::{Driver, Error, Mode, Result, Settings};

/// The limit for what takes milliseconds when all is well: arming, and a copy's going back to sleep.
const BRIEF: Duration = Duration::from_secs(10);

/// A target that is running.
pub struct Started {
    pub desktop: Box<dyn Desktop>,
    /// The process that the command became, or that a fork server made.
    pub launcher: Pid,
    /// The process behind the window.
    pub application: Pid,
}

/// The first three fields are what the caller has chosen. The others keep their state private.
pub struct Context {
    pub settings: Settings,
    pub options: RunOptions,
    pub document: Document,
    pub target: Target,
    pub instruments: Instruments,
    pub clock: ClockDriver,
    pub snapshots: Snapshots,
    /// The answers of a slow inspector, by the digest of the screen that each was for.
    pub known_screens: HashMap<u64, Vec<u8>>,
}

impl Context {
    pub fn new(
        settings: Settings,
        sandbox: Sandbox,
        mut target: Target,
        instruments: Instruments,
        servers: ServerPrograms,
    ) -> Result<Self> {
        let runtime = instruments.runtime();
        let mut clock = ClockDriver::new(settings.clock, runtime.clone())?;
        let (servers, connector) =
            servers.start(&settings, &sandbox, &mut target, &instruments, &mut clock)?;
        Sandbox::seal_sockets()?;
        Ok(Self {
            snapshots: Snapshots::new(sandbox, runtime.clone(), servers, connector),
            options: RunOptions::default(),
            document: Document::default(),
            known_screens: HashMap::new(),
            settings,
            target,
            instruments,
            clock,
        })
    }

    pub fn runtime(&self) -> &Runtime {
        self.instruments.runtime()
    }

    fn begin_run(&mut self, parent: Option<&Frozen>) -> Result<()> {
        let kept = self.snapshots.begin_run(parent)?;
        self.clock.begin_run(&kept, self.settings.memory.is_some());
        self.reset_inspector(parent.map(Frozen::inspected));
        self.instruments.coverage().take();
        Ok(())
    }

    fn reset_inspector(&mut self, state: Option<&[u8]>) {
        if let Some(inspector) = &mut self.clock.inspector {
            inspector.reset(state);
        }
    }

    /// Whether the widgets of the application have names.
    pub fn reads_widgets(&self) -> bool {
        self.instruments.toolkit().is_some() || self.clock.inspector.is_some()
    }

    /// Asks for coverage that is not in shared memory. Returns whether there is any to wait for.
    pub fn request_coverage(&mut self) -> bool {
        (self.clock.inspector.as_mut()).is_some_and(|inspector| inspector.request_coverage())
    }

    /// Fetches that coverage from an application that has just started.
    pub fn fetch_coverage(&mut self, desktop: &mut DynDesktop) -> Result<()> {
        if self.request_coverage() {
            self.await_idle_briefly(Some(desktop))?;
        }
        Ok(())
    }

    /// Begins a run with an empty screen.
    pub fn empty_desktop(&mut self) -> Result<Box<dyn Desktop>> {
        self.begin_run(None)?;
        self.snapshots.copy_servers()
    }

    /// Begins a run with copies of frozen processes.
    pub fn copy(&mut self, frozen: Rc<Frozen>) -> Result<Started> {
        self.begin_run(Some(&frozen))?;
        let (desktop, application) = self.snapshots.copy(frozen)?;
        Ok(Started {
            desktop,
            launcher: application,
            application,
        })
    }

    /// Like [`Self::copy`] for an application with a window, and waits until it is idle again.
    pub fn resume(&mut self, frozen: Rc<Frozen>) -> Result<Started> {
        let mut started = self.copy(frozen)?;
        self.await_idle_briefly(Some(&mut *started.desktop))?;
        Ok(started)
    }

    /// What `@@` stands for.
    pub fn document_path(&self) -> PathBuf {
        match (&self.settings.mode, &self.document.name[..]) {
            (Mode::Driver(driver), _) if has_namespaces() => (&driver.input).into(),
            (Mode::Driver(_), _) => own_path(HOME).join(Driver::INPUT_NAME),
            (_, "") => own_path(HOME).join("document"),
            (_, name) => own_path(HOME).join(name),
        }
    }

    /// Starts the user's command.
    pub fn launch(&mut self, descriptors: &[(BorrowedFd, RawFd)]) -> Result<Pid> {
        if self.settings.opens_document() {
            inputs::put(&self.document_path(), &self.document.bytes)?;
        }
        self.launch_again(descriptors)
    }

    /// Like [`Self::launch`], but the document stays as the run has left it.
    pub fn launch_again(&mut self, descriptors: &[(BorrowedFd, RawFd)]) -> Result<Pid> {
        let (path, sandbox) = (self.document_path(), self.snapshots.sandbox());
        let streams = Streams::to(self.clock.output().writer());
        self.target.launch(sandbox, &path, streams, descriptors)
    }

    /// The run's processes without its servers.
    pub fn target_processes(&self) -> Vec<Pid> {
        let living = self.clock.living_processes().into_iter();
        living.skip(self.snapshots.server_count()).collect()
    }

    /// Ends the run's processes but for its servers, and leaves its files as they are.
    pub fn end_target(&mut self, desktop: &mut DynDesktop) -> Result<()> {
        let mut servers = self.clock.living_processes();
        servers.truncate(self.snapshots.server_count());
        self.snapshots.end_all_but(&servers);
        self.reset_inspector(None);
        self.await_idle_briefly(Some(desktop))
    }

    /// Arms the coverage of an idle application, and drops the coverage and output of its start.
    pub fn arm(&mut self, mut started: Started) -> Result<Started> {
        self.instruments.coverage().arm(started.application)?;
        // The first reading loads the classes that Java's agent looks for, and has WebKit print its errors.
        if self.instruments.toolkit() == Some(Toolkit::Swing) || self.instruments.has_web_views() {
            self.runtime().ask(started.application, Question::Rows, &[]);
        }
        self.await_idle_briefly(Some(&mut *started.desktop))?;
        self.runtime().answer();
        self.instruments.note_comparisons(started.application);
        self.instruments.coverage().take();
        self.clock.output().take();
        Ok(started)
    }

    /// Freezes the run's processes but those `left_out`.
    pub fn freeze(&mut self, started: Started, left_out: &[Pid]) -> Result<Capture> {
        end_image_loaders(&self.clock.living_processes())?;
        // Our own connection cannot be copied with the server, so each run makes a new one.
        let connector = started.desktop.disconnect();
        self.await_idle_briefly(None)?;
        let mut members = self.clock.living_processes();
        members.retain(|one| !left_out.contains(one));
        let index = members.iter().position(|one| *one == started.application);
        let index =
            index.ok_or_else(|| Error::new("the application ended before it could be frozen"))?;
        let snapshot = self.instruments.freeze(&members)?;
        Ok(Capture {
            snapshot,
            index,
            connector,
            inspected: self
                .clock
                .inspector
                .as_ref()
                .map(|one| one.state())
                .unwrap_or_default(),
        })
    }

    fn await_idle_briefly(&mut self, desktop: Option<&mut DynDesktop>) -> Result<()> {
        self.clock.set_busy_limit(BusyLimit::Span(BRIEF));
        self.clock.await_idle(desktop).map_err(|failure| {
            start_errors::never_idle(failure, BRIEF, &self.target, &self.clock.output().peek())
        })
    }
}
