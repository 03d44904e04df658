//! Wrappers that jump to the C library's function, and so leave its arguments and the stack alone.
//!
//! The `printf` family is here mainly to offer a place for a trap. The C library's own code must have
//! none, since it runs with all signals blocked as a thread starts or ends, and the kernel kills a
//! process that traps then. Its calls to itself do not come through here.

use core::ffi::c_void;
use core::mem::offset_of;
use core::sync::atomic::AtomicPtr;

use crate::arch::trampolines;
use crate::{real, reports};

/// A function may name one argument that points to a context, whose signal mask then loses SIGTRAP.
/// It may also name a function that is called first, with the same arguments.
macro_rules! forward {
    ($($name:ident $(with_context_in $index:literal)? $(after $hook:path)?),* $(,)?) => {
        #[expect(non_snake_case, reason = "`_Exit` is C's name")]
        #[repr(C)]
        struct Addresses {
            $($name: AtomicPtr<c_void>,)*
        }

        static ADDRESSES: Addresses = Addresses {
            $($name: AtomicPtr::new(core::ptr::null_mut()),)*
        };

        extern "C" fn look_up_all() {
            $(real::look_up(&ADDRESSES.$name, concat!(stringify!($name), "\0"));)*
        }

        $(
            // SAFETY: it leaves the arguments and the stack alone before it jumps on.
            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name() {
                trampolines::jump_through!(
                    ADDRESSES, offset_of!(Addresses, $name), look_up_all, call_and_jump
                    $(, context $index)? $(, after $hook)?
                )
            }
        )*
    };
}

forward! {
    printf, vprintf, __printf_chk, __vprintf_chk,
    fprintf after reports::note_fprintf, vfprintf,
    __fprintf_chk after reports::note_checked_fprintf, __vfprintf_chk,
    dprintf, vdprintf, __dprintf_chk, __vdprintf_chk,
    sprintf, vsprintf, __sprintf_chk, __vsprintf_chk,
    snprintf, vsnprintf, __snprintf_chk, __vsnprintf_chk,
    asprintf, vasprintf, __asprintf_chk, __vasprintf_chk,
    syslog, vsyslog, __syslog_chk, __vsyslog_chk,
    fputs after reports::note_fputs,
    write after reports::note_write,
    _exit after reports::note_exit,
    _Exit after reports::note_exit,
    setcontext with_context_in 0,
    swapcontext with_context_in 1,
}

/// A later lookup could happen in a signal handler, or free the text of `dlerror` that is being printed.
#[used]
#[unsafe(link_section = ".init_array.00101")]
static CONSTRUCTOR: extern "C" fn() = look_up_all;

// SAFETY: it restores every register that can carry an argument, aligns the stack for the call, and
// describes its frame.
#[unsafe(naked)]
unsafe extern "C" fn call_and_jump() {
    trampolines::call_and_jump!(look_up_all)
}
