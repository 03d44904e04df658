//! Stand-ins that jump to the C library's function, and so leave its arguments and the stack alone.
//!
//! The `printf` family is here only to offer a place for a trap. The C library's own code must have
//! none, since it runs with all signals blocked as a thread starts or ends, and the kernel kills a
//! process that traps then. Its calls to itself do not come through here.

use core::arch::naked_asm;
use core::ffi::c_void;
use core::mem::offset_of;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::Relaxed;

/// A function may name one argument that points to a context, whose signal mask then loses SIGTRAP.
macro_rules! forward {
    ($($name:ident $(with_context_in $register:literal)?),* $(,)?) => {
        #[repr(C)]
        struct Addresses {
            $($name: AtomicPtr<c_void>,)*
        }

        static ADDRESSES: Addresses = Addresses {
            $($name: AtomicPtr::new(core::ptr::null_mut()),)*
        };

        extern "C" fn look_up_all() {
            $(
                let name = concat!(stringify!($name), "\0");
                // SAFETY: the name ends in a zero.
                let address = unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr().cast()) };
                ADDRESSES.$name.store(address, Relaxed);
            )*
        }

        $(
            // SAFETY: it changes only `r11`, which carries no argument, before it jumps on.
            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name() {
                naked_asm!(
                    "lea r11, [rip + {addresses} + {offset}]",
                    $(concat!("btr qword ptr [", $register, " + {mask}], {trap}"),)?
                    "cmp qword ptr [r11], 0",
                    "je {look_up}",
                    "jmp qword ptr [r11]",
                    "/* {mask} {trap} */",
                    addresses = sym ADDRESSES,
                    offset = const offset_of!(Addresses, $name),
                    look_up = sym look_up_and_jump,
                    mask = const offset_of!(libc::ucontext_t, uc_sigmask),
                    trap = const libc::SIGTRAP - 1,
                )
            }
        )*
    };
}

forward! {
    printf, vprintf, __printf_chk, __vprintf_chk,
    fprintf, vfprintf, __fprintf_chk, __vfprintf_chk,
    dprintf, vdprintf, __dprintf_chk, __vdprintf_chk,
    sprintf, vsprintf, __sprintf_chk, __vsprintf_chk,
    snprintf, vsnprintf, __snprintf_chk, __vsnprintf_chk,
    asprintf, vasprintf, __asprintf_chk, __vasprintf_chk,
    syslog, vsyslog, __syslog_chk, __vsyslog_chk,
    setcontext with_context_in "rdi",
    swapcontext with_context_in "rsi",
}

/// A later lookup could happen in a signal handler, or free the text of `dlerror` that is being printed.
#[used]
#[unsafe(link_section = ".init_array.00101")]
static CONSTRUCTOR: extern "C" fn() = look_up_all;

/// For calls from the constructors that run before ours. `r11` points to where the address will be.
// SAFETY: it restores every register that can carry an argument, and aligns the stack for the call.
#[unsafe(naked)]
unsafe extern "C" fn look_up_and_jump() {
    naked_asm!(
        ".irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r11",
        "push \\register",
        ".endr",
        "sub rsp, 8 * 16 + 8",
        ".irp number, 0, 1, 2, 3, 4, 5, 6, 7",
        "movups [rsp + 16 * \\number], xmm\\number",
        ".endr",
        "call {look_up}",
        ".irp number, 0, 1, 2, 3, 4, 5, 6, 7",
        "movups xmm\\number, [rsp + 16 * \\number]",
        ".endr",
        "add rsp, 8 * 16 + 8",
        ".irp register, r11, rax, r9, r8, rcx, rdx, rsi, rdi",
        "pop \\register",
        ".endr",
        "jmp qword ptr [r11]",
        look_up = sym look_up_all,
    )
}
