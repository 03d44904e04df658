//! GTK's accelerators, each reported as in `<Control>q`.

use core::ffi::{c_char, c_int, c_uint};
use core::ptr::{null, null_mut};
use core::sync::atomic::AtomicPtr;

use pixelfuzz_protocol::widgets::{Record, Role, Toolkit};

use super::glib::{self, Link, Owned, bytes};
use super::gtk::{self, Version};
use super::gtk_3::Gtk3;
use super::{Object, symbol, toolkit_functions};

/// The start of a `GtkAccelKey`: the keysym and the modifiers.
type Key = [c_uint; 2];
type Finder = unsafe extern "C" fn(*const Key, Object, *const Search) -> c_int;

toolkit_functions! {
    fn g_application_get_default() -> Object;
    fn g_strfreev(strings: *const *const c_char);
    fn g_closure_unref(closure: Object);
    fn gtk_application_list_action_descriptions(application: Object) -> *const *const c_char;
    fn gtk_application_get_accels_for_action(application: Object, action: *const c_char) -> *const *const c_char;
    fn gtk_accelerator_name(keysym: c_uint, modifiers: c_uint) -> *const c_char;
    fn gtk_accel_groups_from_object(window: Object) -> *mut Link;
    fn gtk_accel_group_from_accel_closure(closure: Object) -> Object;
    fn gtk_accel_group_find(group: Object, finder: Finder, search: *const Search) -> Object;
    fn gtk_accel_label_get_accel(label: Object, keysym: *mut c_uint, modifiers: *mut c_uint);
}

/// Which keys of a group to report, and under which name.
pub struct Search<'a> {
    /// Null for all.
    closure: Object,
    name: &'a [u8],
}

/// # Safety
/// GTK must be between two events, on this thread.
pub unsafe fn report(toolkit: Toolkit) {
    // SAFETY: the application and the windows are live, and the lists are ours.
    unsafe {
        let application = g_application_get_default();
        if glib::is_a(application, b"GtkApplication") {
            for_each_string(
                gtk_application_list_action_descriptions(application),
                |action| {
                    let keys = gtk_application_get_accels_for_action(application, action);
                    for_each_string(keys, |key| report_shortcut(bytes(action), bytes(key)));
                },
            );
        }
        if toolkit == Toolkit::Gtk4 {
            return;
        }
        // Each menu has a window, open or not.
        glib::consume(gtk::gtk_window_list_toplevels(), |window| {
            report_labels(window);
            let all = Search {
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
    type Getter = unsafe extern "C" fn(Object, *const c_char, ...);
    static GET: AtomicPtr<core::ffi::c_void> = AtomicPtr::new(null_mut());
    // SAFETY: the widget is live. The property is a closure or null, of which we get a reference.
    unsafe {
        if !glib::is_a(widget, b"GtkAccelLabel") {
            return Gtk3::for_each_child(widget, &mut |child| report_labels(child));
        }
        let (name, mut key) = (gtk::label_of::<Gtk3>(widget), Key::default());
        gtk_accel_label_get_accel(widget, &raw mut key[0], &raw mut key[1]);
        report_key(name, key);

        let mut closure: Object = null_mut();
        let get: Option<Getter> = core::mem::transmute(symbol("g_object_get\0", &GET));
        if let Some(get) = get {
            get(
                widget,
                c"accel-closure".as_ptr(),
                &raw mut closure,
                null::<c_char>(),
            );
        }
        if !closure.is_null() {
            let group = gtk_accel_group_from_accel_closure(closure);
            if !group.is_null() {
                gtk_accel_group_find(group, report_if_wanted, &Search { closure, name });
            }
            g_closure_unref(closure);
        }
    }
}

/// Returns that the search is to go on.
unsafe extern "C" fn report_if_wanted(
    key: *const Key,
    closure: Object,
    search: *const Search,
) -> c_int {
    // SAFETY: GTK passes a key, and the search that it was given.
    unsafe {
        if [null_mut(), closure].contains(&(*search).closure) {
            report_key((*search).name, *key);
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

fn report_shortcut(name: &[u8], key: &[u8]) {
    super::report(&Record {
        names: [name, b"", b"", b""],
        text: key,
        ..Record::of(Role::Item)
    });
}
