//! The entries of Qt's menus and combo boxes, and picking one without showing them.
//!
//! A menu is known by the action that opens it. Each function here needs live objects.

use core::ffi::c_int;
use core::ptr::null_mut;

use super::cells::{self, Index};
use super::input;
use super::tree::{self, action_text, actions, is_action_enabled, is_separator};
use super::values::{Array, Name, Virtual, is_a, is_widget};
use super::widget::is_enabled_to;
use crate::toolkits::adapter::Entry;
use crate::toolkits::library::{Object, toolkit_functions};

toolkit_functions! {
    fn is_action_visible(action: Object) -> bool as "_ZNK7QAction9isVisibleEv";
    fn activate_action(action: Object, event: c_int) as "_ZN7QAction8activateENS_11ActionEventE";
    fn about_to_show(menu: Object) as "_ZN5QMenu11aboutToShowEv";
    fn about_to_hide(menu: Object) as "_ZN5QMenu11aboutToHideEv";
    fn item_count(combo: Object) -> c_int as "_ZNK9QComboBox5countEv";
    fn item_text(result: *mut Array, combo: Object, row: c_int) as "_ZNK9QComboBox8itemTextEi";
    fn model(combo: Object) -> Object as "_ZNK9QComboBox5modelEv";
    fn model_column(combo: Object) -> c_int as "_ZNK9QComboBox11modelColumnEv";
    fn model_root(combo: Object) -> Index as "_ZNK9QComboBox14rootModelIndexEv";
    fn set_current(combo: Object, row: c_int) as "_ZN9QComboBox15setCurrentIndexEi";
    fn row_activated(combo: Object, row: c_int) as "_ZN9QComboBox9activatedEi";
    fn text_activated(combo: Object, text: *const Array) as "_ZN9QComboBox13textActivatedERK7QString";
    fn text_activated_5(combo: Object, text: *const Array) as "_ZN9QComboBox9activatedERK7QString";
}

pub unsafe fn visit_entries(opener: Object, visit: &mut dyn FnMut(Entry) -> bool) {
    // SAFETY: the opener is live, and is an action unless it is a widget.
    unsafe {
        if is_a(opener, b"QComboBox") {
            let (column, root) = (model_column(opener), model_root(opener));
            (0..item_count(opener)).all(|row| {
                visit(Entry {
                    object: row as usize as Object,
                    label: Name::from(|result| item_text(result, opener, row)).bytes(),
                    is_enabled: cells::is_selectable(model(opener), [row, column], &root),
                    has_submenu: false,
                })
            });
        } else if !is_widget(opener) && !tree::submenu(opener).is_null() {
            let menu = tree::submenu(opener);
            let all = Array::from(|result| actions(result, menu));
            let is_item = |action: &&Object| {
                is_action_visible(**action)
                    && !is_separator(**action)
                    && !is_a(**action, b"QWidgetAction")
            };
            all.objects().iter().filter(is_item).all(|&action| {
                visit(Entry {
                    object: action,
                    label: Name::of(action_text, action).shown().bytes(),
                    is_enabled: is_action_enabled(action) && is_enabled_to(menu, null_mut()),
                    has_submenu: !tree::submenu(action).is_null(),
                })
            });
        }
    }
}

/// A combo box with a `showPopup` of its own may fill its list there.
pub unsafe fn can_open(opener: Object) -> bool {
    static SHOW_POPUP: Virtual = Virtual::new("_ZTV9QComboBox\0", "_ZN9QComboBox9showPopupEv\0");
    // SAFETY: the opener is live, and only a combo box is asked for that function.
    unsafe { !is_a(opener, b"QComboBox") || SHOW_POPUP.of(opener) == SHOW_POPUP.original() }
}

pub unsafe fn set_open(opener: Object, is_open: bool) {
    // SAFETY: the opener is a live combo box, or a live action that has a menu.
    unsafe {
        match (is_widget(opener), is_open) {
            (true, true) => _ = input::focus_on_click(opener),
            (true, false) => {}
            (false, true) => about_to_show(tree::submenu(opener)),
            (false, false) => about_to_hide(tree::submenu(opener)),
        }
    }
}

pub unsafe fn activate(opener: Object, entry: Object) {
    // SAFETY: the opener is live, and the entry is what `visit_entries` has made for it. A combo box
    // sends these same signals in a row when its list is clicked.
    unsafe {
        if !is_widget(opener) {
            return activate_action(entry, 0);
        }
        let row = entry as c_int;
        set_current(opener, row);
        let text = Array::from(|result| item_text(result, opener, row));
        row_activated(opener, row);
        text_activated(opener, &raw const text);
        text_activated_5(opener, &raw const text);
    }
}
