//! The critical messages of `GLib` and Qt, by which a program admits a mistake and goes on.

use pixelfuzz_harness::Topic;

use super::interface::Report;
use crate::bug::{Bug, BugClass};
use crate::dedup::key::DedupKey;
use crate::dedup::stack::Call;
use crate::dedup::wording::{fixed_parts, is_failed_check, stable_part, truncated};
use crate::target::Target;

/// The sandbox has no desktop services, so a complaint about one of these is not the program's fault.
const MISSING_SERVICES: [&str; 5] = ["dbus", "d-bus", "dconf", "atk-bridge", "atspi"];

/// One check fails for many callers, so the application's line counts as well as the text.
pub fn parse(report: Report, stack: &[Call], target: &mut Target) -> Option<Bug> {
    let (domain, text) = split_log_line(report.text(Topic::Critical)?, "CRITICAL")?;
    let text = truncated(text);
    let message = format!("{domain}CRITICAL: {text}");
    let lower = message.to_lowercase();
    if MISSING_SERVICES.iter().any(|word| lower.contains(word)) {
        return None;
    }
    let topic = topic_of(text, stack);
    let mut key = DedupKey::of_topic(topic);
    if let Some(index) = target.own.innermost(stack) {
        target.own.add_lines(&mut key, &stack[index..], Some(text));
        // The text alone makes a better signature than an address that the next build changes.
        key.functions.retain(|name| !name.contains("+0x"));
    }
    let bug = Bug::new(BugClass::Logged, stack.into());
    Some(Bug {
        message: Some(message),
        log_marker: topic.into(),
        legacy_keys: vec![DedupKey::of_topic(stable_part(text))],
        dedup_key: key,
        is_from_toolkit: !stack.is_empty() && target.own.innermost(stack).is_none(),
        // The message already names the library's function.
        skipped_frames: target.own.blamed(stack).unwrap_or(bug.skipped_frames),
        ..bug
    })
}

/// The fixed part of a message, taken from its format string where that is on the stack. A message
/// may hold typed text without quotes, and each such text would otherwise be a new bug.
fn topic_of<'a>(text: &'a str, stack: &[Call]) -> &'a str {
    let guess = stable_part(text);
    let literals = stack.iter().flat_map(|call| &call.literals);
    let formats = literals.filter_map(|one| fixed_parts(one, text));
    let parts: Vec<_> = formats.flatten().collect();
    if is_failed_check(text) || parts.iter().any(|part| part.contains(guess)) {
        return guess;
    }
    let longest = parts.into_iter().rev().max_by_key(|part| part.len());
    longest
        .and_then(|part| text.matches(part).next())
        .unwrap_or(guess)
}

/// Splits a line that `GLib` has logged at `level` into its domain, such as `Gtk-`, and its text.
/// The process id and the time are left out.
pub fn split_log_line<'a>(line: &'a str, level: &str) -> Option<(&'a str, &'a str)> {
    let (before, text) = line.split_once(&format!("{level} **: "))?;
    let is_time = |word: &str| word.chars().all(|one| "0123456789:.".contains(one));
    let after_time = text.split_once(": ").filter(|(first, _)| is_time(first));
    let text = after_time.map_or(text, |(_, rest)| rest);
    Some((before.rsplit(' ').next()?, text))
}
