//! Which configurations are run, and which of their runs are compared.
//!
//! A *round* takes one configuration, and gives some options each of their levels in turn. The first
//! round is about the default one, and all others about random ones.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::{Duration, Instant};

use clap::ValueEnum;
use fastrand::Rng;
use pixelfuzz_harness::Result;
use pixelfuzz_models::space::Order;

use super::cache::Failure;
use super::space::Configuration;
use super::violation::Violation;
use super::{Crew, Input, Lab};
use pixelfuzz_console::{ProgressBar, count};

const SAMPLED_OPTIONS: usize = 2;
const SAMPLED_INPUTS: usize = 4;
/// After so many rounds in a row with nothing new, there is nothing left.
const MOST_IDLE_ROUNDS: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Breadth {
    /// Each option, on each input
    Exhaustive,
    /// Two options, on four inputs
    Sampled,
}

/// All that differ from one configuration in one option.
struct Family {
    option: usize,
    members: Vec<Configuration>,
}

struct Round {
    families: Vec<Family>,
    inputs: Vec<usize>,
    is_random: bool,
}

/// A run that has failed, and how many have failed alike on its input.
pub struct Mishap {
    pub failure: Failure,
    pub configuration: Configuration,
    pub input: usize,
    pub count: usize,
}

pub struct Search<'a> {
    pub lab: &'a Lab,
    pub inputs: &'a [Input],
    pub violations: Vec<Violation>,
    pub mishaps: Vec<Mishap>,
    /// Each configuration with each input that it has had.
    pub tried: HashSet<(Configuration, usize)>,
    /// The families that have been compared, by their first members, with the input.
    compared: HashSet<(usize, Vec<Configuration>, usize)>,
    pub comparisons: usize,
    pub random_rounds: usize,
    /// Those that have been seen, and whether anything else has been printed.
    pub results: BTreeSet<String>,
    pub has_said_more: bool,
}

impl Round {
    fn new(
        lab: &Lab,
        base: &Configuration,
        options: impl IntoIterator<Item = usize>,
        inputs: Vec<usize>,
        is_random: bool,
    ) -> Self {
        let family = |option: usize| {
            let with = |level| [&base[..option], &[level], &base[option + 1..]].concat();
            Family {
                option,
                members: lab.space.settings[option]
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

    /// Those of one configuration are together, since an application is slow to start.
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

impl<'a> Search<'a> {
    pub fn new(lab: &'a Lab, inputs: &'a [Input]) -> Self {
        Self {
            lab,
            inputs,
            violations: Vec::new(),
            mishaps: Vec::new(),
            tried: HashSet::new(),
            compared: HashSet::new(),
            comparisons: 0,
            random_rounds: 0,
            results: BTreeSet::new(),
            has_said_more: false,
        }
    }

    fn note_run(&mut self, configuration: &Configuration, input: usize) {
        const MOST_RESULTS: usize = 1000;
        let Some(run) = self
            .lab
            .known(configuration, &self.inputs[input])
            .filter(|_| self.tried.insert((configuration.clone(), input)))
        else {
            return;
        };
        self.has_said_more |= run.has_said_more;
        let room = MOST_RESULTS - self.results.len();
        self.results
            .extend(run.results.iter().flatten().take(room).cloned());
        let Some(failure) = &run.failure else { return };
        let changes = |one: &Configuration| self.lab.space.changes(one, None).len();
        match self.mishaps.iter_mut().find(|one| {
            one.input == input
                && (&one.failure.kind, &one.failure.message) == (&failure.kind, &failure.message)
        }) {
            Some(known) => {
                known.count += 1;
                if changes(configuration) < changes(&known.configuration) {
                    (known.configuration, known.failure) = (configuration.clone(), failure.clone());
                }
            }
            None => self.mishaps.push(Mishap {
                failure: failure.clone(),
                configuration: configuration.clone(),
                input,
                count: 1,
            }),
        }
    }

    /// One that has no result of its own is another sighting of those that have them.
    fn note_violation(&mut self, mut new: Violation, earlier: &mut Vec<usize>) {
        for index in earlier.iter() {
            let known = &mut self.violations[*index];
            known.sightings += usize::from(known.among(&new.only).is_some());
            for (results, old) in new.only.iter_mut().zip(&known.only) {
                results.retain(|result| !old.contains(result));
            }
            // A tool that is flaky on this input would make a new one each time.
            if known.is_flaky {
                return;
            }
        }
        if new.only.iter().any(|results| !results.is_empty()) {
            earlier.push(self.violations.len());
            self.violations.push(new);
        }
    }

    fn breaches_in(&mut self, family: &Family, input: usize, is_random: bool) -> Vec<Violation> {
        let (setting, given) = (&self.lab.space.settings[family.option], &self.inputs[input]);
        let runs: Vec<_> = family
            .members
            .iter()
            .filter_map(|member| {
                Some((
                    member,
                    self.lab
                        .known(member, given)
                        .filter(|run| run.results.is_some())?,
                ))
            })
            .collect();
        let mut found = Vec::new();
        for (left, right) in runs
            .iter()
            .flat_map(|left| runs.iter().map(move |right| (left, right)))
            .filter(|(left, right)| left.0 != right.0)
        {
            for (order, is_direct) in setting.relations(
                &left.0[family.option],
                &right.0[family.option],
                given.truth.is_some(),
            ) {
                self.comparisons += 1;
                let only = Violation::breaches(order, [&left.1, &right.1], given);
                found.extend(only.iter().any(|side| !side.is_empty()).then(|| Violation {
                    option: family.option,
                    input,
                    order,
                    is_direct,
                    configurations: [left.0.clone(), right.0.clone()],
                    only,
                    is_random,
                    sightings: 1,
                    is_flaky: false,
                    reduction: None,
                }));
            }
        }
        found
    }

    /// Makes the runs that there is time for, and compares all that have been made. Tells whether any were new.
    fn play(&mut self, crew: &mut Crew, round: &Round, deadline: Option<Instant>) -> Result<bool> {
        let (lab, inputs, before) = (self.lab, self.inputs, self.comparisons);
        let mut runs = round.runs();
        runs.retain(|(configuration, input)| lab.known(configuration, &inputs[*input]).is_none());
        crew.share(lab, "runs", &runs, |worker, (configuration, input)| {
            let is_in_time = deadline.is_none_or(|deadline| Instant::now() < deadline);
            is_in_time
                .then(|| worker.run(lab, configuration, &inputs[*input], 0))
                .transpose()
        })?;
        for (configuration, input) in round.runs() {
            self.note_run(configuration, input);
        }
        let (known, mut sorts) = (
            self.violations.len(),
            HashMap::<(usize, (usize, Order, bool, [String; 2])), Vec<usize>>::new(),
        );
        for (index, violation) in self.violations.iter().enumerate() {
            sorts
                .entry((violation.input, violation.sort(&lab.space)))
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
                for violation in self.breaches_in(family, input, round.is_random) {
                    let earlier = sorts
                        .entry((input, violation.sort(&lab.space)))
                        .or_default();
                    self.note_violation(violation, earlier);
                }
            }
        }
        let new = self.violations.split_off(known);
        let examined = crew.share(lab, "rerunning violations", &new, |worker, one| {
            one.examined(worker, lab, &inputs[one.input])
        })?;
        self.violations.extend(examined.into_iter().flatten());
        Ok(self.comparisons > before)
    }

    pub fn around_default(&mut self, crew: &mut Crew) -> Result<()> {
        let space = &self.lab.space;
        let round = Round::new(
            self.lab,
            &space.default_configuration(),
            0..space.settings.len(),
            (0..self.inputs.len()).collect(),
            false,
        );
        self.play(crew, &round, None).map(drop)
    }

    /// The rounds of an earlier search with this seed take no time, and so come first even if there is none.
    pub fn at_random(
        &mut self,
        crew: &mut Crew,
        breadth: Breadth,
        seed: u64,
        time: Duration,
    ) -> Result<()> {
        let (lab, deadline) = (self.lab, Instant::now() + time);
        let (mut random, mut idle, progress_bar) = (
            Rng::with_seed(seed),
            0,
            ProgressBar::spinner("trying random configurations"),
        );
        let ordered: Vec<_> = (0..lab.space.settings.len())
            .filter(|option| !lab.space.settings[*option].orders.is_empty())
            .collect();
        while idle < MOST_IDLE_ROUNDS && !lab.is_stopped() {
            let base = lab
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
            let round = Round::new(lab, &base, options, inputs, true);
            let is_whole = || {
                round.runs().iter().all(|(configuration, input)| {
                    lab.known(configuration, &self.inputs[*input]).is_some()
                })
            };
            let (was_whole, has_time) = (is_whole(), Instant::now() < deadline);
            // The default round has made some of any round's runs, which make no random phase.
            if !has_time && !was_whole && self.random_rounds == 0 {
                break;
            }
            idle = if self.play(crew, &round, Some(deadline))? {
                0
            } else {
                idle + 1
            };
            self.random_rounds += usize::from(idle == 0);
            if !has_time && !was_whole {
                break;
            }
            progress_bar.set_status(format_args!(
                "{}, {}; at most {} s more",
                count(
                    self.random_rounds,
                    "random configuration",
                    "random configurations"
                ),
                count(self.violations.len(), "violation", "violations"),
                deadline.saturating_duration_since(Instant::now()).as_secs()
            ));
        }
        Ok(())
    }
}
