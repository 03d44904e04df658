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
    has_given_up: bool,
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
            has_given_up: false,
        })
    }

    pub fn is_done(&self) -> bool {
        self.request.is_none()
    }

    /// Performs the run that the solver waits for, and returns what it has cost.
    pub fn step(&mut self, evaluator: &mut Evaluator) -> Result<u32> {
        let is_too_long = self.cost > MOST_COST && !evaluator.campaign.plan.is_bytes();
        let (mut observations, mut cost) = (None, 0);
        let request = self.request.take();
        if let Some((symbols, focus)) = request.filter(|_| !self.has_given_up && !is_too_long) {
            let mut input = self.problem.with(symbols.clone()).input;
            input.known.truncate(self.problem.first_action());
            let rest = &input.case.actions[input.known.len()..];
            let ran = (evaluator.executor)
                .run_with(&input, true, |run| finish_watched(run, rest, &focus))?;
            self.has_given_up = true;
            if let Some((result, estimate)) = ran {
                self.has_given_up = result.outcome.is_hang();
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
        let attempt = |values, site| (self.problem.with(values), site);
        let mut attempts = Vec::from_iter(self.suspect.map(|values| attempt(values, None)));
        for (site, values) in solutions? {
            attempts.push(attempt(values, Some(site)));
        }
        Ok((history, attempts))
    }
}

/// An input to run like any other, and the branch that it is a solution for, if any.
pub type Attempt = (Problem, Option<Site>);
