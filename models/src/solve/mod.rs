//! Finding inputs for which constraints hold, without an SMT solver.
//!
//! A search takes a comparison that fails and changes one input so that it holds, while breaking as
//! few constraints as it can. [`numbers`] finds the value for a `parameter` by watching the comparison's
//! sides, `texts` finds a text by walking automata, and `words` solves equations between concatenations.
//! `inverse` carries a wanted value back to the inputs. All that is returned has been evaluated.
//! Before the search, `refute` looks for a proof that there is nothing to find.

mod inverse;
pub mod numbers;
mod parameter;
mod refute;
mod texts;
mod words;

use std::cell::Cell;
use std::collections::BTreeMap;

use fastrand::Rng;

use crate::ir::facts::Facts;
use crate::ir::{Datum, Float, Inputs, Node, Operator, Term, Type};
use inverse::Inverse;
use parameter::{Parameter, subjects};

/// A search gives up after this many changes plus one for each constraint, or once the inputs that it
/// has tried add up to this effort.
const ROUNDS: usize = 80;
const EFFORT: usize = 50_000;

/// What came of a search.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// All the constraints hold for these.
    Solved(Inputs),
    /// They cannot all hold.
    Impossible,
    /// None was found, but there may be one.
    Unknown,
}

/// A condition that has no `not`, `and` or `or` at its top, and what it is to be.
#[derive(Clone, Copy)]
struct Goal<'a> {
    condition: &'a Term,
    truth: bool,
}

impl Goal<'_> {
    fn is_met(self, inputs: &Inputs) -> bool {
        self.condition.evaluate(inputs) == Some(Datum::Bool(self.truth))
    }

    /// The values of the two sides, if it compares numbers or booleans.
    fn sides(self, inputs: &Inputs) -> Option<(i64, i64)> {
        let [left, right] = self.condition.parts() else {
            return None;
        };
        let (left, right) = (left.evaluate(inputs)?, right.evaluate(inputs)?);
        let Some((left, right)) = left.float().zip(right.float()) else {
            return left.int().zip(right.int());
        };
        // The gap is rounded away from zero, so that the sides keep their order.
        let (gap, right) = (left - right, Float::whole(right));
        Some((
            right.saturating_add(Float::whole(gap.abs().ceil().copysign(gap))),
            right,
        ))
    }

    fn is_equation(self) -> bool {
        matches!(
            (self.condition.node(), self.truth),
            (Node::Call(Operator::Equal, _), true) | (Node::Call(Operator::Unequal, _), false)
        )
    }
}

/// A local search in the style of `WalkSAT`.
struct LocalSearch<'a> {
    constraints: &'a [Term],
    facts: Facts,
    random: Rng,
    effort: Cell<usize>,
    most_effort: usize,
}

/// Looks for a value of each input. It gives the same answer each time.
pub fn solve(constraints: &[Term], types: &BTreeMap<String, Type>) -> Answer {
    let zeroes = types.iter().map(|(name, kind)| (name.clone(), kind.zero()));
    search(constraints, zeroes.collect(), EFFORT)
}

/// Changes as few of some inputs as it can. It gives up sooner, since a run of a target costs no more.
pub fn solve_from(constraints: &[Term], inputs: Inputs) -> Answer {
    search(constraints, inputs, EFFORT / 10)
}

/// Whether the constraints can be shown to contradict each other. This takes no search.
pub fn is_impossible(constraints: &[Term]) -> bool {
    refute::facts(&refute::normalized(constraints)).is_none()
}

fn search(constraints: &[Term], mut inputs: Inputs, most_effort: usize) -> Answer {
    let constraints = &refute::normalized(constraints)[..];
    let Some(facts) = refute::facts(constraints) else {
        return Answer::Impossible;
    };
    let mut search = LocalSearch {
        constraints,
        facts,
        random: Rng::with_seed(1),
        effort: Cell::new(0),
        most_effort,
    };
    for _ in 0..ROUNDS + constraints.len() {
        if constraints.iter().all(|one| one.holds(&inputs)) {
            return Answer::Solved(inputs);
        }
        if search.effort.get() > most_effort {
            break;
        }
        inputs = search.improve(&inputs).unwrap_or(inputs);
    }
    Answer::Unknown
}

impl<'a> LocalSearch<'a> {
    /// Adds the cost of trying these inputs to the effort. Long texts cost more.
    fn count_effort(&self, inputs: Inputs) -> Inputs {
        let bytes: usize = inputs.values().filter_map(Datum::text).map(str::len).sum();
        self.effort.update(|effort| effort + 1 + bytes / 20);
        inputs
    }

    /// A round may run over the effort, since it may be the last that is needed, but not without end.
    fn is_exhausted(&self) -> bool {
        self.effort.get() > self.most_effort + EFFORT / 2
    }

    fn set(&self, parameter: &Parameter, inputs: &Inputs, value: i64) -> Option<Inputs> {
        if self.is_exhausted() {
            return None;
        }
        let inverse = Inverse::new(&self.facts);
        let changed = parameter.set(inputs, value, &inverse);
        self.effort.update(|effort| effort + inverse.effort() / 2);
        Some(self.count_effort(changed?))
    }

    /// Adds goals that together give a condition a truth. Of two ways, it keeps to one that works already.
    fn add_goals(
        &mut self,
        condition: &'a Term,
        truth: bool,
        inputs: &Inputs,
        all: &mut Vec<Goal<'a>>,
    ) {
        match (condition.node(), truth) {
            (Node::Call(Operator::Not, parts), _) => self.add_goals(&parts[0], !truth, inputs, all),
            (Node::Call(Operator::And, parts), true) | (Node::Call(Operator::Or, parts), false) => {
                for part in parts {
                    self.add_goals(part, truth, inputs, all);
                }
            }
            (Node::Call(Operator::And | Operator::Or, parts), _) => {
                let working = parts.iter().position(|part| part.holds(inputs) == truth);
                let works = working.filter(|_| self.random.u8(..8) > 0);
                let index = works.unwrap_or_else(|| self.random.usize(..parts.len()));
                self.add_goals(&parts[index], truth, inputs, all);
            }
            (Node::Call(operator @ (Operator::Equal | Operator::Unequal), parts), _)
                if is_boolean(&parts[0], inputs) =>
            {
                let first = self.random.bool();
                self.add_goals(&parts[0], first, inputs, all);
                let are_equal = truth == (*operator == Operator::Equal);
                self.add_goals(&parts[1], first == are_equal, inputs, all);
            }
            _ => all.push(Goal { condition, truth }),
        }
    }

    fn improve(&mut self, inputs: &Inputs) -> Option<Inputs> {
        let mut goals = Vec::new();
        for constraint in self.constraints {
            self.add_goals(constraint, true, inputs, &mut goals);
        }
        let mut unmet = goals.clone();
        unmet.retain(|goal| !goal.is_met(inputs));
        let (misses, goal) = (unmet.len(), self.random.choice(unmet)?);
        let count_misses =
            |candidate: &Inputs| goals.iter().filter(|goal| !goal.is_met(candidate)).count();
        let is_better =
            |candidate: &Inputs| goal.is_met(candidate) && count_misses(candidate) < misses;
        let parameters = Parameter::all_in(goal.condition, inputs);
        let mut candidates = Vec::new();
        for parameter in &parameters {
            let mut own = self.vary(parameter, &[], goal, inputs);
            // All else costs far more.
            if let Some(index) = own.iter().position(is_better) {
                return Some(own.swap_remove(index));
            }
            candidates.extend(own);
        }
        for parameter in &parameters {
            let dependents = dependents(parameter, &goals, inputs);
            if !dependents.is_empty() {
                candidates.extend(self.vary(parameter, &dependents, goal, inputs));
            }
        }
        candidates.extend(self.rewrite(&goals, goal, inputs));
        candidates.retain(|candidate| goal.is_met(candidate));
        // Now and then any will do, which escapes from a cycle.
        match self.random.u8(..10) {
            _ if candidates.is_empty() => self.randomize(&parameters, inputs),
            0 => self.random.choice(candidates),
            _ => candidates.into_iter().min_by_key(count_misses),
        }
    }

    /// Inputs with other texts that may meet a goal.
    fn rewrite(&self, goals: &[Goal], goal: Goal, inputs: &Inputs) -> Vec<Inputs> {
        let inverse = || Inverse::new(&self.facts);
        let mut all = Vec::new();
        for subject in subjects(goal.condition, inputs) {
            if self.is_exhausted() {
                break;
            }
            let texts = texts::candidates(subject, goals, goal, inputs, &self.facts, &self.effort);
            let inverse = inverse();
            for text in texts {
                all.extend(inverse.assign(subject, &Datum::Text(text), inputs));
            }
            self.effort.update(|effort| effort + inverse.effort());
        }
        if let (true, [left, right]) = (goal.is_equation(), goal.condition.parts()) {
            for (own, other) in [(left, right), (right, left)] {
                let wanted = other
                    .evaluate(inputs)
                    .filter(|wanted| wanted.text().is_some());
                all.extend(
                    wanted
                        .iter()
                        .flat_map(|wanted| inverse().assign(own, wanted, inputs)),
                );
            }
        }
        for goals in [goals, &[goal]] {
            let conditions = goals.iter().filter(|goal| goal.truth);
            let solutions = words::solve(conditions.map(|goal| goal.condition));
            self.effort.update(|effort| effort + solutions.effort);
            all.extend(solutions.found.iter().filter_map(|solution| {
                solution
                    .iter()
                    .try_fold(inputs.clone(), |inputs, (term, text)| {
                        inverse().first(term, &Datum::Text(text.clone()), &inputs)
                    })
            }));
        }
        all.into_iter().map(|one| self.count_effort(one)).collect()
    }

    /// Inputs with values of a parameter that may meet a goal, and with each dependent set to keep its equation true.
    fn vary(
        &self,
        parameter: &Parameter,
        dependents: &[(Goal, Parameter)],
        goal: Goal,
        inputs: &Inputs,
    ) -> Vec<Inputs> {
        let follow = |inputs: Inputs, (equation, dependent): &(Goal, Parameter)| {
            let probe = &mut |value| equation.sides(&self.set(dependent, &inputs, value)?);
            let roots = numbers::linear(dependent.get(&inputs), probe).into_iter();
            let mut moved = roots.filter_map(|root| self.set(dependent, &inputs, root));
            moved.find(|moved| equation.is_met(moved))
        };
        let set = |value: i64| {
            let changed = self.set(parameter, inputs, value)?;
            dependents.iter().try_fold(changed, follow)
        };
        let probe = &mut |value| goal.sides(&set(value)?);
        let values =
            numbers::candidates(parameter.get(inputs), parameter.range(&self.facts), probe);
        values.into_iter().filter_map(set).collect()
    }

    /// Gives one parameter a random value, as a last resort.
    fn randomize(&mut self, parameters: &[Parameter], inputs: &Inputs) -> Option<Inputs> {
        let parameter = self.random.choice(parameters)?;
        let range = parameter.range(&self.facts);
        let bits = self.random.u32(1..=63).min(self.random.u32(1..=32));
        let value = self.random.i64(..) >> (63 - bits);
        self.set(
            parameter,
            inputs,
            value.max(*range.start()).min(*range.end()),
        )
    }
}

/// The equations that hold and that a parameter would break, each with another parameter that can make up for it.
fn dependents<'a>(
    parameter: &Parameter,
    goals: &[Goal<'a>],
    inputs: &Inputs,
) -> Vec<(Goal<'a>, Parameter)> {
    let mut all: Vec<(Goal, Parameter)> = Vec::new();
    let equations = goals.iter().filter(|goal| goal.is_equation());
    for equation in equations.filter(|goal| goal.is_met(inputs)) {
        let parameters = Parameter::all_in(equation.condition, inputs);
        let is_moved =
            |one: &Parameter| one == parameter || all.iter().any(|(_, dependent)| dependent == one);
        if parameters.iter().any(is_moved)
            && let Some(free) = parameters.into_iter().find(|one| !is_moved(one))
        {
            all.push((*equation, free));
        }
    }
    all
}

fn is_boolean(term: &Term, inputs: &Inputs) -> bool {
    matches!(term.evaluate(inputs), Some(Datum::Bool(_)))
}
