//! Runs `LibAFL`'s inputs on a device.

use libafl::executors::{Executor, ExitKind};
use libafl::state::HasExecutions;
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Device, Result, RunResult};

use super::performance::Performer;
use super::trace::Trace;
use super::{Input, State};
use crate::Campaign;
use crate::worker::Failures;

pub struct DeviceExecutor<'a> {
    pub device: &'a mut dyn Device,
    pub performer: Performer,
    campaign: &'a Campaign<'a>,
    pub failures: Failures,
    /// That of the last run, unless the device failed, or why the campaign cannot go on.
    pub trace: Result<Option<Trace>>,
}

impl<'a> DeviceExecutor<'a> {
    pub fn new(
        device: &'a mut dyn Device,
        performer: Performer,
        campaign: &'a Campaign<'a>,
    ) -> Self {
        Self {
            device,
            performer,
            campaign,
            failures: Failures::default(),
            trace: Ok(None),
        }
    }

    /// Runs a case from its start, without `LibAFL`'s knowing.
    pub fn run(&mut self, case: &TestCase) -> Result<Option<RunResult>> {
        let report = self.device.run(case);
        self.excuse(report)
    }

    /// Returns nothing for a failure of the device that the campaign can go on from.
    pub fn excuse<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        if result.is_err() {
            self.performer.checkpoints.forget();
        }
        self.failures.excuse(result, self.campaign)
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
