//! Runs `LibAFL`'s inputs on a device.

use std::sync::atomic::{AtomicBool, Ordering};

use libafl::executors::{Executor, ExitKind};
use libafl::state::HasExecutions;
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Device, Report, Result};

use super::performance::Performer;
use super::trace::Trace;
use super::{Input, State};
use crate::console;

/// A failure may be the test case's doing, as when it brings the X server down. This many in a row
/// are not.
const MOST_FAILURES: usize = 5;

pub struct DeviceExecutor<'a> {
    pub device: &'a mut dyn Device,
    pub performer: Performer,
    stop: &'a AtomicBool,
    failures: usize,
    /// That of the last run, unless the device failed, or why the campaign cannot go on.
    pub trace: Result<Option<Trace>>,
}

impl<'a> DeviceExecutor<'a> {
    pub fn new(device: &'a mut dyn Device, performer: Performer, stop: &'a AtomicBool) -> Self {
        Self {
            device,
            performer,
            stop,
            failures: 0,
            trace: Ok(None),
        }
    }

    /// Runs a case from its start, without `LibAFL`'s knowing.
    pub fn run(&mut self, case: &TestCase) -> Result<Option<Report>> {
        let report = self.device.run(case);
        self.excuse(report)
    }

    /// Returns nothing for a failure of the device that the campaign can go on from.
    pub fn excuse<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        if result.is_err() {
            self.performer.checkpoints.forget();
        }
        self.failures = if result.is_ok() { 0 } else { self.failures + 1 };
        match result {
            Err(error) if self.failures < MOST_FAILURES && !self.stop.load(Ordering::Relaxed) => {
                console::warning(format_args!(
                    "a run is skipped and the sandbox is rebuilt: {}",
                    error.cause
                ));
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}

impl<EM, Z> Executor<EM, Input, State, Z> for DeviceExecutor<'_> {
    /// A run is judged part by part, so its result is left in [`Self::trace`].
    fn run_target(
        &mut self,
        _: &mut Z,
        state: &mut State,
        _: &mut EM,
        input: &Input,
    ) -> std::result::Result<ExitKind, libafl::Error> {
        *state.executions_mut() += 1;
        let trace = self.performer.perform(self.device, input);
        self.trace = self.excuse(trace);
        Ok(ExitKind::Ok)
    }
}
