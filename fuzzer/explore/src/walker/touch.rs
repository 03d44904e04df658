//! Actions for a touch screen: replacements for mouse and keyboard actions, and some of its own.

use std::collections::HashMap;

use pixelfuzz_harness::android::{can_type, takes_long_press};
use pixelfuzz_harness::case::{Action, Button, Chord, Direction};
use pixelfuzz_harness::screen::{Role, Screen};
use pixelfuzz_store::digest;

use super::history::Position;
use super::moves::{Control, key, select_all};
use super::popups::Popups;
use super::{Choice, Walker};
use crate::abstraction::ScreenId;
use crate::rng::Rng;

/// The events after which an activity is made anew from its saved state. The rotation stands for any.
const RESTORING: [Action; 2] = [Action::Rotate(1), Action::Kill];

/// The history's keys for the events that every screen should meet once.
fn state_keys() -> [u64; 2] {
    RESTORING.each_ref().map(digest)
}

/// What the walker knows only on a phone.
#[derive(Default)]
pub(super) struct Phone {
    pub popups: Popups,
    /// Whether the first screen was wider than high.
    began_wide: Option<bool>,
}

impl Phone {
    pub fn add_screen(&mut self, screen: &Screen) {
        self.began_wide.get_or_insert(is_wide(screen));
    }
}

fn is_wide(screen: &Screen) -> bool {
    screen.size.width > screen.size.height
}

impl Walker {
    /// How well an event of the system's suits a screen. Each screen, and above all each dialog, has a
    /// state of its own to save and restore.
    pub(super) fn need_for_event(&self, position: Position) -> f64 {
        if self.history.has_never_tried(position.screen, &state_keys()) {
            12.0
        } else {
            1.0
        }
    }

    /// Chooses an event of the system's. `declared` are the application's links and permissions.
    pub(super) fn lifecycle_event(
        &mut self,
        declared: &[Action],
        screen: &Screen,
        position: Position,
        choice: &mut Choice,
    ) -> Action {
        let usual: Vec<_> = RESTORING.into_iter().chain([Action::Home]).collect();
        let keys = state_keys();
        let is_owed = |key: &u64| self.history.has_never_tried(position.screen, &[*key]);
        let owed = keys.iter().position(is_owed);
        let takes_declared = owed.is_none() && !declared.is_empty() && self.rng.one_in(2);
        let events = if takes_declared { declared } else { &usual };
        let keys: Vec<_> = events.iter().map(digest).collect();
        let factor = |index| f64::from(owed.is_none_or(|owed| owed == index));
        let (index, is_new) = self.try_one(&keys, factor, position, choice);
        let rng = &mut self.rng;
        match &events[index] {
            Action::Rotate(_) => Action::Rotate(
                u8::from(self.phone.began_wide == Some(is_wide(screen)))
                    + if rng.one_in(6) { 2 } else { 0 },
            ),
            Action::OpenLink(link) if !is_new && !rng.one_in(4) => {
                varied_link(link, &self.vocabulary.compose(rng).0, rng)
            }
            event => event.clone(),
        }
    }
}

/// Puts a word where an application reads a link's arguments.
fn varied_link(link: &str, word: &str, rng: &mut Rng) -> Action {
    let stem = link.strip_suffix('1').unwrap_or(link);
    let varied = match rng.below(6) {
        0 => stem.into(),
        1 => format!("{link}/{word}"),
        2 => format!("{link}?{word}={word}"),
        _ => format!("{stem}{word}"),
    };
    let is_valid = varied.len() <= Action::LONGEST_LINK && !varied.contains(char::is_control);
    Action::OpenLink(if is_valid { varied } else { link.into() })
}

/// A long press takes as long as seven taps, so it mostly becomes a tap where no view asks for one.
pub(super) fn without_idle_press(gesture: Action, control: Control, rng: &mut Rng) -> Action {
    let may_take = control.widget.role == Role::Canvas
        || takes_long_press(control.screen, control.widget.spot());
    match gesture {
        Action::Click(Button::Right, place) if !may_take && !rng.one_in(10) => Action::click(place),
        _ => gesture,
    }
}

/// Swipes over a list, mostly towards its end.
pub(super) fn scroll(list: Control, rng: &mut Rng) -> Action {
    let direction = rng.weighted(&[
        (Direction::Down, 12),
        (Direction::Up, 2),
        (Direction::Right, 1),
        (Direction::Left, 1),
    ]);
    Action::Scroll(direction, rng.within(2..=4), list.middle())
}

pub(super) fn scroll_any(all: &[Control], rng: &mut Rng) -> Option<Action> {
    let mut lists = all.to_vec();
    lists.retain(|control| control.widget.role == Role::List);
    let list = *rng.any(&lists)?;
    Some(scroll(list, rng))
}

/// Returns the closest equivalent of an action on a phone, if there is one.
pub fn adapted(action: &Action, types_any_text: bool) -> Option<Action> {
    // No dump could show a control character.
    let is_typable = |one: char| can_type(one) || (types_any_text && !one.is_control());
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
            Some(text.replace(|one| !is_typable(one), "")).filter(|rest| !rest.is_empty())?,
        ),
        Action::Set(field, typing) => {
            let typing = adapted(typing, types_any_text).unwrap_or(Action::Type(String::new()));
            Action::Set(field.clone(), typing.into())
        }
        _ => action.clone(),
    })
}

/// Taps a control, and does one more thing before the application has handled the tap.
pub(super) fn burst(first: Control, all: &[Control], rng: &mut Rng) -> Action {
    let tap = |control: Control| Action::click(control.middle());
    // A rotation or a visit to the home screen takes as long as five bursts of taps.
    let second = match rng.below(40) {
        0..=13 => tap(first),
        14..=33 => tap(rng.any(all).map_or(first, |other| *other)),
        34 => Action::Rotate(rng.pick(&[0, 1])),
        35 => Action::Home,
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

/// Types a long text. Only the server can fill a field at once, and only an empty one, so the longest are rare.
pub(super) fn long_text(seed: &str, rng: &mut Rng) -> Vec<Action> {
    let length = rng.weighted(&[(300, 6), (1100, 3), (4200, 1)]);
    let seed = seed.replace(|one: char| !one.is_ascii_graphic(), "");
    let seed = if seed.is_empty() { "a" } else { &seed };
    vec![
        select_all(),
        Action::Type(seed.chars().cycle().take(length).collect()),
    ]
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
            ("set \"a\" \"1é\"", Some("set \"a\" \"1\"")),
        ] {
            let adapted = super::adapted(&line.parse().unwrap(), false);
            assert_eq!(
                adapted.map(|action| action.to_string()).as_deref(),
                expected
            );
        }
    }
}
