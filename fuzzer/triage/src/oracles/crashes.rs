//! Fatal signals, exits with an error, and the leaks for which a sanitizer ends the program.

use pixelfuzz_harness::{Message, Outcome, RunResult, Topic};

use crate::bug::Bug;
use crate::dedup::legacy;
use crate::parsers::{parse_ending, parse_message};
use crate::target::Target;

pub fn check(result: &RunResult, target: &mut Target) -> Vec<Bug> {
    let Some(crash) = parse_ending(result, Outcome::is_crash, target) else {
        return Vec::new();
    };
    if result.messages.iter().any(is_leak) {
        return leaks(result, &crash, target);
    }
    let messages = (result.messages.iter()).filter(|one| is_part_of_crash(one, result));
    let logged = messages.filter_map(|one| parse_message(one, target));
    vec![explain_by(crash, logged.collect())]
}

/// Whether a message is reported with a crash, and not by itself. What the last action has logged
/// before a crash is its cause, or an early sign of it.
pub fn is_part_of_crash(message: &Message, result: &RunResult) -> bool {
    is_leak(message)
        || (result.outcome.is_crash()
            && message.action == result.actions
            && !result.messages.iter().any(is_leak))
}

fn is_leak(message: &Message) -> bool {
    message.topic == Topic::Leak
}

/// One bug for each place in the application, in place of the `crash`, whose stack is the same for
/// every leak. Libraries leak a little in any program, so theirs count only if there is no other.
fn leaks(result: &RunResult, crash: &Bug, target: &mut Target) -> Vec<Bug> {
    let messages = result.messages.iter().filter(|one| is_leak(one));
    let bugs = messages
        .filter_map(|one| parse_message(one, target))
        .map(|leak| Bug {
            class: crash.class,
            legacy_kind: legacy::kind_of_leak(&result.output).map(String::from),
            legacy_keys: crash.legacy_keys.clone(),
            ..leak
        });
    let mut bugs: Vec<_> = bugs.collect();
    let is_own = |bug: &Bug| target.own.innermost(&bug.stack).is_some();
    bugs.sort_by_cached_key(|bug| (!is_own(bug), bug.signature(), bug.id()));
    bugs.truncate(bugs.partition_point(is_own).max(1));
    bugs
}

/// A program aborts or exits in one place for all its exceptions and panics, so the crash takes its
/// key from the one that was `logged`. The other messages become its consequences.
fn explain_by(mut ending: Bug, mut logged: Vec<Bug>) -> Bug {
    let is_exit = ending.outcome().and_then(Outcome::exit_code).is_some();
    let is_deliberate = ending.kind == "SIGABRT" || is_exit;
    let panic = logged.iter().position(|bug| bug.kind == "panic");
    let cause = panic.or_else(|| logged.iter().rposition(|bug| bug.is_uncaught));
    if let Some(index) = cause.filter(|_| is_deliberate && !ending.is_heap_corruption) {
        let cause = logged.remove(index);
        // In version 0.1.0, what an interpreter printed before it exited was a finding of its own.
        if is_exit && !cause.legacy_keys.is_empty() {
            ending.legacy_keys.clone_from(&cause.legacy_keys);
            ending.legacy_kind = Some(cause.kind.clone());
        }
        ending = Bug {
            class: ending.class,
            is_in_helper: ending.is_in_helper,
            kind: panic.map_or(&ending.kind, |_| &cause.kind).clone(),
            legacy_kind: ending.legacy_kind.or(Some(ending.kind)),
            legacy_keys: ending.legacy_keys,
            ..cause
        };
        // Rust reports a second panic as it aborts.
        logged.retain(|bug| bug.kind != "panic");
    }
    for bug in logged {
        if !ending.consequences.iter().any(|known| known.is_same(&bug)) {
            ending.consequences.push(bug);
        }
    }
    ending
}
