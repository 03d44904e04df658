//! Telling whether a bug is new, by running its script on the build from before a change.

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Device, InputMode, Result};

use crate::bug::Bug;
use crate::classifier::Classifier;

/// The build that `--base` names.
pub struct BaseBuild {
    device: Box<dyn Device + Send>,
    classifier: Classifier,
}

impl BaseBuild {
    /// Takes a device that has started it.
    pub fn new(device: Box<dyn Device + Send>) -> Self {
        let classifier = Classifier::for_campaign(device.description());
        Self { device, classifier }
    }

    /// Whether a case shows the same bug there. A script that does not fit the older build shows none.
    pub(crate) fn shows(&mut self, bug: &Bug, case: &TestCase, input: InputMode) -> Result<bool> {
        let can_take = self.device.description().capabilities.takes_direct_input;
        self.device
            .set_input(if can_take { input } else { InputMode::PLAIN });
        let bugs = self.classifier.classify(&self.device.run(case)?);
        let mut all = bugs.iter().flat_map(Bug::symptoms);
        Ok(all.any(|old| is_same_across_builds(bug, old)))
    }
}

/// Lines and addresses move with each build, and so does the place where damage to the heap shows.
/// Without the names of functions, the same ending of the same script must do.
fn is_same_across_builds(new: &Bug, old: &Bug) -> bool {
    let has_names = |bug: &Bug| !bug.signature().contains("+0x");
    let is_alike = new.kind == old.kind && new.dedup_key.topic == old.dedup_key.topic;
    new.signature() == old.signature()
        || (new.is_heap_corruption && old.is_heap_corruption)
        || (is_alike && !(has_names(new) && has_names(old)))
}

#[cfg(test)]
mod tests {
    use pixelfuzz_harness::Outcome;

    use super::*;
    use crate::parsers::native::tests::bug;

    #[test]
    fn another_crash_of_the_same_script_does_not_make_a_bug_old() {
        let new = bug(Outcome::Crash(11), "app:save:7");
        let is_old =
            |signal, calls| is_same_across_builds(&new, &bug(Outcome::Crash(signal), calls));
        assert!(is_old(11, "app:save:3"));
        assert!(!is_old(11, "app:print:7") && !is_old(8, "app:save:7"));
    }
}
