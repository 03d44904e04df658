//! The entries of GTK's menus, popover menus and drop-down lists, and picking one without showing them.
//!
//! Each function here needs live widgets.

use core::ffi::{c_char, c_int, c_uint};
use core::ptr::null_mut;

use super::cells;
use super::glib::{self, Owned, g_object_ref, g_object_unref};
use super::input::{self, POINTER_SIGNALS};
use super::tree::{self, gtk_widget_get_visible};
use super::version::{Version, gtk_widget_get_parent, gtk_widget_is_sensitive};
use crate::toolkits::adapter::Entry;
use crate::toolkits::library::{Object, bytes, toolkit_functions};

toolkit_functions! {
    fn gtk_widget_show(widget: Object);
    fn gtk_widget_set_mapped(widget: Object, is_mapped: c_int);
    fn gtk_widget_hide(widget: Object);
    fn gtk_menu_button_get_popup(button: Object) -> Object;
    fn gtk_menu_button_get_popover(button: Object) -> Object;
    fn gtk_stack_get_child_by_name(stack: Object, name: *const c_char) -> Object;
    fn gtk_stack_get_visible_child(stack: Object) -> Object;
    fn gtk_combo_box_get_model(combo: Object) -> Object;
    fn gtk_combo_box_get_row_separator_func(combo: Object) -> Object;
    fn gtk_combo_box_set_active(combo: Object, index: c_int);
    fn gtk_drop_down_get_model(list: Object) -> Object;
    fn gtk_drop_down_set_selected(list: Object, index: c_uint);
    fn gtk_string_object_get_string(item: Object) -> *const c_char;
    fn g_list_model_get_item(model: Object, index: c_uint) -> Object;
}

/// `GTK_BUTTON_ROLE_TITLE`.
const TITLE_ROLE: usize = 3;

/// The menu, the popover or the page of a popover that a widget opens, or null.
unsafe fn submenu<V: Version>(opener: Object) -> Object {
    // SAFETY: the opener is live, and each getter is for a class that it has.
    unsafe {
        let mut menu = null_mut();
        if glib::is_a(opener, b"GtkMenuItem") {
            menu = tree::gtk_menu_item_get_submenu(opener);
        } else if glib::is_a(opener, b"GtkMenuButton") {
            menu = gtk_menu_button_get_popup(opener).max(gtk_menu_button_get_popover(opener));
        } else if V::IS_GTK_4 {
            V::for_each_child(opener, &mut |child| {
                if glib::is_a(child, b"GtkPopover") {
                    menu = child;
                }
            });
        }
        if menu.is_null() && glib::is_a(opener, b"GtkModelButton") {
            let page = Owned(glib::property(opener, c"menu-name").cast());
            let parent = |widget: &Object| {
                Some(gtk_widget_get_parent(*widget)).filter(|parent| !parent.is_null())
            };
            let mut ancestors = core::iter::successors(Some(opener), parent);
            if !page.0.is_null()
                && let Some(stack) = ancestors.find(|one| glib::is_a(*one, b"GtkStack"))
            {
                menu = gtk_stack_get_child_by_name(stack, page.0);
            }
        }
        menu
    }
}

pub unsafe fn visit_entries<V: Version>(opener: Object, visit: &mut dyn FnMut(Entry) -> bool) {
    let mut visit_choice = |index: c_int, label: &[u8]| {
        visit(Entry {
            object: index as usize as Object,
            label,
            is_enabled: true,
            has_submenu: false,
        })
    };
    // SAFETY: the opener is live, and each getter is for a class that it has. Each item is ours.
    unsafe {
        if glib::is_a(opener, b"GtkComboBox") {
            let model = Some(gtk_combo_box_get_model(opener)).filter(|model| !model.is_null());
            let mut texts = (0..).map_while(|at| Some((at, cells::nth_text(model?, at)?)));
            texts.all(|(index, text)| visit_choice(index, text.bytes()));
        } else if glib::is_a(opener, b"GtkDropDown") {
            let model = gtk_drop_down_get_model(opener);
            for index in (0..).take_while(|_| !model.is_null()) {
                let item = g_list_model_get_item(model, index);
                let goes_on = glib::is_a(item, b"GtkStringObject")
                    && visit_choice(index as c_int, bytes(gtk_string_object_get_string(item)));
                if !item.is_null() {
                    g_object_unref(item);
                }
                if !goes_on {
                    break;
                }
            }
        } else {
            visit_items::<V>(submenu::<V>(opener), visit);
        }
    }
}

/// Visits the items in a container, or in null. Returns whether to go on.
unsafe fn visit_items<V: Version>(container: Object, visit: &mut dyn FnMut(Entry) -> bool) -> bool {
    // SAFETY: the container is live, and so are its children. Each getter is for a class that they have.
    unsafe {
        if glib::is_a(container, b"GtkStack") {
            let main = gtk_stack_get_child_by_name(container, c"main".as_ptr());
            let page = Some(main).filter(|main| !main.is_null());
            let page = page.unwrap_or_else(|| gtk_stack_get_visible_child(container));
            return visit_items::<V>(page, visit);
        }
        let mut goes_on = !container.is_null();
        if !goes_on {
            return true;
        }
        V::for_each_child(container, &mut |child| {
            if !goes_on || gtk_widget_get_visible(child) == 0 {
                return;
            }
            let is_button = glib::is_a(child, b"GtkModelButton");
            if !is_button && !glib::is_a(child, b"GtkMenuItem") {
                goes_on = visit_items::<V>(child, visit);
            } else if !(is_button && leads_back::<V>(child)) {
                goes_on = visit(Entry {
                    object: child,
                    label: tree::label_of::<V>(child),
                    is_enabled: gtk_widget_is_sensitive(child) != 0,
                    has_submenu: !submenu::<V>(child).is_null(),
                });
            }
        });
        goes_on
    }
}

/// Whether a model button is the title of a page, which leads back to the page before.
unsafe fn leads_back<V: Version>(button: Object) -> bool {
    // SAFETY: the button is live, and has the property in this version.
    unsafe {
        if V::IS_GTK_4 {
            glib::property(button, c"role") as usize == TITLE_ROLE
        } else {
            !glib::property(button, c"inverted").is_null()
        }
    }
}

pub unsafe fn can_open<V: Version>(opener: Object) -> bool {
    // SAFETY: the opener is live, and so is its menu. Each getter is for a class that it has.
    unsafe {
        // The entries of a menu that is not showing are not mapped.
        let is_on_screen = tree::gtk_widget_get_mapped(opener) != 0;
        if (is_on_screen && !input::is_reachable(opener))
            || glib::has_handler(opener, &POINTER_SIGNALS)
        {
            return false;
        }
        if glib::is_a(opener, b"GtkComboBox") {
            return gtk_combo_box_get_row_separator_func(opener).is_null();
        }
        let menu = submenu::<V>(opener);
        // GTK 4 itself listens to the mapping of each popover menu.
        V::IS_GTK_4 || !glib::is_a(menu, b"GtkMenu") || !glib::has_handler(menu, &[c"map"])
    }
}

/// Emits `select` for the application's handlers. GTK's own, which comes first, would pop the
/// submenu up unless that were mapped already. So it passes for mapped until the hooks run.
unsafe fn select(item: Object, menu: Object) {
    unsafe extern "C" fn unmap(_: *const u32, _: u32, _: *const [Object; 3], menu: usize) -> c_int {
        // SAFETY: the item still holds its menu, since no handler of the application's has run.
        unsafe { gtk_widget_set_mapped(menu as Object, 0) };
        0
    }
    // SAFETY: both are live, and the hook removes itself during the emission.
    unsafe {
        gtk_widget_set_mapped(menu, 1);
        let signal = glib::g_signal_lookup(c"select".as_ptr(), glib::type_of(item));
        glib::g_signal_add_emission_hook(signal, 0, unmap, menu as usize, 0);
        glib::emit(item, c"select");
    }
}

/// Applications prepare a menu when its item is selected or activated, or when it is shown. Showing maps no
/// window, since the menu's own stays hidden.
pub unsafe fn set_open<V: Version>(opener: Object, is_open: bool) {
    // SAFETY: the opener is live, and our reference keeps it so through the handlers.
    unsafe {
        g_object_ref(opener);
        if is_open && (glib::is_a(opener, b"GtkComboBox") || glib::is_a(opener, b"GtkMenuButton")) {
            input::focus_on_click(opener);
        } else if glib::is_a(opener, b"GtkMenuItem") {
            match (
                is_open,
                glib::has_handler(opener, &[c"select", c"deselect"]),
            ) {
                (true, true) => select(opener, submenu::<V>(opener)),
                (false, true) => glib::emit(opener, c"deselect"),
                _ => {}
            }
            if is_open {
                input::gtk_widget_activate(opener);
            }
        }
        let menu = submenu::<V>(opener);
        if glib::is_a(menu, b"GtkMenu") {
            // A menu may have been marked as visible long before it opens.
            gtk_widget_hide(menu);
            if is_open {
                gtk_widget_show(menu);
            }
        }
        g_object_unref(opener);
    }
}

pub unsafe fn activate(opener: Object, entry: Object) {
    // SAFETY: the opener is live, and the entry is what `visit_entries` has made for it.
    unsafe {
        if glib::is_a(opener, b"GtkComboBox") {
            gtk_combo_box_set_active(opener, entry as c_int);
        } else if glib::is_a(opener, b"GtkDropDown") {
            gtk_drop_down_set_selected(opener, entry as c_uint);
        } else if glib::is_a(entry, b"GtkModelButton") {
            glib::emit(entry, c"clicked");
        } else {
            input::gtk_widget_activate(entry);
        }
    }
}
