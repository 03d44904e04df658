//! Shortening a case while it shows the same bug.

use std::collections::HashSet;

use pixelfuzz_harness::case::{Action, Button, TestCase};
use pixelfuzz_harness::{Device, Result};
use pixelfuzz_models::reduce;

use super::timing::PAUSE;
use super::tour::{Stop, tour};
use super::{Bug, Examiner, simpler};

/// Told of the shortest case so far and of the runs so far. An error from it ends the work.
type Watcher<'a> = &'a mut dyn FnMut(&[Action], usize) -> Result<()>;

/// Whether a run of these actions shows what may be `bug`.
pub fn shows(
    device: &mut dyn Device,
    examiner: &mut Examiner,
    bug: &Bug,
    actions: &[Action],
) -> Result<bool> {
    let report = device.run(&TestCase::of_actions(actions.to_vec()))?;
    Ok(examiner.find(bug, &report).is_some())
}

pub struct Minimizer<'a> {
    device: &'a mut dyn Device,
    examiner: &'a mut Examiner,
    bug: &'a Bug,
    watcher: Watcher<'a>,
    /// The best case so far, also after an error.
    pub best: Vec<Action>,
    runs: usize,
    /// The candidates that do not show the bug. A later minimizer goes on quickly with these.
    pub failed: HashSet<Vec<Action>>,
}

impl<'a> Minimizer<'a> {
    /// For actions that show `bug`.
    pub fn new(
        device: &'a mut dyn Device,
        examiner: &'a mut Examiner,
        bug: &'a Bug,
        actions: &[Action],
        watcher: Watcher<'a>,
    ) -> Self {
        Self {
            device,
            examiner,
            bug,
            watcher,
            best: actions.to_vec(),
            runs: 0,
            failed: HashSet::new(),
        }
    }

    /// A simpler action may make another needless, and a name may outlast a change of layout that a
    /// pixel does not. So all is tried again until nothing changes.
    pub fn run(&mut self) -> Result<()> {
        let mut earlier = HashSet::new();
        while earlier.insert(self.best.clone()) {
            self.drop_actions()?;
            self.join_actions()?;
            self.simplify_actions()?;
            let stops = tour(self.device, &self.best, 0)?;
            self.name_places(&stops)?;
            self.join_clicks(&stops)?;
        }
        Ok(())
    }

    /// Runs a candidate, and takes it if it shows the bug.
    fn holds(&mut self, candidate: &[Action]) -> Result<bool> {
        if candidate == self.best || self.failed.contains(candidate) {
            return Ok(candidate == self.best);
        }
        (self.watcher)(&self.best, self.runs)?;
        self.runs += 1;
        let holds = shows(self.device, self.examiner, self.bug, candidate)?;
        if holds {
            self.best = candidate.to_vec();
        } else {
            self.failed.insert(candidate.to_vec());
        }
        Ok(holds)
    }

    /// Whole visits to menus and dialogs first, and then single actions.
    fn drop_actions(&mut self) -> Result<()> {
        let stops = tour(self.device, &self.best, 0)?;
        let depths = stops.iter().map(Stop::depth);
        let outline = depths.zip(self.best.clone()).collect();
        let rest = reduce::outline(outline, |candidate| self.holds(candidate))?;
        reduce::list_thoroughly(rest, |candidate| self.holds(candidate)).map(drop)
    }

    fn join_actions(&mut self) -> Result<()> {
        for second in (1..self.best.len()).rev() {
            if let Some(joined) = simpler::joined(&self.best[second - 1], &self.best[second]) {
                let mut candidate = self.best.clone();
                candidate.remove(second);
                candidate[second - 1] = joined;
                self.holds(&candidate)?;
            }
        }
        Ok(())
    }

    /// Two clicks that must come quickly are a double click, which says so and stays one on a slow machine.
    fn join_clicks(&mut self, stops: &[Stop]) -> Result<()> {
        for (index, pair) in stops.windows(2).enumerate().rev() {
            if let Some(
                [
                    first @ Action::Click(Button::Left, place),
                    next @ Action::Click(Button::Left, _),
                ],
            ) = self.best.get(index..index + 2)
                && pair[0].path == pair[1].path
            {
                let (before, after) = (&self.best[..index], &self.best[index + 2..]);
                let apart = [before, &[first.clone(), PAUSE, next.clone()], after].concat();
                let double = [before, &[Action::DoubleClick(place.clone())], after].concat();
                if !shows(self.device, self.examiner, self.bug, &apart)? {
                    self.holds(&double)?;
                }
            }
        }
        Ok(())
    }

    fn simplify_actions(&mut self) -> Result<()> {
        for (index, action) in self.best.clone().iter().enumerate() {
            simpler::simplify(action, &mut |other| self.holds_with(index, other))?;
        }
        Ok(())
    }

    fn name_places(&mut self, stops: &[Stop]) -> Result<()> {
        for (index, stop) in stops.iter().enumerate() {
            let candidates = stop.alternatives();
            simpler::first_of(candidates, &mut |other| self.holds_with(index, other))?;
        }
        Ok(())
    }

    fn holds_with(&mut self, index: usize, action: Action) -> Result<bool> {
        let mut candidate = self.best.clone();
        candidate[index] = action;
        self.holds(&candidate)
    }
}
