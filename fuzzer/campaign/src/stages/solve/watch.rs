//! The watched runs that the solver asks for.

use pixelfuzz_explore::concolic::{BranchHistory, Expansion, SymbolicInput, finish_watched};
use pixelfuzz_harness::{Focus, Site};

use super::problem::Problem;
use crate::error::Result;
use crate::evaluator::Evaluator;

/// For the watched runs of one case of actions. It allows a bisection, but not several that lead nowhere.
const MOST_COST: u32 = 2500;

/// The solving of one problem.
pub struct Watch {
    problem: Problem,
    expansion: Expansion,
    request: Option<(SymbolicInput, Focus)>,
    cost: u32,
    /// The first values with which the target has crashed or hung. Only a run that is not watched can
    /// tell whether that is a bug.
    suspect: Option<SymbolicInput>,
    /// Set after a hang or a failure of the device, of which more runs would only bring more.
    is_spoilt: bool,
}

impl Watch {
    pub fn start(problem: Problem, mut history: BranchHistory) -> Result<Self> {
        history.context = problem.context;
        let mut expansion = Expansion::start(problem.symbols.clone(), history)?;
        Ok(Self {
            problem,
            request: expansion.request(),
            expansion,
            cost: 0,
            suspect: None,
            is_spoilt: false,
        })
    }

    pub fn is_done(&self) -> bool {
        self.request.is_none()
    }

    /// Performs the run that the solver waits for, and returns what it has cost.
    pub fn step(&mut self, evaluator: &mut Evaluator) -> Result<u32> {
        let is_too_long = self.cost > MOST_COST && !evaluator.campaign.plan.is_bytes();
        let (mut observations, mut cost) = (None, 0);
        if let Some((symbols, focus)) = self
            .request
            .take()
            .filter(|_| !self.is_spoilt && !is_too_long)
        {
            let Problem {
                mut input, symbols, ..
            } = self.problem.with(symbols);
            input.known.truncate(self.problem.first_action());
            let rest = &input.case.actions[input.known.len()..];
            let ran = (evaluator.executor)
                .run_with(&input, true, |run| finish_watched(run, rest, &focus))?;
            self.is_spoilt = ran
                .as_ref()
                .is_none_or(|(result, _)| result.outcome.is_hang());
            if let Some((result, estimate)) = ran {
                evaluator.campaign.stats().solver_runs += 1;
                if result.outcome.is_crash_or_hang() {
                    self.suspect.get_or_insert(symbols);
                }
                (observations, cost) = (Some(result.observations), estimate);
            }
        }
        self.cost = self.cost.saturating_add(cost);
        self.expansion.answer(observations);
        self.request = self.expansion.request();
        Ok(cost)
    }

    /// Returns the history, and what to try: the suspect, and then each solution with its branch.
    pub fn finish(self) -> Result<(BranchHistory, Vec<Attempt>)> {
        let (history, solutions) = self.expansion.finish();
        let solutions = solutions?
            .into_iter()
            .map(|(site, values)| (values, Some(site)));
        let all = self
            .suspect
            .map(|values| (values, None))
            .into_iter()
            .chain(solutions);
        let attempts = all.map(|(values, site)| (self.problem.with(values), site));
        Ok((history, attempts.collect()))
    }
}

/// An input to run like any other, and the branch that it is a solution for, if any.
pub type Attempt = (Problem, Option<Site>);
