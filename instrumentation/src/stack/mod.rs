//! The stacks of threads that have crashed or hang.
//!
//! The runtime copies a thread's registers and stack (`sample`), and the supervisor follows the
//! unwind tables through that copy (`unwind`). Names cost more, so whoever wants them looks them up
//! later (`symbols`), and so with the texts that a call is given (`literals`). `python` and `java`
//! read what those languages say of their own calls.

mod java;
mod literals;
mod python;
mod sample;
mod symbols;
mod unwind;

use serde::{Deserialize, Serialize};

pub use java::java_call;
pub use pixelfuzz_protocol::{CRITICAL_MARK, PANIC_MARK, fingerprint};
pub use python::python_call;
pub use symbols::{Source, Symbols};
pub use unwind::Unwinder;

/// The call stack of a thread.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stack {
    /// The innermost first.
    pub frames: Vec<Frame>,
    /// The calls of Python or QML that some of those frames are running, the innermost first.
    pub script: Vec<Source>,
    /// The calls of the Java thread that hangs, the innermost first.
    pub java: Vec<Source>,
    /// Whether the stack has overflowed.
    pub is_overflow: bool,
}

/// One function that is running, or waiting for the one before it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    /// The path of the program or library. It is empty for code that is in no file.
    pub module: String,
    /// The address in that file, as `addr2line` takes it: in a caller, the last byte of the call.
    pub offset: u64,
    /// Where the function begins.
    pub function: u64,
}

impl Frame {
    /// Whether it is in the same function as another.
    pub fn is_with(&self, other: &Self) -> bool {
        self.function == other.function && self.module == other.module
    }
}
