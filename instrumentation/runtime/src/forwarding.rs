//! Stand-ins that jump to the C library's function, and so leave its arguments and the stack alone.
//!
//! The `printf` family is here mainly to offer a place for a trap. The C library's own code must have
//! none, since it runs with all signals blocked as a thread starts or ends, and the kernel kills a
//! process that traps then. Its calls to itself do not come through here.

use core::arch::naked_asm;
use core::ffi::c_void;
use core::mem::offset_of;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::Relaxed;

use crate::reports;

/// A function may name one argument that points to a context, whose signal mask then loses SIGTRAP.
/// It may also name a function that is called first, with the same arguments.
macro_rules! forward {
    ($($name:ident $(with_context_in $register:literal)? $(after $look:path)?),* $(,)?) => {
        #[expect(non_snake_case, reason = "`_Exit` is C's name")]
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
            // SAFETY: it changes only `r10` and `r11`, which carry no argument, before it jumps on.
            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name() {
                naked_asm!(
                    "lea r11, [rip + {addresses} + {offset}]",
                    $(concat!("btr qword ptr [", $register, " + {mask}], {trap}"),)?
                    $(
                        concat!("lea r10, [rip + {look}] /* ", stringify!($look), " */"),
                        "jmp {call_and_jump}",
                    )?
                    "lea r10, [rip + {look_up}]",
                    "cmp qword ptr [r11], 0",
                    "je {call_and_jump}",
                    "jmp qword ptr [r11]",
                    "/* {mask} {trap} */",
                    $(look = sym $look,)?
                    call_and_jump = sym call_and_jump,
                    addresses = sym ADDRESSES,
                    offset = const offset_of!(Addresses, $name),
                    look_up = sym look_up_all,
                    mask = const offset_of!(libc::ucontext_t, uc_sigmask),
                    trap = const libc::SIGTRAP - 1,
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
    setcontext with_context_in "rdi",
    swapcontext with_context_in "rsi",
}

/// A later lookup could happen in a signal handler, or free the text of `dlerror` that is being printed.
#[used]
#[unsafe(link_section = ".init_array.00101")]
static CONSTRUCTOR: extern "C" fn() = look_up_all;

/// Calls `r10`, and then jumps to the address that `r11` points to. That has yet to be looked up in
/// calls from the constructors that run before ours.
// SAFETY: it restores every register that can carry an argument, aligns the stack for the call, and
// describes its frame.
#[unsafe(naked)]
unsafe extern "C" fn call_and_jump() {
    naked_asm!(
        ".cfi_startproc",
        "2:",
        ".irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r11",
        "push \\register",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
        "sub rsp, 8 * 16 + 8",
        ".cfi_adjust_cfa_offset 8 * 16 + 8",
        ".irp number, 0, 1, 2, 3, 4, 5, 6, 7",
        "movups [rsp + 16 * \\number], xmm\\number",
        ".endr",
        "call r10",
        ".irp number, 0, 1, 2, 3, 4, 5, 6, 7",
        "movups xmm\\number, [rsp + 16 * \\number]",
        ".endr",
        "add rsp, 8 * 16 + 8",
        ".cfi_adjust_cfa_offset -(8 * 16 + 8)",
        ".irp register, r11, rax, r9, r8, rcx, rdx, rsi, rdi",
        "pop \\register",
        ".cfi_adjust_cfa_offset -8",
        ".endr",
        "lea r10, [rip + {look_up}]",
        "cmp qword ptr [r11], 0",
        "je 2b",
        "jmp qword ptr [r11]",
        ".cfi_endproc",
        look_up = sym look_up_all,
    )
}
