//! What a person does to a mirror window.

use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{ConnectionExt as _, KeyButMask, KeyPressEvent};
use x11rb::rust_connection::RustConnection;
use xkeysym::Keysym;

use crate::case::{Chord, Modifier};
use crate::display::Result;

/// Something that a person has done. Buttons have X's numbers, and pixels are those of the screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UserInput {
    /// A button went down, or the wheel was turned.
    Press(u8, (i16, i16)),
    /// A button went up.
    Release(u8, (i16, i16)),
    /// A key that writes.
    Character(char),
    /// Any other.
    Key(Chord),
    /// The window was closed.
    Close,
}

const MODIFIERS: [(KeyButMask, Modifier); 4] = [
    (KeyButMask::CONTROL, Modifier::Ctrl),
    (KeyButMask::MOD1, Modifier::Alt),
    (KeyButMask::MOD4, Modifier::Super),
    (KeyButMask::SHIFT, Modifier::Shift),
];

pub fn input_of(connection: &RustConnection, event: &Event) -> Result<Option<UserInput>> {
    Ok(match event {
        Event::ButtonPress(one) => Some(UserInput::Press(one.detail, (one.event_x, one.event_y))),
        Event::ButtonRelease(one) => {
            Some(UserInput::Release(one.detail, (one.event_x, one.event_y)))
        }
        // The layout may change at any time, so each key is looked up anew.
        Event::KeyPress(KeyPressEvent { detail, state, .. })
            if *detail >= connection.setup().min_keycode =>
        {
            key(
                &connection
                    .get_keyboard_mapping(*detail, 1)?
                    .reply()?
                    .keysyms,
                *state,
            )
        }
        Event::ClientMessage(_) => Some(UserInput::Close),
        _ => None,
    })
}

/// A key's symbols come in pairs, without and with Shift: for the first layout, for the second, and
/// with `AltGr`.
fn key(symbols: &[u32], state: KeyButMask) -> Option<UserInput> {
    const SECOND_LAYOUT: u16 = 1 << 13;
    let symbol = |index: usize| {
        symbols
            .get(index)
            .filter(|one| **one != 0)
            .map(|one| Keysym::new(*one))
    };
    let pair = if state.contains(KeyButMask::MOD5) {
        4
    } else {
        2 * usize::from(u16::from(state) & SECOND_LAYOUT != 0)
    };
    let base = symbol(0).filter(|base| !base.is_modifier_key())?;
    let plain = symbol(pair).unwrap_or(base);
    let shifted = symbol(pair + 1).unwrap_or(plain);
    let is_locked = if shifted.is_keypad_key() {
        state.contains(KeyButMask::MOD2)
    } else {
        state.contains(KeyButMask::LOCK) && plain.key_char().is_some_and(char::is_alphabetic)
    };
    let written = if is_locked == state.contains(KeyButMask::SHIFT) {
        plain
    } else {
        shifted
    };

    let is_command = state.intersects(KeyButMask::CONTROL | KeyButMask::MOD1 | KeyButMask::MOD4);
    Some(match written.key_char().filter(|one| !one.is_control()) {
        Some(character) if !is_command => UserInput::Character(character),
        // A dead key, with which the target composes the next.
        None if !is_command
            && written
                .name()
                .is_some_and(|name| name.starts_with("XK_dead_")) =>
        {
            UserInput::Key(Chord::of_keysym(written.raw()))
        }
        _ => {
            let held = MODIFIERS
                .into_iter()
                .filter(|(mask, _)| state.contains(*mask));
            let start = Chord::of_keysym(base.raw());
            UserInput::Key(held.fold(start, |chord, (_, modifier)| chord.toggled(modifier)))
        }
    })
}

#[cfg(test)]
mod tests {
    use xkeysym::key::{E, EuroSign, ISO_Left_Tab, KP_1, KP_End, Shift_L, Tab, e};

    use super::*;

    #[test]
    fn modifiers_choose_a_character_or_make_a_chord() {
        let letter = [e, E, e, E, EuroSign];
        let written = |character| Some(UserInput::Character(character));
        let chord = |text: &str| Some(UserInput::Key(text.parse().unwrap()));
        for (symbols, state, expected) in [
            (&letter[..], KeyButMask::MOD2, written('e')),
            (&letter, KeyButMask::LOCK, written('E')),
            (&letter, KeyButMask::MOD5, written('€')),
            (
                &letter,
                KeyButMask::CONTROL | KeyButMask::SHIFT,
                chord("ctrl+shift+e"),
            ),
            (&[KP_End, KP_1], KeyButMask::MOD2, written('1')),
            (&[Tab, ISO_Left_Tab], KeyButMask::SHIFT, chord("shift+Tab")),
            (&[Shift_L], KeyButMask::default(), None),
        ] {
            assert_eq!(key(symbols, state), expected);
        }
    }
}
