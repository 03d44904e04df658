//! Tracks the blocks that the application allocates, once a check for a leak has asked for that.

use core::ffi::{CStr, c_int, c_void};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};

use pixelfuzz_protocol::digest;
use pixelfuzz_protocol::heap::{Block, FRAMES, Heap};

use crate::system::{self, call};
use crate::{imports, supervisor};

/// An address keeps its slot for good, so that no lock is needed. Its block is 0 while it is free.
struct Slot {
    address: AtomicU64,
    block: AtomicU64,
}

const SLOTS: usize = 1 << 20;
/// A block that finds no slot so near is not tracked.
const MOST_PROBES: usize = 64;

static TABLE: AtomicPtr<[Slot; SLOTS]> = AtomicPtr::new(core::ptr::null_mut());
/// The process that has the table. Its children share the round with it, and must not write stacks.
static OWNER: AtomicU64 = AtomicU64::new(0);

fn table() -> Option<&'static [Slot; SLOTS]> {
    // SAFETY: the table is never unmapped, and zeroes are empty slots.
    unsafe { TABLE.load(Relaxed).as_ref() }
}

/// Neighbours on the heap get neighbouring slots, which keeps most of the table's pages untouched.
fn slots_for(address: u64) -> impl Iterator<Item = &'static Slot> {
    let start = ((address >> 4) + (address >> 26) * 77_777) as usize;
    (start..start + MOST_PROBES).filter_map(move |index| Some(&table()?[index % SLOTS]))
}

/// The number of the calling thread's stack, or 0.
fn stack_number(heap: &Heap) -> u16 {
    // The first `backtrace` loads a library, and so allocates.
    static IS_TRACING: AtomicBool = AtomicBool::new(false);
    if OWNER.load(Relaxed) != system::process_id() as u64 || IS_TRACING.swap(true, Relaxed) {
        return 0;
    }
    let mut addresses = [[0_u8; 8]; FRAMES];
    // SAFETY: there is room for that many addresses.
    unsafe { libc::backtrace(addresses.as_mut_ptr().cast(), FRAMES as c_int) };
    IS_TRACING.store(false, Relaxed);
    let (key, count) = (digest(addresses.as_flattened()) | 1, heap.stacks.len());
    let mut indices = (0..MOST_PROBES).map(|probe| (key as usize % count + probe) % count);
    let takes = |index: &usize| {
        let stack = &heap.stacks[*index];
        let claim = stack.digest.compare_exchange(0, key, Relaxed, Relaxed);
        for (cell, address) in stack
            .addresses
            .iter()
            .zip(addresses)
            .filter(|_| claim.is_ok())
        {
            cell.store(u64::from_ne_bytes(address), Relaxed);
        }
        claim.is_ok() || claim == Err(key)
    };
    indices.find(takes).map_or(0, |index| index as u16 + 1)
}

fn remember(start: *mut c_void, size: usize) -> *mut c_void {
    let Some(heap) = supervisor::shared().map(|shared| &shared.heap) else {
        return start;
    };
    let (address, round) = (start as u64, heap.round.load(Relaxed));
    let takes = |slot: &&Slot| {
        let claim = slot.address.compare_exchange(0, address, Relaxed, Relaxed);
        claim.is_ok() || claim == Err(address)
    };
    if address != 0
        && round != 0
        && let Some(slot) = slots_for(address).find(takes)
    {
        let size = u32::try_from(size).unwrap_or(u32::MAX).max(1);
        let is_traced = heap
            .traced_sizes
            .iter()
            .any(|one| one.load(Relaxed) == size);
        let stack = if is_traced { stack_number(heap) } else { 0 };
        slot.block
            .store(Block { size, round, stack }.encode(), Relaxed);
    }
    start
}

fn forget(start: *mut c_void) {
    let mut used = slots_for(start as u64).take_while(|slot| slot.address.load(Relaxed) != 0);
    if let Some(slot) = used.find(|slot| slot.address.load(Relaxed) == start as u64) {
        slot.block.store(0, Relaxed);
    }
}

/// Declares the allocator's own functions, and the list of their names and replacements.
macro_rules! replaced {
    ($($name:ident $symbol:literal ($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        /// Each may be called once `look_up` has been.
        mod real {
            use super::{AtomicUsize, Relaxed, c_int, c_void, imports};

            #[repr(usize)]
            #[expect(non_camel_case_types)]
            enum Index { $($name),* }

            static ADDRESSES: [AtomicUsize; [$($symbol),*].len()] = [const { AtomicUsize::new(0) }; _];

            pub fn look_up() {
                $(ADDRESSES[Index::$name as usize].store(imports::definition_of($symbol), Relaxed);)*
            }

            $(pub unsafe fn $name($($argument: $type),*) $(-> $result)? {
                let address = ADDRESSES[Index::$name as usize].load(Relaxed);
                // SAFETY: the function has this type, and the caller keeps its contract.
                unsafe { core::mem::transmute::<usize, unsafe extern "C" fn($($type),*) $(-> $result)?>(address)($($argument),*) }
            })*
        }

        const REPLACEMENTS: &[(&CStr, *const ())] = &[$(($symbol, $name as *const ())),*];
    };
}

replaced! {
    malloc c"malloc" (size: usize) -> *mut c_void;
    calloc c"calloc" (count: usize, size: usize) -> *mut c_void;
    realloc c"realloc" (start: *mut c_void, size: usize) -> *mut c_void;
    posix_memalign c"posix_memalign" (result: *mut *mut c_void, alignment: usize, size: usize) -> c_int;
    free c"free" (start: *mut c_void);
}

extern "C" fn malloc(size: usize) -> *mut c_void {
    // SAFETY: any size may be asked for.
    remember(unsafe { real::malloc(size) }, size)
}

extern "C" fn calloc(count: usize, size: usize) -> *mut c_void {
    // SAFETY: any size may be asked for.
    remember(
        unsafe { real::calloc(count, size) },
        count.saturating_mul(size),
    )
}

/// A block that grows belongs to the round in which it last did, so it never passes for a leak of each round.
unsafe extern "C" fn realloc(start: *mut c_void, size: usize) -> *mut c_void {
    forget(start);
    // SAFETY: the caller has the same contract.
    remember(unsafe { real::realloc(start, size) }, size)
}

unsafe extern "C" fn posix_memalign(
    result: *mut *mut c_void,
    alignment: usize,
    size: usize,
) -> c_int {
    // SAFETY: the caller has the same contract.
    unsafe {
        let error = real::posix_memalign(result, alignment, size);
        if error == 0 {
            remember(*result, size);
        }
        error
    }
}

unsafe extern "C" fn free(start: *mut c_void) {
    forget(start);
    // SAFETY: the caller has the same contract.
    unsafe { real::free(start) }
}

/// Answers [`Request::Heap`](pixelfuzz_protocol::Request::Heap), while all other threads sleep.
pub fn report() {
    if table().is_none() {
        let (access, kind) = (
            libc::PROT_READ | libc::PROT_WRITE,
            libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
        );
        // SAFETY: this maps new memory.
        let start = unsafe { call!(SYS_mmap, 0, size_of::<[Slot; SLOTS]>(), access, kind, -1, 0) };
        real::look_up();
        TABLE.store(start.max(0) as *mut _, Relaxed);
    }
    OWNER.store(system::process_id() as u64, Relaxed);
    // SAFETY: the other threads sleep, and each function has the type of the one that it calls.
    unsafe { imports::redirect(REPLACEMENTS) };
    if let Some((shared, table)) = supervisor::shared().zip(table()) {
        shared.answer.set(&[]);
        let blocks = table.iter().map(|slot| slot.block.load(Relaxed));
        blocks
            .filter(|block| *block != 0)
            .for_each(|block| shared.answer.append(&block.to_ne_bytes()));
    }
}
