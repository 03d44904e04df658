//! Copying a thread's registers and stack to the supervisor, which unwinds them.
//!
//! Unwinding here would need the loader's lock and a sound heap, and a crash may have neither.

use core::sync::atomic::Ordering::SeqCst;

use pixelfuzz_protocol::{Events, PATH_BYTES, Sample};

use crate::arch::{Context, PAGE, RED_ZONE, Registers, STACK_POINTER};
use crate::system::{self, call};
use crate::{loader, python, supervisor};

/// A function that overflows the stack may have moved its pointer this far past its end.
const LARGEST_FRAME: u64 = 1 << 20;

/// Leaves a sample of the thread that a signal has interrupted with these registers.
pub fn leave(registers: &Registers) {
    if let Some(shared) = supervisor::if_joined() {
        write(&shared.sample, registers, |_| {});
    }
}

/// Does the same for a thread that hangs, and adds the calls of an interpreter other than Python's.
pub fn leave_with_calls(registers: &Registers, write_calls: impl FnOnce(&Sample)) {
    if let Some(shared) = supervisor::if_joined() {
        write(&shared.sample, registers, write_calls);
    }
}

/// Leaves such a sample in a free slot of `events`, if there is one.
pub fn leave_event<const N: usize>(events: &Events<N>, cause: u64, registers: &Registers) {
    if let Some(event) = events.reserve() {
        event.cause.store(cause, SeqCst);
        let mut buffer = [0; PATH_BYTES];
        let executable = system::resolve(c"/proc/self/exe", &mut buffer);
        event.executable.set(executable);
        write(&event.sample, registers, |_| {});
    }
}

/// Calls `work` with the registers of the calling thread, whose frames stay as they are meanwhile.
#[inline(never)]
pub fn with_own_registers(work: impl FnOnce(&Registers)) {
    // SAFETY: zeroes are a valid context, and it is only read, never resumed.
    let mut context: libc::ucontext_t = unsafe { core::mem::zeroed() };
    // SAFETY: the pointer is to a local that outlives both calls.
    unsafe {
        libc::getcontext(&raw mut context);
        work(&Context::at((&raw mut context).cast()).registers());
    }
    // A tail call would give this frame up.
    core::hint::black_box(&context);
}

fn write(sample: &Sample, registers: &Registers, write_calls: impl FnOnce(&Sample)) {
    for (cell, value) in sample.registers.iter().zip(registers) {
        cell.store(*value, SeqCst);
    }
    sample.is_overflow.store(is_overflow(registers), SeqCst);
    copy_stack(sample, registers[STACK_POINTER]);
    list_modules(sample);
    python::write_calls(&sample.script);
    if sample.script.bytes().next().is_none() {
        write_calls(sample);
    }
    sample.is_whole.store(true, SeqCst);
}

/// Whether a thread's stack ends in or just below its innermost frame.
pub fn is_overflow(registers: &Registers) -> bool {
    !is_readable(registers[STACK_POINTER].wrapping_sub(RED_ZONE + 8))
}

/// Only the kernel can tell where the stack ends. QEMU passes this call on, and few others that would do.
fn is_readable(address: u64) -> bool {
    let (other, requeue) = (0_u32, libc::FUTEX_CMP_REQUEUE);
    // SAFETY: the kernel checks the address and compares what is there. It wakes and moves no waiter.
    let result = unsafe { call!(SYS_futex, address & !3, requeue, 0, 0, &raw const other, 0) };
    result != (-libc::EFAULT).into()
}

fn copy_stack(sample: &Sample, pointer: u64) {
    sample.stack.set(&[]);
    let (mut address, mut has_begun) = (pointer, false);
    while !sample.stack.is_full() && address.wrapping_sub(pointer) < LARGEST_FRAME {
        let length = PAGE as u64 - address % PAGE as u64;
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
    for file in unsafe { loader::files() }.take_while(|_| !sample.modules.is_full()) {
        if let Some(path) = file.name() {
            sample.modules.append(&(file.base as u64).to_le_bytes());
            sample.modules.append(path.to_bytes_with_nul());
        }
    }
}
