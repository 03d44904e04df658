//! Running inputs on a worker's device.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use libafl::HasMetadata;
use libafl::executors::{Executor, ExitKind, HasObservers};
use libafl::state::HasExecutions;
use libafl_bolts::tuples::RefIndexable;
use pixelfuzz_console as console;
use pixelfuzz_explore::heuristics::Heuristic;
use pixelfuzz_harness::screen::Screen;
use pixelfuzz_harness::{Description, Device, InputMode, Mode, Outcome, Result, Run, RunResult};
use pixelfuzz_store::folder::Current;
use pixelfuzz_triage::{SHORT_HANG_TIMEOUT, Triage};

use crate::cutoffs::Suspect;
use crate::error::FuzzError;
use crate::explorer::Explorer;
use crate::input::{ActionInfo, Input};
use crate::observers::Observers;
use crate::state::State;
use crate::stats::Covered;
use crate::target::Target;
use crate::time_limit::TimeLimit;
use crate::trace::{self, Trace};
use crate::worker::Worker;
use crate::{action_runner, cmplog};

/// A failure of the device may be the test case's doing, as when it brings the X server down. This
/// many in a row are not.
const MOST_FAILURES: usize = 5;
/// At most so many inputs go to the device in one call.
const LARGEST_BATCH: usize = 256;
/// Without `-t`, a run in a batch is cut off after this many times the slowest seed's time, unless
/// it has gone anywhere new. afl-fuzz does the same.
const CUTOFF_FACTOR: u32 = 5;
const LEAST_CUTOFF: Duration = Duration::from_millis(20);
/// So many watched comparisons cost about a millisecond.
const OBSERVATIONS_PER_COST: usize = 100;

pub struct DeviceExecutor<'a> {
    pub worker: Rc<Worker<'a>>,
    target: Target,
    /// The build that `-c` names, in which comparisons are watched.
    cmplog: Option<Target>,
    observers: Observers,
    pub explorer: Rc<RefCell<Explorer>>,
    /// The file that shows the running input. In file mode a run is over long before it could be read.
    current: Option<Current>,
    /// How many calls of a device have failed in a row.
    failures: usize,
    batch_size: usize,
    cutoff: Duration,
}

pub fn exit_kind(outcome: Outcome) -> ExitKind {
    match outcome {
        _ if outcome.is_crash() => ExitKind::Crash,
        _ if outcome.is_hang() || outcome == Outcome::CutOff => ExitKind::Timeout,
        _ => ExitKind::Ok,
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
        let campaign = self.worker.campaign;
        let trace = if campaign.plan.is_bytes() {
            self.run_bytes(input)
        } else {
            self.run_actions(input, state.metadata()?)
        };
        let trace = self.tolerate(trace).map_err(FuzzError::from)?;
        if let Some(trace) = &trace {
            campaign.stats().count(&trace.result, trace.skipped);
        }
        let exit = trace.as_ref().map(|trace| exit_kind(trace.result.outcome));
        self.observers.1.0.trace = trace.map(Rc::new);
        Ok(exit.unwrap_or(ExitKind::Ok))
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

impl<'a> DeviceExecutor<'a> {
    pub fn new(
        worker: Rc<Worker<'a>>,
        device: Box<dyn Device>,
        observers: Observers,
        explorer: Rc<RefCell<Explorer>>,
    ) -> Result<Self> {
        let (campaign, plan) = (worker.campaign, worker.campaign.plan);
        let target = |device| Target::new(device, plan.options.heuristics);
        Ok(Self {
            target: target(device),
            cmplog: cmplog::open(campaign)?.map(target),
            observers,
            explorer,
            current: (plan.settings.mode != Mode::File)
                .then(|| campaign.folder.current(worker.index))
                .transpose()?,
            failures: 0,
            batch_size: 1,
            cutoff: plan.settings.timeout.unwrap_or(LEAST_CUTOFF),
            worker,
        })
    }

    pub fn into_device(self) -> Box<dyn Device> {
        self.target.device
    }

    pub fn description(&self) -> &Description {
        self.target.device.description()
    }

    pub fn checkpoints(&self) -> usize {
        self.target.checkpoints.count()
    }

    /// Without measured costs, a run is cut short only to show that it is not a known hang.
    fn time_limit(&self, input: &Input) -> TimeLimit {
        let plan = self.worker.campaign.plan;
        let is_slow = |info: &ActionInfo| {
            2 * Duration::from_millis(info.cost.into())
                > SHORT_HANG_TIMEOUT * plan.settings.slowdown()
        };
        let least = match plan.settings.timeout {
            Some(_) => TimeLimit::Full,
            _ if !plan.options.heuristics.has(Heuristic::Known) => TimeLimit::Full,
            _ if input.origin.is_seed() => TimeLimit::Full,
            _ if plan.measures_costs() && input.known.iter().any(is_slow) => TimeLimit::Full,
            _ if plan.measures_costs() && input.is_adaptable() => TimeLimit::Adaptive,
            _ if self.worker.triage().knows_busy_hang() => TimeLimit::Short,
            _ => TimeLimit::Full,
        };
        least.max(input.time_limit)
    }

    /// A run that is cut off becomes a suspect, unless it is busy in a known hang.
    fn run_actions(&mut self, input: &Input, covered: &Covered) -> Result<Trace> {
        let limit = self.time_limit(input);
        let mut trace = self.trace_actions(input, limit)?;
        let suspicion = if trace.result.outcome == Outcome::CutOff {
            let is_new = covered.would_grow(&trace.last_features());
            (trace.steps.last()).map(|step| (step.kind, is_new, TimeLimit::Short))
        } else if limit < TimeLimit::Full {
            let place = self.worker.triage().new_busy_hang(&trace.result);
            place.map(|place| (place, true, TimeLimit::Full))
        } else {
            None
        };
        if let Some((place, is_new, time_limit)) = suspicion {
            trace.result.outcome = Outcome::CutOff;
            // The walker may avoid the fatal action by now, but never leaves out the last of a case.
            let input = Input {
                is_real: input.is_real,
                time_limit,
                ..trace.start.with_actions(trace.actions())
            };
            let cutoffs = &mut self.explorer.borrow_mut().cutoffs;
            cutoffs.add_suspect(place, Suspect { input, is_new });
        }
        if trace.result.may_have_quit {
            let case = input.case.with_actions(trace.actions());
            trace.second_result = self.with_device(|device| device.run(&case))?;
        }
        Ok(trace)
    }

    fn trace_actions(&mut self, input: &Input, limit: TimeLimit) -> Result<Trace> {
        self.show_current(input)?;
        let (plan, explorer) = (self.worker.campaign.plan, &mut *self.explorer.borrow_mut());
        let short = SHORT_HANG_TIMEOUT * plan.settings.slowdown();
        (self.target.device).set_hang_timeout((limit < TimeLimit::Full).then_some(short));
        let usual = self.worker.campaign.manifest.input_mode();
        let is_real = input.is_real && usual == InputMode::Direct;
        (self.target.device).set_input(if is_real { InputMode::PLAIN } else { usual });
        let current = self.current.as_mut();
        let is_over = &|| {
            plan.options
                .limits
                .reached(&self.worker.campaign.stats())
                .is_some()
        };
        let trace = action_runner::run(
            &mut self.target,
            input,
            limit,
            plan,
            explorer,
            current,
            is_over,
        );
        self.target.device.set_hang_timeout(None);
        self.target.device.set_input(usual);
        trace.inspect(|trace| explorer.record_ending(trace))
    }

    fn run_bytes(&mut self, input: &Input) -> Result<Trace> {
        self.show_current(input)?;
        let began = Instant::now();
        let mut result = self.target.device.run(&input.case)?;
        if input.origin.is_seed() && !result.outcome.is_crash_or_hang() {
            self.cutoff = self.cutoff.max(CUTOFF_FACTOR * began.elapsed());
        }
        result.coverage = result.coverage.in_buckets();
        Ok(Trace::of_whole_run(input, result, began.elapsed()))
    }

    fn show_current(&mut self, input: &Input) -> Result<()> {
        let current = self.current.as_mut();
        current.map_or(Ok(()), |file| file.begin(&input.case))
    }

    /// How many inputs the next call of [`Self::run_batch`] should get.
    pub fn batch_size(&self) -> usize {
        let left = self.worker.campaign.runs_left().try_into();
        self.batch_size.min(left.unwrap_or(usize::MAX)).max(1)
    }

    /// Runs the first few of some inputs of bytes in one call, which is much faster than one by one.
    /// Returns how many are done with, and the traces of those that may have done something new.
    pub fn run_batch(
        &mut self,
        state: &mut State,
        inputs: &[Input],
    ) -> Result<(usize, Vec<Trace>)> {
        self.show_current(&inputs[0])?;
        let documents = inputs.iter().map(|input| input.case.document.clone());
        let documents: Vec<_> = documents.map(Option::unwrap_or_default).collect();
        let cutoff = self.cutoff;
        let Some(batch) = self.with_device(|device| device.run_batch(&documents, cutoff))? else {
            return Ok((inputs.len(), Vec::new()));
        };
        self.worker.campaign.stats().count_runs(batch.runs);
        *state.executions_mut() += batch.runs as u64;
        self.batch_size = match batch.runs {
            _ if self.current.is_some() => 1,
            runs if runs < inputs.len() => runs,
            runs => self.batch_size.max(2 * runs).min(LARGEST_BATCH),
        };
        let trace = |(index, time, result): (usize, _, _)| {
            Trace::of_whole_run(&inputs[index], result, time)
        };
        Ok((batch.runs, batch.notable.into_iter().map(trace).collect()))
    }

    /// Performs the known actions of an input, and has `finish` do the rest. A graphical application
    /// gets less time than makes a hang, unless the input asks for more. Returns the result and the estimated cost.
    pub fn run_with(
        &mut self,
        input: &Input,
        prefers_cmplog: bool,
        finish: impl FnOnce(Box<dyn Run + '_>) -> Result<RunResult>,
    ) -> Result<Option<(RunResult, u32)>> {
        let is_short =
            self.description().capabilities.has_screen && input.time_limit < TimeLimit::Full;
        let timeout = is_short.then_some(SHORT_HANG_TIMEOUT);
        let cmplog = self.cmplog.as_mut().filter(|_| prefers_cmplog);
        let target = cmplog.unwrap_or(&mut self.target);
        target.device.set_hang_timeout(timeout);
        let ran =
            (target.start(input)).and_then(|started| Ok((finish(started.run)?, started.skipped)));
        target.device.set_hang_timeout(None);
        if ran.is_err() {
            target.checkpoints.clear();
        }
        let Some((result, skipped)) = self.count_failure(ran)? else {
            return Ok(None);
        };
        self.worker.campaign.stats().count(&result, skipped);

        let blank = &Screen::default();
        let known = input.known[skipped..].iter().map(|info| info.cost);
        let performed = input.case.actions.iter().take(result.actions);
        let new = performed.skip(input.known.len());
        let new = new.map(|action| trace::cost(action, blank, blank, Duration::ZERO));
        let waited = usize::from(result.outcome.is_hang())
            * SHORT_HANG_TIMEOUT.as_millis().try_into().unwrap_or(0);
        let extra = u32::try_from(waited + result.observations.len() / OBSERVATIONS_PER_COST);
        let cost = trace::RUN_COST + extra.unwrap_or(0) + known.chain(new).sum::<u32>();
        Ok(Some((result, cost)))
    }

    /// Lends the device for work that is no part of the search. Returns nothing if it failed.
    pub fn with_device<T>(
        &mut self,
        work: impl FnOnce(&mut dyn Device) -> Result<T>,
    ) -> Result<Option<T>> {
        let result = work(&mut *self.target.device);
        self.tolerate(result)
    }

    /// Lets triage take in the bugs that have been seen, so that they are saved as pending findings.
    pub fn read_triage_inbox(&mut self) -> Result<()> {
        let mut client = self.worker.triage();
        client.read_inbox(Some(&mut *self.target.device))
    }

    /// Gives triage the device for one step, if it has work and time. Tells whether it had.
    pub fn triage_step(&mut self) -> Result<bool> {
        let mut triage = self.worker.triage();
        let has_worked = triage.step(&mut *self.target.device);
        if triage.triage().is_some_and(Triage::take_device_failure) {
            self.target.checkpoints.clear();
        }
        has_worked
    }

    /// Returns nothing for a failure of the device that the search can go on from.
    fn tolerate<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        if result.is_err() {
            self.target.checkpoints.clear();
        }
        self.count_failure(result)
    }

    fn count_failure<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        let campaign = self.worker.campaign;
        self.failures = if result.is_ok() { 0 } else { self.failures + 1 };
        let can_go_on = self.failures < MOST_FAILURES
            && !campaign.is_stopped()
            && campaign.folder.failure().is_none();
        match result {
            Err(error) if can_go_on => {
                let skipped = if self.description().capabilities.is_local {
                    "a run is skipped and the sandbox is rebuilt"
                } else {
                    "a run is skipped"
                };
                console::warning(format_args!("{skipped}: {}", error.cause));
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}
