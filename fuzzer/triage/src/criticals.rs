//! The critical messages of `GLib` and Qt, by which a program admits a mistake and goes on.

use pixelfuzz_harness::Outcome;

use super::Bug;
use super::key::{Key, OwnCode};
use super::messages::logged;
use super::stack::Call;
use super::wording::{clipped, fixed_parts, is_failed_check, pattern};

/// The sandbox has no desktop services, which is no fault of the program's.
const OF_THE_SANDBOX: [&str; 5] = ["dbus", "d-bus", "dconf", "atk-bridge", "atspi"];

/// One check fails for many callers, so the application's line counts as well as the text.
pub fn read(line: &str, stack: Vec<Call>, own: &OwnCode) -> Option<Bug> {
    let (domain, text) = logged(line, "CRITICAL")?;
    let text = clipped(text);
    let message = format!("{domain}CRITICAL: {text}");
    let lower = message.to_lowercase();
    if OF_THE_SANDBOX.iter().any(|word| lower.contains(word)) {
        return None;
    }
    let topic = fixed_part(text, &stack);
    let mut key = Key::of_topic(topic);
    if let Some(index) = own.innermost(&stack) {
        own.add_lines(&mut key, &stack[index..], Some(text));
        // The text alone makes a better signature than an address that the next build changes.
        key.functions.retain(|name| !name.contains("+0x"));
    }
    Some(Bug {
        message: Some(message),
        logged: topic.into(),
        former_keys: vec![Key::of_topic(pattern(text))],
        key,
        ..Bug::plain(Outcome::Critical, stack)
    })
}

/// A message may have typed text in it that no quote sets off, which would make new bugs without
/// end. Its format shows which part is fixed.
fn fixed_part<'a>(text: &'a str, stack: &[Call]) -> &'a str {
    let guess = pattern(text);
    let literals = stack.iter().flat_map(|call| &call.literals);
    let parts: Vec<_> = literals
        .filter_map(|one| fixed_parts(one, text))
        .flatten()
        .collect();
    if is_failed_check(text) || parts.iter().any(|part| part.contains(guess)) {
        return guess;
    }
    let longest = parts.into_iter().rev().max_by_key(|part| part.len());
    longest
        .and_then(|part| text.matches(part).next())
        .unwrap_or(guess)
}
