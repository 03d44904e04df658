//! Blind actions, which know nothing about the application.

use pixelfuzz_harness::case::{
    Action, Anchor, Button, Chord, Coordinate, Direction, Modifier, Place, Point,
};

use crate::dice::Dice;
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

type Maker = fn(&mut Dice) -> Action;

pub fn action(dice: &mut Dice) -> Action {
    let makers: [(Maker, usize); 11] = [
        (|dice| Action::click(place(dice)), 42),
        // With no menu open, this is a click in the window like any other.
        (
            |dice| Action::click(Place::Point(anywhere(dice), Anchor::Popup)),
            22,
        ),
        (|dice| Action::Click(Button::Right, place(dice)), 3),
        (|dice| Action::Click(Button::Middle, place(dice)), 1),
        (|dice| Action::DoubleClick(place(dice)), 2),
        (
            |dice| Action::Drag(point(dice), point(dice), Anchor::Active),
            3,
        ),
        (
            |dice| {
                Action::Scroll(
                    dice.pick(&Direction::ALL).0,
                    dice.within(1..=4),
                    place(dice),
                )
            },
            2,
        ),
        (|dice| Action::Key(chord(dice)), 16),
        (|dice| Action::Type(text(dice)), 6),
        (
            |dice| Action::Resize(dice.within(1..=1000), dice.within(1..=800)),
            1,
        ),
        (|_| Action::Close, 1),
    ];
    dice.weighted(&makers)(dice)
}

fn anywhere(dice: &mut Dice) -> Point {
    let mut share = || Coordinate::per_mille(dice.within(0..=999));
    Point {
        x: share(),
        y: share(),
    }
}

/// Menus and tools crowd along the top of a window, and a dialog's buttons along the bottom.
fn point(dice: &mut Dice) -> Point {
    let Point { x, y } = anywhere(dice);
    let y = match dice.below(10) {
        0 => Coordinate::pixels(dice.within(4..=60)),
        1 => Coordinate::per_mille(1000).moved(dice.within(-40..=-8)),
        _ => y,
    };
    Point { x, y }
}

fn place(dice: &mut Dice) -> Place {
    Place::Point(point(dice), Anchor::Active)
}

pub fn chord(dice: &mut Dice) -> Chord {
    let named = |name: &str| name.parse().unwrap_or(Chord::of_character(' '));
    let letter = Chord::of_character(dice.within(b'a'..=b'z').into());
    match dice.below(10) {
        0..=3 => named(dice.pick(&NAMED_KEYS)),
        4 => named(dice.pick(&NAMED_KEYS)).toggled(dice.pick(&[Modifier::Shift, Modifier::Ctrl])),
        5 => named(&format!("F{}", dice.within(1..=12_u8))),
        6 => letter.toggled(Modifier::Alt),
        7 | 8 => letter.toggled(Modifier::Ctrl),
        _ => Chord::of_character(character(dice)).toggled(Modifier::Ctrl),
    }
}

fn text(dice: &mut Dice) -> String {
    if dice.one_in(3) {
        return dice.pick(&TEXTS).to_owned();
    }
    (0..dice.within(1..=4_u8))
        .map(|_| character(dice))
        .collect()
}
