//! Sets the runtime up: when it joins the supervisor, before `main`, and again after `fork`.

use core::sync::atomic::Ordering::{Relaxed, SeqCst};

use pixelfuzz_protocol::{PATH_BYTES, Shared};

use crate::supervisor::shared;
use crate::system::{self, call};
use crate::{
    alarms, breakpoints, control, dry_run, emulation, faults, fork_server, identity, pacing,
    process, python, random, real, reports, signal_stacks, watch,
};

/// Called by `supervisor` as soon as the shared memory is attached.
#[unsafe(no_mangle)]
extern "Rust" fn pixelfuzz_on_join(shared: &Shared) {
    if shared.has_emulator.load(SeqCst) {
        emulation::detect();
        dry_run::prepare();
    }
    pacing::prepare();
    control::install();
    faults::install();
}

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = before_main;

extern "C" fn before_main() {
    let Some(shared) = shared() else { return };
    // SAFETY: the handler is a plain function that lives as long as the process.
    unsafe { libc::pthread_atfork(Some(random::before_fork), None, Some(after_fork)) };
    signal_stacks::prepare();
    reports::prepare();
    python::prepare(shared);

    let mut buffer = [0; PATH_BYTES];
    let executable = system::resolve(c"/proc/self/exe", &mut buffer);
    if !shared.executable.is(executable) {
        return;
    }
    process::RUNS_APPLICATION.store(true, Relaxed);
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
    process::take_over();
    identity::forget_threads();
    identity::forget_process_id();

    // SAFETY: no arguments.
    let parent = unsafe { call!(SYS_getppid) } as i32;
    let is_from_server = parent == shared.fork_server.load(SeqCst);
    random::after_fork(is_from_server);
    if is_from_server {
        // The inherited directory belongs to a view of the files that is no longer reset.
        // SAFETY: the supervisor ends the text with a zero.
        unsafe { call!(SYS_chdir, shared.directory.as_ptr()) };
        if shared.watch_child.swap(false, SeqCst) {
            watch::arm();
        }
    } else {
        process::RUNS_APPLICATION.store(false, Relaxed);
    }
}
