//! GTK's accelerators, each reported as in `<Control>q`.

use core::ffi::{c_char, c_int, c_uint};
use core::ptr::null_mut;

use super::glib::{self, Link, Owned};
use super::tree;
use super::v3::Window;
use super::version::Version;
use crate::toolkits::adapter::report_shortcut;
use crate::toolkits::library::{Object, bytes, toolkit_functions};

/// The start of a `GtkAccelKey`: the keysym and the modifiers.
type Key = [c_uint; 2];
type Finder = unsafe extern "C" fn(*const Key, Object, *const KeyFilter) -> c_int;

toolkit_functions! {
    fn g_application_get_default() -> Object;
    fn g_strfreev(strings: *const *const c_char);
    fn g_closure_unref(closure: Object);
    fn gtk_application_list_action_descriptions(application: Object) -> *const *const c_char;
    fn gtk_application_get_accels_for_action(application: Object, action: *const c_char) -> *const *const c_char;
    fn gtk_accelerator_name(keysym: c_uint, modifiers: c_uint) -> *const c_char;
    fn gtk_accel_groups_from_object(window: Object) -> *mut Link;
    fn gtk_accel_group_from_accel_closure(closure: Object) -> Object;
    fn gtk_accel_group_find(group: Object, finder: Finder, filter: *const KeyFilter) -> Object;
    fn gtk_accel_label_get_accel(label: Object, keysym: *mut c_uint, modifiers: *mut c_uint);
}

/// Which keys of a group to report, and under which name.
pub struct KeyFilter<'a> {
    /// Null for all.
    closure: Object,
    name: &'a [u8],
}

/// Reports the keys of the application's actions. GTK must be between two events, on this thread.
pub unsafe fn report_actions() {
    // SAFETY: the application is live, and the lists are ours.
    unsafe {
        let application = g_application_get_default();
        if glib::is_a(application, b"GtkApplication") {
            let actions = gtk_application_list_action_descriptions(application);
            for_each_string(actions, |action| {
                let keys = gtk_application_get_accels_for_action(application, action);
                for_each_string(keys, |key| report_shortcut(bytes(action), bytes(key)));
            });
        }
    }
}

/// Reports the keys of windows and menus in GTK 2 and 3, under the same condition.
pub unsafe fn report_accelerator_groups() {
    // SAFETY: the windows are live, and the list is ours.
    unsafe {
        // Each menu has a window, open or not.
        glib::consume(tree::gtk_window_list_toplevels(), |window| {
            report_labels(window);
            let all = KeyFilter {
                closure: null_mut(),
                name: b"",
            };
            glib::for_each(gtk_accel_groups_from_object(window), |group| {
                gtk_accel_group_find(group, report_if_wanted, &raw const all);
            });
        });
    }
}

/// Visits and frees a vector of strings, or null.
unsafe fn for_each_string(strings: *const *const c_char, visit: impl FnMut(*const c_char)) {
    // SAFETY: null ends the vector, which is ours.
    unsafe {
        if !strings.is_null() {
            let all = (0..).map(|index| *strings.add(index));
            all.take_while(|text| !text.is_null()).for_each(visit);
            g_strfreev(strings);
        }
    }
}

/// The label of a menu item shows its key, and so ties it to a name.
unsafe fn report_labels(widget: Object) {
    // SAFETY: the widget is live. The property is a closure or null, of which we get a reference.
    unsafe {
        if !glib::is_a(widget, b"GtkAccelLabel") {
            return Window::for_each_child(widget, &mut |child| report_labels(child));
        }
        let (name, mut key) = (tree::label_of::<Window>(widget), Key::default());
        gtk_accel_label_get_accel(widget, &raw mut key[0], &raw mut key[1]);
        report_key(name, key);

        let closure = glib::property(widget, c"accel-closure");
        if !closure.is_null() {
            let group = gtk_accel_group_from_accel_closure(closure);
            if !group.is_null() {
                gtk_accel_group_find(group, report_if_wanted, &KeyFilter { closure, name });
            }
            g_closure_unref(closure);
        }
    }
}

/// Returns 0, so that GTK goes on to the next key.
unsafe extern "C" fn report_if_wanted(
    key: *const Key,
    closure: Object,
    filter: *const KeyFilter,
) -> c_int {
    // SAFETY: GTK passes a key, and the filter that it was given.
    unsafe {
        if [null_mut(), closure].contains(&(*filter).closure) {
            report_key((*filter).name, *key);
        }
    }
    0
}

fn report_key(name: &[u8], [keysym, modifiers]: Key) {
    if keysym != 0 {
        // SAFETY: any numbers will do, and the result is ours.
        let key = Owned(unsafe { gtk_accelerator_name(keysym, modifiers) });
        report_shortcut(name, key.bytes());
    }
}
