//! Oracles decide which bugs a finished run shows. There is one file for each, and [`ORACLES`]
//! lists them. Those that need a stack or a message read call on the [`crate::parsers`].

mod crashes;
mod hangs;
mod injections;
mod invariants;
mod laws;
mod logged;

use pixelfuzz_harness::RunResult;

use crate::bug::Bug;
use crate::target::Target;

/// Returns the bugs of one kind that a run shows.
type Oracle = fn(&RunResult, &mut Target) -> Vec<Bug>;

/// A run's bugs are listed in this order, so the oracles for what has ended it come first.
pub const ORACLES: [Oracle; 6] = [
    crashes::check,
    hangs::check,
    invariants::check,
    laws::check,
    injections::check,
    logged::check,
];
