//! The actions that are part of an application's start.

use pixelfuzz_instrumentation::Runtime;

use super::desktop::Desktop;
use super::engine::Engine;
use super::session::{Past, Session};
use super::startup::Started;
use crate::{Avoid, Error, Frames, Outcome, Result};

impl Engine {
    pub fn set_up(&mut self, started: Started) -> Result<Desktop> {
        if !self.application.has_runtime && Runtime::is_in(started.application) {
            self.application.toolkit = self.world.runtime.find_toolkit(started.application);
        }
        // The user has asked for these very actions.
        let avoid = std::mem::replace(&mut self.avoid, Avoid::new(&[])?);
        let done = self.perform_setup(Session::new(self, started, Past::none(Frames::All, None)));
        self.avoid = avoid;
        done
    }

    fn perform_setup(&mut self, mut session: Session) -> Result<Desktop> {
        let setup = self.settings.setup.clone();
        for (index, action) in setup.iter().enumerate() {
            session.step(self, action)?;
            let (cause, cure) = match session.outcome {
                None => continue,
                // A dialog that is a program of its own has done its part.
                Some(Outcome::Exit(_))
                    if index + 1 == setup.len() && !self.running_processes().is_empty() =>
                {
                    break;
                }
                Some(Outcome::NoWidget) => (
                    session.past.remarks.pop().unwrap_or_default(),
                    "To see the names, run the script's earlier actions with: pixelfuzz replay --widgets FILE -- TARGET",
                ),
                Some(Outcome::Unmet) => (
                    session.past.remarks.pop().unwrap_or_default(),
                    "Correct that line or the actions before it. Try them with: pixelfuzz replay --widgets FILE -- TARGET",
                ),
                Some(outcome) => (
                    format!("`{action}`: the application ends in {outcome}"),
                    "The script must leave the application running. Try it with: pixelfuzz replay FILE -- TARGET",
                ),
            };
            self.failed_start = session
                .outcome
                .map(|outcome| (session.application, outcome));
            let cause = format!(
                "the set-up script fails at its action {}, {cause}",
                index + 1
            );
            return Err(Error::new(cause)
                .with_output(&self.world.output.peek())
                .cure(cure));
        }
        self.covered_by_setup = session.whole_past(self).coverage;
        Ok(session.desktop)
    }
}
