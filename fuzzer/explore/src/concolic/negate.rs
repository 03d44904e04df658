//! Making material that follows a path up to a branch, and goes the other way there.

use std::collections::HashSet;

use pixelfuzz_harness::{Check, Focus, Order, Result, Site};
use pixelfuzz_models::ir::{Datum, Inputs, Operator, Term};
use pixelfuzz_models::solve::{Answer, numbers, solve_from};

use super::Tracer;
use super::branch_history::BranchHistory;
use super::checks::{self, Hit};
use super::inference::Path;
use super::model::{Branch, Condition};
use super::symbolic_input::SymbolicInput;
use super::variable::{self, Kind, Variable};
use crate::rng::Rng;

/// Of one path, so many branches are negated, and so many of those by a search with runs.
const MOST_BRANCHES: usize = 32;
const MOST_SEARCHES: usize = 2;
/// A constraint is kept with so many of those before it.
const MOST_CONSTRAINTS: usize = 48;
/// That is enough to gallop and to bisect over 32 bits, and to fail in one direction first.
const RUNS_PER_SEARCH: usize = 128;
const RANDOM_RUNS: usize = 8;
/// Of a text whose length is searched for. Typing thousands of characters takes seconds for each run.
const LONGEST_SEARCHED_TEXT: i64 = 300;

/// New material for each branch whose other way is open. The last come first: the path was new for those.
pub fn each(
    subject: &mut dyn Tracer,
    path: &Path,
    ledger: &mut BranchHistory,
) -> Result<Vec<(Site, SymbolicInput)>> {
    let (mut all, mut goals, mut searches) = (Vec::new(), HashSet::new(), 0);
    for (index, branch) in path.branches.iter().enumerate().rev() {
        ledger.note_moving(branch.observation.site);
        let is_search = matches!(branch.condition, Condition::Opaque);
        if goals.len() == MOST_BRANCHES
            || (is_search && searches == MOST_SEARCHES)
            || goals.contains(&branch.goal)
            || !ledger.admits(branch.goal)
        {
            continue;
        }
        goals.insert(branch.goal);
        let found = match &branch.condition {
            Condition::Term(term, substitute) => {
                let direct = substitute
                    .as_ref()
                    .and_then(|value| path.material.with(vec![branch.variables[0].write(value)?]));
                let solved = solve(path, index, term.negated(), &branch.variables);
                // What is substituted keeps more of the text, and what is solved more of the path.
                let is_enough =
                    direct.is_some() && related(path, index, &branch.variables).0.is_empty();
                direct
                    .into_iter()
                    .chain(solved.into_iter().filter(|_| !is_enough))
                    .collect()
            }
            Condition::Real(root) => around(*root, branch, &path.material),
            Condition::Opaque => {
                searches += 1;
                ledger.close(branch.goal);
                Vec::from_iter(search(subject, branch, &path.material)?)
            }
        };
        for material in found {
            let is_new =
                material != path.material && all.iter().all(|(_, other)| *other != material);
            all.extend(is_new.then_some((branch.observation.site, material)));
        }
    }
    Ok(all)
}

/// The constraints before a branch that share variables with it or with each other, and all those variables.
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
                && constraints.len() < MOST_CONSTRAINTS
                && branch
                    .variables
                    .iter()
                    .any(|variable| variables.contains(&variable))
                && !constraints.contains(term)
            {
                constraints.push(term.clone());
                let new: Vec<_> = branch
                    .variables
                    .iter()
                    .filter(|variable| !variables.contains(variable))
                    .collect();
                variables.extend(new);
            }
        }
        if constraints.len() == known {
            return (constraints, variables);
        }
    }
}

/// The values to look among, in the order of how many ways of reading a number take them.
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

/// SymbolicInput for which a wish holds, and the constraints of the branches before `index`.
pub fn solve(path: &Path, index: usize, wish: Term, own: &[Variable]) -> Vec<SymbolicInput> {
    let (mut constraints, variables) = related(path, index, own);
    constraints.push(wish);
    let start: Inputs = variables
        .iter()
        .map(|variable| (variable.name(), variable.value.clone()))
        .collect();
    let (mut found, mut previous) = (Vec::new(), None);
    for attempt in 0..4 {
        let limit = |variable: &&Variable| {
            let (least, most) = bounds(variable, attempt)?;
            let compare = |operator, bound| {
                Term::call(
                    operator,
                    vec![variable.term(), Term::literal(Datum::Int(bound))],
                )
            };
            // The present value is one that the target reads.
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
            found.extend(variable::assign(&path.material, &variables, &inputs));
        }
        // Only a run can tell whether 32 bits are read with a sign.
        if !found.is_empty() && attempt != 1 {
            break;
        }
    }
    found.dedup();
    found
}

/// The root of a comparison of reals, and for an order a number on each side of it.
fn around(root: f64, branch: &Branch, material: &SymbolicInput) -> Vec<SymbolicInput> {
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
    let texts = numbers.into_iter().map(|number| {
        if number.abs() < 1e15 {
            format!("{number:?}")
        } else {
            format!("{number:e}")
        }
    });
    texts
        .filter_map(|text| material.with(vec![(branch.variables[0].span.clone(), text.into())]))
        .collect()
}

/// Asks the subject for the sides of one comparison, until that goes the other way.
struct Search<'a> {
    subject: &'a mut dyn Tracer,
    branch: &'a Branch,
    material: &'a SymbolicInput,
    runs_left: usize,
    /// How many runs in a row have not met the comparison.
    misses: usize,
    found: Result<Option<SymbolicInput>>,
}

impl Search<'_> {
    fn probe(&mut self, number: i64) -> Option<(i64, i64)> {
        const MOST_MISSES: usize = 2;
        if self.misses == MOST_MISSES || !matches!(self.found, Ok(None)) {
            return None;
        }
        self.runs_left = self.runs_left.checked_sub(1)?;
        self.misses += 1;
        let (changed, Hit(site, actions, count)) = (
            self.branch.variables[0].set(self.material, number)?,
            self.branch.hit,
        );
        let run = self
            .subject
            .watch(&changed, &Focus::Only(vec![site]))
            .map_err(|error| self.found = Err(error))
            .ok()??;
        let hits: Vec<_> = run
            .iter()
            .filter(|one| one.actions == actions)
            .map(|one| &one.check)
            .collect();
        // A site that is met for each key is met less often for a shorter number.
        let check = *hits.get(count).or(hits.last())?;
        self.misses = 0;
        if checks::holds(check)? != checks::holds(&self.branch.observation.check)? {
            self.found = Ok(Some(changed));
        }
        match check {
            Check::Reals {
                sides: [one, other],
                ..
            } => Some((one.total_cmp(other) as i64, 0)),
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

/// For a comparison that is not linear: as if it were nearby, then by bisection, then by chance.
fn search(
    subject: &mut dyn Tracer,
    branch: &Branch,
    material: &SymbolicInput,
) -> Result<Option<SymbolicInput>> {
    let variable = &branch.variables[0];
    let (start, (least, most)) = (
        variable.number(),
        bounds(variable, 1).unwrap_or((i64::MIN, i64::MAX)),
    );
    let most = match (variable.kind, variable.action) {
        (Kind::Length, Some(_)) => LONGEST_SEARCHED_TEXT,
        _ => most,
    };
    let mut search = Search {
        subject,
        branch,
        material,
        runs_left: RUNS_PER_SEARCH,
        misses: 0,
        found: Ok(None),
    };
    search.attempt(|probe| {
        numbers::linear(start, probe)
            .into_iter()
            .filter(|root| (least..=most).contains(root))
            .take(2)
            .collect()
    });
    // What grows fast has wrapped around long before the present value, so small ones come first.
    for (from, to) in [
        (1, most.max(start)),
        (start, most.max(start)),
        (start, least),
    ] {
        search.attempt(|probe| {
            numbers::crossing(from, to, probe)
                .into_iter()
                .flat_map(|root| [root.saturating_add(1), root.saturating_sub(1)])
                .collect()
        });
    }
    let mut rng = Rng::new(start.cast_unsigned());
    search.runs_left = RANDOM_RUNS;
    search.attempt(|_| {
        (0..RANDOM_RUNS)
            .map(|_| {
                rng.below(most.try_into().unwrap_or(1))
                    .try_into()
                    .unwrap_or(0)
            })
            .collect()
    });
    search.found
}
