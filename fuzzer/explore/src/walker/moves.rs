//! Turns the choice of a widget or a text into actions for a mouse and a keyboard.

use pixelfuzz_harness::case::{Action, Button, Chord, Direction, Modifier, Name, Place};
use pixelfuzz_harness::screen::{Role, Screen, State, Widget};
use pixelfuzz_store::digest;

use crate::random_action::named_key;
use crate::rng::Rng;

/// A widget of the live screen.
#[derive(Clone, Copy)]
pub struct Control<'a> {
    pub screen: &'a Screen,
    pub widget: &'a Widget,
    /// Tells apart the widgets that have the same name.
    pub number: u16,
}

/// Whether a widget would take much of the search's time without leading to more of the application.
fn is_detour(widget: &Widget) -> bool {
    match widget.role {
        // GTK adds this to each field's menu. It takes as long as a hundred clicks, and only types a text.
        Role::Item => widget.name() == "Insert Emoji",
        // In another language every screen and command would pass for a new one, and steps would be foreign.
        Role::Combo => {
            let usual = ["English", "System", "Default"];
            widget.name().to_lowercase().contains("language")
                && usual.iter().any(|start| widget.text.starts_with(start))
        }
        _ => false,
    }
}

/// Lists the widgets that can be operated, in the topmost window or in all windows.
pub fn live_controls(screen: &Screen, in_all_windows: bool) -> Vec<Control<'_>> {
    let Some(top) = screen.windows.first() else {
        return Vec::new();
    };
    let on_top = top.widgets.as_ptr_range();
    let live = screen.named().filter(|(widget, _)| {
        widget.is_live()
            && !is_detour(widget)
            && (in_all_windows || on_top.contains(&std::ptr::from_ref(widget)))
    });
    let control = |(widget, number)| Control {
        screen,
        widget,
        number,
    };
    live.map(control).collect()
}

pub fn ctrl(letter: char) -> Action {
    Action::Key(Chord::of_character(letter).toggled(Modifier::Ctrl))
}

pub fn key(name: &str) -> Action {
    Action::Key(named_key(name))
}

/// Returns the key press that selects all the text of a field.
pub fn select_all() -> Action {
    ctrl('a')
}

impl Control<'_> {
    /// Returns the key under which the history knows this widget.
    pub fn key(self) -> u64 {
        let widget = self.widget;
        match widget.role {
            Role::Change | Role::Shape => digest(widget.role),
            Role::Area => digest(widget.area),
            role => digest((role, widget.name(), self.number)),
        }
    }

    /// Addresses the widget by name if it has one, so that the action survives a change of layout.
    pub fn middle(self) -> Place {
        if !self.widget.has_name() {
            return self.at(self.widget.spot());
        }
        Place::Widget(self.name())
    }

    pub fn name(self) -> Name {
        Name {
            text: self.widget.name().to_owned(),
            number: self.number,
        }
    }

    /// Returns the same typing as a `set`, if it replaces all of the field's text.
    pub fn as_set(self, typing: &[Action]) -> Option<Vec<Action>> {
        let (text, rest) = match typing {
            [first, text, rest @ ..] if *first == select_all() => (text, rest),
            [text, rest @ ..] if self.widget.text.is_empty() => (text, rest),
            _ => return None,
        };
        Some([&[Action::Set(self.name(), text.clone().into())], rest].concat())
    }

    fn at(self, pixel: (i16, i16)) -> Place {
        let (point, anchor) = self.screen.point_at(pixel);
        Place::Point(point, anchor)
    }

    /// Picks a pixel of the widget. A list's top is favoured, because its rows may end early.
    fn any_pixel(self, rng: &mut Rng) -> (i16, i16) {
        let mut area = self.widget.area;
        if self.widget.role == Role::List && rng.one_in(2) {
            area.height = area.height.min(100);
        }
        let mut within = |start: i16, size: u16| {
            start.saturating_add_unsigned(rng.within(0..=size.saturating_sub(1)))
        };
        (within(area.x, area.width), within(area.y, area.height))
    }

    fn drag(self, from: (i16, i16), rng: &mut Rng) -> Action {
        let (from, anchor) = self.screen.point_at(from);
        let (to, _) = self.screen.point_at(self.any_pixel(rng));
        Action::Drag(from, to, anchor)
    }

    /// Returns something that a user would do with the widget, beginning with the most usual.
    pub fn operate(self, rng: &mut Rng, is_first_time: bool) -> Action {
        let (pixel, mut role) = (self.any_pixel(rng), self.widget.role);
        if matches!(role, Role::Custom | Role::Shape) {
            role = Role::Canvas;
        }
        let scroll = |rng: &mut Rng| {
            let direction = rng.pick(&[Direction::Up, Direction::Down]);
            Action::Scroll(direction, rng.within(1..=3), self.middle())
        };
        let variant = if is_first_time { 0 } else { rng.below(20) };
        match (role, variant) {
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

    /// Clicks into the widget's text.
    pub fn click_into(self) -> Action {
        Action::click(match self.widget.role {
            Role::Spinner => self.at(self.widget.text_spot()),
            _ => self.middle(),
        })
    }

    /// Returns the click that gives the widget the keyboard focus, unless it already has it.
    pub fn focus(self) -> Option<Action> {
        (!self.widget.state.has(State::FOCUSED)).then(|| self.click_into())
    }
}

/// Whether an action continues the move of the one before it, such as Return after typing.
pub fn is_same_move(before: &Action, action: &Action) -> bool {
    match (before, action) {
        (Action::Type(_) | Action::Set(..), Action::Key(_)) => *action != select_all(),
        (Action::Erase, Action::Type(_))
        | (Action::Hold(_), _)
        | (Action::Clipboard(_), Action::Key(_)) => true,
        (_, Action::Type(_) | Action::Key(_)) => ['a', 'c', 'v'].map(ctrl).contains(before),
        _ => false,
    }
}

/// Types a text, which usually replaces the old one and is usually followed by Return, or in a form by Tab.
pub fn enter(text: String, is_occupied: bool, is_form: bool, rng: &mut Rng) -> Vec<Action> {
    let replaces = is_occupied && !rng.one_in(5);
    let [submits, moves_on] = if is_form { [2, 7] } else { [8, 1] };
    let end = rng.weighted(&[
        (Some("Return"), submits),
        (Some("Tab"), moves_on),
        (None, 3),
    ]);
    let mut actions = Vec::from_iter(replaces.then(select_all));
    actions.push(Action::Type(text));
    actions.extend(end.map(key));
    actions
}

/// Enters up to 4,096 characters. Beyond a few hundred, pasting is much faster than typing.
pub fn long_text(seed: &str, rng: &mut Rng) -> Vec<Action> {
    let (typed, rounds) = rng.pick(&[(260, 0), (32, 2), (32, 3), (16, 4)]);
    let mut actions = vec![Action::Type(seed.chars().cycle().take(typed).collect())];
    for _ in 0..rounds {
        actions.extend(['a', 'c', 'v', 'v', 'v', 'v'].map(ctrl));
    }
    actions.push(key("Return"));
    actions
}
