//! Blind actions, which know nothing about the application.

use pixelfuzz_harness::case::{
    Action, Anchor, Button, Chord, Coordinate, Direction, Modifier, Place, Point,
};

use crate::rng::Rng;
use crate::words::character;

const NAMED_KEYS: [&str; 20] = [
    "Return",
    "Return",
    "Return",
    "Escape",
    "Escape",
    "Tab",
    "Tab",
    "space",
    "BackSpace",
    "Delete",
    "Up",
    "Down",
    "Down",
    "Left",
    "Right",
    "Home",
    "End",
    "Page_Up",
    "Page_Down",
    "Menu",
];

const TEXTS: [&str; 16] = [
    "0",
    "1",
    "-1",
    "0.5",
    "255",
    "65536",
    "1e308",
    "2147483648",
    "a",
    "abc",
    "%s%n",
    "../",
    "<b>",
    "é",
    "日本",
    "😀",
];

type Maker = fn(&mut Rng) -> Action;

pub fn action(rng: &mut Rng) -> Action {
    let makers: [(Maker, usize); 11] = [
        (|rng| Action::click(place(rng)), 42),
        // With no menu open, this is a click in the window like any other.
        (
            |rng| Action::click(Place::Point(anywhere(rng), Anchor::Popup)),
            22,
        ),
        (|rng| Action::Click(Button::Right, place(rng)), 3),
        (|rng| Action::Click(Button::Middle, place(rng)), 1),
        (|rng| Action::DoubleClick(place(rng)), 2),
        (
            |rng| Action::Drag(point(rng), point(rng), Anchor::Active),
            3,
        ),
        (
            |rng| Action::Scroll(rng.pick(&Direction::ALL).0, rng.within(1..=4), place(rng)),
            2,
        ),
        (|rng| Action::Key(chord(rng)), 16),
        (|rng| Action::Type(text(rng)), 6),
        (
            |rng| Action::Resize(rng.within(1..=1000), rng.within(1..=800)),
            1,
        ),
        (|_| Action::Close, 1),
    ];
    rng.weighted(&makers)(rng)
}

fn anywhere(rng: &mut Rng) -> Point {
    let mut share = || Coordinate::per_mille(rng.within(0..=999));
    Point {
        x: share(),
        y: share(),
    }
}

/// Menus and tools crowd along the top of a window, and a dialog's buttons along the bottom.
fn point(rng: &mut Rng) -> Point {
    let Point { x, y } = anywhere(rng);
    let y = match rng.below(10) {
        0 => Coordinate::pixels(rng.within(4..=60)),
        1 => Coordinate::per_mille(1000).moved(rng.within(-40..=-8)),
        _ => y,
    };
    Point { x, y }
}

fn place(rng: &mut Rng) -> Place {
    Place::Point(point(rng), Anchor::Active)
}

pub fn chord(rng: &mut Rng) -> Chord {
    let named = |name: &str| name.parse().unwrap_or(Chord::of_character(' '));
    let letter = Chord::of_character(rng.within(b'a'..=b'z').into());
    match rng.below(10) {
        0..=3 => named(rng.pick(&NAMED_KEYS)),
        4 => named(rng.pick(&NAMED_KEYS)).toggled(rng.pick(&[Modifier::Shift, Modifier::Ctrl])),
        5 => named(&format!("F{}", rng.within(1..=12_u8))),
        6 => letter.toggled(Modifier::Alt),
        7 | 8 => letter.toggled(Modifier::Ctrl),
        _ => Chord::of_character(character(rng)).toggled(Modifier::Ctrl),
    }
}

fn text(rng: &mut Rng) -> String {
    if rng.one_in(3) {
        return rng.pick(&TEXTS).to_owned();
    }
    (0..rng.within(1..=4_u8)).map(|_| character(rng)).collect()
}
