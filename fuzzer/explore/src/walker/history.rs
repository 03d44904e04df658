//! Remembers what has been tried on each screen and what came of it, so that the walker prefers
//! untried widgets and avoids actions that end the run. Widgets and shortcuts are identified by
//! hashed keys, and the place of a try is the digest of a screen or of a walk's start.

use std::collections::{HashMap, HashSet};

use pixelfuzz_harness::case::Action;
use pixelfuzz_store::digest;

use crate::abstraction::ScreenId;
use crate::bandit::Rewards;
use crate::heuristics::{Heuristic, Heuristics};

/// The size limit of each table. Only an application that keeps inventing names reaches it.
const MAX_ENTRIES: usize = 200_000;
/// With no more than these, each is the first move after a queue entry before anything else is.
const FEW_WIDGETS: usize = 24;
/// What a click usually costs, in milliseconds.
const USUAL_COST: f64 = 4.0;
/// The reward for running any of the application's code. When nothing new has been found for a long
/// time, this still tells the application's own screens from the toolkit's dialogs.
const REWARD_FOR_ANY_CODE: f64 = 0.1;

/// Where a walk currently is.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    /// The current screen, if a window is open.
    pub screen: Option<ScreenId>,
    /// At a walk's first move, a digest of the actions before it. They may have changed the
    /// application's state in a way that the screen does not show.
    pub start: Option<u64>,
}

/// The result of one action.
pub struct Effect {
    /// The estimated time that the action took, in milliseconds.
    pub cost: u32,
    /// The value of what the action found. New code counts as 1.
    pub reward: f64,
    /// Whether any of the application's own code ran.
    pub ran_code: bool,
    /// The screen that the action led to, if that is a different one.
    pub opened: Option<ScreenId>,
}

/// What a widget or a shortcut has done, on any screen.
#[derive(Clone, Copy, Default)]
struct Record {
    tries: u32,
    reward: f64,
    /// The sum of the logarithms of its costs, so that one slow calculation does not rule out `=`.
    log_cost: f64,
    /// How many moves on a canvas have followed it.
    gestures: u32,
    /// The screen that it last opened.
    leads_to: Option<ScreenId>,
}

struct ScreenRecord {
    family: usize,
    widgets: usize,
    /// How many of the widgets have not been tried on this screen.
    untried: u32,
    has_been_left: bool,
}

/// The results of the walker's moves, by widget and by screen.
#[derive(Default)]
pub struct History {
    heuristics: Heuristics,
    records: HashMap<u64, Record>,
    /// How often each key was tried at each place.
    tries: HashMap<(u64, u64), u32>,
    screens: HashMap<ScreenId, ScreenRecord>,
    /// The rewards of moves on each family of screens. A toolkit's own dialogs have hundreds of
    /// widgets, none of which runs the application's code.
    families: Rewards,
    /// Digests of the screens and actions that have quit the application.
    quits: HashSet<u64>,
    /// How often an action has ended a run in a bug, and how often it has not since it first did.
    fatal: HashMap<u64, (u32, u32)>,
}

impl History {
    pub(super) fn new(heuristics: Heuristics) -> Self {
        Self {
            heuristics,
            families: Rewards::new(heuristics.has(Heuristic::Adaptation)),
            ..Self::default()
        }
    }

    /// Registers a new screen with the keys of its widgets.
    pub(super) fn add_screen(&mut self, screen: ScreenId, family: usize, keys: &[u64]) {
        let record = ScreenRecord {
            family,
            widgets: keys.len(),
            untried: u32::MAX,
            has_been_left: false,
        };
        self.screens.insert(screen, record);
        self.count_untried(Some(screen), keys);
    }

    /// Brings [`Self::untried_on`] up to date.
    pub(super) fn count_untried(&mut self, screen: Option<ScreenId>, keys: &[u64]) {
        let count = u32::try_from(self.untried_at(digest(screen), keys)).unwrap_or(u32::MAX);
        if let Some(record) = screen.and_then(|screen| self.screens.get_mut(&screen)) {
            record.untried = count.min(record.untried);
        }
    }

    fn tries_at(&self, place: u64, key: u64) -> u32 {
        self.tries.get(&(place, key)).copied().unwrap_or(0)
    }

    fn untried_at(&self, place: u64, keys: &[u64]) -> usize {
        let is_on = self.heuristics.has(Heuristic::Untried);
        let is_untried = |key: &&u64| is_on && self.tries_at(place, **key) == 0;
        keys.iter().filter(is_untried).count()
    }

    fn screen_record(&self, screen: Option<ScreenId>) -> Option<&ScreenRecord> {
        self.screens.get(&screen?)
    }

    /// Returns the number of widgets that can be operated on a screen.
    pub fn widgets_on(&self, screen: Option<ScreenId>) -> usize {
        self.screen_record(screen)
            .map_or(0, |record| record.widgets)
    }

    /// Returns the number of widgets that have not been tried on a screen.
    pub fn untried_on(&self, screen: Option<ScreenId>) -> u32 {
        self.screen_record(screen)
            .map_or(0, |record| record.untried)
    }

    /// Whether any of these widgets has not been tried here.
    pub(super) fn has_untried(&self, position: Position, keys: &[u64]) -> bool {
        let has_untried = |start| self.untried_at(start, keys) > 0;
        self.untried_on(position.screen) > 0 || position.start.is_some_and(has_untried)
    }

    /// At the start of a walk on a small screen, tells for each widget whether it has yet to be the first
    /// move from there. Returns nothing once all have been.
    pub(super) fn owed_at_start(&self, position: Position, keys: &[u64]) -> Option<Vec<bool>> {
        let is_owed = |start: &u64| keys.len() <= FEW_WIDGETS && self.untried_at(*start, keys) > 0;
        let start = position.start.filter(is_owed)?;
        Some(
            keys.iter()
                .map(|key| self.tries_at(start, *key) == 0)
                .collect(),
        )
    }

    /// Whether any of these widgets has not been tried anywhere.
    pub(super) fn has_new(&self, keys: &[u64]) -> bool {
        let is_new = |key| !self.records.contains_key(key);
        self.heuristics.has(Heuristic::Untried) && keys.iter().any(is_new)
    }

    /// How many moves on a canvas have followed a widget or a command.
    pub(super) fn gestures_after(&self, key: u64) -> u32 {
        self.records.get(&key).map_or(0, |record| record.gestures)
    }

    pub(super) fn count_gesture(&mut self, tool: Option<u64>) {
        if let Some(record) = tool.and_then(|key| self.records.get_mut(&key)) {
            record.gestures += 1;
        }
    }

    /// Whether a walk has ended a visit to this dialog, or answered this chooser.
    pub(super) fn is_known(&self, screen: Option<ScreenId>) -> bool {
        self.screen_record(screen)
            .is_some_and(|record| record.has_been_left)
    }

    pub(super) fn count_exit(&mut self, screen: Option<ScreenId>) {
        if let Some(record) = screen.and_then(|screen| self.screens.get_mut(&screen)) {
            record.has_been_left = true;
        }
    }

    /// Whether any of these moves has not been tried on a screen.
    pub(super) fn has_never_tried(&self, screen: Option<ScreenId>, keys: &[u64]) -> bool {
        self.untried_at(digest(screen), keys) > 0
    }

    /// Returns the reward per cost of moves on a screen, relative to the average.
    pub fn score(&self, screen: Option<ScreenId>) -> f64 {
        self.screen_record(screen)
            .map_or(1.0, |record| self.families.score(record.family))
    }

    /// Returns the weight with which a widget or a shortcut is chosen at a position.
    pub(super) fn weight(&self, key: u64, position: Position) -> f64 {
        if !self.heuristics.has(Heuristic::Untried) {
            return 1.0;
        }
        let record = self.records.get(&key).copied().unwrap_or_default();
        let here = f64::from(self.tries_at(digest(position.screen), key));
        let first = f64::from(position.start.map_or(0, |start| self.tries_at(start, key)));
        let cost = ((record.log_cost + USUAL_COST.ln()) / (f64::from(record.tries) + 1.0)).exp();
        let next_score = self.score(record.leads_to).min(1.0);
        let novelty = match (record.tries, self.untried_on(record.leads_to)) {
            (0, _) => 24.0,
            (_, 0) => next_score,
            // The widget opens a menu or a dialog that still has untried widgets.
            _ => 4.0 * next_score.powi(2),
        };
        novelty * (record.reward + 1.0).sqrt() * (USUAL_COST / cost).min(1.0)
            / (here + 1.0)
            / (first + 1.0).powi(4)
    }

    /// Counts a try, and tells whether it is the first anywhere.
    pub(super) fn count_try(&mut self, key: u64, position: Position) -> bool {
        if self.tries.len() > MAX_ENTRIES {
            self.tries.clear();
            self.records.clear();
        }
        for place in [digest(position.screen)].into_iter().chain(position.start) {
            *self.tries.entry((place, key)).or_default() += 1;
        }
        let record = self.records.entry(key).or_default();
        record.tries += 1;
        record.tries == 1
    }

    /// Records the effect of an action, with the key of its widget or shortcut if it had one.
    pub(super) fn learn(&mut self, screen: Option<ScreenId>, key: Option<u64>, effect: &Effect) {
        if let Some(&ScreenRecord { family, .. }) = self.screen_record(screen) {
            let reward = effect.reward + f64::from(effect.ran_code) * REWARD_FOR_ANY_CODE;
            self.families.record(family, effect.cost, reward);
        }
        if let Some(record) = key.and_then(|key| self.records.get_mut(&key)) {
            record.log_cost += f64::from(effect.cost).ln();
            record.reward += effect.reward;
            record.leads_to = effect.opened;
        }
    }

    /// A shortcut or a command has the same effect on every screen, so only other actions include the screen.
    fn ending_key(screen: Option<ScreenId>, action: &Action) -> u64 {
        let is_global = matches!(action, Action::Menu(_))
            || matches!(action, Action::Key(chord) if chord.modifiers().next().is_some());
        digest((screen.filter(|_| !is_global), action))
    }

    /// Records that an action has quit the application.
    pub fn record_quit(&mut self, screen: Option<ScreenId>, action: &Action) {
        if self.heuristics.has(Heuristic::Quit) && self.quits.len() < MAX_ENTRIES {
            self.quits.insert(Self::ending_key(screen, action));
        }
    }

    /// Records whether an action has ended its run in a bug.
    pub fn record_ending(&mut self, screen: Option<ScreenId>, action: &Action, is_bug: bool) {
        let key = Self::ending_key(screen, action);
        if is_bug && self.heuristics.has(Heuristic::Known) && self.fatal.len() < MAX_ENTRIES {
            self.fatal.entry(key).or_default().0 += 1;
        } else if let Some((_, survivals)) = self.fatal.get_mut(&key) {
            *survivals = survivals.saturating_add(1);
        }
    }

    /// Whether an action quits, or usually ends in a known bug. An action that does so only after
    /// certain input, such as a calculator's `=`, is still needed and does not count.
    pub fn ends_run(&self, screen: Option<ScreenId>, action: &Action) -> bool {
        let key = Self::ending_key(screen, action);
        let is_fatal = |(bugs, survivals): &(u32, u32)| bugs / 2 > *survivals;
        self.quits.contains(&key) || self.fatal.get(&key).is_some_and(is_fatal)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HERE: Option<ScreenId> = Some(ScreenId(0));
    const THERE: Option<ScreenId> = Some(ScreenId(1));

    fn on(screen: Option<ScreenId>) -> Position {
        Position {
            screen,
            start: None,
        }
    }

    #[test]
    fn a_widget_counts_as_tried_only_on_its_screen() {
        let mut history = History::new(Heuristics::all_but(&[]));
        history.add_screen(ScreenId(0), 0, &[1, 2]);
        assert!(history.count_try(1, on(HERE)) && !history.count_try(1, on(HERE)));
        history.count_untried(HERE, &[1, 2]);
        assert_eq!(history.untried_on(HERE), 1);
        let weights =
            [(1, HERE), (1, THERE), (2, HERE)].map(|(key, screen)| history.weight(key, on(screen)));
        assert!(
            weights[0] < weights[1] && weights[1] < weights[2],
            "{weights:?}"
        );
    }

    #[test]
    fn an_action_is_avoided_only_while_it_mostly_ends_in_a_bug() {
        let mut history = History::new(Heuristics::all_but(&[]));
        let click = "click 1 1".parse().unwrap();
        let avoided = [true, true, false, true, true].map(|is_bug| {
            history.record_ending(HERE, &click, is_bug);
            history.ends_run(HERE, &click)
        });
        assert_eq!(avoided, [false, true, false, false, true]);
    }

    #[test]
    fn a_shortcut_quits_everywhere_and_a_click_only_where_it_did() {
        let mut history = History::new(Heuristics::all_but(&[]));
        let [shortcut, click] = ["key ctrl+q", "click \"Close\""].map(|line| line.parse().unwrap());
        history.record_quit(HERE, &shortcut);
        history.record_quit(HERE, &click);
        assert!(history.ends_run(THERE, &shortcut) && history.ends_run(HERE, &click));
        assert!(!history.ends_run(THERE, &click));
    }
}
