//! Java's Swing, through the agent in `java`. `tree` reads the widgets, and `cells` the rows of lists.
//!
//! Keys are left to real input, and every frame is painted.

mod cells;
mod members;
mod tree;

use pixelfuzz_protocol::fill;

use super::adapter::{Adapter, Entry, Turn, report_shortcut};
use super::library::Object;
use crate::java::agent;
use crate::java::jni::{Kept, Ref};
use cells::NAME_BYTES;
use members::{COMBO, ITEM, MENU};
use tree::{is_of_program, widget_of};

pub struct Swing;

/// The button that is clicked once the focus has moved.
static CLICKED: Kept = Kept::none();

/// Does what the listener of a button or a menu item does for the mouse.
fn press(button: Ref) {
    let model = button.button_model();
    model.set_armed(true);
    model.set_pressed(true);
    model.set_pressed(false);
    model.set_armed(false);
}

/// Turns Java's `shift ctrl pressed PAGE_UP` into `Shift+Ctrl+Page_Up`.
fn spell_key<'a>(stroke: &[u8], buffer: &'a mut [u8]) -> &'a [u8] {
    let words = stroke.split(|byte| *byte == b' ');
    let words = words.filter(|word| !matches!(*word, b"pressed" | b"typed" | b"released"));
    let mut is_first = true;
    let letters = words.flat_map(|word| word.iter().chain(b"+")).map(|byte| {
        let was_first = core::mem::replace(&mut is_first, matches!(byte, b'+' | b'_'));
        [byte.to_ascii_lowercase(), byte.to_ascii_uppercase()][usize::from(was_first)]
    });
    let length = fill(buffer, letters);
    &buffer[..length.saturating_sub(1)]
}

fn report_accelerators(component: Ref) {
    let stroke = component.accelerator();
    if !stroke.is_null() {
        let (name, stroke) = (component.button_text(), stroke.describe().text::<64>());
        report_shortcut(&name.text::<NAME_BYTES>(), spell_key(&stroke, &mut [0; 64]));
    }
    let below = component.items().or(|| component.children());
    below.members().for_each(report_accelerators);
}

#[expect(unsafe_op_in_unsafe_fn, reason = "each method passes its contract on")]
impl Adapter for Swing {
    unsafe fn report_widgets(&self, with_rows: bool) {
        tree::report(with_rows);
    }

    unsafe fn report_shortcuts(&self) {
        let windows = Ref::windows().members();
        windows
            .filter(|one| one.is_showing())
            .for_each(report_accelerators);
    }

    unsafe fn visit_entries(&self, opener: Object, visit: &mut dyn FnMut(Entry) -> bool) {
        let opener = widget_of(opener);
        let list = opener.combo_ui().combo_list();
        let _ = (0..list.list_model().line_count()).all(|index| {
            visit(Entry {
                object: index as usize as Object,
                label: &cells::line_text(list, index).text::<NAME_BYTES>(),
                is_enabled: true,
                has_submenu: false,
            })
        });
        let items = opener.items().members();
        let _ = (items.filter(|item| item.is_a(&ITEM) && item.is_visible())).all(|item| {
            visit(Entry {
                object: item.object(),
                label: &item.button_text().text::<NAME_BYTES>(),
                is_enabled: item.is_enabled(),
                has_submenu: item.is_a(&MENU),
            })
        });
    }

    unsafe fn post(&self, function: fn()) -> bool {
        agent::post(function);
        true
    }

    unsafe fn click(&self, button: Object, _: Turn) -> bool {
        let button = widget_of(button);
        if button.is_a(&ITEM) || button.mouse_listeners().members().any(is_of_program) {
            return false;
        }
        if button.takes_focus() {
            button.request_focus();
        }
        // The focus moves by way of events, on which a field commits its text.
        CLICKED.remember(button);
        agent::post(|| {
            if CLICKED.get().is_showing() {
                press(CLICKED.get());
            }
        });
        true
    }

    unsafe fn can_open(&self, opener: Object) -> bool {
        !widget_of(opener)
            .mouse_listeners()
            .members()
            .any(is_of_program)
    }

    unsafe fn set_open(&self, opener: Object, is_open: bool) {
        let opener = widget_of(opener);
        let popup = opener.popup().or(|| opener.combo_ui().combo_popup());
        if is_open {
            if opener.is_a(&COMBO) && opener.takes_focus() {
                opener.request_focus();
            }
            opener.set_selected(true);
            popup.announce_opening();
        } else {
            popup.announce_closing();
            opener.set_selected(false);
        }
    }

    unsafe fn activate(&self, opener: Object, entry: Object) {
        match widget_of(opener) {
            combo if combo.is_a(&COMBO) => combo.choose(entry as i32),
            _ => press(Ref::from_object(entry)),
        }
    }
}
