//! Finding out what the target is, and starting its fork server.

use std::time::{Duration, Instant};

use pixelfuzz_instrumentation::process::{self, Life, Pid};
use pixelfuzz_instrumentation::{Executable, ForkServer, Greeting};

use super::{FileEngine, Forking, Server};
use crate::sandbox::Sandbox;
use crate::target::{Modules, Stacks};
use crate::{CoverageMode, Description, Error, Outcome, Reset, Result};

/// The time that a fork server has to come up, unless `-t` allows more. A deferred one may have much to do.
const START_LIMIT: Duration = Duration::from_secs(20);

impl FileEngine {
    pub fn discover(&mut self) -> Result<Description> {
        let mut path = self.target.program.path.clone();
        let is_script = Executable::inspect(&Sandbox::outside_path(&path))?
            .architecture
            .is_none();
        if is_script && matches!(self.settings.coverage, None | Some(CoverageMode::Afl)) {
            // It may be a wrapper around an AFL++ build.
            self.forking = Forking::Afl;
            if let Ok((_, _, process)) = self.start_server() {
                path = self.target.executable_of(process)?;
            }
        }
        self.runtime.set_executable(&path);
        if let Some(emulator) = &mut self.target.program.emulator {
            emulator.cover(std::slice::from_ref(&path), &mut self.maps);
        }
        let modules = Modules::find(path.clone(), &[], None)?;
        let (has_runtime, wants_afl) = (
            modules.executable.takes_preload,
            modules.wants_afl(&self.settings),
        );
        self.forking = match &self.target.program.emulator {
            Some(emulator) if emulator.is_afl() => Forking::Afl,
            None if wants_afl => Forking::Afl,
            _ if has_runtime => Forking::Runtime,
            _ => Forking::Nobody,
        };
        self.switches.clone_from(&modules.executable.afl_switches);
        let (greeting, process) = match (self.forking != Forking::Nobody)
            .then(|| self.start_server())
        {
            Some(Ok((channel, greeting, process))) => (Some(greeting), Some((channel, process))),
            Some(Err(error)) if wants_afl => return Err(modules.explain_lack_of_afl(&error)),
            Some(Err(error)) => return Err(error),
            None => (None, None),
        };
        let modules = Modules::find(
            path,
            &self.settings.cover,
            process.as_ref().map(|(_, process)| *process),
        )?;
        drop(process);

        let afl_size = greeting
            .as_ref()
            .filter(|_| wants_afl)
            .map(|greeting| greeting.map_size);
        let runtime = has_runtime.then_some(&self.runtime);
        let mut description = modules.cover(
            &self.settings,
            afl_size,
            runtime,
            &mut self.target,
            &mut self.maps,
        )?;
        self.stacks = Stacks::new(&modules.files, has_runtime, &self.settings);
        description.capabilities.has_screen = false;
        description.capabilities.can_watch = has_runtime && self.target.program.emulator.is_none();
        self.own_files = modules.files;
        description.tokens = greeting.map(|greeting| greeting.tokens).unwrap_or_default();
        if self.forking != Forking::Nobody {
            description.resets.insert(0, Reset::Fork);
        }
        if wants_afl {
            let traits = [
                ("__AFL_PERSISTENT", ", persistent"),
                ("__AFL_DEFER_FORKSRV", ", deferred"),
            ];
            let words = traits
                .into_iter()
                .filter(|(name, _)| self.switches.contains(name));
            description
                .coverage_note
                .extend(words.map(|(_, word)| word));
        }
        self.set_reset(Reset::Restart).map(|()| description)
    }

    pub fn set_reset(&mut self, reset: Reset) -> Result<()> {
        self.server = None;
        self.runtime.forget_fork_server();
        self.tidy()?;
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
        let (channel, greeting, process) = self.start_server()?;
        self.runtime.follow_fork_server(process)?;
        self.maps.take();
        self.server = Some(Server {
            channel,
            shares_input: greeting.shares_input,
            process,
            processes: process::others(),
            files: self.sandbox.commit(&[])?,
        });
        Ok(())
    }

    /// Makes ready for a new process.
    pub(super) fn prepare_launch(&mut self) -> Result<()> {
        self.tidy()?;
        self.runtime.expect_application();
        if let Some(breakpoints) = self.maps.breakpoints() {
            breakpoints.arm_before_main(&self.runtime);
        }
        Ok(())
    }

    /// Returns the way to the server, its greeting, and its process.
    fn start_server(&mut self) -> Result<(ForkServer, Greeting, Pid)> {
        self.prepare_launch()?;
        self.streams.set_input(&[])?;
        let usual = self.target.environment.clone();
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
        self.target.environment = usual;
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
