//! The handler for the supervisor's requests.

use core::ffi::{c_int, c_void};

use pixelfuzz_protocol::Request;

use crate::arch::Context;
use crate::arch::trampolines::aligned;
use crate::emulation::control_signal;
use crate::{
    alarms, allocations, breakpoints, dry_run, freeze, real, sample, sleep, system, thread,
    toolkits, watch,
};

pub fn install() {
    // SAFETY: zeroes are a valid `sigaction`, and the handler has the form that SA_SIGINFO asks for.
    unsafe {
        let mut action: libc::sigaction = core::mem::zeroed();
        action.sa_sigaction = aligned!(on_request);
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        // A frozen process must run none of the program's handlers. The kernel kills one that
        // meets a breakpoint with SIGTRAP blocked.
        libc::sigfillset(&raw mut action.sa_mask);
        libc::sigdelset(&raw mut action.sa_mask, libc::SIGTRAP);
        real::sigaction(control_signal(), &raw const action, core::ptr::null_mut());
    }
}

extern "C" fn on_request(_: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes the context for the time of the handler.
    let interrupted = unsafe { Context::at(context) };
    if dry_run::skip_block(interrupted) {
        return;
    }
    let errno = system::errno();
    thread::current().interrupted.set(true);
    // SAFETY: the kernel passes a whole `siginfo_t`.
    let value = unsafe { (*info).si_value().sival_ptr } as usize;
    match Request::decode(value) {
        Some(Request::Wake) => {
            sleep::expire();
            alarms::fire_due();
            toolkits::on_wake();
        }
        Some(Request::Arm) => breakpoints::arm(),
        Some(Request::Watch) => watch::arm(),
        Some(Request::Park) => freeze::park(context),
        Some(Request::Sample) => {
            sample::leave_with_calls(&interrupted.registers(), toolkits::write_qml_calls);
        }
        Some(Request::Heap) => {
            toolkits::drop_caches();
            allocations::report();
            sample::leave(&interrupted.registers());
        }
        Some(Request::Freeze(others)) => freeze::freeze(context, others.into()),
        None => {}
    }
    system::set_errno(errno);
}
