//! The facts about x86-64 that the layout of the shared memory depends on.

/// The size of a page.
pub const PAGE: usize = 4096;

/// The general registers and the instruction pointer, in the order in which DWARF numbers them.
pub type Registers = [u64; REGISTERS];
/// How many registers unwind tables describe.
pub const REGISTERS: usize = 17;
/// The index of the frame pointer in [`Registers`].
pub const FRAME_POINTER: usize = 6;
/// The index of the stack pointer.
pub const STACK_POINTER: usize = 7;
/// The index of the instruction pointer.
pub const INSTRUCTION_POINTER: usize = 16;
