//! Putting off GTK 3's painting, so that one frame shows the work of several actions.
//!
//! Painting is two thirds of what a click costs there. GDK hands GTK one expose event for each frame
//! of a window, after styles and layout are done. While the supervisor asks for it, those events are
//! kept back and their regions added up. Once it no longer does, a source in the main loop has
//! them all painted.

use core::cell::Cell;
use core::ffi::{CStr, c_int, c_void};
use core::ptr::null_mut;
use core::sync::atomic::Ordering::SeqCst;

use crate::supervisor;
use crate::toolkits::library::{self, Object};

type Handler = unsafe extern "C" fn(*mut Event, *mut c_void);

const EXPOSE: c_int = 2;

/// `GdkEventExpose`. Every other event begins with the same first field.
#[repr(C)]
struct Event {
    kind: c_int,
    window: Object,
    is_synthetic: i8,
    area: [c_int; 4],
    region: Object,
}

/// `GSourceFuncs`.
#[repr(C)]
struct SourceFunctions {
    prepare: unsafe extern "C" fn(Object, *mut c_int) -> c_int,
    check: usize,
    dispatch: unsafe extern "C" fn(Object, usize, usize) -> c_int,
    unused: [usize; 3],
}

static FLUSH_SOURCE: SourceFunctions = SourceFunctions {
    prepare: is_due,
    check: 0,
    dispatch: flush_all,
    unused: [0; 3],
};

/// At least the size of a `GSource`.
const SOURCE_BYTES: u32 = 128;

#[derive(Clone, Copy)]
struct Gdk {
    handler: Handler,
    hold_window: unsafe extern "C" fn(Object) -> Object,
    release_window: unsafe extern "C" fn(Object),
    invalidate: unsafe extern "C" fn(Object, Object, c_int),
    copy_region: unsafe extern "C" fn(Object) -> Object,
    add_region: unsafe extern "C" fn(Object, Object) -> c_int,
    free_region: unsafe extern "C" fn(Object),
    new_source: unsafe extern "C" fn(*const SourceFunctions, u32) -> Object,
    attach_source: unsafe extern "C" fn(Object, Object) -> u32,
}

struct Frames {
    gdk: Cell<Option<Gdk>>,
    /// Windows and the region that is still to be painted in each, from the start of the array.
    deferred: [Cell<(Object, Object)>; 32],
}

// SAFETY: GDK may only be used by one thread at a time, and only GDK calls this module.
unsafe impl Sync for Frames {}

static FRAMES: Frames = Frames {
    gdk: Cell::new(None),
    deferred: [const { Cell::new((null_mut(), null_mut())) }; 32],
};

/// # Safety
/// `T` must be the type of the function `name`.
unsafe fn find<T>(library: *mut c_void, name: &CStr) -> Option<T> {
    // SAFETY: the name ends in a zero, and the caller vouches for the type.
    unsafe {
        let address = libc::dlsym(library, name.as_ptr());
        (!address.is_null()).then(|| core::mem::transmute_copy(&address))
    }
}

impl Gdk {
    /// # Safety
    /// `gdk` must be a handle for GDK 3.
    unsafe fn of(gdk: *mut c_void, handler: Handler) -> Option<Self> {
        // SAFETY: the fields have the types of these functions.
        unsafe {
            Some(Self {
                handler,
                hold_window: find(gdk, c"g_object_ref")?,
                release_window: find(gdk, c"g_object_unref")?,
                invalidate: find(gdk, c"gdk_window_invalidate_region")?,
                copy_region: find(gdk, c"cairo_region_copy")?,
                add_region: find(gdk, c"cairo_region_union")?,
                free_region: find(gdk, c"cairo_region_destroy")?,
                new_source: find(gdk, c"g_source_new")?,
                attach_source: find(gdk, c"g_source_attach")?,
            })
        }
    }

    /// Returns whether there was room to note the event.
    unsafe fn defer(self, event: &Event) -> bool {
        let is_place = |deferred: &&Cell<(Object, Object)>| {
            [event.window, null_mut()].contains(&deferred.get().0)
        };
        let Some(place) = FRAMES.deferred.iter().find(is_place) else {
            return false;
        };
        // SAFETY: the event's window and region are alive, and so is what we hold. The source
        // belongs to the default context, which frees it.
        unsafe {
            if FRAMES.deferred[0].get().0.is_null() {
                let source = (self.new_source)(&raw const FLUSH_SOURCE, SOURCE_BYTES);
                (self.attach_source)(source, null_mut());
            }
            match place.get() {
                (window, _) if window.is_null() => {
                    let window = (self.hold_window)(event.window);
                    place.set((window, (self.copy_region)(event.region)));
                }
                (_, region) => _ = (self.add_region)(region, event.region),
            }
        }
        true
    }

    /// Asks for a frame with all that has been put off. GDK ignores windows that have been destroyed.
    unsafe fn flush(self) {
        let all = FRAMES.deferred.iter().map(Cell::take);
        for (window, region) in all.take_while(|(window, _)| !window.is_null()) {
            // SAFETY: we hold both, and give them up here.
            unsafe {
                (self.invalidate)(window, region, 1);
                (self.free_region)(region);
                (self.release_window)(window);
            }
        }
    }
}

fn is_holding() -> bool {
    supervisor::shared().is_some_and(|shared| shared.hold_frames.load(SeqCst))
}

unsafe extern "C" fn is_due(_: Object, timeout: *mut c_int) -> c_int {
    // SAFETY: GLib passes room for a timeout.
    unsafe { *timeout = -1 };
    (!is_holding()).into()
}

/// Returns 0, so that `GLib` removes the source.
unsafe extern "C" fn flush_all(_: Object, _: usize, _: usize) -> c_int {
    if let Some(gdk) = FRAMES.gdk.get() {
        // SAFETY: this is the main loop, where GDK may be used.
        unsafe { gdk.flush() };
    }
    0
}

unsafe extern "C" fn on_event(event: *mut Event, data: *mut c_void) {
    let (Some(gdk), Some(shared)) = (FRAMES.gdk.get(), supervisor::shared()) else {
        return;
    };
    // SAFETY: GDK passes a whole event of its kind, and the data that goes with the handler.
    unsafe {
        if (*event).kind == EXPOSE
            && is_holding()
            && !(*event).region.is_null()
            && gdk.defer(&*event)
        {
            shared.has_deferred_frames.store(true, SeqCst);
        } else {
            (gdk.handler)(event, data);
        }
    }
}

/// GTK calls this as it starts.
#[unsafe(no_mangle)]
unsafe extern "C" fn gdk_event_handler_set(
    handler: Option<Handler>,
    data: *mut c_void,
    free: *mut c_void,
) {
    type Setter = unsafe extern "C" fn(Option<Handler>, *mut c_void, *mut c_void);
    let name = c"gdk_event_handler_set";
    // SAFETY: GDK 2 and 3 both have the function with this type. An interpreter loads them in a way
    // that hides them from `RTLD_NEXT`, so they are asked for by name.
    unsafe {
        let [second, third] = [c"libgdk-x11-2.0.so.0", c"libgdk-3.so.0"].map(library::handle);
        let library = [second, third]
            .into_iter()
            .find(|library| !library.is_null());
        let Some(set) = find::<Setter>(library.unwrap_or(libc::RTLD_NEXT), name) else {
            return;
        };
        // GDK 2 scrolls by copying pixels, which would move what is stale out of its region.
        let gdk = handler
            .filter(|_| library == Some(third) && supervisor::shared().is_some())
            .and_then(|handler| Gdk::of(third, handler));
        FRAMES.gdk.set(gdk);
        set(gdk.map_or(handler, |_| Some(on_event)), data, free);
    }
}
