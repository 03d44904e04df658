//! Runs in which the user's own program works the GUI.

use std::path::Path;
use std::time::{Duration, Instant};

use pixelfuzz_instrumentation::process::{self, Life, Pid};

use super::clock_driver::NotIdle;
use super::context::Context;
use super::execution::Execution;
use crate::sandbox::paths::{HOME, own_path};
use crate::sandbox::{Launch, Streams, inputs};
use crate::target::Output;
use crate::{Driver, Error, Outcome, Result};

/// Without `-t`, a driver may take this long.
const LIMIT: Duration = Duration::from_mins(1);
const TICK: Duration = Duration::from_millis(5);

/// Returns when the driver or the application has ended.
pub fn drive(execution: &mut Execution, driver: &Driver) -> Result<()> {
    if execution.is_over() {
        return Ok(());
    }
    execution.desktop().announce_active_window()?;
    let (mut output, application) = (Output::new()?, execution.application());
    let process = launch(execution.context, driver, &output)?;
    let deadline = Instant::now() + execution.context.settings.timeout.unwrap_or(LIMIT);
    execution.attempt(|clock, desktop| {
        while [process, application].map(process::life) == [Life::Running; 2] {
            if Instant::now() >= deadline {
                return Err(NotIdle::Busy);
            }
            std::thread::sleep(TICK);
            output.drain();
            clock.output().drain();
            clock.check_limits()?;
            if desktop.handle_events()? {
                desktop.announce_active_window()?;
            }
        }
        Ok(())
    })?;
    let status = match process::life(process) {
        Life::Ended(status) => Outcome::of_status(status),
        _ => Outcome::Exit(0),
    };
    process::kill(process);
    // A driver whose application has gone is bound to fail.
    if status != Outcome::Exit(0) && !execution.is_over() {
        let output = output.take();
        let last = output.lines().rfind(|line| !line.trim().is_empty());
        let last = last.unwrap_or("it printed nothing");
        let remarks = &mut execution.progress.remarks;
        remarks.push(format!("the driver ended in {status}: {last}"));
    }
    Ok(())
}

fn launch(context: &mut Context, driver: &Driver, output: &Output) -> Result<Pid> {
    let (path, input) = (context.document_path(), &context.document.bytes);
    let directory = &context.settings.directory;
    inputs::put(&path, input)?;
    // The working directory may be one that nobody can write.
    let _ = inputs::put(&Path::new(directory).join(Driver::INPUT_NAME), input);
    // Python's Xlib insists on this file.
    inputs::put(&own_path(HOME).join(".Xauthority"), &[])?;

    // A driver is on the real clock and has no coverage, so it gets none of our libraries.
    let mut environment = context.target.environment().clone();
    environment
        .retain(|name, _| name != "LD_PRELOAD" && !name.as_encoded_bytes().starts_with(b"__AFL"));
    environment.insert(Driver::INPUT_VARIABLE.into(), path.into());
    // `pip install --user` has put its packages in the real home.
    let packages = std::env::home_dir().unwrap_or_default().join(".local");
    let user_base = environment.entry("PYTHONUSERBASE".into());
    user_base.or_insert(packages.into());

    let (command, streams) = (driver.command(), Streams::to(output.writer()));
    let launch = Launch::new(&command, directory, &environment, streams);
    context
        .snapshots
        .sandbox()
        .launch(&launch)
        .map_err(|error| {
            let name = driver.program.display();
            Error::new(format!(
                "the driver {name} cannot be started in the sandbox: {error}"
            ))
            .cure("Check that the interpreter in its first line exists.")
        })
}
