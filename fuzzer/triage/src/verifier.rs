//! Verifying a bug: replaying it in new processes on the real clock, with none of the search's
//! shortcuts, and then checking that it does not depend on how alike those replays are.

use std::time::{Duration, Instant};

use pixelfuzz_harness::case::{Action, TestCase};
use pixelfuzz_harness::{
    Clock, Device, HANG_TIMEOUT, Outcome, Result, RunResult, retry_on_disconnect,
};
use pixelfuzz_store::finding::{Flakiness, Replays};

use crate::bug::{Bug, BugClass};
use crate::classifier::{Classifier, Tolerance};
use crate::launcher::Launcher;
use crate::replay::{Event, Finish, replay};
use crate::timing;

/// With these variables, freed memory is overwritten at once, and new memory holds nothing from before.
pub const POISON: [(&str, &str); 2] = [
    (
        "GLIBC_TUNABLES",
        "glibc.malloc.tcache_count=0:glibc.malloc.perturb=165",
    ),
    ("G_SLICE", "always-malloc"),
];

/// A bug is confirmed by this many of three replays.
const NEEDED: u32 = 2;
/// A main loop that is silent for this many times the hang limit is frozen, and not just slow.
const FREEZE_FACTOR: u32 = 3;
/// What the first start on the real clock takes. It waits three seconds for further windows.
const FIRST_START: Duration = Duration::from_secs(5);
/// Later starts skip that wait. The virtual clock never does, so the application's timers may need it.
const STARTUP_WAIT: Action = Action::Wait(3000);

/// What the replays of one script have shown so far.
#[derive(Default)]
pub struct Evidence {
    pub replays: Replays,
    /// The closest match for the bug that a replay has shown, and that run's output.
    pub seen: Option<(Box<Bug>, String)>,
    /// Whether a hang has come to an end when it was given time.
    pub has_recovered: bool,
    /// Whether a hang is known not to end.
    pub is_frozen: bool,
    /// Whether a message has failed to show without the settling time.
    pub needs_settling: bool,
}

impl Evidence {
    /// Whether the bug has reproduced, once that is decided. Only a crash gets its third replay
    /// after two have shown it.
    pub fn verdict(&self, bug: &Bug) -> Option<bool> {
        let Replays { reproduced, total } = self.replays;
        if self.has_recovered || total - reproduced >= NEEDED {
            return Some(false);
        }
        let is_crash = bug.outcome().is_some_and(Outcome::is_crash);
        (reproduced >= NEEDED && (total > NEEDED || !is_crash)).then_some(true)
    }

    /// The wait at the start is expensive, so it is left out until a replay has failed.
    fn has_failed_replay(&self) -> bool {
        self.replays.reproduced < self.replays.total
    }
}

pub struct Verifier<'a> {
    launcher: Launcher<'a>,
    /// The device on the real clock, which is opened for the first replay.
    device: Option<Box<dyn Device + Send>>,
    /// The one whose freed memory is overwritten.
    poisoned: Option<Box<dyn Device + Send>>,
    last_start_time: Duration,
}

impl<'a> Verifier<'a> {
    pub fn new(launcher: Launcher<'a>) -> Self {
        Self {
            launcher,
            device: None,
            poisoned: None,
            last_start_time: Duration::from_secs(2),
        }
    }

    /// A main loop that is silent for this long is frozen, and not just slow.
    pub fn freeze_timeout(&self) -> Duration {
        let limit = self.launcher.settings().hang_limit();
        (FREEZE_FACTOR * limit)
            .clamp(HANG_TIMEOUT, FREEZE_FACTOR * HANG_TIMEOUT)
            .max(limit)
    }

    fn usual_timeout(&self) -> Duration {
        HANG_TIMEOUT.max(self.launcher.settings().hang_limit())
    }

    /// A hang gets time to end, until a run has shown that it is frozen.
    fn hang_timeout(&self, bug: &Bug, evidence: &Evidence) -> Duration {
        if bug.is_hang() && !evidence.is_frozen {
            self.freeze_timeout()
        } else {
            self.usual_timeout()
        }
    }

    /// The actions to replay for a case, which may start with [`STARTUP_WAIT`].
    fn actions_for(&self, case: &TestCase, waits: bool) -> Vec<Action> {
        let waits =
            waits && self.launcher.settings().clock == Clock::Virtual && !case.actions.is_empty();
        [waits.then_some(STARTUP_WAIT).as_slice(), &case.actions].concat()
    }

    /// How long these actions take if the application needs no time.
    fn pauses(&self, actions: &[Action]) -> Duration {
        let settings = self.launcher.settings();
        let pause = |action: &Action| match action {
            Action::Wait(milliseconds) => {
                settings.pace + Duration::from_millis((*milliseconds).into())
            }
            _ => settings.pace,
        };
        actions.iter().map(pause).sum::<Duration>() + settings.settle
    }

    /// How long the next replay is likely to take.
    pub fn estimate(&self, bug: &Bug, case: &TestCase, evidence: &Evidence) -> Duration {
        let opening = self.device.as_ref().map_or(FIRST_START, |_| Duration::ZERO);
        let pauses = self.pauses(&self.actions_for(case, evidence.has_failed_replay()));
        let hang = bug.is_hang().then(|| self.hang_timeout(bug, evidence));
        opening + self.last_start_time + pauses + hang.unwrap_or_default()
    }

    /// How long the replays that confirm a bug are likely to take, once its case has at most a few actions.
    pub fn estimate_verdict(&self, bug: &Bug, case: &TestCase) -> Duration {
        let case = case.with_actions(Vec::new());
        let estimate = |is_frozen| {
            self.estimate(
                bug,
                &case,
                &Evidence {
                    is_frozen,
                    ..Evidence::default()
                },
            )
        };
        estimate(false) + estimate(true)
    }

    /// Replays a case once, and adds that to the evidence. An error counts as a failed replay.
    pub fn verify(
        &mut self,
        classifier: &mut Classifier,
        bug: &Bug,
        case: &TestCase,
        evidence: &mut Evidence,
    ) -> Result<()> {
        let case = case.with_actions(self.actions_for(case, evidence.has_failed_replay()));
        // Most messages come at once, and the settling time would be most of their replay.
        let is_quick = bug.class == BugClass::Logged && !evidence.needs_settling;
        let finish = if is_quick {
            Finish::AtOnce
        } else {
            Finish::Settled
        };
        evidence.replays.total += 1;
        let timeout = self.hang_timeout(bug, evidence);
        let (result, time) = self.run(&case, timeout, bug.class, finish)?;
        if let Some(seen) = classifier.find(bug, &result, Tolerance::Loose) {
            evidence.replays.reproduced += 1;
            evidence.is_frozen = true;
            if evidence.seen.is_none() || bug.is_same(&seen) {
                evidence.seen = Some((Box::new(seen), result.output));
            }
        } else if is_quick {
            (evidence.needs_settling, evidence.replays.total) = (true, evidence.replays.total - 1);
        } else if bug.is_hang()
            && bug.outcome() != Some(Outcome::NotResponding)
            && !evidence.is_frozen
        {
            let slow = self.pauses(&case.actions) + self.launcher.settings().hang_limit() / 2;
            evidence.has_recovered = time > slow;
        }
        Ok(())
    }

    /// One replay, with the wait at the start, of a case that has just ended in `outcome`.
    pub fn run_once(&mut self, case: &TestCase, outcome: Outcome) -> Result<RunResult> {
        let case = case.with_actions(self.actions_for(case, true));
        let (result, _) = self.run(
            &case,
            self.usual_timeout(),
            BugClass::Ending(outcome),
            Finish::Settled,
        )?;
        Ok(result)
    }

    /// Returns the result of a run, and the time that it took once the target had started.
    fn run(
        &mut self,
        case: &TestCase,
        hang_timeout: Duration,
        class: BugClass,
        finish: Finish,
    ) -> Result<(RunResult, Duration)> {
        let open = || self.launcher.open(|settings| settings.clock = Clock::Real);
        let device = self.device.take().map_or_else(open, Ok)?;
        let device = self.device.insert(device);
        device.set_hang_timeout(Some(hang_timeout));
        // An injection shows only through the patches that follow a probe. No other bug may rely on those.
        device.set_probes(matches!(class, BugClass::Injection(_)));
        // The device tells an exit with an error from a quit by the widget that was clicked.
        let reads_screen = matches!(class, BugClass::Ending(Outcome::ErrorExit(_)))
            && device.description().toolkit.is_some();
        retry_on_disconnect(&mut **device as &mut dyn Device, |device| {
            let began = Instant::now();
            let result = replay(device, case, finish, |run, event| {
                match event {
                    Event::Start => self.last_start_time = began.elapsed(),
                    Event::Before(_) if reads_screen => drop(run.screen()?),
                    _ => {}
                }
                Ok(())
            })?;
            Ok((result, began.elapsed().saturating_sub(self.last_start_time)))
        })
    }

    /// Replays in the sandbox are deterministic, so they would all repeat a lucky hit. This tries the
    /// case with small delays, and with freed memory overwritten, as it might meet on a desktop.
    /// Returns the [`timing::immediate_steps`], and what the bug depends on if it is flaky.
    pub fn vary(
        &mut self,
        device: &mut dyn Device,
        classifier: &mut Classifier,
        bug: &Bug,
        case: &TestCase,
    ) -> Result<(Vec<bool>, Option<Flakiness>)> {
        let capabilities = device.description().capabilities;
        let is_virtual = device.description().clock == Clock::Virtual;
        let mut shows = shows(device, classifier, bug, case);
        let immediate = timing::immediate_steps(&case.actions, &mut shows)?;
        let flakiness = if !capabilities.has_screen || capabilities.has_touch_screen {
            None
        } else if is_virtual && !timing::has_leeway(&case.actions, &immediate, shows)? {
            Some(Flakiness::Timing)
        } else if bug.signal().is_some() && !self.crashes_with_poison(case)? {
            Some(Flakiness::Memory)
        } else {
            None
        };
        Ok((immediate, flakiness))
    }

    fn crashes_with_poison(&mut self, case: &TestCase) -> Result<bool> {
        let poison = POISON.map(|(name, value)| (name.into(), value.into()));
        let open = || (self.launcher).open(|settings| settings.environment.extend(poison));
        let poisoned = self.poisoned.take().map_or_else(open, Ok)?;
        let poisoned = self.poisoned.insert(poisoned);
        poisoned.set_probes(false);
        Ok(poisoned.run(case)?.outcome.is_crash())
    }
}

/// A test of whether the case still shows its bug with other actions.
pub fn shows(
    device: &mut dyn Device,
    classifier: &mut Classifier,
    bug: &Bug,
    case: &TestCase,
) -> impl FnMut(&[Action]) -> Result<bool> {
    move |actions| {
        let case = case.with_actions(actions.to_vec());
        classifier.shows(device, &case, bug, Tolerance::Loose)
    }
}
