//! The scheduler for actions. It prefers entries that are cheap, and that lead where few runs have been.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use libafl::corpus::{CorpusId, Testcase};
use libafl::feedbacks::MapNoveltiesMetadata;
use libafl::{Error, HasMetadata};
use libafl_bolts::HasLen;
use pixelfuzz_explore::bandit::Rewards;
use pixelfuzz_explore::heuristics::Heuristic;
use pixelfuzz_explore::rng::Rng;
use pixelfuzz_explore::{History, ScreenId};

use crate::explorer::Explorer;
use crate::input::Input;
use crate::observers::{FeatureMap, Map};
use crate::plan::{Options, Strategy};
use crate::state::EntryMetadata;
use crate::trace::Trace;

/// The second mutant starts from a checkpoint, if the first has shown the way there to be slow.
pub const MUTANTS_PER_PICK: usize = 2;
/// Many steps begin with a command, a key or a widget that has been tried, so one round would miss some widgets.
const STEPS_PER_WIDGET: usize = 4;
/// An entry's rarity is judged by this many of the features that it was kept for.
const MOST_FEATURES: usize = 32;
/// About what a walk costs.
const WALK_COST: u32 = 150;
/// Below this, a screen is most likely a menu, which a walk soon covers.
const FEW_WIDGETS: f64 = 16.0;
/// The usual shares of the picks: for new code, and for rare screens and untried widgets. A
/// toolkit's dialogs have enough of those to crowd out all else.
const SHARES: [f64; 2] = [0.85, 0.15];
/// The entries that come near a change get this much on top.
const SHARE_FOR_CHANGE: f64 = 1.0;
/// An empty editor has most of its code switched off, so an entry with content is this much likelier.
const CONTENT: f64 = 2.0;
/// Weighing this many entries takes a tenth of a millisecond. A longer queue gets no more time: it is
/// weighed in part, or not at every pick.
const ENTRIES_PER_PICK: usize = 2000;

struct Entry {
    features: Vec<usize>,
    screen: Option<ScreenId>,
    cost: u32,
    is_dead_end: bool,
    holds_content: bool,
    has_new_code: bool,
    /// How near its new code is to the change, from 0 to 1.
    closeness: f64,
    /// What its mutants have cost, in walks.
    effort: f64,
    /// How often it has been picked for single steps.
    step_picks: usize,
}

pub struct RarityScheduler {
    /// Without the heuristic, all entries are equally likely.
    is_on: bool,
    takes_steps: bool,
    explorer: Rc<RefCell<Explorer>>,
    rng: Rng,
    /// Those of the entries with new code, and of the others.
    rewards: Rewards,
    /// By their ids.
    entries: Vec<Entry>,
    /// How many runs have reached each feature beyond their known actions.
    runs: Vec<u32>,
    run_count: u32,
    /// Those of the entries as of [`Self::weigh`], and their mean.
    weights: Vec<f64>,
    mean_weight: f64,
    is_for_steps: bool,
    picks: usize,
    cycles: u64,
}

impl RarityScheduler {
    pub fn new(
        options: &Options,
        map: &FeatureMap,
        explorer: Rc<RefCell<Explorer>>,
        seed: u64,
    ) -> Self {
        Self {
            is_on: options.heuristics.has(Heuristic::Rarity),
            takes_steps: options.strategy == Strategy::Actions,
            explorer,
            rng: Rng::new(seed),
            rewards: Rewards::new(options.heuristics.has(Heuristic::Adaptation)),
            entries: Vec::new(),
            runs: vec![0; AsRef::<Map>::as_ref(map).len()],
            run_count: 0,
            weights: Vec::new(),
            mean_weight: 0.0,
            is_for_steps: false,
            picks: 0,
            cycles: 0,
        }
    }

    pub fn add(&mut self, testcase: &Testcase<Input>) -> Result<(), Error> {
        let novelties = &testcase.metadata::<MapNoveltiesMetadata>()?.list;
        let metadata = testcase.metadata::<EntryMetadata>()?;
        let input = testcase.input().as_ref();
        let spacing = novelties.len().div_ceil(MOST_FEATURES).max(1);
        self.entries.push(Entry {
            features: novelties.iter().rev().step_by(spacing).copied().collect(),
            screen: input.and_then(Input::screen),
            cost: input.map_or(0, Input::cost),
            is_dead_end: metadata.is_dead_end,
            holds_content: input.is_some_and(Input::holds_content),
            has_new_code: metadata.has_new_code,
            closeness: (self.explorer.borrow().change)
                .closeness_of(novelties.iter().copied())
                .into(),
            effort: 0.0,
            step_picks: 0,
        });
        Ok(())
    }

    /// Takes in that an entry has been trimmed.
    pub fn update(&mut self, id: CorpusId, input: &Input) {
        let entry = &mut self.entries[id.0];
        (entry.screen, entry.cost) = (input.screen(), input.cost());
        entry.holds_content = input.holds_content();
    }

    /// Counts what a run has reached beyond its known actions, which makes that less rare.
    pub fn count(&mut self, trace: &Trace) {
        self.run_count = self.run_count.saturating_add(1);
        let mut all = trace.settling.clone().unwrap_or_default();
        for step in &trace.steps {
            all.add(&step.features);
        }
        for (index, _) in all.0 {
            let runs = &mut self.runs[index as usize];
            *runs = runs.saturating_add(1);
        }
    }

    /// Records what a mutant of an entry has cost and found.
    pub fn record(&mut self, id: CorpusId, cost: u32, reward: f64) {
        let entry = &mut self.entries[id.0];
        entry.effort += f64::from(cost) / f64::from(WALK_COST);
        (self.rewards).record(usize::from(!entry.has_new_code), cost, reward);
    }

    /// Whether the last entry was picked to get single steps, and not other mutations.
    pub fn is_for_steps(&self) -> bool {
        self.is_for_steps
    }

    /// A cycle is as many picks as there are entries.
    pub fn cycles(&self) -> u64 {
        self.cycles
    }

    pub fn favours(&self, id: CorpusId) -> bool {
        (self.weights.get(id.0)).is_none_or(|weight| *weight >= self.mean_weight)
    }

    pub fn pick(&mut self) -> CorpusId {
        let explorer = self.explorer.clone();
        let explorer = &mut *explorer.borrow_mut();
        let wants_steps = self.takes_steps && explorer.mutator.wants_steps();
        let history = &explorer.walker.history;
        let for_steps = wants_steps.then(|| self.pick_for_steps(history)).flatten();
        self.is_for_steps = for_steps.is_some();
        CorpusId(for_steps.unwrap_or_else(|| {
            if (self.picks).is_multiple_of(self.entries.len().div_ceil(ENTRIES_PER_PICK)) {
                self.weigh(history);
            }
            self.picks += 1;
            if self.picks >= self.entries.len() {
                (self.picks, self.cycles) = (0, self.cycles + 1);
            }
            self.rng.weighted_index(&self.weights)
        }))
    }

    /// How many runs have reached an entry's rarest feature.
    fn visits(&self, entry: &Entry) -> f64 {
        let runs = entry.features.iter().map(|feature| self.runs[*feature]);
        runs.min().unwrap_or(1).max(1).into()
    }

    /// The same, plus how many walks it has had.
    fn exposure(&self, entry: &Entry) -> f64 {
        self.visits(entry) + entry.effort
    }

    /// Picks an entry whose new code may stand for a state that does not show, and after which some
    /// widget has not yet been the first move.
    fn pick_for_steps(&mut self, history: &History) -> Option<usize> {
        let parts = self.entries.len().div_ceil(ENTRIES_PER_PICK);
        let start = ENTRIES_PER_PICK * self.rng.below(parts);
        let weight = |entry: &Entry| {
            let widgets = history.widgets_on(entry.screen);
            if !entry.has_new_code
                || entry.is_dead_end
                || entry.step_picks * MUTANTS_PER_PICK > STEPS_PER_WIDGET * widgets
            {
                0.0
            } else if self.is_on {
                // A step is the likelier to be the right one, the fewer widgets there are.
                let choices =
                    f64::from(u32::try_from(widgets).unwrap_or(u32::MAX)).max(FEW_WIDGETS);
                // Until each has had its step, the steps that have failed say nothing against the entry.
                let is_first_round = entry.step_picks * MUTANTS_PER_PICK <= widgets;
                let exposure = if entry.features.is_empty() {
                    // A seed that reaches nothing of its own is in no rarer state than any run.
                    f64::from(self.run_count.max(1))
                } else if is_first_round {
                    self.visits(entry)
                } else {
                    self.exposure(entry)
                };
                exposure.powi(-2) * history.score(entry.screen)
                    / (choices * f64::from(WALK_COST + entry.cost))
            } else {
                1.0
            }
        };
        let part = self.entries[start..].iter().take(ENTRIES_PER_PICK);
        let weights: Vec<_> = part.map(weight).collect();
        let has_any = weights.iter().any(|weight| *weight > 0.0);
        let index = start + has_any.then(|| self.rng.weighted_index(&weights))?;
        self.entries[index].step_picks += 1;
        Some(index)
    }

    fn favour_change(&mut self) {
        let nearness = |entry: &Entry| {
            let prospect = if entry.is_dead_end { 0.1 } else { 1.0 };
            prospect * entry.closeness.powi(4)
                / (entry.effort + 1.0).sqrt()
                / f64::from(WALK_COST + entry.cost)
        };
        let (near, usual): (f64, f64) = (
            self.entries.iter().map(nearness).sum(),
            self.weights.iter().sum(),
        );
        if near > 0.0 {
            for (weight, entry) in self.weights.iter_mut().zip(&self.entries) {
                *weight += SHARE_FOR_CHANGE * usual * nearness(entry) / near;
            }
        }
    }

    /// Works out each entry's chance. The chance for new code falls with the entry's exposure, that
    /// for a rare screen with the square of it, and both with the entry's cost.
    fn weigh(&mut self, history: &History) {
        let mut entries_per_screen = HashMap::<_, u32>::new();
        for entry in &self.entries {
            *entries_per_screen.entry(entry.screen).or_default() += 1;
        }
        let parts = |entry: &Entry| {
            let (rarity, score) = (self.exposure(entry).recip(), history.score(entry.screen));
            // The entries of one screen share what is left to try there.
            let sharing = f64::from(entries_per_screen[&entry.screen]);
            let untried = f64::from(history.untried_on(entry.screen));
            let frontier = untried.sqrt() / sharing / (entry.effort + 1.0).powi(2);
            let (code, screen) = if entry.has_new_code {
                (rarity, 0.0)
            } else {
                (0.0, rarity.powi(2))
            };
            let prospect = match (entry.is_dead_end, entry.holds_content) {
                (true, _) => 0.1 * score,
                (false, true) => CONTENT * score,
                (false, false) => score,
            };
            [code, (screen + frontier) * score]
                .map(|part| part * prospect / f64::from(WALK_COST + entry.cost))
        };
        let parts: Vec<_> = self.entries.iter().map(parts).collect();
        let scales = [0, 1].map(|group| {
            let sum: f64 = parts.iter().map(|part| part[group]).sum();
            SHARES[group] * self.rewards.score(group) / sum.max(f64::EPSILON.powi(2))
        });
        let weight = |part: &[f64; 2]| {
            if self.is_on {
                scales[0] * part[0] + scales[1] * part[1]
            } else {
                1.0
            }
        };
        self.weights = parts.iter().map(weight).collect();
        self.favour_change();
        let count = u32::try_from(self.weights.len()).unwrap_or(u32::MAX);
        self.mean_weight = self.weights.iter().sum::<f64>() / f64::from(count);
    }
}
