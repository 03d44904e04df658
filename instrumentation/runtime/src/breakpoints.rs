//! Block coverage of unmodified code: a breakpoint on each block, removed when it is first hit.

use core::ops::Range;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicPtr, AtomicUsize};

use pixelfuzz_protocol::{
    BreakpointHeader, BreakpointTable, CoveredModule, MAX_MODULES, PATH_BYTES,
};

use crate::arch::{BREAKPOINT, Context};
use crate::memory::{make_writable, patch, replace};
use crate::system::{self, call};
use crate::{loader, supervisor};

const NOT_LOADED: usize = usize::MAX;

static TABLE: AtomicPtr<BreakpointHeader> = AtomicPtr::new(core::ptr::null_mut());
/// The load address of each module.
static BASES: [AtomicUsize; MAX_MODULES] = [const { AtomicUsize::new(NOT_LOADED) }; MAX_MODULES];

fn table() -> Option<BreakpointTable<'static>> {
    let header = TABLE.load(Relaxed);
    // SAFETY: the supervisor sized the segment, and it is never detached.
    (!header.is_null()).then(|| unsafe { BreakpointTable::at(header) })
}

fn blocks_of(module: &CoveredModule) -> Range<usize> {
    module.start.load(Relaxed)..module.end.load(Relaxed)
}

/// Puts a breakpoint on every block of every covered module, now and when it is loaded later.
pub fn arm() {
    if TABLE.load(SeqCst).is_null() {
        let id = supervisor::shared().map(|shared| shared.breakpoints.load(SeqCst));
        let Some(header) = id.and_then(system::attach) else {
            return;
        };
        TABLE.store(header, SeqCst);
        // One wild write here would turn the breakpoints of all later runs into crashes.
        let fixed = table().map_or(0, |table| {
            BreakpointTable::fixed_bytes_for(table.hits.len())
        });
        // SAFETY: nothing writes to these pages.
        unsafe { call!(SYS_mprotect, header, fixed, libc::PROT_READ) };
    }
    for base in &BASES {
        base.store(NOT_LOADED, SeqCst);
    }
    let notify = loader::notify_function();
    if !arm_new_modules() && make_writable(notify..notify + 1) {
        // SAFETY: the byte is writable, and `step_over` stands in for the function.
        unsafe { (notify as *mut u8).write_volatile(BREAKPOINT) };
    }
}

/// Returns whether all modules are loaded.
fn arm_new_modules() -> bool {
    let Some(table) = table() else { return true };
    let mut bases = [NOT_LOADED; MAX_MODULES];
    let mut buffer = [0; PATH_BYTES];
    // SAFETY: the list is at rest: every other thread is asleep, or this one holds the loader's lock.
    for file in unsafe { loader::files() } {
        let name = file.name().filter(|name| !name.is_empty());
        let path = system::resolve(name.unwrap_or(c"/proc/self/exe"), &mut buffer);
        if let Some(index) = table.header.modules.iter().position(|m| m.path.is(path)) {
            bases[index] = file.base;
        }
    }
    let mut complete = true;
    for ((module, known), base) in table.header.modules.iter().zip(&BASES).zip(bases) {
        let blocks = blocks_of(module);
        if !blocks.is_empty() && known.swap(base, SeqCst) != base && base != NOT_LOADED {
            arm_module(table, blocks.clone(), base);
        }
        complete &= blocks.is_empty() || base != NOT_LOADED;
    }
    complete
}

fn arm_module(table: BreakpointTable, blocks: Range<usize>, base: usize) {
    let address = |block: usize| base + table.offsets[block].load(Relaxed) as usize;
    if !make_writable(address(blocks.start)..address(blocks.end - 1) + 1) {
        return;
    }
    for block in blocks {
        let original = table.originals[block].load(Relaxed);
        // SAFETY: the address is the start of an instruction in the range just made writable.
        unsafe { replace(address(block), original, BREAKPOINT) };
    }
}

/// If the trap came from one of our breakpoints: records it, and lets the program go on.
pub fn step_over(context: &mut Context) -> bool {
    let Some(table) = table() else { return false };
    let address = context.breakpoint_address();
    for (module, base) in table.header.modules.iter().zip(&BASES) {
        let Some(Ok(offset)) = address.checked_sub(base.load(Relaxed)).map(u32::try_from) else {
            continue;
        };
        let blocks = blocks_of(module);
        let offsets = &table.offsets[blocks.clone()];
        if let Ok(index) = offsets.binary_search_by_key(&offset, |offset| offset.load(Relaxed)) {
            let block = blocks.start + index;
            table.hits[block].store(1, Relaxed);
            // SAFETY: a block begins with an instruction.
            unsafe { patch(address, BREAKPOINT, table.originals[block].load(Relaxed)) };
            context.jump_to(address);
            return true;
        }
    }
    if address != loader::notify_function() {
        return false;
    }
    arm_new_modules();
    // SAFETY: the breakpoint is at the start of the function, which does nothing but return.
    unsafe { context.return_to_caller() };
    true
}
