//! Runs in which the user's own program works the GUI.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::time::{Duration, Instant};

use pixelfuzz_instrumentation::process::{self, Life, Pid};

use super::engine::Engine;
use super::session::Session;
use super::world::{Unrest, World};
use crate::sandbox::{HOME, Launch, Sandbox, Streams};
use crate::target::Output;
use crate::{Driver, Error, Outcome, Result};

/// Without `-t`, a driver may take this long.
const LIMIT: Duration = Duration::from_mins(1);
const TICK: Duration = Duration::from_millis(5);

impl Engine {
    /// A driver is on the real clock and has no coverage, so it gets none of our libraries.
    fn driver_environment(&self) -> BTreeMap<OsString, OsString> {
        let mut all = self.target.environment.clone();
        all.retain(|name, _| {
            name != "LD_PRELOAD" && !name.as_encoded_bytes().starts_with(b"__AFL")
        });
        all.insert(Driver::INPUT_VARIABLE.into(), self.document_path().into());
        // `pip install --user` has put its packages in the real home.
        let packages = std::env::home_dir().unwrap_or_default().join(".local");
        all.entry("PYTHONUSERBASE".into())
            .or_insert(packages.into());
        all
    }

    fn launch_driver(&self, driver: &Driver, output: &Output) -> Result<Pid> {
        let input = &self.documents.current.bytes;
        Sandbox::put(&self.document_path(), input)?;
        // The working directory may be one that nobody can write.
        let _ = Sandbox::put(
            &Path::new(&self.settings.directory).join(Driver::INPUT_NAME),
            input,
        );
        // Python's Xlib insists on this file.
        Sandbox::put(&Sandbox::own_path(HOME).join(".Xauthority"), &[])?;
        let launch = Launch {
            command: &driver.command(),
            directory: &self.settings.directory,
            environment: &self.driver_environment(),
            streams: Streams::to(output.writer()),
            descriptors: &[],
            memory: None,
            is_trusted: false,
        };
        self.sandbox.launch(&launch).map_err(|error| {
            Error::new(format!(
                "the driver {} cannot be started in the sandbox: {error}",
                driver.program.display()
            ))
            .cure("Check that the interpreter in its first line exists.")
        })
    }
}

impl Session {
    /// Returns when the driver or the application has ended.
    pub fn drive(&mut self, engine: &mut Engine, driver: &Driver) -> Result<()> {
        if self.outcome.is_some() {
            return Ok(());
        }
        self.desktop.announce_active_window()?;
        self.desktop.flush()?;
        let mut output = Output::new()?;
        let process = engine.launch_driver(driver, &output)?;
        let deadline = Instant::now() + engine.settings.timeout.unwrap_or(LIMIT);
        self.attempt(engine, |session, world| {
            session.attend(world, process, &mut output, deadline)
        })?;
        let status = match process::life(process) {
            Life::Ended(status) => Outcome::of_status(status),
            _ => Outcome::Exit(0),
        };
        process::kill(process);
        // One whose application has gone is bound to fail.
        if status != Outcome::Exit(0) && self.outcome.is_none() {
            let output = output.take();
            let last = output
                .lines()
                .rfind(|line| !line.trim().is_empty())
                .unwrap_or("it printed nothing");
            self.past
                .remarks
                .push(format!("the driver ended in {status}: {last}"));
        }
        Ok(())
    }

    fn attend(
        &mut self,
        world: &mut World,
        driver: Pid,
        output: &mut Output,
        deadline: Instant,
    ) -> std::result::Result<(), Unrest> {
        while [driver, self.application].map(process::life) == [Life::Running; 2] {
            if Instant::now() >= deadline {
                return Err(Unrest::Busy);
            }
            std::thread::sleep(TICK);
            output.drain();
            world.output.drain();
            world.check_bounds()?;
            if self.desktop.manage()? {
                self.desktop.announce_active_window()?;
                self.desktop.flush()?;
            }
        }
        Ok(())
    }
}
