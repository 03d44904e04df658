//! Changes one action a little: its place, its key or its number.

use pixelfuzz_harness::case::{Action, Modifier, Place, Point};

use crate::random_action;
use crate::rng::Rng;

pub fn mutate(actions: &mut [Action], rng: &mut Rng) -> bool {
    let index = rng.below(actions.len());
    let Some(action) = actions.get_mut(index) else {
        return false;
    };
    let before = action.clone();
    match action {
        Action::Click(_, place)
        | Action::DoubleClick(place)
        | Action::LongPress(place)
        | Action::Press(place)
        | Action::Release(place)
        | Action::Move(place) => {
            if let Place::Point(point, _) = place {
                shift(point, rng);
            }
        }
        Action::Drag(from, to, _) => shift(if rng.one_in(2) { from } else { to }, rng),
        Action::Scroll(_, notches, ..) => *notches = rng.within(1..=20),
        Action::Key(chord) if rng.one_in(2) => {
            *chord = chord.toggled(rng.pick(&Modifier::ALL[..3]));
        }
        Action::Key(chord) => chord.keysym = random_action::chord(rng).keysym,
        Action::Wait(milliseconds) => *milliseconds = rng.within(0..=5000_u16).into(),
        Action::Resize(width, height) => {
            for size in [width, height] {
                *size = size
                    .saturating_add_signed(rng.within(-100..=100))
                    .clamp(1, 2000);
            }
        }
        Action::Rotate(quarters) => *quarters = rng.within(0..=3),
        Action::Scale(percent) => *percent = random_action::scale(rng),
        Action::Burst(parts) => _ = mutate(parts, rng),
        Action::Type(_)
        | Action::TypeSecret(_)
        | Action::Menu(_)
        | Action::Set(..)
        | Action::Choose(..)
        | Action::PickFile(..)
        | Action::Clipboard(_)
        | Action::Hold(_)
        | Action::Restart
        | Action::Close
        | Action::Unplug
        | Action::Dismiss
        | Action::Expect(_)
        | Action::TryClick(_)
        | Action::Erase
        | Action::Back
        | Action::Home
        | Action::Kill
        | Action::Revoke(_)
        | Action::OpenLink(_) => {}
    }
    *action != before
}

/// Moves a point along one axis, because widgets stand in rows and columns.
fn shift(point: &mut Point, rng: &mut Rng) {
    let coordinate = if rng.one_in(2) {
        &mut point.x
    } else {
        &mut point.y
    };
    *coordinate = coordinate.moved(rng.within(-80..=80));
}
