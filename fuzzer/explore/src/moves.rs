//! The actions that work a widget.

use pixelfuzz_harness::case::{Action, Button, Chord, Direction, Modifier, Name, Place};
use pixelfuzz_harness::screen::{Area, Role, Screen, State, Widget};

use crate::rng::Rng;
use pixelfuzz_store::digest;

/// A widget of the live screen.
#[derive(Clone, Copy)]
pub struct Control<'a> {
    pub screen: &'a Screen,
    pub widget: &'a Widget,
    /// Which of the widgets with its name it is.
    pub number: u16,
}

fn ctrl(letter: char) -> Action {
    Action::Key(Chord::of_character(letter).toggled(Modifier::Ctrl))
}

pub fn key(name: &str) -> Action {
    Action::Key(name.parse().unwrap_or(Chord::of_character(' ')))
}

pub fn select_all() -> Action {
    ctrl('a')
}

impl Control<'_> {
    /// What it is remembered by.
    pub fn key(self) -> u64 {
        let Widget {
            role, names, area, ..
        } = self.widget;
        match role {
            Role::Change => digest(role),
            Role::Area => digest(area),
            _ => digest((role, names.first(), self.number)),
        }
    }

    /// Its name where it has one, which still holds when a mutation has moved it.
    pub fn middle(self) -> Place {
        if self.widget.names.is_empty() {
            return self.at(self.widget.spot());
        }
        Place::Widget(Name {
            text: self.widget.name().to_owned(),
            number: self.number,
        })
    }

    fn at(self, pixel: (i16, i16)) -> Place {
        let (point, anchor) = self.screen.point_at(pixel);
        Place::Point(point, anchor)
    }

    /// A list's rows begin at its top, and may end long before its bottom.
    fn any_pixel(self, rng: &mut Rng) -> (i16, i16) {
        let Area {
            x,
            y,
            width,
            mut height,
        } = self.widget.area;
        if self.widget.role == Role::List && rng.one_in(2) {
            height = height.min(100);
        }
        let mut within = |start: i16, size: u16| {
            start.saturating_add_unsigned(rng.within(0..=size.saturating_sub(1)))
        };
        (within(x, width), within(y, height))
    }

    fn drag(self, from: (i16, i16), rng: &mut Rng) -> Action {
        let ((from, anchor), (to, _)) = (
            self.screen.point_at(from),
            self.screen.point_at(self.any_pixel(rng)),
        );
        Action::Drag(from, to, anchor)
    }

    /// One thing that a user would do with it. The first time, that is the most usual one.
    pub fn work(self, rng: &mut Rng, is_first_time: bool) -> Action {
        let (pixel, role) = (self.any_pixel(rng), self.widget.role);
        let scroll = |rng: &mut Rng| {
            let direction = rng.pick(&[Direction::Up, Direction::Down]);
            Action::Scroll(direction, rng.within(1..=3), self.middle())
        };
        let throw = if is_first_time { 0 } else { rng.below(20) };
        match (role, throw) {
            (Role::Canvas | Role::Slider, 0..=4)
            | (Role::List | Role::Change | Role::Field, 8..=9) => self.drag(pixel, rng),
            (Role::Canvas | Role::List | Role::Field | Role::Change, 10..=12) => {
                Action::Click(Button::Right, self.at(pixel))
            }
            (Role::Canvas | Role::List | Role::Field, 13..=14) => {
                Action::DoubleClick(self.at(pixel))
            }
            (Role::Canvas | Role::List, 15)
            | (Role::Spinner | Role::Slider | Role::Combo, 15..) => scroll(rng),
            (Role::Canvas | Role::List | Role::Slider | Role::Spinner | Role::Change, _)
            | (Role::Area, 16..) => Action::click(self.at(pixel)),
            (Role::Button | Role::Tab | Role::Area, 15) => {
                Action::Click(Button::Right, self.middle())
            }
            _ => Action::click(self.middle()),
        }
    }

    /// A spinner's middle may be one of its arrows.
    pub fn click_into(self) -> Action {
        let area = self.widget.area;
        Action::click(match self.widget.role {
            Role::Spinner => self.at((area.x.saturating_add(8), area.middle().1)),
            _ => self.middle(),
        })
    }

    /// What gives it the keyboard.
    pub fn focus(self) -> Option<Action> {
        (!self.widget.state.has(State::FOCUSED)).then(|| self.click_into())
    }
}

/// Whether an action belongs to the same move as the one before it, as in [`enter`] and [`flood`].
pub fn is_same_move(before: &Action, action: &Action) -> bool {
    match (before, action) {
        (Action::Type(_), Action::Key(_)) => *action != select_all(),
        (Action::Erase, Action::Type(_)) => true,
        (_, Action::Type(_) | Action::Key(_)) => ['a', 'c', 'v'].map(ctrl).contains(before),
        _ => false,
    }
}

/// Types a text: mostly in place of the old one, and mostly with Return after it.
pub fn enter(text: String, is_occupied: bool, rng: &mut Rng) -> Vec<Action> {
    let replaces = is_occupied && !rng.one_in(5);
    let end = rng.weighted(&[(Some("Return"), 8), (Some("Tab"), 1), (None, 3)]);
    let typing = replaces
        .then(select_all)
        .into_iter()
        .chain([Action::Type(text)]);
    typing.chain(end.map(key)).collect()
}

/// Enters a text of up to 4,096 characters. Beyond a few hundred, pasting is much faster than typing.
pub fn flood(seed: &str, rng: &mut Rng) -> Vec<Action> {
    let (typed, rounds) = rng.pick(&[(260, 0), (32, 2), (32, 3), (16, 4)]);
    let mut actions = vec![Action::Type(seed.chars().cycle().take(typed).collect())];
    for _ in 0..rounds {
        actions.extend(['a', 'c', 'v', 'v', 'v', 'v'].map(ctrl));
    }
    actions.push(key("Return"));
    actions
}
