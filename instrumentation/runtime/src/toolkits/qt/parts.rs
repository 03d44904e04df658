//! What no child widget stands for in Qt: custom canvases, the items of scenes, the titles of docks, the
//! arrows of spinners, and what a file chooser asks for.
//!
//! Each function here needs live objects of the classes that it names.

use core::ffi::c_int;
use core::ptr::null_mut;

use pixelfuzz_protocol::widgets::{Chooser, Role, State};

use super::values::{Array, Name, Virtual, is_a};
use super::widget::{geometry, is_enabled_to, window_title};
use crate::loader;
use crate::toolkits::adapter::Place;
use crate::toolkits::library::{Object, toolkit_functions};

/// A `QRectF`, and room for a `QTransform`.
type Bounds = [f64; 4];
type Transform = [f64; 12];

toolkit_functions! {
    fn accept_mode(dialog: Object) -> c_int as "_ZNK11QFileDialog10acceptModeEv";
    fn file_mode(dialog: Object) -> c_int as "_ZNK11QFileDialog8fileModeEv";
    fn dock_contents(dock: Object) -> Object as "_ZNK11QDockWidget6widgetEv";
    fn button_symbols(spinner: Object) -> c_int as "_ZNK16QAbstractSpinBox13buttonSymbolsEv";
    fn icon_of(result: *mut Object, button: Object) as "_ZNK15QAbstractButton4iconEv";
    fn name_of_icon(result: *mut Array, icon: *const Object) as "_ZNK5QIcon4nameEv";
    fn drop_icon(icon: *mut Object) as "_ZN5QIconD1Ev";
    fn scene_items(result: *mut Array, view: Object) as "_ZNK13QGraphicsView5itemsEv";
    fn view_transform(result: *mut Transform, view: Object) as "_ZNK13QGraphicsView17viewportTransformEv";
    fn item_flags(item: Object) -> c_int as "_ZNK13QGraphicsItem5flagsEv";
    fn is_item_visible(item: Object) -> bool as "_ZNK13QGraphicsItem9isVisibleEv";
    fn is_item_selected(item: Object) -> bool as "_ZNK13QGraphicsItem10isSelectedEv";
    fn item_bounds(result: *mut Bounds, item: Object) as "_ZNK13QGraphicsItem17sceneBoundingRectEv";
    fn map_bounds(result: *mut Bounds, transform: *const Transform, bounds: *const Bounds) as "_ZNK10QTransform7mapRectERK6QRectF";
}

/// A scene may have thousands of items, and a gesture on one does what it would on the next.
const MOST_SHAPES: usize = 100;
/// Each of Qt's styles draws the arrows of a spinner at least this wide.
const ARROW_WIDTH: i32 = 14;

/// Whether a widget's class handles clicks, and also paints, with code that is not Qt's.
pub unsafe fn is_custom(widget: Object) -> bool {
    static PRESS: Virtual = Virtual::new(
        "_ZTV7QWidget\0",
        "_ZN7QWidget15mousePressEventEP11QMouseEvent\0",
    );
    // The linker has merged `QWidget`'s empty handlers, so this slot is looked up in a label.
    static PAINT: Virtual =
        Virtual::new("_ZTV6QLabel\0", "_ZN6QLabel10paintEventEP11QPaintEvent\0");
    // SAFETY: the widget is live. All other threads are asleep, so none loads a library.
    unsafe {
        let file = |code: Object| loader::base_of(code as usize);
        let is_own = |handler: &Virtual| file(handler.of(widget)) != file(handler.original());
        // The first test is the cheap one.
        PRESS.of(widget) != PRESS.original() && is_own(&PRESS) && is_own(&PAINT)
    }
}

/// Reports the items of a graphics view that a user can select or move, the topmost first.
pub unsafe fn report_shapes(view: Object, viewport: [i32; 4], place: Place, state: State) {
    const MOVABLE_OR_SELECTABLE: c_int = 1 | 2;
    let (mut transform, mut bounds, mut shown) = (Transform::default(), [0.0; 4], [0.0; 4]);
    // SAFETY: the view is live, and so are its items. There is room for each result.
    unsafe {
        let (Some(place), all) = (
            place.within(viewport),
            Array::from(|result| scene_items(result, view)),
        ) else {
            return;
        };
        view_transform(&raw mut transform, view);
        let takes_mouse = |item: &&Object| {
            item_flags(**item) & MOVABLE_OR_SELECTABLE != 0 && is_item_visible(**item)
        };
        for &item in all.objects().iter().filter(takes_mouse).take(MOST_SHAPES) {
            item_bounds(&raw mut bounds, item);
            map_bounds(&raw mut shown, &raw const transform, &raw const bounds);
            let [x, y, width, height] = shown.map(|number| i32::from(number as i16));
            let area = [
                viewport[0] + x,
                viewport[1] + y,
                width.max(1),
                height.max(1),
            ];
            let state = state.with(State::CHECKED, is_item_selected(item));
            place.report_part(Role::Shape, area, b"shape", state);
        }
    }
}

/// Reports the title bar of a dock that fills `place`, which is all that lies above its contents.
pub unsafe fn report_dock(dock: Object, place: Place) {
    let [left, top, right, _] = place.clip;
    // SAFETY: the dock is live, and so are its contents if it has any.
    unsafe {
        if !dock_contents(dock).is_null() {
            let [_, height, ..] = geometry(dock_contents(dock)).area([0, 0]);
            let state = State::default().with(State::DISABLED, !is_enabled_to(dock, null_mut()));
            let title = Name::of(window_title, dock).shown();
            place.report_part(
                Role::Dock,
                [left, top, right - left, height],
                title.bytes(),
                state,
            );
        }
    }
}

/// Reports the arrows of a spinner that fills `place`.
pub unsafe fn report_arrows(spinner: Object, place: Place, state: State) {
    const NO_BUTTONS: c_int = 2;
    let [_, top, right, bottom] = place.clip;
    let half = (bottom - top) / 2;
    // SAFETY: the spinner is live.
    if unsafe { is_a(spinner, b"QAbstractSpinBox") && button_symbols(spinner) != NO_BUTTONS } {
        for (y, name) in [(top, "up"), (top + half, "down")] {
            let area = [right - ARROW_WIDTH, y, ARROW_WIDTH, half];
            place.report_part(Role::Arrow, area, name.as_bytes(), state);
        }
    }
}

pub unsafe fn icon_name(button: Object) -> Name {
    let mut icon = null_mut();
    // SAFETY: the button is live, and a `QIcon` is one pointer.
    unsafe {
        icon_of(&raw mut icon, button);
        let name = Name::from(|result| name_of_icon(result, &raw const icon));
        drop_icon(&raw mut icon);
        name
    }
}

pub unsafe fn chooser_of_qt(dialog: Object) -> Chooser {
    // SAFETY: the dialog is live.
    match unsafe { (file_mode(dialog), accept_mode(dialog)) } {
        (2 | 4, _) => Chooser::Folder,
        (_, 0) => Chooser::Open,
        _ => Chooser::Save,
    }
}

pub unsafe fn chooser_of_kde(widget: Object) -> Chooser {
    const SAVING: c_int = 2;
    // SAFETY: the widget is live, and the getter has this type. It is not in Qt's own libraries.
    let mode = unsafe {
        let getter = libc::dlsym(
            libc::RTLD_DEFAULT,
            c"_ZNK11KFileWidget13operationModeEv".as_ptr(),
        );
        let getter: Option<unsafe extern "C" fn(Object) -> c_int> = core::mem::transmute(getter);
        getter.map(|getter| getter(widget))
    };
    if mode == Some(SAVING) {
        Chooser::Save
    } else {
        Chooser::Open
    }
}
