//! What a run did, action by action, and what that cost.

use std::collections::HashSet;
use std::time::Duration;

use pixelfuzz_explore::{Choice, ScreenId};
use pixelfuzz_harness::case::{Action, Assertion};
use pixelfuzz_harness::screen::{Screen, Widget};
use pixelfuzz_harness::{Comparison, Coverage, Outcome, RunResult};

use crate::input::{ActionInfo, Input};

/// What a run costs beside its actions: starting and ending a copy of the application.
pub const RUN_COST: u32 = 7;
/// What the last frame and the settling time cost.
pub const SETTLING_COST: u32 = 9;

/// An action that no earlier run had performed after the same ones.
#[derive(Debug)]
pub struct StepTrace {
    pub action: Action,
    /// Its [`kind_of`](crate::cutoffs::kind_of).
    pub kind: u64,
    pub info: ActionInfo,
    /// Its coverage, followed in the map by the features of its screen.
    pub features: Coverage,
    /// Whether any of the application's own code ran.
    pub ran_code: bool,
    pub comparisons: Vec<Comparison>,
    /// Why the walker chose it, if it did.
    pub choice: Option<Choice>,
}

#[derive(Debug)]
pub struct Trace {
    /// The input, cut back to the actions that were known already.
    pub start: Input,
    /// How many of those a checkpoint stood in for.
    pub skipped: usize,
    /// What opening the document ran, if no known action came after that.
    pub opening: Option<Coverage>,
    /// The screen after the known actions.
    pub first_screen: Option<ScreenId>,
    pub steps: Vec<StepTrace>,
    /// What ran after the last action, if time was let pass.
    pub settling: Option<Coverage>,
    pub is_real: bool,
    /// Whether the last action ended the run.
    pub was_cut_short: bool,
    /// The invariant that did not hold at the end.
    pub broken: Option<Assertion>,
    /// The input that repeats this run: all that was performed, or the raw bytes that it came from.
    pub performed: Input,
    pub result: RunResult,
    /// The result of a second run that read the screen, if the first could not tell a quit from a failure.
    pub second_result: Option<RunResult>,
    /// The measured time, for a run of bytes or if costs are measured.
    pub duration: Duration,
}

impl Trace {
    /// The trace of a run that was not followed action by action.
    pub fn of_whole_run(input: &Input, result: RunResult, duration: Duration) -> Self {
        Self {
            start: input.clone(),
            skipped: 0,
            opening: None,
            first_screen: None,
            steps: Vec::new(),
            settling: None,
            is_real: input.is_real,
            was_cut_short: false,
            broken: None,
            performed: input.clone(),
            result,
            second_result: None,
            duration,
        }
    }

    /// All actions that were performed.
    pub fn actions(&self) -> Vec<Action> {
        let new = self.steps.iter().map(|step| &step.action);
        self.start.case.actions.iter().chain(new).cloned().collect()
    }

    /// How the application ended. A broken invariant ends only the run, so it does not count.
    pub fn outcome(&self) -> Outcome {
        match self.broken {
            Some(_) => Outcome::Ok,
            None => self.result.outcome,
        }
    }

    /// Whether each of its texts was seen to go to a field that shows it.
    pub fn has_no_secret(&self) -> bool {
        let Input { case, known, .. } = &self.performed;
        case.raw.is_none()
            && known.len() == case.actions.len()
            && !known.iter().any(|info| info.may_be_secret)
    }

    /// Whether it has ended in a crash or a hang, or in what may be one.
    pub fn has_failed(&self) -> bool {
        self.result.outcome.is_crash_or_hang() || self.result.outcome == Outcome::CutOff
    }

    /// The features of the last step, or else those of opening the document.
    pub fn last_features(&self) -> Coverage {
        let last = self.steps.last().map(|step| &step.features);
        last.or(self.opening.as_ref()).cloned().unwrap_or_default()
    }

    /// The step with which the run ended, if an action ended it.
    pub fn fatal_step(&self) -> Option<usize> {
        match self.result.outcome {
            // A deadlock shows only when the run is over. It began with the last code that ran.
            Outcome::Deadlock => self.steps.iter().rposition(|step| step.ran_code),
            _ if self.was_cut_short => self.steps.len().checked_sub(1),
            _ => None,
        }
    }

    /// The run's time in milliseconds, or an estimate of it.
    pub fn cost(&self) -> u32 {
        if !self.duration.is_zero() && !self.performed.known.is_empty() {
            return milliseconds(self.duration);
        }
        let settling = self.settling.as_ref().map_or(0, |_| SETTLING_COST);
        let actions = self.performed.known.iter().skip(self.skipped);
        RUN_COST + settling + actions.map(|info| info.cost).sum::<u32>()
    }
}

/// A measured time as a cost, which is at least 1.
pub fn milliseconds(time: Duration) -> u32 {
    u32::try_from(time.as_millis()).unwrap_or(u32::MAX).max(1)
}

fn widgets(screen: &Screen) -> impl Iterator<Item = &Widget> {
    screen.windows.iter().flat_map(|window| &window.widgets)
}

/// What an action costs, from what it is and what it changed. Measured times are noisy, and would
/// make two campaigns with one seed differ, so only whole seconds count, which are too long to guess.
pub fn cost(action: &Action, before: &Screen, after: &Screen, measured: Duration) -> u32 {
    let gesture = match action.typing() {
        // A character that is not on the keyboard makes every client read the whole map again.
        Action::Type(text) => 2 + text.chars().count() / 3 + if text.is_ascii() { 0 } else { 3 },
        Action::Scroll(_, notches, _) => 2 + usize::from(*notches),
        Action::Key(_) => 2,
        Action::Menu(_) | Action::Choose(..) => 6,
        Action::Drag(..) | Action::Wait(_) | Action::LongPress(_) | Action::Burst(_) => 8,
        Action::PickFile(..) => 40,
        Action::Restart => 1000,
        Action::Resize(..) | Action::Rotate(_) | Action::Home | Action::OpenLink(_) => 15,
        Action::Kill | Action::Revoke(_) | Action::Scale(_) | Action::Unplug => 30,
        _ => 3,
    };
    let old: HashSet<_> = widgets(before).map(|widget| widget.area).collect();
    let laid_out = widgets(after).filter(|widget| !old.contains(&widget.area));
    let opened = after.windows.len().saturating_sub(before.windows.len());
    let guess = u32::try_from(gesture + laid_out.count() / 2 + 10 * opened).unwrap_or(u32::MAX);
    let seconds = u32::try_from(measured.as_secs()).unwrap_or(0);
    guess.max(seconds.saturating_mul(1000))
}
