//! Minimising one test case outside a campaign, which is what `pixelfuzz minimize` does.

use std::collections::HashSet;

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Device, InputMode, Reset, Result};

use crate::bug::{Bug, BugClass};
use crate::classifier::{Classifier, Tolerance};
use crate::minimizer::{GoesOn, minimize};
use crate::pruner::{Pruning, prune};

/// A test case that shows a bug, and the shortest case so far that shows the same.
pub struct Reduction {
    classifier: Classifier,
    bug: Bug,
    original: TestCase,
    best: TestCase,
}

/// How a [`Reduction`] has ended.
pub enum Reduced {
    /// The shortest case shows this bug in a new process.
    Verified(Box<Bug>),
    /// It does not show the bug there.
    Unverified,
    /// The caller has ended the work early.
    Stopped,
}

impl Reduction {
    /// A bug that does not always show gets this many runs.
    pub const ATTEMPTS: usize = 3;

    /// Runs a case to see which bug it shows, if any.
    pub fn start(device: &mut dyn Device, case: &TestCase) -> Result<Option<Self>> {
        let (mut classifier, mut found) = (Classifier::new(device.description()), None);
        for _ in 0..Self::ATTEMPTS {
            let result = device.run(case)?;
            if let Some(bug) = classifier.classify(&result).into_iter().next() {
                // An avoided action is not counted as performed, but has a remark.
                let performed = result.actions + result.remarks.len();
                let mut actions = case.actions.iter().take(performed).cloned().collect();
                if result.remarks.is_empty() {
                    bug.drop_later_actions(&mut actions);
                }
                let (bug, _) = found.insert((bug, case.with_actions(actions)));
                // A logged error may be an early sign of a crash that does not always follow.
                if bug.class != BugClass::Logged {
                    break;
                }
            }
        }
        Ok(found.map(|(bug, original)| Self {
            classifier,
            bug,
            best: original.clone(),
            original,
        }))
    }

    /// The bug to keep.
    pub fn bug(&self) -> &Bug {
        &self.bug
    }

    /// The shortest case so far, also after an error.
    pub fn best(&self) -> &TestCase {
        &self.best
    }

    /// Minimises with the fastest reset whose result also holds in a new process, which makes a
    /// self-check needless. If the user has `chosen` a reset, only that and restarting are tried.
    /// Each of the `inputs` goes on from the one before, and the last one judges the result.
    pub fn run(
        &mut self,
        device: &mut dyn Device,
        chosen: Option<Reset>,
        inputs: &[InputMode],
        goes_on: GoesOn,
    ) -> Result<Reduced> {
        let mut resets = device.description().resets.clone();
        resets.retain(|reset| chosen.is_none_or(|one| [one, Reset::Restart].contains(reset)));
        for reset in resets {
            let is_usable = device.set_reset(reset).is_ok()
                && (reset == Reset::Restart
                    || self.reproduce(device, &self.original.clone())?.is_some());
            if !is_usable {
                continue;
            }
            self.best.clone_from(&self.original);
            let mut is_finished = true;
            for input in inputs {
                device.set_input(*input);
                // A result must hold for the last input, even if there is no time to go on with that.
                if inputs.len() > 1 && self.reproduce(device, &self.best.clone())?.is_none() {
                    self.best.clone_from(&self.original);
                    if *input == InputMode::Direct {
                        continue;
                    }
                }
                let (classifier, bug) = (&mut self.classifier, &self.bug);
                let mut shows = |result: &_| classifier.find(bug, result, Tolerance::Strict);
                prune(
                    device,
                    &mut self.best,
                    &mut Pruning::default(),
                    &mut shows,
                    goes_on,
                )?;
                let mut test = |device: &mut dyn Device, case: &TestCase| {
                    (self.classifier).shows(device, case, &self.bug, Tolerance::Strict)
                };
                let rejected = &mut HashSet::new();
                is_finished = minimize(device, &mut self.best, rejected, &mut test, goes_on)?;
            }
            if !is_finished {
                return Ok(Reduced::Stopped);
            }
            device.set_reset(Reset::Restart)?;
            if let Some(bug) = self.reproduce(device, &self.best.clone())? {
                return Ok(Reduced::Verified(Box::new(bug)));
            }
        }
        Ok(Reduced::Unverified)
    }

    fn reproduce(&mut self, device: &mut dyn Device, case: &TestCase) -> Result<Option<Bug>> {
        for _ in 0..Self::ATTEMPTS {
            let result = device.run(case)?;
            if let Some(bug) = self.classifier.find(&self.bug, &result, Tolerance::Strict) {
                return Ok(Some(bug));
            }
        }
        Ok(None)
    }
}
