//! Finding out whether typed text reaches a sink, and whether it is taken for code there.
//!
//! First a plain word is typed. Probes follow only for the sinks that this word reaches. None of these
//! inputs joins the queue, where its mutants would be no harmless probes.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use pixelfuzz_explore::select_all;
use pixelfuzz_harness::probe::{PROBE_MARK, Sink, probes_for};
use pixelfuzz_store::corpus::Origin;

use super::problem::Problem;
use crate::error::Result;
use crate::evaluator::Evaluator;
use crate::input::Input;
use crate::trace::{SETTLING_COST, Trace};

/// A statement that escapes one field may have another in it that is only filled in later.
const TRIES_PER_STATEMENT: u32 = 3;

/// A sink, and the pattern of what was passed to it.
type Statement = (Sink, String);

/// A text to type in place of some of a problem's texts.
pub struct Probe {
    problem: Problem,
    pieces: Vec<usize>,
    text: String,
}

#[derive(Default)]
pub struct Prober {
    /// How many problems have probed each statement.
    tries: HashMap<Statement, u32>,
    /// The statements that the present problem has reached.
    reached: HashSet<Statement>,
}

impl Probe {
    /// The plain word for all of a problem's texts at once, or for each of them `one_by_one`.
    pub fn first(problem: &Problem, one_by_one: bool) -> Vec<Self> {
        let all: Vec<_> = (0..problem.symbols.pieces.len()).collect();
        let groups = all.chunks(if one_by_one { 1 } else { all.len().max(1) });
        let probe = |pieces: &[usize]| Self {
            problem: problem.clone(),
            pieces: pieces.to_vec(),
            text: PROBE_MARK.into(),
        };
        groups.map(probe).collect()
    }

    fn input(&self) -> Input {
        let (problem, mut symbols) = (&self.problem, self.problem.symbols.clone());
        for piece in &self.pieces {
            symbols.pieces[*piece].1 = self.text.clone().into();
        }
        let mut actions = symbols.put_into(&problem.input.case).actions;
        // What a field holds already could open a quote or a statement for the probe.
        let pieces = self.pieces.iter().rev();
        for index in pieces.filter_map(|piece| symbols.pieces[*piece].0) {
            if actions[..index].last() != Some(&select_all()) {
                actions.insert(index, select_all());
            }
        }
        let mut input = problem.input.with_actions(actions);
        input.known.truncate(problem.first_action());
        if let Origin::Mutant { operation, .. } = &mut input.origin {
            *operation = "probe".into();
        }
        input
    }
}

impl Prober {
    /// Runs a probe. Returns the probes that are to follow it, and what it has cost.
    pub fn send(&mut self, evaluator: &mut Evaluator, probe: &Probe) -> Result<(Vec<Probe>, u32)> {
        let input = probe.input();
        let rest = &input.case.actions[input.known.len()..];
        let ran = (evaluator.executor).run_with(&input, false, |run| run.perform(rest, false))?;
        let Some((result, cost)) = ran else {
            return Ok((Vec::new(), 0));
        };
        evaluator.campaign.stats().solver_runs += 1;
        let trace = Trace::of_whole_run(&input, result, Duration::ZERO);
        let (is_plain, mut sinks) = (probe.text == PROBE_MARK, BTreeSet::new());
        // The run had less time than makes a hang.
        if !trace.result.outcome.is_hang() {
            evaluator.report_bugs(&trace)?;
            for arrival in trace.result.arrivals.iter().filter(|_| is_plain) {
                let statement = (arrival.sink, arrival.pattern().to_owned());
                if (self.tries.get(&statement)).is_none_or(|tries| *tries < TRIES_PER_STATEMENT) {
                    sinks.insert(arrival.sink);
                    self.reached.insert(statement);
                }
            }
        }
        let mut next = Vec::new();
        for sink in sinks {
            evaluator.explorer().walker.vocabulary.learn_about(sink);
            for piece in &probe.pieces {
                next.extend(probes_for(sink).into_iter().map(|text| Probe {
                    problem: probe.problem.clone(),
                    pieces: vec![*piece],
                    text,
                }));
            }
        }
        Ok((next, cost + SETTLING_COST))
    }

    /// Ends the probing of a problem. Returns how many statements it was the first to reach.
    pub fn finish(&mut self) -> f64 {
        let mut firsts = 0.0;
        for statement in self.reached.drain() {
            let tries = self.tries.entry(statement).or_default();
            firsts += f64::from(*tries == 0);
            *tries += 1;
        }
        firsts
    }
}
