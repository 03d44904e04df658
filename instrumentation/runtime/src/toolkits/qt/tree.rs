//! The widgets and shortcuts of Qt 5 and 6.
//!
//! Each function here needs live objects.

use core::ffi::c_int;
use core::ptr::null_mut;

use pixelfuzz_protocol::widgets::{Record, Role, State};

use super::values::{Array, Document, Getter, Name, Rectangle, child_widgets, classes, is_a};
use super::widget::{geometry, is_enabled_to, window_title};
use super::window::identify;
use super::{cells, parts};
use crate::toolkits::adapter::{Place, report_shortcut};
use crate::toolkits::library::{Object, toolkit_functions};

/// A `QSize`.
#[repr(C)]
pub struct Size([c_int; 2]);

toolkit_functions! {
    fn all_widgets(result: *mut Array) as "_ZN12QApplication10allWidgetsEv";
    fn windows(result: *mut Array) as "_ZN12QApplication15topLevelWidgetsEv";
    fn object_name(result: *mut Array, object: Object) as "_ZNK7QObject10objectNameEv";

    fn is_visible_to(widget: Object, ancestor: Object) -> bool as "_ZNK7QWidget11isVisibleToEPKS_";
    fn has_focus(widget: Object) -> bool as "_ZNK7QWidget8hasFocusEv";
    fn window_of(widget: Object) -> Object as "_ZNK7QWidget6windowEv";
    fn window_handle(window: Object) -> Object as "_ZNK7QWidget12windowHandleEv";
    fn accessible_name(result: *mut Array, widget: Object) as "_ZNK7QWidget14accessibleNameEv";
    fn tooltip(result: *mut Array, widget: Object) as "_ZNK7QWidget7toolTipEv";
    fn actions(result: *mut Array, widget: Object) as "_ZNK7QWidget7actionsEv";

    fn button_text(result: *mut Array, button: Object) as "_ZNK15QAbstractButton4textEv";
    fn button_shortcut(result: *mut Object, button: Object) as "_ZNK15QAbstractButton8shortcutEv";
    fn is_checkable(button: Object) -> bool as "_ZNK15QAbstractButton11isCheckableEv";
    fn is_checked(button: Object) -> bool as "_ZNK15QAbstractButton9isCheckedEv";
    fn check_box_size(button: Object) -> Size as "_ZNK9QCheckBox8sizeHintEv";
    fn radio_button_size(button: Object) -> Size as "_ZNK12QRadioButton8sizeHintEv";
    fn is_default(button: Object) -> bool as "_ZNK11QPushButton9isDefaultEv";
    fn push_button_size(button: Object) -> Size as "_ZNK11QPushButton8sizeHintEv";
    fn label_size(label: Object) -> Size as "_ZNK6QLabel15minimumSizeHintEv";
    fn label_text(result: *mut Array, label: Object) as "_ZNK6QLabel4textEv";
    fn line_text(result: *mut Array, field: Object) as "_ZNK9QLineEdit4textEv";
    fn echo_mode(field: Object) -> c_int as "_ZNK9QLineEdit8echoModeEv";
    fn combo_field(combo: Object) -> Object as "_ZNK9QComboBox8lineEditEv";
    fn placeholder(result: *mut Array, field: Object) as "_ZNK9QLineEdit15placeholderTextEv";
    fn spinner_text(result: *mut Array, spinner: Object) as "_ZNK16QAbstractSpinBox4textEv";
    fn combo_text(result: *mut Array, combo: Object) as "_ZNK9QComboBox11currentTextEv";
    fn rich_text(result: *mut Array, editor: Object) as "_ZNK9QTextEdit11toPlainTextEv";
    fn is_rich_text_read_only(editor: Object) -> bool as "_ZNK9QTextEdit10isReadOnlyEv";
    fn is_plain_text_read_only(editor: Object) -> bool as "_ZNK14QPlainTextEdit10isReadOnlyEv";
    fn document_of(editor: Object) -> Object as "_ZNK14QPlainTextEdit8documentEv";
    fn document_text(result: *mut Array, document: Object) as "_ZNK13QTextDocument11toPlainTextEv";

    fn tab_count(bar: Object) -> c_int as "_ZNK7QTabBar5countEv";
    fn current_tab(bar: Object) -> c_int as "_ZNK7QTabBar12currentIndexEv";
    fn tab_area(bar: Object, tab: c_int) -> Rectangle as "_ZNK7QTabBar7tabRectEi";
    fn tab_text(result: *mut Array, bar: Object, tab: c_int) as "_ZNK7QTabBar7tabTextEi";
    fn is_tab_enabled(bar: Object, tab: c_int) -> bool as "_ZNK7QTabBar12isTabEnabledEi";

    fn area_in_menu(menu: Object, action: Object) -> Rectangle as "_ZNK5QMenu14actionGeometryEP7QAction";
    fn area_in_bar(bar: Object, action: Object) -> Rectangle as "_ZNK8QMenuBar14actionGeometryEP7QAction";
    fn action_text(result: *mut Array, action: Object) as "_ZNK7QAction4textEv";
    fn action_shortcut(result: *mut Object, action: Object) as "_ZNK7QAction8shortcutEv";
    fn action_menu_5(action: Object) -> Object as "_ZNK7QAction4menuEv";
    fn action_menu_6(action: Object) -> Object as "_ZNK7QAction10menuObjectEv";
    fn is_separator(action: Object) -> bool as "_ZNK7QAction11isSeparatorEv";
    fn is_action_enabled(action: Object) -> bool as "_ZNK7QAction9isEnabledEv";
    fn is_action_checkable(action: Object) -> bool as "_ZNK7QAction11isCheckableEv";
    fn is_action_checked(action: Object) -> bool as "_ZNK7QAction9isCheckedEv";

    fn keys_text(result: *mut Array, keys: *const Object, format: c_int) as "_ZNK12QKeySequence8toStringENS_14SequenceFormatE";
    fn drop_keys(keys: *mut Object) as "_ZN12QKeySequenceD1Ev";
}

/// The role of a class, and the getter of its text.
fn role_of(class: &[u8]) -> Option<(Role, Option<Getter>)> {
    unsafe fn plain_text(result: *mut Array, editor: Object) {
        // SAFETY: the editor is live, and always has a document.
        unsafe { document_text(result, document_of(editor)) }
    }
    Some(match class {
        b"QRadioButton" => (Role::Radio, None),
        b"QAbstractButton" => (Role::Button, None),
        b"QLineEdit" => (Role::Field, Some(line_text)),
        b"QTextEdit" => (Role::Field, Some(rich_text)),
        b"QPlainTextEdit" => (Role::Field, Some(plain_text)),
        b"QAbstractSpinBox" => (Role::Spinner, Some(spinner_text)),
        b"QComboBox" => (Role::Combo, Some(combo_text)),
        b"QAbstractSlider" => (Role::Slider, None),
        b"QAbstractItemView" => (Role::List, None),
        b"QLabel" => (Role::Label, Some(label_text)),
        b"QGraphicsView" => (Role::Canvas, None),
        _ => return None,
    })
}

/// The windows that are showing.
pub unsafe fn for_each_window(visit: impl FnMut(Object)) {
    // SAFETY: the list's windows are live.
    unsafe {
        let all = Array::from(|result| windows(result));
        let showing = all.objects().iter().copied();
        (showing.filter(|window| is_visible_to(*window, null_mut()))).for_each(visit);
    }
}

pub unsafe fn report_widgets(with_rows: bool) {
    // SAFETY: the windows are live.
    unsafe {
        for_each_window(|window| {
            let (id, state) = identify(window_handle(window)).unwrap_or_default();
            let title = Name::of(window_title, window);
            let place = Place::in_window(id, with_rows).report(Record {
                state,
                names: [title.bytes(), b"", b"", b""],
                ..Record::of(Role::Window)
            });
            let [_, _, width, height] = geometry(window).area([0, 0]);
            if let Some(place) = place.within([0, 0, width, height]) {
                visit(window, place, [0, 0]);
            }
        });
    }
}

pub unsafe fn report_shortcuts() {
    const PORTABLE_TEXT: c_int = 1;
    // SAFETY: the widgets and their actions are live. A `QKeySequence` is one pointer.
    unsafe {
        let report = |owner, shortcut: unsafe fn(*mut Object, Object), text| {
            let mut keys = null_mut();
            shortcut(&raw mut keys, owner);
            let key = Name::from(|result| keys_text(result, &raw const keys, PORTABLE_TEXT));
            drop_keys(&raw mut keys);
            if !key.bytes().is_empty() {
                report_shortcut(Name::of(text, owner).shown().bytes(), key.bytes());
            }
        };
        for &widget in Array::from(|result| all_widgets(result)).objects() {
            for &action in Array::from(|result| actions(result, widget)).objects() {
                report(action, action_shortcut, action_text);
            }
            if is_a(widget, b"QAbstractButton") {
                report(widget, button_shortcut, button_text);
            }
        }
    }
}

/// The menu that an action opens, or null.
pub unsafe fn submenu(action: Object) -> Object {
    // SAFETY: the action is live. Each version has one of the getters.
    unsafe { action_menu_5(action).max(action_menu_6(action)) }
}

/// `origin` is where the widget begins in the window, whether or not that part shows.
unsafe fn visit(widget: Object, mut place: Place, origin: [i32; 2]) {
    // SAFETY: the widget is live, and each getter is for a class that it has.
    unsafe {
        let (mut is_own_class, mut known) = (false, None);
        for class in classes(widget) {
            match class {
                b"QMenu" => report_actions(widget, place, origin, area_in_menu),
                b"QMenuBar" => report_actions(widget, place, origin, area_in_bar),
                b"QTabBar" => report_tabs(widget, place, origin),
                b"QDockWidget" if place.with_rows => parts::report_dock(widget, place),
                b"QFileDialog" => place.report_chooser(parts::chooser_of_qt(widget)),
                b"KFileWidget" => place.report_chooser(parts::chooser_of_kde(widget)),
                _ => known = known.or(role_of(class)),
            }
            is_own_class |= !class.starts_with(b"Q");
        }
        let mut children = child_widgets(widget)
            .filter(|child| is_visible_to(*child, null_mut()) && window_of(*child) != *child)
            .peekable();
        let is_drawn = is_own_class && children.peek().is_none() && !has_items(widget);
        if let Some((role, text)) = known.or(is_drawn.then_some((Role::Canvas, None))) {
            place = report(widget, place, role, text);
            let state =
                || State::default().with(State::DISABLED, !is_enabled_to(widget, null_mut()));
            let viewport = || geometry(cells::viewport(widget)).area(origin);
            match role {
                Role::List if place.with_rows => {
                    cells::report_rows(widget, viewport(), place, state());
                }
                Role::Spinner if place.with_rows => parts::report_arrows(widget, place, state()),
                Role::Canvas if known.is_some() => {
                    parts::report_shapes(widget, viewport(), place, state());
                }
                _ => {}
            }
            if !matches!(role, Role::List | Role::Canvas | Role::Combo | Role::Label) {
                return;
            }
        } else if parts::is_custom(widget) && !has_items(widget) {
            report(widget, place, Role::Custom, None);
        }
        for child in children {
            let area = geometry(child).area(origin);
            if let Some(place) = place.within(area) {
                visit(child, place, [area[0], area[1]]);
            }
        }
    }
}

unsafe fn has_items(widget: Object) -> bool {
    // SAFETY: the widget is live.
    unsafe { classes(widget) }.any(|class| matches!(class, b"QMenu" | b"QMenuBar" | b"QTabBar"))
}

unsafe fn report(widget: Object, mut place: Place, mut role: Role, text: Option<Getter>) -> Place {
    // SAFETY: the widget is live, and each getter is for a class that it has.
    unsafe {
        let mut state = State::default()
            .with(State::DISABLED, !is_enabled_to(widget, null_mut()))
            .with(State::FOCUSED, has_focus(widget));
        let mut label = Name::EMPTY;
        for class in classes(widget) {
            match class {
                b"QPushButton" => state = state.with(State::DEFAULT, is_default(widget)),
                b"QAbstractButton" => {
                    label = Name::of(button_text, widget).shown();
                    state = state.with(State::CHECKED, is_checked(widget));
                    if role == Role::Button && is_checkable(widget) {
                        role = Role::Check;
                    }
                }
                // However far a layout has stretched it, only its mark and its label take clicks.
                b"QCheckBox" => place = narrowed(place, &check_box_size(widget)),
                b"QRadioButton" => place = narrowed(place, &radio_button_size(widget)),
                b"QLineEdit" => label = Name::of(placeholder, widget),
                b"QTextEdit" if is_rich_text_read_only(widget) => role = Role::Label,
                b"QPlainTextEdit" if is_plain_text_read_only(widget) => role = Role::Label,
                _ => {}
            }
        }
        state = state.with(State::MASKED, is_masked(widget));
        state = state.with(
            State::CLIPPED,
            place.with_rows && is_clipped(widget, !label.bytes().is_empty()),
        );
        let text = text.filter(|_| !state.has(State::MASKED));
        let mut text = text.map_or(Document::EMPTY, |getter| Document::of(getter, widget));
        if is_a(widget, b"QLabel") {
            text = text.shown();
        }
        let [accessible, tip, id] =
            [accessible_name, tooltip, object_name].map(|getter| Name::of(getter, widget));
        let names = [&label, &accessible, &tip, &id].map(Name::bytes);
        let is_nameless = names.iter().all(|name| name.is_empty());
        let is_button = is_nameless && is_a(widget, b"QAbstractButton");
        let icon = is_button.then(|| parts::icon_name(widget));
        let is_telling =
            |class: &&[u8]| !matches!(*class, b"QWidget" | b"QFrame" | b"QGraphicsView");
        let class = (classes(widget).next())
            .filter(|class| is_nameless && role.is_canvas() && is_telling(class));
        place.report(Record {
            handle: widget as usize,
            state,
            names,
            alias: icon.as_ref().map(Name::bytes).or(class).unwrap_or_default(),
            text: text.bytes(),
            ..Record::of(role)
        })
    }
}

/// Whether a label, or a button that `has_text`, is narrower than its text.
unsafe fn is_clipped(widget: Object, has_text: bool) -> bool {
    /// A button asks for at least this width whatever its text, and for this margin around that.
    const PUSH_BUTTON: [c_int; 2] = [80, 12];
    // SAFETY: the widget is live, and each getter is for a class that it has.
    unsafe {
        let needed = classes(widget).find_map(|class| match class {
            b"QLabel" => Some(label_size(widget).0[0])
                .filter(|_| !Name::of(label_text, widget).bytes().is_empty()),
            b"QCheckBox" if has_text => Some(check_box_size(widget).0[0]),
            b"QRadioButton" if has_text => Some(radio_button_size(widget).0[0]),
            b"QPushButton" if has_text => {
                let width =
                    Some(push_button_size(widget).0[0]).filter(|width| *width > PUSH_BUTTON[0]);
                width.map(|width| width - PUSH_BUTTON[1])
            }
            _ => None,
        });
        needed.is_some_and(|needed| needed > geometry(widget).area([0, 0])[2] + 2)
    }
}

/// Each echo mode but the first, `QLineEdit::Normal`, hides the text.
unsafe fn is_masked(widget: Object) -> bool {
    // SAFETY: the widget is live, and each getter is for a class that it has.
    unsafe {
        classes(widget).any(|class| match class {
            b"QLineEdit" => echo_mode(widget) != 0,
            b"QComboBox" => !combo_field(widget).is_null() && is_masked(combo_field(widget)),
            _ => false,
        })
    }
}

fn narrowed(place: Place, Size([width, _]): &Size) -> Place {
    let [left, top, _, bottom] = place.clip;
    place
        .within([left, top, *width, bottom - top])
        .unwrap_or(place)
}

unsafe fn report_tabs(bar: Object, place: Place, origin: [i32; 2]) {
    // SAFETY: the bar is live, and has these tabs.
    unsafe {
        for tab in 0..tab_count(bar) {
            let state = State::default()
                .with(State::DISABLED, !is_tab_enabled(bar, tab))
                .with(State::CHECKED, tab == current_tab(bar));
            let label = Name::from(|result| tab_text(result, bar, tab)).shown();
            let area = tab_area(bar, tab).area(origin);
            place.within(area).map(|place| {
                place.report(Record {
                    state,
                    names: [label.bytes(), b"", b"", b""],
                    ..Record::of(Role::Tab)
                })
            });
        }
    }
}

unsafe fn report_actions(
    menu: Object,
    place: Place,
    origin: [i32; 2],
    area_of: unsafe fn(Object, Object) -> Rectangle,
) {
    // SAFETY: the menu is live, and so are its actions.
    unsafe {
        for &action in Array::from(|result| actions(result, menu)).objects() {
            let role = if is_separator(action) {
                continue;
            } else if !submenu(action).is_null() {
                Role::Menu
            } else if is_action_checkable(action) {
                Role::Check
            } else {
                Role::Item
            };
            let state = State::default()
                .with(State::DISABLED, !is_action_enabled(action))
                .with(State::CHECKED, is_action_checked(action));
            let label = Name::of(action_text, action).shown();
            let alias = Name::of(object_name, action);
            let area = area_of(menu, action).area(origin);
            place.within(area).map(|place| {
                place.report(Record {
                    handle: action as usize,
                    state,
                    names: [label.bytes(), b"", b"", b""],
                    alias: alias.bytes(),
                    ..Record::of(role)
                })
            });
        }
    }
}
