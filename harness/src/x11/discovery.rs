//! The first start, which shows what the application is and how it can be covered.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use pixelfuzz_instrumentation::Runtime;
use pixelfuzz_instrumentation::process::Pid;
use pixelfuzz_instrumentation::widgets::Toolkit;

use super::engine::Engine;
use crate::target::{Modules, Stacks};
use crate::{Capabilities, Clock, Coverage, Description, Error, Mode, Reset, Result, Service};

/// What the first start has shown.
#[derive(Default)]
pub struct Application {
    pub has_runtime: bool,
    /// Whether its coverage comes from AFL++'s instrumentation.
    pub uses_afl: bool,
    /// From its first window to its last change of windows.
    pub unsettled_for: Option<Duration>,
    /// The real time that it took.
    pub start_time: Option<Duration>,
    pub toolkit: Option<Toolkit>,
    /// Its executable, and the libraries that are covered.
    pub own_files: Vec<PathBuf>,
    pub stacks: Stacks,
}

impl Engine {
    /// Returns nothing for a target that cannot be on the virtual clock.
    pub fn discover(&mut self) -> Result<Option<Description>> {
        if let Some(emulator) = &mut self.target.program.emulator {
            if emulator.is_foreign() && self.settings.clock == Clock::Virtual {
                return Ok(None);
            }
            emulator.cover(
                std::slice::from_ref(&self.target.program.path),
                &mut self.maps,
            );
        }
        let began = Instant::now();
        let (process, unsettled_for) = self.first_start()?;
        let misses = Service::missed_in(&self.world.output.peek());
        let path = self.target.executable_of(process)?;
        let mut modules = Modules::find(path.clone(), &self.settings.cover, Some(process))?;
        let has_runtime = Runtime::is_in(process);
        if !has_runtime && modules.executable.takes_preload {
            let cause = format!(
                "{} cannot be followed: it starts {} without the library in LD_PRELOAD",
                self.target.name(),
                path.display()
            );
            return Err(Error::new(cause).cure(format!(
                "Give {} itself as the target, after `--`.",
                path.display()
            )));
        }
        if !has_runtime && self.settings.clock == Clock::Virtual {
            return Ok(None);
        }
        modules.find_own_libraries(process);
        if self.settings.cover.is_empty()
            && !modules.wants_afl(&self.settings)
            && self.target.program.emulator.is_none()
        {
            modules.cover_own_libraries();
        }
        self.world.runtime.set_executable(&path);
        self.application = Application {
            has_runtime,
            uses_afl: modules.wants_afl(&self.settings),
            unsettled_for,
            start_time: Some(began.elapsed()),
            toolkit: has_runtime
                .then(|| self.world.runtime.find_toolkit(process))
                .flatten(),
            own_files: modules.files.clone(),
            stacks: Stacks::new(&modules.files, has_runtime, &self.settings),
        };
        if self.application.toolkit.is_none() && !self.avoid.is_empty() {
            let cause = format!(
                "--avoid cannot work, since the widgets of {} have no names that can be read",
                self.target.name()
            );
            return Err(Error::new(cause).cure("Leave it out. It needs GTK or Qt widgets."));
        }
        let merges_frames =
            self.settings.clock == Clock::Virtual && Runtime::merges_frames_of(process);

        let server = self
            .application
            .uses_afl
            .then(|| self.start_fork_server())
            .transpose();
        let afl_size = server
            .map_err(|error| modules.explain_lack_of_afl(&error))?
            .map(|(_, size)| size);
        let runtime = has_runtime.then_some(&self.world.runtime);
        let description = modules.cover(
            &self.settings,
            afl_size,
            runtime,
            &mut self.target,
            &mut self.maps,
        )?;
        self.clear()?;
        let resets = [Reset::Snapshot, Reset::Fork, Reset::Restart].into_iter();
        Ok(Some(Description {
            resets: resets
                .filter(|reset| self.objection_to(*reset).is_none())
                .collect(),
            capabilities: Capabilities {
                merges_frames,
                can_watch: self.can_watch(),
                reads_widgets_in_process: self.application.toolkit.is_some(),
                ..Capabilities::DESKTOP
            },
            misses,
            services: self.settings.services.clone().unwrap_or_default(),
            toolkit: self
                .application
                .toolkit
                .map(|toolkit| toolkit.name().to_owned()),
            ..description
        }))
    }

    /// Returns the application, and for how long its windows came and went. One that does not get
    /// past its document is looked at before `main`.
    fn first_start(&mut self) -> Result<(Pid, Option<Duration>)> {
        match self.restart() {
            Ok(started) => Ok((started.application, Some(started.unsettled_for))),
            Err(error) if self.settings.opens_document() && self.failed_start.is_some() => {
                self.world.runtime.set_executable(&self.target.program.path);
                let (_, held) = self.hold_before_main().map_err(|_| error)?;
                Ok((held, None))
            }
            Err(error) => Err(error),
        }
    }

    /// Why a reset cannot work, if that is plain without trying.
    pub fn objection_to(&self, reset: Reset) -> Option<&'static str> {
        match reset {
            Reset::Restart => None,
            Reset::Back | Reset::Clear => Some("it is not on Android"),
            _ if !self.application.has_runtime => {
                Some("the target is not a dynamically linked x86-64 program")
            }
            Reset::Snapshot if self.settings.mode != Mode::Gui => {
                Some("a driver needs a new process for each run")
            }
            Reset::Fork if self.settings.opens_document() => {
                Some("the name of each document is on the command line")
            }
            _ => None,
        }
    }

    /// Starts the target with all coverage on from the beginning.
    pub fn startup_coverage(&mut self) -> Result<Coverage> {
        let desktop = self.empty_desktop()?;
        if let Some(breakpoints) = self.maps.breakpoints() {
            breakpoints.arm_before_main(&self.world.runtime);
        }
        let launcher = self.launch(&[])?;
        self.await_application(desktop, launcher)?;
        self.clear()?;
        let mut coverage = self.maps.take();
        coverage.add(&self.covered_by_setup);
        Ok(coverage)
    }
}
