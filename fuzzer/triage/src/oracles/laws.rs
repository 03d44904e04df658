//! A law or a property that the lines after `check` have shown to be broken.

use pixelfuzz_harness::case::{Law, quote};
use pixelfuzz_harness::{Outcome, RunResult};

use crate::bug::{Bug, BugClass};
use crate::dedup::key::DedupKey;
use crate::dedup::wording::{stable_part, truncated};
use crate::target::Target;

pub fn check(result: &RunResult, target: &mut Target) -> Vec<Bug> {
    let Some(check) = result
        .check
        .as_ref()
        .filter(|_| result.outcome == Outcome::Unmet)
    else {
        return Vec::new();
    };
    // The last remark quotes the line, and then says what was there instead.
    let line = check
        .lines
        .last()
        .map(|line| format!("`{line}`: "))
        .unwrap_or_default();
    let remark = result.remarks.last().map_or("", String::as_str);
    let (name, seen) = (
        quote(&check.name),
        remark.strip_prefix(&line).unwrap_or(remark),
    );
    let (topic, message) = match check.law {
        Law::Leak => (name.clone(), format!("repeating {name} leaks: {seen}")),
        Law::Undo => (
            name.clone(),
            format!("Undo or Redo of {name} gives other content: {seen}"),
        ),
        Law::Reopen => (
            name.clone(),
            format!("what {name} has saved opens as other content: {seen}"),
        ),
        Law::Slowdown => (
            name.clone(),
            format!("repeating {name} gets slower: {seen}"),
        ),
        Law::Warning => (
            stable_part(seen.trim_start_matches("it logs \"")).into(),
            format!("after {name}, {seen}"),
        ),
        Law::UnnamedControl | Law::KeyboardTrap | Law::ClippedText => {
            (name.clone(), format!("in the window {name}, {seen}"))
        }
        Law::Property => (
            format!("{name} {}", line.trim_end_matches([':', ' '])),
            format!("{name} fails at {remark}"),
        ),
    };
    let stack = target.symbolizer.calls_of(&result.stack);
    let blamed = target.own.blamed(&stack);
    let bug = Bug::new(BugClass::Ending(Outcome::Unmet), stack);
    vec![Bug {
        kind: check.law.to_string(),
        message: Some(truncated(&message).into()),
        dedup_key: DedupKey::of_topic(&topic),
        skipped_frames: blamed.unwrap_or(bug.skipped_frames),
        check: Some(check.clone()),
        ..bug
    }]
}
