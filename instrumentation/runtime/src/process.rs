//! Tells which process the runtime is in: the application, a helper, or a child of `vfork`.

use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicI32};

use pixelfuzz_protocol::{ANY_PROCESS, Shared};

use crate::system;

/// The process that the runtime's statics belong to. A child of `vfork` shares them.
static OWNER: AtomicI32 = AtomicI32::new(0);

/// Whether this process runs the application's executable, and is not a helper that it has forked.
pub static RUNS_APPLICATION: AtomicBool = AtomicBool::new(false);

/// Makes the calling process the owner of the runtime's statics.
pub fn take_over() {
    OWNER.store(system::process_id(), SeqCst);
}

pub fn owns_memory() -> bool {
    OWNER.load(SeqCst) == system::process_id()
}

/// Whether this is the process whose faults are crashes.
pub fn is_application(shared: &Shared) -> bool {
    let application = shared.application.load(SeqCst);
    application == system::process_id()
        || (application == ANY_PROCESS && RUNS_APPLICATION.load(Relaxed) && owns_memory())
}
