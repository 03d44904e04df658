//! Logging what chosen instructions work on: an `int3` on each, and a single step to get past it.

use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};

use libc::{REG_EFL, REG_RIP, mcontext_t};
use pixelfuzz_protocol::watch::{PROBE_MARK, Trap, WatchHeader};

use crate::breakpoints::{INT3, make_writable};
use crate::system::{self, call};
use crate::{operands, start, thread};

const TRAP_FLAG: i64 = 0x100;
/// Of an operand of a comparison, and of a statement that has a probe in it.
const LONGEST_OPERAND: usize = 255;
const LONGEST_STATEMENT: usize = 4096;
/// More than the map of any version of AFL++. Only what is written takes memory.
const CMPLOG_BYTES: usize = 1 << 30;

static WATCH: AtomicPtr<WatchHeader> = AtomicPtr::new(core::ptr::null_mut());

fn watch() -> Option<(&'static WatchHeader, &'static [Trap])> {
    // SAFETY: the supervisor has put that many traps after the header, and changes none while this
    // process lives. The segment is never detached.
    unsafe {
        let address = WATCH.load(Relaxed);
        let header = address.as_ref()?;
        Some((
            header,
            core::slice::from_raw_parts(address.add(1).cast(), header.traps),
        ))
    }
}

fn patch(trap: &Trap, byte: u8) {
    // SAFETY: `arm` has made this byte writable, and it is the first of an instruction.
    unsafe { (trap.address as *mut u8).write_volatile(byte) };
}

/// A process has one watch in its life. Later calls put back the traps that have been taken away.
pub fn arm() {
    let is_first_time = WATCH.load(SeqCst).is_null();
    if is_first_time {
        let id = start::shared().map(|shared| shared.watch.load(SeqCst));
        let Some(address) = id.and_then(system::attach::<WatchHeader>) else {
            return;
        };
        // SAFETY: the segment begins with a header.
        let header = unsafe { &*address };
        let mut stretches = header.stretches.iter().filter(|[start, end]| start < end);
        if !stretches.all(|&[start, end]| make_writable(start..end)) {
            return;
        }
        switch_on_cmplog(header.cmplog_pointer);
        WATCH.store(address, SeqCst);
    }
    for trap in watch().map_or(&[][..], |(_, traps)| traps) {
        if is_first_time || trap.hits.load(Relaxed) > 0 {
            trap.hits.store(0, Relaxed);
            patch(trap, INT3);
        }
    }
}

/// The layout of the map differs from version to version, so it is only there to be written to.
fn switch_on_cmplog(pointer: usize) {
    let (access, flags) = (
        libc::PROT_READ | libc::PROT_WRITE,
        libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE,
    );
    // SAFETY: the kernel chooses an unused address, and the supervisor has looked the variable up.
    unsafe {
        if pointer != 0
            && let map @ 1.. = call!(SYS_mmap, 0, CMPLOG_BYTES, access, flags, -1, 0)
        {
            (pointer as *mut i64).write_volatile(map);
        }
    }
}

/// If the signal came from a trap or from the step after one: lets the program go on.
pub fn step_over(code: i32, context: &mut mcontext_t) -> bool {
    let Some((header, traps)) = watch() else {
        return false;
    };
    let stepping = &thread::current().stepping;
    if code == libc::TRAP_TRACE {
        context.gregs[REG_EFL as usize] &= !TRAP_FLAG;
        if let Some(trap) = traps.get(stepping.take().wrapping_sub(1)) {
            patch(trap, INT3);
        }
        return true;
    }
    let address = context.gregs[REG_RIP as usize] as usize - 1;
    let Some(index) = traps
        .binary_search_by_key(&address, |trap| trap.address)
        .ok()
        .filter(|_| code == libc::SI_KERNEL)
    else {
        return false;
    };
    let trap = &traps[index];
    context.gregs[REG_RIP as usize] = address as i64;
    log(header, index, trap, context);
    patch(trap, trap.original);
    let hits = trap.hits.load(Relaxed).saturating_add(1);
    trap.hits.store(hits, Relaxed);
    if header.most_hits == 0 || hits < header.most_hits {
        stepping.set(index + 1);
        context.gregs[REG_EFL as usize] |= TRAP_FLAG;
    } else {
        header.is_spent.store(true, Relaxed);
    }
    true
}

fn log(header: &WatchHeader, index: usize, trap: &Trap, context: &mcontext_t) {
    let seeks_probe = header.most_hits == 0;
    let rooms = [
        if seeks_probe {
            LONGEST_STATEMENT
        } else {
            LONGEST_OPERAND
        },
        LONGEST_OPERAND,
    ];
    // One write, so that another thread's cannot come between the parts.
    let (mut entry, mut end) = ([0; 8 + LONGEST_STATEMENT + LONGEST_OPERAND], 4);
    entry[..4].copy_from_slice(&(index as u32).to_ne_bytes());
    for (operand, room) in trap.operands.iter().zip(rooms) {
        // SAFETY: the instruction, or the function that it leads to, is about to read the same.
        let length = unsafe { operands::read(operand, context, &mut entry[end + 2..][..room]) };
        entry[end..end + 2].copy_from_slice(&(length as u16).to_ne_bytes());
        end += 2 + length;
    }
    if !seeks_probe || has_mark(&entry[..end]) {
        header.log.append(&entry[..end]);
    }
}

/// It calls nothing, since the C library may have breakpoints in it.
pub fn has_mark(text: &[u8]) -> bool {
    text.windows(PROBE_MARK.len())
        .any(|part| part.iter().copied().eq(PROBE_MARK.bytes()))
}
