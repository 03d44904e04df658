//! The panics of Rust programs.

use pixelfuzz_harness::Outcome;

use super::Bug;
use super::key::{Key, OwnCode};
use super::stack::Call;
use super::wording::clipped;

/// Without symbols, so many frames reach past those that print a panic.
const TELLING_FRAMES: usize = 20;

/// `text` is as in `thread 'main' panicked at src/main.rs:7:5:` and a line with the reason. Before
/// Rust 1.73 the reason was in quotes before the place.
pub fn read(text: &str, stack: Vec<Call>, own: &OwnCode) -> Option<Bug> {
    let (_, rest) = text.split_once(" panicked at ")?;
    let (reason, place) = match rest.strip_prefix('\'') {
        Some(rest) => rest.rsplit_once("', ").unwrap_or((rest, "")),
        None => rest
            .split_once(":\n")
            .map_or(("", rest), |(place, reason)| (reason, place)),
    };
    let (reason, place) = (clipped(reason), clipped(place));
    let in_file = Call {
        file: Some(place.into()),
        ..Call::default()
    };
    let mut key = Key::default();
    let named = own
        .innermost(&stack)
        .filter(|index| stack[*index].function.is_some());
    if let Some(index) = named {
        // A panic is not made of C strings, so a helper shows only by its name.
        own.add_lines(&mut key, &stack[index..], Some(""));
    } else {
        key.topic = place.rsplit_once(':').map(|(line, _)| line.into());
        key.marks
            .extend(stack.iter().take(TELLING_FRAMES).map(Call::place));
    }
    // The place that it names is exact, even where the compiler has inlined or merged the calls.
    if !in_file.is_library_source() && key.functions.len() < 2 {
        key.marks.clear();
    }
    key.marks.insert(0, place.into());
    let plain = Bug::plain(
        Outcome::Critical,
        if named.is_some() { stack } else { Vec::new() },
    );
    Some(Bug {
        kind: "panic".into(),
        message: Some(format!("{reason}, at {place}")),
        logged: place.into(),
        is_uncaught: true,
        innocent: named.unwrap_or(0),
        key,
        ..plain
    })
}
