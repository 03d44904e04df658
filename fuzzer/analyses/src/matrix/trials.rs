//! Testing whether a violation shows on smaller inputs, in few runs and on all idle workers.
//!
//! A trial needs a run of each side. The side that must have the result goes first, since most trials
//! lose the result and then need no second run. Idle workers make the runs that are the most likely
//! to be needed next. Those only fill the cache, so the outcome is the same with any number of workers.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use pixelfuzz_harness::{Error, Result};
use pixelfuzz_models::reduce::TreeReduction;

use super::inputs::{Content, Input};
use super::pool::{IdleWorkers, Worker};
use super::space::Configuration;
use super::violation::{Differences, Violation};

/// The weight of the latest trial in the estimate of how many hold.
const LATEST_WEIGHT: f64 = 0.15;
/// A run that is less likely to be needed is not worth its share of the machine.
const LEAST_CHANCE: f64 = 0.1;

type Run<'t> = (&'t Configuration, Arc<Input>);
type Render<'r> = &'r dyn Fn(&[bool]) -> Option<Content>;

/// What the cache says about a candidate.
enum Verdict {
    Holds(Differences),
    Fails,
    /// The sides that are still to be run, in their order.
    Open(Vec<usize>),
}

/// The trials of one violation, and the best input so far.
pub struct Trials<'t, 'w, 'a> {
    pub worker: &'t mut Worker<'a>,
    idle: &'t IdleWorkers<'w, 'a>,
    pub violation: &'t Violation,
    pub best: Input,
    /// The results that break the order on that input.
    pub only: Differences,
    /// Whether a result must stay exactly the same, as it must to match a ground truth.
    pub is_exact: bool,
    pub count: usize,
    /// The share of the recent trials that have held.
    success: f64,
    deadline: Instant,
}

impl<'t, 'w, 'a> Trials<'t, 'w, 'a> {
    pub fn new(
        worker: &'t mut Worker<'a>,
        idle: &'t IdleWorkers<'w, 'a>,
        violation: &'t Violation,
        input: &Input,
        deadline: Instant,
    ) -> Self {
        Self {
            worker,
            idle,
            violation,
            best: input.clone(),
            only: violation.only.clone(),
            is_exact: input.truth.is_some(),
            count: 0,
            success: 0.4,
            deadline,
        }
    }

    /// Whether the time is up, or the user has asked to stop.
    pub fn must_stop(&self) -> bool {
        Instant::now() > self.deadline || self.worker.experiment.is_stopped()
    }

    /// A result without the parts that change with the input's size: its numbers, or a widget's text.
    fn shape(&self, result: &str) -> String {
        let is_of_script = matches!(self.best.content, Content::Script(_));
        match result.split_once(" is \"").filter(|_| is_of_script) {
            _ if self.is_exact => result.into(),
            Some((widget, _)) => widget.into(),
            None => result.replace(|one: char| one.is_ascii_digit(), ""),
        }
    }

    fn candidate(&self, content: Content) -> Arc<Input> {
        let mut input = self.best.with(content);
        input.truth.take_if(|_| !self.is_exact);
        Arc::new(input)
    }

    fn verdict(&self, input: &Input) -> Verdict {
        let Violation {
            configurations,
            only,
            order,
            ..
        } = self.violation;
        let runs = configurations
            .each_ref()
            .map(|one| self.worker.experiment.cached(one, input));
        let shapes = |all: &Vec<String>| all.iter().map(|one| self.shape(one)).collect();
        let wanted: [BTreeSet<_>; 2] = only.each_ref().map(shapes);
        if let [Some(left), Some(right)] = &runs {
            let mut only = Violation::differences(*order, [left, right], input);
            for (results, wanted) in only.iter_mut().zip(&wanted) {
                results.retain(|result| wanted.contains(&self.shape(result)));
            }
            let holds = only.iter().any(|results| !results.is_empty());
            return if holds {
                Verdict::Holds(only)
            } else {
                Verdict::Fails
            };
        }
        let may_show = |side: usize| {
            runs[side].as_ref().map_or(!wanted[side].is_empty(), |run| {
                let mut results = run.results.iter().flatten();
                results.any(|result| wanted[side].contains(&self.shape(result)))
            })
        };
        let has_failed = runs.iter().flatten().any(|run| run.results.is_none());
        if has_failed || !(may_show(0) || may_show(1)) {
            return Verdict::Fails;
        }
        let sides = if may_show(0) { [0, 1] } else { [1, 0] };
        Verdict::Open(
            sides
                .into_iter()
                .filter(|side| runs[*side].is_none())
                .collect(),
        )
    }

    /// Takes a candidate if the runs that have been made show the violation on it.
    pub fn take_if_known(&mut self, content: Content) {
        let input = self.candidate(content);
        if let Verdict::Holds(only) = self.verdict(&input) {
            (self.best, self.only) = (Arc::unwrap_or_clone(input), only);
        }
    }

    /// Takes a candidate if the violation shows on it. `next_runs` is given its missing runs, and
    /// returns those to make, beginning with the first of them.
    fn test(
        &mut self,
        content: Content,
        next_runs: impl Fn(&Self, Vec<Run<'t>>) -> Vec<Run<'t>>,
    ) -> Result<bool> {
        let input = self.candidate(content);
        let holds = loop {
            match self.verdict(&input) {
                _ if self.must_stop() => return Err(Error::new("the time is up")),
                Verdict::Fails => break false,
                Verdict::Holds(only) => {
                    (self.best, self.only) = (Arc::unwrap_or_clone(input), only);
                    break true;
                }
                Verdict::Open(sides) => {
                    let runs = next_runs(self, self.runs(&input, &sides));
                    self.idle.run_together(self.worker, &runs)?;
                }
            }
        };
        self.count += 1;
        self.success += LATEST_WEIGHT * (f64::from(holds) - self.success);
        Ok(holds)
    }

    fn runs(&self, input: &Arc<Input>, sides: &[usize]) -> Vec<Run<'t>> {
        let run = |side: &usize| (&self.violation.configurations[*side], input.clone());
        sides.iter().map(run).collect()
    }

    /// Takes a candidate if the violation shows on it.
    pub fn holds(&mut self, content: Content) -> Result<bool> {
        self.test(content, |_, runs| runs)
    }

    /// The runs that a reduction is the most likely to need, one for each worker that is free.
    fn likely_runs(&self, reduction: &TreeReduction, content: Render) -> Vec<Run<'t>> {
        let (most, mut runs) = (1 + self.idle.count(), Vec::<(f64, Run)>::new());
        let mut futures = vec![(1.0_f64, reduction.clone())];
        // Futures that the cache decides cost no run, but each takes time to follow.
        for _ in 0..8 * most {
            futures.sort_by(|one, other| one.0.total_cmp(&other.0));
            let bar = runs.get(most - 1).map_or(LEAST_CHANCE, |last| last.0);
            let Some((chance, future)) = futures.pop().filter(|best| best.0 > bar) else {
                break;
            };
            let Some(kept) = future.candidate() else {
                continue;
            };
            let input = content(&kept).map(|content| self.candidate(content));
            let success = match input.map(|input| (self.verdict(&input), input)) {
                None | Some((Verdict::Fails, _)) => 0.0,
                Some((Verdict::Holds(_), _)) => 1.0,
                Some((Verdict::Open(sides), input)) => {
                    let chances = [chance, chance * self.success];
                    for (chance, run) in chances.into_iter().zip(self.runs(&input, &sides)) {
                        let is_same = |(_, (side, other)): &(f64, Run)| {
                            *side == run.0 && other.digest == input.digest
                        };
                        if chance > LEAST_CHANCE && !runs.iter().any(is_same) {
                            runs.push((chance, run));
                        }
                    }
                    runs.sort_by(|one, other| other.0.total_cmp(&one.0));
                    // A candidate whose first run has the result mostly holds.
                    if sides.len() == 1 { 0.85 } else { self.success }
                }
            };
            for (holds, share) in [(true, success), (false, 1.0 - success)] {
                let mut next = future.clone();
                next.advance(holds);
                futures.push((chance * share, next));
            }
        }
        runs.into_iter().take(most).map(|(_, run)| run).collect()
    }

    /// Carries out a reduction. `content` makes an input of the kept items, if they make one.
    pub fn reduce(
        &mut self,
        mut reduction: TreeReduction,
        content: impl Fn(&[bool]) -> Option<Content>,
    ) -> Result<()> {
        while let Some(kept) = reduction.candidate() {
            let next_runs = |trials: &Self, _| trials.likely_runs(&reduction, &content);
            let tested = content(&kept).map(|candidate| self.test(candidate, next_runs));
            reduction.advance(tested.transpose()? == Some(true));
        }
        Ok(())
    }
}
