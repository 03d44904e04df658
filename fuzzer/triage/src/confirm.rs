//! Replaying a bug in new processes on the real clock, with none of the search's shortcuts, and
//! with no breakpoint or other patch that could be what it dies of.

use std::time::{Duration, Instant};

use pixelfuzz_harness::case::{Action, TestCase};
use pixelfuzz_harness::{
    Clock, CoverageMode, Device, HANG_TIMEOUT, Outcome, Result, RunResult, Settings,
    retry_on_disconnect,
};

use super::tour::StepView;
use super::{Bug, Classifier};
use crate::findings::{POISON, Replays};

/// A bug is confirmed by this many of three replays.
const NEEDED: u32 = 2;
/// A main loop that is silent for so many times the limit for a hang is frozen, and not at slow work.
const FROZEN: u32 = 3;
/// The first start on the real clock waits three seconds for further windows.
const OPENING: Duration = Duration::from_secs(5);
/// Later ones do not, but the virtual clock always does, and the application's timers may need that.
const REST_OF_START: Action = Action::Wait(3000);

/// Starts the target with other settings.
pub type Opener<'a> = &'a (dyn Fn(Settings) -> Result<Box<dyn Device + Send>> + Sync);

/// The replays of one script so far.
#[derive(Default)]
pub struct Tally {
    pub replays: Replays,
    /// The best that one of them has shown, and that run's output.
    pub seen: Option<(Bug, String)>,
    /// Whether a hang came to an end when it was given time.
    pub has_recovered: bool,
    /// Whether it is known not to.
    pub is_frozen: bool,
}

impl Tally {
    /// Whether the bug is confirmed, once that is known. Only a crash is worth a replay to spare.
    pub fn verdict(&self, bug: &Bug) -> Option<bool> {
        let Replays { reproduced, total } = self.replays;
        if self.has_recovered || total - reproduced >= NEEDED {
            return Some(false);
        }
        (reproduced >= NEEDED && (total > NEEDED || !bug.outcome.is_crash())).then_some(true)
    }
}

pub struct Witness<'a> {
    open: Opener<'a>,
    /// Those of the campaign, without coverage.
    settings: Settings,
    device: Option<Box<dyn Device + Send>>,
    /// What the last start took.
    start: Duration,
    /// The actions of the set-up script, which other runs do not show, once they have been looked at.
    pub setup: Vec<StepView>,
}

impl<'a> Witness<'a> {
    /// Only a target that `is_foreign` stays under QEMU.
    pub fn new(open: Opener<'a>, settings: Settings, is_foreign: bool) -> Self {
        let coverage = if is_foreign {
            CoverageMode::Qemu
        } else {
            CoverageMode::None
        };
        Self {
            open,
            settings: Settings {
                coverage: Some(coverage),
                cover: Vec::new(),
                ..settings
            },
            device: None,
            start: Duration::from_secs(2),
            setup: Vec::new(),
        }
    }

    /// A main loop that is silent for this long is not at slow work.
    pub fn frozen_after(&self) -> Duration {
        let limit = self.settings.hang_limit();
        (FROZEN * limit)
            .clamp(HANG_TIMEOUT, FROZEN * HANG_TIMEOUT)
            .max(limit)
    }

    /// A hang gets time to end, until a run has shown that it is no slow work.
    pub fn patience(&self, bug: &Bug, tally: &Tally) -> Duration {
        if bug.outcome.is_hang() && !tally.is_frozen {
            self.frozen_after()
        } else {
            HANG_TIMEOUT.max(self.settings.hang_limit())
        }
    }

    /// What comes before the actions. It is dear, so it is left out until a replay has failed.
    fn prelude(&self, actions: &[Action], tally: &Tally) -> Option<&'static Action> {
        let has_failed = tally.replays.reproduced < tally.replays.total;
        (has_failed && self.settings.clock == Clock::Virtual && !actions.is_empty())
            .then_some(&REST_OF_START)
    }

    /// What the next replay of these actions takes if the application needs no time.
    fn pauses(&self, actions: &[Action], tally: &Tally) -> Duration {
        let pause = |action: &Action| match action {
            Action::Wait(milliseconds) => Duration::from_millis((*milliseconds).into()),
            _ => Duration::ZERO,
        };
        let paced = (self.prelude(actions, tally).into_iter().chain(actions))
            .map(|action| self.settings.pace + pause(action));
        paced.sum::<Duration>() + self.settings.settle
    }

    /// What the next replay is likely to take.
    pub fn estimate(&self, bug: &Bug, actions: &[Action], tally: &Tally) -> Duration {
        let opening = self.device.as_ref().map_or(OPENING, |_| Duration::ZERO);
        let hang = bug.outcome.is_hang().then(|| self.patience(bug, tally));
        opening + self.start + self.pauses(actions, tally) + hang.unwrap_or_default()
    }

    /// Adds a replay to the tally, also if it fails.
    pub fn replay(
        &mut self,
        classifier: &mut Classifier,
        bug: &Bug,
        case: &TestCase,
        tally: &mut Tally,
    ) -> Result<()> {
        let (prelude, patience, slow) = (
            self.prelude(&case.actions, tally),
            self.patience(bug, tally),
            self.pauses(&case.actions, tally) + self.settings.hang_limit() / 2,
        );
        tally.replays.total += 1;
        let actions: Vec<_> = prelude.into_iter().chain(&case.actions).cloned().collect();
        let (report, time) = self.run(&case.with_actions(actions), patience, bug.outcome)?;
        if let Some(seen) = classifier.find_alike(bug, &report) {
            tally.replays.reproduced += 1;
            tally.is_frozen = true;
            if tally.seen.is_none() || bug.is(&seen) {
                tally.seen = Some((seen, report.output));
            }
        } else if bug.outcome.is_hang() && bug.outcome != Outcome::NotResponding && !tally.is_frozen
        {
            tally.has_recovered = time > slow;
        }
        Ok(())
    }

    /// One run for a bug with this outcome. Returns its report, and the time that it took once started.
    fn run(
        &mut self,
        case: &TestCase,
        patience: Duration,
        outcome: Outcome,
    ) -> Result<(RunResult, Duration)> {
        let device = match self.device.take() {
            Some(device) => device,
            None => (self.open)(Settings {
                clock: Clock::Real,
                ..self.settings.clone()
            })?,
        };
        let (device, mut began) = (self.device.insert(device), Instant::now());
        device.set_hang_timeout(Some(patience));
        // An injection shows only through the patches that follow a probe, and ends no run.
        device.set_probes(matches!(outcome, Outcome::Injection(_)));
        let looks =
            matches!(outcome, Outcome::ErrorExit(_)) && device.description().toolkit.is_some();
        let report = retry_on_disconnect(&mut **device, |device| {
            let opened = Instant::now();
            let run = device.start_for(case)?;
            (self.start, began) = (opened.elapsed(), Instant::now());
            run.perform(&case.actions, looks)
        })?;
        Ok((report, began.elapsed()))
    }

    /// One run that gives a script every chance.
    pub fn run_once(&mut self, case: &TestCase, outcome: Outcome) -> Result<RunResult> {
        let prelude = (self.settings.clock == Clock::Virtual && !case.actions.is_empty())
            .then_some(REST_OF_START);
        let actions = prelude.into_iter().chain(case.actions.clone()).collect();
        let patience = HANG_TIMEOUT.max(self.settings.hang_limit());
        Ok(self.run(&case.with_actions(actions), patience, outcome)?.0)
    }

    /// Whether a case also crashes, in whatever way, when no memory holds what it last held.
    pub fn crashes_with_poison(&self, case: &TestCase) -> Result<bool> {
        let mut settings = self.settings.clone();
        let poison = POISON.map(|(name, value)| (name.into(), value.into()));
        settings.environment.extend(poison);
        let mut device = (self.open)(settings)?;
        device.set_probes(false);
        Ok(device.run(case)?.outcome.is_crash())
    }

    /// Starts the target without its set-up, so that this can be looked at like any case.
    pub fn open_without_setup(&self) -> Result<Box<dyn Device + Send>> {
        (self.open)(Settings {
            setup: Vec::new(),
            avoid: Vec::new(),
            ..self.settings.clone()
        })
    }
}
