//! The three ways to a fresh application.

use std::time::Duration;

use pixelfuzz_instrumentation::process::{self, Pid};
use pixelfuzz_instrumentation::{ForkServer, Snapshot};

use super::engine::Engine;
use super::session::Session;
use super::startup::Started;
use super::windows::Windows;
use super::world::Patience;
use crate::{Error, Frames, Reset, Result};

/// For what takes milliseconds when all is well: arming, and a copy's going back to sleep.
const BRIEF: Duration = Duration::from_secs(10);

/// What each run starts from.
pub enum Origin {
    Restart,
    /// AFL++'s own server, and the empty X server.
    ForkServer(ForkServer),
    /// The application before `main`, and all that ran by then.
    BeforeMain(Frozen),
    /// The application with its window open, and all that ran by then.
    Snapshot(Frozen),
}

pub struct Frozen {
    snapshot: Snapshot,
    /// Which of its processes is the application.
    index: usize,
    windows: Windows,
}

impl Engine {
    pub fn use_reset(&mut self, reset: Reset) -> Result<()> {
        self.back_to_restart()?;
        if reset != Reset::Restart && !self.application.has_runtime {
            return Err(Error::new(
                "the target is not a dynamically linked x86-64 program",
            ));
        }
        self.origin = match reset {
            Reset::Restart => Origin::Restart,
            Reset::Fork if self.application.uses_afl => {
                Origin::ForkServer(self.keep_fork_server()?)
            }
            Reset::Fork => {
                let mut desktop = self.empty_desktop()?;
                self.world.runtime.hold_before_main();
                let launcher = self.launch(&[])?;
                let is_held = |engine: &Self, _: &_| engine.world.runtime.held().is_some();
                self.await_start(&mut desktop, launcher, "reached main", is_held)?;
                let application = self.world.runtime.held().unwrap_or(launcher);
                Origin::BeforeMain(self.freeze(Started {
                    desktop,
                    launcher,
                    application,
                    unsettled_for: Duration::ZERO,
                })?)
            }
            Reset::Snapshot => {
                let started = self.restart().and_then(|started| self.arm(started))?;
                Origin::Snapshot(self.freeze(started)?)
            }
        };
        self.clear()
    }

    /// Brings up a fresh application, whose coverage and output begin here.
    pub fn start(&mut self, frames: Frames) -> Result<Session> {
        let started = match self.origin {
            Origin::Restart => self.restart().and_then(|started| self.arm(started))?,
            Origin::ForkServer(_) => self.fork().and_then(|started| self.arm(started))?,
            Origin::BeforeMain(_) => {
                let Started {
                    desktop, launcher, ..
                } = self.resume()?;
                self.await_application(desktop, launcher)
                    .and_then(|started| self.arm(started))?
            }
            Origin::Snapshot(_) => self.resume()?,
        };
        Session::new(self, started, frames)
    }

    pub fn restart(&mut self) -> Result<Started> {
        let desktop = self.empty_desktop()?;
        let launcher = self.launch(&[])?;
        self.await_application(desktop, launcher)
    }

    fn fork(&mut self) -> Result<Started> {
        let desktop = self.empty_desktop()?;
        let Origin::ForkServer(server) = &mut self.origin else {
            return Err(Error::new("there is no fork server"));
        };
        let child = server.fork()?;
        self.await_application(desktop, child)
    }

    fn resume(&mut self) -> Result<Started> {
        self.begin()?;
        let (Origin::BeforeMain(frozen) | Origin::Snapshot(frozen)) = &self.origin else {
            return Err(Error::new("there is no snapshot"));
        };
        // The X server comes first, and must have its window manager before any window appears.
        let connect = || self.connect(frozen.windows.clone());
        let (copies, desktop) = frozen.snapshot.resume(&self.world.runtime, connect)?;
        let (application, desktop) = (copies[frozen.index], desktop?);
        let mut started = Started {
            desktop,
            launcher: application,
            application,
            unsettled_for: Duration::ZERO,
        };
        if matches!(self.origin, Origin::Snapshot(_)) {
            self.rest_briefly(&mut started)?;
        }
        Ok(started)
    }

    /// Arms the breakpoints, and drops the coverage and output of the start.
    fn arm(&mut self, mut started: Started) -> Result<Started> {
        self.maps.arm(started.application)?;
        self.rest_briefly(&mut started)?;
        self.maps.take();
        self.world.output.take();
        Ok(started)
    }

    fn rest_briefly(&mut self, started: &mut Started) -> Result<()> {
        self.world.patience = Patience::Span(BRIEF);
        let rested = self.world.rest(Some(&mut started.desktop));
        rested.map_err(|unrest| self.explain_unrest(unrest, BRIEF))
    }

    fn freeze(&mut self, started: Started) -> Result<Frozen> {
        // Our own connection cannot be copied with the server, so each run makes a new one.
        let Started {
            desktop,
            application,
            ..
        } = started;
        let windows = desktop.windows.clone();
        drop(desktop);
        self.world.patience = Patience::Span(BRIEF);
        self.world
            .rest(None)
            .map_err(|unrest| self.explain_unrest(unrest, BRIEF))?;

        let mut members = self.world.living_processes();
        // A copy of a wrapper would have no child to wait for. The original can just sleep on.
        let wrappers: Vec<_> = process::ancestors(application)
            .filter(|one| members.contains(one) && process::awaits_a_child(*one))
            .collect();
        members.retain(|one| !wrappers.contains(one));
        let index = members.iter().position(|one| *one == application);
        let index =
            index.ok_or_else(|| Error::new("the application ended before it could be frozen"))?;

        let snapshot = Snapshot::take(&self.world.runtime, &self.maps, &members)?;
        self.sandbox.commit(snapshot.written_files())?;
        self.lasting.extend(members.into_iter().chain(wrappers));
        Ok(Frozen {
            snapshot,
            index,
            windows,
        })
    }

    /// Starts the target as AFL++'s fork server. Returns it, and the size of its map.
    pub fn start_fork_server(&mut self) -> Result<(ForkServer, usize)> {
        let mut desktop = self.empty_desktop()?;
        let (mut server, ends) = ForkServer::prepare()?;
        let launcher = self.launch(&ends.descriptors())?;
        drop(ends);
        let is_up = |_: &Self, desktop: &super::desktop::Desktop| {
            server.has_greeted() || desktop.windows.active().is_some()
        };
        self.await_start(&mut desktop, launcher, "started a fork server", is_up)?;
        if !server.has_greeted() {
            return Err(Error::new("it starts no fork server"));
        }
        let size = server.shake_hands()?;
        Ok((server, size))
    }

    fn keep_fork_server(&mut self) -> Result<ForkServer> {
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
        self.sandbox.commit(&[])?;
        self.lasting.extend::<Vec<Pid>>(running);
        Ok(server)
    }
}
