//! What users do beside working widgets: pasting from elsewhere, holding a key, undoing a lot, and
//! changing monitors.

use std::iter::repeat_n;

use pixelfuzz_harness::case::{Action, Chord};

use super::moves::{Control, key};
use crate::documents::PICTURE;
use crate::random_action::{self, named_key};
use crate::rng::Rng;
use crate::words::Vocabulary;

/// Texts of several lines, which cannot be typed into most fields.
const PASSAGES: [&str; 3] = [
    "one\ttwo\n3\t4.5\n",
    "first line\r\n\r\nlast line",
    "<b>a</b>\n",
];

/// How long the pointer rests before a tooltip shows, in milliseconds.
const HOVER: u32 = 800;

pub fn paste(vocabulary: &mut Vocabulary, rng: &mut Rng) -> Vec<Action> {
    let contents = match rng.below(3) {
        0 => PICTURE.into(),
        1 => rng.pick(&PASSAGES).into(),
        _ => vocabulary.compose(rng).0.into(),
    };
    vec![Action::Clipboard(contents), key("ctrl+v")]
}

pub fn hover(control: Control) -> Vec<Action> {
    vec![Action::Move(control.middle()), Action::Wait(HOVER)]
}

/// A key that repeats, or a run of undos and one of redos.
pub fn repetition(shortcuts: &[Chord], rng: &mut Rng) -> Vec<Action> {
    const KEYS: [&str; 8] = [
        "Left",
        "Right",
        "Up",
        "Down",
        "BackSpace",
        "Delete",
        "Tab",
        "Next",
    ];
    let count = rng.pick(&[2, 4, 8, 20]);
    if rng.one_in(3) {
        return vec![key(rng.pick(&KEYS)); count];
    }
    let redo = Some("ctrl+y").filter(|name| shortcuts.contains(&named_key(name)));
    let redos = repeat_n(
        key(redo.unwrap_or("ctrl+shift+z")),
        rng.below(count + 1).max(count / 2),
    );
    repeat_n(key("ctrl+z"), count).chain(redos).collect()
}

/// What a compositor does to an application unasked. Every frame at a high scale is dear, so the
/// scale mostly goes back at once.
pub fn display_event(has_popup: bool, rng: &mut Rng) -> Vec<Action> {
    let scale = Action::Scale(random_action::scale(rng));
    match rng.below(6) {
        0..=2 if has_popup => vec![Action::Dismiss],
        0 | 3 => vec![Action::Unplug],
        1 => vec![scale],
        _ => vec![scale, Action::Scale(100)],
    }
}
