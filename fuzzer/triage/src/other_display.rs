//! Trying a confirmed bug on the display server that its campaign does not use.

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Description, Device, DisplayKind, Result};
use pixelfuzz_store::finding::OtherDisplay;

use crate::bug::{Bug, BugClass};
use crate::classifier::{Classifier, Tolerance};
use crate::launcher::Launcher;

pub struct DisplayComparison<'a> {
    launcher: Launcher<'a>,
    /// The other server, if the target may run there.
    server: Option<DisplayKind>,
    /// It is opened for the first bug, and stays an error for a target that does not start.
    device: Option<Result<Box<dyn Device + Send>>>,
}

impl<'a> DisplayComparison<'a> {
    pub fn new(launcher: Launcher<'a>, description: &Description) -> Self {
        let own = (description.display).filter(|_| description.may_use_other_display);
        Self {
            launcher,
            server: own.map(DisplayKind::other),
            device: None,
        }
    }

    /// Runs a bug's script there once, in a new process.
    pub fn compare(
        &mut self,
        classifier: &mut Classifier,
        bug: &Bug,
        case: &TestCase,
    ) -> Option<OtherDisplay> {
        let server = self.server?;
        let open = || {
            (self.launcher)
                .open(|settings| (settings.display, settings.services) = (Some(server), None))
        };
        let device = self.device.get_or_insert_with(open).as_mut().ok();
        let result = device.and_then(|device| {
            device.set_probes(matches!(bug.class, BugClass::Injection(_)));
            device.run(case).ok()
        });
        let shows = result.and_then(|result| {
            let shows = classifier.find(bug, &result, Tolerance::Loose).is_some();
            (shows || !result.outcome.is_script_error()).then_some(shows)
        });
        Some(OtherDisplay { server, shows })
    }
}
