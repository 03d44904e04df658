//! Running one input, and judging how it has ended.

use std::time::Duration;

use pixelfuzz_instrumentation::process::Pid;
use pixelfuzz_instrumentation::watch::Watcher;

use super::discovery::discover;
use super::launcher::Launcher;
use crate::instruments::Instruments;
use crate::target::Output;
use crate::{Description, Focus, Outcome, Reset, Result, RunResult, Settings, Stack, Topic};

/// The status with which Rust ends a program whose main thread has panicked.
pub const PANIC_STATUS: i32 = 101;

/// How a run has ended.
#[derive(Clone, Copy)]
pub struct Ending {
    pub outcome: Outcome,
    /// The child, if it is still alive.
    hanging: Option<Pid>,
}

pub struct Executor {
    settings: Settings,
    launcher: Launcher,
    instruments: Instruments,
    hang_timeout: Option<Duration>,
}

impl Executor {
    pub fn new(settings: Settings, launcher: Launcher, instruments: Instruments) -> Self {
        Self {
            settings,
            launcher,
            instruments,
            hang_timeout: None,
        }
    }

    pub fn discover(&mut self) -> Result<Description> {
        discover(&self.settings, &mut self.launcher, &mut self.instruments)
    }

    pub fn set_reset(&mut self, reset: Reset) -> Result<()> {
        self.launcher.set_reset(reset, &mut self.instruments)
    }

    pub fn set_hang_timeout(&mut self, timeout: Option<Duration>) {
        self.hang_timeout = timeout;
    }

    pub fn limit(&self) -> Duration {
        self.hang_timeout.unwrap_or(self.settings.hang_limit())
    }

    pub fn instruments(&mut self) -> &mut Instruments {
        &mut self.instruments
    }

    /// Runs an input, and gathers all that can be told of it.
    pub fn run(&mut self, input: &[u8]) -> Result<RunResult> {
        self.take_output()?;
        let ending = self.execute(input, self.limit())?;
        let mut messages = self.launcher.streams().messages()?;
        self.instruments.attach_stacks(&mut messages);
        let helper_crash = self.helper_crash();
        let is_in_helper = helper_crash.is_some();
        let stack = helper_crash.map_or_else(|| self.stack_of(ending), |(_, stack)| stack);
        self.end_run(ending)?;
        let output = self.take_output()?;
        let has_panicked = messages.iter().any(|one| one.topic == Topic::Panic);
        Ok(RunResult {
            coverage: self.instruments.coverage().take().in_buckets(),
            last_output: Output::last_lines(output.as_bytes()),
            output,
            messages,
            stack,
            is_in_helper,
            ..RunResult::of(match ending.outcome {
                Outcome::Exit(PANIC_STATUS) if has_panicked => Outcome::ErrorExit(PANIC_STATUS),
                outcome => outcome,
            })
        })
    }

    /// Like [`Self::run`], and logs what the target compares if it comes from a fork server.
    pub fn watch(&mut self, input: &[u8], focus: &Focus) -> Result<RunResult> {
        // A persistent child could neither be given the watch nor be rid of it.
        let Some(server) = self.launcher.retire_child() else {
            return self.run(input);
        };
        self.instruments.watch_checks(server, focus)?;
        Watcher::arm_child(self.instruments.runtime());
        let mut result = self.run(input)?;
        self.launcher.retire_child();
        result.observations = self.instruments.watcher().take_checks(0);
        Ok(result)
    }

    /// Runs an input and leaves its coverage in the map. [`Self::end_run`] must follow.
    pub fn execute(&mut self, input: &[u8], limit: Duration) -> Result<Ending> {
        self.instruments.runtime().clear_fault();
        let (child, status) = self.launcher.run(input, limit, &mut self.instruments)?;
        let fault = self.instruments.runtime().fault();
        let outcome = match (fault.or_else(|| Some(self.helper_crash()?.0)), status) {
            (Some(signal), _) => Outcome::Crash(signal),
            (None, None) => Outcome::Busy,
            (None, Some(status)) => self.settings.judge(Outcome::of_status(status)),
        };
        let hanging = status.is_none().then_some(child);
        Ok(Ending { outcome, hanging })
    }

    fn helper_crash(&mut self) -> Option<(i32, Stack)> {
        let has_no_fault = self.instruments.runtime().fault().is_none();
        has_no_fault.then(|| self.instruments.helper_crash())?
    }

    /// Call it before [`Self::end_run`].
    pub fn stack_of(&mut self, ending: Ending) -> Stack {
        let child = ending.hanging.unwrap_or(0);
        self.instruments.stack_of(ending.outcome, child)
    }

    pub fn end_run(&mut self, ending: Ending) -> Result<()> {
        self.launcher.end_run(ending.outcome, ending.hanging)
    }

    pub fn take_output(&self) -> Result<String> {
        Ok(self.launcher.streams().take_output()?)
    }

    pub fn clean_up(&mut self) -> Result<()> {
        self.launcher.clean_up()
    }
}
