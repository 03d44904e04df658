//! Choosing which configurations to run, and comparing their results.
//!
//! A round takes one configuration, and gives some options each of their levels in turn. The first
//! round starts from the default configuration, and all others from random ones.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::{Duration, Instant};

use clap::ValueEnum;
use fastrand::Rng;
use pixelfuzz_harness::Result;

use super::cache::Failure;
use super::experiment::Experiment;
use super::inputs::Input;
use super::pool::WorkerPool;
use super::space::Configuration;
use super::violation::Violation;
use pixelfuzz_console::{ProgressBar, count};

const SAMPLED_OPTIONS: usize = 2;
const SAMPLED_INPUTS: usize = 4;
/// After so many rounds in a row with nothing new, there is nothing left.
const MOST_IDLE_ROUNDS: usize = 500;

/// How much each random round tries.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Breadth {
    /// Each option, on each input
    Exhaustive,
    /// Two options, on four inputs
    Sampled,
}

/// The configurations that differ from a round's base in one option.
struct Family {
    option: usize,
    members: Vec<Configuration>,
}

struct Round {
    families: Vec<Family>,
    inputs: Vec<usize>,
    is_random: bool,
}

/// A failed run, and how many runs have failed the same way on its input.
pub struct FailedRun {
    pub failure: Failure,
    pub configuration: Configuration,
    pub input: usize,
    pub count: usize,
}

/// What a search has found so far.
#[derive(Default)]
pub struct SearchResults {
    pub violations: Vec<Violation>,
    pub failures: Vec<FailedRun>,
    /// Each pair of a configuration and an input that has been run.
    pub tried: HashSet<(Configuration, usize)>,
    pub comparisons: usize,
    pub random_rounds: usize,
    /// Some of the tool's results, and whether it printed other text, for [`super::diagnose`].
    pub sample: BTreeSet<String>,
    pub printed_other_text: bool,
}

/// The search for violations over some inputs.
pub struct ViolationSearch<'a> {
    pub(super) experiment: &'a Experiment,
    pub(super) inputs: &'a [Input],
    /// The option, the members and the input of each family that has been compared.
    compared: HashSet<(usize, Vec<Configuration>, usize)>,
    found: SearchResults,
}

impl Round {
    fn new(
        experiment: &Experiment,
        base: &Configuration,
        options: impl IntoIterator<Item = usize>,
        inputs: Vec<usize>,
        is_random: bool,
    ) -> Self {
        let family = |option: usize| {
            let with = |level| [&base[..option], &[level], &base[option + 1..]].concat();
            Family {
                option,
                members: experiment.space.settings[option]
                    .levels_around(&base[option])
                    .into_iter()
                    .map(with)
                    .collect(),
            }
        };
        Self {
            families: options.into_iter().map(family).collect(),
            inputs,
            is_random,
        }
    }

    /// Runs of one configuration are adjacent, since an application is slow to start.
    fn runs(&self) -> Vec<(&Configuration, usize)> {
        let mut seen = HashSet::new();
        let configurations = self
            .families
            .iter()
            .flat_map(|family| &family.members)
            .filter(|one| seen.insert(*one));
        configurations
            .flat_map(|one| self.inputs.iter().map(move |input| (one, *input)))
            .collect()
    }
}

impl<'a> ViolationSearch<'a> {
    /// A search that has not run anything yet.
    pub fn new(experiment: &'a Experiment, inputs: &'a [Input]) -> Self {
        Self {
            experiment,
            inputs,
            compared: HashSet::new(),
            found: SearchResults::default(),
        }
    }

    pub(super) fn found(&self) -> &SearchResults {
        &self.found
    }

    /// Whether any order has been broken, even flakily.
    pub fn has_violations(&self) -> bool {
        !self.found.violations.is_empty()
    }

    fn note_run(&mut self, configuration: &Configuration, input: usize) {
        const MOST_RESULTS: usize = 1000;
        let Some(run) = self
            .experiment
            .cached(configuration, &self.inputs[input])
            .filter(|_| self.found.tried.insert((configuration.clone(), input)))
        else {
            return;
        };
        self.found.printed_other_text |= run.printed_other_text;
        let room = MOST_RESULTS - self.found.sample.len();
        self.found
            .sample
            .extend(run.results.iter().flatten().take(room).cloned());
        let Some(failure) = &run.failure else { return };
        let changes = |one: &Configuration| self.experiment.space.changes(one, None).len();
        match self.found.failures.iter_mut().find(|one| {
            one.input == input
                && (&one.failure.kind, &one.failure.message) == (&failure.kind, &failure.message)
        }) {
            Some(known) => {
                known.count += 1;
                if changes(configuration) < changes(&known.configuration) {
                    (known.configuration, known.failure) = (configuration.clone(), failure.clone());
                }
            }
            None => self.found.failures.push(FailedRun {
                failure: failure.clone(),
                configuration: configuration.clone(),
                input,
                count: 1,
            }),
        }
    }

    /// Keeps a violation only if it has a result that the `earlier` ones of its kind lack.
    fn note_violation(&mut self, mut new: Violation, earlier: &mut Vec<usize>) {
        for index in earlier.iter() {
            let known = &mut self.found.violations[*index];
            known.occurrences += usize::from(known.shared_with(&new.only).is_some());
            for (results, old) in new.only.iter_mut().zip(&known.only) {
                results.retain(|result| !old.contains(result));
            }
            // A tool that is flaky on this input would make a new one each time.
            if known.is_flaky {
                return;
            }
        }
        if new.only.iter().any(|results| !results.is_empty()) {
            earlier.push(self.found.violations.len());
            self.found.violations.push(new);
        }
    }

    fn violations_in(&mut self, family: &Family, input: usize, is_random: bool) -> Vec<Violation> {
        let (setting, given) = (
            &self.experiment.space.settings[family.option],
            &self.inputs[input],
        );
        let mut runs = Vec::new();
        for member in &family.members {
            let run = self
                .experiment
                .cached(member, given)
                .filter(|run| run.results.is_some());
            runs.extend(run.map(|run| (member, run)));
        }
        let mut found = Vec::new();
        let pairs = runs
            .iter()
            .flat_map(|left| runs.iter().map(move |right| (left, right)));
        for (left, right) in pairs.filter(|(left, right)| left.0 != right.0) {
            for (order, is_direct) in setting.relations(
                &left.0[family.option],
                &right.0[family.option],
                given.truth.is_some(),
            ) {
                self.found.comparisons += 1;
                let only = Violation::differences(order, [&left.1, &right.1], given);
                found.extend(only.iter().any(|side| !side.is_empty()).then(|| Violation {
                    option: family.option,
                    input,
                    order,
                    is_direct,
                    configurations: [left.0.clone(), right.0.clone()],
                    only,
                    is_random,
                    occurrences: 1,
                    is_flaky: false,
                }));
            }
        }
        found
    }

    /// Makes the runs that there is time for, and compares all that have been made. Returns whether
    /// any comparison was new.
    fn run_round(
        &mut self,
        pool: &mut WorkerPool,
        round: &Round,
        deadline: Option<Instant>,
    ) -> Result<bool> {
        let (experiment, inputs, before) = (self.experiment, self.inputs, self.found.comparisons);
        let mut runs = round.runs();
        runs.retain(|(configuration, input)| {
            experiment.cached(configuration, &inputs[*input]).is_none()
        });
        pool.map(
            "running configurations",
            &runs,
            |worker, (configuration, input)| {
                let is_in_time = deadline.is_none_or(|deadline| Instant::now() < deadline);
                is_in_time
                    .then(|| worker.run(configuration, &inputs[*input], 0))
                    .transpose()
            },
        )?;
        for (configuration, input) in round.runs() {
            self.note_run(configuration, input);
        }
        let (known, mut kinds) = (self.found.violations.len(), HashMap::<_, Vec<usize>>::new());
        for (index, violation) in self.found.violations.iter().enumerate() {
            kinds
                .entry((violation.input, violation.kind(&experiment.space)))
                .or_default()
                .push(index);
        }
        for (family, input) in round
            .families
            .iter()
            .flat_map(|family| round.inputs.iter().map(move |input| (family, *input)))
        {
            if self
                .compared
                .insert((family.option, family.members.clone(), input))
            {
                for violation in self.violations_in(family, input, round.is_random) {
                    let earlier = kinds
                        .entry((input, violation.kind(&experiment.space)))
                        .or_default();
                    self.note_violation(violation, earlier);
                }
            }
        }
        let new = self.found.violations.split_off(known);
        let confirmed = pool.map("rerunning violations", &new, |worker, one| {
            one.confirmed(worker, &inputs[one.input])
        })?;
        self.found
            .violations
            .extend(confirmed.into_iter().flatten());
        Ok(self.found.comparisons > before)
    }

    /// Changes each option of the default configuration, on every input.
    pub fn around_default(&mut self, pool: &mut WorkerPool) -> Result<()> {
        let space = &self.experiment.space;
        let round = Round::new(
            self.experiment,
            &space.default_configuration(),
            0..space.settings.len(),
            (0..self.inputs.len()).collect(),
            false,
        );
        self.run_round(pool, &round, None).map(drop)
    }

    /// Tries random configurations until the time is up. The rounds of an earlier search with this
    /// seed are cached, so they are compared even if there is no time.
    pub fn at_random(
        &mut self,
        pool: &mut WorkerPool,
        breadth: Breadth,
        seed: u64,
        time: Duration,
    ) -> Result<()> {
        let (experiment, deadline) = (self.experiment, Instant::now() + time);
        let (mut random, mut idle, progress_bar) = (
            Rng::with_seed(seed),
            0,
            ProgressBar::spinner("trying random configurations"),
        );
        let ordered: Vec<_> = (0..experiment.space.settings.len())
            .filter(|option| !experiment.space.settings[*option].orders.is_empty())
            .collect();
        while idle < MOST_IDLE_ROUNDS && !experiment.is_stopped() {
            let base = experiment
                .space
                .settings
                .iter()
                .map(|setting| setting.any_level(&mut random))
                .collect();
            let (options, inputs) = match breadth {
                Breadth::Exhaustive => (ordered.clone(), (0..self.inputs.len()).collect()),
                Breadth::Sampled => (
                    random.choose_multiple(ordered.iter().copied(), SAMPLED_OPTIONS),
                    random.choose_multiple(0..self.inputs.len(), SAMPLED_INPUTS),
                ),
            };
            let round = Round::new(experiment, &base, options, inputs, true);
            let is_cached = |(one, input): &(&Configuration, usize)| {
                experiment.cached(one, &self.inputs[*input]).is_some()
            };
            let was_cached = round.runs().iter().all(is_cached);
            let has_time = Instant::now() < deadline;
            // The default round has cached part of any round, which alone must not count as one.
            if !has_time && !was_cached && self.found.random_rounds == 0 {
                break;
            }
            idle = if self.run_round(pool, &round, Some(deadline))? {
                0
            } else {
                idle + 1
            };
            self.found.random_rounds += usize::from(idle == 0);
            if !has_time && !was_cached {
                break;
            }
            progress_bar.set_status(format_args!(
                "{}, {}; at most {} s more",
                count(
                    self.found.random_rounds,
                    "random configuration",
                    "random configurations"
                ),
                count(self.found.violations.len(), "violation", "violations"),
                deadline.saturating_duration_since(Instant::now()).as_secs()
            ));
        }
        Ok(())
    }
}
