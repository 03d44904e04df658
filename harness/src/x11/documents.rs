//! Runs that begin by opening a document. The application's start is then part of the run, and may
//! be where it ends.

use std::path::PathBuf;
use std::time::Duration;

use super::desktop::Seat;
use super::engine::Engine;
use super::failures::Failures;
use super::resets::Origin;
use super::session::{Past, Session};
use super::startup::Started;
use crate::case::Document;
use crate::sandbox::{HOME, Sandbox};
use crate::{Coverage, Driver, Frames, Mode, Outcome, Reset, Result};

/// What an application did while it opened its document.
#[derive(Clone, Default)]
pub struct Opening {
    coverage: Coverage,
    output: String,
    failures: Failures,
}

#[derive(Default)]
pub struct Documents {
    /// That of this run.
    pub current: Document,
    /// How many runs in a row have had it.
    runs: usize,
    pub takes_snapshots: bool,
    /// The one that the snapshot has open.
    pub frozen: Option<(Document, Opening)>,
}

impl Documents {
    pub fn choose(&mut self, document: Document) {
        self.runs = if document == self.current {
            self.runs + 1
        } else {
            1
        };
        self.current = document;
    }
}

impl Engine {
    /// What `@@` stands for.
    pub fn document_path(&self) -> PathBuf {
        match (&self.settings.mode, &self.documents.current.name[..]) {
            (Mode::Driver(driver), _) if Sandbox::is_apart() => (&driver.input).into(),
            (Mode::Driver(_), _) => Sandbox::own_path(HOME).join(Driver::INPUT_NAME),
            (_, "") => Sandbox::own_path(HOME).join("document"),
            (_, name) => Sandbox::own_path(HOME).join(name),
        }
    }

    pub fn put_document(&self) -> Result<()> {
        if self.settings.opens_document() {
            Sandbox::put(&self.document_path(), &self.documents.current.bytes)?;
        }
        Ok(())
    }

    /// Most documents are tried once. One that comes again is worth a snapshot.
    pub fn start_with_document(&mut self, frames: Frames) -> Result<Session> {
        let is_frozen = |documents: &Documents| {
            documents
                .frozen
                .as_ref()
                .is_some_and(|(one, _)| *one == documents.current)
        };
        if self.documents.takes_snapshots && self.documents.runs == 2 && !is_frozen(&self.documents)
        {
            // If this one cannot be frozen, its runs are restarts.
            let _ = self.set_reset(Reset::Snapshot);
            self.documents.takes_snapshots = true;
        }
        let (started, opening, outcome) = match (&self.origin, &self.documents.frozen) {
            (Origin::Snapshot(frozen), Some((_, opening))) if is_frozen(&self.documents) => {
                let opening = opening.clone();
                (self.resume(frozen.clone())?, opening, None)
            }
            _ => self.open_document_or_end()?,
        };
        self.world.output.restore(&opening.output);
        let mut session = Session::new(self, started, Past::none(frames, self.settings.timeout));
        (session.unreported, session.outcome) = (opening.coverage, outcome);
        session.past.failures = opening.failures;
        Ok(session)
    }

    /// Starts the application with all coverage on from the beginning.
    pub fn open_document(&mut self) -> Result<(Started, Opening)> {
        let desktop = self.empty_desktop()?;
        if let Some(breakpoints) = self.maps.breakpoints() {
            breakpoints.arm_before_main(&self.world.runtime);
        }
        self.world.runtime.expect_application();
        let launcher = self.launch(&[])?;
        let (started, opening) = (
            self.await_application(desktop, launcher)?,
            self.take_opening(),
        );
        Ok((self.arm(started)?, opening))
    }

    fn take_opening(&mut self) -> Opening {
        let mut coverage = std::mem::take(&mut self.covered_by_setup);
        coverage.add(&self.maps.take());
        let mut failures = Failures::default();
        self.world.output.drain();
        failures.collect(self, 0);
        Opening {
            coverage,
            failures,
            output: self.world.output.take(),
        }
    }

    fn open_document_or_end(&mut self) -> Result<(Started, Opening, Option<Outcome>)> {
        let error = match self.open_document() {
            Ok((started, opening)) => return Ok((started, opening, None)),
            Err(error) => error,
        };
        let (launcher, outcome) = self.failed_start.take().ok_or(error)?;
        let started = Started {
            desktop: self.connect(Seat::new(self.server()?.keyboard.clone()))?,
            launcher,
            application: self.running_processes().pop().unwrap_or(launcher),
            unsettled_for: Duration::ZERO,
        };
        Ok((started, self.take_opening(), Some(outcome)))
    }
}
