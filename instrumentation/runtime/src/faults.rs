//! Catches fatal signals before the program's own handlers do.
//!
//! Our handler stays installed, and the program's is kept in a table and called from ours. A fault
//! is on record from its arrival until the thread has left the handler alive, so one that ends in
//! `exit`, in a dialog or in an endless wait is still a crash, and one that the handler fixes is not.
//! In any other process than the application, a fault is reported if that process dies of it.

use core::cell::UnsafeCell;
use core::ffi::{c_int, c_long, c_void};
use core::ptr::null_mut;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicI32, AtomicU64};

use libc::{SIG_DFL, SIG_IGN, sighandler_t, siginfo_t};

use crate::arch::trampolines::aligned;
use crate::arch::{BREAKPOINT_CODE, Context, REGISTERS, Registers};
use crate::emulation::control_signal;
use crate::process::{is_application, owns_memory, take_over};
use crate::signal_sets::without_ours;
use crate::system::{self, call};
use crate::{breakpoints, dry_run, real, sample, signal_stacks, supervisor, thread, watch};

const FATAL: [c_int; 7] = [
    libc::SIGSEGV,
    libc::SIGBUS,
    libc::SIGILL,
    libc::SIGFPE,
    libc::SIGABRT,
    libc::SIGTRAP,
    libc::SIGSYS,
];

/// A handler that returns this often to the very same fault is not going to fix it.
const HOPELESS_REPEATS: u32 = 10_000;

/// The action that the program has installed for a signal, in whose place ours is.
struct ProgramAction(UnsafeCell<libc::sigaction>);

// SAFETY: an entry is only copied in and out. Threads that race to install handlers for one signal
// may get a mixture, which is as much as a program that does so can ask.
unsafe impl Sync for ProgramAction {}

// SAFETY: zeroes are a valid `sigaction`, and mean the default action.
static PROGRAM_ACTIONS: [ProgramAction; FATAL.len()] = unsafe { core::mem::zeroed() };

/// The signal of a helper's fault while its handler runs, or 0, and the registers at that fault.
static HELPER_FAULT: AtomicI32 = AtomicI32::new(0);
static HELPER_REGISTERS: [AtomicU64; REGISTERS] = [const { AtomicU64::new(0) }; _];

fn program_action(number: c_int) -> Option<*mut libc::sigaction> {
    let index = FATAL.iter().position(|fatal| *fatal == number)?;
    Some(PROGRAM_ACTIONS[index].0.get())
}

pub fn install() {
    take_over();
    for (number, action) in FATAL.into_iter().zip(&PROGRAM_ACTIONS) {
        // SAFETY: the entry has room for what is installed now.
        unsafe {
            real::sigaction(number, core::ptr::null(), action.0.get());
            install_handler(number, *action.0.get());
        }
    }
}

/// Installs our handler with the mask and flags of `action`.
fn install_handler(number: c_int, mut action: libc::sigaction) {
    if number == libc::SIGSEGV || (number == libc::SIGTRAP && action.sa_sigaction == SIG_DFL) {
        // The stack may be full, or too full for a breakpoint's signal.
        action.sa_flags |= libc::SA_ONSTACK;
    }
    action.sa_sigaction = aligned!(on_fault);
    action.sa_mask = without_ours(action.sa_mask);
    action.sa_flags = action.sa_flags & !libc::SA_RESETHAND | libc::SA_SIGINFO;
    if number == libc::SIGTRAP {
        // The program's handler may have breakpoints in it.
        action.sa_flags |= libc::SA_NODEFER;
    }
    // SAFETY: the handler has the form that SA_SIGINFO asks for.
    unsafe { real::sigaction(number, &raw const action, null_mut()) };
}

extern "C" fn on_fault(number: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes both for the time of the handler.
    let (code, interrupted) = unsafe { ((*info).si_code, Context::at(context)) };
    if dry_run::skip_block(interrupted) {
        return;
    }
    if number == libc::SIGTRAP
        && (watch::step_over(code, interrupted)
            || (code == BREAKPOINT_CODE && breakpoints::step_over(interrupted)))
    {
        return;
    }
    let registers = &interrupted.registers();
    let Some(entry) = program_action(number) else {
        return;
    };
    // SAFETY: see `ProgramAction`.
    let action = unsafe { *entry };
    let from_kernel = code > 0;
    if action.sa_sigaction == SIG_IGN && !from_kernel {
        return;
    }
    let frame = 0_u8;
    // SAFETY: a signal that a process has sent has the sender's id.
    let is_own = from_kernel || unsafe { (*info).si_pid() } == system::process_id();
    let first = record(number, is_own, registers, &raw const frame as usize);
    // Without our second stack, the kernel would have found no room for this handler.
    let has_no_room = || {
        number == libc::SIGSEGV
            && action.sa_flags & libc::SA_ONSTACK == 0
            && sample::is_overflow(registers)
    };
    if matches!(action.sa_sigaction, SIG_DFL | SIG_IGN)
        || has_no_room()
        || (from_kernel && is_hopeless(registers))
    {
        return die(number);
    }
    // SAFETY: the program installed this handler. One that takes only the number ignores the rest.
    unsafe {
        if action.sa_flags & libc::SA_RESETHAND != 0 {
            (*entry).sa_sigaction = SIG_DFL;
        }
        let handler: extern "C" fn(c_int, *mut siginfo_t, *mut c_void) =
            core::mem::transmute(action.sa_sigaction);
        handler(number, info, context);
    }
    if first {
        recover();
    }
}

/// Puts a fault on record, unless another one is. A helper that is sent a signal has not failed.
fn record(number: c_int, is_own: bool, registers: &Registers, frame: usize) -> bool {
    let claim = |cell: &AtomicI32| cell.compare_exchange(0, number, SeqCst, SeqCst).is_ok();
    match supervisor::shared() {
        Some(shared) if is_application(shared) && claim(&shared.fault) => sample::leave(registers),
        Some(shared)
            if !is_application(shared) && is_own && owns_memory() && claim(&HELPER_FAULT) =>
        {
            for (cell, value) in HELPER_REGISTERS.iter().zip(registers) {
                cell.store(*value, SeqCst);
            }
        }
        _ => return false,
    }
    thread::current().handler_frame.set(frame);
    true
}

fn recover() {
    if let (1.., Some(shared)) = (thread::current().handler_frame.take(), supervisor::shared())
        && HELPER_FAULT.swap(0, SeqCst) == 0
        && is_application(shared)
    {
        shared.fault.store(0, SeqCst);
    }
}

/// Reports the fault that a helper has on record, as that ends. The frames of the fault are still there.
pub fn note_death() {
    if HELPER_FAULT.load(SeqCst) != 0
        && owns_memory()
        && let (number @ 1.., Some(shared)) =
            (HELPER_FAULT.swap(0, SeqCst), supervisor::if_joined())
    {
        let registers = HELPER_REGISTERS.each_ref().map(|cell| cell.load(SeqCst));
        sample::leave_event(&shared.helper_faults, number as u64, &registers);
    }
}

/// Called before each sleep. An exception or `setcontext` leaves a handler without our noticing,
/// but a thread whose stack is back above the handler's frame has left it.
pub fn note_progress() {
    let thread = thread::current();
    thread.last_fault.set((0, 0));
    let frame = thread.handler_frame.get();
    if frame == 0 {
        return;
    }
    let stack = signal_stacks::current();
    let alternate = stack.ss_sp as usize..stack.ss_sp as usize + stack.ss_size;
    let here = &raw const stack as usize;
    if here > frame || alternate.contains(&frame) != alternate.contains(&here) {
        recover();
    }
}

fn is_hopeless(registers: &Registers) -> bool {
    let mix = |digest: u64, register: &u64| digest.rotate_left(7) ^ *register;
    let digest = registers.iter().fold(0, mix);
    let last = &thread::current().last_fault;
    let (earlier, repeats) = last.get();
    let repeats = if earlier == digest { repeats + 1 } else { 0 };
    last.set((digest, repeats));
    repeats >= HOPELESS_REPEATS
}

/// Lets the signal take its default course as soon as the handler returns.
fn die(number: c_int) {
    // The fault stays on record even if this handler was called from the program's.
    thread::current().handler_frame.set(0);
    note_death();
    // SAFETY: zeroes are a valid `sigaction`, and the other calls take no pointers.
    unsafe {
        let default: libc::sigaction = core::mem::zeroed();
        real::sigaction(number, &raw const default, null_mut());
        // The system's crash reporter is slow, and should not hear of provoked crashes.
        call!(SYS_prctl, libc::PR_SET_DUMPABLE, 0);
        let thread = system::thread_id();
        call!(SYS_tgkill, system::process_id(), thread, number);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigaction(
    number: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    // SAFETY: the caller passes null or valid pointers, which may be equal. For the table see `ProgramAction`.
    unsafe {
        if supervisor::shared().is_none() {
            return real::sigaction(number, new, old);
        }
        let mut new = new.as_ref().copied().filter(|_| number != control_signal());
        let Some(entry) = program_action(number) else {
            let new = new.as_mut().map_or(null_mut(), |new| {
                new.sa_mask = without_ours(new.sa_mask);
                core::ptr::from_mut(new)
            });
            return real::sigaction(number, new, old);
        };
        if !old.is_null() {
            *old = *entry;
        }
        if let Some(new) = new.filter(|_| owns_memory()) {
            *entry = new;
            install_handler(number, new);
        }
    }
    0
}

/// `signal` in terms of our `sigaction`, for the signals that concern us.
unsafe fn set_handler(number: c_int, handler: sighandler_t, flags: c_int) -> Option<sighandler_t> {
    if number != control_signal() {
        program_action(number)?;
    }
    // SAFETY: zeroes are a valid `sigaction`, and the caller vouches for the handler.
    unsafe {
        let mut action: libc::sigaction = core::mem::zeroed();
        action.sa_sigaction = handler;
        action.sa_flags = flags;
        let action = &raw mut action;
        sigaction(number, action, action);
        Some((*action).sa_sigaction)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn signal(number: c_int, handler: sighandler_t) -> sighandler_t {
    // SAFETY: the caller vouches for the handler.
    unsafe {
        set_handler(number, handler, libc::SA_RESTART)
            .unwrap_or_else(|| real::signal(number, handler))
    }
}

/// What `signal` compiles to in strict ISO C.
#[unsafe(no_mangle)]
unsafe extern "C" fn __sysv_signal(number: c_int, handler: sighandler_t) -> sighandler_t {
    // SAFETY: the caller vouches for the handler.
    unsafe {
        set_handler(number, handler, libc::SA_RESETHAND | libc::SA_NODEFER)
            .unwrap_or_else(|| real::__sysv_signal(number, handler))
    }
}

macro_rules! long_jumps {
    ($($name:ident => $real:ident),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(place: *mut c_long, value: c_int) -> ! {
            recover();
            thread::current().last_fault.set((0, 0));
            // SAFETY: the same contract, and this frame has nothing to drop.
            unsafe { real::$real(place, value) }
        }
    )*};
}

// In glibc the first three are one function.
long_jumps!(
    siglongjmp => siglongjmp,
    longjmp => siglongjmp,
    _longjmp => siglongjmp,
    __longjmp_chk => __longjmp_chk
);
