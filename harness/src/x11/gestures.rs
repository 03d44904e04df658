//! Turning an action into input events.
//!
//! The application comes to rest after each event, since with some toolkits it is a matter of luck
//! what it has handled when the next one arrives. GTK 3 handles all that is waiting before it lays
//! out a frame, so with merged frames it gets a whole click, chord or word at once.

use std::time::Duration;

use x11rb::protocol::xproto::{
    BUTTON_PRESS_EVENT, BUTTON_RELEASE_EVENT, KEY_PRESS_EVENT, KEY_RELEASE_EVENT, Keysym,
    MOTION_NOTIFY_EVENT,
};
use x11rb::protocol::xtest::ConnectionExt as _;
use xkeysym::key;

use super::desktop::Desktop;
use super::keyboard::Key;
use super::world::{Unrest, World};
use crate::case::{Action, Button, Chord, Direction, Modifier};
use crate::{Clock, Error};

type Done = Result<(), Unrest>;

/// Between the keys of a text, the notches of a wheel and the halves of a double click. Toolkits take
/// events with one time stamp for repeats.
const BEAT: Duration = Duration::from_millis(1);

/// On the real clock, each event of a double click waits at most this long for the application, or
/// a slow one would get two single clicks. Toolkits allow 200 ms or more from press to press.
const DOUBLE_CLICK_WAIT: Duration = Duration::from_millis(60);

/// A drag stops this often on its way. Toolkits begin one only after some movement.
const DRAG_STEPS: i16 = 4;
const DRAG_STEP_TIME: Duration = Duration::from_millis(10);

/// So many characters are typed at once, for which the keyboard has enough spare keys.
const WORD: usize = 8;

const LEFT_BUTTON: u8 = 1;

/// The hands on one run's mouse and keyboard.
pub struct Hands<'a> {
    pub world: &'a mut World,
    pub desktop: &'a mut Desktop,
    /// Whether events are sent together until time has to pass.
    pub hurries: bool,
}

impl Hands<'_> {
    /// There is a path for each part of the action: where on the screen it starts and ends, if it uses
    /// the pointer. Then `pace` passes.
    pub fn perform(&mut self, action: &Action, paths: &[[(i16, i16); 2]], pace: Duration) -> Done {
        for (part, path) in action.parts().iter().zip(paths) {
            self.gesture(part, *path)?;
        }
        self.pass(pace)
    }

    fn gesture(&mut self, action: &Action, [start, end]: [(i16, i16); 2]) -> Done {
        match *action {
            Action::Click(button, _) => {
                self.reach(start)?;
                self.click(match button {
                    Button::Left => LEFT_BUTTON,
                    Button::Middle => 2,
                    Button::Right => 3,
                })
            }
            Action::DoubleClick(_) => {
                self.reach(start)?;
                self.double_click()
            }
            Action::Move(_) => self.move_to(start),
            Action::Drag(..) => self.drag(start, end),
            Action::Scroll(direction, notches, _) => {
                self.move_to(start)?;
                let button = match direction {
                    Direction::Up => 4,
                    Direction::Down => 5,
                    Direction::Left => 6,
                    Direction::Right => 7,
                };
                self.clicks(button, notches)
            }
            Action::Key(chord) => self.strike(chord),
            Action::Type(_) | Action::TypeSecret(_) => {
                let text = action.typed().unwrap_or_default();
                let chords: Vec<_> = text.chars().map(Chord::of_character).collect();
                let mut words = chords.chunks(if self.hurries { WORD } else { 1 });
                words.try_for_each(|word| self.write(word))
            }
            Action::Wait(milliseconds) => self.pass(Duration::from_millis(milliseconds.into())),
            Action::Resize(width, height) => {
                self.dismiss_menus()?;
                if let Some(window) = self.desktop.windows.active() {
                    self.desktop.resize(window.id, width, height)?;
                }
                self.rest()
            }
            Action::LongPress(_) => {
                self.reach(start)?;
                self.send(BUTTON_PRESS_EVENT, LEFT_BUTTON)?;
                self.pass(Duration::from_millis(Action::LONG_PRESS.into()))?;
                self.send(BUTTON_RELEASE_EVENT, LEFT_BUTTON)
            }
            Action::Erase => {
                self.strike(Chord::of_character('a').toggled(Modifier::Ctrl))?;
                self.strike(Chord::of_keysym(key::BackSpace))
            }
            Action::Back => self.strike(Chord::of_keysym(key::Escape)),
            Action::Expect(_)
            | Action::TryClick(_)
            | Action::Burst(_)
            | Action::Home
            | Action::Rotate(_) => Ok(()),
            Action::Close => {
                self.dismiss_menus()?;
                if let Some(window) = self.desktop.windows.active() {
                    self.desktop.close(window.id)?;
                }
                self.rest()
            }
        }
    }

    fn rest(&mut self) -> Done {
        self.world.rest(Some(self.desktop))
    }

    fn pass(&mut self, span: Duration) -> Done {
        if self.hurries {
            self.rest()?;
        }
        self.world.pass(span, Some(self.desktop))
    }

    fn post(&mut self, event: u8, detail: u8) -> Done {
        let Desktop {
            connection,
            root,
            pointer: (x, y),
            ..
        } = &*self.desktop;
        connection.xtest_fake_input(event, detail, x11rb::CURRENT_TIME, *root, *x, *y, 0)?;
        Ok(())
    }

    fn send(&mut self, event: u8, detail: u8) -> Done {
        self.post(event, detail)?;
        if self.hurries { Ok(()) } else { self.rest() }
    }

    fn move_to(&mut self, place: (i16, i16)) -> Done {
        if std::mem::replace(&mut self.desktop.pointer, place) == place {
            return Ok(());
        }
        self.send(MOTION_NOTIFY_EVENT, 0)
    }

    /// Moves to where a button is about to be pressed, and activates the window there.
    fn reach(&mut self, place: (i16, i16)) -> Done {
        self.move_to(place)?;
        if let Some(window) = self.desktop.windows.clicked(place) {
            self.desktop.activate(window)?;
            self.rest()?;
        }
        Ok(())
    }

    /// An open menu holds the pointer, so a user's first click on a window's frame would only close it.
    fn dismiss_menus(&mut self) -> Done {
        for _ in 0..self.desktop.windows.popups.len() {
            if !self.desktop.windows.popups.is_empty() {
                self.move_to((0, 0))?;
                self.click(LEFT_BUTTON)?;
                self.pass(DRAG_STEP_TIME)?;
            }
        }
        Ok(())
    }

    fn click(&mut self, button: u8) -> Done {
        self.send(BUTTON_PRESS_EVENT, button)?;
        self.send(BUTTON_RELEASE_EVENT, button)
    }

    fn clicks(&mut self, button: u8, count: u8) -> Done {
        (0..count).try_for_each(|_| self.click(button).and_then(|()| self.pass(BEAT)))
    }

    fn double_click(&mut self) -> Done {
        if self.world.clock == Clock::Virtual {
            return self.clicks(LEFT_BUTTON, 2);
        }
        for event in [BUTTON_PRESS_EVENT, BUTTON_RELEASE_EVENT].repeat(2) {
            self.post(event, LEFT_BUTTON)?;
            self.world.rest_at_most(DOUBLE_CLICK_WAIT, self.desktop)?;
            std::thread::sleep(BEAT);
        }
        self.rest()
    }

    fn drag(&mut self, start: (i16, i16), end: (i16, i16)) -> Done {
        self.reach(start)?;
        self.send(BUTTON_PRESS_EVENT, LEFT_BUTTON)?;
        for step in 1..=DRAG_STEPS {
            let between = |start: i16, end: i16| start + (end - start) * step / DRAG_STEPS;
            self.move_to((between(start.0, end.0), between(start.1, end.1)))?;
            self.pass(DRAG_STEP_TIME)?;
        }
        self.send(BUTTON_RELEASE_EVENT, LEFT_BUTTON)
    }

    fn key_for(&mut self, symbol: Keysym) -> Result<Key, Unrest> {
        let Desktop {
            keyboard,
            connection,
            ..
        } = &mut *self.desktop;
        if keyboard.lend_missing(connection, [symbol])? {
            self.rest()?;
        }
        let key = self.desktop.keyboard.find(symbol);
        Ok(key.ok_or_else(|| Error::new("the X keyboard has no spare key"))?)
    }

    fn write(&mut self, word: &[Chord]) -> Done {
        let Desktop {
            keyboard,
            connection,
            ..
        } = &mut *self.desktop;
        // Clients read the keyboard anew for each change, but only once for several together.
        if keyboard.lend_missing(connection, word.iter().map(|chord| chord.keysym))? {
            self.rest()?;
        }
        word.iter().try_for_each(|chord| self.strike(*chord))?;
        self.pass(BEAT * u32::try_from(word.len()).unwrap_or(1))
    }

    fn strike(&mut self, chord: Chord) -> Done {
        let key = self.key_for(chord.keysym)?;
        let mut codes = Vec::new();
        for modifier in Modifier::ALL {
            if chord.modifiers().any(|held| held == modifier)
                || (modifier == Modifier::Shift && key.needs_shift)
            {
                codes.push(self.key_for(modifier.keysym())?.code);
            }
        }
        codes.push(key.code);
        codes
            .iter()
            .try_for_each(|code| self.send(KEY_PRESS_EVENT, *code))?;
        codes
            .iter()
            .rev()
            .try_for_each(|code| self.send(KEY_RELEASE_EVENT, *code))
    }
}
