//! Solving the comparisons of real runs.
//!
//! The `material` of a test case is its typed texts or its file, and parts of that are `variable`s.
//! `inference` runs a [`Tracer`] with one of those changed at a time, and sees which `checks` move.
//! That gives a `model` of each, and those make a path in the IR, as do the checks of `texts`. To
//! `negate` a branch of that path gives new material. The `ledger` knows which branches are worth it,
//! and the `agenda` when a campaign has time for which case.

mod branch_history;
mod checks;
mod expansion;
mod inference;
mod model;
mod negate;
mod symbolic_input;
mod task_queue;
#[cfg(test)]
mod tests;
mod texts;
mod variable;

use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::{Focus, Observation, Result, Run, RunResult};

pub use branch_history::BranchHistory;
pub use expansion::Expansion;
pub use inference::infer;
pub use model::{Branch, Condition};
pub use symbolic_input::SymbolicInput;
pub use task_queue::{Priority, TaskQueue};
pub use variable::{Kind, Variable};

/// What can be run with other material.
pub trait Tracer {
    /// What a run checks. Returns nothing once no more runs can be had.
    fn watch(
        &mut self,
        material: &SymbolicInput,
        focus: &Focus,
    ) -> Result<Option<Vec<Observation>>>;
}

/// Watches the rest of a run.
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
