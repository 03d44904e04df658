//! Logs the operands of chosen instructions. Each gets a breakpoint, and a single step gets past it.

use core::ffi::{CStr, c_char, c_int};
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicPtr, AtomicUsize};

use pixelfuzz_protocol::watch::{PROBE_MARK, Trap, WatchHeader};

use crate::arch::{BREAKPOINT, BREAKPOINT_CODE, Context};
use crate::memory::{make_writable, patch, replace};
use crate::system::{self, call};
use crate::{loader, operands, supervisor, thread};

/// The most bytes that are logged of an operand of a comparison, and of a statement that has a probe in it.
const LONGEST_OPERAND: usize = 255;
const LONGEST_STATEMENT: usize = 4096;
/// An entry of the log without its first operand: the index, two lengths and the second operand.
const ENTRY_BYTES: usize = 8 + LONGEST_OPERAND;
/// More than the map of any version of AFL++. Only what is written takes memory.
const CMPLOG_BYTES: usize = 1 << 30;

static WATCH: AtomicPtr<WatchHeader> = AtomicPtr::new(core::ptr::null_mut());
/// The file that each range of code was in when the watch began. A plug-in may be gone later.
static OBJECTS: [AtomicUsize; 32] = [const { AtomicUsize::new(0) }; _];

fn watch() -> Option<(&'static WatchHeader, &'static [Trap])> {
    // SAFETY: the supervisor has put that many traps after the header, and changes none while this
    // process lives. The segment is never detached.
    unsafe {
        let address = WATCH.load(Relaxed);
        let header = address.as_ref()?;
        let traps = core::slice::from_raw_parts(address.add(1).cast(), header.traps);
        Some((header, traps))
    }
}

/// A process has one watch in its life. Later calls put back the traps that have been taken away.
pub fn arm() {
    let is_first_time = WATCH.load(SeqCst).is_null();
    if is_first_time {
        let id = supervisor::shared().map(|shared| shared.watch.load(SeqCst));
        let Some(address) = id.and_then(system::attach::<WatchHeader>) else {
            return;
        };
        // SAFETY: the segment begins with a header.
        switch_on_cmplog(unsafe { &*address }.cmplog_pointer);
        WATCH.store(address, SeqCst);
    }
    let Some((header, traps)) = watch() else {
        return;
    };
    let ranges = header.ranges.iter().zip(&OBJECTS);
    for (&[start, end], object) in ranges.filter(|([start, end], _)| start < end) {
        if is_first_time {
            object.store(object_at(start), Relaxed);
        }
        if object.load(Relaxed) != object_at(start) || !make_writable(start..end) {
            continue;
        }
        let index_of = |address| traps.partition_point(|trap| trap.address < address);
        let inside = traps.get(index_of(start)..index_of(end));
        for trap in inside.unwrap_or_default() {
            if is_first_time || trap.hits.load(Relaxed) > 0 {
                trap.hits.store(0, Relaxed);
                // SAFETY: the supervisor has found an instruction there, which is now writable.
                unsafe { replace(trap.address, trap.original, BREAKPOINT) };
            }
        }
    }
}

/// Identifies the file whose code is at an address, by the address of its dynamic section.
fn object_at(address: usize) -> usize {
    // SAFETY: every other thread is asleep.
    let files = unsafe { loader::files() };
    let around = files.filter(|file| (file.base..file.dynamic).contains(&address));
    around.map(|file| file.dynamic).min().unwrap_or(0)
}

/// The layout of the map differs from version to version, so it is only there to be written to.
fn switch_on_cmplog(pointer: usize) {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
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
pub fn step_over(code: i32, context: &mut Context) -> bool {
    let Some((header, traps)) = watch() else {
        return false;
    };
    let stepping = &thread::current().stepping;
    if code == libc::TRAP_TRACE {
        context.set_single_step(false);
        if let Some(trap) = traps.get(stepping.take().wrapping_sub(1)) {
            // SAFETY: the supervisor has found an instruction there.
            unsafe { patch(trap.address, trap.original, BREAKPOINT) };
        }
        return true;
    }
    let address = context.breakpoint_address();
    let found = traps.binary_search_by_key(&address, |trap| trap.address);
    let (Ok(index), BREAKPOINT_CODE) = (found, code) else {
        return false;
    };
    let trap = &traps[index];
    context.jump_to(address);
    if header.most_hits > 0 {
        log::<{ ENTRY_BYTES + LONGEST_OPERAND }>(header, index, trap, context);
    } else if has_mark(operands::bytes(&trap.operands[0], context).take(LONGEST_STATEMENT)) {
        log::<{ ENTRY_BYTES + LONGEST_STATEMENT }>(header, index, trap, context);
    }
    // SAFETY: the supervisor has found an instruction there.
    unsafe { patch(trap.address, BREAKPOINT, trap.original) };
    let hits = trap.hits.load(Relaxed).saturating_add(1);
    trap.hits.store(hits, Relaxed);
    if header.most_hits == 0 || hits < header.most_hits {
        stepping.set(index + 1);
        context.set_single_step(true);
    } else {
        header.is_spent.store(true, Relaxed);
    }
    true
}

/// Its buffer takes stack only while it runs, since a thread may have little.
#[inline(never)]
fn log<const BYTES: usize>(header: &WatchHeader, index: usize, trap: &Trap, context: &Context) {
    // One write, so that another thread's cannot come between the parts.
    let (mut entry, mut end) = ([0; BYTES], 4);
    entry[..4].copy_from_slice(&(index as u32).to_ne_bytes());
    let rooms = [BYTES - ENTRY_BYTES, LONGEST_OPERAND];
    for (operand, room) in trap.operands.iter().zip(rooms) {
        let length = operands::read(operand, context, &mut entry[end + 2..][..room]);
        entry[end..end + 2].copy_from_slice(&(length as u16).to_ne_bytes());
        end += 2 + length;
    }
    header.log.append(&entry[..end]);
}

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn(c_int, *const *const c_char) = note_shell_command;

/// Whichever way the application has started a shell, this sees what that is to run. The `system`
/// and `popen` of a recent glibc put `--` before the command.
extern "C" fn note_shell_command(count: c_int, arguments: *const *const c_char) {
    // SAFETY: glibc passes the arguments of `main` to each constructor.
    let argument = |index: c_int| unsafe { CStr::from_ptr(*arguments.add(index as usize)) };
    let option = (1..count.min(3)).find(|index| argument(*index).to_bytes().starts_with(b"-c"));
    let mut rest = (option.map_or(count, |index| index + 1)..count).map(argument);
    let command = rest.find(|word| *word != c"--");
    if let Some(command) = command.filter(|command| has_mark(command.to_bytes().iter().copied()))
        && let Some(shared) = supervisor::shared()
    {
        shared.shell_commands.append(command.to_bytes_with_nul());
    }
}

fn has_mark(mut text: impl Iterator<Item = u8>) -> bool {
    // The mark fits in one number, and so do the last bytes of the text.
    const { assert!(PROBE_MARK.len() < size_of::<u128>()) };
    let push =
        |last: u128, byte: u8| (last << 8 | u128::from(byte)) % (1 << (8 * PROBE_MARK.len()));
    let (mark, mut last) = (PROBE_MARK.bytes().fold(0, push), 0);
    text.any(|byte| {
        last = push(last, byte);
        last == mark
    })
}
