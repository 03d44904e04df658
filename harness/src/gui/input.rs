//! Turning a gesture into input events.
//!
//! We wait for the application to be idle after each event, since with some toolkits it is a matter
//! of luck what it has handled when the next one arrives. While frames are put off, it gets a
//! whole click, chord or word at once, which saves a layout for each of their events.

use std::time::Duration;

use xkeysym::key;

use super::clock_driver::{ClockDriver, NotIdle};
use crate::Error;
use crate::case::{Action, Button, Chord, Modifier};
use crate::display::{self, CompositorControl, Control, DynDesktop, Key};
use crate::screen::Pixel;

pub type Done = Result<(), NotIdle>;

/// The time between the keys of a text, the notches of a wheel and the halves of a double click.
/// Toolkits take events with one time stamp for repeats.
const EVENT_GAP: Duration = Duration::from_millis(1);

/// On the real clock, each event of a double click waits at most this long for the application, or
/// a slow one would get two single clicks. Toolkits allow 200 ms or more from press to press.
const DOUBLE_CLICK_WAIT: Duration = Duration::from_millis(60);

/// A drag stops this often on its way. Toolkits begin one only after some movement.
const DRAG_STEPS: i16 = 4;
const DRAG_STEP_TIME: Duration = Duration::from_millis(10);

/// So many characters are typed at once, for which the keyboard has enough spare keys.
const WORD: usize = 8;

const LEFT_BUTTON: Control = Control::Button(Button::Left);

/// One run's mouse and keyboard.
pub struct Input<'a> {
    pub clock: &'a mut ClockDriver,
    pub desktop: &'a mut DynDesktop,
    /// Whether events are sent together until time has to pass.
    pub batches_events: bool,
    /// Whether a button is still released only once its press has been handled, which may grab the pointer.
    pub awaits_presses: bool,
}

impl Input<'_> {
    /// Performs an action, and then lets `pace` pass. Each part of the action has a path, which is
    /// where on the screen it starts and ends if it uses the pointer.
    pub fn perform(&mut self, action: &Action, paths: &[[Pixel; 2]], pace: Duration) -> Done {
        for (part, path) in action.parts().iter().zip(paths) {
            self.gesture(part, *path)?;
        }
        self.advance(pace)
    }

    fn gesture(&mut self, action: &Action, [start, end]: [Pixel; 2]) -> Done {
        match *action {
            Action::Click(button, _) => {
                self.move_to_press(start)?;
                self.click(Control::Button(button))
            }
            Action::DoubleClick(_) => {
                self.move_to_press(start)?;
                self.double_click()
            }
            Action::Move(_) => self.move_to(start),
            Action::Drag(..) => self.drag(start, end),
            Action::Scroll(direction, notches, _) => {
                self.move_to(start)?;
                self.clicks(Control::Wheel(direction), notches)
            }
            Action::Key(chord) => self.press_chord(chord),
            Action::Type(_) | Action::TypeSecret(_) => {
                let text = action.typed().unwrap_or_default();
                let chords: Vec<_> = text.chars().map(Chord::of_character).collect();
                let mut words = chords.chunks(if self.batches_events { WORD } else { 1 });
                words.try_for_each(|word| self.type_word(word))
            }
            Action::Wait(milliseconds) => self.advance(Duration::from_millis(milliseconds.into())),
            Action::Resize(width, height) => {
                self.dismiss_menus()?;
                if let Some(window) = self.desktop.windows().active() {
                    self.desktop.resize(window.id, width, height)?;
                }
                self.await_idle()
            }
            Action::LongPress(_) => {
                self.move_to_press(start)?;
                self.send(LEFT_BUTTON, true)?;
                self.advance(Duration::from_millis(Action::LONG_PRESS.into()))?;
                self.send(LEFT_BUTTON, false)
            }
            Action::Press(_) => {
                self.move_to_press(start)?;
                self.send(LEFT_BUTTON, true)
            }
            Action::Release(_) => self.release_at(start),
            Action::Hold(ref keys) => self.set_held(keys, true),
            Action::Clipboard(ref contents) => {
                self.desktop.set_clipboard(contents)?;
                self.await_idle()
            }
            // A copy that is quitting waits for its helpers in vain, and would get these where the
            // real program has long gone.
            Action::Scale(_) | Action::Unplug if self.desktop.windows().active().is_none() => {
                Ok(())
            }
            Action::Scale(percent) => self.tell_compositor(|one| one.set_scale(percent)),
            Action::Unplug => {
                self.tell_compositor(|one| one.connect_output(false))?;
                self.advance(Duration::from_millis(Action::UNPLUGGED.into()))?;
                self.tell_compositor(|one| one.connect_output(true))
            }
            Action::Dismiss => {
                self.tell_compositor(|one| one.dismiss_popups())?;
                self.dismiss_menus()
            }
            Action::Erase => (erasing_keys().into_iter()).try_for_each(|key| self.press_chord(key)),
            Action::Back => self.press_chord(Chord::of_keysym(key::Escape)),
            Action::Expect(_)
            | Action::TryClick(_)
            | Action::Burst(_)
            | Action::Menu(_)
            | Action::Set(..)
            | Action::Choose(..)
            | Action::PickFile(..)
            | Action::Restart
            | Action::Home
            | Action::Kill
            | Action::Revoke(_)
            | Action::OpenLink(_)
            | Action::Rotate(_) => Ok(()),
            Action::Close => {
                self.dismiss_menus()?;
                if let Some(window) = self.desktop.windows().active() {
                    self.desktop.close(window.id)?;
                }
                self.await_idle()
            }
        }
    }

    /// Puts some modifiers down, or lets them go.
    pub fn set_held(&mut self, keys: &[Modifier], is_pressed: bool) -> Done {
        for modifier in keys {
            let key = self.key_for(modifier.keysym())?;
            self.desktop
                .set_pressed(Control::Key(key.code), is_pressed)?;
        }
        self.await_idle()
    }

    fn tell_compositor(
        &mut self,
        request: impl FnOnce(&mut dyn CompositorControl) -> display::Result<()>,
    ) -> Done {
        self.desktop.compositor().map_or(Ok(()), request)?;
        self.await_idle()
    }

    fn await_idle(&mut self) -> Done {
        self.clock.await_idle(Some(self.desktop))
    }

    fn advance(&mut self, span: Duration) -> Done {
        if self.batches_events {
            self.await_idle()?;
        }
        self.clock.advance(span, Some(self.desktop))
    }

    fn after_event(&mut self) -> Done {
        if self.batches_events {
            Ok(())
        } else {
            self.await_idle()
        }
    }

    fn send(&mut self, control: Control, is_pressed: bool) -> Done {
        self.desktop.set_pressed(control, is_pressed)?;
        if self.awaits_presses && is_pressed && matches!(control, Control::Button(_)) {
            return self.await_idle();
        }
        self.after_event()
    }

    fn move_to(&mut self, place: Pixel) -> Done {
        if self.desktop.pointer() == place {
            return Ok(());
        }
        self.desktop.move_pointer(place)?;
        self.after_event()
    }

    /// Moves to where a button is about to be pressed, and activates the window there.
    fn move_to_press(&mut self, place: Pixel) -> Done {
        self.move_to(place)?;
        if let Some(window) = self.desktop.windows_mut().clicked(place) {
            self.desktop.activate(window)?;
            self.await_idle()?;
        }
        Ok(())
    }

    /// An open menu holds the pointer, so a user's first click on a window's frame would only close it.
    fn dismiss_menus(&mut self) -> Done {
        for _ in 0..self.desktop.windows().popups.len() {
            if !self.desktop.windows().popups.is_empty() {
                self.move_to((0, 0))?;
                self.click(LEFT_BUTTON)?;
                self.advance(DRAG_STEP_TIME)?;
            }
        }
        Ok(())
    }

    fn click(&mut self, button: Control) -> Done {
        self.send(button, true)?;
        self.send(button, false)
    }

    fn clicks(&mut self, button: Control, count: u8) -> Done {
        (0..count).try_for_each(|_| self.click(button).and_then(|()| self.advance(EVENT_GAP)))
    }

    fn double_click(&mut self) -> Done {
        if self.clock.is_virtual() {
            return self.clicks(LEFT_BUTTON, 2);
        }
        for is_pressed in [true, false, true, false] {
            self.desktop.set_pressed(LEFT_BUTTON, is_pressed)?;
            self.clock
                .await_idle_at_most(DOUBLE_CLICK_WAIT, self.desktop)?;
            std::thread::sleep(EVENT_GAP);
        }
        self.await_idle()
    }

    fn drag(&mut self, start: Pixel, end: Pixel) -> Done {
        self.move_to_press(start)?;
        self.send(LEFT_BUTTON, true)?;
        self.release_at(end)
    }

    fn release_at(&mut self, end: Pixel) -> Done {
        let start = self.desktop.pointer();
        for step in 1..=DRAG_STEPS {
            let between = |start: i16, end: i16| start + (end - start) * step / DRAG_STEPS;
            self.move_to((between(start.0, end.0), between(start.1, end.1)))?;
            self.advance(DRAG_STEP_TIME)?;
        }
        self.send(LEFT_BUTTON, false)
    }

    fn key_for(&mut self, symbol: u32) -> Result<Key, NotIdle> {
        if self.desktop.bind_keys(&[symbol])? {
            self.await_idle()?;
        }
        let key = self.desktop.key(symbol);
        Ok(key.ok_or_else(|| Error::new("the keyboard has no spare key"))?)
    }

    fn type_word(&mut self, word: &[Chord]) -> Done {
        // Clients read the keyboard anew for each change, but only once for several together.
        let symbols: Vec<_> = word.iter().map(|chord| chord.keysym).collect();
        if self.desktop.bind_keys(&symbols)? {
            self.await_idle()?;
        }
        word.iter().try_for_each(|chord| self.press_chord(*chord))?;
        self.advance(EVENT_GAP * u32::try_from(word.len()).unwrap_or(1))
    }

    fn press_chord(&mut self, chord: Chord) -> Done {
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
            .try_for_each(|code| self.send(Control::Key(*code), true))?;
        codes
            .iter()
            .rev()
            .try_for_each(|code| self.send(Control::Key(*code), false))
    }
}

/// The keys that select all the text of a field, and delete it.
pub fn erasing_keys() -> [Chord; 2] {
    let select_all = Chord::of_character('a').toggled(Modifier::Ctrl);
    [select_all, Chord::of_keysym(key::BackSpace)]
}
