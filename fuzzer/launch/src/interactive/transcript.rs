//! Turning a person's mouse and keyboard input into the actions that they would write in a script.

use pixelfuzz_harness::case::{Action, Button, Direction, Place};
use pixelfuzz_harness::mirror::UserInput;
use pixelfuzz_harness::screen::{Role, Screen};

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
    /// Where the last click went, if no other action has followed.
    last_click: Option<Pixel>,
    has_paused: bool,
    /// The milliseconds since the last action, and how many of them it took for the screen to settle.
    idle: u32,
    needed: u32,
}

fn is_near(one: Pixel, other: Pixel) -> bool {
    one.0.abs_diff(other.0).max(one.1.abs_diff(other.1)) <= CLICK_PIXELS
}

/// Names the widget under a pixel, unless the position inside the widget matters. Also returns the
/// pixel that a replay will click.
fn place(screen: &Screen, pixel: Pixel) -> (Place, Pixel) {
    use Role::{Button, Check, Combo, Field, Item, Menu, Radio, Row, Tab};
    let named = screen.named_at(pixel);
    let named = named.filter(|(widget, _)| match widget.role {
        Button | Check | Radio | Menu | Item | Row | Tab | Combo => true,
        Field => widget.text.is_empty(),
        _ => false,
    });
    let (point, anchor) = screen.point_at(pixel);
    named.map_or((Place::Point(point, anchor), pixel), |(widget, name)| {
        (Place::Widget(name), widget.spot())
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
        let mut click = None;
        let action = match input {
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
        self.write(action.clone());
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

    fn write(&mut self, action: Action) {
        match (self.actions.last_mut(), action) {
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
