//! What has been tried on each screen, and what came of it. Widgets and shortcuts are known here by
//! their keys.

use std::collections::{HashMap, HashSet};

use pixelfuzz_harness::case::Action;

use super::ScreenId;
use crate::bandit::Rewards;
use crate::heuristics::{Heuristic, Heuristics};
use pixelfuzz_store::digest;

/// The tables start afresh at this size, which only ever new names reach.
const MOST_MEMORIES: usize = 200_000;
/// What a click usually costs, in milliseconds.
const USUAL_COST: f64 = 4.0;
/// When nothing new is found for long, this still tells the application's screens from the toolkit's.
const WORTH_OF_ANY_CODE: f64 = 0.1;

/// Where a walk is.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub screen: Option<ScreenId>,
    /// At a walk's first move, a digest of the actions that led there. They may have left a state
    /// that does not show.
    pub start: Option<u64>,
}

/// What came of one action.
pub struct Effect {
    pub cost: u32,
    /// That of its find, if it made one. New code is worth 1.
    pub reward: f64,
    /// Whether any of the application's own code ran.
    pub ran_code: bool,
    /// The other screen that it led to.
    pub opened: Option<ScreenId>,
}

/// What a widget or a shortcut has done, on any screen.
#[derive(Clone, Copy, Default)]
struct Record {
    tries: u32,
    finds: f64,
    /// The sum of the logarithms of its costs. One slow calculation must not rule out `=`.
    cost: f64,
    /// The screen that it last opened.
    leads_to: Option<ScreenId>,
}

struct Known {
    family: usize,
    widgets: usize,
    /// How many of those have not been tried on this screen.
    untried: u32,
}

pub struct History {
    heuristics: Heuristics,
    records: HashMap<u64, Record>,
    /// How often each was tried on a screen, or first in the walks from one start.
    tries: HashMap<(u64, u64), u32>,
    screens: HashMap<ScreenId, Known>,
    /// What moves on the screens of each family have yielded. A toolkit's own dialogs have hundreds
    /// of widgets, and none that runs the application's code.
    families: Rewards,
    /// Digests of the screens and actions that have quit the application.
    quits: HashSet<u64>,
    /// For those that have ended a run in a bug: how often they have, and how often not since the first time.
    fatal: HashMap<u64, (u32, u32)>,
}

impl History {
    pub fn new(heuristics: Heuristics) -> Self {
        Self {
            heuristics,
            records: HashMap::new(),
            tries: HashMap::new(),
            screens: HashMap::new(),
            families: Rewards::new(heuristics.has(Heuristic::Adaptation)),
            quits: HashSet::new(),
            fatal: HashMap::new(),
        }
    }

    /// Takes in a new screen, and the keys of its widgets.
    pub fn add_screen(&mut self, screen: ScreenId, family: usize, keys: &[u64]) {
        self.screens.insert(
            screen,
            Known {
                family,
                widgets: keys.len(),
                untried: u32::MAX,
            },
        );
        self.count_untried(Some(screen), keys);
    }

    /// Brings [`Self::untried_on`] up to date.
    pub fn count_untried(&mut self, screen: Option<ScreenId>, keys: &[u64]) {
        let count = self
            .untried_at(digest(screen), keys)
            .try_into()
            .unwrap_or(u32::MAX);
        if let Some(Known { untried, .. }) = screen.and_then(|screen| self.screens.get_mut(&screen))
        {
            *untried = count.min(*untried);
        }
    }

    fn tries_at(&self, place: u64, key: u64) -> u32 {
        self.tries.get(&(place, key)).copied().unwrap_or(0)
    }

    fn untried_at(&self, place: u64, keys: &[u64]) -> usize {
        let keys = keys
            .iter()
            .filter(|_| self.heuristics.has(Heuristic::Untried));
        keys.filter(|key| self.tries_at(place, **key) == 0).count()
    }

    fn known(&self, screen: Option<ScreenId>) -> Option<&Known> {
        self.screens.get(&screen?)
    }

    pub fn widgets_on(&self, screen: Option<ScreenId>) -> usize {
        self.known(screen).map_or(0, |known| known.widgets)
    }

    pub fn untried_on(&self, screen: Option<ScreenId>) -> u32 {
        self.known(screen).map_or(0, |known| known.untried)
    }

    /// Whether any of these widgets has not been tried here.
    pub fn has_untried(&self, position: Position, keys: &[u64]) -> bool {
        self.untried_on(position.screen) > 0
            || position
                .start
                .is_some_and(|start| self.untried_at(start, keys) > 0)
    }

    /// Whether any of these moves has not been tried on a screen.
    pub fn has_never_tried(&self, screen: Option<ScreenId>, keys: &[u64]) -> bool {
        self.untried_at(digest(screen), keys) > 0
    }

    /// How much moves on a screen yield, against the average.
    pub fn score(&self, screen: Option<ScreenId>) -> f64 {
        self.known(screen)
            .map_or(1.0, |known| self.families.score(known.family))
    }

    /// How much a widget or a shortcut is worth trying here.
    pub fn weight(&self, key: u64, position: Position) -> f64 {
        if !self.heuristics.has(Heuristic::Untried) {
            return 1.0;
        }
        let record = self.records.get(&key).copied().unwrap_or_default();
        let here = f64::from(self.tries_at(digest(position.screen), key));
        let first = f64::from(position.start.map_or(0, |start| self.tries_at(start, key)));
        let cost = ((record.cost + USUAL_COST.ln()) / (f64::from(record.tries) + 1.0)).exp();
        let beyond = self.score(record.leads_to).min(1.0);
        let novelty = match (record.tries, self.untried_on(record.leads_to)) {
            (0, _) => 8.0,
            (_, 0) => beyond,
            // It opens a menu or a dialog in which something is left to try.
            _ => 4.0 * beyond.powi(2),
        };
        novelty * (record.finds + 1.0).sqrt() * (USUAL_COST / cost).min(1.0)
            / (here + 1.0)
            / (first + 1.0).powi(4)
    }

    /// Counts a try, and tells whether it is the first anywhere.
    pub fn count_try(&mut self, key: u64, position: Position) -> bool {
        if self.tries.len() > MOST_MEMORIES {
            self.tries.clear();
            self.records.clear();
        }
        for place in [Some(digest(position.screen)), position.start]
            .into_iter()
            .flatten()
        {
            *self.tries.entry((place, key)).or_default() += 1;
        }
        let record = self.records.entry(key).or_default();
        record.tries += 1;
        record.tries == 1
    }

    /// Notes what came of an action on a screen, with the key of its widget or shortcut if it had one.
    pub fn learn(&mut self, screen: Option<ScreenId>, key: Option<u64>, effect: &Effect) {
        if let Some(&Known { family, .. }) = self.known(screen) {
            let extra = if effect.ran_code {
                WORTH_OF_ANY_CODE
            } else {
                0.0
            };
            self.families
                .record(family, effect.cost, effect.reward + extra);
        }
        if let Some(record) = key.and_then(|key| self.records.get_mut(&key)) {
            record.cost += f64::from(effect.cost).ln();
            record.finds += effect.reward;
            record.leads_to = effect.opened;
        }
    }

    /// A shortcut quits on any screen, and a click only on its own.
    fn quit_key(screen: Option<ScreenId>, action: &Action) -> u64 {
        let has_modifier =
            matches!(action, Action::Key(chord) if chord.modifiers().next().is_some());
        digest((screen.filter(|_| !has_modifier), action))
    }

    pub fn record_quit(&mut self, screen: Option<ScreenId>, action: &Action) {
        if self.heuristics.has(Heuristic::Quit) && self.quits.len() < MOST_MEMORIES {
            self.quits.insert(Self::quit_key(screen, action));
        }
    }

    /// Notes whether an action has ended its run in a bug.
    pub fn record_ending(&mut self, screen: Option<ScreenId>, action: &Action, is_bug: bool) {
        let key = Self::quit_key(screen, action);
        if is_bug && self.heuristics.has(Heuristic::Known) && self.fatal.len() < MOST_MEMORIES {
            self.fatal.entry(key).or_default().0 += 1;
        } else if let Some((_, survivals)) = self.fatal.get_mut(&key) {
            *survivals = survivals.saturating_add(1);
        }
    }

    /// Whether an action quits, or mostly ends in a bug that has been seen. One that does so only
    /// after the wrong input, like a calculator's `=`, is still needed.
    pub fn ends_run(&self, screen: Option<ScreenId>, action: &Action) -> bool {
        let key = Self::quit_key(screen, action);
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
        let mut memory = History::new(Heuristics::all_but(&[]));
        memory.add_screen(ScreenId(0), 0, &[1, 2]);
        assert!(memory.count_try(1, on(HERE)) && !memory.count_try(1, on(HERE)));
        memory.count_untried(HERE, &[1, 2]);
        assert_eq!(memory.untried_on(HERE), 1);
        let weights =
            [(1, HERE), (1, THERE), (2, HERE)].map(|(key, screen)| memory.weight(key, on(screen)));
        assert!(
            weights[0] < weights[1] && weights[1] < weights[2],
            "{weights:?}"
        );
    }

    #[test]
    fn an_action_is_shunned_only_while_it_mostly_ends_in_a_bug() {
        let (mut memory, click) = (
            History::new(Heuristics::all_but(&[])),
            "click 1 1".parse().unwrap(),
        );
        let shunned = [true, true, false, true, true].map(|is_bug| {
            memory.record_ending(HERE, &click, is_bug);
            memory.ends_run(HERE, &click)
        });
        assert_eq!(shunned, [false, true, false, false, true]);
    }

    #[test]
    fn a_shortcut_quits_everywhere_and_a_click_only_where_it_did() {
        let mut memory = History::new(Heuristics::all_but(&[]));
        let [shortcut, click] = ["key ctrl+q", "click \"Close\""].map(|line| line.parse().unwrap());
        memory.record_quit(HERE, &shortcut);
        memory.record_quit(HERE, &click);
        assert!(memory.ends_run(THERE, &shortcut) && memory.ends_run(HERE, &click));
        assert!(!memory.ends_run(THERE, &click));
    }
}
