//! Generates blind actions, which take no account of what is on the screen.

use pixelfuzz_harness::case::{
    Action, Anchor, Button, Chord, Coordinate, Direction, Modifier, Place, Point,
};

use crate::rng::Rng;
use crate::words::character;

/// Keys that many widgets react to, each with its weight.
const NAMED_KEYS: [(&str, usize); 15] = [
    ("Return", 3),
    ("Escape", 2),
    ("Tab", 2),
    ("space", 1),
    ("BackSpace", 1),
    ("Delete", 1),
    ("Up", 1),
    ("Down", 2),
    ("Left", 1),
    ("Right", 1),
    ("Home", 1),
    ("End", 1),
    ("Page_Up", 1),
    ("Page_Down", 1),
    ("Menu", 1),
];

/// Boundary numbers and text with special characters, separated by spaces.
const TEXTS: &str = "0 1 -1 0.5 255 65536 1e308 2147483648 a abc %s%n ../ <b> é 日本 😀";

type Generator = fn(&mut Rng) -> Action;

pub fn action(rng: &mut Rng) -> Action {
    let generators: [(Generator, usize); 11] = [
        (|rng| Action::click(place(rng)), 42),
        (click_in_popup, 22),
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
    rng.weighted(&generators)(rng)
}

/// One of the scales that desktops offer, in per cent.
pub fn scale(rng: &mut Rng) -> u16 {
    rng.pick(&[100, 125, 150, 200, 200, 300])
}

/// With no menu open, this is an ordinary click in the window.
fn click_in_popup(rng: &mut Rng) -> Action {
    Action::click(Place::Point(anywhere(rng), Anchor::Popup))
}

fn anywhere(rng: &mut Rng) -> Point {
    let mut share = || Coordinate::per_mille(rng.within(0..=999));
    Point {
        x: share(),
        y: share(),
    }
}

/// Favours the top of a window, where menus and tools are, and the bottom, where buttons are.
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

/// Returns the key with this name, without modifiers.
pub fn named_key(name: &str) -> Chord {
    name.parse().unwrap_or(Chord::of_character(' '))
}

pub fn chord(rng: &mut Rng) -> Chord {
    let letter = Chord::of_character(rng.within(b'a'..=b'z').into());
    match rng.below(10) {
        0..=3 => named_key(rng.weighted(&NAMED_KEYS)),
        4 => named_key(rng.weighted(&NAMED_KEYS))
            .toggled(rng.pick(&[Modifier::Shift, Modifier::Ctrl])),
        5 => named_key(&format!("F{}", rng.within(1..=12_u8))),
        6 => letter.toggled(Modifier::Alt),
        7 | 8 => letter.toggled(Modifier::Ctrl),
        _ => Chord::of_character(character(rng)).toggled(Modifier::Ctrl),
    }
}

fn text(rng: &mut Rng) -> String {
    if rng.one_in(3) {
        let texts: Vec<_> = TEXTS.split(' ').collect();
        return rng.pick(&texts).to_owned();
    }
    (0..rng.within(1..=4_u8)).map(|_| character(rng)).collect()
}
