//! The entries of the menus and combo boxes of Qt Quick Controls, and direct input to them and to buttons.
//!
//! A menu is known by its popup. Each function here needs live objects.

use core::ffi::{c_int, c_void};
use core::ptr::null_mut;
use core::sync::atomic::AtomicPtr;

use super::{controls_library, is_set, number, text};
use crate::foreign::{foreign_functions, symbol_in};
use crate::toolkits::adapter::{Entry, Turn};
use crate::toolkits::library::Object;
use crate::toolkits::qt::values::{Array, Name, classes, is_a};

foreign_functions! {
    in controls_library();
    fn menu_of_bar_item(item: Object) -> Object as "_ZNK17QQuickMenuBarItem4menuEv";
    fn submenu(item: Object) -> Object as "_ZNK14QQuickMenuItem7subMenuEv";
    fn item_at(menu: Object, index: c_int) -> Object as "_ZNK10QQuickMenu6itemAtEi";
    fn text_at(result: *mut Array, combo: Object, index: c_int) as "_ZNK14QQuickComboBox6textAtEi";
    fn about_to_show(popup: Object) as "_ZN11QQuickPopup11aboutToShowEv";
    fn about_to_hide(popup: Object) as "_ZN11QQuickPopup11aboutToHideEv";
    fn force_focus(item: Object, reason: c_int) as "_ZN10QQuickItem16forceActiveFocusEN2Qt11FocusReasonE";
    fn pressed(button: Object) as "_ZN20QQuickAbstractButton7pressedEv";
    fn released(button: Object) as "_ZN20QQuickAbstractButton8releasedEv";
}

const CLICK_FOCUS: c_int = 2;

/// The private function by which a release of the mouse runs a button's action and sends its signals.
/// Qt 6 added its second argument, for a double click.
fn trigger_function() -> Option<unsafe extern "C" fn(Object, bool)> {
    const NAMES: [&str; 2] = [
        "_ZN27QQuickAbstractButtonPrivate7triggerEv\0",
        "_ZN27QQuickAbstractButtonPrivate7triggerEb\0",
    ];
    static ADDRESSES: [AtomicPtr<c_void>; 2] = [const { AtomicPtr::new(null_mut()) }; 2];
    let [old, new] =
        [0, 1].map(|index| symbol_in(controls_library, NAMES[index], &ADDRESSES[index]));
    // SAFETY: the address is null or that of the function, which may ignore an argument.
    unsafe { core::mem::transmute(old.max(new)) }
}

/// Whether an object is Qt Quick's, and so none for the widgets' adapter.
pub unsafe fn is_quick(object: Object) -> bool {
    // SAFETY: the object is live.
    unsafe { classes(object) }.any(|class| matches!(class, b"QQuickItem" | b"QQuickPopup"))
}

/// The menu that an item opens, or null.
pub unsafe fn menu_of(item: Object) -> Object {
    // SAFETY: the item is live, and each getter is for a class that it has.
    let menu = unsafe { classes(item) }.find_map(|class| unsafe {
        match class {
            b"QQuickMenuBarItem" => Some(menu_of_bar_item(item)),
            b"QQuickMenuItem" => Some(submenu(item)),
            _ => None,
        }
    });
    menu.unwrap_or(null_mut())
}

/// An entry that is hidden has no height, by convention. Whether it is visible tells nothing in a closed menu.
unsafe fn items_of(menu: Object) -> impl Iterator<Item = Object> {
    // SAFETY: the menu is live, and has that many items.
    unsafe {
        let all = (0..number(menu, c"count")).map(move |index| item_at(menu, index));
        all.filter(|item| {
            !item.is_null() && is_a(*item, b"QQuickMenuItem") && is_set(*item, c"height")
        })
    }
}

pub unsafe fn visit_entries(opener: Object, visit: &mut dyn FnMut(Entry) -> bool) {
    // SAFETY: the opener is live, and each getter is for a class that it has.
    unsafe {
        if is_a(opener, b"QQuickComboBox") {
            (0..number(opener, c"count")).all(|index| {
                visit(Entry {
                    object: index as usize as Object,
                    label: Name::from(|result| text_at(result, opener, index)).bytes(),
                    is_enabled: true,
                    has_submenu: false,
                })
            });
        } else if is_a(opener, b"QQuickMenu") {
            items_of(opener).all(|item| {
                let (label, menu): (Name, _) = (text(item, c"text"), menu_of(item));
                visit(Entry {
                    object: if menu.is_null() { item } else { menu },
                    label: label.shown().bytes(),
                    is_enabled: is_set(item, c"enabled"),
                    has_submenu: !menu.is_null(),
                })
            });
        }
    }
}

/// Only the pointer's own events toggle a button, or pick from a combo box.
pub unsafe fn can_open(opener: Object) -> bool {
    // SAFETY: the opener is live.
    unsafe {
        is_a(opener, b"QQuickMenu")
            && trigger_function().is_some()
            && !items_of(opener).any(|item| is_set(item, c"checkable"))
    }
}

pub unsafe fn set_open(menu: Object, is_open: bool) {
    // SAFETY: the menu is live.
    unsafe {
        if is_open {
            about_to_show(menu);
        } else {
            about_to_hide(menu);
        }
    }
}

pub unsafe fn activate(button: Object) {
    if let Some(trigger) = trigger_function() {
        // SAFETY: the button is live, and its second word points to its private part.
        unsafe { trigger(*button.cast::<Object>().add(1), false) };
    }
}

pub unsafe fn click(button: Object, turn: Turn) -> bool {
    // SAFETY: the button is live. QML deletes objects only once the main loop runs again.
    unsafe {
        // The entry of an open menu leaves closing that to the pointer.
        if !is_a(button, b"QQuickButton")
            || trigger_function().is_none()
            || is_set(button, c"checkable")
        {
            return false;
        }
        if number(button, c"focusPolicy") & CLICK_FOCUS != 0 {
            force_focus(button, 0);
        }
        for step in [pressed, released, activate] {
            if !turn.is_over() {
                step(button);
            }
        }
    }
    true
}
