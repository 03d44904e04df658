//! What a thread leaves behind, so that its stack can be read after it has gone.

use core::sync::atomic::{AtomicBool, AtomicU64};

use crate::Text;

/// The registers of x86-64 that unwind tables speak of, the instruction pointer being the last.
pub const REGISTERS: usize = 17;

/// The stack pointer's number among them.
pub const STACK_POINTER: usize = 7;

/// The state of one thread at one moment.
#[repr(C)]
pub struct Sample {
    /// Whether the thread has finished writing it.
    pub is_whole: AtomicBool,
    /// In DWARF's order.
    pub registers: [AtomicU64; REGISTERS],
    /// The address of the first byte of [`Self::stack`]. After an overflow it is above the stack pointer.
    pub stack_start: AtomicU64,
    /// The innermost part of the stack.
    pub stack: Text<{ 256 << 10 }>,
    /// For each loaded file: eight bytes of what is added to its addresses, its path, and a zero.
    /// The executable's path is empty.
    pub modules: Text<{ 128 << 10 }>,
}
