//! How the solver observes the target.

use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::{Focus, Observation, Result, Run, RunResult};

use super::symbolic_input::SymbolicInput;

/// Runs the target with variations of one test case.
pub trait Tracer {
    /// Returns the checks that the target makes for an input, or `None` if no run is allowed.
    fn watch(&mut self, input: &SymbolicInput, focus: &Focus) -> Result<Option<Vec<Observation>>>;
}

/// Performs the remaining actions of a run, and records the checks at the sites in `focus`.
pub fn finish_watched(
    mut run: Box<dyn Run + '_>,
    actions: &[Action],
    focus: &Focus,
) -> Result<RunResult> {
    run.watch(focus)?;
    for action in actions {
        run.step(action)?;
    }
    run.finish()
}
