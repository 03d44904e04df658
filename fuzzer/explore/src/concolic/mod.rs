//! Solving the comparisons of real runs.
//!
//! The `material` of a test case is its typed texts or its file, and parts of that are `variable`s.
//! `inference` runs a [`Subject`] with one of those changed at a time, and sees which `checks` move.
//! That gives a `model` of each, and those make a path in the IR, as do the checks of `texts`. To
//! `negate` a branch of that path gives new material. The `ledger` knows which branches are worth it,
//! and the `agenda` when a campaign has time for which case.

mod agenda;
mod checks;
mod inference;
mod ledger;
mod material;
mod model;
mod negate;
#[cfg(test)]
mod tests;
mod texts;
mod variable;

use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::{Focus, Observation, Result, Run, RunResult, Site};

pub use agenda::{Agenda, Rank};
pub use inference::infer;
pub use ledger::Ledger;
pub use material::Material;
pub use model::{Branch, Condition};
pub use variable::{Kind, Variable};

/// What can be run with other material.
pub trait Subject {
    /// What a run checks. Returns nothing once no more runs can be had.
    fn watch(&mut self, material: &Material, focus: &Focus) -> Result<Option<Vec<Observation>>>;
}

/// Runs some material. If that goes any new way, returns material for the other way of each open branch.
pub fn expand(
    subject: &mut dyn Subject,
    material: &Material,
    ledger: &mut Ledger,
) -> Result<Vec<(Site, Material)>> {
    let seen = subject
        .watch(material, &ledger.focus())?
        .unwrap_or_default();
    if !ledger.note(&seen) {
        return Ok(Vec::new());
    }
    let path = infer(subject, material, &seen, ledger)?;
    negate::each(subject, &path, ledger)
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
