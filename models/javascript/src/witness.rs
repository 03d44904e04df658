//! Finding inputs for a path to a sink, and checking them with a concrete run.

use std::collections::BTreeSet;

use pixelfuzz_models::ir::{Datum, Inputs, Operator, Term};
use pixelfuzz_models::solve::{Answer, solve, solve_from};

use crate::machine::{Arrival, Machine, Replay, Shared};
use crate::syntax::tree::Script;
use crate::value::Value;

/// Inputs, and the text that they have brought to the sink.
pub struct Witness {
    pub inputs: Inputs,
    pub text: String,
}

pub enum Verdict {
    Confirmed(Witness),
    Impossible,
    Unconfirmed,
}

pub struct Verifier<'a> {
    pub arrival: &'a Arrival,
    pub script: &'a Script,
    pub shared: &'a mut Shared,
}

impl Verifier<'_> {
    /// The inputs behind the text.
    fn sources(&self) -> BTreeSet<String> {
        match &self.arrival.text {
            Value::Symbolic(term, _) => self.arrival.path.sources_of(term),
            _ => BTreeSet::new(),
        }
    }

    /// Those of them into which an attacker could put a probe.
    fn entries(&self) -> Vec<String> {
        let path = &self.arrival.path;
        let is_open = |name: &String| {
            path.controlled.contains(name) && matches!(path.seeds.get(name), Some(Datum::Text(_)))
        };
        self.sources().into_iter().filter(is_open).collect()
    }

    fn constraints(&self) -> Vec<Term> {
        [
            &self.arrival.path.givens[..],
            &self.arrival.path.constraints,
        ]
        .concat()
    }

    /// A text that is not constrained shows where it ends up by its own name.
    fn seeds(&self) -> Inputs {
        let mut seeds = self.arrival.path.seeds.clone();
        for name in self.sources() {
            if let Some(Datum::Text(seed)) = seeds
                .get_mut(&name)
                .filter(|seed| **seed == Datum::Text(String::new()))
            {
                *seed = if self.arrival.path.controlled.contains(&name) {
                    "x".into()
                } else {
                    format!("{{{name}}}")
                };
            }
        }
        seeds
    }

    fn replay(&mut self, mut inputs: Inputs) -> Option<Witness> {
        let path = &self.arrival.path;
        let text =
            if let (Value::Text(text), true) = (&self.arrival.text, path.constraints.is_empty()) {
                text.to_string()
            } else {
                let mut machine = Machine::new(
                    self.shared,
                    Vec::new(),
                    Some(Replay {
                        inputs: &inputs,
                        arrival: self.arrival,
                    }),
                );
                machine.run(self.script);
                match machine.arrivals.pop()?.text {
                    Value::Text(text) => text.to_string(),
                    _ => return None,
                }
            };
        let mut used = self.sources();
        used.extend(
            path.constraints
                .iter()
                .flat_map(|constraint| path.sources_of(constraint)),
        );
        // A length is an input of its own until its owner turns out to be a text.
        let is_implied = |name: &str| {
            name.strip_suffix(".length")
                .is_some_and(|owner| used.contains(owner))
        };
        inputs.retain(|name, _| used.contains(name) && !is_implied(name));
        Some(Witness { inputs, text })
    }

    fn solve_near(&self, constraints: &[Term], seeds: Inputs) -> Answer {
        let preferences = &self.arrival.path.preferences;
        let familiar = (!preferences.is_empty())
            .then(|| solve_from(&[constraints, preferences].concat(), seeds.clone()));
        familiar
            .filter(|answer| matches!(answer, Answer::Solved(_)))
            .unwrap_or_else(|| solve_from(constraints, seeds))
    }

    /// Looks for any inputs that take the path.
    pub fn any(&mut self) -> Verdict {
        let (constraints, seeds) = (self.constraints(), self.seeds());
        let types = seeds
            .iter()
            .map(|(name, seed)| (name.clone(), seed.kind()))
            .collect();
        let answer = match self.solve_near(&constraints, seeds) {
            Answer::Unknown => solve(&constraints, &types),
            known => known,
        };
        match answer {
            Answer::Solved(inputs) => self
                .replay(inputs)
                .map_or(Verdict::Unconfirmed, Verdict::Confirmed),
            Answer::Impossible => Verdict::Impossible,
            Answer::Unknown => Verdict::Unconfirmed,
        }
    }

    fn probed(&mut self, inputs: Inputs, probe: &str) -> Option<Witness> {
        let witness = self.replay(inputs)?;
        // An address runs code only if it begins so.
        let is_whole = if probe.starts_with("javascript:") {
            witness.text.starts_with(probe)
        } else {
            witness.text.contains(probe)
        };
        is_whole.then_some(witness)
    }

    /// The probes for this sink. There are none if no input could carry one, or if the script has it itself.
    fn probes(&self) -> Vec<&'static str> {
        let written = self
            .arrival
            .text
            .term()
            .filter(|_| !self.entries().is_empty());
        let is_in = |probe: &str, term: &Term| matches!(term.datum(), Some(Datum::Text(text)) if text.contains(probe));
        let is_new = |probe: &&str| {
            written
                .as_ref()
                .is_some_and(|text| !text.pieces().iter().any(|piece| is_in(probe, piece)))
        };
        self.arrival
            .category
            .probes()
            .iter()
            .copied()
            .filter(is_new)
            .collect()
    }

    /// Looks for inputs that take the path and bring a probe to the sink.
    pub fn injection(&mut self, plain: &Inputs) -> Option<Witness> {
        self.probes()
            .into_iter()
            .find_map(|probe| self.solve_for(probe, plain))
    }

    fn solve_for(&mut self, probe: &str, plain: &Inputs) -> Option<Witness> {
        let mut constraints = self.constraints();
        let operator = if probe.starts_with("javascript:") {
            Operator::StartsWith
        } else {
            Operator::Contains
        };
        constraints.push(Term::call(
            operator,
            vec![
                self.arrival.text.term()?,
                Term::literal(Datum::Text(probe.into())),
            ],
        )?);
        let mut seeds = self.seeds();
        seeds.extend(plain.clone());
        let Answer::Solved(inputs) = self.solve_near(&constraints, seeds) else {
            return None;
        };
        let is_entry = |name: &String| {
            self.arrival.path.controlled.contains(name) || plain.get(name) == inputs.get(name)
        };
        self.sources()
            .iter()
            .all(is_entry)
            .then(|| self.probed(inputs, probe))?
    }

    /// Appends the probe to each input in turn, on whatever path that takes. This gets through the loops and
    /// the callbacks that no term expresses.
    pub fn appended(&mut self, plain: &Inputs) -> Option<Witness> {
        let probe = *self.probes().first()?;
        self.entries().into_iter().take(4).find_map(|name| {
            let mut inputs = self.seeds();
            inputs.extend(plain.clone());
            if let Some(Datum::Text(text)) = inputs.get_mut(&name) {
                text.push_str(probe);
            }
            self.probed(inputs, probe)
        })
    }
}
