//! Reading the components of Swing's windows.

use pixelfuzz_protocol::widgets::{Chooser, Record, Role, State};

use super::cells::{self, NAME_BYTES, area_of};
use super::members::{
    ABSTRACT_BUTTON, CANVAS, CHECK_ITEM, CHOOSER, COMBO, ITEM, LABEL, LIST, MENU, PASSWORD, POPUP,
    RADIO, RADIO_ITEM, SCROLL_BAR, SLIDER, SPINNER, TABLE, TEXT, TOGGLE, TOOLTIP, TREE,
};
use crate::java::jni::{self, Class, Kept, Ref};
use crate::toolkits::adapter::Place;
use crate::toolkits::library::Object;

const TEXT_BYTES: usize = Record::LONGEST_TEXT as usize;
/// What takes the mouse and is no larger than this is a button of the program's own making.
const LARGEST_BUTTON: i32 = 64;
const SAVE_DIALOG: i32 = 1;

/// A class comes before those that it extends.
static ROLES: [(&Class, Role); 17] = [
    (&LABEL, Role::Label),
    (&MENU, Role::Menu),
    (&CHECK_ITEM, Role::Check),
    (&RADIO_ITEM, Role::Radio),
    (&ITEM, Role::Item),
    (&RADIO, Role::Radio),
    (&TOGGLE, Role::Check),
    (&ABSTRACT_BUTTON, Role::Button),
    (&TEXT, Role::Field),
    (&COMBO, Role::Combo),
    (&SPINNER, Role::Spinner),
    (&SLIDER, Role::Slider),
    (&SCROLL_BAR, Role::Slider),
    (&LIST, Role::List),
    (&TABLE, Role::List),
    (&TREE, Role::List),
    (&CANVAS, Role::Canvas),
];

/// A widget's handle is its place here, from 1. Reading the same screen again gives the same handles.
static WIDGETS: [Kept; 2048] = [const { Kept::none() }; 2048];

/// The component for a handle, or for the object of an entry that has been visited during this event.
pub unsafe fn widget_of(object: Object) -> Ref {
    let kept = WIDGETS.get((object as usize).wrapping_sub(1));
    // SAFETY: no reference has so low an address, and the caller vouches for any other.
    kept.map_or_else(|| unsafe { Ref::from_object(object) }, Kept::get)
}

/// Whether an object's class is the program's, and not one of Java's library.
pub fn is_of_program(object: Ref) -> bool {
    !object.class().loader().is_null()
}

struct Reader {
    /// The innermost menu or list that is open, which blocks all else.
    popup: Ref,
    labelled_by: Ref,
    count: usize,
    has_tooltip: bool,
}

pub fn report(with_rows: bool) {
    let mut open = Ref::menu_manager().open_path().members();
    let popup = open.rfind(|one| one.is_a(&POPUP) && one.is_showing());
    let mut reader = Reader {
        popup: popup.unwrap_or(Ref::NULL),
        labelled_by: jni::string(c"labeledBy"),
        count: 0,
        has_tooltip: false,
    };
    for window in Ref::windows().members().filter(|one| one.is_showing()) {
        let mut place = Place::in_window(window.peer().x_window() as usize, with_rows);
        place.is_blocked = window.is_blocked() || popup.is_some();
        let (insets, before) = (window.insets(), reader.count);
        reader.has_tooltip = false;
        for child in window.children().members() {
            // The X window begins inside the frame that a window manager draws.
            reader.visit(child, place.below(), [-insets.left(), -insets.top()]);
        }
        let title = window.frame_title().or(|| window.dialog_title());
        place.report(Record {
            state: State::default().with(
                State::DISABLED,
                reader.has_tooltip && reader.count == before,
            ),
            names: [&title.text::<NAME_BYTES>(), b"", b"", b""],
            ..Record::of(Role::Window)
        });
    }
}

fn role_of(component: Ref) -> Option<Role> {
    let known = ROLES.iter().find(|(class, _)| component.is_a(class));
    match known.map(|(_, role)| *role) {
        Some(Role::Field) if !component.is_editable() && !component.is_a(&PASSWORD) => {
            Some(Role::Label)
        }
        None if component
            .children()
            .members()
            .all(|child| !child.is_visible()) =>
        {
            let mut listeners = component.mouse_listeners().members();
            let is_small =
                component.bounds().width().max(component.bounds().height()) <= LARGEST_BUTTON;
            listeners.any(is_of_program).then_some(if is_small {
                Role::Button
            } else {
                Role::Canvas
            })
        }
        role => role,
    }
}

/// The component that holds the text of a widget.
fn field_of(widget: Ref) -> Ref {
    let of_spinner = widget.spinner_editor().children().members().next();
    let of_combo = || {
        widget
            .has_editor()
            .then(|| widget.combo_editor().editor_field())
    };
    of_spinner.or_else(of_combo).unwrap_or(widget)
}

fn text_of(field: Ref) -> Ref {
    let document = field.document();
    let typed = document.part(0, document.length().min(TEXT_BYTES as i32));
    typed.or(|| field.label_text()).or(|| match field.chosen() {
        index @ 0.. => cells::line_text(field.combo_ui().combo_list(), index),
        _ => Ref::NULL,
    })
}

impl Reader {
    fn visit(&mut self, component: Ref, outer: Place, origin: [i32; 2]) {
        let area = area_of(component.bounds(), origin);
        let Some(mut place) = outer.within(area).filter(|_| component.is_visible()) else {
            return;
        };
        let corner = [area[0], area[1]];
        place.is_blocked &= !component.is(self.popup);
        match role_of(component) {
            _ if component.is_a(&TOOLTIP) => self.has_tooltip = true,
            Some(role) => {
                let inside = self.report_control(component, role, place);
                match role {
                    Role::List if place.with_rows => cells::report(component, inside, corner),
                    Role::Spinner if place.with_rows => report_arrows(component, inside, corner),
                    _ => {}
                }
            }
            None => {
                if component.is_a(&CHOOSER) {
                    place.report_chooser(match component.chooser_type() {
                        _ if !component.takes_files() => Chooser::Folder,
                        SAVE_DIALOG => Chooser::Save,
                        _ => Chooser::Open,
                    });
                }
                cells::report_tabs(component, place, corner);
                for child in component.children().members() {
                    self.visit(child, place, corner);
                }
            }
        }
    }

    /// Its buffers are not to be part of each frame of the recursion.
    #[inline(never)]
    fn report_control(&mut self, widget: Ref, role: Role, place: Place) -> Place {
        self.count += 1;
        let kept = WIDGETS
            .get(self.count - 1)
            .inspect(|kept| kept.remember(widget));
        let (field, is_label) = (field_of(widget), role == Role::Label);
        let is_masked = field.is_a(&PASSWORD);
        let flags = [
            (State::DISABLED, !is_label && !widget.is_enabled()),
            (State::CHECKED, role != Role::Menu && widget.is_selected()),
            (State::FOCUSED, field.has_focus()),
            (State::DEFAULT, widget.is_default()),
            (State::MASKED, is_masked),
        ];
        let caption = widget
            .button_text()
            .or(|| widget.property(self.labelled_by).label_text());
        let names = [
            caption,
            widget.accessible().accessible_name(),
            widget.tooltip(),
            widget.name(),
        ];
        let names = names.map(Ref::text::<NAME_BYTES>);
        let alias = match role {
            _ if is_label || names.iter().any(|name| !name.is_empty()) => Ref::NULL,
            _ if is_of_program(widget) => widget.command().or(|| widget.class().simple_name()),
            _ => widget.command(),
        };
        let first = names[0].trim_ascii_end();
        place.report(Record {
            handle: kept.map_or(0, |_| self.count),
            state: (flags.into_iter()).fold(State::default(), |state, (flag, holds)| {
                state.with(flag, holds)
            }),
            names: [
                first
                    .strip_suffix(b":")
                    .filter(|_| role != Role::Item)
                    .unwrap_or(first),
                &names[1],
                &names[2],
                &names[3],
            ],
            alias: &alias.text::<NAME_BYTES>(),
            text: &(if is_masked { Ref::NULL } else { text_of(field) }).text::<TEXT_BYTES>(),
            ..Record::of(role)
        })
    }
}

fn report_arrows(spinner: Ref, place: Place, corner: [i32; 2]) {
    for child in spinner.children().members() {
        let name: &[u8] = match &*child.name().text::<32>() {
            b"Spinner.nextButton" => b"up",
            b"Spinner.previousButton" => b"down",
            _ => continue,
        };
        let state = State::default().with(State::DISABLED, !child.is_enabled());
        place.report_part(Role::Arrow, area_of(child.bounds(), corner), name, state);
    }
}
