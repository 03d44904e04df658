//! A line of a script that has failed: an invariant, another `expect` line, or an action that does
//! not fit the application.

use pixelfuzz_harness::{Outcome, RunResult};

use crate::bug::{Bug, BugClass};
use crate::dedup::key::DedupKey;
use crate::target::Target;

pub fn check(result: &RunResult, target: &mut Target) -> Vec<Bug> {
    let is_unmet = result.outcome == Outcome::Unmet && result.check.is_none();
    if !is_unmet && !result.outcome.is_script_error() {
        return Vec::new();
    }
    // The last remark quotes the line, and then says what was there instead.
    let remark = result.remarks.last().map_or("", String::as_str);
    let line = remark.split_once("`: ").map_or(remark, |(line, _)| line);
    let stack = target.symbolizer.calls_of(&result.stack);
    vec![Bug {
        dedup_key: DedupKey::of_topic(line.trim_start_matches('`')),
        message: result.remarks.last().cloned(),
        compares_message: !target.has_invariants,
        ..Bug::new(BugClass::Ending(result.outcome), stack)
    }]
}
