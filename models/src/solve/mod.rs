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

/// A search gives up after so many changes, or once it has tried inputs of this weight.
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
    let Some(facts) = Facts::of(constraints) else {
        return Answer::Impossible;
    };
    let mut search = Search {
        constraints,
        facts,
        dice: Rng::with_seed(1),
        effort: Cell::new(0),
    };
    let mut inputs: Inputs = types
        .iter()
        .map(|(name, kind)| (name.clone(), kind.zero()))
        .collect();
    for _ in 0..ROUNDS {
        if search.failures(&inputs) == 0 {
            return Answer::Solved(inputs);
        }
        if search.effort.get() > EFFORT {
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
        let wish = self.dice.choice(unmet)?;
        let mut candidates = Vec::new();
        let knobs = Knob::all_in(wish.condition, inputs);
        for knob in &knobs {
            candidates.extend(self.turn(knob, wish, &wishes, inputs));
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
            _ => candidates.into_iter().min_by_key(|candidate| {
                wishes.iter().filter(|wish| !wish.is_met(candidate)).count()
            }),
        }
    }

    /// Inputs with values of a knob that may meet a wish: for it alone, and with other knobs following
    /// so that the equations which hold stay true.
    fn turn(&self, knob: &Knob, wish: Wish, wishes: &[Wish], inputs: &Inputs) -> Vec<Inputs> {
        let (start, range) = (knob.get(inputs), knob.range(&self.facts));
        let mut followers: Vec<(Wish, Knob)> = Vec::new();
        for other in wishes
            .iter()
            .filter(|other| other.is_equation() && other.is_met(inputs))
        {
            let knobs = Knob::all_in(other.condition, inputs);
            let is_moved =
                |one: &Knob| one == knob || followers.iter().any(|(_, follower)| follower == one);
            if knobs.iter().any(is_moved)
                && let Some(free) = knobs.into_iter().find(|one| !is_moved(one))
            {
                followers.push((*other, free));
            }
        }
        let mut found = Vec::new();
        for followers in [&[][..], &followers]
            .into_iter()
            .take(1 + usize::from(!followers.is_empty()))
        {
            let set = |value: i64| {
                followers.iter().try_fold(
                    self.weigh(knob.set(inputs, value)?),
                    |inputs, (equation, follower)| {
                        let roots = numbers::linear(follower.get(&inputs), &mut |value| {
                            equation.sides(&self.weigh(follower.set(&inputs, value)?))
                        });
                        roots
                            .into_iter()
                            .filter_map(|root| follower.set(&inputs, root))
                            .find(|moved| equation.is_met(moved))
                    },
                )
            };
            let values =
                numbers::candidates(start, range.clone(), &mut |value| wish.sides(&set(value)?));
            found.extend(values.into_iter().filter_map(set));
        }
        found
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

fn is_truth(term: &Term, inputs: &Inputs) -> bool {
    matches!(term.evaluate(inputs), Some(Datum::Bool(_)))
}
