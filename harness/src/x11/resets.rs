//! The three ways to a fresh application.

use std::io;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use pixelfuzz_instrumentation::process::{self, Pid};
use pixelfuzz_instrumentation::{ForkServer, Snapshot, end_image_loaders};

use super::desktop::{Desktop, Seat};
use super::engine::Engine;
use super::session::{Past, Session};
use super::startup::Started;
use super::world::Patience;
use crate::sandbox::{Files, Sandbox};
use crate::{Error, Frames, Reset, Result};

/// For what takes milliseconds when all is well: arming, and a copy's going back to sleep.
const BRIEF: Duration = Duration::from_secs(10);

/// What each run starts from.
pub enum Origin {
    Restart,
    /// AFL++'s own server, and the empty X server.
    ForkServer(ForkServer, Files),
    /// The application before `main`, and all that ran by then.
    BeforeMain(Rc<Frozen>),
    /// The application with its window open, and all that ran by then.
    Snapshot(Rc<Frozen>),
}

pub struct Frozen {
    pub snapshot: Snapshot,
    /// Which of its processes is the application.
    index: usize,
    seat: Seat,
    files: Files,
    has_deferred_frames: bool,
    /// The last id that had been given to a process or a thread.
    newest_id: Pid,
}

/// [`Sandbox::commit`] or [`Sandbox::save`].
type KeepFiles = fn(&mut Sandbox, &[PathBuf]) -> io::Result<Files>;

impl Engine {
    pub fn set_reset(&mut self, reset: Reset) -> Result<()> {
        self.back_to_restart()?;
        if let Some(objection) = self.objection_to(reset) {
            return Err(Error::new(objection));
        }
        self.origin = match reset {
            Reset::Restart | Reset::Back | Reset::Clear => Origin::Restart,
            Reset::Fork if self.application.uses_afl => self.keep_fork_server()?,
            Reset::Fork => {
                let (desktop, application) = self.hold_before_main()?;
                Origin::BeforeMain(self.freeze_origin(desktop, application)?)
            }
            Reset::Snapshot if self.settings.opens_document() => {
                let (started, opening) = self.open_document()?;
                let frozen = self.freeze_origin(started.desktop, started.application)?;
                self.documents.frozen = Some((self.documents.current.clone(), opening));
                self.documents.takes_snapshots = true;
                Origin::Snapshot(frozen)
            }
            Reset::Snapshot => {
                let started = self.restart().and_then(|started| self.arm(started))?;
                Origin::Snapshot(self.freeze_origin(started.desktop, started.application)?)
            }
        };
        self.clear()
    }

    /// Starts the target, and returns its process once that sleeps before `main`.
    pub fn hold_before_main(&mut self) -> Result<(Desktop, Pid)> {
        let mut desktop = self.empty_desktop()?;
        self.world.runtime.hold_before_main();
        let launcher = self.launch(&[])?;
        let is_held = |engine: &Self, _: &_| engine.world.runtime.held().is_some();
        self.await_start(&mut desktop, launcher, "reached main", is_held)?;
        Ok((desktop, self.world.runtime.held().unwrap_or(launcher)))
    }

    /// Brings up a fresh application, whose coverage and output begin here.
    pub fn start(&mut self, frames: Frames) -> Result<Session> {
        if self.settings.opens_document() {
            return self.start_with_document(frames);
        }
        let started = match &self.origin {
            Origin::Restart => self.restart().and_then(|started| self.arm(started))?,
            Origin::ForkServer(..) => self.fork().and_then(|started| self.arm(started))?,
            Origin::BeforeMain(frozen) => {
                let Started {
                    desktop, launcher, ..
                } = self.copy(frozen.clone())?;
                self.await_application(desktop, launcher)
                    .and_then(|started| self.arm(started))?
            }
            Origin::Snapshot(frozen) => self.resume(frozen.clone())?,
        };
        Ok(Session::new(
            self,
            started,
            Past::none(frames, self.settings.timeout),
        ))
    }

    pub fn restart(&mut self) -> Result<Started> {
        let desktop = self.empty_desktop()?;
        let launcher = self.launch(&[])?;
        self.await_application(desktop, launcher)
    }

    fn fork(&mut self) -> Result<Started> {
        let desktop = self.empty_desktop()?;
        let Origin::ForkServer(server, _) = &mut self.origin else {
            return Err(Error::new("there is no fork server"));
        };
        let child = server.fork()?;
        self.await_application(desktop, child)
    }

    /// Starts a copy of an application that was frozen at rest.
    pub fn resume(&mut self, frozen: Rc<Frozen>) -> Result<Started> {
        let mut started = self.copy(frozen)?;
        self.rest_briefly(&mut started).map(|()| started)
    }

    fn copy(&mut self, frozen: Rc<Frozen>) -> Result<Started> {
        self.begin(&frozen.files)?;
        // The application may still signal a helper that has ended, so no copy may get that one's id.
        if process::newest_id() < frozen.newest_id {
            Sandbox::number_processes_after(frozen.newest_id);
        }
        if frozen.has_deferred_frames {
            self.world.runtime.restore_deferred_frames();
        }
        // The X server comes first, and must have its window manager before any window appears.
        let connect = || self.connect(frozen.seat.clone());
        let (copies, desktop) = frozen.snapshot.resume(&self.world.runtime, connect)?;
        let application = copies[frozen.index];
        self.parent = Some(frozen);
        Ok(Started {
            desktop: desktop?,
            launcher: application,
            application,
            unsettled_for: Duration::ZERO,
        })
    }

    /// Arms the breakpoints, and drops the coverage and output of the start.
    pub fn arm(&mut self, mut started: Started) -> Result<Started> {
        self.maps.arm(started.application)?;
        self.rest_briefly(&mut started)?;
        let runtime = &self.world.runtime;
        runtime.note_comparisons(started.application, &self.application.own_files);
        self.maps.take();
        self.world.output.take();
        Ok(started)
    }

    fn rest_briefly(&mut self, started: &mut Started) -> Result<()> {
        self.world.patience = Patience::Span(BRIEF);
        let rested = self.world.rest(Some(&mut started.desktop));
        rested.map_err(|unrest| self.explain_unrest(unrest, BRIEF))
    }

    fn freeze_origin(&mut self, desktop: Desktop, application: Pid) -> Result<Rc<Frozen>> {
        let living = self.world.census.living_processes();
        // A copy of a wrapper would have no child to wait for. The original can just sleep on.
        let wrappers: Vec<_> = process::ancestors(application)
            .filter(|one| living.contains(one) && process::awaits_a_child(*one))
            .collect();
        let frozen = self.freeze(desktop, application, &wrappers, Sandbox::commit)?;
        self.lasting
            .extend(frozen.snapshot.processes().chain(wrappers));
        Ok(frozen)
    }

    /// Freezes the run's processes but those `left_out`.
    pub fn freeze(
        &mut self,
        desktop: Desktop,
        application: Pid,
        left_out: &[Pid],
        keep_files: KeepFiles,
    ) -> Result<Rc<Frozen>> {
        end_image_loaders(&self.world.census.living_processes())?;
        // Our own connection cannot be copied with the server, so each run makes a new one.
        let seat = desktop.disconnect();
        self.world.patience = Patience::Span(BRIEF);
        self.world
            .rest(None)
            .map_err(|unrest| self.explain_unrest(unrest, BRIEF))?;

        let mut members = self.world.census.living_processes();
        members.retain(|one| !left_out.contains(one));
        let index = members.iter().position(|one| *one == application);
        let index =
            index.ok_or_else(|| Error::new("the application ended before it could be frozen"))?;
        let snapshot = Snapshot::take(&self.world.runtime, &self.maps, &members)?;
        Ok(Rc::new(Frozen {
            files: keep_files(&mut self.sandbox, snapshot.written_files())?,
            snapshot,
            index,
            seat,
            newest_id: process::newest_id(),
            has_deferred_frames: self.world.runtime.has_deferred_frames(),
        }))
    }

    /// Starts the target as AFL++'s fork server. Returns it, and the size of its map.
    pub fn start_fork_server(&mut self) -> Result<(ForkServer, usize)> {
        let mut desktop = self.empty_desktop()?;
        let (mut server, ends) = ForkServer::prepare()?;
        let launcher = self.launch(&ends.descriptors())?;
        drop(ends);
        let is_up = |_: &Self, desktop: &Desktop| {
            server.has_greeted() || desktop.windows.active().is_some()
        };
        self.await_start(&mut desktop, launcher, "started a fork server", is_up)?;
        if !server.has_greeted() {
            return Err(Error::new("it starts no fork server"));
        }
        let size = server.shake_hands()?.map_size;
        Ok((server, size))
    }

    fn keep_fork_server(&mut self) -> Result<Origin> {
        let (server, _) = self.start_fork_server()?;
        // The server is the newest process. Any other must be a wrapper that waits for it.
        let running = self.running_processes();
        let Some((&process, others)) = running.split_last() else {
            return Err(Error::new("its fork server has ended"));
        };
        if let Some(other) = others
            .iter()
            .find(|other| !process::ancestors(process).any(|one| one == **other))
        {
            return Err(Error::new(format!(
                "AFL++'s fork server cannot copy {}",
                process::name(*other)
            )));
        }
        self.world.runtime.follow_fork_server(process)?;
        let files = self.sandbox.commit(&[])?;
        self.lasting.extend::<Vec<Pid>>(running);
        Ok(Origin::ForkServer(server, files))
    }
}
