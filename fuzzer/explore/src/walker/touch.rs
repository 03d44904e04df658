//! Actions for a touch screen: replacements for mouse and keyboard actions, and some of its own.

use std::collections::HashMap;

use pixelfuzz_harness::android::can_type;
use pixelfuzz_harness::case::{Action, Button, Chord};
use pixelfuzz_harness::screen::Role;
use pixelfuzz_store::digest;

use super::moves::{Control, key, select_all};
use crate::abstraction::ScreenId;
use crate::rng::Rng;

/// Returns a rotation or a visit to the home screen, which makes an activity save its state.
pub(super) fn lifecycle_event(rng: &mut Rng) -> Action {
    match rng.below(12) {
        0..=3 => Action::Home,
        4..=7 => Action::Rotate(1),
        8 | 9 => Action::Rotate(0),
        10 => Action::Rotate(2),
        _ => Action::Rotate(3),
    }
}

/// Returns the closest equivalent of an action on a phone, if there is one.
pub fn adapted(action: &Action) -> Option<Action> {
    let is_plain = |chord: Chord| chord.modifiers().next().is_none();
    Some(match action {
        Action::Click(Button::Right, place) => Action::LongPress(place.clone()),
        Action::Click(Button::Middle, _) | Action::Move(_) => return None,
        Action::Close => Action::Back,
        Action::Resize(width, height) => Action::Rotate((width > height).into()),
        Action::Key(_) if *action == key("Escape") => Action::Back,
        Action::Key(_) if *action == select_all() => Action::Erase,
        Action::Key(chord) if !is_plain(*chord) => return None,
        Action::Type(text) => Action::Type(
            Some(text.replace(|one| !can_type(one), "")).filter(|rest| !rest.is_empty())?,
        ),
        _ => action.clone(),
    })
}

/// Taps a control, and does one more thing before the application has handled the tap.
pub(super) fn burst(first: Control, all: &[Control], rng: &mut Rng) -> Action {
    let tap = |control: Control| Action::click(control.middle());
    let second = match rng.below(10) {
        0..=2 => tap(first),
        3..=6 => tap(rng.any(all).map_or(first, |other| *other)),
        7 => Action::Rotate(rng.pick(&[0, 1])),
        8 => Action::Home,
        _ => Action::Back,
    };
    Action::Burst(vec![tap(first), second])
}

/// Keeps bursts inside the application. Nothing can check where the second tap of a burst lands, so
/// it may follow only a tap that was tried alone on that screen and has never brought another
/// application or a keyboard to the front.
#[derive(Default)]
pub struct BurstGuard {
    is_safe: HashMap<u64, bool>,
}

impl BurstGuard {
    /// Records whether the application has stayed in front after an action.
    pub fn record(&mut self, screen: Option<ScreenId>, action: &Action, has_stayed: bool) {
        if matches!(action, Action::Click(Button::Left, _)) {
            *self.is_safe.entry(digest((screen, action))).or_insert(true) &= has_stayed;
        }
    }

    pub(super) fn allows(&self, screen: Option<ScreenId>, first: &Action) -> bool {
        self.is_safe.get(&digest((screen, first))) == Some(&true)
    }

    /// Returns the action if it is safe, and otherwise only its first part.
    pub fn restrict(&self, screen: Option<ScreenId>, action: Action) -> Action {
        let first = match (&action, action.parts()) {
            (Action::DoubleClick(place), _) => Action::click(place.clone()),
            (_, [first, _]) => first.clone(),
            (_, [first, _, ..]) => return first.clone(),
            _ => return action,
        };
        if self.allows(screen, &first) {
            action
        } else {
            first
        }
    }
}

/// Usually taps a button, because a phone's forms are seldom submitted by a key.
pub(super) fn submit(all: &[Control], rng: &mut Rng) -> Option<Action> {
    let mut buttons = all.to_vec();
    buttons.retain(|control| control.widget.role == Role::Button);
    let button = rng.any(&buttons).filter(|_| !rng.one_in(4))?;
    Some(Action::click(button.middle()))
}

/// Types a long text. A phone cannot paste and types slowly, so the longest ones are rare.
pub(super) fn long_text(seed: &str, rng: &mut Rng) -> Vec<Action> {
    let length = rng.weighted(&[(300, 6), (1100, 3), (4200, 1)]);
    let seed = seed.replace(|one: char| !one.is_ascii_graphic(), "");
    let seed = if seed.is_empty() { "a" } else { &seed };
    vec![Action::Type(seed.chars().cycle().take(length).collect())]
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_tap_is_followed_at_once_only_if_it_has_always_stayed_inside() {
        let mut guard = super::BurstGuard::default();
        let tap = "click 1 2".parse().unwrap();
        for (has_stayed, is_allowed) in [
            (None, false),
            (Some(true), true),
            (Some(false), false),
            (Some(true), false),
        ] {
            has_stayed.inspect(|has_stayed| guard.record(None, &tap, *has_stayed));
            for line in ["burst click 1 2 then click 3 4", "double-click 1 2"] {
                let restricted = guard.restrict(None, line.parse().unwrap()).to_string();
                assert_eq!(restricted, if is_allowed { line } else { "click 1 2" });
            }
        }
    }

    #[test]
    fn a_phone_gets_what_it_can_do() {
        for (line, expected) in [
            ("right-click 1 2", Some("long-press 1 2")),
            ("key Escape", Some("back")),
            ("key ctrl+a", Some("erase")),
            ("key alt+Tab", None),
            ("key Return", Some("key Return")),
            ("type \"1é2\"", Some("type \"12\"")),
            ("type \"é\"", None),
        ] {
            let adapted = super::adapted(&line.parse().unwrap());
            assert_eq!(
                adapted.map(|action| action.to_string()).as_deref(),
                expected
            );
        }
    }
}
