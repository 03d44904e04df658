//! What GTK 2, 3 and 4 have in common: the roles of their classes, and how to read a widget.
//!
//! Each function here needs live widgets.

use core::ffi::{c_char, c_int};
use core::ptr::null;

use pixelfuzz_protocol::widgets::{Chooser, Record, Role, State};

use super::glib::{self, Link, Owned};
use super::version::{Version, gtk_widget_get_parent, gtk_widget_is_sensitive};
use super::{cells, parts};
use crate::toolkits::adapter::Place;
use crate::toolkits::library::{Object, bytes, toolkit_functions};
use crate::toolkits::wayland;

/// Room for a `GtkTextIter`.
pub type Position = [usize; 10];

toolkit_functions! {
    fn gtk_window_list_toplevels() -> *mut Link;
    fn gtk_window_get_title(window: Object) -> *const c_char;
    fn gtk_window_get_modal(window: Object) -> c_int;
    fn gtk_file_chooser_get_action(chooser: Object) -> c_int;
    fn gtk_widget_get_mapped(widget: Object) -> c_int;
    fn gtk_widget_get_visible(widget: Object) -> c_int;
    fn gtk_widget_get_child_visible(widget: Object) -> c_int;
    fn gtk_widget_has_default(widget: Object) -> c_int;
    fn gtk_widget_get_has_tooltip(widget: Object) -> c_int;
    fn gtk_widget_get_tooltip_text(widget: Object) -> *const c_char;
    fn gtk_widget_get_name(widget: Object) -> *const c_char;
    fn gtk_entry_get_visibility(entry: Object) -> c_int;
    fn gtk_text_get_visibility(text: Object) -> c_int;
    fn gtk_label_get_text(label: Object) -> *const c_char;
    fn gtk_label_get_layout(label: Object) -> Object;
    fn pango_layout_is_ellipsized(layout: Object) -> c_int;
    fn gtk_entry_get_text(entry: Object) -> *const c_char;
    fn gtk_entry_get_placeholder_text(entry: Object) -> *const c_char;
    fn gtk_editable_get_text(editable: Object) -> *const c_char;
    fn gtk_toggle_button_get_active(button: Object) -> c_int;
    fn gtk_check_button_get_active(button: Object) -> c_int;
    fn gtk_menu_item_toggle_size_request(item: Object, room: *mut c_int);
    fn gtk_check_menu_item_get_active(item: Object) -> c_int;
    fn gtk_switch_get_active(switch: Object) -> c_int;
    fn gtk_expander_get_expanded(expander: Object) -> c_int;
    fn gtk_expander_get_label_widget(expander: Object) -> Object;
    fn gtk_menu_item_get_submenu(item: Object) -> Object;
    fn gtk_notebook_get_n_pages(notebook: Object) -> c_int;
    fn gtk_notebook_get_current_page(notebook: Object) -> c_int;
    fn gtk_notebook_get_nth_page(notebook: Object, number: c_int) -> Object;
    fn gtk_notebook_get_tab_label(notebook: Object, page: Object) -> Object;
    fn gtk_text_view_get_buffer(view: Object) -> Object;
    fn gtk_text_view_get_editable(view: Object) -> c_int;
    fn gtk_text_buffer_get_iter_at_offset(buffer: Object, position: *mut Position, offset: c_int);
    fn gtk_text_iter_get_text(start: *const Position, end: *const Position) -> *const c_char;
}

/// What the reader makes of a class.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Its children are only decoration.
    Leaf(Role),
    /// It may hold other controls.
    Parent(Role),
    /// It hides part of its children.
    Clip,
    Notebook,
    Expander,
    WebView,
    Ignored,
}

fn kind_of(class: &[u8]) -> Option<Kind> {
    Some(match class {
        b"GtkSeparatorMenuItem" | b"GtkTearoffMenuItem" => Kind::Ignored,
        b"GtkRadioButton" | b"GtkRadioMenuItem" => Kind::Leaf(Role::Radio),
        b"GtkToggleButton" | b"GtkCheckButton" | b"GtkCheckMenuItem" | b"GtkSwitch" => {
            Kind::Leaf(Role::Check)
        }
        // In GTK 4 the entries of a combo box are bare cell views.
        b"GtkModelButton" | b"GtkMenuItem" | b"GtkCellView" => Kind::Leaf(Role::Item),
        b"GtkPopoverMenuBarItem" => Kind::Leaf(Role::Menu),
        b"GtkMenuButton" => Kind::Parent(Role::Menu),
        b"GtkButton" | b"GtkColorSwatch" => Kind::Leaf(Role::Button),
        b"GtkComboBox" | b"GtkDropDown" => Kind::Parent(Role::Combo),
        b"GtkSpinButton" => Kind::Leaf(Role::Spinner),
        b"GtkEntry" | b"GtkPasswordEntry" | b"GtkSearchEntry" | b"GtkText" | b"GtkTextView" => {
            Kind::Leaf(Role::Field)
        }
        b"GtkRange" => Kind::Leaf(Role::Slider),
        b"GtkTreeView" | b"GtkIconView" | b"GtkCalendar" => Kind::Parent(Role::List),
        b"GtkListBoxRow" | b"GtkFlowBoxChild" | b"GtkListItemWidget" => Kind::Parent(Role::Row),
        b"GtkDrawingArea" | b"GtkGLArea" | b"GtkLayout" => Kind::Parent(Role::Canvas),
        b"GtkLabel" => Kind::Leaf(Role::Label),
        b"GtkScrolledWindow" | b"GtkViewport" => Kind::Clip,
        b"GtkNotebook" => Kind::Notebook,
        b"WebKitWebView" => Kind::WebView,
        b"GtkExpander" => Kind::Expander,
        _ => return None,
    })
}

/// Reports a window and all that shows in it.
pub unsafe fn report_window<V: Version>(version: &V, window: Object, place: Place) {
    // SAFETY: the window is live, and so are its children.
    unsafe {
        let mut record = Record::of(Role::Window);
        if glib::is_a(window, b"GtkWindow") {
            record.names[0] = bytes(gtk_window_get_title(window));
            let is_modal = wayland::is_in_use() && gtk_window_get_modal(window) != 0;
            record.state = record.state.with(State::MODAL, is_modal);
        }
        let place = place.report(record);
        if glib::is_a(window, b"GtkFileChooserDialog") {
            place.report_chooser(match gtk_file_chooser_get_action(window) {
                0 => Chooser::Open,
                1 => Chooser::Save,
                _ => Chooser::Folder,
            });
        }
        V::for_each_child(window, &mut |child| visit(version, child, place, None));
    }
}

/// `inside` is the role of the nearest ancestor that has one.
unsafe fn visit<V: Version>(version: &V, widget: Object, mut outer: Place, inside: Option<Role>) {
    // SAFETY: the widget is live, and each getter is for a class that it has.
    unsafe {
        if gtk_widget_get_mapped(widget) == 0 || V::report_if_window(widget, outer.with_rows) {
            return;
        }
        outer.is_blocked = outer.is_blocked || V::is_behind_dialog(widget);
        let descend = |place, inside| {
            V::for_each_child(widget, &mut |child| visit(version, child, place, inside));
        };
        let Some(kind) = glib::classes(widget).find_map(kind_of) else {
            let mut has_children = false;
            V::for_each_child(widget, &mut |child| {
                has_children = true;
                visit(version, child, outer, inside);
            });
            if !has_children
                && inside.is_none()
                && parts::is_custom::<V>(widget)
                && let Some(place) = outer.within(version.area(widget))
            {
                report::<V>(widget, place, Role::Custom, version.state(widget));
            }
            return;
        };
        let Some(place) = outer.within(version.area(widget)) else {
            return;
        };
        let report_part = |role, part: Object, is_checked| {
            if !part.is_null() && gtk_widget_get_mapped(part) != 0 {
                let state = version.state(part).with(State::CHECKED, is_checked);
                let shown = place.within(version.area(part));
                shown.map(|place| report::<V>(part, place, role, state));
            }
        };
        let is_decoration = |role| match inside {
            Some(Role::Menu | Role::Combo) => {
                matches!(role, Role::Check | Role::Item | Role::Label)
            }
            _ => false,
        };
        match kind {
            Kind::Ignored => {}
            // In GTK 4 a menu hangs from the widget that opens it.
            Kind::Leaf(role) if is_decoration(role) => report_windows_below::<V>(widget, place),
            Kind::Leaf(role) => {
                let inner = report::<V>(widget, place, role, version.state(widget));
                if role == Role::Spinner && place.with_rows {
                    parts::report_arrows(version, widget, inner);
                }
                report_windows_below::<V>(widget, place);
            }
            Kind::Parent(role) => {
                let state = version.state(widget);
                let inner = report::<V>(widget, place, role, state);
                if role == Role::List && place.with_rows {
                    let state = State::default()
                        .with(State::BLOCKED, state.has(State::BLOCKED))
                        .with(State::DISABLED, gtk_widget_is_sensitive(widget) == 0);
                    cells::report_rows(widget, version.area(widget), inner, state);
                }
                descend(inner, Some(role));
            }
            Kind::Clip => descend(place, inside),
            Kind::WebView => {
                super::webkit::print_errors(widget);
                descend(place, inside);
            }
            Kind::Notebook => {
                for number in 0..gtk_notebook_get_n_pages(widget) {
                    let page = gtk_notebook_get_nth_page(widget, number);
                    let is_current = number == gtk_notebook_get_current_page(widget);
                    let label = gtk_notebook_get_tab_label(widget, page);
                    report_part(Role::Tab, label, is_current);
                }
                descend(place, inside);
            }
            Kind::Expander => {
                let is_open = gtk_expander_get_expanded(widget) != 0;
                report_part(Role::Check, gtk_expander_get_label_widget(widget), is_open);
                descend(place, inside);
            }
        }
    }
}

unsafe fn report_windows_below<V: Version>(widget: Object, place: Place) {
    // SAFETY: the widget is live, and so are its children.
    unsafe {
        V::for_each_child(widget, &mut |child| {
            if gtk_widget_get_mapped(child) != 0 {
                V::report_if_window(child, place.with_rows);
            }
        });
    }
}

/// The text of the first label in a widget.
pub unsafe fn label_of<'a, V: Version>(widget: Object) -> &'a [u8] {
    // SAFETY: the widget is live, and so are its children.
    unsafe {
        if glib::is_a(widget, b"GtkLabel") {
            return bytes(gtk_label_get_text(widget));
        }
        let mut label: &[u8] = b"";
        V::for_each_child(widget, &mut |child| {
            if label.is_empty()
                && gtk_widget_get_visible(child) != 0
                && gtk_widget_get_child_visible(child) != 0
                && !glib::is_a(child, b"GtkPopover")
            {
                label = label_of::<V>(child);
            }
        });
        label
    }
}

unsafe fn report<V: Version>(widget: Object, place: Place, role: Role, state: State) -> Place {
    // SAFETY: the widget is live, and each getter is for a class that it has.
    unsafe {
        let is_a = |class| glib::is_a(widget, class);
        let copied = match role {
            Role::Field if is_a(b"GtkTextView") => start_of_document(widget),
            Role::Combo | Role::Item => cells::text(widget, V::for_each_child),
            _ => Owned::NOTHING,
        };
        let is_checked = matches!(role, Role::Check | Role::Radio) && is_active(widget);
        let mut record = Record::of(role);
        record.handle = widget as usize;
        let is_clipped = place.with_rows
            && is_a(b"GtkLabel")
            && pango_layout_is_ellipsized(gtk_label_get_layout(widget)) != 0;
        record.state = state
            .with(State::CLIPPED, is_clipped)
            .with(State::DISABLED, gtk_widget_is_sensitive(widget) == 0)
            .with(State::DEFAULT, gtk_widget_has_default(widget) != 0)
            .with(State::CHECKED, is_checked);
        match role {
            Role::Combo if !copied.0.is_null() => record.text = copied.bytes(),
            Role::Item if !copied.0.is_null() => record.names[0] = copied.bytes(),
            Role::Field if !copied.0.is_null() => {
                record.text = copied.bytes();
                if gtk_text_view_get_editable(widget) == 0 {
                    record.role = Role::Label;
                }
            }
            Role::Field | Role::Spinner => {
                if is_masked(widget) {
                    record.state = record.state.with(State::MASKED, true);
                } else {
                    // Each version has one of the two.
                    let texts = [gtk_entry_get_text(widget), gtk_editable_get_text(widget)];
                    record.text = bytes(texts[0].max(texts[1]));
                }
                if is_a(b"GtkEntry") {
                    record.names[0] = bytes(gtk_entry_get_placeholder_text(widget));
                }
            }
            Role::Label | Role::Combo => record.text = label_of::<V>(widget),
            Role::List | Role::Canvas | Role::Custom | Role::Slider => {}
            _ => record.names[0] = label_of::<V>(widget),
        }
        if is_a(b"GtkModelMenuItem") {
            // GTK 3 makes every entry of a menu model a check item, but gives only real ones room for a mark.
            let mut room = 0;
            gtk_menu_item_toggle_size_request(widget, &raw mut room);
            record.role = if room == 0 { Role::Item } else { role };
        }
        if record.role == Role::Item && is_a(b"GtkMenuItem") {
            if !gtk_menu_item_get_submenu(widget).is_null() {
                record.role = Role::Menu;
            }
            // An item with nothing in it is a separator.
            let mut is_empty = true;
            V::for_each_child(widget, &mut |_| is_empty = false);
            if is_empty {
                return place;
            }
        }
        // A widget that has been given no name answers with that of its class.
        let alias = bytes(gtk_widget_get_name(widget));
        if glib::classes(widget).next() != Some(alias) {
            record.alias = alias;
        }
        V::with_names(widget, |[accessible, tooltip, id]| {
            let names = [record.names[0], accessible, tooltip, id];
            let is_nameless = record.alias.is_empty() && names.iter().all(|one| one.is_empty());
            let borrowed = match role {
                Role::Button | Role::Check | Role::Radio | Role::Menu if is_nameless => {
                    parts::borrowed_name::<V>(widget)
                }
                _ => Owned::NOTHING,
            };
            let alias = match role {
                Role::Custom if is_nameless => alias,
                _ if is_nameless => borrowed.bytes(),
                _ => record.alias,
            };
            place.report(Record {
                names,
                alias,
                ..record
            })
        })
    }
}

unsafe fn is_masked(field: Object) -> bool {
    // SAFETY: the field is live, and each getter is for a class that it has.
    unsafe {
        glib::classes(field).any(|class| match class {
            b"GtkPasswordEntry" => true,
            b"GtkEntry" => gtk_entry_get_visibility(field) == 0,
            b"GtkText" => gtk_text_get_visibility(field) == 0,
            _ => false,
        })
    }
}

unsafe fn is_active(widget: Object) -> bool {
    // SAFETY: the widget is live, and each getter is for a class that it has. Before GTK 4 a check
    // button is a toggle button, and has no getter of its own.
    unsafe {
        glib::classes(widget).any(|class| {
            0 != match class {
                b"GtkToggleButton" => gtk_toggle_button_get_active(widget),
                b"GtkCheckButton" => gtk_check_button_get_active(widget),
                b"GtkCheckMenuItem" => gtk_check_menu_item_get_active(widget),
                b"GtkSwitch" => gtk_switch_get_active(widget),
                _ => 0,
            }
        })
    }
}

unsafe fn start_of_document(view: Object) -> Owned {
    let mut ends = [Position::default(); 2];
    // SAFETY: the view is live, and there is room for both positions.
    unsafe {
        let buffer = gtk_text_view_get_buffer(view);
        for (end, offset) in ends.iter_mut().zip([0, Record::LONGEST_TEXT]) {
            gtk_text_buffer_get_iter_at_offset(buffer, end, offset.into());
        }
        let [start, end] = &ends;
        Owned(gtk_text_iter_get_text(start, end))
    }
}

/// The tooltip of a widget, or of the tool item that it is the button of. It may be null.
pub unsafe fn tooltip(widget: Object) -> *const c_char {
    // SAFETY: the widget is live, and so is its parent.
    unsafe {
        let parent = gtk_widget_get_parent(widget);
        if gtk_widget_get_has_tooltip(widget) != 0 {
            gtk_widget_get_tooltip_text(widget)
        } else if glib::is_a(parent, b"GtkToolItem") {
            gtk_widget_get_tooltip_text(parent)
        } else {
            null()
        }
    }
}
