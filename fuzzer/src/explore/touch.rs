//! What is done on a touch screen: in place of a mouse's and a keyboard's actions, and beside them.

use pixelfuzz_harness::android::can_type;
use pixelfuzz_harness::case::{Action, Button, Chord};

use super::moves::{Control, key, select_all};
use crate::dice::Dice;

/// What takes an activity through its life cycle.
pub fn upheaval(dice: &mut Dice) -> Action {
    let quarters = dice.weighted(&[
        (None, 4),
        (Some(1), 4),
        (Some(0), 2),
        (Some(2), 1),
        (Some(3), 1),
    ]);
    quarters.map_or(Action::Home, Action::Rotate)
}

/// The nearest thing to an action that a phone can do, if there is any.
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

/// A tap on a control, and more before the application has dealt with it.
pub fn burst(first: Control, all: &[Control], dice: &mut Dice) -> Action {
    let tap = |control: Control| Action::click(control.middle());
    let mut parts = vec![tap(first)];
    for _ in 0..dice.pick(&[1, 1, 1, 2, 3]) {
        let other = dice.any(all).map_or(first, |other| *other);
        parts.push(match dice.below(10) {
            0..=2 => tap(first),
            3..=6 => tap(other),
            7 => Action::Rotate(dice.pick(&[0, 1])),
            8 => Action::Home,
            _ => Action::Back,
        });
        if matches!(parts.last(), Some(Action::Back | Action::Home)) {
            break;
        }
    }
    Action::Burst(parts)
}

/// Nothing can be pasted, and a long text takes seconds to type.
pub fn flood(seed: &str, dice: &mut Dice) -> Vec<Action> {
    let length = dice.weighted(&[(300, 6), (1100, 3), (4200, 1)]);
    let seed =
        Some(seed.replace(|one: char| !one.is_ascii_graphic(), "")).filter(|rest| !rest.is_empty());
    vec![Action::Type(
        seed.as_deref()
            .unwrap_or("a")
            .chars()
            .cycle()
            .take(length)
            .collect(),
    )]
}

#[cfg(test)]
mod tests {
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
