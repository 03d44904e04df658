//! Which queue entry is mutated next: one that is cheap, and that leads where few runs have been.

use std::collections::HashMap;

use libafl::corpus::{Corpus, CorpusId};
use libafl::feedbacks::MapNoveltiesMetadata;
use libafl::schedulers::Scheduler;
use libafl::state::HasCorpus;
use libafl::{Error, HasMetadata};
use pixelfuzz_harness::Coverage;

use super::search::MUTANTS_PER_PICK;
use super::{Input, State};
use crate::progress::Survey;
use pixelfuzz_explore::bandit::Yields;
use pixelfuzz_explore::heuristics::{Heuristic, Heuristics};
use pixelfuzz_explore::rng::Rng;
use pixelfuzz_explore::{Memory, ScreenId};

/// An entry's rarity is judged by this many of the features that it was kept for.
const MOST_FEATURES: usize = 32;
/// About what a walk costs.
const WALK_COST: u32 = 150;
/// Below this, a screen is most likely a menu, which a walk soon covers.
const FEW_WIDGETS: f64 = 16.0;
/// The usual shares of the picks: for new code, and for rare screens and untried widgets. A
/// toolkit's dialogs have enough of those to crowd out all else.
const SHARES: [f64; 2] = [0.85, 0.15];

/// A look at this many entries takes a tenth of a millisecond. A longer queue gets as much time:
/// it is looked at in part, or not at every pick.
pub const GLANCE: usize = 2000;

struct Entry {
    features: Vec<usize>,
    screen: Option<ScreenId>,
    cost: u32,
    /// Whether the application has ended after it.
    is_dead_end: bool,
    /// Seeds count as having some, and without coverage all entries do.
    has_new_code: bool,
    /// What its mutants have cost, in walks.
    effort: f64,
    /// How often it has been picked for steps.
    step_picks: usize,
    depth: u64,
}

pub struct Rarity {
    is_on: bool,
    rng: Rng,
    /// Of the entries with new code, and of the others.
    yields: Yields,
    /// By their ids.
    entries: Vec<Entry>,
    /// How many runs have newly reached each feature.
    runs: Vec<u32>,
    /// Those of the entries, as of [`Self::weigh`].
    weights: Vec<f64>,
    picks: u64,
    cycles: u64,
}

impl Rarity {
    pub fn new(features: usize, heuristics: Heuristics, seed: u64) -> Self {
        Self {
            is_on: heuristics.has(Heuristic::Rarity),
            yields: Yields::new(heuristics.has(Heuristic::Adaptation)),
            rng: Rng::new(seed),
            entries: Vec::new(),
            runs: vec![0; features],
            weights: Vec::new(),
            picks: 0,
            cycles: 0,
        }
    }

    /// Counts what a run has reached beyond its known start.
    pub fn count(&mut self, features: &Coverage) {
        for (index, _) in &features.0 {
            let runs = &mut self.runs[*index as usize];
            *runs = runs.saturating_add(1);
        }
    }

    /// Notes what a mutant of an entry has cost and found.
    pub fn charge(&mut self, id: CorpusId, cost: u32, finds: f64) {
        let entry = &mut self.entries[id.0];
        entry.effort += f64::from(cost) / f64::from(WALK_COST);
        self.yields
            .record(usize::from(!entry.has_new_code), cost, finds);
    }

    pub fn update(&mut self, id: CorpusId, input: &Input) {
        let entry = &mut self.entries[id.0];
        (entry.screen, entry.cost) = (input.screen(), input.cost());
    }

    pub fn appraise(&mut self, id: CorpusId, has_new_code: bool, is_dead_end: bool) {
        let entry = &mut self.entries[id.0];
        (entry.has_new_code, entry.is_dead_end) = (has_new_code, is_dead_end);
    }

    pub fn is_dead_end(&self, id: CorpusId) -> bool {
        self.entries[id.0].is_dead_end
    }

    /// How many runs have reached its rarest feature, and how many walks it has had.
    fn wear(&self, entry: &Entry) -> f64 {
        let runs = entry
            .features
            .iter()
            .map(|feature| self.runs[*feature])
            .min();
        f64::from(runs.unwrap_or(1).max(1)) + entry.effort
    }

    /// Picks an entry whose new code may stand for a state that does not show, and after which some
    /// widget has not yet been the first move.
    pub fn pick_for_steps(&mut self, memory: &Memory) -> Option<CorpusId> {
        let start = match self.entries.len().div_ceil(GLANCE) {
            ..=1 => 0,
            parts => GLANCE * self.rng.below(parts),
        };
        let weight = |entry: &Entry| {
            let widgets = memory.widgets_on(entry.screen);
            if !entry.has_new_code
                || entry.is_dead_end
                || entry.step_picks * MUTANTS_PER_PICK > widgets
            {
                0.0
            } else if self.is_on {
                // A step is the likelier to be the right one, the fewer widgets there are.
                let chance = f64::from(u32::try_from(widgets).unwrap_or(u32::MAX))
                    .max(FEW_WIDGETS)
                    .recip();
                self.wear(entry).powi(-2) * memory.merit(entry.screen) * chance
                    / f64::from(WALK_COST + entry.cost)
            } else {
                1.0
            }
        };
        let weights: Vec<_> = self.entries[start..]
            .iter()
            .take(GLANCE)
            .map(weight)
            .collect();
        let index = start
            + weights
                .iter()
                .any(|weight| *weight > 0.0)
                .then(|| self.rng.share(&weights))?;
        self.entries[index].step_picks += 1;
        Some(CorpusId(index))
    }

    /// Works out the chances for the next pick.
    pub fn weigh(&mut self, memory: &Memory) {
        if !self.weights.is_empty()
            && !self
                .picks
                .is_multiple_of(self.entries.len().div_ceil(GLANCE) as u64)
        {
            return;
        }
        let mut crowds = HashMap::<_, u32>::new();
        for entry in &self.entries {
            *crowds.entry(entry.screen).or_default() += 1;
        }
        let parts = |entry: &Entry| {
            let rarity = self.wear(entry).recip();
            // The entries of one screen share what is left to try there.
            let crowd = f64::from(crowds[&entry.screen]);
            let untried = f64::from(memory.untried_on(entry.screen));
            let frontier = untried.sqrt() / crowd / (entry.effort + 1.0).powi(2);
            let (code, screen) = if entry.has_new_code {
                (rarity, 0.0)
            } else {
                (0.0, rarity.powi(2))
            };
            let prospect = memory.merit(entry.screen) * if entry.is_dead_end { 0.1 } else { 1.0 };
            [code, (screen + frontier) * memory.merit(entry.screen)]
                .map(|part| part * prospect / f64::from(WALK_COST + entry.cost))
        };
        let parts: Vec<_> = self.entries.iter().map(parts).collect();
        let scales = [0, 1].map(|way| {
            let sum: f64 = parts.iter().map(|part| part[way]).sum();
            SHARES[way] * self.yields.merit(way) / sum.max(f64::EPSILON.powi(2))
        });
        let weight = |part: &[f64; 2]| scales[0] * part[0] + scales[1] * part[1];
        self.weights = parts
            .iter()
            .map(|part| if self.is_on { weight(part) } else { 1.0 })
            .collect();
    }

    /// Fills in what `fuzzer_stats` says of the queue.
    #[expect(
        clippy::cast_precision_loss,
        reason = "a queue is far shorter than 2^52"
    )]
    pub fn survey(&self, queue: &mut Survey) {
        let average = self.weights.iter().sum::<f64>() / self.weights.len() as f64;
        let is_favoured = |index: &usize| {
            self.weights
                .get(*index)
                .is_none_or(|weight| *weight >= average)
        };
        let is_pending = |index: &usize| self.entries[*index].effort == 0.0;
        let all = || 0..self.entries.len();

        queue.favoured = all().filter(is_favoured).count();
        queue.pending = all().filter(is_pending).count();
        queue.pending_favoured = all().filter(is_pending).filter(is_favoured).count();
        queue.depth = self
            .entries
            .iter()
            .map(|entry| entry.depth)
            .max()
            .unwrap_or(0);
        queue.cycles = self.cycles;
    }
}

impl Scheduler<Input, State> for Rarity {
    fn on_add(&mut self, state: &mut State, id: CorpusId) -> Result<(), Error> {
        let parent = state
            .corpus()
            .current()
            .map(|parent| &self.entries[parent.0]);
        let testcase = state.corpus().get(id)?.borrow();
        let novelties = &testcase.metadata::<MapNoveltiesMetadata>()?.list;
        let spacing = novelties.len().div_ceil(MOST_FEATURES).max(1);
        self.entries.push(Entry {
            features: novelties.iter().rev().step_by(spacing).copied().collect(),
            screen: testcase.input().as_ref().and_then(Input::screen),
            cost: testcase.input().as_ref().map_or(0, Input::cost),
            is_dead_end: false,
            has_new_code: true,
            effort: 0.0,
            step_picks: 0,
            depth: parent.map_or(0, |parent| parent.depth) + 1,
        });
        Ok(())
    }

    fn next(&mut self, state: &mut State) -> Result<CorpusId, Error> {
        let id = CorpusId(self.rng.share(&self.weights));
        self.picks += 1;
        if self.picks >= self.entries.len() as u64 {
            (self.picks, self.cycles) = (0, self.cycles + 1);
        }
        self.set_current_scheduled(state, Some(id)).map(|()| id)
    }

    fn set_current_scheduled(
        &mut self,
        state: &mut State,
        id: Option<CorpusId>,
    ) -> Result<(), Error> {
        *state.corpus_mut().current_mut() = id;
        Ok(())
    }
}
