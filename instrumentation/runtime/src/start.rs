//! Joining the supervisor when the library is loaded, and again after `fork`.

use core::ffi::CStr;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicPtr};

use pixelfuzz_protocol::{PATH_BYTES, SHARED_VARIABLE, Shared};

use crate::system::{self, call};
use crate::{
    alarms, breakpoints, control, emulation, faults, fork_server, identity, pacing, python, real,
    rehearsal, reports, signal_stacks, watch,
};

static SHARED: AtomicPtr<Shared> = AtomicPtr::new(core::ptr::null_mut());
static JOINED: AtomicBool = AtomicBool::new(false);
static IS_APPLICATION: AtomicBool = AtomicBool::new(false);

/// Whether this process runs the application's executable, and is no helper that it has forked.
pub fn is_application() -> bool {
    IS_APPLICATION.load(Relaxed) && faults::owns_memory()
}

/// The shared memory, if there is a supervisor. Other libraries' constructors run before ours and
/// already read the clock, so the first caller joins.
pub fn shared() -> Option<&'static Shared> {
    if !JOINED.load(Relaxed) {
        join();
    }
    if_joined()
}

/// The shared memory, for callers that may run in the middle of joining.
pub fn if_joined() -> Option<&'static Shared> {
    // SAFETY: the pointer is null, or a segment of that size which is never detached.
    unsafe { SHARED.load(Relaxed).as_ref() }
}

#[cold]
fn join() {
    // SAFETY: the name ends in a zero.
    let value = unsafe { libc::getenv(SHARED_VARIABLE.as_ptr()) };
    // A sanitizer's early calls come before the C library has its environment: try again later.
    if value.is_null() || JOINED.swap(true, SeqCst) {
        return;
    }
    // SAFETY: `getenv` returned a C string.
    let text = unsafe { CStr::from_ptr(value) };
    let id = text.to_str().ok().and_then(|text| text.parse().ok());
    if let Some(address) = id.and_then(system::attach) {
        SHARED.store(address, SeqCst);
        for guard in if_joined()
            .iter()
            .flat_map(|shared| [&shared.front_guard, &shared.rear_guard])
        {
            // SAFETY: nothing uses these pages.
            unsafe {
                call!(
                    SYS_mprotect,
                    core::ptr::from_ref(guard),
                    size_of_val(guard),
                    libc::PROT_NONE
                )
            };
        }
        if if_joined().is_some_and(|shared| shared.has_emulator.load(SeqCst)) {
            emulation::detect();
            rehearsal::prepare();
        }
        pacing::prepare();
        control::install();
        faults::install();
    }
}

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = before_main;

extern "C" fn before_main() {
    let Some(shared) = shared() else { return };
    // SAFETY: the handler is a plain function that lives as long as the process.
    unsafe { libc::pthread_atfork(None, None, Some(after_fork)) };
    signal_stacks::prepare();
    reports::prepare();
    python::prepare();

    let mut buffer = [0; PATH_BYTES];
    let executable = system::resolve(c"/proc/self/exe", &mut buffer);
    if !shared.executable.is(executable) {
        return;
    }
    IS_APPLICATION.store(true, Relaxed);
    real::look_up_all();
    if shared.arm_before_main.load(SeqCst) {
        breakpoints::arm();
    }
    if shared.serve_forks.load(SeqCst) {
        fork_server::serve();
    }
    if shared.hold_before_main.load(SeqCst) {
        shared.held.store(system::process_id(), SeqCst);
        while shared.hold_before_main.load(SeqCst) {
            system::pause();
        }
    }
}

extern "C" fn after_fork() {
    let Some(shared) = shared() else { return };
    alarms::forget_all();
    faults::take_over();
    identity::forget_threads();
    identity::forget_process_id();

    // SAFETY: no arguments.
    let parent = unsafe { call!(SYS_getppid) } as i32;
    if parent == shared.fork_server.load(SeqCst) {
        // The inherited directory belongs to a view of the files that is no longer reset.
        // SAFETY: the supervisor ends the text with a zero.
        unsafe { call!(SYS_chdir, shared.directory.as_ptr()) };
        if shared.watch_child.swap(false, SeqCst) {
            watch::arm();
        }
    } else {
        IS_APPLICATION.store(false, Relaxed);
    }
}
