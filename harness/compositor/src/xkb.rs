//! Loading libxkbcommon when the compositor starts, and not when pixelfuzz does.
//!
//! Smithay links against that library. Every Wayland client has it, but a machine that fuzzes only
//! on X11, on Android or in file mode may not. These functions stand in for those that Smithay calls.
#![allow(unsafe_code, reason = "this module is a dynamic loader's stubs")]

use std::ffi::{CStr, c_void};
use std::sync::OnceLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

/// The file name of the one library that the compositor needs.
const LIBRARY: &CStr = c"libxkbcommon.so.0";

static HANDLE: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());

/// None of the functions takes more, and each takes and returns only integers and pointers.
type Function = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize, usize) -> usize;

pub fn load() -> Result<(), String> {
    // SAFETY: the name ends in a zero, and the library has no constructor.
    let handle = unsafe { libc::dlopen(LIBRARY.as_ptr(), libc::RTLD_NOW) };
    HANDLE.store(handle, Relaxed);
    if handle.is_null() {
        return Err(format!("{} is not installed", LIBRARY.to_string_lossy()));
    }
    Ok(())
}

fn look_up(name: &str) -> Function {
    // SAFETY: the name ends in a zero, and that of a function. `Function` says why its type fits.
    let function: Option<Function> =
        unsafe { std::mem::transmute(libc::dlsym(HANDLE.load(Relaxed), name.as_ptr().cast())) };
    function.expect("every libxkbcommon since 1.0 has these functions")
}

macro_rules! forward {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize) -> usize {
            static FUNCTION: OnceLock<Function> = OnceLock::new();
            let function = FUNCTION.get_or_init(|| look_up(concat!(stringify!($name), "\0")));
            // SAFETY: the caller's arguments go to the function that it meant. In C's convention, those
            // beyond a function's own are ignored.
            unsafe { function(a, b, c, d, e, f, g) }
        }
    )*};
}

forward! {
    xkb_context_new xkb_context_unref
    xkb_keymap_get_as_string xkb_keymap_key_get_syms_by_level xkb_keymap_layout_get_name
    xkb_keymap_led_get_index xkb_keymap_mod_get_index xkb_keymap_new_from_names
    xkb_keymap_new_from_string xkb_keymap_num_layouts xkb_keymap_ref xkb_keymap_unref
    xkb_keysym_get_name
    xkb_state_get_keymap xkb_state_key_get_layout xkb_state_key_get_one_sym xkb_state_key_get_syms
    xkb_state_layout_index_is_active xkb_state_led_index_is_active xkb_state_mod_name_is_active
    xkb_state_new xkb_state_serialize_layout xkb_state_serialize_mods xkb_state_unref
    xkb_state_update_key xkb_state_update_mask
}
