//! The items of Qt Quick's windows.
//!
//! Each function here needs live objects.

use core::ffi::CStr;

use pixelfuzz_protocol::widgets::{Record, Role, State};

use super::{controls, is_set, items_library, text};
use crate::foreign::foreign_functions;
use crate::toolkits::adapter::Place;
use crate::toolkits::library::{Object, toolkit_functions};
use crate::toolkits::qt::values::{Array, Document, Name, children, classes, is_a, parent};
use crate::toolkits::qt::window::identify;

/// A `QRectF`.
type Bounds = [f64; 4];

toolkit_functions! {
    fn windows(result: *mut Array) as "_ZN15QGuiApplication15topLevelWindowsEv";
    fn is_window_visible(window: Object) -> bool as "_ZNK7QWindow9isVisibleEv";
}

foreign_functions! {
    in items_library();
    fn root_item(window: Object) -> Object as "_ZNK12QQuickWindow11contentItemEv";
    fn parent_item(item: Object) -> Object as "_ZNK10QQuickItem10parentItemEv";
    fn child_items(result: *mut Array, item: Object) as "_ZNK10QQuickItem10childItemsEv";
    fn is_visible(item: Object) -> bool as "_ZNK10QQuickItem9isVisibleEv";
    fn is_enabled(item: Object) -> bool as "_ZNK10QQuickItem9isEnabledEv";
    fn has_focus(item: Object) -> bool as "_ZNK10QQuickItem14hasActiveFocusEv";
    fn opacity(item: Object) -> f64 as "_ZNK10QQuickItem7opacityEv";
    fn clips(item: Object) -> bool as "_ZNK10QQuickItem4clipEv";
    fn width(item: Object) -> f64 as "_ZNK10QQuickItem5widthEv";
    fn height(item: Object) -> f64 as "_ZNK10QQuickItem6heightEv";
    fn mouse_buttons(item: Object) -> u32 as "_ZNK10QQuickItem20acceptedMouseButtonsEv";
    fn map_to_scene(result: *mut Bounds, item: Object, bounds: *const Bounds) as "_ZNK10QQuickItem14mapRectToSceneERK6QRectF";
    fn context_5(object: Object) -> Object as "_ZN5QtQml10qmlContextEPK7QObject";
    fn context_6(object: Object) -> Object as "_Z10qmlContextPK7QObject";
    fn id_5(result: *mut Array, context: Object, object: Object) as "_ZNK11QQmlContext13nameForObjectEP7QObject";
    fn id_6(result: *mut Array, context: Object, object: Object) as "_ZNK11QQmlContext13nameForObjectEPK7QObject";
}

/// A mouse area that is higher than this is something to draw on, and no button.
const HIGHEST_BUTTON: f64 = 120.0;
/// How far below a mouse area's parent its caption is looked for.
const DEEPEST_CAPTION: u8 = 3;

pub unsafe fn report_widgets() {
    // SAFETY: the list's windows are live.
    unsafe {
        for &window in Array::from(|result| windows(result)).objects() {
            if is_window_visible(window)
                && is_a(window, b"QQuickWindow")
                && let Some((id, state)) = identify(window)
            {
                let title: Name = text(window, c"title");
                let place = Place::in_window(id, false).report(Record {
                    state,
                    names: [title.bytes(), b"", b"", b""],
                    ..Record::of(Role::Window)
                });
                let root = root_item(window);
                let area = [0, 0, width(root) as i32, height(root) as i32];
                report_layers(root, place.within(area).unwrap_or(place));
            }
        }
    }
}

/// Menus and dialogs are items in an overlay of their window, the latest last.
unsafe fn report_layers(root: Object, mut place: Place) {
    // SAFETY: the items are live, and the parent of a popup's item is the popup.
    unsafe {
        let layers = Array::from(|result| child_items(result, root));
        let overlay = layers
            .objects()
            .iter()
            .find(|one| is_a(**one, b"QQuickOverlay"));
        let popups = Array::from(|result| _ = overlay.map(|one| child_items(result, *one)));
        let popup_of = |item: &Object| {
            Some(parent(*item)).filter(|_| is_a(*item, b"QQuickPopupItem") && is_visible(*item))
        };
        let takes_all_input = |popup: Object| {
            let is_list = !parent(popup).is_null() && is_a(parent(popup), b"QQuickComboBox");
            is_set(popup, c"modal") || is_a(popup, b"QQuickMenu") || is_list
        };
        let mut all = popups.objects().iter();
        let top = all.rposition(|item| popup_of(item).is_some_and(takes_all_input));
        place.is_blocked = top.is_some();
        for layer in layers.objects().iter().filter(|one| Some(*one) != overlay) {
            visit(*layer, place, false);
        }
        for (index, item) in popups.objects().iter().enumerate() {
            place.is_blocked = top.is_some_and(|top| index < top);
            if !popup_of(item).is_some_and(|popup| is_a(popup, b"QQuickToolTip")) {
                visit(*item, place, false);
            }
        }
    }
}

unsafe fn role_of(item: Object, is_in_list: bool) -> Option<Role> {
    // SAFETY: the item is live.
    unsafe {
        let checkable_or = |role| {
            if is_set(item, c"checkable") {
                Role::Check
            } else {
                role
            }
        };
        classes(item).find_map(|class| {
            Some(match class {
                b"QQuickMenuBarItem" => Role::Menu,
                b"QQuickMenuItem" if !controls::menu_of(item).is_null() => Role::Menu,
                b"QQuickMenuItem" => checkable_or(Role::Item),
                b"QQuickTabButton" => Role::Tab,
                b"QQuickRadioButton" | b"QQuickRadioDelegate" => Role::Radio,
                b"QQuickItemDelegate" => checkable_or(Role::Row),
                b"QQuickAbstractButton" => checkable_or(Role::Button),
                b"QQuickSpinBox" => Role::Spinner,
                b"QQuickComboBox" => Role::Combo,
                b"QQuickTextInput" | b"QQuickTextEdit" if !is_set(item, c"readOnly") => Role::Field,
                b"QQuickTextInput" | b"QQuickTextEdit" | b"QQuickText" => Role::Label,
                b"QQuickSlider" | b"QQuickRangeSlider" | b"QQuickDial" | b"QQuickScrollBar" => {
                    Role::Slider
                }
                // Menus, bars and pages lay their children out with a view that is no list to a user.
                b"QQuickItemView" | b"QQuickTableView" if !is_layout(item) => Role::List,
                b"QQuickCanvasItem" | b"QQuickPaintedItem" | b"QQuickFramebufferObject" => {
                    Role::Canvas
                }
                b"QQuickMouseArea" if mouse_buttons(item) == 0 => return None,
                b"QQuickMouseArea" if height(item) > HIGHEST_BUTTON => Role::Canvas,
                b"QQuickMouseArea" if is_in_list => Role::Row,
                b"QQuickMouseArea" => Role::Button,
                _ => return None,
            })
        })
    }
}

unsafe fn is_layout(view: Object) -> bool {
    // SAFETY: the view is live, and so is its parent if it has one.
    unsafe {
        let is_container =
            |owner: Object| is_a(owner, b"QQuickContainer") || is_a(owner, b"QQuickMenu");
        [parent_item(view), parent(view)]
            .into_iter()
            .any(|one| !one.is_null() && is_container(one))
    }
}

unsafe fn visit(item: Object, mut place: Place, is_in_list: bool) {
    // SAFETY: the item is live, and so are its children. There is room for the result.
    unsafe {
        if !is_visible(item) || opacity(item) <= 0.0 {
            return;
        }
        let (own, mut bounds) = ([0.0, 0.0, width(item), height(item)], Bounds::default());
        map_to_scene(&raw mut bounds, item, &raw const own);
        let shown = place.within(bounds.map(|number| i32::from(number as i16)));
        let role = role_of(item, is_in_list);
        if let Some((role, shown)) = role.zip(shown) {
            let inside = report(item, shown, role);
            if role == Role::List {
                place = inside;
            }
        }
        let has_parts = matches!(
            role,
            None | Some(Role::List | Role::Canvas | Role::Row | Role::Label)
        ) || is_a(item, b"QQuickMouseArea");
        let is_cut = clips(item) || role == Some(Role::List);
        if !has_parts || (is_cut && shown.is_none()) {
            return;
        }
        place.clip = shown.filter(|_| is_cut).unwrap_or(place).clip;
        for &child in Array::from(|result| child_items(result, item)).objects() {
            visit(child, place, is_in_list || role == Some(Role::List));
        }
    }
}

/// The first text that shows in an item.
unsafe fn caption(item: Object, depth: u8) -> Option<Name> {
    // SAFETY: the item is null or live, and so are its children.
    unsafe {
        if item.is_null() || !is_visible(item) || depth > DEEPEST_CAPTION {
            return None;
        }
        if is_a(item, b"QQuickText") {
            return Some(text(item, c"text")).filter(|one: &Name| !one.bytes().is_empty());
        }
        let all = Array::from(|result| child_items(result, item));
        all.objects()
            .iter()
            .find_map(|child| caption(*child, depth + 1))
    }
}

/// A property of what is attached to an item, as `Accessible.name` is.
unsafe fn attached(item: Object, class: &[u8], name: &CStr) -> Name {
    // SAFETY: the item is live, and so are its children.
    unsafe {
        children(item)
            .find(|one| is_a(*one, class))
            .map_or(Name::EMPTY, |one| text(one, name))
    }
}

unsafe fn report(item: Object, place: Place, role: Role) -> Place {
    // SAFETY: the item is live. Each version has one getter of each pair.
    unsafe {
        // Each echo mode but the first, `TextInput.Normal`, hides the text.
        let is_masked = matches!(role, Role::Field | Role::Label) && is_set(item, c"echoMode");
        let is_button = is_a(item, b"QQuickAbstractButton");
        let is_chosen = || {
            is_set(
                item,
                if role == Role::Row {
                    c"highlighted"
                } else {
                    c"checked"
                },
            )
        };
        let state = State::default()
            .with(State::DISABLED, !is_enabled(item))
            .with(State::FOCUSED, has_focus(item))
            .with(State::MASKED, is_masked)
            .with(State::CHECKED, is_button && is_chosen());
        let mut label = match role {
            Role::Field => text(item, c"placeholderText"),
            _ if is_button => text(item, c"text").shown(),
            _ => Name::EMPTY,
        };
        if label.bytes().is_empty() && matches!(role, Role::Button | Role::Row) {
            let beside = || caption(parent_item(item), 0).filter(|_| !is_button);
            label = caption(item, 0).or_else(beside).unwrap_or(label);
        }
        let contents: Document = match role {
            Role::Field | Role::Label if !is_masked => text(item, c"text"),
            Role::Spinner | Role::Combo => text(item, c"displayText"),
            _ => Document::EMPTY,
        };
        let context = context_5(item).max(context_6(item));
        let id = Name::from(|result| {
            if !context.is_null() && !is_button {
                id_6(result, context, item);
                id_5(result, context, item);
            }
        });
        let accessible = attached(item, b"QQuickAccessibleAttached", c"name");
        let (tip, name) = (
            attached(item, b"QQuickToolTipAttached", c"text"),
            text(item, c"objectName"),
        );
        let opens = if role == Role::Menu {
            controls::menu_of(item)
        } else {
            item
        };
        place.report(Record {
            handle: opens as usize,
            state,
            names: [&label, &accessible, &tip, &name].map(Name::bytes),
            alias: id.bytes(),
            text: contents.bytes(),
            ..Record::of(role)
        })
    }
}
