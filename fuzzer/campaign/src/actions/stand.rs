//! Running one input over and over, with other texts in it.

use pixelfuzz_harness::screen::Screen;
use pixelfuzz_harness::{Device, Focus, Observation, Result, Run, RunResult};

use super::checkpoints::Reached;
use super::search::Search;
use super::{Input, trace};
use crate::watcher::Tally;
use pixelfuzz_explore::concolic::{Material, Subject, finish_watched};
use pixelfuzz_triage::SHORT_HANG_TIMEOUT;

/// So many hits of a watch cost as much as one unit.
const HITS_PER_UNIT: usize = 100;
/// For the watched runs of one case. It allows a bisection, but not several that lead nowhere.
const MOST_COST: u32 = 2500;

pub struct Stand<'s, 'a, 'c> {
    pub search: &'s mut Search<'a, 'c>,
    /// Whether a `CmpLog` build has the runs, if there is one.
    pub is_for_checks: bool,
    /// Its known actions are those before the first text that is changed.
    pub input: Input,
    pub cost: u32,
    pub tally: Tally,
}

impl Stand<'_, '_, '_> {
    /// Has `rest` finish a run that is past the known actions. Returns nothing if the device failed,
    /// or the campaign is over.
    pub fn run(
        &mut self,
        rest: impl FnOnce(Box<dyn Run + '_>) -> Result<RunResult>,
    ) -> Result<Option<RunResult>> {
        self.search.wait_for_solving_turn()?;
        let Search {
            campaign,
            executor,
            solver,
            ..
        } = self.search;
        if campaign.is_over() {
            return Ok(None);
        }
        let (device, checkpoints): (&mut dyn Device, _) = match &mut solver.cmplog {
            Some((device, checkpoints)) if self.is_for_checks => (&mut **device, checkpoints),
            _ => (executor.device, &mut executor.performer.checkpoints),
        };
        device.set_hang_timeout(Some(SHORT_HANG_TIMEOUT));
        let ran = super::checkpoints::reach(checkpoints, device, &self.input)
            .and_then(|Reached { run, skipped, .. }| Ok((rest(run)?, skipped)));
        device.set_hang_timeout(None);
        if ran.is_err() {
            checkpoints.forget();
        }
        let Some((report, skipped)) = executor.failures.excuse(ran, campaign)? else {
            return Ok(None);
        };
        campaign.progress().count(&report, skipped);

        let (Input { case, notes, .. }, blank) = (&self.input, &Screen::default());
        let known = notes[skipped..].iter().map(|note| note.cost);
        let new = case
            .actions
            .iter()
            .take(report.actions)
            .skip(notes.len())
            .map(|action| trace::cost(action, blank, blank, std::time::Duration::ZERO));
        let waited = if report.outcome.is_hang() {
            SHORT_HANG_TIMEOUT.as_millis().try_into().unwrap_or(0)
        } else {
            0
        };
        let extra = u32::try_from(waited + report.observations.len() / HITS_PER_UNIT).unwrap_or(0);
        let cost = trace::RUN_COST + extra + known.chain(new).sum::<u32>();
        self.cost += cost;
        self.search.charge_solving(cost);
        Ok(Some(report))
    }
}

impl Subject for Stand<'_, '_, '_> {
    fn watch(&mut self, material: &Material, focus: &Focus) -> Result<Option<Vec<Observation>>> {
        if self.tally.is_spoilt || self.cost > MOST_COST {
            return Ok(None);
        }
        let (case, known) = (material.put_into(&self.input.case), self.input.notes.len());
        let report = self.run(|run| finish_watched(run, &case.actions[known..], focus))?;
        self.tally
            .note(material, report.as_ref(), self.search.campaign);
        Ok(report.map(|report| report.observations))
    }
}
