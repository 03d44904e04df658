//! The cells of Qt's lists, trees and tables, which are drawn from a model.
//!
//! Each function here needs live objects.

use core::ffi::c_int;
use core::mem::transmute;

use pixelfuzz_protocol::widgets::{Role, State};

use super::values::{Array, Name, Rectangle, Virtual};
use crate::toolkits::adapter::Place;
use crate::toolkits::library::{Object, toolkit_functions};

/// A `QModelIndex`, which is valid if it has a model.
#[repr(C)]
pub struct Index {
    position: [c_int; 2],
    data: usize,
    model: Object,
}

/// Room for a `QVariant`.
type Variant = [usize; 4];

toolkit_functions! {
    fn viewport(view: Object) -> Object as "_ZNK19QAbstractScrollArea8viewportEv";
    fn variant_text(result: *mut Array, variant: *const Variant) as "_ZNK8QVariant8toStringEv";
    fn drop_variant(variant: *mut Variant) as "_ZN8QVariantD1Ev";
}

const VIEW: &str = "_ZTV9QListView\0";
const MODEL: &str = "_ZTV16QStringListModel\0";
static INDEX_AT: Virtual = Virtual::new(VIEW, "_ZNK9QListView7indexAtERK6QPoint\0");
static AREA_OF: Virtual = Virtual::new(VIEW, "_ZNK9QListView10visualRectERK11QModelIndex\0");
static INDEX: Virtual = Virtual::new(MODEL, "_ZNK18QAbstractListModel5indexEiiRK11QModelIndex\0");
static DATA: Virtual = Virtual::new(MODEL, "_ZNK16QStringListModel4dataERK11QModelIndexi\0");
static FLAGS: Virtual = Virtual::new(MODEL, "_ZNK16QStringListModel5flagsERK11QModelIndex\0");

/// The distance in pixels at which cells are looked for where there is none.
const STRIDE: i32 = 12;

pub unsafe fn is_selectable(model: Object, [row, column]: [c_int; 2], parent: &Index) -> bool {
    const SELECTABLE_AND_ENABLED: c_int = 1 | 32;
    // SAFETY: the model is live, and its functions have these types.
    unsafe {
        let index: Option<unsafe extern "C" fn(Object, c_int, c_int, &Index) -> Index> =
            transmute(INDEX.of(model));
        let flags: Option<unsafe extern "C" fn(Object, &Index) -> c_int> =
            transmute(FLAGS.of(model));
        index.zip(flags).is_some_and(|(index, flags)| {
            flags(model, &index(model, row, column, parent)) & SELECTABLE_AND_ENABLED
                == SELECTABLE_AND_ENABLED
        })
    }
}

unsafe fn text(index: &Index) -> Name {
    const DISPLAY_ROLE: c_int = 0;
    let mut variant = Variant::default();
    // SAFETY: the index is valid, and its model's function has this type and constructs the variant.
    unsafe {
        let data: Option<unsafe extern "C" fn(*mut Variant, Object, &Index, c_int)> =
            transmute(DATA.of(index.model));
        let Some(data) = data else {
            return Name::EMPTY;
        };
        data(&raw mut variant, index.model, index, DISPLAY_ROLE);
        let text = Name::from(|result| variant_text(result, &raw const variant));
        drop_variant(&raw mut variant);
        text
    }
}

/// Reports the texts that show in a view, whose viewport has this area in its window. The view is
/// asked what is at each point, which works for every layout and costs nothing for hidden rows.
pub unsafe fn report_rows(view: Object, viewport: [i32; 4], place: Place, state: State) {
    let [left, top, ..] = viewport;
    // SAFETY: the view is live, and its functions have these types.
    unsafe {
        let index_at: Option<unsafe extern "C" fn(Object, &[c_int; 2]) -> Index> =
            transmute(INDEX_AT.of(view));
        let area_of: Option<unsafe extern "C" fn(Object, &Index) -> Rectangle> =
            transmute(AREA_OF.of(view));
        let (Some(place), Some(index_at), Some(area_of)) =
            (place.within(viewport), index_at, area_of)
        else {
            return;
        };
        let (mut y, mut last_y) = (place.clip[1], i32::MIN);
        while y < place.clip[3] {
            let (mut x, mut next_y) = (place.clip[0], None::<i32>);
            while x < place.clip[2] {
                let index = index_at(view, &[x - left, y - top]);
                x += STRIDE;
                if !index.model.is_null() {
                    let area @ [cell_x, cell_y, width, height] =
                        area_of(view, &index).area([left, top]);
                    // A taller cell has been met in the line before.
                    if cell_y > last_y {
                        place.report_part(Role::Cell, area, text(&index).bytes(), state);
                    }
                    // A table has a line between its cells.
                    let below = cell_y + height + 1;
                    next_y = Some(next_y.map_or(below, |other| other.min(below)));
                    x = (x - STRIDE + 1).max(cell_x + width + 1);
                }
            }
            (last_y, y) = (y, next_y.map_or(y + STRIDE, |next| next.max(y + 1)));
        }
    }
}
