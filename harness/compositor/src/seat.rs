//! The keyboard and the pointer, and which surfaces have them.

use std::error::Error;

use smithay::backend::input::{Axis, AxisSource, ButtonState, KeyState};
use smithay::input::keyboard::FilterResult;
use smithay::input::pointer::{AxisFrame, ButtonEvent, MotionEvent};
use smithay::input::{Seat, SeatHandler, SeatState};
use smithay::utils::{Logical, Point, SERIAL_COUNTER};
use smithay::wayland::selection::data_device::set_data_device_focus;
use smithay::wayland::selection::primary_selection::set_primary_focus;
use wayland_server::Resource;
use wayland_server::protocol::wl_surface::WlSurface;

use crate::frames::now;
use crate::keymap;
use crate::state::Compositor;

/// What one notch of a wheel scrolls, in the protocol's two units.
const NOTCH_DISTANCE: f64 = 10.0;
const NOTCH_FRACTIONS: i32 = 120;

impl Compositor {
    /// Gives the keyboard and the pointer to the right surfaces, after windows have changed.
    pub fn update_focus(&mut self) {
        let focus = self.shell.focus().cloned();
        if self.keyboard.current_focus() != focus {
            (self.keyboard.clone()).set_focus(self, focus, SERIAL_COUNTER.next_serial());
        }
        let place = self.pointer.current_location().to_i32_round();
        if !self.pointer.is_grabbed() && self.surface_at(place) != self.pointed_at {
            self.send_motion(place);
        }
    }

    fn surface_at(&self, place: Point<i32, Logical>) -> Option<(WlSurface, Point<i32, Logical>)> {
        let mut layers = self.shell.layers().into_iter();
        let layer = layers.rfind(|one| one.takes_pointer_at(place))?;
        Some((layer.surface, layer.area.loc))
    }

    /// A real pointer goes on moving once it has entered a surface. Until it has, GTK 3 takes a click in
    /// a new menu for the end of the click that has opened it.
    pub fn move_pointer(&mut self, place: Point<i32, Logical>) {
        let before = self.pointer.current_focus();
        self.send_motion(place);
        if self.pointer.current_focus() != before {
            self.send_motion(place);
        }
    }

    fn send_motion(&mut self, place: Point<i32, Logical>) {
        self.pointed_at = self.surface_at(place);
        let focus = (self.pointed_at.clone()).map(|(surface, corner)| (surface, corner.to_f64()));
        let event = MotionEvent {
            location: place.to_f64(),
            serial: SERIAL_COUNTER.next_serial(),
            time: now(),
        };
        let pointer = self.pointer.clone();
        pointer.motion(self, focus, &event);
        pointer.frame(self);
    }

    pub fn set_button(&mut self, button: u32, is_pressed: bool) {
        // A client closes its own menus when it is clicked elsewhere.
        let pressed = self.pointed_at.as_ref().map(|(surface, _)| surface);
        let is_outside =
            |menu: &WlSurface| pressed.is_none_or(|one| !one.id().same_client_as(&menu.id()));
        if is_pressed && self.shell.menu().is_some_and(is_outside) {
            return self.shell.dismiss_popups();
        }
        let event = ButtonEvent {
            serial: SERIAL_COUNTER.next_serial(),
            time: now(),
            button,
            state: [ButtonState::Released, ButtonState::Pressed][usize::from(is_pressed)],
        };
        let pointer = self.pointer.clone();
        pointer.button(self, &event);
        pointer.frame(self);
    }

    pub fn turn_wheel(&mut self, right: i32, down: i32) {
        let mut frame = AxisFrame::new(now()).source(AxisSource::Wheel);
        for (axis, notches) in [(Axis::Horizontal, right), (Axis::Vertical, down)] {
            frame = frame
                .value(axis, f64::from(notches) * NOTCH_DISTANCE)
                .v120(axis, notches * NOTCH_FRACTIONS);
        }
        let pointer = self.pointer.clone();
        pointer.axis(self, frame);
        pointer.frame(self);
    }

    pub fn set_key(&mut self, code: u8, is_pressed: bool) {
        let state = [KeyState::Released, KeyState::Pressed][usize::from(is_pressed)];
        let (code, serial) = (u32::from(code).into(), SERIAL_COUNTER.next_serial());
        let forward = |_: &mut _, _: &_, _: smithay::input::keyboard::KeysymHandle| {
            FilterResult::<()>::Forward
        };
        (self.keyboard.clone()).input(self, code, state, serial, now(), forward);
    }

    pub fn bind_keys(&mut self, keys: Vec<(u8, u32)>) -> Result<(), Box<dyn Error>> {
        self.bound_keys.extend(keys);
        let text = keymap::text(&self.bound_keys);
        Ok(self.keyboard.clone().set_keymap_from_string(self, text)?)
    }
}

impl SeatHandler for Compositor {
    type KeyboardFocus = WlSurface;
    type PointerFocus = WlSurface;
    type TouchFocus = WlSurface;

    fn seat_state(&mut self) -> &mut SeatState<Self> {
        &mut self.seats
    }

    fn focus_changed(&mut self, seat: &Seat<Self>, focus: Option<&WlSurface>) {
        let client = focus.and_then(Resource::client);
        set_data_device_focus(&self.display, seat, client.clone());
        set_primary_focus(&self.display, seat, client);
    }
}

smithay::delegate_seat!(Compositor);
