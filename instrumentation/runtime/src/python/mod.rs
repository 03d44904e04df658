//! Python programs: `lines` records what they run, and `calls` prints where they are.

mod calls;
mod lines;
mod uncaught;

use pixelfuzz_protocol::Shared;

pub use calls::write_calls;

/// Runs before `main`, in any program.
pub fn prepare(shared: &Shared) {
    if calls::prepare() {
        lines::prepare(shared);
        uncaught::prepare();
    }
}
