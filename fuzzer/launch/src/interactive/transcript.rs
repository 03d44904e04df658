//! Turning a person's mouse and keyboard input into the actions that they would write in a script.

use pixelfuzz_harness::case::{Action, Button, Direction, Name, Place};
use pixelfuzz_harness::mirror::UserInput;
use pixelfuzz_harness::screen::{Kind, Role, Screen, Widget};

/// The pointer may move this far during a click before it counts as a drag.
const CLICK_PIXELS: u16 = 4;

/// Longer than any toolkit waits for the second half of a double click.
const BETWEEN_CLICKS: u32 = 500;

type Pixel = (i16, i16);

#[derive(Default)]
pub struct Transcript {
    actions: Vec<Action>,
    /// Where the last button went down.
    pressed_at: Pixel,
    button: LeftButton,
    /// The menu, list or field that the last clicks have opened.
    opened: Option<Opened>,
    /// Where the last click went, if no other action has followed.
    last_click: Option<Pixel>,
    has_paused: bool,
    /// The milliseconds since the last action, and how many of them it took for the screen to settle.
    idle: u32,
    needed: u32,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum LeftButton {
    #[default]
    Up,
    /// What it comes to is written when it goes up.
    Down,
    /// A key has been pressed since, so it has been written as `press`.
    Held,
}

/// Clicks that become one `menu`, `choose` or `set` line if the person goes through with them.
struct Opened {
    /// The index of the first click among the actions.
    start: usize,
    role: Role,
    path: Vec<Name>,
}

fn is_near(one: Pixel, other: Pixel) -> bool {
    one.0.abs_diff(other.0).max(one.1.abs_diff(other.1)) <= CLICK_PIXELS
}

/// Names the widget under a pixel, unless the position inside the widget matters. Also returns the
/// pixel that a replay will click.
fn place(screen: &Screen, pixel: Pixel) -> (Place, Pixel) {
    use Role::{Button, Cell, Check, Combo, Field, Item, Menu, Radio, Row, Tab};
    let named = screen.named_at(pixel);
    let named = named.filter(|(widget, _)| match widget.role {
        Button | Cell | Check | Radio | Menu | Item | Row | Tab | Combo => true,
        Field => widget.text.is_empty(),
        _ => false,
    });
    let (point, anchor) = screen.point_at(pixel);
    named.map_or((Place::Point(point, anchor), pixel), |(widget, name)| {
        (Place::Widget(name), widget.spot())
    })
}

/// For a widget in an open menu: how many menus are open up to its own, and its name in there.
fn entry_of(screen: &Screen, widget: &Widget) -> Option<(usize, Name)> {
    let popups = screen.windows.iter().rev();
    let mut popups = popups.filter(|window| window.kind == Kind::Popup).zip(1..);
    popups.find_map(|(popup, depth)| {
        let mut alike = popup
            .widgets
            .iter()
            .filter(|one| one.name() == widget.name());
        let number = alike.position(|one| std::ptr::eq(one, widget))? + 1;
        let (text, number) = (widget.name().into(), number.try_into().ok()?);
        Some((depth, Name { text, number }))
    })
}

impl Transcript {
    pub fn actions(&self) -> &[Action] {
        &self.actions
    }

    /// Notes time in which the person did nothing. It is written down only if it made a difference.
    pub fn pause(&mut self, milliseconds: u32, has_changed_screen: bool) {
        self.has_paused = true;
        self.idle = (self.idle + milliseconds).min(Action::LONGEST_WAIT);
        if has_changed_screen {
            self.needed = self.idle;
        }
    }

    /// Records an input. Returns the actions that deliver it to the target.
    pub fn take(&mut self, input: UserInput, screen: &Screen) -> Vec<Action> {
        let is_key = matches!(input, UserInput::Character(_) | UserInput::Key(_));
        let mut delivered = Vec::new();
        if is_key && self.button == LeftButton::Down {
            let (point, anchor) = screen.point_at(self.pressed_at);
            self.button = LeftButton::Held;
            delivered = self.add(Action::Press(Place::Point(point, anchor)), None, screen);
        }
        let (mut click, was_held) = (None, self.button == LeftButton::Held);
        match input {
            UserInput::Press(1, _) => self.button = LeftButton::Down,
            UserInput::Release(1, _) => self.button = LeftButton::Up,
            _ => {}
        }
        let action = match input {
            UserInput::Release(1, pixel) if was_held => {
                let (point, anchor) = screen.point_at(pixel);
                Action::Release(Place::Point(point, anchor))
            }
            UserInput::Character(character) => Action::Type(character.into()),
            UserInput::Key(chord) => Action::Key(chord),
            UserInput::Press(wheel @ 4..=7, pixel) => {
                let (point, anchor) = screen.point_at(pixel);
                Action::Scroll(
                    Direction::ALL[usize::from(wheel - 4)].0,
                    1,
                    Place::Point(point, anchor),
                )
            }
            UserInput::Press(_, pixel) => {
                self.pressed_at = pixel;
                return Vec::new();
            }
            UserInput::Release(1, pixel) if !is_near(pixel, self.pressed_at) => {
                let (from, anchor) = screen.point_at(self.pressed_at);
                Action::Drag(from, screen.point_at(pixel).0, anchor)
            }
            UserInput::Release(button @ 1..=3, _) => {
                let (place, pixel) = place(screen, self.pressed_at);
                click = Some(pixel);
                Action::Click(
                    [Button::Left, Button::Middle, Button::Right][usize::from(button - 1)],
                    place,
                )
            }
            UserInput::Release(..) | UserInput::Close => return Vec::new(),
        };
        delivered.extend(self.add(action, click, screen));
        delivered
    }

    fn add(&mut self, action: Action, click: Option<Pixel>, screen: &Screen) -> Vec<Action> {
        let is_second_click = std::mem::replace(&mut self.last_click, click)
            .zip(click)
            .is_some_and(|(first, second)| is_near(first, second));
        let least = if is_second_click && self.has_paused {
            BETWEEN_CLICKS
        } else {
            0
        };
        let owed = least.saturating_sub(self.idle);
        self.needed = self.needed.max(least);
        self.end_pause();
        let intent = self.complete_intent(&action, screen);
        self.write(intent.unwrap_or_else(|| action.clone()));
        let wait = (owed > 0).then_some(Action::Wait(owed));
        wait.into_iter().chain([action]).collect()
    }

    /// Records the part of the last pause during which the screen changed.
    pub fn end_pause(&mut self) {
        if self.needed > 0 {
            self.actions.push(Action::Wait(self.needed));
        }
        (self.has_paused, self.idle, self.needed) = (false, 0, 0);
    }

    /// Follows the clicks that open a menu, a list or a field. If an action completes them, they are
    /// taken back, and the line that stands for all is returned.
    fn complete_intent(&mut self, action: &Action, screen: &Screen) -> Option<Action> {
        let is_click = matches!(action, Action::Click(Button::Left, _));
        let clicked = screen
            .subject(action)
            .filter(|one| is_click && one.is_live());
        let (start, mut opened) = (self.actions.len(), self.opened.take());
        let entry = clicked.and_then(|widget| entry_of(screen, widget));
        let intent = match (opened.as_mut(), entry, clicked.map(|widget| widget.role)) {
            (
                Some(Opened {
                    role: Role::Field,
                    path,
                    ..
                }),
                ..,
            ) if action.typed().is_some() => Action::Set(path.pop()?, action.clone().into()),
            (
                Some(Opened {
                    role: Role::Combo,
                    path,
                    ..
                }),
                Some((_, name)),
                _,
            ) => Action::Choose(path.pop()?, name),
            (
                Some(Opened {
                    role: Role::Menu,
                    path,
                    ..
                }),
                Some((depth, name)),
                role,
            ) => {
                path.truncate(depth);
                path.push(name);
                if role == Some(Role::Menu) {
                    self.opened = opened;
                    return None;
                }
                Action::Menu(std::mem::take(path))
            }
            (.., Some(role @ (Role::Menu | Role::Combo | Role::Field))) => {
                let path = action.names().into_iter().cloned().collect();
                self.opened = Some(Opened { start, role, path });
                return None;
            }
            _ => return None,
        };
        self.actions.truncate(opened?.start);
        Some(intent)
    }

    fn write(&mut self, action: Action) {
        match (self.actions.last_mut().map(Action::typing_mut), action) {
            (Some(Action::Type(text)), Action::Type(more)) => text.push_str(&more),
            (Some(Action::Scroll(way, notches, at)), Action::Scroll(next, _, place))
                if *way == next && *at == place && *notches < u8::MAX =>
            {
                *notches += 1;
            }
            (_, action) => self.actions.push(action),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn give(transcript: &mut Transcript, inputs: &[UserInput]) {
        for input in inputs {
            transcript.take(*input, &Screen::default());
        }
    }

    fn lines(transcript: &Transcript) -> Vec<String> {
        transcript.actions.iter().map(Action::to_string).collect()
    }

    #[test]
    fn only_a_pause_that_matters_is_kept() {
        let click = [UserInput::Press(1, (5, 5)), UserInput::Release(1, (7, 5))];
        let mut transcript = Transcript::default();
        transcript.pause(9000, false);
        give(&mut transcript, &[click, click].concat());
        transcript.pause(100, false);
        give(&mut transcript, &click);
        transcript.pause(700, true);
        transcript.pause(9000, false);
        give(&mut transcript, &[UserInput::Character('a')]);
        transcript.pause(9000, false);
        give(&mut transcript, &[UserInput::Character('b')]);
        assert_eq!(
            lines(&transcript),
            [
                "click 5 5",
                "click 5 5",
                "wait 500",
                "click 5 5",
                "wait 700",
                "type \"ab\""
            ]
        );
    }

    #[test]
    fn notches_add_up_and_a_long_click_is_a_drag() {
        let notch = [UserInput::Press(5, (1, 2)), UserInput::Release(5, (1, 2))];
        let drag = [UserInput::Press(1, (1, 2)), UserInput::Release(1, (30, 2))];
        let mut transcript = Transcript::default();
        give(&mut transcript, &[notch, notch, drag].concat());
        assert_eq!(
            lines(&transcript),
            ["scroll down 2 at 1 2", "drag 1 2 to 30 2"]
        );
    }
}
