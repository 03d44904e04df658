//! Block coverage of unmodified code: an `int3` on each block, removed when it is first hit.

use core::ffi::{CStr, c_char, c_int};
use core::ops::Range;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicPtr, AtomicUsize};

use pixelfuzz_protocol::{
    BreakpointHeader, BreakpointTable, CoveredModule, MAX_MODULES, PATH_BYTES,
};

use crate::memory::{make_writable, patch, replace};
use crate::start;
use crate::system::{self, call};

pub const INT3: u8 = 0xcc;
const NOT_LOADED: usize = usize::MAX;

static TABLE: AtomicPtr<BreakpointHeader> = AtomicPtr::new(core::ptr::null_mut());
/// The load address of each module.
static BASES: [AtomicUsize; MAX_MODULES] = [const { AtomicUsize::new(NOT_LOADED) }; MAX_MODULES];

/// The public part of the dynamic loader's `struct link_map`.
#[repr(C)]
struct LoadedObject {
    base: usize,
    name: *const c_char,
    dynamic: usize,
    next: *const LoadedObject,
}

/// The dynamic loader's interface for debuggers, `struct r_debug`.
#[repr(C)]
struct Loader {
    version: c_int,
    objects: *const LoadedObject,
    /// An empty function that is called whenever the list of objects changes.
    notify: usize,
}

unsafe extern "C" {
    static mut _r_debug: Loader;
}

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
        let id = start::shared().map(|shared| shared.breakpoints.load(SeqCst));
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
    if !arm_new_modules() {
        // SAFETY: the loader set this address before any of our code ran, and `step_over` stands
        // in for the function.
        unsafe {
            let notify = _r_debug.notify;
            if make_writable(notify..notify + 1) {
                (notify as *mut u8).write_volatile(INT3);
            }
        }
    }
}

/// Returns whether all modules are loaded.
fn arm_new_modules() -> bool {
    let Some(table) = table() else { return true };
    let mut bases = [NOT_LOADED; MAX_MODULES];
    let mut buffer = [0; PATH_BYTES];
    // SAFETY: the list is at rest: every other thread is asleep, or this one holds the loader's lock.
    unsafe {
        let mut next = _r_debug.objects;
        while let Some(object) = next.as_ref() {
            let name = CStr::from_ptr(object.name);
            let name = if name.is_empty() {
                c"/proc/self/exe"
            } else {
                name
            };
            let path = system::resolve(name, &mut buffer);
            if let Some(index) = table.header.modules.iter().position(|m| m.path.is(path)) {
                bases[index] = object.base;
            }
            next = object.next;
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
        // SAFETY: the address is the start of an instruction in the range just made writable.
        unsafe { replace(address(block), table.originals[block].load(Relaxed), INT3) };
    }
}

/// Something that tells apart the files that have been loaded with code at an address: the address
/// of the next dynamic section, which follows the code of its file.
pub fn object_at(address: usize) -> usize {
    // SAFETY: the list is at rest, since every other thread is asleep.
    let objects =
        unsafe { core::iter::successors(_r_debug.objects.as_ref(), |object| object.next.as_ref()) };
    let around = objects.filter(|object| (object.base..object.dynamic).contains(&address));
    around.map(|object| object.dynamic).min().unwrap_or(0)
}

/// If the trap came from one of our breakpoints: records it, and lets the program go on.
pub fn step_over(registers: &mut [i64; 23]) -> bool {
    let Some(table) = table() else { return false };
    let address = registers[libc::REG_RIP as usize] as usize - 1;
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
            unsafe { patch(address, INT3, table.originals[block].load(Relaxed)) };
            registers[libc::REG_RIP as usize] = address as i64;
            return true;
        }
    }
    // SAFETY: the address never changes. At the start of a function, the top of the stack is the
    // return address, and the function does nothing but return.
    unsafe {
        if address != _r_debug.notify {
            return false;
        }
        arm_new_modules();
        registers[libc::REG_RIP as usize] = *(registers[libc::REG_RSP as usize] as *const i64);
    }
    registers[libc::REG_RSP as usize] += 8;
    true
}
