//! Calls into libraries that the runtime is not linked against.

use core::ffi::{CStr, c_char, c_void};
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::Relaxed;

pub type Object = *mut c_void;

/// A symbol of a library or of one that it needs, looked up once. It is null if missing.
pub fn symbol_in(
    library: impl FnOnce() -> Object,
    name: &str,
    cache: &AtomicPtr<c_void>,
) -> Object {
    const MISSING: Object = core::ptr::dangling_mut();
    if cache.load(Relaxed).is_null() {
        // SAFETY: every caller's name ends in a zero. The program must not find our error when it
        // asks for its own.
        let address = unsafe {
            let address = libc::dlsym(library(), name.as_ptr().cast());
            libc::dlerror();
            address
        };
        cache.store(if address.is_null() { MISSING } else { address }, Relaxed);
    }
    Some(cache.load(Relaxed))
        .filter(|address| *address != MISSING)
        .unwrap_or_default()
}

/// Declares functions of the library with a handle. One that it lacks does nothing, and returns zeroes.
macro_rules! foreign_functions {
    (in $library:expr; $(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? $(as $symbol:literal)?;)*) => {$(
        pub unsafe fn $name($($argument: $type),*) $(-> $result)? {
            use core::sync::atomic::AtomicPtr;
            static ADDRESS: AtomicPtr<core::ffi::c_void> = AtomicPtr::new(core::ptr::null_mut());
            let name = [$(concat!($symbol, "\0"),)? concat!(stringify!($name), "\0")][0];
            let address = $crate::foreign::symbol_in(|| $library, name, &ADDRESS);
            // SAFETY: the symbol has the declared signature, and zeroes are a value of each result.
            unsafe {
                let function: Option<unsafe extern "C" fn($($type),*) $(-> $result)?> =
                    core::mem::transmute(address);
                function.map_or(core::mem::zeroed(), |function| function($($argument),*))
            }
        }
    )*};
}
pub(crate) use foreign_functions;

/// A handle for a library if the process has loaded it, or else null.
pub fn handle(library: &CStr) -> Object {
    // SAFETY: the name ends in a zero, and nothing new is loaded.
    unsafe { libc::dlopen(library.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }
}

/// A string that stays its owner's, or nothing for null.
pub unsafe fn bytes<'a>(text: *const c_char) -> &'a [u8] {
    if text.is_null() {
        return b"";
    }
    // SAFETY: it ends in a zero, and its owner does not run while it is read.
    unsafe { CStr::from_ptr(text).to_bytes() }
}
