//! The panics of Rust programs.

use pixelfuzz_harness::Topic;

use super::interface::Report;
use crate::bug::{Bug, BugClass};
use crate::dedup::key::DedupKey;
use crate::dedup::stack::Call;
use crate::dedup::wording::truncated;
use crate::target::Target;

/// Without symbols, the key has this many frames, which reaches past those that print the panic.
const UNNAMED_FRAMES: usize = 20;

/// The text is as in `thread 'main' panicked at src/main.rs:7:5:` and a line with the reason. Before
/// Rust 1.73 the reason was in quotes before the place.
pub fn parse(report: Report, stack: &[Call], target: &mut Target) -> Option<Bug> {
    let (text, own) = (report.text(Topic::Panic)?, &target.own);
    let (_, rest) = text.split_once(" panicked at ")?;
    let (reason, place) = match rest.strip_prefix('\'') {
        Some(rest) => rest.rsplit_once("', ").unwrap_or((rest, "")),
        None => rest
            .split_once(":\n")
            .map_or(("", rest), |(place, reason)| (reason, place)),
    };
    let (reason, place) = (truncated(reason), truncated(place));
    let in_file = Call {
        file: Some(place.into()),
        ..Call::default()
    };
    let mut key = DedupKey::default();
    let named = (own.innermost(stack)).filter(|index| stack[*index].function.is_some());
    if let Some(index) = named {
        // Rust has no C string literals to read, so a helper is known only by its name.
        own.add_lines(&mut key, &stack[index..], Some(""));
    } else {
        key.topic = place.rsplit_once(':').map(|(line, _)| line.into());
        let top = stack.iter().take(UNNAMED_FRAMES);
        key.locations = top.map(|call| call.to_frame().place()).collect();
    }
    // The place that it names is exact, even where the compiler has inlined or merged the calls.
    if !in_file.is_library_source() && key.functions.len() < 2 {
        key.locations.clear();
    }
    key.locations.insert(0, place.into());
    let stack = named.map_or_else(Vec::new, |_| stack.into());
    Some(Bug {
        kind: "panic".into(),
        message: Some(format!("{reason}, at {place}")),
        log_marker: place.into(),
        is_uncaught: true,
        skipped_frames: named.unwrap_or(0),
        dedup_key: key,
        ..Bug::new(BugClass::Logged, stack)
    })
}
