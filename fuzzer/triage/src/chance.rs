//! Whether a bug that replays here would also show on someone's desktop.
//!
//! Replays are so alike that they repeat even a lucky hit. So each is tried with what differs elsewhere.

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Clock, Device, Result};

use super::{Bug, Triage, timing};
use crate::findings::Chance;

/// What a script needs in order to show its bug.
#[derive(Default)]
pub struct Needs {
    /// For each action, whether it must follow the one before at once.
    pub hurried: Vec<bool>,
    pub chance: Option<Chance>,
}

impl Triage<'_> {
    /// For each action of a script, whether it must follow the one before at once.
    pub(super) fn hurried(
        &mut self,
        device: &mut dyn Device,
        bug: &Bug,
        case: &TestCase,
    ) -> Result<Vec<bool>> {
        timing::hurried(&case.actions, |actions| {
            self.holds(device, bug, &case.with_actions(actions.to_vec()))
        })
    }

    fn holds(&mut self, device: &mut dyn Device, bug: &Bug, case: &TestCase) -> Result<bool> {
        Ok(self
            .classifier
            .find_alike(bug, &device.run(case)?)
            .is_some())
    }

    pub(super) fn needs(
        &mut self,
        device: &mut dyn Device,
        bug: &Bug,
        case: &TestCase,
    ) -> Result<Needs> {
        let description = device.description();
        let is_on_desktop =
            description.capabilities.has_screen && !description.capabilities.has_touch_screen;
        let is_exact = description.clock == Clock::Virtual;
        let hurried = self.hurried(device, bug, case)?;
        let holds = |actions: &[_]| self.holds(device, bug, &case.with_actions(actions.to_vec()));
        let chance = if !is_on_desktop {
            None
        } else if is_exact && !timing::has_leeway(&case.actions, &hurried, holds)? {
            Some(Chance::Timing)
        } else if bug.outcome.signal().is_some() && !self.witness.crashes_with_poison(case)? {
            Some(Chance::Memory)
        } else {
            None
        };
        Ok(Needs { hurried, chance })
    }
}
