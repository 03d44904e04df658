//! What a run did, action by action.

use std::collections::HashSet;
use std::time::Duration;

use pixelfuzz_harness::case::{Action, Expectation};
use pixelfuzz_harness::screen::{Screen, State};
use pixelfuzz_harness::{Comparison, Coverage, RunResult};

use super::{Input, Note};
use pixelfuzz_explore::{Cause, ScreenId};

/// What a run costs beside its actions: starting and ending a copy.
pub const RUN_COST: u32 = 7;
/// What the last frame and the settling time cost.
pub const SETTLING_COST: u32 = 9;

/// An action that no earlier run had performed after the same ones.
pub struct Moment {
    pub action: Action,
    pub note: Note,
    /// Its coverage, and after that in the map, the features of its screen.
    pub features: Coverage,
    pub comparisons: Vec<Comparison>,
    /// Set if the walker chose it.
    pub cause: Option<Cause>,
}

impl Moment {
    /// Whether any of the application's own code ran.
    pub fn ran_code(&self, first_screen_feature: u32) -> bool {
        self.features
            .0
            .first()
            .is_some_and(|(index, _)| *index < first_screen_feature)
    }
}

pub struct Trace {
    /// The actions that were known already.
    pub start: Input,
    /// How many of those a checkpoint stood in for, and what the others cost.
    pub skipped: usize,
    pub start_cost: u32,
    /// What opening the document ran, if no known action came after that.
    pub opening: Option<Coverage>,
    /// The screen after them.
    pub first_screen: Option<ScreenId>,
    pub moments: Vec<Moment>,
    /// What ran after the last action, if time was let pass.
    pub settling: Option<Coverage>,
    /// Whether the last action ended the run.
    pub was_cut_short: bool,
    /// The moment at which a crash or hang began, if that is known.
    pub culprit: Option<usize>,
    /// The invariant that did not hold at the end.
    pub broken: Option<Expectation>,
    pub report: RunResult,
}

impl Trace {
    /// All that was performed.
    pub fn actions(&self) -> Vec<Action> {
        let new = self.moments.iter().map(|moment| &moment.action);
        self.start.case.actions.iter().chain(new).cloned().collect()
    }

    pub fn cost(&self) -> u32 {
        let settling = self.settling.as_ref().map_or(0, |_| SETTLING_COST);
        RUN_COST
            + settling
            + self.start_cost
            + self
                .moments
                .iter()
                .map(|moment| moment.note.cost)
                .sum::<u32>()
    }
}

/// Whether anything but the focus differs.
pub fn differ(one: &Screen, other: &Screen) -> bool {
    fn parts(screen: &Screen) -> impl Iterator<Item = impl PartialEq> {
        let widgets = screen.windows.iter().flat_map(|window| &window.widgets);
        widgets.map(|one| {
            (
                one.area,
                &one.names,
                &one.text,
                one.state.with(State::FOCUSED, true),
            )
        })
    }
    one.look != other.look || !parts(one).eq(parts(other))
}

/// What an action costs, from what it is and what it changed. Measured times are noisy, and would
/// make two campaigns with one seed differ, so they count only where they are far too long to guess.
pub fn cost(action: &Action, before: &Screen, after: &Screen, measured: Duration) -> u32 {
    const SLOW: Duration = Duration::from_secs(1);
    let gesture = match action {
        // A character that is not on the keyboard makes every client read the whole map again.
        Action::Type(text) => 2 + text.chars().count() / 3 + if text.is_ascii() { 0 } else { 3 },
        Action::Scroll(_, notches, _) => 2 + usize::from(*notches),
        Action::Key(_) => 2,
        Action::Drag(..) | Action::Wait(_) | Action::LongPress(_) | Action::Burst(_) => 8,
        Action::Resize(..) | Action::Rotate(_) | Action::Home => 15,
        _ => 3,
    };
    let (old_windows, new_windows) = (before.windows.iter(), after.windows.iter());
    let old: HashSet<_> = old_windows
        .flat_map(|window| &window.widgets)
        .map(|widget| widget.area)
        .collect();
    let laid_out = new_windows
        .flat_map(|window| &window.widgets)
        .filter(|widget| !old.contains(&widget.area));
    let opened = after.windows.len().saturating_sub(before.windows.len());
    let guess = u32::try_from(gesture + laid_out.count() / 2 + 10 * opened).unwrap_or(u32::MAX);
    if measured < SLOW {
        return guess;
    }
    guess.max(
        u32::try_from(measured.as_secs())
            .unwrap_or(0)
            .saturating_mul(1000),
    )
}
