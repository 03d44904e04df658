//! Runs `LibAFL`'s inputs on a device.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};

use libafl::executors::{Executor, ExitKind, HasObservers};
use libafl::observers::{
    CanTrack, ExplicitTracking, HitcountsMapObserver, MapObserver, Observer, StdMapObserver,
};
use libafl::state::HasExecutions;
use libafl_bolts::Named;
use libafl_bolts::tuples::{RefIndexable, tuple_list, tuple_list_type};
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Device, Error, Outcome, Report, Result};
use serde::{Deserialize, Serialize};

use super::{Input, State};
use crate::console;
use crate::target::{self, Wishes};

/// A failure may be the test case's doing, as when it brings the X server down. This many in a row
/// are not.
const MOST_FAILURES: usize = 5;

pub type CoverageObserver =
    ExplicitTracking<HitcountsMapObserver<StdMapObserver<'static, u8, false>>, true, false>;
pub type Observers = tuple_list_type!(CoverageObserver, RunObserver);

/// Holds the report of the last run, or none if the device failed.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct RunObserver(pub Option<Report>);

impl Observer<Input, State> for RunObserver {}

impl Named for RunObserver {
    fn name(&self) -> &Cow<'static, str> {
        &Cow::Borrowed("run")
    }
}

/// The report of the last run, unless the device failed.
pub fn report((_, (last, ())): &Observers) -> Option<&Report> {
    last.0.as_ref()
}

pub struct DeviceExecutor<'a> {
    device: &'a mut dyn Device,
    shortcuts: Wishes,
    stop: &'a AtomicBool,
    pub observers: Observers,
    failures: usize,
    /// Why the campaign cannot go on.
    pub fatal: Option<Error>,
}

impl<'a> DeviceExecutor<'a> {
    pub fn new(device: &'a mut dyn Device, shortcuts: Wishes, stop: &'a AtomicBool) -> Self {
        // The extra entry is set in every run. LibAFL's schedules cannot weigh a case that covers nothing.
        let map = StdMapObserver::owned("coverage", vec![0; device.description().map_size + 1]);
        let observers = tuple_list!(
            HitcountsMapObserver::new(map).track_indices(),
            RunObserver::default()
        );
        Self {
            device,
            shortcuts,
            stop,
            observers,
            failures: 0,
            fatal: None,
        }
    }

    pub fn report(&self) -> Option<&Report> {
        report(&self.observers)
    }

    /// Whether a finding is one without any shortcut too. The self-check's few probes cannot rule out
    /// that a copy behaves differently, and a hang may have been the machine's.
    pub fn confirms(&mut self, case: &TestCase) -> Result<bool> {
        target::obey(self.device, Wishes::default())?;
        let report = self.run(case)?;
        target::obey(self.device, self.shortcuts)?;
        Ok(report.is_some_and(|report| report.outcome.is_finding()))
    }

    /// Runs a case without `LibAFL`'s knowing.
    pub fn run(&mut self, case: &TestCase) -> Result<Option<Report>> {
        match self.device.run(case) {
            Ok(report) => {
                self.failures = 0;
                Ok(Some(report))
            }
            Err(error)
                if self.failures + 1 == MOST_FAILURES || self.stop.load(Ordering::Relaxed) =>
            {
                Err(error)
            }
            Err(error) => {
                self.failures += 1;
                console::warning(format_args!(
                    "a run is skipped and the sandbox is rebuilt: {}",
                    error.cause
                ));
                Ok(None)
            }
        }
    }
}

impl<EM, Z> Executor<EM, Input, State, Z> for DeviceExecutor<'_> {
    fn run_target(
        &mut self,
        _: &mut Z,
        state: &mut State,
        _: &mut EM,
        input: &Input,
    ) -> std::result::Result<ExitKind, libafl::Error> {
        *state.executions_mut() += 1;
        let report = self.run(&input.case).unwrap_or_else(|error| {
            self.fatal = Some(error);
            None
        });
        let (map, (last, ())) = &mut self.observers;
        let map = map.as_mut();
        for (index, count) in report.iter().flat_map(|report| &report.coverage.0) {
            map.set(*index as usize, *count);
        }
        map.set(map.usable_count() - 1, 1);
        last.0 = report;
        Ok(match last.0.as_ref().map(|report| report.outcome) {
            Some(Outcome::Crash(_)) => ExitKind::Crash,
            Some(Outcome::Busy | Outcome::Deadlock) => ExitKind::Timeout,
            Some(Outcome::Ok | Outcome::Exit(_)) | None => ExitKind::Ok,
        })
    }
}

impl HasObservers for DeviceExecutor<'_> {
    type Observers = Observers;

    fn observers(&self) -> RefIndexable<&Observers, Observers> {
        RefIndexable::from(&self.observers)
    }

    fn observers_mut(&mut self) -> RefIndexable<&mut Observers, Observers> {
        RefIndexable::from(&mut self.observers)
    }
}
