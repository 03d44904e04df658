//! Finding inputs for which constraints hold, without an SMT solver.
//!
//! A search takes a comparison that fails and changes one input so that it holds, while breaking as
//! few constraints as it can. [`numbers`] finds the value for a `knob` by watching the comparison's
//! sides, and `texts` finds a text by walking automata. All that is returned has been evaluated.

mod knob;
pub mod numbers;
mod texts;

use std::cell::Cell;
use std::collections::BTreeMap;

use fastrand::Rng;

use crate::ir::facts::Facts;
use crate::ir::{Datum, Inputs, Node, Operator, Term, Type};
use knob::Knob;

/// A search gives up after so many more changes than it has constraints, or once it has tried inputs of this weight.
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
struct Wish<'a> {
    condition: &'a Term,
    truth: bool,
}

impl Wish<'_> {
    fn is_met(self, inputs: &Inputs) -> bool {
        self.condition.evaluate(inputs) == Some(Datum::Bool(self.truth))
    }

    /// Those of a comparison of numbers or truths.
    fn sides(self, inputs: &Inputs) -> Option<(i64, i64)> {
        let side = |term: &Term| term.evaluate(inputs)?.int();
        match self.condition.parts() {
            [left, right] => side(left).zip(side(right)),
            _ => None,
        }
    }

    fn is_equation(self) -> bool {
        matches!(
            (self.condition.node(), self.truth),
            (Node::Call(Operator::Equal, _), true) | (Node::Call(Operator::Unequal, _), false)
        )
    }
}

struct Search<'a> {
    constraints: &'a [Term],
    facts: Facts,
    dice: Rng,
    effort: Cell<usize>,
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

fn search(constraints: &[Term], mut inputs: Inputs, most_effort: usize) -> Answer {
    let Some(facts) = Facts::of(constraints) else {
        return Answer::Impossible;
    };
    let mut search = Search {
        constraints,
        facts,
        dice: Rng::with_seed(1),
        effort: Cell::new(0),
    };
    for _ in 0..ROUNDS + constraints.len() {
        if search.failures(&inputs) == 0 {
            return Answer::Solved(inputs);
        }
        if search.effort.get() > most_effort {
            break;
        }
        inputs = search.improve(&inputs).unwrap_or(inputs);
    }
    Answer::Unknown
}

impl<'a> Search<'a> {
    fn failures(&self, inputs: &Inputs) -> usize {
        self.constraints
            .iter()
            .filter(|one| !one.holds(inputs))
            .count()
    }

    /// Counts inputs as tried. Long texts weigh more.
    fn weigh(&self, inputs: Inputs) -> Inputs {
        let bytes: usize = inputs.values().filter_map(Datum::text).map(str::len).sum();
        self.effort.update(|effort| effort + 1 + bytes / 20);
        inputs
    }

    /// Adds wishes that together give a condition a truth. Of two ways, it keeps to one that works already.
    fn wish(&mut self, condition: &'a Term, truth: bool, inputs: &Inputs, all: &mut Vec<Wish<'a>>) {
        match (condition.node(), truth) {
            (Node::Call(Operator::Not, parts), _) => self.wish(&parts[0], !truth, inputs, all),
            (Node::Call(Operator::And, parts), true) | (Node::Call(Operator::Or, parts), false) => {
                for part in parts {
                    self.wish(part, truth, inputs, all);
                }
            }
            (Node::Call(Operator::And | Operator::Or, parts), _) => {
                let works = parts
                    .iter()
                    .position(|part| part.holds(inputs) == truth)
                    .filter(|_| self.dice.u8(..8) > 0);
                let index = works.unwrap_or_else(|| self.dice.usize(..parts.len()));
                self.wish(&parts[index], truth, inputs, all);
            }
            (Node::Call(operator @ (Operator::Equal | Operator::Unequal), parts), _)
                if is_truth(&parts[0], inputs) =>
            {
                let first = self.dice.bool();
                self.wish(&parts[0], first, inputs, all);
                self.wish(
                    &parts[1],
                    first == (truth == (*operator == Operator::Equal)),
                    inputs,
                    all,
                );
            }
            _ => all.push(Wish { condition, truth }),
        }
    }

    fn improve(&mut self, inputs: &Inputs) -> Option<Inputs> {
        let mut wishes = Vec::new();
        for constraint in self.constraints {
            self.wish(constraint, true, inputs, &mut wishes);
        }
        let unmet: Vec<_> = wishes
            .iter()
            .copied()
            .filter(|wish| !wish.is_met(inputs))
            .collect();
        let (misses, wish) = (unmet.len(), self.dice.choice(unmet)?);
        let count_misses =
            |candidate: &Inputs| wishes.iter().filter(|wish| !wish.is_met(candidate)).count();
        let knobs = Knob::all_in(wish.condition, inputs);
        let mut candidates = Vec::new();
        for knob in &knobs {
            let mut own = self.turn(knob, &[], wish, inputs);
            // All else costs far more.
            if let Some(index) = own
                .iter()
                .position(|candidate| wish.is_met(candidate) && count_misses(candidate) < misses)
            {
                return Some(own.swap_remove(index));
            }
            candidates.extend(own);
        }
        for knob in &knobs {
            let followers = followers(knob, &wishes, inputs);
            if !followers.is_empty() {
                candidates.extend(self.turn(knob, &followers, wish, inputs));
            }
        }
        let mut names: Vec<_> = wish
            .condition
            .descendants()
            .filter_map(|term| knob::text_input(term, inputs))
            .collect();
        names.sort_unstable();
        names.dedup();
        for name in names {
            let found = texts::candidates(name, &wishes, wish, inputs, &self.facts);
            candidates.extend(
                found
                    .into_iter()
                    .map(|text| self.weigh(knob::with(inputs, name, Datum::Text(text)))),
            );
        }
        candidates.retain(|candidate| wish.is_met(candidate));
        // Now and then any will do, which leads out of a circle.
        match self.dice.u8(..10) {
            _ if candidates.is_empty() => self.shake(&knobs, inputs),
            0 => self.dice.choice(candidates),
            _ => candidates.into_iter().min_by_key(count_misses),
        }
    }

    /// Inputs with values of a knob that may meet a wish, and with each follower set to keep its equation true.
    fn turn(
        &self,
        knob: &Knob,
        followers: &[(Wish, Knob)],
        wish: Wish,
        inputs: &Inputs,
    ) -> Vec<Inputs> {
        let follow = |inputs: Inputs, (equation, follower): &(Wish, Knob)| {
            let probe = &mut |value| equation.sides(&self.weigh(follower.set(&inputs, value)?));
            let roots = numbers::linear(follower.get(&inputs), probe).into_iter();
            roots
                .filter_map(|root| follower.set(&inputs, root))
                .find(|moved| equation.is_met(moved))
        };
        let set = |value: i64| {
            followers
                .iter()
                .try_fold(self.weigh(knob.set(inputs, value)?), follow)
        };
        let probe = &mut |value| wish.sides(&set(value)?);
        let values = numbers::candidates(knob.get(inputs), knob.range(&self.facts), probe);
        values.into_iter().filter_map(set).collect()
    }

    /// Fuzzing, for where nothing else applies.
    fn shake(&mut self, knobs: &[Knob], inputs: &Inputs) -> Option<Inputs> {
        let knob = self.dice.choice(knobs)?;
        let (range, bits) = (
            knob.range(&self.facts),
            self.dice.u32(1..=63).min(self.dice.u32(1..=32)),
        );
        knob.set(
            inputs,
            (self.dice.i64(..) >> (63 - bits))
                .max(*range.start())
                .min(*range.end()),
        )
    }
}

/// The equations that hold and that a knob would break, each with another knob that can make up for it.
fn followers<'a>(knob: &Knob, wishes: &[Wish<'a>], inputs: &Inputs) -> Vec<(Wish<'a>, Knob)> {
    let mut all: Vec<(Wish, Knob)> = Vec::new();
    for equation in wishes
        .iter()
        .filter(|wish| wish.is_equation() && wish.is_met(inputs))
    {
        let knobs = Knob::all_in(equation.condition, inputs);
        let is_moved = |one: &Knob| one == knob || all.iter().any(|(_, follower)| follower == one);
        if knobs.iter().any(is_moved)
            && let Some(free) = knobs.into_iter().find(|one| !is_moved(one))
        {
            all.push((*equation, free));
        }
    }
    all
}

fn is_truth(term: &Term, inputs: &Inputs) -> bool {
    matches!(term.evaluate(inputs), Some(Datum::Bool(_)))
}
