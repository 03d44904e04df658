//! Copying a thread's registers and stack to the supervisor, which unwinds them.
//!
//! Unwinding here would need the loader's lock and a sound heap, and a crash may have neither.

use core::ffi::{CStr, c_char, c_int};
use core::sync::atomic::Ordering::SeqCst;

use pixelfuzz_protocol::{Events, PATH_BYTES, REGISTERS, STACK_POINTER, Sample};

use crate::system::{self, call};
use crate::{python, start};

const PAGE: u64 = 4096;

/// A function that overflows the stack may have moved its pointer this far into the void.
const LARGEST_FRAME: u64 = 1 << 20;

const IN_DWARF_ORDER: [c_int; REGISTERS] = [
    libc::REG_RAX,
    libc::REG_RDX,
    libc::REG_RCX,
    libc::REG_RBX,
    libc::REG_RSI,
    libc::REG_RDI,
    libc::REG_RBP,
    libc::REG_RSP,
    libc::REG_R8,
    libc::REG_R9,
    libc::REG_R10,
    libc::REG_R11,
    libc::REG_R12,
    libc::REG_R13,
    libc::REG_R14,
    libc::REG_R15,
    libc::REG_RIP,
];

/// The start of `struct link_map` in `link.h`.
#[repr(C)]
struct Module {
    bias: u64,
    path: *const c_char,
    dynamic: usize,
    next: *const Module,
}

/// The start of `struct r_debug`, which the loader keeps for debuggers.
#[repr(C)]
struct Modules {
    version: c_int,
    first: *const Module,
}

unsafe extern "C" {
    #[link_name = "_r_debug"]
    static MODULES: Modules;
}

/// Leaves a sample of the thread that a signal has interrupted with these registers.
pub fn leave(registers: &[i64]) {
    if let Some(shared) = start::if_joined() {
        write(&shared.sample, registers);
    }
}

/// The same as one of some events.
pub fn leave_event<const N: usize>(events: &Events<N>, cause: u64, registers: &[i64]) {
    if let Some(event) = events.reserve() {
        event.cause.store(cause, SeqCst);
        let mut buffer = [0; PATH_BYTES];
        event
            .executable
            .set(system::resolve(c"/proc/self/exe", &mut buffer));
        write(&event.sample, registers);
    }
}

/// Calls `work` with the registers of the calling thread, whose frames stay as they are meanwhile.
#[inline(never)]
pub fn with_own_registers(work: impl FnOnce(&[i64])) {
    // SAFETY: zeroes are a valid context, and it is only read, never resumed.
    let context = unsafe {
        let mut context: libc::ucontext_t = core::mem::zeroed();
        libc::getcontext(&raw mut context);
        context
    };
    work(&context.uc_mcontext.gregs);
    // A tail call would give this frame up.
    core::hint::black_box(&context);
}

fn write(sample: &Sample, registers: &[i64]) {
    for (cell, index) in sample.registers.iter().zip(IN_DWARF_ORDER) {
        cell.store(registers[index as usize] as u64, SeqCst);
    }
    sample.is_overflow.store(is_overflow(registers), SeqCst);
    copy_stack(sample, sample.registers[STACK_POINTER].load(SeqCst));
    list_modules(sample);
    python::write_calls(&sample.python);
    sample.is_whole.store(true, SeqCst);
}

/// Whether a thread's stack ends in or just below its innermost frame.
pub fn is_overflow(registers: &[i64]) -> bool {
    const RED_ZONE: u64 = 128;
    !is_readable((registers[libc::REG_RSP as usize] as u64).wrapping_sub(RED_ZONE + 8))
}

/// Only the kernel can tell where the stack ends. QEMU passes this call on, and few others that would do.
fn is_readable(address: u64) -> bool {
    let other = 0_u32;
    // SAFETY: the kernel checks the address and compares what is there. It wakes and moves no waiter.
    let result = unsafe {
        call!(
            SYS_futex,
            address & !3,
            libc::FUTEX_CMP_REQUEUE,
            0,
            0,
            &raw const other,
            0
        )
    };
    result != (-libc::EFAULT).into()
}

fn copy_stack(sample: &Sample, pointer: u64) {
    sample.stack.set(&[]);
    let (mut address, mut has_begun) = (pointer, false);
    while !sample.stack.is_full() && address.wrapping_sub(pointer) < LARGEST_FRAME {
        let length = PAGE - address % PAGE;
        if is_readable(address) {
            if !core::mem::replace(&mut has_begun, true) {
                sample.stack_start.store(address, SeqCst);
            }
            // SAFETY: the rest of the page can be read, and its thread is the one that runs this.
            let page =
                unsafe { core::slice::from_raw_parts(address as *const u8, length as usize) };
            sample.stack.append(page);
        } else if has_begun {
            break;
        }
        address = address.wrapping_add(length);
    }
}

fn list_modules(sample: &Sample) {
    sample.modules.set(&[]);
    // SAFETY: the loader keeps the list whole for debuggers, which read it at any time. If the program
    // has overwritten it, the fault here ends a process whose own fault or hang is on record already.
    unsafe {
        let mut next = (&raw const MODULES).read_volatile().first;
        while let Some(module) = next.as_ref().filter(|_| !sample.modules.is_full()) {
            if !module.path.is_null() {
                let path = CStr::from_ptr(module.path).to_bytes_with_nul();
                sample.modules.append(&module.bias.to_le_bytes());
                sample.modules.append(path);
            }
            next = module.next;
        }
    }
}
