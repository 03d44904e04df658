//! The connection to the supervisor: a segment of shared memory, which is attached on first use.

use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicPtr};

use pixelfuzz_protocol::{SHARED_VARIABLE, Shared};

use crate::system::{self, call};

static SHARED: AtomicPtr<Shared> = AtomicPtr::new(core::ptr::null_mut());
static JOINED: AtomicBool = AtomicBool::new(false);

unsafe extern "Rust" {
    /// Installs the signal handlers. It is bound by the linker, to the definition in `start`,
    /// because it can be needed before any constructor of ours could have registered it.
    safe fn pixelfuzz_on_join(shared: &Shared);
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
    // A sanitizer's early calls come before the C library has its environment. A later call tries again.
    let Some(id) = system::variable(SHARED_VARIABLE).filter(|_| !JOINED.swap(true, SeqCst)) else {
        return;
    };
    SHARED.store(
        id.parse().ok().and_then(system::attach).unwrap_or_default(),
        SeqCst,
    );
    let Some(shared) = if_joined() else { return };
    for guard in [&shared.front_guard, &shared.rear_guard] {
        let (start, length) = (core::ptr::from_ref(guard), size_of_val(guard));
        // SAFETY: nothing uses these pages.
        unsafe { call!(SYS_mprotect, start, length, libc::PROT_NONE) };
    }
    pixelfuzz_on_join(shared);
}
