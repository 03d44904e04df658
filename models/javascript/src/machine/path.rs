//! Forking a path, at a symbolic condition or at a question about an unknown.

use std::collections::BTreeSet;

use pixelfuzz_models::ir::{Datum, Term, Type};
use pixelfuzz_models::solve::is_impossible;

use super::state::{Fork, Machine, Path, Result};
use crate::meter;
use crate::value::Value;

/// What it costs to look for a contradiction, for each constraint.
const STEPS_PER_CONSTRAINT: usize = 100;

impl Machine<'_> {
    /// Takes a side, and leaves the other for a later run. Of two, it takes the one that fewer paths have.
    fn fork(&mut self, first: Option<bool>) -> bool {
        if self.position == self.choices.len() {
            let visits = |side| self.shared.visits.get(&(self.site, side));
            let side = first.unwrap_or(visits(true) <= visits(false));
            *self.shared.visits.entry((self.site, side)).or_default() += 1;
            self.forks.push(Fork {
                index: self.position,
                site: self.site,
            });
            self.choices.push(side);
        }
        self.position += 1;
        self.choices[self.position - 1]
    }

    fn count_branch(&mut self) -> Result<()> {
        let most = self.shared.limits.branches;
        self.counts.branches += 1;
        if self.counts.branches > most {
            return Err(self.give_up(&format!("{most} symbolic conditions; raise --branches")));
        }
        Ok(())
    }

    /// Whether a condition holds on this path.
    pub fn branch(&mut self, condition: &Term) -> Result<bool> {
        if let Some(datum) = condition.datum() {
            return Ok(*datum == Datum::Bool(true));
        }
        if let Some(truth) = self.truths.get(condition) {
            return Ok(*truth);
        }
        let constraint = |side: bool| {
            if side {
                condition.clone()
            } else {
                condition.negated()
            }
        };
        // A choice is two entries, of which the first says whether both sides are possible.
        if self.position == self.choices.len() {
            let known = [&self.path.givens[..], &self.path.constraints].concat();
            meter::work(STEPS_PER_CONSTRAINT * (known.len() + 1));
            self.reserve(0)?;
            let is_possible = |side| !is_impossible(&[&known[..], &[constraint(side)]].concat());
            match [true, false].map(is_possible) {
                [true, true] => self.choices.push(true),
                [may_hold, _] => self.choices.extend([false, may_hold]),
            }
        }
        self.position += 1;
        let is_open = self.choices[self.position - 1];
        if is_open {
            self.count_branch()?;
        }
        let side = self.fork(None);
        self.path
            .constraints
            .extend(is_open.then(|| constraint(side)));
        self.memory
            .grow(4 * size_of::<Term>() * condition.descendants().count());
        self.truths.insert(condition.clone(), side);
        Ok(side)
    }

    /// Answers a question about something outside the script, in the same way each time.
    pub fn decide(&mut self, question: String) -> Result<bool> {
        let known = self.path.answers.get(&question).copied();
        if known.is_some() || self.replay.is_some() {
            return Ok(known.unwrap_or(true));
        }
        self.count_branch()?;
        let side = self.fork(None);
        self.path.answers.insert(question, side);
        Ok(side)
    }

    /// Whether an unknown operation throws. Scripts hide in `catch` blocks, so each does once if one is open.
    pub fn throws(&mut self, name: &str, question: impl FnOnce() -> String) -> bool {
        if self.counts.guards == 0 || !self.counts.tried_throwing.insert((self.site, name.into())) {
            return false;
        }
        if self.replay.is_some() {
            return self.path.answers.contains_key(&question());
        }
        let throws = self.fork(Some(false));
        if throws {
            self.path.answers.insert(question(), true);
            self.path.has_thrown = true;
        }
        throws
    }

    /// Takes a condition for granted.
    pub fn assume(&mut self, condition: &Value, truth: bool) {
        if let Value::Symbolic(term, _) = condition {
            self.path
                .constraints
                .push(if truth { term.clone() } else { term.negated() });
        }
    }

    /// The input of a name, which a replay has a value for.
    pub fn input(&mut self, name: &str, seed: Datum) -> Value {
        if let Some(replay) = &self.replay {
            let given = replay
                .inputs
                .get(name)
                .filter(|given| given.kind() == seed.kind());
            return given.unwrap_or(&seed).into();
        }
        let kind = seed.kind();
        self.path.seeds.insert(name.into(), seed);
        Value::Symbolic(Term::input(name), kind)
    }

    /// Makes a label unlike all earlier ones.
    pub fn unique(&mut self, label: &str) -> String {
        let count = self.counts.labels.entry(label.into()).or_default();
        *count += 1;
        if *count == 1 {
            label.into()
        } else {
            format!("{label} #{count}")
        }
    }

    /// Stands in for a result that no term can express. It may have any value, so no path is lost.
    pub fn derived<'v>(
        &mut self,
        name: &str,
        kind: Type,
        from: impl IntoIterator<Item = &'v Value>,
    ) -> Value {
        let mut sources = BTreeSet::new();
        for value in from {
            if let Value::Symbolic(term, _) = value {
                sources.extend(self.path.sources_of(term));
            }
        }
        let listed: Vec<_> = sources.iter().take(3).map(String::as_str).collect();
        let label = self.unique(&format!("{name}({})", listed.join(", ")));
        self.memory.grow(256 * (sources.len() + 1));
        self.path.derived.insert(label.clone(), sources);
        self.input(&label, kind.zero())
    }
}

impl Path {
    /// The real inputs that a term depends on.
    pub fn sources_of(&self, term: &Term) -> BTreeSet<String> {
        let mut sources = BTreeSet::new();
        for name in term.inputs() {
            match self.derived.get(name) {
                Some(behind) => sources.extend(behind.iter().cloned()),
                None => sources.extend([name.into()]),
            }
        }
        sources
    }
}
