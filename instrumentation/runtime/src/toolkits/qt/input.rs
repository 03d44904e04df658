//! Direct input to Qt's buttons and fields.
//!
//! Each function here needs live widgets, and must be called from the main loop.

use core::ffi::c_int;
use core::ptr::null_mut;
use core::sync::atomic::AtomicPtr;

use pixelfuzz_protocol::direct::Key;

use super::tree::{all_widgets, has_focus, is_visible_to, window_of};
use super::values::{self, Array, Virtual, classes, is_a};
use super::widget::is_enabled_to;
use crate::toolkits::adapter::Turn;
use crate::toolkits::library::{Object, symbol, toolkit_functions};

/// Room for a `QKeyEvent`.
type KeyEvent = [usize; 32];

toolkit_functions! {
    fn focus_widget() -> Object as "_ZN12QApplication11focusWidgetEv";
    fn focus_policy(widget: Object) -> c_int as "_ZNK7QWidget11focusPolicyEv";
    fn set_focus(widget: Object, reason: c_int) as "_ZN7QWidget8setFocusEN2Qt11FocusReasonE";
    fn click_button(button: Object) as "_ZN15QAbstractButton5clickEv";
    fn popup_mode(button: Object) -> c_int as "_ZNK11QToolButton9popupModeEv";
    fn button_menu(button: Object) -> Object as "_ZNK11QPushButton4menuEv";
    fn new_string_5(result: *mut Array, units: *const u16, length: c_int) as "_ZN7QStringC1EPK5QChari";
    fn new_string_6(result: *mut Array, units: *const u16, length: isize) as "_ZN7QStringC1EPK5QCharx";
    fn new_key_event(event: *mut KeyEvent, kind: c_int, key: u32, modifiers: u32, text: *const Array, is_repeat: bool, count: u16) as "_ZN9QKeyEventC1EN6QEvent4TypeEi6QFlagsIN2Qt16KeyboardModifierEERK7QStringbt";
    fn drop_key_event(event: *mut KeyEvent) as "_ZN9QKeyEventD1Ev";
    fn send_event(receiver: Object, event: *mut KeyEvent) -> bool as "_ZN16QCoreApplication9sendEventEP7QObjectP6QEvent";
}

const CLICK_FOCUS: c_int = 2;
const KEY_PRESS: c_int = 6;
const KEY_RELEASE: c_int = 7;

/// Moves the focus as a click would: to the nearest widget that takes it. Returns whether it has moved.
pub unsafe fn focus_on_click(mut widget: Object) -> bool {
    // SAFETY: the widget is live, and so are its ancestors up to its window.
    unsafe {
        while focus_policy(widget) & CLICK_FOCUS == 0 {
            if window_of(widget) == widget {
                return false;
            }
            widget = values::parent(widget);
        }
        let moves = !has_focus(widget);
        set_focus(widget, 0);
        moves
    }
}

/// Whether a button leaves the mouse to Qt, and opens no menu.
unsafe fn is_plain(button: Object) -> bool {
    const TABLE: &str = "_ZTV15QAbstractButton\0";
    static HANDLERS: [Virtual; 2] = [
        Virtual::new(
            TABLE,
            "_ZN15QAbstractButton15mousePressEventEP11QMouseEvent\0",
        ),
        Virtual::new(
            TABLE,
            "_ZN15QAbstractButton17mouseReleaseEventEP11QMouseEvent\0",
        ),
    ];
    const OF_TOOL_BUTTONS: [&str; 2] = [
        "_ZN11QToolButton15mousePressEventEP11QMouseEvent\0",
        "_ZN11QToolButton17mouseReleaseEventEP11QMouseEvent\0",
    ];
    static ADDRESSES: [AtomicPtr<core::ffi::c_void>; 2] = [const { AtomicPtr::new(null_mut()) }; 2];
    // SAFETY: the button is live, and each getter is for a class that it has.
    unsafe {
        let is_qts = |index: usize| {
            let of_tool_buttons = symbol(OF_TOOL_BUTTONS[index], &ADDRESSES[index]);
            [HANDLERS[index].original(), of_tool_buttons].contains(&HANDLERS[index].of(button))
        };
        let has_menu = |class: &[u8]| match class {
            b"QToolButton" => popup_mode(button) != 0,
            b"QPushButton" => !button_menu(button).is_null(),
            _ => false,
        };
        is_a(button, b"QAbstractButton") && (0..2).all(is_qts) && !classes(button).any(has_menu)
    }
}

pub unsafe fn click(button: Object, turn: Turn) -> bool {
    // SAFETY: the button is live, and is looked for again once a handler has run.
    unsafe {
        // A menu's items are actions.
        if !values::is_widget(button) || !is_plain(button) {
            return false;
        }
        let is_live = || (Array::from(|result| all_widgets(result)).objects()).contains(&button);
        if (!focus_on_click(button) || (!turn.is_over() && is_live()))
            && is_visible_to(button, null_mut())
            && is_enabled_to(button, null_mut())
        {
            click_button(button);
        }
    }
    true
}

/// Qt's code and modifiers for a key that a field takes before any shortcut can.
fn editing_key(key: Key) -> Option<(u32, u32)> {
    const BACKSPACE: u32 = 0xff08;
    let character = char::from_u32(key.character).filter(|one| !one.is_control());
    match (key.modifiers, character) {
        (0, _) if key.keysym == BACKSPACE => Some((0x0100_0003, 0)),
        (0, Some(one)) => Some((one.to_ascii_uppercase().into(), 0)),
        (Key::CONTROL, Some('a')) => Some(('A'.into(), 0x0400_0000)),
        _ => None,
    }
}

pub unsafe fn replace(field: Object, keys: &[u8], turn: Turn) -> bool {
    let select_all = Key {
        keysym: 'a'.into(),
        modifiers: Key::CONTROL,
        character: 'a'.into(),
    };
    // SAFETY: the field is live. The keys go to whatever has the focus by then.
    unsafe {
        focus_on_click(field);
        turn.is_over()
            || (type_into_field(select_all.encode().as_flattened(), turn)
                && type_into_field(keys, turn))
    }
}

/// Declines unless a field has the focus and all keys edit its text. Others may be shortcuts, which
/// Qt looks for only in events from the X server.
pub unsafe fn type_into_field(keys: &[u8], turn: Turn) -> bool {
    // SAFETY: the field is live for as long as it has the focus. Each event is constructed first.
    unsafe {
        let field = focus_widget();
        let is_field = |class: &[u8]| {
            matches!(
                class,
                b"QLineEdit" | b"QAbstractSpinBox" | b"QTextEdit" | b"QPlainTextEdit"
            )
        };
        if field.is_null()
            || !classes(field).any(is_field)
            || Key::all_in(keys).any(|key| editing_key(key).is_none())
        {
            return false;
        }
        for key in Key::all_in(keys) {
            let (code, modifiers) = editing_key(key).unwrap_or_default();
            let mut buffer = [0; 2];
            let character = char::from_u32(key.character).filter(|_| modifiers == 0);
            let units = character.map_or(&[][..], |one| one.encode_utf16(&mut buffer));
            let text = Array::from(|result| {
                new_string_5(result, units.as_ptr(), units.len() as c_int);
                new_string_6(result, units.as_ptr(), units.len() as isize);
            });
            for kind in [KEY_PRESS, KEY_RELEASE] {
                if turn.is_over() || focus_widget().is_null() {
                    return true;
                }
                let mut event = [0; 32];
                new_key_event(
                    &raw mut event,
                    kind,
                    code,
                    modifiers,
                    &raw const text,
                    false,
                    1,
                );
                send_event(focus_widget(), &raw mut event);
                drop_key_event(&raw mut event);
            }
        }
    }
    true
}
