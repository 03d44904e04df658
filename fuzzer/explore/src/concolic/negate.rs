//! Makes inputs that follow a path up to a branch and take the other side there.

use std::collections::HashSet;

use pixelfuzz_harness::{Check, Focus, Order, Result, Site};
use pixelfuzz_models::ir::{Inputs, Operator, Term};
use pixelfuzz_models::solve::{Answer, numbers, solve_from};

use super::branch_history::BranchHistory;
use super::checks::{self, Hit};
use super::model::{Branch, Condition, Path, call, int};
use super::symbolic_input::SymbolicInput;
use super::tracer::Tracer;
use super::variable::{self, Kind, Variable};
use crate::rng::Rng;

/// How many branches of one path are negated, and how many of those may need a search with runs.
const MAX_BRANCHES: usize = 32;
const MAX_SEARCHES: usize = 2;
/// How many earlier constraints a solution must keep.
const MAX_CONSTRAINTS: usize = 48;
/// This allows an exponential search and a bisection over 32 bits, after failing in one direction.
const RUNS_PER_SEARCH: usize = 128;
const RANDOM_RUNS: usize = 8;
/// The limit when searching for a length, because typing thousands of characters takes seconds.
const LONGEST_SEARCHED_TEXT: i64 = 300;

/// Returns inputs for each branch whose other side is an open goal. It begins with the last branch,
/// because the end of a path is the part that is most likely new.
pub fn open_branches(
    tracer: &mut dyn Tracer,
    path: &Path,
    history: &mut BranchHistory,
) -> Result<Vec<(Site, SymbolicInput)>> {
    let (mut all, mut goals, mut searches) = (Vec::new(), HashSet::new(), 0);
    for (index, branch) in path.branches.iter().enumerate().rev() {
        history.mark_dependent(branch.observation.site);
        let is_search = matches!(branch.condition, Condition::Opaque);
        if goals.len() == MAX_BRANCHES
            || (is_search && searches == MAX_SEARCHES)
            || goals.contains(&branch.goal)
            || !history.try_goal(branch.goal)
        {
            continue;
        }
        goals.insert(branch.goal);
        let found = match &branch.condition {
            Condition::Term(term, substitute) => {
                let change = |value| branch.variables[0].write(value);
                let change = substitute.as_ref().and_then(change);
                let mut found = Vec::from_iter(change.and_then(|one| path.input.with(vec![one])));
                // Substituting keeps more of the text, but only solving keeps earlier constraints.
                if found.is_empty() || !related(path, index, &branch.variables).0.is_empty() {
                    found.extend(solve(path, index, term.negated(), &branch.variables));
                }
                found
            }
            Condition::Real(root) => around(*root, branch, &path.input),
            Condition::Opaque => {
                searches += 1;
                history.close(branch.goal);
                Vec::from_iter(search(tracer, branch, &path.input)?)
            }
        };
        for input in found {
            let is_new = input != path.input && all.iter().all(|(_, other)| *other != input);
            all.extend(is_new.then_some((branch.observation.site, input)));
        }
    }
    Ok(all)
}

/// Returns the earlier constraints that share variables with a branch, directly or through each
/// other, and all their variables.
fn related<'a>(
    path: &'a Path,
    index: usize,
    own: &'a [Variable],
) -> (Vec<Term>, Vec<&'a Variable>) {
    let (mut constraints, mut variables) = (Vec::new(), Vec::from_iter(own));
    loop {
        let known = constraints.len();
        for branch in path.branches[..index].iter().rev() {
            if let Some(term) = branch.term()
                && constraints.len() < MAX_CONSTRAINTS
                && branch.variables.iter().any(|one| variables.contains(&one))
                && !constraints.contains(term)
            {
                constraints.push(term.clone());
                for variable in &branch.variables {
                    if !variables.contains(&variable) {
                        variables.push(variable);
                    }
                }
            }
        }
        if constraints.len() == known {
            return (constraints, variables);
        }
    }
}

/// Returns the range in which to look for a value. Early attempts use the values that most integer
/// types can hold, because we do not know which type the target parses into.
fn bounds(variable: &Variable, attempt: usize) -> Option<(i64, i64)> {
    let width = variable.span.range.len();
    match (variable.kind, attempt) {
        (Kind::LittleEndian | Kind::BigEndian, _) if width < 8 => Some((0, (1 << (8 * width)) - 1)),
        (Kind::Length, _) => Some((variable.action.is_some().into(), i32::MAX.into())),
        (Kind::Decimal(_), 0) => Some((0, i32::MAX.into())),
        (Kind::Decimal(_), 1) => Some((i32::MIN.into(), i32::MAX.into())),
        (Kind::Decimal(_) | Kind::Hexadecimal, 0..=2) => Some((0, u32::MAX.into())),
        _ => None,
    }
}

/// Returns inputs that satisfy `target` and the constraints of the branches before `index`.
pub fn solve(path: &Path, index: usize, target: Term, own: &[Variable]) -> Vec<SymbolicInput> {
    let (mut constraints, variables) = related(path, index, own);
    constraints.push(target);
    let value = |one: &&Variable| (one.name(), one.value.clone());
    let start: Inputs = variables.iter().map(value).collect();
    let (mut found, mut previous) = (Vec::new(), None);
    for attempt in 0..4 {
        let limit = |variable: &&Variable| {
            let (least, most) = bounds(variable, attempt)?;
            let compare = |operator, bound| call(operator, variable.term(), int(bound));
            // The target has accepted the current value, so the range is widened to include it.
            Some([
                compare(Operator::AtLeast, least.min(variable.number()))?,
                compare(Operator::AtMost, most.max(variable.number()))?,
            ])
        };
        let limits: Vec<_> = variables.iter().filter_map(limit).flatten().collect();
        if previous.replace(limits.clone()).as_ref() != Some(&limits)
            && let Answer::Solved(inputs) =
                solve_from(&[limits, constraints.clone()].concat(), start.clone())
        {
            found.extend(variable::assign(&path.input, &variables, &inputs));
        }
        // Attempt 1 may give a negative number. Only a run can tell whether the target reads a
        // sign, so an unsigned solution is added too.
        if !found.is_empty() && attempt != 1 {
            break;
        }
    }
    found.dedup();
    found
}

/// Returns inputs at the root of a comparison of reals, or just on either side of it.
fn around(root: f64, branch: &Branch, input: &SymbolicInput) -> Vec<SymbolicInput> {
    const NUDGE: f64 = 1e-6;
    let rounded = |number: f64| format!("{number:.9e}").parse().unwrap_or(number);
    let nudge = NUDGE * root.abs().max(1.0);
    let numbers = match branch.observation.check {
        Check::Reals {
            order: Order::Equal,
            sides: [one, other],
        } if one.total_cmp(&other).is_ne() => vec![root, rounded(root)],
        _ => vec![rounded(root + nudge), rounded(root - nudge)],
    };
    let write = |number: f64| {
        let text = match number.abs() {
            ..1e15 => format!("{number:?}"),
            _ => format!("{number:e}"),
        };
        input.with(vec![(branch.variables[0].span.clone(), text.into())])
    };
    numbers.into_iter().filter_map(write).collect()
}

/// Runs the target with different values of a variable, until one comparison changes its outcome.
struct Search<'a> {
    tracer: &'a mut dyn Tracer,
    branch: &'a Branch,
    input: &'a SymbolicInput,
    runs_left: usize,
    /// How many runs in a row have not reached the comparison.
    misses: usize,
    found: Result<Option<SymbolicInput>>,
}

impl Search<'_> {
    fn probe(&mut self, number: i64) -> Option<(i64, i64)> {
        const MAX_MISSES: usize = 2;
        if self.misses == MAX_MISSES || !matches!(self.found, Ok(None)) {
            return None;
        }
        self.runs_left = self.runs_left.checked_sub(1)?;
        self.misses += 1;
        let changed = self.branch.variables[0].set(self.input, number)?;
        let Hit(site, actions, count) = self.branch.hit;
        let run = self.tracer.watch(&changed, &Focus::Only(vec![site]));
        let mut run = run.map_err(|error| self.found = Err(error)).ok()??;
        run.retain(|one| one.actions == actions);
        // A site that runs for each key press runs less often for a shorter number.
        let check = &run.get(count).or(run.last())?.check;
        self.misses = 0;
        if checks::holds(check)? != checks::holds(&self.branch.observation.check)? {
            self.found = Ok(Some(changed));
        }
        match check {
            Check::Reals { sides, .. } => Some((sides[0].total_cmp(&sides[1]) as i64, 0)),
            _ => checks::integers(check).map(Into::into),
        }
    }

    fn attempt(&mut self, work: impl FnOnce(&mut numbers::Probe) -> Vec<i64>) {
        self.misses = 0;
        for number in work(&mut |number| self.probe(number)) {
            self.misses = 0;
            self.probe(number);
        }
    }
}

/// Searches for the other side of a non-linear comparison. It tries a linear approximation, then
/// bisection, and then random values.
fn search(
    tracer: &mut dyn Tracer,
    branch: &Branch,
    input: &SymbolicInput,
) -> Result<Option<SymbolicInput>> {
    let variable = &branch.variables[0];
    let start = variable.number();
    let (least, most) = bounds(variable, 1).unwrap_or((i64::MIN, i64::MAX));
    let most = match (variable.kind, variable.action) {
        (Kind::Length, Some(_)) => LONGEST_SEARCHED_TEXT,
        _ => most,
    };
    let mut search = Search {
        tracer,
        branch,
        input,
        runs_left: RUNS_PER_SEARCH,
        misses: 0,
        found: Ok(None),
    };
    search.attempt(|probe| {
        let mut roots = numbers::linear(start, probe);
        roots.retain(|root| (least..=most).contains(root));
        roots.truncate(2);
        roots
    });
    // A fast-growing function may overflow well below the current value, so start from 1.
    let top = most.max(start);
    for (from, to) in [(1, top), (start, top), (start, least)] {
        search.attempt(|probe| {
            let roots = numbers::crossing(from, to, probe).into_iter();
            let neighbours = |root: i64| [root.saturating_add(1), root.saturating_sub(1)];
            roots.flat_map(neighbours).collect()
        });
    }
    let mut rng = Rng::new(start.cast_unsigned());
    search.runs_left = RANDOM_RUNS;
    let limit = most.try_into().unwrap_or(1);
    let random = (0..RANDOM_RUNS).map(|_| rng.below(limit).try_into().unwrap_or(0));
    search.attempt(|_| random.collect());
    search.found
}
