//! Finding out whether typed text reaches a sink, and whether it is taken for code there.

use std::collections::HashMap;

use pixelfuzz_harness::Result;
use pixelfuzz_harness::probe::{Arrival, PROBE_MARK, Sink, probes_for};

use super::search::Search;
use super::solving::Problem;
use super::trace;
use crate::keeper::Origin;
use pixelfuzz_explore::select_all;

/// A statement that escapes one field may have another in it that is only filled in later.
const TRIES_PER_STATEMENT: u32 = 3;

#[derive(Default)]
pub struct Prober {
    /// By the sink and the statement's pattern.
    tries: HashMap<(Sink, String), u32>,
}

impl Search<'_, '_> {
    /// Runs an input with a text in the place of some pieces. It is never kept in the queue, where
    /// its mutants would be no harmless probes.
    fn send(&mut self, problem: &Problem, pieces: &[usize], text: &str) -> Result<Vec<Arrival>> {
        let &Problem {
            ref input,
            ref material,
            parent,
            ..
        } = problem;
        let Some(first) = material.first_action() else {
            return Ok(Vec::new());
        };
        let mut material = material.clone();
        for piece in pieces {
            material.pieces[*piece].1 = text.into();
        }
        let mut actions = material.put_into(&input.case).actions;
        // What a field holds already could open a quote or a statement for the probe.
        for piece in pieces.iter().rev() {
            let index = material.pieces[*piece].0.unwrap_or(first);
            if actions[..index].last() != Some(&select_all()) {
                actions.insert(index, select_all());
            }
        }
        let case = input.case.with_actions(actions);
        let mut stand = self.stand(input, first, false);
        let rest = &case.actions[stand.input.notes.len()..];
        let report = stand.run(|mut run| {
            for action in rest {
                run.step(action)?;
            }
            run.settle()?;
            run.finish()
        })?;
        self.charge_solving(trace::SETTLING_COST);
        self.campaign.progress().solver_runs += u64::from(report.is_some());
        // The run had less time than makes a hang.
        let Some(report) = report.filter(|report| !report.outcome.is_hang()) else {
            return Ok(Vec::new());
        };
        self.worker.clerk.note(
            &report,
            &case,
            &Origin::Mutant {
                parent,
                operation: "probe",
            },
            |_| case.clone(),
        )?;
        Ok(report.arrivals)
    }

    /// First a plain word is typed, in all places at once or `one_by_one`. Probes follow only for the
    /// sinks that this reaches.
    pub fn probe(&mut self, problem: &Problem, one_by_one: bool) -> Result<()> {
        let all: Vec<_> = (0..problem.material.pieces.len()).collect();
        let mut tried = Vec::new();
        for pieces in all.chunks(if one_by_one { 1 } else { all.len().max(1) }) {
            let mut sinks = Vec::new();
            for arrival in self.send(problem, pieces, PROBE_MARK)? {
                let statement = (arrival.sink, arrival.pattern().to_owned());
                if self
                    .solver
                    .prober
                    .tries
                    .get(&statement)
                    .is_none_or(|tries| *tries < TRIES_PER_STATEMENT)
                {
                    sinks.push(arrival.sink);
                    tried.extend((!tried.contains(&statement)).then_some(statement));
                }
            }
            sinks.sort_unstable();
            sinks.dedup();
            for sink in sinks {
                self.executor.performer.walker.vocabulary.learn_about(sink);
                for (piece, probe) in pieces.iter().flat_map(|piece| {
                    probes_for(sink)
                        .into_iter()
                        .map(move |probe| (*piece, probe))
                }) {
                    self.send(problem, &[piece], &probe)?;
                }
            }
        }
        for statement in tried {
            let count = self.solver.prober.tries.entry(statement).or_default();
            self.solver.finds += f64::from(*count == 0);
            *count += 1;
        }
        Ok(())
    }
}
