//! Running one input over and over, with other texts in it.

use pixelfuzz_harness::screen::Screen;
use pixelfuzz_harness::{Device, Focus, Observation, Report, Result, Run};

use super::checkpoints::Reached;
use super::executor::DeviceExecutor;
use super::{Input, trace};
use crate::campaign::Campaign;
use crate::campaign::watcher::Tally;
use crate::checkpoints::Checkpoints;
use crate::concolic::{Material, Subject, finish_watched};
use crate::triage::HASTY;

/// So many hits of a watch cost as much as one unit.
const HITS_PER_UNIT: usize = 100;
/// For the watched runs of one case. It allows a bisection, but not several that lead nowhere.
const MOST_COST: u32 = 2500;

pub struct Stand<'s, 'a> {
    pub campaign: &'s Campaign<'s>,
    pub executor: &'s mut DeviceExecutor<'a>,
    /// What has the runs instead of the executor's device.
    pub cmplog: Option<&'s mut (Box<dyn Device>, Checkpoints)>,
    /// Its known actions are those before the first text that is changed.
    pub input: Input,
    pub cost: u32,
    pub tally: Tally,
}

impl Stand<'_, '_> {
    /// Has `rest` finish a run that is past the known actions. Returns nothing if the device failed.
    pub fn run(
        &mut self,
        rest: impl FnOnce(Box<dyn Run + '_>) -> Result<Report>,
    ) -> Result<Option<Report>> {
        let (device, checkpoints): (&mut dyn Device, _) = match &mut self.cmplog {
            Some((device, checkpoints)) => (&mut **device, checkpoints),
            None => (
                self.executor.device,
                &mut self.executor.performer.checkpoints,
            ),
        };
        device.use_patience(Some(HASTY));
        let ran = checkpoints
            .reach(device, &self.input)
            .and_then(|Reached { run, skipped, .. }| Ok((rest(run)?, skipped)));
        device.use_patience(None);
        if ran.is_err() {
            checkpoints.forget();
        }
        let Some((report, skipped)) = self.executor.failures.excuse(ran, self.campaign)? else {
            return Ok(None);
        };
        self.campaign.progress().count(&report, skipped);

        let (Input { case, notes, .. }, blank) = (&self.input, &Screen::default());
        let known = notes[skipped..].iter().map(|note| note.cost);
        let new = case
            .actions
            .iter()
            .take(report.actions)
            .skip(notes.len())
            .map(|action| trace::cost(action, blank, blank, std::time::Duration::ZERO));
        let waited = if report.outcome.is_hang() {
            HASTY.as_millis().try_into().unwrap_or(0)
        } else {
            0
        };
        let extra = u32::try_from(waited + report.observations.len() / HITS_PER_UNIT).unwrap_or(0);
        self.cost += trace::RUN_COST + extra + known.chain(new).sum::<u32>();
        Ok(Some(report))
    }
}

impl Subject for Stand<'_, '_> {
    fn watch(&mut self, material: &Material, focus: &Focus) -> Result<Option<Vec<Observation>>> {
        if self.tally.is_spoilt || self.cost > MOST_COST || self.campaign.is_over() {
            return Ok(None);
        }
        let (case, known) = (material.put_into(&self.input.case), self.input.notes.len());
        let report = self.run(|run| finish_watched(run, &case.actions[known..], focus))?;
        self.tally.note(material, report.as_ref(), self.campaign);
        Ok(report.map(|report| report.observations))
    }
}
