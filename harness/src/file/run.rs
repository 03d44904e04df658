//! Running one input.

use std::time::Duration;

use pixelfuzz_instrumentation::process::{self, Pid};
use pixelfuzz_instrumentation::watch::{Focus, Watcher};

use super::FileEngine;
use crate::target::Output;
use crate::{Outcome, Result, RunResult, Stack, Topic};

/// The status with which Rust ends a program whose main thread has panicked.
pub const PANIC_STATUS: i32 = 101;

/// How a run has ended. A child that hangs is still alive.
#[derive(Clone, Copy)]
pub struct Ending {
    pub outcome: Outcome,
    child: Pid,
}

impl FileEngine {
    pub(super) fn limit(&self) -> Duration {
        self.patience.unwrap_or(self.settings.hang_limit())
    }

    /// Runs an input, and tells all about it.
    pub fn run(&mut self, input: &[u8]) -> Result<RunResult> {
        self.streams.take_output()?;
        let ending = self.execute(input, self.limit())?;
        let mut messages = self.streams.messages()?;
        self.stacks.attach(&mut messages, &self.runtime);
        let helper_crash = self.helper_crash();
        let is_in_helper = helper_crash.is_some();
        let stack = helper_crash.map_or_else(|| self.stack_of(ending), |(_, stack)| stack);
        self.conclude(ending)?;
        let output = self.streams.take_output()?;
        let has_panicked = messages.iter().any(|one| one.topic == Topic::Panic);
        Ok(RunResult {
            coverage: self.maps.take().in_buckets(),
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

    fn helper_crash(&mut self) -> Option<(i32, Stack)> {
        let is_sound = self.runtime.fault().is_none();
        is_sound.then(|| self.stacks.of_helper(&self.runtime))?
    }

    /// The same, with what it compares if it comes from a fork server.
    pub fn watch(&mut self, input: &[u8], focus: &Focus) -> Result<RunResult> {
        let Some(server) = &mut self.server else {
            return self.run(input);
        };
        // A persistent child could neither be given the watch nor be rid of it.
        server.channel.retire_child();
        self.watcher
            .choose_checks(&self.runtime, server.process, &self.own_files, focus)?;
        Watcher::arm_child(&self.runtime);
        let report = self.run(input)?;
        self.server
            .iter_mut()
            .for_each(|server| server.channel.retire_child());
        Ok(RunResult {
            observations: self.watcher.take_checks(0),
            ..report
        })
    }

    /// Call it before [`Self::conclude`].
    pub(super) fn stack_of(&mut self, ending: Ending) -> Stack {
        self.stacks
            .of(ending.outcome, ending.child, &self.runtime, &self.maps)
    }

    /// Leaves the coverage in the maps. [`Self::conclude`] must follow.
    pub(super) fn execute(&mut self, input: &[u8], limit: Duration) -> Result<Ending> {
        self.runtime.clear_fault();
        let (child, status) = if let Some(server) = &mut self.server {
            if server.shares_input {
                self.shared_input.set(input);
            } else {
                self.streams.set_input(input)?;
            }
            let child = server.channel.fork()?;
            (child, server.channel.await_child(child, limit)?)
        } else {
            self.prepare_launch()?;
            self.streams.set_input(input)?;
            let streams = self.streams.for_target(false);
            let child = self
                .target
                .launch(&self.sandbox, &self.streams.path, streams, &[])?;
            (child, process::await_end(child, limit)?)
        };
        let fault = self.runtime.fault();
        let fault = fault
            .or_else(|| Some(self.helper_crash()?.0))
            .map(Outcome::Crash);
        let outcome = match (fault, status.map(Outcome::of_status)) {
            (Some(crash), _) => crash,
            (None, None) => Outcome::Busy,
            (None, Some(ended)) => self.settings.judge(ended),
        };
        Ok(Ending {
            outcome,
            child: if status.is_none() { child } else { 0 },
        })
    }

    /// Ends a child that hangs, and undoes what the run has written.
    pub(super) fn conclude(&mut self, ending: Ending) -> Result<()> {
        let Some(server) = &mut self.server else {
            return self.tidy();
        };
        if ending.child != 0 {
            server.channel.abandon(ending.child)?;
        }
        // A persistent child whose own handler has dealt with a fault is not to be trusted.
        if ending.outcome.is_crash() {
            server.channel.retire_child();
        }
        // One that hangs may well have left others behind.
        if server.channel.stopped_child().is_none()
            && (self.sandbox.may_have_changed() || ending.child != 0)
        {
            self.tidy()?;
        }
        Ok(())
    }
}
