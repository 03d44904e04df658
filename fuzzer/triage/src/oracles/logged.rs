//! Critical messages, exceptions and panics that the target has logged and survived.

use pixelfuzz_harness::{Message, RunResult};

use super::crashes::is_part_of_crash;
use crate::bug::Bug;
use crate::parsers::parse_message;
use crate::target::Target;

/// A failed check returns a bad value, which fails the next check. So the critical messages that one
/// handler logs in one action are one bug, together with those that the toolkit then logs by itself.
pub fn check(result: &RunResult, target: &mut Target) -> Vec<Bug> {
    // Each cascade has its handler and its first message.
    let mut cascades: Vec<(Option<String>, Bug)> = Vec::new();
    let is_apart = |message: &&Message| !is_part_of_crash(message, result);
    for message in result.messages.iter().filter(is_apart) {
        let Some(mut bug) = parse_message(message, target) else {
            continue;
        };
        bug.logged_after = Some(message.action);
        let handler = target.own.handler(&bug.stack);
        let cascade = cascades.iter_mut().rfind(|(its_handler, first)| {
            first.logged_after == bug.logged_after
                && first.is_critical_message()
                && (handler.is_none() || handler == *its_handler)
        });
        match cascade.filter(|_| bug.is_critical_message()) {
            Some((.., first)) if first.symptoms().any(|known| known.is_same(&bug)) => {}
            Some((.., first)) => first.consequences.push(bug),
            None => cascades.push((handler, bug)),
        }
    }
    cascades.into_iter().map(|(.., first)| first).collect()
}
