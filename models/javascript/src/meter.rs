//! What the running script has cost so far, in steps, memory and stack.
//!
//! Strings grow and are freed far from the interpreter, so the counts belong to the thread.

use std::cell::Cell;

/// The size of the stack on which an analysis runs. Only what is used takes memory.
pub const STACK_BYTES: usize = 1 << 30;
/// The rest of the stack is for the parser, which `eval` may start at any depth.
const INTERPRETER_STACK_BYTES: usize = STACK_BYTES / 4;

thread_local! {
    static STEPS: Cell<u64> = const { Cell::new(0) };
    static BYTES: Cell<usize> = const { Cell::new(0) };
    static STACK_START: Cell<usize> = const { Cell::new(0) };
}

fn stack_address() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

/// Begins to count a run.
pub fn start() {
    STEPS.set(0);
    STACK_START.set(stack_address());
}

/// Counts steps, and returns how many the run has taken.
pub fn work(steps: usize) -> u64 {
    let all = STEPS.get().saturating_add(steps as u64);
    STEPS.set(all);
    all
}

/// Counts the copying or scanning of so many items.
pub fn scan(items: usize) {
    work(items / 16);
}

pub fn allocate(bytes: usize) {
    BYTES.set(BYTES.get().saturating_add(bytes));
}

pub fn free(bytes: usize) {
    BYTES.set(BYTES.get().saturating_sub(bytes));
}

pub fn bytes() -> usize {
    BYTES.get()
}

pub fn is_stack_full() -> bool {
    STACK_START.get().abs_diff(stack_address()) > INTERPRETER_STACK_BYTES
}

/// Memory that counts for as long as this lives.
pub struct Allocation(usize);

impl Allocation {
    pub fn new(bytes: usize) -> Self {
        allocate(bytes);
        Self(bytes)
    }

    pub fn grow(&mut self, bytes: usize) {
        allocate(bytes);
        self.0 = self.0.saturating_add(bytes);
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        free(self.0);
    }
}
