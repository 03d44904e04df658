//! Choosing which configurations to run, and comparing their results.
//!
//! A round takes one configuration, and gives some options each of their levels in turn. The first
//! round starts from the default configuration, and all others from random ones.

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

use clap::ValueEnum;
use fastrand::Rng;
use pixelfuzz_console::{ProgressBar, count};
use pixelfuzz_harness::Result;

use super::cache::Failure;
use super::experiment::Experiment;
use super::first_runs::{self, FailureWatch};
use super::inputs::Input;
use super::pool::WorkerPool;
use super::space::{Configuration, Space};
use super::violation::Violation;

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

/// One configuration, and the options and inputs to try with it.
struct Round {
    base: Configuration,
    options: Vec<usize>,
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
    /// Whether the first runs have all failed, with a crash among them, so that no more were made.
    pub has_only_crashed: bool,
}

/// The search for violations over some inputs.
pub struct ViolationSearch<'a> {
    pub(super) experiment: &'a Experiment,
    pub(super) inputs: &'a [Input],
    /// The option, the members and the input of each family that has been compared.
    compared: HashSet<(usize, Vec<Configuration>, usize)>,
    pub(super) found: SearchResults,
}

impl Round {
    /// The base with one option at each of its levels.
    fn family(&self, space: &Space, option: usize) -> Vec<Configuration> {
        let with = |level| [&self.base[..option], &[level], &self.base[option + 1..]].concat();
        let levels = space.settings[option].levels_around(&self.base[option]);
        levels.into_iter().map(with).collect()
    }

    /// Runs of one configuration are adjacent, since an application is slow to start.
    fn runs(&self, space: &Space) -> Vec<(Configuration, usize)> {
        let (mut seen, mut runs) = (HashSet::new(), Vec::new());
        for member in self.options.iter().flat_map(|one| self.family(space, *one)) {
            if seen.insert(member.clone()) {
                runs.extend(self.inputs.iter().map(|input| (member.clone(), *input)));
            }
        }
        runs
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

    /// Whether any order has been broken, even flakily.
    pub fn has_violations(&self) -> bool {
        !self.found.violations.is_empty()
    }

    fn note_run(&mut self, configuration: Configuration, input: usize) {
        const MOST_RESULTS: usize = 1000;
        let (experiment, found) = (self.experiment, &mut self.found);
        let run = experiment.cached(&configuration, &self.inputs[input]);
        let Some(run) = run.filter(|_| found.tried.insert((configuration.clone(), input))) else {
            return;
        };
        found.printed_other_text |= run.printed_other_text;
        let results = run.results.iter().flatten().cloned();
        let room = MOST_RESULTS - found.sample.len();
        found.sample.extend(results.take(room));
        let Some(failure) = run.failure.clone() else {
            return;
        };
        let is_alike = |one: &Failure| one.kind == failure.kind && one.message == failure.message;
        let changes = |one: &Configuration| experiment.space.changes(one, None).len();
        let mut earlier = found.failures.iter_mut();
        match earlier.find(|one| one.input == input && is_alike(&one.failure)) {
            Some(known) => {
                known.count += 1;
                if changes(&configuration) < changes(&known.configuration) {
                    (known.configuration, known.failure) = (configuration, failure);
                }
            }
            None => found.failures.push(FailedRun {
                failure,
                configuration,
                input,
                count: 1,
            }),
        }
    }

    /// Keeps a violation only if it has a result that the earlier ones of its kind lack.
    fn note_violation(&mut self, mut new: Violation) {
        let (space, kind) = (&self.experiment.space, new.kind(&self.experiment.space));
        for known in &mut self.found.violations {
            if known.input != new.input || known.kind(space) != kind {
                continue;
            }
            known.occurrences += usize::from(known.shared_with(&new.only).is_some());
            for (results, old) in new.only.iter_mut().zip(&known.only) {
                results.retain(|result| !old.contains(result));
            }
            // A tool that is flaky on this input would make a new violation each time.
            if known.is_flaky {
                return;
            }
        }
        if new.only.iter().any(|results| !results.is_empty()) {
            self.found.violations.push(new);
        }
    }

    /// Compares every two runs of an input that differ only in one option.
    fn compare(&mut self, round: &Round, option: usize, input: usize) {
        let (experiment, given) = (self.experiment, &self.inputs[input]);
        let family = round.family(&experiment.space, option);
        if !self.compared.insert((option, family.clone(), input)) {
            return;
        }
        let successful = |member| {
            let run = experiment.cached(member, given)?;
            run.results.is_some().then_some((member, run))
        };
        let runs: Vec<_> = family.iter().filter_map(successful).collect();
        let (setting, has_truth) = (&experiment.space.settings[option], given.truth.is_some());
        for (left, left_run) in &runs {
            for (right, right_run) in runs.iter().filter(|(right, _)| right != left) {
                for (order, is_direct) in
                    setting.relations(&left[option], &right[option], has_truth)
                {
                    self.found.comparisons += 1;
                    let only = Violation::differences(order, [left_run, right_run], given);
                    if only.iter().any(|side| !side.is_empty()) {
                        self.note_violation(Violation {
                            option,
                            input,
                            order,
                            is_direct,
                            configurations: [(*left).clone(), (*right).clone()],
                            only,
                            is_random: round.is_random,
                            occurrences: 1,
                            is_flaky: false,
                        });
                    }
                }
            }
        }
    }

    fn missing_runs(&self, round: &Round) -> Vec<(Configuration, usize)> {
        let mut runs = round.runs(&self.experiment.space);
        runs.retain(|(one, input)| self.experiment.cached(one, &self.inputs[*input]).is_none());
        runs
    }

    /// Makes the runs that there is time for, and compares all that have been made. Returns whether any
    /// comparison was new.
    fn run_round(
        &mut self,
        pool: &mut WorkerPool,
        round: &Round,
        deadline: Option<Instant>,
    ) -> Result<bool> {
        let (inputs, missing) = (self.inputs, self.missing_runs(round));
        let watch = (!round.is_random).then(|| FailureWatch::new(self.experiment, inputs));
        pool.map("running", &missing, |worker, (configuration, input)| {
            if deadline.is_none_or(|deadline| Instant::now() < deadline) {
                let run = worker.run(configuration, &inputs[*input], 0)?;
                if let Some(watch) = &watch {
                    watch.note(configuration, *input, &run);
                }
            }
            Ok(())
        })?;
        for (configuration, input) in round.runs(&self.experiment.space) {
            self.note_run(configuration, input);
        }
        let (known, comparisons) = (self.found.violations.len(), self.found.comparisons);
        for option in &round.options {
            for input in &round.inputs {
                self.compare(round, *option, *input);
            }
        }
        let violations = &mut self.found.violations;
        let new = violations.split_off(known);
        let confirmed = pool.map("rerunning violations", &new, |worker, one| {
            one.confirmed(worker, &inputs[one.input])
        })?;
        violations.extend(confirmed.into_iter().flatten());
        Ok(self.found.comparisons > comparisons)
    }

    /// Changes each option of the default configuration, on every input. It ends early if the first
    /// runs all fail.
    pub fn around_default(&mut self, pool: &mut WorkerPool) -> Result<()> {
        for (configuration, input) in first_runs::check(self.experiment, self.inputs, pool)? {
            self.note_run(configuration, input);
            self.found.has_only_crashed = true;
        }
        if self.found.has_only_crashed {
            return Ok(());
        }
        let space = &self.experiment.space;
        let round = Round {
            base: space.default_configuration(),
            options: (0..space.settings.len()).collect(),
            inputs: (0..self.inputs.len()).collect(),
            is_random: false,
        };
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
        let (settings, deadline) = (&self.experiment.space.settings, Instant::now() + time);
        let (mut rng, mut idle) = (Rng::with_seed(seed), 0);
        let progress = ProgressBar::spinner("trying random configurations");
        let ordered = (0..settings.len()).filter(|option| !settings[*option].orders.is_empty());
        while idle < MOST_IDLE_ROUNDS
            && !self.experiment.is_stopped()
            && !self.found.has_only_crashed
        {
            let base = settings.iter().map(|one| one.any_level(&mut rng)).collect();
            let (options, inputs) = match breadth {
                Breadth::Exhaustive => {
                    (ordered.clone().collect(), (0..self.inputs.len()).collect())
                }
                Breadth::Sampled => (
                    rng.choose_multiple(ordered.clone(), SAMPLED_OPTIONS),
                    rng.choose_multiple(0..self.inputs.len(), SAMPLED_INPUTS),
                ),
            };
            let round = Round {
                base,
                options,
                inputs,
                is_random: true,
            };
            let is_last = Instant::now() >= deadline && !self.missing_runs(&round).is_empty();
            // The default round has cached part of any round, which alone must not count as one.
            if is_last && self.found.random_rounds == 0 {
                break;
            }
            let was_new = self.run_round(pool, &round, Some(deadline))?;
            idle = if was_new { 0 } else { idle + 1 };
            self.found.random_rounds += usize::from(was_new);
            if is_last {
                break;
            }
            progress.set_status(format_args!(
                "{} tried, {}; at most {} s more",
                self.found.random_rounds,
                count(self.found.violations.len(), "violation", "violations"),
                deadline.saturating_duration_since(Instant::now()).as_secs()
            ));
        }
        Ok(())
    }
}
