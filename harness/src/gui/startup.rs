//! The ways to start a target as a new process.

use std::time::Duration;

use pixelfuzz_instrumentation::ForkServer;
use pixelfuzz_instrumentation::process::Pid;

use super::context::{Context, Started};
use super::setup::run_setup;
use super::start_errors::StartResult;
use super::start_waiter::{StartWaiter, has_window};
use crate::display::Desktop;
use crate::{Coverage, Error, Result};

/// Starts the target, with limits that it learns from the first start.
#[derive(Default)]
pub struct Startup {
    pub waiter: StartWaiter,
    /// The time from the latest start's first window to its last change of windows.
    last_settling: Duration,
    /// All that had run by the end of the last set-up script.
    setup_coverage: Coverage,
}

impl Startup {
    /// Makes the first start, and returns the application. One that does not get past its document
    /// is stopped before `main` instead.
    pub fn first_start(&mut self, context: &mut Context) -> Result<Pid> {
        match self.restart(context) {
            Ok(started) => {
                self.waiter.usual_settling = Some(self.last_settling);
                Ok(started.application)
            }
            Err(failure) if context.settings.opens_document() && failure.ending.is_some() => {
                context.runtime().set_executable(context.target.program());
                Ok(self
                    .hold_before_main(context)
                    .map_err(|_| failure)?
                    .application)
            }
            Err(failure) => Err(failure.error),
        }
    }

    /// Returns what has run since the launch, the set-up script included.
    pub fn take_coverage(&mut self, context: &mut Context) -> Coverage {
        let mut coverage = std::mem::take(&mut self.setup_coverage);
        coverage.add(&context.instruments.coverage().take());
        coverage
    }

    pub fn restart(&mut self, context: &mut Context) -> StartResult<Started> {
        let desktop = context.empty_desktop()?;
        self.launch(context, desktop)
    }

    /// Starts the user's command on a desktop, and waits for the application.
    pub fn launch(
        &mut self,
        context: &mut Context,
        desktop: Box<dyn Desktop>,
    ) -> StartResult<Started> {
        let launcher = context.launch(&[])?;
        self.await_application(context, desktop, launcher)
    }

    /// Starts the target, and returns once it sleeps before `main`.
    pub fn hold_before_main(&self, context: &mut Context) -> StartResult<Started> {
        let mut desktop = context.empty_desktop()?;
        context.runtime().hold_before_main();
        let launcher = context.launch(&[])?;
        let is_held = |context: &Context, _: &_| context.runtime().held().is_some();
        self.waiter
            .await_start(context, &mut *desktop, launcher, "reached main", is_held)?;
        let application = context.runtime().held().unwrap_or(launcher);
        Ok(Started {
            desktop,
            launcher,
            application,
        })
    }

    /// Starts the target as AFL++'s fork server. Also returns the size of its map.
    pub fn start_fork_server(&self, context: &mut Context) -> Result<(ForkServer, usize)> {
        let mut desktop = context.empty_desktop()?;
        let (mut server, ends) = ForkServer::prepare()?;
        let launcher = context.launch(&ends.descriptors())?;
        drop(ends);
        let is_up = |context: &_, desktop: &_| server.has_greeted() || has_window(context, desktop);
        self.waiter.await_start(
            context,
            &mut *desktop,
            launcher,
            "started a fork server",
            is_up,
        )?;
        if !server.has_greeted() {
            return Err(Error::new("it starts no fork server"));
        }
        let size = server.shake_hands()?.map_size;
        Ok((server, size))
    }

    /// Waits for the application, and takes it through the set-up script.
    pub fn await_application(
        &mut self,
        context: &mut Context,
        mut desktop: Box<dyn Desktop>,
        launcher: Pid,
    ) -> StartResult<Started> {
        let mut application;
        (application, self.last_settling) = self.waiter.await_windows(
            context,
            &mut *desktop,
            launcher,
            self.waiter.usual_settling,
        )?;
        if !context.settings.setup.is_empty() {
            let started = Started {
                desktop,
                launcher,
                application,
            };
            (desktop, self.setup_coverage) = run_setup(context, started)?;
            let settle = Some(context.settings.settle);
            (application, _) =
                self.waiter
                    .await_windows(context, &mut *desktop, launcher, settle)?;
        }
        context.fetch_coverage(&mut *desktop)?;
        Ok(Started {
            desktop,
            launcher,
            application,
        })
    }
}
